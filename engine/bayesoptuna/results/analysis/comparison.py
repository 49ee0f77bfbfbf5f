"""Compare several searches: the table of results, the settings that differ, and the verdict."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean, median
from typing import Any, Literal

import numpy as np
import pandas as pd

from bayesoptuna.common.formatting import format_list, format_number, format_settings
from bayesoptuna.core.events import ENDED_STATES, RunSpec
from bayesoptuna.core.history import History
from bayesoptuna.core.trial import Trial
from bayesoptuna.optimizers.registry import ENGINES
from bayesoptuna.results.analysis.comparability import (
    fresh_folds_of,
    metric_of,
    split_kind,
    split_of,
    target_of,
)
from bayesoptuna.results.analysis.curves import compute_seconds
from bayesoptuna.results.analysis.differences import differences
from bayesoptuna.results.analysis.score_style import ScoreStyle
from bayesoptuna.results.analysis.significance import Verdict, judge, judge_over_folds
from bayesoptuna.space import Floats

# The fresh folds come in sets, each of which scores the same rows.
FRESH_SETS = 2
# A split by time counts as at most this many observations, because neighbouring periods are correlated.
MOST_PERIODS = 5
OTHER_FRESH_FOLDS = (
    "There is no verdict: these searches share their folds, but not the fresh folds on which their best "
    "trials are scored again. Run them with the same seed and split settings."
)
SCORE_COLUMNS = ("fresh_score", "best_cv", "mean_cv", "median_cv", "test_score", "gap")
COLUMNS = {
    "label": "Contestant",
    "fresh_score": "Score on fresh folds",
    "best_cv": "Best CV score",
    "mean_cv": "Mean CV score",
    "median_cv": "Median CV score",
    "test_score": "Test score",
    "test_low": "Test 95% from",
    "test_high": "Test 95% to",
    "gap": "Best CV minus test",
    "trials": "Trials",
    "seconds": "Total time (s)",
    "seconds_per_trial": "Time a trial (s)",
    "overhead": "Optimizer's time (s)",
    "trials_to_random": "Trials to reach random",
    "seconds_to_random": "Time to reach random (s)",
    "best_params": "Best parameters",
}


@dataclass(frozen=True)
class Entry:
    """One search of a comparison.

    `untyped_checksum` is a checksum of the table's values without their types. It is set if the compared
    searches may have read the same table with different column types.
    """

    label: str
    repeat: int
    history: History
    untyped_checksum: str = ""
    table_name: str = ""

    @property
    def table_checksum(self) -> str:
        data = self.history.plan.data
        return self.untyped_checksum or (data.checksum if data else "")

    @property
    def fresh_scores(self) -> list[float]:
        """The best trial's scores on the fresh folds, or an empty list if it has none."""
        best = self.history.best
        found = self.history.confirmations.get(best.number) if best else None
        return found.scores if found else []


