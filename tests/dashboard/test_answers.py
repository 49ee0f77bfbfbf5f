"""The Parameters and Model tabs, in a real browser."""

import re

import optuna
import pandas as pd
import pytest
from playwright.sync_api import expect

from bayesoptuna import AutoMLConfig, ParamSpec, explain, run_automl_search, sklearn_code
from bayesoptuna.results.holdout_evaluation import assess
from bayesoptuna.workspace.steering_client import SteeringClient
from bayesoptuna.workspace.store import Workspace
from bayesoptuna.workspace.stored_result import load_result
from browser import (
    as_shown,
    download,
    drag,
    fill,
    press,
    serious_flaws,
    upload,
    wait_for_state,
    wait_for_trials,
)
from samples import mixed_table, queue_sample, wait_until

TAG = "<img src=x onerror=alert(1)>"
SPACE = [
    ParamSpec("C", "float", 1e-3, 1e3, log=True),
    ParamSpec("solver", "categorical", choices=["lbfgs", "newton-cg", TAG]),
    ParamSpec("tol", "float", 1e-6, 1e-2, log=True, when={"solver": ["lbfgs"]}),
]
FILTERED = "dash_ag_grid.getApi('trials').getDisplayedRowCount()"
# Longer than the time between two refreshes of any part of the Run page.
SLOW_ANSWERS = """() => {
    const ask = window.fetch;
    const late = (answer) => new Promise((resume) => setTimeout(resume, 3500, answer));
    window.fetch = (...request) => ask(...request).then(late);
}"""


def table():
    return mixed_table("binary").rename(columns={"weight": TAG}).replace({"y": {"yes": "<b>是</b>"}})


@pytest.fixture(scope="module")
def result(dashboard):
    config = AutoMLConfig(
        target="y", model_name="LogisticRegression", engine="random", space=SPACE, n_trials=30, cv=3
    )
    return run_automl_search(table(), config, workspace=dashboard.workspace)


def test_parameters_are_charted_and_a_selection_filters_the_trials(page, dashboard, result):
    page.goto(f"{dashboard.address}/runs/{result.run_id}#parameters")
    expect(page.locator("#parameters")).to_have_attribute("data-drawn", "30")
    failed = [trial for trial in result.trials if trial.state == "failed"]
    expect(page.locator("#findings")).to_contain_text(
        re.compile(f"one standard error.*{len(failed)} trials failed", re.DOTALL)
    )
    expect(page.locator("#importance-chart .ytick").last).to_have_text("C")
    expect(page.locator("#parallel-chart")).to_contain_text("inactive")
    charts = page.evaluate(
        "[...document.querySelectorAll('#slices .chart, #contour-chart, #timeline-chart')]"
        ".map(c => [c.layout.xaxis.type, c.data.at(-1).x.length])"
    )
    with_tol = sum("tol" in trial.params for trial in result.trials)
    assert charts == [
        ["log", with_tol],
        ["log", 30 - len(failed)],
        ["linear", 30 - len(failed)],
        ["log", with_tol],
        ["linear", 30],
    ]
    assert serious_flaws(page) == []

    low, high = page.evaluate("document.querySelector('#slices .chart').layout.yaxis.range")
    drag(page, "#slices .chart", (0.5, 1e3), (high - (high - low) / 50, low + (high - low) / 50))
    chosen = [trial for trial in result.trials if trial.score and trial.params["C"] > 0.5]
    expect(page.locator("#selection")).to_contain_text(f"{len(chosen)} of 30")
    press(page, "Show them")
    expect(page).to_have_url(re.compile("#trials$"))
    page.wait_for_function(f"{FILTERED} === {len(chosen)}")
    page.locator(f"#trials [row-id='{chosen[-1].number}']").first.click()
    expect(page.get_by_role("dialog")).to_contain_text(f"{chosen[-1].fold_scores[2]:#.4g}")
    press(page, "Close")

    page.get_by_role("tab", name="Parameters").click()
    page.locator("#findings .error").get_by_role("button").click()
    press(page, "Show them")
    page.wait_for_function(f"{FILTERED} === {len(failed)}")
    page.locator(f"#trials [row-id='{failed[-1].number}']").first.click()
    expect(page.get_by_role("dialog")).to_contain_text(failed[-1].error)
    assert page.locator("main img").count() == 0


def test_parameters_follow_a_running_search_of_all_models(page, dashboard):
    workspace = Workspace(dashboard.workspace)
    run_id = queue_sample(workspace, pipelines=["SVR", "pca + Ridge"], n_trials=10**6, cv=2, n_jobs=1)
    page.goto(f"{dashboard.address}/runs/{run_id}#parameters")
    drawn = page.wait_for_function("document.querySelector('#parameters')?.dataset.drawn").json_value()
    expect(page.locator("#parameters")).not_to_have_attribute("data-drawn", drawn)
    page.get_by_role("combobox", name="Pipeline").select_option("pca + Ridge")
    expect(page.locator("#slices .xtitle")).to_have_text(["pca.n_components", "pca.whiten", "alpha"])
    page.get_by_role("tab", name="Model").click()
    expect(page.locator("#assessment")).to_contain_text("when the search ends")
    workspace.request_stop(run_id)
    expect(page.locator("#assessment")).to_contain_text("Residuals")


