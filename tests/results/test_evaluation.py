"""What mattered, and how good the model is, against scikit-learn, SciPy and Optuna."""

from datetime import datetime, timedelta

import numpy as np
import optuna
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.base import clone
from sklearn.inspection import permutation_importance

from bayesoptuna import (
    AutoMLConfig,
    ParamSpec,
    optimize,
    predict,
    run_automl_search,
    save_results,
    sklearn_code,
)
from bayesoptuna.automl.estimates import holdout_metrics
from bayesoptuna.core.events import RunSpec
from bayesoptuna.core.history import History
from bayesoptuna.core.trial import Trial
from bayesoptuna.models.metrics import METRICS
from bayesoptuna.models.model_output import ModelOutput
from bayesoptuna.results.analysis.findings import cheapest_near_best, failures
from bayesoptuna.results.analysis.param_importance import EVALUATORS, importances, landscape, scored_trials
from bayesoptuna.results.holdout_evaluation import HoldoutEvaluator
from samples import mixed_table

SPACE = [
    ParamSpec("rate", "float", 1e-6, 1, log=True),
    ParamSpec("idle", "int", 1, 9),
    ParamSpec("kind", "categorical", choices=[(1,), None, "=deep"]),
    ParamSpec("depth", "float", 0, 1, when={"kind": ["=deep"]}),
]


def bowl(params):
    if params["idle"] == 9:
        raise ValueError("-too idle")
    return (np.log10(params["rate"]) + 4) ** 2


@pytest.fixture(scope="module")
def searched():
    return optimize(bowl, SPACE, engine="random", n_trials=120, direction="minimize")


@pytest.mark.parametrize("method", EVALUATORS)
def test_the_parameter_that_matters_is_the_most_important(searched, method):
    found = importances(scored_trials(searched.history), SPACE, "minimize", method)
    assert (
        max(found, key=found.get) == "rate"
        and found["rate"] > 0.6
        and sum(found.values()) == pytest.approx(1)
    )
    assert ("depth" in found) == (method == "PED-ANOVA")


def test_the_contour_is_on_a_log_scale_and_has_only_trials_with_both_parameters(searched):
    trials = scored_trials(searched.history)
    grid = landscape(trials, SPACE[0], SPACE[1])
    assert np.log10(grid["x"][np.nanargmin(np.nanmean(np.array(grid["z"], float), axis=0))]) == pytest.approx(
        -4, abs=0.4
    )
    by_kind = np.array(landscape(trials, SPACE[3], SPACE[2])["z"], float)
    assert np.isnan(by_kind[:2]).all() and not np.isnan(by_kind[2]).all()


def test_equal_failures_are_grouped(searched):
    (group,) = failures(searched.history)
    assert (
        group.trials == [trial.number for trial in searched.trials if trial.params["idle"] == 9]
        and "too idle" in group.text
    )


def test_the_bargain_is_the_cheapest_within_one_standard_error():
    def trial(number, score, work, state="complete", proposed=100):
        sizes = [{"n_estimators": size} for size in (100 + number, proposed + number)]
        return Trial(
            number, state, sizes[0], score, [score - 0.02, score + 0.02], proposed=sizes[1], work=work
        )

    # The standard error is 0.02. The third was scored as the first tenth of a longer ensemble.
    trials = [
        trial(0, 0.9, 100),
        trial(1, 0.89, 50),
        trial(2, 0.885, 200, proposed=1018),
        trial(3, 0.87, 1),
        trial(4, 0.9, 1, "pruned"),
    ]
    found = cheapest_near_best(History([RunSpec(AutoMLConfig(target="y"), "accuracy"), *trials]))
    assert found.trials == [2, 0] and "20% of the work" in found.text


