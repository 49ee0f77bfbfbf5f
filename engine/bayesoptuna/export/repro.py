"""The script that repeats a search. Users' text enters it only through `repr`."""

from pathlib import Path
from typing import Any

from bayesoptuna.config import AutoMLConfig
from bayesoptuna.events import Plan
from bayesoptuna.result import SearchResult
from bayesoptuna.space import ParamSpec
from bayesoptuna.tables.snapshot import Snapshot, save_snapshot
from bayesoptuna.trial import save_trials

SCRIPT_NAME = "repro_bayesoptuna.py"
INPUTS = "repro_inputs"
# Written even where they have their default, so that a change of default cannot change the search.
ALWAYS_WRITTEN = (
    "target",
    "task_type",
    "model_name",
    "engine",
    "metric",
    "n_trials",
    "cv",
    "test_size",
    "seed",
)

TEMPLATE = '''"""Repeats a BayesOptuna search and checks that it gives the same trials.

Made with {versions}.
"""

import sys
from pathlib import Path
{pandas_import}
from bayesoptuna import {names}

HERE = Path(__file__).resolve().parent
INPUTS = HERE / "repro_inputs"

table = {load}
config = {config}
# The recorded trials say where the search was stopped and which trials timed out. Every score is computed anew.
recorded = load_trials(INPUTS / "trials.json")

result = run_automl_search(table, config, replay=recorded)
print(f"Best {{result.metric_used}}: {{result.best_score}} with {{result.best_params}}")
print(f"Wrote {{save_workbook(result, HERE).name}}")

differences = result.differences_from(recorded)
if differences:
    sys.exit(f"The trials do not match the original search: {{differences[0]}}.")
print(f"All {{len(recorded)}} trials match the original search.")
'''


def write_repro(result: SearchResult, folder: Path) -> None:
    snapshot = save_snapshot(result.table, folder / INPUTS)
    save_trials(result.trials, folder / INPUTS / "trials.json")
    names = ["AutoMLConfig", "ParamSpec", "load_trials", "read_table", "run_automl_search", "save_workbook"]
    script = TEMPLATE.format(
        versions=versions_line(result.history.plan),
        pandas_import="" if snapshot.options else "\nimport pandas as pd\n",
        names=", ".join(name for name in names if snapshot.options or name != "read_table"),
        load=load_source(snapshot),
        config=config_source(result.config),
    )
    (folder / SCRIPT_NAME).write_text(script, encoding="utf-8")


def versions_line(plan: Plan) -> str:
    return ", ".join(f"{library} {version}" for library, version in plan.versions.items())


def load_source(snapshot: Snapshot) -> str:
    path = f"INPUTS / {snapshot.path.name!r}"
    if snapshot.options is None:
        return f"pd.read_parquet({path})"
    return f"read_table({', '.join([path, *_arguments(snapshot.options.model_dump(exclude_defaults=True))])})"


def config_source(config: AutoMLConfig) -> str:
    fields = config.model_dump(include=set(ALWAYS_WRITTEN))
    fields = {name: fields[name] for name in ALWAYS_WRITTEN}
    fields |= config.model_dump(exclude_defaults=True, exclude={"space", "n_jobs"})
    lines = [f"    {argument}," for argument in _arguments(fields)]
    lines += ["    space=[", *(f"        {_spec_source(spec)}," for spec in config.space or []), "    ],"]
    return "\n".join(["AutoMLConfig(", *lines, ")"])


def _spec_source(spec: ParamSpec) -> str:
    details = spec.model_dump(exclude_defaults=True, exclude={"name", "kind"})
    return f"ParamSpec({', '.join([repr(spec.name), repr(spec.kind), *_arguments(details)])})"


def _arguments(fields: dict[str, Any]) -> list[str]:
    return [f"{name}={value!r}" for name, value in fields.items()]
