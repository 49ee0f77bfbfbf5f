"""The Run page's Trials tab. assets/js/trial-table.js fills its table."""

from dash import html

from bayesoptuna.core.history import History
from bayesoptuna.results.analysis.score_style import ScoreStyle
from bayesoptuna.space import PIPELINE
from bayesoptuna_dashboard.pages.run.curves_and_front import curves_card, front_card
from bayesoptuna_dashboard.pages.run.overview import pipelines
from bayesoptuna_dashboard.widgets import View, grid, number_column


def layout(outline: History) -> list[View]:
    """What says most about the search comes first: a function's curves or front, and otherwise the table."""
    if outline.plan.data is None:
        return [curves_card(), front_card(), _grid(outline)]
    leaders = html.Div(pipelines(History([outline.plan])) if outline.shortlist else None, id="run-pipelines")
    return [_grid(outline), leaders, front_card()]


def _grid(outline: History) -> View:
    # Each pipeline has parameters of its own, so they share a column.
    of_any_pipeline = [
        {"field": "pipeline", "minWidth": 330, "tooltipField": f"param:{PIPELINE}"},
        {"field": "parameters", "flex": 4, "minWidth": 250, "tooltipField": "parameters"},
    ]
    style = ScoreStyle.of(outline.plan)
    tooltip = f"{style.axis}. A pruned trial has an estimate of its full score."
    columns = [
        number_column("number", "Trial", sort="desc", maxWidth=90),
        *[number_column("asked", "ID", maxWidth=90, context="int")] * bool(outline.plan.driver),
        {"field": "state", "cellRenderer": "StateBadge", "minWidth": 112},
        number_column(
            "score",
            "Error" if style.sign < 0 else "Score",
            headerTooltip=tooltip,
            valueFormatter={"function": "formatScore(params.value, params.data.state)"},
        ),
        *[number_column("spread", "Spread")] * bool(outline.plan.data),
        *(
            number_column(
                f"param:{spec.name}", spec.name, minWidth=50 + 8 * len(spec.name), context=spec.kind
            )
            for spec in outline.space * (outline.shortlist is None)
        ),
        *of_any_pipeline * (outline.shortlist is not None),
        {"field": "steered", "minWidth": 96},
        number_column("seconds", "Seconds"),
        {"field": "error", "headerName": "Failure", "tooltipField": "error", "flex": 2},
    ]
    for column in columns:
        if column["field"] == "number" or column.get("context") in ("int", "categorical"):
            del column["valueFormatter"]
    options = {"localeText": {"noRowsToShow": "No trial has finished yet."}}
    return html.Div(
        grid("trials", columns, "420px", options, rowData=[], getRowId="params.data.id"), id="trial-table"
    )
