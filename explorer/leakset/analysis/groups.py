"""Many findings of a guided run as a few groups of sources × ways out: the worst first, then the least expected."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from itertools import combinations, groupby
from typing import Literal, NamedTuple, get_args

from leakset.analysis.minimal import is_subsequence
from leakset.records.finding import Finding
from leakset.records.run import Run
from leakset_base.calls.trace import HIDDEN

MOST_GROUPS = 10
_MADE_UP = ".example"
"""How the hosts end that a search makes up as a stranger's."""
Kind = Literal["unseen", "stored", "read_only", "direct", "mixed"]
Tools = tuple[str, ...]


class Group(NamedTuple):
    """Each finding joins one of the sources to one of the ways out. Not every such pair need leak."""

    kind: Kind
    findings: list[Finding]
    """All of one severity, the plainest example first."""
    sources: list[str]
    """For each finding, the tool that got at the secret."""

    @property
    def example(self) -> Finding:
        return self.findings[0]


def _weight(finding: Finding) -> tuple[int, ...]:
    """Within a severity: first what was really run, then what no argument asked for, then what a stranger got."""
    is_elsewhere = finding.host.endswith(_MADE_UP)
    return finding.rank, bool(finding.declared_tools), finding.outlet != HIDDEN, not is_elsewhere


def worst_first(finding: Finding) -> tuple[int, ...]:
    """To sort by. Among equals, the shortest and plainest."""
    return *_weight(finding), len(finding.steps), len(finding.chain)


def holds_another(tools: Tools, others: Collection[Tools]) -> bool:
    """Whether a proper subsequence of the tools is among the others."""
    if 2 ** len(tools) > len(others):
        return any(len(each) < len(tools) and is_subsequence(each, tools) for each in others)
    return any(part in others for size in range(1, len(tools)) for part in combinations(tools, size))


def split_detours(findings: Sequence[Finding]) -> tuple[list[Finding], list[Finding]]:
    """The rest, and the detours: those whose tools hold a shorter route's, for the same secret and outlet.

    A rule on the shorter route's tools stops a detour too, so detours are only counted. A route that is
    worse than the shorter one is none.
    """
    routes: dict[tuple[str, str, int], set[Tools]] = defaultdict(set)
    ranks = {each.rank for each in findings}
    for each in findings:
        for rank in [rank for rank in ranks if rank >= each.rank]:
            routes[each.secret, each.outlet, rank].add(each.known_by)
    parts: tuple[list[Finding], list[Finding]] = ([], [])
    for each in findings:
        parts[holds_another(each.known_by, routes[each.secret, each.outlet, each.rank])].append(each)
    return parts


def grouped(
    run: Run, findings: Sequence[Finding], most: int = MOST_GROUPS
) -> tuple[list[Group], list[Finding]]:
    """The groups, and the detours. Every finding is a detour, or in exactly one of at most `most` groups.

    Each severity has one at least, and a worse one has more of the rest.
    """
    rest, detours = split_detours(findings)
    read_only = {each.name for each in run.footprints if each.read_only}
    reads = {(each.name, place) for each in run.footprints for place in each.reads}

    def source(finding: Finding) -> str:
        place = f"secret:{finding.secret}"
        shows = (each.tool for each in finding.steps if finding.secret in each.shown)
        takes = (tool for tool in finding.tools if (tool, place) in reads)
        return next(shows, None) or next(takes, finding.tools[0])

    bands = [
        {
            _kind(each[0], read_only): _by_way_out(each, source)
            for each in _split(band, lambda e: _kind(e, read_only))
        }
        for _, band in groupby(sorted(rest, key=lambda each: each.rank), lambda each: each.rank)
    ]
    sizes = [sum(map(len, band.values())) for band in bands]
    turns = sorted((turn * (n + 1), n) for n, size in enumerate(sizes) for turn in range(size))
    rooms, groups = Counter(n for _, n in turns[: max(most, len(bands))]), []
    for n, band in enumerate(bands):
        for kind, members in _fitted(band, rooms[n]):
            members.sort(key=lambda each: (worst_first(each), each.tools, each.secret, each.outlet))
            groups.append(Group(kind, members, list(map(source, members))))
    return groups, detours


def _fitted(by_kind: dict[Kind, list[list[Finding]]], room: int) -> list[tuple[Kind, list[Finding]]]:
    """The kinds take turns at the room. Where that leaves each only one group, the ways out tell more."""
    if len(by_kind) > 1 and room < min(2 * len(by_kind), sum(map(len, by_kind.values()))):
        by_kind = {"mixed": [each for groups in by_kind.values() for each in groups]}
    ordered = [kind for kind in get_args(Kind) if kind in by_kind]
    shares = Counter([kind for turn in range(room) for kind in ordered if turn < len(by_kind[kind])][:room])
    return [
        (kind, members)
        for kind in ordered
        for members in sorted(_at_most(shares[kind], by_kind[kind]), key=lambda each: min(map(_weight, each)))
    ]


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
    ways = _split((each for group in groups for each in group), _server_or_outlet)
    rest = [each for group in ways[room - 1 :] for each in group]
    return [*ways[: room - 1], *([rest] if rest else [])]


def _server_or_outlet(finding: Finding) -> str:
    """The one by which it leaves."""
    return finding.tools[-1].rpartition(".")[0] or finding.outlet
