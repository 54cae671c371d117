"""A world as a model, run by a pool of workers."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import TypeVar, cast

from leakset.records.answers import Confirmation, Expansion, Twinned
from leakset.records.run import Noticed
from leakset.records.sessions import Session
from leakset.search.model import Answer, Batches, Calls, Model
from leakset.workers import jobs
from leakset.workers.pool import Pool
from leakset.workers.process import Fault
from leakset.workers.worker import Job
from leakset_base.calls.call import Call, ToolInfo
from leakset_base.calls.probes import Probe, ProbeOutcome, Survey
from leakset_base.errors import CannotCheckError

Item = TypeVar("Item", bound=Calls | Probe)
_SORTED_AT_ONCE = 8


class WorldModel(Model):
    def __init__(
        self, pool: Pool, on_notices: Callable[[Noticed], None] = lambda _: None, most_starts: int = 1
    ) -> None:
        """`on_notices` hears all that was noticed so far, before each batch is given.

        `most_starts` is how often in a row a worker may be lost outside any call.
        """
        self.pool, self._on_notices = pool, on_notices
        self.calls, self.tools, self.faults = pool.settings.world.calls, {}, {}
        self.placeholders: dict[str, str] = {}
        self._has_checked_twins, self._most_starts, self._failed_starts = False, most_starts, 0

    def prepare(self, twin: bool) -> list[str]:
        """Learn the tools, and give the controls that failed. On every worker, since a first import may take long."""
        answers = self.pool.all(jobs.prepare, [twin] * self.pool.size)
        failed, tools, self.placeholders = max(answers, key=lambda each: len(each.failed_controls))
        self.tools, self._has_checked_twins = {each.name: each for each in tools}, twin
        return failed

    def survey(self, tools: list[ToolInfo]) -> Survey:
        return self.pool.one(jobs.survey, tools)

    def run(self, sessions: Iterable[Session], twin: bool = False, guarded: bool = True) -> Batches[str]:
        if not twin:
            return self._stream(jobs.run if guarded else jobs.run_unguarded, sessions)
        if (first := next(sessions := iter(sessions), None)) is None:
            return iter(())
        self._check_twins()
        return self._stream(jobs.run_as_twins, chain([first], sessions))

    def reach(self, sessions: Iterable[Session], twin: bool) -> Batches[tuple[list[str], bool]]:
        return self._stream(partial(jobs.reach, twin=twin), sessions)

    def expand(self, routes: Iterable[Session]) -> Batches[Expansion]:
        return self._stream(partial(jobs.expand, skip=self.faults), routes)

    def retrace(self, sessions: Iterable[Session]) -> Batches[tuple[str, list[str]]]:
        return self._stream(jobs.retrace, sessions)

    def confirm(
        self, sessions: Sequence[Calls], twin: bool, deadline: float = math.inf, is_thorough: bool = True
    ) -> list[Confirmation | str | None]:
        answers = self._gather(partial(jobs.confirm, twin=twin, is_thorough=is_thorough), sessions, deadline)
        return [each.reason if isinstance(each, Fault) else each for each in answers]

    def run_as_twins(self, sessions: Sequence[Calls], deadline: float) -> list[Twinned | str | None]:
        if sessions:
            self._check_twins()
        return [
            each.reason if isinstance(each, Fault) else None if each is None else Twinned(each)
            for each in self._gather(jobs.run_as_twins, sessions, deadline)
        ]

    def probe(self, probes: Sequence[Probe]) -> list[ProbeOutcome]:
        return [
            ProbeOutcome([], [], ((each.call or 0) - len(self.calls), each.reason))
            if isinstance(each, Fault)
            else each or ProbeOutcome([], [])
            for each in self._gather(jobs.probe, probes, min((each.deadline for each in probes), default=0))
        ]

    def keep_to_one_worker(self, servers: set[str]) -> None:
        def is_large(item: object) -> bool:
            calls = item.every_call if isinstance(item, Probe) else item if isinstance(item, tuple) else ()
            return any(isinstance(e, Call) and e.tool.partition(".")[0] in servers for e in calls)

        self.pool.for_first_worker = is_large if servers else None

    def _check_twins(self) -> None:
        if not self._has_checked_twins and (failed := self.pool.one(jobs.twin_controls, None)):
            raise CannotCheckError("; ".join(failed))
        self._has_checked_twins = True

    def _stream(self, job: Job[Session, Answer], sessions: Iterable[Session]) -> Batches[Answer]:
        """Of the world's own calls, whose faults go to `faults` and are no answers."""
        return cast(Batches[Answer], self._do(job, sessions))

    def _gather(
        self, job: Job[Item, Answer], items: Sequence[Item], deadline: float
    ) -> list[Answer | Fault | None]:
        # To sort items by worker, a pool reads ahead, and so may have taken many before the deadline.
        step = _SORTED_AT_ONCE if self.pool.for_first_worker and job is not jobs.probe else len(items) + 1
        parts = [items[start : start + step] for start in range(0, len(items), step)]
        answers = {
            id(item): e for part in parts for batch in self._do(job, part, deadline) for item, e in batch
        }
        return [answers.get(id(each)) for each in items]

    def _do(
        self, job: Job[Item, Answer], items: Iterable[Item], deadline: float = math.inf
    ) -> Iterator[list[tuple[Item, Answer | Fault]]]:
        """A worker that is lost takes its batch along. All of it runs again but what has the call at fault."""

        def is_due(item: Item) -> bool:  # each try of a call with a fault could cost a timeout
            may_have_fault = self.faults and not isinstance(item, Probe)
            has_fault = may_have_fault and any(each in self.faults for each in item if isinstance(each, int))
            return time.monotonic() < deadline and not has_fault

        while True:
            again: list[Item] = []
            for batch, answers in self.pool.map(job, filter(is_due, items)):
                if not isinstance(answers, Fault):
                    self._failed_starts = 0
                    self._on_notices(self.pool.noticed)
                    yield list(zip(batch, answers, strict=True))
                    continue
                if answers.call is None:
                    self._failed_starts += 1
                    if self._failed_starts >= self._most_starts:
                        raise CannotCheckError(self.pool.explain(answers))
                elif answers.call < len(self.calls):
                    self.faults.setdefault(answers.call, self.pool.explain(answers))
                else:
                    yield [(batch.pop(answers.item), answers)]
                again += batch
            if not again:
                return
            items = again
