"""A search of all models, in a real browser."""

import json

from playwright.sync_api import expect
from typer.testing import CliRunner

from bayesoptuna import AutoMLConfig, run_automl_search
from bayesoptuna.automl.prepare import prepare
from bayesoptuna.cli import app
from bayesoptuna.workspace.comparison_store import Comparisons
from bayesoptuna.workspace.store import Workspace
from browser import (
    choose,
    download,
    fill,
    open_sample,
    open_tab,
    press,
    serious_flaws,
    start,
    upload,
    wait_for_state,
)
from samples import mixed_table, queue_sample

OUTLINED = "table.map [aria-pressed=true]"


def outlined_pairs(page):
    expect(page.locator("table.map")).to_be_visible()
    return set(page.locator(OUTLINED).evaluate_all("cells => cells.map(cell => cell.dataset.pair)"))


def pair_button(page, name):
    return page.locator(f'button[data-pair="{name}"]')


def set_and_wait_for_the_checks(page, label, value):
    with page.expect_response(lambda answer: "cacheKey" in answer.url and '"pipeline-map"' in answer.text()):
        fill(page, label, value)


def trials_by_command(file, settings, workspace):
    line = [
        "run",
        file,
        "--config",
        settings,
        "--workspace",
        workspace.path,
        "--out",
        settings.parent / "out",
    ]
    assert CliRunner().invoke(app, list(map(str, line)), catch_exceptions=False).exit_code == 0
    return workspace.history(workspace.runs()[0].id).trials


def test_the_shortlist_is_shown_edited_and_searched(page, dashboard):
    open_sample(page, dashboard, "auto")
    outlined = page.locator(OUTLINED)
    expect(page.locator("#pipeline-map")).to_contain_text("That favours")
    assert serious_flaws(page) == []
    usual = outlined.count()
    page.get_by_role("slider", name="θ").press("End")
    expect(outlined).not_to_have_count(usual)
    struck, added = outlined.first.get_attribute("data-pair"), "pca + DecisionTreeRegressor"
    pair_button(page, struck).click()
    pair_button(page, added).click()
    fill(page, "Trials", 8)
    run_id = start(page)
    wait_for_state(page, "complete")
    history = Workspace(dashboard.workspace).history(run_id)
    config = history.plan.config
    assert config.theta == 0.99 and added in config.pipelines and struck not in config.pipelines
    open_tab(page, "Trials")
    leader = page.locator("#run-pipelines tbody tr").first
    expect(leader.get_by_title(history.best.params["pipeline"], exact=True)).to_be_visible()
    expect(page.locator("#trials")).to_contain_text("Decision tree after pca")


def test_the_outlined_list_runs_and_is_exported_whatever_the_workspace_learns(page, dashboard, tmp_path):
    workspace, table = Workspace(dashboard.workspace), mixed_table("amount", seed=7)
    quick = AutoMLConfig(target="y", n_trials=6, cv=2)
    run_automl_search(mixed_table("amount", seed=8), quick, workspace=workspace.path)
    table.to_csv(tmp_path / "table.csv", index=False)
    page.goto(f"{dashboard.address}/new")
    upload(page, tmp_path / "table.csv")
    choose(page, "Target", "y")
    shown = outlined_pairs(page)
    expect(page.locator("#pipeline-map")).to_contain_text("adds others if it stalls")
    run_automl_search(mixed_table("amount", seed=9), quick, workspace=workspace.path)
    assert set(prepare(table, quick, meta_records=workspace.meta_records()).config.pipelines) != shown

    set_and_wait_for_the_checks(page, "Trials", 6)
    assert outlined_pairs(page) == shown
    settings = download(page, "Export settings", tmp_path)
    assert len(settings.read_text().splitlines()) < 15
    run_id = start(page)
    wait_for_state(page, "complete")
    history = workspace.history(run_id)
    assert set(history.plan.config.pipelines) == shown == set(history.shortlist.reasons)
    assert history.plan.config.reserves and len(workspace.meta_records()[0].ranks) > 1
    assert history.shortlist.meta_features == workspace.meta_records()[0].meta_features
    for place in (workspace, Workspace(tmp_path / "empty")):
        assert trials_by_command(tmp_path / "table.csv", settings, place) == history.trials
    page.get_by_role("link", name="Duplicate").click()
    assert outlined_pairs(page) == shown


def test_an_edited_list_outlasts_other_settings_the_export_duplicate_and_a_race(page, dashboard, tmp_path):
    workspace, wanted = Workspace(dashboard.workspace), {"Ridge", "DecisionTreeRegressor"}
    open_sample(page, dashboard, "auto")
    page.get_by_role("slider", name="θ").press("End")
    predicted = outlined_pairs(page)
    pair_button(page, min(predicted)).click()
    press(page, "Use the predicted list")
    assert outlined_pairs(page) == predicted
    press(page, "Strike all")
    expect(page.locator("#start-problem")).to_contain_text("pipeline")
    for pair in wanted:
        pair_button(page, pair).click()
    expect(page.locator("#pipeline-map")).to_contain_text("tries only the 2 outlined pipelines")
    set_and_wait_for_the_checks(page, "Seed", 5)
    assert outlined_pairs(page) == wanted and serious_flaws(page) == []
    fill(page, "Trials", 4)
    settings = download(page, "Export settings", tmp_path)
    assert set(json.loads(settings.read_text())["pipelines"]) == wanted
    run_id = start(page)
    wait_for_state(page, "complete")
    history = workspace.history(run_id)
    assert (set(history.plan.config.pipelines), history.plan.config.reserves) == (wanted, ())
    file = workspace.tables.folder_of(workspace.run(run_id).table_id) / "file" / "sample_diabetes.csv"
    assert trials_by_command(file, settings, workspace) == history.trials

    page.get_by_role("link", name="Duplicate").click()
    assert outlined_pairs(page) == wanted
    choose(page, "Engine", "random")
    fill(page, "Repeats", 2)
    members = Comparisons(workspace).get(start(page)).members
    configs = [workspace.outline(member.run.id).plan.config for member in members]
    assert [(set(config.pipelines), config.reserves) for config in configs] == [(wanted, ())] * 4


def test_a_widening_is_marked_and_its_pipelines_can_be_steered(page, dashboard):
    settings = {"pipelines": ["Ridge"], "reserves": [["KNeighborsRegressor"]], "cv": 2, "n_trials": 2}
    page.goto(f"{dashboard.address}/runs/{queue_sample(Workspace(dashboard.workspace), **settings)}#steer")
    wait_for_state(page, "complete")
    press(page, "More trials")
    fill(page, "Carry on for", 50)
    press(page, "Carry on")
    expect(page.locator("#prior-rows")).to_contain_text("KNeighborsRegressor")
    choose(page, "Pipeline", "Nearest neighbours")
    expect(page.get_by_label("Centre of KNeighborsRegressor.n_neighbors")).to_be_visible()
    assert serious_flaws(page) == []
    open_tab(page, "Overview")
    expect(page.locator("#best-chart")).to_contain_text("Widened")
