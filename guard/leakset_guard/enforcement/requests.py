"""The agent's side of approvals: file a request, and spend a grant. Nothing here can grant one."""

import hashlib
import json
import os
import time
from typing import NamedTuple

from leakset_guard.enforcement.state import Connection

REQUEST_SECONDS = 24 * 60 * 60


class Subject(NamedTuple):
    """What an approval is bound to. `args` is canonical JSON."""

    conversation: str
    tool: str
    args: str

    @property
    def binding(self) -> str:
        return hashlib.sha256(json.dumps(self).encode()).hexdigest()


def usable_grant(connection: Connection, subject: Subject) -> str | None:
    now = time.time()
    query = "SELECT id FROM requests WHERE binding = ? AND spent IS NULL AND expires > ? AND granted <= ?"
    row = connection.execute(query, [subject.binding, now, now]).fetchone()
    return str(row[0]) if row else None


def spend(connection: Connection, id: str) -> bool:
    """Says whether it was still unspent."""
    update = "UPDATE requests SET spent = ? WHERE id = ? AND spent IS NULL"
    return bool(connection.execute(update, [time.time(), id]).rowcount)


def file_request(connection: Connection, subject: Subject, rule: str) -> str:
    """The id of the request for this subject. Asking again while one is waiting files no second one."""
    now = time.time()
    query = "SELECT id FROM requests WHERE binding = ? AND spent IS NULL AND expires > ? AND granted IS NULL"
    if row := connection.execute(query, [subject.binding, now]).fetchone():
        return str(row[0])
    id = os.urandom(8).hex()
    values = [id, *subject, subject.binding, rule, now, now + REQUEST_SECONDS]
    connection.execute("INSERT INTO requests VALUES (?, ?, ?, ?, ?, ?, ?, NULL, ?, NULL)", values)
    return id
