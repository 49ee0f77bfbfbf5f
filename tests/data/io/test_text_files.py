"""Encodings, dialects, and rows and columns that are not data."""

import gzip
import hashlib
import json

import pandas as pd
import pytest

from bayesoptuna.data.source import source_of

HEADER = "city,size,price\n"
BODY = "Paris,3,1.5\nRome,4,2.25\nOslo,9,0.5\nBern,2,7.75\n"
CLEAN = HEADER + BODY
EXPECTED = pd.DataFrame(
    {"city": ["Paris", "Rome", "Oslo", "Bern"], "size": [3, 4, 9, 2], "price": [1.5, 2.25, 0.5, 7.75]}
)
SAME_TABLE = {
    "clean": (CLEAN, []),
    "semicolons": (CLEAN.replace(",", ";"), []),
    "tabs": (CLEAN.replace(",", "\t"), []),
    "bars": (CLEAN.replace(",", "|"), []),
    "crlf": (CLEAN.replace("\n", "\r\n"), []),
    "cr": (CLEAN.replace("\n", "\r"), []),
    "no last line end": (CLEAN.rstrip(), []),
    "blank lines": ("\n" + CLEAN.replace("Rome", "\n  \nRome") + "\n\n", []),
    "bom": (CLEAN.encode("utf-8-sig"), []),
    "utf-16": (CLEAN.encode("utf-16"), []),
    "utf-16 without bom": (CLEAN.encode("utf-16-le"), []),
    "gzip": (gzip.compress(CLEAN.encode(), mtime=0), []),
    "sep line": ("sep=^\n" + CLEAN.replace(",", "^"), []),
    "decimal commas": (CLEAN.replace(",", ";").replace(".", ","), ["decimal_comma"]),
    "spaces": (CLEAN.replace(",", " , "), ["spaces_trimmed"]),
    "title": ("Prices, as of today\n\n" + CLEAN, ["title_rows"]),
    "padded title": ("Prices,,\n,,\n" + CLEAN, ["title_rows"]),
    "export details": ("Operator,Ann\nRun,12\n\n" + CLEAN, ["title_rows"]),
    "comments": ("# Meter X, serial 12, lab 3\n# exported 2024\n" + CLEAN, ["title_rows"]),
    "one comment": ("# Meter X, serial 12, lab 3\n" + CLEAN, ["title_rows"]),
    "comments with numbers": ("# range,1,5\n" * 3 + CLEAN, ["title_rows"]),
    "title as wide as the table": ("Meter X, serial 12, lab 3\nexported 2024\n" + CLEAN, ["title_rows"]),
    "joined exports": (CLEAN.replace("Oslo", HEADER + "Oslo"), ["repeated_headers"]),
    "joined with a bom": (CLEAN.replace("Oslo", '\n\ufeff"city",size,price\nOslo'), ["repeated_headers"]),
    "group names": ("Place,Flat,Flat\n" + CLEAN, ["title_rows"]),
    "units": (HEADER + ",m2,EUR\n" + BODY, ["units_row"]),
    "dashes for units": (HEADER + ",-,-\n" + BODY, ["units_row"]),
    "empty rows": (CLEAN.replace("Rome", ",,\nRome") + " , ,\n", ["empty_rows"]),
    "separator after each line": (CLEAN.replace("\n", ",\n"), ["empty_columns"]),
    "separator after each row": (HEADER + BODY.replace("\n", ",\n"), ["empty_columns"]),
    "separator after the header": (HEADER.replace("\n", ",\n") + BODY, []),
    "total": (CLEAN + "Total,18,12\n", ["footer_rows"]),
    "total with a ratio": (CLEAN + "Total,18,0.67\n", ["footer_rows"]),
    "total and rounded mean": (CLEAN + "Total,18,12\nAverage,5,3.0\n", ["footer_rows"]),
    "chinese total": (CLEAN + "合计,18,\n", ["footer_rows"]),
    "total and notes": (CLEAN + "Total,18,12\n\nSource: a survey\nPrinted on Monday\n", ["footer_rows"]),
    "padded note": (CLEAN + "* without tax,,\n", ["footer_rows"]),
}


