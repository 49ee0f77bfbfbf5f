"""The parameters that a search may vary."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, PlainSerializer, field_serializer, field_validator, model_validator

from bayesoptuna.common.errors import InputError
from bayesoptuna.common.formatting import format_list
from bayesoptuna.common.validated import Frozen

Params = dict[str, Any]
Floats = NDArray[np.float64]
Kind = Literal["float", "int", "categorical"]
# The parameter that chooses the pipeline. Each other parameter's name starts with its model or feature step.
PIPELINE = "pipeline"
# A value counts as being on a step if it is within this share of a step from one.
STEP_TOLERANCE = 1e-6
# By `id`, the choices that share their name with another, such as lambdas, each with a numbered name.
_NUMBERED: dict[int, tuple[object, str]] = {}


def storable(value: Any) -> Any:
    """Convert a parameter's value to one that JSON can hold. Other objects become their name or `repr`."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, list | tuple):
        return [storable(item) for item in value]
    if isinstance(value, dict):
        return {str(key): storable(item) for key, item in value.items()}
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if id(value) in _NUMBERED:
        return _NUMBERED[id(value)][1]
    return getattr(value, "__qualname__", None) or repr(value)


StoredParams = Annotated[Params, PlainSerializer(storable, when_used="json")]


def label_of(choice: Any) -> str:
    return str(storable(choice))


def is_literal(value: Any) -> bool:
    """Return whether `repr(value)` is source code for the value."""
    if isinstance(value, dict):
        return is_literal(list(value.items()))
    if type(value) in (list, tuple):
        return all(map(is_literal, value))
    return value is None or type(value) in (bool, int, str) or (type(value) is float and math.isfinite(value))


def _identity(value: Any) -> str:
    # 1, 1.0 and True are equal in Python but are three different settings of `max_features`.
    return repr(storable(value))


def _number_namesakes(choices: Sequence[Any]) -> None:
    """Give functions or classes of one name different ones, such as "<lambda>" and "<lambda> #2"."""
    by_name = defaultdict(list)
    for choice in choices:
        by_name[getattr(choice, "__qualname__", "")].append(choice)
    for name, alike in by_name.items():
        if not name or len(alike) == 1:
            continue
        # A choice that is in another parameter keeps its name, unless that is taken here.
        taken: dict[str, Any] = {}
        for choice in sorted(alike, key=lambda each: id(each) not in _NUMBERED):
            label = storable(choice)
            if taken.get(label, choice) != choice:
                elsewhere = {other for _, other in _NUMBERED.values()} if id(choice) in _NUMBERED else set()
                labels = (f"{name} #{number}" for number in itertools.count(2))
                label = next(each for each in labels if each not in taken and each not in elsewhere)
            taken[label], _NUMBERED[id(choice)] = choice, (choice, label)


