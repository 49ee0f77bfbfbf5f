"""The score to report, nested cross-validation and prediction intervals."""

import threading
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from bayesoptuna import AutoMLConfig, InputError, ParamSpec, predict, run_automl_search, save_results
from bayesoptuna.automl.estimates.every_row import around, selection_bias
from bayesoptuna.automl.pipeline_search import PipelineSearch
from bayesoptuna.automl.prepare import prepare
from bayesoptuna.core.events import OuterFold
from bayesoptuna.core.trial import Trial
from bayesoptuna.models.metrics import METRICS
from bayesoptuna.results.analysis.methods_text import run_methods
from bayesoptuna.results.analysis.summary import headline_figures
from bayesoptuna.results.holdout_evaluation import assess
from bayesoptuna.search.context import RunContext
from bayesoptuna.search.journal import Journal
from samples import mixed_table, notices, read_sheet, run_script, run_search

pytestmark = pytest.mark.slow
ALPHAS = [0.1, 30.0, 300.0]
NESTED = AutoMLConfig(
    target="y",
    model_name="Ridge",
    engine="manual",
    points=[{"alpha": a} for a in ALPHAS],
    cv=3,
    nested_cv=True,
)


@pytest.mark.parametrize(
    ("target", "model", "metric", "method"),
    [("amount", "Ridge", "r2", "predict"), ("binary", "SVC", "roc_auc", "decision_function")],
)
def test_one_trial_is_estimated_by_all_predictions_together(target, model, metric, method, tmp_path):
    table = mixed_table(target)
    result = run_automl_search(table, AutoMLConfig(target="y", model_name=model, metric=metric, n_trials=1))
    train, test = (table.iloc[rows] for rows in (result.train_rows, result.test_rows))
    own = cross_val_predict(clone(result.best_estimator), train, train["y"], cv=result.folds, method=method)
    score = r2_score if metric == "r2" else roc_auc_score
    plain = score([*train["y"], *test["y"]], [*own, *getattr(result.best_estimator, method)(test)])
    found, on_test = result.estimate, result.test_estimate
    assert found.low < found.value == pytest.approx(plain) and found.value < found.high <= 1
    assert on_test == assess(result).scores["best"][metric] and on_test.value == result.test_score
    first, *_, last = headline_figures(result.history)
    assert found.interval in first.detail and on_test.interval in last.detail
    assert str(found) in run_methods(result.history) and str(on_test) in run_methods(result.history)
    best = read_sheet(save_results(result, tmp_path), "Metrics").iloc[0]
    assert [best["estimate"], best["estimate_low"], best["test_high"]] == pytest.approx(
        [plain, found.low, on_test.high]
    )
    assert f"Estimate: {found}" in run_script(tmp_path)


def test_the_bias_of_picking_among_equal_trials_is_found_and_a_true_lead_is_kept():
    rng, luck, found, of_true_lead = np.random.default_rng(0), [], [], []
    for scores in rng.normal(size=(200, 20, 5)):
        trials = [Trial(n, "complete", {}, each.mean(), each.tolist()) for n, each in enumerate(scores)]
        best = max(trials, key=lambda trial: trial.score)
        luck.append(best.score)
        found.append(selection_bias(trials, best))
        far_ahead = best.rescored([score + 10 for score in best.fold_scores])
        far_ahead = Trial(20, "complete", {}, far_ahead.score, far_ahead.fold_scores)
        of_true_lead.append(selection_bias([*trials, far_ahead], far_ahead))
    assert np.mean(found) == pytest.approx(np.mean(luck), rel=0.1) and not any(of_true_lead)


def test_the_estimate_for_a_random_target_is_not_optimistic():
    found = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.normal(size=(80, 4)), columns=[*"abcd"]).assign(y=rng.permutation(80) % 2)
        config = AutoMLConfig(target="y", model_name="SVC", engine="random", n_trials=20, split="shuffle")
        result = run_automl_search(table, config)
        found.append(
            (result.best_score, result.estimate.value, result.estimate.low < 0.5 < result.estimate.high)
        )
    best, estimate, covered = np.mean(found, axis=0)
    assert best > 0.55 and estimate < 0.52 and covered > 0.9


@pytest.mark.parametrize("settings", [{"test_size": 0.8}, {"time_column": "day"}])
def test_many_test_rows_or_the_latest_ones_are_the_estimate(settings):
    table = mixed_table("amount", 1300).assign(day=np.arange(1300))
    result = run_automl_search(table, AutoMLConfig(target="y", model_name="Ridge", n_trials=2, **settings))
    assert result.estimate == result.test_estimate and result.estimate.low is not None


