"""The flow graph: where data can be, and the calls that were seen to move it."""

from typing import NamedTuple

import networkx

from leakset.calls.moves import Move, Moves, tools_of, with_needs
from leakset.search.guided.experiments import AGENT, End, Token

Node = End
"""Besides the ends: a `secret` where it was planted, and what one call has `kept` in a place of its own choice."""


class Holding(NamedTuple):
    """A node, with a session that puts a token there."""

    node: Node
    session: Moves
    token: Token
    places: tuple[str, ...]
    """Where the token then shows. None, if it is kept in a process's memory or not at all."""
    trail: tuple[Node, ...] = ()
    """The nodes that it came through, where it may still be."""


def origin_of(token: Token) -> Holding:
    return Holding(Node("secret", token) if isinstance(token, str) else AGENT, (), token, ())


class Flows:
    def __init__(self) -> None:
        self.graph: networkx.DiGraph[Node] = networkx.DiGraph()
        self.holdings: dict[Node, Holding] = {}
        self.unfollowed: list[Holding] = []
        self.relays: dict[str, Move] = {}
        """The tools that give their payload back in another form."""
        self.size = 0

    def add(self, start: Holding, hop: Moves, token: Token, ends: list[End]) -> None:
        """After `start`, these moves brought the token to these ends."""
        places = tuple(end.name for end in ends if end.kind == "place")
        named = list(
            dict.fromkeys(
                n for each in places for n in (each, each.rpartition(":")[0]) if n and hop[-1].names(n)
            )
        )
        for end in ends:
            if end.kind != "place" and end != start.node:
                self._link(start.node, end, hop)
        for place in named:
            self.keep(start, hop, token, Node("place", place), (place,))
        if any(each not in named and each.rpartition(":")[0] not in named for each in places):
            self.keep(start, hop, token, None, places)

    def keep(
        self, start: Holding, hop: Moves, token: Token, node: Node | None, places: tuple[str, ...]
    ) -> None:
        """A place that the call did not name may hold many things, so it is one node for each call."""
        last = hop[-1]
        is_pointed = "{{root}}" in last.text and not last.has_payload
        node = node or Node("kept", f"{last.tool} {places if places and is_pointed else last.text}")
        if node != start.node:
            self._link(start.node, node, hop)
        held = Holding(
            node, (*start.session, *with_needs(hop, start.session)), token, places, (*start.trail, start.node)
        )
        if node not in self.holdings:
            self.holdings[node] = held
            self.unfollowed.append(held)

    def _link(self, source: Node, target: Node, hop: Moves) -> None:
        self.graph.add_edge(source, target)
        hops = self.graph.edges[source, target].setdefault("hops", {})
        key = (hop, tools_of(with_needs(hop)))
        self.size += key not in hops
        hops.setdefault(key, hop)

    def hops(self, source: Node) -> list[tuple[Node, Moves]]:
        edges = self.graph[source].items() if source in self.graph else ()
        return [(target, hop) for target, edge in edges for hop in edge["hops"].values()]

    def all_hops(self) -> list[tuple[Node, Node, Moves]]:
        return [(source, target, hop) for source in self.graph for target, hop in self.hops(source)]

    def is_handed(self, source: Node, move: Move) -> bool:
        """Whether an argument comes from a result that shows what is at `source`."""
        return "{{result." in move.text and any(
            end == AGENT and f"{{{{result.{hop[-1].tool}" in move.text for end, hop in self.hops(source)
        )

    def explains(self, holding: Holding, move: Move, ends: list[End]) -> bool:
        """Whether the move is known to do that from a place where the token was before."""
        earlier = [node for node in holding.trail if node != AGENT]
        targets = {target for node in earlier for target, hop in self.hops(node) if hop == (move,)}
        return bool(targets) and all(end in targets for end in ends if end.kind != "place")

    def leading_to_outlets(self) -> set[Node]:
        outlets = [node for node in self.graph if node.kind == "outlet"]
        return set(outlets).union(*(networkx.ancestors(self.graph, each) for each in outlets))

    def last_tools(self, start: Node) -> set[tuple[str, End]]:
        """Each tool that can bring what is at a node to the agent or an outlet, with that end."""
        found: set[tuple[str, End]] = set()
        for node in {start, *networkx.descendants(self.graph, start)} if start in self.graph else ():
            found |= {(hop[-1].tool, end) for end, hop in self.hops(node) if end.kind in ("agent", "outlet")}
        return found
