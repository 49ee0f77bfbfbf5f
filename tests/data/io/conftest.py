import pytest

from bayesoptuna.common.errors import InputError
from bayesoptuna.data.io import read_table
from bayesoptuna.data.source import source_of


@pytest.fixture
def read(tmp_path):
    """Write text or bytes to a file, and read it as a table."""

    def write_and_read(content, name="table.csv", **options):
        file = tmp_path / name
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(file, **options)

    return write_and_read


@pytest.fixture
def refusal(read):
    """The error that reading raises."""

    def error_of(content, name="table.csv", **options):
        with pytest.raises(InputError) as raised:
            read(content, name, **options)
        return raised.value

    return error_of


@pytest.fixture
def notices():
    """A table's notices by code."""
    return lambda table: {notice.code: notice for notice in source_of(table).notices}
