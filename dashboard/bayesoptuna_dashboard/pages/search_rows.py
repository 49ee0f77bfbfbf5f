"""The rows of the Searches page's list."""

from statistics import fmean
from typing import Any

from bayesoptuna.core.history import History
from bayesoptuna.models.labels import pipeline_label
from bayesoptuna.optimizers.registry import ENGINES
from bayesoptuna.results.analysis.score_style import ScoreStyle
from bayesoptuna.workspace.comparison_store import Comparisons, StoredComparison
from bayesoptuna.workspace.run_queue import places
from bayesoptuna.workspace.run_summary import Run
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard.pages.run.answer import best_pipeline
from bayesoptuna_dashboard.widgets import state_in_words

Row = dict[str, Any]
NO_SCORE = {"score": None, "score_text": "", "basis": ""}


def rows(workspace: Workspace, changed_after: int, every_comparison: bool = False) -> list[Row]:
    """A comparison is one row, however many searches it holds."""
    comparisons, place_of = (
        Comparisons(workspace).listed(0 if every_comparison else changed_after),
        places(workspace.database),
    )
    found = [
        *(run_row(workspace, run) for run in workspace.runs(changed_after)),
        *(_comparison_row(workspace, each) for each in comparisons),
    ]
    return [row | {"state": state_in_words(row["state"], place_of.get(row["id"]))} for row in found]


def run_row(workspace: Workspace, run: Run) -> Row:
    known = History(stored.event() for stored in workspace.events.answer(run.id))
    style = ScoreStyle.of(known.plan)
    model = best_pipeline(known) if known.best and known.plan.data else run.model
    return {
        "page": "runs",
        "owns_runs": True,
        "id": run.id,
        "name": run.name,
        "author": run.author,
        "table": run.table_name,
        "model": pipeline_label(model),
        "about": f"{model}, by the engine {run.engine}",
        "colour": ENGINES[run.engine].colour,
        "metric": style.label,
        "state": run.state,
        "trials": run.trial_count,
        "done": run.share_done,
        **_score(run, known, style),
        "improvements": [(number, style.sign * score) for number, score in run.improvements[-40:]],
        "created": run.created,
        "cursor": run.last_event,
    }


def _score(run: Run, known: History, style: ScoreStyle) -> Row:
    """The best trial's score flatters a model, so it is shown only for a function."""
    if known.plan.data is None and run.best_score is not None:
        return {
            "score": run.best_score,
            "score_text": style.number(run.best_score),
            "basis": "The best value",
        }
    # Release 0.1.0 made no estimate.
    estimate = known.estimate.estimate if known.estimate else known.held_out and known.held_out.estimate
    if not (run.has_result and estimate):
        return NO_SCORE
    basis = f"95% interval {style.interval(estimate)}" if known.estimate else "The test score"
    return {
        "score": style.sign * estimate.value,
        "score_text": style.with_spread(estimate.value, estimate.margin),
        "basis": "; ".join([basis, *style.notes(estimate.value)]),
    }


def _comparison_row(workspace: Workspace, stored: StoredComparison) -> Row:
    runs = [member.run for member in stored.members]
    row: Row = run_row(workspace, runs[0]) | {
        "page": "comparisons",
        "owns_runs": stored.is_race,
        "id": stored.id,
        "name": stored.name,
        "author": runs[0].author if stored.is_race else "",
        "model": f"{len({member.label for member in stored.members})} compared",
        "about": ", ".join(dict.fromkeys(member.label for member in stored.members)),
        "state": stored.state,
        "trials": sum(run.trial_count for run in runs),
        "done": stored.share_done,
        **NO_SCORE,
        "improvements": [],
        "created": stored.created,
        "cursor": stored.cursor,
    }
    outline = Comparisons(workspace).outline(stored) if stored.has_ended else None
    if outline is None or (leader := outline.verdict.leader) is None:
        return row
    score = fmean(fmean(entry.fresh_scores) for entry in outline.contestants[leader])
    return row | {
        "model": f"{row['model']}: {outline.verdict.winner or 'no clear winner'}",
        "score": ScoreStyle.of(outline.plan).sign * score,
        "score_text": ScoreStyle.of(outline.plan).number(score),
        "basis": f"The score of '{leader}' on fresh folds",
    }
