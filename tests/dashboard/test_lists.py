"""The Searches and Storage pages, in a real browser."""

import pytest
import requests
from playwright.sync_api import expect

from bayesoptuna import AutoMLConfig, read_table, run_automl_search
from bayesoptuna.models.labels import pipeline_label
from bayesoptuna.workspace.store import Workspace
from browser import Dashboard, fill, listed_row, press, serious_flaws, upload
from samples import mixed_table

QUICK = AutoMLConfig(target="y", pipelines=["LogisticRegression", "GaussianNB"], n_trials=2, cv=3)


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    with Dashboard(tmp_path_factory.mktemp("lists") / "workspace") as running:
        yield running


def test_the_list_has_the_estimate_and_the_winner_and_filters_by_what_it_shows(page, own):
    first, _ = (
        run_automl_search(mixed_table(seed=seed), QUICK, workspace=own.workspace, name=name)
        for seed, name in enumerate(("first", "second"))
    )
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(own.address)
    row, other = listed_row(page, "first"), listed_row(page, "second")
    expect(row.locator("[col-id=model]")).to_have_text(pipeline_label(first.best_params["pipeline"]))
    expect(row.locator("[col-id=created]")).to_be_in_viewport(ratio=1)
    score, started = (row.locator(f"[col-id={name}]").inner_text() for name in ("score", "created"))
    assert float(score.split(" ± ")[0]) == pytest.approx(first.estimate.value, abs=0.005)
    other.get_by_role("checkbox").click()
    expect(page.get_by_role("button", name="Delete")).to_be_enabled()
    fill(page, "Filter the searches", f"{score} {started}")
    expect(other).to_have_count(0)
    expect(row).to_be_visible()
    expect(page.get_by_role("button", name="Delete")).to_be_disabled()
    # Leaving the page may destroy the grid before it has sent its events. A script error would fail the test.
    page.evaluate("""async () => {
        const api = dash_ag_grid.getApi("runs");
        api.onFilterChanged();
        api.destroy();
        await new Promise((resume) => setTimeout(resume, 100));
    }""")


def test_a_comparison_of_ticked_runs_can_be_found_renamed_and_deleted_alone(page, own):
    for seed, name in enumerate(("left", "right")):
        run_automl_search(mixed_table(seed=seed), QUICK, workspace=own.workspace, name=name)
    page.goto(own.address)
    for name in ("left", "right"):
        listed_row(page, name).get_by_role("checkbox").click()
    press(page, "Compare")
    expect(page.locator("#comparison-differences")).to_contain_text("(2)")
    expect(page.locator("main")).not_to_contain_text(
        Workspace(own.workspace).outline(Workspace(own.workspace).runs()[0].id).plan.data.checksum[:8]
    )
    page.get_by_role("link", name="Searches").click()
    listed_row(page, "'left' and 'right' compared").get_by_role("checkbox").click()
    press(page, "Rename")
    page.get_by_role("textbox", name="Name").fill("sides")
    press(page, "Save")
    expect(listed_row(page, "sides")).to_be_visible()
    press(page, "Delete")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(listed_row(page, "sides")).to_have_count(0)
    assert {"left", "right"} <= {run.name for run in Workspace(own.workspace).runs()}


def test_storage_counts_a_twins_searches_and_follows_a_delete(page, own, tmp_path):
    mixed_table(rows=900).to_csv(tmp_path / "one.csv", index=False)
    run_automl_search(read_table(tmp_path / "one.csv"), QUICK, workspace=own.workspace)
    requests.put(f"{own.address}/api/tables?name=twin.csv", (tmp_path / "one.csv").read_bytes())
    page.goto(f"{own.address}/storage")
    twin = page.locator("#stored-tables [role=row]").filter(has_text="twin.csv")
    expect(twin.locator("[col-id=searches]")).to_have_text("1")
    delete, before = page.locator("#tables-delete"), page.locator("#disk-use").inner_text().split(" used")[0]
    expect(delete).to_be_disabled()
    twin.get_by_role("checkbox").click()
    delete.click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(twin).to_have_count(0)
    expect(page.locator("#disk-use")).not_to_contain_text(f"{before} used")
    expect(delete).to_be_disabled()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert serious_flaws(page) == []


def test_a_refused_file_is_not_offered_again(page, own, tmp_path):
    (tmp_path / "broken.xlsx").write_bytes(b"PK\x03\x04 cut short")
    mixed_table().to_csv(tmp_path / "sound.csv", index=False)
    page.goto(f"{own.address}/new")
    upload(page, tmp_path / "broken.xlsx")
    expect(page.locator("#read-problem")).not_to_be_empty()
    upload(page, tmp_path / "sound.csv")
    expect(page.locator("#table-summary")).to_contain_text("sound.csv")
    page.goto(f"{own.address}/storage")
    page.goto(f"{own.address}/new")
    page.locator("#pick-table").click()
    expect(page.get_by_role("option", name="sound.csv")).to_be_visible()
    expect(page.get_by_role("option", name="broken.xlsx")).to_have_count(0)
