"""Every row of a new file comes back, and is read as the searched table's were."""

import numpy as np
import pandas as pd
import pytest

from bayesoptuna import AutoMLConfig, InputError, predict, read_table, run_automl_search
from bayesoptuna.data.inference.reader import read_new_rows
from bayesoptuna.data.inference.schema import Column, InputSchema
from bayesoptuna.data.source import source_of
from bayesoptuna.results.model_signature import ModelSignature
from samples import notices

NAN = np.nan
FIRMS = "firm,x,z\nNorth,0.1,3\nSouth,0.2,1\n"


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    """The folder of a model that predicts x + z."""
    folder = tmp_path_factory.mktemp("line")
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["x", "z"])
    config = AutoMLConfig(
        target="y", model_name="Ridge", engine="manual", points=[{"alpha": 1e-9}], keep=["x", "z"]
    )
    result = run_automl_search(table.assign(y=table.x + table.z), config)
    ModelSignature.of(result).save(folder)
    result.save_model(folder)
    return folder


@pytest.fixture
def typed(tmp_path):
    """The new rows for a model of these columns, whose searched table was this file."""

    def read(new, searched, **types):
        (tmp_path / "old.csv").write_text(searched)
        (tmp_path / "new.csv").write_text(new)
        table = read_table(tmp_path / "old.csv")
        used = {name: Column(type=kind, ends=(2020, 2022)) for name, kind in types.items()}
        expected = InputSchema(used=used, names=tuple(table), reading=source_of(table).understood)
        return read_new_rows(tmp_path / "new.csv", expected, "y", {}).typed

    return read


@pytest.mark.parametrize(
    "rows",
    [
        ["Total", 0.5, 1],
        ["Total", 0.3, 4],
        ["Average", 0.15, 2],
        ["Note: provisional", None, None],
        ["A firm with a very long name indeed", None, None],
        [None, "kg", "cm"],
        [None, "-", "-"],
    ],
    ids=str,
)
@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_a_row_comes_back_wherever_it_stands(line, tmp_path, rows, ending):
    for place in range(3):
        table = [["North", 0.1, 3], ["South", 0.2, 1]]
        table.insert(place, rows)
        new, file = pd.DataFrame(table, columns=["firm", "x", "z"]), tmp_path / f"new.{ending}"
        new.to_csv(file, index=False) if ending == "csv" else new.to_excel(file, index=False)
        found = predict(line, file).table
        assert found["firm"].fillna("").tolist() == new["firm"].fillna("").tolist()
        assert found["predicted"].drop(place).tolist() == pytest.approx([3.1, 1.2])
        assert found["predicted"].notna().all()


@pytest.mark.parametrize(
    ("new", "values"),
    [
        ("firm,x,z\n,,\nNorth,0.1,3\n,,\nSouth,0.2,1\n,,\n\n", [NAN, 0.1, NAN, 0.2, NAN]),
        ("firm,x,z\n,,\n", [NAN]),
        ("x\n\n1\n\n2\n\n\n", [NAN, 1, NAN, 2]),
        ('x\r\n1\r\n""\r\n', [1, NAN]),
        ("Firms\n\n" + FIRMS + "\n\nSource: a survey\n", [0.1, 0.2]),
        (FIRMS + FIRMS, [0.1, 0.2] * 2),
        (",x,\nNorth,unknown,none yet\nSouth,0.2,1\nEast,0.3,2\nWest,0.4,2\n", [NAN, 0.2, 0.3, 0.4]),
    ],
)
def test_only_layout_is_skipped(typed, new, values):
    np.testing.assert_array_equal(typed(new, FIRMS, x="number")["x"], values)


def test_a_last_row_that_is_cut_off_is_an_error(typed):
    with pytest.raises(InputError, match="Line 4 has 2 cells"):
        typed(FIRMS + "New York,high\n", FIRMS, x="number")


@pytest.mark.parametrize("first", ["oak,,", ",,", "oak,unknown,2", "oak,2020,2021"])
def test_without_a_header_the_first_row_is_data(typed, first):
    rows = "elm,1.5,7\nash,2.5,3\nelm,4.5,9\n"
    assert typed(f"{first}\n{rows}", rows, **{"2": "number"})["2"].tolist()[1:] == [7, 3, 9]


def test_a_real_total_is_predicted_but_not_scored(line, tmp_path):
    rows = "firm,x,z,y\nNorth,1,3,4.5\nSouth,2,1,3.5\nEast,4,1,5.5\n"
    for last, scored in (("Total,7,5,13.5", 3), ("Total,3,2,5.5", 4)):
        (tmp_path / "new.csv").write_text(rows + last)
        found = predict(line, tmp_path / "new.csv")
        assert (len(found.table), found.scored_rows) == (4, scored)
        assert found.scores["neg_mean_absolute_error"].value == pytest.approx(-0.5)
        assert ("totals_not_scored" in notices(found)) == (scored == 3)


@pytest.mark.parametrize("spelling", ["%y-%m-%d", "%d/%m/%y", "%m/%d/%y"])
@pytest.mark.parametrize(
    "days", [["2021-08-28"], ["2021-03-04"], [f"20{year}-08-21" for year in range(10, 29)]]
)
def test_dates_follow_the_searched_tables_order(typed, spelling, days):
    def file_with(dates):
        return pd.DataFrame({"day": pd.to_datetime(dates), "n": 1}).to_csv(index=False, date_format=spelling)

    found = typed(file_with(days), file_with(pd.date_range("2021-01-01", periods=99)), day="date")
    assert found["day"].tolist() == pd.to_datetime(days).tolist()


def test_times_of_several_zones_reach_the_model_with_their_own_offsets(typed):
    new = "at,n\n2024-01-31T12:00+0800,1\n,2\n31/01/2024 09:00 -05:00,3\n2024-01-31 07:00,4\n2024-01-31T01:00Z,5\n"
    assert typed(new, new, at="date")["at"].fillna("").tolist() == [
        "2024-01-31 12:00:00+08:00",
        "",
        "2024-01-31 09:00:00-05:00",
        "2024-01-31 07:00:00",
        "2024-01-31 01:00:00+00:00",
    ]


def test_a_duration_is_read_whatever_words_stand_beside_it(typed):
    new = "wait,n\n1 days 02:00:00,1\nunknown,2\nTotal,3\n"
    np.testing.assert_array_equal(typed(new, new, wait="number")["wait"], [26, NAN, NAN])
