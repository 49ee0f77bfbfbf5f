"""A search of all models: its encodings, its guiding score and its ensembles, against plain scikit-learn."""

import json
import subprocess
import sys
from functools import cache

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from threadpoolctl import threadpool_limits

from bayesoptuna import AutoMLConfig, InputError, predict, run_automl_search, save_results, sklearn_code
from bayesoptuna.automl.prepare import prepare
from bayesoptuna.models import registry
from bayesoptuna.search.objective import Task
from samples import mixed_table, notices, read_sheet, run_script

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]
ANY = AutoMLConfig(target="y", cv=3, n_trials=10)


def varied_table(target):
    """With a date, a tick box, a category of many levels and free text. An amount is skewed."""
    table, rng = mixed_table(target, 240), np.random.default_rng(5)
    words = rng.choice([f"word{n}" for n in range(60)], (240, 7))
    table.insert(0, "note", [" ".join(row) if place % 20 else None for place, row in enumerate(words)])
    table["town"] = rng.choice([f"town {n}" for n in range(50)], 240)
    table["born"] = pd.Timestamp("1980-01-01") + pd.to_timedelta(rng.integers(0, 9000, 240), unit="D")
    table["member"] = rng.choice(["x", None], 240)
    return table.assign(y=np.exp(table["y"] / 25)) if target == "amount" else table


@cache
def searched(target):
    return run_automl_search(varied_table(target), ANY.replace(split="shuffle", confirm_top=1))


def plain_scores(result, pipeline, scoring=None):
    train = result.table.iloc[result.train_rows]
    return cross_val_score(pipeline, train, train["y"], cv=result.folds, scoring=scoring or result.scorer)


@pytest.mark.parametrize("target", ["binary", "classes", "amount"])
def test_an_ensemble_is_a_plain_pipeline_with_true_scores(target):
    result = searched(target)
    best, model = result.best_trial, result.best_estimator
    assert len(best.members) > 1 and model[-1].weights == [member.weight for member in best.members]
    assert best.fold_scores == pytest.approx(plain_scores(result, clone(model)), abs=1e-9)
    train, test = (result.table.iloc[rows] for rows in (result.train_rows, result.test_rows))
    # A network magnifies the rounding of sums, which depends on the number of threads.
    with threadpool_limits(1):
        plain = clone(model).fit(train, train["y"])
    method = "predict" if target == "amount" else "predict_proba"
    assert getattr(model, method)(test) == pytest.approx(getattr(plain, method)(test), abs=1e-9)
    assert result.test_score == pytest.approx(result.scorer(plain, test, test["y"]))
    assert len(result.confirmed[0].scores) == 6


@pytest.mark.parametrize("target", ["binary", "classes"])
def test_trials_are_ranked_by_the_brier_score_and_keep_their_predictions(target):
    result = searched(target)
    best, complete = result.best_trial, [trial for trial in result.trials if trial.state == "complete"]
    brier = plain_scores(result, clone(result.best_estimator), brier_score)
    assert best.guide_scores == pytest.approx(brier, abs=1e-9)
    assert best is max(complete, key=lambda trial: np.mean(trial.guide_scores))
    member, train = best.members[0].trial, result.table.iloc[result.train_rows]
    pipeline = prepare(result.table, result.config).setup.pipeline_space.pipeline(
        result.trials[member].params
    )
    plain = cross_val_predict(pipeline, train, train["y"], cv=result.folds, method="predict_proba")
    scored = np.concatenate([rows for _, rows in result.folds])
    assert result.out_of_fold[member] == pytest.approx(plain[scored], abs=1e-6)


def brier_score(model, rows, labels):
    misses = model.predict_proba(rows) - (labels.to_numpy()[:, None] == model.classes_)
    return -(misses**2).sum(axis=1).mean() / (2 if len(model.classes_) == 2 else 1)


