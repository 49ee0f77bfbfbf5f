"""Partial dependence, and the columns that moved one prediction."""

import itertools
import json
from dataclasses import asdict
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.inspection import partial_dependence
from typer.testing import CliRunner

from bayesoptuna import AutoMLConfig, InputError, explain, run_automl_search, save_results
from bayesoptuna.cli import app
from bayesoptuna.results.analysis import dependence
from bayesoptuna.results.holdout_evaluation import assess
from samples import mixed_table, read_sheet

pytestmark = pytest.mark.slow
COLUMNS = ["size", "weight", "count", "colour"]


@cache
def searched(target, model):
    """On so few rows, a row is compared with all the others."""
    depth_2 = {"engine": "manual", "points": [{"max_depth": 2}]} if "Boosting" in model else {"n_trials": 1}
    return run_automl_search(mixed_table(target, 100), AutoMLConfig(target="y", model_name=model, **depth_2))


def shapley_values(output, table, row):
    """By their definition: each column's mean gain, over every order of the columns."""

    @cache
    def mean_with(known):
        return output(
            table.assign(**{name: table[name].take([row] * len(table)).array for name in known})
        ).mean()

    gains = [
        {
            name: mean_with(frozenset(order[: at + 1])) - mean_with(frozenset(order[:at]))
            for at, name in enumerate(order)
        }
        for order in itertools.permutations(COLUMNS)
    ]
    return pd.DataFrame(gains).mean().to_dict()


@pytest.mark.parametrize(
    ("target", "model", "tolerance"),
    [
        ("amount", "GradientBoostingRegressor", 1e-9),
        ("binary", "SVC", 0.02),
        ("classes", "LogisticRegression", 0.01),
    ],
)
def test_the_effects_are_shapley_values(target, model, tolerance):
    result, row = searched(target, model), 6
    best, table, why = result.best_estimator, result.table, explain(result, row + 1)
    if target == "classes":
        label = best.predict(table)[row]
        output, subject = (
            lambda rows: best.predict_proba(rows)[:, list(best.classes_).index(label)],
            f"probability of '{label}'",
        )
    else:
        output, subject = (
            (best.predict, "prediction")
            if target == "amount"
            else (best.decision_function, "decision score of 'yes'")
        )
    assert (why.subject, why.value, why.typical) == (
        subject,
        pytest.approx(output(table)[row]),
        pytest.approx(output(table).mean()),
    )
    effects = why.effects.set_index("column")
    assert effects["effect"].to_dict() == pytest.approx(shapley_values(output, table, row), abs=tolerance)
    assert (
        effects["effect"].abs().is_monotonic_decreasing and effects["value"]["count"] == table["count"][row]
    )


def test_the_command_explains_a_row_of_saved_results(tmp_path):
    save_results(result := searched("classes", "LogisticRegression"), tmp_path)
    why = explain(result, 100)
    pd.testing.assert_frame_equal(explain(tmp_path, 100).effects, why.effects)
    printed = CliRunner().invoke(app, ["explain", str(tmp_path), "--row", "100"]).output
    assert why.summary in printed and all(name in printed for name in COLUMNS)


@pytest.mark.parametrize("row", [0, 101, 1.5, "1"])
def test_a_row_that_the_table_lacks_is_refused(row):
    with pytest.raises(InputError, match="from 1 to 100"):
        explain(searched("classes", "LogisticRegression"), row)


@pytest.mark.parametrize(
    ("target", "model"), [("amount", "GradientBoostingRegressor"), ("classes", "LogisticRegression")]
)
def test_partial_dependence_is_scikit_learns_for_the_most_important_columns(target, model):
    result = searched(target, model)
    found, rows = assess(result), result.table.iloc[result.test_rows][COLUMNS].astype({"count": float})
    ranked = found.importance.axes["y"]["ticktext"][::-1]
    assert [chart.across for chart in found.dependence] == ranked[: len(found.dependence)]
    assert len(found.dependence) >= 2 and not found.without_rows().dependence
    for chart in found.dependence:
        if chart.across != "colour":
            values = {chart.across: chart.traces[0]["x"]}
            plain = partial_dependence(result.best_estimator, rows, [chart.across], custom_values=values)
            np.testing.assert_allclose([trace["y"] for trace in chart.traces], plain["average"])


def test_partial_dependence_keeps_levels_and_dates_as_the_table_has_them():
    table = mixed_table("amount").assign(day=pd.date_range("2024-01-01", periods=150, tz="Asia/Tokyo"))
    config = AutoMLConfig(target="y", model_name="Ridge", n_trials=1, split="shuffle")
    model = run_automl_search(table, config).best_estimator
    colours, days = (
        dependence.dependence_chart(dependence.partial_dependence(model, table, table[name], None))
        for name in ("colour", "day")
    )
    means = dict(zip(colours.axes["x"]["ticktext"], colours.traces[0]["y"], strict=True))
    assert means.keys() == {"red", "green", "blue", "(blank)"}
    assert means["red"] == pytest.approx(model.predict(table.assign(colour="red")).mean())
    first = pd.Timestamp(json.loads(json.dumps(asdict(days)))["traces"][0]["x"][0], tz="Asia/Tokyo")
    assert days.traces[0]["y"][0] == pytest.approx(model.predict(table.assign(day=first)).mean())


@pytest.mark.slow
def test_the_workbook_has_the_partial_dependence_on_the_columns_that_matter_most(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 7)), columns=[*"abcdefg"])
    table["y"] = table @ [0, 1, 0, 8, 4, 0, 2] + np.random.default_rng(1).normal(size=300)
    result = run_automl_search(table, AutoMLConfig(target="y", model_name="Ridge", n_trials=2))
    sheet, test = read_sheet(save_results(result, tmp_path), "Dependence"), table.iloc[result.test_rows]
    sheet = sheet.dropna()
    assert list(sheet["column"].unique()) == [*"degb"]
    plain = [
        result.best_estimator.predict(test.assign(**{name: value})).mean()
        for name, value, _ in sheet.values[::9]
    ]
    assert list(sheet["prediction"][::9]) == pytest.approx(plain)


def test_the_workbook_and_the_report_explain_the_worst_predicted_row(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)), columns=["a", "<b>"])
    table["y"] = table @ [3, -1] + np.random.default_rng(1).normal(size=100)
    result = run_automl_search(table, AutoMLConfig(target="y", model_name="Ridge", n_trials=1))
    model, test = result.best_estimator, table.iloc[result.test_rows]
    worst = (test["y"] - model.predict(test)).abs().idxmax()
    sheet = read_sheet(save_results(result, tmp_path, extras=["report"]), "Explanation")
    # In a linear model, an effect is the coefficient times the distance from the column's mean.
    scaled = model[:-1].transform(table)
    effects = dict(zip(["a", "<b>"], model[-1].coef_ * (scaled[worst] - scaled.mean(axis=0)), strict=True))
    assert sheet.dropna().set_index("column")["effect"].to_dict() == pytest.approx(effects)
    report = next(tmp_path.glob("*.html")).read_text("utf-8")
    assert f"Row {worst + 1} is the worst" in report and "<td>&lt;b&gt;</td>" in report
