"""A space as the rows of its editor, and back. A row holds what was typed, right or wrong."""

from typing import Any

from sklearn.base import clone

from bayesoptuna.common.errors import InputError, unknown_name
from bayesoptuna.common.parsing import parse_value, parse_values
from bayesoptuna.models.registry import find_model
from bayesoptuna.models.safe_params import NOT_OFFERED, check_value
from bayesoptuna.space import ParamSpec

Row = dict[str, Any]

MODES = {"Range": "float", "Whole numbers": "int", "Choices": "categorical", "Fixed": "categorical"}
NOT_SEARCHED = "Not searched"
TYPED = ("mode", "low", "high", "log", "values")


def row_of(spec: ParamSpec) -> Row:
    row = {
        "name": spec.name,
        "when": {name: list(values) for name, values in spec.when.items()},
        "log": spec.log,
        "step": spec.step,
    }
    if spec.kind == "categorical":
        mode = "Fixed" if len(spec.choices) == 1 else "Choices"
        return row | {"mode": mode, "low": "", "high": "", "values": ", ".join(map(str, spec.choices))}
    low, high = (f"{end:.15g}" for end in spec.bounds)
    return row | {
        "mode": "Range" if spec.kind == "float" else "Whole numbers",
        "low": low,
        "high": high,
        "values": "",
    }


def added_row(model_name: str, name: str) -> Row:
    return row_of(
        ParamSpec(name, "categorical", choices=[find_model(model_name).estimator.get_params()[name]])
    )


def other_parameters(model_name: str, rows: list[Row]) -> list[str]:
    taken = {*NOT_OFFERED, *(row["name"] for row in rows)}
    defaults = find_model(model_name).estimator.get_params()
    return [name for name, default in defaults.items() if name not in taken and default != "deprecated"]


def merged(defaults: list[Row], earlier_defaults: list[Row], earlier: list[Row]) -> list[Row]:
    """New default rows, with what the user had changed or added still as they left it."""
    edits = {row["name"]: row for row in earlier if row not in earlier_defaults}
    return [edits.pop(row["name"], row) for row in defaults] + list(edits.values())


def spec_of(row: Row, model_name: str) -> ParamSpec | None:
    """The parameter that a row describes, checked against the model, or None if it is not searched."""
    if row["mode"] == NOT_SEARCHED:
        return None
    name, kind = row["name"], MODES[row["mode"]]
    if kind == "categorical":
        tried = parse_values(row["values"])
        if row["mode"] == "Fixed" and len(tried) != 1:
            raise InputError(f"The parameter '{name}' is fixed, so it needs exactly one value.", "space")
        spec = ParamSpec(name, kind, choices=tried, when=row["when"])
    else:
        low, high = (_end(name, row[end]) for end in ("low", "high"))
        # The form has no field for a step, so it keeps that of a duplicated search, except on a log scale.
        step = None if row["log"] else row.get("step")
        spec = ParamSpec(name, kind, low, high, log=bool(row["log"]), when=row["when"], step=step)
        tried = [spec.decode(0), spec.decode(1)]
    for value in tried:
        _check_with_model(model_name, name, value)
    return spec


def space_of(rows: list[Row], model_name: str) -> list[ParamSpec]:
    """The search space that the rows describe.

    A condition on a parameter that is not searched, or cannot take that value, is resolved here.
    """
    specs = {row["name"]: spec for row in rows if (spec := spec_of(row, model_name))}
    defaults = find_model(model_name).estimator.get_params()

    def can_hold(parent: str, values: tuple[Any, ...]) -> bool:
        return any(map(specs[parent].contains, values)) if parent in specs else defaults.get(parent) in values

    return [
        spec.replace(when={parent: values for parent, values in spec.when.items() if parent in specs})
        for spec in specs.values()
        if all(can_hold(*condition) for condition in spec.when.items())
    ]


def _end(name: str, text: str) -> float:
    value = parse_value(text)
    if type(value) not in (int, float) or not abs(value) < float("inf"):
        raise InputError(f"The parameter '{name}' needs a number at each end, not '{text}'.", "space")
    return float(value)


def _check_with_model(model_name: str, name: str, value: Any) -> None:
    estimator = clone(find_model(model_name).estimator)
    if name not in estimator.get_params():
        raise unknown_name(f"parameter of {model_name}", name, estimator.get_params(), "space")
    check_value(estimator, name, value)
    try:
        # LightGBM and XGBoost check their parameters only when they are fitted.
        if hasattr(estimator, "_parameter_constraints"):
            estimator.set_params(**{name: value})._validate_params()
    except ValueError as error:
        raise InputError(str(error), "space") from error
