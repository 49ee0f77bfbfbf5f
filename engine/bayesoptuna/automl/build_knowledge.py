"""Builds a knowledge base by scoring pipelines (a feature step and a model) on a folder of tables."""

import csv
import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesoptuna.automl.metalearning.candidates import FEWEST_ROUNDS
from bayesoptuna.automl.metalearning.knowledge_base import (
    CREDITS,
    METRICS,
    SCORE_COLUMNS,
    SCORES_FILE,
    TABLES_FILE,
)
from bayesoptuna.automl.metalearning.meta_features import FEATURES
from bayesoptuna.automl.metalearning.portfolio import PORTFOLIO_COLUMNS, PORTFOLIO_FILE, error_rows
from bayesoptuna.automl.metalearning.warm_start import learn_order
from bayesoptuna.automl.prepare import build_problem
from bayesoptuna.automl.prepared_table import prepare_table
from bayesoptuna.automl.problem import Problem
from bayesoptuna.automl.shortlist import meta_features_of
from bayesoptuna.common.errors import InputError
from bayesoptuna.common.formatting import format_settings
from bayesoptuna.core.config import AutoMLConfig
from bayesoptuna.core.suggestion import Suggestion
from bayesoptuna.data.io import read_table
from bayesoptuna.models.feature_steps import NO_STEP
from bayesoptuna.models.pipeline_space import split_pipeline_name
from bayesoptuna.models.registry import default_booster
from bayesoptuna.optimizers.sweeps import coarse_sizes
from bayesoptuna.search.execution.base import JobQueue
from bayesoptuna.search.execution.local import shared_pool
from bayesoptuna.search.running_trial import RunningTrial
from bayesoptuna.space import PIPELINE, Params

# From `LONG` rows on, two folds are enough to rank the pipelines.
FOLDS, FEWER_FOLDS, LONG = 3, 2, 1000
# The portfolio's candidates are sized as for a search with this time budget.
PORTFOLIO_SECONDS = 5
IN_FLIGHT = 4


@dataclass(frozen=True)
class Limits:
    """Bounds on how much is measured on each table.

    `rows` is the largest sample, and `seconds` the time limit for all folds of one pipeline. `share` is the fraction
    of the pipelines with a feature step that are measured.
    """

    rows: int
    seconds: float
    share: float


def build_knowledge_base(
    folder: Path, out: Path, leave_out: list[str], limits: Limits, say: Callable[[str], None]
) -> None:
    """Measure the tables in `folder` and write the knowledge base to `out`.

    Scores that `out` already holds are kept, so a later call with a larger `share` only adds to them.
    """
    entries = [entry for entry in _entries(folder) if not {entry["name"], entry["family"]} & set(leave_out)]
    out.mkdir(parents=True, exist_ok=True)
    tables, scores = (
        _CsvFile(out / TABLES_FILE, ["name", "task", *CREDITS, *FEATURES]),
        _CsvFile(out / SCORES_FILE, SCORE_COLUMNS),
    )
    errors = _CsvFile(out / PORTFOLIO_FILE, PORTFOLIO_COLUMNS)
    done = {(row["table"], row["pipeline"], row["settings"]) for row in scores.rows}
    for place, entry in enumerate(entries, start=1):
        try:
            table = read_table(entry["path"])
            whole = _problem(table, entry)
            problem = whole
            if len(table) > limits.rows:
                problem = _problem(
                    table.sample(limits.rows, random_state=0),
                    entry | {"task": whole.dataset.target.task_type},
                )
        except InputError as error:
            say(f"{entry['name']} is left out. {error}")
            continue
        if all(row["name"] != entry["name"] for row in tables.rows):
            tables.add({**entry, "task": whole.dataset.target.task_type, **meta_features_of(whole.setup)})
        wanted = [
            found
            for found in _wanted(problem, entry["name"], limits.share)
            if (entry["name"], found[0], format_settings(found[1], exact=True)) not in done
        ]
        with closing(shared_pool().open_executor(problem.objective(), None)) as executor:
            for row in _scores(problem, executor, wanted, limits.seconds):
                scores.add({"table": entry["name"], **row})
            if all(row["table"] != entry["name"] for row in errors.rows):
                errors.add(*({"table": entry["name"], **row} for row in _errors(problem, executor)))
        say(f"{place} of {len(entries)}: {entry['name']}, {len(wanted)} measured")
    if not (out / SCORES_FILE).exists():
        raise InputError(f"{folder} holds no table that could be measured.")
    learn_order(out)


