"""Write scikit-learn code that builds the best pipeline. Text from users is inserted only through `repr`."""

import ast
import inspect
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from textwrap import indent
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import VotingClassifier, VotingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, KFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, LabelEncoder
from sklearn.utils import Bunch

from bayesoptuna.automl.result import SearchResult
from bayesoptuna.data.levels import NEEDLESS_ZEROS
from bayesoptuna.data.weights import weight_scale
from bayesoptuna.models.decisions.steps import softmax_classifier
from bayesoptuna.models.fitting import assembled, fit_weighted
from bayesoptuna.models.preprocessing import BLANK_LEVEL, DATE_PARTS, LARGEST_NUMBER, first_steps

DATE_FUNCTION = f"""def date_parts(dates):
    dates = dates.apply(lambda column: column.dt.tz_localize(None))
    days = (dates - pd.Timestamp("1970-01-01")) / pd.Timedelta(days=1)
    calendar = [dates.apply(lambda column: getattr(column.dt, part)) for part in {DATE_PARTS[1:]!r}]
    return pd.concat([days, *calendar], axis=1).to_numpy(float)"""
LINE_LENGTH = 90
FINITE = f"lambda x: x.where(x.abs() != float('inf')).clip({-LARGEST_NUMBER!r}, {LARGEST_NUMBER!r})"

LEVELS = (
    f'lambda x: x.astype("str").replace(r"{NEEDLESS_ZEROS}", r"\\1\\2", regex=True).fillna("{BLANK_LEVEL}")'
)


class _Writer:
    def __init__(self) -> None:
        self.imports: dict[str, set[str]] = defaultdict(set)
        self.functions: dict[str, str] = {}

    def define(self, function: Any, *used: Any) -> str:
        """Copy one of this package's functions into the code. It may refer only to NumPy and to what is `used`."""
        definition = ast.parse(inspect.getsource(function))
        for node in ast.walk(definition):
            if isinstance(node, ast.arg | ast.FunctionDef):
                setattr(node, "annotation" if isinstance(node, ast.arg) else "returns", None)
        self.functions[function.__name__] = ast.unparse(definition)
        for thing in used:
            self.name(thing)
        return str(function.__name__)

    def name(self, thing: Any) -> str:
        package, *path = thing.__module__.split(".")
        self.imports[
            ".".join([package, *(part for part in path if part[0] != "_")])
            if package == "sklearn"
            else package
        ].add(thing.__name__)
        return str(thing.__name__)

    def source(self, value: Any) -> str:
        if isinstance(value, FrozenEstimator) and hasattr(value, "shifts_"):
            function = self.define(softmax_classifier, FrozenEstimator, LogisticRegression)
            arguments = (value.classes_.tolist(), value.shifts_, value.class_weights_)
            return _wrapped(f"{function}(", list(map(repr, arguments)), ")")
        if isinstance(value, partial):
            return f"{self.name(partial)}({', '.join(map(self.source, (value.func, *value.args)))})"
        if isinstance(value, BaseEstimator):
            defaults = _defaults(type(value))
            changed = (
                item
                for item in value.get_params(deep=False).items()
                if repr(item[1]) != repr(defaults.get(item[0]))
            )
            return _wrapped(
                f"{self.name(type(value))}(", [f"{name}={self.source(each)}" for name, each in changed], ")"
            )
        if isinstance(value, KFold):
            self.name(KFold)
        if isinstance(value, list | tuple):
            brackets = "[]" if isinstance(value, list) else ("(", ",)" if len(value) == 1 else ")")
            return _wrapped(brackets[0], list(map(self.source, value)), brackets[1])
        if isinstance(value, float) and not np.isfinite(value):
            return f"float('{value}')"
        return (
            self.name(value)
            if callable(value)
            else repr(value.item() if isinstance(value, np.generic) else value)
        )


def _wrapped(opening: str, items: list[str], closing: str) -> str:
    """The items on one line if they fit or are only numbers, and otherwise one to a line."""
    line = f"{opening}{', '.join(items)}{closing}"
    if (len(line) <= LINE_LENGTH and "\n" not in line) or all(map(str.isdigit, items)):
        return line
    return "\n".join([opening, *(indent(f"{item},", "    ") for item in items), closing.lstrip(",")])


