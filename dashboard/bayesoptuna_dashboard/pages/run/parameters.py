"""The Run page's Parameters tab. assets/js/parameters.js draws it, from the trials and from these routes."""

import threading
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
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
from bayesoptuna.results.analysis.score_style import ScoreStyle
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard import widgets
from bayesoptuna_dashboard.jobs import call_in_a_job
from bayesoptuna_dashboard.services import Services
from bayesoptuna_dashboard.widgets import View

ANALYSES_AT_ONCE, MOST_SECONDS = 2, 20


def _figure(title: str, name: str, *pickers: View, note: str = "") -> View:
    heading = html.Div(
        [html.H3(title), html.Div(list(pickers), className="pickers")], className="card-heading"
    )
    return html.Div(
        [heading, widgets.chart(f"{name}-chart"), html.P(note, id=f"{name}-note", className="dim")],
        className="stack figure",
    )


def layout(surrogate: View) -> View:
    axes = (widgets.picker("across", "X axis"), widgets.picker("up", "Y axis"))
    content = [
        html.Div(
            [widgets.picker("pipeline", "Pipeline"), html.Span(id="pipeline-note", className="dim")],
            className="pickers",
        ),
        html.Div(
            [
                _figure("Importance", "importance", widgets.picker("evaluator", "By", EVALUATORS)),
                _figure("Two parameters", "contour", *axes),
            ],
            className="figures",
        ),
        html.Ul(id="findings", className="notices"),
        html.H3("Score against each parameter"),
        html.P(
            "Drag over any of the charts below to select trials. A hollow marker is a pruned trial, at its estimated "
            "full score. Triangles are off the scale.",
            className="dim",
        ),
        html.Div(id="slices", className="panels"),
        surrogate,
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
    return html.Div(
        [waiting, html.Div(content, id="parameters", className="stack", hidden=True)], className="card"
    )


def add_routes(routes: Blueprint, services: Services) -> None:
    """Add the routes of the importance and contour charts. Answers are cached by the run's number of trials."""
    workspace, places = services.workspace, threading.Semaphore(ANALYSES_AT_ONCE)

    @routes.get("/runs/<run_id>/<any(importance, contour):analysis>")
    def analyse(run_id: str, analysis: str) -> dict[str, Any]:
        asked = tuple(request.args.get(name, "") for name in ANALYSES[analysis][1])
        try:
            return analysis_at(run_id, workspace.run(run_id).trial_count, analysis, asked)
        except TimeoutError:
            return {
                "problem": f"That was given up after {MOST_SECONDS} s. Choose one pipeline, or another method."
            }

    @services.cache.memoize()
    def analysis_at(run_id: str, _trials: int, analysis: str, asked: tuple[str, ...]) -> dict[str, Any]:
        if not places.acquire(timeout=MOST_SECONDS):
            raise TimeoutError
        try:
            # The person may have left, or have chosen something else, while this waited.
            if request.environ.get("waitress.client_disconnected", bool)():
                raise TimeoutError
            return call_in_a_job(partial(ANALYSES[analysis][0], workspace, run_id, *asked), MOST_SECONDS)
        finally:
            places.release()


def _importance(workspace: Workspace, run_id: str, pipeline: str, evaluator: str) -> dict[str, Any]:
    history = workspace.history(run_id)
    chart = importance_chart(
        scored_trials(history, pipeline), history.space, history.plan.direction, evaluator
    )
    return {"chart": asdict(chart), "findings": [asdict(each) for each in findings(history)]}


def _contour(workspace: Workspace, run_id: str, pipeline: str, across: str, up: str) -> dict[str, Any]:
    history = workspace.history(run_id)
    specs, sign = {spec.name: spec for spec in history.space}, ScoreStyle.of(history.plan).sign
    for name in {across, up} - specs.keys():
        raise unknown_name("parameter", name, specs)
    shown = [(trial, sign * score) for trial, score in scored_trials(history, pipeline)]
    return landscape(shown, specs[across], specs[up])


# Each analysis, and the arguments that it takes from the query.
ANALYSES: dict[str, tuple[Callable[..., dict[str, Any]], tuple[str, ...]]] = {
    "importance": (_importance, ("pipeline", "evaluator")),
    "contour": (_contour, ("pipeline", "across", "up")),
}
