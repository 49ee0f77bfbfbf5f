"""The models, engines and metrics as Markdown tables, for the terminal and the manual alike."""

from collections.abc import Iterable, Sequence
from textwrap import fill

from bayesoptuna.models.feature_steps import STEPS
from bayesoptuna.models.metrics import ALL_METRICS, METRICS
from bayesoptuna.models.registry import MODELS
from bayesoptuna.optimizers.registry import ENGINES


def catalogue_tables() -> str:
    models = (
        (name, model.task_type, ", ".join(spec.name for spec in model.family.space(None)))
        for name, model in MODELS.items()
    )
    tables = (
        _table(("Model", "Task", "Parameters searched"), models),
        _table(("Feature step", "Gives the model"), ((step.name, step.summary) for step in STEPS.values())),
        _table(
            ("Engine", "Method", "parallel_trials"),
            ((e.name, e.summary, str(e.parallel_trials)) for e in ENGINES.values()),
        ),
        _table(("Metric", "Task", "Meaning"), ((m.name, m.task_type, m.summary) for m in METRICS.values())),
        *map(_other_metrics, ("classification", "regression")),
    )
    return "\n\n".join(tables)


def _other_metrics(task_type: str) -> str:
    names = [name for name, m in ALL_METRICS.items() if m.task_type == task_type and name not in METRICS]
    return fill(f"More for {task_type}: {', '.join(names)}.", 120)


def _table(header: Sequence[str], body: Iterable[Sequence[str]]) -> str:
    rows = list(body)
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = (header, ["-" * width for width in widths], *rows)
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths, strict=True))} |" for line in lines)
