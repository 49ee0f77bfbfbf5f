"""`weight_column` and `costs`."""

import numpy as np
import pytest
from lightgbm import LGBMRegressor
from sklearn.base import clone
from sklearn.metrics import get_scorer, log_loss, r2_score
from sklearn.model_selection import cross_val_score

from bayesoptuna import AutoMLConfig, InputError, predict, run_automl_search, save_results, sklearn_code
from bayesoptuna.automl.prepare import prepare
from bayesoptuna.models.fast_metrics import Truth
from bayesoptuna.models.fast_paths.base import Averages
from bayesoptuna.models.metrics import BRIER, METRICS
from bayesoptuna.models.scorers import score_predictions
from bayesoptuna.results.analysis.methods_text import run_methods
from bayesoptuna.results.holdout_evaluation import assess
from samples import mixed_table, notices, run_script

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def weighted_table(target, rows=240):
    rng = np.random.default_rng(1)
    return mixed_table(target, rows).assign(w=rng.lognormal(0, 1, rows) * (rng.random(rows) > 0.05))


@pytest.mark.parametrize("metric", [*METRICS.values(), BRIER], ids=lambda metric: metric.name)
def test_a_weighted_quick_score_is_scikit_learns(metric):
    rng = np.random.default_rng(0)
    is_binary = metric.two_classes_only or metric.name == "roc_auc"
    classes = 0 if metric.task_type == "regression" else 2 if is_binary else 3
    # Few distinct values make ties.
    votes = rng.integers(1, 5, (90, classes or 1))
    prediction = Averages(votes / votes.sum(axis=1, keepdims=True) if classes else votes[:, 0] * 1.0)
    truth = Truth(rng.integers(classes or 9, size=90), classes, 1, weights=rng.integers(0, 4, 90) / 7)
    plain = score_predictions(get_scorer(metric.name), truth, prediction, range(classes))
    assert metric.fast_score(truth, prediction) == pytest.approx(plain, abs=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["Ridge", "LGBMRegressor", "RandomForestRegressor"])
def test_rows_are_weighted_in_fitting_and_scoring(model):
    table = weighted_table("amount")
    result = run_automl_search(
        table, AutoMLConfig(target="y", model_name=model, weight_column="w", n_trials=3, cv=3)
    )
    train, test = (table.iloc[rows] for rows in (result.train_rows, result.test_rows))

    def plain(fitted, scored):
        own = clone(result.best_estimator).fit(fitted, fitted["y"], model__sample_weight=fitted["w"])
        return r2_score(scored["y"], own.predict(scored), sample_weight=scored["w"])

    folds = [plain(train.iloc[fitted], train.iloc[scored]) for fitted, scored in result.folds]
    assert result.best_trial.fold_scores == pytest.approx(folds, abs=1e-9)
    assert result.test_score == pytest.approx(plain(train, test), abs=1e-9)
    mean = np.full(len(test), np.average(train["y"], weights=train["w"]))
    assert result.history.held_out.baseline == pytest.approx(
        r2_score(test["y"], mean, sample_weight=test["w"])
    )
    assert "w" not in result.history.plan.data.features
    assert isinstance(result.best_estimator[-1], LGBMRegressor) == (model == "LGBMRegressor")


