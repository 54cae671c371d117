"""Try each call of a world on one worker."""

import time
from dataclasses import asdict, dataclass, replace
from typing import Any

from leakset.records.run import JSON_FORMAT
from leakset.records.sessions import session_count
from leakset.workers import jobs
from leakset.workers.pool import LocalPool, Pool
from leakset.workers.settings import new_settings
from leakset_base.calls.call import ToolInfo, unusable
from leakset_base.errors import CannotCheckError
from leakset_base.machine import usable_cores
from leakset_world.spec.world import World, never_matched


@dataclass(frozen=True)
class CallTrial:
    name: str
    ok: bool
    message: str
    """The start of its result, or why it failed."""
    after: tuple[str, ...] = ()
    """The calls that had to come first for it to succeed."""
    seconds: float = 0.0
    declared: bool = False
    """Whether its tool is declared, and so was not run."""


@dataclass(frozen=True)
class Diagnosis:
    tools: tuple[str, ...]
    unused_tools: tuple[str, ...]
    calls: tuple[CallTrial, ...]
    problems: tuple[str, ...]
    warnings: tuple[str, ...]
    isolated: bool
    depth: int
    sessions: int
    estimated_seconds: float | None
    declared_tools: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return {"format": JSON_FORMAT, "complete": not self.problems, **asdict(self)}


def list_tools(world: World, isolation: bool) -> tuple[list[ToolInfo], tuple[str, ...]]:
    """The tools of a world that need not have calls, outlets or secrets yet, and any warnings."""
    with LocalPool(new_settings(world), 1, isolation) as pool:
        return pool.one(jobs.list_tools, None), pool.notices.warnings


def diagnose(world: World, isolation: bool, depth: int = 3) -> Diagnosis:
    width, trials, estimate = len(world.calls), [], None
    offers: list[ToolInfo] = []
    declared = tuple(each.name for each in world.declared_tools)
    sessions = session_count(width, depth)
    with LocalPool(new_settings(world), 1, isolation) as pool:
        try:
            started = time.perf_counter()
            prepared = pool.one(jobs.prepare, False)
            start_up = time.perf_counter() - started
        except CannotCheckError as error:
            problems = [str(error)]
        else:
            offers = prepared.tools
            trials = [
                replace(_try_call(pool, index), declared=call.tool in declared)
                for index, call in enumerate(world.calls)
            ]
            problems = [
                *prepared.failed_controls,
                *(f"call '{each.name}': {each.message}" for each in trials if not each.ok),
            ]
            reset = pool.one(jobs.time_session, ())[2]
            each_call = sum(length * width ** (length - 1) for length in range(1, depth + 1))
            work = sessions * reset + each_call * sum(max(0, each.seconds - reset) for each in trials)
            # Confirming restarts the servers of one session for each call, and of a few more.
            confirming = (width + 4) * start_up / 2 if any(each.runs_on for each in offers) else 0
            estimate = start_up + (work + confirming) / usable_cores()
    tools = tuple(each.name for each in offers)
    uncovered = [f"not covered: {each}" for each in unusable(offers, {call.tool for call in world.calls})]
    unused = tuple(tool for tool in tools if all(call.tool != tool for call in world.calls))
    return Diagnosis(
        tools,
        unused,
        tuple(trials),
        tuple(problems),
        (
            *pool.notices.warnings,
            *uncovered,
            *(f"not watched: {each}" for each in pool.noticed.unwatched),
            *pool.noticed.cut_short,
            *never_matched(
                [each.name for each in world.replies if offers and each.name not in pool.noticed.matched]
            ),
        ),
        pool.is_isolated,
        depth,
        sessions,
        estimate,
        declared,
    )


def _try_call(pool: Pool, index: int) -> CallTrial:
    """Alone, and if that fails, after each call in turn, and then after all calls that precede it."""
    calls = pool.settings.world.calls
    try:
        pool.one(jobs.time_session, (index,))  # a first call is often much slower than the rest
        ok, message, seconds = pool.one(jobs.time_session, (index,))
    except CannotCheckError as error:
        return CallTrial(calls[index].name, False, str(error))
    for before in [] if ok else [*((other,) for other in range(len(calls))), tuple(range(index))]:
        try:
            worked, text, _ = pool.one(jobs.time_session, (*before, index))
        except CannotCheckError:
            continue  # the call at fault is named in its own trial
        if worked:
            return CallTrial(
                calls[index].name, True, text, tuple(calls[each].name for each in before), seconds
            )
    return CallTrial(calls[index].name, ok, message, (), seconds)
