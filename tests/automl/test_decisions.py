"""Calibration, the decision threshold and class weights."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.ensemble import VotingClassifier
from sklearn.metrics import (
    balanced_accuracy_score,
    confusion_matrix,
    fbeta_score,
    log_loss,
    make_scorer,
    precision_score,
    recall_score,
)
from sklearn.model_selection import FixedThresholdClassifier, cross_val_predict, cross_val_score
from sklearn.tree import DecisionTreeClassifier

from bayesoptuna import AutoMLConfig, ParamSpec, predict, run_automl_search, save_results, sklearn_code
from bayesoptuna.automl.prepare import prepare
from bayesoptuna.models.decisions.calibration import fitted_calibration
from bayesoptuna.models.decisions.tuning import tuned_threshold
from bayesoptuna.models.fast_metrics import Truth
from bayesoptuna.models.metrics import ALL_METRICS
from bayesoptuna.results.analysis.methods_text import run_methods
from bayesoptuna.workspace.store import Workspace
from bayesoptuna.workspace.stored_result import load_result
from bayesoptuna.workspace.stored_threshold import set_threshold
from samples import mixed_table, notices, read_sheet, run_script

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
PIPELINES = ["LogisticRegression", "GaussianNB", "ExtraTreesClassifier"]
CONFIG = AutoMLConfig(target="y", cv=3, n_trials=10, confirm_top=1, pipelines=PIPELINES)


def uneven_table(rows=600):
    """The rare class is the positive one, and comes first in order."""
    table = mixed_table("amount", rows)
    # No one model suits both parts of this.
    risk = table["y"] + 30 * table["count"].isin([1, 4])
    return table.assign(y=np.where(risk > risk.quantile(0.92), "bad", "good"))


def specificity(model, rows, actual):
    return np.mean(model.predict(rows)[np.asarray(actual) == "good"] == "good")


@cache
def searched(ensemble):
    return run_automl_search(uneven_table(), CONFIG.replace(ensemble=ensemble))


@pytest.mark.parametrize("positive", [0, 1])
def test_the_threshold_for_true_probabilities_is_the_one_that_theory_gives(positive):
    rng = np.random.default_rng(0)
    chances = expit(rng.normal(-3.5, 1.5, 50_000))
    is_positive = rng.random(len(chances)) < chances
    truth = Truth(np.where(is_positive, positive, 1 - positive), 2, positive)
    probabilities = np.column_stack([1 - chances, chances] if positive else [chances, 1 - chances])
    balanced, plain = (
        tuned_threshold(ALL_METRICS[name], truth, probabilities) for name in ("balanced_accuracy", "accuracy")
    )
    assert balanced == pytest.approx(is_positive.mean(), rel=0.2) and plain is None


@pytest.mark.slow
@pytest.mark.parametrize("ensemble", [False, True])
def test_the_threshold_is_part_of_a_pipeline_with_true_scores(ensemble):
    result = searched(ensemble)
    best, model = result.best_trial, result.best_estimator
    train, test = (result.table.iloc[rows] for rows in (result.train_rows, result.test_rows))
    assert bool(best.members) == ensemble and model[-1].threshold == best.threshold < 0.3
    plain = cross_val_score(clone(model), train, train["y"], cv=result.folds, scoring="balanced_accuracy")
    assert best.fold_scores == pytest.approx(plain, abs=1e-9)
    fresh = prepare(result.table, CONFIG).scoring(fresh_rounds=2).folds
    again = cross_val_score(clone(model), train, train["y"], cv=fresh, scoring="balanced_accuracy")
    assert result.confirmed[0].scores == pytest.approx(again, abs=1e-9)
    chances = model.predict_proba(test)[:, 0]
    assert list(model.predict(test) == "bad") == list(chances >= best.threshold)
    assert result.test_score == pytest.approx(balanced_accuracy_score(test["y"], model.predict(test)))
    assert result.test_score > 0.8 and chances.mean() == pytest.approx(0.08, abs=0.04)


@pytest.mark.slow
def test_the_untuned_model_gets_a_threshold_too():
    result = run_automl_search(uneven_table(), CONFIG.replace(calibrate=False, n_trials=1, confirm_top=0))
    references, train = result.history.references, result.table.iloc[result.train_rows]
    pipeline = prepare(result.table, CONFIG).setup.builder.pipeline({})
    assert isinstance(pipeline[-1], LGBMClassifier) and references.decision.threshold < 0.3
    model = FixedThresholdClassifier(pipeline, threshold=references.decision.threshold, pos_label="bad")
    plain = cross_val_score(model, train, train["y"], cv=result.folds, scoring="balanced_accuracy")
    assert references.untuned == pytest.approx(plain, abs=1e-9)
    test = result.table.iloc[result.test_rows]
    on_test = balanced_accuracy_score(test["y"], model.fit(train, train["y"]).predict(test))
    assert result.history.held_out.untuned == pytest.approx(on_test)


@pytest.mark.slow
def test_the_threshold_reaches_the_exports(tmp_path):
    result = searched(True)
    threshold, table = result.best_trial.threshold, result.table
    said = notices(result)["threshold_tuned"].message
    assert f"'bad' when its probability is at least {threshold}." in said and said in run_methods(
        result.history
    )
    workbook = save_results(result, tmp_path)
    assert read_sheet(workbook, "Trials")["threshold"][result.best_trial.number] == threshold
    assert "match" in run_script(tmp_path)
    table.to_csv(tmp_path / "new.csv", index=False)
    for is_refitted in (False, True):
        found = predict(tmp_path, tmp_path / "new.csv", refit_on_all_rows=is_refitted).table
        assert list(found["predicted"] == "bad") == list(found["probability_bad"] >= threshold)
    exec(sklearn_code(result), code := {})
    train = table.iloc[result.train_rows]
    assert list(code["pipeline"].fit(train, train["y"]).predict(table)) == list(
        result.best_estimator.predict(table)
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "metric", ["recall", "roc_auc", make_scorer(precision_score, pos_label="bad"), specificity]
)
def test_a_metric_that_has_no_best_threshold_gets_none(metric):
    result = run_automl_search(uneven_table(), CONFIG.replace(metric=metric, n_trials=2, confirm_top=0))
    assert not any(trial.threshold for trial in result.trials) and "threshold_tuned" not in notices(result)


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"model_name": "LogisticRegression"},
        {"model_name": "SVC", "engine": "random", "n_trials": 3},
        {"model_name": "KNeighborsClassifier", "metric": "f1"},
        {"model_name": "RandomForestClassifier", "cv": 1, "n_trials": 4},
        {
            "model_name": "SGDClassifier",
            "space": [ParamSpec("loss", "categorical", choices=["hinge"])],
            "n_trials": 2,
        },
        {"model_name": "LGBMClassifier", "n_trials": 12},
    ],
    ids=lambda settings: settings["model_name"],
)
def test_a_named_model_gets_a_threshold_for_uneven_classes(settings):
    table, config = uneven_table(), AutoMLConfig(target="y", cv=3, n_trials=6).replace(**settings)
    result = run_automl_search(table, config)
    train, model = table.iloc[result.train_rows], result.best_estimator
    plain = cross_val_score(clone(model), train, train["y"], cv=result.folds, scoring=result.scorer)
    assert result.best_trial.fold_scores == pytest.approx(plain, abs=1e-9)
    assert model[-1].threshold == result.best_trial.threshold < 0.5
    assert "decision threshold" not in model[-1].estimator.get_params()
    first = run_automl_search(table, config.replace(n_trials=2, n_jobs=1))
    assert run_automl_search(table, config, resume=first).trials == result.trials


@pytest.mark.slow
def test_an_own_estimator_that_only_gives_classes_is_ranked_by_the_metric():
    vote = VotingClassifier([("tree", DecisionTreeClassifier(random_state=0))])
    config = AutoMLConfig(target="y", cv=2, n_trials=2, space=[ParamSpec("tree__max_depth", "int", 2, 5)])
    result = run_automl_search(uneven_table(), config, estimator=vote)
    assert result.best_score == max(trial.score for trial in result.trials if trial.state == "complete")
    assert isinstance(result.best_estimator[-1], VotingClassifier)


@pytest.mark.slow
def test_a_fold_with_too_few_rare_rows_to_calibrate_is_ranked_by_the_metric():
    table = uneven_table().assign(day=np.arange(600))
    table.loc[:130, "y"] = ["bad", *["good"] * 130]
    result = run_automl_search(
        table, AutoMLConfig(target="y", model_name="SVC", time_column="day", cv=3, n_trials=2)
    )
    assert result.best_trial.threshold is None and all(trial.state != "failed" for trial in result.trials)


def overconfident_table(target, rows=900):
    """Naive Bayes counts each copy of a column as more evidence."""
    table, rng = (
        uneven_table(rows) if target == "uneven" else mixed_table(target, rows),
        np.random.default_rng(0),
    )
    return table.assign(**{f"copy_{n}": table["size"] + rng.normal(size=rows) for n in range(6)})


@pytest.mark.parametrize("classes", [2, 4])
def test_calibration_undoes_a_known_distortion_and_leaves_true_probabilities_alone(classes):
    rng = np.random.default_rng(0)
    logits, shifts = rng.normal(size=(20_000, classes)), np.linspace(0, 1.5, classes)
    truth = Truth((logits + rng.gumbel(size=logits.shape)).argmax(axis=1), classes, 1)
    found = fitted_calibration(truth, softmax(1.5 * (logits - shifts), axis=1), may_shift=True)
    assert found.slope == pytest.approx(1 / 1.5, rel=0.05) and found.shifts == pytest.approx(shifts, abs=0.1)
    assert fitted_calibration(truth, softmax(logits, axis=1), may_shift=True) is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "metric"),
    [("uneven", None), ("uneven", "roc_auc"), ("binary", "neg_log_loss"), ("classes", None)],
)
def test_probabilities_are_calibrated_inside_a_pipeline_with_true_scores(target, metric, tmp_path):
    table = overconfident_table(target)
    config = AutoMLConfig(
        target="y", model_name="GaussianNB", metric=metric, n_trials=2, cv=3, split="shuffle"
    )
    config = config.replace(space=[ParamSpec("var_smoothing", "float", 1e-9, 1e-3, log=True)], confirm_top=1)
    result, raw = (run_automl_search(table, config.replace(calibrate=each)) for each in (True, False))
    model, train, test = result.best_estimator, table.iloc[result.train_rows], table.iloc[result.test_rows]
    plain = cross_val_score(clone(model), train, train["y"], cv=result.folds, scoring=result.scorer)
    assert result.best_trial.fold_scores == pytest.approx(plain, abs=1e-9)
    assert result.test_score == pytest.approx(result.scorer(model, test, test["y"]), abs=1e-9)
    losses = [log_loss(test["y"], each.best_estimator.predict_proba(test)) for each in (result, raw)]
    assert losses[0] < 0.8 * losses[1] and raw.best_trial.decision.calibration is None
    assert model.predict_proba(table)[:, 0].mean() == pytest.approx(
        (table["y"] == model.classes_[0]).mean(), abs=0.03
    )
    assert notices(result)["probabilities_calibrated"].message in run_methods(result.history)
    if target == "classes":
        assert list(model.predict(table)) == list(raw.best_estimator.predict(table))
    exec(sklearn_code(result), code := {})
    assert code["pipeline"].fit(train, train["y"]).predict_proba(test) == pytest.approx(
        model.predict_proba(test)
    )
    assert b"bayesoptuna" not in pickle.dumps(model)


@pytest.mark.slow
def test_several_uneven_classes_are_weighted_without_distorting_the_probabilities():
    table = mixed_table("amount", 1200)
    noisy = table["y"] + np.random.default_rng(0).normal(0, 20, 1200)
    table["y"] = pd.qcut(noisy, [0, 0.05, 0.93, 1], ["low", "usual", "high"]).astype("str")
    result = run_automl_search(table, AutoMLConfig(target="y", model_name="LogisticRegression", n_trials=3))
    model, train = pickle.loads(pickle.dumps(result.best_estimator)), table.iloc[result.train_rows]
    plain = cross_val_score(clone(model), train, train["y"], cv=result.folds, scoring="balanced_accuracy")
    assert result.best_trial.fold_scores == pytest.approx(plain, abs=1e-9)
    chances, weights = model.predict_proba(table), result.best_trial.decision.class_weights
    assert chances.mean(axis=0) == pytest.approx([0.07, 0.05, 0.88], abs=0.01)
    assert list(model.predict(table)) == list(model.classes_[(chances * weights).argmax(axis=1)])
    likeliest = balanced_accuracy_score(table["y"], model.classes_[chances.argmax(axis=1)])
    assert balanced_accuracy_score(table["y"], model.predict(table)) > likeliest + 0.1
    assert result.history.references.decision.class_weights and "classes_weighted" in notices(result)
    exec(sklearn_code(result), code := {})
    assert list(code["pipeline"].fit(train, train["y"]).predict(table)) == list(model.predict(table))


@pytest.mark.slow
def test_even_classes_get_a_threshold_if_the_metric_calls_for_one():
    scorer = make_scorer(fbeta_score, beta=3, pos_label="yes")
    table, config = (
        mixed_table("binary", 600),
        AutoMLConfig(target="y", model_name="LogisticRegression", n_trials=3),
    )
    result = run_automl_search(table, config.replace(metric=scorer))
    train = table.iloc[result.train_rows]
    plain = cross_val_score(clone(result.best_estimator), train, train["y"], cv=result.folds, scoring=scorer)
    assert result.best_trial.threshold < 0.3 and result.best_trial.fold_scores == pytest.approx(plain)


@pytest.mark.slow
def test_a_chosen_threshold_is_the_final_models_and_the_table_of_thresholds_is_scikit_learns(tmp_path):
    table, config = uneven_table(), AutoMLConfig(target="y", model_name="LogisticRegression", n_trials=3)
    config = config.replace(costs={"false_negative": 4, "false_positive": 2})
    result = run_automl_search(table, config.replace(threshold=0.125))
    model, train = result.best_estimator, table.iloc[result.train_rows]
    assert result.trials == run_automl_search(table, config).trials and model[-1].threshold == 0.125
    plain = cross_val_score(clone(model), train, train["y"], cv=result.folds, scoring=result.scorer)
    assert result.best_score == pytest.approx(plain.mean())
    chances = cross_val_predict(clone(model), train, train["y"], cv=result.folds, method="predict_proba")[
        :, 0
    ]
    sheet = read_sheet(save_results(result, tmp_path), "Thresholds").set_index("threshold")
    for threshold in (0.002, 0.125, 0.6):
        actual, predicted = train["y"] == "bad", chances >= threshold
        (_, alarms), (misses, hits) = confusion_matrix(actual, predicted)
        expected = [
            hits,
            precision_score(actual, predicted),
            hits / actual.sum(),
            (4 * misses + 2 * alarms) / len(train),
        ]
        assert list(sheet.loc[threshold, ["true_positive", "precision", "recall", "cost"]]) == pytest.approx(
            expected
        )
    assert f"Estimate: {result.estimate}" in run_script(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["recall", make_scorer(recall_score, pos_label="bad")])
def test_calibration_does_not_spoil_a_metric_that_has_no_threshold(metric):
    table = uneven_table()
    table["y"] = table["y"].mask(np.arange(600) % 11 == 0, "bad")
    config = AutoMLConfig(target="y", model_name="DecisionTreeClassifier", metric=metric, cv=3, n_trials=3)
    config = config.replace(space=[ParamSpec("max_depth", "int", 15, 30)])
    result, raw = (run_automl_search(table, config.replace(calibrate=each)) for each in (True, False))
    assert result.best_trial.decision.calibration and result.best_score == raw.best_score > 0.2


@pytest.mark.slow
def test_a_stored_runs_threshold_outlasts_more_trials_and_is_repeated(tmp_path):
    table, workspace = uneven_table(), Workspace(tmp_path / "workspace")
    config = AutoMLConfig(target="y", model_name="LogisticRegression", n_trials=2, cv=3, nested_cv=True)
    run_id = run_automl_search(table, config, workspace=workspace.path).run_id
    set_threshold(workspace, run_id, 0.4)
    result = load_result(workspace, run_id)
    assert (
        workspace.run(run_id).best_score == result.best_score and result.best_estimator[-1].threshold == 0.4
    )
    assert "chose nothing" not in run_methods(result.history)
    save_results(result, tmp_path / "saved")
    assert f"Estimate: {result.estimate}" in run_script(tmp_path / "saved")
    longer = run_automl_search(table, config.replace(n_trials=4), workspace=workspace.path, resume=run_id)
    assert longer.best_estimator[-1].threshold == 0.4 and "threshold_chosen" in notices(longer)


@pytest.mark.slow
def test_a_few_confident_mistakes_do_not_make_a_blind_model_win_among_uneven_classes():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"y": rng.choice([0, 1, 2], 300, p=[0.55, 0.3, 0.15])})
    table["x"] = table["y"] + rng.normal(0, 0.2, 300)
    table["day"] = np.arange(300)
    # Some late rows of the first class lie far beyond the last one.
    table.loc[(table["day"] > 190) & (table["day"] < 230) & (table["y"] == 0), "x"] = 60
    config = AutoMLConfig(
        target="y", model_name="LogisticRegression", time_column="day", cv=2, n_trials=1, drop=["day"]
    )
    result = run_automl_search(table, config)
    assert result.history.plan.guide_metric == "neg_brier_score" and result.best_score > 0.8
