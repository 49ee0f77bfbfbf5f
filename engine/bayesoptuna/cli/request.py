"""From a command's options, and perhaps a file of settings, to a config and a table."""

import datetime
import json
import os
import tomllib
from pathlib import Path
from typing import Any

import pandas as pd

from bayesoptuna.automl.comparison_plan import DEFAULT_REPEATS, parse_engine
from bayesoptuna.common.errors import InputError
from bayesoptuna.common.parsing import parse_settings
from bayesoptuna.core.config import AUTO_MODEL, AutoMLConfig
from bayesoptuna.core.prior import parse_prior
from bayesoptuna.data.io import read_table
from bayesoptuna.data.source import ReadOptions

Options = dict[str, Any]

DEFAULT_ENGINES = ["auto", "optuna", "bayes_gp"]
PIPELINE_SETTINGS = ("theta", "pipelines", "reserves", "add_pipelines", "strike_pipelines")


def config_from(options: Options) -> AutoMLConfig:
    """The search's config: the settings file, if any, overridden by the options."""
    saved = _settings_file(options["config_file"])
    fields = {name: value for name, value in saved.items() if name not in ("read", "compare")}
    # Only `bayesoptuna compare` has the option for several engines.
    if "engines" not in options:
        fields |= _one_contestant(saved.get("compare", {}), options)
    fields = _not_overruled(fields, options) | _given(options, AutoMLConfig)
    if options["points"]:
        fields["points"] = [parse_settings(point, "points") for point in options["points"]]
    if options["costs"]:
        fields["costs"] = parse_settings(options["costs"], "costs")
    if options["priors"]:
        fields["priors"] = [parse_prior(prior) for prior in options["priors"]]
    if options.get("engine"):
        fields |= parse_engine(options["engine"])
    if "target" not in fields:
        raise InputError("Say which column to predict, with --target.", "target")
    return AutoMLConfig(**fields)


def _one_contestant(race: Options, options: Options) -> Options:
    """The engine and model for a single search, from a settings file that may describe a comparison.

    Raises `InputError` if it does and the options do not choose one search.
    """
    engines, models = race.get("engines", []), race.get("models", [])
    choices = {"--engine": (engines, options["engine"]), "--model": (models, options["model_name"])}
    missing = [flag for flag, (listed, chosen) in choices.items() if len(listed) > 1 and not chosen]
    if engines and not (missing or options["engine"] or options["model_name"]):
        # A single engine is raced against random search.
        missing = ["--engine"]
    if missing:
        raise InputError(
            f"The settings in {options['config_file']} are those of a comparison. Give them to "
            f"`bayesoptuna compare`, or choose one search with {' and '.join(missing)}.",
            "config",
        )
    chosen = {"model_name": models[0]} if models else {}
    if engines and not options["engine"]:
        chosen |= engines[0] if isinstance(engines[0], dict) else parse_engine(str(engines[0]))
    return chosen


def _not_overruled(saved: Options, options: Options) -> Options:
    """A file's settings, less those that would contradict an option of another name or leave it without effect."""
    models = _split(options.get("models")) or [options.get("model_name") or AUTO_MODEL]
    overruled: tuple[str, ...] = PIPELINE_SETTINGS if AUTO_MODEL not in models else ()
    if options["costs"] or options["metric"]:
        overruled += ("costs", "metric")
    if options["theta"] is not None:
        overruled += ("pipelines", "reserves")
    kept = {name: value for name, value in saved.items() if name not in overruled}
    for use, opposite in (("keep", "drop"), ("drop", "keep")):
        if isinstance(kept.get(use), list):
            reassigned = [options["target"], *(options[opposite] or [])]
            kept[use] = [column for column in kept[use] if column not in reassigned]
    return kept


def _split(texts: list[str] | None) -> list[str]:
    return [part.strip() for text in texts or [] for part in text.split(",")]


def race_from(options: Options) -> tuple[list[Any], list[str], int]:
    """The engines, models and repeats of a comparison.

    With no engine and at most one model, the engines are the model-based ones.
    """
    saved = _settings_file(options["config_file"]).get("compare", {})
    engines, models = (_split(options[name]) or saved.get(name, []) for name in ("engines", "models"))
    if not engines and len(models) < 2:
        engines = DEFAULT_ENGINES
    return (
        engines,
        models,
        saved.get("repeats", DEFAULT_REPEATS) if options["repeats"] is None else options["repeats"],
    )


def read_options_from(options: Options) -> Options:
    given = _given(options, ReadOptions)
    if "column_types" in given:
        given["column_types"] = dict(pair.rpartition("=")[::2] for pair in given["column_types"])
    return given


def table_from(options: Options) -> pd.DataFrame:
    saved = _settings_file(options["config_file"]).get("read", {})
    return read_table(options["file"], **saved | read_options_from(options))


def out_folder(options: Options) -> Path:
    """The folder for the results.

    It is checked before the search, so that a long wait cannot end with nowhere to save.
    """
    stamp = f"{datetime.datetime.now():%Y%m%d_%H%M%S}"
    folder: Path = options["out"] or Path("results") / f"{options['file'].name.split('.')[0]}_{stamp}"
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(
            f"The results cannot be written to {folder}: {existing} is not a writable folder.", "out"
        )
    return folder


def _given(options: Options, model: type[AutoMLConfig | ReadOptions]) -> Options:
    return {
        name: value for name, value in options.items() if name in model.model_fields and value is not None
    }


def _settings_file(path: Path | None) -> Options:
    if path is None:
        return {}
    try:
        text = path.read_text(encoding="utf-8-sig")
        settings = tomllib.loads(text) if path.suffix == ".toml" else json.loads(text)
    except (OSError, ValueError) as error:
        raise InputError(f"The settings in {path} cannot be read: {error}.", "config") from error
    if not isinstance(settings, dict) or not all(
        isinstance(settings.get(part, {}), dict) for part in ("read", "compare")
    ):
        raise InputError(
            f"The settings in {path} must be names with values, and so must `read` and `compare`.", "config"
        )
    if not all(isinstance(settings.get("compare", {}).get(name, []), list) for name in ("engines", "models")):
        raise InputError(f"In {path}, the `engines` and `models` under `compare` must be lists.", "config")
    return settings
