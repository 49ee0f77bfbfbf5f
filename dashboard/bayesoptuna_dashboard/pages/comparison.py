"""The Comparison page. Its charts are drawn by assets/js/comparison.js, from `comparison_curves`."""

from typing import Any

import dash_mantine_components as dmc
from dash import Dash, Input, Output, State, dcc, html

from bayesoptuna.common.formatting import format_number, pluralize
from bayesoptuna.models.labels import model_label
from bayesoptuna.results.analysis.comparison import COLUMNS, Comparison
from bayesoptuna.results.analysis.methods_text import comparison_methods
from bayesoptuna.workspace.comparison_store import Comparisons, StoredComparison
from bayesoptuna.workspace.current_user import current_person
from bayesoptuna.workspace.run_queue import places
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard import widgets
from bayesoptuna_dashboard.auth.access import for_viewers
from bayesoptuna_dashboard.pages import download_menu
from bayesoptuna_dashboard.services import Services
from bayesoptuna_dashboard.widgets import View, card
from bayesoptuna_dashboard.wording import LABELS, value_in_words

PAGE = "comparisons"
PARTS = (
    "comparison-state",
    "comparison-verdict",
    "comparison-table",
    "comparison-differences",
    "comparison-notices",
    "comparison-methods",
)


def layout(workspace: Workspace, comparison_id: str) -> View:
    comparisons = Comparisons(workspace)
    stored = comparisons.get(comparison_id)
    comparison = comparisons.load(stored)
    views = _overview(
        stored, comparison, places(workspace.database).get(stored.id), current_person().is_viewer
    )
    part = {name: html.Div(view, id=name) for name, view in zip(PARTS, views, strict=True)}
    shown = None if stored.is_race else "none"
    buttons = [
        widgets.notify_button(),
        dmc.Button(
            "Stop",
            id="comparison-stop",
            variant="default",
            disabled=stored.has_ended,
            display=shown,
            className=widgets.MEMBERS_ONLY,
        ),
    ]
    buttons.append(
        download_menu.menu(PAGE, ["workbook", *["bundle"] * stored.is_race], comparison.is_settled)
    )
    repeated = (
        ": the median over the repeats" if len(comparison.entries) > len(comparison.contestants) else ""
    )
    content = [
        widgets.title_row(stored.name, part["comparison-state"], _facts(stored, comparison), buttons),
        widgets.progress_row(),
        *download_menu.outlet(PAGE),
        card("Verdict", part["comparison-verdict"]),
        card(
            f"Best so far{repeated}",
            widgets.chart("race-chart"),
            aside=widgets.axis_switch("By compute time"),
        ),
        card("Results", part["comparison-table"]),
        # A race has no such card, but the callback needs its output.
        part["comparison-differences"]
        if stored.is_race
        else card("What differs", part["comparison-differences"]),
        html.P(
            "Each panel has a contestant's complete trials, and its best so far between the quartiles of the repeats.",
            className="dim",
        ),
        html.Div(
            [_panel(stored, label, colour) for label, colour in comparison.colours.items()],
            className="panels",
        ),
        html.Div(
            [card("Notices", part["comparison-notices"]), widgets.methods_card(part["comparison-methods"])],
            className="halves",
        ),
        dcc.Store(id=f"{PAGE}-id", data=stored.id),
        dcc.Store(id="comparison-pulse"),
    ]
    live: dict[str, Any] = {
        "data-live": "comparison",
        "data-comparison": stored.id,
        "data-runs": " ".join(member.run.id for member in stored.members),
        **widgets.score_marks(comparison.style),
    }
    return html.Div(content, className="stack", **live)


