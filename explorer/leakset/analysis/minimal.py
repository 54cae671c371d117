"""Reduce leaking sessions to the minimal ones.

Adding a call can also remove a leak, so no session's verdict is inferred from a subsequence.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import TypeVar

from leakset.records.finding import Finding, finding_of
from leakset.records.sessions import Session, SessionTable
from leakset_base.calls.call import Call
from leakset_base.calls.trace import leaks_of

Item = TypeVar("Item")


def is_subsequence(short: Iterable[object], long: Iterable[object]) -> bool:
    rest = iter(long)
    return all(item in rest for item in short)


def subsequences(items: Sequence[Item], shortest: int, longest: int) -> list[tuple[Item, ...]]:
    """Shortest first. Where none can be as long as `shortest`, the longest that there are."""
    longest = min(longest, len(items))
    return [each for size in range(min(shortest, longest), longest + 1) for each in combinations(items, size)]


def minimal_leaks(table: SessionTable, calls: Sequence[Call]) -> tuple[Finding, ...]:
    """The findings, shortest first.

    If any proper subsequence has the same leak, so does a minimal one inside it. Sessions come
    shortest first, so each need only be held against the minimal ones found so far.
    """
    leaks = [sorted(leaks_of(trace)) for trace in table.traces]
    known: dict[tuple[str, str], list[Session]] = defaultdict(list)
    findings = []
    for session, trace_id in table.sessions():
        for leak in leaks[trace_id]:
            if not any(is_subsequence(shorter, session) for shorter in known[leak]):
                known[leak].append(session)
                trace = table.traces[trace_id]
                findings.append(finding_of([calls[index] for index in session[: len(trace)]], trace, *leak))
    return tuple(findings)


def group_reorderings(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Findings that differ only in the order of their calls, together."""
    groups: dict[object, list[Finding]] = defaultdict(list)
    for finding in findings:
        groups[finding.secret, finding.outlet, finding.kind, finding.severity, *sorted(finding.calls)].append(
            finding
        )
    return list(groups.values())
