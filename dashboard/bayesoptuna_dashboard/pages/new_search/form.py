"""The form's values, and the search or race that they stand for."""

import itertools
import json
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
from dash import Output

from bayesoptuna.automl.comparison_plan import (
    DEFAULT_REPEATS,
    ComparisonRun,
    Contestant,
    contestants_for,
    plan_comparison,
)
from bayesoptuna.automl.model_setup import ModelSetup, set_up_models
from bayesoptuna.automl.prepare import build_problem
from bayesoptuna.automl.prepared_table import prepare_table
from bayesoptuna.automl.problem import Problem
from bayesoptuna.automl.shortlist import ALL_STRUCK, is_edited, predict_shortlist
from bayesoptuna.common.errors import InputError
from bayesoptuna.common.formatting import format_settings
from bayesoptuna.common.parsing import parse_settings, parse_value
from bayesoptuna.core.config import AUTO_MODEL, DEFAULT_FOLDS, MISTAKES, AutoMLConfig
from bayesoptuna.core.events import Shortlist
from bayesoptuna.core.prior import parse_prior
from bayesoptuna.data.io import read_as_written
from bayesoptuna.data.source import ReadOptions, source_of
from bayesoptuna.models.feature_steps import NO_STEP
from bayesoptuna.models.safe_params import check_safe_params
from bayesoptuna.optimizers.registry import engines_that_take_priors, find_engine
from bayesoptuna.workspace.run_summary import Run
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard.pages.new_search import space_rows
from bayesoptuna_dashboard.pages.new_search.forecast import Forecast

Values = dict[str, Any]

# Each is the name of a setting, and `field_id` of it is its input on the page.
READ_FIELDS = ("sheet", "header_row", "encoding", "separator", "decimal", "day_first", "missing")
READ_SWITCHES = ("keep_all_rows", "keep_sentinels")
# `forecast` holds the predicted shortlist. `own_list` overrides it with the user's `pipelines` and `reserves`.
PIPELINE_STORES = ("forecast", "own_list")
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
        "split",
        "group_column",
        "time_column",
        "weight_column",
        "threshold",
        "parallel_trials",
        "confirm_top",
        "grid_points",
    ),
)
CONFIG_SWITCHES = ("standardize", "one_hot", "group_repeats", "ensemble", "calibrate", "nested_cv")
FOR_TWO_CLASSES = ("positive_class", *MISTAKES, "threshold")
# Several values of any of these make a race.
VARIED_SETTINGS = ("acquisition", "surrogate", "xi", "kappa")
LIST_FIELDS = ("model_name", "engine", *VARIED_SETTINGS)
INPUT_FIELDS = (*CONFIG_FIELDS, *LIST_FIELDS, *MISTAKES, "points", "priors", "repeats")
PROPERTY = {
    **dict.fromkeys((*READ_FIELDS, *INPUT_FIELDS, "name", "theta"), "value"),
    **dict.fromkeys((*READ_SWITCHES, *CONFIG_SWITCHES), "checked"),
    **dict.fromkeys(("table", "column_types", "column_uses", "space", *PIPELINE_STORES), "data"),
}
READING = ("table", "column_types", *READ_FIELDS, *READ_SWITCHES)
# The choices of the Dates field, and the reading options that each stands for.
DATE_ORDERS: dict[str, dict[str, Any]] = {
    "Year first": {"year_first": True},
    "Day first": {"day_first": True},
    "Month first": {"day_first": False},
}
ON_OR_OFF = {True: "on", False: "off"}
USES = {"keep": "Use", "drop": "Leave out"}


def field_id(name: str) -> str:
    return f"field-{name}"


def watch(kind: Any, names: Any) -> dict[str, Any]:
    """The named fields' values, as a callback's `Input`s or `State`s."""
    return {name: kind(field_id(name), PROPERTY[name]) for name in names}


def outputs(names: Any, prop: str) -> dict[str, Output]:
    return {name: Output(field_id(name), prop) for name in names}


def date_order(options: ReadOptions) -> str | None:
    """The choice of the Dates field that gives these reading options."""
    return next((word for word, given in DATE_ORDERS.items() if options.replace(**given) == options), None)


def read_options(values: Values) -> Values:
    """The reading options that the fields among `values` give."""
    given = _filled(values, tuple(name for name in (*READ_FIELDS, *READ_SWITCHES) if name in values))
    order = DATE_ORDERS.get(given.pop("day_first", ""), {})
    return given | order


def own_list(values: Values, task_type: str) -> Values | None:
    """The pipelines that the person has listed, unless they were for another task."""
    own: Values | None = values["own_list"]
    return own if own and own["task"] == task_type else None


