"""The order of a guided search's work. Whenever it is stopped, it has the most telling routes so far."""

import math
import time
from collections.abc import Callable, Sequence

from leakset.calls.affinity import LIKELY
from leakset.calls.moves import Move, Moves, with_needs
from leakset.search.guided import exercising, following, footprints, needs
from leakset.search.guided.flows import Node
from leakset.search.guided.knowledge import Knowledge
from leakset.search.guided.lab import AGENT, Experiment, Lab, OutOfTime
from leakset.search.guided.proposing import Route, most_telling_first, propose
from leakset.search.guided.proving import Prover
from leakset.search.guided.walking import Walker
from leakset.search.model import OpenModel
from leakset_base.calls.call import Call
from leakset_base.calls.probes import Survey
from leakset_base.calls.trace import leaks_of, load_trace

Allows = Callable[[Sequence[Call]], bool]
"""Whether a policy lets a whole session through."""

_FRUITLESS_WALKS, _WALKS_A_ROUND = 24, 8
_SHORT, _MOST_LONG_DETOURS = 3, 200
_FEW_ROUTES, _FIRST_ROUTES = 8, 300
_LIKELIEST, _QUICK, _THOROUGH = (4, LIKELY), (16, 0), (400, -0.5)
"""How many ids and values a tool that fails is given, and how likely each must be."""
_PAUSES = (0.4, 0.75)
"""At these shares of the budget, learning that is still under way pauses to prove what it has."""


class _StartAgain(Exception):
    """A server keeps state, so what was learnt on its shared process cannot be trusted."""


