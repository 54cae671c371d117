"""All that the state holds of one conversation: its audit log, prompts and requests, and its progress in a policy."""

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager

from leakset_base.calls.event import CallEvent
from leakset_base.hints import TYPE_CHECKING, Any, Literal
from leakset_base.text import to_bytes
from leakset_guard.enforcement.state.database import Connection, GuardState
from leakset_guard.policy.matcher import Decision, Judged, Matcher, Progress
from leakset_guard.policy.patterns import MASK, fits

if TYPE_CHECKING:
    from leakset_guard.seen.fingerprints import KnownValues

Outcome = Literal["allowed", "approved", "denied", "held", "granted", "spent"]
MADE = "outcome IN ('allowed', 'approved')"
"""The calls that are logged so are the history. They alone have an index."""
REQUEST_SECONDS = 24 * 60 * 60
_WAITING = "SELECT id FROM requests WHERE conversation = ? AND binding = ? AND spent IS NULL AND expires > ?"


def storable(text: str) -> str:
    return to_bytes(text).decode()


def _as_glob(prompt: str) -> str:
    """For the texts of which a stored prompt may be the masked form, once they are `_plain`."""
    return _plain(prompt.strip()).replace(MASK, "*")


def _plain(text: str) -> str:
    return text.replace("*", "\0").replace("?", "\1").replace("[", "\2")


class History:
    """Within one transaction. It holds no arguments."""

    def __init__(self, connection: Connection, conversation: str) -> None:
        self._connection, self.conversation = connection, conversation

    def _run(self, statement: str, *values: object) -> list[Any]:
        """The statement's first parameter is the conversation."""
        stored = [storable(each) if isinstance(each, str) else each for each in values]
        return self._connection.execute(statement, [self.conversation, *stored]).fetchall()

    def log(
        self, tool: str, outcome: Outcome, rule: str, request: str | None = None, unmet: Iterable[str] = ()
    ) -> None:
        columns = "conversation, time, tool, outcome, rule, request, unmet"
        insert = f"INSERT INTO decisions ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?)"
        self._run(insert, time.time(), tool, outcome, rule, request, " ".join(unmet))

    def has_logged(self, *, only_made: bool) -> bool:
        query = f"SELECT 1 FROM decisions WHERE conversation = ? {f'AND {MADE}' * only_made} LIMIT 1"
        return bool(self._run(query))

    def progress(self, matcher: Matcher, digest: str) -> Progress:
        """Stored with the place in the log that it reflects, so a decision reads only the calls since.

        A policy that is new to the conversation reads the whole log once. A narrowing that was not
        yet there when a call was made counts as met by it.
        """
        query = "SELECT matched, tools, through FROM progress WHERE conversation = ? AND policy = ?"
        [(matched, tools, through)] = self._run(query, digest) or [("0", "[]", 0)]
        progress = Progress(int(matched, 16), frozenset(json.loads(tools)))
        query = (
            f"SELECT id, tool, unmet FROM decisions WHERE conversation = ? AND id > ? AND {MADE} ORDER BY id"
        )
        if calls := self._run(query, through):
            for _, tool, unmet in calls:
                progress = matcher.advance(progress, CallEvent(tool), unmet.split())
            row = [digest, f"{progress.matched:x}", json.dumps(sorted(progress.tools)), calls[-1][0]]
            self._run("REPLACE INTO progress VALUES (?, ?, ?, ?, ?)", *row)
        # A call that a client's dialog is still asking about counts both as made and as not made.
        query = "SELECT tool, unmet FROM asked WHERE conversation = ? AND is_open ORDER BY id"
        for tool, unmet in self._run(query):
            made = matcher.advance(progress, CallEvent(tool), unmet.split())
            progress = made._replace(matched=made.matched | progress.matched)
        return progress

    def known_values(self) -> "KnownValues":
        from leakset_guard.enforcement.state.secret_files import SecretFiles

        return SecretFiles(self._connection).known_values()

    def add_fingerprints(self, rows: Iterable[tuple[bytes, str]]) -> None:
        from leakset_guard.enforcement.state.secret_files import SecretFiles

        SecretFiles(self._connection).add_fingerprints(self.conversation, rows)

    def spend(self, grant: str) -> bool:
        """Says whether it was still unspent. A plan may be finished in another conversation than its grant's."""
        update = "UPDATE requests SET spent = ? WHERE id = ? AND spent IS NULL"
        return bool(self._connection.execute(update, [time.time(), grant]).rowcount)

    def add_prompt(self, text: str) -> None:
        """Once only, since a framework gives all of a thread's messages each time."""
        if not self._run("SELECT 1 FROM prompts WHERE conversation = ? AND text = ?", text):
            self._run("INSERT INTO prompts VALUES (NULL, ?, ?, ?)", text, time.time())

    def prompts(self, known: dict[int, str]) -> list[str]:
        """The latest first. `known` has those that were read before, by their ids, and is brought up to date."""
        latest = next(reversed(known), 0)
        rows = self._run(
            "SELECT id, text FROM prompts WHERE conversation = ? AND id >= ? ORDER BY id", latest
        )
        if known and rows[:1] != [(latest, known[latest])]:  # the conversation has been forgotten
            known.clear()
            return self.prompts(known)
        known.update(rows)
        return list(reversed(known.values()))

    def adopt_prompts(self, texts: Iterable[str]) -> None:
        """Add those that the user has been heard to write, in any conversation."""
        if wanted := {storable(each).strip() for each in texts}:
            for (text,) in self._connection.execute("SELECT text FROM prompts").fetchall():
                is_masked = MASK in text and any(fits(_as_glob(text), _plain(each)) for each in wanted)
                if text.strip() in wanted or is_masked:
                    self.add_prompt(text)

    def drop_prompts_within(self, text: str) -> None:
        whole = _plain(storable(text))
        for id, prompt in self._run("SELECT id, text FROM prompts WHERE conversation = ?"):
            if fits(f"*{_as_glob(prompt)}*", whole):
                self._run("DELETE FROM prompts WHERE conversation = ? AND id = ?", id)

    def open_dialog(self, id: str, call: Judged, rule: str) -> None:
        self._run(
            "INSERT INTO asked VALUES (NULL, ?, ?, ?, ?, ?, 1)", id, call.tool, " ".join(call.unmet), rule
        )

    def confirm_dialogs(self, has_run: Callable[[str, str, bool], bool]) -> None:
        """`has_run` is given each call that was asked about: its id, its tool, and whether it still counts."""
        query = "SELECT id, call, tool, unmet, rule, is_open FROM asked WHERE conversation = ? ORDER BY id"
        for row, id, tool, unmet, rule, is_open in self._run(query):
            if has_run(id, tool, is_open):
                self.log(tool, "approved", rule, None, unmet.split())
                self._run("DELETE FROM asked WHERE conversation = ? AND id = ?", row)

    def close_dialogs(self) -> None:
        self._run("UPDATE asked SET is_open = 0 WHERE conversation = ? AND is_open")

    def transcripts_read(self) -> dict[str, int]:
        return dict(self._run("SELECT part, read FROM transcripts WHERE conversation = ?"))

    def note_transcripts_read(self, read: Mapping[str, int]) -> None:
        for part, size in read.items():
            self._run("REPLACE INTO transcripts VALUES (?, ?, ?)", part, size)

    def paused_task(self, task: str) -> dict[str, Any] | None:
        """The notes that a framework's task left when it paused."""
        rows = self._run("SELECT notes FROM paused WHERE conversation = ? AND task = ?", task)
        return json.loads(rows[0][0]) if rows else None

    def pause_task(self, task: str, notes: Mapping[str, Any]) -> None:
        self._run("REPLACE INTO paused VALUES (?, ?, ?)", task, json.dumps(notes))

    def end_task(self, task: str) -> None:
        self._run("DELETE FROM paused WHERE conversation = ? AND task = ?", task)


