"""A score with its confidence interval."""

from dataclasses import dataclass

from bayesoptuna.common.formatting import format_number


@dataclass(frozen=True)
class Estimate:
    """A score, with its 95% interval from `low` to `high` if the rows can give one."""

    value: float
    low: float | None = None
    high: float | None = None

    @property
    def margin(self) -> float | None:
        """Half the interval's width."""
        return None if self.low is None or self.high is None else (self.high - self.low) / 2

    @property
    def interval(self) -> str:
        if self.low is None or self.high is None:
            return "no interval"
        return f"{format_number(self.low)} to {format_number(self.high)}"

    def __str__(self) -> str:
        return f"{format_number(self.value)} ({'95% interval ' * (self.low is not None)}{self.interval})"
