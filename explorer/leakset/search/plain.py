"""The plain sweep: every session, one after another, from the pristine world."""

from collections.abc import Iterable, Iterator

from leakset.ledger import Session, all_sessions
from leakset.workers import jobs
from leakset.workers.pool import Pool
from leakset.workers.process import Fault
from leakset.workers.worker import Job
from leakset_world.errors import CannotCheckError
from leakset_world.trace import load_trace


def run_sessions(
    pool: Pool, job: Job, sessions: Iterable[Session], faults: dict[int, str]
) -> Iterator[list[tuple[Session, str]]]:
    """Give batches of sessions with their traces.

    A call that hangs or crashes is entered in `faults` and not made again, since each try could
    cost a timeout. The sessions without it still run, so that their leaks are found.
    """
    while True:
        again: list[Session] = []
        for batch, traces in pool.map(job, (each for each in sessions if faults.keys().isdisjoint(each))):
            if not isinstance(traces, Fault):
                yield list(zip(batch, traces, strict=True))
            elif traces.call is None:
                raise CannotCheckError(pool.explain(traces))
            else:
                faults.setdefault(traces.call, pool.explain(traces))
                again += batch
        if not again:
            return
        sessions = again


def never_succeed(pool: Pool, calls: Iterable[int], depth: int, faults: dict[int, str]) -> set[int]:
    """Those of `calls` that fail in every session even with the guard taken away."""
    failing, width = set(calls), len(pool.orders.world.calls)
    sessions = (each for each in all_sessions(width, depth) if each[-1] in failing)
    for results in run_sessions(pool, jobs.run_unguarded, sessions, faults):
        failing -= {session[-1] for session, text in results if load_trace(text)[-1].status == "ok"}
    return failing
