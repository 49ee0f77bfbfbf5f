"""The Run page. The charts, the trial table and the progress bar are fed by assets/js/run.js."""

from typing import Any

import dash_mantine_components as dmc
from dash import Dash, Input, Output, State, dcc, html
from flask_caching import Cache

from bayesoptuna.analysis.leaderboard import leaderboard
from bayesoptuna.analysis.methods_text import run_methods
from bayesoptuna.analysis.summary import headline_figures
from bayesoptuna.analysis.surrogate_slice import has_surrogate
from bayesoptuna.config import AUTO_MODEL
from bayesoptuna.events import Plan
from bayesoptuna.journal import History
from bayesoptuna.models.metrics import axis_label
from bayesoptuna.optimizers.engines import ENGINES
from bayesoptuna.space import PIPELINE
from bayesoptuna.text import counted, number, spelt_settings
from bayesoptuna.workspace.steer import NOT_IN_A_RACE
from bayesoptuna.workspace.store import Run, Workspace
from bayesoptuna_dashboard import downloads, widgets
from bayesoptuna_dashboard.pages import run_controls, steer, surrogate
from bayesoptuna_dashboard.widgets import View, card, number_column

PAGE = "runs"
LEADERS = 12
# What `_overview` fills in, by the id of its place on the page.
PARTS = ("run-state", "run-failure", "run-tiles", "run-notices", "run-best", "run-methods", "run-pipelines")


def layout(workspace: Workspace, run_id: str) -> View:
    run, outline = workspace.run(run_id), workspace.outline(run_id)
    part = {
        name: html.Div(view, id=name) for name, view in zip(PARTS, _overview(workspace, run), strict=True)
    }
    scores = card("Score of each trial", widgets.chart("score-chart"), aside=widgets.axis_switch("By time"))
    content = [
        widgets.title_row(
            run.name, part["run-state"], _facts(run, outline.plan), _buttons(run, outline.plan)
        ),
        widgets.progress_row(),
        part["run-failure"],
        *downloads.outlet(PAGE),
        part["run-tiles"],
        html.Div([scores, card("Best so far", widgets.chart("best-chart"))], className="halves"),
        part["run-pipelines"],
        html.Div(
            [card("Best parameters", part["run-best"]), card("Notices", part["run-notices"])],
            className="halves",
        ),
        _tabs(run, outline),
        widgets.methods_card(part["run-methods"]),
        dcc.Store(id=f"{PAGE}-id", data=run.id),
        dcc.Store(id="run-pulse"),
    ]
    live: dict[str, Any] = {
        "data-live": "run",
        "data-run": run.id,
        "data-colour": ENGINES[run.engine].colour,
        "data-axis": axis_label(run.metric),
    }
    return html.Div(content, className="stack", **live)


def _facts(run: Run, plan: Plan) -> list[View]:
    facts = [
        run.table_name,
        "any model" if run.model == AUTO_MODEL else run.model,
        widgets.with_dot(run.engine, ENGINES[run.engine].colour),
    ]
    if plan.data:
        facts += [counted(plan.data.train_rows, "training row"), plan.data.folds]
    if (positive := getattr(plan.config, "positive_class", None)) is not None:
        facts.append(f"positive class: {positive}")
    if plan.direction == "minimize":
        facts.append("lower is better")
    return [*facts, run.race_id and dcc.Link("part of a comparison", href=f"/comparisons/{run.race_id}")]


def _buttons(run: Run, plan: Plan) -> list[View]:
    buttons = run_controls.buttons(run)
    offered = ["workbook", "model"] if plan.data else ["workbook"]
    if not plan.own_code:
        offered.append("bundle")
        if run.read_options:
            buttons.append(widgets.link_button("Duplicate", f"/new?from={run.id}"))
    return buttons + downloads.buttons(PAGE, offered, run.has_result)