def test_the_trials_are_exported_as_csv_and_as_a_study(searched, tmp_path):
    save_results(searched, tmp_path / "a?b", extras=["csv", "study"])
    table = pd.read_csv(tmp_path / "a?b" / "BayesOptuna_trials.csv")
    assert list(table["score"].dropna()) == pytest.approx(
        [t.score for t in searched.trials if t.score is not None]
    )
    assert "'=deep" in set(table["param_kind"])
    (tmp_path / "a?b" / "BayesOptuna_study.db").rename(tmp_path / "study.db")
    study = optuna.load_study(study_name=None, storage=f"sqlite:///{tmp_path}/study.db")
    assert (study.best_value, study.best_trial.number) == (searched.best_score, searched.best_trial.number)
    assert [trial.params["rate"] for trial in study.trials] == [
        trial.params["rate"] for trial in searched.trials
    ]
    assert study.best_trial.distributions["rate"].log
    assert [(each.state.name[:4].lower(), each.value) for each in study.trials] == [
        (trial.state[:4], trial.score) for trial in searched.trials
    ]
    assert study.best_trial.user_attrs == {"fold_scores": searched.best_trial.fold_scores}
    assert abs(study.trials[-1].datetime_complete - datetime.now()) < timedelta(minutes=10)
    study.optimize(lambda trial: trial.suggest_float("more", 0, 1), n_trials=1)
    assert study.trials[-1].number == len(searched.trials)


@pytest.mark.parametrize(
    ("target", "model"), [("binary", "SVC"), ("classes", "LogisticRegression"), ("amount", "Ridge")]
)
def test_the_assessment_agrees_with_scikit_learn(target, model):
    config = AutoMLConfig(
        target="y",
        model_name=model,
        n_trials=2,
        test_size=0.4,
        positive_class="no" if target == "binary" else None,
    )
    result = run_automl_search(mixed_table(target), config)
    exam, test, best = HoldoutEvaluator.of(result), result.table.iloc[result.test_rows], result.best_estimator
    found = exam.assess()
    for metric, estimate in found.scores["best"].items():
        if METRICS[metric].needs_probabilities and model == "SVC":
            assert estimate is None
        else:
            assert estimate.value == pytest.approx(METRICS[metric].scorer("no")(best, test, test["y"]))
            assert estimate.low < estimate.value < estimate.high
    held_out = result.history.held_out
    assert [
        found.scores[name][result.metric_used].value for name in ("untuned", "baseline")
    ] == pytest.approx([held_out.untuned, held_out.baseline])
    if target == "amount":
        assert int(found.worst[1][0]) - 1 == (test["y"] - best.predict(test)).abs().idxmax()
    else:
        assert (
            found.charts[0].traces[0]["text"]
            == metrics.confusion_matrix(test["y"], best.predict(test)).tolist()
        )
        assert all(row[1] != row[2] for row in found.worst[1:])
        areas = [metrics.auc(roc["x"], roc["y"]) for roc in found.charts[1].traces[1:]]
        area = found.scores["best"]["roc_auc" if target == "binary" else "roc_auc_ovr"]
        assert np.mean(areas) == pytest.approx(area.value)
    chart, features = exam.with_columns(found).importance, result.history.plan.data.features
    plain = permutation_importance(
        best, test[features], test["y"], scoring=result.scorer, random_state=0
    ).importances_mean
    assert dict(zip(chart.axes["y"]["ticktext"], chart.traces[0]["x"], strict=True)) == pytest.approx(
        dict(zip(features, plain, strict=True))
    )


@pytest.mark.parametrize("rows", [400, 20_000])
def test_an_interval_is_the_binomial_one(rows):
    actual = np.arange(rows) % 2
    guessed = np.where(np.arange(rows) % 5, actual, 1 - actual)
    found = holdout_metrics.holdout_metrics(
        holdout_metrics.labelled_output(ModelOutput(guessed, np.array([0, 1])), actual, 1)
    )["accuracy"]
    low, high = stats.binomtest(int(0.8 * rows), rows).proportion_ci()
    assert (found.low, found.high) == pytest.approx((low, high), abs=0.12 * (high - low))


