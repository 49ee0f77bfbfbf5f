"""The form's values, and the config and reading options that they stand for."""

from typing import Any

from bayesoptuna.config import AutoMLConfig
from bayesoptuna.errors import InputError
from bayesoptuna.tables.source import ReadOptions
from bayesoptuna.workspace.store import Run, Workspace

Values = dict[str, Any]

# Each is the name of a setting, and `field_id` of it is its input on the page.
READ_FIELDS = ("sheet", "header_row", "encoding", "separator", "decimal", "day_first", "missing")
READ_SWITCHES = ("keep_all_rows", "keep_sentinels")
CONFIG_FIELDS = (
    *("target", "task_type", "metric", "model_name", "engine", "n_trials", "time_budget", "positive_class"),
    *("cv", "test_size", "seed", "trial_timeout", "group_column", "time_column", "parallel_trials"),
)
CONFIG_SWITCHES = ("standardize", "one_hot", "group_repeats", "early_stop")
DAY_FIRST = {"Day first": True, "Month first": False}
USES = {"keep": "Use", "drop": "Leave out"}


def field_id(name: str) -> str:
    return f"field-{name}"


def read_options(values: Values) -> ReadOptions:
    given = _filled(values, (*READ_FIELDS, *READ_SWITCHES))
    if "day_first" in given:
        given["day_first"] = DAY_FIRST[given["day_first"]]
    return ReadOptions(**given, column_types=values["column_types"] or {})


def search_config(values: Values) -> AutoMLConfig:
    if not values["target"]:
        raise InputError("Choose the column to predict.", "target")
    uses = {name: use for name, use in (values["column_uses"] or {}).items() if name != values["target"]}
    lists = {field: [name for name, use in uses.items() if use == word] for field, word in USES.items()}
    return AutoMLConfig(**_filled(values, (*CONFIG_FIELDS, *CONFIG_SWITCHES)), **lists)


def values_of(workspace: Workspace, run: Run) -> Values:
    """The form as it would have to be filled in to repeat `run`."""
    config, options = workspace.outline(run.id).plan.config, run.read_options or ReadOptions()
    if not isinstance(config, AutoMLConfig):
        raise InputError("Only a search on a table can be duplicated here.")
    values = config.model_dump(mode="json") | options.model_dump(mode="json")
    values["day_first"] = next((word for word, flag in DAY_FIRST.items() if flag is options.day_first), None)
    values["positive_class"] = None if config.positive_class is None else str(config.positive_class)
    values["column_uses"] = {name: word for field, word in USES.items() for name in getattr(config, field)}
    return values | {"table": run.table_id}


def _filled(values: Values, names: tuple[str, ...]) -> Values:
    return {name: values[name] for name in names if values[name] not in (None, "", [])}
