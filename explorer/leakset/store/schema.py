"""Open a store, and make its tables. `PRAGMA user_version` is its format."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from leakset.store.findings import CREATE_ENTRANCES, CREATE_FINDING_TABLES
from leakset_base.errors import InputError

APPLICATION_ID = int.from_bytes(b"LSrs")
FORMAT = 8

# Plain SQL: importing sqlite-utils to make these took 270 million instructions, in every first sweep.
# The counts in `runs` are BLOBs, so that one past 64 bits can be kept whole, as text.
_TABLES = f"""
CREATE TABLE runs (id INTEGER PRIMARY KEY, started TEXT, world TEXT, depth INTEGER, status TEXT, policy TEXT,
    sessions BLOB, leaking BLOB, calls_executed INTEGER, details TEXT, writer TEXT);
CREATE TABLE traces (run INTEGER, id INTEGER, steps TEXT, PRIMARY KEY (run, id));
CREATE TABLE sessions (run INTEGER, id INTEGER, calls TEXT, length INTEGER, leaking INTEGER,
    first_leak INTEGER, trace INTEGER, PRIMARY KEY (run, id));
CREATE TABLE edges (run INTEGER, source INTEGER, call INTEGER, target INTEGER, trace INTEGER,
    PRIMARY KEY (run, source, call));
CREATE TABLE leaks (run INTEGER, session INTEGER, secret TEXT, outlet TEXT, kind TEXT, step INTEGER,
    chain TEXT, PRIMARY KEY (run, session, secret, outlet));
{CREATE_FINDING_TABLES}{CREATE_ENTRANCES}"""


@contextmanager
def connect(path: Path, create: bool = False) -> Iterator[sqlite3.Connection]:
    """Open a store, in the current format.

    With `create` it is made if missing, and migrated if older. Without, the connection cannot write and sees
    the store as it was at one moment; an older one is migrated in a temporary copy.
    """
    try:
        if create:
            path.parent.mkdir(parents=True, exist_ok=True)
        elif not path.is_file():
            raise InputError(f"{path}: there are no results here; run 'leakset sweep' first, or give --db")
    except OSError as error:
        raise InputError(f"{path}: cannot hold results: {error}") from None
    try:
        with ExitStack() as stack:
            connection = stack.enter_context(
                closing(sqlite3.connect(_uri(path, create), timeout=60, uri=True))
            )
            with _alone_in(path.parent):  # two first sweeps may start at once
                connection.execute("PRAGMA synchronous = NORMAL")
                if _version(connection, path) < FORMAT:
                    connection = connection if create else stack.enter_context(_copy_of(connection))
                    _bring_up_to_date(connection, path)
            if not create:
                connection.executescript("PRAGMA query_only = ON; BEGIN")
            yield connection
    except sqlite3.Error as error:
        raise InputError(f"{path}: cannot be used as a result store: {error}") from None


def _uri(path: Path, create: bool) -> str:
    """A reader leaves the store, and the side files of its WAL mode, as it found them."""
    file = path.resolve()
    if create:
        return file.as_uri()
    if os.path.exists(f"{file}-wal"):
        return f"{file.as_uri()}?mode=ro"
    # SQLite makes side files unless it is told that nothing will change, and only a writer removes them.
    is_writable = os.access(file, os.W_OK) and os.access(file.parent, os.W_OK)
    return file.as_uri() if is_writable else f"{file.as_uri()}?immutable=1"


def _version(connection: sqlite3.Connection, path: Path) -> int:
    query = "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    application, version, tables = connection.execute(query).fetchone()
    if application != APPLICATION_ID and (tables or application):
        raise InputError(f"{path}: is a database, but not a leakset result store; give another --db")
    if version > FORMAT:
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


@contextmanager
def _copy_of(connection: sqlite3.Connection) -> Iterator[sqlite3.Connection]:
    """SQLite keeps a database with no name in its cache, and beyond that in a file that nobody else can open."""
    with closing(sqlite3.connect("")) as copy:
        copy.execute("PRAGMA cache_size = -100000")  # in KiB
        connection.backup(copy)
        yield copy


def _bring_up_to_date(connection: sqlite3.Connection, path: Path) -> None:
    """All or nothing."""
    connection.execute("PRAGMA journal_mode = WAL")
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        # Where the folder has no lock, another sweep may have come first.
        version = _version(connection, path)
        if not version:
            for statement in _TABLES.split(";"):  # `executescript` would commit
                connection.execute(statement)
        elif version < FORMAT:
            from leakset.store.migration import migrate

            migrate(connection, version)
        connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {FORMAT}")
