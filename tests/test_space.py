import math

import cloudpickle
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesoptuna import AutoMLConfig, InputError, ParamSpec, default_search_space, optimize
from bayesoptuna.optimizers.encoding import UnitCubeEncoder, all_values


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.integers(1, 50), st.integers(0, 5000), st.booleans(), st.floats(0, 1))
def test_whole_numbers_survive_encoding(low, width, log, unit):
    spec = ParamSpec("n", "int", low, low + width, log=log)
    value = spec.decode(unit)
    assert type(value) is int and low <= value <= low + width
    assert spec.decode(spec.encode(value)) == value


def test_a_log_scale_is_even_in_decades():
    spec = ParamSpec(name="C", kind="float", low=0.01, high=100, log=True)
    assert [spec.decode(unit) for unit in (0, 0.25, 0.5, 1)] == pytest.approx([0.01, 0.1, 1, 100])
    assert spec.encode(10) == pytest.approx(0.75)


def test_equal_choices_of_different_types_stay_apart():
    spec = ParamSpec("max_features", "categorical", choices=[1, 1.0, True, None, (2, 3)])
    assert [repr(spec.decode(spec.encode(choice))) for choice in spec.choices] == list(
        map(repr, spec.choices)
    )


def test_the_cube_counts_and_snaps_conditional_points():
    encoder = UnitCubeEncoder(
        [
            ParamSpec("width", "int", 1, 4, when={"layers": [2, 3]}),
            ParamSpec("layers", "int", 1, 3, when={"kind": ["deep"]}),
            ParamSpec("kind", "categorical", choices=["flat", "deep"]),
        ]
    )
    assert encoder.size == len(list(encoder.combinations(all_values))) == 1 + 1 + 2 * 4
    points = np.random.default_rng(0).random((50, 3))
    np.testing.assert_allclose(
        encoder.snap(points), [encoder.encode(encoder.decode(point)) for point in points]
    )
    assert UnitCubeEncoder(default_search_space("SVC")).size == math.inf


@pytest.mark.parametrize(
    ("space", "words"),
    [
        ([{"name": "C", "kind": "float", "low": 2, "high": 1}], "above its high end"),
        ([{"name": "C", "kind": "float", "low": 0, "high": 1, "log": True}], "must be above 0"),
        ([{"name": "C", "kind": "int", "low": 0.5, "high": 3}], "whole number"),
        ([{"name": "C", "kind": "float"}], "both a low and a high"),
        ([{"name": "C", "kind": "categorical"}], "at least one choice"),
        ([{"name": "C", "kind": "int", "low": 1, "high": 3}] * 2, "twice"),
        ([{"name": "C", "kind": "int", "low": 1, "high": 3, "when": {"k": [1]}}], "not in the space"),
        ([{"name": "C", "kind": "int", "low": 1, "high": 3, "when": {"C": [1]}}], "circle"),
        ([], "no parameters"),
    ],
)
def test_an_unsound_space_is_explained(space, words):
    with pytest.raises(InputError, match=words):
        AutoMLConfig(target="y", space=space)


@pytest.mark.parametrize("engine", ["auto", "optuna", "bayes_gp", "cmaes", "genetic", "random", "grid"])
def test_every_engine_keeps_to_the_steps_and_tries_each_once(engine):
    space = [ParamSpec("x", "float", 0.1, 0.45, step=0.1), ParamSpec("n", "int", 3, 14, step=5)]
    result = optimize(lambda params: params["x"] * params["n"], space, engine=engine, n_trials=50)
    tried = sorted((trial.params["x"], trial.params["n"]) for trial in result.trials)
    assert tried == [(x, n) for x in (0.1, 0.2, 0.3, 0.4) for n in (3, 8, 13)]
    assert {type(n) for _, n in tried} == {int}


@pytest.mark.parametrize(
    "fields",
    [{"step": 0}, {"step": 1, "log": True}, {"step": 0.5, "kind": "int"}],
    ids=["zero", "log", "half"],
)
def test_a_step_that_makes_no_sense_is_refused(fields):
    with pytest.raises(InputError, match="step"):
        ParamSpec(**{"name": "x", "kind": "float", "low": 1, "high": 9} | fields)


def test_different_functions_of_one_name_are_different_choices(tmp_path):
    choices = [lambda factor=factor: factor for factor in (1, 3, 2)]
    space, settings = [ParamSpec("f", "categorical", choices=choices)], {"workspace": tmp_path, "n_jobs": 1}
    first = optimize(lambda params: params["f"](), space, n_trials=2, **settings)
    result = optimize(lambda params: params["f"](), space, n_trials=3, resume=first.run_id, **settings)
    assert sorted((trial.params["f"](), trial.score) for trial in result.trials) == [(1, 1), (2, 2), (3, 3)]
    assert space[0].describe() == ", ".join(choices[0].__qualname__ + ending for ending in ("", " #2", " #3"))
    ParamSpec("g", "categorical", choices=[lambda: 0, choices[0]])
    for spec in (space[0], cloudpickle.loads(cloudpickle.dumps(space[0]))):
        assert [spec.to_number(choice) for choice in spec.choices] == [0, 1, 2]
    with pytest.raises(InputError, match="twice"):
        ParamSpec("f", "categorical", choices=[choices[0], choices[0]])
