"""Feature steps, and searches of all models, against plain scikit-learn."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_val_predict, cross_val_score

from bayesoptuna import (
    AutoMLConfig,
    InputError,
    ParamSpec,
    Prior,
    compare,
    run_automl_search,
    save_comparison,
    save_results,
)
from bayesoptuna.automl.build_knowledge import Limits, build_knowledge_base
from bayesoptuna.automl.metalearning import meta_features
from bayesoptuna.automl.metalearning.knowledge_base import SHIPPED, VARIABLE, Knowledge
from bayesoptuna.automl.metalearning.ranker import Ranker
from bayesoptuna.automl.metalearning.selection import choose
from bayesoptuna.automl.metalearning.warm_start import learn_order
from bayesoptuna.automl.prepare import prepare
from bayesoptuna.models.feature_steps import STEPS
from bayesoptuna.results.analysis.curves import best_so_far
from bayesoptuna.search.journal import Journal
from bayesoptuna.search.objective import Task
from bayesoptuna.workspace.store import Workspace
from samples import mixed_table, notices, read_sheet, run_script, run_search

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]
ANY = AutoMLConfig(target="y", cv=3)
OTHER_ENGINES = ("optuna", "bayes_gp", "cmaes", "genetic", "grid")
CHEAP = ["GaussianNB", "pca + LinearDiscriminantAnalysis"]


def plain_scores(problem, params):
    train = problem.table.iloc[problem.dataset.split.train]
    pipeline, scorer = (
        problem.setup.pipeline_space.pipeline(params),
        problem.setup.metric.scorer(None),
    )
    return cross_val_score(pipeline, train, train["y"], cv=problem.dataset.split.folds, scoring=scorer)


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize(("target", "model"), [("classes", "LogisticRegression"), ("amount", "Ridge")])
def test_each_step_scores_as_its_pipeline_does_at_both_ends_of_its_space(step, target, model):
    problem = prepare(
        mixed_table(target), AutoMLConfig(target="y", model_name=model, feature_step=step, cv=2)
    )
    for end in (0, 1):
        params = {spec.name: spec.decode(end) for spec in problem.setup.builder.step_space()}
        assert problem.objective().measure(Task(params, 1)).scores[0] == pytest.approx(
            plain_scores(problem, params)[1], abs=1e-9
        )


@pytest.mark.parametrize(
    ("target", "engine"),
    [("classes", "auto"), ("amount", "auto"), *(("binary", name) for name in OTHER_ENGINES)],
)
def test_a_search_of_all_models_has_true_scores_on_any_number_of_workers(target, engine):
    config, table = ANY.replace(engine=engine, n_trials=12), mixed_table(target)
    if engine != "auto":
        config = config.replace(pipelines=[*CHEAP, "SVC"], n_trials=8)
    result, problem = run_automl_search(table, config), prepare(table, config.replace(n_jobs=1))
    assert len({trial.params["pipeline"] for trial in result.trials}) > 1
    best = result.history.runnable_params(result.best_trial)
    assert result.best_trial.fold_scores == pytest.approx(plain_scores(problem, best), abs=1e-9)
    resumed = Journal([*problem.opening_events(), *result.trials[:-2]])
    assert run_search(problem, resumed, result).trials == result.trials


def test_listed_points_may_name_their_pipelines():
    points = [{"pipeline": "SVC", "SVC.C": 3.0}, {"pipeline": CHEAP[1]}]
    result = run_automl_search(mixed_table(), ANY.replace(engine="manual", points=points))
    assert [trial.params for trial in result.trials] == points
    problem = prepare(mixed_table(), result.config)
    assert result.trials[0].fold_scores == pytest.approx(plain_scores(problem, points[0]), abs=1e-9)


def test_the_order_of_starts_is_learned_and_recorded(tmp_path, monkeypatch):
    # The third suits most tables, and the first only the one where the third fails.
    settings = ["C=1.0", "C=0.1", "C=20.0", "C=0.02"]
    by_table = {"a": [0.5, 0.88, 0.9, 0.5], "b": [0.5, 0.88, 0.9, 0.5], "c": [0.9, 0.5, None, 0.5]}
    rows = [(name, *row) for name, scores in by_table.items() for row in zip(settings, scores, strict=True)]
    scores = pd.DataFrame(rows, columns=["table", "settings", "score"])
    scores.assign(pipeline="LogisticRegression", seconds=0.01).to_csv(tmp_path / "scores.csv")
    learn_order(tmp_path)
    monkeypatch.setenv(VARIABLE, str(tmp_path))
    config = prepare(mixed_table(), ANY.replace(model_name="LogisticRegression")).config
    monkeypatch.delenv(VARIABLE)
    assert [start["C"] for start in prepare(mixed_table(), config).hints().starts[:2]] == [20.0, 1.0]


def test_auto_moves_its_effort_to_the_pipeline_that_does_well():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(200, 2)), columns=["a", "b"]).assign(
        y=lambda t: t["a"] * t["b"] > 0
    )
    config = ANY.replace(
        pipelines=["LinearDiscriminantAnalysis", "GaussianNB", "SVC"], n_trials=20, ensemble=False
    )
    tried = [trial.params["pipeline"] for trial in run_automl_search(table, config).trials]
    assert tried.count("SVC") >= 14
    prior = Prior(center={"GaussianNB.var_smoothing": 1e-3}, at_trial=10, force=True)
    steered = run_automl_search(table, config.replace(priors=[prior], n_trials=12)).trials[10]
    assert (steered.prior, steered.params["GaussianNB.var_smoothing"]) == (1, pytest.approx(1e-3))


@pytest.mark.parametrize("engine", ["auto", "random", "optuna"])
def test_a_search_that_stalls_widens_and_a_resume_does_the_same(engine):
    problem = prepare(
        mixed_table(), ANY.replace(engine=engine, pipelines=CHEAP[:1], reserves=[CHEAP[1:]], n_trials=60)
    )
    result = run_search(problem, Journal(problem.opening_events()))
    (expansion,) = result.history.expansions
    assert expansion.added == CHEAP[1:] and "widened" in notices(result)
    first = next(trial.number for trial in result.trials if trial.params["pipeline"] == CHEAP[1])
    assert 20 <= expansion.at_trial <= first
    resumed = Journal([*problem.opening_events(), *result.trials[:-3]])
    assert run_search(problem, resumed, result).trials == result.trials


def test_theta_keeps_its_quantile_two_at_random_and_more_where_the_trees_disagree():
    pipeline_names, agreed, works = (
        [str(n) for n in range(100)],
        np.tile(np.linspace(1, 0, 100), (8, 1)),
        np.ones(100),
    )
    reasons = choose(pipeline_names, agreed, works, 0.95, 0).reasons
    assert (
        list(reasons.values()) == ["predicted"] * 5 + ["random"] * 2
        and list(reasons)[:5] == pipeline_names[:5]
    )
    agreed[:3, 40] = 1.1
    assert choose(pipeline_names, agreed, works, 0.95, 0).reasons["40"] == "uncertain"
    everything = choose(pipeline_names, agreed, works, 0, 0)
    assert len(everything.reasons) == 100 and not everything.reserves


def test_a_costly_pair_waits_for_a_widening_and_is_never_a_random_extra():
    pipeline_names, ranks, works = (
        [str(n) for n in range(100)],
        np.linspace(1, 0, 100)[None],
        np.full(100, 10),
    )
    works[[1, 2, 3, 4, 5, 98, 99]] = 1
    choice = choose(pipeline_names, ranks, works, 0.95, 0)
    assert set(choice.reasons) == {*pipeline_names[1:6], "98", "99"} and choice.reserves[0][0] == "0"
    assert (
        list(choose(pipeline_names, ranks, np.where(ranks[0] > 0.5, 1e9, 1), 0.95, 0).reasons)[:5]
        == pipeline_names[:5]
    )


def test_the_shortlist_can_be_edited():
    first = prepare(mixed_table(), ANY).config.pipelines
    edited = prepare(
        mixed_table(), ANY.replace(add_pipelines=["pca+BernoulliNB"], strike_pipelines=first[:1])
    ).config
    assert set(edited.pipelines) == {"pca + BernoulliNB", *first[1:]}


def test_an_edited_list_is_final_however_long_the_search_stalls(tmp_path):
    predicted = prepare(mixed_table(), ANY).config
    wanted = ["GaussianNB", "BernoulliNB"]
    struck = [pipeline_name for pipeline_name in predicted.pipelines if pipeline_name not in wanted]
    config = ANY.replace(
        add_pipelines=wanted,
        strike_pipelines=struck,
        engine="random",
        n_trials=50,
        ensemble=False,
        metric="neg_log_loss",
    )
    first = run_automl_search(mixed_table(), config)
    result = run_automl_search(mixed_table(), config.replace(n_trials=80), resume=first)
    stalls = np.unique_counts(best_so_far(result.trials, result.history.plan.goal)).counts
    assert predicted.reserves and stalls.max() > 25
    assert {trial.params["pipeline"] for trial in result.trials} == set(wanted)
    save_results(result, tmp_path)
    assert "All 80 trials match" in run_script(tmp_path)


def test_edits_apply_to_a_given_list_and_end_its_widening():
    given = prepare(mixed_table(), ANY.replace(pipelines=CHEAP, reserves=[["SVC"]])).config
    edited = prepare(mixed_table(), given.replace(add_pipelines=["BernoulliNB"], strike_pipelines=CHEAP[1:]))
    assert edited.config.space[0].choices == ("BernoulliNB", "GaussianNB")
    assert edited.hints().wider(1) is None


def test_an_edited_list_is_the_same_in_every_repeat_of_a_race(tmp_path):
    config = ANY.replace(n_trials=2, cv=2, theta=0.99)
    struck = [
        pipeline_name
        for pipeline_name in prepare(mixed_table(), config).config.pipelines
        if pipeline_name != "GaussianNB"
    ]
    config = config.replace(add_pipelines=["GaussianNB"], strike_pipelines=struck)
    comparison = compare(mixed_table(), config, ["auto"], repeats=2)
    assert {entry.history.plan.config.pipelines for entry in comparison.entries} == {("GaussianNB",)}
    save_comparison(comparison, tmp_path)
    assert "All trials match" in run_script(tmp_path)


def test_a_resume_does_not_replace_a_given_list():
    first = run_automl_search(mixed_table(), ANY.replace(pipelines=CHEAP, n_trials=2))
    with pytest.raises(InputError, match="resume it with the same settings"):
        run_automl_search(mixed_table(), ANY.replace(pipelines=CHEAP[:1], n_trials=4), resume=first)


def test_the_forest_finds_a_rule_that_is_planted_in_its_knowledge():
    known = pd.DataFrame(
        np.random.default_rng(0).random((150, len(meta_features.FEATURES))),
        columns=list(meta_features.FEATURES),
    )
    ranks = pd.DataFrame({"SVC": np.where(known["skew"] > 0.5, 1.0, 0.5)}).assign(
        GaussianNB=lambda t: 1.5 - t["SVC"]
    )
    model, pipeline_names = Ranker(Knowledge(known, ranks)), list(ranks)
    for skew, winner in ((0.9, "SVC"), (0.1, "GaussianNB")):
        table = dict.fromkeys(meta_features.FEATURES, 0.5) | {"skew": skew}
        assert pipeline_names[model.by_tree(table, pipeline_names).mean(axis=0).argmax()] == winner


def test_a_meta_feature_that_cannot_be_computed_is_left_out(monkeypatch):
    monkeypatch.setitem(meta_features.FEATURES, "skew", ("", lambda sample: 1 / 0))
    found = prepare(mixed_table(), ANY).shortlist
    assert found.meta_features["skew"] is None and found.meta_features["classes"] == 3 and found.reasons


def test_a_workspace_learns_and_an_earlier_search_still_repeats(tmp_path, monkeypatch):
    result = run_automl_search(
        mixed_table(),
        ANY.replace(n_trials=10, ensemble=False, metric="neg_log_loss"),
        workspace=tmp_path / "workspace",
    )
    meta_records, alike = Workspace(tmp_path / "workspace").meta_records(), mixed_table(seed=1)
    assert max(meta_records[0].ranks, key=meta_records[0].ranks.get) == result.best_params["pipeline"]
    assert (
        prepare(alike, ANY, meta_records=meta_records).shortlist.predicted
        != prepare(alike, ANY).shortlist.predicted
    )
    assert prepare(mixed_table(), ANY, meta_records=meta_records).shortlist == result.history.shortlist

    sheets = read_sheet(save_results(result, tmp_path / "out"), None)
    assert set(sheets["Pipelines"].dropna(subset="shortlisted")["pipeline"]) == set(result.config.pipelines)
    assert dict(sheets["MetaFeatures"][["name", "value"]].to_numpy())["rows"] == 120
    monkeypatch.setenv(VARIABLE, str(tmp_path / "no knowledge at all"))
    assert "All 10 trials match" in run_script(tmp_path / "out")


def test_meta_build_resumes_and_its_knowledge_can_be_used(tmp_path, monkeypatch):
    (tmp_path / "tables").mkdir()
    mixed_table("amount", 60).to_csv(tmp_path / "tables" / "mixed.csv", index=False)
    command = [
        Path(sys.executable).with_name("bayesoptuna"),
        "meta",
        "build",
        tmp_path / "tables",
        "--share",
        "0",
    ]
    subprocess.run(command, cwd=tmp_path, check=True)
    scores = tmp_path / "knowledge" / "scores.csv"
    whole = pd.read_csv(scores)
    whole[:-3].to_csv(scores, index=False)
    said = []
    build_knowledge_base(tmp_path / "tables", tmp_path / "knowledge", [], Limits(900, 6, 0), said.append)
    assert "3 measured" in said[0]
    assert pd.read_csv(scores)["score"].equals(whole["score"])
    problem = prepare(mixed_table("amount", 60), ANY.replace(pipelines=["Ridge"], test_size=0))
    table, ridge = problem.table, problem.setup.pipeline_space.builder("Ridge")
    plain = cross_val_score(ridge.pipeline({}), table, table["y"], cv=problem.dataset.split.folds)
    assert whole.query("pipeline == 'Ridge'")["score"].iloc[0] == pytest.approx(plain.mean(), abs=1e-4)
    starts = pd.read_csv(tmp_path / "knowledge" / "portfolio.csv", index_col="start")["products"]
    linear = ridge.pipeline({"Ridge.alpha": 10, "Ridge.encoding": "compressed"})
    predicted = cross_val_predict(linear, table, table["y"], cv=problem.dataset.split.folds)
    assert float(starts["linear"].split()[-1]) == pytest.approx(1 - r2_score(table["y"], predicted), abs=1e-3)
    monkeypatch.setenv(VARIABLE, str(tmp_path / "knowledge"))
    predicted = pd.Series(prepare(mixed_table("amount"), ANY).shortlist.predicted)
    assert predicted.corr(whole.groupby("pipeline")["score"].max(), method="spearman") > 0.8


def test_the_shipped_knowledge_is_small_and_credited_and_leaves_out_the_samples():
    tables = pd.read_csv(SHIPPED / "tables.csv")
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 3e6
    assert (
        tables["credit"].notna().all()
        and not tables["family"].isin(["wine_cultivar", "wisconsin_breast"]).any()
    )


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"pipelines": ["pac + SVC"]}, "no feature step called 'pac'"),
        ({"add_pipelines": ["Ridge"]}, "Ridge is for regression"),
        ({"feature_step": "pca"}, "needs a model"),
        ({"space": [ParamSpec("C", "float", 1, 2)]}, "name the model"),
        ({"pipelines": ["SVC"], "space": [ParamSpec("SVC.c", "float", 1, 2)]}, "did you mean 'SVC.C'"),
    ],
)
def test_a_mistake_about_pipelines_gets_one_sentence(settings, words):
    with pytest.raises(InputError, match=words):
        prepare(mixed_table(), ANY.replace(**settings))


def test_a_race_of_shortlists_that_differ_by_repeat_can_be_repeated(tmp_path):
    comparison = compare(mixed_table(), ANY.replace(n_trials=2, cv=2, theta=0.99), ["auto"], repeats=2)
    assert len({entry.history.plan.config.pipelines for entry in comparison.entries}) == 2
    save_comparison(comparison, tmp_path)
    assert "All trials match" in run_script(tmp_path)


def test_selection_by_l1_does_not_depend_on_the_targets_unit():
    table = mixed_table("amount")
    config = AutoMLConfig(target="y", model_name="Ridge", feature_step="select_by_l1", n_trials=1, cv=2)
    large, small = (run_automl_search(table.assign(y=table["y"] * unit), config) for unit in (1, 1e-9))
    assert small.best_score == pytest.approx(large.best_score)
