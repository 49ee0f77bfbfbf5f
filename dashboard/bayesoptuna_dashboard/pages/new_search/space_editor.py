"""The form's space editor.

The checks put the model's default rows in `default-space`. `shown-space` is what the inputs were built from,
and `field-space` is what they hold now, or None while that is still the default.
"""

from typing import Any

import dash_mantine_components as dmc
from dash import ALL, Dash, Input, Output, State, ctx, dcc, html
from dash.exceptions import PreventUpdate

from bayesoptuna.common.errors import InputError
from bayesoptuna_dashboard.pages.new_search import space_rows
from bayesoptuna_dashboard.pages.new_search.form import Values, field_id
from bayesoptuna_dashboard.pages.new_search.space_rows import MODES, NOT_SEARCHED, TYPED, Row
from bayesoptuna_dashboard.widgets import View, folded

NO_MODEL = "Choose a target and one model to edit its space. Otherwise each model has its default space."


def layout(values: Values) -> View:
    return folded(
        "Search space",
        html.Div(html.P(NO_MODEL, className="dim"), id="space-rows", className="stack"),
        dmc.Select(id="add-parameter", label="Add a parameter", data=[], searchable=True, maw=260),
        dcc.Store(id=field_id("space"), data=values.get("space")),
        dcc.Store(id="default-space"),
        dcc.Store(id="shown-space"),
    )


def _part(part: str, name: Any = ALL) -> dict[str, Any]:
    return {"space": part, "name": name}


def _row_view(row: Row) -> View:
    name = row["name"]

    def text(part: str, label: str, hint: str) -> View:
        named = {"aria-label": f"{label} of {name}"}
        return dmc.TextInput(
            id=_part(part, name), value=row[part], placeholder=hint, size="xs", className=part, **named
        )

    conditions = " and ".join(
        f"{parent} is {' or '.join(map(str, values))}" for parent, values in row["when"].items()
    )
    mode = dmc.Select(
        id=_part("mode", name),
        data=[*MODES, NOT_SEARCHED],
        value=row["mode"],
        allowDeselect=False,
        size="xs",
        **{"aria-label": f"Kind of {name}"},
    )
    inputs = [
        text("low", "Low end", "from"),
        text("high", "High end", "to"),
        dmc.Checkbox(
            id=_part("log", name), label="Log scale", checked=row["log"], size="xs", className="log"
        ),
        text("values", "Values", "with commas between them"),
    ]
    content = [
        html.Div([html.Strong(name), html.Div(conditions and f"when {conditions}", className="dim")]),
        mode,
        html.Div(inputs, id=_part("inputs", name), className=_class_of(row["mode"])),
        html.Div(id=_part("mistake", name), className="mistake", role="alert"),
    ]
    return html.Div(content, className="space-row")


def _class_of(mode: str) -> str:
    return "inputs " + {"categorical": "listed", None: "off"}.get(MODES.get(mode), "ranged")


def register(app: Dash) -> None:
    @app.callback(
        Output("shown-space", "data"),
        Output("space-rows", "children"),
        Output("add-parameter", "data"),
        Input("default-space", "data"),
        Input("add-parameter", "value"),
        State("shown-space", "data"),
        State(field_id("space"), "data"),
        prevent_initial_call=True,
    )
    def show_rows(
        default: Values | None, added: str | None, shown: Values | None, edited: Values | None
    ) -> tuple[Any, ...]:
        if added is None and list(ctx.triggered_prop_ids) == ["add-parameter.value"]:
            # The list empties itself once its choice has a row. Building the rows again would lose what was typed since.
            raise PreventUpdate
        if not default:
            return None, html.P(NO_MODEL, className="dim"), []
        model, rows = default["model"], default["rows"]
        if edited and edited["model"] == model:
            if shown is None:
                # A duplicated search has exactly its own space, so the other default rows are off.
                rows = [row | {"mode": NOT_SEARCHED} for row in rows]
            rows = space_rows.merged(rows, shown["defaults"] if shown else [], edited["rows"])
        if ctx.triggered_id == "add-parameter" and added in space_rows.other_parameters(model, rows):
            rows = [*rows, space_rows.added_row(model, str(added))]
        state = {"model": model, "rows": rows, "defaults": default["rows"]}
        return state, [_row_view(row) for row in rows], space_rows.other_parameters(model, rows)

    # In the browser, so that Start can never see a space that is a keystroke out of date.
    app.clientside_callback(
        """(mode, low, high, log, values, shown) => {
            if (shown?.rows.length !== mode.length) return dash_clientside.no_update;
            const rows = shown.rows.map(
                (row, n) => ({...row, mode: mode[n], low: low[n], high: high[n], log: log[n], values: values[n]}));
            const same = (row, n) => Object.keys(row).every((key) => `${row[key]}` === `${shown.defaults[n]?.[key]}`);
            return rows.every(same) ? null : {model: shown.model, rows};
        }""",
        Output(field_id("space"), "data"),
        *(Input(_part(part), "checked" if part == "log" else "value") for part in TYPED),
        State("shown-space", "data"),
    )

    @app.callback(
        Output(_part("mistake"), "children"),
        Output(_part("inputs"), "className"),
        Input(field_id("space"), "data"),
        State(_part("mode"), "value"),
    )
    def explain(edited: Values | None, modes: list[str]) -> tuple[list[Any], list[str]]:
        is_shown = edited and len(edited["rows"]) == len(modes)
        mistakes = (
            [_mistake(row, edited["model"]) for row in edited["rows"]]
            if edited and is_shown
            else [None] * len(modes)
        )
        return mistakes, [_class_of(mode) for mode in modes]


def _mistake(row: Row, model_name: str) -> str | None:
    try:
        space_rows.spec_of(row, model_name)
    except InputError as error:
        return str(error)
    return None
