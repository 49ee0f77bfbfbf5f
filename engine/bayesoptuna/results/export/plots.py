"""The two charts of a run, as PNG files. They hold no text of the user's, for which a font could be lacking."""

from collections.abc import Callable
from io import BytesIO

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bayesoptuna.core.history import History
from bayesoptuna.models.metrics import axis_label
from bayesoptuna.optimizers.registry import ENGINES
from bayesoptuna.results.analysis.curves import best_so_far, estimated_scores, worst_worth_showing
from bayesoptuna.results.analysis.score_style import ScoreStyle

GREY, RED = "#8A8F98", "#C92A2A"
SIZE_INCHES = (7.0, 3.9)
RUN_PLOTS = ("trials_score_curve.png", "best_score_trajectory.png")
COMPARISON_PLOTS = ("best_by_trial.png", "best_by_time.png")


MARKER_LABELS = {"complete": "Complete", "pruned": "Pruned, estimated"}


def png(draw: Callable[[Axes], None], dpi: int = 200) -> bytes:
    figure = Figure(figsize=SIZE_INCHES, layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#E5E7EB")
    axes.set_axisbelow(True)
    draw(axes)
    figure.legend(
        loc="outside lower center",
        ncols=4 if max(map(len, axes.get_legend_handles_labels()[1]), default=0) < 20 else 2,
        frameon=False,
    )
    image = BytesIO()
    figure.savefig(image, format="png", dpi=dpi, pil_kwargs={"compress_level": 3})
    return image.getvalue()


def run_plots(history: History, in_words: bool = False) -> dict[str, bytes]:
    """With `in_words`, errors are positive, as on the pages."""
    scores, best = RUN_PLOTS
    flip = ScoreStyle.of(history.plan).sign if in_words else 1
    return {
        scores: png(lambda axes: _draw_scores(axes, history, flip)),
        best: png(lambda axes: _draw_best(axes, history, flip)),
    }


def _label(axes: Axes, title: str, history: History, flip: int) -> str:
    """Name the axes, and return the engine's colour."""
    axes.set_title(title, loc="left")
    axes.set(
        xlabel="Trial",
        ylabel=ScoreStyle.of(history.plan).axis if flip < 0 else axis_label(history.plan.metric),
    )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return ENGINES[history.plan.config.engine].colour


def _draw_scores(axes: Axes, history: History, flip: int) -> None:
    colour, sign = _label(axes, "Score of each trial", history, flip), flip * history.plan.goal.sign
    estimates = estimated_scores(history)
    scored = [
        (t.number, flip * estimates.get(t.number, t.score), t.state)
        for t in history.trials
        if t.score is not None
    ]
    worst = worst_worth_showing([score for _, score, _ in scored], sign)
    shown = [point for point in scored if sign * point[1] >= sign * worst]
    for state, style in (("complete", {"color": colour}), ("pruned", {"color": GREY, "fillstyle": "none"})):
        if points := [(number, score) for number, score, found in shown if found == state]:
            axes.plot(*np.transpose(points), "o", markersize=4, label=MARKER_LABELS[state], **style)  # type: ignore[arg-type]
    if history.best and history.best.score is not None:
        axes.plot(
            history.best.number, flip * history.best.score, "*", color="black", markersize=10, label="Best"
        )
    off_scale = [number for number, score, _ in scored if sign * score < sign * worst]
    failed = [trial.number for trial in history.trials if trial.state == "failed"]
    edge, arrow = (0, "v") if sign > 0 else (1, "^")
    for numbers, marker, shade, label in (
        (off_scale, arrow, GREY, "Off the scale"),
        (failed, "x", RED, "Failed"),
    ):
        if numbers:
            along_edge = axes.get_xaxis_transform()
            axes.plot(
                numbers,
                [edge] * len(numbers),
                marker,
                color=shade,
                label=label,
                transform=along_edge,
                clip_on=False,
            )


def _draw_best(axes: Axes, history: History, flip: int) -> None:
    colour, sign = _label(axes, "Best score so far", history, flip), flip * history.plan.goal.sign
    curve = flip * best_so_far(history.trials, history.plan.goal)
    worst = worst_worth_showing(list(curve[~np.isnan(curve)]), sign)
    shown = np.where(sign * curve >= sign * worst, curve, np.nan)
    axes.set_xlim(-0.5, len(curve) - 0.5)
    axes.step(
        np.arange(len(curve)),
        shown,
        where="post",
        color=colour,
        marker="o",
        markevery=[-1],
        label="Best so far",
    )
    if history.references and history.references.untuned:
        untuned = flip * float(np.mean(history.references.untuned))
        if sign * untuned >= sign * worst_worth_showing([*shown[~np.isnan(shown)], untuned], sign):
            axes.axhline(untuned, color=GREY, linestyle="--", label="Untuned model")
