"""What assets/js/comparison.js draws."""

from typing import Any

from bayesoptuna.common.formatting import pluralize
from bayesoptuna.results.analysis.comparison import Comparison, Entry
from bayesoptuna.results.analysis.curves import best_so_far_band
from bayesoptuna.workspace.comparison_store import StoredComparison

PANEL_MARKERS = 300


def curves(stored: StoredComparison, comparison: Comparison) -> dict[str, Any]:
    sign = comparison.style.sign
    contestants = [
        {
            "label": label,
            "colour": comparison.colours[label],
            "isRandom": entries[0].history.plan.config.engine == "random",
            **_series(entries, sign),
        }
        for label, entries in comparison.contestants.items()
    ]
    trials = pluralize(sum(member.run.trial_count for member in stored.members), "trial")
    ended = sum(member.run.has_ended for member in stored.members)
    progress = f"{trials} · {ended} of {len(stored.members)} searches ended"
    return {
        "sign": sign * comparison.plan.goal.sign,
        "state": stored.state,
        "done": stored.share_done,
        "progress": progress,
        "contestants": contestants,
    }


def _series(entries: list[Entry], sign: int) -> dict[str, Any]:
    """The scores are multiplied by `sign`, to be shown."""
    repeats, goal = [entry.history.trials for entry in entries], entries[0].history.plan.goal
    bands = {name: best_so_far_band(repeats, goal, by_time=name == "time") for name in ("trial", "time")}
    # A pruned trial's score is of its first folds only, and could seem to beat the best.
    scored = [trial for trials in repeats for trial in trials if trial.state == "complete"]
    shown = scored[:: 1 + len(scored) // PANEL_MARKERS]
    return {
        **{
            name: {
                field: (values if field == "x" else sign * values).tolist()
                for field, values in vars(band).items()
            }
            for name, band in bands.items()
        },
        "scores": {
            "x": [trial.number for trial in shown],
            "y": [sign * (trial.score or 0.0) for trial in shown],
        },
    }
