"""The form's map of pipelines: each feature step with each model, and which of them the search begins with."""

from typing import Any

import dash_mantine_components as dmc
from dash import Dash, Input, Output, State, dcc, html

from bayesoptuna.config import AutoMLConfig
from bayesoptuna.events import Shortlist
from bayesoptuna.models.cookbook import pair_name, parts_of
from bayesoptuna.models.steps import NO_STEP, STEPS
from bayesoptuna.text import counted
from bayesoptuna_dashboard.pages.new_search.form import PIPELINE_EDITS, Values, field_id
from bayesoptuna_dashboard.widgets import View, card

REASONS = {
    "predicted": "predicted to do well for its cost",
    "uncertain": "kept because the prediction is unsure",
    "random": "drawn at random",
    "added": "added by you",
}


def layout(values: Values) -> View:
    slider = dmc.Slider(
        id=field_id("theta"),
        value=values.get("theta", AutoMLConfig.model_fields["theta"].default),
        min=0,
        max=0.99,
        step=0.01,
        marks=[
            {"value": 0, "label": "all"},
            *({"value": mark, "label": f"{mark:g}"} for mark in (0.5, 0.75, 0.9)),
        ],
        thumbLabel="θ",
        flex=1,
        miw=240,
        mb="lg",
        mx="sm",
    )
    stores = [dcc.Store(id=field_id(name), data=values.get(name, [])) for name in PIPELINE_EDITS]
    content = [
        dmc.Group([html.Span("θ: the share of pipelines to leave out"), slider], align="flex-start"),
        html.Div(id="pipeline-map", className="stack"),
        dcc.Store(id="pipeline-click"),
        *stores,
    ]
    return card("Pipelines", *content, id="pipelines", hidden=True)


def view(found: Shortlist) -> View:
    ranked = sorted(found.predicted, key=found.predicted.__getitem__, reverse=True)
    models = list(dict.fromkeys(parts_of(pair)[1] for pair in ranked))
    steps = [step for step in (NO_STEP, *STEPS) if any(parts_of(pair)[0] == step for pair in ranked)]
    head = html.Tr([html.Td(), *(html.Th(html.Span(step), scope="col") for step in steps)])
    rows = [
        html.Tr(
            [html.Th(model, scope="row"), *(html.Td(_cell(pair_name(step, model), found)) for step in steps)]
        )
        for model in models
    ]
    summary = (
        f"The search begins with the {counted(len(found.reasons), 'outlined pipeline')} of {len(ranked)}. Each number "
        "is the share of pipelines that it is predicted to beat; a slow one needs a higher number to get in. "
        "Click one to add or strike it."
    )
    return [
        html.P(summary, className="dim"),
        html.Div(html.Table([html.Thead(head), html.Tbody(rows)], className="map"), className="scrolls"),
        html.Strong("What drove the prediction") if found.drivers else None,
        html.Ul([html.Li(text) for text in found.drivers], className="drivers"),
    ]


def _cell(pair: str, found: Shortlist) -> View:
    if pair not in found.predicted:
        return None
    rank, reason = found.predicted[pair], found.reasons.get(pair)
    marks: dict[str, Any] = {
        "data-pair": pair,
        "aria-pressed": str(reason is not None).lower(),
        "aria-label": pair,
    }
    title = f"{pair}, {REASONS[reason]}" if reason else pair
    return html.Button(f"{100 * rank:.0f}", title=title, style={"--rank": f"{55 * rank**3:.0f}%"}, **marks)


def register(app: Dash) -> None:
    app.clientside_callback(
        """({pair, isWanted}, added, struck) => [[added, isWanted], [struck, !isWanted]].map(
            ([pairs, gains]) => [...pairs.filter((other) => other !== pair), ...(gains ? [pair] : [])])""",
        *(Output(field_id(name), "data") for name in PIPELINE_EDITS),
        Input("pipeline-click", "data"),
        *(State(field_id(name), "data") for name in PIPELINE_EDITS),
        prevent_initial_call=True,
    )
