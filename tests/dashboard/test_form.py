"""How the New search page explains mistakes and keeps what was typed."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from bayesoptuna import AutoMLConfig, read_table, run_automl_search
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard.pages.new_search.checked_problem import FEWEST_CELLS
from bayesoptuna_dashboard.wording import in_page_words
from browser import choose, field, fill, open_sample, press, serious_flaws, start, upload, wait_for_state
from samples import mixed_table


@pytest.mark.parametrize(
    ("text", "worded", "fields"),
    [
        ("The setting 'cv' should be at least 1.", "“Folds” should be at least 1.", ["cv"]),
        ("Set header_row if that is wrong.", "Set “Header row” if that is wrong.", ["header_row"]),
        (
            "To use it, set it to Use or list it in `keep`.",
            "To use it, set it to Use in “Columns”.",
            ["column_types"],
        ),
        ("Left out 'header_row', as a seed is missing.", "Left out 'header_row', as a seed is missing.", []),
    ],
)
def test_messages_get_the_pages_labels_and_a_users_text_stays(text, worded, fields):
    assert in_page_words(text) == (worded, fields)


def test_a_mistake_is_explained_at_its_field(page, dashboard):
    open_sample(page, dashboard, "Ridge")
    for label, wrong in (("Folds", 0), ("Trials", -2), ("Share held out", 3)):
        fill(page, label, wrong)
        page.evaluate("document.querySelectorAll('details').forEach(group => group.open = false)")
        beside = page.locator(".mantine-InputWrapper-root").filter(has=page.get_by_label(label, exact=True))
        expect(beside.get_by_text(f"“{label}” should")).to_be_visible()
        fill(page, label, "")
        expect(page.locator("#start-problem")).to_be_empty()
    choose(page, "Time column", "progression")
    press(page, "Go to Time column")
    expect(page.locator("#field-time_column")).to_be_focused()
    expect(page.locator("#field-time_column")).to_have_attribute("aria-invalid", "true")


def test_the_plan_and_the_notices_lead_to_their_fields(page, dashboard, tmp_path):
    (tmp_path / "a.csv").write_text("Report\n\n" + mixed_table().assign(id=range(150)).to_csv(index=False))
    page.goto(f"{dashboard.address}/new")
    upload(page, tmp_path / "a.csv")
    choose(page, "Target", "y")
    expect(page.locator("#form-plan dd span")).to_contain_text(
        ["into 3 classes", "ccuracy", "folds", "'id'", "50 trials"]
    )
    expect(page.locator("#form-plan")).not_to_contain_text("'y'")
    expect(page.locator("#form-notices")).not_to_contain_text(re.compile("header_row|`keep`|column_types"))
    assert serious_flaws(page) == []
    press(page, "Change metric")
    expect(page.locator("#field-metric")).to_be_focused()

    choose(page, "Model", "LogisticRegression")
    fill(page, "Trials", 1)
    start(page)
    page.get_by_role("link", name="Change Header row in a copy").click()
    expect(page.locator("#field-header_row")).to_be_focused()


def test_pipelines_clicked_for_one_task_do_not_block_another(page, dashboard, tmp_path):
    mixed_table().to_csv(tmp_path / "a.csv", index=False)
    page.goto(f"{dashboard.address}/new")
    upload(page, tmp_path / "a.csv")
    choose(page, "Target", "y")
    page.locator('button[data-pair="SVC"]').click()
    expect(page.locator("#pipeline-map")).to_contain_text("This list is final")
    choose(page, "Target", "weight")
    expect(page.locator('button[data-pair="SVR"]')).to_be_visible()
    fill(page, "Trials", 1)
    assert "Ridge" in Workspace(dashboard.workspace).outline(start(page)).plan.config.pipelines


def test_the_form_outlasts_a_lost_connection_a_reload_and_back(page, dashboard):
    def assert_is_kept():
        expect(page.locator("#table-summary")).to_contain_text("442 rows")
        expect(page.locator("#form-plan")).to_contain_text("3 shuffled folds")
        assert [field(page, label).input_value() for label in ("Target", "Trials")] == ["progression", "2"]

    open_sample(page, dashboard, "Ridge")
    fill(page, "Trials", 2)
    fill(page, "Folds", 3)
    assert_is_kept()
    page.route("**/_dash-update-component*", lambda route: route.abort())
    press(page, "Start")
    expect(page.locator("#start-problem")).to_contain_text("The server did not answer")
    expect(page.get_by_role("button", name="Start")).to_be_enabled()
    page.unroute("**/_dash-update-component*")
    page.reload()
    assert_is_kept()
    first = start(page)
    wait_for_state(page, "complete")
    page.go_back()
    assert_is_kept()
    assert start(page) != first
    assert Workspace(dashboard.workspace).outline(first).plan.config.model_name == "Ridge"
    page.get_by_role("link", name="New search").click()
    expect(page.locator("#field-target")).to_have_value("")


def test_start_takes_a_large_table_as_it_was_checked_but_only_with_the_same_settings(
    page, dashboard, tmp_path
):
    values = np.random.default_rng(0).normal(size=(FEWEST_CELLS // 20, 20)).round(3)
    pd.DataFrame(values).add_prefix("x").to_csv(path := tmp_path / "checked once.csv", index=False)
    workspace = Workspace(dashboard.workspace)

    def checked_form():
        page.goto(f"{dashboard.address}/new")
        upload(page, path)
        choose(page, "Target", "x0")
        choose(page, "Model", "Ridge")
        fill(page, "Trials", 2)
        expect(page.locator("#form-plan")).to_contain_text("2 trials")
        return next(table for table in workspace.tables.every() if table.name == path.name)

    def trials_after_start():
        run_id = start(page)
        wait_for_state(page, "complete")
        return workspace.history(run_id).trials

    def is_check(request):
        return "form-notices" in (request.post_data or "")

    config = AutoMLConfig(target="x0", model_name="Ridge", n_trials=2)
    checked_form()
    page.route("**/_dash-update-component*", lambda route: is_check(route.request) or route.continue_())
    fill(page, "Seed", 7)
    assert trials_after_start() == run_automl_search(read_table(path), config.replace(seed=7)).trials
    page.unroute_all(behavior="ignoreErrors")

    table = checked_form()
    (kept,) = workspace.tables.folder_of(table.id).glob("[!.]*.pickle")
    assert trials_after_start() == run_automl_search(read_table(path), config).trials
    assert not kept.exists()
