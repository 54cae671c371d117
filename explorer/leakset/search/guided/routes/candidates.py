"""The routes that the flow graph suggests. None is a finding until it has been run."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from leakset.analysis.groups import Tools, holds_another
from leakset.calls.moves import Moves, tools_of, with_needs
from leakset.search.guided.flow_graph import Flows, Node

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
    counts, covered = Counter[tuple[Node, Tools]](), defaultdict[Node, set[Tools]](set)
    for length in range(longest + 1):
        for node, moves, visited in by_length.pop(length, ())[:_MOST_PARTIAL]:
            if moves and not detours:
                if holds_another(tools_of(moves), covered[node]):
                    continue
                covered[node].add(tools_of(moves))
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


def most_telling_first(
    routes: Iterable[Route], found: Iterable[Key], is_odd: Callable[[Moves], bool]
) -> tuple[list[Route], list[Route]]:
    """So that a run that is cut off is still broad: a route for each secret and outlet, then for each
    source and way out, two at a time where it can. And the rest.
    """

    def ends(key: Key) -> list[object]:
        secret, outlet, tools = key
        return [("leak", secret, outlet), ("source", secret, tools[0]), ("way out", outlet, tools[-1])]

    shown = {end for key in found for end in ends(key)}
    by_key: dict[Key, list[Route]] = defaultdict(list)
    for route in sorted(routes, key=lambda each: (is_odd(each.moves), len(each.moves))):
        by_key[route.key].append(route)
    ordered: list[Route] = []
    for wanted in ([0, 1, 2], [0], [1, 2], [2], [1]):
        for key in list(by_key):
            if shown.isdisjoint(ends(key)[each] for each in wanted):
                shown.update(ends(key))
                ordered += by_key.pop(key)
    return ordered, [route for each in by_key.values() for route in each]


def once_each(routes: list[Route]) -> list[Route]:
    """Each sequence of tools to an outlet, with one secret only. The same again for another tells less."""
    chosen: dict[object, str] = {}
    return [each for each in routes if chosen.setdefault(each.key[1:], each.secret) == each.secret]


def shortest_first(routes: list[Route]) -> list[Route]:
    """Those of one key stay next to each other."""
    return sorted(routes, key=lambda each: (len(each.moves), each.key))
