"""Awkward files, in a real browser."""

import re
import zipfile

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from bayesoptuna.workspace.store import Workspace
from browser import choose, download, fill, start, upload, wait_for_state, wait_for_trials
from samples import mixed_table, run_script


def test_the_reading_and_each_columns_use_can_be_changed_and_repro_keeps_them(page, dashboard, tmp_path):
    table = mixed_table("amount").assign(count=lambda t: t["count"].replace(5, 77), 序号=np.arange(150))
    table = table.rename(columns={"size": "长度", "weight": "<img src=x onerror=alert(1)>", "y": "=价格"})
    table["colour"] = table["colour"].map({"red": "红色的", "green": "绿色的", "blue": "蓝色的"})
    text = "实验记录\n\n" + table.to_csv(index=False, sep=";", decimal=",")
    (tmp_path / "记录.csv").write_bytes(text.encode("gbk"))
    page.goto(f"{dashboard.address}/new")
    upload(page, tmp_path / "记录.csv")
    expect(page.get_by_text("记录.csv: 150 rows, 6 columns")).to_be_visible()
    choose(page, "Target", "=价格")
    expect(page.locator("#form-notices")).to_contain_text("Left out '序号': it is a row number")

    page.get_by_text("How the file is read").click()
    expect(page.get_by_label("Header row")).to_have_attribute("placeholder", "3")
    page.get_by_role("combobox", name="Marks for a missing value").fill("77")
    page.keyboard.press("Enter")
    expect(page.locator("#form-notices")).to_contain_text("Read '77' as missing")
    page.get_by_label("type of count").select_option("category")
    page.get_by_label("use of 序号").select_option("Use")
    page.get_by_label("use of 长度").select_option("Leave out")
    expect(page.get_by_role("row").filter(has_text="长度")).to_contain_text("left out as asked")
    choose(page, "Model", "Ridge")
    fill(page, "Trials", 3)
    run_id = start(page)
    wait_for_state(page, "complete")
    wait_for_trials(page, 3)
    assert page.locator("main img").count() == 0

    features = Workspace(dashboard.workspace).history(run_id).plan.data.features
    assert features == ["<img src=x onerror=alert(1)>", "序号", "count", "colour"]
    zipfile.ZipFile(download(page, "Repro bundle", tmp_path)).extractall(tmp_path / "bundle")
    script = tmp_path / "bundle" / "repro_bayesoptuna.py"
    assert "missing=('77',)" in script.read_text(encoding="utf-8")
    assert "All 3 trials match" in run_script(script.parent)


def test_an_ambiguous_file_opens_the_setting_that_settles_it(page, dashboard, tmp_path):
    days = [f"{1 + row % 12:02}/{1 + row % 11:02}/2024" for row in range(150)]
    mixed_table().assign(day=days).to_csv(tmp_path / "days.csv", index=False)
    page.goto(f"{dashboard.address}/new")
    upload(page, tmp_path / "days.csv")
    expect(page.locator("#read-problem")).to_contain_text("'day'")
    choose(page, "Dates", "Day first")
    expect(page.get_by_text("150 rows, 6 columns")).to_be_visible()
    expect(page.locator("#read-problem")).to_be_empty()


def test_choices_for_the_columns_of_another_sheet_cause_no_error(page, dashboard, tmp_path):
    with pd.ExcelWriter(tmp_path / "two.xlsx", engine="openpyxl") as book:
        mixed_table().to_excel(book, sheet_name="one", index=False)
        mixed_table().add_prefix("other ").to_excel(book, sheet_name="two", index=False)
    page.goto(f"{dashboard.address}/new")
    upload(page, tmp_path / "two.xlsx")
    page.get_by_label("use of size").select_option("Leave out")
    page.get_by_label("type of count").select_option("category")
    choose(page, "Target", "y")
    choose(page, "Group column", "weight")
    page.get_by_text("How the file is read").click()
    choose(page, "Sheet", "two")
    choose(page, "Target", "other y")
    expect(page.locator("#form-notices")).to_contain_text("Missing values in 'other size'")


