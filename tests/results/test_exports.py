import hashlib
import json
import re
import shutil
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

from bayesoptuna import AutoMLConfig, ParamSpec, read_table, run_automl_search, save_results
from bayesoptuna.results.export import data_sheets, workbook
from bayesoptuna.results.export.xlsx import Sheet, write_xlsx
from samples import mixed_table, read_sheet, run_script

HOSTILE = ["=1+1", "<b>x</b>", '"); import os; os.abort() #', "价格 $x^$"]


def run_python(*arguments, cwd):
    done = subprocess.run([sys.executable, *arguments], cwd=cwd, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    table = mixed_table().assign(y=lambda t: t["y"].replace({"low": "=SUM(A1)", "high": "#N/A!"}))
    table.columns = [*HOSTILE, "y'''\"\"\""]
    table.to_csv(folder / "表 it's.csv", index=False)
    space = [ParamSpec("C", "categorical", choices=[-1.0, 0.1, 1.0, 10.0])]
    config = AutoMLConfig(target=table.columns[-1], model_name="LogisticRegression", space=space)
    result = run_automl_search(read_table(folder / "表 it's.csv"), config)
    return result, save_results(result, folder / "out")


def test_the_folder_has_everything(saved):
    result, path = saved
    assert re.fullmatch(r"BayesOptuna_results_\d{8}_\d{6}\.xlsx", path.name)
    for name in ("trials_score_curve.png", "best_score_trajectory.png"):
        assert (path.parent / "plots" / name).read_bytes().startswith(b"\x89PNG")
    original = (path.parent.parent / "表 it's.csv").read_bytes()
    assert (path.parent / "repro_inputs" / "表 it's.csv").read_bytes() == original
    parameters = dict(read_sheet(path, "Parameters").to_numpy())
    assert parameters["file_sha256"] == hashlib.sha256(original).hexdigest()
    assert parameters["metric_used"] == result.metric_used


def test_the_sheets_hold_the_results(saved):
    result, path = saved
    sheets = read_sheet(path, None, keep_default_na=False)
    assert " ".join(sheets) == (
        "Parameters Best Trials Warnings Charts BestParams ParetoFront Metrics Predictions Dependence Explanation "
        "RawData ProcessedData"
    )
    assert sheets["Best"].iloc[0].to_dict() == pytest.approx(
        {"best_score": result.best_score, **result.best_params}
    )
    trials = sheets["Trials"]
    assert list(trials["score"]) == pytest.approx(
        [-1e18 if t.score is None else t.score for t in result.trials]
    )
    assert list(trials["param_C"]) == [trial.params["C"] for trial in result.trials]
    assert list(sheets["Warnings"]["message"]) == [str(notice) for notice in result.warnings]
    predictions = sheets["Predictions"]
    assert list(predictions["actual"]) == list(result.table.iloc[predictions["row"] - 1, -1])
    assert np.mean(predictions["actual"] == predictions["predicted"]) == pytest.approx(result.test_score)
    assert list(sheets["Metrics"]["model"]) == ["best", "untuned", "baseline"]
    assert sheets["RawData"].shape == (150, 5) and sheets["ProcessedData"].shape == (120, 3 + 4 + 1)
    assert len(openpyxl.load_workbook(path)["Charts"]._images) == 2


def test_text_stays_text_in_the_workbook(saved):
    book = openpyxl.load_workbook(saved[1])
    assert [cell.value for cell in book["RawData"][1]][:4] == HOSTILE
    assert {cell.data_type for sheet in book for row in sheet for cell in row} <= {"s", "n", "b"}


def test_a_long_text_gets_a_taller_row_and_a_number_keeps_its_digits(tmp_path):
    rows = [("short", 1 / 150), ("word " * 50, 1 / 3), ("字" * 60, 1e-7 / 3), (["item"] * 20, 1e4 / 3)]
    write_xlsx([Sheet("Rows", ("text", "number"), rows)], tmp_path / "book.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "book.xlsx")["Rows"]
    assert [sheet.row_dimensions[row].height for row in range(2, 6)] == [None, 45, 30, 30]
    assert [cell.value for cell in sheet["B"][1:]] == pytest.approx(
        [row[1] for row in rows], rel=1e-14, abs=0
    )
    assert [cell.number_format for cell in sheet["B"][1:]] == ["0.00000", "0.0000", "0.000E+00", "#,##0.0"]


def test_the_script_repeats_the_search_elsewhere_and_notices_a_difference(saved, tmp_path):
    moved = shutil.copytree(saved[1].parent, tmp_path / "moved")
    code, output = run_python(moved / "repro_bayesoptuna.py", cwd=tmp_path)
    assert code == 0 and "All 4 trials match" in output
    assert len(list(moved.glob("*.xlsx"))) == 2

    recorded = json.loads((moved / "repro_inputs" / "trials.json").read_text())
    next(trial for trial in recorded if trial["score"])["score"] += 1e-6
    (moved / "repro_inputs" / "trials.json").write_text(json.dumps(recorded))
    with pytest.raises(SystemExit, match="do not match"):
        run_script(moved)


def test_the_model_loads_without_this_package_and_takes_columns_in_any_order(tmp_path):
    table = mixed_table().assign(day=pd.date_range("2024-01-01", periods=150), id=range(150))
    result = run_automl_search(
        table, AutoMLConfig(target="y", model_name="SVC", metric="roc_auc", n_trials=2)
    )
    save_results(result, tmp_path)
    new = table.drop(columns="y").iloc[:, ::-1].assign(colour="never seen")
    new.to_parquet(tmp_path / "new.parquet")
    script = (
        "import sys; sys.modules['bayesoptuna'] = None; import joblib, pandas;"
        "print(*joblib.load('model.joblib').predict(pandas.read_parquet('new.parquet')))"
    )
    assert run_python("-c", script, cwd=tmp_path) == (0, " ".join(result.best_estimator.predict(new)) + "\n")


def test_an_edited_table_is_saved_as_it_was_searched(tmp_path):
    mixed_table("amount").to_csv(tmp_path / "table.csv", index=False)
    table = read_table(tmp_path / "table.csv")
    table.loc[3, "weight"] = 1 / 3
    save_results(
        run_automl_search(table, AutoMLConfig(target="y", model_name="Ridge", n_trials=3)), tmp_path / "out"
    )
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out" / "repro_inputs" / "table.parquet"), table)
    assert "trials match" in run_script(tmp_path / "out")


def test_saving_again_loses_nothing(saved, tmp_path):
    first = save_results(saved[0], tmp_path)
    (tmp_path / "model.joblib").write_text("the first model")
    save_results(saved[0], tmp_path)
    (earlier,) = tmp_path.glob("earlier_*")
    assert (earlier / "model.joblib").read_text() == "the first model" and (earlier / first.name).exists()


def test_an_odd_dataframe_and_an_infinite_choice_can_be_saved_and_repeated(tmp_path):
    table = mixed_table().assign(
        wave=1j, huge=[10**25 + 10**12 * (row % 3) for row in range(150)], odd="\uffff\x01"
    )
    table.index = pd.cut(table["weight"], 3)
    space = [ParamSpec("C", "categorical", choices=[1.0, float("inf")])]
    (tmp_path / "plots").mkdir()
    (tmp_path / "plots" / "mine.png").touch()
    result = run_automl_search(table, AutoMLConfig(target="y", model_name="LogisticRegression", space=space))
    assert len(read_sheet(save_results(result, tmp_path), "RawData")) == 150
    assert "trials match" in run_script(tmp_path)
    assert (tmp_path / "plots" / "mine.png").exists()


def test_a_long_table_is_cut_with_a_line_that_says_so(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(data_sheets, "MAX_ROWS", 20)
    raw = read_sheet(workbook.save_workbook(saved[0], tmp_path), "RawData")
    assert len(raw) == 21 and "first 20 of 150 rows" in raw.iloc[-1, 0]
