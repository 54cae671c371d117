"""Choose the findings whose calls a sweep can afford."""

from collections.abc import Hashable
from typing import NamedTuple

from leakset.analysis.groups import grouped
from leakset.records.finding import Finding
from leakset.records.run import Run
from leakset.records.sessions import session_count

MOST_SESSIONS = 50_000
_QUICK_SESSIONS = 5_000


class Choice(NamedTuple):
    calls: frozenset[str] = frozenset()
    depth: int = 0

    def adding(self, finding: Finding) -> "Choice":
        return Choice(self.calls.union(finding.calls), max(self.depth, len(finding.calls)))

    def holds(self, finding: Finding) -> bool:
        return len(finding.calls) <= self.depth and self.calls.issuperset(finding.calls)

    @property
    def sessions(self) -> int:
        return session_count(len(self.calls), self.depth)


def choose(run: Run, findings: list[Finding]) -> Choice:
    """First a route for each secret and outlet, then for each source and way out, then any that cost little."""
    groups, detours = grouped(run, findings)
    routes = [pair for group in groups for pair in zip(group.findings, group.sources, strict=True)]
    leaks: list[set[Hashable]] = [{(each.secret, each.outlet)} for each, _ in routes]
    ends: list[set[Hashable]] = [{source, (each.tools[-1], each.outlet)} for each, source in routes]
    choice = Choice()
    for needs in (leaks, ends):
        choice = _covering(choice, [(each, need) for (each, _), need in zip(routes, needs, strict=True)])
    for each in [*sorted((each for each, _ in routes), key=lambda each: len(each.steps)), *detours]:
        if choice.adding(each).sessions <= _QUICK_SESSIONS:
            choice = choice.adding(each)
    return choice


def _covering(choice: Choice, offers: list[tuple[Finding, set[Hashable]]]) -> Choice:
    """Greedily: the route that makes the sweep grow least, and of those the one that meets most needs."""
    while True:
        met = {need for each, needs in offers if choice.holds(each) for need in needs}
        if not (offers := [(each, needs - met) for each, needs in offers if needs - met]):
            return choice
        best, _ = min(offers, key=lambda offer: (choice.adding(offer[0]).sessions, -len(offer[1])))
        if choice.calls and choice.adding(best).sessions > MOST_SESSIONS:
            return choice
        choice = choice.adding(best)