def test_the_grid_keeps_its_choices_and_shows_what_the_run_gets(page, dashboard, tmp_path):
    extra = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 60))).add_prefix("x")
    table = mixed_table("amount").join(extra)
    for name in ("wide.csv", "again.csv"):
        table.to_csv(tmp_path / name, index=False)
    use, kind = page.get_by_label("use of size"), page.get_by_label("type of count")
    page.goto(f"{dashboard.address}/new")
    upload(page, tmp_path / "wide.csv")
    use.select_option("Leave out")
    upload(page, tmp_path / "again.csv")
    expect(page.get_by_text("again.csv: 150 rows")).to_be_visible()
    expect(use).to_have_value("Auto")

    use.select_option("Leave out")
    kind.select_option("category")
    page.get_by_label("use of weight").select_option("Leave out")
    for scrolled_to in ("x59", "size"):
        page.evaluate("id => dash_ag_grid.getApi('columns').ensureNodeVisible(r => r.id === id)", scrolled_to)
        expect(page.get_by_label(f"use of {scrolled_to}")).to_be_visible()
    expect(use).to_have_value("Leave out")
    page.get_by_role("tab", name="First rows").click()
    choose(page, "Target", "weight")
    page.get_by_role("tab", name="Columns").click()
    expect(page.get_by_label("use of weight")).to_have_value("Target")
    choose(page, "Target", "y")
    expect(page.get_by_label("use of weight")).to_have_value("Leave out")
    page.get_by_label("use of weight").select_option("Auto")

    page.get_by_text("How the file is read").click()
    for header_row, rows in ((0, 151), (1, 150)):
        fill(page, "Header row", header_row)
        expect(page.get_by_text(f"again.csv: {rows} rows")).to_be_visible()
    fill(page, "Encoding", "utf-8")
    fill(page, "Separator", ",")
    choose(page, "Target", "y")
    expect(page.get_by_role("row").filter(has=use)).to_contain_text("left out as asked")
    assert (use.input_value(), kind.input_value()) == ("Leave out", "category")
    choose(page, "Model", "Ridge")
    fill(page, "Trials", 1)
    workspace, run_id = Workspace(dashboard.workspace), start(page)
    assert set(table) - set(workspace.history(run_id).plan.data.features) == {"size", "y"}
    assert workspace.run(run_id).read_options.column_types == {"count": "category"}


def test_a_large_file_is_previewed_early_and_searched_only_whole(page, dashboard, tmp_path):
    mixed_table("amount", rows=80_000).to_csv(tmp_path / "large.csv", index=False)
    held = []
    page.route("**/api/tables/*", lambda route: held.append(route))
    page.goto(f"{dashboard.address}/new")
    upload(page, tmp_path / "large.csv")
    expect(page.get_by_text("Reading the rest")).to_be_visible()
    choose(page, "Target", "y")
    choose(page, "Model", "Ridge")
    fill(page, "Trials", 2)
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#start-problem")).to_contain_text("not arrived whole")
    held[0].continue_()
    expect(page.get_by_text("80,000 rows")).to_be_visible()
    assert Workspace(dashboard.workspace).history(start(page)).plan.data.train_rows == 64_000


def test_the_dates_field_settles_whether_the_year_comes_first(page, dashboard, tmp_path):
    mixed_table("binary", 60).assign(day=["21-08-28", "28-08-21"] * 30).to_csv(
        tmp_path / "days.csv", index=False
    )
    page.goto(f"{dashboard.address}/new")
    page.locator("input[type=file]").set_input_files(tmp_path / "days.csv")
    expect(page.get_by_text("may have the year first or last")).to_be_visible()
    choose(page, "Dates", "Year first")
    choose(page, "Target", "y")
    choose(page, "Model", "LogisticRegression")
    fill(page, "Trials", 1)
    workspace = Workspace(dashboard.workspace)
    assert str(workspace.table_of(workspace.run(start(page)))["day"][0].date()) == "2021-08-28"


def test_the_split_and_its_reason_are_shown_before_start_and_can_be_overruled(page, dashboard, tmp_path):
    table = mixed_table("binary", 60)
    table.iloc[[*range(60)] * 3].assign(patient=[f"P{n}" for n in range(60)] * 3).to_csv(
        tmp_path / "visits.csv", index=False
    )
    page.goto(f"{dashboard.address}/new")
    upload(page, tmp_path / "visits.csv")
    choose(page, "Target", "y")
    expect(page.locator("#form-plan")).to_contain_text(
        re.compile("rows together.*120 of 180 rows repeat another")
    )
    choose(page, "Model", "LogisticRegression")
    choose(page, "Split", "shuffle")
    expect(page.locator("#form-notices")).to_contain_text("shuffled as asked")
    expect(page.locator("#form-plan")).to_contain_text("5 shuffled stratified folds")
    fill(page, "Trials", 2)
    assert Workspace(dashboard.workspace).outline(start(page)).plan.data.split_rule.is_shuffled
