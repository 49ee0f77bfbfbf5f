"""Scores are scikit-learn's, and nothing leaks."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score, r2_score
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from bayesoptuna import AutoMLConfig, run_automl_search
from bayesoptuna.models.metrics import METRICS
from bayesoptuna.models.registry import models_for
from samples import mixed_table, notices, plain_fold_scores

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")]


def search(table, **settings):
    defaults = {"target": "y", "engine": "random", "n_trials": 3}
    return run_automl_search(table, AutoMLConfig(**{**defaults, **settings}))


def by_hand(model):
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    blanks = SimpleImputer(strategy="constant", fill_value="")
    levels = make_pipeline(blanks, OneHotEncoder(handle_unknown="ignore"))
    columns = make_column_transformer((numbers, ["size", "weight", "count"]), (levels, ["colour"]))
    return make_pipeline(columns, model)


def assert_scores_are_plain(result):
    complete = [trial for trial in result.trials if trial.state == "complete"]
    assert complete
    for trial in complete:
        expected = plain_fold_scores(result, trial.params)
        assert trial.fold_scores == pytest.approx(expected, rel=1e-9, abs=1e-9)
        assert trial.score == pytest.approx(expected.mean(), rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("model", models_for(None), ids=lambda model: model.name)
def test_every_model_scores_as_cross_val_score_does(model):
    table = mixed_table("classes" if model.task_type == "classification" else "amount")
    assert_scores_are_plain(search(table, model_name=model.name, cv=2, n_trials=2, test_size=0))


@pytest.mark.parametrize("metric", METRICS.values(), ids=METRICS)
def test_every_metric_scores_as_cross_val_score_does_with_text_labels(metric):
    is_regression = metric.task_type == "regression"
    table = mixed_table("amount" if is_regression else "binary")
    model = "SVR" if is_regression else "SVC"
    assert_scores_are_plain(search(table, model_name=model, metric=metric.name, cv=2))


@pytest.mark.parametrize("model", [model.name for model in models_for("classification")])
def test_multiclass_auc_works_for_every_classifier(model):
    result = search(mixed_table(), model_name=model, metric="roc_auc", n_trials=1, cv=2)
    assert result.metric_used == "roc_auc_ovr"
    assert "roc_auc_ovr" in str(notices(result)["metric_substituted"])
    assert_scores_are_plain(result)


def test_a_classification_can_be_checked_by_hand():
    table = mixed_table("binary")
    result = search(table, model_name="LogisticRegression", metric="f1", positive_class="no", seed=7)
    train, test = train_test_split(table, test_size=0.2, stratify=table["y"], random_state=7)
    train = train.sort_index()
    model = by_hand(LogisticRegression(max_iter=1000, alpha=1 / result.best_params["C"]))
    scores = [
        f1_score(
            train["y"].iloc[scored],
            model.fit(train.iloc[fitted], train["y"].iloc[fitted]).predict(train.iloc[scored]),
            pos_label="no",
        )
        for fitted, scored in StratifiedKFold(5, shuffle=True, random_state=7).split(train, train["y"])
    ]
    assert result.best_score == pytest.approx(np.mean(scores), abs=1e-9)
    predicted = model.fit(train, train["y"]).predict(test)
    assert result.test_score == pytest.approx(f1_score(test["y"], predicted, pos_label="no"))


def test_the_baseline_and_the_untuned_model_can_be_checked_by_hand():
    table = mixed_table("amount")
    history = search(table, model_name="Ridge").history
    train, test = train_test_split(table, test_size=0.2, random_state=0)
    train, folds = train.sort_index(), KFold(5, shuffle=True, random_state=0)
    for model, fold_scores, test_score in (
        (Ridge(), history.references.untuned, history.held_out.untuned),
        (DummyRegressor(), history.references.baseline, history.held_out.baseline),
    ):
        assert fold_scores == pytest.approx(cross_val_score(by_hand(model), train, train["y"], cv=folds))
        predicted = by_hand(model).fit(train, train["y"]).predict(test)
        assert test_score == pytest.approx(r2_score(test["y"], predicted))


def test_the_test_rows_choose_nothing():
    table = mixed_table("amount")
    first = search(table, model_name="SVR", engine="bayes_gp", n_trials=8)
    spoiled = table.copy()
    spoiled.loc[first.test_rows, ["size", "y"]] *= -1000
    second = search(spoiled, model_name="SVR", engine="bayes_gp", n_trials=8)
    assert second.trials == first.trials
    assert second.test_score != first.test_score


def test_without_test_rows_all_rows_are_folded():
    result = search(mixed_table(), model_name="KNeighborsClassifier", test_size=0)
    assert result.test_score is None
    assert list(result.train_rows) == list(range(150))


def test_one_hot_off_drops_the_categories_and_says_so():
    result = search(mixed_table("amount"), model_name="Ridge", one_hot=False, standardize=False)
    assert "'colour'" in str(notices(result)["categories_dropped"])
    matrix = result.best_estimator[:-1].transform(result.table)
    assert matrix.shape == (150, 3)
    assert matrix[:, 1] == pytest.approx(result.table["weight"])


def test_any_dataframe_will_do():
    table = mixed_table("binary")
    odd = pd.DataFrame(
        {
            0: table["size"].astype("Float64"),
            1: table["colour"].astype("category"),
            2: (table["count"] > 2).astype("boolean").mask(table["size"].isna()),
            3: table["weight"].astype(object).mask(table["colour"].isna(), pd.NA),
            4: pd.Series([1, "a", None] * 50),
            5: pd.cut(table["weight"], [0, 1, 2, 100]),
            6: pd.date_range("2024-01-01", periods=150, freq="31h", tz="Asia/Shanghai"),
            7: table["y"] == "yes",
        }
    ).set_axis([f"r{row % 7}" for row in range(150)])
    result = run_automl_search(odd, AutoMLConfig(target=7, model_name="LogisticRegression", n_trials=2))
    assert len(result.history.plan.data.features) == 7
    train = odd.iloc[result.train_rows]
    scores = cross_val_score(result.best_estimator, train.drop(columns=7), train[7], cv=result.folds)
    assert result.best_score == pytest.approx(scores.mean(), abs=1e-9)
    assert result.best_estimator.predict(odd).dtype == bool
