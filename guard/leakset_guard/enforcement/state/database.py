"""The guard's state: one SQLite file with the audit log, which is also the history, the prompts and the approvals."""

import _thread
import _weakref
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from leakset_base.errors import InputError
from leakset_base.hints import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import sqlite3
else:
    import _sqlite3 as sqlite3  # all that `sqlite3` adds is for dates, and costs a hook a twentieth of its time

Connection = sqlite3.Connection
APPLICATION_ID = int.from_bytes(b"LSgs")

# Append only: a released migration is never changed. `PRAGMA user_version` counts those applied.
MIGRATIONS = [
    [
        """CREATE TABLE decisions (
            id INTEGER PRIMARY KEY, time REAL NOT NULL, conversation TEXT NOT NULL, tool TEXT NOT NULL,
            outcome TEXT NOT NULL, rule TEXT NOT NULL, request TEXT)""",
        "CREATE INDEX history ON decisions (conversation, id) WHERE outcome IN ('allowed', 'approved')",
        """CREATE TABLE progress (
            conversation TEXT, policy TEXT, matched TEXT NOT NULL, tools TEXT NOT NULL, through INTEGER NOT NULL,
            PRIMARY KEY (conversation, policy)) WITHOUT ROWID""",
        """CREATE TABLE requests (
            id TEXT PRIMARY KEY, conversation TEXT NOT NULL, tool TEXT NOT NULL, args TEXT NOT NULL,
            binding TEXT NOT NULL, rule TEXT NOT NULL, requested REAL NOT NULL, granted REAL,
            expires REAL NOT NULL, spent REAL)""",
        """CREATE TABLE admissions (
            conversation TEXT, policy TEXT, binding TEXT NOT NULL, rule TEXT NOT NULL, through INTEGER NOT NULL,
            PRIMARY KEY (conversation, policy)) WITHOUT ROWID""",
        "CREATE INDEX unspent ON requests (binding, expires) WHERE spent IS NULL",
    ],
    [
        "CREATE TABLE prompts (id INTEGER PRIMARY KEY, conversation TEXT NOT NULL, text TEXT NOT NULL)",
        "CREATE INDEX written ON prompts (conversation, id)",
    ],
    [
        "ALTER TABLE decisions ADD COLUMN unmet TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE prompts ADD COLUMN time REAL NOT NULL DEFAULT 0",
        """CREATE TABLE asked (
            id INTEGER PRIMARY KEY, conversation TEXT NOT NULL, call TEXT NOT NULL, tool TEXT NOT NULL, unmet TEXT NOT NULL,
            rule TEXT NOT NULL, is_open INTEGER NOT NULL)""",
        "CREATE INDEX waiting ON asked (conversation)",
        "CREATE TABLE policies (path BLOB PRIMARY KEY, source BLOB NOT NULL, read TEXT NOT NULL)",
    ],
    [
        """CREATE TABLE transcripts (
            conversation TEXT, part TEXT, read INTEGER NOT NULL, PRIMARY KEY (conversation, part)) WITHOUT ROWID""",
        "INSERT INTO transcripts SELECT DISTINCT conversation, '', 0 FROM decisions",
        "CREATE TABLE joined (key BLOB PRIMARY KEY, conversation TEXT NOT NULL) WITHOUT ROWID",
        """CREATE TABLE paused (
            conversation TEXT, task TEXT, notes TEXT NOT NULL, PRIMARY KEY (conversation, task)) WITHOUT ROWID""",
        "REPLACE INTO paused SELECT conversation, call, rule FROM asked WHERE tool = '' ORDER BY id",
        "DELETE FROM asked WHERE tool = ''",
    ],
    [
        """CREATE TABLE copies (
            id INTEGER PRIMARY KEY AUTOINCREMENT, path BLOB NOT NULL, origin BLOB NOT NULL, maker TEXT NOT NULL,
            is_literal INTEGER NOT NULL, stamp TEXT NOT NULL, size INTEGER, held BLOB NOT NULL, doubt BLOB NOT NULL,
            UNIQUE (path, origin))""",
        """CREATE TABLE fingerprints (
            conversation TEXT, fingerprint BLOB, origin BLOB,
            PRIMARY KEY (conversation, fingerprint, origin)) WITHOUT ROWID""",
        "CREATE TABLE salt AS SELECT randomblob(16) AS salt",
    ],
]


class NoStateError(InputError):
    """The file is missing or empty, and was not to be made."""


