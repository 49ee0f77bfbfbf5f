"""The form's second half: check the settings as they change."""

import json
from contextlib import suppress
from typing import Any

import pandas as pd
from dash import Dash, Input, Output, State, no_update

from bayesoptuna.automl.model_setup import ModelSetup
from bayesoptuna.common.errors import InputError
from bayesoptuna.core.config import AutoMLConfig
from bayesoptuna.data.source import source_of
from bayesoptuna.data.target import Target, read_target
from bayesoptuna.data.typed_table import type_table
from bayesoptuna.models.labels import metric_label
from bayesoptuna.models.metrics import ALL_METRICS, metrics_for
from bayesoptuna.models.registry import model_names
from bayesoptuna.optimizers.registry import ENGINE_SETTINGS, ENGINES
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard.background import POLL_MILLISECONDS
from bayesoptuna_dashboard.pages.new_search import form, pipeline_map, space_rows
from bayesoptuna_dashboard.pages.new_search.checked_problem import keep_checked
from bayesoptuna_dashboard.pages.new_search.fields import metric_options, model_options
from bayesoptuna_dashboard.pages.new_search.form import PROPERTY, READING, Values, field_id, watch
from bayesoptuna_dashboard.pages.new_search.plan_lines import plan_lines
from bayesoptuna_dashboard.widgets import error_message, go_to_field, notice_list
from bayesoptuna_dashboard.wording import FIELD_OF, in_page_words

SUGGESTED = (
    "task_type",
    "metric",
    "model_name",
    "positive_class",
    "n_trials",
    "cv",
    "parallel_trials",
    "early_stop",
)
# The checks' results that other callbacks follow, by their stores. They are written only when they change.
FOLLOWED = {"task": "found-task", "space": "default-space"}
# A change of these alone starts no check.
UNWATCHED = (*READING, "name", "forecast")


def register(app: Dash, workspace: Workspace) -> None:
    _register_check(app, workspace)
    _register_choices(app)
    # The browser keeps each entry of its history, with this, through a reload and for Back.
    kept = [name for name in PROPERTY if name != "forecast"]
    app.clientside_callback(
        f"""(...values) => {{
            const typed = Object.fromEntries({json.dumps(kept)}.map((name, place) => [name, values[place]]));
            if (location.pathname === "/new") history.replaceState({{...history.state, typed}}, "");
        }}""",
        *watch(Input, kept).values(),
        prevent_initial_call=True,
    )


def _register_check(app: Dash, workspace: Workspace) -> None:
    # As outputs of the check, all the fields would be drawn again three times, whether they changed or not.
    for store, prop in (("field-errors", "error"), ("field-placeholders", "placeholder")):
        app.clientside_callback(
            f"""byName => Object.entries(byName).forEach(([name, {prop}]) => {{
                const id = `field-${{name}}`;
                const shown = dash_component_api.getLayout(id).props.{prop} ?? null;
                if (shown !== {prop}) dash_clientside.set_props(id, {{ {prop} }});
            }})""",
            Input(store, "data"),
            prevent_initial_call=True,
        )

    @app.callback(
        output={
            "notices": Output("form-notices", "children"),
            "problem": Output("start-problem", "children"),
            "status": Output("column-status", "data"),
            "plan": Output("form-plan", "children"),
            "map": Output("pipeline-map", "children"),
            "map_style": Output("pipeline-map", "style"),
            "no_map": Output("pipelines", "hidden"),
            "forecast": Output(field_id("forecast"), "data"),
            "errors": Output("field-errors", "data"),
            "suggested": Output("field-placeholders", "data"),
            **{name: Output(store, "data") for name, store in FOLLOWED.items()},
        },
        inputs={
            "values": watch(Input, [name for name in PROPERTY if name not in UNWATCHED])
            | watch(State, UNWATCHED),
            # It waits for the preview, which leaves a parsed copy of a large file behind.
            "_facts": Input("column-facts", "data"),
            "ticket": State("start-ticket", "data"),
            "known": {name: State(store, "data") for name, store in FOLLOWED.items()},
        },
        background=True,
        interval=POLL_MILLISECONDS,
        prevent_initial_call=True,
    )
    def check(values: Values, _facts: Any, ticket: str, known: Values) -> Values:
        shown: Values = {
            **dict.fromkeys(("notices", "problem", "status", "plan", "map_style")),
            **dict.fromkeys(("map", "no_map", "forecast"), no_update),
            "errors": dict.fromkeys(form.INPUT_FIELDS),
            "suggested": no_update,
            **known,
        }
        try:
            table = form.whole_table(workspace, values)
        except InputError:
            # The preview says why, and so does Start.
            shown["problem"] = no_update
        else:
            _fill_in(shown, workspace, table, values, ticket)
        return shown | {name: no_update for name in FOLLOWED if shown[name] == known[name]}


