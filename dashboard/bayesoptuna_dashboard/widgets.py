"""Pieces that several pages show. Text goes in as children, so it is never read as markup."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import dash_ag_grid as dag
import dash_mantine_components as dmc
from dash import dcc, html

from bayesoptuna.common.notice import Notice
from bayesoptuna.data.source import MAX_BYTES
from bayesoptuna.models.labels import pipeline_label
from bayesoptuna.results.analysis.score_style import ScoreStyle
from bayesoptuna_dashboard.wording import FIELD_OF, LABELS, in_page_words

View = Any
# Makes the button that leads to a setting's field, or None if there is no such field.
Remedy = Callable[[str], View]
FILE_TYPES = ".csv,.tsv,.txt,.gz,.xlsx,.xlsm,.xls,.ods,.parquet"
# The CSS class that hides an element from viewers. The server is what enforces their role.
MEMBERS_ONLY = "members-only"


def card(title: View, *children: View, aside: View = None, **props: Any) -> View:
    heading = html.Div([html.H2(title), aside], className="card-heading")
    return html.Section([heading, *children], className="card", **props)


def title_row(title: str, state: View, facts: Iterable[View], buttons: list[View]) -> View:
    line = html.Ul([html.Li(fact) for fact in facts if fact is not None], className="facts")
    heading = html.Div([html.H1(title), state], className="named")
    return html.Div([html.Div([heading, dmc.Group(buttons, gap="xs")], className="title-row"), line])


def progress_row() -> View:
    named: dict[str, Any] = {"aria-label": "Progress"}
    return html.Div(
        [html.Progress(max="1", value="0", **named), html.Span(id="run-count")], className="progress-row"
    )


def chart(chart_id: str | None = None, small: bool = False) -> View:
    """A place for assets/js/charts.js to draw in, and its legend."""
    named: dict[str, Any] = {"id": chart_id} if chart_id else {}
    place = html.Div(className="chart small" if small else "chart", **named)
    return html.Div([html.Div(className="legend"), place], className="stack")


def drop_zone(invitation: str) -> View:
    """The button that takes a dropped file, which assets/js/upload.js uploads."""
    kinds = html.Span(f"CSV, TSV, text, Excel, ODS or Parquet, up to {MAX_BYTES / 1e9:g} GB", className="dim")
    limits: dict[str, Any] = {"data-accept": FILE_TYPES, "data-max-bytes": MAX_BYTES}
    return html.Button(
        [html.Strong(invitation), kinds, html.Span(id="upload-status", role="status")],
        id="drop-zone",
        **limits,
    )


def picker(name: str, label: str, options: Iterable[str] = ()) -> View:
    select = html.Select([html.Option(option) for option in options], id=f"pick-{name}")
    return html.Label([label, select], className="picker")


def axis_switch(by_time: str) -> View:
    return dmc.SegmentedControl(id="axis-switch", data=["By trial", by_time], value="By trial", size="xs")


def score_marks(style: ScoreStyle) -> dict[str, Any]:
    """The attributes that tell a page's scripts how to show its scores."""
    return {"data-axis": style.axis, "data-score": style.label, "data-sign": style.sign}


def methods_card(text: View) -> View:
    copy = dcc.Clipboard(target_id=text.id, title="Copy the paragraph", className="copy")
    return card("Methods paragraph", html.Div(text, className="paragraph"), aside=copy)


def link_button(label: str, href: str, primary: bool = False) -> View:
    classes = ["link-button", *["primary"] * primary, *[MEMBERS_ONLY] * href.startswith("/new")]
    return dcc.Link(label, href=href, className=" ".join(classes))


def empty_state(title: str, text: str, *actions: View) -> View:
    buttons = dmc.Group(list(actions), justify="center")
    return html.Div([html.H2(title), html.P(text), buttons], className="empty")


def go_to_field(field: str, text: str = "", subject: str = "") -> View:
    """A button that assets/js/fields.js makes lead to a field. A screen reader says `subject` after its `text`."""
    named: dict[str, Any] = {
        "data-field": field,
        **({"aria-label": f"{text} {subject.lower()}"} if subject else {}),
    }
    return html.Button(
        text or f"Go to {LABELS[field]}", className=f"link-button small {MEMBERS_ONLY}", **named
    )


def no_remedy(_field: str) -> View:
    return None


