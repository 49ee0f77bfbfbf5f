"""A value means the same to a search and to its model, whatever dtype or file it comes in."""

import subprocess
import sys
from functools import cache

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesoptuna import AutoMLConfig, InputError, predict, read_table, run_automl_search, save_results
from samples import notices, plain_fold_scores, run_script

pytestmark = pytest.mark.slow

ROWS = 240
ZONE = "Asia/Shanghai"


def rng():
    return np.random.default_rng(0)


def search(table, **settings):
    return run_automl_search(
        table, AutoMLConfig(**{"target": "y", "model_name": "Ridge", "n_trials": 2, **settings})
    )


@cache
def table_of_every_kind():
    draw = rng()
    table = pd.DataFrame(
        {
            "store": pd.Categorical(draw.integers(1, 6, ROWS)),
            "heating": draw.choice(["gas", "wood", None], ROWS),
            "size": draw.integers(10, 90, ROWS).astype(float),
            "open": draw.random(ROWS) < 0.5,
            "ticked": draw.choice([1, np.nan], ROWS),
            "wait": pd.to_timedelta(draw.integers(1, 9000, ROWS), unit="min"),
            "at": pd.Timestamp("2023-01-01", tz=ZONE)
            + pd.to_timedelta(draw.integers(0, 7200, ROWS), unit="h"),
        }
    )
    y = np.array([0, 10, -10, 5, -5, 20])[table["store"]] - 10 * table["heating"].isna() + table["size"] / 9
    y += (
        table["at"].dt.hour
        + table["wait"] / pd.Timedelta(hours=9)
        + 4 * table["ticked"].notna()
        + 3 * table["open"]
    )
    for place, name in enumerate(("store", "size", "wait", "at")):
        table.loc[place, name] = None
    return table.assign(y=y + draw.normal(size=ROWS))


@cache
def result_of_every_kind():
    return search(table_of_every_kind())


def as_text(column):
    return column.astype("str")


def as_objects(column):
    return column.astype(object)


def with_blank_text(column):
    return column.astype("str").fillna("")


def as_category(column):
    return column.astype("category")


def as_dtype(*dtypes):
    return [lambda column, dtype=dtype: column.astype(float).astype(dtype) for dtype in dtypes]


ANY_COLUMN = [lambda column: column, as_text, as_objects, with_blank_text, as_category]
WHOLE_NUMBERS = [*ANY_COLUMN, *as_dtype("float64", "float32", "Int64", "Float64", "int64[pyarrow]")]
SAME_VALUES = {
    "store": WHOLE_NUMBERS,
    "heating": [*ANY_COLUMN, lambda column: column.astype("string")],
    "size": WHOLE_NUMBERS,
    "open": [*WHOLE_NUMBERS, lambda column: column.astype("boolean")],
    "ticked": [*WHOLE_NUMBERS, lambda column: column.notna(), lambda column: column.fillna(0)],
    "wait": [*ANY_COLUMN, lambda column: column / pd.Timedelta(hours=1)],
    "at": [
        *ANY_COLUMN,
        lambda column: column.dt.tz_localize(None),
        lambda column: column.dt.tz_convert("UTC"),
        lambda column: column.dt.tz_convert("America/New_York").astype("str"),
        lambda column: column.dt.strftime("%d %b %Y %I:%M %p"),
        lambda column: column.dt.as_unit("ns"),
    ],
}


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.integers(0, 12), min_size=1, max_size=5),
    st.fixed_dictionaries({name: st.sampled_from(forms) for name, forms in SAME_VALUES.items()}),
)
def test_a_prediction_depends_on_no_other_row_and_on_no_dtype(rows, forms):
    table, model = table_of_every_kind(), result_of_every_kind().best_estimator
    new = pd.DataFrame(
        {name: form(table[name].iloc[rows].reset_index(drop=True)) for name, form in forms.items()}
    )
    assert model.predict(new) == pytest.approx(model.predict(table)[rows], abs=1e-7)


def test_every_kind_of_column_is_learned_from_and_the_model_needs_no_bayesoptuna(tmp_path):
    result = result_of_every_kind()
    assert result.test_score > 0.95
    assert result.best_trial.fold_scores == pytest.approx(
        plain_fold_scores(result, result.best_params), abs=1e-9
    )
    save_results(result, tmp_path)
    assert "All 2 trials match" in run_script(tmp_path)
    code = "import joblib, sys; joblib.load('model.joblib'); assert 'bayesoptuna' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    table_of_every_kind().to_csv(tmp_path / "new.csv", index=False)
    expected = joblib.load(tmp_path / "model.joblib").predict(table_of_every_kind())
    assert predict(tmp_path, tmp_path / "new.csv").table["predicted"].to_numpy() == pytest.approx(expected)