@pytest.mark.parametrize(
    ("target", "model"),
    [
        ("classes", "LGBMClassifier"),
        ("amount", "LGBMRegressor"),
        ("binary", "HistGradientBoostingClassifier"),
        ("binary", "LogisticRegression"),
        ("amount", "Ridge"),
        ("amount", "ExtraTreesRegressor"),
        ("amount", "MLPRegressor"),
        ("classes", "DeepMLPClassifier"),
        ("classes", "SVC"),
    ],
)
def test_every_preparation_scores_as_its_pipeline_does(target, model):
    metric = "r2" if target == "amount" else "neg_log_loss"
    problem = prepare(varied_table(target), ANY.replace(pipelines=[model], metric=metric, split="shuffle"))
    builder, train = (
        problem.setup.pipeline_space.builder(model),
        problem.table.iloc[problem.dataset.split.train],
    )
    assert target != "amount" or builder.preparations["target"] == ["plain", "log"]
    for name, choices in builder.preparations.items():
        for choice in choices:
            params = {"pipeline": model, f"{model}.{name}": choice}
            (plain,) = cross_val_score(
                builder.pipeline(params),
                train,
                train["y"],
                cv=problem.dataset.split.folds[:1],
                scoring=metric,
            )
            tolerance = 1e-4 if model == "LogisticRegression" else 1e-9
            assert problem.objective().measure(Task(params, 0)).scores[0] == pytest.approx(
                plain, abs=tolerance
            )


def test_lightgbms_rounds_come_from_one_fit_that_stops_when_they_no_longer_help():
    problem = prepare(mixed_table("amount"), ANY.replace(model_name="LGBMRegressor"))
    params, sizes = {"learning_rate": 0.4, "min_child_samples": 3, "subsample": 0.7}, [5, 10, 40, 200, 2000]
    found = problem.objective().measure(Task(params | {"n_estimators": 2000}, 0, {"n_estimators": sizes}))
    train = problem.table.iloc[problem.dataset.split.train]
    assert 4 in found.inexact and 1 not in found.inexact
    for place in set(range(5)) - found.inexact:
        pipeline = problem.setup.builder.pipeline(params | {"n_estimators": sizes[place]})
        plain = cross_val_score(pipeline, train, train["y"], cv=problem.dataset.split.folds[:1])
        assert found.scores[place] == pytest.approx(plain[0], abs=1e-9)


def test_the_untuned_model_is_default_lightgbm():
    table = mixed_table("amount", 300).drop(columns="colour")
    result = run_automl_search(table, ANY.replace(n_trials=1))
    train = table.iloc[result.train_rows]
    plain = cross_val_score(LGBMRegressor(verbose=-1), train.drop(columns="y"), train["y"], cv=result.folds)
    assert result.history.references.untuned == pytest.approx(plain, abs=1e-9)


def test_an_ensemble_is_exported_repeated_and_loads_without_the_package(tmp_path):
    result = searched("binary")
    members = read_sheet(
        save_results(result, tmp_path, extras=["report", "csv", "study", "refit"]), "BestParams"
    )
    assert members["weight"].tolist() == result.best_estimator[-1].weights
    assert "All 10 trials match" in run_script(tmp_path)
    signature = (tmp_path / "model.json").read_text()
    assert "lightgbm" in json.loads(signature)["requires"] and "word1" not in signature
    code = "import sys; sys.modules['bayesoptuna'] = None; import joblib; joblib.load('model.joblib')"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    result.table.to_csv(tmp_path / "new.csv", index=False)
    expected, found = (
        result.best_estimator.predict_proba(result.table)[:, 1],
        predict(tmp_path, tmp_path / "new.csv"),
    )
    assert found.table["probability_yes"].to_numpy() == pytest.approx(expected)
    assert "unseen_levels" not in notices(predict(tmp_path, tmp_path / "new.csv", refit_on_all_rows=True))


@pytest.mark.parametrize("target", ["classes", "amount"])
def test_the_copied_code_builds_the_same_ensemble(target):
    result, names = searched(target), {}
    exec(sklearn_code(result), names)
    assert plain_scores(result, names["pipeline"]) == pytest.approx(result.best_trial.fold_scores, abs=1e-6)


@pytest.mark.parametrize("in_workspace", [False, True])
def test_a_resumed_search_builds_the_ensembles_of_one_that_never_ended(in_workspace, tmp_path):
    table, place = mixed_table("binary"), {"workspace": tmp_path} if in_workspace else {}
    whole = run_automl_search(table, ANY.replace(n_jobs=1))
    first = run_automl_search(table, ANY.replace(n_trials=7), **place)
    resumed = run_automl_search(table, ANY, resume=first.run_id or first, **place)
    assert whole.trials[9].members and resumed.trials == whole.trials


