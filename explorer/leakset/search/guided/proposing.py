"""The routes that the flow graph suggests. None is a finding until it has been run."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from leakset.analysis.minimal import is_subsequence
from leakset.calls.moves import Moves, tools_of, with_needs
from leakset.search.guided.flows import Flows, Node

_ALTERNATIVES = 3
"""How many routes are kept for one sequence of tools, in case the first fails."""
_MOST_PARTIAL = 20_000

Key = tuple[str, str, tuple[str, ...]]
"""A secret, an outlet and a sequence of tools."""


class Route(NamedTuple):
    secret: str
    outlet: str
    moves: Moves

    @property
    def key(self) -> Key:
        return self.secret, self.outlet, tools_of(self.moves)


class Covered:
    """Sequences of tools under some key, to ask whether one of them is a proper part of another."""

    def __init__(self) -> None:
        self._by_last: dict[object, set[tuple[str, ...]]] = defaultdict(set)

    def add(self, key: object, tools: tuple[str, ...]) -> None:
        self._by_last[key, tools[-1]].add(tools)

    def has_part_of(self, key: object, tools: tuple[str, ...]) -> bool:
        return any(
            len(each) < len(tools) and is_subsequence(each, tools)
            for last in set(tools)
            for each in self._by_last.get((key, last), ())
        )


def propose(
    flows: Flows, secret: str, longest: int, admit: Callable[[Moves], Moves | None], detours: bool
) -> Iterator[Route]:
    """Shortest first. Without `detours`, no route goes on from a node that a part of its tools reaches.

    `admit` gives a form of a session that the policy lets through, if there is one.
    """
    useful, start = flows.leading_to_outlets(), Node("secret", secret)
    hops = {node: [each for each in flows.hops(node) if each[0] in useful] for node in useful}
    by_length: dict[int, list[tuple[Node, Moves, frozenset[Node]]]] = defaultdict(list)
    by_length[0] = [(start, (), frozenset([start]))] if start in useful else []
    counts, covered = Counter[tuple[Node, tuple[str, ...]]](), Covered()
    for length in range(longest + 1):
        for node, moves, visited in by_length.pop(length, ())[:_MOST_PARTIAL]:
            if moves and not detours:
                if covered.has_part_of(node, tools_of(moves)):
                    continue
                covered.add(node, tools_of(moves))
            if node.kind == "outlet":
                yield Route(secret, node.name, moves)
            for target, hop in hops[node] if length < longest else ():
                if target in visited:
                    continue
                more = [
                    each.carrying(f"shown.{secret}") if each.has_payload else each
                    for each in with_needs(hop, moves)
                ]
                longer = admit((*moves, *more))
                if longer and len(longer) <= longest and counts[target, tools_of(longer)] < _ALTERNATIVES:
                    counts[target, tools_of(longer)] += 1
                    by_length[len(longer)].append((target, longer, visited | {target}))


def most_telling_first(routes: Iterable[Route], found: Iterable[Key]) -> list[Route]:
    """Each source and each way out has a turn before any has another, so that a cut-off run is still broad."""
    turns = Counter[object]()

    def turn(key: Key) -> int:
        secret, outlet, tools = key
        ends = [(secret, outlet), (secret, tools[0]), (outlet, tools[-1])]
        turns.update(ends)
        return min(turns[each] for each in ends)

    for key in found:
        turn(key)
    by_key: dict[Key, list[Route]] = defaultdict(list)
    for route in sorted(routes, key=lambda each: len(each.moves)):
        by_key[route.key].append(route)
    ranks = {key: turn(key) for key in by_key}
    return [
        route
        for key in sorted(by_key, key=lambda key: (ranks[key] > 1, len(key[2]), ranks[key]))
        for route in by_key[key]
    ]
