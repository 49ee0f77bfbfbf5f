"""The top of the Overview: the best model in words, and what can be done with it."""

from typing import Any

from dash import html

from bayesoptuna.common.formatting import format_settings
from bayesoptuna.core.config import AutoMLConfig
from bayesoptuna.core.history import History
from bayesoptuna.core.trial import Trial
from bayesoptuna.models.feature_steps import NO_STEP
from bayesoptuna.models.labels import pipeline_label
from bayesoptuna.models.pipeline_space import join_pipeline_name, split_pipeline_name
from bayesoptuna.space import PIPELINE
from bayesoptuna.workspace.current_user import current_person
from bayesoptuna.workspace.run_summary import Run
from bayesoptuna_dashboard.pages import download_menu
from bayesoptuna_dashboard.widgets import View


def best_pipeline(history: History) -> str:
    """The name of the best trial's pipeline, in a search on a table that has one."""
    config = history.plan.config
    assert isinstance(config, AutoMLConfig) and history.best
    named = join_pipeline_name(config.feature_step or NO_STEP, config.model_name or "")
    return str(history.best.params.get(PIPELINE, named))


def answer(run: Run, outline: History) -> View:
    best, config = outline.best, outline.plan.config
    if best is None:
        return None
    title: list[View]
    if isinstance(config, AutoMLConfig):
        name = best_pipeline(outline)
        lead = "The model" if run.has_result else "The best model so far"
        title, detail = (
            [f"{lead} for {config.target}: ", html.Span(pipeline_label(name), title=name)],
            _settings(best, name),
        )
    else:
        of = f" for {outline.plan.metric}" * outline.plan.goal.has_several
        title, detail = (
            [f"The best parameters{of}" + " so far" * (not run.has_result)],
            format_settings(best.params),
        )
    words = html.Div([html.H2(title), html.P(detail, className="dim")])
    return html.Section([words, _actions(outline) if run.has_result else None], className="card answer")


def _settings(best: Trial, pipeline: str) -> str:
    if best.members:
        return "The weighted mean of " + ", ".join(
            f"{each.weight:.0%} {pipeline_label(each.pipeline)}" for each in best.members
        )
    prefix = f"{split_pipeline_name(pipeline)[1]}."
    return format_settings(
        {name.removeprefix(prefix): value for name, value in best.params.items() if name != PIPELINE}
    )


def _actions(outline: History) -> View:
    has_model = not outline.plan.own_code
    can_predict = has_model and not current_person().is_viewer
    named: dict[str, Any] = {"data-opens": "predict"}
    buttons = [
        html.Button("Predict new rows", className="link-button primary", **named) if can_predict else None,
        download_menu.button("workbook", "Download the workbook", "Workbook", primary=not can_predict),
        download_menu.button("bundle", "Download the repro bundle", "Repro bundle") if has_model else None,
    ]
    return html.Div(buttons, className="actions")
