"""What people stored with each earlier release, as `workspaces/save.py` saved it."""

import json
import shutil
from pathlib import Path

import pytest

from bayesoptuna import predict, save_results
from bayesoptuna.workspace.comparison_store import Comparisons
from bayesoptuna.workspace.recording import load_result
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard.accounts import Accounts
from samples import ROOT, read_sheet
from workspaces.save import PASSWORD

ARCHIVES = sorted((ROOT / "tests" / "workspaces").glob("release_*.zip"))


class Stored:
    def __init__(self, folder):
        self.workspace = Workspace(folder / "workspace")
        self.expected = json.loads((folder / "expected.json").read_text())
        self.runs = {run.name: run for run in self.workspace.every_run()}


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.stem)
def stored(request, tmp_path, monkeypatch):
    shutil.unpack_archive(request.param, tmp_path)
    monkeypatch.chdir(tmp_path)
    return Stored(tmp_path)


def predictions(folder, file, **options):
    return predict(folder, file, **options).table.iloc[:, -1].tolist()


def test_runs_notes_accounts_and_the_verdict_are_as_they_were(stored):
    workspace = stored.workspace
    assert stored.runs.keys() == stored.expected["runs"].keys()
    for name, expected in stored.expected["runs"].items():
        trials = workspace.history(stored.runs[name].id).trials
        assert [[trial.state, trial.score, trial.params] for trial in trials] == expected["trials"]
        assert (stored.runs[name].state, stored.runs[name].author) == (expected["state"], "saver")
    assert "last year's figures" in workspace.history(stored.runs["frame"].id).notes[0].text
    accounts = Accounts(workspace.database)
    assert accounts.holder_of(accounts.stamp_for("reader", PASSWORD)).role == "viewer"
    comparisons = Comparisons(workspace)
    race = comparisons.load(comparisons.races()[0])
    assert race.verdict.sentence == stored.expected["verdict"]
    assert (
        read_sheet(save_results(load_result(workspace, stored.runs["function"].id), "out"), "Trials").shape[0]
        == 8
    )


@pytest.mark.parametrize("name", ["default", "boosted", "linear", "orders", "frame"])
def test_a_finished_search_gives_the_downloads_and_predictions_that_it_gave(stored, name):
    result, expected = load_result(stored.workspace, stored.runs[name].id), stored.expected["runs"][name]
    assert (result.test_score, result.test_rows.tolist()) == (expected["test_score"], expected["test_rows"])
    workbook = save_results(result, "out", extras=["report", "csv", "refit"])
    assert read_sheet(workbook, "Predictions").iloc[:, -1].tolist() == pytest.approx(
        expected["test_predictions"]
    )
    assert predictions("out", expected["new_rows"]) == pytest.approx(expected["new_predictions"])


@pytest.mark.parametrize("name", ["boosted", "orders"])
def test_a_results_folder_predicts_as_it_did(stored, name):
    expected, folder = stored.expected["runs"][name], Path("results", name)
    assert predictions(folder, expected["new_rows"]) == pytest.approx(expected["new_predictions"])
    refitted = predict(folder, expected["new_rows"], refit_on_all_rows=True)
    assert "refitted" in {notice.code for notice in refitted.notices}
