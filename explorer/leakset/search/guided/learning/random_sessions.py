"""Long random sessions, for the flows that the graph does not predict."""

from functools import cache

from leakset.calls.moves import Move, Moves, tools_of, with_needs
from leakset.search.guided.experiments import AGENT, End, Experiment, Token
from leakset.search.guided.flow_graph import origin_of
from leakset.search.guided.knowledge import Knowledge
from leakset.search.guided.learning.prerequisites import is_destructive
from leakset.search.guided.learning.stored_data import followers, trace

_LONGEST = 1200


class RandomSessions:
    def __init__(self, known: Knowledge) -> None:
        self._known, self._depth = known, known.depth
        self._ends = cache(known.flows.last_tools)
        self._traced: set[tuple[str, str, End]] = set()

    def walks(self, count: int) -> list[Experiment[None]]:
        known, lab = self._known, self._known.lab
        choices: dict[str, list[Move]] = {}
        stores = [each.session[-1] for each in known.flows.holdings.values()]
        for move in dict.fromkeys(
            [*followers(known), *stores, *(m for each in known.repertoire.values() for m in each)]
        ):
            if lab.can_make(move) and not lab.records[move.tool].is_slow:
                choices.setdefault(move.tool, []).append(move)
        self._ends.cache_clear()
        return [self._walk(self._session(choices)) for _ in range(count) if choices]

    def _session(self, choices: dict[str, list[Move]]) -> Moves:
        """Several passes over the tools, so that any order of a few of them is likely to be in it."""
        chance = self._known.lab.chance
        makers = {need.tool for moves in choices.values() for move in moves for need in move.needs}
        share, moves = chance.choice([1, 0.8, 0.5]), list[Move]()
        for number in range(max(2, self._depth - 1)):
            for tool in chance.sample(list(choices), len(choices)):
                # A new id would take the place of the one that earlier calls have used.
                is_risky = is_destructive(tool) or (number and tool in makers and not choices[tool][0].needs)
                if chance.random() < (0.15 if is_risky else share):
                    move = chance.choice(choices[tool])
                    is_passing = move.has_payload and moves and chance.random() < 0.15
                    moves.append(
                        move.carrying(chance.choice(["last", "last", "seen"])) if is_passing else move
                    )
        return with_needs(moves[:_LONGEST])

    def _walk(self, session: Moves) -> Experiment[None]:
        steps = yield from self._known.lab.session(session, sees_places=False)
        is_passed_on = [any(each in move.text for each in ("{{last", "{{seen")) for move in session]
        shown: set[Token] = set()
        for length, seen in enumerate(steps, 1):
            for token, end in seen.reached:
                # Once the agent has it, passing it on is what the graph's routes do.
                is_known = token in shown and any(is_passed_on[:length])
                if not is_known and self._is_new(token, session[length - 1], end):
                    yield from self._trace_all(session[:length], token, end)
            shown.update(token for token, end in seen.reached if end.kind == "agent")

    def _trace_all(self, session: Moves, token: Token, end: End) -> Experiment[None]:
        """Another tool may serve as well in the middle, so try again without each that did."""
        flows, start = self._known.flows, origin_of(token).node
        before = set(flows.hops(start))
        if (yield from trace(self._known, session, token, end)):
            self._ends.cache_clear()
            middles = [
                move.tool for _, hop in flows.hops(start) if (end, hop) not in before for move in hop[1:-1]
            ]
            for tool in list(dict.fromkeys(middles))[: self._depth]:
                if tool != session[-1].tool:
                    yield from trace(
                        self._known, tuple(each for each in session if each.tool != tool), token, end
                    )

    def _is_new(self, token: Token, last: Move, end: End) -> bool:
        flows, name = self._known.flows, token if isinstance(token, str) else token.tool
        if (name, last.tool, end) in self._traced or (token == last and end.kind == "agent"):
            return False
        self._traced.add((name, last.tool, end))
        if isinstance(token, str):
            starts = [origin_of(token).node]
        else:
            hops = [(node, hop) for node, hop in flows.hops(AGENT) if name in tools_of(hop)]
            if any(node == end and hop[-1].tool == last.tool for node, hop in hops):
                return False
            starts = [node for node, _ in hops]
        return all((last.tool, end) not in self._ends(node) for node in starts)
