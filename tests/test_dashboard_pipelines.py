"""A search of all models, in a real browser."""

from playwright.sync_api import expect

from bayesoptuna.workspace.store import Workspace
from browser import fill, open_sample, start, wait_for_state


def test_the_shortlist_is_shown_edited_and_searched(page, dashboard):
    open_sample(page, dashboard, "auto")
    outlined = page.locator("table.map [aria-pressed=true]")
    expect(page.locator("#pipeline-map")).to_contain_text("That favours")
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