def _fill_in(shown: Values, workspace: Workspace, table: pd.DataFrame, values: Values, ticket: str) -> None:
    """Fill `shown` with the results of the checks. What was found before an input error is kept."""
    if not values["target"]:
        source = source_of(table)
        shown |= {
            "notices": notice_list(source.notices if source else (), go_to_field),
            "task": None,
            "space": None,
            "no_map": True,
        }
        return
    try:
        base = form.model_setup(workspace, table, values)
        shown |= _about_table(base, values)
        request = form.request(base, values)
        problems = (
            [run.problem for run in request.comparison_runs(repeats=1)]
            if request.is_race
            else [request.search()]
        )
    except InputError as error:
        shown["problem"] = error_message(str(error), go_to_field, error.field)
        if (field := FIELD_OF.get(error.field or "", error.field)) in shown["errors"]:
            shown["errors"][field] = in_page_words(str(error))[0]
        if shown["status"] is None:
            # Still find the task, so that one invalid setting does not hide the valid choices.
            with suppress(InputError, KeyError):
                config = AutoMLConfig(target=values["target"], task_type=values["task_type"])
                shown["task"] = _task(read_target(type_table(table), config, None))
        return
    if not request.is_race:
        keep_checked(workspace, values, ticket, problems[0])
    shown["notices"] = notice_list(
        dict.fromkeys(notice for problem in problems for notice in problem.notices), go_to_field
    )
    shown["plan"] = plan_lines(problems, request.repeats if request.is_race else 1)
    chosen = dict(problems[-1].config)
    chosen["early_stop"] = form.ON_OR_OFF[chosen["early_stop"]]
    if request.is_race:
        chosen |= dict.fromkeys(("early_stop", "parallel_trials"), "by engine")
    chosen["metric"] = metric_label(problems[-1].setup.metric.name)
    shown["suggested"] = {name: "" if chosen[name] is None else str(chosen[name]) for name in SUGGESTED}
    shown["suggested"]["n_trials"] = shown["suggested"]["n_trials"] or "no limit"


def _task(target: Target) -> Values:
    return {"type": target.task_type, "classes": [str(label) for label in target.class_sizes]}


def _about_table(base: ModelSetup, values: Values) -> Values:
    status = {name: f"not used: {reason}" for name, reason in base.table.dataset.left_out.items()}
    status |= dict.fromkeys(base.builder.preprocessing.columns, "used")
    space = {
        "model": base.model_name,
        "rows": [space_rows.row_of(spec) for spec in base.builder.model_space()],
    }
    forecast, own = form.forecast_of(base, values), form.own_list(values, base.table.dataset.target.task_type)
    return {
        "status": status | {base.table.dataset.target.name: "the target"},
        "task": _task(base.table.dataset.target),
        "space": space if len(values["model_name"] or []) < 2 and not base.chooses_model else None,
        "map": forecast and pipeline_map.view(forecast, values | {"own_list": own}),
        "no_map": forecast is None,
        "forecast": forecast.stored() if forecast else no_update,
    }


def _register_choices(app: Dash) -> None:
    @app.callback(
        Output(field_id("metric"), "data"),
        Output(field_id("model_name"), "data"),
        Output(field_id("positive_class"), "data"),
        *(Output(f"place-{name}", "hidden") for name in form.FOR_TWO_CLASSES),
        Input("found-task", "data"),
        *watch(State, ("metric", "model_name", *form.FOR_TWO_CLASSES)).values(),
        prevent_initial_call=True,
    )
    def offer_what_fits(
        task: Values | None, metric: str | None, models: list[str], *for_two: Any
    ) -> tuple[Any, ...]:
        """A value that is left over from another target stays in view, so that it can be cleared."""
        classes = task["classes"] if task else []
        hidden = [len(classes) != 2 and not value for value in for_two]
        metrics = (
            [each.name for each in metrics_for(task["type"], len(classes))] if task else list(ALL_METRICS)
        )
        positives = classes if len(classes) == 2 else []
        return (
            metric_options([*metrics, *filter(None, [metric])]),
            model_options([*model_names(task["type"] if task else None), *(models or [])]),
            list(dict.fromkeys([*positives, *filter(None, for_two[:1])])),
            *hidden,
        )

    @app.callback(
        output={name: Output(f"place-{name}", "hidden") for name in (*ENGINE_SETTINGS, "repeats")},
        inputs={"values": watch(Input, form.LIST_FIELDS)},
    )
    def show_engine_settings(values: Values) -> Values:
        engines = [ENGINES[name] for name in values["engine"] or []]
        used = {name for engine in engines for name in engine.optimizer_class().own_settings}
        if not engines:
            used.add("priors")
        if any(len(found or []) > 1 for found in values.values()):
            used.add("repeats")
        return {name: name not in used for name in (*ENGINE_SETTINGS, "repeats")}
