"""Numbers, dates, booleans, text and missing values."""

from math import inf, nan

import pandas as pd
import pytest


def file_with(cells, separator=","):
    return f"row{separator}x\n" + "".join(f'{row}{separator}"{cell}"\n' for row, cell in enumerate(cells))


def assert_column(table, values, dtype):
    pd.testing.assert_series_equal(table["x"], pd.Series(values, dtype=dtype, name="x"), check_exact=True)


@pytest.mark.parametrize(
    ("cells", "values", "codes"),
    [
        (["1", "-2", "+3"], [1, -2, 3], []),
        (["1.0", "2e1"], [1, 20], []),
        (["9007199254740993", "1"], [9007199254740993, 1], []),
        (["0.1", "2.2250738585072011e-308"], [0.1, 2.2250738585072011e-308], []),
        (["1.234", "5.678"], [1.234, 5.678], []),
        (["1", "inf", "-Infinity"], [1, inf, -inf], []),
        (["1", "", " "], [1, nan, nan], []),
        (["1", "NA", "null", "None", "-", "n/a", "NaN"], [1, *[nan] * 6], ["missing_marks"]),
        (["1", "?", "#DIV/0!"], [1, nan, nan], ["marked_missing"]),
        (["1,5", "1,234"], [1.5, 1.234], ["decimal_comma"]),
        (["1,234.5", "12"], [1234.5, 12], ["thousands_separators"]),
        (["1,234,567", "1,234", "12,34,567"], [1234567, 1234, 1234567], ["thousands_separators"]),
        (["1.234.567", "1.234"], [1234567, 1234], ["thousands_separators"]),
        (["1\u00a0234", "1'234"], [1234, 1234], ["thousands_separators"]),
        (["1.234,5", "2"], [1234.5, 2], ["thousands_separators", "decimal_comma"]),
        (["12%", "7.5 %"], [12, 7.5], ["units_removed"]),
        (["$1,234", "-$5", "($7)"], [1234, -5, -7], ["units_removed", "thousands_separators"]),
        (["3,5 €", "4 €"], [3.5, 4], ["units_removed", "decimal_comma"]),
        (["12%", "0"], [12, 0], ["units_removed", "bare_zeros"]),
        (["0", "1", "NA", "1", "None"], [0, 1, nan, 1, nan], ["missing_marks"]),
        (["1", "2", "NA"], [1, 2, nan], ["missing_marks"]),
        (["170", "182", "None"], [170, 182, nan], ["missing_marks"]),
        (["1.5", "2", "None"], [1.5, 2, nan], ["missing_marks"]),
        (["1:30", "2:15"], [1.5, 2.25], ["times_as_hours"]),
        (["1:00", "1:30"], [1, 1.5], ["times_as_hours"]),
        (["5 kg", "6kg"], [5, 6], ["units_removed"]),
        (["−1", "１２", "3-"], [-1, 12, -3], []),
    ],
)
def test_numbers(read, notices, cells, values, codes):
    table = read(file_with(cells))
    assert_column(table, values, None)
    assert list(notices(table)) == codes


@pytest.mark.parametrize(
    ("cells", "codes"),
    [
        (["None", "NA", "null", "Brick"], []),
        (["None", "NA"], []),
        (["1st", "2nd", "3rd"], []),
        (["5 kg", "300 g", "2 kg", "20 g"], []),
        (["0x1F", "0x20"], []),
        (["1.2.10", "1.3.11"], []),
        (["1", "2", "None"], ["none_kept"]),
        (["16", "32", "none"] * 2, ["none_kept"]),
        (["1:10", "1:20", "1:50", "1:100"], ["ratios_kept"]),
        (["1:10", "1:20", "NA"], ["ratios_kept"]),
        (["70:30", "50:50"], ["ratios_kept"]),
        (["2:15", "3:20", "3:100"], ["ratios_kept"]),
        (["007", "7", "12"], ["codes_kept"]),
        (["12345678901234567890123", "12345678901234567890124"], ["codes_kept"]),
        (["1", "2", "3", "4", "more"], ["mixed_columns"]),
    ],
)
def test_text_stays_as_written(read, notices, cells, codes):
    table = read(file_with(cells), header_row=1)
    assert_column(table, cells, "str")
    assert list(notices(table)) == codes


def test_long_integers_with_a_gap_stay_apart(read):
    cells = ["9007199254740993", "9007199254740992"]
    assert_column(read(file_with([*cells, ""])), [*cells, nan], "str")


def test_gaps_in_text(read):
    assert_column(
        read(file_with(["a", "", "?", "#N/A", "x", "-"]), missing="x"), ["a", *[nan] * 4, "-"], "str"
    )


