import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import load_iris, make_regression
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, RandomizedSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from bayesoptuna import BayesOptunaSearchCV
from bayesoptuna.workspace.store import Workspace

pytestmark = pytest.mark.slow

X, Y = load_iris(return_X_y=True)
WIDE = {"C": stats.loguniform(1e-3, 1e3), "gamma": stats.expon(scale=0.1), "kernel": ["rbf", "linear"]}


def test_its_results_are_those_of_a_grid_search_of_the_same_candidates():
    options = {
        "cv": GroupKFold(3),
        "scoring": ["accuracy", "f1_macro"],
        "refit": "f1_macro",
        "return_train_score": True,
    }
    given = {"groups": np.arange(150) % 6, "sample_weight": 1.0 + Y}
    ours = BayesOptunaSearchCV(SVC(), WIDE, n_iter=9, random_state=0, **options).fit(X, Y, **given)
    listed = [{name: [value] for name, value in params.items()} for params in ours.cv_results_["params"]]
    plain = GridSearchCV(SVC(), listed, **options).fit(X, Y, **given)
    assert ours.cv_results_.keys() == plain.cv_results_.keys() and len(listed) == 9
    assert list(ours.cv_results_["mean_test_f1_macro"]) == list(plain.cv_results_["mean_test_f1_macro"])
    assert ours.best_params_ == plain.best_params_ and list(ours.predict(X)) == list(plain.predict(X))


def test_it_beats_random_search_at_the_same_budget():
    x, y = make_regression(60, 50, n_informative=50, noise=150, random_state=0)
    ours, theirs = (
        np.mean(
            [
                kind(Ridge(), {"alpha": stats.loguniform(1e-9, 1e9)}, cv=3, random_state=seed)
                .fit(x, y)
                .best_score_
                for seed in range(5)
            ]
        )
        for kind in (BayesOptunaSearchCV, RandomizedSearchCV)
    )
    assert ours > theirs


def test_lists_of_grids_and_of_estimators_are_used_up_on_the_same_folds():
    grids = [
        {"model": [KNeighborsClassifier()], "model__n_neighbors": stats.randint(1, 4)},
        {"model": [SVC(), SVC()]},
    ]
    found = (
        BayesOptunaSearchCV(Pipeline([("model", SVC())]), grids, cv=KFold(3, shuffle=True))
        .fit(X, Y)
        .cv_results_
    )
    assert sorted(found["param_model__n_neighbors"].compressed()) == [1, 2, 3]
    first, second = np.flatnonzero(found["param_model__n_neighbors"].mask)
    assert all(
        found[f"split{fold}_test_score"][first] == found[f"split{fold}_test_score"][second]
        for fold in range(3)
    )


@pytest.mark.filterwarnings("ignore:One or more of the test scores")
def test_a_candidate_that_fails_is_recorded_or_raised_as_scikit_learn_does():
    with pytest.warns(FitFailedWarning):
        found = BayesOptunaSearchCV(SVC(), {"C": [-1, 1, 10]}, cv=2).fit(X, Y)
    assert (
        np.isnan(found.cv_results_["mean_test_score"][found.cv_results_["params"].index({"C": -1})])
        and found.best_score_ > 0.9
    )
    with pytest.raises(ValueError, match="'C' parameter"):
        BayesOptunaSearchCV(SVC(), {"C": [-1, 1]}, error_score="raise").fit(X, Y)
    with pytest.raises(ValueError, match="fits failed"):
        BayesOptunaSearchCV(SVC(), {"C": [-1, -2]}).fit(X, Y)


def test_it_can_be_nested_and_repeats_with_its_seed():
    search = BayesOptunaSearchCV(SVC(), WIDE, n_iter=8, cv=2, random_state=3)
    scores = cross_val_score(search, X, Y, cv=3)
    assert scores.min() > 0.9 and list(scores) == list(cross_val_score(search, X, Y, cv=3))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("model", "name"), [(Ridge(), "alpha"), (LogisticRegression(), "C")])
def test_it_passes_the_estimator_checks(model, name):
    search = BayesOptunaSearchCV(
        model, {name: [0.1, 1.0]}, n_iter=2, cv=2, random_state=0, error_score="raise"
    )
    outcomes = check_estimator(search, on_fail=None)
    assert (
        len(outcomes) > 40 and [each["check_name"] for each in outcomes if each["status"] == "failed"] == []
    )


def test_a_discrete_distribution_need_not_be_of_whole_numbers():
    alphas = stats.rv_discrete(values=([0.1, 0.5, 2.5], [0.3, 0.3, 0.4]))
    search = BayesOptunaSearchCV(Ridge(), {"alpha": alphas}, n_iter=4, cv=2, random_state=0)
    search.fit(*load_iris(return_X_y=True))
    assert set(search.cv_results_["param_alpha"]) <= {0.1, 0.5, 2.5}


def test_a_workspace_shows_the_candidates_by_their_real_values(tmp_path):
    grid = {
        "C": stats.loguniform(0.1, 100),
        "gamma": stats.expon(),
        "kernel": ["rbf", "poly"],
        "degree": [2, 5],
    }
    search = BayesOptunaSearchCV(SVC(), grid, n_iter=4, workspace=tmp_path).fit(*load_iris(return_X_y=True))
    workspace = Workspace(tmp_path)
    trials = workspace.history(workspace.runs()[0].id).trials
    shown = [{name: (trial.params | trial.values)[name] for name in grid} for trial in trials]
    assert shown == search.cv_results_["params"]
    assert [trial.score for trial in trials] == list(search.cv_results_["mean_test_score"])
