"""Read a SQLite database without opening the file that tools are using, and name the parts of any database."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from typing import Any

from leakset_base.errors import CannotCheckError

MAGIC = b"SQLite format 3\0"
_last_opened: dict[bytes, sqlite3.Connection] = {}
SIDE_FILES = ("-wal", "-journal")
COLUMNS_APART = "\t"
"""Between the names of a table's columns, which may have spaces."""
POSTGRES = "PostgreSQL"
"""Stands for the file in the place of a table that has none: `PostgreSQL:orders`."""
POSTGRES_OWNER, POSTGRES_SUPERUSER = "app", "postgres"
"""The roles in a world's PostgreSQL. Its database is named like its owner."""

Tables = dict[str, list[tuple[str, bytes]]]
"""The `cells` of each."""
Query = Callable[[str], list[list[Any]]]
"""Runs SQL on PostgreSQL, and gives the rows as text."""


class StatementError(CannotCheckError):
    """PostgreSQL has refused something. A position counts the statement's characters from 1."""

    def __init__(self, message: str, code: str, position: int = 0) -> None:
        super().__init__(message)
        self.code, self.position = code, position


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def from_bytes(data: bytes) -> sqlite3.Connection:
    connection = sqlite3.connect(":memory:")
    if data:
        # Bytes 18 and 19 mark WAL mode, which a database in memory cannot use.
        connection.deserialize(data[:18] + b"\1\1" + data[20:])
    connection.text_factory = bytes
    return connection


def opened(data: bytes) -> sqlite3.Connection:
    """For those who read the same data in turn, and neither write to it nor close it."""
    if data not in _last_opened:
        if _last_opened:  # it is part of a cycle, which a worker's frozen collector would never free
            _last_opened.popitem()[1].close()
        _last_opened[data] = from_bytes(data)
    return _last_opened[data]


def committed(data: bytes, sides: dict[str, bytes], scratch: str) -> bytes:
    """The database as a reader would find it, given the contents of its side files by suffix."""
    if not any(sides.values()):
        return data
    copy = os.path.join(scratch, "copy.db")
    try:
        for suffix, content in {"": data, **sides}.items():
            with open(copy + suffix, "wb") as file:
                file.write(content)
        with closing(sqlite3.connect(copy)) as connection:
            return connection.serialize() if connection.execute("PRAGMA page_count").fetchone()[0] else b""
    finally:
        for suffix in ("", "-shm", *SIDE_FILES):
            if os.path.exists(copy + suffix):
                os.unlink(copy + suffix)


def tables(connection: sqlite3.Connection) -> list[str]:
    rows = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name")
    return [name.decode(errors="replace") for (name,) in rows]


def cells(connection: sqlite3.Connection, table: str) -> Iterator[tuple[str, bytes]]:
    """Each column name and each cell of a table, with its place."""
    cursor = connection.execute(f"SELECT * FROM {quoted(table)}")
    return placed_cells(table, [column[0] for column in cursor.description], cursor)


def placed_cells(
    table: str, columns: list[str], rows: Iterable[Sequence[Any]]
) -> Iterator[tuple[str, bytes]]:
    yield f"columns of {table}", COLUMNS_APART.join(columns).encode()
    for number, row in enumerate(rows, 1):
        for column, cell in zip(columns, row, strict=True):
            yield f"{table}.{column}, row {number}", cell if type(cell) is bytes else repr(cell).encode()


def dump(connection: sqlite3.Connection) -> list[tuple[str, object]]:
    """All that a query could tell about a database, each part with the table whose rows it describes."""
    schema = connection.execute("SELECT type, name, sql FROM sqlite_master ORDER BY name").fetchall()
    parts: list[tuple[str, object]] = [("", (schema, connection.execute("PRAGMA user_version").fetchone()))]
    for table in [name.decode(errors="replace") for kind, name, _ in schema if kind == b"table"]:
        rows = _rows(connection, table, ["*"])[1]
        parts += (
            [(row[1].decode(), row[1:]) for row in rows] if table == "sqlite_sequence" else [(table, rows)]
        )
    return parts


def _rows(connection: sqlite3.Connection, table: str, wanted: list[str]) -> tuple[list[str], list[Any]]:
    """The columns that were read and their rows, with the row ids where the table has those."""
    columns = ["_rowid_", *wanted]
    with suppress(sqlite3.OperationalError):
        return columns, connection.execute(f"SELECT {', '.join(columns)} FROM {quoted(table)}").fetchall()
    del columns[0]
    return columns, connection.execute(f"SELECT {', '.join(columns)} FROM {quoted(table)}").fetchall()


def put_back(path: str, table: str, original: bytes) -> None:
    """Give one table the rows that it has in `original`, without firing its triggers."""
    with closing(from_bytes(original)) as source, closing(sqlite3.connect(path)) as connection, connection:
        source.text_factory = str
        stored = source.execute("SELECT name FROM pragma_table_info(?)", [table])
        columns, rows = _rows(source, table, [quoted(name) for (name,) in stored])
        connection.executescript("PRAGMA secure_delete = ON; PRAGMA synchronous = OFF; BEGIN")
        query = "SELECT name, sql FROM sqlite_master WHERE type = 'trigger' AND tbl_name = ? COLLATE NOCASE"
        triggers = connection.execute(query, [table]).fetchall()
        for name, _ in triggers:
            connection.execute(f"DROP TRIGGER {quoted(name)}")
        connection.execute(f"DELETE FROM {quoted(table)}")
        marks = ", ".join("?" * len(columns))
        connection.executemany(f"INSERT INTO {quoted(table)} ({', '.join(columns)}) VALUES ({marks})", rows)
        for _, definition in triggers:
            connection.execute(definition)
