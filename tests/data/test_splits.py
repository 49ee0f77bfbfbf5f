"""How rows are split, so that no model is scored on rows that it has in effect seen."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.model_selection import train_test_split

from bayesoptuna import AutoMLConfig, InputError, run_automl_search
from bayesoptuna.automl.prepare import prepare
from bayesoptuna.results.analysis.methods_text import run_methods
from samples import mixed_table, notices, plain_fold_scores

DAYS = pd.date_range("2021-01-01", periods=900)


def rng(seed=1):
    return np.random.default_rng(seed)


def noise(rows, columns=4, seed=2):
    return pd.DataFrame(rng(seed).normal(size=(rows, columns))).add_prefix("x")


def check(table, **settings):
    return prepare(table, AutoMLConfig(target="y", theta=0.99, **settings))


def search(table, **settings):
    return run_automl_search(table, AutoMLConfig(**{"target": "y", "n_trials": 2, **settings}))


def sides(result):
    """Each pair of row sets that must not overlap: the test split, then every fold."""
    train = result.table.iloc[result.train_rows]
    yield train, result.table.iloc[result.test_rows]
    yield from ((train.iloc[fitted], train.iloc[scored]) for fitted, scored in result.folds)


@pytest.mark.parametrize("target", ["classes", "amount"])
def test_a_group_stays_on_one_side_of_every_split(target):
    table = mixed_table(target).assign(patient=rng().choice([f"p{n}" for n in range(25)], 150))
    result = search(table, group_column="patient", model_name="SVC" if target == "classes" else "Ridge")
    assert "patient" not in result.history.plan.data.features
    for fitted, scored in sides(result):
        assert len(scored) and not set(fitted["patient"]) & set(scored["patient"])


def test_a_time_column_puts_the_past_before_the_future():
    table = mixed_table("amount").assign(
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(rng().integers(0, 40, 150), "D")
    )
    result = search(table, time_column="day", model_name="Ridge")
    assert 25 <= len(result.test_rows) <= 40
    for fitted, scored in sides(result):
        assert fitted["day"].max() < scored["day"].min()
    assert result.best_trial.fold_scores == pytest.approx(plain_fold_scores(result, result.best_params))


def split_sides(table, **settings):
    split = check(table, **settings).dataset.split
    train = table.iloc[split.train]
    assert sorted([*split.train, *split.test]) == list(range(len(table)))
    yield train, table.iloc[split.test]
    yield from ((train.iloc[fitted], train.iloc[scored]) for fitted, scored in split.folds)


def visits(jitter=0.05, patients=200):
    """Each patient has about four visits, in no order, and a coin flip for a label."""
    who = rng().integers(0, patients, 4 * patients)
    table = noise(patients, 5).iloc[who].reset_index(drop=True) + jitter * noise(len(who), 5, seed=3)
    return table.assign(who=who, y=rng(4).integers(0, 2, patients)[who])


def coded(table):
    return table.assign(who=[f"K{number}" for number in table["who"]])


def effects(table, spread):
    return table.assign(y=rng(5).normal(size=200)[table["who"]] + spread * rng(6).normal(size=len(table)))


@pytest.mark.parametrize(
    "table",
    [
        visits(),
        coded(visits()),
        visits().eval("who = who * 7919 % 1009 + 0.5"),
        visits().astype({"who": "category"}),
        effects(visits(), spread=1),
        visits(jitter=9),
        effects(visits(jitter=9), spread=0.05),
        coded(visits(jitter=9)).assign(y=lambda t: t["y"] ^ (t.index % 25 == 0)),
        coded(effects(visits(jitter=9), spread=0.7).sort_values("who")),
        visits().assign(day=rng(7).choice(DAYS, 800)),
        visits(patients=30),
    ],
    ids=[
        *("numbers", "text", "fractions", "category", "near copies", "same class", "same amount"),
        *("a few slips", "listed together", "with dates", "few"),
    ],
)
def test_a_patients_visits_stay_on_one_side(table):
    for fitted, scored in split_sides(table):
        assert len(scored) and not set(fitted["who"]) & set(scored["who"])


@pytest.mark.parametrize("settings", [{}, {"drop": ["patient_id"]}])
def test_a_named_id_needs_no_other_evidence_and_rows_without_one_are_kept(settings):
    table = noise(300).assign(patient_id=rng().integers(0, 80, 300), y=rng(3).normal(size=300))
    table.loc[:20, "patient_id"] = np.nan
    for fitted, scored in split_sides(table, **settings):
        assert not set(fitted["patient_id"].dropna()) & set(scored["patient_id"].dropna())


def test_a_coin_flip_scores_as_one_and_the_search_says_why():
    table, settings = coded(visits()), {"model_name": "KNeighborsClassifier", "test_size": 0.4}
    honest, flattered = search(table, **settings), search(table, split="shuffle", **settings)
    assert honest.test_score == pytest.approx(0.5, abs=0.12) and flattered.test_score > 0.9
    assert "who" not in honest.history.plan.data.features
    assert "same 'who'" in notices(honest)["split_chosen"].message and "same 'who'" in run_methods(
        honest.history
    )
    assert notices(flattered)["shuffled_as_asked"].level == "warning"


def labelled(table):
    return table.assign(y=rng(8).choice(["p", "q"], len(table)), origin=np.arange(len(table)))


@pytest.mark.parametrize(
    "table",
    [
        pd.concat([labelled(noise(300))] * 2),
        pd.concat([labelled(noise(400)), labelled(noise(400))[:40]]),
        labelled(noise(400)).sample(600, replace=True, random_state=0),
        labelled((noise(400) > 0).assign(x0=rng().random(400))).sample(600, replace=True, random_state=0),
        pd.concat([labelled(noise(300, 9) > 0)] * 2),
        labelled(noise(2000)).assign(y=np.arange(2000) < 20).iloc[[*range(2000), *range(20), *range(20)]],
    ],
    ids=["twice", "a tenth", "resampled", "one fine column", "coarse columns twice", "a rare class copied"],
)
def test_copies_of_a_row_stay_on_one_side(table):
    columns = table.drop(columns="origin")
    split = check(columns).dataset.split
    origins = table["origin"].to_numpy()
    train = origins[split.train]
    for fitted, scored in [(train, origins[split.test]), *((train[a], train[b]) for a, b in split.folds)]:
        assert not set(fitted) & set(scored)
    assert "repeat another" in str(notices(check(columns, split="shuffle"))["repeated_rows"])


def series(values, days=None):
    return noise(len(values), 2).assign(day=DAYS[: len(values)] if days is None else days, y=values)


def shops():
    day, shop = np.repeat(np.arange(150), 8), np.tile(np.arange(8), 150)
    return series(rng().normal(size=(150, 8)).cumsum(axis=0)[day, shop], DAYS[day]).assign(shop=shop)


@pytest.mark.parametrize(
    "table",
    [
        series(rng().normal(size=400).cumsum()).sample(frac=1, random_state=0),
        series(rng().normal(size=80).cumsum()),
        series(np.arange(500) / 100 + rng().normal(size=500)),
        series(lfilter([1], [1, -0.9], rng().normal(size=600)) > 0),
        series(rng().normal(size=400).cumsum(), DAYS[:400].strftime("%Y-%m-%d")),
        series(rng().normal(size=200).cumsum(), pd.period_range("2001-01", periods=200, freq="M")),
        shops(),
    ],
    ids=["random walk", "short", "trend", "classes", "dates as text", "periods", "a series for each shop"],
)
def test_the_split_follows_time_where_shuffling_would_flatter(table):
    for fitted, scored in split_sides(table):
        assert fitted["day"].max() < scored["day"].min()


def test_short_stays_are_kept_whole_in_time_order():
    table = visits().assign(day=lambda t: DAYS[4 * t["who"] + t.index % 9])
    table["y"] = rng(5).normal(size=200).cumsum()[table["who"]]
    for fitted, scored in split_sides(coded(table)):
        assert not set(fitted["who"]) & set(scored["who"])
        assert fitted.groupby("who")["day"].min().max() < scored["day"].min()


def with_effect(name, values, strength=3):
    table = noise(len(values))
    effect = strength * rng(3).normal(size=len(set(values)))[pd.factorize(np.asarray(values))[0]]
    return table.assign(**{name: values}, y=effect + table["x0"] + 0.5 * rng(4).normal(size=len(table)))


@pytest.mark.parametrize(
    "table",
    [
        mixed_table("amount"),
        (noise(900, 5) * 0.8).round().assign(y=lambda t: t["x0"] + t["x1"] + rng().normal(size=900)),
        (noise(600, 14) > 1).assign(y=lambda t: t.sum(axis=1) + rng().normal(size=600) / 3),
        with_effect("zone", [f"Z{number}" for number in rng().integers(0, 60, 1500)]),
        with_effect("postcode", 10_000 + 37 * rng().integers(0, 150, 3000), strength=5),
        with_effect("h", np.tile(np.arange(24), 40), strength=1),
        noise(200).assign(dose=np.arange(200) // 5, y=lambda t: t["dose"] ** 1.5 + t["x0"]),
        series(rng().normal(size=600)),
        series(10 * (DAYS[:300].day_of_week >= 5) + rng().normal(size=300)),
        series(np.arange(500) / 100 + rng().normal(size=500)).rename(columns={"day": "date of birth"}),
    ],
    ids=[
        *("mixed", "coarse", "sparse", "zones", "postcodes", "hours", "doses"),
        *("idle dates", "weekends", "births"),
    ],
)
def test_an_ordinary_table_is_shuffled_and_keeps_its_columns(table):
    dataset = check(table).dataset
    _, test = train_test_split(np.arange(len(table)), test_size=0.2, random_state=0)
    assert list(dataset.split.test) == sorted(test) and list(dataset.left_out) == ["y"]


def test_a_split_that_is_needed_but_impossible_says_why():
    table = series(np.arange(300) >= 150)
    with pytest.raises(InputError, match=r"Rows close in 'day' are alike.*alone.*'shuffle'"):
        check(table)
    assert len(check(table, split="shuffle").dataset.split.test) == 60


def test_columns_that_give_the_target_away_do_not_hide_its_drift():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"day": pd.date_range("2023-01-01", periods=400), "x": rng.normal(size=400)})
    table["members"], table["guests"] = 500 + rng.normal(size=400).cumsum(), rng.normal(50, 1, 400)
    table["y"] = table["members"] + table["guests"]
    dataset = prepare(table, AutoMLConfig(target="y", model_name="Ridge")).dataset
    assert {"members", "guests"} <= dataset.left_out.keys()
    assert dataset.split.rule.time_column == "day"
