"""Make sure that a sweep's verdicts do not come from state that outlived a session."""

import random
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from leakset.analysis.diagram import verdict_of
from leakset.finding import Finding
from leakset.ledger import Ledger, Session, session_number
from leakset.run import Run
from leakset.search.plain import run_sessions
from leakset.workers import jobs
from leakset.workers.pool import Pool
from leakset.workers.process import Fault
from leakset_world.trace import Trace, load_trace
from leakset_world.world import Call, World

RANDOM_SAMPLE = 4


def outcomes(trace: Trace) -> list[object]:
    """What must be equal, call by call, between two runs of a session.

    Only an outlet's first change counts: writing the time twice in one second changes nothing.
    """
    leaked: frozenset[tuple[str, str]] = frozenset()
    written: frozenset[str] = frozenset()
    result: list[object] = []
    for step in trace:
        leaked |= {leak[:2] for leak in step.leaks if leak.kind == "recovered"}
        written = written.union(step.wrote)
        result.append((step.status, step.shown, written, leaked))
    return result


def disagreement(world: World, session: Session, one: Trace, other: Trace) -> dict[int, str]:
    """The first call at which two runs of a session differ, with a message; or nothing."""
    for position, (first, second) in enumerate(zip(outcomes(one), outcomes(other), strict=False)):
        if first != second and "refused" not in (one[position].status, other[position].status):
            calls = [world.calls[index] for index in session[: position + 1]]
            route = " → ".join(call.name for call in calls)
            problem = f"call '{calls[-1].name}' had different outcomes in two runs of {route}"
            return {session[position]: f"{problem}: {_likely_cause(world, calls)}"}
    return {}


def _likely_cause(world: World, calls: list[Call]) -> str:
    live = [server.name for call in calls if (server := world.server_of(call)) and not server.restart]
    if not live:
        return "a tool depends on chance, or on state outside the sandbox"
    last = world.server_of(calls[-1])
    suspects = [last.name] if last and not last.restart else sorted(set(live))
    tables = " or ".join(f"[servers.{name}]" for name in suspects)
    names = " or ".join(map(repr, suspects))
    return f"server {names} may keep state between sessions; set restart = true under {tables}"


def inconsistencies(world: World, ledger: Ledger) -> dict[int, str]:
    """Each session repeats a shorter one before its last call, which checks every session for free."""
    problems: dict[int, str] = {}
    compared: set[tuple[int, int]] = set()
    for session, place in ledger.places():
        shorter = ledger.slots[session_number(ledger.width, session[:-1])]
        if place and shorter and (place, shorter) not in compared:
            compared.add((place, shorter))
            problems = disagreement(world, session, ledger.traces[shorter], ledger.traces[place]) | problems
    return problems


def residue(pool: Pool, ledger: Ledger, calls: Iterable[int]) -> dict[int, str]:
    """Make each call once more on the processes that served the sweep, which should not show."""
    problems: dict[int, str] = {}
    for results in run_sessions(pool, jobs.run, [(call,) for call in calls], problems):
        for session, text in results:
            problems |= disagreement(pool.orders.world, session, ledger[session], load_trace(text))
    return problems


def clean_sample(ledger: Ledger, seed: str) -> dict[Session, Trace]:
    """For each call, a clean session that makes it once a secret has been shown; and a few at random."""
    verdicts = [verdict_of(trace) for trace in ledger.traces]
    armed = [any(step.shown for step in trace[:-1]) for trace in ledger.traces]
    best: dict[int, tuple[bool, Session]] = {}
    chance, picked, count = random.Random(seed), list[Session](), 0
    for session, place in ledger.places():
        if not place or verdicts[place].first_leak or ledger.traces[place][-1].status == "refused":
            continue
        if session[-1] not in best or armed[place] > best[session[-1]][0]:
            best[session[-1]] = (armed[place], session)
        count += 1
        if len(picked) < RANDOM_SAMPLE:
            picked.append(session)
        elif chance.random() * count < RANDOM_SAMPLE:
            picked[chance.randrange(RANDOM_SAMPLE)] = session
    return {session: ledger[session] for session in [*(session for _, session in best.values()), *picked]}


def session_of(run: Run, finding: Finding) -> Session:
    names = [call.name for call in run.calls]
    return tuple(map(names.index, finding.calls))


def confirm(pool: Pool, run: Run, expected: Mapping[Session, Trace]) -> tuple[Run, dict[int, str]]:
    """Run sessions again on fresh processes. Gives the run with its findings' evidence, and problems."""
    problems: dict[int, str] = {}
    witnessed: dict[Session, Any] = {}
    for session, answer in _witness(pool, list(expected)):
        if isinstance(answer, Fault):
            problems.setdefault(-1 if answer.call is None else answer.call, pool.explain(answer))
        else:
            witnessed[session] = answer
    for session in [session for session in expected if session in witnessed]:
        again = load_trace(witnessed[session]["trace"])
        problems = disagreement(pool.orders.world, session, expected[session], again) | problems
    minimal = tuple(with_evidence(each, witnessed.get(session_of(run, each))) for each in run.minimal)
    return replace(run, minimal=minimal), problems


def _witness(pool: Pool, sessions: list[Session]) -> Iterator[tuple[Session, Any]]:
    for batch, answers in pool.map(jobs.witness, sessions):
        yield from zip(batch, [answers] * len(batch) if isinstance(answers, Fault) else answers, strict=True)


def with_evidence(finding: Finding, witnessed: Any) -> Finding:
    if witnessed is None:
        return finding
    details = zip(finding.steps, witnessed["details"], strict=True)
    finding = replace(
        finding, steps=tuple(replace(step, args=args, result=text) for step, (args, text) in details)
    )
    for secret, outlet, place, evidence in witnessed["evidence"]:
        if (secret, outlet) == (finding.secret, finding.outlet):
            return replace(finding, place=place, evidence=evidence)
    return finding
