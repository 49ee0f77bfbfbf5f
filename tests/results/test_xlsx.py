"""The limits of xlsx. Files are read back with calamine, which shares no code with the writer."""

import datetime
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

from bayesoptuna import AutoMLConfig, InputError, run_automl_search, save_workbook
from bayesoptuna.results.export import xlsx
from bayesoptuna.results.export.predictions import write_predictions
from bayesoptuna.results.export.xlsx import Sheet, write_xlsx


def cells_of(path, name):
    return CalamineWorkbook.from_path(path).get_sheet_by_name(name, load_merged_cells=False).to_python()


@pytest.fixture
def written(tmp_path):
    def write(*content, **details):
        write_xlsx([Sheet("Rows", *content, **details)], tmp_path / "book.xlsx")
        return cells_of(tmp_path / "book.xlsx", "Rows")

    return write


@pytest.mark.parametrize("is_data", [True, False])
def test_text_that_looks_like_an_escape_is_read_back_as_written(written, tmp_path, is_data):
    texts = ["First_x0020_Name", "_x005F_x0041_", "_x0041_x0042_", " _x000d_ ", "=_x0031_", "_x0020_" * 4681]
    assert written(texts, [texts], is_data=is_data) == [texts, texts]
    assert list(openpyxl.load_workbook(tmp_path / "book.xlsx")["Rows"].values) == [tuple(texts)] * 2


def test_control_characters_are_read_back_as_written(written):
    texts = ["a\x00\x01\x1fb", "one\r\ntwo\rthree\n\t", "_x0041\x02", "\x0b" * 32_767]
    assert written(texts, [texts, ["half \ud83d"]]) == [texts, texts, ["half \ufffd", "", "", ""]]


@pytest.mark.parametrize("text", ["a" * 32_768, "😀" * 16_384, "a" + "😀" * 20_000], ids=len)
def test_a_text_that_is_too_long_is_cut_and_says_so(written, text):
    (header,), (cell,), _, (note,) = written([text], [[text]], note=text)
    kept, ending = cell.split(" [")
    assert header == cell == note and text.startswith(kept)
    assert ending == f"Cut here: the whole text has {len(text):,} characters.]"
    assert len(cell.encode("utf-16-le")) // 2 in (32_766, 32_767)


def test_what_a_cell_cannot_hold_as_a_date_or_a_number_becomes_text(written):
    expected = [
        (datetime.date(1850, 6, 1), "1850-06-01"),
        (pd.Timestamp("1899-12-30 08:00"), "1899-12-30 08:00:00"),
        (datetime.date(1900, 3, 1), datetime.date(1900, 3, 1)),
        (datetime.datetime.max, "9999-12-31 23:59:59.999999"),
        (pd.Timestamp(np.datetime64("12000-01-01", "s")), "12000-01-01 00:00:00"),
        (pd.Timestamp("2024-03-01 08:30", tz="Asia/Shanghai"), "2024-03-01 08:30:00+08:00"),
        (pd.Timestamp("2024-03-01 08:30", tz="UTC"), datetime.datetime(2024, 3, 1, 8, 30)),
        (pd.Period("2024-03"), "2024-03"),
        (sys.float_info.max, "1.7976931348623157e+308"),
        (5e-324, "5e-324"),
        (-np.inf, "-inf"),
        (np.float32("nan"), ""),
        (10**15 + 1, "1000000000000001"),
        (np.True_, True),
    ]
    assert written(["value"], [[value] for value, _ in expected])[1:] == [[read] for _, read in expected]


def test_columns_are_cut_at_the_last_that_a_sheet_has(written, tmp_path):
    header, row, line, _, note = written([f"c{n}" for n in range(16_385)], [range(16_385)], note="A note.")
    assert (header[-1], row, note[0]) == ("c16383", list(range(16_384)), "A note.")
    assert line[0] == "Cut here: these are the first 16,384 of 16,385 columns."
    assert str(openpyxl.load_workbook(tmp_path / "book.xlsx")["Rows"].merged_cells) == "A5:XFD5"


def test_rows_are_cut_so_that_the_header_and_the_note_fit_too(written, monkeypatch):
    monkeypatch.setattr(xlsx, "MAX_SHEET_ROWS", 6)
    rows = [[n] for n in range(5)]
    assert written(["n"], rows) == [["n"], *rows]
    line = "Cut here: these are the first 2 of 5 rows."
    assert written(["n"], rows, note="A note.") == [["n"], [0], [1], [line], [""], ["A note."]]


def test_a_matrix_wider_than_a_sheet_keeps_its_target(tmp_path, monkeypatch):
    for module in ("xlsx", "data_sheets"):
        monkeypatch.setattr(f"bayesoptuna.results.export.{module}.MAX_SHEET_COLUMNS", 20)
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.choice(["AA", "AG", "GG"], (60, 10))).add_prefix("rs").assign(y=["p", "q"] * 30)
    result = run_automl_search(table, AutoMLConfig(target="y", model_name="BernoulliNB", n_trials=2))
    header, *rows, line = cells_of(save_workbook(result, tmp_path), "ProcessedData")
    train = table.iloc[result.train_rows]
    assert header[:2] == ["y", "rs0_AA"] and "first 20 of 31 columns" in line[0]
    assert [row[:2] for row in rows] == [[y, rs0 == "AA"] for y, rs0 in train[["y", "rs0"]].to_numpy()]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (pd.DataFrame({"a": np.zeros(1_048_576)}), "1,048,575 rows"),
        (pd.DataFrame(np.zeros((1, 16_385))).add_prefix("c"), "16,384 columns"),
        (pd.DataFrame({"a": ["short", "😀" * 16_384]}), "32,767 characters"),
        (pd.DataFrame({"a" * 32_768: [1]}), "32,767 characters"),
    ],
)
def test_predictions_are_refused_rather_than_cut(table, words, tmp_path):
    with pytest.raises(InputError, match=f"{words}.*as CSV"):
        write_predictions(table, {}, [], tmp_path / "new.xlsx")
    assert not list(tmp_path.iterdir())


def test_a_carriage_return_does_not_split_a_row_of_predictions(tmp_path):
    table = pd.DataFrame({"remark": ["one\rtwo", "three"], "predicted": [1, 2]})
    write_predictions(table, {}, [], tmp_path / "new.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "new.csv"), table)
