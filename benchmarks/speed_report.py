"""The speed benchmark's records as tables and a plot."""

from collections import defaultdict

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

OURS, BASELINE = "auto", "Optuna TPE"
# Shares of the time budget.
CLOCK = np.geomspace(1e-3, 1, 600)
CLOSE = 0.01


def regret_curves(found):
    """Regret is 0 at the best score that anyone found and 1 at the median of TPE's first ten, or worse."""
    budget = found[BASELINE]["budget"]
    reached = {
        label: np.append(-np.inf, np.maximum.accumulate(run["scores"]))[
            np.searchsorted(run["times"], CLOCK * budget, "right")
        ]
        for label, run in found.items()
    }
    best = max(curve[-1] for curve in reached.values())
    scale = max(best - np.median(found[BASELINE]["scores"][:10]), CLOSE)
    return {label: np.minimum((best - curve) / scale, 1) for label, curve in reached.items()}


def times_sooner(curves, peer):
    """If `auto` never gets there, the peer's share of the budget, which is at most 1, is all that can be said."""
    goal = curves[peer][-1] + CLOSE
    theirs, ours = (CLOCK[np.argmax(np.append(curves[label][:-1] <= goal, True))] for label in (peer, OURS))
    return theirs / ours


def mean_curves(tasks):
    return _mean([regret_curves(found) for found in tasks])


def _mean(each):
    return {label: np.mean([curves[label] for curves in each], axis=0) for label in each[0]}


def report(records, labels, plot=None):
    by_task = defaultdict(dict)
    for (*task, label), run in records.items():
        if label in labels:
            by_task[tuple(task)][label] = run
    by_task = {task: found for task, found in by_task.items() if len(found) == len(labels)}
    groups = defaultdict(list)
    for (family, size, *_), found in by_task.items():
        groups[family, size].append(found)
    peers = [label for label in labels if label != OURS]
    curves = {group: mean_curves(tasks) for group, tasks in sorted(groups.items())}
    _print_ratios(curves, groups, peers)
    _print_uncertainty(by_task, peers)
    _print_held_out(list(by_task.values()), peers)
    print(f"\n{len(by_task)} tasks on {len({task[2] for task in by_task})} tables.")
    if plot:
        _plot({family: found for (family, _), found in curves.items()}, plot)


def _print_ratios(curves, groups, peers):
    print(
        f"| Family | Tables | Tasks | {' | '.join(peers)} | Best peer | Ceiling | Final regret: auto, best peer's |"
    )
    print("|---" * (len(peers) + 6) + "|")
    overall = []
    for (family, size), found in curves.items():
        ratios = [*_ratios(found, peers), _ceiling(groups[family, size], found)]
        overall.append(ratios)
        regrets = f"{found[OURS][-1]:.2f}, {min(found[peer][-1] for peer in peers):.2f}"
        print(f"| {family} | {size} | {len(groups[family, size])} | {_cells(ratios)} | {regrets} |")
    print(f"| Geometric mean | all | | {_cells(stats.gmean(overall, nan_policy='omit'))} | |")


def _ratios(curves, peers):
    """Against each peer, and the least of those. A peer that mostly has no answer in time has none."""
    ratios = [times_sooner(curves, peer) if curves[peer][-1] < 0.9 else np.nan for peer in peers]
    return [*ratios, np.nanmin(ratios)]


def _ceiling(tasks, curves):
    """The ratio against TPE if `auto`'s very first trial had the best score of all."""
    firsts = np.array([found[OURS]["times"][0] / found[BASELINE]["budget"] for found in tasks])
    return times_sooner({**curves, OURS: np.mean(firsts[:, None] > CLOCK, axis=0)}, BASELINE)


def _print_uncertainty(by_task, peers):
    """The tasks of each family and size are drawn again, with replacement."""
    rng, families, means = np.random.default_rng(0), defaultdict(list), []
    for task, found in by_task.items():
        families[task[:2]].append(regret_curves(found))
    for _ in range(500):
        drawn = (rng.choice(tasks, len(tasks)) for tasks in families.values())
        means.append(stats.gmean([_ratios(_mean(tasks), peers) for tasks in drawn], nan_policy="omit"))
    low, high = np.quantile(means, [0.05, 0.95], axis=0)
    print(
        f"\n90% intervals: {low[0]:.1f} to {high[0]:.1f} against TPE, {low[-1]:.1f} to {high[-1]:.1f} against the best peer."
    )


def _cells(ratios):
    return " | ".join("–" if np.isnan(ratio) else f"{ratio:.1f}" for ratio in ratios)


def _print_held_out(tasks, peers):
    print("\n| Peer | auto's held-out score minus the peer's | 95% interval |\n|---|---|---|")
    for peer in peers:
        gains = np.array([found[OURS]["test"] - found[peer]["test"] for found in tasks])
        low, high = stats.ttest_1samp(gains, 0).confidence_interval()
        print(f"| {peer} | {gains.mean():+.4f} | {low:+.4f} to {high:+.4f} |")


def _plot(curves, path):
    figure = Figure(figsize=(max(9, 2.6 * len(curves)), 3.4), layout="constrained")
    panels = figure.subplots(1, len(curves), sharey=True, squeeze=False)[0]
    colours = ["#E69F00", "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#8A8F98", "#56B4E9"]
    for axes, (family, found) in zip(panels, curves.items(), strict=True):
        for (label, curve), colour in zip(found.items(), colours, strict=False):
            axes.semilogx(CLOCK, curve, color=colour, label=label, linewidth=2.4 if label == OURS else 1.2)
        axes.set(title=family, xlabel="Share of the time budget", ylim=(0, 1.02))
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("Mean regret")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=7, frameon=False)
    figure.savefig(path, dpi=110)