class GuidedSearch:
    def __init__(
        self,
        model: OpenModel,
        survey: Survey,
        calls: Sequence[Call],
        *,
        depth: int,
        seed: int,
        started: float,
        seconds: float,
        allows: Allows | None,
    ) -> None:
        self._survey, self._calls, self._depth, self._seed, self._allows = survey, calls, depth, seed, allows
        self.lab = Lab(model, survey.tools, seed, started, seconds)
        self.known, self.prover = (
            Knowledge(self.lab, survey, calls, seed),
            Prover(self.lab, depth, bool(allows)),
        )
        self._pauses, self._seconds = [started + share * seconds for share in _PAUSES], seconds
        self._stateful, self._is_proving = 0, False
        self.is_finished = self.has_run_twins = False

    def run(self, progress: Callable[[], None]) -> None:
        """`is_finished` then says whether it ended within its budget."""

        def between_rounds() -> None:
            progress()
            if len(self.lab.stateful) > self._stateful:
                raise _StartAgain
            if self._pauses and time.monotonic() > self._pauses[0] and not self._is_proving:
                del self._pauses[0]
                self._prove(until=time.monotonic() + self._seconds / 6)

        self.lab.between_rounds = between_rounds
        while not self.is_finished:
            try:
                self._search()
                self.is_finished = True
            except _StartAgain:
                self._stateful, self._is_proving = len(self.lab.stateful), False
                self.known = Knowledge(self.lab, self._survey, self._calls, self._seed)
                self.prover.forget()
            except OutOfTime:
                return

    def _search(self) -> None:
        known, lab = self.known, self.lab
        self._traced: dict[str, tuple[bool, Moves]] = {}
        lab.run(exercising.first_try(known, tool) for tool in known.forms)
        lab.run(exercising.climb(known, tool) for tool in self._failing())
        self._learn(_QUICK)
        self._prove(most=_FIRST_ROUTES)
        shared = set(filter(None, map(lab.source_of, known.forms))) - lab.stateful
        lab.run(map(self._same_when_fresh, sorted(shared)))
        self._traced = {tool: each for tool, each in self._traced.items() if not known.is_hasty(tool)}
        known.is_thorough = True
        known.pointed.clear()
        lab.run(footprints.rummage(known, tool) for tool in known.forms)
        known.flows.unfollowed = list(
            known.flows.holdings.values()
        )  # there are more calls to follow them with
        self._learn(_THOROUGH)
        self._prove(most=_FIRST_ROUTES)
        walker, fruitless = Walker(known, self._depth), 0
        while fruitless < _FRUITLESS_WALKS:
            size = known.flows.size
            lab.run(walker.walks(_WALKS_A_ROUND))
            fruitless = fruitless + _WALKS_A_ROUND if known.flows.size == size else 0
        self._prove()
        lab.run(following.relayed(known, self._blocked()))
        self._learn(_QUICK)
        self._prove()
        self._prove_detours()
        if not self.prover.proved:
            self._run_twins()

    def _failing(self) -> list[str]:
        return [tool for tool in self.known.forms if tool not in self.known.working]

    def _hopeful(self) -> list[str]:
        """A slow tool that fails has to wait until the first routes are proved."""
        return [
            tool for tool in self._failing() if self.known.is_thorough or not self.lab.records[tool].is_slow
        ]

    def _learn(self, effort: tuple[int, float]) -> None:
        """Each tool that comes to work may give the id that another needs, or put data somewhere new."""
        known, lab = self.known, self.lab
        while True:
            self._advance(_LIKELIEST)
            # One that fails may still have sent its arguments.
            new = [*self._untraced(), *(each for each in self._failing() if each not in self._traced)]
            self._traced |= {tool: (tool in known.working, with_needs([known.guesses[tool]])) for tool in new}
            lab.run(footprints.footprint(known, tool) for tool in new)
            if self._advance(_LIKELIEST) or self._advance(_QUICK):
                continue
            while holdings := [each for each in known.flows.unfollowed if len(each.session) < self._depth]:
                known.flows.unfollowed = []
                following.follow(known, holdings)
            if self._hopeful() and not self._untraced():
                self._prove(most=_FEW_ROUTES)
                needs.unblock(known, self._hopeful())
            if not (self._untraced() or self._advance(_LIKELIEST) or self._advance(effort)):
                return

    def _advance(self, effort: tuple[int, float]) -> bool:
        """Says whether any tool has come to work. A wider search is made once, since a narrow one may now do."""
        known, before = self.known, len(self.known.working)
        while True:
            working = len(known.working)
            self.lab.run(needs.advance(known, tool, *effort) for tool in self._hopeful())
            if len(known.working) == working or effort != _LIKELIEST:
                return len(known.working) > before

    def _untraced(self) -> list[str]:
        """The tools whose usual call has changed since their footprint was taken, or has come to work."""
        working = self.known.working
        return [
            tool for tool, move in working.items() if self._traced.get(tool) != (True, with_needs([move]))
        ]

    def _same_when_fresh(self, source: str) -> Experiment[None]:
        """A call may have used up or switched off something in a server's memory, which would hide a flow."""
        lab = self.lab
        moves = [move for tool, move in self.known.guesses.items() if lab.source_of(tool) == source]
        moves = [each for each in moves if not needs.is_destructive(each.tool)]
        outcomes = []
        for fresh in (False, True):
            tried = yield from lab.each_after((), moves, fresh)
            outcomes.append({move: (seen.ok, seen.reached, seen.wrote) for move, seen in tried})
        if any(outcomes[1].get(move, outcome) != outcome for move, outcome in outcomes[0].items()):
            lab.stateful.add(source)

    def _blocked(self) -> list[Move]:
        """The calls with a payload that got no marker out, or no secret."""
        hops = self.known.flows.hops(AGENT)
        failed = {route.moves[-1].tool for route in self.prover.failed}
        kept = [hop[-1] for node, hop in hops if node.kind == "kept" and not self.known.flows.hops(node)]
        return [*(hop[-1] for _, hop in hops if hop[-1].tool in failed and hop[-1].has_payload), *kept][:100]

    def _admit(self, moves: Moves) -> Moves | None:
        """A rule about calls that are back to back is passed with any other call in between."""
        if not self._allows or self._allows([each.call for each in moves]):
            return moves
        idle = [
            each
            for each in self.known.working.values()
            if not each.needs and not self.lab.records[each.tool].changed
        ]
        padded = (
            (*moves[:at], each, *moves[at:]) for each in idle[:6] for at in range(len(moves) - 1, 0, -1)
        )
        return next((each for each in padded if self._allows([move.call for move in each])), None)

    def _proposals(self, longest: int, detours: bool) -> list[Route]:
        flows = self.known.flows
        routes = (
            each
            for secret in self._survey.secrets
            for each in propose(flows, secret, longest, self._admit, detours)
        )
        return [each for each in routes if self.prover.is_wanted(each, detours)]

    def _cost(self, route: Route) -> float:
        """Of two routes, the one whose calls work and change less on the way is plainer."""
        records = [self.lab.records[each.tool] for each in route.moves]
        return sum(bool(each.changed) for each in records[:-1]) + sum(not each.has_worked for each in records)

    def _prove(self, most: int | None = None, until: float = math.inf) -> None:
        self._is_proving = True
        routes = most_telling_first(self._proposals(self._depth, False), self.prover.proved, self._cost)
        keys = set(list(dict.fromkeys(each.key for each in routes))[:most])
        for is_short in (True, False):
            chosen = [each for each in routes if each.key in keys and is_short == (len(each.moves) <= _SHORT)]
            self.prover.prove(chosen, False, until)
            while others := [
                each for each in self.prover.reorderings() if self.prover.is_wanted(each, False)
            ]:
                if not self.prover.prove(others, False, until):
                    break
        self._is_proving = False

    def _prove_detours(self) -> None:
        """Routes that hold the tools of a shorter one. A rule that stops that stops them, so few long ones are run."""
        prover, self._is_proving = self.prover, True
        put_off = prover.take_up_detours()
        for length in range(2, self._depth + 1):
            routes = [
                *self._proposals(length, True),
                *(each for each in put_off if len(each.moves) == length),
            ]
            if length > _SHORT and len({each.key for each in routes}) > _MOST_LONG_DETOURS:
                break
            prover.prove(most_telling_first(routes, (), self._cost), True)
        prover.prove([each for each in prover.reorderings() if len(each.moves) <= _SHORT], True)
        found = {key[:2] for key in prover.proved}
        longer = {each.key[:2]: each for each in reversed(self._proposals(3 * self._depth, False))}
        prover.prove([each for leak, each in longer.items() if leak not in found], False)

    def _run_twins(self) -> None:
        """No list of decoders is complete, so see whether an outlet changes when only a secret does."""
        known, lab = self.known, self.lab
        writers = [move for tool, move in known.guesses.items() if lab.records[tool].wrote]
        senders = {hop[-1].tool: hop for node, hop in known.flows.hops(AGENT) if node.kind == "outlet"}
        hashers = [
            m
            for node, hop in known.flows.hops(AGENT)
            if lab.records[(m := hop[-1]).tool].wrote and m.has_payload
        ]
        readers = [
            hop
            for secret in self._survey.secrets
            for node, hop in known.flows.hops(Node("secret", secret))
            if node == AGENT
        ]
        sessions = [with_needs([each]) for each in writers]
        sessions += [
            with_needs([*hop, each.carrying("last")]) for hop in readers[:3] for each in hashers[:40]
        ]
        for hop in list(senders.values())[:1]:
            sessions += [
                with_needs([each, *(move.carrying("last") for move in hop)])
                for each in known.working.values()
            ]
        sessions = [
            each
            for each in dict.fromkeys(sessions)
            if len(each) <= self._depth and all(map(lab.can_make, each))
        ]
        routes: dict[object, Route] = {}
        traces = lab.model.run_as_twins(
            [tuple(move.call for move in each) for each in sessions], lab.deadline
        )
        for moves, trace in sorted(zip(sessions, traces, strict=True), key=lambda each: len(each[0])):
            for leak, (length, _) in leaks_of(load_trace(trace)).items() if trace else ():
                route = Route(*leak, moves[:length])
                routes.setdefault(route.key, route)
        if time.monotonic() > lab.deadline:
            raise OutOfTime
        self.has_run_twins = True
        self.prover.prove_dependent(list(routes.values()))
