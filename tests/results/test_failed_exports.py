"""An export that fails, or a file that is open elsewhere, costs nothing else."""

import errno
import json
import sys
import zipfile
from pathlib import Path

import joblib
import pandas as pd
import pytest

from bayesoptuna import (
    AutoMLConfig,
    compare,
    predict,
    read_table,
    run_automl_search,
    save_comparison,
    save_results,
)
from bayesoptuna.cli import main
from bayesoptuna.common.errors import ExportError
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard.downloads import Download
from samples import mixed_table, read_sheet

pytestmark = pytest.mark.slow

TABLE = mixed_table("amount")
CONFIG = AutoMLConfig(target="y", model_name="Ridge", n_trials=2)
EXTRAS = ["csv", "refit"]
EVERYTHING = {
    *(
        "workbook",
        "plots",
        "model.joblib",
        "model.json",
        "intervals.joblib",
        "repro_bayesoptuna.py",
        "repro_inputs",
    ),
    *("BayesOptuna_trials.csv", "BayesOptuna_model_all_rows.joblib"),
}


@pytest.fixture(scope="module")
def result():
    return run_automl_search(TABLE, CONFIG)


@pytest.fixture(scope="module")
def earlier_result():
    return run_automl_search(TABLE.drop(columns="count"), CONFIG.replace(model_name="SVR"))


def names_in(folder):
    return {"workbook" if path.suffix == ".xlsx" else path.name for path in folder.iterdir()}