def load_table(workspace: Workspace, values: Values) -> pd.DataFrame:
    """Read the chosen table with the form's reading options.

    Column types left over from another sheet or header row are ignored.
    """
    given = read_options(values)
    stored, types = workspace.tables.get(values["table"]), values["column_types"] or {}
    try:
        return workspace.tables.load(stored.id, ReadOptions(**given, column_types=types))
    except InputError as error:
        if error.field != "column_types":
            raise
    file = workspace.tables.folder_of(stored.id) / "file" / stored.name
    names = read_as_written(file, ReadOptions(**given)).cells.columns
    types = {name: kind for name, kind in types.items() if name in names}
    return workspace.tables.load(stored.id, ReadOptions(**given, column_types=types))


def whole_table(workspace: Workspace, values: Values) -> pd.DataFrame:
    """Read the chosen table, which must have finished uploading."""
    if not values["table"]:
        raise InputError("Drop a file or pick a table first.")
    if not workspace.tables.get(values["table"]).is_whole:
        raise InputError(
            "The file has not arrived whole yet; wait for the upload, or drop it again if that failed."
        )
    return load_table(workspace, values)


def options_of(table: pd.DataFrame) -> ReadOptions:
    """The options that a stored table was read with."""
    source = source_of(table)
    assert source is not None
    return source.options


def table_settings(table: pd.DataFrame, values: Values) -> Values:
    """The config's fields, except those of the engine, the pipelines and the space."""
    if not values["target"]:
        raise InputError("Choose the column to predict.", "target")
    chosen = values["column_uses"] or {}
    uses = {name: use for name, use in chosen.items() if name in table and name != values["target"]}
    lists = {field: [name for name, use in uses.items() if use == word] for field, word in USES.items()}
    given = _filled(values, (*CONFIG_FIELDS, *CONFIG_SWITCHES, "theta"))
    if costs := _filled(values, MISTAKES):
        given["costs"] = costs
    for name in (name for name, cost in costs.items() if isinstance(cost, int | float) and cost <= 0):
        raise InputError(f"The setting '{name}' should be greater than 0, not {costs[name]}.", name)
    models = values["model_name"] or [None]
    return {**given, **lists, "model_name": AUTO_MODEL if AUTO_MODEL in models else models[0]}


def model_setup(workspace: Workspace, table: pd.DataFrame, values: Values) -> ModelSetup:
    """The checked table and its model, which do not depend on the engine, the pipelines or the space."""
    config = _table_config(table, values)
    if is_race(values):
        config = config.replace(cv=config.cv or DEFAULT_FOLDS)
    # A race predicts its shortlists from the shipped knowledge base alone.
    prepared = prepare_table(table, config, meta_records=() if is_race(values) else workspace.meta_records())
    return set_up_models(prepared, config)


def _table_config(table: pd.DataFrame, values: Values) -> AutoMLConfig:
    return AutoMLConfig(**table_settings(table, values) | {"grid_points": None})


def is_race(values: Values) -> bool:
    return len(_engines(values)) > 1 or len(values["model_name"] or []) > 1


def forecast_of(base: ModelSetup, values: Values) -> Forecast | None:
    """The predicted shortlist, or None if a named model or the manual engine's points decide what is searched."""
    if not base.chooses_model or values["engine"] == ["manual"]:
        return None
    config = _table_config(base.table.given, values)
    shortlist, reserves = predict_shortlist(base, config)
    forecast = Forecast.of(shortlist, config.replace(pipelines=list(shortlist.reasons), reserves=reserves))
    return forecast.or_as_shown(None if is_race(values) else values["forecast"])


@dataclass(frozen=True)
class Request:
    """One search, or a race if there are several engines or models.

    `predicted` says how the pipelines that `config` lists were chosen, unless a person chose them.
    """

    base: ModelSetup
    config: AutoMLConfig
    engines: list[Contestant]
    models: list[str]
    repeats: int
    predicted: Shortlist | None

    @property
    def is_race(self) -> bool:
        return len(self.engines) > 1 or len(self.models) > 1

    def search(self) -> Problem:
        return _with_safe_params(
            replace(build_problem(self.base.table, self.config), predicted=self.predicted)
        )

    def comparison_runs(self, repeats: int | None = None) -> list[ComparisonRun]:
        contestants = contestants_for(self.config, self.engines, self.models)
        runs = list(plan_comparison(self.base.table.given, self.config, contestants, repeats or self.repeats))
        for run in runs:
            _with_safe_params(run.problem)
        return runs

    def settings_file(self) -> str:
        """The text of a file for `--config`: JSON with a line for each setting that is not a default."""
        settings = self.config.model_dump(mode="json", exclude_defaults=True, exclude={"n_trials"})
        # The default number of trials depends on the table, the engine and the other budgets.
        if self.config.n_trials and "n_trials" in self.config.model_fields_set:
            settings["n_trials"] = self.config.n_trials
        settings["read"] = options_of(self.base.table.given).model_dump(mode="json", exclude_defaults=True)
        if self.is_race:
            settings["compare"] = {"engines": self.engines, "models": self.models, "repeats": self.repeats}
        long_ones_last = sorted(settings, key=lambda name: name in ("space", "pipelines", "reserves"))
        return (
            "{\n" + ",\n".join(f'  "{name}": {_as_json(settings[name])}' for name in long_ones_last) + "\n}\n"
        )


