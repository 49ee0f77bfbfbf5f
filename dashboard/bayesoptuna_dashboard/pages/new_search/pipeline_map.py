"""The form's map of pipelines: each feature step with each model, and which of them the search begins with."""

from typing import Any

import dash_mantine_components as dmc
from dash import Dash, Input, Output, State, dcc, html

from bayesoptuna.common.formatting import pluralize
from bayesoptuna.core.config import AutoMLConfig
from bayesoptuna.models.feature_steps import NO_STEP, STEPS
from bayesoptuna.models.labels import model_label
from bayesoptuna.models.pipeline_space import join_pipeline_name, split_pipeline_name
from bayesoptuna_dashboard.pages.new_search import form
from bayesoptuna_dashboard.pages.new_search.forecast import Forecast
from bayesoptuna_dashboard.pages.new_search.form import PIPELINE_STORES, Values, field_id, watch
from bayesoptuna_dashboard.widgets import View, card

REASONS = {
    "portfolio": "among the first trials of every search",
    "predicted": "predicted to do well for its cost",
    "uncertain": "kept because the prediction is unsure",
    "random": "drawn at random",
}
# The fields, besides the reading options, that can change the predicted shortlist.
SHORTLIST_INPUTS = (
    *("theta", "seed", "target", "task_type", "test_size", "column_uses"),
    *("split", "group_column", "time_column"),
    *("standardize", "one_hot", "group_repeats"),
)
# The style of a map that may be out of date, until the checks have drawn the next one.
STALE_STYLE = "{visibility: 'hidden'}"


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
        # A disabled slider would otherwise hide its value.
        styles={"thumb": {"display": "flex"}},
    )
    reset = dmc.Button("Use the predicted list", id="reset-pipelines", variant="default", size="xs")
    clear = dmc.Button("Strike all", id="clear-pipelines", variant="default", size="xs")
    stores = [dcc.Store(id=field_id(name), data=values.get(name)) for name in PIPELINE_STORES]
    content = [
        dmc.Group(
            [html.Span("θ: the share of pipelines to leave out"), slider, clear, reset], align="flex-start"
        ),
        html.Div(id="pipeline-map", className="stack"),
        dcc.Store(id="pipeline-click"),
        *stores,
    ]
    return card("Pipelines", *content, id="pipelines", hidden=True)


def view(forecast: Forecast, values: Values) -> View:
    """The map as a table of models by feature steps, with the shortlist outlined."""
    found, own = forecast.shortlist, values["own_list"]
    outlined = own["pipelines"] if own else forecast.pipelines
    # A list from Python, or for another target, can hold pipelines that have no predicted rank.
    ranks = dict.fromkeys(outlined, -1.0) | found.predicted
    ranked = sorted(ranks, key=ranks.__getitem__, reverse=True)
    reasons = {name: REASONS.get(found.reasons.get(name, ""), "added by you") for name in outlined}

    def cell(name: str) -> View:
        return _cell(name, found.predicted.get(name), reasons.get(name)) if name in ranks else None

    models = list(dict.fromkeys(split_pipeline_name(name)[1] for name in ranked))
    steps = [
        step for step in (NO_STEP, *STEPS) if any(split_pipeline_name(name)[0] == step for name in ranked)
    ]
    head = html.Tr([html.Td(), *(html.Th(html.Span(step), scope="col") for step in steps)])
    rows = [
        html.Tr(
            [
                html.Th(model_label(model), title=model, scope="row"),
                *(html.Td(cell(join_pipeline_name(step, model))) for step in steps),
            ]
        )
        for model in models
    ]
    legend = (
        "Each number is the share of pipelines that it is predicted to beat; a slow one needs a higher number "
        "to get in. Click one to add or strike it, which makes the list final."
    )
    return [
        html.P(f"{_scope(forecast, values, len(ranked))} {legend}", className="dim"),
        html.Div(html.Table([html.Thead(head), html.Tbody(rows)], className="map"), className="scrolls"),
        html.Strong("What drove the prediction") if found.drivers else None,
        html.Ul([html.Li(text) for text in found.drivers], className="drivers"),
    ]


def _scope(forecast: Forecast, values: Values, total: int) -> str:
    own = values["own_list"]
    pipelines, reserves = (
        (own["pipelines"], own["reserves"]) if own else (forecast.pipelines, forecast.reserves)
    )
    outlined = f"the {pluralize(len(pipelines), 'outlined pipeline')} of {total}"
    if own and not reserves:
        return f"This list is final: the search tries only {outlined}, and never adds others."
    later = ", and adds others if it stalls" if reserves else ""
    if form.is_race(values) and not own:
        return f"The first repeat begins with {outlined}{later}. Each further repeat predicts its own list."
    return f"The search begins with {outlined}{later}."


def _cell(name: str, rank: float | None, reason: str | None) -> View:
    text, shade = ("?", 0.0) if rank is None else (f"{100 * rank:.0f}", 55 * rank**3)
    marks: dict[str, Any] = {
        "id": "pair-" + "-".join(split_pipeline_name(name)),
        "data-pair": name,
        "aria-pressed": str(reason is not None).lower(),
        "aria-label": f"{name}: {text}",
    }
    title = f"{name}, {reason}" if reason else name
    return html.Button(text, title=title, style={"--rank": f"{shade:.0f}%"}, **marks)


def register(app: Dash) -> None:
    own_list = (field_id("own_list"), "data")
    app.clientside_callback(
        """({pair, isWanted}, own, forecast, task) => {
            const others = (own ?? forecast).pipelines.filter((other) => pair && other !== pair);
            return {pipelines: isWanted ? [pair, ...others] : others, reserves: [], task: task.type};
        }""",
        Output(*own_list),
        Input("pipeline-click", "data"),
        State(*own_list),
        State(field_id("forecast"), "data"),
        State("found-task", "data"),
        prevent_initial_call=True,
    )
    app.clientside_callback(
        "(task, own) => task && own && own.task !== task.type ? null : dash_clientside.no_update",
        Output(*own_list, allow_duplicate=True),
        Input("found-task", "data"),
        State(*own_list),
        prevent_initial_call=True,
    )
    app.clientside_callback(
        f"() => [null, {STALE_STYLE}]",
        Output(*own_list, allow_duplicate=True),
        Output("pipeline-map", "style", allow_duplicate=True),
        Input("reset-pipelines", "n_clicks"),
        prevent_initial_call=True,
    )
    app.clientside_callback(
        "own => [Boolean(own), !own]",
        Output(field_id("theta"), "disabled"),
        Output("reset-pipelines", "disabled"),
        Input(*own_list),
    )
    app.clientside_callback(
        f"(...settingsAndOwnList) => settingsAndOwnList.at(-1) ? null : {STALE_STYLE}",
        Output("pipeline-map", "style", allow_duplicate=True),
        *watch(Input, (*form.READING, *SHORTLIST_INPUTS)).values(),
        State(*own_list),
        prevent_initial_call=True,
    )
