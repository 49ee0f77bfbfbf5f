"""Optuna's studies on the dashboard, and `auto` as Optuna's sampler."""

import time

import optuna
import pytest
from optuna.testing import pytest_samplers
from typer.testing import CliRunner

from bayesoptuna import InputError, OptunaCallback, OptunaSampler, save_results
from bayesoptuna.cli import app
from bayesoptuna.results.analysis.methods_text import run_methods
from bayesoptuna.workspace.store import Workspace
from bayesoptuna.workspace.stored_result import load_result

STATES = {"COMPLETE": "complete", "PRUNED": "pruned", "FAIL": "failed"}


class TestOptunasOwnSuite(
    pytest_samplers.BasicSamplerTestCase,
    pytest_samplers.RelativeSamplerTestCase,
    pytest_samplers.MultiObjectiveSamplerTestCase,
):
    @pytest.fixture
    def sampler(self):
        return OptunaSampler


def branching(trial):
    rate = trial.suggest_float("rate", 1e-3, 1, log=True)
    if trial.suggest_categorical("kind", ["deep", "wide"]) == "deep":
        size = trial.suggest_int("depth", 2, 10, step=2)
    else:
        size = trial.suggest_float("width", 1, 3 + trial.number % 2)
    trial.set_user_attr("size", size)
    if trial.number == 2:
        raise ValueError
    for step in range(5):
        trial.report((rate - 0.1) ** 2 + size + 1 / (1 + step), step)
        if trial.should_prune():
            raise optuna.TrialPruned
    return (rate - 0.1) ** 2 + size


def assert_copies(history, study):
    copied = {t.id: (t.state, t.params, dict(t.curve), t.values["size"]) for t in history.trials}
    assert copied == {
        t.number: (STATES[t.state.name], t.params, t.intermediate_values, t.user_attrs["size"])
        for t in study.trials
    }
    assert len(history.trials) == len(study.trials) and history.best.score == study.best_value


def test_the_sampler_beats_tpe_and_repeats_itself():
    def best(sampler):
        study = optuna.create_study(sampler=sampler)
        study.optimize(lambda trial: sum((trial.suggest_float(name, -5, 5) - 1) ** 2 for name in "abc"), 30)
        return study.best_value

    assert best(OptunaSampler(0)) == best(OptunaSampler(0)) < best(optuna.samplers.TPESampler(seed=0)) / 10


@pytest.mark.filterwarnings("ignore:Choices for a categorical")
def test_lists_as_choices_can_be_conditions(tmp_path):
    def objective(trial):
        layers = trial.suggest_categorical("layers", [[64], [64, 64]])
        return trial.suggest_float("dropout", 0, 1) if len(layers) > 1 else 1.0

    study = optuna.create_study(sampler=OptunaSampler(0))
    study.optimize(objective, 12, callbacks=[OptunaCallback(tmp_path)])
    history = Workspace(tmp_path).history(Workspace(tmp_path).runs()[0].id)
    assert len(history.trials) == 12 and history.space[1].when == {"layers": ([64, 64],)}


def test_the_sampler_follows_conditions_pruning_and_failures():
    study = optuna.create_study(sampler=OptunaSampler(0))
    study.optimize(branching, 30, catch=ValueError)
    assert study.best_params["kind"] == "wide" and study.best_value < 1.02


def test_a_running_study_is_copied_with_its_conditions_through_several_calls(tmp_path):
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(1))
    for n_jobs in (1, 3):
        study.optimize(
            branching, 15, catch=ValueError, n_jobs=n_jobs, callbacks=[callback := OptunaCallback(tmp_path)]
        )
        callback.close()
    (run,) = (workspace := Workspace(tmp_path)).runs()
    result = load_result(workspace, run.id)
    assert_copies(result.history, study)
    assert {spec.name: spec.describe() for spec in result.history.space} == {
        "rate": "0.001 to 1, log scale",
        "kind": "deep, wide",
        "depth": "2 to 10 in steps of 2 (when kind is deep)",
        "width": "1 to 4 (when kind is wide)",
    }
    assert "by Optuna with RandomSampler in 30 trials" in run_methods(result.history)
    save_results(result, tmp_path / "saved", extras=["report", "study", "csv"])


def test_a_study_with_several_objectives_has_its_front_and_ends_with_its_callback(tmp_path):
    study = optuna.create_study(directions=["minimize", "maximize"], sampler=OptunaSampler(0))
    study.optimize(
        lambda trial: (trial.suggest_float("x", 0, 1), trial.params["x"] * trial.suggest_float("y", 0, 1)),
        14,
        callbacks=[OptunaCallback(tmp_path)],
    )
    (run,) = (workspace := Workspace(tmp_path)).runs()
    front = {tuple(trial.values.values()) for trial in load_result(workspace, run.id).pareto_trials}
    assert run.state == "complete" and front == {tuple(trial.values) for trial in study.best_trials}


def test_stop_on_the_page_ends_the_study(tmp_path):
    def objective(trial):
        time.sleep(0.02)
        for run in workspace.runs():
            workspace.request_stop(run.id)
        return trial.suggest_float("x", 0, 1)

    workspace, study = Workspace(tmp_path), optuna.create_study()
    study.optimize(objective, 1000, callbacks=[OptunaCallback(tmp_path)])
    (run,) = workspace.runs()
    assert run.state == "stopped" and run.trial_count == len(study.trials) < 1000


@pytest.mark.parametrize("kind", ["sqlite", "journal"])
def test_importing_again_adds_only_the_new_trials(kind, tmp_path):
    file, workspace = tmp_path / "studies", tmp_path / "workspace"
    journal = optuna.storages.journal.JournalFileBackend
    storage = f"sqlite:///{file}" if kind == "sqlite" else optuna.storages.JournalStorage(journal(str(file)))
    study = optuna.create_study(storage=storage, study_name="nets")
    optuna.create_study(storage=storage, study_name="empty")
    for _ in range(2):
        study.optimize(branching, 5, catch=ValueError)
        done = CliRunner().invoke(
            app, ["import", str(file), "--workspace", str(workspace)], catch_exceptions=False
        )
    (run,) = Workspace(workspace).runs()
    assert f"nets: 10 trials, as run {run.id}" in done.output and "empty: left out" in done.output
    assert (run.name, run.state) == ("nets", "complete")
    assert_copies(Workspace(workspace).history(run.id), study)


@pytest.mark.parametrize(("content", "message"), [(None, "There is no file"), ("a,b\n1,2\n", "storage")])
def test_what_is_no_storage_is_refused_and_left_as_it_is(content, message, tmp_path):
    file = tmp_path / "studies.db"
    if content:
        file.write_text(content)
    with pytest.raises(InputError, match=message):
        CliRunner().invoke(
            app, ["import", str(file), "--workspace", str(tmp_path / "w")], catch_exceptions=False
        )
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == (
        {file.name: content} if content else {}
    )
