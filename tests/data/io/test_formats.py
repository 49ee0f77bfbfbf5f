"""Workbooks and Parquet give the same table as text."""

import io
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from bayesoptuna.common.errors import InputError
from bayesoptuna.data.io import read_table
from bayesoptuna.data.source import source_of

TABLE = pd.DataFrame(
    {
        "count": [1, 2, 3],
        "weight": [1.234, None, 5.678],
        "名称": ["None", None, "甲"],
        "code": ["007", "7", "8"],
        "sold": [True, False, True],
        "checked": pd.array([True, None, False], "boolean"),
        "when": pd.to_datetime(["2024-01-31 00:00", None, "2024-02-03 10:30"]).as_unit("us"),
    }
)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def parquet(**columns):
    content = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(columns), content)
    return content.getvalue()


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "xlsx", "ods", "parquet"])
def test_every_format_gives_the_same_table(tmp_path, suffix):
    file = tmp_path / f"table.{suffix}"
    write = {"csv": TABLE.to_csv, "csv.gz": TABLE.to_csv, "parquet": TABLE.to_parquet}.get(
        suffix, TABLE.to_excel
    )
    write(file, index=False)
    pd.testing.assert_frame_equal(read_table(file), TABLE, check_exact=True)
    as_categories = read_table(file, column_types={"count": "category", "weight": "category"}, missing=3)
    assert as_categories["count"].dropna().tolist() == ["1", "2"]
    assert as_categories["weight"].dropna().tolist() == ["1.234", "5.678"]


def test_text_called_xls(read):
    assert read("a\tb\n1\t2\n", "export.xls").to_dict("list") == {"a": [1], "b": [2]}


def test_sheets(read, refusal, notices):
    content = workbook(Cover=[["Report"]], Blank=[], Data=[["a", "b"], [1, 2]], More=[["c", "d"], [3, 4]])
    table = read(content, "book.xlsx")
    source = source_of(table)
    assert (list(table), source.understood.sheet) == (["a", "b"], "Data")
    assert source.sheets == ("Cover", "Blank", "Data", "More")
    assert "'More'" in notices(table)["other_sheets"].message
    assert list(read(content, "book.xlsx", sheet="More")) == ["c", "d"]
    assert "did you mean 'Data'" in str(refusal(content, "book.xlsx", sheet="data"))
    assert refusal(content, "book.xlsx", sheet="Blank").field == "sheet"


def test_table_in_the_middle_of_a_sheet(read):
    rows = [
        [],
        ["Sales"],
        [],
        ["id", "sum", 2024],
        [1, "2.5", 7],
        [2, "#DIV/0!", 3],
        [3, 4, 1],
        ["Total", 6.5, 11],
    ]
    content = workbook(Sheet=[[None, *row] for row in rows])
    expected = pd.DataFrame({"id": [1, 2, 3], "sum": [2.5, None, 4], "2024": [7, 3, 1]})
    table = read(content, "book.xlsx")
    pd.testing.assert_frame_equal(table, expected)
    assert source_of(table).understood.header_row == 4


def test_stored_numbers_ignore_the_decimal_mark_of_text(read):
    content = workbook(Sheet=[["a", "b", "c"], [1.234, "0,5", 1.234], [5.678, "1,5", "NA"]])
    assert read(content, "book.xlsx").iloc[0].tolist() == [1.234, 0.5, 1.234]
    assert read(content, "book.xlsx", decimal=",").iloc[0].tolist() == [1.234, 0.5, 1.234]


def test_error_cells_are_missing_with_a_notice(read, notices):
    table = read(workbook(Sheet=[["a", "b"], [1.234, "x"], ["#DIV/0!", "#REF!"], [5.678, "y"]]), "book.xlsx")
    pd.testing.assert_frame_equal(table, pd.DataFrame({"a": [1.234, None, 5.678], "b": ["x", None, "y"]}))
    assert "'#DIV/0!' and '#REF!'" in notices(table)["marked_missing"].message


def test_times_in_a_workbook(read):
    table = read(workbook(Sheet=[["at", "took"], [time(18, 30), timedelta(hours=30)]]), "book.xlsx")
    assert table.iloc[0].tolist() == [18.5, 30]


def test_parquet_types(read, notices):
    content = parquet(
        small=pa.array([7], pa.uint8()),
        long=[2**60 + 1],
        money=[Decimal("1.250")],
        level=pa.array(["low"]).dictionary_encode(),
        day=[date(2024, 1, 31)],
        zoned=pa.array([datetime(2024, 1, 31, 10)], pa.timestamp("ns", "Asia/Shanghai")),
        at=[time(6, 30)],
        took=[timedelta(minutes=90)],
        nested=[[1, 2]],
        raw=[b"\xff"],
    )
    table = read(content, "table.parquet")
    day, zoned = pd.Timestamp("2024-01-31"), pd.Timestamp("2024-01-31 18:00", tz="Asia/Shanghai")
    assert table.iloc[0].tolist() == [7, 2**60 + 1, 1.25, "low", day, zoned, 6.5, 1.5]
    assert set(table.dtypes.astype(str)) == {
        "int64",
        "float64",
        "str",
        "datetime64[us]",
        "datetime64[us, Asia/Shanghai]",
    }
    assert "'nested' and 'raw'" in notices(table)["unusable_columns"].message


def test_parquet_date_beyond_the_calendar(read, notices):
    days = pa.array([2**31 - 1, *range(30)], pa.date32())
    table = read(parquet(n=range(31), day=days), "table.parquet")
    assert (table["day"].isna().sum(), table["day"][1]) == (1, pd.Timestamp("1970-01-01"))
    assert "unreadable_cells" in notices(table)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("book.xlsx", workbook(Sheet=[["a", "b"], *[["x" * 30, 1]] * 2_000])),
        ("table.parquet", parquet(a=["x" * 100] * 2_000)),
    ],
    ids=["xlsx", "parquet"],
)
def test_limit_holds_after_unpacking(refusal, name, content):
    error = refusal(content, name, max_bytes=len(content) * 2)
    assert (error.field, "unpacked" in str(error)) == ("max_bytes", True)


@pytest.mark.parametrize(
    ("name", "content"),
    [("book.xlsx", workbook(Sheet=[["a"], [1]])), ("table.parquet", parquet(a=[1]))],
    ids=["xlsx", "parquet"],
)
def test_file_cut_short(refusal, name, content):
    assert "damaged" in str(refusal(content[: len(content) // 2], name))


def test_workbook_with_a_password(refusal):
    # Excel wraps a protected workbook in an OLE container, with a stream of this name.
    content = bytes.fromhex("d0cf11e0a1b11ae1") + bytes(600) + "EncryptedPackage".encode("utf-16-le")
    assert "password" in str(refusal(content, "book.xlsx"))


def test_stray_cell_in_the_far_corner(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "a", 1
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(InputError, match="too many cells"):
        read_table(tmp_path / "book.xlsx")
