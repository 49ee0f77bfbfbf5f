"""The scripts that repeat a search or a comparison. Users' text enters them only through `repr`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cloudpickle

from bayesoptuna.automl.result import SearchResult
from bayesoptuna.core.config import AutoMLConfig, SearchSettings
from bayesoptuna.core.events import RunSpec
from bayesoptuna.core.steering import save_steering
from bayesoptuna.core.trial import save_release, save_trials
from bayesoptuna.data.snapshot import Snapshot, save_snapshot
from bayesoptuna.results.analysis.comparison import Comparison
from bayesoptuna.results.paths import INPUTS
from bayesoptuna.space import ParamSpec, is_literal

SCRIPT_NAME = "repro_bayesoptuna.py"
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
    "split",
    "seed",
)

PROLOGUE = '''"""Repeats a BayesOptuna {kind} and checks that it gives the same trials.

Made with {versions}.
Another release may give other trials. To install this one, run `pip install .` in a copy of BayesOptuna {release},
in which CHANGELOG.md begins with that version.
The recorded trials say where a search was stopped and which trials timed out. Every score is computed anew.
"""

{modules}
from pathlib import Path
{pandas_import}
from bayesoptuna import {names}

HERE = Path(__file__).resolve().parent
INPUTS = HERE / "repro_inputs"

{missing}table = {load}
'''

NO_TABLE = """TABLE = {path}
if not TABLE.exists():
    sys.exit(f"These results were saved without their rows. Put the table at {{TABLE}}, and run this again.")
"""

SEARCH = """{own_code}config = {config}
recorded = load_trials(INPUTS / "trials.json")
{steering}
result = run_automl_search(table, config, {arguments})
print(f"Best {{result.metric_used}}: {{result.best_score}} with {{result.best_params}}")
print(f"Estimate: {{result.estimate}}")
print(f"Wrote {{save_workbook(result, HERE).name}}")

differences = result.differences_from(recorded)
if differences:
    sys.exit(f"The trials do not match the original search: {{differences[0]}}.")
print(f"All {{len(recorded)}} trials match the original search.")
"""

COMPARISON = """configs = {{
{configs}
}}

comparison, differences = repeat_comparison(table, configs, repeats={repeats}, recorded=INPUTS, folder=HERE)
print(comparison)
if differences:
    sys.exit(f"The trials do not match the original comparison: {{differences[0]}}.")
print("All trials match the original comparison.")
"""


def write_repro(result: SearchResult, folder: Path, rows: bool) -> Snapshot:
    """Write the script that repeats a search, and its inputs. Returns the table's snapshot."""
    history, own_code = result.history, ""
    # What a stop, the clock or a person changed about the ending becomes a setting.
    config = result.config.replace(
        final_rows=history.final_rows,
        threshold=history.wanted_threshold,
    )
    if config.nested_cv and not (history.estimate and history.estimate.basis == "nested"):
        config = config.replace(nested_cv=False, time_budget=config.seconds_per_search)
    names = ["AutoMLConfig", "ParamSpec", "load_trials", "run_automl_search", "save_workbook"]
    log = result.history.steering.log
    names += ["load_steering"] * bool(log) + ["Prior"] * bool(config.priors)
    # Python objects have no source to write, so they travel as a pickle that the user made.
    has_own_objects = result.own_estimator is not None or result.own_metric is not None
    pickled = has_own_objects or not is_literal(config.model_dump(include={"space", "points"}))
    snapshot = save_snapshot(result.table, folder / INPUTS)
    prologue = _prologue("search", result.history.plan, snapshot, rows, names, ["pickle"] * pickled)
    if pickled:
        content = (
            result.own_estimator,
            result.metric.own_scorer or config.metric,
            config.space,
            config.points,
        )
        (folder / INPUTS / "own_code.pickle").write_bytes(cloudpickle.dumps(content))
        own_code = (
            'estimator, metric, space, points = pickle.loads((INPUTS / "own_code.pickle").read_bytes())\n'
        )
    save_trials(result.trials, folder / INPUTS / "trials.json")
    if log:
        save_steering(log, folder / INPUTS / "steering.json")
    body = SEARCH.format(
        own_code=own_code,
        config=_config_source(config, pickled),
        steering='steering = load_steering(INPUTS / "steering.json")\n' * bool(log),
        arguments="estimator=estimator, " * pickled + "replay=recorded" + ", steering=steering" * bool(log),
    )
    (folder / SCRIPT_NAME).write_text(prologue + body, encoding="utf-8")
    return snapshot


