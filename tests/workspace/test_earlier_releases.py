"""What people stored with each earlier release, as `releases/save.py` saved it."""

import json
import re
import runpy
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from playwright.sync_api import expect

from bayesoptuna import (
    AutoMLConfig,
    ParamSpec,
    optimize,
    predict,
    read_table,
    run_automl_search,
    save_results,
)
from bayesoptuna.core.events import StateChange
from bayesoptuna.models import stored_model
from bayesoptuna.search.linking import linked_id
from bayesoptuna.workspace.comparison_store import Comparisons
from bayesoptuna.workspace.steering_client import SteeringClient
from bayesoptuna.workspace.store import Workspace
from bayesoptuna.workspace.stored_result import load_result
from bayesoptuna_dashboard.auth.accounts import Accounts
from bayesoptuna_dashboard.downloads import Download
from browser import Dashboard, press, wait_for_state
from releases.save import PASSWORD
from samples import ROOT, notices, read_sheet, run_script, wait_until

pytestmark = pytest.mark.slow

ARCHIVES = sorted((ROOT / "tests" / "releases").glob("release_*.zip"))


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
    assert accounts.holder_of(accounts.log_in("reader", PASSWORD)).role == "viewer"
    comparisons = Comparisons(workspace)
    race = comparisons.load(next(each for each in comparisons.listed() if each.is_race))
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
    assert "read_differently" not in notices(result)


def test_quarters_that_a_stored_model_knows_as_levels_stay_levels(tmp_path):
    rows = [f"2024Q{row % 4 + 1},{row * 7 % 11},{row % 4 * 10 + row % 3}" for row in range(60)]
    (tmp_path / "sales.csv").write_text("\n".join(["quarter,x,y", *rows]))
    table = read_table(tmp_path / "sales.csv", column_types={"quarter": "category"})
    config = AutoMLConfig(target="y", model_name="Ridge", n_trials=2, task_type="regression")
    result = run_automl_search(table, config, workspace=tmp_path / "workspace")
    # Release 0.1.0 read quarters as text without being told to.
    workspace = Workspace(tmp_path / "workspace")
    workspace.database.query("UPDATE runs SET read_options = '{}'")
    workspace.database.query(
        "UPDATE events SET data = json_set(data, '$.versions.bayesoptuna', '0.1.0') WHERE kind = 'plan'"
    )
    loaded = load_result(workspace, result.run_id)
    assert loaded.best_estimator.predict(loaded.table) == pytest.approx(result.best_estimator.predict(table))
    assert "read_differently" not in notices(loaded)
    stored_file = next(workspace.path.glob("tables/*/file/sales.csv"))
    stored_file.write_text(stored_file.read_text().replace(",7,", ",-7,"))
    assert "read_differently" in notices(load_result(workspace, result.run_id))


@pytest.mark.parametrize("name", ["boosted", "orders"])
def test_a_results_folder_predicts_as_it_did(stored, name):
    expected, folder = stored.expected["runs"][name], Path("results", name)
    assert predictions(folder, expected["new_rows"]) == pytest.approx(expected["new_predictions"])
    refitted = predict(folder, expected["new_rows"], refit_on_all_rows=True)
    assert "refitted" in {notice.code for notice in refitted.notices}


@pytest.mark.parametrize("name", ["default", "boosted", "linear", "orders", "frame"])
def test_a_model_of_another_scikit_learn_is_fitted_again_and_says_so(stored, name, monkeypatch):
    """scikit-learn 1.9 saved these models, and the migration from that version is switched off."""
    monkeypatch.setattr(stored_model, "MIGRATED", None)
    result, expected = load_result(stored.workspace, stored.runs[name].id), stored.expected["runs"][name]
    assert "scikit-learn 1.9" in notices(result)["fitted_again"].message
    assert result.test_score == expected["test_score"]
    predicted = read_sheet(save_results(result, "out"), "Predictions").iloc[:, -1].tolist()
    assert predicted == pytest.approx(expected["test_predictions"], rel=1e-3, abs=1e-3)


def test_a_folders_model_of_another_scikit_learn_is_fitted_again_on_all_rows(stored, monkeypatch):
    new_rows = stored.expected["runs"]["boosted"]["new_rows"]
    on_all_rows = predictions("results/boosted", new_rows, refit_on_all_rows=True)
    monkeypatch.setattr(stored_model, "MIGRATED", None)
    assert {"fitted_again", "refitted"} <= {
        notice.code for notice in predict("results/boosted", new_rows).notices
    }
    assert predictions("results/boosted", new_rows) == pytest.approx(on_all_rows)


