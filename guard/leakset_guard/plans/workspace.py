"""Apply plans to a folder and its database, and finish those that a crash interrupted.

The protocol only ever goes forward. One SQLite commit, which holds the rows, the new files' bytes,
the send and the spent approval, is the commit point. No code restores old data, so none can undo
committed work.
"""

import fcntl
import os
import re
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import Literal

from leakset_base.calls.event import CallEvent
from leakset_base.documents.reading import Document
from leakset_base.errors import CannotCheckError, InputError, nearest
from leakset_guard.enforcement.decider import RefusedError
from leakset_guard.enforcement.guard import Guard
from leakset_guard.plans import points
from leakset_guard.plans.admission import admit_plan, mirror_spending
from leakset_guard.plans.changes import OWN_FOLDER, Change, ChangeSet, UnsafePathError, plain_path, status_of
from leakset_guard.plans.database_record import record_database, recorded_database
from leakset_guard.plans.delivery import Functions
from leakset_guard.plans.files import Files
from leakset_guard.plans.finisher import Finisher, Outcome
from leakset_guard.plans.journal import OWN_DATABASE, Journal, PlanRow, Stage
from leakset_guard.plans.plan import Plan, Step, digest
from leakset_guard.plans.statements import run_statements
from leakset_guard.plans.validation import IRREVERSIBLE, kind_of, validate

# After these a commit has certainly not happened. After any other error it still may have.
_CLEAN_FAILURES = (
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CONSTRAINT,
    sqlite3.SQLITE_READONLY,
)


