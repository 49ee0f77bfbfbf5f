"""What differs on other people's machines: disks, containers, Windows' registry and library versions."""

import mimetypes
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest
import sklearn
from sklearn import ensemble

from bayesoptuna import AutoMLConfig, InputError, predict, read_table, run_automl_search, save_results
from bayesoptuna.automl.prepare import prepare
from bayesoptuna.common import machine
from bayesoptuna.models.fast_paths import agreement, trees
from bayesoptuna.workspace.store import Workspace
from bayesoptuna.workspace.stored_result import load_result
from bayesoptuna.workspace.stored_threshold import set_threshold
from bayesoptuna_dashboard.app import create_app
from samples import mixed_table, notices, wait_until

PRIVATE = [
    (fast_path, getattr(ensemble, name + task))
    for name, fast_path in (
        ("RandomForest", trees.ForestFastPath(is_extra=False)),
        ("ExtraTrees", trees.ForestFastPath(is_extra=True)),
        ("GradientBoosting", trees.BoostingFastPath()),
        ("HistGradientBoosting", trees.HistogramFastPath()),
    )
    for task in ("Classifier", "Regressor")
]


def test_a_workspace_on_a_network_disk_is_refused_before_it_is_made(tmp_path, monkeypatch):
    mounts = [
        ("/", "ext4"),
        (tmp_path / "home", "autofs"),
        (tmp_path / "home", "nfs4"),
        (tmp_path / "home" / "fast", "xfs"),
    ]
    listed = [SimpleNamespace(mountpoint=str(place), fstype=kind) for place, kind in mounts]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: listed)
    with pytest.raises(InputError, match=r"network file system \(nfs4\).*--workspace"):
        Workspace(tmp_path / "home" / "workspace")
    assert not (tmp_path / "home").exists()
    for local in ("home/fast/workspace", "homework"):
        assert Workspace(tmp_path / local).runs() == []


@pytest.mark.parametrize("written", ["536870912\n", "max\n", f"{2**63 - 4096}\n"])
def test_memory_is_the_containers_if_it_has_a_limit(tmp_path, monkeypatch, written):
    (tmp_path / "memory.max").write_text(written)
    monkeypatch.setattr(machine, "MEMORY_LIMITS", (tmp_path / "memory.max", tmp_path / "absent"))
    assert machine.memory_bytes.__wrapped__() == (
        2**29 if written.startswith("5") else psutil.virtual_memory().total
    )


def test_a_process_that_nobody_has_waited_for_is_not_alive():
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as child:
        process = psutil.Process(child.pid)
        assert machine.is_alive(process)
        process.kill()
        wait_until(lambda: not machine.is_alive(process), 10)


def test_scripts_are_served_as_scripts_whatever_the_registry_says(tmp_path):
    for ending in (".js", ".mjs"):
        mimetypes.add_type("text/plain", ending)
    client = create_app(Workspace(tmp_path), None).server.test_client()
    for address in ("/assets/main.mjs", "/assets/js/run.js", "/api/plotly.js"):
        with client.get(address) as answer:
            assert answer.mimetype == "text/javascript"


def test_too_many_trials_for_the_database_are_a_plain_mistake():
    with pytest.raises(InputError, match="'n_trials' should be less than"):
        AutoMLConfig(target="y", n_trials=10**19)


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_file_that_ends_within_a_character_gets_one_message(tmp_path):
    (tmp_path / "a.csv").write_bytes(("a,b\n" + "é,中文\n" * 30 + "中文").encode()[:-1])
    with pytest.raises(InputError, match="or is cut short"):
        read_table(tmp_path / "a.csv")


@pytest.mark.parametrize(("fast_path", "kind"), PRIVATE)
def test_the_private_tree_code_passes_its_own_check(fast_path, kind):
    assert agreement.agrees(fast_path, kind)


@pytest.mark.parametrize("change", ["none", "missing", "disagrees"])
def test_under_an_untested_version_a_changed_tree_builder_is_not_used(monkeypatch, change):
    config = AutoMLConfig(target="y", model_name="RandomForestClassifier")
    builder = prepare(mixed_table(), config).setup.builder
    monkeypatch.setattr(sklearn, "__version__", "1.99.0")
    monkeypatch.setattr(agreement, "agrees", agreement.agrees.__wrapped__)
    if change == "missing":
        monkeypatch.delattr(trees, "DepthFirstTreeBuilder")
    if change == "disagrees":
        monkeypatch.setattr(trees, "BestSplitter", trees.RandomSplitter)
    assert (builder.fast_path_for(["n_estimators"]) is not None) == (change == "none")


@pytest.mark.parametrize("target", ["binary", "amount"])
def test_after_an_upgrade_the_model_is_fitted_on_the_same_sample_and_left_as_stored(
    tmp_path, monkeypatch, target
):
    model = "LogisticRegression" if target == "binary" else "Ridge"
    config = AutoMLConfig(target="y", model_name=model, n_trials=2, final_rows=120)
    result = run_automl_search(mixed_table(target, 400), config, workspace=tmp_path / "workspace")
    save_results(result, tmp_path / "saved")
    result.table.to_csv(tmp_path / "new.csv", index=False)
    monkeypatch.setattr(sklearn, "__version__", "1.99.0")
    workspace = Workspace(tmp_path / "workspace")
    loaded, method = (
        load_result(workspace, result.run_id),
        "predict_proba" if target == "binary" else "predict",
    )
    assert "fitted_again" in notices(loaded)
    ours, original = (getattr(each.best_estimator, method)(result.table) for each in (loaded, result))
    assert ours == pytest.approx(original, abs=1e-6)
    if target == "binary":
        with pytest.raises(InputError, match="cannot be changed"):
            set_threshold(workspace, result.run_id, 0.3)
    else:
        codes = {notice.code for notice in predict(tmp_path / "saved", tmp_path / "new.csv").notices}
        assert {"fitted_again", "no_intervals"} <= codes
