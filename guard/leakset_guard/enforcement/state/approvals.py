"""The person's side of approvals. Keep this, and the state file, out of the agent's reach.

Expiry also bounds the harm of restoring a backup of the state, which revives spent approvals.
"""

import json
import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Any

from leakset_base.errors import InputError, nearest
from leakset_guard.enforcement.state.database import GuardState
from leakset_guard.enforcement.state.history import MADE, History, Outcome, storable
from leakset_guard.enforcement.state.secret_files import SecretFiles
from leakset_guard.policy.patterns import OR

GRANT_SECONDS = 15 * 60
_LAST_DATE = 253_402_214_400.0  # the end of the year 9999, past which a time cannot be shown
_PAGE = 5000
_COLUMNS = "id, conversation, tool, args, rule, requested, expires"
_TABLES_BY_CONVERSATION = (
    "SELECT tables.name FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns "
    "WHERE columns.name = 'conversation'"
)


@dataclass(frozen=True)
class Request:
    """Times are seconds since the epoch."""

    id: str
    conversation: str
    tool: str
    args: dict[str, Any] = field(hash=False)
    rule: str
    requested: float
    expires: float


@dataclass(frozen=True)
class AuditEntry:
    time: float
    conversation: str
    tool: str
    outcome: Outcome
    rule: str
    request: str | None


@dataclass(frozen=True)
class Conversation:
    name: str
    calls: int
    """How many are in its history."""
    latest: float
    """The time of its last decision or prompt."""


def _request(row: tuple[Any, ...]) -> Request:
    id, conversation, tool, args, rule, requested, expires = row
    return Request(id, conversation, tool, json.loads(args), rule, requested, expires)


class Approvals(AbstractContextManager["Approvals"]):
    def __init__(self, state: str | os.PathLike[str]) -> None:
        self._state = GuardState(state, create=False)

    def pending(self) -> list[Request]:
        """The requests that wait for a person, oldest first."""
        query = f"SELECT {_COLUMNS} FROM requests WHERE granted IS NULL AND expires > ? ORDER BY rowid"
        with self._state.transaction(writes=False) as connection:
            return list(map(_request, connection.execute(query, [time.time()])))

    def grant(self, id: str, *, seconds: float = GRANT_SECONDS) -> Request:
        """Let the requested call through once, if it is made again within `seconds`."""
        if not 0 < seconds < float("inf"):
            raise InputError(f"an approval must last for a positive number of seconds, not {seconds}")
        waiting = [each.id for each in self.pending()]
        with self._state.transaction() as connection:
            now = time.time()
            query = f"SELECT granted, spent, {_COLUMNS} FROM requests WHERE id = ?"
            row = connection.execute(query, [ascii(id)[1:-1]]).fetchone()
            if row is None:
                hint = nearest(id, waiting) if waiting else "none is waiting"
                raise InputError(f"{self._state.path}: there is no request '{id}'; {hint}")
            (granted, spent), request = row[:2], _request(row[2:])
            if (has_expired := request.expires <= now) or spent or granted:
                what = "been spent" if spent else "expired" if has_expired else "been granted already"
                advice = "a call that needs a new approval files a new request"
                raise InputError(f"request {id} has {what}; {advice}")
            expires = min(now + seconds, _LAST_DATE)
            connection.execute(
                "UPDATE requests SET granted = ?, expires = ? WHERE id = ?", [now, expires, id]
            )
            History(connection, request.conversation).log(request.tool, "granted", request.rule, id)
        return replace(request, expires=expires)

    def audit_log(self, conversation: str | None = None) -> list[AuditEntry]:
        """Every decision and grant, oldest first. It holds no arguments."""
        return list(audit_entries(self, conversation))

    def conversations(self) -> list[Conversation]:
        """All of which the state holds anything, the longest unused first."""
        query = (
            "SELECT conversation, sum(made), max(time) FROM ("
            f"SELECT conversation, {MADE} AS made, time FROM decisions "
            "UNION ALL SELECT conversation, 0, time FROM prompts) GROUP BY 1 ORDER BY 3, 1"
        )
        with self._state.transaction(writes=False) as connection:
            return [Conversation(*row) for row in connection.execute(query)]

    def forget(self, *names: str) -> None:
        """Delete these conversations whole. One that goes on afterwards starts with no history.

        A file into which they put a secret stays a secret file.
        """
        known = {each.name for each in self.conversations()}
        for name in [each for each in names if each not in known]:
            raise InputError(f"{self._state.path}: there is no conversation '{name}'; {nearest(name, known)}")
        with self._state.transaction() as connection:
            connection.execute("PRAGMA secure_delete = ON")
            SecretFiles(connection).outlive(names)
            for (table,) in connection.execute(_TABLES_BY_CONVERSATION).fetchall():
                connection.execute(
                    f"DELETE FROM {table} WHERE conversation IN (SELECT value FROM json_each(?))",
                    [json.dumps(names)],
                )
        self._state.shrink()

    def close(self) -> None:
        self._state.close()

    def __exit__(self, *error: object) -> None:
        self.close()


def audit_entries(approvals: Approvals, conversation: str | None) -> Iterator[AuditEntry]:
    """The audit log, a page at a time. The state is not held between pages, however slow the reader is."""
    query = (
        "SELECT id, time, conversation, tool, outcome, rule, request FROM decisions "
        f"WHERE id > ? AND conversation = coalesce(?, conversation) ORDER BY id LIMIT {_PAGE}"
    )
    conversation, last = conversation and storable(conversation), 0
    while True:
        with approvals._state.transaction(writes=False) as connection:
            rows = connection.execute(query, [last, conversation]).fetchall()
        for _, moment, chat, names, *rest in rows:
            yield AuditEntry(moment, chat, names.partition(OR)[0], *rest)
        if len(rows) < _PAGE:
            return
        last = rows[-1][0]
