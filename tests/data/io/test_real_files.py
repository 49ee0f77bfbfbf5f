"""Public data sets as they were published. They are kept beside the repository, not in it."""

from pathlib import Path

import pandas as pd
import pytest

from bayesoptuna.data.io import read_table

DATA = Path(__file__).resolve().parents[4] / "shared" / "data"

pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the data sets are not here")


def test_awkward_files_have_their_listed_shape():
    for listed in pd.read_csv(DATA / "raw" / "index.csv").itertuples():
        table = read_table(DATA / "raw" / listed.file)
        assert table.shape == (listed.rows, listed.columns), listed.file
        assert listed.target.strip() in table, listed.file


def test_air_quality_loses_its_sentinel():
    table = read_table(DATA / "raw" / "AirQualityUCI.csv")
    assert table["CO(GT)"].isna().sum() == 1683
    assert table.select_dtypes("number").min().min() > -200
    assert (table["Date"][0], table["Time"][0]) == (pd.Timestamp("2004-03-10"), 18)


def test_clean_files_agree_with_pandas():
    files = sorted((DATA / "corpus").glob("*.csv.gz"))
    assert files
    for file in files:
        table = read_table(file)
        expected = pd.read_csv(file, keep_default_na=False, na_values=[""])
        for name in table.select_dtypes("datetime"):
            expected[name] = pd.to_datetime(expected[name], format="mixed")
        pd.testing.assert_frame_equal(table, expected, check_dtype=False, check_exact=True, obj=file.name)
