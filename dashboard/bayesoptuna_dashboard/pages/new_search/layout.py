"""The New search page's elements. An empty field means "choose for me", and shows that choice as its placeholder."""

import datetime
from typing import Any, get_args

import dash_mantine_components as dmc
from dash import dcc, html

from bayesoptuna.automl.comparison_plan import DEFAULT_REPEATS
from bayesoptuna.core.config import AUTO_MODEL, DEFAULT_TRIALS, AutoMLConfig
from bayesoptuna.models.feature_steps import STEPS
from bayesoptuna.models.metrics import ALL_METRICS
from bayesoptuna.models.registry import model_names
from bayesoptuna.optimizers.registry import ENGINES
from bayesoptuna.workspace.store import Workspace, new_id
from bayesoptuna_dashboard.pages.new_search import form, pipeline_map, space_editor
from bayesoptuna_dashboard.pages.new_search.form import Values, field_id
from bayesoptuna_dashboard.samples import SAMPLES
from bayesoptuna_dashboard.widgets import View, card, drop_zone, folded, grid

COLUMN_GRID = [
    {"field": "name", "headerName": "Column", "flex": 2, "minWidth": 130, "tooltipField": "name"},
    {
        "field": "type",
        "cellRenderer": "Choice",
        "cellRendererParams": {"options": ["number", "category", "date"]},
        "minWidth": 120,
    },
    {"field": "gaps", "type": "rightAligned", "maxWidth": 90},
    {"field": "examples", "flex": 2, "minWidth": 140, "sortable": False},
    {
        "field": "use",
        "cellRenderer": "Choice",
        "cellRendererParams": {"options": ["Auto", *form.USES.values()]},
        "minWidth": 125,
    },
    {"field": "status", "flex": 2, "minWidth": 150, "tooltipField": "status", "cellClass": "dim"},
]

# A description that changes goes below its input, so that the input stays where it is.
BELOW = ["label", "input", "description", "error"]


class _Fields:
    """Builds inputs that start with `values`."""

    def __init__(self, values: Values) -> None:
        self._values = values

    def select(self, name: str, label: str, choices: list[str] | None = None, **props: Any) -> View:
        value = self._values.get(name)
        data = choices or ([value] if value else [])
        clear = {"aria-label": f"Clear {label}"}
        props = {"clearable": True, "clearButtonProps": clear, "allowDeselect": False, **props}
        return dmc.Select(id=field_id(name), label=label, data=data, value=value, **props)

    def number(self, name: str, label: str, **props: Any) -> View:
        known = AutoMLConfig.model_fields.get(name)
        props = {
            "placeholder": f"{known.default:g}" if known and known.default is not None else None,
            **props,
        }
        return dmc.NumberInput(
            id=field_id(name),
            label=label,
            value=self._values.get(name),
            debounce=True,
            hideControls=True,
            **props,
        )

    def text(self, name: str, label: str, **props: Any) -> View:
        return dmc.TextInput(
            id=field_id(name), label=label, value=self._values.get(name) or "", debounce=True, **props
        )

    def tags(self, name: str, label: str, **props: Any) -> View:
        return dmc.TagsInput(id=field_id(name), label=label, value=self._values.get(name, []), **props)

    def several(self, name: str, label: str, choices: list[str], **props: Any) -> View:
        return dmc.MultiSelect(
            id=field_id(name), label=label, data=choices, value=self._values.get(name, []), **props
        )

    def lines(self, name: str, label: str, **props: Any) -> View:
        return dmc.Textarea(
            id=field_id(name),
            label=label,
            value=self._values.get(name, ""),
            debounce=True,
            autosize=True,
            **props,
        )

    def switch(self, name: str, label: str, default: bool = False) -> View:
        return dmc.Checkbox(id=field_id(name), label=label, checked=self._values.get(name, default))


