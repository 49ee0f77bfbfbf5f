"""Loads scikit-learn 1.9's trees in 1.10. It uses private names, so it is imported only under that version."""

from typing import Any

import numpy as np
from joblib.numpy_pickle import NumpyUnpickler
from sklearn.tree._tree import NODE_DTYPE, TREE_LEAF, Tree


class TreeUnpickler(NumpyUnpickler):  # type: ignore[misc]
    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return _empty_tree if found is Tree else found


def _empty_tree(columns: int, classes: Any, outputs: int, categories: Any = None) -> Any:
    if categories is None:
        return _NumericTree(columns, classes, outputs, np.full(columns, -1))
    return Tree(columns, classes, outputs, categories)


class _NumericTree(Tree):  # type: ignore[misc]
    """A tree whose stored nodes lack the fields for categories. It is saved again as a plain `Tree`."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        stored = state["nodes"]
        nodes = np.zeros(len(stored), NODE_DTYPE)
        nodes[list(stored.dtype.names)] = stored
        # A split on a number is of kind 0.
        nodes["split_kind"][stored["left_child"] == TREE_LEAF] = -1
        super().__setstate__(state | {"nodes": nodes})