def test_a_stopped_search_ends_with_an_ensemble_that_a_repro_repeats(tmp_path):
    def stop(trial):
        if trial.number == 6:
            raise KeyboardInterrupt

    result = run_automl_search(mixed_table("binary"), ANY, stop)
    assert result.best_trial.members and result.best_trial.number == 7
    save_results(result, tmp_path)
    assert "All 8 trials match" in run_script(tmp_path)


def test_without_an_ensemble_there_is_one_model():
    result = run_automl_search(mixed_table("amount"), ANY.replace(ensemble=False))
    assert not any(trial.members for trial in result.trials)
    assert result.best_score == max(trial.score for trial in result.trials if trial.state == "complete")


@pytest.mark.parametrize("language", ["English", "Chinese"])
def test_free_text_does_as_well_as_tf_idf_with_logistic_regression(language):
    rng, is_chinese = np.random.default_rng(0), language == "Chinese"
    words = [chr(0x4E00 + 2 * n) + chr(0x4E01 + 2 * n) if is_chinese else f"w{n}" for n in range(400)]
    drawn, effects = rng.integers(0, 400, (1200, 12)), rng.normal(size=400) * (np.arange(400) < 120)
    reviews = ["".join(words[n] + " " * (not is_chinese) for n in row) for row in drawn]
    table = pd.DataFrame({"id": [f"R{n:05}" for n in range(1200)], "review": reviews})
    table["y"] = effects[drawn].sum(axis=1) + rng.normal(size=1200) > 0
    result = run_automl_search(table, ANY.replace(n_trials=5, metric="roc_auc"))
    train, test = table.iloc[result.train_rows], table.iloc[result.test_rows]
    terms = TfidfVectorizer(analyzer="char" if is_chinese else "word")
    plain = make_pipeline(terms, LogisticRegression()).fit(train["review"], train["y"])
    assert result.test_score > roc_auc_score(test["y"], plain.decision_function(test["review"])) - 0.02 > 0.75
    assert result.history.plan.data.features == ["review"]
    with pytest.raises(InputError, match="let the search choose the model"):
        prepare(table, ANY.replace(model_name="SVC"))


def test_categories_of_many_levels_do_as_well_as_one_hot_ridge():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, [300, 600], (4000, 2))
    table = pd.DataFrame(
        {name: [f"{name} {code}" for code in own] for name, own in zip("ab", codes.T, strict=True)}
    )
    table["y"] = rng.normal(size=600)[codes].sum(axis=1) + rng.normal(0, 2.5, 4000)
    result = run_automl_search(table, ANY.replace(n_trials=5))
    train, test = table.iloc[result.train_rows], table.iloc[result.test_rows]
    plain = make_pipeline(OneHotEncoder(handle_unknown="ignore"), Ridge(5)).fit(train[["a", "b"]], train["y"])
    assert result.test_score > r2_score(test["y"], plain.predict(test[["a", "b"]])) - 0.01 > 0.1


def test_histogram_boosting_stands_in_where_lightgbm_cannot_load(monkeypatch):
    loads = registry._can_load
    monkeypatch.setattr(registry, "_can_load", lambda package: package != "lightgbm" and loads(package))
    result = run_automl_search(mixed_table("binary"), ANY.replace(n_trials=3))
    assert "libomp" in notices(result)["lightgbm_missing"].advice
    assert result.trials[0].params["pipeline"] == "HistGradientBoostingClassifier"
    assert {trial.state for trial in result.trials} == {"complete"}


@pytest.mark.parametrize("model", ["LGBMRegressor", "Ridge", "ExtraTreesRegressor"])
def test_every_encoding_names_the_columns_that_its_model_sees(model):
    table = varied_table("amount")
    setup = prepare(table, ANY.replace(pipelines=[model], split="shuffle")).setup
    builder = setup.pipeline_space.builder(model)
    for encoding in builder.preparations["encoding"]:
        steps = builder.pipeline({"pipeline": model, f"{model}.encoding": encoding})[:-1]
        width, names = steps.fit_transform(table, table["y"]).shape[1], steps.get_feature_names_out()
        assert len(set(names)) == len(names) == width
        assert all(any(column in name for name in names) for column in ("size", "town", "born", "member"))
