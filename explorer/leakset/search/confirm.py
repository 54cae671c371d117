"""Make sure that a sweep's verdicts do not come from state that outlived a session."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache
from itertools import combinations, islice, takewhile

from leakset.analysis.minimal import is_subsequence
from leakset.records.answers import Confirmation
from leakset.records.finding import Finding, finding_of
from leakset.records.run import Run
from leakset.records.sessions import Session, all_sessions
from leakset.search.model import Model, shortest_first
from leakset_base.calls.templates import passes_results
from leakset_base.calls.trace import Trace, has_dependence, leaks_of, load_trace
from leakset_base.text import route

RANDOM_SAMPLE = 4

_Outcome = tuple[str, tuple[str, ...], frozenset[str], frozenset[tuple[str, str]]]


@lru_cache(4096)
def _outcomes(trace: Trace) -> list[_Outcome]:
    """What must be equal, call by call, between two runs of a session.

    Only an outlet's first change counts: writing the time twice in one second changes nothing.
    """
    leaked: frozenset[tuple[str, str]] = frozenset()
    written: frozenset[str] = frozenset()
    result: list[_Outcome] = []
    for step in trace:
        leaked = leaked.union(leak[:2] for leak in step.leaks)
        written = written.union(step.wrote)
        result.append((step.status, step.shown, written, leaked))
    return result


def first_difference(one: Trace, other: Trace) -> int | None:
    """The position of the first call at which two runs of a session differ, as far as both go."""
    pairs = zip(_outcomes(one), _outcomes(other), strict=False)
    return next((position for position, (first, second) in enumerate(pairs) if first != second), None)


def _has_more_at_end(ended: Trace, other: Trace) -> bool:
    """Whether all that sets its last step apart could be work that was put off until the session ended."""
    ours, theirs = _outcomes(ended)[-1], _outcomes(other)[len(ended) - 1]
    return ours[:2] == theirs[:2] and ours[2] >= theirs[2] and ours[3] >= theirs[3]


def disagreement(
    model: Model, session: Session, one: Trace, other: Trace, has_ended: bool = True
) -> dict[int, str]:
    """The call at which two runs of a session differ, with a message; or nothing.

    The other run may have gone on to further calls, or not have been ended.
    """
    position = first_difference(one, other)
    if position is None:
        return {}
    is_shared = all(model.tool_of(call).suspicion for call in session[: position + 1])
    is_open = position == len(one) - 1 and (len(other) > len(one) or not has_ended)
    if is_open and _has_more_at_end(one, other) and not is_shared:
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


def _confirmed(
    model: Model, sessions: Iterable[Session], twin: bool = False, is_thorough: bool = False
) -> dict[Session, Confirmation]:
    ordered = sorted(sessions, key=shortest_first)
    answers = zip(ordered, model.confirm(ordered, twin, is_thorough=is_thorough), strict=True)
    return {session: answer for session, answer in answers if isinstance(answer, Confirmation)}


def confirm(
    model: Model, run: Run, expected: Callable[[Session], Trace], sample: Iterable[Session]
) -> tuple[Run, dict[int, str]]:
    """Run the findings and a sample again on fresh processes. Gives the run with evidence, and problems."""
    findings = [session_of(run, each) for each in run.minimal]
    sessions = dict.fromkeys([*findings, *sample])
    as_twins = [each for each in sessions if run.twin or has_dependence(expected(each))]
    confirmed = _confirmed(model, as_twins, twin=True) | _confirmed(model, sessions.keys() - as_twins)
    problems: dict[int, str] = {}
    for session, answer in confirmed.items():
        trace, known = load_trace(answer.trace), expected(session)
        has_ended = run.method.ends_sessions or bool(leaks_of(trace).keys() - leaks_of(known).keys())
        problems = disagreement(model, session, trace, known, has_ended) | problems
    minimal = tuple(map(with_evidence, run.minimal, map(confirmed.get, findings)))
    run = replace(run, minimal=minimal)
    if run.min_severity == "high" and not run.failing:
        run = _with_other_hosts(model, run)
    return (
        _with_late_leaks(model, run, expected, problems) if problems or not run.failing else (run, problems)
    )


def _with_other_hosts(model: Model, run: Run) -> Run:
    """One more call may point a leak at a stranger. That session holds the leak's, so it is not minimal."""
    milder = {
        (each.calls[-1], each.outlet): each
        for each in sorted(run.minimal, key=lambda each: -len(each.steps))
        if each.severity == "medium" and len(each.steps) < run.depth
    }
    for finding in milder.values():
        *first, last = session_of(run, finding)
        sessions = [(*first, n, last) for n, call in enumerate(run.calls) if call.args]
        for session, answer in _confirmed(model, sessions, finding.kind == "dependent").items():
            trace, leak = load_trace(answer.trace), (finding.secret, finding.outlet)
            if leaks_of(trace).get(leak, (0,))[0] == len(session):
                longer = with_evidence(finding_of([run.calls[n] for n in session], trace, *leak), answer)
                is_only_named = longer.host == finding.host and finding.host in str(
                    run.calls[session[-2]].args
                )
                if longer.severity == "high" and not (finding.host and is_only_named):
                    run = replace(run, minimal=(*run.minimal, longer))
    return run


def _with_late_leaks(
    model: Model, run: Run, expected: Callable[[Session], Trace], problems: dict[int, str]
) -> tuple[Run, dict[int, str]]:
    """Hand each call a secret, and take a long look. A leak that only this shows is in no session's trace."""
    width, earlier = len(run.calls), all_sessions(len(run.calls), min(2, run.depth - 1))
    reader = next((e for e in earlier if len(trace := expected(e)) == len(e) and trace[-1].shown), ())
    sessions = [(*reader, n) if passes_results(run.calls[n].args) else (n,) for n in range(width)]
    answers = _confirmed(model, sessions, is_thorough=True)
    parts = {
        part
        for session, answer in answers.items()
        if leaks_of(load_trace(answer.trace)).keys() - leaks_of(expected(session)).keys()
        for size in range(1, len(session))
        for part in combinations(session, size)
    }
    answers |= _confirmed(model, parts - answers.keys(), is_thorough=True)
    for session in sorted(answers, key=shortest_first):
        answer = answers[session]
        trace, calls = load_trace(answer.trace), [run.calls[n] for n in session]
        for (secret, outlet), (length, _) in leaks_of(trace).items():
            known = [session_of(run, e) for e in run.minimal if (e.secret, e.outlet) == (secret, outlet)]
            if length == len(session) and not any(is_subsequence(each, session) for each in known):
                finding = with_evidence(finding_of(calls, trace, secret, outlet), answer)
                run = replace(run, minimal=(*run.minimal, finding))
                problem = (
                    f"secret '{secret}' reaches outlet '{outlet}' by {route(finding.calls)} only on fresh processes, "
                    "after a wait or more such calls. The counts and a suggested policy lack that leak"
                )
                problems = {session[-1]: problem} | problems
    return run, problems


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
    for secret, outlet, place, evidence, host, severity, why in confirmed.evidence:
        if (secret, outlet) == (finding.secret, finding.outlet):
            return replace(finding, place=place, evidence=evidence, host=host, severity=severity, why=why)
    return finding