def _tabs(run: Run, outline: History) -> View:
    plan = outline.plan
    panels = {"Trials": _trial_grid(outline)}
    panels["Steer"] = (
        html.P(NOT_IN_A_RACE, className="dim") if run.race_id else steer.layout(plan, outline.space)
    )
    if has_surrogate(plan.config.engine):
        panels["Surrogate"] = surrogate.layout(plan)
    names = dmc.TabsList([dmc.TabsTab(name, value=name) for name in panels], mb="sm")
    content = [names, *(dmc.TabsPanel(panel, value=name) for name, panel in panels.items())]
    return html.Section(dmc.Tabs(content, value="Trials", keepMountedMode="display-none"), className="card")


def _trial_grid(outline: History) -> View:
    # Each pipeline has parameters of its own, so they share a column.
    of_any_pipeline = [
        {"field": f"param:{PIPELINE}", "headerName": "Pipeline", "minWidth": 240},
        {"field": "parameters", "flex": 4, "minWidth": 300, "tooltipField": "parameters"},
    ]
    columns = [
        number_column("number", "Trial", sort="desc", maxWidth=100),
        {"field": "state", "cellRenderer": "StateBadge", "minWidth": 112},
        number_column("score", "Score"),
        number_column("spread", "Spread"),
        *(
            number_column(
                f"param:{spec.name}", spec.name, minWidth=50 + 8 * len(spec.name), context=spec.kind
            )
            for spec in outline.space * (outline.shortlist is None)
        ),
        *of_any_pipeline * (outline.shortlist is not None),
        {"field": "steered", "minWidth": 96},
        number_column("seconds", "Seconds"),
        {"field": "error", "tooltipField": "error", "flex": 2},
    ]
    for column in columns:
        if column["field"] == "number" or column.get("context") in ("int", "categorical"):
            del column["valueFormatter"]
    options = {"localeText": {"noRowsToShow": "No trial has finished yet."}}
    return widgets.grid("trials", columns, "420px", options, rowData=[], getRowId="params.data.id")


def _overview(workspace: Workspace, run: Run) -> list[View]:
    outline = workspace.outline(run.id)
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
        [_best_parameters(outline), _confirmed(outline)],
        run_methods(workspace.history(run.id))
        if run.has_result
        else "It is written when the search has ended.",
        outline.shortlist and _leaderboard(workspace.history(run.id)),
    ]


def _leaderboard(history: History) -> View:
    rows = [
        (
            html.Strong(standing.pipeline) if standing.best is history.best else standing.pipeline,
            number(standing.best.score)
            if standing.best
            else "failed"
            if standing.behind is None
            else "pruned",
            number(standing.behind) if standing.behind else "",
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
    params = outline.best.params
    specs = [spec for spec in outline.space if spec.name in params]
    rows = [
        (
            spec.name,
            html.Strong(number(params[spec.name])),
            counted(int(spec.size), PIPELINE) if spec.name == PIPELINE else spec.describe(),
        )
        for spec in specs
    ]
    return widgets.plain_table(("Parameter", "Value", "Range searched"), rows)


def _confirmed(outline: History) -> View:
    rows = [
        (again.number, f"{number(again.mean)} ± {number(again.spread)}", spelt_settings(again.params))
        for again in outline.confirmed()
    ]
    return widgets.plain_table(("Trial", "Scored again, mean ± SD", "Parameters"), rows) if rows else None


def register(app: Dash, workspace: Workspace, cache: Cache) -> None:
    buttons = downloads.button_ids(PAGE)
    downloads.register(app, workspace, PAGE)
    surrogate.register(app, workspace)
    steer.register(app, workspace)
    run_controls.register(app, workspace)

    @cache.memoize()
    def overview(run_id: str, _cursor: int) -> list[View]:
        return _overview(workspace, workspace.run(run_id))

    @app.callback(
        *(Output(part, "children") for part in PARTS),
        *(Output(button, "disabled") for button in buttons),
        Input("run-pulse", "data"),
        State(f"{PAGE}-id", "data"),
        prevent_initial_call=True,
    )
    def refresh(_pulse: int, run_id: str) -> list[View]:
        run = workspace.run(run_id)
        return [*overview(run_id, run.last_event), *[not run.has_result] * len(buttons)]
