"""Race engines, their settings or models against each other, from Python."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import pandas as pd

from bayesoptuna.automl.comparison_plan import (
    DEFAULT_REPEATS,
    RUNS_AT_ONCE,
    ComparisonRun,
    EngineChoice,
    contestants_for,
    plan_comparison,
    seed_of_repeat,
)
from bayesoptuna.automl.pipeline_search import PipelineSearch
from bayesoptuna.automl.problem import prepare
from bayesoptuna.common.errors import SearchFailedError
from bayesoptuna.core.config import AutoMLConfig
from bayesoptuna.core.trial import Trial, differences, load_trials
from bayesoptuna.results.analysis.comparison import Comparison, Entry
from bayesoptuna.results.export.comparison import save_comparison_workbook
from bayesoptuna.results.export.repro import recorded_trials_path
from bayesoptuna.search.execution.factory import start_workers
from bayesoptuna.search.journal import Journal
from bayesoptuna.workspace.comparison_store import Comparisons
from bayesoptuna.workspace.store import Workspace, new_id
from bayesoptuna.workspace.stored_journal import Folder, StoredJournal


def compare(
    table: pd.DataFrame,
    config: AutoMLConfig,
    engines: Sequence[EngineChoice] = (),
    models: Sequence[str] = (),
    repeats: int = DEFAULT_REPEATS,
    *,
    on_trial: Callable[[ComparisonRun, Trial], object] | None = None,
    workspace: Folder | None = None,
    name: str | None = None,
) -> Comparison:
    """Run every engine on every model, `repeats` times, with the table, metric and budget of `config`.

    An engine is a name or a dict such as {"engine": "bayes_gp", "acquisition": "ucb"}. Ctrl-C stops them all.
    """
    comparison_runs = list(plan_comparison(table, config, contestants_for(config, engines, models), repeats))
    return run_comparison_runs(comparison_runs, on_trial, workspace, name)


def run_comparison_runs(
    comparison_runs: Sequence[ComparisonRun],
    on_trial: Callable[[ComparisonRun, Trial], object] | None = None,
    workspace: Folder | None = None,
    name: str | None = None,
    replays: Sequence[Sequence[Trial]] = (),
) -> Comparison:
    start_workers(comparison_runs[0].problem.config.n_jobs, comparison_runs[0].problem.config.scheduler)
    one_at_a_time = threading.Lock()

    def report(comparison_run: ComparisonRun, trial: Trial) -> None:
        if on_trial:
            with one_at_a_time:
                on_trial(comparison_run, trial)

    def run(comparison_run: ComparisonRun, journal: Journal, replay: Sequence[Trial]) -> None:
        journal.subscribe(partial(report, comparison_run), None)
        # One contestant's failure is a result, which the comparison shows.
        with suppress(SearchFailedError):
            PipelineSearch(comparison_run.problem, journal).run(replay)

    with _journals(comparison_runs, workspace, name) as journals, ThreadPoolExecutor(RUNS_AT_ONCE) as threads:
        running = [
            threads.submit(run, *work)
            for work in zip(comparison_runs, journals, replays or [()] * len(comparison_runs), strict=True)
        ]
        with suppress(KeyboardInterrupt):
            wait(running, return_when="FIRST_EXCEPTION")
        for journal in journals:
            journal.stop.set()
        for search in running:
            search.result()
    entries = [
        Entry(comparison_run.label, comparison_run.repeat, journal.history)
        for comparison_run, journal in zip(comparison_runs, journals, strict=True)
    ]
    if not any(entry.history.best for entry in entries):
        raise SearchFailedError(
            entries[0].history.status.reason or "The comparison was stopped before any trial was complete."
        )
    return Comparison(entries, is_race=True, source_table=comparison_runs[0].problem.table)


@contextmanager
def _journals(
    comparison_runs: Sequence[ComparisonRun], folder: Folder | None, name: str | None
) -> Iterator[list[Journal]]:
    if folder is None:
        yield [Journal(comparison_run.problem.opening_events()) for comparison_run in comparison_runs]
        return
    workspace, run_ids, first = (
        Workspace(folder),
        [new_id() for _ in comparison_runs],
        comparison_runs[0].problem,
    )
    with ExitStack() as locks:
        for run_id in run_ids:
            locks.enter_context(workspace.owning(run_id))
        stored, options = workspace.tables.add_frame(first.table)
        title = name or f"{first.config.target} compared"
        Comparisons(workspace).create_race(title, comparison_runs, "caller", stored.id, options, run_ids)
        yield [StoredJournal(workspace, run_id) for run_id in run_ids]


def repeat_comparison(
    table: pd.DataFrame, configs: Mapping[str, AutoMLConfig], repeats: int, recorded: Path, folder: Path
) -> tuple[Comparison, list[str]]:
    """For repro scripts: run a saved race again, write its workbook in `folder`, and list any trials that differ."""
    comparison_runs, replays = [], []
    for repeat in range(repeats):
        for place, (label, config) in enumerate(configs.items()):
            comparison_runs.append(
                ComparisonRun(
                    label, repeat, prepare(table, config.replace(seed=seed_of_repeat(config, repeat)))
                )
            )
            replays.append(load_trials(recorded_trials_path(recorded, place, repeat)))
    comparison = run_comparison_runs(comparison_runs, replays=replays)
    save_comparison_workbook(comparison, folder)
    return comparison, [
        f"in {entry.label}, repeat {entry.repeat + 1}, {difference}"
        for entry, replay in zip(comparison.entries, replays, strict=True)
        if replay
        for difference in differences(replay, entry.history.trials)
    ]