class ParamSpec(Frozen):
    """One parameter of a search space, with its range or its choices.

    Parameters
    ----------
    name : str
        The parameter's name. If the search chooses the model, it starts with the model or step: "SVC.C".
    kind : {"float", "int", "categorical"}
        The type of its values.
    low, high : int or float, default=None
        The ends of the range, both included. "float" and "int" require them.
    log : bool, default=False
        Whether to search the range on a log scale. `low` must then be above 0.
    choices : sequence, default=()
        The values of a "categorical" parameter.
    when : dict of str to sequence, default={}
        Makes the parameter conditional. With {"kernel": ["poly"]}, it is searched only when `kernel` is
        "poly". A condition cannot name a "float" parameter.
    step : int or float, default=None
        If given, the values are `low`, `low + step` and so on, up to `high`. It cannot be used with `log`.

    Raises
    ------
    InputError
        If the range or the choices are missing or invalid.

    Examples
    --------
    >>> from bayesoptuna import ParamSpec
    >>> space = [
    ...     ParamSpec("kernel", "categorical", choices=["rbf", "poly"]),
    ...     ParamSpec("C", "float", 0.01, 100, log=True),
    ...     ParamSpec("degree", "int", 2, 4, when={"kernel": ["poly"]}),
    ... ]
    >>> [spec.describe() for spec in space]
    ['rbf, poly', '0.01 to 100, log scale', '2 to 4 (when kernel is poly)']
    """

    name: str = Field(min_length=1)
    kind: Kind
    low: int | float | None = None
    high: int | float | None = None
    log: bool = False
    choices: tuple[Any, ...] = ()
    when: dict[str, tuple[Any, ...]] = Field(default_factory=dict)
    step: int | float | None = None

    def __init__(self, *positional: Any, **fields: Any) -> None:
        named = {**dict(zip(type(self).model_fields, positional, strict=False)), **fields}
        super().__init__(**{field: value for field, value in named.items() if value is not None})

    def __setstate__(self, state: dict[Any, Any]) -> None:
        super().__setstate__(state)
        _number_namesakes(self.choices)

    @field_validator("choices")
    @classmethod
    def _python_values(cls, choices: tuple[Any, ...]) -> tuple[Any, ...]:
        _number_namesakes(choices)
        return tuple(choice.item() if isinstance(choice, np.generic) else choice for choice in choices)

    @field_serializer("choices", "when", when_used="json")
    def _stored(self, value: Any) -> Any:
        return storable(value)

    @model_validator(mode="after")
    def _check(self) -> Self:
        mistake = self._choices_mistake() if self.kind == "categorical" else self._range_mistake()
        if mistake:
            raise InputError(f"The parameter '{self.name}' {mistake}.", f"space.{self.name}")
        return self

    def _choices_mistake(self) -> str | None:
        if not self.choices:
            return "needs at least one choice"
        if self.step is not None:
            return "has choices, so it cannot have a step"
        if len({_identity(choice) for choice in self.choices}) < len(self.choices):
            return "lists a choice twice"
        return None

    def _range_mistake(self) -> str | None:
        if self.low is None or self.high is None:
            return "needs both a low and a high end"
        if self.low > self.high:
            return f"has its low end ({self.low:g}) above its high end ({self.high:g})"
        if self.log and self.low <= 0:
            return "is on a log scale, so its low end must be above 0"
        if self.kind == "int" and (self.low % 1 or self.high % 1 or (self.step or 0) % 1):
            return "takes whole numbers, so its ends and any step must be whole numbers"
        if self.step is not None and (self.step <= 0 or self.log):
            return "is on a log scale, so it cannot have a step" if self.log else "needs a step above 0"
        return None

    @property
    def bounds(self) -> tuple[float, float]:
        """The ends of the range. For a categorical parameter, the first and last index of its choices."""
        if self.low is None or self.high is None or self.kind == "categorical":
            return 0, len(self.choices) - 1
        if self.step:
            steps = math.floor((self.high - self.low) / self.step + STEP_TOLERANCE)
            return self.low, min(self.high, self._after(steps))
        return self.low, self.high

    @property
    def spacing(self) -> float:
        """The distance between neighbouring values or indices, or 0 for a continuous parameter."""
        return self.step or int(self.kind != "float")

    def _after(self, steps: int) -> float:
        """The value so many steps above `low`. Decimals make 0.1 + 2 × 0.1 exactly 0.3."""
        return float(Decimal(str(self.low)) + steps * Decimal(str(self.step)))

    @property
    def size(self) -> float:
        """The number of values that the parameter can take."""
        low, high = self.bounds
        if not self.spacing:
            return math.inf if low < high else 1
        return round((high - low) / self.spacing) + 1

    def encode(self, value: Any) -> float:
        """Map a value of the parameter to the interval [0, 1].

        Parameters
        ----------
        value : object
            A number in the range, or one of the choices.

        Returns
        -------
        float
            The value's position, on the log scale if `log` is set.

        Examples
        --------
        >>> from bayesoptuna import ParamSpec
        >>> round(ParamSpec("C", "float", 0.01, 100, log=True).encode(10), 6)
        0.75
        """
        return float(self.to_unit(self.to_number(value)))

    def decode(self, unit: float) -> Any:
        """Map a position in the interval [0, 1] to a value of the parameter.

        Parameters
        ----------
        unit : float
            The position. One outside the interval gives the nearest end.

        Returns
        -------
        object
            A float, an int or one of the choices, according to `kind`.

        Examples
        --------
        >>> from bayesoptuna import ParamSpec
        >>> ParamSpec("kernel", "categorical", choices=["rbf", "poly"]).decode(0.9)
        'poly'
        """
        return self.from_number(float(self.from_unit(unit)))

    def to_number(self, value: Any) -> float:
        """Return a numeric value as a float, or a choice's index."""
        if self.kind != "categorical":
            return float(value)
        identities = [_identity(choice) for choice in self.choices]
        wanted = _identity(value)
        return identities.index(wanted) if wanted in identities else self.choices.index(value)

    def from_number(self, position: float) -> Any:
        if self.kind == "categorical":
            return self.choices[int(position)]
        if self.step:
            position = self._after(round((position - self.bounds[0]) / self.step))
        return round(position) if self.kind == "int" else float(position)

    def nearest(self, number: float) -> Any:
        """Return the value of a numeric parameter that is nearest to `number`."""
        low, high = self.bounds
        return self.from_number(min(high, max(low, number)))

    def own(self, value: Any) -> Any:
        """Convert a value to the parameter's own type: 3.0 to 3, or a list from JSON back to its tuple."""
        return self.from_number(self.to_number(value))

    def to_unit(self, numbers: ArrayLike) -> Floats:
        start, end = self._scaled_ends()
        values = np.asarray(numbers, dtype=float)
        scaled = np.log(values) if self.log else values
        return np.asarray((scaled - start) / ((end - start) or 1.0))

    def from_unit(self, units: ArrayLike) -> Floats:
        start, end = self._scaled_ends()
        places = np.asarray(units, dtype=float)
        scaled = start + places * (end - start)
        numbers = np.exp(scaled) if self.log else scaled
        low, high = self.bounds
        if self.step:
            numbers = low + self.step * np.round((numbers - low) / self.step)
        numbers = np.clip(numbers if self.kind == "float" else np.round(numbers), low, high)
        numbers = np.where(places >= 1, high, numbers)
        return np.asarray(np.where(places <= 0, low, numbers))

    def _scaled_ends(self) -> tuple[float, float]:
        low, high = self.bounds
        # Half a step is added on each side, so that the ends are as likely as the other values.
        low, high = low - self.spacing / 2, high + self.spacing / 2
        return (math.log(low), math.log(high)) if self.log else (low, high)

    def contains(self, value: Any) -> bool:
        try:
            position = self.to_number(value)
        except TypeError, ValueError:
            return False
        low, high = self.bounds
        if self.step:
            steps = (position - low) / self.step
            return -0.5 < steps < self.size - 0.5 and abs(steps - round(steps)) <= STEP_TOLERANCE
        return low <= position <= high and (self.kind == "float" or position % 1 == 0)

    def is_active(self, params: Mapping[str, Any]) -> bool:
        return all(parent in params and params[parent] in values for parent, values in self.when.items())

    def describe(self) -> str:
        """Return the range or the choices as text, with any condition."""
        if self.kind == "categorical":
            text = ", ".join(map(label_of, self.choices))
        else:
            text = "{:.10g} to {:.10g}".format(*self.bounds) + (", log scale" if self.log else "")
            text += f" in steps of {self.step:.10g}" if self.step else ""
        conditions = [
            f"{name} is {' or '.join(map(str, values))}"
            for name, values in self.when.items()
            if name != PIPELINE
        ]
        return f"{text} (when {' and '.join(conditions)})" if conditions else text


