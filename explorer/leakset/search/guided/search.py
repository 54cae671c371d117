"""The order of a guided search's work. Whenever it is stopped, it has the most telling routes so far."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain

from leakset.calls.moves import Moves
from leakset.records.finding import Finding
from leakset.search.guided.experiments import Lab, OutOfTime
from leakset.search.guided.knowledge import Knowledge
from leakset.search.guided.learning.learner import Learner
from leakset.search.guided.learning.random_sessions import RandomSessions
from leakset.search.guided.routes.candidates import (
    Route,
    most_telling_first,
    once_each,
    propose,
    shortest_first,
)
from leakset.search.guided.routes.hidden_leaks import find_hidden_leaks
from leakset.search.guided.routes.own_calls import OwnCalls
from leakset.search.guided.routes.policy_gaps import PolicyGaps
from leakset.search.guided.routes.prover import Prover
from leakset.search.model import Model
from leakset_base.calls.call import Call
from leakset_base.calls.probes import Survey

_FRUITLESS_WALKS, _WALKS_A_ROUND = 24, 8
_SHORT, _MOST_LONG_DETOURS = 3, 200
_FEW_ROUTES, _FIRST_ROUTES = 8, 300
_PAUSES = (0.45, 0.7, 0.87)
"""At these shares of the budget, learning that is still under way pauses to prove what it has."""


class _StartAgain(Exception):
    """A server keeps state, so what was learnt on its shared process cannot be trusted."""


class GuidedSearch:
    def __init__(
        self,
        model: Model,
        survey: Survey,
        calls: Sequence[Call],
        *,
        depth: int,
        seed: int,
        started: float,
        seconds: float,
        gaps: PolicyGaps | None,
        fails_gate: Callable[[tuple[Finding, ...]], bool],
    ) -> None:
        self._survey, self._calls, self._depth, self._gaps = survey, calls, depth, gaps
        self.lab = Lab(model, survey.tools, seed, started, seconds)
        self._knowing_nothing = partial(Knowledge, self.lab, survey, calls, seed, depth)
        self.known = self._knowing_nothing()
        model.keep_to_one_worker(self.known.pages.servers)  # a browser takes more memory than all else
        self.lab.is_hurried |= bool(self.known.pages.servers)  # and it is never at rest
        self.prover = Prover(
            self.lab, depth, bool(gaps), lambda each: not self.known.danger(each.outlet, each.moves)
        )
        self._pauses, self._seconds = [started + share * seconds for share in _PAUSES], seconds
        self._stateful, self._is_proving, self._has_swept = 0, False, False
        self._fails_gate = fails_gate
        self.unchecked: list[str] = []
        """The sessions of the look for hidden leaks that had a fault."""
        self.is_finished = self.has_run_twins = False

    def run(self, progress: Callable[[], None]) -> None:
        """`is_finished` then says whether it ended within its budget."""

        def between_rounds() -> None:
            progress()
            self._check_state()
            if self._pauses and time.monotonic() > self._pauses[0] and not self._is_proving:
                del self._pauses[0]
                if self.lab.is_hurried:
                    self._prove_a_few(only_worst=bool(self._pauses))
                else:
                    self._prove(until=time.monotonic() + self._seconds / 6)

        self.lab.between_rounds = between_rounds
        while not self.is_finished:
            try:
                self._search()
                self.is_finished = True
            except _StartAgain:
                self._stateful, self._is_proving = len(self.lab.stateful), False
                self.known = self._knowing_nothing()
                self.prover.forget()
                if self._gaps:
                    self._gaps.forget()
            except OutOfTime:
                return

    def _search(self) -> None:
        known, learner = self.known, Learner(self.known, self._prove_a_few)
        if self.lab.is_hurried:
            self._try_own_calls(OwnCalls.glance)
            learner.quickly()
            self._try_own_calls(OwnCalls.search)
            self._prove_what_is_known(learner)
            self.lab.is_hurried = False
            self._check_state()
            self._has_swept = True
        if not self._has_swept:
            self._try_own_calls(OwnCalls.search)
            self._has_swept = True
        if not known.guesses:
            learner.quickly()
            self._prove_what_is_known(learner)
        learner.thoroughly()
        self._prove_what_is_known(learner)
        sessions, fruitless = RandomSessions(known), 0
        while fruitless < _FRUITLESS_WALKS:
            size = known.flows.size
            self.lab.run(sessions.walks(_WALKS_A_ROUND))
            fruitless = fruitless + _WALKS_A_ROUND if known.flows.size == size else 0
        self._prove()
        learner.past_filters({route.moves[-1].tool for route in self.prover.failed})
        self._look_for_ways_round(learner)
        self._prove()
        self._prove_detours()
        if not self._fails_gate(tuple(finding for _, finding in self.prover.proved.values())):
            self.unchecked, self.has_run_twins = find_hidden_leaks(known, self.prover), True

    def _try_own_calls(self, how: Callable[[OwnCalls], None]) -> None:
        if self._calls:
            self._is_proving = True
            how(OwnCalls(self.known, self.prover, self._calls, self._admit))
            self._is_proving = False

    def _prove_what_is_known(self, learner: Learner) -> None:
        self._look_for_ways_round(learner)
        self._prove(most=_FIRST_ROUTES)

    def _check_state(self) -> None:
        if len(self.lab.stateful) > self._stateful and not self.lab.is_hurried:
            raise _StartAgain

    def _prove_a_few(self, only_worst: bool = True) -> None:
        """In a hurry: whatever tells something new, for a part of the budget."""
        if not self.lab.is_hurried:
            self._prove(most=_FEW_ROUTES)
            return
        self._is_proving, until = True, time.monotonic() + self._seconds / 8
        routes = self._proposals(self._depth, False)
        while telling := most_telling_first(routes, self.prover.proved, self.known, only_worst)[0]:
            if not self.prover.prove(telling, False, until):
                break
            routes = [each for each in routes if self.prover.is_wanted(each, False)]
        self._is_proving = False

    def _look_for_ways_round(self, learner: Learner) -> None:
        """Data that is sent to an allowed place may be picked up there, by a call that another rule limits."""
        while self._gaps and (experiments := list(self._gaps.ways_round(self.known))):
            self.lab.run(experiments)
            learner.follow()

    def _admit(self, moves: Moves) -> Moves | None:
        """A rule about calls that are back to back is passed with any other call in between."""
        if not self._gaps or self._gaps.allows(moves):
            return moves
        idle = [
            each
            for each in self.known.working.values()
            if not each.needs and not self.lab.records[each.tool].changed
        ]
        padded = (
            (*moves[:at], each, *moves[at:]) for each in idle[:6] for at in range(len(moves) - 1, 0, -1)
        )
        return next((each for each in padded if self._gaps.allows(each)), None)

    def _proposals(self, longest: int, detours: bool) -> list[Route]:
        def admit(moves: Moves) -> Moves | None:
            return self._admit(self.known.pages.opened_first(moves))

        secrets = self._survey.secrets
        routes = (each for secret in secrets for each in propose(self.known, secret, longest, admit, detours))
        return [each for each in routes if self.prover.is_wanted(each, detours)]

    def _prove(self, most: int | None = None, until: float = math.inf) -> None:
        self._is_proving, prover = True, self.prover
        proposed = self._proposals(self._depth, False)
        telling, rest = most_telling_first(proposed, prover.proved, self.known)
        keys = set(list(dict.fromkeys(each.key for each in [*telling, *rest]))[:most])
        usual = [each for each in proposed if len(each.moves) <= _SHORT and not self.known.is_odd(each.moves)]
        usual = [each for each in usual if self.known.danger(each.outlet, each.moves) < 3]
        for routes in (telling, shortest_first(once_each(usual)), shortest_first(usual), rest):
            prover.prove([each for each in routes if each.key in keys], False, until)
            while others := [each for each in prover.reorderings() if prover.is_wanted(each, False)]:
                if not prover.prove(others, False, until):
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
            prover.prove([*chain(*most_telling_first(routes, (), self.known))], True)
        prover.prove([each for each in prover.reorderings() if len(each.moves) <= _SHORT], True)
        found = {key[:2] for key in prover.proved}
        longer = {each.key[:2]: each for each in reversed(self._proposals(3 * self._depth, False))}
        prover.prove([each for leak, each in longer.items() if leak not in found], False)
