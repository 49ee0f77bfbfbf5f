import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesoptuna import AutoMLConfig, InputError, ParamSpec, default_search_space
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