def test_a_running_search_is_followed_when_the_server_answers_slowly(page, dashboard):
    workspace = Workspace(dashboard.workspace)
    run_id = queue_sample(workspace, pipelines=["SVR", "pca + Ridge"], n_trials=10**6, cv=2, n_jobs=1)
    page.goto(f"{dashboard.address}/runs/{run_id}")
    wait_for_trials(page, 1)
    page.evaluate(SLOW_ANSWERS)
    page.get_by_role("tab", name="Parameters").click()
    expect(page.locator("#timeline-chart .main-svg").first).to_be_attached()
    page.get_by_role("tab", name="Trials").click()
    leaderboard = page.locator("#run-pipelines")
    expect(leaderboard).to_contain_text("Ridge")
    expect(leaderboard).not_to_have_text(leaderboard.text_content())
    workspace.request_stop(run_id)


@pytest.mark.parametrize("tab", ["Model", "Trials"])
def test_more_trials_withdraw_the_old_model_and_the_new_one_predicts_again(page, dashboard, tmp_path, tab):
    workspace = Workspace(dashboard.workspace)
    space = [ParamSpec("alpha", "float", 1e-2, 1e6, log=True)]
    run_id = queue_sample(workspace, model_name="Ridge", engine="random", space=space, n_trials=1, cv=2)
    page.goto(f"{dashboard.address}/runs/{run_id}#model")
    expect(page.locator("#assessment")).to_contain_text("Residuals")
    old = load_result(workspace, run_id)
    old.table.to_csv(tmp_path / "new.csv", index=False)
    upload(page, tmp_path / "new.csv")
    link = page.locator("#predicted a")
    address = dashboard.address + link.get_attribute("href")
    page.get_by_role("tab", name=tab).click()

    SteeringClient(workspace, run_id).add_budget(10**6, "trials")
    wait_for_state(page, "running")
    expect(page.locator("#predicted a, #predicted-scores *, #assessment table")).to_have_count(0)
    expect(page.locator("#model-code")).to_be_empty()
    assert page.request.get(address).status == 404
    assert page.request.get(f"{dashboard.address}/api/runs/{run_id}/files/model").status == 404
    wait_until(lambda: workspace.run(run_id).best_score > old.best_score + 0.05)
    workspace.request_stop(run_id)
    wait_for_state(page, "stopped")

    new = load_result(workspace, run_id)
    page.get_by_role("tab", name="Model").click()
    expect(page.locator("#assessment .searched")).to_contain_text(as_shown(new.test_estimate))
    expect(page.locator("#model-code")).to_have_text(sklearn_code(new))
    with page.expect_download() as arriving:
        link.click()
    predicted = pd.read_excel(arriving.value.path(), engine="openpyxl")["predicted"]
    assert list(predicted) == pytest.approx(new.best_estimator.predict(new.table))


def test_the_model_is_assessed_and_used(page, dashboard, result, tmp_path):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(f"{dashboard.address}/runs/{result.run_id}#model")
    expect(page.locator(".scores .searched")).to_contain_text(as_shown(result.test_estimate))
    titles = [
        "Confusion matrix",
        "ROC curve",
        "Precision and recall",
        "Calibration",
        "Permutation importance",
    ]
    titles += [chart.title for chart in assess(result).dependence]
    assert "Partial dependence on size" in titles
    expect(page.locator("#assessment .figure h3")).to_have_text(titles)
    expect(page.locator("#assessment .figure").filter(has_text="Permutation importance")).to_contain_text(TAG)
    expect(page.locator("#assessment .chart").first).to_contain_text("<b>是</b>")
    press(page, "Copy as scikit-learn code")
    assert page.evaluate("navigator.clipboard.readText()") == sklearn_code(result)

    fill(page, "Row of the table", 151)
    expect(page.locator("#explanation")).to_contain_text("from 1 to 150")
    fill(page, "Row of the table", 7)
    why = explain(result, 7)
    expect(page.locator("#explanation")).to_contain_text(why.summary)
    expect(page.locator("#explanation td:first-child")).to_have_text(list(why.effects["column"]))

    with pd.ExcelWriter(tmp_path / "two.xlsx", engine="openpyxl") as book:
        table().drop(columns="size").to_excel(book, sheet_name="short", index=False)
        table()[:9].to_excel(book, sheet_name="whole", index=False)
    upload(page, tmp_path / "two.xlsx")
    expect(page.locator("#predicted")).to_contain_text("needs: 'size'")
    fill(page, "Sheet", "whole")
    expect(page.locator("#predicted")).to_contain_text("Download 9 predictions")
    table().to_csv(tmp_path / "new.2027.01.csv", index=False, sep=";", decimal=",")
    page.get_by_text("CSV", exact=True).click()
    upload(page, tmp_path / "new.2027.01.csv")
    expect(page.locator("#predicted-scores")).to_contain_text("150 rows of new.2027.01.csv")
    with page.expect_download() as arriving:
        page.get_by_role("link", name="Download 150 predictions").click()
    assert arriving.value.suggested_filename == "new.2027.01_predicted.csv"
    assert list(pd.read_csv(arriving.value.path())["predicted"]) == list(
        result.best_estimator.predict(table())
    )
    page.get_by_label("Use the model refitted on all rows").check()
    expect(page.locator("#predicted")).to_contain_text("refitted on all 150 rows")
    assert page.locator("main img").count() == 0 and serious_flaws(page) == []

    assert len(pd.read_csv(download(page, "Trials as CSV", tmp_path))) == 30
    study = optuna.load_study(
        study_name=None, storage=f"sqlite:///{download(page, 'Optuna study', tmp_path)}"
    )
    assert study.best_value == result.best_score
    report = download(page, "HTML report", tmp_path)
    page.goto(report.as_uri())
    expect(page.locator(".chart .main-svg").first).to_be_visible()
    expect(page.locator(".figure").filter(has_text="Permutation importance")).to_contain_text(TAG)
    assert page.locator("img").count() == 2 and serious_flaws(page) == []