@pytest.mark.parametrize(("content", "codes"), SAME_TABLE.values(), ids=SAME_TABLE)
def test_gives_the_clean_table_and_says_what_it_changed(read, notices, content, codes):
    table = read(content)
    pd.testing.assert_frame_equal(table, EXPECTED)
    assert list(notices(table)) == codes
    pd.testing.assert_frame_equal(read(content, **table.attrs["source"]["understood"]), EXPECTED)


def test_source_records_the_file_and_how_it_was_read(read, tmp_path):
    content = "Title\n" + CLEAN.replace(",", ";").replace(".", ",")
    table = read(content, missing=-1)
    json.dumps(table.attrs["source"])
    source = source_of(table)
    assert source.path == tmp_path.resolve() / "table.csv"
    assert source.sha256 == hashlib.sha256(content.encode()).hexdigest()
    assert (source.options.missing, source.options.separator) == (("-1",), None)
    understood = source.understood
    assert (understood.header_row, understood.encoding) == (2, "utf-8")
    assert (understood.separator, understood.decimal) == (";", ",")


def test_table_can_be_edited(read):
    table = read(CLEAN)
    table.loc[0] = ["Lima", 1, 0.25]
    assert table.loc[0].tolist() == ["Lima", 1, 0.25]


@pytest.mark.parametrize(
    ("encoding", "name", "words"),
    [
        ("gbk", "城市名称", ["北京市", "上海市", "广州市", "深圳市"]),
        ("cp1251", "Город", ["Москва", "Новосибирск", "Екатеринбург", "Казань"]),
        ("cp1252", "Größe", ["München", "Köln", "Düsseldorf", "Nürnberg"]),
    ],
)
def test_older_encodings(read, notices, encoding, name, words):
    table = read((f"{name},n\n" + "".join(f"{word},1\n" for word in words)).encode(encoding))
    assert table[name].tolist() == words
    assert "encoding" in notices(table)["encoding_guessed"].advice


def test_encoding_can_be_given(read):
    assert read("a,b\nété,1\n".encode("cp850"), encoding="cp850")["a"][0] == "été"


def test_first_accent_may_come_late(read):
    assert read("a,b\n" + "plain,1\n" * 40_000 + "café,2\n")["a"].iloc[-1] == "café"


def test_columns_aligned_with_spaces(read):
    text = "city   size  price\n Paris  3   1.5 \nRome    4  2.25\nOslo 9 0.5\nBern  2  7.75\n"
    pd.testing.assert_frame_equal(read(text, "table.txt"), EXPECTED)


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ('n,a\n1,"x, ""y""\nz"\n2,w\n', 'x, "y"\nz'),
        ('n, a\n1, "x, y"\n2, "w"\n', "x, y"),
        ('n,a\n1,"x, \\"y\\""\n2,"w"\n', 'x, "y"'),
        ("'n','a'\n1,'x, y'\n2,'w'\n", "x, y"),
        ('n,a\n1,5" disk\n2,w\n', '5" disk'),
        ('n,a\n1,"x\\""y"\n2,"w"\n', 'x\\"y'),
        *[(f"n,a\n1,{cell}\n2,w\n", cell) for cell in ("'x'", "~x~", "`x`", "'90s", "C:\\x\\")],
        ("n,a\n1,=1+1\n2,w\n", "=1+1"),
    ],
)
def test_quotes(read, text, cell):
    assert read(text).to_dict("list") == {"n": [1, 2], "a": [cell, "w"]}


@pytest.mark.parametrize("rows", ['1,"x,2\n3,y,4\n5,"z,6\n', '1,x,"2\r\n5,z,"6\r\n'])
def test_stray_quotes_that_merge_rows(read, notices, rows):
    table = read("a,b,c\n" + "7,u,8\n" * 5 + rows + "9,v,0\n")
    assert notices(table)["swallowed_rows"].level == "warning"


def test_text_of_several_lines_is_no_merged_row(read, notices):
    assert notices(read('n,a\n1,"x, y\nz"\n2,w\n')) == {}


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("# Instrument X, serial 12\n# exported 2024\na,b\n1,2\n3,4\n", ["a", "b"], 2),
        ("# Survey, wave 2\n# exported 2024\na,b\nred,round\nblue,flat\nred,flat\n", ["a", "b"], 3),
        ("# a,b\n1,2\n3,4\n", ["# a", "b"], 2),
        ("a,b\n1,2\n\na,b\n3,4\n5,6\n", ["a", "b"], 3),
        ("a,b\nred,round\na,b\nblue,flat\n", ["a", "b"], 2),
    ],
)
def test_header_among_comments_and_its_own_repeats(read, text, names, rows):
    table = read(text)
    assert (list(table), len(table)) == (names, rows)


