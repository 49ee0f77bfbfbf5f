"""The form's values, and the search or race that they stand for."""

import itertools
from dataclasses import dataclass
from typing import Any

import pandas as pd
from dash import Output

from bayesoptuna.config import AutoMLConfig
from bayesoptuna.errors import InputError
from bayesoptuna.models.harmless import check_harmless
from bayesoptuna.models.steps import NO_STEP
from bayesoptuna.optimizers.engines import engines_that_take_priors, find_engine
from bayesoptuna.prior import parse_prior
from bayesoptuna.problem import Problem, prepare
from bayesoptuna.race import DEFAULT_REPEATS, Contestant, Heat, line_up, plan_heats
from bayesoptuna.tables.source import ReadOptions
from bayesoptuna.text import spelt_settings
from bayesoptuna.typed_text import parse_settings, parse_value
from bayesoptuna.workspace.run import Run
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard.pages.new_search import space_rows

Values = dict[str, Any]

# Each is the name of a setting, and `field_id` of it is its input on the page.
READ_FIELDS = ("sheet", "header_row", "encoding", "separator", "decimal", "day_first", "missing")
READ_SWITCHES = ("keep_all_rows", "keep_sentinels")
PIPELINE_EDITS = ("add_pipelines", "strike_pipelines")
CONFIG_FIELDS = (
    "feature_step",
    "early_stop",
    *(
        "target",
        "task_type",
        "metric",
        "n_trials",
        "time_budget",
        "patience",
        "positive_class",
        "cv",
        "test_size",
    ),
    *(
        "seed",
        "trial_timeout",
        "group_column",
        "time_column",
        "parallel_trials",
        "confirm_top",
        "grid_points",
    ),
)
CONFIG_SWITCHES = ("standardize", "one_hot", "group_repeats")
# Several values of any of these make a race.
VARIED_SETTINGS = ("acquisition", "surrogate", "xi", "kappa")
LIST_FIELDS = ("model_name", "engine", *VARIED_SETTINGS)
INPUT_FIELDS = (*CONFIG_FIELDS, *LIST_FIELDS, "points", "priors", "repeats")
PROPERTY = {
    **dict.fromkeys((*READ_FIELDS, *INPUT_FIELDS, "name", "theta"), "value"),
    **dict.fromkeys((*READ_SWITCHES, *CONFIG_SWITCHES), "checked"),
    **dict.fromkeys(("table", "column_types", "column_uses", "space", *PIPELINE_EDITS), "data"),
}
READING = ("table", "column_types", *READ_FIELDS, *READ_SWITCHES)
DAY_FIRST = {"Day first": True, "Month first": False}
ON_OR_OFF = {True: "on", False: "off"}
USES = {"keep": "Use", "drop": "Leave out"}


def field_id(name: str) -> str:
    return f"field-{name}"


def watch(kind: Any, names: Any) -> dict[str, Any]:
    """The named fields' values, as a callback's `Input`s or `State`s."""
    return {name: kind(field_id(name), PROPERTY[name]) for name in names}


def outputs(names: Any, prop: str) -> dict[str, Output]:
    return {name: Output(field_id(name), prop) for name in names}


def read_options(values: Values) -> ReadOptions:
    given = _filled(values, (*READ_FIELDS, *READ_SWITCHES))
    if "day_first" in given:
        given["day_first"] = DAY_FIRST[given["day_first"]]
    return ReadOptions(**given, column_types=values["column_types"] or {})


def whole_table(workspace: Workspace, values: Values) -> pd.DataFrame:
    if not values["table"]:
        raise InputError("Drop a file or pick a table first.")
    if not workspace.tables.get(values["table"]).is_whole:
        raise InputError(
            "The file has not arrived whole yet; wait for the upload, or drop it again if that failed."
        )
    return workspace.tables.load(values["table"], read_options(values))


def table_settings(values: Values) -> Values:
    """The config's fields, but for those of the engine and the space."""
    if not values["target"]:
        raise InputError("Choose the column to predict.", "target")
    uses = {name: use for name, use in (values["column_uses"] or {}).items() if name != values["target"]}
    lists = {field: [name for name, use in uses.items() if use == word] for field, word in USES.items()}
    given = _filled(values, (*CONFIG_FIELDS, *CONFIG_SWITCHES, "theta", *PIPELINE_EDITS))
    return {**given, **lists, "model_name": next(iter(values["model_name"] or []), None)}


def base_problem(workspace: Workspace, table: pd.DataFrame, values: Values) -> Problem:
    """With the default engine and space, which cannot be wrong."""
    return prepare(
        table, AutoMLConfig(**table_settings(values) | {"grid_points": None}), lessons=workspace.lessons()
    )


