"""Spread jobs over workers, and replace a worker that fails."""

import selectors
import time
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from functools import cache
from itertools import filterfalse, islice, tee
from threading import Event
from typing import Any, get_type_hints

from pydantic import TypeAdapter

from leakset.records.run import Noticed
from leakset.workers.early import take_early
from leakset.workers.process import Done, Fault, WorkerProcess
from leakset.workers.settings import Settings
from leakset.workers.worker import Answer, Item, Job
from leakset_base.errors import CannotCheckError
from leakset_world.isolation.bubblewrap import choose_isolation
from leakset_world.isolation.notices import Notice, Notices

# Long enough to hide the cost of a message, short enough to keep all workers busy to the end.
_BATCH_SECONDS = 0.025
_LARGEST_BATCH = 500


def next_batch_size(done: int, seconds: float, target: float = _BATCH_SECONDS) -> int:
    return max(1, min(4 * done, _LARGEST_BATCH, int(done * target / max(seconds, 1e-6))))


@cache
def _reader(job: Job[Any, Any]) -> Callable[[Any], Any]:
    return TypeAdapter(get_type_hints(job)["return"]).validate_python


class Pool(AbstractContextManager["Pool"]):
    is_isolated: bool
    size = 1
    """How many workers there are sure to be."""
    for_first_worker: Callable[[Any], bool] | None = None
    """Says which items should all go to the same worker."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.notices, self.tool_seconds = settings, Notices(), 0.0

    @abstractmethod
    def map(
        self, job: Job[Item, Answer], items: Iterable[Item]
    ) -> Iterator[tuple[list[Item], list[Answer] | Fault]]:
        """Do the job for each item. Gives batches in any order, each with its results or its fault."""

    @abstractmethod
    def close(self) -> None: ...

    @property
    def noticed(self) -> Noticed:
        of_kind = self.notices.of_kind
        return Noticed(of_kind("unwatched"), of_kind("cut short"), of_kind("matched"), of_kind("entrance"))

    def all(self, job: Job[Item, Answer], items: Iterable[Item]) -> list[Answer]:
        """The answers in any order. A fault ends it."""
        answers = []
        for _, results in self.map(job, items):
            if isinstance(results, Fault):
                raise CannotCheckError(self.explain(results))
            answers += results
        return answers

    def one(self, job: Job[Item, Answer], item: Item) -> Answer:
        return self.all(job, [item])[0]

    def explain(self, fault: Fault) -> str:
        if fault.call is None:
            return f"the world could not be set up: {fault.reason}"
        if fault.call >= len(self.settings.world.calls):
            return f"a made-up call could not be checked: {fault.reason}"
        call = self.settings.world.calls[fault.call]
        tool = "" if call.tool == call.name else f" (tool {call.tool})"
        return f"call '{call.name}'{tool} could not be checked: {fault.reason}"

    def __exit__(self, *error: object) -> None:
        self.close()


class LocalPool(Pool):
    def __init__(self, settings: Settings, size: int, isolation: bool, stop: Event | None = None) -> None:
        """`stop` is Ctrl-C for a pool in another thread than the main one."""
        super().__init__(settings)
        self.size, self._stop = size, stop or Event()
        self._isolation, warnings = choose_isolation(settings.world, isolation)
        self.notices.add(*map(Notice, warnings))
        self.is_isolated = self._isolation is not None
        early = take_early(self._isolation, size)
        self._workers = [
            each.set_up(settings)
            for each in early + [WorkerProcess(self._isolation) for _ in range(size - len(early))]
        ]

    def map(
        self, job: Job[Item, Answer], items: Iterable[Item], size: int = 1
    ) -> Iterator[tuple[list[Item], list[Answer] | Fault]]:
        """`size` is that of the first batches; later ones are sized by how long those took."""
        rest, own = iter(items), iter(list[Item]())
        if is_own := self.for_first_worker:
            some, others = tee(rest)
            own, rest = filter(is_own, some), filterfalse(is_own, others)
        busy: dict[WorkerProcess, tuple[list[Item], float]] = {}

        def feed() -> None:
            while len(busy) < self.size:
                is_first_free = not (self._workers and self._workers[0] in busy)
                if not (batch := list(islice(own, int(is_first_free))) or list(islice(rest, size))):
                    return
                if len(busy) == len(self._workers):
                    self._workers.append(WorkerProcess(self._isolation).set_up(self.settings))
                worker = next(each for each in self._workers if each not in busy)
                busy[worker] = (batch, time.perf_counter())
                worker.start(job, batch)

        try:
            feed()
            while busy:
                for worker, answer in self._answers(list(busy)):
                    batch, started = busy.pop(worker)
                    if isinstance(answer, Fault):
                        self._dismiss(worker)
                        yield batch, answer  # before feeding, so that the caller can hold back its like
                        feed()
                    else:
                        self.tool_seconds += answer.tool_seconds
                        self.notices.add(*answer.notices)
                        size = next_batch_size(len(batch), time.perf_counter() - started)
                        feed()
                        yield batch, list(map(_reader(getattr(job, "func", job)), answer.results))
        finally:
            for worker in busy:
                self._dismiss(worker)

    def _answers(self, workers: list[WorkerProcess]) -> Iterator[tuple[WorkerProcess, Done | Fault]]:
        if self._stop.is_set():
            raise KeyboardInterrupt
        with selectors.PollSelector() as selector:
            for worker in workers:
                selector.register(worker, selectors.EVENT_READ)
            ready = [key.fileobj for key, _ in selector.select(0.1)]
        faults = {worker: worker.check() for worker in workers if worker not in ready}
        for worker in workers:
            if answer := worker.finish() if worker in ready else faults[worker]:
                yield worker, answer

    def _dismiss(self, worker: WorkerProcess) -> None:
        if worker in self._workers:
            self._workers.remove(worker)
            worker.wait()

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()
        while self._workers:
            self._workers.pop().wait()
