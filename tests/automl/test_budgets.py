"""How a search suits its folds, its trials and its last ensemble to the table's size and to the time budget."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

from bayesoptuna import AutoMLConfig, run_automl_search, save_results
from bayesoptuna.automl.prepare import prepare
from bayesoptuna.core.trial import Member, Trial
from bayesoptuna.search.deadline import Deadline, Overheads
from bayesoptuna.search.journal import Journal
from samples import mixed_table, notices, read_sheet, run_script

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
DEFAULT, RIDGE = AutoMLConfig(target="y"), AutoMLConfig(target="y", model_name="Ridge")
BOOSTING = DEFAULT.replace(pipelines=["LGBMRegressor"])


def numbers(rows, columns=3):
    values = np.random.default_rng(0).normal(size=(rows, columns + 1))
    return pd.DataFrame(values[:, 1:]).add_prefix("x").assign(y=values[:, :3].sum(axis=1))


@pytest.mark.parametrize(("rows", "folds"), [(12_000, 5), (13_000, 3), (26_000, 1)])
def test_a_larger_table_gets_fewer_folds_unless_they_are_given(rows, folds):
    problem = prepare(numbers(rows), RIDGE)
    assert problem.config.cv == len(problem.dataset.split.folds) == folds
    assert ("fewer_folds" in notices(problem)) == (folds < 5)
    assert len(prepare(numbers(rows), RIDGE.replace(cv=5)).dataset.split.folds) == 5


def test_a_rare_class_keeps_all_folds_on_a_large_table():
    table = numbers(30_000)
    table["y"] = table["y"] > table["y"].quantile(0.99)
    assert prepare(table, DEFAULT.replace(model_name="LogisticRegression")).config.cv == 5


def test_a_short_budget_gets_fewer_folds_but_a_small_table_never_just_one():
    folds = {
        (rows, seconds): prepare(numbers(rows, 20), BOOSTING.replace(time_budget=seconds)).config.cv
        for rows in (1000, 5000)
        for seconds in (0.5, 60)
    }
    assert folds == {(1000, 0.5): 3, (1000, 60): 5, (5000, 0.5): 1, (5000, 60): 5}


@pytest.mark.parametrize("rule", ["group_column", "time_column"])
def test_one_validation_split_keeps_groups_together_and_scores_later_rows(rule):
    table = numbers(400).assign(unit=np.arange(400) // 4)
    split = prepare(table, RIDGE.replace(cv=1, **{rule: "unit"})).dataset.split
    ((fitted, scored),) = (
        [table["unit"].to_numpy()[split.train][rows] for rows in fold] for fold in split.folds
    )
    assert not set(fitted) & set(scored) and 3.5 < len(fitted) / len(scored) < 5.5
    assert rule == "group_column" or fitted.max() < scored.min()


@pytest.mark.slow
@pytest.mark.parametrize("model", ["auto", "SVC"])
def test_a_search_on_one_validation_split_is_true_exported_and_repeated(model, tmp_path):
    config = DEFAULT.replace(model_name=model, cv=1, n_trials=10, confirm_top=1)
    result = run_automl_search(mixed_table("binary", 400), config)
    train = result.table.iloc[result.train_rows]
    plain = cross_val_score(clone(result.best_estimator), train, train["y"], cv=result.folds)
    assert result.best_trial.fold_scores == pytest.approx(plain, abs=1e-9) and len(plain) == 1
    assert "no_better_than_baseline" not in notices(result) and len(result.confirmed[0].scores) == 10
    metrics = read_sheet(save_results(result, tmp_path, extras=["report", "study"]), "Metrics")
    assert metrics["cv_spread"].isna().all()
    assert "All 10 trials match" in run_script(tmp_path)


@pytest.mark.slow
def test_a_search_that_is_resumed_with_more_time_keeps_its_folds_and_its_starts(tmp_path):
    table, config = numbers(3000, 20), DEFAULT.replace(time_budget=0.5)
    first = run_automl_search(table, config)
    resumed = run_automl_search(table, config.replace(time_budget=600, n_trials=8), resume=first)
    assert resumed.config.cv == first.config.cv == 1 and resumed.trials[: len(first.trials)] == first.trials
    save_results(resumed, tmp_path)
    assert "All 8 trials match" in run_script(tmp_path)


def test_the_default_number_of_trials_shrinks_for_a_large_table_unless_it_is_given():
    large = numbers(60_000, 80)
    assert prepare(mixed_table(), DEFAULT).config.n_trials == 50
    assert prepare(large, BOOSTING).config.n_trials < 30
    assert prepare(large, BOOSTING.replace(n_trials=50)).config.n_trials == 50


@pytest.mark.slow
@pytest.mark.parametrize("model", ["auto", "RandomForestClassifier"])
def test_a_very_short_time_budget_goes_to_the_trials(model):
    result = run_automl_search(mixed_table("classes"), DEFAULT.replace(model_name=model, time_budget=0.01))
    assert "untuned_skipped" in notices(result) and result.history.references.untuned == []
    assert result.test_score > result.history.held_out.baseline


class EveryTrial:
    def propose(self, trials):
        return [Member(trial.number, 1 / len(trials), "") for trial in trials] if len(trials) > 1 else []


def deadline_after(trial_seconds, spent):
    """With a budget of 10,000 s, where fitting a trial again takes as long as the trial did. The first is the best."""
    journal = Journal(prepare(numbers(100), RIDGE.replace(time_budget=10_000)).opening_events())
    deadline = Deadline(journal.history, lambda: 0.0, Overheads(spent, sum), EveryTrial(), is_replay=False)
    for number, seconds in enumerate(trial_seconds):
        journal.record(Trial(number, "complete", {}, -number, [-number], wall_seconds=seconds))
        deadline.note_last_trial()
    return deadline


def test_time_is_kept_back_for_the_likely_ensemble_or_for_a_slower_trial_that_is_running():
    deadline = deadline_after([1000, 500, 2000], spent=4000)
    assert deadline.spare_seconds() == pytest.approx(10_000 - 4000 - 3500, abs=100)
    assert deadline.spare_seconds(running_seconds=7000) < 0


@pytest.mark.parametrize(("spent", "members"), [(4000, [0, 1, 2]), (8000, [0, 1]), (9900, [])])
def test_the_last_ensemble_leaves_out_members_that_there_is_no_time_to_fit(spent, members):
    ensemble = deadline_after([1000, 500, 2000], spent).last_ensemble(is_stopped=False)
    assert [member.trial for member in ensemble] == members


@pytest.mark.slow
def test_with_one_validation_split_only_a_real_drop_on_the_test_rows_is_warned_of():
    table, config = numbers(500).drop(columns="x1"), RIDGE.replace(cv=1, n_trials=1, split="shuffle")
    results = [run_automl_search(table, config.replace(seed=seed)) for seed in range(12)]
    assert sum(result.test_score < 0.97 * result.best_score for result in results) >= 3
    assert sum("test_far_below" in notices(result) for result in results) <= 1
    table = numbers(500)
    table.loc[results[0].test_rows, "y"] += 3
    assert "test_far_below" in notices(run_automl_search(table, config))
