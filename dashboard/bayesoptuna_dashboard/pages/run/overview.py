"""The parts of the Run page that the server renders, and renders again as the search goes on."""

from dash import dcc, html

from bayesoptuna.automl.leaderboard import leaderboard
from bayesoptuna.common.formatting import format_number, format_settings, pluralize
from bayesoptuna.core.history import History
from bayesoptuna.results.analysis.methods_text import run_methods
from bayesoptuna.results.analysis.summary import headline_figures
from bayesoptuna.search.linking import linked_id
from bayesoptuna.space import PIPELINE
from bayesoptuna.workspace.run_summary import Run
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard import widgets
from bayesoptuna_dashboard.pages.run import notes
from bayesoptuna_dashboard.services import Services
from bayesoptuna_dashboard.widgets import View, card

LEADERS = 8
# What `overview` fills in, by the id of its place on the page.
PARTS = ("run-state", "run-failure", "run-tiles", "run-notices", "run-best", "run-methods", "run-notes")


def overview(services: Services, run: Run, place: int | None, is_viewer: bool) -> list[View]:
    outline = services.workspace.outline(run.id)
    outline = outline.without_rows() if is_viewer else outline
    tiles = [
        html.Div(
            [html.Div(f.label, className="dim"), html.Strong(f.value), html.Div(f.detail, className="dim")],
            className="card tile",
        )
        for f in headline_figures(outline)
    ]
    methods = "It is written when the search has ended."
    if run.has_result:
        with services.histories.of(run.id) as history:
            methods = run_methods(history)
    return [
        widgets.state_badge(outline.status.state, place),
        _linked_search(services.workspace, run)
        or (widgets.error_message(outline.status.reason) if outline.status.reason else None),
        html.Div(tiles, className="tiles"),
        widgets.notice_list(outline.notices) or html.P("Nothing was changed or left out.", className="dim"),
        [_best_parameters(outline), _confirmed(outline)],
        methods,
        notes.view(outline),
    ]


def _linked_search(workspace: Workspace, run: Run) -> View:
    if not workspace.has_run(linked := linked_id(run.id)):
        return None
    text = "An earlier release made this search, and scores of two releases are never mixed. It goes on as "
    return html.Div([text, dcc.Link("a linked search", href=f"/runs/{linked}"), "."], className="notice")


def pipelines(history: History) -> View:
    rows = [
        (
            html.Strong(standing.pipeline) if standing.best is history.best else standing.pipeline,
            format_number(standing.best.score)
            if standing.best
            else "failed"
            if standing.behind is None
            else "pruned",
            format_number(standing.behind) if standing.behind else "",
            standing.trials,
            f"{standing.seconds:.2f}",
        )
        for standing in leaderboard(history)[:LEADERS]
    ]
    table = widgets.plain_table(("Pipeline", "Best score", "Behind by", "Trials", "CPU seconds"), rows)
    return card("Pipelines", table if rows else html.P("They appear with the first trial.", className="dim"))


def _best_parameters(outline: History) -> View:
    if outline.best is None:
        return html.P("They appear with the first complete trial.", className="dim")
    if members := outline.best.members:
        shares = [(member.pipeline, member.trial, html.Strong(f"{member.weight:.0%}")) for member in members]
        return widgets.plain_table(("Member of the ensemble", "Trial", "Weight"), shares)
    params = outline.best.params
    specs = [spec for spec in outline.space if spec.name in params]
    rows = [
        (
            spec.name,
            html.Strong(format_number(params[spec.name])),
            pluralize(int(spec.size), PIPELINE) if spec.name == PIPELINE else spec.describe(),
        )
        for spec in specs
    ]
    return widgets.plain_table(("Parameter", "Value", "Range searched"), rows)


def _confirmed(outline: History) -> View:
    rows = [
        (
            trial.number,
            f"{format_number(trial.mean)} ± {format_number(trial.spread)}",
            format_settings(trial.params),
        )
        for trial in outline.confirmed()
    ]
    return widgets.plain_table(("Trial", "Scored again, mean ± SD", "Parameters"), rows) if rows else None