def test_one_spelling_of_accents_and_spaces(read):
    assert read(file_with(["caf\u00e9 noir", "cafe\u0301\u00a0noir"]))["x"].tolist() == ["café noir"] * 2


def test_stray_word_among_numbers(read, notices):
    table = read(file_with(["broken", *range(30)]))
    assert_column(table, [nan, *range(30)], "float64")
    notice = notices(table)["unreadable_cells"]
    assert notice.level == "warning"
    assert "'broken'" in notice.message


def test_booleans(read):
    assert_column(read(file_with(["TRUE", "false"])), [True, False], "bool")
    assert_column(read(file_with(["True", "", "False"])), [True, None, False], "boolean")


@pytest.mark.parametrize(
    ("cells", "separator", "values"),
    [(["1,234", "5,678"], ",", {".": 1234, ",": 1.234}), (["1.234", "987"], ";", {".": 1.234, ",": 1234})],
)
def test_ambiguous_numbers(read, refusal, cells, separator, values):
    text = file_with(cells, separator)
    error = refusal(text)
    assert error.field == "decimal"
    assert f"'x', '{cells[0]}'" in str(error)
    assert {mark: read(text, decimal=mark)["x"][0] for mark in ".,"} == values


@pytest.mark.parametrize(
    ("cell", "other", "value"),
    [
        *[
            (cell, "$7.25", -1503.42)
            for cell in ("$(1,503.42)", "($1,503.42)", "$   (1,503.42)", "( $ 1503.42 )", "$-1503.42")
        ],
        *[(cell, "$7.25", -5) for cell in ("-$5", "- $5", "$ - 5", "$5-", "$−5", "–$5", "($-5)")],
        *[(cell, "7,25 €", -5) for cell in ("(5,00 €)", "(5,00) €", "€ -5", "5,00- €", "5,00 €-", "-5,- €")],
        *[(cell, "7.25 %", -12) for cell in ("(12 %)", "(12)%", "12%-")],
        *[(cell, "$7.25", 0) for cell in ("$ -", "$-", " $   -   ", "$ –")],
        ("- €", "7,25 €", 0),
        ("5,- €", "7,25 €", 5),
        ("CHF 5.-", "CHF 7.25", 5),
        ("USD (5)", "USD 7.25", -5),
        ("(5) kg", "7.25 kg", -5),
    ],
)
@pytest.mark.parametrize("copies", [1, 9])
def test_signs_as_accountants_write_them(read, cell, other, value, copies):
    assert_column(
        read(file_with([*[cell] * copies, other, other])), [*[value] * copies, 7.25, 7.25], "float64"
    )


def test_a_hyphen_before_a_unit_is_no_sign(read):
    assert read(file_with(["10-min", "5-min"]))["x"].tolist() == ["10-min", "5-min"]
    assert read(file_with(["10-min", "5 min"]), column_types={"x": "number"})["x"].isna().tolist() == [
        True,
        False,
    ]


def test_a_currency_sign_settles_no_other_column(read, refusal):
    text = "w;price\n2,580;$851\n1,986;$8.351\n"
    assert refusal(text).field == refusal('w,price\n"2,580","$8,351"\n').field == "decimal"
    assert read(text, decimal=".").to_dict("list") == {"w": [2580, 1986], "price": [851, 8.351]}
    assert read(text.replace("2,580", "2,58")).to_dict("list") == {"w": [2.58, 1.986], "price": [851, 8351]}
    assert read("n;price\n1;$8,351\n")["price"][0] == 8351


def test_another_column_settles_the_decimal_mark(read):
    assert read("x;y;z\n1,234;0,5;1.234\n").iloc[0].tolist() == [1.234, 0.5, 1234]
    assert read("x;y;z\n1,234;0.5;1.234\n").iloc[0].tolist() == [1234, 0.5, 1.234]


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-31", "2024-02-03"],
        ["2024/1/31", "2024/2/3"],
        ["31/01/2024", "03/02/2024"],
        ["1/31/2024", "2/3/2024"],
        ["31.01.24", "03.02.24"],
        ["31 Jan 2024", "3rd February 2024"],
        ["31-JAN-24", "03FEB2024"],
        ["Wed, January 31, 2024", "Feb 3, 2024"],
        ["2024年1月31日", "2024年2月3日"],
        ["2024-01-31", "3 Feb 2024"],
    ],
)
def test_dates(read, cells):
    assert_column(read(file_with([*cells, "", "NA"])), ["2024-01-31", "2024-02-03", None, None], "M8[us]")


