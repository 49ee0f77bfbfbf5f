"""The Run page. The charts, the trial table and the progress bar are fed by assets/js/run.js."""

from typing import Any

import dash_mantine_components as dmc
from dash import Dash, Input, Output, State, dcc, html

from bayesoptuna.common.formatting import pluralize
from bayesoptuna.core.config import AUTO_MODEL
from bayesoptuna.core.events import RunSpec
from bayesoptuna.core.history import History
from bayesoptuna.models.metrics import axis_label
from bayesoptuna.optimizers.registry import ENGINES
from bayesoptuna.results.analysis.surrogate_slice import has_surrogate
from bayesoptuna.space import PIPELINE
from bayesoptuna.workspace.current_user import current_person
from bayesoptuna.workspace.run_queue import places
from bayesoptuna.workspace.run_summary import Run
from bayesoptuna.workspace.steering_client import NOT_IN_A_RACE, RUN_BY_OPTUNA
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard import widgets
from bayesoptuna_dashboard.auth.access import for_viewers
from bayesoptuna_dashboard.pages import download_menu
from bayesoptuna_dashboard.pages.run import (
    controls,
    curves_and_front,
    explain,
    model,
    notes,
    parameters,
    predict,
    steer,
    surrogate,
    threshold,
)
from bayesoptuna_dashboard.pages.run.overview import PARTS, overview, pipelines
from bayesoptuna_dashboard.services import Services
from bayesoptuna_dashboard.widgets import View, card, number_column

PAGE = "runs"


def layout(services: Services, run_id: str) -> View:
    workspace = services.workspace
    run, outline = workspace.run(run_id), workspace.outline(run_id)
    views = overview(services, run, _place(workspace, run), current_person().is_viewer)
    part = {name: html.Div(view, id=name) for name, view in zip(PARTS, views, strict=True)}
    scores = card("Score of each trial", widgets.chart("score-chart"), aside=widgets.axis_switch("By time"))
    front = curves_and_front.front_card()
    content = [
        widgets.title_row(
            run.name, part["run-state"], _facts(run, outline.plan), _buttons(workspace, run, outline.plan)
        ),
        widgets.progress_row(),
        part["run-failure"],
        *download_menu.outlet(PAGE),
        part["run-tiles"],
        curves_and_front.curves_card(),
        *[front] * (outline.plan.data is None),
        html.Div([scores, card("Best so far", widgets.chart("best-chart"))], className="halves"),
        html.Div(pipelines(History()) if outline.shortlist else None, id="run-pipelines"),
        *[front] * (outline.plan.data is not None),
        html.Div(
            [card("Best parameters", part["run-best"]), card("Notices", part["run-notices"])],
            className="halves",
        ),
        _tabs(run, outline),
        html.Div(
            [notes.layout(part["run-notes"]), widgets.methods_card(part["run-methods"])], className="halves"
        ),
        dcc.Store(id=f"{PAGE}-id", data=run.id),
        dcc.Store(id="run-pulse"),
        dcc.Store(id="pipelines-pulse"),
    ]
    live: dict[str, Any] = {
        "data-live": "run",
        "data-run": run.id,
        "data-colour": ENGINES[run.engine].colour,
        "data-axis": axis_label(run.metric),
    }
    return html.Div(content, className="stack", **live)


def _place(workspace: Workspace, run: Run) -> int | None:
    return places(workspace.database).get(run.race_id or run.id) if run.state == "queued" else None


def _facts(run: Run, plan: RunSpec) -> list[View]:
    facts = [
        run.table_name,
        f"by {run.author}",
        "any model" if run.model == AUTO_MODEL else run.model,
        widgets.with_dot(run.engine, ENGINES[run.engine].colour),
    ]
    if plan.data:
        facts += [pluralize(plan.data.train_rows, "training row"), plan.data.folds]
    if (positive := getattr(plan.config, "positive_class", None)) is not None:
        facts.append(f"positive class: {positive}")
    if plan.goal.has_several:
        facts += [f"{direction} {name}" for name, direction in plan.objectives.items()]
    elif plan.direction == "minimize":
        facts.append("lower is better")
    return [*facts, run.race_id and dcc.Link("part of a comparison", href=f"/comparisons/{run.race_id}")]


