import json
import shutil
import subprocess
import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bayesoptuna import (
    AutoMLConfig,
    InputError,
    Trial,
    compare,
    read_table,
    run_automl_search,
    save_comparison,
)
from bayesoptuna.automl.comparison_plan import contestants_for
from bayesoptuna.automl.prepare import prepare
from bayesoptuna.core.events import Confirmation, StateChange
from bayesoptuna.core.goal import Goal
from bayesoptuna.core.history import History
from bayesoptuna.results.analysis.comparability import split_kind
from bayesoptuna.results.analysis.comparison import Comparison, Entry
from bayesoptuna.results.analysis.curves import best_so_far_band
from bayesoptuna.results.analysis.methods_text import comparison_methods, run_methods
from bayesoptuna.results.analysis.significance import judge
from bayesoptuna.search.reevaluation import unconfirmed
from bayesoptuna.workspace.comparison_store import Comparisons
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard.pages import comparison as comparison_page
from samples import ROOT, mixed_table, read_sheet, run_script

pytestmark = pytest.mark.slow

CONFIG = AutoMLConfig(target="y", model_name="SVR", n_trials=8, cv=3)


@pytest.fixture(scope="module")
def race():
    return compare(mixed_table("amount"), CONFIG, ["optuna", "bayes_gp:acquisition=ucb", "grid"], repeats=3)


def test_a_race_shows_no_warning_and_leaves_the_callers_filters_alone():
    with warnings.catch_warnings(record=True, action="always") as caught:
        filters = list(warnings.filters)
        compare(mixed_table("amount"), CONFIG.replace(n_trials=2), ["optuna"], repeats=6)
        assert warnings.filters == filters
    assert [each for each in caught if each.category is not ResourceWarning] == []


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
    assert verdict.winner is None and verdict.sentence.endswith("'a' and 'b' are tied.")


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
    band = best_so_far_band(repeats, Goal(), by_time=False)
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


def visits(rows=120):
    """`clinic` is `site` by another name, and `hour` is in the order of `day`. Most rows have twins in `a` and `b`."""
    rng, row = np.random.default_rng(0), np.arange(rows)
    table = pd.DataFrame(
        {"a": rng.integers(0, 9, rows), "b": rng.integers(0, 6, rows), "c": rng.normal(size=rows)}
    )
    table = table.assign(site=row % 7, clinic=100 + row % 7, day=row, hour=24 * row)
    return table.assign(y=table["a"] + table["b"] + rng.normal(size=rows))


def scored(table=None, release=None, fresh=None, **settings):
    """A real plan, with made-up scores on its fresh folds, as `release` would have stored it."""
    config = AutoMLConfig(**{"target": "y", "model_name": "Ridge", "engine": "random"} | settings)
    problem = prepare(visits() if table is None else table, config)
    plan = problem.opening_events()[0]
    if release:
        versions = plan.versions | {"bayesoptuna": release}
        plan = replace(plan, versions=versions, data=replace(plan.data, split_checksum=""))
    if fresh is None:
        fresh = np.random.default_rng(config.n_trials).random(problem.objective(fresh_rounds=2).task_count)
    return with_scores(plan, fresh)


def with_scores(plan, fresh):
    return History(
        [plan, Trial(0, "complete", {}, 0.5), Confirmation(0, {}, list(fresh)), StateChange("complete")]
    )


def ticked(*histories):
    return Comparison([Entry(f"run {n}", 0, history) for n, history in enumerate(histories)], is_race=False)


TIME, GROUP = {"time_column": "day"}, {"group_column": "site"}
TWINS = {"group_repeats": True, "drop": ["c", "site", "clinic", "day", "hour"]}


@pytest.mark.parametrize(
    ("settings", "kind"), [({}, "shuffle"), (TIME, "time"), (GROUP, "group"), (TWINS, "group")]
)
def test_the_kind_of_split_is_known_without_the_config(settings, kind):
    plan = scored(**settings).plan
    assert split_kind(replace(plan, config=CONFIG)) == kind
    assert split_kind(scored(mixed_table(), model_name="SVC").plan) == "shuffle"