def write_comparison_repro(comparison: Comparison, folder: Path, rows: bool) -> None:
    assert comparison.source_table is not None
    names = ["AutoMLConfig", "ParamSpec", "repeat_comparison"]
    names += ["Prior"] * any(entry.history.plan.config.priors for entry in comparison.entries)
    prologue = _prologue(
        "comparison", comparison.plan, save_snapshot(comparison.source_table, folder / INPUTS), rows, names
    )
    configs = []
    for place, (label, entries) in enumerate(comparison.contestants.items()):
        plans = [entry.history.plan.config for entry in entries]
        # A default space is fitted to each repeat's own training rows, so then it is left to be fitted again.
        config = (
            plans[0] if all(each.space == plans[0].space for each in plans) else plans[0].replace(space=None)
        )
        if (found := entries[0].history.shortlist) and found.predicted:
            # A predicted shortlist is made again too, since a race predicts it from the shipped knowledge base alone.
            config = config.replace(space=None, pipelines=(), reserves=())
        configs += [f"    {line}" for line in f"{label!r}: {_config_source(config)},".split("\n")]
        for entry in entries:
            save_trials(entry.history.trials, recorded_trials_path(folder / INPUTS, place, entry.repeat))
    body = COMPARISON.format(configs="\n".join(configs), repeats=len(entries))
    (folder / SCRIPT_NAME).write_text(prologue + body, encoding="utf-8")


def recorded_trials_path(inputs: Path, contestant: int, repeat: int) -> Path:
    return inputs / f"trials_{contestant + 1}_{repeat + 1}.json"


def _prologue(
    kind: str,
    plan: RunSpec,
    snapshot: Snapshot,
    rows: bool,
    names: list[str],
    modules: Iterable[str] = (),
) -> str:
    """The start of a script that loads the table. Without `rows`, the table is taken away again."""
    path = f"INPUTS / {snapshot.path.name!r}"
    load = f"pd.read_parquet({path})"
    if snapshot.options:
        load = f"read_table({', '.join([path, *_arguments(snapshot.options.model_dump(exclude_defaults=True))])})"
    if not rows:
        snapshot.path.unlink()
    save_release(plan.release, snapshot.path.parent)
    return PROLOGUE.format(
        missing="" if rows else NO_TABLE.format(path=path),
        kind=kind,
        release=plan.release,
        versions=", ".join(f"{library} {version}" for library, version in plan.versions.items()),
        modules="\n".join(f"import {module}" for module in (*modules, "sys")),
        pandas_import="" if snapshot.options else "\nimport pandas as pd\n",
        names=", ".join(sorted([*names, "read_table"] if snapshot.options else names)),
        load=load,
    )


def _config_source(config: SearchSettings, pickled: bool = False) -> str:
    assert isinstance(config, AutoMLConfig)
    fields = {name: getattr(config, name) for name in ALWAYS_WRITTEN}
    fields |= config.model_dump(
        exclude_defaults=True, exclude={"space", "priors", "n_jobs", *["points"] * pickled}
    )
    if pickled:
        del fields["metric"]
    lines = [f"    {argument}," for argument in _arguments(fields)]
    if config.priors:
        priors = (", ".join(_arguments(prior.model_dump(exclude_defaults=True))) for prior in config.priors)
        lines += ["    priors=[", *(f"        Prior({prior})," for prior in priors), "    ],"]
    if pickled:
        lines += ["    metric=metric,", "    space=space,", "    points=points,"]
    elif config.space:
        lines += ["    space=[", *(f"        {_spec_source(spec)}," for spec in config.space), "    ],"]
    return "\n".join(["AutoMLConfig(", *lines, ")"])


def _spec_source(spec: ParamSpec) -> str:
    details = spec.model_dump(exclude_defaults=True, exclude={"name", "kind"})
    return f"ParamSpec({', '.join([repr(spec.name), repr(spec.kind), *_arguments(details)])})"


def _arguments(fields: dict[str, Any]) -> list[str]:
    return [f"{name}={value!r}" for name, value in fields.items()]
