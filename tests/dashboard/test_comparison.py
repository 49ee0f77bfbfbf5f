"""Races, the space editor and the surrogate, in a real browser."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from bayesoptuna import AutoMLConfig, ParamSpec, optimize
from bayesoptuna.automl.prepare import prepare
from bayesoptuna.workspace.comparison_store import Comparisons
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard.pages.new_search import form
from browser import (
    SEARCH_MILLISECONDS,
    choose,
    download,
    fill,
    listed_row,
    open_sample,
    serious_flaws,
    start,
    wait_for_state,
)
from samples import mixed_table, queue_sample, read_sheet, wait_until

CURVE_ENDS = (
    "document.querySelector('#race-chart').data?.filter(t => t.name).map(t => t.x.at(-1) ?? -1) ?? [-1]"
)


def test_three_engines_race_together_and_leave_a_workbook(page, dashboard, tmp_path):
    open_sample(page, dashboard, "SVR")
    for engine in ("optuna", "genetic", "random"):
        choose(page, "Engine", engine)
    fill(page, "Repeats", 1)
    fill(page, "Trials", 120)
    # With the other kernels, a trial can take many seconds.
    page.get_by_text("Search space").click()
    choose(page, "Kind of kernel", "Fixed")
    fill(page, "Values of kernel", "rbf")
    comparisons = Comparisons(Workspace(dashboard.workspace))
    race_id = start(page)

    page.wait_for_function(f"document.querySelector('#race-chart') && ({CURVE_ENDS}).every(end => end >= 0)")
    early = page.evaluate(CURVE_ENDS)
    expect(page.locator("h1")).to_be_in_viewport()
    page.wait_for_function(f"early => ({CURVE_ENDS}).every((end, n) => end > early[n])", arg=early)
    first = page.evaluate("document.querySelector('#race-chart').data[0]")
    assert (first["name"], first["line"]["dash"]) == ("random", "dash")
    assert not page.evaluate("document.querySelector('#race-chart').data.some(trace => trace.fill)")
    assert len(early) == 3 and max(page.evaluate(CURVE_ENDS)) < 119

    expect(page.locator("#comparison-verdict")).to_contain_text("On this table", timeout=SEARCH_MILLISECONDS)
    expect(page.locator("#comparison-methods")).to_contain_text("a genetic algorithm")
    zipfile.ZipFile(download(page, "Repro bundle", tmp_path)).extractall(tmp_path)
    assert (tmp_path / "repro_inputs" / "sample_diabetes.csv").exists()
    results = read_sheet(download(page, "Workbook", tmp_path), "Results")
    assert list(results["Contestant"]) == ["optuna", "genetic", "random"]
    assert list(results["Trials"]) == [120] * 3
    assert list(results["Time a trial (s)"]) == pytest.approx(list(results["Total time (s)"] / 120))

    page.goto(dashboard.address)
    row = page.locator(f"[role=row][row-id='{race_id}']")
    expect(row).to_contain_text(f"{results['Score on fresh folds'].max():#.4g}")
    row.get_by_role("checkbox").check()
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(row).to_have_count(0)
    assert race_id not in [race.id for race in comparisons.listed()]
    assert not list(dashboard.workspace.rglob(f"{race_id}*"))


def test_several_values_of_an_engines_setting_make_a_race():
    values = dict.fromkeys(form.PROPERTY) | {
        "target": "y",
        "model_name": ["SVC"],
        "priors": "C=10; at_trial=3",
    }
    values |= {"engine": ["bayes_gp"], "acquisition": ["pi", "ucb"], "repeats": 1}
    comparison_runs = form.request(
        prepare(mixed_table(), AutoMLConfig(target="y", model_name="SVC")).setup, values
    ).comparison_runs()
    assert [comparison_run.label for comparison_run in comparison_runs] == [
        "bayes_gp acquisition=pi",
        "bayes_gp acquisition=ucb",
        "random",
    ]
    assert comparison_runs[1].problem.config.priors[0].center == {"C": 10}


def test_ticked_runs_get_a_verdict_only_on_the_same_folds(page, dashboard):
    workspace = Workspace(dashboard.workspace)
    for name, model, seed in (
        ("ticked a", "Ridge", 0),
        ("ticked b", "KNeighborsRegressor", 0),
        ("ticked c", "Ridge", 1),
    ):
        queue_sample(workspace, name, model_name=model, n_trials=3, seed=seed)
    wait_until(lambda: all(run.has_ended for run in workspace.runs() if run.name.startswith("ticked")))
    for other, verdict, difference in (
        ("ticked b", "On this table", "Model"),
        ("ticked c", "differ in their folds", "Seed"),
    ):
        page.goto(dashboard.address)
        for name in ("ticked a", other):
            listed_row(page, name).get_by_role("checkbox").check()
        page.get_by_role("button", name="Compare").click()
        expect(page.locator("#comparison-verdict")).to_contain_text(verdict)
        expect(page.get_by_role("cell", name=difference, exact=True)).to_be_visible()
    assert serious_flaws(page) == []


def test_an_edited_space_is_searched_and_the_command_takes_the_exported_settings(page, dashboard, tmp_path):
    open_sample(page, dashboard, "SVR")
    page.get_by_text("Search space").click()
    fill(page, "Low end of C", -1)
    beside = (
        page.locator(".space-row")
        .filter(has=page.get_by_label("Low end of C", exact=True))
        .get_by_role("alert")
    )
    expect(beside).to_contain_text("log scale, so its low end must be above 0")
    fill(page, "Low end of C", "1e2")
    expect(beside).to_be_empty()
    choose(page, "Kind of kernel", "Fixed")
    fill(page, "Values of kernel", "rbff")
    expect(page.locator("#start-problem")).to_contain_text("it was given 'rbff'")
    fill(page, "Values of kernel", "rbf")
    choose(page, "Add a parameter", "epsilon")
    choose(page, "Kind of epsilon", "Choices")
    fill(page, "Values of epsilon", "1, 10")
    choose(page, "Engine", "grid")
    fill(page, "Grid values per range", 2)
    expect(page.locator("#form-notices")).to_contain_text("The grid has 8 points")
    settings = download(page, "Export settings", tmp_path)
    workspace = Workspace(dashboard.workspace)
    run_id = start(page)
    wait_for_state(page, "complete")
    history = workspace.history(run_id)
    assert {(t.params["kernel"], t.params["epsilon"]) for t in history.trials} == {("rbf", 1), ("rbf", 10)}
    assert min(trial.params["C"] for trial in history.trials) == 100

    table = dashboard.workspace / "tables" / workspace.run(run_id).table_id / "file" / "sample_diabetes.csv"
    command = [Path(sys.executable).with_name("bayesoptuna"), "run", table, "--config", settings, "--json"]
    printed = json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True).stdout)
    assert (printed["best_score"], printed["best_params"]) == (history.best.score, history.best.params)

    page.get_by_role("link", name="Duplicate").click()
    expect(page.locator("#form-notices")).to_contain_text("The grid has 8 points")
    expect(page.get_by_label("Values of epsilon")).to_have_value("1, 10")
    again = start(page)
    wait_for_state(page, "complete")
    assert workspace.history(again).trials == history.trials


def test_a_function_shows_like_any_run_with_its_surrogate(page, dashboard, tmp_path):
    space = [
        ParamSpec("x", "float", -3, 3),
        ParamSpec("<i>kind</i>", "categorical", choices=["<b>a</b>", "b"]),
    ]
    settings = {
        "engine": "bayes_gp",
        "n_trials": 20,
        "direction": "minimize",
        "workspace": dashboard.workspace,
    }
    result = optimize(lambda params: (params["x"] - 1) ** 2, space, **settings)
    page.goto(f"{dashboard.address}/runs/{result.run_id}#surrogate")
    page.wait_for_function("document.querySelector('#acquisition-chart')?.data")
    x, y = page.evaluate(
        "document.querySelector('#slice-chart').data.filter(t => t.name === 'Predicted mean').flatMap(t => [t.x, t.y])"
    )
    assert abs(x[y.index(min(y))] - 1) < 0.3
    low, high = page.evaluate("document.querySelector('#slice-chart').layout.yaxis.range")
    assert low < min(y) and max(y) < high
    page.locator("#pick-slice").select_option("<i>kind</i>")
    expect(page.locator("#slice-chart")).to_contain_text("<b>a</b>")
    expect(page.locator("#slice-chart")).to_contain_text("<i>kind</i>")
    assert len(read_sheet(download(page, "Workbook", tmp_path), "Trials")) == 20
