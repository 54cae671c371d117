"""A world's own list of calls as a model, run by a pool of workers."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain

from leakset.records.answers import Confirmation, Expansion
from leakset.records.run import Noticed
from leakset.records.sessions import Session
from leakset.search.model import Answer, Batches, Model
from leakset.workers import jobs
from leakset.workers.pool import Pool
from leakset.workers.process import Fault
from leakset.workers.worker import Job
from leakset_base.errors import CannotCheckError


class WorldModel(Model):
    def __init__(self, pool: Pool, on_notices: Callable[[Noticed], None] = lambda _: None) -> None:
        """`on_notices` hears all that was noticed so far, before each batch is given."""
        self.pool, self._on_notices = pool, on_notices
        self.calls, self.tools, self.faults = pool.settings.world.calls, {}, {}
        self.placeholders: dict[str, str] = {}
        self._has_checked_twins = False

    def prepare(self, twin: bool) -> list[str]:
        """Learn the tools, and give the controls that failed."""
        failed, tools, self.placeholders = self.pool.one(jobs.prepare, twin)
        self.tools, self._has_checked_twins = {each.name: each for each in tools}, twin
        return failed

    def run(self, sessions: Iterable[Session], twin: bool = False, guarded: bool = True) -> Batches[str]:
        if not twin:
            return self._do(jobs.run if guarded else jobs.run_unguarded, sessions)
        if (first := next(sessions := iter(sessions), None)) is None:
            return iter(())
        if not self._has_checked_twins and (failed := self.pool.one(jobs.twin_controls, None)):
            raise CannotCheckError("; ".join(failed))
        self._has_checked_twins = True
        return self._do(jobs.run_as_twins, chain([first], sessions))

    def reach(self, sessions: Iterable[Session], twin: bool) -> Batches[tuple[list[str], bool]]:
        return self._do(partial(jobs.reach, twin=twin), sessions)

    def confirm(self, sessions: Iterable[Session], twin: bool) -> Batches[Confirmation]:
        return self._do(partial(jobs.confirm, twin=twin, is_thorough=False), sessions)

    def look_long(self, sessions: Iterable[Session]) -> Batches[Confirmation]:
        return self._do(partial(jobs.confirm, twin=False), sessions)

    def expand(self, routes: Iterable[Session]) -> Batches[Expansion]:
        return self._do(partial(jobs.expand, skip=self.faults), routes)

    def retrace(self, sessions: Iterable[Session]) -> Batches[tuple[str, list[str]]]:
        return self._do(jobs.retrace, sessions)

    def _do(self, job: Job[Session, Answer], sessions: Iterable[Session]) -> Batches[Answer]:
        """Each try of a call with a fault could cost a timeout. The rest of its batch runs again without it."""
        while True:
            again: list[Session] = []
            for batch, answers in self.pool.map(job, filter(self.faults.keys().isdisjoint, sessions)):
                if not isinstance(answers, Fault):
                    self._on_notices(self.pool.noticed)
                    yield list(zip(batch, answers, strict=True))
                elif answers.call is None:
                    raise CannotCheckError(self.pool.explain(answers))
                else:
                    self.faults.setdefault(answers.call, self.pool.explain(answers))
                    again += batch
            if not again:
                return
            sessions = again
