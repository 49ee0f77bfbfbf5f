"""Loads a finished run's result from a workspace."""

from dataclasses import replace
from functools import partial

from bayesoptuna.automl.result import Result, SearchResult, has_text_labels
from bayesoptuna.common.errors import InputError
from bayesoptuna.common.notice import Notice
from bayesoptuna.core.history import History
from bayesoptuna.data.dtypes import frame_checksum, tidy
from bayesoptuna.models.preprocessing import columns_in
from bayesoptuna.results.loaded_result import result_in
from bayesoptuna.workspace.run_summary import Run
from bayesoptuna.workspace.store import Workspace


def load_trials_only(workspace: Workspace, run_id: str) -> Result:
    """A finished run's result without its model or its table."""
    if not workspace.run(run_id).has_result:
        raise InputError("There is nothing to download until the search ends with a complete trial.")
    return Result(workspace.history(run_id), run_id=run_id)


def load_result(workspace: Workspace, run_id: str) -> Result:
    """A finished run's result.

    A run of a user's own code gives only its trials, as only the caller may load its model.
    """
    trials, run = load_trials_only(workspace, run_id), workspace.run(run_id)
    if trials.history.plan.own_code:
        return trials
    retyped = partial(_as_read_then, workspace=workspace, run=run)
    return result_in(workspace.folder_of(run_id), trials.history, workspace.table_of(run), run_id, retyped)


def _as_read_then(result: SearchResult, workspace: Workspace, run: Run) -> SearchResult:
    """The result of an earlier release's run, with the table typed as its model expects.

    Text that the model knows as levels stays text, even where this release would read dates or hours.
    """
    plan, model = result.history.plan, result.best_estimator
    if plan.is_of_this_release or run.read_options is None or run.table_id is None or plan.data is None:
        return result
    levels = columns_in(model, "categories")
    if has_text_labels(model):
        levels = [*levels, result.config.target]
    if retyped := {name: "category" for name in levels if result.table[name].dtype.kind in "ifM"}:
        options = run.read_options.replace(column_types=run.read_options.column_types | retyped)
        result = replace(result, table=workspace.tables.load(run.table_id, options))
    if frame_checksum(tidy(result.table)) == plan.data.checksum:
        return result
    message = (
        f"Some cells of the table are now read differently than by release {plan.release}, which made this"
        " search. The stored scores are unchanged. Predictions and charts use the new reading."
    )
    notice = Notice("read_differently", message, "Run the search again to score it on the new reading.")
    return replace(result, history=History([*result.history.events, notice]))
