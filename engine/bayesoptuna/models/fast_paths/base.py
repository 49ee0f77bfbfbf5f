"""What a fast path is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from bayesoptuna.core.suggestion import Sweep
from bayesoptuna.space import Floats


@dataclass(frozen=True)
class PreparedFold:
    """One fold's matrices, ready for the model.

    Classes are numbered from 0, and each occurs in `y_fit`. `remember(key, make)` caches a value that trials can
    share. `warm_state` comes from an outcome of the same model with fewer trees, or is None. A long fit calls
    `on_progress` with the share that is done, which raises if the fit is no longer wanted.
    """

    x_fit: Floats
    y_fit: NDArray[Any]
    x_score: Floats
    classes: int
    remember: Callable[[Hashable, Callable[[], Any]], Any]
    warm_state: Any = None
    on_progress: Callable[[float], None] = lambda _share: None
    weights: Floats | None = None


class Prediction(Protocol):
    """A model's predictions for the scored rows. Each metric calls just one of these methods."""

    def point(self) -> NDArray[Any]:
        """The predicted classes or values, as from `predict`."""

    def probabilities(self) -> Floats: ...

    def ranking(self, positive: int) -> Floats:
        """Binary scores that are higher for the `positive` class: the decision function if there is one."""


@dataclass(frozen=True)
class Averages:
    """A prediction held as an array: a value for each row, or each row's share of votes for every class."""

    values: Floats

    def point(self) -> NDArray[Any]:
        return self.values if self.values.ndim == 1 else self.values.argmax(axis=1)

    def probabilities(self) -> Floats:
        return self.values

    def ranking(self, positive: int) -> Floats:
        return self.values[:, positive]


@dataclass(frozen=True)
class EstimatorPrediction:
    """A prediction computed on demand by a fitted scikit-learn model with a decision function."""

    model: Any
    rows: Floats
    _answers: dict[str, Any] = field(default_factory=dict)

    def point(self) -> NDArray[Any]:
        return self._answer("predict")

    def probabilities(self) -> Floats:
        return self._answer("predict_proba")

    def ranking(self, positive: int) -> Floats:
        return np.asarray(self._answer("decision_function") * (1 if positive else -1))

    def _answer(self, method: str) -> NDArray[Any]:
        if method not in self._answers:
            self._answers[method] = getattr(self.model, method)(self.rows)
        return np.asarray(self._answers[method])


@dataclass(frozen=True)
class Outcome:
    """A fast path's result for one combination of swept values.

    `work` is the cost of the whole model. Unless `is_exact`, the prediction is only close to the model's.
    `save_model` gives the fitted model as text, also after later outcomes.
    """

    prediction: Prediction
    work: float
    is_exact: bool = True
    warm_state: Any = None
    save_model: Callable[[], str | None] = lambda: None


class FastPath(ABC):
    """Computes a model's predictions on a fold faster than `fit` and `predict`, often for many values at once."""

    # The parameters that may differ from the untuned model's.
    handles: ClassVar[frozenset[str]]
    # The parameters for which one call covers many values at the cost of one, slowest-changing first.
    sweeps: ClassVar[tuple[str, ...]] = ()
    # Whether smaller values are by-products of fitting the largest, which then sets the cost (as with `n_estimators`).
    sweeps_a_prefix: ClassVar[bool] = False
    # Whether a fold's sweep is cut short once its score has long stopped improving.
    stops_early: ClassVar[bool] = False
    # Whether its outcomes can `save_model`.
    saves_model: ClassVar[bool] = False
    # Whether it relies on scikit-learn's private code, which any version may change.
    uses_private_code: ClassVar[bool] = False
    # Whether it uses the `weights` of a fold's fitted rows.
    takes_weights: ClassVar[bool] = False

    def is_sweep_cheap(self, columns: int, classes: int) -> bool:
        return True

    @abstractmethod
    def outcomes(self, model: Any, fold: PreparedFold, sweep: Sweep) -> Iterator[Outcome]:
        """Yield an outcome for each combination of `sweep`, which has ascending values for every name in `sweeps`.

        If there is only one combination, its outcome must be exact. A prediction is valid until the next is asked
        for.
        """