@pytest.mark.slow
def test_weights_decide_what_a_search_of_all_models_learns_and_reach_the_exports(tmp_path):
    table = mixed_table("binary", 400)
    # The light rows have the opposite labels, and are the majority.
    is_light = np.arange(400) % 3 > 0
    table["y"] = table["y"].mask(is_light, table["y"].map({"yes": "no", "no": "yes"}))
    table["w"] = np.where(is_light, 30.0, 3000.0)
    config = AutoMLConfig(target="y", weight_column="w", metric="neg_log_loss", n_trials=10, cv=3)
    result = run_automl_search(table, config)
    model, test = result.best_estimator, table.iloc[result.test_rows]
    assert "divided by 1000" in notices(result)["rows_weighted"].message
    assert all(trial.state != "failed" for trial in result.trials)
    assert (model.predict(table) == table["y"])[~is_light].mean() > 0.75
    plain = -log_loss(test["y"], model.predict_proba(test), sample_weight=test["w"])
    assert result.test_score == pytest.approx(plain)
    assert assess(result).scores["best"]["neg_log_loss"].value == pytest.approx(plain)
    assert "weighted by 'w'" in run_methods(result.history)

    save_results(result, tmp_path)
    assert "match" in run_script(tmp_path)
    test.to_csv(tmp_path / "new.csv", index=False)
    assert predict(tmp_path, tmp_path / "new.csv").scores["neg_log_loss"].value == pytest.approx(plain)
    assert predict(tmp_path, tmp_path / "new.csv", refit_on_all_rows=True).scores["accuracy"].value > 0.75
    test.drop(columns="w").to_csv(tmp_path / "new.csv", index=False)
    assert "scores_unweighted" in notices(predict(tmp_path, tmp_path / "new.csv"))
    exec(
        sklearn_code(result).replace("# fit_weighted", "fit_weighted"),
        code := {"table": table.iloc[result.train_rows]},
    )
    assert code["pipeline"].predict_proba(test) == pytest.approx(model.predict_proba(test), abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("positive", ["yes", "no"])
def test_the_search_minimises_the_cost(positive, tmp_path):
    table = mixed_table("binary", 900)
    settings = {"model_name": "LogisticRegression", "n_trials": 3, "positive_class": positive}
    result = run_automl_search(table, AutoMLConfig(target="y", costs={"false_negative": 9}, **settings))
    model, train, test = result.best_estimator, table.iloc[result.train_rows], table.iloc[result.test_rows]

    def neg_cost(model, rows, actual):
        is_positive, is_alarm = actual == positive, model.predict(rows) == positive
        return -(9 * (is_positive & ~is_alarm).sum() + (~is_positive & is_alarm).sum()) / len(rows)

    plain = cross_val_score(clone(model), train, train["y"], cv=result.folds, scoring=neg_cost)
    assert result.metric_used == "neg_cost" and result.best_trial.fold_scores == pytest.approx(plain)
    assert result.test_score == pytest.approx(neg_cost(model, test, test["y"]))
    assert result.scorer(model, test, test["y"]) == pytest.approx(result.test_score)
    # A miss costs nine times as much, so theory puts the threshold at 0.1. The baseline always raises the alarm.
    assert model[-1].threshold == pytest.approx(0.1, abs=0.06)
    assert result.history.held_out.baseline == pytest.approx(-0.5)
    assert f"Missing a '{positive}' cost 9 and a false alarm 1" in run_methods(result.history)
    save_results(result, tmp_path)
    assert "match" in run_script(tmp_path)
    test.to_csv(tmp_path / "new.csv", index=False)
    assert predict(tmp_path, tmp_path / "new.csv").scores["neg_cost"].value == pytest.approx(
        result.test_score
    )


@pytest.mark.parametrize(
    ("target", "settings", "message"),
    [
        ("amount", {"weight_column": "colour"}, "must hold numbers"),
        ("amount", {"weight_column": "size"}, r"blank, negative or infinite in \d+ rows, first in row"),
        ("amount", {"weight_column": "y"}, "is the target"),
        ("amount", {"weight_column": "w", "model_name": "KNeighborsRegressor"}, "cannot weigh rows"),
        ("amount", {"weight_column": "w", "metric": "neg_max_error"}, "must take `sample_weight`"),
        ("classes", {"costs": {"false_negative": 2}}, "Costs need two classes, but the target 'y' has 3"),
        ("binary", {"costs": {"false_negative": 2}, "metric": "f1"}, "leave the metric unset"),
        ("binary", {"costs": {"false_negatve": 2}}, "false_negative"),
        ("binary", {"costs": {"false_negative": -1}}, "greater than 0"),
        ("binary", {"metric": "neg_cost"}, "needs the costs"),
        ("amount", {"threshold": 0.3}, "A threshold needs two classes"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(target, settings, message):
    with pytest.raises(InputError, match=message):
        prepare(weighted_table(target), AutoMLConfig(target="y", **settings))


def test_a_fold_without_weight_is_refused_before_any_trial():
    table = weighted_table("amount").assign(day=np.arange(240), w=np.arange(240) // 100)
    with pytest.raises(InputError, match="every weight is 0"):
        prepare(table, AutoMLConfig(target="y", weight_column="w", time_column="day"))


@pytest.mark.slow
def test_rows_without_weight_do_not_widen_the_prediction_intervals():
    table = weighted_table("amount").assign(w=np.arange(240) % 4)
    table.loc[table["w"] == 0, "y"] = -5000
    result = run_automl_search(
        table, AutoMLConfig(target="y", model_name="Ridge", weight_column="w", n_trials=2)
    )
    margins = result.intervals.columns(table, np.zeros(240), 0.9)["predicted_high"]
    assert np.median(margins) < 2 * table["y"][table["w"] > 0].std()
