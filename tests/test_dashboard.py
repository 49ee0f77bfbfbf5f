"""The main job, in a real browser."""

import os
import re
import signal
import subprocess
import sys
import zipfile

import joblib
import psutil
import pytest
import requests
from playwright.sync_api import expect

from bayesoptuna import run_automl_search
from bayesoptuna.workspace.store import Workspace
from browser import (
    COMMAND,
    Dashboard,
    choose,
    download,
    fill,
    open_sample,
    start,
    upload,
    wait_for_state,
    wait_for_trials,
)
from samples import as_in_a_terminal, mixed_table, read_sheet

CHARTED = "[...document.querySelector('#score-chart').data].filter(t => t.name !== 'Best').flatMap(t => t.x)"
LISTED = """async () => {
    const numbers = [];
    (await dash_ag_grid.getApiAsync('trials')).forEachNode((row) => numbers.push(row.data.number));
    return numbers;
}"""


def start_sample(page, dashboard, trials, name=""):
    open_sample(page, dashboard, "SVR")
    fill(page, "Trials", trials)
    page.get_by_text("More settings").click()
    fill(page, "Name", name)
    return start(page)


def stop(page):
    page.get_by_role("button", name="Stop").click()
    wait_for_state(page, "stopped")


def assert_shows_each_trial_once(page, count):
    wait_for_trials(page, count)
    page.wait_for_function(f"{CHARTED}.length >= {count}")
    assert sorted(page.evaluate(CHARTED)) == list(range(count))
    page.wait_for_function(f"dash_ag_grid.getApi('trials').getDisplayedRowCount() >= {count}")
    assert sorted(page.evaluate(LISTED)) == list(range(count))


def test_from_a_file_to_a_bundle_that_repeats_the_search(page, new_browser, dashboard, tmp_path):
    mixed_table(rows=240).to_excel(tmp_path / "three classes.xlsx", index=False, engine="openpyxl")
    page.goto(f"{dashboard.address}/new")
    upload(page, tmp_path / "three classes.xlsx")
    choose(page, "Target", "y")
    choose(page, "Model", "SVC")
    choose(page, "Metric", "roc_auc")
    fill(page, "Trials", 5000)
    expect(page.locator("#form-notices")).to_contain_text("roc_auc_ovr is used")
    run_id = start(page)

    expect(page.locator("#run-notices")).to_contain_text("roc_auc_ovr is used")
    wait_for_trials(page, 1)
    wait_for_trials(page, len(page.evaluate(CHARTED)) + 3)
    page.reload()
    wait_for_trials(page, 1)
    wait_for_trials(page, len(page.evaluate(CHARTED)) + 3)
    expect(page.locator("#run-state")).to_have_text("running")
    expect(page.locator("#run-count")).to_contain_text("left")
    stop(page)

    trials = Workspace(dashboard.workspace).history(run_id).trials
    assert_shows_each_trial_once(page, len(trials))
    teammate = new_browser()
    teammate.goto(page.url)
    assert_shows_each_trial_once(teammate, len(trials))

    sheet = read_sheet(download(page, "Workbook", tmp_path), "Trials")
    assert list(sheet["param_C"]) == pytest.approx([trial.params["C"] for trial in trials])
    model = joblib.load(download(page, "Model", tmp_path))
    assert list(model.classes_) == ["high", "low", "middle"]
    zipfile.ZipFile(download(page, "Repro bundle", tmp_path)).extractall(tmp_path / "elsewhere")
    done = subprocess.run(
        [sys.executable, tmp_path / "elsewhere" / "repro_bayesoptuna.py"], capture_output=True, text=True
    )
    assert f"All {len(trials)} trials match" in done.stdout


def test_a_mistake_is_one_sentence_and_the_form_keeps_what_was_typed(page, dashboard):
    page.goto(f"{dashboard.address}/new")
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_role("alert")).to_have_text("Drop a file or pick a table first.")
    choose(page, "Or pick a sample or an earlier table", "Wine: three cultivars")
    fill(page, "Trials", 7)
    fill(page, "Time budget (s)", -3)
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#start-problem")).to_have_text(
        "The setting 'time_budget' should be greater than 0, not -3."
    )
    expect(page.get_by_label("Trials", exact=True)).to_have_value("7")
    assert page.url.endswith("/new")


