import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from bayesoptuna import AutoMLConfig, predict, read_table, run_automl_search
from bayesoptuna.cli import main
from bayesoptuna.workspace.store import Workspace
from samples import as_in_a_terminal, mixed_table, read_sheet

pytestmark = pytest.mark.slow

COMMAND = Path(sys.executable).with_name("bayesoptuna")


@pytest.fixture
def folder(tmp_path):
    mixed_table().to_csv(tmp_path / "table.csv", index=False)
    return tmp_path


def command(line, folder):
    return subprocess.run([COMMAND, *line.split()], cwd=folder, capture_output=True, text=True)


def test_output_in_a_narrow_encoding_escapes_other_letters(folder, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    mixed_table().rename(columns={"weight": "重量"}).to_csv(folder / "table.csv", index=False)
    done = command("run table.csv --target 重量 --model Ridge --trials 2 --out 结果", folder)
    assert done.returncode == 0 and r"\u7ed3\u679c" in done.stdout
    assert (folder / "结果" / "model.joblib").exists()


def test_costs_weights_nesting_and_intervals_have_options(folder):
    weighted = "--weight-column count --trials 2 --cv 3 --json"
    done = command(f"run table.csv --target weight --model Ridge --nested-cv --out a {weighted}", folder)
    config = AutoMLConfig(
        target="weight", model_name="Ridge", weight_column="count", n_trials=2, cv=3, nested_cv=True
    )
    assert json.loads(done.stdout)["estimate"] == vars(
        run_automl_search(read_table(folder / "table.csv"), config).estimate
    )
    command("predict a table.csv --interval 0.5 --out new.csv", folder)
    expected = predict(folder / "a", folder / "table.csv", interval=0.5).table["predicted_low"]
    assert list(read_table(folder / "new.csv")["predicted_low"]) == pytest.approx(list(expected))
    mixed_table("binary").to_csv(folder / "two.csv", index=False)
    line = f"run two.csv --target y --model GaussianNB --costs false_negative=4 --threshold 0.3 --no-calibrate {weighted}"
    found = json.loads(command(line, folder).stdout)
    assert found["metric_used"] == "neg_cost" and "is at least 0.3." in " ".join(found["warnings"])


def test_json_is_all_that_is_printed_and_agrees_with_the_api(folder):
    done = command("run table.csv --target y --model SVC --metric roc_auc --trials 4 --seed 2 --json", folder)
    config = AutoMLConfig(target="y", model_name="SVC", metric="roc_auc", n_trials=4, seed=2)
    result = run_automl_search(read_table(folder / "table.csv"), config)
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout) == {
        "best_score": result.best_score,
        "best_params": result.best_params,
        "test_score": result.test_score,
        "test_estimate": vars(result.test_estimate),
        "estimate": vars(result.estimate),
        "metric_used": "roc_auc_ovr",
        "warnings": [str(notice) for notice in result.warnings],
    }
    assert len(list(folder.glob("results/table_*/model.joblib"))) == 1


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("run absent.csv --target y", "absent.csv"),
        ("run table.csv --target color", "did you mean 'colour'"),
        ("run table.csv --target y --metric r2", "is for regression"),
        ("run table.csv --target y --out table.csv/inside", "not a writable folder"),
        ("run table.csv --target y --model SVC --prior gama=1", "did you mean 'gamma'"),
        ("run table.csv --target y --export refit --no-rows", "cannot be saved without the rows"),
        ("run table.csv --target y --scheduler nonsense://here", "cannot be reached"),
        ("predict . table.csv --out out.csv", "holds no model"),
        ("predict . table.csv --out table.csv", "would replace"),
        ("predict . table.csv --out out.txt", "must end in .csv or .xlsx"),
        ("backup copy --workspace nowhere", "no workspace"),
    ],
)
def test_a_mistake_gets_one_sentence_and_exit_code_2(folder, line, words, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "argv", ["bayesoptuna", *line.split()])
    with pytest.raises(SystemExit, match="2"):
        main()
    printed = capsys.readouterr()
    assert printed.out == "" and words in printed.err and printed.err.count("\n") == 1


def test_ctrl_c_saves_the_finished_trials(folder):
    line = "run table.csv --target y --model SVC --trials 100000 --out out --workspace ws"
    workspace = Workspace(folder / "ws")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    process = subprocess.Popen([COMMAND, *line.split()], cwd=folder, preexec_fn=as_in_a_terminal, **pipes)
    while process.poll() is None and not any(run.trial_count >= 3 for run in workspace.runs()):
        time.sleep(0.05)
    os.killpg(process.pid, signal.SIGINT)
    while workspace.runs()[0].state == "running":
        time.sleep(0.01)
    # An impatient second press must not lose them.
    os.killpg(process.pid, signal.SIGINT)
    output = process.communicate(timeout=60)[0]
    (run,) = workspace.runs()
    assert (process.returncode, run.state) == (130, "stopped")
    assert "Traceback" not in output and "Best accuracy" in output
    assert len(read_sheet(next((folder / "out").glob("*.xlsx")), "Trials")) == run.trial_count
