"""The Run page. The charts, the trial table and the progress bar are fed by assets/js/run.js."""

from typing import Any

import dash_mantine_components as dmc
from dash import Dash, Input, Output, State, ctx, dcc, html, no_update
from flask_caching import Cache

from bayesoptuna.analysis.summary import headline_figures
from bayesoptuna.errors import InputError
from bayesoptuna.events import Plan
from bayesoptuna.journal import History
from bayesoptuna.models.metrics import axis_label
from bayesoptuna.optimizers.engines import ENGINES
from bayesoptuna.text import counted, number
from bayesoptuna.workspace.store import Run, Workspace
from bayesoptuna_dashboard import downloads, widgets
from bayesoptuna_dashboard.jobs import POLL_MILLISECONDS
from bayesoptuna_dashboard.widgets import View, card, number_column

# What `_overview` fills in, by the id of its place on the page.
PARTS = ("run-state", "run-failure", "run-tiles", "run-notices", "run-best")


def layout(workspace: Workspace, run_id: str) -> View:
    run, outline = workspace.run(run_id), workspace.outline(run_id)
    part = {name: html.Div(view, id=name) for name, view in zip(PARTS, _overview(outline), strict=True)}
    by = dmc.SegmentedControl(id="run-axis", data=["By trial", "By time"], value="By trial", size="xs")
    content = [
        html.Div([_heading(run, outline.plan, part["run-state"]), _actions(run)], className="title-row"),
        html.Div(
            [
                html.Progress(id="run-progress", max="1", value="0", **_named("Progress")),
                html.Span(id="run-count"),
            ],
            className="progress-row",
        ),
        part["run-failure"],
        html.Div(id="download-error"),
        part["run-tiles"],
        html.Div(
            [
                card("Score of each trial", widgets.chart("score-chart"), aside=by),
                card("Best so far", widgets.chart("best-chart")),
            ],
            className="halves",
        ),
        html.Div(
            [card("Best parameters", part["run-best"]), card("Notices", part["run-notices"])],
            className="halves",
        ),
        card("Trials", _trial_grid(outline.plan)),
        dcc.Store(id="run-id", data=run.id),
        dcc.Store(id="run-pulse"),
        dcc.Store(id="download-address"),
    ]
    live: dict[str, Any] = {
        "data-live": "run",
        "data-run": run.id,
        "data-colour": ENGINES[run.engine].colour,
        "data-axis": axis_label(run.metric),
    }
    return html.Div(content, className="stack", **live)


def _named(label: str) -> dict[str, Any]:
    return {"aria-label": label}


def _heading(run: Run, plan: Plan, state: View) -> View:
    facts = [run.table_name, run.model, widgets.engine_label(run.engine)]
    if plan.data:
        facts += [counted(plan.data.train_rows, "training row"), plan.data.folds]
        if (positive := getattr(plan.config, "positive_class", None)) is not None:
            facts.append(f"positive class: {positive}")
    line = html.Ul([html.Li(fact) for fact in facts if fact is not None], className="facts")
    return html.Div([html.Div([html.H1(run.name), state], className="named"), line])


def _actions(run: Run) -> View:
    cannot_download = not _has_result(run)
    buttons = [dmc.Button("Stop", id="run-stop", variant="default", disabled=run.has_ended)]
    if run.table_id:
        buttons.append(widgets.link_button("Duplicate", f"/new?from={run.id}"))
    buttons += [
        dmc.Button(
            label,
            id=f"download-{kind}",
            variant="filled" if kind == "workbook" else "default",
            disabled=cannot_download,
        )
        for kind, label in downloads.KINDS.items()
    ]
    return dmc.Group(buttons, gap="xs")


def _has_result(run: Run) -> bool:
    return run.state in ("complete", "stopped") and run.best_score is not None


def _trial_grid(plan: Plan) -> View:
    columns = [
        number_column("number", "Trial", sort="desc", maxWidth=100),
        {"field": "state", "cellRenderer": "StateBadge", "minWidth": 112},
        number_column("score", "Score"),
        number_column("spread", "Spread"),
        *(
            number_column(
                f"param:{spec.name}", spec.name, minWidth=50 + 8 * len(spec.name), context=spec.kind
            )
            for spec in plan.config.space or []
        ),
        number_column("seconds", "Seconds"),
        {"field": "error", "tooltipField": "error", "flex": 2},
    ]
    for column in columns:
        if column["field"] == "number" or column.get("context") in ("int", "categorical"):
            del column["valueFormatter"]
    options = {"localeText": {"noRowsToShow": "No trial has finished yet."}}
    return widgets.grid("trials", columns, "420px", options, rowData=[], getRowId="params.data.id")


def _overview(outline: History) -> list[View]:
    status = outline.status
    tiles = [
        html.Div(
            [html.Div(f.label, className="dim"), html.Strong(f.value), html.Div(f.detail, className="dim")],
            className="card tile",
        )
        for f in headline_figures(outline)
    ]
    return [
        widgets.state_badge(status.state),
        widgets.error_message(status.reason) if status.reason else None,
        html.Div(tiles, className="tiles"),
        widgets.notice_list(outline.notices) or html.P("Nothing was changed or left out.", className="dim"),
        _best_parameters(outline),
    ]


def _best_parameters(outline: History) -> View:
    if outline.best is None:
        return html.P("They appear with the first complete trial.", className="dim")
    params = outline.best.params
    specs = [spec for spec in outline.plan.config.space or [] if spec.name in params]
    rows = [(spec.name, html.Strong(number(params[spec.name])), spec.describe()) for spec in specs]
    return widgets.plain_table(("Parameter", "Value", "Range searched"), rows)


def register(app: Dash, workspace: Workspace, cache: Cache) -> None:
    buttons = [f"download-{kind}" for kind in downloads.KINDS]

    @cache.memoize()
    def overview(run_id: str, _cursor: int) -> list[View]:
        return _overview(workspace.outline(run_id))

    @app.callback(
        *(Output(part, "children") for part in PARTS),
        *(Output(button, "disabled") for button in ("run-stop", *buttons)),
        Input("run-pulse", "data"),
        Input("run-stop", "n_clicks"),
        State("run-id", "data"),
        prevent_initial_call=True,
    )
    def refresh(_pulse: int, stop_clicks: int | None, run_id: str) -> list[View]:
        if stop_clicks:
            workspace.request_stop(run_id)
        run = workspace.run(run_id)
        disabled = [run.has_ended or bool(stop_clicks), *[not _has_result(run)] * len(buttons)]
        return [*overview(run_id, run.last_event), *disabled]

    @app.callback(
        Output("download-address", "data"),
        Output("download-error", "children"),
        *(Input(button, "n_clicks") for button in buttons),
        State("run-id", "data"),
        running=[(Output(button, "loading"), True, False) for button in buttons],
        background=True,
        interval=POLL_MILLISECONDS,
        prevent_initial_call=True,
    )
    def build_download(*inputs: Any) -> tuple[Any, View]:
        run_id, kind = inputs[-1], str(ctx.triggered_id).removeprefix("download-")
        try:
            downloads.build_file(workspace, run_id, kind)
        except InputError as error:
            return no_update, widgets.error_message(str(error))
        return f"/api/runs/{run_id}/files/{kind}", None

    app.clientside_callback(
        "address => { if (address) Object.assign(document.createElement('a'), {href: address, download: ''}).click() }",
        Input("download-address", "data"),
    )
