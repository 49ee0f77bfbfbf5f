"""A model on new files, as people save them."""

import json
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import accuracy_score, log_loss

from bayesoptuna import AutoMLConfig, InputError, predict, read_table, run_automl_search, save_results
from bayesoptuna.model_card import ModelCard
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


def chances(found):
    return found.table.filter(like="probability_").to_numpy()


@pytest.mark.parametrize("rows", [1, 3, 150])
@pytest.mark.parametrize("dialect", [{}, {"sep": ";", "decimal": ",", "encoding": "utf-16"}])
def test_a_row_is_predicted_alike_in_any_dialect_order_and_company(saved, tmp_path, rows, dialect):
    result, folder = saved
    new = awkward_table().drop(columns="y").iloc[:rows, ::-1]
    new.to_csv(tmp_path / "new.csv", index=False, date_format="%d/%m/%Y", **dialect)
    found = predict(folder, tmp_path / "new.csv")
    assert chances(found) == pytest.approx(result.best_estimator.predict_proba(result.table[:rows]))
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


def test_the_users_own_cells_come_back_as_they_were(saved, tmp_path):
    own = {"code": ["0123", "A1", "+49"], "limit": ["<0.5", "-999", "15%"], "id": ["7", "", "9"], "blank": ""}
    awkward_table()[:3].assign(**own).to_csv(tmp_path / "new.csv", index=False)
    predict(saved[1], tmp_path / "new.csv").save(tmp_path / "out.csv")
    before, after = (
        pd.read_csv(tmp_path / name, dtype=str, keep_default_na=False) for name in ("new.csv", "out.csv")
    )
    assert after[list(own)].equals(before[list(own)])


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
    ModelCard.of(result).save(tmp_path)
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
        chances(found) == pytest.approx(plain)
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
    table.drop(columns="y").to_csv(tmp_path / "new.csv", index=False, header=False)
    result = run_automl_search(
        read_table(tmp_path / "table.csv"), AutoMLConfig(target="0", model_name="Ridge", n_trials=1)
    )
    save_results(result, tmp_path / "out")
    assert list(predict(tmp_path / "out", tmp_path / "new.csv").table["predicted"]) == pytest.approx(
        result.best_estimator.predict(result.table)
    )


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


def test_a_last_row_that_begins_with_a_known_level_is_no_total(tmp_path):
    table = pd.DataFrame({"state": ["Good", "Average", "Poor"] * 20, "size": np.arange(60) % 7 / 3})
    save_results(run_automl_search(table.assign(y=np.arange(60) // 4 % 2), CONFIG), tmp_path)
    (tmp_path / "new.csv").write_text("state,size\nGood,1\nAverage,2\nTotal,3\n")
    assert list(predict(tmp_path, tmp_path / "new.csv").table["state"]) == ["Good", "Average"]