class Subject:
    """What an approval is bound to: a conversation, a tool, and its arguments as canonical JSON.

    This is the agent's side of approvals. Nothing here can grant one.
    """

    def __init__(self, history: History, tool: str, args: str) -> None:
        import hashlib  # a hook pays for each import

        self._run, self._call = history._run, (tool, args)
        self._binding = hashlib.sha256(json.dumps([history.conversation, tool, args]).encode()).hexdigest()

    def usable_grant(self) -> str | None:
        now = time.time()
        rows = self._run(f"{_WAITING} AND granted <= ?", self._binding, now, now)
        return rows[0][0] if rows else None

    def file_request(self, rule: str, mask: Callable[[str], str]) -> str:
        """Gives its id. Asking again while one is waiting files no second one. `mask` changes only what is shown."""
        now = time.time()
        if rows := self._run(f"{_WAITING} AND granted IS NULL", self._binding, now):
            return str(rows[0][0])
        id = os.urandom(8).hex()
        columns = "conversation, id, tool, args, binding, rule, requested, expires"
        insert = f"INSERT INTO requests ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
        tool, args = self._call
        self._run(insert, id, tool, mask(args), self._binding, rule, now, now + REQUEST_SECONDS)
        return id

    def note_admission(self, digest: str, rule: str) -> None:
        """Remember that the calls just logged are this subject's, and the ask rule that it met, if any."""
        self._run(
            "REPLACE INTO admissions VALUES (?, ?, ?, ?, ?)", digest, self._binding, rule, self._latest_call()
        )

    def admission(self, digest: str) -> Decision | None:
        """How it was decided under the policy, if the history still ends with it."""
        query = "SELECT rule FROM admissions WHERE (conversation, policy, binding, through) = (?, ?, ?, ?)"
        rows = self._run(query, digest, self._binding, self._latest_call())
        return Decision("ask" if rows[0][0] else "allow", rows[0][0]) if rows else None

    def _latest_call(self) -> int:
        return self._run(f"SELECT max(id) FROM decisions WHERE conversation = ? AND {MADE}")[0][0] or 0


@contextmanager
def open_history(state: GuardState, conversation: str, *, writes: bool = True) -> Iterator[History]:
    """What is written within the block is on disk when it ends, and nobody else decides meanwhile."""
    with state.transaction(writes=writes) as connection:
        yield History(connection, conversation)
