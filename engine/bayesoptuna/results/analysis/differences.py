"""The settings in which the searches of a comparison differ."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from bayesoptuna.common.formatting import distinct_labels
from bayesoptuna.space import storable

if TYPE_CHECKING:
    from bayesoptuna.results.analysis.comparison import Entry

# The facts that are checksums, and what to call their values, if not by the table's name.
CHECKSUMS = {"table": "", "table, as typed": "", "rows in the test set and each fold": "split"}


def differences(entries: Sequence[Entry]) -> dict[str, list[Any]]:
    """Each setting in which the entries differ, with every entry's value."""
    facts = [_facts(entry) for entry in entries]
    names = dict.fromkeys(name for found in facts for name in found)
    values = {name: [found.get(name) for found in facts] for name in names}
    differing = {name: found for name, found in values.items() if any(value != found[0] for value in found)}
    tables = [entry.table_name or "a table" for entry in entries]
    return differing | {
        name: _named(differing[name], [kind or table for table in tables])
        for name, kind in CHECKSUMS.items()
        if name in differing
    }


def _facts(entry: Entry) -> dict[str, Any]:
    plan, data = entry.history.plan, entry.history.plan.data
    settings = {
        name: storable(value)
        for name, value in plan.config
        if name not in ("space", "n_jobs", "scheduler", "start_order")
    }
    space = "; ".join(f"{spec.name}: {spec.describe()}" for spec in plan.config.space or [])
    return {
        "table": entry.table_checksum[:12] or None,
        "table, as typed": data.checksum[:12] if data and entry.untyped_checksum else None,
        "release": plan.release,
        "folds": data and data.folds,
        "rows in the test set and each fold": (data and data.split_checksum[:12]) or None,
        **settings,
        "metric": plan.metric,
        "direction": plan.direction,
        "space": space,
    }


def _named(checksums: list[str | None], names: list[str]) -> list[str | None]:
    """A name in place of each checksum. Where one name has several checksums, they are numbered."""
    first = {checksum: name for checksum, name in reversed([*zip(checksums, names, strict=True)]) if checksum}
    distinct = list(filter(None, dict.fromkeys(checksums)))
    labels = dict(zip(distinct, distinct_labels([first[checksum] for checksum in distinct]), strict=True))
    return [checksum and labels[checksum] for checksum in checksums]
