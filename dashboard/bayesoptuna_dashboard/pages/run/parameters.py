"""The Run page's Parameters tab. assets/js/parameters.js draws it, from the trials and from these routes."""

from dataclasses import asdict
from typing import Any

from dash import html
from flask import Blueprint, request

from bayesoptuna.common.errors import unknown_name
from bayesoptuna.results.analysis.findings import findings
from bayesoptuna.results.analysis.param_importance import (
    EVALUATORS,
    importance_chart,
    landscape,
    scored_trials,
)
from bayesoptuna_dashboard import widgets
from bayesoptuna_dashboard.services import Services
from bayesoptuna_dashboard.widgets import View


def _picker(name: str, label: str, options: Any = ()) -> View:
    select = html.Select([html.Option(option) for option in options], id=f"pick-{name}")
    return html.Label([label, select], className="picker")


def _figure(title: str, name: str, *pickers: View, note: str = "") -> View:
    heading = html.Div(
        [html.H3(title), html.Div(list(pickers), className="pickers")], className="card-heading"
    )
    return html.Div(
        [heading, widgets.chart(f"{name}-chart"), html.P(note, id=f"{name}-note", className="dim")],
        className="stack figure",
    )


def layout() -> View:
    axes = (_picker("across", "X axis"), _picker("up", "Y axis"))
    content = [
        html.Ul(id="findings", className="notices"),
        _picker("pipeline", "Pipeline"),
        html.Div(
            [
                _figure("Importance", "importance", _picker("evaluator", "By", EVALUATORS)),
                _figure("Two parameters", "contour", *axes),
            ],
            className="figures",
        ),
        html.H3("Score against each parameter"),
        html.P(
            "Drag over any of the charts below to select trials. Hollow markers are pruned, and triangles off the scale.",
            className="dim",
        ),
        html.Div(id="slices", className="panels"),
        html.Div(
            [
                _figure(
                    "Parallel coordinates",
                    "parallel",
                    note="Each line is a trial. Better scores have a stronger colour.",
                ),
                _figure("Timeline", "timeline", note="From each trial's first fold to its last."),
            ],
            className="figures",
        ),
    ]
    waiting = html.P("They appear with the first trial.", id="no-parameters", className="dim")
    return [waiting, html.Div(content, id="parameters", className="stack", hidden=True)]


def add_routes(routes: Blueprint, services: Services) -> None:
    """Add the routes of the importance and contour charts. Answers are cached by the run's number of trials."""
    workspace, histories = services.workspace, services.histories

    @routes.get("/runs/<run_id>/importance")
    def importance(run_id: str) -> dict[str, Any]:
        asked = (request.args.get(name, "") for name in ("pipeline", "evaluator"))
        return importance_at(run_id, workspace.run(run_id).trial_count, *asked)

    @services.cache.memoize()
    def importance_at(run_id: str, _trials: int, pipeline: str, evaluator: str) -> dict[str, Any]:
        with histories.of(run_id) as history:
            trials, space, found = scored_trials(history, pipeline), history.space, findings(history)
        chart = importance_chart(trials, space, history.plan.direction, evaluator)
        return {"chart": asdict(chart), "findings": [asdict(finding) for finding in found]}

    @routes.get("/runs/<run_id>/contour")
    def contour(run_id: str) -> dict[str, Any]:
        asked = (request.args.get(name, "") for name in ("pipeline", "across", "up"))
        return contour_at(run_id, workspace.run(run_id).trial_count, *asked)

    @services.cache.memoize()
    def contour_at(run_id: str, _trials: int, pipeline: str, across: str, up: str) -> dict[str, Any]:
        with histories.of(run_id) as history:
            trials, specs = scored_trials(history, pipeline), {spec.name: spec for spec in history.space}
        for name in {across, up} - specs.keys():
            raise unknown_name("parameter", name, specs)
        return landscape(trials, specs[across], specs[up])
