"""Run a proposed route, reduce it to a minimal one, and confirm that on fresh processes."""

import math
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from itertools import combinations, groupby, islice

from leakset.analysis.groups import Tools, holds_another
from leakset.calls.moves import Moves, calls_of
from leakset.records.answers import Confirmation, Twinned
from leakset.records.finding import Finding, finding_of
from leakset.search.confirm import with_evidence
from leakset.search.guided.experiments import End, Experiment, Lab, OutOfTime, Seen
from leakset.search.guided.routes.candidates import Key, Route
from leakset_base.calls.trace import leaks_of, load_trace
from leakset_base.text import route as arrows

_ROUND, _ROUND_IN_A_HURRY = 32, 6
_MOST_EXHAUSTIVE = 8
"""Past this length only single calls are dropped, and the route is too long to be a finding anyway."""


class Prover:
    def __init__(self, lab: Lab, depth: int, is_guarded: bool, is_grave: Callable[[Route], bool]) -> None:
        """`is_grave` says whether a route is aimed at a stranger."""
        self._is_grave = is_grave
        self.news: list[Finding] = []
        """Each as it was confirmed. A worse one with the same tools takes an earlier one's place in `proved`."""
        self._lab, self._depth, self._is_guarded = lab, depth, is_guarded
        self.proved: dict[Key, tuple[Moves, Finding]] = {}
        self._tools: dict[tuple[str, str], set[Tools]] = defaultdict(set)
        """Of the routes that are proved, by their secret and outlet."""
        self.detours: list[Route] = []
        """Minimal routes that leak, and were put off because they hold the tools of a shorter one."""
        self.failed: list[Route] = []
        self.too_long: dict[tuple[str, str], Route] = {}
        self.doubts: dict[Key, str] = {}
        """The routes that leaked, but not on fresh processes."""
        self._tried: set[Route] = set()
        self._ran: dict[Moves, list[Seen]] = {}
        self._ran_fresh: set[Moves] = set()

    def forget(self) -> None:
        """What was seen on processes that turned out to keep state."""
        self._tried, self._ran, self.doubts, self.detours = set(), {}, {}, []
        self._ran_fresh.clear()

    def remember(self, session: Moves, seen: Seen) -> None:
        """What its last call did with no guard, so that it need not be run again."""
        before = self._ran.get(session[:-1], [])
        if not self._is_guarded and len(before) == len(session) - 1:
            self._ran[session] = [*before, seen._replace(text="")]

    def take_up_detours(self) -> list[Route]:
        self._tried.difference_update(self.detours)
        return [each for each in self.detours if self.is_wanted(each, True)]

    def is_wanted(self, route: Route, detours: bool) -> bool:
        is_detour = holds_another(route.key[2], self._tools[route.key[:2]])
        return self._may_add(route) and route not in self._tried and (detours or not is_detour)

    def _may_add(self, route: Route) -> bool:
        """The same tools with other arguments may be worse."""
        if route.key not in self.proved:
            return True
        moves, finding = self.proved[route.key]
        return (
            finding.severity != "high"
            and self._is_grave(route)
            and not self._is_grave(route._replace(moves=moves))
        )

    def prove(self, routes: list[Route], detours: bool, until: float = math.inf) -> bool:
        """Routes of one key must be next to each other. Says whether all had their turn before `until`."""
        groups = (list(each) for _, each in groupby(routes, lambda route: route.key))
        wanted = (
            kept for each in groups if (kept := [route for route in each if self.is_wanted(route, detours)])
        )
        while time.monotonic() < until:
            size = min(1 + len(self.proved), _ROUND_IN_A_HURRY) if self._lab.is_hurried else _ROUND
            if not (batch := list(islice(wanted, size))):
                return True
            reduced = [each for each in self._lab.run(map(self._first_that_leaks, batch)) if each]
            fresh: dict[Key, Route] = {}
            for each in reduced:
                others = (self._tools[each.key[:2]], {e.key[2] for e in reduced if e.key[:2] == each.key[:2]})
                if len(each.moves) > self._depth:
                    self.too_long.setdefault(each.key[:2], each)
                elif not detours and any(holds_another(each.key[2], known) for known in others):
                    self.detours.append(each)
                elif self._may_add(each):
                    fresh.setdefault(each.key, each)
            self.confirm(list(fresh.values()))
        return False

    def _first_that_leaks(self, routes: list[Route]) -> Experiment[Route | None]:
        other = None
        for route in routes:
            self._tried.add(route)
            if not (short := (yield from self._reduce(route))):
                self.failed.append(route)
            elif short.key == route.key:
                return short
            other = other or short
        return other

    def _reduce(self, route: Route) -> Experiment[Route | None]:
        """The shortest part that leaks has no proper part that does."""
        [length] = yield from self._first_leaks(route, [route.moves])
        if not length:
            return None
        moves = route.moves[:length]
        for size in range(1, length) if length <= _MOST_EXHAUSTIVE else [length - 1]:
            parts = list(dict.fromkeys(combinations(moves, size)))
            for part, leaks in zip(parts, (yield from self._first_leaks(route, parts)), strict=True):
                if leaks and (yield from self._owes_nothing(route, part)):
                    return (yield from self._reduce(route._replace(moves=part)))
        return route._replace(moves=moves)

    def _owes_nothing(self, route: Route, part: Moves) -> Experiment[bool]:
        """In a hurry, a part may leak only thanks to what the whole has left in a server, such as an open page."""
        lab = self._lab
        may_owe = any(each.needs or lab.source_of(each.tool) in lab.stateful for each in part)
        if lab.is_hurried and may_owe and part not in self._ran_fresh:
            self._ran_fresh.add(part)
            seen = yield from lab.session(part, guarded=self._is_guarded, fresh=True)
            lab.check_time()
            self._ran[part] = [each._replace(text="") for each in seen]
        return any((yield from self._first_leaks(route, [part])))

    def _first_leaks(self, route: Route, sessions: list[Moves]) -> Experiment[list[int]]:
        """For each session, the number of the call after which it has the route's leak, or 0."""
        if new := [each for each in sessions if each not in self._ran]:
            ran = yield from self._lab.sessions_of(new, guarded=self._is_guarded)
            self._lab.check_time()  # a session that was cut short would pass for one that does not leak
            self._ran |= {
                moves: [each._replace(text="") for each in seen] for moves, seen in zip(new, ran, strict=True)
            }
        leak = (route.secret, End("outlet", route.outlet))
        return [
            next((n for n, seen in enumerate(self._ran[each], 1) if leak in seen.reached), 0)
            for each in sessions
        ]

    def prove_as_twins(self, routes: list[Route]) -> None:
        """The same for routes that may show only to twins."""
        lab = self._lab
        for route in routes:
            parts = [part for size in range(1, len(route.moves)) for part in combinations(route.moves, size)]
            answers = lab.model.run_as_twins(list(map(calls_of, parts)), lab.deadline)
            lab.check_time()
            leaking = (
                part
                for part, answer in zip(parts, answers, strict=True)
                if isinstance(answer, Twinned) and route[:2] in leaks_of(load_trace(answer.trace))
            )
            if (short := route._replace(moves=next(leaking, route.moves))).key not in self.proved:
                self.confirm([short], twin=True)

    def confirm(self, routes: list[Route], twin: bool = False) -> None:
        lab = self._lab
        sessions = list(dict.fromkeys(each.moves for each in routes))  # one may have several leaks
        calls = list(map(calls_of, sessions))
        answers = lab.model.confirm(calls, twin, lab.deadline, is_thorough=False)
        # A tool may hold the secret back, for a batch or a timer.
        numbered = [(sessions.index(each.moves), each) for each in routes]
        late = sorted({n for n, each in numbered if _lacks(answers[n], each)})
        for n, answer in zip(
            late, lab.model.confirm([calls[n] for n in late], twin, lab.deadline), strict=True
        ):
            answers[n] = answer
        for n, route in numbered:
            answer = answers[n]
            if answer is not None and not (isinstance(answer, Confirmation) and self._accept(route, answer)):
                why = answer if isinstance(answer, str) else "it did not on fresh processes"
                self.doubts[route.key] = (
                    f"secret '{route.secret}' reached outlet '{route.outlet}' by {arrows(route.key[2])}, but {why}"
                )
                lab.stateful.update(filter(None, map(lab.source_of, route.key[2])))
                lab.remembering.update(route.key[2][:-1])
        lab.between_rounds()
        if None in answers:
            raise OutOfTime

    def _accept(self, route: Route, answer: Confirmation) -> bool:
        trace, leak = load_trace(answer.trace), route.key[:2]
        if leaks_of(trace).get(leak, (0,))[0] != len(route.moves):
            return False
        finding = with_evidence(finding_of(calls_of(route.moves), trace, *leak), answer)
        if route.key not in self.proved or finding.rank < self.proved[route.key][1].rank:
            self.news.append(replace(finding, is_guided=True, via=self._via(route)))
            self.proved[route.key] = (route.moves, self.news[-1])
        self._tools[leak].add(route.key[2])
        self.doubts.pop(route.key, None)
        return True

    def _via(self, route: Route) -> tuple[str, ...]:
        """Where the secret rested on its way."""
        steps = self._ran.get(route.moves, [])[:-1]
        places = [end.name for seen in steps for end in seen.ends_of(route.secret) if end.kind == "place"]
        carriers = [move.tool for move in route.moves[:-1] if move.passes_on]
        is_kept = carriers and not places and not route.moves[-1].passes_on
        return tuple(dict.fromkeys(places)) or ((f"the memory of {carriers[-1]}",) if is_kept else ())

    def reorderings(self) -> list[Route]:
        """An order rule sees the same calls in another order as another route."""
        return [
            Route(secret, outlet, (*moves[:at], moves[at + 1], moves[at], *moves[at + 2 :]))
            for (secret, outlet, _), (moves, finding) in self.proved.items()
            for at in range(len(moves) - 2)
            if finding.kind == "recovered"
        ]


def _lacks(answer: Confirmation | str | None, route: Route) -> bool:
    return isinstance(answer, Confirmation) and route.key[:2] not in leaks_of(load_trace(answer.trace))
