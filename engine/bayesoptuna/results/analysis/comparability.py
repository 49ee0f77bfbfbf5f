"""What two searches on a table must share for their scores to be compared. Equal values mean the same thing."""

from collections.abc import Hashable
from typing import Literal

from bayesoptuna.core.config import AutoMLConfig
from bayesoptuna.core.events import DataSummary, RunSpec
from bayesoptuna.models.metrics import OF_THE_POSITIVE_CLASS


def split_kind(plan: RunSpec) -> Literal["shuffle", "group", "time"]:
    rule = _parts(plan)[1].split_rule
    return "time" if rule.time_column else "shuffle" if rule.is_shuffled else "group"


def target_of(plan: RunSpec) -> Hashable:
    config, data = _parts(plan)
    return config.target, data.task_type


def metric_of(plan: RunSpec) -> Hashable:
    config = _parts(plan)[0]
    positive = str(config.positive_class) if plan.metric in OF_THE_POSITIVE_CLASS else None
    return plan.metric, positive, repr(config.costs), config.weight_column


def split_of(plan: RunSpec) -> Hashable:
    """A key for the test rows and the folds.

    Release 0.1.0 recorded no digest, so its key is every setting that decided them.
    """
    config, data = _parts(plan)
    if data.split_checksum:
        return data.split_checksum
    rows = (data.checksum, data.train_rows, data.test_rows, config.cv, data.folds)
    if config.time_column:
        return rows
    if config.group_repeats and not config.group_column:
        # Which rows were repeats depended on the columns in use.
        columns = (frozenset(config.drop), frozenset(config.keep), config.one_hot, tuple(data.features))
        return rows, config.test_size, config.seed, columns
    return rows, config.test_size, config.seed


def fresh_folds_of(plan: RunSpec) -> Hashable:
    """A key for the fresh folds.

    They are drawn with the seed, except in a time split, which cuts the same rows at other moments.
    """
    kind = split_kind(plan)
    return split_of(plan), kind, None if kind == "time" else plan.config.seed


def _parts(plan: RunSpec) -> tuple[AutoMLConfig, DataSummary]:
    assert isinstance(plan.config, AutoMLConfig) and plan.data
    return plan.config, plan.data