class GuardState:
    """Safe to share between threads and processes, and across a fork."""

    def __init__(self, path: str | os.PathLike[str], create: bool, wait_seconds: float = 30) -> None:
        # Absolute, so that ":memory:" is a file like any other.
        self.path = os.fspath(path) if os.path.isabs(path) else os.path.join(os.getcwd(), path)
        self._wait_seconds = wait_seconds
        self._lock = _thread.RLock()
        self._connection: sqlite3.Connection | None = None
        self._is_closed = False
        with _opening:
            _open.add(_weakref.ref(self, _open.discard))
        try:
            if not os.path.exists(self.path):
                if not create:
                    raise NoStateError(
                        f"{self.path}: the guard's state cannot be used: there is no such file"
                    )
                os.makedirs(os.path.dirname(self.path), exist_ok=True)
                os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))
            self._identity = self._identify()
            with self._lock:
                self._migrate(create)
            self._keep_private()
        except (OSError, sqlite3.Error) as error:
            raise self._unusable(error) from None

    def _identify(self) -> tuple[int, int]:
        status = os.stat(self.path)
        return status.st_dev, status.st_ino

    def _keep_private(self) -> None:
        """It holds prompts and arguments. A group that may write to it has been given it on purpose."""
        for file in [os.path.realpath(self.path) + ending for ending in ("", "-wal", "-shm")]:
            with suppress(FileNotFoundError, PermissionError):
                mode = os.stat(file).st_mode & 0o777
                if mode != (private := mode & (0o770 if mode & 0o020 else 0o700)):
                    os.chmod(file, private)

    def _connected(self) -> sqlite3.Connection:
        # SQLite would go on writing to a deleted file, and the history would be gone at the next start.
        if self._identify() != self._identity:
            raise sqlite3.OperationalError("the file has been replaced")
        if self._is_closed:
            raise sqlite3.OperationalError("it has been closed")
        if not self._connection:
            self._connection = sqlite3.connect(
                self.path, timeout=self._wait_seconds, isolation_level=None, check_same_thread=False
            )
            self._connection.execute("PRAGMA synchronous = FULL")
        return self._connection

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _version(self) -> int:
        query = (
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        )
        application, version, tables = self._connected().execute(query).fetchone()
        if application != APPLICATION_ID and (tables or application):
            raise InputError(f"{self.path}: is a database, but not a guard's state; give another --state")
        if version > len(MIGRATIONS):
            raise InputError(f"{self.path}: has format {version}, from a newer leakset; upgrade leakset")
        return int(version)

    def _migrate(self, create: bool) -> None:
        if (version := self._version()) == len(MIGRATIONS):
            return
        if not (version or create):
            self._disconnect()
            raise NoStateError(f"{self.path}: the guard's state cannot be used: the file is empty")
        deadline = time.monotonic() + self._wait_seconds
        while True:
            try:
                self._connected().execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:  # this pragma does not wait for a lock by itself
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
        with self.transaction() as connection:
            for statement in [each for step in MIGRATIONS[self._version() :] for each in step]:
                connection.execute(statement)
            connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _unusable(self, error: Exception) -> InputError:
        is_damaged = getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))
        advice = "; if it is damaged, delete it, and for a hook run 'leakset hook install' again" * is_damaged
        cause = getattr(error, "strerror", error)
        return InputError(f"{self.path}: the guard's state cannot be used: {cause}{advice}")

    @contextmanager
    def transaction(self, *, writes: bool = True) -> Iterator[sqlite3.Connection]:
        """One writer at a time, whose work is on disk when the block ends without an error. A reader holds up none."""
        with self._lock:
            try:
                connection = self._connected()
                connection.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
                with connection:
                    yield connection
            except (OSError, sqlite3.Error) as error:
                raise self._unusable(error) from None

    def cached_policy(self, path: bytes, source: bytes) -> str | None:
        with self.transaction(writes=False) as connection:
            query = "SELECT read FROM policies WHERE (path, source) = (?, ?)"
            return next((read for (read,) in connection.execute(query, [path, source])), None)

    def cache_policy(self, path: bytes, source: bytes, read: str) -> None:
        with self.transaction() as connection:
            connection.execute("REPLACE INTO policies VALUES (?, ?, ?)", [path, source, read])

    def salt(self) -> bytes:
        with self.transaction(writes=False) as connection:
            return bytes(connection.execute("SELECT salt FROM salt").fetchone()[0])

    def has_any(self, table: Literal["copies", "fingerprints"]) -> bool:
        """So that a hook loads the code for them only if there are some."""
        with self.transaction(writes=False) as connection:
            return bool(connection.execute(f"SELECT 1 FROM {table} LIMIT 1").fetchall())

    def join(self, known_by: Sequence[bytes], otherwise: str, keys: Sequence[bytes]) -> str:
        """The conversation of the first of `known_by` that has one. From now on, `keys` lead to it."""
        with self.transaction() as connection:
            query = "SELECT conversation FROM joined WHERE key = ?"
            known = [name for key in known_by for (name,) in connection.execute(query, [key])]
            name: str = known[0] if known else otherwise
            connection.executemany("REPLACE INTO joined VALUES (?, ?)", [(key, name) for key in keys])
        return name

    def shrink(self) -> None:
        """Give back the space of what was deleted. If that fails, it is still used again."""
        with self._lock, suppress(OSError, sqlite3.Error):
            self._connected().execute("VACUUM")
            self._connected().execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._disconnect()


_open: set["_weakref.ref[GuardState]"] = set()
_opening = _thread.allocate_lock()
_paused: list[GuardState] = []


def _before_fork() -> None:
    """A child would inherit locks that no thread of its own releases, and SQLite's belief that it holds the file's."""
    _opening.acquire()
    for state in filter(None, [each() for each in _open.copy()]):
        state._lock.acquire()
        _paused.append(state)
        state._disconnect()


def _after_fork() -> None:
    while _paused:
        _paused.pop()._lock.release()
    _opening.release()


os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)
