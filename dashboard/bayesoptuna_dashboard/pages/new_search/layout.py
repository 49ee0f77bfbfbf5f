"""The New search page's elements."""

import datetime
from typing import get_args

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
from bayesoptuna_dashboard.pages.new_search.fields import Fields, metric_options, model_options
from bayesoptuna_dashboard.pages.new_search.form import Values, field_id
from bayesoptuna_dashboard.samples import SAMPLES
from bayesoptuna_dashboard.widgets import View, card, drop_zone, folded, grid

TO_RACE = "Choose several to compare them"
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


def layout(workspace: Workspace, copied_run: str | None, typed: Values | None) -> View:
    """`typed` is what the form held before a reload, or before the person left it and came back."""
    values = typed or (form.values_of(workspace, workspace.run(copied_run)) if copied_run else {})
    if typed and typed.get("table") not in {table.id for table in workspace.tables.every()}:
        values = typed | {"table": None}
    fields = Fields(values)
    stores = [
        dcc.Store(id=field_id(name), data=values.get(name))
        for name in ("table", "column_types", "column_uses")
    ]
    stores += [
        dcc.Store(id=name)
        for name in (
            "chosen-table",
            "upload-finished",
            "column-facts",
            "column-status",
            "found-task",
            "field-errors",
            "field-placeholders",
        )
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


def _table_card(workspace: Workspace, fields: Fields) -> View:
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
        folded(
            "How the file is read",
            *fields.reading(form.READ_SWITCHES, fields.select("sheet")),
            id="reading",
            hidden=True,
        ),
    )


def _place(field: View, wide: bool = False, hidden: bool = True) -> View:
    """Wrap a field so that a callback can show it only where it applies."""
    return html.Div(
        field, id=field.id.replace("field-", "place-"), className="wide" if wide else "", hidden=hidden
    )


def _task_group(fields: Fields) -> View:
    inputs = [
        fields.select("task_type", ["classification", "regression"]),
        fields.select("metric", metric_options(list(ALL_METRICS))),
        _place(fields.select("positive_class"), wide=True),
        _place(fields.number("false_negative", placeholder="not set")),
        _place(fields.number("false_positive", placeholder="not set")),
        _place(fields.number("threshold", placeholder="tuned")),
        fields.select("weight_column", searchable=True, placeholder="none"),
    ]
    return _group("Task and metric", inputs, fields.switch("calibrate", default=True))


def _split_group(fields: Fields) -> View:
    inputs = [
        fields.select("split", ["auto", "shuffle"], placeholder="auto"),
        fields.number("cv"),
        fields.select("group_column", searchable=True, placeholder="none"),
        fields.select("time_column", searchable=True, placeholder="none"),
        fields.number("test_size"),
        fields.number("seed"),
    ]
    nested = fields.switch("nested_cv", description="Repeats the search in each fold")
    return _group("Splitting the rows", inputs, fields.switch("group_repeats"), nested)


def _model_group(fields: Fields) -> View:
    switches = (fields.switch(name, default=True) for name in ("ensemble", "standardize", "one_hot"))
    return _group(
        "Preparing and combining models",
        [fields.select("feature_step", list(STEPS), placeholder="none")],
        *switches,
    )


def _engine_group(fields: Fields) -> View:
    known = AutoMLConfig.model_fields

    def choice(name: str) -> View:
        return _place(fields.several(name, get_args(known[name].annotation), placeholder=known[name].default))

    engine = fields.several("engine", list(ENGINES), placeholder=known["engine"].default, description=TO_RACE)
    priors = fields.lines(
        "priors", placeholder="C=10, kernel=rbf; at_trial=10", description="Where you expect the best scores"
    )
    inputs = [
        _place(engine, wide=True, hidden=False),
        choice("acquisition"),
        choice("surrogate"),
        *(_place(fields.tags(name, placeholder=f"{known[name].default:g}")) for name in ("xi", "kappa")),
        _place(fields.lines("points", placeholder="C=10, kernel=rbf", minRows=2), wide=True),
        _place(fields.number("grid_points", placeholder="to fit the trials")),
        _place(priors, wide=True),
        fields.select("early_stop", list(form.ON_OR_OFF.values())),
        fields.number("parallel_trials"),
        fields.number("trial_timeout"),
        fields.number("patience", placeholder="no limit"),
        fields.number("confirm_top"),
    ]
    return _group("Engine and limits", inputs)


def _group(title: str, inputs: list[View], *switches: View) -> View:
    return folded(title, html.Div(inputs, className="fields"), *switches)


def _search_card(fields: Fields) -> View:
    model = fields.several(
        "model_name",
        model_options(model_names(None)),
        placeholder=AUTO_MODEL,
        description=TO_RACE,
        searchable=True,
    )
    main = [
        _place(model, wide=True, hidden=False),
        fields.number("n_trials", placeholder=str(DEFAULT_TRIALS)),
        fields.number("time_budget", placeholder="none"),
        fields.text("name"),
        _place(fields.number("repeats", placeholder=str(DEFAULT_REPEATS))),
    ]
    start = [
        dmc.Button("Export settings", id="export-settings", variant="default"),
        html.Span(id="start-status", className="dim", role="status"),
        dmc.Button("Start", id="start", size="md"),
    ]
    return card(
        "2. Search",
        fields.select(
            "target", searchable=True, clearable=False, placeholder="The column to predict", className="unset"
        ),
        html.Div(id="form-plan"),
        html.Div(main, className="fields"),
        html.Div(
            [group(fields) for group in (_task_group, _split_group, _model_group, _engine_group)],
            className="stack close",
        ),
        html.Div(id="form-notices"),
        html.Div(
            [html.Div(id="start-problem"), html.Div(start, className="start-row")], className="start-bar"
        ),
    )
