import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from bayesoptuna import AutoMLConfig, InputError, Trial, compare, run_automl_search, save_comparison
from bayesoptuna.analysis.curves import best_so_far_band
from bayesoptuna.analysis.methods_text import run_methods
from bayesoptuna.analysis.verdict import judge
from samples import mixed_table, read_sheet, run_script

CONFIG = AutoMLConfig(target="y", model_name="SVR", n_trials=8, cv=3)


@pytest.fixture(scope="module")
def race():
    return compare(mixed_table("amount"), CONFIG, ["optuna", "bayes_gp:acquisition=ucb", "grid"], repeats=3)


def test_each_entry_is_the_search_that_would_run_alone(race):
    assert list(race.contestants) == ["optuna", "bayes_gp acquisition=ucb", "grid", "random"]
    alone = run_automl_search(
        mixed_table("amount"), CONFIG.replace(engine="bayes_gp", acquisition="ucb", seed=2)
    )
    assert race.contestants["bayes_gp acquisition=ucb"][2].history.trials == alone.trials
    for repeat in range(3):
        assert (
            len({tuple(entries[repeat].history.references.untuned) for entries in race.contestants.values()})
            == 1
        )


def test_the_table_agrees_with_the_trials(race):
    row = race.table.set_index("label").loc["optuna"]
    ours, random = ([entry.history for entry in race.contestants[label]] for label in ("optuna", "random"))
    assert row["best_cv"] == pytest.approx(np.mean([max(t.score for t in h.trials) for h in ours]))
    assert row["median_cv"] == pytest.approx(np.mean([np.median([t.score for t in h.trials]) for h in ours]))
    assert row["gap"] == pytest.approx(row["best_cv"] - np.mean([h.held_out.best for h in ours]))
    assert row["seconds"] == pytest.approx(
        sum(t.cpu_seconds + t.propose_seconds for h in ours for t in h.trials) / 3
    )
    reached = [
        next((t.number + 1 for t in h.trials if t.score >= r.best.score), np.inf)
        for h, r in zip(ours, random, strict=True)
    ]
    assert row["trials_to_random"] == np.median(reached)


def test_the_verdict_is_a_paired_t_test_of_the_fresh_scores(race):
    fresh = {label: [np.mean(e.fresh_scores) for e in entries] for label, entries in race.contestants.items()}
    assert race.verdict.leader == max(fresh, key=lambda label: np.mean(fresh[label]))
    for lead in race.verdict.leads:
        plain = stats.ttest_rel(fresh[race.verdict.leader], fresh[lead.rival])
        assert (lead.low, lead.high) == pytest.approx(tuple(plain.confidence_interval()))
    assert "On this table" in race.verdict.sentence


def winners(means, deviations, count=2000):
    rng, labels = np.random.default_rng(0), list("abcde"[: len(means)])
    shape = (count, len(means), 5)
    scores = (
        rng.normal(size=shape) * np.array(deviations)[:, None]
        + np.array(means)[:, None]
        + rng.normal(size=(count, 1, 5))
    )
    return [judge(labels, each).winner for each in scores]


@pytest.mark.parametrize(
    ("means", "deviations"), [([0, 0], [1, 1]), ([0] * 5, [1] * 5), ([0, 0, -9, -9], [1, 1, 0.1, 0.1])]
)
def test_a_false_winner_is_rare(means, deviations):
    assert np.mean([winner is not None for winner in winners(means, deviations)]) <= 0.06


@pytest.mark.parametrize("means", [[2, 0], [2, 0, 0]])
def test_a_lead_of_two_deviations_is_usually_found(means):
    assert np.mean([winner == "a" for winner in winners(means, [0.5**0.5] * len(means))]) >= 0.8


def test_equal_scores_have_no_winner():
    verdict = judge(["a", "b"], np.add([[0.9, 0.8, 0.7]] * 2, [[1e-15], [0]]))
    assert verdict.winner is None and "no clear winner" in verdict.sentence


def test_models_are_compared_on_the_same_folds():
    config = AutoMLConfig(target="y", n_trials=4, cv=3)
    table = mixed_table("amount").assign(
        y=lambda t: np.sin(t["count"] * 2.0) + 0.1 * t["weight"].clip(upper=2)
    )
    found = compare(table, config, models=["Ridge", "GradientBoostingRegressor"], repeats=3)
    assert list(found.contestants) == ["Ridge", "GradientBoostingRegressor"]
    assert found.verdict.winner == "GradientBoostingRegressor"


def test_a_time_budget_is_each_contestants_own_compute_time():
    found = compare(
        mixed_table("amount"), CONFIG.replace(n_trials=None, time_budget=0.2), ["optuna"], repeats=2
    )
    for entry in found.entries:
        spent = np.cumsum([0, *(trial.compute_seconds for trial in entry.history.trials)])
        assert spent[-2] < 0.2 <= spent[-1]


def test_the_band_is_the_median_of_the_best_so_far():
    scores = [[1, 3, 2, 6], [2, 2, 5, 4], [None, 4, 4, 4]]
    repeats = [[Trial(n, "complete" if s else "failed", {}, s) for n, s in enumerate(row)] for row in scores]
    band = best_so_far_band(repeats, 1, by_time=False)
    assert (list(band.x), list(band.median), list(band.high)) == ([0, 1, 2, 3], [1, 3, 4, 5], [2, 4, 5, 6])


def test_the_export_has_the_table_the_curves_the_methods_and_a_script(race, tmp_path):
    workbook = save_comparison(race, tmp_path)
    assert list(read_sheet(workbook, "Results")["Best CV score"]) == pytest.approx(
        list(race.table["best_cv"])
    )
    paragraph = read_sheet(workbook, "Methods", header=None).iloc[0, 0]
    for words in ("upper confidence bound (κ = 2)", "3 shuffled folds", "run 3 times", race.verdict.sentence):
        assert words in paragraph
    assert len(list(tmp_path.glob("plots/*.png"))) == 2
    printed = run_script(tmp_path)
    assert "All trials match" in printed and race.verdict.sentence in printed


def test_a_runs_methods_paragraph_follows_its_settings():
    config = CONFIG.replace(engine="genetic", standardize=False, test_size=0.3, seed=4)
    paragraph = run_methods(run_automl_search(mixed_table("amount"), config).history)
    for words in (
        "a genetic algorithm in 8 trials",
        "45 were held out",
        "seed 4",
        "mean r2 over 3 shuffled folds",
    ):
        assert words in paragraph
    assert "standardized" not in paragraph


def test_the_command_agrees_with_the_api(race, tmp_path):
    mixed_table("amount").to_csv(tmp_path / "t.csv", index=False)
    line = "compare t.csv --target y --model SVR --engines optuna,bayes_gp:acquisition=ucb,grid"
    line += " --repeats 3 --trials 8 --cv 3"
    command = [Path(sys.executable).with_name("bayesoptuna"), *line.split(), "--json"]
    printed = json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True).stdout)
    assert printed["verdict"] == race.verdict.sentence
    assert [row["fresh_score"] for row in printed["table"]] == list(race.table["fresh_score"])


@pytest.mark.parametrize(
    ("engines", "repeats", "words"),
    [
        (["random"], 5, "besides random search"),
        (["optuna:seed=3"], 5, "not in 'seed'"),
        (["optuna"], 0, "from 1 to 100"),
    ],
)
def test_an_unfair_or_empty_race_is_refused(engines, repeats, words):
    with pytest.raises(InputError, match=words):
        compare(mixed_table("amount"), CONFIG, engines, repeats=repeats)
