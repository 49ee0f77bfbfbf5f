"""Steering, in a real browser."""

import re
import threading
import zipfile

from playwright.sync_api import expect

from bayesoptuna import AutoMLConfig, ParamSpec, optimize, run_automl_search
from bayesoptuna.workspace.steering_client import SteeringClient
from bayesoptuna.workspace.store import Workspace
from browser import choose, download, drag, fill, open_tab, press, wait_for_state, wait_for_trials
from samples import mixed_table, queue_sample, read_sheet, run_script, wait_until


def open_steering(page, dashboard, run_id, trials):
    page.goto(f"{dashboard.address}/runs/{run_id}")
    wait_for_trials(page, trials)
    page.get_by_role("tab", name="Steer").click()


def test_a_dragged_prior_draws_trials_a_bad_one_is_overruled_and_the_bundle_repeats_it(
    page, new_browser, dashboard, tmp_path
):
    workspace = Workspace(dashboard.workspace)
    space = [ParamSpec("C", "float", 0.01, 1e4, log=True), ParamSpec("gamma", "float", 1e-4, 10, log=True)]
    run_id = queue_sample(
        workspace, model_name="SVR", engine="bayes_gp", space=space, n_trials=200, cv=3, n_jobs=1
    )
    # A prior is no fence, so what it draws depends on the trial at which it comes. The clock must not choose that.
    wait_until(lambda: workspace.run(run_id).has_ended)
    open_steering(page, dashboard, run_id, 200)
    wait_for_state(page, "complete")

    def trials_after(prior):
        """Once there are six."""
        start = [*workspace.history(run_id).steering.priors.values()][prior].start
        wait_for_trials(page, start + 6)
        return workspace.history(run_id).trials[start : start + 6]

    drag(page, "#steer-chart", (200, 800))
    expect(page.get_by_label("Confidence of C")).to_have_value("90%")
    expect(page.locator("#steer-chart").locator("xpath=preceding-sibling::div")).to_contain_text("Your prior")
    press(page, "Apply")
    wait_until(lambda: workspace.history(run_id).steering.priors)
    SteeringClient(workspace, run_id).add_budget(4800, "trials")
    expect(page.locator("#priors")).to_contain_text("It drew trial")
    assert all(200 < trial.params["C"] < 800 and trial.prior == 1 for trial in trials_after(0))

    press(page, "Pause")
    wait_for_state(page, "paused")
    teammate = new_browser()
    teammate.goto(f"{dashboard.address}/runs/{run_id}")
    expect(teammate.locator("#best-chart")).to_contain_text(f"Prior 1, {workspace.run(run_id).author}")
    open_tab(teammate, "Steer")
    expect(teammate.locator("#priors")).to_contain_text("of its influence left")
    press(teammate, "Withdraw")
    expect(page.locator("#priors")).to_contain_text("Withdrawn")
    teammate.close()

    choose(page, "Y axis", "gamma")
    expect(page.locator("#steer-chart .ytitle")).to_have_text("gamma")
    drag(page, "#steer-chart", (0.012, 0.05), (2, 8))
    expect(page.get_by_label("Centre of gamma")).not_to_be_empty()
    press(page, "Apply")
    expect(page.locator("#priors .error")).to_contain_text("speak against it")
    choose(page, "Y axis", "Score")
    expect(page.get_by_text("Hope near the best")).to_be_visible()
    press(page, "Use it anyway")
    expect(page.locator("#priors")).to_contain_text("Used despite the safeguard")
    press(page, "Resume")
    assert all(trial.params["C"] < 0.1 and trial.params["gamma"] > 1 for trial in trials_after(1))
    press(page, "Stop")
    wait_for_state(page, "stopped")

    zipfile.ZipFile(download(page, "Repro bundle", tmp_path)).extractall(tmp_path / "bundle")
    assert list(read_sheet(next((tmp_path / "bundle").glob("*.xlsx")), "Steering")["action"]) == [
        "gave prior 1",
        "set the budget",
        "paused",
        "withdrew prior 1",
        "gave prior 2",
        "used prior 2 despite its rejection",
        "resumed",
    ]
    assert f"All {workspace.run(run_id).trial_count} trials match" in run_script(tmp_path / "bundle")


def test_a_finished_search_of_any_engine_takes_more_trials_and_a_point(page, dashboard):
    config = AutoMLConfig(target="y", model_name="SVC", engine="optuna", n_trials=6)
    run_id = run_automl_search(mixed_table(), config, workspace=dashboard.workspace).run_id
    open_steering(page, dashboard, run_id, 6)
    expect(page.get_by_text("'optuna' takes no priors; 'auto' and 'bayes_gp' do")).to_be_visible()
    press(page, "More trials")
    fill(page, "Carry on for", 7)
    page.get_by_role("button", name="Carry on").dblclick()
    expect(page.locator("#run-tiles")).to_contain_text("Test score, looked at 2 times")
    choose(page, "kernel to try", "rbf")
    fill(page, "C to try", "1,000")
    fill(page, "gamma to try", 0.25)
    page.get_by_role("button", name="Try", exact=True).dblclick()
    expect(page.locator("#points li")).to_have_text([re.compile("C=1000, gamma=0.2500. Trial 13 scored")])
    expect(page.locator("#run-tiles")).to_contain_text("looked at 3 times")
    *trials, requested = Workspace(dashboard.workspace).history(run_id).trials
    assert trials == run_automl_search(mixed_table(), config.replace(n_trials=13)).trials
    assert requested.params == {"kernel": "rbf", "C": 1000, "gamma": 0.25}
    open_tab(page, "Trials")
    expect(page.locator("#trials [role=row]").filter(has_text="asked for")).to_have_attribute("row-id", "13")


def test_the_safeguard_answers_while_a_slow_trial_runs(page, dashboard):
    workspace, may_end, has_begun = Workspace(dashboard.workspace), threading.Event(), threading.Event()
    space = [
        ParamSpec("x", "float", 0, 1),
        ParamSpec("<i>kind</i>", "categorical", choices=["<b>a</b>", None, "c"]),
    ]
    seen = []

    def objective(params):
        seen.append(params)
        if len(seen) == 3:
            has_begun.set()
            may_end.wait(60)
        return params["x"]

    search = threading.Thread(
        target=optimize,
        args=(objective, space),
        kwargs={"n_trials": 6, "workspace": workspace.path, "name": "slow"},
    )
    search.start()
    try:
        has_begun.wait(60)
        open_steering(page, dashboard, next(run.id for run in workspace.runs() if run.name == "slow"), 2)
        fill(page, "Centre of x", 7)
        press(page, "Apply")
        expect(page.locator("#prior-problem")).to_contain_text("must be a number from 0 to 1")
        fill(page, "Centre of x", "")
        fill(page, "Weight <b>a</b> of <i>kind</i>", 2)
        press(page, "Apply")
        expect(page.locator("#priors")).to_contain_text(
            "<i>kind</i> <b>a</b> ×2. Accepted. There are too few trials"
        )
        assert len(seen) == 3
    finally:
        may_end.set()
        search.join()
    assert [params["<i>kind</i>"] for params in seen[4:]] == ["<b>a</b>"] * 2
