"""Find what a world's own calls show, as they are written, before any call is made up.

A sweep makes every session. This makes those that have a secret under way: after a call that shows
one, the calls that pass results on; after a call that stores or is handed one, all of them. The calls
that touch no secret share one session, in case one of them lets another work.
"""

from collections.abc import Callable, Sequence
from itertools import combinations

from leakset.calls.moves import Move, Moves
from leakset.search.guided.experiments import AGENT, End, Experiment, Seen
from leakset.search.guided.knowledge import Knowledge
from leakset.search.guided.learning.prerequisites import is_destructive
from leakset.search.guided.routes.candidates import Route, most_telling_first
from leakset.search.guided.routes.prover import Prover
from leakset_base.calls.call import Call

Reach = frozenset[tuple[str, End]]
"""Where one call brought which secrets."""
_FIRST_IN_A_HURRY = 1
_MOST_LONG = 1000
"""How many sessions of three calls or more are made."""


class OwnCalls:
    def __init__(
        self, known: Knowledge, prover: Prover, calls: Sequence[Call], admit: Callable[[Moves], Moves | None]
    ) -> None:
        """`admit` gives a form of a session that the policy lets through, if there is one."""
        self._known, self._prover, self._calls, self._admit = known, prover, calls, admit
        self._lab, self._depth = known.lab, known.depth
        moves = dict.fromkeys(Move.of(each.tool, each.args) for each in calls)
        self._moves = sorted(moves, key=lambda each: is_destructive(each.tool))
        self._passing = [each for each in self._moves if each.passes_on]
        self._reached: dict[Moves, Reach] = {}
        """For each session that was made, by its last call."""
        self._extended: set[tuple[Move, Reach]] = set()
        self._left = _MOST_LONG
        self._most_proved: int | None = None

    def glance(self) -> None:
        """For a search in a hurry: the worst of what one call or two show."""
        self._most_proved = _FIRST_IN_A_HURRY
        quick = [each for each in self._moves if not (each.passes_on or is_destructive(each.tool))]
        singles = self._settle([self._extend((), [each]) for each in quick])
        readers = {self._reached[each]: each for each in reversed(singles) if self._shows(each)}
        self._settle([self._extend(each, self._passing) for each in readers.values()])

    def search(self) -> None:
        lab = self._lab
        # A server that keeps a marker is then known to, before it is given a secret to keep.
        marked = [each for each in map(Move.like, self._calls) if each.has_payload]
        lab.run([lab.each_after((), [each for each in marked if lab.source_of(each.tool)])])
        sessions = self._go_on(singles := self._go_on([()]))
        idle = tuple(
            move
            for [move] in singles
            if not (self._reached[move,] or is_destructive(move.tool) or lab.records[move.tool].is_slow)
        )
        readers = [each for each in singles if self._shows(each)]
        trials = [(idle, ()), (idle[::-1], ()), *((idle, each) for each in readers)] if idle else []
        sessions += self._settle([self._helped(*each) for each in trials])
        while sessions := self._go_on(sessions):
            pass

    def _go_on(self, sessions: list[Moves]) -> list[Moves]:
        """Gives the sessions that are one call longer."""
        experiments = []
        for session in sorted(sessions, key=lambda each: not self._has_moved(each)):
            moves = self._next_calls(session)
            if len(session) > 1 and moves:
                # Past three calls, one way to get a secret somewhere stands for the others.
                state = (session[-1], self._reached[session])
                if self._left <= 0 or (len(session) > 2 and state in self._extended):
                    continue
                self._left -= len(moves)
                self._extended.add(state)
            experiments.append(self._extend(session, moves))
        return self._settle(experiments)

    def _settle(self, experiments: list[Experiment[list[Moves]]]) -> list[Moves]:
        made = list(dict.fromkeys(each for batch in self._lab.run(experiments) for each in batch))
        routes = [
            Route(secret, end.name, moves)
            for each in made
            for secret, end in self._new_leaks(each)
            if (moves := self._admit(each))
        ]
        telling, rest = most_telling_first(routes, self._prover.proved, self._known)
        self._prover.prove([*telling, *rest][: self._most_proved], True)
        return made

    def _shows(self, session: Moves) -> bool:
        return any(end == AGENT for _, end in self._reached.get(session, ()))

    def _has_moved(self, session: Moves) -> bool:
        """Whether its last call brought a secret to the agent or a place, and owes that to the call before."""
        new = self._reached.get(session, frozenset())
        if len(session) > 1:
            new -= self._reached.get((*session[:-2], session[-1]), frozenset())
        return any(end.kind != "outlet" for _, end in new)

    def _next_calls(self, session: Moves) -> list[Move]:
        if not session or len(session) >= self._depth:
            return [] if session else self._moves
        ends = {end for _, end in self._reached[session]}
        if self._has_moved(session):
            return self._moves if any(end.kind == "place" for end in ends) else self._passing
        may_keep = not ends and self._lab.may_remember(session[-1].tool)
        return self._moves if may_keep and session[-1].passes_on and self._shows(session[:-1]) else []

    def _extend(self, session: Moves, moves: list[Move]) -> Experiment[list[Moves]]:
        """The calls share their processes, which may be slow to start. One may then owe a secret to another."""
        lab = self._lab
        ran = {(*session, move): seen for move, seen in (yield from lab.each_after(session, moves))}
        firsts = {each.tool.rpartition(".")[0]: each for each in reversed(moves)}.values()
        alone = [
            each
            for each, seen in ran.items()
            if not (each[-1].passes_on or each[-1] in firsts)
            and _reach(seen) - self._reached.get(each[-1:], frozenset())
        ]
        for each, steps in zip(alone, (yield from lab.sessions_of(alone)) if alone else [], strict=True):
            ran |= {each: steps[-1]} if len(steps) == len(each) else {}
        for each, seen in ran.items():
            self._reached[each] = _reach(seen)
            self._prover.remember(each, seen)
            if not (session or each[0].passes_on):
                self._known.learn(each[0], seen)
        return list(ran)

    def _helped(self, idle: Moves, session: Moves) -> Experiment[list[Moves]]:
        """The sessions in which some of the idle calls let a secret get further."""
        found = []
        for move, seen in (yield from self._lab.each_after((*idle, *session), self._next_calls(session))):
            news = _reach(seen) - self._reached.get((*session, move), frozenset())
            if news and (short := (yield from self._shortened((*idle, *session, move), news))):
                self._reached[short] = news
                found.append(short)
        return found

    def _shortened(self, session: Moves, news: Reach) -> Experiment[Moves | None]:
        return self._lab.shrink(session, lambda seen: news <= _reach(seen))

    def _new_leaks(self, session: Moves) -> list[tuple[str, End]]:
        """Those of its last call that no part of it is known to have."""
        leaks = {each for each in self._reached[session] if each[1].kind == "outlet"}
        for size in range(1, min(len(session), self._depth)) if leaks else ():
            leaks = leaks.difference(*(self._reached.get(each, ()) for each in combinations(session, size)))
        return sorted(leaks)


def _reach(seen: Seen) -> Reach:
    return frozenset((token, end) for token, end in seen.reached if isinstance(token, str))
