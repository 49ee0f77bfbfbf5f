"""The Run page's Model tab. assets/js/model.js fetches the assessment, which is worded as in the report."""

from typing import Any

from dash import html
from flask import Blueprint

from bayesoptuna.core.events import RunSpec
from bayesoptuna.results.export.html_parts import part
from bayesoptuna.workspace.current_user import current_person
from bayesoptuna.workspace.evaluation_cache import stored_assessment
from bayesoptuna_dashboard.pages.run import explain, predict, threshold
from bayesoptuna_dashboard.services import Services
from bayesoptuna_dashboard.widgets import View

OWN_CODE = "The dashboard never loads your own estimator or scorer. To assess the model, save the result with its report."


def layout(plan: RunSpec, can_apply: bool) -> View:
    if plan.own_code:
        return html.P(OWN_CODE, className="dim")
    code = html.Details(
        [
            html.Summary("As scikit-learn code"),
            html.Pre(id="model-code", tabIndex=0),
        ]
    )
    copy = html.Button("Copy as scikit-learn code", id="copy-code", className="link-button")
    use = html.Div(
        [
            explain.layout(),
            predict.layout(not (plan.data and plan.data.classes)),
            html.Div([code, copy], className="code-row"),
        ],
        id="use-model",
        className="stack",
        hidden=True,
    )
    return html.Div(
        [threshold.layout(plan, can_apply), html.Div(id="assessment", className="stack"), use],
        id="model",
        className="stack",
    )


def add_routes(routes: Blueprint, services: Services) -> None:
    @routes.get("/runs/<run_id>/model")
    def model(run_id: str) -> dict[str, Any]:
        run = services.workspace.run(run_id)
        found = stored_assessment(services.workspace, run) if run.has_result else None
        if found is None:
            return {"html": None}
        shown = found.without_rows() if current_person().is_viewer else found
        return {
            "html": part("assessment", shown),
            "code": found.code,
            "isWhole": found.is_whole,
            "thresholds": found.thresholds,
            "threshold": found.threshold,
        }
