"""Samples of the rows, threads and progress, on tables that are large for their budget."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_val_score

from bayesoptuna import AutoMLConfig, ParamSpec, run_automl_search, save_results
from bayesoptuna.automl.final_fit import FinalFit
from bayesoptuna.automl.final_fit_timer import FinalFitTimer
from bayesoptuna.automl.prepare import prepare
from bayesoptuna.automl.work_budget import WORK_A_SECOND
from bayesoptuna.core.trial import Trial
from bayesoptuna.optimizers import cost_aware, sweeps
from bayesoptuna.search import progress, running_trial
from bayesoptuna.search.deadline import Deadline
from bayesoptuna.search.fit_times import FitTimes
from samples import mixed_table, notices, plain_fold_scores, run_script

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
DEFAULT = AutoMLConfig(target="y")
FOREST = DEFAULT.replace(model_name="RandomForestRegressor")
# So short a budget leaves out the untuned model.
ONE_TRIAL = {"time_budget": 0.01, "trial_rows": "all", "test_size": 0}


@pytest.fixture(scope="module")
def long_table():
    return mixed_table("amount", 60_000)


def test_trials_get_a_sample_only_if_the_time_budget_calls_for_it(long_table):
    def rows(**settings):
        return prepare(long_table, FOREST.replace(**settings)).config.trial_rows

    assert rows() == rows(time_budget=3600) == rows(time_budget=5, clock="compute") == "all"
    assert rows(time_budget=5, trial_rows="all") == rows(time_budget=5, model_name="Ridge") == "all"
    assert 2000 <= rows(time_budget=5) < rows(time_budget=20) < 42_000
    assert "rows_sampled" in notices(prepare(long_table, FOREST.replace(time_budget=5)))


def test_the_sample_of_neighbours_leaves_time_to_predict_the_test_rows(long_table):
    problem = prepare(long_table, DEFAULT.replace(model_name="KNeighborsRegressor", time_budget=5))
    builder = problem.setup.builder
    testing = len(problem.dataset.split.test) * builder.chosen.family.prediction_work({}, builder.shape)
    assert testing < 0.1 * 5 * WORK_A_SECOND


@pytest.mark.parametrize("rule", [{}, {"group_column": "unit"}, {"time_column": "unit"}])
def test_a_sample_lies_within_its_fold_and_keeps_every_class(rule):
    table = mixed_table("binary", 3000).assign(unit=np.arange(3000) // 3)
    table.loc[::100, "y"] = "rare"
    config = DEFAULT.replace(model_name="LogisticRegression", split="shuffle", cv=3, **rule)
    whole, sampled = (prepare(table, config.replace(trial_rows=rows)).dataset.split for rows in ("all", 120))
    labels = table["y"].to_numpy()[whole.train]
    for (fitted, scored), (fewer, same) in zip(whole.folds, sampled.folds, strict=True):
        assert len(set(fewer)) == 120 and set(fewer) < set(fitted) and np.array_equal(scored, same)
        assert (labels[fewer] == "rare").sum() >= 3
        assert np.mean(labels[fewer] == "yes") == pytest.approx(np.mean(labels[fitted] == "yes"), abs=0.03)


@pytest.mark.slow
def test_a_short_search_of_a_long_table_is_true_and_is_repeated_with_its_final_sample(long_table, tmp_path):
    result = run_automl_search(long_table, FOREST.replace(time_budget=0.01))
    assert {"rows_sampled", "final_fit_sampled"} <= notices(result).keys()
    assert result.history.final_rows == len(result.folds[0][0]) == 2000 and len(result.test_rows) == 5000
    assert result.best_trial.fold_scores == pytest.approx(
        plain_fold_scores(result, result.best_params), abs=1e-9
    )
    test = long_table.iloc[result.test_rows]
    assert result.test_score == pytest.approx(r2_score(test["y"], result.best_estimator.predict(test)))
    assert result.best_estimator[-1].estimators_[0].tree_.weighted_n_node_samples[0] == 2000
    save_results(result, tmp_path)
    assert (
        "match" in run_script(tmp_path)
        and "final_rows=2000" in (tmp_path / "repro_bayesoptuna.py").read_text()
    )
    longer = run_automl_search(long_table, FOREST.replace(time_budget=600, n_trials=3), resume=result)
    assert longer.config.trial_rows == 2000 and longer.history.final_rows is None
    assert "final_fit_sampled" not in notices(longer)


def test_the_final_fit_gets_the_rows_that_there_is_time_for(long_table):
    problem = prepare(long_table, DEFAULT.replace(model_name="Ridge", trial_rows=2000))
    timer = FinalFitTimer(problem, 0.0, lambda: 0.0)
    assert [timer.rows_within([1.0], seconds) for seconds in (0, 5.05, 23)] == [2000, 10_000, 48_000]
    assert timer.wanted_seconds([1.0], seconds_left=20) == 9


def test_after_a_stop_a_slow_model_is_fitted_on_fewer_rows_than_its_trial(long_table):
    timer = FinalFitTimer(prepare(long_table, DEFAULT.replace(model_name="Ridge")), 0.0, lambda: 0.0)
    rows = [timer.rows_within([42.0], seconds, is_stopped=True) for seconds in (3, 60)]
    assert rows == [10_000, 48_000] and timer.rows_within([42.0], 3) == 48_000
    # A forest's work falls with its rows, so between those limits it gets as many as there is time for.
    timer = FinalFitTimer(prepare(long_table, FOREST), 0.0, lambda: 0.0)
    rows = timer.rows_within([42.0], 20.5, is_stopped=True)
    assert 10_000 < rows < 42_000
    assert timer.seconds([42.0], rows) <= 20.5 < timer.seconds([42.0], rows + 1000)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "time_left"),
    [("LGBMRegressor", "spare_without_refit"), ("GradientBoostingRegressor", "spare_seconds")],
)
def test_a_trial_that_runs_out_of_time_keeps_its_rounds_and_is_repeated(
    long_table, model, time_left, monkeypatch
):
    space = [ParamSpec("n_estimators", "int", 1, 10**6), ParamSpec("learning_rate", "float", 1e-6, 2e-6)]
    config = DEFAULT.replace(model_name=model, space=space, cv=1, time_budget=1000, n_trials=2)
    table, seen = long_table.head(2000), []

    def quick_then_endless(optimizer, *_):
        is_first = not optimizer.suggested
        return {"n_estimators": 1 if is_first else 10**6, "learning_rate": 1e-6 if is_first else 2e-6}

    monkeypatch.setattr(cost_aware.CostAwareOptimizer, "unmodelled_point", quick_then_endless)
    monkeypatch.setattr(sweeps, "MAX_VALUES", 10**5)
    monkeypatch.setattr(running_trial, "HURRY_SECONDS", 60)
    with monkeypatch.context() as late:
        late.setattr(Deadline, time_left, lambda *_: -1 if sum(each.trial == 1 for each in seen) > 1 else 1)
        result = run_automl_search(table, config, on_progress=seen.append)
    trial = result.trials[1]
    assert trial.state == "complete" and trial.cut_after and 1 < trial.params["n_estimators"] < 10**5
    assert trial.fold_scores == pytest.approx(plain_fold_scores(result, trial.params), abs=1e-9)
    assert run_automl_search(table, config, replay=result.trials).trials == result.trials


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "settings"),
    [("binary", {"model_name": "LGBMClassifier"}), ("amount", {"pipelines": ["LGBMRegressor"]})],
)
def test_with_no_time_to_fit_again_boosting_hands_over_the_model_that_was_scored(
    target, settings, monkeypatch
):
    table = mixed_table(target, 1500)
    if target == "amount":
        table["y"] = np.exp(table["y"] / table["y"].std())
    config, given = DEFAULT.replace(cv=1, n_trials=10, **settings), []
    run = FinalFit.run
    monkeypatch.setattr(FinalFit, "run", lambda *all_: given.extend(all_[-1]) or run(*all_))
    with monkeypatch.context() as late:
        late.setattr(Deadline, "seconds_for_final_fit", lambda *_: 0)
        result = run_automl_search(table, config)
    assert given and all(given)
    fitted = table.iloc[result.train_rows[result.folds[0][0]]]
    assert result.history.final_rows == len(fitted) and "final_fit_sampled" in notices(result)
    repeated = run_automl_search(table, config.replace(final_rows=len(fitted)), replay=result.trials)
    plain = clone(result.best_estimator).fit(fitted, fitted["y"])
    method = "predict" if target == "amount" else "predict_proba"
    for model in (pickle.loads(pickle.dumps(result.best_estimator)), repeated.best_estimator):
        np.testing.assert_allclose(getattr(model, method)(table), getattr(plain, method)(table), rtol=1e-9)


@pytest.mark.parametrize(("target", "expected"), [("binary", True), ("classes", False)])
def test_boosting_of_many_classes_leaves_the_time_of_a_refit_to_other_models(target, expected):
    problem = prepare(mixed_table(target), DEFAULT.replace(pipelines=["LGBMClassifier"]))
    assert problem.hints().branch("LGBMClassifier").may_run_late is expected


def test_a_trial_that_built_on_another_or_on_a_cache_counts_in_full():
    def trial(number, seconds, work):
        return Trial(number, "complete", {}, 0.0, [0.0], work=work, wall_seconds=seconds)

    trials = [trial(0, 4.0, 100)]
    times = FitTimes(trials)
    for later, builds_on in ((trial(1, 0.01, 50), None), (trial(2, 3.0, 175), 0)):
        trials.append(later)
        times.add(later, builds_on)
    assert [times.of(number) for number in range(3)] == [4.0, 2.0, 7.0]


@pytest.mark.slow
@pytest.mark.parametrize(("target", "model"), [("amount", "LGBMRegressor"), ("binary", "auto")])
def test_poor_trials_are_pruned_on_a_sample_and_the_others_are_true(target, model):
    table = mixed_table(target, 30_000)
    pipelines = (
        {"pipelines": ["GaussianNB", "DecisionTreeClassifier", "LogisticRegression"]}
        if model == "auto"
        else {}
    )
    config = DEFAULT.replace(model_name=model, n_trials=14, ensemble=False, **pipelines)
    result = run_automl_search(table, config)
    pruned = [trial for trial in result.trials if trial.state == "pruned"]
    assert pruned and all(trial.ranking_scores < result.best_trial.ranking_scores for trial in pruned)
    train = table.iloc[result.train_rows]
    plain = cross_val_score(clone(result.best_estimator), train, train["y"], cv=result.folds)
    assert result.best_trial.fold_scores == pytest.approx(plain, abs=1e-9)
    first = run_automl_search(table, config.replace(n_trials=9, n_jobs=1))
    assert run_automl_search(table, config, resume=first).trials == result.trials


@pytest.mark.slow
@pytest.mark.parametrize("model", ["LGBMRegressor", "ExtraTreesRegressor", "auto"])
def test_a_fit_that_runs_alone_gives_the_same_model_on_several_threads(long_table, model):
    points = {"engine": "manual", "points": [{"n_estimators": 12}]} if model != "auto" else {"n_trials": 1}
    config = DEFAULT.replace(model_name=model, parallel_trials=1, final_rows=60_000, **points, **ONE_TRIAL)
    one, several = (run_automl_search(long_table, config.replace(n_jobs=count)) for count in (1, 2))
    plain = clone(one.best_estimator).fit(long_table, long_table["y"]).predict(long_table[:500])
    assert one.trials == several.trials
    for result in (one, several):
        np.testing.assert_array_equal(result.best_estimator.predict(long_table[:500]), plain)


@pytest.mark.slow
def test_a_long_fit_reports_its_progress(long_table, monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0.0)
    config, seen = FOREST.replace(engine="grid", space=[ParamSpec("n_estimators", "int", 20, 20)]), []
    run_automl_search(long_table, config.replace(**ONE_TRIAL), on_progress=seen.append)
    shares = [each.share for each in seen if each.trial == 0]
    assert shares == sorted(shares) and 0 < shares[-1] < 1
    assert (seen[-1].trial, seen[-1].share) == (None, 1)


@pytest.mark.slow
def test_boosting_on_a_very_wide_table_begins_with_its_strongest_columns():
    values = np.random.default_rng(0).normal(size=(300, 1200))
    table = pd.DataFrame(values).add_prefix("x").assign(y=values[:, 7] + values[:, 1100] + values[:, 3] ** 3)
    result = run_automl_search(table, DEFAULT.replace(time_budget=0.01))
    assert result.trials[0].params["LGBMRegressor.encoding"] == "strongest"
    train = table.iloc[result.train_rows]
    plain = cross_val_score(clone(result.best_estimator), train, train["y"], cv=result.folds)
    assert result.best_trial.fold_scores == pytest.approx(plain, abs=1e-9)
