"""How a run's scores are written."""

from dataclasses import dataclass

from bayesoptuna.common.formatting import format_measured, format_number
from bayesoptuna.core.estimate import Estimate
from bayesoptuna.core.events import RunSpec
from bayesoptuna.models.labels import metric_label
from bayesoptuna.models.metrics import plain_error


@dataclass(frozen=True)
class ScoreStyle:
    """Scores `in_words` are for pages: errors are positive, and digits suit the uncertainty.

    Otherwise they are as in the API and the workbook, with scikit-learn's names and signs.
    """

    metric: str
    in_words: bool = True

    @classmethod
    def of(cls, plan: RunSpec) -> ScoreStyle:
        """A function's values are shown as they are, whatever they are called."""
        return cls(plan.metric, plan.data is not None)

    @property
    def sign(self) -> int:
        """What a score is multiplied by in order to be shown."""
        return -1 if self.in_words and self.metric.startswith("neg_") else 1

    @property
    def label(self) -> str:
        return metric_label(self.metric) if self.in_words else self.metric

    @property
    def axis(self) -> str:
        return self.label + " (lower is better)" * (self.sign < 0)

    def number(self, score: float | None, uncertainty: float | None = None) -> str:
        if score is None:
            return "–"
        return format_measured(self.sign * score + 0.0, uncertainty if self.in_words else None)

    def with_spread(self, score: float | None, spread: float | None) -> str:
        size = "" if spread is None else f" ± {format_measured(spread, spread if self.in_words else None)}"
        return self.number(score, spread) + size

    def value(self, estimate: Estimate) -> str:
        return self.number(estimate.value, estimate.margin)

    def interval(self, estimate: Estimate) -> str:
        if estimate.low is None or estimate.high is None:
            return "no interval"
        ends = (estimate.low, estimate.high)[:: self.sign]
        return " to ".join(self.number(end, estimate.margin) for end in ends)

    def notes(self, score: float) -> list[str]:
        """What a reader must be told of the score's sign."""
        if self.in_words:
            return ["lower is better"] * (self.sign < 0)
        error = plain_error(self.metric, score)
        return [f"higher is better; the {error[0]} is {format_number(error[1])}"] if error else []
