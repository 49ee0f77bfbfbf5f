"""The main job, in a real browser."""

import re
import zipfile

import joblib
import pytest
import requests
from playwright.sync_api import expect

from bayesoptuna import AutoMLConfig
from bayesoptuna.api.callers_run import callers_run
from bayesoptuna.automl.prepare import prepare
from bayesoptuna.core.events import Progress
from bayesoptuna.workspace.store import Workspace
from browser import (
    CHARTED,
    assert_shows_each_trial_once,
    choose,
    download,
    fill,
    open_sample,
    send_callback,
    serious_flaws,
    start,
    upload,
    wait_for_state,
    wait_for_trials,
)
from samples import mixed_table, queue_sample, read_sheet, run_script


def test_a_long_fit_shows_its_progress_and_the_time_taken_includes_the_final_fit(page, dashboard):
    workspace = Workspace(dashboard.workspace)
    config = AutoMLConfig(target="y", model_name="Ridge", time_budget=60)
    with callers_run(
        prepare(mixed_table("amount"), config).opening_events(), workspace.path, "long", None
    ) as run:
        journal, count = run.journal, page.locator("#run-count")
        journal.lifecycle.start()
        page.goto(f"{dashboard.address}/runs/{run.run_id}")
        journal.record(Progress(0, 0.4, 20.0))
        expect(count).to_have_text("0 trials · fitting trial 0 (40%) · about 40 s left")
        journal.lifecycle.begin_finishing()
        journal.record(Progress(None, 0.5, 45.0))
        expect(count).to_have_text("0 trials · fitting the best model (50%) · about 15 s left")
        journal.record(Progress(None, 1.0, 58.0))
        journal.lifecycle.end("stopped")
        expect(count).to_have_text("0 trials · took 58 s")


def start_sample(page, dashboard, trials, name=""):
    open_sample(page, dashboard, "SVR")
    fill(page, "Trials", trials)
    fill(page, "Name", name)
    return start(page)


def stop(page):
    page.get_by_role("button", name="Stop").click()
    wait_for_state(page, "stopped")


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
    assert f"All {len(trials)} trials match" in run_script(tmp_path / "elsewhere")


def test_a_mistake_is_one_sentence_and_the_form_keeps_what_was_typed(page, dashboard):
    page.goto(f"{dashboard.address}/new")
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_role("alert")).to_have_text("Drop a file or pick a table first.")
    choose(page, "Or pick a sample or an earlier table", "Wine: three cultivars")
    fill(page, "Trials", 7)
    fill(page, "Time budget (s)", -3)
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#start-problem")).to_have_text(
        "“Time budget (s)” should be greater than 0, not -3.Go to Time budget (s)"
    )
    expect(page.get_by_label("Trials", exact=True)).to_have_value("7")
    assert page.url.endswith("/new")


def test_searches_run_side_by_side_and_can_be_renamed_and_deleted(page, new_browser, dashboard):
    watcher = new_browser()
    watcher.goto(dashboard.address)
    long_run = queue_sample(
        Workspace(dashboard.workspace), "the long one", model_name="SVR", n_trials=100_000, n_jobs=1
    )
    start_sample(page, dashboard, 4, "<b>the short one</b>")
    wait_for_state(page, "complete")
    expect(page.locator("h1")).to_have_text("<b>the short one</b>")

    def row(name):
        return watcher.get_by_role("row").filter(has_text=name)

    page.goto(dashboard.address)
    expect(row("the long one")).to_contain_text("running")
    expect(row("<b>the short one</b>")).to_contain_text("complete")
    # The grid ticks the box only when it next draws the row, which `check` does not wait for.
    row("the short one").get_by_role("checkbox").click()
    expect(row("the short one").get_by_role("checkbox")).to_be_checked()
    watcher.get_by_role("button", name="Rename").click()
    expect(watcher.get_by_role("textbox", name="Name")).to_have_value("<b>the short one</b>")
    watcher.get_by_role("textbox", name="Name").fill("renamed")
    watcher.get_by_role("button", name="Save").click()
    elsewhere = page.get_by_role("row").filter(has_text="renamed")
    expect(row("renamed")).to_be_visible()
    expect(elsewhere).to_be_visible()
    watcher.get_by_role("button", name="Delete").first.click()
    watcher.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(row("renamed")).to_have_count(0)
    expect(elsewhere).to_have_count(0)
    assert "renamed" not in [run.name for run in Workspace(dashboard.workspace).runs()]

    assert serious_flaws(watcher) == []
    row("the long one").get_by_role("link").click()
    expect(watcher).to_have_url(re.compile(long_run))
    stop(watcher)


def test_one_click_starts_a_sample_and_a_start_sent_twice_starts_one_search(page, dashboard):
    sent, workspace = [], Workspace(dashboard.workspace)
    page.on("request", lambda request: "start.n_clicks" in (request.post_data or "") and sent.append(request))
    run_id = start_sample(page, dashboard, 2, "sent twice")
    assert (
        send_callback(requests.Session(), sent[0].url, sent[0].post_data_json)["to-run"]["href"]
        == f"/runs/{run_id}"
    )
    assert [run.name for run in workspace.runs()].count("sent twice") == 1
    page.goto(dashboard.address)
    page.locator("#start-sample").dispatch_event("click")
    wait_for_trials(page, 1)
    workspace.request_stop(page.url.rsplit("/", 1)[-1])


def test_an_unknown_run_says_what_to_do(page, dashboard):
    page.goto(f"{dashboard.address}/runs/nothing")
    expect(page.get_by_text("There is no run 'nothing'")).to_be_visible()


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


@pytest.mark.parametrize(
    "headers",
    [{"Host": "other.example"}, {"Origin": "http://other.example"}, {"X-Forwarded-For": "192.0.2.1"}],
)
def test_without_a_login_other_sites_and_proxies_are_refused(dashboard, headers):
    answer = requests.put(f"{dashboard.address}/api/tables?name=a.csv", b"a", headers=headers)
    assert answer.status_code == 403
