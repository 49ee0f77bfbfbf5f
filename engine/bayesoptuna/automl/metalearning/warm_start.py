"""The order in which `auto` tries a model's starting settings, learned from how each did on the known tables."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from bayesoptuna.automl.metalearning.knowledge_base import SCORES_FILE, knowledge_folder
from bayesoptuna.common.errors import InputError
from bayesoptuna.common.formatting import format_settings
from bayesoptuna.models.registry import MODELS
from bayesoptuna.space import Floats

STARTS_FILE = "starts.json"
MOST_STARTS = 5
# Regret is capped here: a setting that trails a table's best score by more is of no use on that table.
WORST_REGRET = 0.05
COST_EXPONENT = 0.25
OVERHEAD_SECONDS = 0.003

# For each model, indices into its family's `start_candidates`.
StartOrder = dict[str, tuple[int, ...]]


def learned_order(models: list[str]) -> StartOrder:
    """The stored order of starting settings for each of `models` that has one."""
    path = knowledge_folder() / STARTS_FILE
    try:
        known = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path.parent} holds no knowledge base: {error}.") from error
    return {model: tuple(known[model]) for model in models if model in known}


def learn_order(folder: Path) -> None:
    """Work out each model's order from the scores in `folder`, and write it there.

    It has a file of its own, so that a search of one model need not read all the scores.
    """
    order = {}
    for name, rows in pd.read_csv(folder / SCORES_FILE).groupby("pipeline"):
        if name in MODELS:
            labels = [format_settings(each, exact=True) for each in MODELS[name].family.start_candidates]
            scores, seconds = (
                rows.pivot_table(values, "table", "settings").reindex(columns=labels)
                for values in ("score", "seconds")
            )
            regrets = scores.rsub(scores.max(axis=1), axis=0).fillna(WORST_REGRET)
            costs = (seconds + OVERHEAD_SECONDS).div(seconds.min(axis=1) + OVERHEAD_SECONDS, axis=0)
            order[name] = _greedy(regrets.to_numpy(), costs.median().fillna(1).to_numpy())
    (folder / STARTS_FILE).write_text(json.dumps(order).replace("], ", "],\n ") + "\n")


def _greedy(regrets: Floats, costs: Floats) -> list[int]:
    """Order the settings greedily: each next one removes the most remaining regret for its cost."""
    left, order = np.full((len(regrets), 1), WORST_REGRET), list[int]()
    for _ in range(min(MOST_STARTS, len(costs))):
        gains = np.maximum(left - regrets, 0).sum(axis=0) / costs**COST_EXPONENT
        gains[order] = -1
        order.append(int(gains.argmax()))
        left = np.minimum(left, regrets[:, order[-1:]])
    return order