def test_a_blank_is_not_the_commonest_level():
    shed = np.where(np.arange(500) % 25 == 0, np.where(np.arange(500) % 100 == 0, "garage", "shed"), None)
    table = pd.DataFrame({"extra": shed, "x": rng().normal(size=500)})
    model = search(table.assign(y=10.0 * (shed == "shed") + table["x"])).best_estimator
    predicted = model.predict(pd.DataFrame({"extra": [None, "shed"], "x": 0}))
    assert predicted == pytest.approx([0, 10], abs=0.5)


AMOUNTS = rng().uniform(-900, 9000, ROWS).round(2)
MOMENTS = pd.Timestamp("2019-01-01") + pd.to_timedelta(rng().integers(0, 30_000, ROWS), unit="h")
WRITTEN = {
    "plain": [" ", "unknown", *map(str, AMOUNTS[2:])],
    "dollars": [f"${value:,.2f}" if value > 0 else f"$({-value:,.2f})" for value in AMOUNTS],
    "decimal commas": [f"{value:,.2f} €".translate({44: 46, 46: 44}) for value in AMOUNTS],
    "durations": pd.to_timedelta(AMOUNTS.round(), unit="min"),
    "times of day": MOMENTS.strftime("%H:%M"),
    "true or false": np.where(AMOUNTS > 4000, "TRUE", "false"),
    "day first": MOMENTS.strftime("%d/%m/%Y %H:%M"),
    "month first": MOMENTS.strftime("%m/%d/%y"),
    "month names": MOMENTS.strftime("%b %d, %Y"),
    "offsets": MOMENTS.tz_localize("UTC").tz_convert("Europe/Berlin").astype("str"),
    "months": MOMENTS.to_period("M"),
    "quarters": MOMENTS.to_period("Q"),
    "weeks": MOMENTS.to_period("W"),
}


@pytest.mark.parametrize("kind", WRITTEN)
def test_a_dataframe_is_understood_as_its_file_is(kind, tmp_path):
    table = pd.DataFrame({"value": WRITTEN[kind], "x": np.random.default_rng(1).normal(size=ROWS)})
    table["y"] = (table["x"] + np.random.default_rng(2).normal(size=ROWS)).round(3)
    table.to_csv(tmp_path / "table.csv", index=False)
    from_file = read_table(tmp_path / "table.csv")
    assert from_file["value"].dtype != "str"
    ours, theirs = search(table[:-40].astype({"y": "str"})), search(from_file[:-40])
    assert [trial.score for trial in ours.trials] == pytest.approx([trial.score for trial in theirs.trials])
    expected = theirs.best_estimator.predict(from_file)
    assert ours.best_estimator.predict(table) == pytest.approx(expected)
    assert ours.best_estimator.predict(from_file) == pytest.approx(expected)
    assert ours.best_estimator.predict(table[5:6]) == pytest.approx(expected[5:6])


def test_a_duration_can_be_the_target_or_the_time_column(tmp_path):
    hours = rng().permutation(ROWS) * 2.5
    table = pd.DataFrame({"x": hours + rng().normal(size=ROWS), "y": pd.to_timedelta(hours, unit="h")})
    result = search(table)
    assert result.best_estimator.predict(pd.DataFrame({"x": [100]})) == pytest.approx(100, abs=1)
    timed = search(table.rename(columns={"y": "since", "x": "y"}), time_column="since")
    assert sorted(hours[timed.test_rows]) == list(np.arange(192, ROWS) * 2.5)


def test_classes_left_as_text_keep_their_labels():
    table = pd.DataFrame({"x": rng().normal(size=ROWS)})
    table["y"] = np.where(table["x"] > 0, " 1", " 0")
    table.loc[0, "y"] = " "
    result = search(table, model_name="LogisticRegression", metric="f1")
    assert list(result.best_estimator.classes_) == [" 0", " 1"] and "target_missing" in notices(result)
    assert result.best_trial.fold_scores == pytest.approx(plain_fold_scores(result, result.best_params))