def contents_of(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def break_function(monkeypatch, name):
    def fail(*_, **__):
        raise RuntimeError("it broke")

    monkeypatch.setattr(f"bayesoptuna.{name}", fail)


def hold_open(monkeypatch, is_open):
    """As on Windows, where an open file can be neither moved nor replaced."""
    for name in ("rename", "replace"):

        def move(source, destination, usual=getattr(Path, name)):  # noqa: B008
            if is_open(source) or is_open(destination):
                raise PermissionError(errno.EACCES, "Access is denied")
            return usual(source, destination)

        monkeypatch.setattr(Path, name, move)


def assert_holds(folder, result):
    saved = joblib.load(folder / "model.joblib")
    assert list(saved.predict(TABLE)) == list(result.best_estimator.predict(TABLE))
    assert json.loads((folder / "model.json").read_text())["expected"]["names"] == list(result.table)
    assert repr(result.config.model_name) in (folder / "repro_bayesoptuna.py").read_text()


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("table.csv", index=False)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["bayesoptuna", *line.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("broken", "name", "lost"),
    [
        ("results.export.failures.write_xlsx", "The workbook", {"workbook"}),
        ("results.export.folder.run_plots", "The plots", {"plots"}),
        ("automl.result.dump_model", "model.joblib", {"model.joblib", "model.json", "intervals.joblib"}),
        ("results.model_signature.described", "model.json", {"model.json"}),
        (
            "results.export.repro.save_trials",
            "repro_bayesoptuna.py",
            {"repro_bayesoptuna.py", "repro_inputs"},
        ),
        ("results.export.trials._escape_formula", "BayesOptuna_trials.csv", {"BayesOptuna_trials.csv"}),
    ],
)
def test_an_export_that_fails_costs_no_other_and_leaves_no_earlier_file_in_its_place(
    result, earlier_result, tmp_path, monkeypatch, broken, name, lost
):
    save_results(earlier_result, tmp_path, extras=EXTRAS)
    before = contents_of(tmp_path)
    break_function(monkeypatch, broken)
    with pytest.raises(ExportError) as raised:
        save_results(result, tmp_path, extras=EXTRAS)
    assert str(raised.value).splitlines() == [
        f"{name} could not be saved: RuntimeError: it broke.",
        f"Everything else is saved in {tmp_path}.",
    ]
    (earlier,) = tmp_path.glob("earlier_*")
    assert contents_of(earlier) == before
    assert {path.relative_to(tmp_path).parts[0] for path in tmp_path.glob("plots/*")} == {"plots"} - lost
    assert names_in(tmp_path) - {"plots"} == (EVERYTHING | {earlier.name}) - lost - {"plots"}


def test_a_model_predicts_though_its_repro_script_failed(result, tmp_path, monkeypatch):
    break_function(monkeypatch, "results.export.repro.save_snapshot")
    with pytest.raises(ExportError):
        save_results(result, tmp_path)
    TABLE.to_csv(tmp_path / "new.csv", index=False)
    found = predict(tmp_path, tmp_path / "new.csv").table["predicted"]
    assert list(found) == pytest.approx(result.best_estimator.predict(TABLE))


def test_a_sheet_that_fails_says_so_and_costs_no_other(result, tmp_path, monkeypatch):
    whole = read_sheet(save_results(result, tmp_path / "whole"), None)
    break_function(monkeypatch, "results.export.data_sheets._predictions")
    with pytest.raises(ExportError, match="sheet Predictions could not be saved") as raised:
        save_results(result, tmp_path)
    sheets = read_sheet(next(tmp_path.glob("*.xlsx")), None)
    assert list(sheets.pop("Predictions")) == raised.value.failures
    assert list(sheets) == [name for name in whole if name != "Predictions"]
    assert all(sheet.equals(whole[name]) for name, sheet in sheets.items())


def test_a_race_keeps_its_workbook_and_script_without_its_curves(tmp_path, monkeypatch):
    race = compare(TABLE, CONFIG, engines=["random", "optuna"], repeats=2)
    break_function(monkeypatch, "results.export.comparison.png")
    with pytest.raises(ExportError, match=r"(?s)The plots could not.*sheet Charts could not"):
        save_comparison(race, tmp_path)
    assert names_in(tmp_path) == {"workbook", "repro_bayesoptuna.py", "repro_inputs"}
    assert len(read_sheet(next(tmp_path.glob("*.xlsx")), "Trials")) == 8


def test_the_commands_print_their_scores_and_then_what_failed(command, monkeypatch):
    run = "run table.csv --target y --model Ridge --trials 2"
    _, as_json, _ = command(f"{run} --json --out whole")
    break_function(monkeypatch, "results.export.failures.write_xlsx")
    said = "The workbook could not be saved: RuntimeError: it broke.\nEverything else is saved in out.\n"
    assert command(f"{run} --json --out out") == (3, as_json, said)
    code, out, err = command(f"{run} --out out")
    assert code == 3 and err.endswith(said) and "Ridge(alpha=" in out and "Saved" not in out
    race = "compare table.csv --target y --models Ridge,SVR --trials 2 --repeats 2 --json --out out"
    code, out, err = command(race)
    assert (code, err, len(json.loads(out)["table"])) == (3, said, 2)


def test_an_open_workbook_stays_and_the_new_results_take_their_place(command, earlier_result, monkeypatch):
    opened = save_results(earlier_result, "out")
    content = opened.read_bytes()
    hold_open(monkeypatch, lambda path: path == opened)
    code, out, _ = command("run table.csv --target y --model Ridge --trials 2 --out out")
    assert code == 0 and f"The earlier {opened.name} cannot be moved" in out
    assert opened.read_bytes() == content and len(list(Path("out").glob("*.xlsx"))) == 2
    assert_holds(Path("out"), run_automl_search(read_table("table.csv"), CONFIG))
    assert_holds(next(Path("out").glob("earlier_*")), earlier_result)


@pytest.mark.parametrize("name", ["model.joblib", "repro_inputs", "plots/best_score_trajectory.png", "any"])
def test_if_another_file_is_open_both_results_stay_whole(result, earlier_result, tmp_path, monkeypatch, name):
    save_results(earlier_result, tmp_path)
    before = contents_of(tmp_path)
    hold_open(monkeypatch, lambda path: name == "any" or path == tmp_path / name)
    with pytest.raises(ExportError, match="cannot be moved") as raised:
        save_results(result, tmp_path, extras=EXTRAS)
    place = Path(str(raised.value).split("the new results are in ")[1].removesuffix("."))
    assert names_in(place) == EVERYTHING and not list(tmp_path.glob("earlier_*"))
    assert_holds(place, result)
    assert {
        path: data for path, data in contents_of(tmp_path).items() if path.parts[0] != place.name
    } == before


def test_a_new_file_that_cannot_move_in_takes_the_others_back(result, earlier_result, tmp_path, monkeypatch):
    save_results(earlier_result, tmp_path)
    hold_open(
        monkeypatch, lambda path: path.name == "model.json" and path.parent.name.startswith(".unfinished")
    )
    with pytest.raises(ExportError, match="cannot be moved"):
        save_results(result, tmp_path)
    assert_holds(tmp_path, earlier_result)
    assert_holds(next(tmp_path.glob("new_*")), result)


def test_only_files_that_were_written_here_are_moved(result, tmp_path):
    save_results(result, tmp_path, extras=EXTRAS)
    ours = contents_of(tmp_path)
    theirs = [
        *("BayesOptuna_my_notes.docx", "BayesOptuna_results_final.xlsx", "BayesOptuna_report.pdf"),
        *("BayesOptuna_results_20240101_120000 (edited).xlsx", "plots/mine.png"),
    ]
    for name in theirs:
        (tmp_path / name).write_text(name)
    save_results(result, tmp_path, rows=False)
    assert contents_of(next(tmp_path.glob("earlier_*"))) == ours
    assert [(tmp_path / name).read_text() for name in theirs] == theirs


def test_predictions_go_beside_a_file_that_is_open(command, result, monkeypatch):
    save_results(result, "out")
    Path("new.csv").write_text("earlier")
    hold_open(monkeypatch, lambda path: path == Path("new.csv"))
    code, out, err = command("predict out table.csv --out new.csv --json")
    (beside,) = Path().glob("new_new_*.csv")
    assert (code, json.loads(out)["rows"], Path("new.csv").read_text()) == (3, 150, "earlier")
    assert err.endswith(f"So the new predictions are in {beside}.\n")
    assert list(pd.read_csv(beside)["predicted"]) == pytest.approx(result.best_estimator.predict(TABLE))


def test_a_download_holds_what_could_be_saved_and_is_built_again_later(tmp_path, monkeypatch):
    run_id = run_automl_search(TABLE, CONFIG, workspace=tmp_path).run_id
    bundle, workbook, trials = (
        Download(Workspace(tmp_path), "runs", run_id, kind, True) for kind in ("bundle", "workbook", "csv")
    )
    with monkeypatch.context() as patch:
        break_function(patch, "results.export.plots.png")
        break_function(patch, "results.export.trials._escape_formula")
        with zipfile.ZipFile(bundle.build()) as archive:
            assert {"model.joblib", "repro_bayesoptuna.py"} < set(archive.namelist())
            assert archive.read("NOT_SAVED.txt").startswith(b"The plots could not be saved: RuntimeError")
        assert len(read_sheet(workbook.build(), "Trials")) == 2
        assert bundle.built().stem.endswith("_incomplete") and workbook.built().stem.endswith("_incomplete")
        with pytest.raises(ExportError, match="Trials as CSV could not be saved: RuntimeError: it broke"):
            trials.build()
        assert trials.built() is None
    with zipfile.ZipFile(bundle.build()) as archive:
        assert (
            "NOT_SAVED.txt" not in archive.namelist() and "plots/trials_score_curve.png" in archive.namelist()
        )
    assert list(bundle.built().parent.iterdir()) == [bundle.built()]
