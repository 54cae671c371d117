"""A world as an open model: the calls that a search makes up, run by a pool of workers."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from leakset.records.answers import Confirmation, Preparation, Twinned
from leakset.search.model import OpenModel, Route
from leakset.workers import guided_jobs, jobs
from leakset.workers.guided_jobs import PLACES, Errand
from leakset.workers.pool import LocalPool
from leakset.workers.process import Fault
from leakset.workers.worker import Answer, Job
from leakset_base.calls.call import ToolInfo
from leakset_base.calls.probes import Outcome, Probe, Survey
from leakset_base.errors import CannotCheckError

_MOST_FAILED_STARTS = 3


class WorldOpenModel(OpenModel):
    def __init__(self, pool: LocalPool) -> None:
        self.pool, self._failed_starts = pool, 0

    def prepare(self) -> Preparation:
        """On every worker, since a first import of the tools may take each of them long."""
        answers = []
        for _, results in self.pool.map(jobs.prepare, [False] * self.pool.size):
            if isinstance(results, Fault):
                raise CannotCheckError(self.pool.explain(results))
            answers += results
        return max(answers, key=lambda each: len(each.failed_controls))

    def survey(self, tools: list[ToolInfo]) -> Survey:
        return self.pool.one(guided_jobs.survey, tools)

    def probe(self, probes: Sequence[Probe]) -> list[Outcome]:
        errands = [Errand(number, each.every_call, each) for number, each in enumerate(probes)]
        return [
            Outcome([], [], (each.call or 0, each.reason))
            if isinstance(each, Fault)
            else each or Outcome([], [])
            for each in self._do(
                guided_jobs.probe, errands, min((each.deadline for each in probes), default=0)
            )
        ]

    def confirm(
        self, routes: Sequence[Route], twin: bool, deadline: float
    ) -> list[Confirmation | str | None]:
        answers = self._do(
            partial(guided_jobs.confirm, twin=twin), [Errand(*each) for each in enumerate(routes)], deadline
        )
        return [each.reason if isinstance(each, Fault) else each for each in answers]

    def run_as_twins(self, routes: Sequence[Route], deadline: float) -> list[Twinned | str | None]:
        if routes and (failed := self.pool.one(jobs.twin_controls, None)):
            raise CannotCheckError("; ".join(failed))
        answers = self._do(guided_jobs.run_as_twins, [Errand(*each) for each in enumerate(routes)], deadline)
        return [each.reason if isinstance(each, Fault) else each for each in answers]

    def _do(
        self, job: Job[Errand, Answer], errands: list[Errand], deadline: float
    ) -> list[Answer | Fault | None]:
        """A worker that is lost takes its batch along. All of it runs again but the errand that was under way."""
        answers: dict[int, Any] = {}
        while (
            rest := [each for each in errands if each.number not in answers]
        ) and time.monotonic() < deadline:
            for batch, results in self.pool.map(job, (each for each in rest if time.monotonic() < deadline)):
                if not isinstance(results, Fault):
                    answers |= {each.number: result for each, result in zip(batch, results, strict=True)}
                    self._failed_starts = 0
                elif results.call is not None:
                    number, place = divmod(results.call, PLACES)
                    answers[number] = results._replace(call=place)
                elif (failed := self._failed_starts + 1) < _MOST_FAILED_STARTS:
                    self._failed_starts = failed
                else:
                    raise CannotCheckError(self.pool.explain(results))
        return [answers.get(each.number) for each in errands]
