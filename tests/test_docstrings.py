"""The public docstrings: their examples run, and they describe every parameter with its real default."""

import doctest
import inspect
import re
from dataclasses import is_dataclass

import numpy as np
import pytest
from pydantic import BaseModel

import bayesoptuna
from bayesoptuna.api.study import AskedTrial
from bayesoptuna.automl.result import Result
from bayesoptuna.core.config import SearchSettings
from bayesoptuna.data.source import ReadOptions
from bayesoptuna.results.analysis.comparison import COLUMNS, Comparison
from bayesoptuna.results.analysis.significance import Verdict
from bayesoptuna.results.prediction import Predictions

pytestmark = pytest.mark.slow

RETURNED = [Result, Predictions, Comparison, Verdict, AskedTrial]
METHODS = [
    Result.differences_from,
    Predictions.save,
    bayesoptuna.ParamSpec.encode,
    bayesoptuna.ParamSpec.decode,
]
PUBLIC = [*(getattr(bayesoptuna, name) for name in bayesoptuna.__all__), *RETURNED, *METHODS]
# The class whose fields a function takes as `**keywords`.
KEYWORDS = {"optimize": SearchSettings, "read_table": ReadOptions, "predict": ReadOptions}
REQUIRED = inspect.Parameter.empty


def each_of(things):
    return pytest.mark.parametrize("thing", things, ids=lambda thing: thing.__name__)


def sections_of(thing):
    _, *parts = re.split(r"^(.+)\n-{3,}\n", inspect.cleandoc(thing.__doc__), flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def entries_of(thing, *titles):
    """The type of each name in these sections. A name counts only if a description follows it."""
    text = "\n".join(sections_of(thing).get(title, "") for title in titles)
    entries = re.findall(r"^([\w*][\w*, ]*?)(?: : (.+))?\n {4}\S", text, re.MULTILINE)
    return {name.lstrip("*"): kind for names, kind in entries for name in names.split(", ")}


def defaults_of(thing):
    """The default of each parameter, including those that are passed as `**keywords`."""
    if inspect.isclass(thing) and issubclass(thing, BaseModel):
        return {
            name: REQUIRED if field.is_required() else field.get_default(call_default_factory=True)
            for name, field in thing.model_fields.items()
        }
    if thing is bayesoptuna.SearchFailedError:
        return {}
    parameters = inspect.signature(thing).parameters.values()
    takes_keywords = any(each.kind is each.VAR_KEYWORD for each in parameters)
    keywords = defaults_of(KEYWORDS[thing.__name__]) if takes_keywords else {}
    return keywords | {each.name: each.default for each in parameters if each.name != "self"}


@each_of([bayesoptuna, *PUBLIC])
def test_the_example_runs_and_leaves_no_files(thing, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(sections_of(thing)["Examples"], {}, thing.__name__, None, 0)
    report = []

    failed, _ = doctest.DocTestRunner(verbose=False).run(example, out=report.append)

    assert not failed, "".join(report)
    assert any(step.want for step in example.examples)
    assert list(tmp_path.iterdir()) == []


@each_of([thing for thing in PUBLIC if not is_dataclass(thing)])
def test_every_parameter_is_documented_with_its_default(thing):
    documented = {}
    for name, kind in entries_of(thing, "Parameters", "Other Parameters").items():
        _, _, default = kind.partition(", default=")
        documented[name] = repr(eval(default, {"np": np}) if default else REQUIRED)

    assert documented == {name: repr(default) for name, default in defaults_of(thing).items()}


@each_of([thing for thing in PUBLIC if is_dataclass(thing)])
def test_every_field_is_documented_and_every_documented_attribute_exists(thing):
    fields, documented = set(defaults_of(thing)), set(entries_of(thing, "Attributes"))

    assert fields <= documented <= fields | set(dir(thing))


@each_of([thing for thing in PUBLIC if inspect.isfunction(thing)])
def test_a_function_says_what_it_returns(thing):
    assert ("Returns" in sections_of(thing)) == (thing.__annotations__["return"] is not None)


def test_every_column_of_a_comparison_is_documented():
    assert [name for name in COLUMNS if f"`{name}`" not in Comparison.__doc__] == []
