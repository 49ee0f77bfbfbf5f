"""Costs, weights, the estimate and the threshold slider, in a real browser."""

import re

import joblib
import pandas as pd
import pytest
from playwright.sync_api import expect
from sklearn.base import clone
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import cross_val_predict

from bayesoptuna.core.steering import Budget
from bayesoptuna.workspace.steering_client import SteeringClient
from bayesoptuna.workspace.store import Workspace
from bayesoptuna.workspace.stored_result import load_result
from browser import (
    as_shown,
    choose,
    download,
    field,
    fill,
    press,
    serious_flaws,
    start,
    upload,
    wait_for_state,
    wait_for_trials,
)
from samples import mixed_table, queue_sample

POSITIVE = "<b>yes"


def test_a_search_with_costs_leads_with_its_estimate_and_takes_another_threshold(page, dashboard, tmp_path):
    table = mixed_table("binary", 300).replace({"y": {"yes": POSITIVE}}).assign(w=[1, 2, 2] * 100)
    table.to_csv(tmp_path / "loans.csv", index=False)
    page.goto(f"{dashboard.address}/new")
    upload(page, tmp_path / "loans.csv")
    expect(page.locator("#table-summary")).to_contain_text("300")
    choose(page, "Target", "y")
    fill(page, "Cost of a miss", 5)
    choose(page, "Positive class", POSITIVE)
    choose(page, "Model", "LogisticRegression")
    fill(page, "Trials", 3)
    choose(page, "Weight column", "w")
    field(page, "Nested cross-validation").check()
    run_id = start(page)
    wait_for_state(page, "complete")
    result = load_result(Workspace(dashboard.workspace), run_id)
    tiles = page.locator("#run-tiles .tile")
    assert result.config.costs == {"false_negative": 5, "false_positive": 1} and len(result.outer_folds) == 5
    expect(tiles.first).to_contain_text(as_shown(result.estimate, -1))
    expect(tiles.first).to_contain_text(re.compile("the mean of the outer folds.*lower is better"))
    expect(tiles.last).to_contain_text(as_shown(result.test_estimate, -1))

    page.get_by_role("tab", name="Model").click()
    slider, view = page.get_by_role("slider", name="Decision threshold"), page.locator("#threshold-view")
    expect(view).to_contain_text(
        f"'{POSITIVE}' from a probability of {result.best_trial.threshold}, as the model"
    )
    slider.fill(str(list(result.thresholds["threshold"]).index(0.6)))
    train, model = table.iloc[result.train_rows], clone(result.best_estimator)
    model.steps[-1] = ("model", model[-1].estimator)
    weights = {"model__sample_weight": train["w"]}
    chances = cross_val_predict(
        model, train, train["y"], cv=result.folds, method="predict_proba", params=weights
    )
    counts = confusion_matrix(train["y"] == POSITIVE, chances[:, 0] >= 0.6, sample_weight=train["w"])
    expect(view.locator("td:not(:empty)")).to_have_text([str(count) for count in counts.ravel()[::-1]])
    (_, alarms), (misses, hits) = counts
    shown = [float(text) for text in view.locator("dd").all_inner_texts()]
    plain = [hits / (hits + alarms), hits / (hits + misses), (5 * misses + alarms) / counts.sum()]
    assert shown == pytest.approx(plain, abs=0.005) and not serious_flaws(page)

    press(page, "Apply to the model")
    expect(view).to_contain_text("0.6, as the model does")
    expect(page.locator("#run-methods")).to_contain_text(
        "at least 0.6. That threshold was chosen by the user"
    )
    expect(page.locator("#run-notices")).not_to_contain_text("was tuned")
    model, test = joblib.load(download(page, "Model", tmp_path)), table.iloc[result.test_rows]
    assert list(model.predict(test) == POSITIVE) == list(
        result.best_estimator.predict_proba(test)[:, 0] >= 0.6
    )
    changed = load_result(Workspace(dashboard.workspace), run_id)
    assert changed.test_score == pytest.approx(result.scorer(model, test, test["y"], sample_weight=test["w"]))
    expect(tiles.last).to_contain_text(as_shown(changed.test_estimate, -1))
    expect(page.locator("#assessment tr.searched")).to_contain_text(as_shown(changed.test_estimate, -1))


def test_outer_folds_arrive_live_and_predictions_get_their_intervals(page, dashboard, tmp_path):
    workspace = Workspace(dashboard.workspace)
    run_id = queue_sample(
        workspace, model_name="Ridge", n_trials=10**6, cv=2, nested_cv=True, engine="random"
    )
    page.goto(f"{dashboard.address}/runs/{run_id}#model")
    wait_for_trials(page, 100)
    SteeringClient(workspace, run_id).send(Budget(1, None))
    expect(page.locator("#run-count")).to_contain_text("searching in outer fold")
    wait_for_state(page, "complete")

    result = load_result(workspace, run_id)
    result.table.to_csv(tmp_path / "new.csv", index=False)
    # The assessment lies above the form, and pushes an open list out of view when it arrives.
    expect(page.locator("#assessment")).to_contain_text("test rows")
    expect(page.locator("#assessment")).not_to_contain_text("Measuring")
    page.get_by_text("CSV", exact=True).click()
    choose(page, "Prediction interval", "80%")
    upload(page, tmp_path / "new.csv")
    with page.expect_download() as arriving:
        page.locator("#predicted a").click()
    rows = pd.read_csv(arriving.value.path())
    assert rows["progression"].between(rows["predicted_low"], rows["predicted_high"]).mean() == pytest.approx(
        0.8, abs=0.05
    )