def parents_first(specs: Sequence[ParamSpec]) -> tuple[ParamSpec, ...]:
    """Validate a space, and sort it so that each parameter follows those that it depends on."""
    by_name = {spec.name: spec for spec in specs}
    if not specs:
        raise InputError("The space has no parameters.", "space")
    counts = Counter(spec.name for spec in specs)
    for spec in specs:
        if counts[spec.name] > 1:
            raise InputError(f"The parameter '{spec.name}' is in the space twice.", f"space.{spec.name}")
        _check_conditions(spec, by_name)
    ordered: dict[str, ParamSpec] = {}
    while waiting := [spec for spec in specs if spec.name not in ordered]:
        ready = next((spec for spec in waiting if spec.when.keys() <= ordered.keys()), None)
        if ready is None:
            names = format_list(spec.name for spec in waiting)
            raise InputError(f"The conditions of {names} depend on each other in a circle.", "space")
        ordered[ready.name] = ready
    return tuple(ordered.values())


def _check_conditions(spec: ParamSpec, by_name: Mapping[str, ParamSpec]) -> None:
    for name, values in spec.when.items():
        parent = by_name.get(name)
        if parent is None:
            mistake = "which is not in the space"
        elif parent.kind == "float":
            mistake = "which is continuous; a condition needs choices or whole numbers"
        elif not any(parent.contains(value) for value in values):
            mistake = f"which never takes {format_list(values)}"
        else:
            continue
        raise InputError(f"The parameter '{spec.name}' depends on '{name}', {mistake}.", f"space.{spec.name}")