def layout(workspace: Workspace, copied_run: str | None) -> View:
    values = form.values_of(workspace, workspace.run(copied_run)) if copied_run else {}
    fields = _Fields(values)
    stores = [
        dcc.Store(id=field_id(name), data=values.get(name))
        for name in ("table", "column_types", "column_uses")
    ]
    stores += [
        dcc.Store(id=name)
        for name in ("chosen-table", "upload-finished", "column-facts", "column-status", "found-task")
    ]
    content = [
        html.H1("New search"),
        html.Div(
            [
                html.Div(
                    [
                        _table_card(workspace, fields),
                        pipeline_map.layout(values),
                        html.Div(space_editor.layout(values), className="card"),
                    ],
                    className="stack",
                ),
                _search_card(fields),
            ],
            className="form",
        ),
        # It becomes the id of what is started, so that a Start that is sent twice starts one search.
        dcc.Store(id="start-ticket", data=new_id()),
        dcc.Download(id="settings-file"),
        dcc.Location(id="to-run", refresh="callback-nav"),
        *stores,
    ]
    return html.Div(content, className="stack", **{"data-live": "upload"})  # type: ignore[arg-type]


def _table_card(workspace: Workspace, fields: _Fields) -> View:
    earlier = [
        {
            "value": table.id,
            "label": f"{table.name} ({datetime.datetime.fromtimestamp(table.created):%d %b %H:%M})",
        }
        for table in workspace.tables.recent()
        if table.name not in SAMPLES
    ]
    samples = [{"value": name, "label": sample.title} for name, sample in SAMPLES.items()]
    groups = [{"group": "Samples", "items": samples}, {"group": "Earlier tables", "items": earlier}]
    pick = dmc.Select(
        id="pick-table", label="Or pick a sample or an earlier table", data=groups, allowDeselect=False
    )
    tabs = dmc.Tabs(
        [
            dmc.TabsList(
                [dmc.TabsTab("Columns", value="columns"), dmc.TabsTab("First rows", value="rows")], mb="xs"
            ),
            dmc.TabsPanel(
                grid("columns", COLUMN_GRID, "450px", getRowId="params.data.name"), value="columns"
            ),
            dmc.TabsPanel(grid("first-rows", [], "450px"), value="rows"),
        ],
        value="columns",
        keepMounted=False,
    )
    return card(
        "1. Table",
        html.Div([drop_zone("Drop a file here, or click to choose one"), pick], className="source"),
        html.Div(id="read-problem"),
        html.Div([html.P(id="table-summary"), tabs], id="preview", hidden=True),
        _reading_settings(fields),
    )


def _reading_settings(fields: _Fields) -> View:
    inputs = [
        fields.select("sheet", "Sheet"),
        fields.number("header_row", "Header row (0 for none)"),
        fields.text("encoding", "Encoding"),
        fields.text("separator", "Separator"),
        fields.select("decimal", "Decimal mark", [".", ","]),
        fields.select("day_first", "Dates", list(form.DATE_ORDERS)),
        fields.tags("missing", "Marks for a missing value", placeholder="Such as -200", splitChars=[]),
    ]
    switches = [
        fields.switch("keep_all_rows", "Read rows of units, totals and notes as data"),
        fields.switch("keep_sentinels", "Take numbers such as -999 at face value"),
    ]
    return folded(
        "How the file is read",
        html.Div(inputs, className="fields three"),
        *switches,
        id="reading",
        hidden=True,
    )


def _place(field: View, wide: bool = False, hidden: bool = True) -> View:
    """Wrap a field so that a callback can show it only where it applies."""
    return html.Div(
        field, id=field.id.replace("field-", "place-"), className="wide" if wide else "", hidden=hidden
    )


