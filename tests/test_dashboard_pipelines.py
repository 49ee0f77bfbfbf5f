"""A search of all models, in a real browser."""

from playwright.sync_api import expect

from bayesoptuna.workspace.store import Workspace
from browser import fill, open_sample, press, serious_flaws, start, wait_for_state
from samples import queue_sample


def test_the_shortlist_is_shown_edited_and_searched(page, dashboard):
    open_sample(page, dashboard, "auto")
    outlined = page.locator("table.map [aria-pressed=true]")
    expect(page.locator("#pipeline-map")).to_contain_text("That favours")
    assert serious_flaws(page) == []
    usual = outlined.count()
    page.get_by_role("slider", name="θ").press("End")
    expect(outlined).not_to_have_count(usual)
    struck, added = outlined.first.get_attribute("data-pair"), "pca + DecisionTreeRegressor"
    page.get_by_role("button", name=struck, exact=True).click()
    page.get_by_role("button", name=added, exact=True).click()
    fill(page, "Trials", 8)
    run_id = start(page)
    wait_for_state(page, "complete")
    history = Workspace(dashboard.workspace).history(run_id)
    config = history.plan.config
    assert config.theta == 0.99 and added in config.pipelines and struck not in config.pipelines
    expect(page.locator("#run-pipelines tbody tr").first).to_contain_text(history.best.params["pipeline"])
    expect(page.locator(".legend").first).to_contain_text(
        history.best.params["pipeline"].split()[-1].removesuffix("Regressor")
    )
    page.locator("#trials").scroll_into_view_if_needed()
    expect(page.locator("#trials")).to_contain_text(added)


def test_a_widening_is_marked_and_its_pipelines_can_be_steered(page, dashboard):
    settings = {"pipelines": ["Ridge"], "reserves": [["KNeighborsRegressor"]], "cv": 2, "n_trials": 2}
    page.goto(f"{dashboard.address}/runs/{queue_sample(Workspace(dashboard.workspace), **settings)}#steer")
    wait_for_state(page, "complete")
    press(page, "More trials")
    fill(page, "Carry on for", 50)
    press(page, "Carry on")
    expect(page.locator("#best-chart")).to_contain_text("Widened")
    expect(page.locator("#prior-rows")).to_contain_text("KNeighborsRegressor")
    assert serious_flaws(page) == []
