"""How well the forest ranks pairs on the knowledge base's own tables, each with its whole family left out."""

import numpy as np
import pandas as pd
from scipy import stats

from bayesoptuna.automl.metalearning.knowledge_base import (
    METRICS,
    SCORES_FILE,
    TABLES_FILE,
    Knowledge,
    knowledge_folder,
    knowledge_for,
)
from bayesoptuna.automl.metalearning.ranker import Ranker

SIZES = (1, 3, 8)


def best_on_average(ranks):
    """By the measure that the forest learns, which stretches the top of each ranking."""
    return list((ranks**3).mean().dropna().sort_values(ascending=False).index)


def qualities(predicted, ranks, scores):
    """The error, the rank correlation, and how far the best of the first few trails the table's best."""
    order = np.argsort(-predicted)
    regrets = [min(1, scores.max() - scores[order[:size]].max()) for size in SIZES]
    return [np.abs(predicted - ranks).mean(), stats.spearmanr(predicted, ranks).statistic, *regrets]


def main():
    families = pd.read_csv(knowledge_folder() / TABLES_FILE, index_col="name")["family"]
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
    main()
