"""What is done to a table before a search, so that its score can be believed."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, make_regression

from bayesoptuna import AutoMLConfig, InputError, read_table, run_automl_search
from bayesoptuna.automl.prepare import prepare
from samples import PUBLIC_DATA, mixed_table, needs_public_data, notices, plain_fold_scores

FEATURES = ["size", "weight", "count", "colour"]
ROWS = np.arange(150)


def check(table, **settings):
    return prepare(table, AutoMLConfig(**{"target": "y", **settings}))


def search(table, **settings):
    return run_automl_search(table, AutoMLConfig(**{"target": "y", "n_trials": 2, "theta": 0.99, **settings}))


def used(problem):
    return problem.setup.builder.preprocessing.columns


def rng():
    return np.random.default_rng(1)


@pytest.mark.parametrize(
    ("name", "values", "code"),
    [
        ("n", ROWS + 1, "column_row_number"),
        ("n", rng().permutation(ROWS), "column_row_number"),
        ("n", np.cumsum(rng().integers(1, 50, 150)), "column_row_number"),
        ("n", np.minimum(ROWS, 148), "column_row_number"),
        ("customerID", rng().integers(10**6, 10**7, 150), "column_identifier"),
        ("patient_id", rng().integers(10**6, 10**7, 30).repeat(5), "column_identifier"),
        ("订单编号", rng().integers(10**6, 10**7, 150), "column_identifier"),
        ("ref", [f"A-{row:x}" for row in ROWS], "column_identifier"),
        ("remark", [f"the caller asked about invoice {row} again" for row in ROWS], "column_free_text"),
        ("备注", [f"客户第{row}次来电询问发票的问题" for row in ROWS], "column_free_text"),
        ("site", "north", "column_constant"),
        ("blank", np.nan, "column_empty"),
    ],
)
def test_a_useless_column_is_left_out_by_name_unless_kept(name, values, code):
    table = mixed_table().assign(**{name: values})
    # Only a search of all models uses free text.
    problem = check(table, model_name="SVC" if code == "column_free_text" else None)
    assert used(problem) == FEATURES and f"'{name}'" in str(notices(problem)[code])
    kept = search(table, keep=[name], model_name="LogisticRegression")
    assert name in kept.history.plan.data.features and code not in notices(kept)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("income", rng().integers(20_000, 900_000, 150)),
        ("area", np.sort(rng().choice(90_000, 150, replace=False))),
        ("Platelet number", rng().choice(900, 150, replace=False)),
        ("smoker", np.where(ROWS % 3 == 0, "x", None)),
        ("paid", rng().integers(0, 40, 150)),
        ("Number of rooms", rng().integers(1, 30, 150)),
        ("store_id", rng().integers(1, 5, 150)),
        ("city", rng().choice([f"city {number}" for number in range(30)], 150)),
    ],
)
def test_an_honest_column_is_used(name, values):
    assert name in used(check(mixed_table().assign(**{name: values})))


@pytest.mark.parametrize(
    ("target", "copy"),
    [
        ("amount", lambda y: y * 1.8 + 32),
        ("amount", lambda y: -np.log(y.clip(lower=1))),
        ("amount", lambda y: (y / 7).round(0)),
        ("amount", lambda y: (y * 2).mask(ROWS % 4 == 0)),
        ("amount", lambda y: (y * 2).mask(ROWS == 5, 0)),
        ("amount", lambda y: pd.qcut(y, 4, labels=["d", "a", "c", "b"]).astype("str")),
        ("classes", lambda y: y.map({"low": 5, "middle": 1, "high": 3})),
        ("binary", lambda y: y.map({"no": "stayed", "yes": "left"})),
        ("binary", lambda y: y == "yes"),
        ("binary", lambda y: y.where(y == "yes")),
    ],
)
def test_the_target_in_disguise_is_left_out(target, copy):
    table = mixed_table(target)
    table["leak"] = copy(table["y"])
    problem = check(table)
    assert used(problem) == FEATURES and "'leak'" in str(notices(problem)["target_copy"])
    overruled = check(table, keep=["leak"])
    assert "leak" in used(overruled) and notices(overruled)["target_determined"].level == "warning"


def test_a_strong_but_honest_column_is_no_leak():
    x, flag = rng().normal(size=300), np.arange(300) % 2
    noise = np.random.default_rng(2).normal(0, 0.01, 300)
    assert used(check(pd.DataFrame({"x": x, "y": 3 * x + noise}))) == ["x"]
    assert used(check(pd.DataFrame({"x": x, "flag": flag, "y": 100 * flag + x}))) == ["x", "flag"]
    assert (
        not {"target_copy", "target_determined"}
        & notices(check(load_iris(as_frame=True).frame, target="target")).keys()
    )


@pytest.mark.parametrize("formula", ["a + b", "a - b", "a * b", "a / b"])
def test_the_parts_of_the_target_are_named_and_left_out(formula):
    parts = rng().uniform(10, 500, (150, 2)).round(1)
    table = mixed_table("amount").assign(a=parts[:, 0], b=parts[:, 1]).eval(f"y = {formula}")
    problem = check(table)
    assert used(problem) == FEATURES and "'a' and 'b'" in str(notices(problem)["target_formula"])


@pytest.mark.parametrize(
    "spoil",
    [
        lambda t: t.assign(y=t["y"] + 300 * (t.index % 70 == 3)),
        lambda t: t.assign(a=t["a"].mask(t.index % 4 == 0)),
        lambda t: t.join(
            pd.DataFrame(rng().normal(size=(300, 25))).mask(rng().random((300, 25)) < 0.15).add_prefix("x")
        ),
        lambda t: t.assign(a=t["a"] * (t.index % 3 > 0)).eval("y = a * b"),
        lambda t: t.assign(y=(t["a"] / t["b"]).round(1), b=t["b"] / 50).eval("y = a / b").round({"y": 1}),
        lambda t: t.assign(y=t["b"], a=pd.to_datetime(t["a"], unit="D"), b=pd.to_datetime(t["y"], unit="D")),
    ],
    ids=["typos", "gaps", "gaps elsewhere", "zeros", "rounding", "dates"],
)
def test_the_parts_of_the_target_are_found_in_a_messy_table(spoil):
    parts = np.random.default_rng(5).integers(10, 500, (300, 2))
    table = spoil(mixed_table("amount", 300).assign(a=parts[:, 0], b=parts[:, 1]).eval("y = a + b"))
    assert "'a' and 'b'" in str(notices(check(table))["target_formula"])


def test_a_column_that_nearly_gives_the_target_is_pointed_out():
    table = mixed_table("binary", 400)
    table["flag"] = (table["y"] == "yes") ^ (table.index % 40 == 0)
    assert "'flag'" in str(notices(check(table))["target_nearly_given"])
    small = mixed_table(rows=70).eval("y = weight > 1")
    assert "'weight'" in str(notices(check(small))["target_determined"])


def test_a_small_experiment_keeps_its_columns():
    dose = np.arange(20, 45)
    table = pd.DataFrame({"dose": dose, "y": dose**2.5 + rng().normal(0, 30, 25)})
    assert used(check(table)) == ["dose"]
    extreme = mixed_table("amount").assign(big=ROWS == 0, y=lambda t: t["y"].mask(ROWS == 0, 1e9))
    assert "target_determined" not in notices(check(extreme, test_size=0))


def test_any_other_exact_relation_is_named_and_kept():
    x, y, weights = make_regression(200, 12, n_informative=3, coef=True, random_state=0)
    problem = check(pd.DataFrame(x).add_prefix("x").assign(y=y))
    message = str(notices(problem)["target_determined"])
    assert [f"'x{column}'" in message for column in range(12)] == list(weights != 0)
    assert len(used(problem)) == 12

    table = mixed_table(rows=300).eval("y = weight > 1 and count > 1")
    assert "'weight' and 'count'" in str(notices(check(table))["target_determined"])


def test_dates_become_numbers_that_a_model_can_use():
    days = pd.Series(pd.date_range("2023-01-01", periods=300)).sample(frac=1, random_state=0)
    table = pd.DataFrame({"day": days, "y": 10 * (days.dt.day_of_week >= 5) + rng().normal(size=300)})
    table.loc[3, "day"] = pd.NaT
    result = search(table, model_name="GradientBoostingRegressor")
    assert result.test_score > 0.7 and "dates_as_numbers" in notices(result)
    assert result.best_trial.fold_scores == pytest.approx(plain_fold_scores(result, result.best_params))


def test_many_levels_are_pooled():
    table = mixed_table("amount", rows=3000).assign(town=rng().choice([f"t{n}" for n in range(900)], 3000))
    result = search(table, model_name="Ridge")
    assert result.best_estimator[:-1].transform(table).shape == (3000, 3 + 4 + 100)
    assert "'town'" in str(notices(result)["levels_pooled"])


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("model", ["RandomForestRegressor", "Ridge"])
def test_infinite_and_huge_values_fail_no_trial(model, standardize):
    table = mixed_table("amount")
    table.loc[:9, "size"], table.loc[10:19, "weight"] = [np.inf, -np.inf] * 5, 1e300
    result = search(table, model_name=model, standardize=standardize)
    assert {trial.state for trial in result.trials} == {"complete"}
    assert {"infinite_values", "huge_values"} <= notices(result).keys()


def test_rows_without_a_target_are_dropped():
    table = mixed_table("amount")
    table.loc[[0, 7], "y"] = [np.nan, np.inf]
    result = search(table, model_name="Ridge")
    assert sorted([*result.train_rows, *result.test_rows]) == [row for row in ROWS if row not in (0, 7)]
    assert "2 rows" in str(notices(result)["target_missing"])


def test_small_classes_are_set_aside_by_name_and_never_duplicated():
    table = mixed_table()
    table.loc[:2, "y"], table.loc[3:9, "y"] = "rare", "NA"
    result = search(table, model_name="SVC", metric="roc_auc")
    assert sorted([*result.train_rows, *result.test_rows]) == list(ROWS[3:])
    assert "'rare'" in str(notices(result)["small_classes"])
    assert "NA" in result.best_estimator.classes_ and "class_like_a_gap" in notices(result)


@pytest.mark.parametrize(
    ("labels", "chosen", "positive"),
    [
        (["stayed"] * 100 + ["left"] * 50, None, "left"),
        (["Yes"] * 100 + ["No"] * 50, None, "Yes"),
        ([1] * 100 + [0] * 50, None, 1),
        ([1] * 100 + [0] * 50, "0", 0),
        ([1.0] * 100 + [0.0] * 49 + [np.nan], "0", 0.0),
        ([True] * 100 + [False] * 50, "false", False),
    ],
)
def test_the_positive_class(labels, chosen, positive):
    config = check(mixed_table().assign(y=labels), positive_class=chosen).config
    assert repr(config.positive_class) == repr(positive)


@pytest.mark.parametrize(
    ("values", "settings", "task", "metric"),
    [
        (ROWS % 3, {}, "classification", "accuracy"),
        (ROWS % 10 == 0, {}, "classification", "balanced_accuracy"),
        (ROWS % 70, {}, "regression", "r2"),
        (ROWS % 3 + 0.5, {}, "regression", "r2"),
        (ROWS % 3, {"task_type": "regression"}, "regression", "r2"),
        (ROWS % 6, {"model_name": "Ridge"}, "regression", "r2"),
        (ROWS % 3 + 0.5, {"task_type": "classification"}, "classification", "accuracy"),
    ],
)
def test_the_task_and_the_metric_suit_the_target(values, settings, task, metric):
    config = check(mixed_table().assign(y=values), **settings).config
    assert (config.task_type, config.metric) == (task, metric)


def test_the_space_fits_thirty_rows():
    result = search(mixed_table("amount", rows=30), model_name="KNeighborsRegressor", n_trials=50)
    assert {trial.state for trial in result.trials} == {"complete"}
    assert max(trial.params["n_neighbors"] for trial in result.trials) == 19


@pytest.mark.parametrize("unit", [1e-7, 1e4])
def test_svr_works_whatever_the_targets_unit(unit):
    result = search(mixed_table("amount").eval(f"y = y * {unit}"), model_name="SVR", n_trials=12)
    assert result.best_score > 0.4 and np.mean(result.history.references.untuned) > 0.4


@pytest.mark.parametrize(
    ("change", "settings", "words"),
    [
        ({"y": "same"}, {}, "only the value 'same'"),
        ({"y": [f"name {row}" for row in ROWS]}, {}, "two classes of at least 7 rows"),
        ({}, {"task_type": "regression"}, "Regression needs numbers"),
        ({}, {"drop": FEATURES}, "No column is left"),
        ({}, {"group_column": "colour"}, "3 groups"),
        ({}, {"time_column": "colour"}, "dates or numbers"),
        ({"t": ROWS, "y": ROWS // 50}, {"time_column": "t"}, "fitted on the class '0' alone"),
        ({}, {"keep": ["y"]}, "is the target"),
    ],
)
def test_a_table_that_cannot_be_searched_says_why(change, settings, words):
    with pytest.raises(InputError, match=words):
        check(mixed_table().assign(**change), **settings)


def test_too_many_classes_or_columns_are_refused():
    with pytest.raises(InputError, match="limit is 500 classes"):
        check(mixed_table(rows=6000).assign(y=[f"c{row % 600}" for row in range(6000)]))
    with pytest.raises(InputError, match="limit is 10,000"):
        check(pd.DataFrame(np.zeros((2, 10_001))))


def test_a_model_that_cannot_finish_is_pointed_out():
    table = mixed_table(rows=200_000)
    assert "model_too_slow" in notices(check(table, model_name="SVC"))
    assert "model_too_slow" not in notices(check(table, model_name="LogisticRegression"))


def raw_files():
    index = PUBLIC_DATA / "raw" / "index.csv"
    return list(pd.read_csv(index, dtype=str)[["file", "target"]].to_numpy()) if index.exists() else []


@needs_public_data
@pytest.mark.parametrize(("file", "target"), raw_files())
def test_a_published_file_completes_a_search(file, target):
    table = read_table(PUBLIC_DATA / "raw" / file)
    config = prepare(table, AutoMLConfig(target=target)).config
    assert config.pipelines
    linear = "Ridge" if config.task_type == "regression" else "LogisticRegression"
    result = search(table, target=target, model_name=linear, cv=2, n_trials=1)
    assert result.test_score > result.history.held_out.baseline
    said = " ".join(map(str, result.warnings))
    if file == "synchronous_machine.csv":
        assert "'dIf'" in said and result.best_score < 0.99
    if file == "day.csv":
        assert "'casual' and 'registered'" in said
