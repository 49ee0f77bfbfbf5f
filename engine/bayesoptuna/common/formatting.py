"""Numbers and lists, as they are written for people."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence


def format_number(value: object) -> str:
    """Four significant digits for a float; anything else as it is."""
    if not isinstance(value, float):
        return str(value)
    rounded = float(f"{value:.4g}")
    return f"{rounded:,.0f}" if 1e3 <= abs(rounded) < 1e9 else f"{value:#.4g}"


def format_measured(value: float, uncertainty: float | None) -> str:
    """A number that ends at the second digit of its uncertainty, as in 0.653 ± 0.025."""
    decimals = 1 - math.floor(math.log10(uncertainty)) if uncertainty else math.inf
    if decimals > 6 or abs(value) >= 1e9:
        return format_number(value)
    return f"{round(value, int(decimals)):z,.{max(0, decimals)}f}"


def format_list(names: Iterable[object], limit: int = 8) -> str:
    """The names as "'a', 'b' and 'c'", cut short after `limit` of them."""
    quoted = [f"'{name}'" for name in names]
    if len(quoted) > limit:
        quoted[limit:] = [f"{len(quoted) - limit:,} more"]
    return " and ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]]))


def pluralize(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def format_settings(settings: Mapping[str, object], exact: bool = False) -> str:
    return ", ".join(f"{name}={value if exact else format_number(value)}" for name, value in settings.items())


def format_size(size: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:.3g} TB"


def distinct_labels(names: Sequence[str]) -> list[str]:
    """The names made unique: repeated ones get a number, such as "svc (2)", that no other name has taken."""
    labels: list[str] = []
    for name in names:
        numbered = (f"{name} ({number})" for number in itertools.count(1))
        free = (label for label in numbered if label not in names and label not in labels)
        labels.append(name if names.count(name) == 1 else next(free))
    return labels


def format_change(value: float) -> str:
    """A number with its sign, also if that is plus."""
    return "+" * (value > 0) + format_number(value)
