"""Settings that the form exports, given to the command."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from bayesoptuna import InputError
from bayesoptuna.cli import app
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard.pages.new_search import form
from samples import mixed_table

RACE = {"engines": ["optuna", "genetic"], "models": ["Ridge", "SVR"]}


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mixed_table("amount", 60).to_csv("table.csv", index=False)
    return Workspace("workspace")


def request_of(workspace, **filled):
    with Path("table.csv").open("rb") as file:
        table = workspace.tables.add_file("table.csv", file).id
    values = dict.fromkeys(form.PROPERTY) | {"table": table, "target": "y", "priors": "", "cv": 2, **filled}
    return form.request(form.model_setup(workspace, form.whole_table(workspace, values), values), values)


def configs_by_command(workspace, settings, line):
    """Of the searches that the command runs."""
    (workspace.path / "settings.json").write_text(settings)
    shared = "table.csv --config workspace/settings.json --workspace workspace --jobs 1"
    CliRunner().invoke(app, f"{line} {shared}", catch_exceptions=False)
    return [workspace.outline(run.id).plan.config.replace(n_jobs=None) for run in workspace.every_run()]


@pytest.mark.parametrize(
    "filled",
    [
        {"n_trials": 50, "patience": 2},
        {"n_trials": 50, "engine": ["grid"], "grid_points": 60},
        {"n_trials": 2, "standardize": False, "early_stop": "off", "feature_step": "pca", "seed": 3},
        {
            "n_trials": 2,
            "column_uses": {"size": "Leave out", "gone": "Use"},
            "column_types": {"gone": "date"},
        },
    ],
)
def test_the_command_runs_the_forms_search(workspace, filled):
    request = request_of(workspace, model_name=["Ridge"], **filled)
    assert configs_by_command(workspace, request.settings_file(), "run") == [request.search().config]


def test_compare_runs_the_forms_race(workspace):
    request = request_of(workspace, model_name=["Ridge", "auto"], theta=0.99, n_trials=1, repeats=2)
    configs = configs_by_command(workspace, request.settings_file(), "compare")
    assert len(configs) == 4 and all(
        comparison_run.problem.config in configs for comparison_run in request.comparison_runs()
    )


@pytest.mark.parametrize(
    ("race", "options", "missing"),
    [
        (RACE, "", "--engine and --model"),
        (RACE, "--model SVR", "--engine"),
        (RACE, "--engine genetic", "--model"),
        ({"engines": ["optuna"]}, "", "--engine"),
    ],
)
def test_run_refuses_a_race(workspace, race, options, missing):
    with pytest.raises(InputError, match=f"`bayesoptuna compare`, or choose one search with {missing}\\."):
        configs_by_command(workspace, json.dumps({"target": "y", "compare": race}), f"run {options}")


@pytest.mark.parametrize(
    ("saved", "options", "expected"),
    [
        ({"compare": RACE}, "--model SVR --engine genetic", {"model_name": "SVR", "engine": "genetic"}),
        ({"compare": RACE | {"engines": ["optuna"]}}, "--model SVR", {"engine": "optuna"}),
        ({"pipelines": ["Ridge"]}, "--model SVR", {"model_name": "SVR", "pipelines": ()}),
        ({"drop": ["size", "count"]}, "--model Ridge --keep size", {"keep": ("size",), "drop": ("count",)}),
        ({"keep": ["weight"]}, "--model Ridge --target weight", {"target": "weight", "keep": ()}),
    ],
)
def test_options_override_the_file(workspace, saved, options, expected):
    settings = json.dumps({"target": "y", "n_trials": 1, "cv": 2, **saved})
    (config,) = configs_by_command(workspace, settings, f"run {options}")
    assert {name: getattr(config, name) for name in expected} == expected


def test_theta_on_the_command_line_predicts_another_list(workspace):
    wanted = request_of(workspace, n_trials=1, theta=0.99).search().config
    settings = request_of(workspace, n_trials=1).settings_file()
    assert configs_by_command(workspace, settings, "run --theta 0.99") == [wanted]


def test_a_search_with_a_feature_step_can_be_duplicated(workspace):
    request = request_of(workspace, model_name=["Ridge"], feature_step="pca", n_trials=1)
    configs_by_command(workspace, request.settings_file(), "run")
    again = request_of(workspace, **form.values_of(workspace, workspace.runs()[0]))
    assert again.search().config.space == request.search().config.space