@pytest.mark.parametrize(
    ("first", "second", "release", "is_alike"),
    [
        (TWINS, TWINS | {"drop": [*TWINS["drop"], "b"]}, None, False),
        (TWINS, TWINS | {"drop": [*TWINS["drop"], "b"]}, "0.1.0", False),
        (TWINS, TWINS | {"drop": TWINS["drop"][::-1]}, "0.1.0", True),
        ({}, {"seed": 1}, None, False),
        ({}, {"seed": 1}, "0.1.0", False),
        ({}, {"drop": ["b"]}, "0.1.0", True),
        ({}, {"test_size": 0.199}, None, True),
        (GROUP, {"group_column": "clinic"}, None, True),
        (GROUP, GROUP | {"group_repeats": True}, None, True),
        (TIME, {"time_column": "hour", "seed": 9}, None, True),
        (TIME, TIME | {"seed": 9}, "0.1.0", True),
        (TIME, TIME | {"test_size": 0.3}, "0.1.0", False),
    ],
)
def test_scores_are_compared_only_on_the_same_rows(first, second, release, is_alike):
    splits = [prepare(visits(), CONFIG.replace(cv=5, **each)).dataset.split for each in (first, second)]
    rows = [
        [split.train[fold].tolist() for n in range(3) for _, fold in split.folding(n)] for split in splits
    ]
    assert (rows[0] == rows[1]) == is_alike
    found = ticked(
        scored(release=release, **first), scored(release=release, n_trials=7, engine="optuna", **second)
    )
    assert bool(found.verdict.leads) == is_alike
    assert ("differ in their folds" in found.verdict.sentence) != is_alike
    assert found.table["trials_to_random"].notna().tolist() == [True, is_alike]


def test_the_same_folds_by_chance_do_not_make_the_fresh_folds_the_same():
    table, settings = visits().assign(site=np.arange(120) % 4), GROUP | {"cv": 2, "test_size": 0}

    def folds(seed, number):
        split = prepare(table, CONFIG.replace(seed=seed, **settings)).dataset.split
        return [rows.tolist() for _, rows in split.folding(number)]

    seed = next(n for n in range(1, 99) if folds(n, 0) == folds(0, 0) and folds(n, 1) != folds(0, 1))
    found = ticked(scored(table, **settings), scored(table, seed=seed, engine="optuna", **settings))
    assert "but not the fresh folds" in found.verdict.sentence and not found.verdict.leads
    assert found.table["trials_to_random"].tolist() == [1, 1]


@pytest.mark.parametrize(("metric", "is_alike"), [("accuracy", True), ("f1", False)])
def test_the_positive_class_matters_only_to_a_metric_that_uses_it(metric, is_alike):
    settings = {"table": mixed_table("binary"), "model_name": "SVC", "metric": metric}
    found = ticked(*(scored(positive_class=label, **settings) for label in ("yes", "no")))
    assert bool(found.verdict.leads) == is_alike


def test_the_same_values_typed_differently_are_the_same_table(tmp_path):
    table, file = mixed_table("amount"), tmp_path / "t.csv"
    table.to_csv(file, index=False)
    tables = [
        read_table(file),
        read_table(file, column_types={"count": "category"}),
        read_table(file).astype({"count": float}),
        read_table(file).assign(size=lambda t: t["size"] + 1),
    ]
    config = CONFIG.replace(n_trials=1, confirm_top=1)
    first, *others = (run_automl_search(each, config, workspace=tmp_path / "w").run_id for each in tables)
    comparisons = Comparisons(Workspace(tmp_path / "w"))
    found = [comparisons.load(comparisons.get(comparisons.select([first, other]))) for other in others]
    assert [bool(each.verdict.leads) for each in found] == [True, True, False]
    assert "differ in their data" in found[2].verdict.sentence


def test_scores_of_two_releases_are_never_mixed(tmp_path):
    shutil.unpack_archive(ROOT / "tests" / "releases" / "release_0.1.0.zip", tmp_path)
    workspace = Workspace(tmp_path / "workspace")
    runs, comparisons = {run.name: run.id for run in workspace.runs()}, Comparisons(workspace)
    config = AutoMLConfig(target="y", model_name="LogisticRegression", n_trials=1, confirm_top=1)
    new = run_automl_search(read_table(tmp_path / "visits.csv"), config, workspace=workspace.path).run_id
    for other, words in ((new, "different releases (0.1.0 and"), (runs["boosted"], "made by release 0.1.0")):
        stored = comparisons.get(comparisons.select([runs["linear"], other]))
        assert words in comparisons.load(stored).verdict.sentence
        assert comparisons.load(stored).is_settled
    assert workspace.commands.runs_waiting_for("confirm") == []
    assert unconfirmed(workspace.history(runs["linear"]), 1) == []


@pytest.mark.parametrize("repeats", [1, 2, 4, 5])
def test_repeats_of_one_time_split_add_no_certainty(repeats):
    """Each contestant has one point to try and no randomness, so every repeat has the same scores."""
    engines = [{"engine": "manual", "points": [{"alpha": alpha}]} for alpha in (1.0, 1.1)]
    found = compare(
        visits(), CONFIG.replace(model_name="Ridge", n_trials=1, cv=5, **TIME), engines, repeats=repeats
    )
    pair = Comparison([entry for entry in found.entries if entry.label != "random"], is_race=True)
    first, second = (np.array(entries[0].fresh_scores) for entries in pair.contestants.values())
    error = np.std(first - second, ddof=1) / 2
    (lead,) = pair.verdict.leads
    assert lead.p == pytest.approx(2 * stats.t.sf(abs(np.mean(first - second)) / error, 4), rel=1e-3)
    assert pair.verdict.winner is None
    paragraph = comparison_methods(pair)
    assert "13 fresh folds" in paragraph and "counted as 5 observations" in paragraph
    assert "t-tests over the repeats" not in paragraph
    assert ("Cochran and Cox" in paragraph) == (repeats > 1)


