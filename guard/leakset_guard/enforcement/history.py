"""The audit log, and each conversation's progress through a policy."""

import hashlib
import json
import sqlite3
import time
from collections.abc import Iterable
from typing import Literal, NamedTuple

from leakset_base.calls.call import CallEvent
from leakset_base.text import to_bytes
from leakset_guard.policy.matcher import Progress
from leakset_guard.policy.policy import Policy

Outcome = Literal["allowed", "approved", "denied", "held", "granted", "spent"]


def log(
    connection: sqlite3.Connection,
    conversation: str,
    tool: str,
    outcome: Outcome,
    rule: str,
    request: str | None,
) -> None:
    """Calls logged as allowed or approved are the conversation's history."""
    row = [time.time(), conversation, to_bytes(tool).decode(), outcome, to_bytes(rule).decode(), request]
    connection.execute("INSERT INTO decisions VALUES (NULL, ?, ?, ?, ?, ?, ?)", row)


def policy_digest(policy: Policy) -> str:
    return hashlib.sha256(policy.to_toml().encode()).hexdigest()


class History(NamedTuple):
    """One conversation as one policy sees it, within one transaction. It holds no arguments."""

    connection: sqlite3.Connection
    conversation: str
    policy: Policy
    policy_digest: str
    known_prompts: dict[int, str]
    """Those that earlier transactions have read, by their ids."""

    def log(self, tool: str, outcome: Outcome, rule: str, request: str | None) -> None:
        log(self.connection, self.conversation, tool, outcome, rule, request)

    def add_prompt(self, text: str) -> None:
        """Once only, since a framework gives all of a thread's messages each time."""
        if (text := to_bytes(text).decode()) not in self.prompts():
            self.connection.execute("INSERT INTO prompts VALUES (NULL, ?, ?)", [self.conversation, text])

    def prompts(self) -> Iterable[str]:
        known, query = (
            self.known_prompts,
            "SELECT id, text FROM prompts WHERE conversation = ? AND id > ? ORDER BY id",
        )
        known.update(self.connection.execute(query, [self.conversation, next(reversed(known), 0)]))
        return reversed(known.values())

    def progress(self) -> Progress:
        """Stored with the place in the log that it reflects, so a decision reads only the calls since.

        A policy that is new to the conversation reads the whole log once.
        """
        key = [self.conversation, self.policy_digest]
        query = "SELECT matched, tools, through FROM progress WHERE conversation = ? AND policy = ?"
        matched, tools, through = self.connection.execute(query, key).fetchone() or ("0", "[]", 0)
        progress = Progress(int(matched, 16), frozenset(json.loads(tools)))
        query = (
            "SELECT id, tool FROM decisions "
            "WHERE conversation = ? AND id > ? AND outcome IN ('allowed', 'approved') ORDER BY id"
        )
        if calls := self.connection.execute(query, [self.conversation, through]).fetchall():
            for _, tool in calls:
                progress = self.policy.matcher.advance(progress, CallEvent(tool))
            row = [*key, f"{progress.matched:x}", json.dumps(sorted(progress.tools)), calls[-1][0]]
            self.connection.execute("REPLACE INTO progress VALUES (?, ?, ?, ?, ?)", row)
        return progress
