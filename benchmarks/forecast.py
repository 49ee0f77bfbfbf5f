"""How well ranks and portfolios are predicted for the knowledge base's own tables, each with its family left out."""

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.datasets import load_wine

from bayesoptuna import AutoMLConfig
from bayesoptuna.automl.metalearning.candidates import FIRST
from bayesoptuna.automl.metalearning.knowledge_base import (
    METRICS,
    SCORES_FILE,
    TABLES_FILE,
    Knowledge,
    knowledge_folder,
    knowledge_for,
)
from bayesoptuna.automl.metalearning.portfolio import (
    LOSS_FLOOR,
    OVERHEAD_SECONDS,
    Replay,
    greedy_order,
    known_errors,
    nearness,
)
from bayesoptuna.automl.metalearning.ranker import Ranker
from bayesoptuna.automl.prepare import prepare

SIZES = (1, 3, 8)
# As multiples of the first start's cost.
COSTS = (2, 4, 8, 16)


def best_on_average(ranks):
    """By the measure that the forest learns, which stretches the top of each ranking."""
    return list((ranks**3).mean().dropna().sort_values(ascending=False).index)


def qualities(predicted, ranks, scores):
    """The error, the rank correlation, and how far the best of the first few trails the table's best."""
    order = np.argsort(-predicted)
    regrets = [min(1, scores.max() - scores[order[:size]].max()) for size in SIZES]
    return [np.abs(predicted - ranks).mean(), stats.spearmanr(predicted, ranks).statistic, *regrets]


def losses_by_cost(errors, table, order):
    """The log loss of the ensemble on one table, when the starts in `order` have taken each of `COSTS`."""
    replay, spent, found = Replay(errors.products[[table]]), 0.0, []
    for place in order:
        replay.add(place)
        spent += errors.seconds[table, place] + OVERHEAD_SECONDS
        found.append((spent, np.log(replay.losses[0] + LOSS_FLOOR)))
    costs, losses = np.transpose(found)
    return losses[np.searchsorted(costs, costs[0] * np.array(COSTS), side="right") - 1] - losses[0]


def report_portfolios(families):
    names, rows = (
        tuple(prepare(load_wine(as_frame=True).frame, AutoMLConfig(target="target")).setup.candidates(None)),
        [],
    )
    first = names.index(FIRST)
    for task in METRICS:
        features = knowledge_for(task).features
        errors = known_errors(knowledge_folder(), names, tuple(features.index))
        for table, name in enumerate(errors.tables):
            if np.isnan(errors.seconds[table, first]):
                continue
            offered = [place for place in np.flatnonzero(errors.seconds[table] >= 0) if place > first]
            is_known = (families[errors.tables] != families[name]).to_numpy(float)
            near = is_known * nearness(features.loc[errors.tables], dict(features.loc[name]))
            orders = [offered, *(greedy_order(errors, each, first, offered) for each in (is_known, near))]
            rows.append([losses_by_cost(errors, table, [first, *order]) for order in orders])
    print(f"\n| Portfolio, {len(rows)} tables | {' | '.join(f'At {cost} times' for cost in COSTS)} |")
    print("|---" * (1 + len(COSTS)) + "|")
    by_order = np.swapaxes(rows, 0, 1)
    for label, found in zip(
        ("fixed", "learned from all tables", "learned from similar ones"), by_order, strict=True
    ):
        print(f"| {label} | {' | '.join(f'{value:.3f}' for value in np.exp(found.mean(axis=0)))} |")
    chances = stats.wilcoxon(by_order[-1], by_order[0]).pvalue
    print(f"| Wilcoxon's p, last against first | {' | '.join(f'{p:.1g}' for p in chances)} |")


def report_ranks(families):
    scores = pd.read_csv(knowledge_folder() / SCORES_FILE).fillna({"score": -np.inf})
    scores = scores.groupby(["table", "pipeline"])["score"].max()
    print(
        f"| Task | Ranking | Mean error | Spearman's ρ | {' | '.join(f'Regret of the first {n}' for n in SIZES)} |"
    )
    print("|---" * (4 + len(SIZES)) + "|")
    for task in METRICS:
        known, learned, fixed = knowledge_for(task), [], []
        for _, names in known.ranks.groupby(families).groups.items():
            others = Knowledge(known.features.drop(names), known.ranks.drop(names))
            forest = Ranker(others)
            for name in names:
                ranks = known.ranks.loc[name].dropna()
                truth = (ranks.to_numpy(), scores[name][ranks.index].to_numpy())
                by_tree = forest.by_tree(dict(known.features.loc[name]), list(ranks.index))
                learned.append(qualities(by_tree.mean(axis=0), *truth))
                fixed.append(
                    qualities(np.cbrt((others.ranks**3).mean()[ranks.index].fillna(0).to_numpy()), *truth)
                )
        for label, found in (("learned", learned), ("fixed", fixed)):
            print(f"| {task} | {label} | {' | '.join(f'{value:.3g}' for value in np.mean(found, axis=0))} |")
        chances = stats.wilcoxon(learned, fixed).pvalue
        print(f"| {len(fixed)} tables | Wilcoxon's p | {' | '.join(f'{p:.1g}' for p in chances)} |")


if __name__ == "__main__":
    by_table = pd.read_csv(knowledge_folder() / TABLES_FILE, index_col="name")["family"]
    report_ranks(by_table)
    report_portfolios(by_table)
