"""The Run page. The charts, the trial table and the progress bar are fed by assets/js/run.js."""

import json
from typing import Any

import dash_mantine_components as dmc
from dash import Dash, Input, Output, State, dcc, html

from bayesoptuna.common.formatting import pluralize
from bayesoptuna.core.events import RunSpec
from bayesoptuna.core.history import History
from bayesoptuna.models.labels import KINDS
from bayesoptuna.optimizers.registry import ENGINES
from bayesoptuna.results.analysis.score_style import ScoreStyle
from bayesoptuna.results.analysis.surrogate_slice import has_surrogate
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
    trials,
    try_form,
)
from bayesoptuna_dashboard.pages.run.overview import PARTS, overview, pipelines
from bayesoptuna_dashboard.services import Services
from bayesoptuna_dashboard.widgets import View, card

PAGE = "runs"


def layout(services: Services, run_id: str) -> View:
    workspace = services.workspace
    run, outline = workspace.run(run_id), workspace.outline(run_id)
    views = overview(services, run, _place(workspace, run), current_person().is_viewer)
    part = {name: html.Div(view, id=name) for name, view in zip(PARTS, views, strict=True)}
    content = [
        widgets.title_row(
            run.name, part["run-state"], _facts(run, outline.plan), _buttons(workspace, run, outline.plan)
        ),
        widgets.progress_row(),
        part["run-failure"],
        *download_menu.outlet(PAGE),
        _tabs(_panels(run, outline, part)),
        dcc.Store(id=f"{PAGE}-id", data=run.id),
        dcc.Store(id="run-pulse"),
        dcc.Store(id="pipelines-pulse"),
    ]
    live: dict[str, Any] = {
        "data-live": "run",
        "data-run": run.id,
        "data-colour": ENGINES[run.engine].colour,
        "data-kinds": json.dumps(KINDS),
        **widgets.score_marks(ScoreStyle.of(outline.plan)),
    }
    return html.Div(content, className="stack", **live)


def _place(workspace: Workspace, run: Run) -> int | None:
    return places(workspace.database).get(run.race_id or run.id) if run.state == "queued" else None


def _facts(run: Run, plan: RunSpec) -> list[View]:
    facts = [
        run.table_name,
        f"by {run.author}",
        widgets.pipeline_name(run.model),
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
    offered = ["workbook", "report", "csv", "study", *["model"] * bool(plan.data)]
    if not plan.own_code:
        offered += ["bundle", "refit"]
        if run.read_options:
            buttons.append(widgets.link_button("Duplicate", f"/new?from={run.id}"))
    return [*buttons, download_menu.menu(PAGE, offered, run.has_result)]


def _panels(run: Run, outline: History, part: dict[str, View]) -> dict[str, list[View]]:
    plan = outline.plan
    live = [
        card("Score of each trial", widgets.chart("score-chart"), aside=widgets.axis_switch("By time")),
        card("Best so far", widgets.chart("best-chart")),
        card("Notices", html.Div(part["run-notices"], className="beside", tabIndex=0)),
    ]
    refusal = NOT_IN_A_RACE if run.race_id else RUN_BY_OPTUNA if plan.driver == "optuna" else ""
    panels = {
        "Overview": [
            html.Div(
                [part["run-answer"], part["run-tiles"]], className="stack" if plan.data else "one-figure"
            ),
            html.Div(live, className="thirds"),
            card("Best parameters", part["run-best"]),
        ],
        "Trials": trials.layout(outline),
        "Parameters": [parameters.layout(surrogate.layout() if has_surrogate(plan.config.engine) else None)],
        "Model": [html.Div(model.layout(plan, can_apply=run.race_id is None), className="card")]
        if plan.data
        else [],
        "Steer": [
            html.Div(html.P(refusal, className="dim") if refusal else steer.layout(plan), className="card")
        ],
        "Notes": [
            html.Div(
                [notes.layout(part["run-notes"]), widgets.methods_card(part["run-methods"])],
                className="halves",
            ),
            card("Settings", part["run-settings"]),
        ],
    }
    return {name: content for name, content in panels.items() if content}


def _tabs(panels: dict[str, list[View]]) -> View:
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
        *(dmc.TabsPanel(html.Div(panel, className="stack"), value=name) for name, panel in panels.items()),
    ]
    return dmc.Tabs(content, value="Overview", keepMountedMode="display-none", className="run-tabs")


def register(app: Dash, services: Services) -> None:
    workspace, cache = services.workspace, services.cache
    download_menu.register(app, workspace, PAGE)
    for part in (surrogate, curves_and_front, notes, predict, explain, threshold):
        part.register(app, workspace)
    for part in (steer, try_form, controls):
        part.register(app, services)

    @cache.memoize()
    def cached_overview(run_id: str, place: int | None, is_viewer: bool, *_cursors: int | None) -> list[View]:
        return overview(services, workspace.run(run_id), place, is_viewer)

    @app.callback(
        *(Output(part, "children") for part in PARTS),
        Output(f"{PAGE}-downloads", "hidden"),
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
        return [*views, not run.has_result, *controls.states(workspace, run)]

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
