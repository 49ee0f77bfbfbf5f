"""The parts of the Run page that the server renders, and renders again as the search goes on."""

from functools import partial

from dash import dcc, html

from bayesoptuna.automl.leaderboard import leaderboard
from bayesoptuna.common.formatting import format_number, format_settings
from bayesoptuna.core.history import History
from bayesoptuna.results.analysis.methods_text import run_methods
from bayesoptuna.results.analysis.score_style import ScoreStyle
from bayesoptuna.results.analysis.summary import headline_figures
from bayesoptuna.search.linking import linked_id
from bayesoptuna.space import PIPELINE
from bayesoptuna.workspace.run_summary import Run
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard import widgets
from bayesoptuna_dashboard.pages.run import notes
from bayesoptuna_dashboard.pages.run.answer import answer
from bayesoptuna_dashboard.services import Services
from bayesoptuna_dashboard.widgets import MEMBERS_ONLY, View, card, pipeline_name
from bayesoptuna_dashboard.wording import LABELS

LEADERS = 8
# What `overview` fills in, by the id of its place on the page.
PARTS = (
    *("run-state", "run-failure", "run-answer", "run-tiles"),
    *("run-notices", "run-best", "run-methods", "run-notes", "run-settings"),
)


def overview(services: Services, run: Run, place: int | None, is_viewer: bool) -> list[View]:
    outline = services.workspace.outline(run.id)
    outline = outline.without_rows() if is_viewer else outline
    tiles = [
        html.Div(
            [html.Div(f.label, className="dim"), html.Strong(f.value), html.Div(f.detail, className="dim")],
            className="card tile",
        )
        for f in headline_figures(outline, in_words=True)
    ]
    methods = "It is written when the search has ended with a result."
    if run.has_result:
        with services.histories.of(run.id) as history:
            methods = run_methods(history)
    can_be_copied = run.read_options is not None and not outline.plan.own_code
    notices = widgets.notice_list(
        outline.notices, partial(_copy_to_change, run) if can_be_copied else widgets.no_remedy
    )
    return [
        widgets.state_badge(outline.status.state, place),
        _linked_search(services.workspace, run)
        or (widgets.error_message(outline.status.reason) if outline.status.reason else None),
        answer(run, outline),
        html.Div(tiles, className="tiles"),
        notices or html.P("Nothing was changed or left out.", className="dim"),
        [_best_parameters(outline), _confirmed(outline)],
        methods,
        notes.view(outline),
        notes.settings(outline),
    ]


def _copy_to_change(run: Run, field: str) -> View:
    """A search's settings are fixed, so the remedy is a copy of it."""
    address = f"/new?from={run.id}&field={field}"
    return dcc.Link(
        f"Change {LABELS[field]} in a copy", href=address, className=f"link-button small {MEMBERS_ONLY}"
    )


def _linked_search(workspace: Workspace, run: Run) -> View:
    if not workspace.has_run(linked := linked_id(run.id)):
        return None
    text = "An earlier release made this search, and scores of two releases are never mixed. It goes on as "
    return html.Div([text, dcc.Link("a linked search", href=f"/runs/{linked}"), "."], className="notice")


def pipelines(history: History) -> View:
    standings, style = leaderboard(history)[:LEADERS], ScoreStyle.of(history.plan)
    rows = [
        (
            (html.Strong if standing.best is history.best else html.Span)(pipeline_name(standing.pipeline)),
            style.number(standing.best.score)
            if standing.best
            else "failed"
            if standing.behind is None
            else "pruned",
            format_number(standing.behind) if standing.behind else "",
            standing.trials,
            f"{standing.seconds:.2f}",
        )
        for standing in standings
    ]
    table = widgets.plain_table(("Pipeline", "Best score", "Behind by", "Trials", "CPU seconds"), rows)
    return card("Pipelines", table if rows else html.P("They appear with the first trial.", className="dim"))


def _best_parameters(outline: History) -> View:
    if outline.best is None:
        return html.P("They appear with the first complete trial.", className="dim")
    if members := outline.best.members:
        shares = [
            (pipeline_name(each.pipeline), each.trial, html.Strong(f"{each.weight:.0%}")) for each in members
        ]
        return widgets.plain_table(("Member of the ensemble", "Trial", "Weight"), shares)
    params = outline.best.params
    rows = [
        (spec.name, html.Strong(format_number(params[spec.name])), spec.describe())
        for spec in outline.space
        if spec.name in params and not (outline.shortlist and spec.name == PIPELINE)
    ]
    return widgets.plain_table(("Parameter", "Value", "Range searched"), rows)


def _confirmed(outline: History) -> View:
    style = ScoreStyle.of(outline.plan)
    rows = [
        (trial.number, style.with_spread(trial.mean, trial.spread), format_settings(trial.params))
        for trial in outline.confirmed()
    ]
    return widgets.plain_table(("Trial", "Scored again, mean ± SD", "Parameters"), rows) if rows else None