class Workspace(AbstractContextManager["Workspace"]):
    """A folder and one SQLite database in it. Threads and processes that share it take turns.

    `database` is relative to the folder, and is recorded by the first plan that commits.
    `functions` are the irreversible steps that plans may name.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        database: str | os.PathLike[str] | None = None,
        *,
        functions: Functions | None = None,
    ) -> None:
        self.folder = Path(os.path.realpath(folder))
        if not os.path.isdir(self.folder):
            raise InputError(f"{folder}: there is no such folder to use as a workspace")
        self._wanted = None if database is None else self._database_path(Path(database))
        self._functions = dict(functions or {})
        self._files = Files(self.folder)
        self._journal: Journal | None = None
        self._opened: object = None
        self._is_recorded = False
        self._holder: int | None = None

    def apply(self, plan: Plan, *, guard: Guard | None = None) -> Outcome:
        """Carry out a plan, or raise RefusedError having changed nothing.

        The id of a plan that has committed gives that plan's outcome, and does nothing twice.
        """
        steps = validate(Document(f"plan {plan.id!r}", plan.to_json(), {}))
        with self._turn(RefusedError) as finisher:
            journal = finisher.journal
            if entry := journal.find(plan.id):
                if entry.digest != digest(steps):
                    raise RefusedError(
                        f"plan '{plan.id}' has committed with other steps; give this one a new id"
                    )
                return self._again(finisher, entry, guard)
            for earlier in finisher.finish_all(insist_on=plan.id):
                if earlier.stage == "committed":
                    raise RefusedError(
                        f"the earlier plan '{earlier.id}' must be finished first: {earlier.reason}"
                    )
            try:
                entry, changes = self._prepare(journal, plan.id, steps, guard)
            except BaseException:
                self._files.discard()
                journal.connection.rollback()
                raise
            try:
                points.reached("commit.before")
                journal.connection.execute("COMMIT")
            except sqlite3.Error as error:
                return self._after_failed_commit(plan.id, error, guard)
            points.reached("commit.after")
            self._mirror(guard, entry)
            return finisher.outcome(finisher.finish(entry, changes))

    def recover(self) -> list[Outcome]:
        """Finish what can be finished. Gives the outcome of each plan that was unfinished."""
        if not (self.folder / OWN_FOLDER).exists() and self._wanted is None:
            return []
        with self._turn(CannotCheckError) as finisher:
            if finisher.journal.exists():
                finisher.journal.barrier()
            return [finisher.outcome(each) for each in finisher.finish_all(insist_on=None)]

    def unfinished(self) -> list[Outcome]:
        """The plans that are pending or in conflict. Nothing is changed or sent."""
        if not (self.folder / OWN_FOLDER).exists() and self._wanted is None:
            return []
        with self._turn(CannotCheckError) as finisher:
            return [finisher.outcome(each) for each in finisher.journal.unfinished()]

    def settle(self, id: str, how: Literal["keep-files", "use-plan", "drop-send"]) -> Outcome:
        """A person's decision on a plan that cannot finish by itself."""
        with self._turn(CannotCheckError) as finisher:
            waiting = {each.id: each for each in finisher.journal.unfinished()}
            if id not in waiting:
                hint = nearest(id, waiting) if waiting else "none is"
                raise InputError(f"plan '{id}' is not pending or in conflict; {hint}")
            return finisher.outcome(finisher.settle(waiting[id], how))

    def _prepare(
        self, journal: Journal, id: str, steps: list[Step], guard: Guard | None
    ) -> tuple[PlanRow, list[Change]]:
        """All that comes before the commit, in a transaction that is left open."""
        send = steps[-1] if kind_of(steps[-1]) in IRREVERSIBLE else None
        if send and "call" in send and send["call"] not in self._functions:
            raise RefusedError(
                f"the workspace has no function '{send['call']}'; {nearest(send['call'], self._functions)}"
            )
        journal.connection.execute("BEGIN IMMEDIATE")
        points.reached("begun")
        if send and (other := journal.other_use_of_key(send)):
            raise RefusedError(
                f"plan '{other}' used this replay_key for another message, so this one would be dropped"
            )
        changes = ChangeSet(self.folder, journal.database).reduce(steps)
        paths = {each.path for each in changes}
        for entry in [each for each in journal.unfinished() if each.stage == "conflict"]:
            for path in sorted(paths & {each.path for each in journal.changes(entry)}):
                raise RefusedError(f"'{path}' is in conflict with plan '{entry.id}'; settle that first")
        points.reached("reduced")
        run_statements(journal.connection, steps)
        approval = None
        if guard:
            calls = [CallEvent(f"plan.{'send' if step is send else kind_of(step)}", step) for step in steps]
            subject = {"workspace": str(self.folder), "id": id, "steps": steps}
            approval = admit_plan(guard, f"plan '{id}'", calls, subject, journal.has_spent)
        points.reached("admitted")
        self._files.stage(changes)
        if not self._is_recorded:
            record_database(self.folder, journal.database)
            self._is_recorded = True
        if not journal.exists():
            journal.create()
        stage: Stage = "committed" if changes else "applied" if send else "done"
        return journal.add(PlanRow(0, id, digest(steps), stage, "", send, approval), changes), changes

    def _again(self, finisher: Finisher, entry: PlanRow, guard: Guard | None) -> Outcome:
        """A plan that is in the journal is never reported as refused, whatever the disk does now."""
        try:
            finisher.journal.barrier()
            self._mirror(guard, entry)
            finished = {each.id: each for each in finisher.finish_all(insist_on=entry.id)}
            return finisher.outcome(finished.get(entry.id, entry), is_repeat=True)
        except sqlite3.Error as error:
            return _unknown(entry.id, error)

    def _after_failed_commit(self, id: str, error: sqlite3.Error, guard: Guard | None) -> Outcome:
        """Only a later commit that succeeds tells whether a failed one took effect."""
        self._files.discard()
        self.close()
        if error.sqlite_errorcode & 0xFF not in _CLEAN_FAILURES:
            try:
                finisher = Finisher(self._open(), self._files, self._functions)
                finisher.journal.barrier()
                entry = finisher.journal.find(id)
            except (sqlite3.Error, OSError):
                return _unknown(id, error)
            if entry:
                self._mirror(guard, entry)
                return finisher.outcome(finisher.finish(entry))
        raise RefusedError(f"the plan could not commit: {error}")

    def _mirror(self, guard: Guard | None, entry: PlanRow) -> None:
        if guard and entry.approval:
            with suppress(InputError):  # the journal is the record; applying the id again mirrors it
                mirror_spending(guard, entry.approval)
            points.reached("grant.mirrored")

    @contextmanager
    def _turn(self, failure: type[RefusedError | CannotCheckError]) -> Iterator[Finisher]:
        """Hold the workspace's lock. What is past a commit handles its own errors, so `failure` is true."""
        if self._holder == threading.get_ident():
            raise RefusedError("a plan's function cannot use the workspace that is calling it")
        own, lock = f"{self.folder}/{OWN_FOLDER}", None
        try:
            with suppress(FileExistsError):
                os.mkdir(own)
            lock = os.open(own, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            fcntl.flock(lock, fcntl.LOCK_EX)
            self._holder = threading.get_ident()
            points.reached("locked")
            yield Finisher(self._open(), self._files, self._functions)
            points.reached("unlocking")
        except (OSError, sqlite3.Error) as error:
            if self._holder == threading.get_ident():
                self.close()
            raise failure(f"{self.folder}: the workspace cannot be used: {error}") from None
        finally:
            if self._holder == threading.get_ident():
                self._holder = None
                if self._journal and self._journal.connection.in_transaction:
                    self._files.discard()
                    self.close()  # which rolls back, whatever interrupted the plan
            if lock is not None:
                os.close(lock)

    def _database_path(self, written: Path) -> str:
        try:
            inside = Path(os.path.realpath(written.parent), written.name)
            if written.is_absolute() and inside.is_relative_to(self.folder):
                written = inside.relative_to(self.folder)
            path = plain_path(str(written))
            if re.search("[\ud800-\udfff]", path):
                raise UnsafePathError(f"{path!r} is not UTF-8, so it cannot be recorded; rename it")
            if status_of(self.folder, path) is None and path != OWN_DATABASE:
                raise UnsafePathError(f"there is no database '{path}' in {self.folder}")
        except (UnsafePathError, OSError) as error:
            raise InputError(f"the workspace's database: {error}") from None
        return path

    def _open(self) -> Journal:
        recorded = recorded_database(self.folder)
        database = self._wanted or recorded or OWN_DATABASE
        if recorded not in (None, database):
            with closing(Journal(self.folder, str(recorded)).connection) as other:
                if other.execute("SELECT 1 FROM sqlite_master WHERE name = '_leakset_meta'").fetchall():
                    raise InputError(
                        f"{self.folder}: this workspace's database is '{recorded}', not '{database}'"
                    )
        self._is_recorded &= recorded == database
        if self._journal is None or self._opened != self._identity(database):
            self.close()
            self._journal, self._is_recorded = Journal(self.folder, database), False
            self._opened = self._identity(database)
        return self._journal

    def _identity(self, database: str) -> object:
        """Changes if the database is replaced, or this process is a fork of the one that opened it."""
        return database, os.stat(f"{self.folder}/{database}").st_ino, os.getpid()

    def close(self) -> None:
        if self._journal:
            self._journal.connection.close()
            self._journal = None

    def __exit__(self, *error: object) -> None:
        self.close()


def _unknown(id: str, error: Exception) -> Outcome:
    advice = "apply it again, which is safe, to find out"
    return Outcome(id, "pending", f"it is not known whether the plan committed ({error}); {advice}")
