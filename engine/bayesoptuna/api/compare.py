"""Compare engines, their settings or models, from Python."""

import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import pandas as pd

from bayesoptuna.api.callers_run import Folder
from bayesoptuna.automl.comparison_plan import (
    DEFAULT_REPEATS,
    ComparisonRun,
    EngineChoice,
    contestants_for,
    plan_comparison,
    seed_of_repeat,
)
from bayesoptuna.automl.pipeline_search import PipelineSearch
from bayesoptuna.automl.prepare import prepare
from bayesoptuna.common.errors import SearchFailedError
from bayesoptuna.common.signals import ctrl_c_deferred
from bayesoptuna.core.config import AutoMLConfig
from bayesoptuna.core.trial import Trial, differences, load_trials
from bayesoptuna.results.analysis.comparison import Comparison, Entry
from bayesoptuna.results.export.comparison import save_comparison_workbook
from bayesoptuna.results.export.repro import recorded_trials_path
from bayesoptuna.search.context import RunContext
from bayesoptuna.search.execution.factory import start_workers
from bayesoptuna.search.journal import Journal
from bayesoptuna.search.scheduler import POLL_SECONDS, QueuedRun, Scheduler
from bayesoptuna.workspace.comparison_store import Comparisons
from bayesoptuna.workspace.store import Workspace, new_id
from bayesoptuna.workspace.stored_context import stored_context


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
    """Run several engines or models on one table, and test whether one is better.

    Each combination of an engine and a model is a contestant. All get the same metric and budget, and
    `time_budget` counts CPU time. Ctrl-C stops every search, and there is then no verdict.

    Parameters
    ----------
    table : pandas.DataFrame
        The features and the target.
    config : AutoMLConfig
        The settings that the contestants share.
    engines : sequence of str or dict, default=()
        Each is a name, or a dict such as {"engine": "bayes_gp", "acquisition": "ucb"}. By default, the
        engine of `config`. Random search is added, unless you compare several models with one engine.
    models : sequence of str, default=()
        The models' names. By default, the model of `config`.
    repeats : int, default=5
        How often to run each contestant, up to 200 searches in total. Repeat r, counted from 0, uses the
        seed `config.seed` + r.
    on_trial : callable, default=None
        Called as `on_trial(run, trial)` with each finished `Trial`. `run.label` and `run.repeat` say
        which search it belongs to.
    workspace : str or path-like, default=None
        A workspace folder. The comparison is recorded there and shown live in its dashboard.
    name : str, default=None
        The comparison's name in the workspace. By default, "<target> compared".

    Returns
    -------
    Comparison
        The table of results and the verdict.

    Raises
    ------
    InputError
        If there is a mistake in the table or the settings, or there is only one contestant.
    SearchFailedError
        If no search has a complete trial.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from bayesoptuna import AutoMLConfig, compare
    >>> table = load_wine(as_frame=True).frame
    >>> config = AutoMLConfig(target="target", engine="random", n_trials=2, cv=3)
    >>> comparison = compare(table, config, models=["GaussianNB", "LogisticRegression"], repeats=2)
    >>> comparison.table["label"].tolist()
    ['GaussianNB', 'LogisticRegression']
    """
    runs = list(plan_comparison(table, config, contestants_for(config, engines, models), repeats))
    return run_race(runs, on_trial, workspace, name)


def run_race(
    runs: Sequence[ComparisonRun],
    on_trial: Callable[[ComparisonRun, Trial], object] | None = None,
    workspace: Folder | None = None,
    name: str | None = None,
    replays: Sequence[Sequence[Trial]] = (),
) -> Comparison:
    """Run a comparison's planned searches in this process."""
    first, one_at_a_time = runs[0].problem, threading.Lock()
    start_workers(first.config.n_jobs, first.config.scheduler)

    def report(run: ComparisonRun, trial: Trial) -> None:
        if on_trial:
            with one_at_a_time:
                on_trial(run, trial)

    with _contexts(runs, workspace, name) as contexts:
        searches = [PipelineSearch(run.problem, context) for run, context in zip(runs, contexts, strict=True)]
        for run, search in zip(runs, searches, strict=True):
            search.journal.subscribe(partial(report, run), None)
        _run_together(searches, replays or [()] * len(runs))
    entries = [
        Entry(run.label, run.repeat, each.journal.history) for run, each in zip(runs, searches, strict=True)
    ]
    if not any(entry.history.best for entry in entries):
        raise SearchFailedError(
            entries[0].history.status.reason or "The comparison was stopped before any trial was complete."
        )
    return Comparison(entries, is_race=True, source_table=first.table)


