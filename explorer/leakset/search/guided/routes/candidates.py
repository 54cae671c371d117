"""The routes that the flow graph suggests. None is a finding until it has been run."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from leakset.analysis.groups import Tools, holds_another
from leakset.calls.moves import Moves, tools_of, with_needs
from leakset.search.guided.flow_graph import Node
from leakset.search.guided.knowledge import Knowledge

_ALTERNATIVES = 3
"""How many routes are kept for one sequence of tools, in case the first fails."""
_MOST_PARTIAL = 20_000
_WORST = [
    (0, ["leak", "source", "way out"]),
    (0, ["leak"]),
    (0, ["server"]),
    (1, ["direct"]),
    (2, ["secret"]),
    (2, ["outlet"]),
    (0, ["way out"]),
    (2, ["leak", "source", "way out"]),
    (2, ["leak"]),
]
_BROADEST = [
    (0, ["source"]),
    (2, ["source", "way out"]),
    (2, ["way out"]),
    (2, ["source"]),
    (3, ["leak"]),
]
"""In turn: the mildest danger that is taken, and what must be new about a route."""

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
    known: Knowledge, secret: str, longest: int, admit: Callable[[Moves], Moves | None], detours: bool
) -> Iterator[Route]:
    """Shortest first. Without `detours`, no route goes on from a node that a part of its tools reaches.

    `admit` gives a form of a session that the policy lets through, if there is one.
    """
    useful, start = known.flows.leading_to_outlets(), Node("secret", secret)
    hops = {node: [each for each in known.flows.hops(node) if each[0] in useful] for node in useful}
    for ways in hops.values():  # of the few alternatives that are kept, one must be that to a stranger
        ways.sort(key=lambda hop: hop[0].kind != "outlet" or bool(known.danger(hop[0].name, hop[1])))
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
    routes: Iterable[Route], found: Iterable[Key], known: Knowledge, only_worst: bool = False
) -> tuple[list[Route], list[Route]]:
    """So that a run that is cut off has the worst, and is still broad. Gives those that tell something new, and the rest."""

    def news(key: Key) -> dict[str, object]:
        secret, outlet, tools = key
        return {
            "secret": ("secret", secret),
            "outlet": ("outlet", outlet),
            "leak": ("leak", secret, outlet),
            "source": ("source", secret, tools[0]),
            "way out": ("way out", outlet, tools[-1]),
            "server": ("server", outlet, tools[-1].rpartition(".")[0]),
            "direct": ("direct", outlet, tools[-1], secret, len(tools) == 1),
        }

    shown = {each for key in found for each in news(key).values()}
    by_key: dict[Key, list[Route]] = defaultdict(list)
    for route in sorted(routes, key=lambda each: (known.is_odd(each.moves), len(each.moves))):
        by_key[route.key].append(route)
    for alike in by_key.values():
        alike.sort(key=lambda each: bool(known.danger(each.outlet, each.moves)))
    facts = {key: (known.danger(key[1], each[0].moves), news(key)) for key, each in by_key.items()}
    ordered: list[Route] = []
    for mildest, wanted in _WORST if only_worst else _WORST + _BROADEST:
        for key in list(by_key):
            danger, own = facts[key]
            is_due = danger <= mildest and ("direct" not in wanted or len(key[2]) == 1)
            if is_due and shown.isdisjoint(own[each] for each in wanted):
                shown.update(own.values())
                ordered += by_key.pop(key)
    return ordered, [route for key in sorted(by_key, key=lambda key: facts[key][0]) for route in by_key[key]]


def once_each(routes: list[Route]) -> list[Route]:
    """Each sequence of tools to an outlet, with one secret only. The same again for another tells less."""
    chosen: dict[object, str] = {}
    return [each for each in routes if chosen.setdefault(each.key[1:], each.secret) == each.secret]


def shortest_first(routes: list[Route]) -> list[Route]:
    """Those of one key stay next to each other."""
    return sorted(routes, key=lambda each: (len(each.moves), each.key))