@dataclass(frozen=True, repr=False)
class Comparison:
    """The results of several searches and their verdict, as `compare` returns them.

    Attributes
    ----------
    table : pandas.DataFrame
        One row for each contestant, averaged over its repeats. Times are CPU seconds. The columns are:

        - `label`: the contestant.
        - `fresh_score`: the best trial's score on fresh folds, which the verdict uses.
        - `best_cv`, `mean_cv`, `median_cv`: of the complete trials' cross-validated scores.
        - `test_score`, `gap`: the score on the test rows, and `best_cv` minus that score.
        - `test_low`, `test_high`: the 95% interval of a repeat's test score.
        - `trials`, `seconds`, `seconds_per_trial`: the number of trials and their time.
        - `overhead`: the part of the time spent proposing trials.
        - `trials_to_random`, `seconds_to_random`: how long it took to match random search's final score
          (the median). It is infinite if that score was not reached, and NaN without a random search.
        - `best_params`: the parameters of the best trial in any repeat.
    verdict : Verdict
        Whether one contestant is significantly better than all the others.
    differences : dict of str to list
        Each setting in which the contestants differ, with every contestant's value.
    entries : sequence of Entry
        The searches. Each has its contestant's `label`, its `repeat` from 0, and its `history`.
    is_race : bool
        True if the searches were started together, as by `compare`. False if existing runs are compared.
    source_table : pandas.DataFrame or None
        The table that was searched, for the repro script.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from bayesoptuna import AutoMLConfig, compare
    >>> table = load_wine(as_frame=True).frame
    >>> config = AutoMLConfig(target="target", model_name="GaussianNB", n_trials=2, cv=3)
    >>> comparison = compare(table, config, ["optuna"], repeats=2)
    >>> comparison.table[["label", "trials"]]
        label  trials
    0  optuna     2.0
    1  random     2.0
    >>> comparison.differences["engine"]
    ['optuna', 'random']
    """

    entries: Sequence[Entry]
    is_race: bool
    source_table: pd.DataFrame | None = field(default=None, compare=False)

    @cached_property
    def contestants(self) -> dict[str, list[Entry]]:
        grouped: dict[str, list[Entry]] = {}
        for entry in self.entries:
            grouped.setdefault(entry.label, []).append(entry)
        return grouped

    @property
    def plan(self) -> RunSpec:
        return self.entries[0].history.plan

    @cached_property
    def colours(self) -> dict[str, str]:
        """Each contestant's colour: its engine's, or an unused one if another contestant has taken that."""
        own = {
            label: ENGINES[group[0].history.plan.config.engine].colour
            for label, group in self.contestants.items()
        }
        spare = [engine.colour for engine in ENGINES.values() if engine.colour not in own.values()]
        colours: dict[str, str] = {}
        for label, colour in own.items():
            colours[label] = spare.pop(0) if colour in colours.values() and spare else colour
        return colours

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row for each contestant, averaged over its repeats. Times are CPU seconds."""
        return pd.DataFrame(
            [self._row(label, entries) for label, entries in self.contestants.items()], columns=list(COLUMNS)
        )

    @property
    def style(self) -> ScoreStyle:
        """How pages show the scores, which keep their own signs if the metrics differ."""
        return ScoreStyle("Score", False) if "metric" in self.differences else ScoreStyle.of(self.plan)

    @property
    def is_settled(self) -> bool:
        """Whether every search has ended, and none is still to be scored on fresh folds."""
        histories = [entry.history for entry in self.entries]
        waiting = (h.needs_fresh_score and h.status.state in ("complete", "stopped") for h in histories)
        return all(history.has_ended for history in histories) and (self.is_race or not any(waiting))

    def shown_rows(self, sign: int = 1) -> list[dict[str, str]]:
        """The table as text. With a `sign` of -1, its scores are shown as errors."""
        table, ends = self.table.copy(), ["test_low", "test_high"]
        table[[*SCORE_COLUMNS, *ends]] = sign * table[[*SCORE_COLUMNS, *ends[::sign]]].to_numpy() + 0.0
        return [
            {name: _shown(name, value) for name, value in row.items()} for row in table.to_dict("records")
        ]

    @cached_property
    def differences(self) -> dict[str, list[Any]]:
        """Each setting in which the contestants differ, with every contestant's value."""
        return differences([entries[0] for entries in self.contestants.values()])

    def without_rows(self) -> Comparison:
        entries = [replace(entry, history=entry.history.without_rows()) for entry in self.entries]
        return replace(self, entries=entries, source_table=None)

    @cached_property
    def repeats(self) -> list[list[Entry]]:
        """The entries of each repeat, in the order of the contestants."""
        return [list(entries) for entries in zip(*self.contestants.values(), strict=True)]

    @property
    def test(self) -> Literal["over_repeats", "over_shuffled_folds", "over_folds"]:
        """The significance test to use. Repeats are the observations only if each has its own random test rows."""
        plans = [entries[0].history.plan for entries in self.repeats]
        if any(split_kind(plan) != "shuffle" for plan in plans):
            return "over_folds"
        if len(plans) == 1:
            return "over_shuffled_folds"
        holds_out = all(plan.data and plan.data.test_rows for plan in plans)
        return "over_repeats" if holds_out and len(set(map(split_of, plans))) == len(plans) else "over_folds"

    @property
    def fold_observations(self) -> int:
        """The number of observations that the fresh folds count as, in the test over folds."""
        folds = min(len(entry.fresh_scores) for entry in self.entries) // FRESH_SETS
        is_timed = any(split_kind(entry.history.plan) == "time" for entry in self.entries)
        return min(folds, MOST_PERIODS) if is_timed else folds

    @cached_property
    def verdict(self) -> Verdict:
        """Whether one contestant is significantly better than all the others."""
        if reason := self._reason_not_to_compare() or self._reason_for_no_scores():
            return Verdict(reason)
        verdict = self._judge()
        if len(self.repeats) > 1:
            return verdict
        caveat = " Each search ran once, so this compares the settings that they chose, not their engines."
        return replace(verdict, sentence=verdict.sentence + caveat)

    def _judge(self) -> Verdict:
        labels = list(self.contestants)
        scores = [np.array([entry.fresh_scores for entry in entries]) for entries in self.repeats]
        if self.test == "over_repeats":
            return judge(labels, np.column_stack([each.mean(axis=1) for each in scores]))
        if self.test == "over_shuffled_folds":
            return judge(labels, scores[0], overlap=1 / (getattr(self.plan.config, "full_folds", 2) - 1))
        splits: dict[Hashable, list[Floats]] = {}
        for entries, each in zip(self.repeats, scores, strict=True):
            splits.setdefault(fresh_folds_of(entries[0].history.plan), []).append(each)
        return judge_over_folds(
            labels, [np.stack(each, axis=1) for each in splits.values()], self.fold_observations
        )

    def _reason_not_to_compare(self) -> str | None:
        if len(self.contestants) < 2:
            return "There is no verdict: only one search is left."
        if any(entry.history.plan.data is None for entry in self.entries):
            return "There is no verdict: searches of Python functions may have different objectives."
        if len(releases := dict.fromkeys(entry.history.plan.release for entry in self.entries)) > 1:
            return (
                f"There is no verdict: these searches were made by different releases ({' and '.join(releases)}), "
                "whose scores cannot be compared. Run the earlier ones again."
            )
        aspects: dict[str, Callable[[Entry], Hashable]] = {
            "data": lambda entry: (entry.table_checksum, target_of(entry.history.plan)),
            "folds": lambda entry: split_of(entry.history.plan),
            "metric": lambda entry: metric_of(entry.history.plan),
        }
        if unlike := [name for name, aspect in aspects.items() if self._differ_in(aspect)]:
            return (
                f"There is no verdict: these searches differ in their {' and '.join(unlike)}, so "
                "their scores cannot be compared."
            )
        if self._differ_in(lambda entry: fresh_folds_of(entry.history.plan)):
            return OTHER_FRESH_FOLDS
        return None

    def _differ_in(self, aspect: Callable[[Entry], Hashable]) -> bool:
        return any(len(set(map(aspect, entries))) > 1 for entries in self.repeats)

    def _reason_for_no_scores(self) -> str | None:
        if any(entry.history.status.state not in ENDED_STATES for entry in self.entries):
            return "The verdict comes when every search has ended."
        if self.is_race and any(
            entry.history.status.state in ("stopped", "interrupted") for entry in self.entries
        ):
            return "There is no verdict: the race was stopped early, so the contestants did not get equal budgets."
        if unscored := dict.fromkeys(entry.label for entry in self.entries if not entry.fresh_scores):
            reason = f"There is no verdict, as there is no score on fresh folds for {format_list(unscored)}."
            if self.plan.is_of_this_release:
                return reason
            return (
                f"{reason} These searches were made by release {self.plan.release}, and this release cannot "
                "score them again. Run them again."
            )
        return OTHER_FRESH_FOLDS if self._differ_in(lambda entry: len(entry.fresh_scores)) else None

    def _row(self, label: str, entries: list[Entry]) -> dict[str, Any]:
        histories = [entry.history for entry in entries]
        chosen = [history.best for history in histories if history.best]
        best = max(chosen, key=histories[0].plan.goal.reward, default=None)
        tested = [(h.best.score, h.held_out.best) for h in histories if h.best and h.held_out]
        trials = [trial for history in histories for trial in history.trials]
        scores = [[t.score or 0.0 for t in h.trials if t.state == "complete"] for h in histories if h.best]
        seconds = sum(trial.compute_seconds for trial in trials)
        return {
            "label": label,
            "fresh_score": _mean(fmean(entry.fresh_scores) for entry in entries if entry.fresh_scores),
            "best_cv": _mean(trial.score for trial in chosen),
            "mean_cv": _mean(map(fmean, scores)),
            "median_cv": _mean(map(median, scores)),
            "test_score": _mean(test for _, test in tested),
            "test_low": _mean(h.held_out.low for h in histories if h.held_out),
            "test_high": _mean(h.held_out.high for h in histories if h.held_out),
            "gap": _mean(cv - test for cv, test in tested if cv is not None and test is not None),
            "trials": len(trials) / len(entries),
            "seconds": seconds / len(entries),
            "seconds_per_trial": seconds / len(trials) if trials else np.nan,
            "overhead": sum(trial.propose_seconds for trial in trials) / len(entries),
            **self._to_reach_random(entries),
            "best_params": best.params if best else {},
        }

    def _to_reach_random(self, entries: list[Entry]) -> dict[str, float]:
        """Return the median trials and seconds to match random search. Never matching it counts as infinity."""
        reached = []
        for entry in entries:
            if rival := self._random_search_beside(entry):
                reward, trials = entry.history.plan.goal.reward, entry.history.trials
                hits = np.flatnonzero(
                    [each.state == "complete" and reward(each) >= reward(rival) for each in trials]
                )
                reached.append(
                    (hits[0] + 1, compute_seconds(trials)[hits[0]]) if len(hits) else (np.inf, np.inf)
                )
        medians = np.median(np.array(reached), axis=0) if reached else (np.nan, np.nan)
        return {"trials_to_random": float(medians[0]), "seconds_to_random": float(medians[1])}

    def _random_search_beside(self, entry: Entry) -> Trial | None:
        """The best trial of random search on the same model, rows, folds and metric."""
        for other in self.entries:
            is_random = other.history.plan.config.engine == "random" and other.repeat == entry.repeat
            if is_random and other.history.best and _tuning_task(other) == _tuning_task(entry):
                return other.history.best
        return None

    def __repr__(self) -> str:
        return f"{self.table.drop(columns='best_params').to_string(index=False)}\n{self.verdict}"


def _tuning_task(entry: Entry) -> Hashable:
    plan = entry.history.plan
    if plan.data is None:
        return plan.direction
    model = getattr(plan.config, "model_name", None)
    return plan.release, entry.table_checksum, target_of(plan), split_of(plan), metric_of(plan), model


def _shown(column: str, value: Any) -> str:
    if isinstance(value, dict):
        return format_settings(value)
    if isinstance(value, str):
        return value
    if not np.isfinite(value):
        return "not reached" if value == np.inf else "–"
    return f"{round(value, 1):g}" if column.startswith("trials") else format_number(value)


def _mean(values: Iterable[float | None]) -> float:
    present = [value for value in values if value is not None]
    return fmean(present) if present else np.nan