def error_message(text: str, remedy: Remedy = no_remedy, field: str | None = None) -> View:
    """`field` is the setting at fault. Without one, the `remedy` is for the first that the text mentions."""
    # Without a remedy it is no mistake in a setting, and may quote a user's own parameters.
    worded, mentioned = (text, []) if remedy is no_remedy else in_page_words(text)
    button = next(
        map(remedy, [name for name in (FIELD_OF.get(field or "", field), *mentioned) if name in LABELS]), None
    )
    return html.Div([html.Span(worded, role="alert"), button], className="notice error with-button")


def notice_list(notices: Iterable[Notice], remedy: Remedy = no_remedy) -> View:
    """The notices, warnings first. `remedy` makes a button for each setting that one's advice mentions."""
    items = [
        _notice(notice, remedy) for notice in sorted(notices, key=lambda notice: notice.level != "warning")
    ]
    return html.Ul(items, className="notices") if items else None


def _notice(notice: Notice, remedy: Remedy) -> View:
    advice, fields = in_page_words(notice.advice)
    # What is left between backticks is for Python's users.
    parts = [html.Code(part) if place % 2 else part for place, part in enumerate(advice.split("`"))]
    buttons = [button for button in map(remedy, fields) if button is not None]
    content: list[View] = [
        notice.message,
        " ",
        html.Span(parts, className="dim"),
        *[html.Div(buttons, className="remedies")] * bool(buttons),
    ]
    return html.Li(content, className=f"notice {notice.level}")


def pipeline_name(name: str) -> View:
    return html.Span(pipeline_label(name), title=name)


def state_in_words(state: str, place: int | None) -> str:
    return f"{state}, place {place}" if state == "queued" and place else state


def state_badge(state: str, place: int | None = None) -> View:
    return html.Span(state_in_words(state, place), className=f"state {state}")


def notify_button() -> View:
    """The Notify me button, which assets/js/attention.js shows until the search has ended."""
    return html.Button("Notify me", id="notify", className="link-button", hidden=True)


def with_dot(label: str, colour: str) -> View:
    return html.Span([html.Span(className="dot", style={"background": colour}), label])


def plain_table(header: Sequence[str], rows: Iterable[Sequence[View]]) -> View:
    head = html.Thead(html.Tr([html.Th(title) for title in header]))
    body = html.Tbody([html.Tr([html.Td(cell) for cell in row]) for row in rows])
    return html.Div(html.Table([head, body], className="plain"), className="scrolls", tabIndex=0)


def folded(title: str, *children: View, **props: Any) -> View:
    return html.Details([html.Summary(title), html.Div(list(children), className="folded")], **props)


def dialog(name: str, title: str, body: View, action: str, **button: Any) -> View:
    confirm = dmc.Group(dmc.Button(action, id=f"{name}-confirm", **button), justify="flex-end", mt="md")
    content = [body, html.Div(id=f"{name}-error"), confirm]
    close = {"aria-label": "Close"}
    return dmc.Modal(content, id=f"{name}-dialog", title=title, centered=True, closeButtonProps=close)


def grid(
    grid_id: str,
    columns: list[dict[str, Any]],
    height: str,
    options: dict[str, Any] | None = None,
    **props: Any,
) -> View:
    shared = {"suppressFieldDotNotation": True, "enableCellTextSelection": True, "animateRows": False}
    # Otherwise a grid that is out of view would be blank to a screen reader, and in print.
    shared["suppressContentVisibilityAuto"] = True
    return dag.AgGrid(
        id=grid_id,
        columnDefs=columns,
        defaultColDef={"flex": 1, "minWidth": 90, "cellDataType": False},
        dashGridOptions={**shared, "rowHeight": 34, "headerHeight": 36, **(options or {})},
        className="grid",
        style={"height": height},
        **props,
    )


def number_column(field: str, title: str, **props: Any) -> dict[str, Any]:
    formatter = {"function": "formatNumber(params.value)"}
    return {"field": field, "headerName": title, "type": "rightAligned", "valueFormatter": formatter, **props}


def moment_column(title: str, **props: Any) -> dict[str, Any]:
    formatter = {"function": "formatMoment(params.value)"}
    return {
        "field": "created",
        "headerName": title,
        "minWidth": 136,
        "valueFormatter": formatter,
        "getQuickFilterText": formatter,
        **props,
    }
