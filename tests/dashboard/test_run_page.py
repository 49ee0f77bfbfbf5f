"""What the Run page leads with, and how it reads, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from bayesoptuna import AutoMLConfig, ParamSpec, optimize, run_automl_search
from bayesoptuna.common.errors import InputError
from bayesoptuna.models.labels import pipeline_label
from bayesoptuna.workspace.steering_client import SteeringClient
from bayesoptuna.workspace.store import Workspace
from browser import as_shown, choose, fill, open_tab, press, serious_flaws, wait_for_trials
from samples import mixed_table, queue_sample, wait_until

LAPTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 844}
MARKERS = """document.querySelector('#score-chart').data.flatMap(({name, x, y, marker}) =>
    x.map((number, n) => ({name, number, y: y[n], symbol: [marker.symbol].flat()[n] ?? marker.symbol})))"""


@pytest.fixture(scope="module")
def result(dashboard):
    config = AutoMLConfig(target="y", metric="neg_mean_absolute_error", n_trials=30)
    return run_automl_search(mixed_table("amount"), config, workspace=dashboard.workspace)


def open_run(page, dashboard, result, size=LAPTOP):
    page.set_viewport_size(size)
    page.goto(f"{dashboard.address}/runs/{result.run_id}")
    wait_for_trials(page, len(result.trials))


def test_the_first_screen_has_the_answer_and_each_tabs_main_content(page, dashboard, result):
    open_run(page, dashboard, result)
    title = page.locator("#run-answer h2")
    expect(title).to_have_text(f"The model for y: {pipeline_label(result.best_params['pipeline'])}")
    expect(page.locator(".tile").first).to_contain_text(as_shown(result.estimate, -1))
    expect(page.locator(".tile").first).to_contain_text("ignores every column")
    for name in ("Pause", "Stop"):
        expect(page.get_by_role("button", name=name)).to_be_hidden()
    main = {
        "Overview": "#score-chart",
        "Trials": "#trials",
        "Parameters": "#contour-chart, #contour-note",
        "Model": ".scores",
        "Steer": "#steer-chart .nsewdrag",
        "Notes": "#note-text",
    }
    for tab, selector in main.items():
        open_tab(page, tab)
        expect(page.locator(selector).locator("visible=true").first).to_be_in_viewport(ratio=1)
        assert serious_flaws(page) == []
        if tab == "Steer":
            assert page.locator(selector).bounding_box()["height"] > 250


def test_predict_new_rows_leads_to_its_form_and_a_hidden_chart_follows_the_window(page, dashboard, result):
    open_run(page, dashboard, result)
    press(page, "Predict new rows")
    expect(page.locator("#assessment")).to_contain_text("Permutation importance")
    expect(page.locator("#drop-zone")).to_be_in_viewport()
    page.set_viewport_size(PHONE)
    open_tab(page, "Overview")
    page.wait_for_function(f"document.querySelector('#score-chart svg').clientWidth < {PHONE['width']}")


def test_on_a_phone_the_best_parameters_are_in_view_and_no_tab_is_too_wide(page, dashboard):
    config = AutoMLConfig(target="y", model_name="SVC", n_trials=3)
    found = run_automl_search(mixed_table(), config, workspace=dashboard.workspace)
    open_run(page, dashboard, found, PHONE)
    expect(page.locator("#run-answer").get_by_text(re.compile("C=[0-9]"))).to_be_in_viewport(ratio=1)
    for tab in page.get_by_role("tab").all():
        tab.click()
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_errors_are_positive_and_no_pruned_trial_seems_to_beat_the_best(page, dashboard, result):
    open_run(page, dashboard, result)
    markers = page.evaluate(MARKERS)
    (best,) = (marker["y"] for marker in markers if marker["name"] == "Best")
    hollow = [marker for marker in markers if marker["symbol"] == "circle-open"]
    assert best == pytest.approx(-result.best_score)
    assert hollow and all(result.trials[m["number"]].state == "pruned" and m["y"] >= best for m in hollow)
    assert {"LightGBM", "Linear models"} <= {marker["name"] for marker in markers}
    expect(page.locator(".legend").first).to_contain_text("Pruned, at its estimated full score")
    expect(page.locator("#score-chart .ytitle")).to_have_text("Mean absolute error(lower is better)")


def test_fanova_answers_on_a_search_of_all_models_and_says_that_it_is_working(page, dashboard, result):
    open_run(page, dashboard, result)
    open_tab(page, "Parameters")
    expect(page.locator("#parameters")).to_have_attribute("data-drawn", "30")
    assert not any(
        "." in name[:4] or "Regressor" in name
        for name in page.locator("#pick-across option").all_inner_texts()
    )
    held = []
    page.route("**/importance?*fANOVA", lambda route: held.append(route))
    page.locator("#pick-evaluator").select_option("fANOVA")
    expect(page.locator("#importance-note")).to_have_text("Working it out…")
    while not held:
        page.wait_for_timeout(20)
    held[0].continue_()
    expect(page.locator("#importance-chart .xtitle")).to_have_text("Importance by fANOVA")


def test_a_second_download_waits_for_the_first(page, dashboard, result):
    open_run(page, dashboard, result)
    names = []
    page.on("download", lambda download: names.append(download.suggested_filename))
    page.get_by_role("button", name="Download the repro bundle").dblclick()
    press(page, "Download the workbook")
    expect(page.locator("#download-status p")).to_have_count(0, timeout=90_000)
    while len(names) < 2:
        page.wait_for_event("download")
    assert [name.rsplit(".")[-1] for name in names] == ["zip", "xlsx"]


def test_a_double_click_adds_one_note(page, dashboard, result):
    open_run(page, dashboard, result)
    open_tab(page, "Notes")
    fill(page, "Note", "Looks right")
    page.get_by_role("button", name="Add note").dblclick()
    expect(page.get_by_label("Note", exact=True)).to_be_empty()
    fill(page, "Note", "And another")
    press(page, "Add note")
    expect(page.locator("#run-notes p")).to_contain_text(["Looks right", "And another"])
    assert len(Workspace(dashboard.workspace).outline(result.run_id).notes) == 2


def test_a_point_can_be_tried_in_another_pipeline_than_the_best(page, dashboard):
    workspace = Workspace(dashboard.workspace)
    run_id = queue_sample(workspace, pipelines=["Ridge", "KNeighborsRegressor"], n_trials=4, cv=2)
    wait_until(lambda: workspace.run(run_id).has_ended)
    assert workspace.history(run_id).best_single().params["pipeline"] == "Ridge"
    page.goto(f"{dashboard.address}/runs/{run_id}#steer")
    expect(page.get_by_label("alpha to try")).to_be_visible()
    choose(page, "Pipeline", "Nearest neighbours")
    fill(page, "n_neighbors to try", 17)
    press(page, "Try")
    expect(page.locator("#points")).to_contain_text(
        re.compile("Nearest neighbours, .*n_neighbors=17.* Trial 4 ")
    )
    assert workspace.history(run_id).trials[4].params["KNeighborsRegressor.n_neighbors"] == 17


def test_each_waiting_point_says_when_it_will_be_tried(page, dashboard):
    workspace = Workspace(dashboard.workspace)

    def objective(params):
        if not steering:
            steering.append(SteeringClient(workspace, workspace.runs()[0].id))
            for x in (0.25, 0.5, 0.75, 0.75):
                steering[0].try_point({"x": x})
        elif params["x"] == 0.5:
            workspace.request_stop(workspace.runs()[0].id)
            with pytest.raises(InputError, match="is stopping"):
                steering[0].try_point({"x": 0.1})
        return params["x"]

    steering = []
    found = optimize(
        objective,
        [ParamSpec("x", "float", 0, 1)],
        engine="random",
        parallel_trials=1,
        workspace=workspace.path,
    )
    page.goto(f"{dashboard.address}/runs/{found.run_id}#steer")
    expect(page.locator("#points li")).to_have_count(3)
    expect(page.locator("#points li")).to_contain_text(
        [
            "x=0.7500. It waits until the search is given more trials.",
            "x=0.5000",
            "x=0.2500. Trial 1 scored 0.2500.",
        ]
    )