def _engine_fields(fields: _Fields) -> list[View]:
    known = AutoMLConfig.model_fields
    to_race = "Choose several to compare them"

    def choice(name: str, label: str) -> View:
        return _place(
            fields.several(
                name, label, list(get_args(known[name].annotation)), placeholder=known[name].default
            )
        )

    return [
        _place(
            fields.several("model_name", "Model", model_names(None), placeholder=AUTO_MODEL),
            wide=True,
            hidden=False,
        ),
        _place(
            fields.several(
                "engine", "Engine", list(ENGINES), placeholder=known["engine"].default, description=to_race
            ),
            wide=True,
            hidden=False,
        ),
        choice("acquisition", "Acquisition"),
        choice("surrogate", "Surrogate"),
        _place(fields.tags("xi", "ξ, for ei and pi", placeholder=f"{known['xi'].default:g}")),
        _place(fields.tags("kappa", "κ, for ucb", placeholder=f"{known['kappa'].default:g}")),
        _place(
            fields.lines("points", "Points, one per line", placeholder="C=10, kernel=rbf", minRows=2),
            wide=True,
        ),
        _place(fields.number("grid_points", "Grid values per range", placeholder="to fit the trials")),
        _place(fields.number("repeats", "Repeats", placeholder=str(DEFAULT_REPEATS))),
    ]


def _search_card(fields: _Fields) -> View:
    main = [
        fields.select("task_type", "Task", ["classification", "regression"]),
        fields.select("metric", "Metric", list(ALL_METRICS)),
        _place(fields.select("positive_class", "Positive class"), wide=True),
        _place(
            fields.select("split", "Split", ["auto", "shuffle"], placeholder="auto", inputWrapperOrder=BELOW),
            wide=True,
            hidden=False,
        ),
        *_engine_fields(fields),
        fields.number("n_trials", "Trials", placeholder=str(DEFAULT_TRIALS)),
        fields.number("time_budget", "Time budget (s)", placeholder="none"),
        _place(fields.number("false_negative", "Cost of a miss", placeholder="not set")),
        _place(fields.number("false_positive", "Cost of a false alarm", placeholder="not set")),
    ]
    rare = [
        fields.select("group_column", "Group column", searchable=True, placeholder="none"),
        fields.select("time_column", "Time column", searchable=True, placeholder="none"),
        fields.select("weight_column", "Weight column", searchable=True, placeholder="none"),
        _place(fields.number("threshold", "Threshold", placeholder="tuned")),
        fields.select("feature_step", "Feature step", list(STEPS), placeholder="none"),
        fields.number("cv", "Folds"),
        fields.number("test_size", "Share held out"),
        fields.number("seed", "Seed"),
        fields.number("trial_timeout", "Trial time-out (s)"),
        fields.number("patience", "Trials without a gain", placeholder="no limit"),
        fields.number("confirm_top", "Best trials to confirm"),
        fields.number("parallel_trials", "Trials at once"),
        fields.select("early_stop", "Early stopping", list(form.ON_OR_OFF.values())),
        fields.text("name", "Name"),
        _place(
            fields.lines(
                "priors",
                "Priors, one per line",
                placeholder="C=10, kernel=rbf; at_trial=10",
                description="Where you expect the best scores",
            ),
            wide=True,
        ),
    ]
    switches = [
        fields.switch("ensemble", "Combine models into an ensemble", default=True),
        fields.switch("calibrate", "Calibrate probabilities", default=True),
        fields.switch("nested_cv", "Nested cross-validation (repeats the search in each fold)"),
        fields.switch("standardize", "Standardize numbers", default=True),
        fields.switch("one_hot", "One-hot encode categories", default=True),
        fields.switch("group_repeats", "Keep repeated rows together"),
    ]
    start = [
        dmc.Button("Export settings", id="export-settings", variant="default"),
        html.Span(id="start-status", className="dim", role="status"),
        dmc.Button("Start", id="start", size="md"),
    ]
    return card(
        "2. Search",
        fields.select(
            "target",
            "Target",
            searchable=True,
            clearable=False,
            placeholder="The column to predict",
            className="unset",
        ),
        html.Div(main, className="fields"),
        folded("More settings", html.Div(rare, className="fields"), *switches, id="more"),
        html.Div(id="form-notices"),
        html.Div(
            [html.Div(id="start-problem"), html.Div(start, className="start-row")], className="start-bar"
        ),
    )