@dataclass(frozen=True)
class Request:
    """One search, or a race if there are several engines or models."""

    base: Problem
    config: AutoMLConfig
    engines: list[Contestant]
    models: list[str]
    repeats: int

    @property
    def is_race(self) -> bool:
        return len(self.engines) > 1 or len(self.models) > 1

    def search(self) -> Problem:
        return _vetted(self.base.vary(**dict(self.config)))

    def heats(self, repeats: int | None = None) -> list[Heat]:
        contestants = line_up(self.config, self.engines, self.models)
        heats = list(plan_heats(self.base.table, self.config, contestants, repeats or self.repeats))
        for heat in heats:
            _vetted(heat.problem)
        return heats

    def settings_file(self, options: ReadOptions) -> Values:
        """What `--config` takes."""
        settings = self.config.model_dump(mode="json", exclude_defaults=True)
        settings["read"] = options.model_dump(mode="json", exclude_defaults=True)
        race = {"engines": self.engines, "models": self.models, "repeats": self.repeats}
        return settings | {"compare": race} if self.is_race else settings


def _vetted(problem: Problem) -> Problem:
    check_harmless(problem.cookbook, problem.config.space or [])
    return problem


def request(base: Problem, values: Values) -> Request:
    models, engines = values["model_name"] or [], _engines(values)
    settings = table_settings(values) | {
        name: found[0] for name, found in _varied(values).items() if len(found) == 1
    }
    if any(engine["engine"] == "manual" for engine in engines):
        settings["points"] = [
            parse_settings(line, "points") for line in values["points"].splitlines() if line.strip()
        ]
    if any(engine["engine"] in engines_that_take_priors() for engine in engines):
        settings["priors"] = [parse_prior(line) for line in values["priors"].splitlines() if line.strip()]
    if len(engines) == 1:
        settings |= engines[0]
    edited = values["space"]
    if edited and len(models) < 2 and edited["model"] == base.config.model_name and not base.shortlist:
        settings["space"] = [*space_rows.space_of(edited["rows"], edited["model"]), *base.recipe.step_space()]
    repeats = DEFAULT_REPEATS if values["repeats"] in (None, "") else values["repeats"]
    return Request(base, AutoMLConfig(**settings), engines, models, repeats)


def _varied(values: Values) -> dict[str, list[Any]]:
    return {name: [parse_value(text) for text in values[name] or []] for name in VARIED_SETTINGS}


def _engines(values: Values) -> list[Contestant]:
    """Each engine with every combination of those of its settings that have several values."""
    contestants = []
    for engine in values["engine"] or [AutoMLConfig.model_fields["engine"].default]:
        own = find_engine(engine).optimizer_class().own_settings
        varied = {name: found for name, found in _varied(values).items() if name in own and len(found) > 1}
        contestants += [
            {"engine": engine, **dict(zip(varied, mix, strict=True))}
            for mix in itertools.product(*varied.values())
        ]
    return contestants


def values_of(workspace: Workspace, run: Run) -> Values:
    """The form as it would have to be filled in to repeat `run`."""
    plan, options = workspace.outline(run.id).plan, run.read_options or ReadOptions()
    config = plan.config
    if plan.own_code or not isinstance(config, AutoMLConfig):
        raise InputError("A search of your own function or estimator can be repeated only from Python.")
    values = config.model_dump(mode="json") | options.model_dump(mode="json")
    changed = config.model_dump(exclude_defaults=True)
    values |= {
        name: [str(values[name])] * (name in changed or name not in VARIED_SETTINGS) for name in LIST_FIELDS
    }
    # What merely followed from the engine is left empty, so that it follows another engine too.
    engine = find_engine(config.engine)
    values["early_stop"] = (
        None if config.early_stop == engine.early_stop else ON_OR_OFF[bool(config.early_stop)]
    )
    values["parallel_trials"] = (
        None if config.parallel_trials == engine.parallel_trials else config.parallel_trials
    )
    rows = [space_rows.row_of(spec) for spec in config.space or []]
    return values | {
        "table": run.table_id,
        "feature_step": None if config.feature_step == NO_STEP else config.feature_step,
        "day_first": next((word for word, flag in DAY_FIRST.items() if flag is options.day_first), None),
        "positive_class": None if config.positive_class is None else str(config.positive_class),
        "column_uses": {name: word for field, word in USES.items() for name in getattr(config, field)},
        "points": "\n".join(spelt_settings(point, exact=True) for point in config.points),
        "priors": "\n".join(prior.spelt(exact=True) for prior in config.priors),
        "space": None
        if config.engine == "manual" or config.pipelines
        else {"model": config.model_name, "rows": rows},
    }


def _filled(values: Values, names: tuple[str, ...]) -> Values:
    return {name: values[name] for name in names if values[name] not in (None, "", [])}