@pytest.mark.parametrize("text", ["0,1\n1,1\n0,1\n", "A,B\nA,A\nA,B\n", "spam\nham\nspam\n"])
def test_data_that_equal_the_header(read, text):
    assert len(read(text, header_row=1)) == 2


def test_one_column(read):
    assert read("city\nNew York\nRome\nLos Angeles\n")["city"].tolist() == ["New York", "Rome", "Los Angeles"]


@pytest.mark.parametrize(
    "text", [BODY, "1,2,3\n4,5,6\n7,8,9\n", "a,x,u\nb,x,v\na,y,u\n", "1,,\n4,5,6\n7,8,9\n"]
)
def test_no_header(read, notices, text):
    table = read(text)
    assert list(table) == ["0", "1", "2"]
    assert len(table) == text.count("\n")
    assert "no_header" in notices(table)


@pytest.mark.parametrize(
    "text",
    [
        "country,2019,2020\nPeru,5,7\nChad,1,9\n",
        "country,Q1 2024,Q2 2024\nPeru,5,7\nChad,1,9\n",
        "country,30 days,60 days\nPeru,5,7\nChad,1,9\n",
        "0,1,2\n5,3,9\n2,2,7\n",
        "id,400.5,410.1\n1,0.3,0.9\n2,0.2,0.7\n",
        "kind,400.5,410.1\n" + "oak,0.3,0.9\nelm,0.2,0.7\n" * 6,
        "colour,shape\nred,round\nblue,flat\n",
    ],
)
def test_headers_that_resemble_data(read, text):
    assert list(read(text)) == text.split("\n")[0].split(",")


def test_header_row_overrules(read):
    assert list(read("1,5,2\n4,5,6\n", header_row=1)) == ["1", "5", "2"]
    assert list(read(CLEAN, header_row=2)) == ["Paris", "3", "1.5"]
    assert read(CLEAN, header_row=0)["0"][0] == "city"


def test_details_above_a_table_of_two_columns(read):
    table = read("Operator,Ann\nRun,12\nSite,North\n\ntime,volts\n" + "1,0.5\n2,0.7\n3,0.1\n" * 2)
    assert (list(table), len(table)) == (["time", "volts"], 6)


def test_blank_and_repeated_names(read, notices):
    table = read(', x ,x,x_2,"two\nlines"\n1,2,3,4,5\n')
    assert list(table) == ["column_1", "x", "x_3", "x_2", "two lines"]
    assert "'column_1' and 'x_3'" in notices(table)["renamed_columns"].message


def test_row_names_written_by_r(read):
    table = read('"x","y"\n"1",5,7\n"2",6,8\n')
    assert table.to_dict("list") == {"column_1": [1, 2], "x": [5, 6], "y": [7, 8]}


def test_empty_column_can_be_kept(read):
    assert list(read("a,b,c\n1,,2\n")) == ["a", "c"]
    assert read("a,b,c\n1,,2\n", column_types={"b": "number"})["b"].isna().all()


def test_keep_all_rows(read):
    assert read(CLEAN + "Total,18,12\n", keep_all_rows=True)["city"].iloc[-1] == "Total"


@pytest.mark.parametrize(
    "rows", ["Total,1,1\nTotal,18,12\n", "Lima,,\n", "Total,7,4.5\n", "Total,70,90\n", "Average,4,6.5\n"]
)
def test_last_rows_that_are_data(read, rows):
    assert len(read(CLEAN + rows)) == 4 + rows.count("\n")


def test_long_file_with_a_late_surprise_and_a_footnote(read, notices):
    rows = 120_000
    table = read(
        "n,x,when\n" + "".join(f"{n},{n}.5,2024-01-31\n" for n in range(rows)) + "7,NA,\nSource: us\n"
    )
    assert table["n"].tolist() == [*range(rows), 7]
    assert (table["x"].iloc[-2], table["x"].isna().sum()) == (rows - 0.5, 1)
    assert table["when"].dtype == "datetime64[us]"
    assert set(notices(table)) == {"footer_rows", "missing_marks"}