def _facts(stored: StoredComparison, comparison: Comparison) -> list[View]:
    runs, data = [member.run for member in stored.members], comparison.plan.data
    facts = [
        *dict.fromkeys(run.table_name for run in runs),
        *dict.fromkeys(model_label(run.model) for run in runs),
    ]
    if stored.is_race and data:
        facts += [
            comparison.style.axis,
            data.folds,
            pluralize(len(runs) // len(comparison.contestants), "repeat"),
        ]
    return facts


def _panel(stored: StoredComparison, label: str, colour: str) -> View:
    members = [member for member in stored.members if member.label == label]
    links = [dcc.Link(str(member.repeat + 1), href=f"/runs/{member.run.id}") for member in members]
    aside = html.Div(["Open", *links], className="links dim")
    return card(widgets.with_dot(label, colour), widgets.chart(small=True), aside=aside)


def _differences(comparison: Comparison) -> View:
    rows = [
        (
            html.Span(LABELS.get(name, name), title=name),
            *("–" if value is None else value_in_words(name, value) for value in values),
        )
        for name, values in comparison.differences.items()
    ]
    return (
        widgets.plain_table(("Setting", *comparison.contestants), rows)
        if rows
        else html.P("Nothing.", className="dim")
    )


def _overview(
    stored: StoredComparison,
    comparison: Comparison,
    place: int | None,
    is_viewer: bool,
) -> list[View]:
    # Notices about one search's own outcome stay on its page.
    notices = dict.fromkeys(
        notice.without_cells() if is_viewer else notice
        for entry in comparison.entries
        if entry.repeat == 0
        for notice in entry.history.opening_notices
    )
    failures = dict.fromkeys(
        f"{e.label}: {e.history.status.reason}" for e in comparison.entries if e.history.status.reason
    )
    return [
        widgets.state_badge(stored.state, place),
        [_verdict(stored, comparison), *map(widgets.error_message, failures)],
        _results(comparison),
        None if stored.is_race else _differences(comparison),
        widgets.notice_list(notices) or html.P("Nothing was changed or left out.", className="dim"),
        comparison_methods(comparison)
        if comparison.is_settled
        else "It is written when every search has ended and its choice is scored.",
    ]


def _verdict(stored: StoredComparison, comparison: Comparison) -> View:
    if stored.has_ended and not comparison.is_settled:
        return html.P("Scoring each search's choice on fresh folds…", className="verdict")
    verdict = comparison.verdict
    sentence = html.P(verdict.sentence, className="verdict")
    if not verdict.leads:
        return sentence
    rows = [
        (
            lead.rival,
            format_number(lead.mean),
            f"{format_number(lead.low)} to {format_number(lead.high)}",
            format_number(lead.p),
        )
        for lead in verdict.leads
    ]
    return html.Div(
        [
            sentence,
            widgets.plain_table(
                (f"Lead of {verdict.leader} over", "Mean", "95% interval", "Corrected p"), rows
            ),
        ],
        className="stack",
    )


def _results(comparison: Comparison) -> View:
    rows = [
        [widgets.with_dot(row["label"], comparison.colours[row["label"]]), *list(row.values())[1:]]
        for row in comparison.shown_rows(comparison.style.sign)
    ]
    note = (
        "Means over the repeats; the two 'reach' columns are medians, and the parameters are the best repeat's. "
        "Times are each search's own CPU time. 'Reach random' is the point at which a search first matched the "
        "final score of random search in the same repeat."
        + " The scores are errors, so lower is better."
        * (comparison.style.sign < 0)
    )
    return html.Div(
        [widgets.plain_table(list(COLUMNS.values()), rows), html.P(note, className="dim")],
        className="stack results",
    )


def register(app: Dash, services: Services) -> None:
    workspace, comparisons = services.workspace, Comparisons(services.workspace)
    download_menu.register(app, workspace, PAGE)

    @services.cache.memoize()
    def overview(comparison_id: str, place: int | None, is_viewer: bool, _cursor: int) -> list[View]:
        stored = comparisons.get(comparison_id)
        comparison = comparisons.load(stored)
        return [*_overview(stored, comparison, place, is_viewer), not comparison.is_settled]

    @app.callback(
        *(Output(part, "children") for part in PARTS),
        Output(f"{PAGE}-downloads", "hidden"),
        Output("comparison-stop", "disabled"),
        Input("comparison-pulse", "data"),
        State(f"{PAGE}-id", "data"),
        prevent_initial_call=True,
    )
    @for_viewers
    def refresh(_pulse: int, comparison_id: str) -> list[View]:
        stored, place = comparisons.get(comparison_id), places(workspace.database).get(comparison_id)
        return [*overview(stored.id, place, current_person().is_viewer, stored.cursor), stored.has_ended]

    @app.callback(
        Input("comparison-stop", "n_clicks"), State(f"{PAGE}-id", "data"), prevent_initial_call=True
    )
    def stop(_clicks: int, comparison_id: str) -> None:
        for member in comparisons.get(comparison_id).members:
            workspace.request_stop(member.run.id)
