"""The write-ahead journal: tables in the workspace's own database, so that one commit decides all."""

import json
import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from leakset_base.errors import InputError
from leakset_base.text import to_bytes
from leakset_guard.plans import points
from leakset_guard.plans.changes import Change, Content
from leakset_guard.plans.plan import Step, digest

FORMAT = 1
OWN_DATABASE = ".leakset/journal.db"
_WAIT_SECONDS = 30

Stage = Literal["committed", "conflict", "applied", "rejected", "done"]
"""committed: its files may not be in place yet. applied: they are, and its send is due."""

_TABLES = (
    "CREATE TABLE _leakset_meta (format INTEGER NOT NULL, database TEXT NOT NULL)",
    """CREATE TABLE _leakset_plans (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, digest TEXT NOT NULL, committed REAL NOT NULL,
        stage TEXT NOT NULL, reason TEXT NOT NULL, send TEXT, replay_key TEXT, send_digest TEXT,
        approval TEXT UNIQUE)""",
    "CREATE INDEX _leakset_unfinished ON _leakset_plans (number) WHERE stage != 'done'",
    "CREATE INDEX _leakset_keys ON _leakset_plans (replay_key) WHERE replay_key IS NOT NULL",
    """CREATE TABLE _leakset_files (
        plan INTEGER NOT NULL, path TEXT NOT NULL, old_hash TEXT, data BLOB, mode INTEGER, mtime_ns INTEGER)""",
)


class PlanRow(NamedTuple):
    number: int
    id: str
    digest: str
    stage: Stage
    reason: str
    send: Step | None
    approval: str | None


class Journal:
    def __init__(self, root: Path, database: str) -> None:
        self.database = database
        address = f"{(root / database).as_uri()}?mode={'rwc' if database == OWN_DATABASE else 'rw'}"
        self.connection = sqlite3.connect(
            address, timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )
        try:
            # With FULL, SQLite's default, a power cut can bring a deleted rollback journal back.
            self.connection.execute("PRAGMA synchronous = EXTRA")
            self.connection.execute("PRAGMA fullfsync = ON")
            self.connection.execute("PRAGMA foreign_keys = ON")
            if database == OWN_DATABASE:  # a user's journal mode is left alone
                self.connection.execute("PRAGMA journal_mode = WAL")
        except sqlite3.Error:
            self.connection.close()
            raise

    def exists(self) -> bool:
        """Whether any plan has committed here."""
        if not self.connection.execute("SELECT 1 FROM sqlite_master WHERE name = '_leakset_meta'").fetchall():
            return False
        rows = self.connection.execute("SELECT format, database FROM _leakset_meta").fetchall()
        if len(rows) != 1:
            raise InputError(f"{self.database}: its journal is damaged: _leakset_meta should have one row")
        [(version, database)] = rows
        if version != FORMAT:
            raise InputError(f"{self.database}: its journal has format {version}, from a newer leakset")
        if os.path.dirname(database) != os.path.dirname(self.database):
            raise InputError(f"{self.database}: belongs to another workspace, in which it is '{database}'")
        return True

    def create(self) -> None:
        """Part of the first plan's transaction, so that a refused plan leaves no trace."""
        for statement in _TABLES:
            self.connection.execute(statement)
        self.connection.execute("INSERT INTO _leakset_meta VALUES (?, ?)", [FORMAT, self.database])

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.connection.execute("BEGIN IMMEDIATE")
        with self.connection:
            yield

    def barrier(self) -> None:
        """A real write that changes nothing. A dead process's commit can be visible without being on disk."""
        points.reached("barrier.before")
        with self.transaction():
            [(version,)] = self.connection.execute("PRAGMA user_version").fetchall()
            self.connection.execute(f"PRAGMA user_version = {version}")
        points.reached("barrier.after")

    def _entries(self, condition: str, *values: object) -> list[PlanRow]:
        query = (
            f"SELECT number, id, digest, stage, reason, send, approval FROM _leakset_plans WHERE {condition}"
        )
        rows = self.connection.execute(query, values).fetchall() if self.exists() else []
        return [PlanRow(*row)._replace(send=json.loads(row[5] or "null")) for row in rows]

    def find(self, id: str) -> PlanRow | None:
        return next(iter(self._entries("id = ?", id)), None)

    def unfinished(self) -> list[PlanRow]:
        return self._entries("stage != 'done' ORDER BY number")

    def has_spent(self, approval: str) -> bool:
        return bool(self._entries("approval = ?", approval))

    def other_use_of_key(self, send: Step) -> str | None:
        """The id of a plan that sent something else to the same place under the same key."""
        found = self._entries("replay_key = ? AND send_digest != ? LIMIT 1", _key(send), digest([send]))
        return found[0].id if found else None

    def add(self, entry: PlanRow, changes: list[Change]) -> PlanRow:
        send = [json.dumps(entry.send), _key(entry.send), digest([entry.send])] if entry.send else [None] * 3
        insert = "INSERT INTO _leakset_plans VALUES (NULL, ?, ?, ?, ?, '', ?, ?, ?, ?)"
        number = self.connection.execute(
            insert, [entry.id, entry.digest, time.time(), entry.stage, *send, entry.approval]
        ).lastrowid
        points.reached("journal.grant" if entry.approval else "journal.plan")
        self._add_files(number or 0, changes)
        return entry._replace(number=number or 0)

    def _add_files(self, number: int, changes: Sequence[Change]) -> None:
        for change in changes:
            row = [number, change.path, change.old_hash, *(change.new or [None] * 3)]
            self.connection.execute("INSERT INTO _leakset_files VALUES (?, ?, ?, ?, ?, ?)", row)
            points.reached("journal.file")

    def changes(self, entry: PlanRow) -> list[Change]:
        """The changes that are not known to be in place."""
        query = (
            "SELECT path, old_hash, data, mode, mtime_ns FROM _leakset_files WHERE plan = ? ORDER BY rowid"
        )
        rows = self.connection.execute(query, [entry.number])
        return [Change(path, old, None if new[0] is None else Content(*new)) for path, old, *new in rows]

    def advance(self, entry: PlanRow, stage: Stage, reason: str = "", left: Sequence[Change] = ()) -> PlanRow:
        """Commit a plan's next stage, keeping only the changes and the send that are left to do."""
        with self.transaction():
            update = (
                "UPDATE _leakset_plans SET stage = ?, reason = ?, send = CASE WHEN ? THEN NULL ELSE send END "
                "WHERE number = ?"
            )
            self.connection.execute(update, [stage, to_bytes(reason).decode(), stage == "done", entry.number])
            self.connection.execute("DELETE FROM _leakset_files WHERE plan = ?", [entry.number])
            self._add_files(entry.number, left)
        return entry._replace(stage=stage, reason=reason)


def _key(send: Step) -> str:
    return json.dumps([send.get("send") or send["call"], send["replay_key"]])
