"""Any of scikit-learn's scorers as the metric, and a user's own."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import fbeta_score, get_scorer, log_loss, make_scorer, mean_squared_error, recall_score
from sklearn.model_selection import cross_val_score

from bayesoptuna import AutoMLConfig, InputError, ParamSpec, compare, predict, run_automl_search, save_results
from bayesoptuna.automl.prepare import prepare
from bayesoptuna.models.fast_metrics import Truth
from bayesoptuna.models.fast_paths.base import Averages
from bayesoptuna.models.metrics import metrics_for
from bayesoptuna.results.holdout_evaluation import HoldoutEvaluator
from samples import mixed_table, plain_fold_scores, read_sheet, run_script

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
DEFAULT = AutoMLConfig(target="y", cv=2, n_trials=3)
F2 = make_scorer(fbeta_score, beta=2, pos_label="no")


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_every_scorer_gives_scikit_learns_value_from_predictions_and_with_text_labels(classes):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(90, 2))
    y = np.digitize(x[:, 0] + rng.normal(size=90), [0, 1][: classes - 1]) if classes else 9 + x.sum(axis=1)
    # The positive class is "a", which comes first in order.
    labels = np.array(["b", "a", "c"])[y] if classes else y
    model, with_labels = (
        (LogisticRegression() if classes else Ridge(20)).fit(x, each) for each in (y, labels)
    )
    prediction = Averages(model.predict_proba(x) if classes else model.predict(x))
    metrics = metrics_for("classification" if classes else "regression", classes)
    assert len(metrics) >= 13
    for metric in metrics:
        if classes > 2 and metric.name == "roc_auc":
            continue
        expected = pytest.approx(get_scorer(metric.name)(model, x, y), rel=1e-3)
        assert metric.fast_score(Truth(y, classes, 1), prediction) == expected, metric.name
        assert metric.scorer("a" if classes == 2 else None)(with_labels, x, labels) == expected, metric.name


@pytest.mark.slow
def test_a_named_scorer_reaches_the_trials_the_assessment_and_the_predictions(tmp_path):
    table = mixed_table("binary")
    config = DEFAULT.replace(model_name="RandomForestClassifier", metric="recall", positive_class="no")
    result = run_automl_search(table, config)
    assert result.best_trial.fold_scores == pytest.approx(plain_fold_scores(result, result.best_params))
    test = table.iloc[result.test_rows]
    recall = pytest.approx(recall_score(test["y"], result.best_estimator.predict(test), pos_label="no"))
    assert result.test_score == recall
    assert HoldoutEvaluator.of(result).assess().scores["best"]["recall"].value == recall
    save_results(result, tmp_path)
    test.to_csv(tmp_path / "new.csv", index=False)
    assert predict(tmp_path, tmp_path / "new.csv").scores["recall"].value == recall


@pytest.mark.slow
def test_a_sweep_goes_on_past_predictions_that_the_metric_refuses():
    table = mixed_table("amount")
    table["y"] = np.exp((table["y"] - 100) / 20)
    config = DEFAULT.replace(model_name="Ridge", metric="neg_mean_poisson_deviance", n_trials=1)
    result = run_automl_search(table, config)
    assert result.best_trial.fold_scores == pytest.approx(plain_fold_scores(result, result.best_params))
    with pytest.raises(Exception, match="strictly positive"):
        run_automl_search(table, config.replace(space=[ParamSpec("alpha", "float", 1e-3, 1e-2)]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "name"),
    [
        (
            {"metric": F2, "pipelines": ["LogisticRegression", "GaussianNB"], "n_trials": 10},
            "own_fbeta_score(beta=2, pos_label='no')",
        ),
        (
            {"metric": lambda model, x, y: -log_loss(y, model.predict_proba(x)), "model_name": "SVC"},
            "own_lambda",
        ),
    ],
)
def test_an_own_scorer_scores_the_trials_and_is_repeated(settings, name, tmp_path):
    table, config = mixed_table("binary"), DEFAULT.replace(**settings)
    result = run_automl_search(table, config, workspace=tmp_path / "workspace")
    train, test = table.iloc[result.train_rows], table.iloc[result.test_rows]
    plain = cross_val_score(
        clone(result.best_estimator), train, train["y"], cv=result.folds, scoring=config.metric
    )
    assert result.best_trial.fold_scores == pytest.approx(plain, abs=1e-6)
    assert result.test_score == pytest.approx(config.metric(result.best_estimator, test, test["y"]))
    assert HoldoutEvaluator.of(result).assess().scores["best"][name].value == pytest.approx(result.test_score)
    workbook = save_results(result, tmp_path / "results")
    assert result.metric_used == read_sheet(workbook, "Metrics")["metric"][0] == name
    assert "match" in run_script(tmp_path / "results")
    longer = config.replace(n_trials=config.n_trials + 1)
    resumed = run_automl_search(table, longer, workspace=tmp_path / "workspace", resume=result.run_id)
    assert resumed.trials[:-1] == result.trials


@pytest.mark.parametrize(
    ("target", "metric", "message"),
    [
        ("classes", "recall", "is for two classes"),
        ("binary", "top_k_accuracy", "is for more than two classes"),
        ("binary", "rand_score", "no metric called"),
        ("amount", "neg_root_mean_squared_log_error", "cannot score 'y'.*less than or equal to -1"),
        ("amount", F2, "cannot score 'y'"),
        ("binary", lambda model, x, y: x["size"].sum(), "none of the table's columns"),
        ("amount", lambda model, x, y: x.shape[1], "none of the table's columns"),
    ],
)
def test_a_metric_that_cannot_score_the_target_is_refused_before_any_trial(target, metric, message):
    table = mixed_table(target)
    table["y"] = table["y"] - 100 if target == "amount" else table["y"]
    with pytest.raises(InputError, match=message):
        prepare(table, DEFAULT.replace(metric=metric))


def test_a_comparison_refuses_an_own_scorer():
    with pytest.raises(InputError, match="given by its name"):
        compare(mixed_table("binary"), DEFAULT.replace(metric=F2, model_name="SVC"), engines=["auto"])


def test_an_own_error_is_measured_from_zero_however_small_it_is():
    scorer = make_scorer(mean_squared_error, greater_is_better=False)
    guide = prepare(mixed_table("amount"), DEFAULT.replace(metric=scorer, model_name="Ridge")).setup.guide
    assert guide.loss(-1e-4) == 1e-4
