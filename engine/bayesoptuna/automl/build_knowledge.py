"""Builds a knowledge base by scoring pipelines (a feature step and a model) on a folder of tables."""

import csv
import itertools
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesoptuna.automl.metalearning.knowledge_base import (
    CREDITS,
    METRICS,
    SCORE_COLUMNS,
    SCORES_FILE,
    TABLES_FILE,
)
from bayesoptuna.automl.metalearning.meta_features import FEATURES
from bayesoptuna.automl.metalearning.warm_start import learn_order
from bayesoptuna.automl.prepare import prepare
from bayesoptuna.automl.problem import Problem
from bayesoptuna.automl.shortlist import meta_features_of
from bayesoptuna.common.errors import InputError
from bayesoptuna.common.formatting import format_settings
from bayesoptuna.core.config import AutoMLConfig
from bayesoptuna.core.suggestion import Suggestion
from bayesoptuna.data.dataset import build_dataset
from bayesoptuna.data.io import read_table
from bayesoptuna.data.typed_table import type_table
from bayesoptuna.models.feature_steps import NO_STEP
from bayesoptuna.models.pipeline_space import split_pipeline_name
from bayesoptuna.models.registry import models_for
from bayesoptuna.search.execution.local import shared_pool
from bayesoptuna.search.running_trial import RunningTrial
from bayesoptuna.space import PIPELINE, Params

FOLDS = 3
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
        for row in _measured(problem, wanted, limits.seconds):
            scores.add({"table": entry["name"], **row})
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
    config = AutoMLConfig(
        target=table.columns[-1], engine="random", task_type=entry.get("task") or None, cv=FOLDS, test_size=0
    )
    task = build_dataset(type_table(table), config, None).target.task_type
    # Any model will do, since every problem's pipeline space can build them all.
    return prepare(
        table, config.replace(task_type=task, model_name=models_for(task)[0].name, metric=METRICS[task])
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


def _measured(problem: Problem, wanted: list[tuple[str, Params]], seconds: float) -> Iterator[Params]:
    """Score each wanted pipeline, yielding its row of the scores file."""
    with closing(shared_pool().open_executor(problem.objective(), None)) as executor:
        waiting: deque[tuple[str, Params, RunningTrial[Any]]] = deque()
        for number, (pipeline_name, settings) in enumerate(wanted):
            builder = problem.setup.pipeline_space.builder(pipeline_name)
            # Stopping a fit means killing its worker, so a fit that is sure to time out is not started.
            if FOLDS * builder.typical_work() / 1e6 < 4 * seconds:
                point = Suggestion({PIPELINE: pipeline_name, **builder.start(settings)})
                waiting.append(
                    (pipeline_name, settings, RunningTrial(executor, number, point, FOLDS, seconds))
                )
            while len(waiting) > (IN_FLIGHT if number + 1 < len(wanted) else 0):
                pipeline_name, settings, attempt = waiting.popleft()
                trial = attempt.wait().trial()
                yield {
                    "pipeline": pipeline_name,
                    "settings": format_settings(settings, exact=True),
                    "state": trial.failure or trial.state,
                    "score": None if trial.score is None else f"{trial.score:.4g}",
                    "seconds": f"{trial.cpu_seconds / FOLDS:.2g}",
                }


class _CsvFile:
    """A CSV file that grows by whole rows."""

    def __init__(self, path: Path, columns: list[str]) -> None:
        self._path, self._columns = path, columns
        self.rows = list(csv.DictReader(path.read_text("utf-8").splitlines())) if path.exists() else []

    def add(self, row: Params) -> None:
        with self._path.open("a", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, self._columns, extrasaction="ignore", lineterminator="\n")
            if not file.tell():
                writer.writeheader()
            writer.writerow(row)
