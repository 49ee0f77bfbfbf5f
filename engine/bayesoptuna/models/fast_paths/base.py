"""What a fast path is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

from numpy.typing import NDArray

from bayesoptuna.core.suggestion import Sweep
from bayesoptuna.space import Floats


@dataclass(frozen=True)
class PreparedFold:
    """Classes are numbered from 0, and each occurs in `y_fit`.

    `remember` keeps what several trials can share. `warm_state` is that of an outcome with a shorter prefix, or None.
    """

    x_fit: Floats
    y_fit: NDArray[Any]
    x_score: Floats
    classes: int
    remember: Callable[[Hashable, Callable[[], Any]], Any]
    warm_state: Any = None


class Prediction(Protocol):
    """Of the scored rows. Each metric asks for just one of these."""

    def point(self) -> NDArray[Any]:
        """As `predict`."""

    def probabilities(self) -> Floats: ...

    def ranking(self, positive: int) -> Floats:
        """Of two classes, higher for the `positive` one: the decision function if there is one."""


@dataclass(frozen=True)
class Averages:
    """A value for each row, or each row's share of votes for every class."""

    values: Floats

    def point(self) -> NDArray[Any]:
        return self.values if self.values.ndim == 1 else self.values.argmax(axis=1)

    def probabilities(self) -> Floats:
        return self.values

    def ranking(self, positive: int) -> Floats:
        return self.values[:, positive]


@dataclass(frozen=True)
class EstimatorPrediction:
    """A fitted scikit-learn model with a decision function."""

    model: Any
    rows: Floats

    def point(self) -> NDArray[Any]:
        return self.model.predict(self.rows)  # type: ignore[no-any-return]

    def probabilities(self) -> Floats:
        return self.model.predict_proba(self.rows)  # type: ignore[no-any-return]

    def ranking(self, positive: int) -> Floats:
        return self.model.decision_function(self.rows) * (1 if positive else -1)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Outcome:
    """`work` is that of the whole model. Without `is_exact`, the prediction is only close to the model's."""

    prediction: Prediction
    work: float
    is_exact: bool = True
    warm_state: Any = None


class FastPath(ABC):
    # The parameters that may differ from the untuned model's.
    handles: ClassVar[frozenset[str]]
    # Those of which one call can cover many values for the price of one, slowest-changing first.
    sweeps: ClassVar[tuple[str, ...]] = ()
    # Whether that price is the price of the largest value.
    sweeps_a_prefix: ClassVar[bool] = False

    def is_sweep_cheap(self, columns: int, classes: int) -> bool:
        return True

    @abstractmethod
    def outcomes(self, model: Any, fold: PreparedFold, sweep: Sweep) -> Iterator[Outcome]:
        """One for each combination of `sweep`, which has ascending values for every name in `sweeps`.

        It must be exact when there is only one. A prediction is valid until the next is asked for.
        """
