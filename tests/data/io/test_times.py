"""Two-digit years, time zones, durations and periods."""

import io
import subprocess
import sys
from datetime import timedelta

import numpy as np
import openpyxl
import pandas as pd
import pytest

from bayesoptuna.data.source import source_of

pytestmark = pytest.mark.slow

RANDOM = np.random.default_rng(0)
SERIES = {
    "four weeks": pd.date_range("2021-08-01", periods=28),
    "ten days": pd.date_range("2024-03-14", periods=10),
    "two years": pd.date_range("2019-03-01", periods=730),
    "weeks": pd.date_range("2010-01-03", periods=300, freq="W"),
    "a few of one year": pd.date_range("2015-01-01", periods=365)[np.sort(RANDOM.choice(365, 20))],
    "twenty years": pd.date_range("2003-01-01", periods=7300)[np.sort(RANDOM.choice(7300, 200))],
    "last century": pd.date_range("1968-01-01", periods=9000)[np.sort(RANDOM.choice(9000, 50))],
    "ends of months": pd.date_range("2020-01-31", periods=48, freq="ME"),
    "middles of months": pd.date_range("2020-01-01", periods=48, freq="MS") + pd.Timedelta(days=14),
    "ends of years": pd.date_range("2005-12-31", periods=18, freq="YE"),
}


def file_with(cells):
    return "row;x\n" + "".join(f"{row};{cell}\n" for row, cell in enumerate(cells))


@pytest.mark.parametrize(
    "spelling", ["%y-%m-%d", "%y.%m.%d", "%y年%m月%d日", "%d/%m/%y", "%m/%d/%y", "%d-%b-%y"]
)
@pytest.mark.parametrize("days", SERIES.values(), ids=SERIES)
@pytest.mark.parametrize("is_shuffled", [False, True])
def test_two_digit_years_are_found_at_either_end(read, days, spelling, is_shuffled):
    days = days[np.random.default_rng(0).permutation(len(days))] if is_shuffled else days
    text = file_with(days.strftime(spelling))
    table = read(text)
    assert table["x"].tolist() == days.tolist()
    assert source_of(table).understood.year_first == spelling.startswith("%y")
    assert read(text, **table.attrs["source"]["understood"])["x"].tolist() == days.tolist()


def test_year_first_without_leading_zeros_and_with_a_slip(read):
    days = pd.date_range("2021-01-01", periods=60)
    table = read(file_with([*(f"21/{day.month}/{day.day}" for day in days), "21/02/30"]))
    assert table["x"].tolist() == [*days, pd.NaT]


def test_a_date_that_fits_both_ends_is_asked_about(read, refusal):
    text = file_with(["21-08-28"] * 3)
    error = refusal(text)
    assert error.field == "day_first" and "'x', '21-08-28'" in str(error) and "year_first" in str(error)
    assert read(text, year_first=True)["x"][0] == pd.Timestamp("2021-08-28")
    assert read("x,y\n21-08-28,98-08-28\n")["x"][0] == pd.Timestamp("2021-08-28")


def test_day_first_puts_the_year_last_whatever_the_dates(read):
    table = read(file_with(SERIES["four weeks"].strftime("%y-%m-%d")), day_first=True)
    assert table["x"].iloc[-1] == pd.Timestamp("2028-08-21")


@pytest.mark.parametrize(
    ("zone", "read_as"),
    [
        ("UTC", "UTC"),
        ("Asia/Kolkata", "UTC+05:30"),
        ("America/Toronto", "America/New_York"),
        ("Europe/Paris", "Europe/Berlin"),
        ("Australia/Lord_Howe", "Australia/Lord_Howe"),
    ],
)
def test_zoned_times_keep_their_instant_and_their_hour(read, tmp_path, zone, read_as):
    times = pd.Series(pd.date_range("2023-01-01", periods=1800, freq="5h", tz=zone))
    table = read(file_with([*times, ""]))
    assert table["x"].tolist() == [*times, pd.NaT] and str(table["x"].dt.tz) == read_as
    assert table["x"].dt.hour.dropna().tolist() == times.dt.hour.tolist()
    table.to_feather(tmp_path / "copy.arrow")
    pd.testing.assert_frame_equal(pd.read_feather(tmp_path / "copy.arrow"), table)


@pytest.mark.parametrize("other", ["2024-01-31 09:00-05:00", "2024-01-31 09:00"])
def test_times_of_several_zones_are_read_as_written(read, notices, other):
    table = read(file_with(["2024-01-31T12:00:00+08:00", other]))
    assert table["x"].tolist() == [pd.Timestamp("2024-01-31 12:00"), pd.Timestamp("2024-01-31 09:00")]
    assert list(notices(table)) == ["mixed_time_zones"]


@pytest.mark.parametrize("column_types", [{}, {"x": "date"}])
def test_parquet_keeps_its_zone(read, column_types):
    times = pd.DataFrame(
        {"x": pd.date_range("2023-01-01", periods=9, freq="1000h", tz="Europe/Paris", unit="us")}
    )
    pd.testing.assert_frame_equal(read(times.to_parquet(), "table.parquet", column_types=column_types), times)


HOURS = [5, 72, -1, 1234.5, -50.25, 0, 30_000]


def workbook_of_durations():
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in [["row", "x"], *enumerate(timedelta(hours=hours) for hours in HOURS)]:
        book.active.append(row)
    book.save(content)
    return content.getvalue()


DURATIONS = {
    "pandas.csv": file_with(pd.Series(pd.to_timedelta(HOURS, "h")).astype("str")),
    "python.csv": file_with(timedelta(hours=hours) for hours in HOURS),
    "excel.csv": file_with(["5:00:00", "3 days", "-1:00", "1234:30:00", "-50:15:00", "0:00", "30000:00"]),
    "table.parquet": pd.DataFrame({"x": pd.to_timedelta(HOURS, "h")}).to_parquet(),
    "table.xlsx": workbook_of_durations(),
}


@pytest.mark.parametrize("name", DURATIONS)
def test_durations_are_hours(read, name):
    table = read(DURATIONS[name], name)
    assert table["x"].tolist() == HOURS
    assert "x" in source_of(table).remarks["times_as_hours"]


@pytest.mark.parametrize("frequency", ["Q", "M", "W", "D", "h"])
def test_periods_are_their_first_day(read, frequency):
    periods = pd.period_range("2023-01-01", periods=9, freq=frequency)
    table = pd.DataFrame({"row": range(10), "x": periods.insert(9, pd.NaT)})
    for content, name in ((table.to_csv(index=False), "table.csv"), (table.to_parquet(), "table.parquet")):
        assert read(content, name)["x"].tolist() == [*periods.start_time, pd.NaT]


def test_quarters_in_other_spellings(read):
    days = read(file_with(["2024-Q1", "Q2 2024", "2024 q3", "Q4-2024"]))["x"]
    assert days.tolist() == pd.date_range("2024", periods=4, freq="QS").tolist()


def test_parquet_periods_in_a_process_that_has_written_none(tmp_path):
    pd.DataFrame({"x": pd.period_range("2023", periods=2, freq="Y")}).to_parquet(tmp_path / "years.parquet")
    code = "from bayesoptuna import read_table; print(read_table('years.parquet')['x'][1])"
    assert (
        subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path).strip() == b"2024-01-01 00:00:00"
    )
