"""Changes the threshold of a stored run's model."""

from bayesoptuna.automl.chosen_threshold import apply_threshold
from bayesoptuna.automl.prepare import prepare
from bayesoptuna.automl.result import SearchResult
from bayesoptuna.common.errors import InputError
from bayesoptuna.search.journal import Journal
from bayesoptuna.workspace.store import Workspace
from bayesoptuna.workspace.stored_result import load_result


def set_threshold(workspace: Workspace, run_id: str, threshold: float) -> None:
    """Store the model with this threshold, and its new scores."""
    run, result = workspace.run(run_id), load_result(workspace, run_id)
    if run.race_id:
        raise InputError("The searches of a comparison keep their thresholds, so that they stay comparable.")
    if not isinstance(result, SearchResult) or result.thresholds is None:
        raise InputError("This search's model has no threshold to set.")
    if any(notice.code == "fitted_again" for notice in result.warnings):
        raise InputError(
            "Another version of scikit-learn saved this model, so it cannot be changed. Duplicate the search."
        )
    problem = prepare(result.table, result.config.replace(threshold=threshold))
    journal = Journal(result.history.events)
    changed = apply_threshold(problem, result, journal, threshold)
    with workspace.database.transaction():
        if workspace.run(run_id).last_event != run.last_event:
            raise InputError("The search has changed in the meantime; apply the threshold again.")
        for event in journal.history.events[len(result.history.events) :]:
            workspace.record(run_id, event)
        workspace.keep_files(run_id, changed.save_model)
