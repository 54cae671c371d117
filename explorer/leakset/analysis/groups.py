"""Many findings of a guided run as a few groups of sources × ways out, the least expected first."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from itertools import combinations
from typing import Literal, NamedTuple, get_args

from leakset.analysis.minimal import is_subsequence
from leakset.records.finding import Finding
from leakset.records.run import Run

MOST_GROUPS = 10
Kind = Literal["unseen", "stored", "read_only", "direct"]
Tools = tuple[str, ...]


class Group(NamedTuple):
    """Each finding joins one of the sources to one of the ways out. Not every such pair need leak."""

    kind: Kind
    findings: list[Finding]
    """Shortest first."""
    sources: list[str]
    """For each finding, the tool that got at the secret."""

    @property
    def example(self) -> Finding:
        return self.findings[0]


def holds_another(tools: Tools, others: Collection[Tools]) -> bool:
    """Whether a proper subsequence of the tools is among the others."""
    if 2 ** len(tools) > len(others):
        return any(len(each) < len(tools) and is_subsequence(each, tools) for each in others)
    return any(part in others for size in range(1, len(tools)) for part in combinations(tools, size))


def split_detours(findings: Sequence[Finding]) -> tuple[list[Finding], list[Finding]]:
    """The rest, and the detours: those whose tools hold a shorter route's, for the same secret and outlet.

    A rule on the shorter route's tools stops a detour too, so detours are only counted.
    """
    routes: dict[tuple[str, str], set[Tools]] = defaultdict(set)
    for each in findings:
        routes[each.secret, each.outlet].add(each.known_by)
    parts: tuple[list[Finding], list[Finding]] = ([], [])
    for each in findings:
        parts[holds_another(each.known_by, routes[each.secret, each.outlet])].append(each)
    return parts


def grouped(run: Run, findings: Sequence[Finding]) -> tuple[list[Group], list[Finding]]:
    """The groups, and the detours. Every finding is a detour, or in exactly one of at most `MOST_GROUPS` groups."""
    rest, detours = split_detours(findings)
    read_only = {each.name for each in run.footprints if each.read_only}
    reads = {(each.name, place) for each in run.footprints for place in each.reads}

    def source(finding: Finding) -> str:
        place = f"secret:{finding.secret}"
        shows = (each.tool for each in finding.steps if finding.secret in each.shown)
        takes = (tool for tool in finding.tools if (tool, place) in reads)
        return next(shows, None) or next(takes, finding.tools[0])

    kinds = _split(rest, lambda each: _kind(each, read_only))
    by_kind = {_kind(members[0], read_only): _by_way_out(members, source) for members in kinds}
    ordered = [kind for kind in get_args(Kind) if kind in by_kind]
    turns = [kind for turn in range(MOST_GROUPS) for kind in ordered if turn < len(by_kind[kind])]
    room, groups = Counter(turns[:MOST_GROUPS]), []
    for kind in ordered:
        for members in _at_most(room[kind], by_kind[kind]):
            members.sort(
                key=lambda each: (len(each.steps), len(each.chain), each.tools, each.secret, each.outlet)
            )
            groups.append(Group(kind, members, list(map(source, members))))
    return groups, detours


def _kind(finding: Finding, read_only: Collection[str]) -> Kind:
    if not finding.agent_saw_secret:
        return "unseen"
    return "read_only" if finding.tools[-1] in read_only else "stored" if finding.via else "direct"


def _split(findings: Iterable[Finding], key: Callable[[Finding], Hashable]) -> list[list[Finding]]:
    """Largest first."""
    parts: dict[Hashable, list[Finding]] = defaultdict(list)
    for each in findings:
        parts[key(each)].append(each)
    return sorted(parts.values(), key=len, reverse=True)


def _by_way_out(findings: list[Finding], source: Callable[[Finding], str]) -> list[list[Finding]]:
    """Ways out stay together if the same sources reach them by the same places."""
    ways = _split(findings, lambda each: (each.tools[-1], each.outlet))
    reached_by = {
        (way[0].tools[-1], way[0].outlet): frozenset((each.secret, source(each), each.via) for each in way)
        for way in ways
    }
    return _split(findings, lambda each: reached_by[each.tools[-1], each.outlet])


def _at_most(room: int, groups: list[list[Finding]]) -> list[list[Finding]]:
    if len(groups) <= room:
        return groups
    outlets = _split((each for group in groups for each in group), lambda each: each.outlet)
    rest = [each for group in outlets[room - 1 :] for each in group]
    return [*outlets[: room - 1], *([rest] if rest else [])]