def _entries(folder: Path) -> list[dict[str, str]]:
    """Each table's name and path, with its row of `index.csv` if the folder has one."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    index = {row["name"]: row for row in _CsvFile(folder / "index.csv", []).rows}
    files = {
        path.name.split(".")[0]: path
        for path in sorted(folder.iterdir())
        if path.is_file() and path.name != "index.csv"
    }
    return [
        {"name": name, "family": name, **index.get(name, {}), "path": str(path)}
        for name, path in files.items()
        if name
    ]


def _problem(table: pd.DataFrame, entry: dict[str, str]) -> Problem:
    folds = FOLDS if len(table) < LONG else FEWER_FOLDS
    config = AutoMLConfig(
        target=table.columns[-1], engine="random", task_type=entry.get("task") or None, cv=folds, test_size=0
    )
    prepared = prepare_table(table, config)
    task = prepared.dataset.target.task_type
    # Any list will do, since every problem's pipeline space can build them all.
    return build_problem(
        prepared, config.replace(pipelines=[default_booster(task).name], metric=METRICS[task])
    )


def _wanted(problem: Problem, name: str, share: float) -> Iterator[tuple[str, Params]]:
    """The pipelines and settings to measure on the table called `name`.

    Each model alone gets all its trial settings. A sample of the pipelines with a feature step get only the first.
    """
    pipeline_names = list(problem.setup.pipeline_space.possible_pipelines())
    draws = np.random.default_rng(list(name.encode())).random(len(pipeline_names))
    # Sorted by feature step, so that a worker can reuse the step's output.
    for pipeline_name, draw in sorted(zip(pipeline_names, draws, strict=True)):
        settings = problem.setup.pipeline_space.builder(pipeline_name).chosen.family.start_candidates
        if split_pipeline_name(pipeline_name)[0] == NO_STEP:
            yield from zip(itertools.repeat(pipeline_name), settings)
        elif draw < share:
            yield pipeline_name, settings[0]


def _scores(
    problem: Problem, executor: JobQueue[Any], wanted: list[tuple[str, Params]], seconds: float
) -> Iterator[Params]:
    """Score each wanted pipeline, yielding its row of the scores file."""
    builder, folds = problem.setup.pipeline_space.builder, problem.dataset.split.cv
    # Stopping a fit means killing its worker, so a fit that is sure to time out is not started.
    wanted = [each for each in wanted if folds * builder(each[0]).typical_work() / 1e6 < 4 * seconds]
    points = (Suggestion({PIPELINE: name, **builder(name).start(settings)}) for name, settings in wanted)
    for (name, settings), done in zip(wanted, _run(executor, points, folds, seconds), strict=True):
        trial = done.trial()
        yield {
            "pipeline": name,
            "settings": format_settings(settings, exact=True),
            "state": trial.failure or trial.state,
            "score": None if trial.score is None else f"{trial.score:.4g}",
            "seconds": f"{trial.cpu_seconds / folds:.2g}",
        }


def _errors(problem: Problem, executor: JobQueue[Any]) -> Iterator[Params]:
    """Score the portfolio's candidates, yielding each one's row of the portfolio file."""
    points = {name: point for name, point in problem.setup.candidates(PORTFOLIO_SECONDS).items() if point}
    scoring, folds = problem.scoring(), problem.dataset.split.cv
    truth = np.concatenate([fold.values for fold in scoring.truths])
    truth = np.eye(len(scoring.labels))[truth] if len(scoring.labels) else truth
    errors, seconds = {}, {}
    suggestions = (_as_searched(problem, point) for point in points.values())
    for name, done in zip(points, _run(executor, suggestions, folds, 4 * PORTFOLIO_SECONDS), strict=True):
        if (trial := done.trial()).state == "complete":
            errors[name] = np.concatenate([output.values for output in done.outputs()]) - truth
            seconds[name] = f"{trial.cpu_seconds / folds:.2g}"
    for name, products in error_rows(errors, truth - truth.mean(axis=0)).items() if errors else ():
        yield {"start": name, "seconds": seconds[name], "products": products}


def _as_searched(problem: Problem, point: Params) -> Suggestion:
    """The point with only the parameters that a search has, and with its best number of rounds or trees left open."""
    pipelines = problem.setup.pipeline_space
    searched = {spec.name for spec in pipelines.space([point[PIPELINE]])}
    params = {name: value for name, value in point.items() if name in searched}
    prefix = pipelines.builder_for(params).hints(params, {}).prefix
    return Suggestion(params, {prefix: coarse_sizes(FEWEST_ROUNDS, params[prefix])} if prefix else {})


def _run(
    executor: JobQueue[Any], points: Iterable[Suggestion], folds: int, seconds: float
) -> Iterator[RunningTrial[Any]]:
    """Yield each point's trial when it has ended. A few run at once."""
    waiting: deque[RunningTrial[Any]] = deque()
    for number, point in enumerate(points):
        waiting.append(RunningTrial(executor, number, point, folds, seconds))
        if len(waiting) > IN_FLIGHT:
            yield waiting.popleft().wait()
    yield from (running.wait() for running in waiting)


class _CsvFile:
    """A CSV file that grows by whole rows."""

    def __init__(self, path: Path, columns: list[str]) -> None:
        self._path, self._columns = path, columns
        self.rows = list(csv.DictReader(path.read_text("utf-8").splitlines())) if path.exists() else []

    def add(self, *rows: Params) -> None:
        with self._path.open("a", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, self._columns, extrasaction="ignore", lineterminator="\n")
            if not file.tell():
                writer.writeheader()
            writer.writerows(rows)
