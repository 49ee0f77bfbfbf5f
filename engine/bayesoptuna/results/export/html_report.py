"""An HTML report that needs nothing beside it."""

from base64 import b64encode
from importlib.resources import files
from pathlib import Path
from typing import Any

from bayesoptuna.automl.result import Result, SearchResult
from bayesoptuna.common.formatting import format_number
from bayesoptuna.results.analysis.findings import findings
from bayesoptuna.results.analysis.methods_text import run_methods
from bayesoptuna.results.analysis.param_importance import EVALUATORS, importance_chart, scored_trials
from bayesoptuna.results.analysis.summary import headline_figures
from bayesoptuna.results.export.data_sheets import explanation_sheet
from bayesoptuna.results.export.html_parts import templates
from bayesoptuna.results.export.plots import run_plots
from bayesoptuna.results.export.sklearn_code import sklearn_code
from bayesoptuna.results.holdout_evaluation import HoldoutEvaluator, assess


def write_report(result: Result, path: Path, rows: bool) -> None:
    history = result.history if rows else result.history.without_rows()
    of_model: dict[str, Any] = {"title": "Results of a search"}
    if isinstance(result, SearchResult):
        found, evaluator = assess(result), HoldoutEvaluator.of(result)
        of_model = {
            "title": f"Predicting {result.config.target}",
            "assessment": found if rows else found.without_rows(),
            "explained": rows and found.worst and explanation_sheet(result, evaluator, evaluator.output()),
            "code": None if history.plan.own_code else sklearn_code(result),
        }
    page = (
        templates()
        .get_template("report.html")
        .render(
            history=history,
            figures=headline_figures(history, in_words=True),
            methods=run_methods(history),
            best=[(name, format_number(value)) for name, value in result.best_params.items()],
            plots={
                name.removesuffix(".png").replace("_", " "): b64encode(png).decode()
                for name, png in run_plots(history, in_words=True).items()
            },
            importance=importance_chart(
                scored_trials(history), history.space, history.plan.direction, next(iter(EVALUATORS))
            ),
            findings=findings(history),
            plotly=(files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8"),
            **of_model,
        )
    )
    path.write_text(page, encoding="utf-8", errors="replace")
