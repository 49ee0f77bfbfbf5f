"""Random tables, written in random dialects, read back equal."""

import csv
import io
from datetime import datetime

import pandas as pd
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

WORDS = st.text("abXYé中 ,;|\t\n\"'", max_size=6).map(lambda middle: f"w{middle}z")
# Each kind's first cell leaves no doubt about the column's type, decimal mark or order of day and month.
KINDS = {
    "int64": (st.integers(-90, 90), st.integers(-(2**63), 2**63 - 1)),
    "float64": (st.just(0.5), st.none() | st.floats(allow_nan=False)),
    "bool": (st.booleans(), st.booleans()),
    "str": (WORDS, st.none() | WORDS | st.sampled_from(["None", "NA"])),
    "datetime64[us]": (
        st.just(datetime(2024, 1, 31)),
        st.none() | st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1)),
    ),
}
DIALECTS = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t|"),
        "line_end": st.sampled_from(["\n", "\r\n", "\r"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "decimal": st.sampled_from(".,"),
        "date": st.sampled_from(["%Y-%m-%dT", "%d.%m.%Y ", "%m/%d/%Y ", "%d %b %Y "]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
        "title": st.sampled_from([[], [["Monthly report"], []]]),
    }
)


@st.composite
def tables(draw):
    rows = draw(st.integers(3, 12))
    # An integer column has no gaps, so no row is empty.
    kinds = draw(
        st.permutations(["int64", *draw(st.lists(st.sampled_from(list(KINDS)), min_size=1, max_size=5))])
    )
    columns = {}
    for position, kind in enumerate(kinds):
        first, other = KINDS[kind]
        cells = [draw(first), *draw(st.lists(other, min_size=rows - 1, max_size=rows - 1))]
        columns[f"{draw(WORDS).replace(chr(10), '')}{position}"] = pd.Series(cells, dtype=kind)
    return pd.DataFrame(columns)


def written(table, dialect):
    def spell(cell):
        if pd.isna(cell):
            return ""
        if isinstance(cell, datetime):
            return cell.strftime(dialect["date"] + "%H:%M:%S.%f")
        return repr(cell).replace(".", dialect["decimal"]) if isinstance(cell, float) else cell

    lines = []
    for row in [*dialect["title"], list(table), *table.itertuples(index=False)]:
        line = io.StringIO()
        csv.writer(line, delimiter=dialect["separator"], quoting=dialect["quoting"]).writerow(map(spell, row))
        lines.append(line.getvalue().removesuffix("\r\n") + dialect["line_end"])
    return "".join(lines).encode(dialect["encoding"])


@settings(max_examples=150, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(table=tables(), dialect=DIALECTS)
def test_round_trip(read, table, dialect):
    pd.testing.assert_frame_equal(read(written(table, dialect), keep_sentinels=True), table, check_exact=True)