def test_the_interval_over_folds_and_repeats_is_cochran_and_coxs():
    rng = np.random.default_rng(1)
    leads = 2 + rng.normal(size=(3, 1)) + rng.normal(size=13)
    entries = [
        Entry(label, repeat, scored(seed=repeat, fresh=fresh, **TIME))
        for repeat in range(3)
        for label, fresh in (("a", leads[repeat]), ("b", np.zeros(13)))
    ]
    (lead,) = Comparison(entries, is_race=True).verdict.leads
    of_folds, of_repeats = leads.mean(axis=0).var(ddof=1) / 4, leads.mean(axis=1).var(ddof=1) / 3

    def reach(level):
        weighted = of_folds * stats.t.isf(level / 2, 4) + of_repeats * stats.t.isf(level / 2, 2)
        return weighted / (of_folds + of_repeats) ** 0.5

    assert (lead.low, lead.high) == pytest.approx((leads.mean() - reach(0.05), leads.mean() + reach(0.05)))
    assert reach(lead.p) == pytest.approx(leads.mean())


@pytest.mark.parametrize(
    ("settings", "units"),
    [(TIME, 120), (GROUP, 7), (GROUP | {"test_size": 0, "cv": 7}, 7), ({"test_size": 0}, 120)],
)
def test_luck_with_rows_or_groups_seldom_wins_and_a_real_lead_does(settings, units):
    problems = [prepare(visits(), CONFIG.replace(**{"cv": 5} | settings, seed=seed)) for seed in range(5)]
    plans, splits = [each.opening_events()[0] for each in problems], [each.dataset.split for each in problems]
    folds = [[split.train[rows] for n in (1, 2) for _, rows in split.folding(n)] for split in splits]
    rng = np.random.default_rng(0)

    def winner(lead):
        by_row = {"a": lead + rng.normal(size=units)[np.arange(120) % units], "b": np.zeros(120)}
        entries = [
            Entry(
                label,
                n,
                with_scores(plans[n], [scores[rows].mean() + rng.normal(0, 1e-3) for rows in folds[n]]),
            )
            for label, scores in by_row.items()
            for n in range(5)
        ]
        return Comparison(entries, is_race=True).verdict.winner

    assert np.mean([winner(0) is not None for _ in range(400)]) <= 0.06
    assert np.mean([winner(6 / units**0.5) == "a" for _ in range(100)]) >= 0.8


def test_every_ticked_run_is_a_contestant_whatever_its_name(tmp_path):
    ids = [
        run_automl_search(
            mixed_table("amount"),
            CONFIG.replace(n_trials=count, confirm_top=1),
            workspace=tmp_path,
            name=name,
        ).run_id
        for count, name in enumerate(["rf", "rf", "rf (2)"], 1)
    ]
    workspace = Workspace(tmp_path)
    comparisons = Comparisons(workspace)
    selected = comparisons.select(ids)
    assert comparisons.select(ids[::-1]) == selected != comparisons.select(ids[:2])
    as_released = "UPDATE members SET label = 'rf (2)' WHERE comparison_id = ? AND run_id = ?"
    new = comparisons.get(selected)
    workspace.database.query(as_released, selected, ids[1])
    for found in map(comparisons.load, (new, comparisons.get(selected))):
        assert dict(found.table[["label", "trials"]].values) == {"rf (1)": 1, "rf (3)": 2, "rf (2)": 3}
        assert len(found.verdict.leads) == 2


def test_ticked_runs_are_not_settled_until_their_choices_are_scored_on_fresh_folds(tmp_path):
    config = CONFIG.replace(n_trials=1)
    ids = [run_automl_search(mixed_table("amount"), config, workspace=tmp_path).run_id for _ in range(2)]
    comparisons = Comparisons(Workspace(tmp_path))
    selected = comparisons.select(ids)
    assert not comparisons.load(comparisons.get(selected)).is_settled
    page = str(comparison_page.layout(Workspace(tmp_path), selected))
    assert "It is written when every search has ended" in page and "no verdict" not in page


def test_a_race_without_a_trial_does_not_claim_to_have_tuned(race):
    entries = [replace(entry, history=History([entry.history.plan])) for entry in race.entries]
    assert comparison_methods(replace(race, entries=entries)).endswith("so nothing was tuned.")


def test_two_lists_of_points_are_two_contestants():
    engines = [{"engine": "manual", "points": [{"C": value}]} for value in (1, 2, 2)]
    found = contestants_for(CONFIG, engines, [])
    assert found == {"manual (1)": engines[0], "manual (2)": engines[1], "random": {"engine": "random"}}
