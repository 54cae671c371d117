import sqlite3
from contextlib import closing

import pytest

from leakset_base.databases import opened


def holding(value):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"CREATE TABLE notes AS SELECT {value}")
        return connection.serialize()


def test_only_the_database_that_was_read_last_stays_open():
    first = opened(holding(1))
    assert opened(holding(1)) is first
    assert opened(holding(2)).execute("SELECT * FROM notes").fetchall() == [(2,)]
    with pytest.raises(sqlite3.ProgrammingError, match="closed"):
        first.execute("SELECT 1")
