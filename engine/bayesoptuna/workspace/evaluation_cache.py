"""A finished run's assessment. The runner makes it on its workers, and it is kept beside the model."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path

from pydantic import TypeAdapter

from bayesoptuna.automl.result import SearchResult
from bayesoptuna.results.analysis.model_charts import Chart
from bayesoptuna.results.export.sklearn_code import sklearn_code
from bayesoptuna.results.holdout_evaluation import Assessment, HoldoutEvaluator
from bayesoptuna.search.execution.base import run_all
from bayesoptuna.search.execution.factory import open_executor
from bayesoptuna.workspace.run_summary import Run
from bayesoptuna.workspace.store import Workspace
from bayesoptuna.workspace.stored_result import load_result

_ASSESSMENT = TypeAdapter(Assessment)


def stored_assessment(workspace: Workspace, run: Run) -> Assessment | None:
    """The run's assessment so far, if any. If it is missing or incomplete, the runner is asked to make it."""
    path = workspace.folder_of(run.id) / _file_name(workspace, run)
    found = _ASSESSMENT.validate_json(path.read_bytes()) if path.exists() else None
    if not (found and found.is_whole):
        workspace.commands.send(run.id, "assess")
    return found


def make_assessment(workspace: Workspace, run: Run, scheduler: str | None) -> None:
    """Assess a run's model on the workers, storing the result first without permutation importance and then with it."""
    name = _file_name(workspace, run)

    def keep(found: Assessment) -> None:
        def write(folder: Path) -> None:
            (folder / name).write_bytes(_ASSESSMENT.dump_json(found))

        workspace.keep_files(run.id, write)
        workspace.sweep_up_after(run.id)

    try:
        result = load_result(workspace, run.id)
    except (OSError, ValueError) as error:
        # A search that has restarted has no model to load, which is not an error to store.
        is_going = not workspace.run(run.id).has_result
        return None if is_going else keep(Assessment(run.metric, 0, error=str(error)))
    if not isinstance(result, SearchResult):
        return None
    with open_executor(
        HoldoutEvaluator.of(result), result.config.replace(scheduler=scheduler), run.id
    ) as executor:
        (first,) = run_all(executor, [HoldoutEvaluator.assess])
        found = first.value or Assessment(run.metric, 0, error=first.error or "")
        table = (
            None
            if result.thresholds is None
            else json.loads(result.thresholds.to_json(orient="records", double_precision=15))
        )
        threshold = result.best_trial.threshold
        keep(found := replace(found, code=sklearn_code(result), thresholds=table or [], threshold=threshold))
        if not found.is_whole:
            (second,) = run_all(executor, [partial(HoldoutEvaluator.with_columns, found=found)])
            failure = Chart("Permutation importance", "", "", [], f"It could not be measured. {second.error}")
            keep(second.value or replace(found, importance=failure))
    return None


def _file_name(workspace: Workspace, run: Run) -> str:
    return f"assessment_{workspace.model_version(run)}.json"