def _run_together(searches: Sequence[PipelineSearch], replays: Sequence[Sequence[Trial]]) -> None:
    """Run the searches side by side. Ctrl-C, or an unexpected error in one, stops them all."""
    scheduler, errors = Scheduler(), list[BaseException]()
    left = {str(place): search for place, search in enumerate(searches)}

    def stop_all() -> None:
        for search in searches:
            search.context.stop.set()

    def execute(key: str) -> None:
        try:
            # One contestant's failure is a result, which the comparison shows.
            with suppress(SearchFailedError):
                searches[int(key)].run(replays[int(key)])
        except BaseException as error:
            errors.append(error)
            stop_all()

    def run_those_left() -> None:
        while left or scheduler.threads.busy():
            going = scheduler.threads.busy() | left.keys()
            queue = [QueuedRun(key, "", "queued") for key in sorted(going, key=int)]
            with ctrl_c_deferred():
                scheduler.threads.start(
                    {key: execute for key in scheduler.admit(queue) if left.pop(key, None)}
                )
            time.sleep(POLL_SECONDS)

    # The warning filters are shared. Threads that each set and restore them would leave one another's in place.
    with warnings.catch_warnings(action="ignore"):
        try:
            run_those_left()
        except KeyboardInterrupt:
            stop_all()
            run_those_left()
    if errors:
        raise errors[0]


@contextmanager
def _contexts(
    runs: Sequence[ComparisonRun], folder: Folder | None, name: str | None
) -> Iterator[list[RunContext]]:
    if folder is None:
        yield [RunContext(Journal(run.problem.opening_events())) for run in runs]
        return
    workspace, run_ids, first = Workspace(folder), [new_id() for _ in runs], runs[0].problem
    with ExitStack() as locks:
        for run_id in run_ids:
            locks.enter_context(workspace.owning(run_id))
        stored, options = workspace.tables.add_frame(first.table)
        title = name or f"{first.config.target} compared"
        Comparisons(workspace).create_race(title, runs, "caller", stored.id, options, run_ids)
        yield [stored_context(workspace, run_id) for run_id in run_ids]


def repeat_comparison(
    table: pd.DataFrame, configs: Mapping[str, AutoMLConfig], repeats: int, recorded: Path, folder: Path
) -> tuple[Comparison, list[str]]:
    """Run a saved comparison again, and list the trials that differ.

    The repro script that `save_comparison` writes calls this function.

    Parameters
    ----------
    table : pandas.DataFrame
        The table of the saved comparison.
    configs : dict of str to AutoMLConfig
        Each contestant's settings in the first repeat, by label and in the original order.
    repeats : int
        The number of repeats.
    recorded : pathlib.Path
        The `repro_inputs` folder, which holds the saved trials.
    folder : pathlib.Path
        Where to write the new workbook.

    Returns
    -------
    comparison : Comparison
        The repeated comparison.
    differences : list of str
        A description of each difference from the saved trials. It is empty if there is none.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from sklearn.datasets import load_wine
    >>> from bayesoptuna import AutoMLConfig, compare, repeat_comparison, save_comparison
    >>> table = load_wine(as_frame=True).frame
    >>> config = AutoMLConfig(target="target", model_name="GaussianNB", n_trials=2, cv=3)
    >>> comparison = compare(table, config, ["optuna"], repeats=2)
    >>> configs = {name: config.replace(engine=name, confirm_top=1) for name in ("optuna", "random")}
    >>> with TemporaryDirectory() as folder:
    ...     workbook = save_comparison(comparison, folder)
    ...     recorded = Path(folder, "repro_inputs")
    ...     again, differences = repeat_comparison(table, configs, 2, recorded, Path(folder))
    >>> differences
    []
    """
    runs, replays = [], []
    for repeat in range(repeats):
        for place, (label, config) in enumerate(configs.items()):
            runs.append(
                ComparisonRun(
                    label, repeat, prepare(table, config.replace(seed=seed_of_repeat(config, repeat)))
                )
            )
            replays.append(load_trials(recorded_trials_path(recorded, place, repeat)))
    comparison = run_race(runs, replays=replays)
    save_comparison_workbook(comparison, folder)
    return comparison, [
        f"in {entry.label}, repeat {entry.repeat + 1}, {difference}"
        for entry, replay in zip(comparison.entries, replays, strict=True)
        if replay
        for difference in differences(replay, entry.history.trials)
    ]
