"""A model on new files, as people save them."""

import json
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook
from sklearn.base import clone
from sklearn.metrics import accuracy_score, log_loss

from bayesoptuna import AutoMLConfig, InputError, predict, read_table, run_automl_search, save_results
from bayesoptuna.results.model_signature import ModelSignature
from samples import mixed_table, notices, read_sheet

CONFIG = AutoMLConfig(target="y", model_name="LogisticRegression", engine="manual", points=[{"C": 30.0}])


def awkward_table():
    """With a code that looks like a number, day-first dates, a truth value and a mark for missing."""
    table, rng = mixed_table(), np.random.default_rng(1)
    table["grade"] = rng.choice(["01", "02", "x"], 150)
    table["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 360, 150), "D")
    table["is new"] = rng.random(150) < 0.5
    table["ticked"] = rng.choice(["1", "NA"], 150)
    table.loc[::9, "weight"] = -999
    table.loc[:2, ["grade", "day", "colour"]] = ["01", pd.Timestamp("2024-03-02"), "red"]
    return table


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("predicting")
    awkward_table().to_csv(folder / "table.csv", index=False, date_format="%d/%m/%Y")
    result = run_automl_search(read_table(folder / "table.csv"), CONFIG)
    save_results(result, folder / "results", extras=["refit"])
    return result, folder / "results"


def probabilities(found):
    return found.table.filter(like="probability_").to_numpy()


@pytest.mark.parametrize("rows", [1, 3, 150])
@pytest.mark.parametrize("dialect", [{}, {"sep": ";", "decimal": ",", "encoding": "utf-16"}])
def test_a_row_is_predicted_alike_in_any_dialect_order_and_company(saved, tmp_path, rows, dialect):
    result, folder = saved
    new = awkward_table().drop(columns="y").iloc[:rows, ::-1]
    new.to_csv(tmp_path / "new.csv", index=False, date_format="%d/%m/%Y", **dialect)
    found = predict(folder, tmp_path / "new.csv")
    assert probabilities(found) == pytest.approx(result.best_estimator.predict_proba(result.table[:rows]))
    assert (
        list(found.table["predicted"]) == list(result.best_estimator.predict(result.table[:rows]))
        and not found.scores
    )


def test_unseen_levels_and_empty_columns_are_named_and_a_missing_one_is_refused(saved, tmp_path):
    new = awkward_table()[:20].assign(colour="mauve", size=None, predicted="mine")
    new.to_excel(tmp_path / "new.xlsx", index=False, engine="openpyxl")
    found = predict(saved[1], tmp_path / "new.xlsx")
    assert (
        "'mauve'" in notices(found)["unseen_levels"].message
        and "'size'" in notices(found)["no_values"].message
    )
    assert set(found.table["predicted"]) == {"mine"} and "predicted_2" in found.table
    new.drop(columns=["count", "day"]).to_csv(tmp_path / "short.csv", index=False)
    with pytest.raises(InputError, match="lacks 2 columns that the model needs: 'count' and 'day'"):
        predict(saved[1], tmp_path / "short.csv")


def test_names_and_levels_in_another_case_are_matched_if_they_can_mean_only_one(saved, tmp_path):
    result, folder = saved
    new = awkward_table()[:3].assign(colour="RED").rename(columns=str.upper)
    new.to_csv(tmp_path / "new.csv", index=False)
    found = predict(folder, tmp_path / "new.csv")
    assert probabilities(found) == pytest.approx(result.best_estimator.predict_proba(result.table[:3]))
    assert any("'RED' as 'red'" in notice.message for notice in found.notices)
    new.assign(Size=1).to_csv(tmp_path / "new.csv", index=False)
    with pytest.raises(InputError, match="needs: 'size'"):
        predict(folder, tmp_path / "new.csv")


def test_the_users_own_cells_come_back_as_they_were(saved, tmp_path):
    own = {"code": ["0123", "A1", "+49"], "limit": ["<0.5", "-999", "15%"], "id": ["7", "", "9"], "blank": ""}
    own |= {
        "version": ["1.10", "1.1", "1.9"],
        "price": ["250.00", "0.10", "NA"],
        "exact": ["12345678.123456789012", "0.00001", "1"],
    }
    awkward_table()[:3].assign(**own).to_csv(tmp_path / "new.csv", index=False)
    found = predict(saved[1], tmp_path / "new.csv")
    found.save(tmp_path / "out.csv")
    before, after = (
        pd.read_csv(tmp_path / name, dtype=str, keep_default_na=False) for name in ("new.csv", "out.csv")
    )
    assert after[list(before)].equals(before)
    assert list(found.table["price"]) == [250, 0.1, "NA"]
    assert all(list(found.table[name]) == own[name] for name in ("code", "version", "exact"))


def test_a_workbook_comes_back_with_each_cell_of_its_own_type(saved, tmp_path):
    own = {
        "text": ["1.10", "12", "x"],
        "digits": ["1", "2", "3"],
        "mixed": [1.5, "n/a", datetime(2024, 1, 31, 9, 30)],
    }
    awkward_table()[:3].assign(**own).to_excel(tmp_path / "new.xlsx", index=False, engine="openpyxl")
    predict(saved[1], tmp_path / "new.xlsx").save(tmp_path / "out.xlsx")
    before, after = (load_workbook(tmp_path / name).active.iter_cols() for name in ("new.xlsx", "out.xlsx"))
    for given, returned in zip(before, after, strict=False):
        assert [(cell.value or None, type(cell.value)) for cell in returned if cell.value is not None] == [
            (cell.value or None, type(cell.value)) for cell in given if cell.value not in (None, "")
        ]


def fitted_line(folder, x, **dialect):
    """A model whose prediction is its one column."""
    pd.DataFrame({"id": range(len(x)), "x": x, "y": x}).to_csv(folder / "table.csv", index=False, **dialect)
    settings = {"model_name": "Ridge", "task_type": "regression", "keep": ["x"], "drop": ["id"]}
    config = AutoMLConfig(target="y", engine="manual", points=[{"alpha": 1e-9}], **settings)
    result = run_automl_search(read_table(folder / "table.csv"), config)
    ModelSignature.of(result).save(folder)
    result.save_model(folder)

    def predicted(text):
        (folder / "new.csv").write_text(text)
        return predict(folder, folder / "new.csv").table

    return predicted


@pytest.mark.parametrize("dialect", [{}, {"sep": ";", "decimal": ","}])
def test_a_number_that_fits_both_decimal_marks_is_read_at_the_known_size(tmp_path, dialect):
    sizes = np.random.default_rng(0).uniform(2, 9, 60)
    for scale, meant in ((1, 5.251), (1000, 5251)):
        predicted = fitted_line(tmp_path, scale * sizes, **dialect)
        for row in ("a;5,251", "a;5.251", "a\t5,251", "a\t5.251", 'a,"5,251"'):
            assert predicted(f"id{row[1]}x\n{row}\n")["predicted"][0] == pytest.approx(meant)
        assert predicted("id,x\na,5.251\n")["predicted"][0] == pytest.approx(5.251)


def test_a_number_that_fits_both_ways_in_another_dialect_is_asked_about(tmp_path):
    predicted = fitted_line(tmp_path, np.random.default_rng(0).permutation(np.geomspace(1, 9000, 60)))
    with pytest.raises(InputError, match="set decimal"):
        predicted("id;x\na;5,251\n")
    assert list(predicted("id;x\n1.200;5\n12.000;6\n")["id"]) == ["1.200", "12.000"]


def test_a_stray_among_truth_values_changes_no_other_row(saved, tmp_path):
    result, folder = saved
    new = awkward_table()[:4].astype({"is new": object})
    new.loc[2:, "is new"] = [int(new["is new"][2]), "unknown"]
    new.to_csv(tmp_path / "new.csv", index=False)
    found = predict(folder, tmp_path / "new.csv")
    assert probabilities(found)[:3] == pytest.approx(result.best_estimator.predict_proba(result.table[:3]))
    assert "such as 'unknown'," in notices(found)["unreadable_cells"].message


def test_the_refitted_model_knows_a_level_of_the_test_rows(tmp_path):
    table = mixed_table()
    table.loc[run_automl_search(table, CONFIG).test_rows[:3], "colour"] = "mauve"
    save_results(run_automl_search(table, CONFIG), tmp_path)
    table.to_csv(tmp_path / "new.csv", index=False)
    assert "unseen_levels" in notices(predict(tmp_path, tmp_path / "new.csv"))
    assert "unseen_levels" not in notices(predict(tmp_path, tmp_path / "new.csv", refit_on_all_rows=True))


@pytest.mark.parametrize(
    ("then", "now", "same_as"),
    [
        (lambda n: f"{n}%", 0.15, 15),
        (lambda n: f"{n * 20},5", "1.250", 1250),
        (lambda n: f"13/02/{1930 + n % 40}", "13/02/45", pd.Timestamp("1945-02-13")),
        (lambda n: -n * 3, "-200", -200),
        (lambda n: f"{n} kg", "5000 g", InputError),
    ],
)
def test_a_cell_means_what_it_meant_in_the_searched_table(tmp_path, then, now, same_as):
    table = (
        mixed_table("amount")[["size", "y"]]
        .fillna(50)
        .round()
        .astype(int)
        .assign(x=[then(n % 97) for n in range(150)])
    )
    table.to_csv(tmp_path / "table.csv", sep="\t", index=False)
    result = run_automl_search(
        read_table(tmp_path / "table.csv"), AutoMLConfig(target="y", model_name="Ridge", n_trials=1)
    )
    ModelSignature.of(result).save(tmp_path)
    result.save_model(tmp_path)
    new, path = (
        pd.DataFrame({"size": [50, 51, 52], "x": now}),
        tmp_path / ("new.tsv" if isinstance(now, str) else "new.xlsx"),
    )
    new.to_csv(path, sep="\t", index=False) if isinstance(now, str) else new.to_excel(
        path, index=False, engine="openpyxl"
    )
    if same_as is InputError:
        with pytest.raises(InputError, match="is in 'g', but was in 'kg'"):
            predict(tmp_path, path)
    else:
        assert list(predict(tmp_path, path).table["predicted"]) == pytest.approx(
            result.best_estimator.predict(new.assign(x=same_as))
        )


def test_the_refitted_model_has_seen_every_row_and_says_so(saved):
    result, folder = saved
    plain = clone(result.best_estimator).fit(result.table, result.table["y"]).predict_proba(result.table)
    found = predict(folder, folder.parent / "table.csv", refit_on_all_rows=True)
    assert (
        probabilities(found) == pytest.approx(plain)
        and "refitted on all 150 rows" in notices(found)["refitted"].message
    )
    assert "150 of the 150" in notices(found)["rows_seen_before"].message
    assert joblib.load(folder / "BayesOptuna_model_all_rows.joblib").predict_proba(
        result.table
    ) == pytest.approx(plain)


@pytest.mark.parametrize("labels", [[False, True], [3, 7], [0.5, 1.5]])
def test_classes_that_are_not_text_are_scored_too(tmp_path, labels):
    table = mixed_table("binary").assign(y=lambda t: np.where(t["y"] == "yes", *labels))
    result = run_automl_search(table, CONFIG)
    save_results(result, tmp_path)
    table.iloc[result.test_rows].to_csv(tmp_path / "new.csv", index=False)
    assert predict(tmp_path, tmp_path / "new.csv").scores["accuracy"].value == pytest.approx(
        result.test_score
    )


def test_a_file_without_a_header_may_lack_the_target(tmp_path):
    table = mixed_table("amount")[["y", "size", "weight"]].fillna(50)
    table.to_csv(tmp_path / "table.csv", index=False, header=False)
    result = run_automl_search(
        read_table(tmp_path / "table.csv"), AutoMLConfig(target="0", model_name="Ridge", n_trials=1)
    )
    save_results(result, tmp_path / "out")
    for rows in (1, 150):
        table.drop(columns="y")[:rows].to_csv(tmp_path / "new.csv", index=False, header=False)
        found = predict(tmp_path / "out", tmp_path / "new.csv").table["predicted"]
        assert list(found) == pytest.approx(result.best_estimator.predict(result.table[:rows]))


def test_the_command_writes_plain_csv_and_reports_the_metrics_where_the_target_is_known(saved, tmp_path):
    result, folder = saved
    new = awkward_table().assign(note="=1+1 é")
    new.loc[100:, "y"] = "NA"
    new.to_csv(tmp_path / "new.csv", index=False)
    command = [
        Path(sys.executable).with_name("bayesoptuna"),
        "predict",
        folder,
        "new.csv",
        "--out",
        "out.csv",
        "--json",
    ]
    scores = json.loads(subprocess.check_output(command, cwd=tmp_path))["metrics"]
    assert (tmp_path / "out.csv").read_bytes().startswith(b"size,weight,")
    written, known = pd.read_csv(tmp_path / "out.csv", encoding="utf-8"), result.table[:100]
    assert scores["accuracy"]["value"] == accuracy_score(known["y"], written["predicted"][:100])
    assert scores["neg_log_loss"]["value"] == pytest.approx(
        -log_loss(known["y"], result.best_estimator.predict_proba(known))
    )
    predict(folder, tmp_path / "new.csv").save(tmp_path / "out.xlsx")
    assert set(read_sheet(tmp_path / "out.xlsx", "Predictions")["note"]) == set(written["note"]) == {"=1+1 é"}