def test_a_column_declared_a_category_stays_one_when_its_table_is_edited(tmp_path):
    table_of_every_kind()[["store", "size", "y"]].to_csv(tmp_path / "table.csv", index=False)
    result = search(read_table(tmp_path / "table.csv", column_types={"store": "category"})[5:])
    assert result.best_estimator[:-1].transform(result.table).shape[1] == 1 + 5
    save_results(result, tmp_path / "out")
    assert "All 2 trials match" in run_script(tmp_path / "out")


def test_text_that_reads_in_two_ways_is_refused_unless_it_is_left_out():
    table = pd.DataFrame(
        {"day": [f"0{n % 9 + 1}/02/2024" for n in range(ROWS)], "x": rng().normal(size=ROWS)}
    )
    table["y"] = table["x"] + np.arange(ROWS) % 3 / 2
    with pytest.raises(InputError, match=r"'day'.*to_datetime"):
        search(table)
    assert search(table, drop=["day"]).history.plan.data.features == ["x"]


@cache
def model_of_hours(written):
    at = pd.Timestamp("2024-06-01", tz="Europe/Berlin") + pd.to_timedelta(
        rng().integers(0, 2000, ROWS), unit="h"
    )
    return search(
        pd.DataFrame({"at": at.strftime(written), "y": at.hour + 30.5 * at.month}), split="shuffle"
    ).best_estimator


def hour_and_month(model, cell):
    scale = model["prepare"].named_transformers_["dates"]["scale"]
    _, month, _, _, hour = scale.inverse_transform(model[:-1].transform(pd.DataFrame({"at": [cell]})))[
        0
    ].round()
    return hour, month


@pytest.mark.parametrize(
    ("written", "cell", "hour", "month"),
    [
        ("%Y-%m-%d %H:%M%z", "2024-07-03 09:00", 9, 7),
        ("%Y-%m-%d %H:%M%z", "2024-07-03T07:00:00Z", 9, 7),
        ("%Y-%m-%d %H:%M%z", "2024-12-03 09:00+01:00", 9, 12),
        ("%Y-%m-%d %H:%M", "2024-07-03 09:00+08:00", 9, 7),
        ("%d.%m.%Y %H:%M", "03.07.2024 09:00", 9, 7),
        ("%d.%m.%Y %H:%M", "2024-07-03 09:00", 9, 7),
        ("%m/%d/%Y %H:%M", "Thu 3/7/24 9:00 PM", 21, 3),
    ],
)
def test_the_model_reads_local_hours_and_the_searched_tables_order(written, cell, hour, month):
    assert hour_and_month(model_of_hours(written), cell) == (hour, month)


@pytest.mark.parametrize(
    ("written", "cell"),
    [
        ("%Y-%m-%d %H:%M", "03/07/2024"),
        ("%Y-%m-%d %H:%M", "21-08-28"),
        ("%d.%m.%Y %H:%M", "07/25/2024"),
        ("%Y-%m-%d %H:%M", "12:30"),
    ],
)
def test_the_model_refuses_a_date_that_it_could_misread(written, cell):
    with pytest.raises(ValueError, match=r"year-month-day|month must be"):
        hour_and_month(model_of_hours(written), cell)


def test_the_model_refuses_a_duration_for_a_plain_number():
    new = table_of_every_kind().assign(size=pd.Timedelta(hours=1))
    with pytest.raises(TypeError, match="Timedelta"):
        result_of_every_kind().best_estimator.predict(new)


def test_the_preprocessor_names_columns_whose_labels_are_numbers():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=[7, 5, "y"])
    result = run_automl_search(table, AutoMLConfig(target="y", model_name="Ridge", n_trials=1))
    assert list(result.best_estimator[1:-1].get_feature_names_out()) == ["numbers__7", "numbers__5"]


def test_the_preprocessor_names_its_columns():
    table, steps = table_of_every_kind(), result_of_every_kind().best_estimator[:-1]
    matrix = pd.DataFrame(steps.transform(table), columns=steps.get_feature_names_out())
    assert matrix["categories__heating_gas"].tolist() == (table["heating"] == "gas").tolist()
    assert matrix["marks__ticked"].tolist() == table["ticked"].notna().tolist()
    assert matrix["numbers__size"].corr(table["size"]) == pytest.approx(1)
    assert matrix["dates__hour__at"].corr(table["at"].dt.hour) == pytest.approx(1)