def sklearn_code(result: SearchResult) -> str:
    """Return plain scikit-learn code that builds a search's best pipeline.

    Parameters
    ----------
    result : SearchResult
        The result of `run_automl_search`.

    Returns
    -------
    str
        Python source that defines an unfitted `pipeline`, which takes a table as `read_table` returns it.
        Comments at the end show how to fit it.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from bayesoptuna import AutoMLConfig, run_automl_search, sklearn_code
    >>> table = load_wine(as_frame=True).frame
    >>> config = AutoMLConfig(target="target", model_name="LogisticRegression", n_trials=3)
    >>> result = run_automl_search(table, config)
    >>> code = sklearn_code(result)
    >>> "from sklearn.linear_model import LogisticRegression" in code
    True
    >>> print(code.splitlines()[-1])
    # pipeline.fit(table, table['target'])
    """
    writer, model = _Writer(), result.best_estimator
    has_odd_numbers = any(notice.code in ("infinite_values", "huge_values") for notice in result.warnings)
    converters = {
        "dates": "date_parts",
        "marks": "pd.notna",
        "numbers": FINITE * has_odd_numbers,
        "categories": LEVELS,
        "texts": "lambda x: x.fillna('')",
    }
    blocks = [block for block in model["prepare"].transformers if block[1] != "passthrough"]
    lines = [f"{block} = {columns!r}" for block, _, columns in blocks]
    lines.append(f"prepare = {writer.name(make_column_transformer)}(")
    for block, steps, _ in blocks:
        parts = [f"{writer.name(FunctionTransformer)}({converters[block]})"] if converters[block] else []
        parts += [writer.source(step) for name, step in steps.steps if name in ("fill", "scale", "encode")]
        parts = parts or ['"passthrough"']
        lines += [
            f"    ({writer.name(make_pipeline)}(",
            *(f"        {part}," for part in parts),
            f"    ), {block}),",
        ]
    # A user's own pipeline that takes the table's columns needs no first step.
    lines = [*lines, ")"] if blocks else []
    lines += [
        "pipeline = make_pipeline(",
        *["    prepare,"] * bool(blocks),
        *(indent(f"{writer.source(step)},", "    ") for step in _after_prepare(model)),
        ")",
    ]
    lines += [f"# {line}" for line in _fitting(result, writer)]
    names = {block for block, _, _ in blocks}
    imports = ["import numpy as np"] * (softmax_classifier.__name__ in writer.functions)
    imports += ["import pandas as pd"] * bool(names & {"dates", "marks"})
    imports += [
        f"from {module} import {', '.join(sorted(found))}" for module, found in sorted(writer.imports.items())
    ]
    functions = [*[DATE_FUNCTION] * ("dates" in names), *writer.functions.values()]
    return "\n".join(
        [*imports, *(f"\n\n{function}" for function in functions), "\n" * bool(functions), *lines, ""]
    )


def _fitting(result: SearchResult, writer: _Writer) -> Iterator[str]:
    codes, target = {notice.code for notice in result.warnings}, result.config.target
    if not all(isinstance(name, str) for name in result.table):
        yield "table = table.rename(columns=str)"
    if converted := result.typed_table.converted:
        yield f"First convert {converted!r} to numbers or dates, and any duration to hours."
    if "target_missing" in codes:
        yield f"table = table.dropna(subset=[{target!r}])"
    labels = f"table[{target!r}]{'.astype(str)' * ('labels_as_text' in codes)}"
    if (name := result.config.weight_column) is None:
        yield f"pipeline.fit(table, {labels})"
        return
    writer.define(assembled, Bunch, LabelEncoder, VotingClassifier)
    used = (clone, FixedThresholdClassifier, FrozenEstimator, Pipeline, VotingRegressor)
    scale = weight_scale(result.typed_table.typed[name].take([*result.train_rows, *result.test_rows]).mean())
    weights = f"table[{name!r}]" + f" / {scale!r}" * (scale != 1)
    yield f"{writer.define(fit_weighted, *used)}(pipeline, table, {labels}, {weights})"


def _after_prepare(model: Pipeline) -> list[Any]:
    return [step for _, step in model.steps[len(first_steps(model)) :]]


def _defaults(kind: type) -> dict[str, Any]:
    """Return a class's default arguments, with those of its bases, where XGBoost and LightGBM define most."""
    constructors = (
        inspect.signature(vars(each)["__init__"])
        for each in reversed(kind.__mro__[:-1])
        if "__init__" in vars(each)
    )
    return {name: found.default for signature in constructors for name, found in signature.parameters.items()}