def test_nested_cross_validation_is_scikit_learns(tmp_path):
    table, said = mixed_table("amount"), []
    result = run_automl_search(table, NESTED, on_notice=said.append)
    train = table.iloc[result.train_rows]
    search = GridSearchCV(
        result.best_estimator, {"model__alpha": ALPHAS}, cv=KFold(3, shuffle=True, random_state=0)
    )
    plain = cross_val_score(search, train, train["y"], cv=result.folds)
    assert [fold.score for fold in result.outer_folds] == pytest.approx(plain)
    margin = stats.t.ppf(0.975, 2) * plain.std(ddof=1) * np.sqrt(1 / 3 + 1 / 2)
    assert (result.estimate.value, result.estimate.low) == pytest.approx(
        (plain.mean(), plain.mean() - margin)
    )
    assert sum(notice.code == "outer_fold" for notice in said) == 3
    assert result.trials == run_automl_search(table, NESTED.replace(nested_cv=False)).trials
    assert "nested cross-validation" in run_methods(result.history)
    assert list(read_sheet(save_results(result, tmp_path), "OuterFolds")["score"]) == pytest.approx(plain)
    assert f"Estimate: {result.estimate}" in run_script(tmp_path)


@pytest.mark.parametrize("column", ["group_column", "time_column"])
def test_inner_folds_keep_groups_together_and_time_in_order(column):
    table = mixed_table("amount", 300).assign(unit=np.arange(300) // 5)
    split = prepare(table, NESTED.replace(**{column: "unit"})).dataset.split
    for inner in split.nested(3):
        assert not {*inner.train, *inner.test} & {*split.test}
        for fitted, scored in [
            (inner.train, inner.test),
            *((inner.train[a], inner.train[b]) for a, b in inner.folds),
        ]:
            assert not {*fitted // 5} & {*scored // 5}
            assert column == "group_column" or fitted.max() < scored.min()


def test_a_stop_ends_the_nested_searches_and_a_restart_keeps_those_that_ended():
    problem = prepare(mixed_table("amount"), NESTED)
    context = RunContext(Journal(problem.opening_events()))
    search, first = PipelineSearch(problem, context), threading.Event()

    def stop_after_one(event):
        if isinstance(event, OuterFold) and event.score is not None and not first.is_set():
            first.set()
            context.stop.set()

    with context.journal.subscribed(stop_after_one):
        search.run()
    events = context.journal.history.events
    assert (
        "nested_cv_unfinished" in notices(search.result)
        and search.result.history.estimate.basis == "out_of_fold"
    )
    # As if the process had been killed just after the first outer fold.
    kept = (
        next(place for place, event in enumerate(events) if isinstance(event, OuterFold) and event.score) + 1
    )
    again = run_search(problem, Journal(events[:kept]), search.result).history
    assert {event.number for event in again.events[kept:] if isinstance(event, OuterFold)} == {1, 2}
    assert again.estimate.basis == "nested"


def test_nested_searches_take_a_threshold_that_was_chosen_before_more_trials():
    table = mixed_table("binary")
    config = AutoMLConfig(
        target="y",
        model_name="LogisticRegression",
        metric="f1",
        n_trials=1,
        cv=3,
        nested_cv=True,
        calibrate=False,
    )
    problem = prepare(table, config.replace(engine="manual", points=[{"C": 1.0}]))
    journal = Journal(problem.opening_events())
    journal.history.wanted_threshold = 0.9
    result, train = run_search(problem, journal), table.iloc[problem.dataset.split.train]
    assert result.best_trial.threshold == 0.9
    plain = cross_val_score(result.best_estimator, train, train["y"], cv=result.folds, scoring=result.scorer)
    assert [fold.score for fold in result.outer_folds] == pytest.approx(plain)


def test_a_table_that_is_too_small_for_nesting_is_refused_before_the_search():
    table = mixed_table("amount").assign(day=np.arange(150) // 15)
    with pytest.raises(InputError, match="too small for nested cross-validation"):
        prepare(table, NESTED.replace(time_column="day"))


def noisy_table(rows, seed):
    """Only `a` moves the mean, and only `b` the spread."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {"a": rng.normal(size=rows), "b": rng.uniform(0.2, 3, rows), "c": rng.normal(size=rows)}
    )
    return table.assign(y=5 * table["a"] + table["b"] * rng.normal(size=rows))


@cache
def noisy_result(model):
    return run_automl_search(noisy_table(1500, 0), AutoMLConfig(target="y", model_name=model, n_trials=5))


@pytest.mark.parametrize("model", ["Ridge", "auto"])
def test_intervals_cover_new_rows_and_widen_with_the_errors(model, tmp_path):
    workbook, new = save_results(noisy_result(model), tmp_path), noisy_table(4000, 1)
    new.to_csv(tmp_path / "new.csv", index=False)
    for coverage, options in ((0.9, {}), (0.5, {"interval": 0.5}), (0.9, {"refit_on_all_rows": True})):
        found = predict(tmp_path, tmp_path / "new.csv", **options).table
        is_covered = found["y"].between(found["predicted_low"], found["predicted_high"])
        assert is_covered.mean() == pytest.approx(coverage, abs=0.035)
    width = found["predicted_high"] - found["predicted"]
    for rows in (new["b"] < 1, new["b"] > 2.2):
        assert width[rows].mean() == pytest.approx(1.645 * new["b"][rows].mean(), rel=0.3)
    sheet = read_sheet(workbook, "Predictions")
    assert sheet["actual"].between(sheet["predicted_low"], sheet["predicted_high"]).mean() > 0.83


def test_an_interval_that_cannot_be_given_is_explained(tmp_path):
    save_results(noisy_result("Ridge"), tmp_path)
    noisy_table(5, 1).to_csv(file := tmp_path / "new.csv", index=False)
    assert predict(tmp_path, file, interval=None).table.columns[-1] == "predicted"
    assert "too few rows" in notices(predict(tmp_path, file, interval=0.9999))["no_intervals"].message
    with pytest.raises(InputError, match="between 0 and 1"):
        predict(tmp_path, file, interval=90)


def test_an_outlying_cell_cannot_make_a_prediction_on_the_logarithm_astronomical():
    table = noisy_table(200, 0).assign(y=lambda rows: np.exp(rows["a"] + rows["c"] / 3))
    params = {"pipeline": "Ridge", "Ridge.encoding": "scaled", "Ridge.target": "log"}
    model = prepare(table, AutoMLConfig(target="y", keep=["a", "c"])).setup.pipeline_space.pipeline(params)
    predicted = model.fit(table, table["y"]).predict(table.head(2).assign(a=[0, 60], c=0))
    assert predicted[0] == pytest.approx(1, abs=0.4) and predicted[1] < 2 * table["y"].max()


def test_a_linear_model_follows_a_trend_but_not_an_outlying_cell():
    table = pd.DataFrame({"a": np.random.default_rng(0).uniform(0, 10, 100)}).eval("y = 3 * a")
    params = {"pipeline": "Ridge", "Ridge.encoding": "scaled", "Ridge.alpha": 1e-4}
    model = prepare(table, AutoMLConfig(target="y", keep=["a"])).setup.pipeline_space.pipeline(params)
    predicted = model.fit(table, table["y"]).predict(pd.DataFrame({"a": [15, -5, 1e6]}))
    assert predicted == pytest.approx([45, -15, 3 * (table["a"].max() + np.ptp(table["a"]))], rel=1e-3)


def test_a_fold_whose_targets_are_alike_does_not_spoil_the_estimate_of_r2():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 3)), columns=[*"abc"])
    # Most folds lack the four large targets.
    table["large"] = (np.arange(100) < 4) * 1.0
    table["y"] = 50 * table["large"] + table["a"]
    points = [{"alpha": alpha} for alpha in (1e-3, 1.0, 3.0, 10.0, 30.0)]
    config = AutoMLConfig(target="y", model_name="Ridge", engine="manual", points=points, keep=["large"])
    table["y"] += np.random.default_rng(1).normal(size=100)
    assert run_automl_search(table, config).estimate.value > 0.95


def test_an_own_estimator_that_ranks_by_probabilities_gets_an_estimate():
    config = AutoMLConfig(
        target="y", metric="roc_auc", n_trials=2, space=[ParamSpec("n_neighbors", "int", 5, 15)]
    )
    result = run_automl_search(mixed_table("binary"), config, estimator=KNeighborsClassifier())
    assert result.history.estimate.rows == 150 and result.estimate.value == pytest.approx(
        result.best_score, abs=0.06
    )


def test_an_interval_stays_within_the_metrics_range():
    assert around(0.05, 0.1, METRICS["f1"]).low == 0 > around(0.05, 0.1, METRICS["r2"]).low
    assert (
        around(0.95, 0.1, METRICS["r2"]).high == 1 and around(-0.05, 0.1, METRICS["neg_log_loss"]).high == 0
    )


def test_a_class_that_only_the_test_rows_have_spoils_neither_the_estimate_nor_the_workbook(tmp_path):
    table = mixed_table("classes", 240).assign(day=np.arange(240))
    table.loc[:200, "y"] = table["y"].replace("middle", "low")
    result = run_automl_search(
        table, AutoMLConfig(target="y", model_name="GaussianNB", time_column="day", n_trials=1)
    )
    assert "probability of low" in read_sheet(save_results(result, tmp_path), "Dependence")
    assert result.estimate.value == result.test_score