@pytest.mark.parametrize(
    ("actual", "right"), [(np.arange(100) >= 95, 95), (np.arange(60) // 2, 6), (np.arange(30) % 3, 30)]
)
def test_small_classes_and_a_perfect_score_claim_no_certainty(actual, right):
    actual, rows = actual.astype(int), len(actual)
    outputs = ModelOutput(np.where(np.arange(rows) < right, actual, 0), np.unique(actual))
    signature = holdout_metrics.holdout_metrics(holdout_metrics.labelled_output(outputs, actual, None))
    exact = stats.binomtest(right, rows).proportion_ci()
    assert (signature["accuracy"].low, signature["accuracy"].high) == pytest.approx(
        exact, abs=1.5 / rows + 0.01
    )
    assert all(found.low is None or found.low < found.high for found in signature.values() if found)


def test_one_row_has_no_r2_and_no_interval():
    signature = holdout_metrics.holdout_metrics(
        holdout_metrics.labelled_output(ModelOutput(np.array([5.0])), np.array([300.0]), None)
    )
    assert signature["r2"] is None and signature["neg_mean_absolute_error"] == holdout_metrics.Estimate(-295)


@pytest.mark.parametrize("split", [{"group_column": "site"}, {"time_column": "site", "drop": ["site"]}])
def test_an_interval_allows_for_errors_that_come_in_bundles(split, tmp_path):
    rng, site = np.random.default_rng(0), np.repeat(np.arange(100), 20)
    table = pd.DataFrame({"site": site, "x": rng.normal(size=2000)})
    table["y"] = table["x"] + rng.normal(size=100)[site]
    result = run_automl_search(table, AutoMLConfig(target="y", model_name="Ridge", n_trials=1, **split))
    test = table.iloc[result.test_rows]
    by_site = (test["y"] - result.best_estimator.predict(test)).abs().groupby(test["site"]).mean()
    low, high = stats.ttest_1samp(-by_site, 0).confidence_interval()
    save_results(result, tmp_path)
    for name, rows in (("all.csv", test), ("two.csv", test[:40])):
        rows.to_csv(tmp_path / name, index=False)
    for scores in (
        HoldoutEvaluator.of(result).assess().scores["best"],
        predict(tmp_path, tmp_path / "all.csv").scores,
    ):
        found = scores["neg_mean_absolute_error"]
        assert (found.low, found.high) == pytest.approx((low, high), abs=0.15 * (high - low))
    few = predict(tmp_path, tmp_path / "two.csv").scores["neg_mean_absolute_error"]
    assert few.value == pytest.approx(-by_site[:2].mean()) and (few.low is None) == ("group_column" in split)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "settings",
    [
        {"model_name": "SVC", "metric": "neg_log_loss", "feature_step": "select_percentile"},
        {"model_name": "AdaBoostClassifier", "feature_step": "select_by_l1", "standardize": False},
        {"model_name": "MultinomialNB"},
    ],
)
def test_the_code_rebuilds_the_best_pipeline(settings):
    table = mixed_table().assign(
        day=pd.date_range("2024-01-01", periods=150, freq="31h"), tick=["x", None] * 75
    )
    table = table.rename(columns={"count": "it's\n'); import os #"})
    table.loc[3, "weight"] = np.inf
    result = run_automl_search(table, AutoMLConfig(target="y", n_trials=1, cv=2, **settings))
    code, names, train = sklearn_code(result), {}, table.iloc[result.train_rows]
    exec(code, names)
    rebuilt = clone(names["pipeline"]).fit(train, train["y"])
    assert rebuilt.predict_proba(table) == pytest.approx(result.best_estimator.predict_proba(table), abs=1e-6)
    assert "bayesoptuna" not in code


def test_the_code_fits_a_table_whose_target_has_gaps_and_classes_that_are_not_whole():
    table = mixed_table("binary").rename(columns={"size": 0})
    table["y"] = table["y"].map({"no": 1.5, "yes": 2.5}).mask(table.index < 3)
    result = run_automl_search(
        table, AutoMLConfig(target="y", model_name="GaussianNB", n_trials=1, test_size=0)
    )
    exec(sklearn_code(result).replace("\n# ", "\n"), names := {"table": table})
    assert list(names["pipeline"].predict(names["table"])) == list(result.best_estimator.predict(table[3:]))
