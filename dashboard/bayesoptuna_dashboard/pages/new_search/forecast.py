"""The predicted shortlist that the form's map shows. The page keeps it, so that Start searches that very list."""

from dataclasses import asdict, dataclass
from typing import Any

from pydantic import TypeAdapter

from bayesoptuna.core.config import AutoMLConfig
from bayesoptuna.core.events import Shortlist


@dataclass(frozen=True)
class Forecast:
    """A predicted shortlist, with the pipelines and reserves that it gives and the settings behind it."""

    shortlist: Shortlist
    pipelines: tuple[str, ...]
    reserves: tuple[tuple[str, ...], ...]
    theta: float
    seed: int

    @classmethod
    def of(cls, shortlist: Shortlist, config: AutoMLConfig) -> Forecast:
        return cls(shortlist, config.pipelines, config.reserves, config.theta, config.seed)

    def stored(self) -> dict[str, Any]:
        return asdict(self)

    def or_as_shown(self, stored: dict[str, Any] | None) -> Forecast:
        """The stored forecast if it has the same inputs as this one, and otherwise this one.

        With the same inputs, they can differ only by what the workspace has learned in between.
        """
        shown = _FORECAST.validate_python(stored) if stored else self
        return shown if shown._inputs() == self._inputs() else self

    def _inputs(self) -> tuple[object, ...]:
        return self.shortlist.meta_features, self.theta, self.seed


_FORECAST = TypeAdapter(Forecast)