def _as_json(value: Any) -> str:
    """A setting as JSON, with one line per item in a list of parameters, points or groups of pipelines."""
    if isinstance(value, list) and all(isinstance(item, list | dict) for item in value):
        return "[\n" + ",\n".join(f"    {json.dumps(item, ensure_ascii=False)}" for item in value) + "\n  ]"
    return json.dumps(value, ensure_ascii=False)


def _with_safe_params(problem: Problem) -> Problem:
    check_safe_params(problem.setup.pipeline_space, problem.config.space or [])
    return problem


def request(base: ModelSetup, values: Values) -> Request:
    """The search or race that the form's values describe."""
    models, engines = values["model_name"] or [], _engines(values)
    settings = table_settings(base.table.given, values) | {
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
    if edited and len(models) < 2 and edited["model"] == base.model_name and not base.chooses_model:
        settings["space"] = [
            *space_rows.space_of(edited["rows"], edited["model"]),
            *base.builder.step_space(),
        ]
    repeats = DEFAULT_REPEATS if values["repeats"] in (None, "") else values["repeats"]
    forecast, predicted = forecast_of(base, values), None
    if forecast and (own := own_list(values, base.table.dataset.target.task_type)):
        if not own["pipelines"]:
            raise InputError(ALL_STRUCK, "pipelines")
        settings |= {"pipelines": own["pipelines"], "reserves": own["reserves"]}
    # One repeat's training rows are another's test rows, so each repeat of a race predicts its own list.
    elif forecast and not is_race(values):
        settings |= {"pipelines": forecast.pipelines, "reserves": forecast.reserves}
        predicted = forecast.shortlist
    return Request(base, AutoMLConfig(**settings), engines, models, repeats, predicted)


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
    outline, options = workspace.outline(run.id), run.read_options or ReadOptions()
    config = outline.plan.config
    if outline.plan.own_code or not isinstance(config, AutoMLConfig):
        raise InputError("A search of your own function or estimator can be repeated only from Python.")
    values = config.model_dump(mode="json") | options.model_dump(mode="json")
    changed = config.model_dump(exclude_defaults=True)
    values |= {
        name: [str(values[name])] * (name in changed or name not in VARIED_SETTINGS) for name in LIST_FIELDS
    }
    # A value that is only the engine's default is left empty, so that it changes with the engine.
    engine = find_engine(config.engine)
    values["early_stop"] = (
        None if config.early_stop == engine.early_stop else ON_OR_OFF[bool(config.early_stop)]
    )
    values["parallel_trials"] = (
        None if config.parallel_trials == engine.parallel_trials else config.parallel_trials
    )
    if outline.shortlist:
        values |= _pipeline_values(outline.shortlist, config)
    # The editor has the model's parameters. Those of a feature step are added to them at Start.
    of_step = f"{config.feature_step}."
    rows = [space_rows.row_of(spec) for spec in config.space or [] if not spec.name.startswith(of_step)]
    return values | {
        **(config.costs or {}),
        "metric": None if config.costs else values["metric"],
        "table": run.table_id,
        # An earlier release's runs count as shuffled, though nobody chose that.
        "split": "shuffle" if config.split == "shuffle" and outline.plan.is_of_this_release else None,
        "feature_step": None if config.feature_step == NO_STEP else config.feature_step,
        "day_first": date_order(options),
        "positive_class": None if config.positive_class is None else str(config.positive_class),
        "column_uses": {name: word for field, word in USES.items() for name in getattr(config, field)},
        "points": "\n".join(format_settings(point, exact=True) for point in config.points),
        "priors": "\n".join(prior.describe(exact=True) for prior in config.priors),
        "space": None
        if config.engine == "manual" or config.pipelines
        else {"model": config.model_name, "rows": rows},
    }


def _pipeline_values(shortlist: Shortlist, config: AutoMLConfig) -> Values:
    if is_edited(config):
        return {"own_list": {"pipelines": config.pipelines, "reserves": [], "task": config.task_type}}
    if shortlist.predicted:
        return {"forecast": Forecast.of(shortlist, config).stored()}
    return {
        "own_list": {"pipelines": config.pipelines, "reserves": config.reserves, "task": config.task_type}
    }


def _filled(values: Values, names: tuple[str, ...]) -> Values:
    return {name: values[name] for name in names if values[name] not in (None, "", [])}
