"""A comparison of ticked runs while one of them goes on, in a real browser."""

import pytest
from playwright.sync_api import expect

from bayesoptuna.workspace.comparison_store import Comparisons
from bayesoptuna.workspace.steering_client import SteeringClient
from bayesoptuna.workspace.store import Workspace
from browser import download, serious_flaws
from samples import queue_sample, read_sheet, wait_until


@pytest.mark.parametrize("is_open", [True, False], ids=["page open", "page opened later"])
def test_after_more_trials_the_verdict_and_the_budget_are_the_new_ones(page, dashboard, tmp_path, is_open):
    workspace = Workspace(dashboard.workspace)
    ids = [
        queue_sample(workspace, name, model_name=model, engine="random", n_trials=1)
        for name, model in (("twin", "SVR"), ("twin", "Ridge"), ("twin (2)", "KNeighborsRegressor"))
    ]
    address = f"{dashboard.address}/comparisons/{Comparisons(workspace).select(ids)}"
    page.goto(address)
    verdict, budgets = (
        page.locator("#comparison-verdict"),
        page.locator("#comparison-differences tr").filter(has=page.get_by_title("n_trials")),
    )
    expect(verdict).to_contain_text("On this table")
    expect(budgets).to_have_count(0)

    if not is_open:
        page.goto(dashboard.address)
    SteeringClient(workspace, ids[0]).add_budget(11, "trials")
    wait_until(lambda: (run := workspace.run(ids[0])).trial_count == 12 and run.has_ended)
    assert workspace.history(ids[0]).best.number > 0
    if not is_open:
        page.goto(address)
    expect(budgets.get_by_role("cell")).to_have_text(["Trials", "12", "1", "1"])
    expect(verdict).to_contain_text("On this table")
    expect(page.locator("#comparison-methods")).to_contain_text("Its budget was up to 12 trials")

    workbook, history = download(page, "Workbook", tmp_path), workspace.history(ids[0])
    settings = read_sheet(workbook, "Parameters", index_col=0)
    assert dict(settings.loc["n_trials"]) == {"twin (1)": 12, "twin (3)": 1, "twin (2)": 1}
    fresh = read_sheet(workbook, "Results")["Score on fresh folds"][0]
    assert fresh == pytest.approx(history.confirmations[history.best.number].mean)
    assert serious_flaws(page) == []
