"""All that follows a plan's commit. An error here means "committed, unfinished", never "failed"."""

import shutil
import sqlite3
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from leakset_base.errors import InputError
from leakset_guard.plans import points
from leakset_guard.plans.changes import Change, UnsafePathError, hash_of
from leakset_guard.plans.delivery import Functions, deliver, receiver_of
from leakset_guard.plans.files import Files
from leakset_guard.plans.journal import Journal, PlanRow


@dataclass(frozen=True)
class Conflict:
    path: str
    planned: Path | None
    """A copy of what the plan would have put there. None if it would have deleted the file."""


@dataclass(frozen=True)
class Outcome:
    id: str
    status: Literal["done", "pending", "conflict"]
    reason: str = ""
    conflicts: tuple[Conflict, ...] = ()
    is_repeat: bool = False
    """Whether the plan had committed before this was asked."""

    def to_json(self) -> dict[str, Any]:
        conflicts = [
            {"path": each.path, "planned": each.planned and str(each.planned)} for each in self.conflicts
        ]
        return {**vars(self), "conflicts": conflicts}


class Finisher:
    """Works for one turn at the workspace's lock."""

    def __init__(self, journal: Journal, files: Files, functions: Functions) -> None:
        self.journal, self._files, self._functions = journal, files, functions
        self._down: dict[str, str] = {}
        self._conflicts: dict[str, list[Change]] = {}

    def finish_all(self, insist_on: str | None) -> list[PlanRow]:
        """Oldest first. A rejected send is tried again only for the id `insist_on`, or for all if that is None."""
        self._files.discard()
        unfinished = self.journal.unfinished()
        if unfinished:
            self.journal.barrier()
        return [
            each if each.stage == "rejected" and insist_on not in (None, each.id) else self.finish(each)
            for each in unfinished
        ]

    def finish(self, entry: PlanRow, staged: list[Change] | None = None) -> PlanRow:
        """`staged` is given by the process that has just committed these changes."""
        try:
            if entry.stage in ("committed", "conflict"):
                entry = self._put_in_place(entry, staged)
            if entry.stage in ("applied", "rejected"):
                entry = self._send(entry)
        except (OSError, sqlite3.Error) as error:
            self._files.discard()
            entry = entry._replace(reason=f"it has committed, but could not be finished yet: {error}")
        return entry

    def _put_in_place(self, entry: PlanRow, staged: list[Change] | None) -> PlanRow:
        changes = self.journal.changes(entry) if staged is None else staged
        if entry.stage == "conflict":
            # Only a person overwrites a path that has been in conflict, whatever it holds by now.
            changes = [each._replace(old_hash=each.new_hash) for each in changes]
        conflicts = self._conflicts[entry.id] = self._files.apply(changes, is_recovery=staged is None)
        if entry.stage == "conflict" and len(conflicts) == len(changes):
            return entry
        for change in conflicts:
            self._files.keep(entry.number, change)
        points.reached("applied.before")
        if conflicts:
            reason = f"someone changed {', '.join(each.path for each in conflicts)} before the plan could"
            entry = self.journal.advance(entry, "conflict", reason, conflicts)
        else:
            entry = self.journal.advance(entry, "applied" if entry.send else "done")
        points.reached("applied.after")
        return entry

    def _send(self, entry: PlanRow) -> PlanRow:
        assert entry.send
        receiver = receiver_of(entry.send)
        if receiver in self._down:  # keeps its messages in order, and costs one timeout a turn
            return entry._replace(reason=f"it waits behind plan '{self._down[receiver]}' for {receiver}")
        points.reached("send.before")
        failure = deliver(entry.send, self._functions)
        points.reached("send.after")
        if failure is None:
            entry = self.journal.advance(entry, "done")
            points.reached("sent.recorded")
            return entry
        if not failure.is_rejection:
            self._down[receiver] = entry.id
        return self.journal.advance(entry, "rejected" if failure.is_rejection else "applied", failure.reason)

    def settle(self, entry: PlanRow, how: str) -> PlanRow:
        ways = ["keep-files", "use-plan"] if entry.stage == "conflict" else ["drop-send"]
        if entry.stage == "committed":
            raise InputError(f"plan '{entry.id}' has files to put in place; recover first")
        if how not in ways:
            raise InputError(f"plan '{entry.id}' is settled with {' or '.join(ways)}, not {how!r}")
        if how == "drop-send":
            return self.journal.advance(entry, "done", "a person dropped its send")
        changes = [self._over_edit(entry, each) for each in self.journal.changes(entry) if how == "use-plan"]
        return self.finish(self.journal.advance(entry, "committed", "", changes))

    def _over_edit(self, entry: PlanRow, change: Change) -> Change:
        """The change as one that replaces what is there now, of which a copy is kept."""
        root = self._files.root
        try:
            present = hash_of(root, change.path)
        except UnsafePathError as error:
            raise InputError(f"{error}; move it away first") from None
        if present:
            copy = self._files.copy_of(entry.number, f"{change.path}.replaced")
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(root / change.path, copy)
        return change._replace(old_hash=present)

    def outcome(self, entry: PlanRow, is_repeat: bool = False) -> Outcome:
        if entry.stage == "done":
            return Outcome(entry.id, "done", entry.reason, (), is_repeat)
        if entry.stage != "conflict":
            reason = entry.reason or "it was interrupted; recovery will finish it"
            return Outcome(entry.id, "pending", reason, (), is_repeat)
        changes = self._conflicts.get(entry.id) or self.journal.changes(entry)
        conflicts = [
            Conflict(each.path, each.new and self._files.copy_of(entry.number, each.path)) for each in changes
        ]
        return Outcome(entry.id, "conflict", entry.reason, tuple(conflicts), is_repeat)
