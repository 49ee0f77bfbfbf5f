"""Priors: where the user expects good parameter values."""

import math
import re
from collections.abc import Sequence
from typing import Annotated, Any, Self

from pydantic import Field

from bayesoptuna.common.errors import InputError, unknown_name
from bayesoptuna.common.formatting import format_settings
from bayesoptuna.common.parsing import parse_settings
from bayesoptuna.common.validated import Frozen
from bayesoptuna.space import Params, ParamSpec, StoredParams, label_of

Width = Annotated[float, Field(ge=1e-4, le=10)]


class Prior(Frozen):
    """Where you expect good parameter values.

    Pass a list of priors as `priors` to `AutoMLConfig` or `optimize`. The "auto" and "bayes_gp" engines
    try the centre first, and then favour its region. The effect fades with each trial.

    Parameters
    ----------
    center : dict
        By parameter name: a number, one choice, or a dict with a weight for each choice. A single choice
        gets 90% of the weight.
    at_trial : int, default=0
        The first trial that the prior affects.
    width : float or dict of str to float, default=None
        The standard deviation as a share of the range, for all numeric parameters or by name. By
        default, 1/(5k) for the search's k-th prior.
    force : bool, default=False
        Whether to use the prior even if it is rejected because the trials so far suggest a poor region.

    Examples
    --------
    >>> from bayesoptuna import ParamSpec, Prior, optimize
    >>> space = [ParamSpec("x", "float", -5, 5)]
    >>> prior = Prior(center={"x": 2}, width=0.1)
    >>> result = optimize(lambda params: -abs(params["x"] - 2), space, priors=[prior], n_trials=3)
    >>> round(result.trials[0].params["x"], 6)
    2.0
    """

    center: StoredParams = Field(min_length=1)
    at_trial: int = Field(0, ge=0)
    width: Width | dict[str, Width] | None = None
    force: bool = False

    def checked(self, space: Sequence[ParamSpec]) -> Self:
        """Validate the prior against `space`. Return it with each choice as its label, which JSON can store."""
        specs = {spec.name: spec for spec in space}
        for name in self.center.keys() - specs.keys():
            raise unknown_name("parameter in the space", name, specs, "priors")
        for name in self.width if isinstance(self.width, dict) else ():
            if name not in self.center or specs[name].kind == "categorical":
                raise InputError(
                    f"A prior has a width for '{name}', but its `center` gives no number for that parameter.",
                    "priors",
                )
        center = {
            name: (_choices if specs[name].kind == "categorical" else _number)(specs[name], value)
            for name, value in self.center.items()
        }
        return self.replace(center=center)

    def with_widths(self, space: Sequence[ParamSpec], place: int) -> Self:
        """Return the prior with a width for each numeric parameter. The default is 1 / (5 * `place`)."""
        ranges = [spec.name for spec in space if spec.name in self.center and spec.kind != "categorical"]
        given = self.width if isinstance(self.width, dict) else dict.fromkeys(ranges, self.width)
        return self.replace(width={name: given.get(name) or max(1e-4, 1 / (5 * place)) for name in ranges})

    def describe(self, exact: bool = False) -> str:
        """Return the prior as text that `parse_prior` reads."""
        rest = self.model_dump(exclude={"center"}, exclude_defaults=True)
        parts = (format_settings(_flat(settings), exact) for settings in (self.center, rest))
        return "; ".join(filter(None, parts))


def parse_prior(text: str) -> Prior:
    """Parse a prior from text such as "C=10, kernel[rbf]=3, kernel[poly]=1; width=0.1, at_trial=10"."""
    center, _, rest = text.partition(";")
    return Prior(**{**_nested(rest), "center": _nested(center)})


def _nested(text: str) -> Params:
    settings: Params = {}
    for name, value in parse_settings(text, "priors").items():
        if (part := re.fullmatch(r"(.+?)\[(.+)\]", name)) and isinstance(
            settings.setdefault(part[1], {}), dict
        ):
            settings[part[1]][part[2]] = value
        else:
            settings[name] = value
    return settings


def _flat(settings: Params) -> Params:
    return {
        f"{name}[{key}]" if isinstance(value, dict) else name: item
        for name, value in settings.items()
        for key, item in (value if isinstance(value, dict) else {"": value}).items()
    }


def _number(spec: ParamSpec, value: Any) -> float:
    # A centre between two steps goes to the nearer one.
    if isinstance(value, str | bool) or not spec.replace(step=None).contains(value):
        kind = "a whole number" if spec.kind == "int" else "a number"
        raise InputError(
            f"A prior's centre for {spec.name} must be {kind} from {spec.describe()}, not {value!r}.",
            "priors",
        )
    number: float = spec.nearest(float(value))
    return number


def _choices(spec: ParamSpec, value: Any) -> str | dict[str, float]:
    def label(choice: Any) -> str:
        labels = [label_of(known) for known in spec.choices]
        found = label_of(spec.own(choice) if spec.contains(choice) else choice)
        if found not in labels:
            raise unknown_name(f"choice of {spec.name}", found, labels, "priors")
        return found

    if spec.contains(value) or not isinstance(value, dict):
        return label(value)
    weights = value.values()
    if not all(isinstance(weight, int | float) and 0 <= weight < math.inf for weight in weights) or not any(
        weights
    ):
        raise InputError(f"The weights of {spec.name} must be numbers, none below 0 and not all 0.", "priors")
    return {label(choice): weight for choice, weight in value.items()}
