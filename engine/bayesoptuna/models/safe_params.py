"""Which parameter values may come from a browser or another machine. None can name a file, an address or a command."""

from collections.abc import Iterable
from typing import Any

from sklearn.utils._param_validation import StrOptions

from bayesoptuna.common.errors import InputError
from bayesoptuna.common.formatting import format_list
from bayesoptuna.models.pipeline_builder import PipelineBuilder
from bayesoptuna.models.pipeline_space import PipelineSpace
from bayesoptuna.space import PIPELINE, ParamSpec

# These would write files, take cores from other trials, run code or fill the log.
NOT_OFFERED = ("memory", "n_jobs", "verbose", "verbosity", "warm_start", "callbacks", "device", "num_threads")
# The allowed strings for LightGBM and XGBoost, which list none. LightGBM would parse other text as further settings.
BOOSTERS_WORDS = {
    "boosting_type": {"gbdt", "dart"},
    "booster": {"gbtree", "dart"},
    "class_weight": {"balanced"},
    "grow_policy": {"depthwise", "lossguide"},
    "tree_method": {"hist", "exact", "approx"},
}


def check_safe_params(pipeline_space: PipelineSpace, space: Iterable[ParamSpec]) -> None:
    """Raise `InputError` if the space holds a value that may not come from a browser."""
    for spec in space:
        if spec.name == PIPELINE:
            continue
        builder = (
            pipeline_space.builder(spec.when[PIPELINE][0])
            if PIPELINE in spec.when
            else pipeline_space.default_builder
        )
        own_choices = (
            own.choices
            for own in (*builder.step_space(), *builder.preparation_space())
            if own.name == spec.name
        )
        trusted = next(own_choices, ())
        for value in spec.choices or spec.bounds:
            if value not in trusted:
                check_value(*_owner(builder, spec.name), value)


def check_value(estimator: Any, name: str, value: Any) -> None:
    """Raise `InputError` unless the value is a number, a bool, None, or a string that the model lists for the
    parameter.
    """
    *path, own_name = name.split("__")
    if own_name in NOT_OFFERED:
        raise InputError(f"The parameter '{name}' cannot be set here.", "space")
    if value is None or isinstance(value, int | float):
        return
    owner = estimator.get_params()["__".join(path)] if path else estimator
    words = BOOSTERS_WORDS.get(own_name, set())
    if hasattr(owner, "_parameter_constraints"):
        rules = owner._parameter_constraints.get(own_name, [])
        words = {word for rule in rules if isinstance(rule, StrOptions) for word in rule.options}
    if not isinstance(value, str) or value not in words:
        taken = f"only the words {format_list(sorted(words))}" if words else "no text"
        raise InputError(f"Here the parameter '{name}' takes {taken}; it was given {value!r}.", "space")


def _owner(builder: PipelineBuilder, name: str) -> tuple[Any, str]:
    """The model or the step that has the parameter, and its name there."""
    if of_step := builder.of_step({name: None}):
        return builder.untuned_step, next(iter(of_step))
    return builder.untuned, next(iter(builder.of_model({name: None})), name)
