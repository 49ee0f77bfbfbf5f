"""The Pareto front on the Run page, in a real browser."""

import joblib
from playwright.sync_api import expect

from bayesoptuna import ParamSpec, Study, fit_trial
from bayesoptuna.workspace.store import Workspace
from bayesoptuna.workspace.stored_result import load_result
from browser import press, serious_flaws, wait_for_state
from samples import queue_sample

ON_THE_FRONT = "document.querySelector('#front-chart').data?.at(-1).x.join()"


def test_a_studys_front_is_drawn_as_its_results_are_told(page, dashboard):
    direction = {"<b>cost": "minimize", "speed": "maximize", "size": "minimize"}
    study = Study([ParamSpec("x", "float", 0, 1)], direction, workspace=dashboard.workspace)
    trials = [study.ask() for _ in range(4)]
    page.goto(f"{dashboard.address}/runs/{study.run_id}#trials")
    expect(page.locator("#run-count")).to_contain_text("4 out")
    for trial, values, speeds in zip(
        trials, [(2, 5, 1), (3, 7, 1), (1, 6, 1)], ["5", "7,5", "7,6"], strict=False
    ):
        study.tell(trial, dict(zip(direction, values, strict=True)))
        page.wait_for_function(f"{ON_THE_FRONT} === '{speeds}'")
    expect(page.locator("#front-trials td:first-child")).to_have_text(["2", "1"])
    page.locator("#pick-front-across").select_option("size")
    page.wait_for_function(f"{ON_THE_FRONT} === '1,1'")
    expect(page.locator("#front-chart .ytitle")).to_have_text("<b>cost(lower is better)")
    assert not serious_flaws(page)
    press(page, "Stop")
    wait_for_state(page, "stopped")


def test_any_model_on_a_tables_front_can_be_downloaded(page, dashboard):
    workspace = Workspace(dashboard.workspace)
    run_id = queue_sample(
        workspace,
        model_name="GradientBoostingRegressor",
        engine="manual",
        cv=2,
        points=[
            {"n_estimators": 3},
            {"n_estimators": 30},
        ],
    )
    page.goto(f"{dashboard.address}/runs/{run_id}#trials")
    wait_for_state(page, "complete")
    expect(page.locator("#front-trials td:first-child")).to_have_text(["1", "0"])
    with page.expect_download() as arriving:
        press(page, "Download the model of trial 0")
    model, result = joblib.load(arriving.value.path()), load_result(workspace, run_id)
    assert model[-1].n_estimators == 3
    assert list(model.predict(result.table)) == list(fit_trial(result, 0).predict(result.table))
