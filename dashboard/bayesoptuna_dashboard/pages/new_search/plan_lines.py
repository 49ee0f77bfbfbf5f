"""A few plain lines that say what a search will do, each with a button to the field that changes it."""

from collections.abc import Sequence

from dash import html
from loky import cpu_count

from bayesoptuna.automl.problem import Problem
from bayesoptuna.common.formatting import format_list, pluralize
from bayesoptuna.results.analysis.score_style import ScoreStyle
from bayesoptuna_dashboard.widgets import View, go_to_field

# A typical trial costs about this many times the work of an untuned fit, on a core that does this much in a second.
TRIAL_WORK, WORK_A_SECOND = 2, 1e6
ROUGH_TIMES = (
    (45, "Under a minute"),
    (600, "A few minutes"),
    (3000, "Up to an hour"),
    (float("inf"), "Hours"),
)


def plan_lines(problems: Sequence[Problem], repeats: int) -> View:
    """`problems` has the one search, or a race's searches of one of its `repeats`."""
    first = problems[0]
    target, split, left_out = first.dataset.target, first.dataset.split, first.dataset.left_out
    classes = len(target.class_sizes)
    held_out = f", after {pluralize(len(split.test), 'row')} are set aside for a test" * bool(len(split.test))
    lines = {
        ("Task", "task_type"): f"Classification into {classes:,} classes"
        if classes
        else "Regression: predicting a number",
        ("Metric", "metric"): ScoreStyle(first.setup.metric.name).axis,
        ("Split", "split"): f"{split.description}{held_out}. {split.rule.reason}",
        ("Left out", "column_types"): format_list([name for name in left_out if name != target.name], 4)
        or "No column",
        ("Time", "time_budget"): _time(problems, repeats),
    }
    rows = [
        html.Div(
            [html.Dt(title, className="dim"), html.Dd([html.Span(text), go_to_field(field, "Change", title)])]
        )
        for (title, field), text in lines.items()
    ]
    return html.Dl(rows, className="plan")


def _time(problems: Sequence[Problem], repeats: int) -> str:
    config = problems[0].config
    if config.time_budget and len(problems) == 1:
        return f"Up to {config.time_budget:g} s"
    if config.n_trials is None and config.time_budget is None:
        return "Until the trials stop improving"
    seconds = repeats * sum(map(_seconds, problems))
    rough = next(words for limit, words in ROUGH_TIMES if seconds < limit)
    return (
        f"{rough}, for {pluralize(config.n_trials, 'trial')}"
        if config.n_trials and len(problems) == 1
        else rough
    )


def _seconds(problem: Problem) -> float:
    config = problem.config
    fits = ((config.n_trials or float("inf")) * problem.dataset.split.cv + 1) * config.searches
    seconds = fits * TRIAL_WORK * problem.setup.builder.typical_work() / WORK_A_SECOND / int(cpu_count())
    return min(seconds, config.time_budget or seconds)