def test_searches_run_side_by_side_and_can_be_renamed_and_deleted(page, new_browser, dashboard):
    watcher = new_browser()
    watcher.goto(dashboard.address)
    long_run = start_sample(page, dashboard, 100_000, "the long one")
    start_sample(page, dashboard, 4, "<b>the short one</b>")
    wait_for_state(page, "complete")
    expect(page.locator("h1")).to_have_text("<b>the short one</b>")

    def row(name):
        return watcher.get_by_role("row").filter(has_text=name)

    expect(row("the long one")).to_contain_text("running")
    expect(row("<b>the short one</b>")).to_contain_text("complete")
    row("the short one").get_by_role("checkbox").check()
    watcher.get_by_role("button", name="Rename").click()
    expect(watcher.get_by_role("textbox", name="Name")).to_have_value("<b>the short one</b>")
    watcher.get_by_role("textbox", name="Name").fill("renamed")
    watcher.get_by_role("button", name="Save").click()
    expect(row("renamed")).to_be_visible()
    watcher.get_by_role("button", name="Delete").first.click()
    watcher.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(row("renamed")).to_have_count(0)
    assert "renamed" not in [run.name for run in Workspace(dashboard.workspace).runs()]

    row("the long one").get_by_role("link").click()
    expect(watcher).to_have_url(re.compile(long_run))
    stop(watcher)


def test_duplicate_repeats_a_search(page, dashboard):
    first = start_sample(page, dashboard, 5)
    wait_for_state(page, "complete")
    page.get_by_role("link", name="Duplicate").click()
    expect(page.get_by_text("442 rows")).to_be_visible()
    second = start(page)
    wait_for_state(page, "complete")
    workspace = Workspace(dashboard.workspace)
    assert first != second and workspace.history(first).trials == workspace.history(second).trials


def test_ctrl_c_ends_every_process_and_the_next_start_resumes(page, tmp_path):
    with Dashboard(tmp_path / "workspace", preexec_fn=as_in_a_terminal) as first:
        page.goto(first.address)
        page.get_by_role("button", name="Start a sample search").click()
        wait_for_trials(page, 1)
        Workspace(first.workspace).request_stop(page.url.rsplit("/", 1)[-1])
        run_id = start_sample(page, first, 5000)
        wait_for_trials(page, 12)
        family = psutil.Process(first.process.pid).children(recursive=True)
        os.killpg(first.process.pid, signal.SIGINT)
        assert first.process.wait(30) == 0
    alive = psutil.wait_procs(family, timeout=5)[1]
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []
    expect(page.locator("#offline")).to_be_visible()
    workspace = Workspace(first.workspace)
    interrupted = workspace.run(run_id)
    assert interrupted.state == "running"

    with Dashboard(first.workspace, port=first.port):
        wait_for_trials(page, interrupted.trial_count + 5)
        stop(page)
        history = workspace.history(run_id)
        assert_shows_each_trial_once(page, len(history.trials))
    undisturbed = run_automl_search(
        workspace.table_of(interrupted), history.plan.config, replay=history.trials
    )
    assert undisturbed.trials == history.trials


def test_an_unknown_run_says_what_to_do(page, dashboard):
    page.goto(f"{dashboard.address}/runs/nothing")
    expect(page.get_by_text("There is no run 'nothing'")).to_be_visible()


def test_the_server_refuses_to_listen_beyond_loopback(tmp_path):
    arguments = [COMMAND, "--host", "0.0.0.0", "--workspace", tmp_path]
    done = subprocess.run(arguments, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2 and "no login" in done.stderr


@pytest.mark.parametrize("headers", [{"Host": "other.example"}, {"Origin": "http://other.example"}])
def test_another_sites_page_cannot_drive_the_server(dashboard, headers):
    assert (
        requests.put(f"{dashboard.address}/api/tables?name=a.csv", b"a", headers=headers).status_code == 403
    )


def test_a_folder_with_other_uses_keeps_its_mode_but_hides_the_workspace(tmp_path):
    (tmp_path / "notes.txt").touch()
    tmp_path.chmod(0o755)
    Workspace(tmp_path)
    modes = {path.name: path.stat().st_mode & 0o777 for path in (tmp_path, *tmp_path.iterdir())}
    assert (modes[tmp_path.name], modes["tables"], modes["jobs"], modes["workspace.sqlite"]) == (
        0o755,
        0o700,
        0o700,
        0o600,
    )


def test_an_upload_stays_inside_the_private_workspace(dashboard):
    table_id = requests.put(f"{dashboard.address}/api/tables", b"a", params={"name": "../../up.csv"}).json()[
        "id"
    ]
    (stored,) = dashboard.workspace.parent.rglob("*up.csv")
    assert stored.parent.parent == dashboard.workspace / "tables" / table_id
    assert dashboard.workspace.stat().st_mode & 0o777 == 0o700