@pytest.mark.parametrize("kind", ["csv", "study"])
def test_the_trials_can_be_downloaded_without_a_model(stored, kind):
    run_id = stored.runs["boosted"].id
    (stored.workspace.folder_of(run_id) / "model.joblib").write_bytes(b"damaged")
    assert Download(stored.workspace, "runs", run_id, kind, rows=True).build().stat().st_size


def test_a_repro_script_names_its_release_before_any_difference(stored):
    with pytest.warns(UserWarning, match=r"made by BayesOptuna 0\.\d"), suppress(SystemExit):
        runpy.run_path("results/boosted/repro_bayesoptuna.py")


def best_points(history, count=3):
    complete = [trial for trial in history.trials if trial.state == "complete"]
    return [trial.params for trial in sorted(complete, key=lambda trial: -trial.score)[:count]]


def test_a_resumed_search_is_a_linked_one_on_the_same_split(stored):
    run, config = stored.runs["linear"], AutoMLConfig(target="y", model_name="LogisticRegression", n_trials=8)
    earlier = stored.workspace.history(run.id)
    result = run_automl_search(read_table("visits.csv"), config, workspace="workspace", resume=run.id)
    assert result.test_rows.tolist() == stored.expected["runs"]["linear"]["test_rows"]
    assert [trial.params for trial in result.trials[:2]] == best_points(earlier)
    assert len(result.trials) == 2 + 2 and result.run_id != run.id
    assert {"linked_search", "test_looked_at_again", "shuffled_as_asked"} <= notices(result).keys()
    assert (
        stored.workspace.history(run.id).trials == earlier.trials and stored.workspace.run(run.id).has_result
    )
    save_results(result, "out")
    assert "All 4 trials match" in run_script(Path("out"))
    longer = run_automl_search(result.table, config.replace(n_trials=9), workspace="workspace", resume=run.id)
    assert (longer.run_id, longer.trials[:4], len(longer.trials)) == (result.run_id, result.trials, 5)


def test_a_functions_search_goes_on_from_its_best_points(stored):
    run, space = stored.runs["function"], [ParamSpec("x", "float", -5, 5)]
    result = optimize(
        lambda point: -(point["x"] ** 2), space, n_trials=10, workspace="workspace", resume=run.id
    )
    assert [trial.params for trial in result.trials[:3]] == best_points(stored.workspace.history(run.id))
    assert len(result.trials) == 3 + 2


def test_the_dashboard_goes_on_with_linked_searches(stored, page):
    workspace, runs, unfinished = stored.workspace, stored.runs, stored.runs["optuna, repeat 2"]
    workspace.hand_to_runner(unfinished.id)
    workspace.record(unfinished.id, StateChange("running"))

    def linked(name):
        wait_until(
            lambda: workspace.has_run(new := linked_id(runs[name].id)) and workspace.run(new).has_ended
        )
        return load_result(workspace, linked_id(runs[name].id))

    for name in ("owner", "reader"):
        Accounts(workspace.database).remove(name)
    with Dashboard(workspace.path) as dashboard:
        assert len(linked("queued").trials) == 5 and workspace.run(runs["queued"].id).state == "interrupted"
        page.goto(f"{dashboard.address}/runs/{runs['paused'].id}")
        wait_for_state(page, "paused")
        press(page, "Resume")
        page.get_by_role("link", name="a linked search").click()
        page.wait_for_url(re.compile(linked_id(runs["paused"].id)))
        expect(page.locator("#run-notices")).to_contain_text("Scores of two releases are never mixed")
        resumed, earlier = linked("paused"), workspace.history(runs["paused"].id)
        assert [trial.params for trial in resumed.trials[:3]] == best_points(earlier)
        assert len(resumed.trials) == 3 + 21 - 10 and len(resumed.history.steering.priors) == 1
        assert resumed.test_rows.tolist() == stored.expected["runs"]["linear"]["test_rows"]

        page.goto(f"{dashboard.address}/runs/{runs['default'].id}#model")
        expect(page.locator("#assessment")).to_contain_text("0.72")
        SteeringClient(workspace, runs["default"].id).add_budget(2, "trials")
        assert len(linked("default").trials) == 3 + 2 and workspace.run(runs["default"].id).has_result
        assert workspace.run(linked_id(runs["default"].id)).author == "saver"

        comparisons = Comparisons(workspace)
        wait_until(lambda: comparisons.get(linked_id(unfinished.race_id)).has_ended)
        assert comparisons.load(comparisons.get(linked_id(unfinished.race_id))).verdict.leads
