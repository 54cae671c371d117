"""The store's tables. `PRAGMA user_version` counts the migrations that have been applied."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from leakset_base.errors import InputError

APPLICATION_ID = int.from_bytes(b"LSrs")


# Plain SQL: importing sqlite-utils to make these took 270 million instructions, in every first sweep.
# The counts in `runs` are BLOBs, so that one past 64 bits can be kept whole, as text.
_FIRST_TABLES = """
CREATE TABLE runs (id INTEGER PRIMARY KEY, started TEXT, world TEXT, depth INTEGER, status TEXT, policy TEXT,
    sessions BLOB, leaking BLOB, calls_executed INTEGER, details TEXT, writer TEXT);
CREATE TABLE traces (run INTEGER, id INTEGER, steps TEXT, PRIMARY KEY (run, id));
CREATE TABLE sessions (run INTEGER, id INTEGER, calls TEXT, length INTEGER, leaking INTEGER,
    first_leak INTEGER, trace INTEGER, PRIMARY KEY (run, id));
CREATE TABLE edges (run INTEGER, source INTEGER, call INTEGER, target INTEGER, trace INTEGER,
    PRIMARY KEY (run, source, call));
CREATE TABLE leaks (run INTEGER, session INTEGER, secret TEXT, outlet TEXT, kind TEXT, step INTEGER,
    chain TEXT, PRIMARY KEY (run, session, secret, outlet));
CREATE TABLE findings (run INTEGER, id TEXT, calls TEXT, tools TEXT, secret TEXT, outlet TEXT, kind TEXT,
    chain TEXT, agent_saw_secret INTEGER, place TEXT, evidence TEXT, canary TEXT, steps TEXT,
    PRIMARY KEY (run, id));
"""
# Append only: a released migration is never changed.
MIGRATIONS = [
    _FIRST_TABLES,
    "",  # `runs.details` may hold keys that format 1 lacks. Their absence reads as "none" and "no".
    "",  # The same for hosts, replies and declared tools.
    "",  # The same for guided runs, which have findings and no rows in the other tables.
    "",  # The same for the tools' argument names, and what the placeholders stood for.
]
_READABLE_FROM = 1
"""From this version on, a store can be read as it is, and so may be read-only."""


@contextmanager
def connect(path: Path, create: bool = False) -> Iterator[sqlite3.Connection]:
    """Open a store. With `create` it is made if missing, and brought to the current version."""
    try:
        if create:
            path.parent.mkdir(parents=True, exist_ok=True)
        elif not path.is_file():
            raise InputError(f"{path}: there are no results here; run 'leakset sweep' first, or give --db")
    except OSError as error:
        raise InputError(f"{path}: cannot hold results: {error}") from None
    try:
        with closing(sqlite3.connect(_uri(path, create), timeout=60, uri=True)) as connection:
            with _alone_in(path.parent):  # two first sweeps may start at once
                connection.execute("PRAGMA synchronous = NORMAL")
                version = _version(connection, path)
                if version < (len(MIGRATIONS) if create else _READABLE_FROM):
                    _migrate(connection, MIGRATIONS[version:])
            yield connection
    except sqlite3.Error as error:
        raise InputError(f"{path}: cannot be used as a result store: {error}") from None


def _uri(path: Path, create: bool) -> str:
    """SQLite reads a database in WAL mode only where it can make its side files, or is told that none will come."""
    file = path.resolve()
    is_frozen = not (create or os.access(file.parent, os.W_OK) or os.path.exists(f"{file}-wal"))
    return file.as_uri() + "?immutable=1" * is_frozen


def _version(connection: sqlite3.Connection, path: Path) -> int:
    query = "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    application, version, tables = connection.execute(query).fetchone()
    if application != APPLICATION_ID and (tables or application):
        raise InputError(f"{path}: is a database, but not a leakset result store; give another --db")
    if version > len(MIGRATIONS):
        raise InputError(f"{path}: has format {version}, from a newer leakset; upgrade leakset")
    return int(version)


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # some network file systems cannot lock a folder
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _migrate(connection: sqlite3.Connection, missing: list[str]) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {len(MIGRATIONS)};"
    connection.executescript(f"BEGIN IMMEDIATE; {''.join(missing)} {marks} COMMIT;")
