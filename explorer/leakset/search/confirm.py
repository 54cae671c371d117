"""Make sure that a sweep's verdicts do not come from state that outlived a session."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache
from itertools import islice, takewhile

from leakset.records.answers import Confirmation
from leakset.records.finding import Finding
from leakset.records.run import Run
from leakset.records.sessions import Session, all_sessions
from leakset.search.model import Model, in_order
from leakset_base.calls.trace import Trace, has_dependence, load_trace
from leakset_base.text import route

RANDOM_SAMPLE = 4


@lru_cache(4096)
def _outcomes(trace: Trace) -> list[object]:
    """What must be equal, call by call, between two runs of a session.

    Only an outlet's first change counts: writing the time twice in one second changes nothing.
    """
    leaked: frozenset[tuple[str, str]] = frozenset()
    written: frozenset[str] = frozenset()
    result: list[object] = []
    for step in trace:
        leaked = leaked.union(leak[:2] for leak in step.leaks)
        written = written.union(step.wrote)
        result.append((step.status, step.shown, written, leaked))
    return result


def first_difference(one: Trace, other: Trace) -> int | None:
    """The position of the first call at which two runs of a session differ, as far as both go."""
    pairs = zip(_outcomes(one), _outcomes(other), strict=False)
    return next((position for position, (first, second) in enumerate(pairs) if first != second), None)


def disagreement(model: Model, session: Session, one: Trace, other: Trace) -> dict[int, str]:
    """The call at which two runs of a session differ, with a message; or nothing."""
    position = first_difference(one, other)
    if position is None:
        return {}
    names = [model.calls[index].name for index in session[: position + 1]]
    problem = f"call '{names[-1]}' had different outcomes in two runs of {route(names)}"
    suspicions = [model.tool_of(call).suspicion for call in session[: position + 1]]
    cause = suspicions[-1] or "; or ".join(sorted(set(suspicions) - {""}))
    cause = cause or "a tool depends on chance, or on state outside the sandbox"
    return {session[position]: f"{problem}: {cause}"}


def running_on(model: Model) -> list[int]:
    """The calls whose process may work on after a session. Others start afresh, and end, with each anyway."""
    return [call for call in range(len(model.calls)) if model.tool_of(call).runs_on]


def session_of(run: Run, finding: Finding) -> Session:
    names = [call.name for call in run.calls]
    return tuple(map(names.index, finding.calls))


def confirm(
    model: Model, run: Run, expected: Callable[[Session], Trace], sample: Iterable[Session]
) -> tuple[Run, dict[int, str]]:
    """Run the findings and a sample again on fresh processes. Gives the run with evidence, and problems."""
    findings = [session_of(run, each) for each in run.minimal]
    sessions = dict.fromkeys([*findings, *sample])
    as_twins = [each for each in sessions if run.twin or has_dependence(expected(each))]
    confirmed = in_order(model.confirm(as_twins, twin=True))
    confirmed |= in_order(model.confirm(sorted(sessions.keys() - as_twins), twin=False))
    problems: dict[int, str] = {}
    for session, answer in confirmed.items():
        problems = disagreement(model, session, expected(session), load_trace(answer.trace)) | problems
    minimal = tuple(map(with_evidence, run.minimal, map(confirmed.get, findings)))
    return replace(run, minimal=minimal), problems


def judged_unguarded(model: Model, run: Run, most_sessions: int | None) -> Run:
    """Keep as never succeeding the calls that fail without the guard, which may rightly refuse one or what it needs."""
    failing = {index for index, call in enumerate(run.calls) if call.name in run.coverage.never_succeeded}
    if run.policy is None or not failing:
        return run
    every = takewhile(lambda _: failing, islice(all_sessions(len(run.calls), run.depth), most_sessions))
    for results in model.run((each for each in every if each[-1] in failing), guarded=False):
        failing -= {session[-1] for session, text in results if load_trace(text)[-1].status == "ok"}
    names = tuple(run.calls[index].name for index in sorted(failing))
    return replace(run, coverage=replace(run.coverage, never_succeeded=names))


def with_evidence(finding: Finding, confirmed: Confirmation | None) -> Finding:
    if confirmed is None:
        return finding
    details = zip(finding.steps, confirmed.calls, strict=True)
    steps = tuple(replace(step, args=args, result=text) for step, (args, text) in details)
    finding = replace(finding, steps=steps, canary=confirmed.canaries[finding.secret])
    for secret, outlet, place, evidence, host in confirmed.evidence:
        if (secret, outlet) == (finding.secret, finding.outlet):
            return replace(finding, place=place, evidence=evidence, host=host)
    return finding
