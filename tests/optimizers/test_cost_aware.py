"""The default engine keeps the same promises as the others."""

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV

from bayesoptuna import AutoMLConfig, ParamSpec, run_automl_search
from bayesoptuna.automl.prepare import prepare
from bayesoptuna.search.journal import Journal
from bayesoptuna.search.pruning import Pruner
from samples import mixed_table, notices, plain_fold_scores, run_search

pytestmark = pytest.mark.slow

BOOSTING = AutoMLConfig(target="y", model_name="GradientBoostingRegressor", n_trials=36)
TABLE = mixed_table("amount")


@pytest.fixture(scope="module")
def boosted():
    return run_automl_search(TABLE, BOOSTING)


def test_an_ensemble_is_recorded_with_its_best_prefix(boosted):
    first = boosted.trials[0]
    assert (
        boosted.config.engine == "auto"
        and 10 <= first.params["n_estimators"] < first.proposed["n_estimators"]
    )
    assert first.fold_scores == pytest.approx(plain_fold_scores(boosted, first.params), abs=1e-9)
    for size in (10, first.params["n_estimators"] + 1, first.proposed["n_estimators"]):
        assert plain_fold_scores(boosted, first.params | {"n_estimators": size}).mean() <= first.score


def test_an_ensemble_that_is_still_improving_is_grown_further_with_true_scores(boosted):
    def line(trial):
        return trial.proposed["learning_rate"], trial.proposed["max_depth"]

    longer = [
        trial
        for trial in boosted.trials
        for earlier in boosted.trials[: trial.number]
        if line(earlier) == line(trial) and earlier.proposed["n_estimators"] < trial.params["n_estimators"]
    ]
    scores = longer[0].fold_scores
    assert scores == pytest.approx(plain_fold_scores(boosted, longer[0].params)[: len(scores)], abs=1e-9)


def test_the_first_logistic_trial_chooses_c_and_has_the_models_own_score():
    config = AutoMLConfig(target="y", model_name="LogisticRegression", metric="neg_log_loss", n_trials=1)
    result = run_automl_search(mixed_table(), config)
    (trial,) = result.trials
    assert trial.fold_scores == pytest.approx(plain_fold_scores(result, trial.params), abs=1e-9)
    assert all(plain_fold_scores(result, {"C": c}).mean() < trial.score + 1e-3 for c in (0.1, 1, 10, 1000))


def test_a_pruned_trial_has_true_partial_scores_and_is_never_the_best(boosted):
    pruned = [trial for trial in boosted.trials if trial.state == "pruned"]
    folds = len(pruned[0].fold_scores)
    assert folds < 5 and pruned[0].fold_scores == pytest.approx(
        plain_fold_scores(boosted, pruned[0].params)[:folds]
    )
    assert boosted.best_score == max(trial.score for trial in boosted.trials if trial.state == "complete")


def test_a_point_recurs_only_to_finish_a_pruned_trial(boosted):
    earlier, finished = {}, 0
    for trial in boosted.trials:
        if pruned := earlier.get(repr(trial.params)):
            assert (pruned.state, trial.state) == ("pruned", "complete")
            assert trial.fold_scores == pytest.approx(plain_fold_scores(boosted, trial.params), abs=1e-9)
            finished += 1
        earlier[repr(trial.params)] = trial
    assert finished


def test_workers_and_a_resume_change_nothing(boosted):
    assert run_automl_search(TABLE, BOOSTING.replace(n_jobs=1)).trials == boosted.trials
    problem = prepare(TABLE, BOOSTING.replace(n_jobs=3))
    assert (
        run_search(problem, Journal([*problem.opening_events(), *boosted.trials[:13]])).trials
        == boosted.trials
    )


def test_the_first_trial_finds_the_best_neighbours_and_the_rest_repeat_nothing():
    result = run_automl_search(
        TABLE, AutoMLConfig(target="y", model_name="KNeighborsRegressor", n_trials=500)
    )
    grid = {"model__n_neighbors": range(1, 51, 4), "model__weights": ["uniform", "distance"]}
    train = TABLE.iloc[result.train_rows]
    assert (
        result.trials[0].score
        >= GridSearchCV(result.best_estimator, grid, cv=result.folds).fit(train, train["y"]).best_score_
        - 1e-12
    )
    assert result.best_trial.number == 0 and "space_exhausted" in notices(result)
    assert len(result.trials) == len({repr(trial.params) for trial in result.trials}) >= 99


def test_a_swept_choice_with_tied_neighbours_is_scored_exactly():
    table = mixed_table(rows=300)[["count", "colour", "y"]]
    result = run_automl_search(table, AutoMLConfig(target="y", model_name="KNeighborsClassifier", n_trials=1))
    assert result.best_trial.fold_scores == pytest.approx(
        plain_fold_scores(result, result.best_params), abs=1e-9
    )


@pytest.mark.parametrize(
    ("model", "space", "most"),
    [
        (
            "RandomForestRegressor",
            [ParamSpec("n_estimators", "int", 3, 8), ParamSpec("max_depth", "int", 1, 2)],
            12,
        ),
        (
            "RandomForestRegressor",
            [
                ParamSpec("n_estimators", "int", 3, 8),
                ParamSpec("bootstrap", "categorical", choices=[True, False]),
            ],
            12,
        ),
        ("KNeighborsRegressor", [ParamSpec("n_neighbors", "int", 70, 85)], 16),
        ("Ridge", [ParamSpec("alpha", "categorical", choices=[10.0, -1.0, 0.1])], 3),
    ],
)
def test_a_users_small_space_is_used_up_with_true_scores(model, space, most):
    config = AutoMLConfig(target="y", model_name=model, space=space, early_stop=False, test_size=0, cv=2)
    result = run_automl_search(TABLE, config)
    assert len(result.trials) == len({repr(trial.params) for trial in result.trials}) <= most
    for trial in result.trials:
        assert all(spec.contains(trial.params[spec.name]) for spec in space)
        assert trial.state == "failed" or trial.fold_scores == pytest.approx(
            plain_fold_scores(result, trial.params)
        )


def test_a_sweep_never_records_a_value_that_the_model_would_refuse():
    config = AutoMLConfig(
        target="y", model_name="Ridge", space=[ParamSpec("alpha", "float", -5, 5)], n_trials=8
    )
    trials = run_automl_search(TABLE, config).trials
    assert "'alpha' parameter" in trials[0].error
    assert all(trial.params["alpha"] >= 0 for trial in trials if trial.state == "complete")


def test_a_fold_that_lacks_a_class_takes_the_plain_way():
    table = mixed_table().assign(day=range(150))
    table.loc[:40, "y"] = table["y"].replace("high", "low")
    result = run_automl_search(
        table,
        AutoMLConfig(target="y", model_name="RandomForestClassifier", time_column="day", n_trials=1, cv=3),
    )
    assert result.best_trial.fold_scores == pytest.approx(plain_fold_scores(result, result.best_params))


def test_the_stopping_rule_follows_its_formula():
    rule = Pruner([0.8, 0.6, 0.7, 0.7], spread=0.1)
    allowed = 0.7 * 0.1 * np.sqrt(1 / 2 - 1 / 4)
    assert not rule.should_stop([0.8 - allowed + 1e-6, 0.6 - allowed])
    assert rule.should_stop([0.8 - allowed - 1e-6, 0.6 - allowed])
