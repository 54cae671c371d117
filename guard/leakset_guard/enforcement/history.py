"""The audit log, and each conversation's progress through a policy."""

import json
import time
from collections.abc import Iterable
from typing import Literal

from leakset_base.calls.event import CallEvent
from leakset_base.text import to_bytes
from leakset_guard.enforcement.state import Connection
from leakset_guard.policy.matcher import Decision, Judged, Matcher, Progress

Outcome = Literal["allowed", "approved", "denied", "held", "granted", "spent"]


def storable(text: str) -> str:
    return to_bytes(text).decode()


def log(
    connection: Connection,
    conversation: str,
    tool: str,
    outcome: Outcome,
    rule: str,
    request: str | None,
    unmet: str = "",
) -> None:
    """Calls logged as allowed or approved are the conversation's history."""
    row = [time.time(), conversation, storable(tool), outcome, storable(rule), request, unmet]
    connection.execute("INSERT INTO decisions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row)


def add_prompt(connection: Connection, conversation: str, text: str) -> None:
    """Once only, since a framework gives all of a thread's messages each time."""
    known = "SELECT 1 FROM prompts WHERE conversation = :conversation AND text = :text"
    insert = f"INSERT INTO prompts SELECT NULL, :conversation, :text, :time WHERE NOT EXISTS ({known})"
    connection.execute(insert, {"conversation": conversation, "text": storable(text), "time": time.time()})


def prompts_of(connection: Connection, conversation: str, known: dict[int, str]) -> list[str]:
    """The latest first. `known` has those that were read before, by their ids, and is brought up to date."""
    query = "SELECT id, text FROM prompts WHERE conversation = ? AND id >= ? ORDER BY id"
    latest = next(reversed(known), 0)
    rows = connection.execute(query, [conversation, latest]).fetchall()
    if known and rows[:1] != [(latest, known[latest])]:  # the conversation has been forgotten
        known.clear()
        return prompts_of(connection, conversation, known)
    known.update(rows)
    return list(reversed(known.values()))


class History:
    """One conversation as one policy sees it, within one transaction. It holds no arguments."""

    def __init__(
        self,
        connection: Connection,
        conversation: str,
        matcher: Matcher,
        policy_digest: str,
        known_prompts: dict[int, str],
    ) -> None:
        self.connection, self.conversation, self.policy_digest = connection, conversation, policy_digest
        self.matcher, self._prompts = matcher, known_prompts

    def decide(self, call: CallEvent | Judged) -> Decision:
        if isinstance(call, Judged):
            return self.matcher.conclude(self.progress(), call)
        return self.matcher.decide(self.progress(), call, self.prompts)

    def log(self, call: CallEvent | Judged, outcome: Outcome, rule: str, request: str | None = None) -> None:
        unmet: Iterable[str] = ()
        if outcome in ("allowed", "approved"):
            unmet = call.unmet if isinstance(call, Judged) else self.matcher.unmet(call)
        log(self.connection, self.conversation, call.tool, outcome, rule, request, " ".join(unmet))

    def prompts(self) -> Iterable[str]:
        return prompts_of(self.connection, self.conversation, self._prompts)

    def progress(self) -> Progress:
        """With each call that a client's dialog is still asking about, both as made and as not made."""
        progress = self._settled_progress()
        query = "SELECT tool, unmet FROM asked WHERE conversation = ? AND is_open ORDER BY id"
        for tool, unmet in self.connection.execute(query, [self.conversation]):
            made = self.matcher.advance(progress, CallEvent(tool), unmet.split())
            progress = made._replace(matched=made.matched | progress.matched)
        return progress

    def _settled_progress(self) -> Progress:
        """Stored with the place in the log that it reflects, so a decision reads only the calls since.

        A policy that is new to the conversation reads the whole log once. A narrowing that was not
        yet there when a call was made counts as met by it.
        """
        key = [self.conversation, self.policy_digest]
        query = "SELECT matched, tools, through FROM progress WHERE conversation = ? AND policy = ?"
        matched, tools, through = self.connection.execute(query, key).fetchone() or ("0", "[]", 0)
        progress = Progress(int(matched, 16), frozenset(json.loads(tools)))
        query = (
            "SELECT id, tool, unmet FROM decisions "
            "WHERE conversation = ? AND id > ? AND outcome IN ('allowed', 'approved') ORDER BY id"
        )
        if calls := self.connection.execute(query, [self.conversation, through]).fetchall():
            for _, tool, unmet in calls:
                progress = self.matcher.advance(progress, CallEvent(tool), unmet.split())
            row = [*key, f"{progress.matched:x}", json.dumps(sorted(progress.tools)), calls[-1][0]]
            self.connection.execute("REPLACE INTO progress VALUES (?, ?, ?, ?, ?)", row)
        return progress