def _buttons(workspace: Workspace, run: Run, plan: RunSpec) -> list[View]:
    buttons = [widgets.notify_button(), *controls.buttons(workspace, run, plan)]
    offered = ["report", "csv", "study", *["model"] * bool(plan.data)]
    if not plan.own_code:
        offered += ["bundle", "refit"]
        if run.read_options:
            buttons.append(widgets.link_button("Duplicate", f"/new?from={run.id}"))
    return buttons + download_menu.buttons(PAGE, offered, run.has_result)


def _tabs(run: Run, outline: History) -> View:
    plan = outline.plan
    panels = {"Trials": _trial_grid(outline), "Parameters": parameters.layout()}
    refusal = NOT_IN_A_RACE if run.race_id else RUN_BY_OPTUNA if plan.driver == "optuna" else ""
    panels["Steer"] = html.P(refusal, className="dim") if refusal else steer.layout(plan, outline.space)
    if plan.data:
        panels["Model"] = model.layout(plan, can_apply=run.race_id is None)
    if has_surrogate(plan.config.engine):
        panels["Surrogate"] = surrogate.layout(plan)
    names = dmc.TabsList([dmc.TabsTab(name, value=name) for name in panels], mb="sm")
    buttons = [
        html.Button(label, id=f"selection-{label.split()[0].lower()}", className="link-button small")
        for label in ("Show them", "Clear")
    ]
    selection = html.Div(
        [html.Span(role="status"), *buttons], id="selection", className="notice with-button", hidden=True
    )
    named: dict[str, Any] = {"aria-label": "Trial"}
    content = [
        names,
        selection,
        html.Dialog(id="trial", **named),
        *(dmc.TabsPanel(panel, value=name) for name, panel in panels.items()),
    ]
    return html.Section(dmc.Tabs(content, value="Trials", keepMountedMode="display-none"), className="card")


def _trial_grid(outline: History) -> View:
    # Each pipeline has parameters of its own, so they share a column.
    of_any_pipeline = [
        {"field": f"param:{PIPELINE}", "headerName": "Pipeline", "minWidth": 240},
        {"field": "parameters", "flex": 4, "minWidth": 300, "tooltipField": "parameters"},
    ]
    columns = [
        number_column("number", "Trial", sort="desc", maxWidth=100),
        *[number_column("asked", "ID", maxWidth=100, context="int")] * bool(outline.plan.driver),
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


def register(app: Dash, services: Services) -> None:
    workspace, cache, buttons = services.workspace, services.cache, download_menu.button_ids(PAGE)
    download_menu.register(app, workspace, PAGE)
    for part in (surrogate, steer, controls, curves_and_front, notes, predict, explain, threshold):
        part.register(app, workspace)

    @cache.memoize()
    def cached_overview(run_id: str, place: int | None, is_viewer: bool, *_cursors: int | None) -> list[View]:
        return overview(services, workspace.run(run_id), place, is_viewer)

    @app.callback(
        *(Output(part, "children") for part in PARTS),
        *(Output(button, "disabled") for button in buttons),
        *controls.STATES,
        Input("run-pulse", "data"),
        State(f"{PAGE}-id", "data"),
        prevent_initial_call=True,
    )
    @for_viewers
    def refresh(_pulse: int, run_id: str) -> list[View]:
        cursor, run = workspace.events.last_but_trials(run_id), workspace.run(run_id)
        views = cached_overview(
            run_id, _place(workspace, run), current_person().is_viewer, cursor, run.best_event
        )
        return [*views, *[not run.has_result] * len(buttons), *controls.states(workspace, run)]

    @cache.memoize()
    def cached_pipelines(run_id: str, _moment: float) -> View:
        with services.histories.of(run_id) as history:
            return pipelines(history)

    @app.callback(
        Output("run-pipelines", "children"),
        Input("pipelines-pulse", "data"),
        State(f"{PAGE}-id", "data"),
        prevent_initial_call=True,
    )
    @for_viewers
    def refresh_pipelines(_pulse: int, run_id: str) -> View:
        # While the search runs, all browsers share one table per second.
        run = workspace.run(run_id)
        return cached_pipelines(run_id, int(run.elapsed) if run.state == "running" else -run.last_event)
