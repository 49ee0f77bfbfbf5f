"""The portfolio that is learned from the errors of its candidates on other tables."""

import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar

from bayesoptuna import AutoMLConfig, run_automl_search
from bayesoptuna.automl.metalearning.candidates import FIRST
from bayesoptuna.automl.metalearning.knowledge_base import SHIPPED, VARIABLE
from bayesoptuna.automl.metalearning.portfolio import Replay, error_rows, known_errors
from bayesoptuna.automl.prepare import prepare
from samples import mixed_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
CONFIG = AutoMLConfig(target="y", cv=3, n_trials=3)


def write_portfolio(folder, errors_by_table, baseline):
    rows = [
        (table, start, 0.1, products)
        for table, errors in errors_by_table.items()
        for start, products in error_rows(errors, baseline).items()
    ]
    frame = pd.DataFrame(rows, columns=["table", "start", "seconds", "products"])
    frame.to_csv(folder / "portfolio.csv", index=False)


def test_the_stored_products_give_an_ensembles_loss_without_the_rows(tmp_path):
    shared, a, b, gone, baseline = np.random.default_rng(0).normal(size=(5, 200))
    errors = {"a": 0.4 * (shared + a), "gone": gone, "b": 0.5 * (shared + b)}
    write_portfolio(tmp_path, {"table": errors}, baseline)
    replay = Replay(known_errors(tmp_path, ("b", "unmeasured", "a"), ("table",)).products)
    for candidate in (2, 1, 0):
        replay.add(candidate)
    best = minimize_scalar(lambda share: np.sum((share * errors["a"] + (1 - share) * errors["b"]) ** 2))
    assert replay.losses[0] == pytest.approx(best.fun / np.sum(baseline**2), rel=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "model"), [(150, "KNeighborsRegressor"), (9000, "RandomForestRegressor")])
def test_a_search_begins_with_what_complemented_boosting_on_similar_tables(
    rows, model, tmp_path, monkeypatch
):
    folder = shutil.copytree(SHIPPED, tmp_path / "knowledge")
    sizes = pd.read_csv(folder / "tables.csv", index_col="name")["rows"]
    shared, own, other, baseline = np.random.default_rng(0).normal(size=(4, 200))

    def errors(size):
        helpful, idle = ("neighbours", "random forest")[:: 1 if size < 1500 else -1]
        # The linear model is the second best alone, but its errors are boosting's.
        return {FIRST: 0.5 * shared, "linear": 0.55 * shared, helpful: 0.6 * own, idle: 2 * other}

    write_portfolio(folder, {table: errors(size) for table, size in sizes.items()}, baseline)
    monkeypatch.setenv(VARIABLE, str(folder))
    problem = prepare(mixed_table("amount", rows), CONFIG)
    assert [point["pipeline"] for point in problem.hints().portfolio[:2]] == ["LGBMRegressor", model]
    assert problem.shortlist.reasons[model] == "portfolio"


@pytest.mark.slow
def test_a_search_records_its_portfolio_and_repeats_under_other_knowledge(tmp_path, monkeypatch):
    first = run_automl_search(mixed_table("amount"), CONFIG)
    folder = shutil.copytree(SHIPPED, tmp_path / "knowledge")
    (folder / "portfolio.csv").unlink()
    monkeypatch.setenv(VARIABLE, str(folder))
    assert prepare(first.table, CONFIG).config.start_order != first.config.start_order
    assert run_automl_search(first.table, first.config).trials == first.trials


def test_the_shipped_knowledge_has_measured_every_candidate():
    measured = set(pd.read_csv(SHIPPED / "portfolio.csv")["start"])
    # The first is only for tables that are far larger than the samples.
    assert set(list(prepare(mixed_table(), CONFIG).setup.candidates(None))[1:]) <= measured