@pytest.mark.parametrize("cell", ["2024-01-31T18:30", "1/31/2024 6:30 PM", "31.01.2024 18:30:00.0"])
def test_dates_with_times(read, cell):
    assert_column(read(file_with([cell])), ["2024-01-31 18:30"], "M8[us]")


@pytest.mark.parametrize(("percents", "bare"), [(1, 1), (500, 1), (1, 500)])
def test_percentages_among_bare_numbers(refusal, percents, bare):
    error = refusal(file_with(["0", *["3%"] * percents, *["0.02"] * bare]))
    assert f"row 2 has '3%' but row {percents + 2} has '0.02'" in str(error)
    assert error.field == "column_types"


@pytest.mark.parametrize(
    ("cells", "years", "span"),
    [
        (["14/03/41", "13/03/70"], [1941, 1970], "1941 to 1970"),
        (["14 Mar 98", "29 Feb 00", "1 Mar 24"], [1998, 2000, 2024], "1998 to 2024"),
        (["14/03/12", "13/03/1915"], [1912, 1915], "1912"),
    ],
)
def test_two_digit_years_stay_together(read, notices, cells, years, span):
    table = read(file_with(cells))
    assert table["x"].dt.year.tolist() == years
    assert f"'{span}'" in notices(table)["short_years"].message


def test_ambiguous_dates(read, refusal):
    text = file_with(["01/02/2024", "03/04/2024"])
    assert refusal(text).field == "day_first"
    assert read(text, day_first=True)["x"][0] == pd.Timestamp("2024-02-01")
    assert read(text, day_first=False)["x"][0] == pd.Timestamp("2024-01-02")
    assert read("x,y\n01/02/2024,25/02/2024\n")["x"][0] == pd.Timestamp("2024-02-01")


def test_times_of_day_become_hours(read, notices):
    table = read(file_with(["18:00:00", "6:30", "12:15 AM", ""]))
    assert_column(table, [18, 6.5, 0.25, nan], "float64")
    assert "times_as_hours" in notices(table)


@pytest.mark.parametrize(
    ("declared", "cells", "values", "dtype"),
    [
        ("category", ["1.0", "2", "2.5", "NA", ""], ["1", "2", "2.5", "NA", nan], "str"),
        ("category", ["01/02/2024"], ["01/02/2024"], "str"),
        ("number", ["007", "a", "b"], [7, nan, nan], "float64"),
        ("number", ["3%", "0.02"], [0.03, 0.02], "float64"),
        ("number", ["1:30", "1:15"], [1.5, 1.25], "float64"),
        ("number", ["true", "false"], [1, 0], "int64"),
        ("date", ["2024-01-31", "soon", "later"], ["2024-01-31", None, None], "M8[us]"),
        ("date", ["20240131", "45322", "2024"], ["2024-01-31", "2024-01-31", "2024-01-01"], "M8[us]"),
    ],
)
def test_declared_types(read, notices, declared, cells, values, dtype):
    table = read(file_with(cells), column_types={"x": declared}, header_row=1)
    assert_column(table, values, dtype)
    assert ("unreadable_cells" in notices(table)) == (declared != "category" and table["x"].hasnans)


@pytest.mark.parametrize("missing", [-200, -200.0, "-200", [-200], ["-200"], ["-200,0"]])
@pytest.mark.parametrize("cells", [["-200", "-300"], ["-200.0", "-300.0"], ["-200,0", "-300,0"]])
def test_missing_number_in_any_spelling(read, missing, cells):
    assert_column(read(file_with(cells), missing=missing), [nan, -300], "float64")


def test_frequent_sentinel_is_missing(read, notices):
    text = file_with([-999, -999, -999, *range(20)])
    table = read(text)
    assert_column(table, [nan, nan, nan, *range(20)], "float64")
    assert "keep_sentinels" in notices(table)["sentinels_removed"].advice
    kept = read(text, keep_sentinels=True)
    assert (kept["x"].min(), notices(kept)) == (-999, {})


def test_sentinel_in_several_columns_need_not_be_far(read):
    table = read("a,b\n" + "-200,-200\n" * 3 + "5,7\n1500,900\n")
    assert table.isna().sum().tolist() == [3, 3]


@pytest.mark.parametrize("cells", [[-9999, 1, 2, 3], [9999, 9999, 9999, 1, 2], [-200, -200, -200, 5, 1500]])
def test_doubtful_sentinel_stays_with_a_warning(read, notices, cells):
    table = read(file_with(cells))
    assert table["x"].tolist() == cells
    notice = notices(table)["possible_sentinels"]
    assert (notice.level, "missing" in notice.advice) == ("warning", True)


def test_ordinary_value_is_no_sentinel(read, notices):
    assert notices(read(file_with([-200, -200, -200, -150, 40, 300]))) == {}
