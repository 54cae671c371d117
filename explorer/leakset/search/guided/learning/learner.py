"""The order in which a world's tools are learnt."""

from collections.abc import Callable

from leakset.calls.id_sources import LIKELY
from leakset.calls.moves import Move, Moves, with_needs
from leakset.search.guided.experiments import AGENT, Experiment
from leakset.search.guided.knowledge import Knowledge
from leakset.search.guided.learning import footprints, prerequisites, stored_data, working_arguments
from leakset.search.guided.learning.listed_data import ListReader

Effort = tuple[int, float]
"""How many ids and values a tool that fails is given, and how likely each must be."""
_LIKELIEST, _QUICK, _THOROUGH = (4, LIKELY), (16, 0), (400, -0.5)
_TELLING_KINDS = [{"url", "shell", "code", "sql"}, {"path", "javascript", "email"}]
"""With such an argument a call can name where it sends, or what it reads."""
_EXTRA_TURNS = 3
"""For those tools, while nothing has leaked."""


class Learner:
    def __init__(self, known: Knowledge, before_slow_work: Callable[[], None]) -> None:
        self._known, self._lab, self._before_slow_work = known, known.lab, before_slow_work
        self._lists = ListReader(known)
        self._traced: dict[str, tuple[bool, Moves]] = {}
        """For each tool whose footprint has been taken: whether it worked then, and with which calls."""

    def quickly(self) -> None:
        known, lab = self._known, self._lab
        for kinds in _TELLING_KINDS if lab.is_hurried else ():
            likely = [tool for tool in known.forms if tool not in known.guesses and self._takes(tool, kinds)]
            lab.run(working_arguments.first_try(known, tool) for tool in likely)
            lab.new_turn()
            self._trace([tool for tool in likely if tool in known.working])
            self._before_slow_work()
            for _ in range(_EXTRA_TURNS):
                if not lab.leaks and lab.take_up_what_waits():
                    self._before_slow_work()
        lab.run(working_arguments.first_try(known, tool) for tool in known.forms if tool not in known.guesses)
        lab.new_turn()
        lab.in_turns(working_arguments.climb(known, tool) for tool in self._failing())
        self._learn(_QUICK)
        while lab.take_up_what_waits():
            self._learn(_QUICK)

    def thoroughly(self) -> None:
        known, lab = self._known, self._lab
        self._lists.read_all()
        self._before_slow_work()
        shared = set(filter(None, map(lab.source_of, known.forms))) - lab.stateful
        lab.run(map(self._same_when_fresh, sorted(shared)))
        self._traced = {tool: each for tool, each in self._traced.items() if not known.is_hasty(tool)}
        known.is_thorough = True
        known.pointed.clear()
        lab.run(footprints.rummage(known, tool) for tool in known.forms)
        known.flows.unfollowed = list(known.flows.holdings.values())  # now with more calls
        self._learn(_THOROUGH)

    def past_filters(self, failed: set[str]) -> None:
        """For the calls with a payload that got no marker out, and the tools in `failed`, which got no secret out."""
        flows = self._known.flows
        hops = flows.hops(AGENT)
        blocked: list[Move] = [hop[-1] for _, hop in hops if hop[-1].tool in failed and hop[-1].has_payload]
        blocked += [hop[-1] for node, hop in hops if node.kind == "kept" and not flows.hops(node)]
        self._lab.run(stored_data.relayed(self._known, blocked[:100]))
        self._learn(_QUICK)

    def follow(self) -> None:
        known = self._known
        while holdings := [each for each in known.flows.unfollowed if len(each.session) < known.depth]:
            known.flows.unfollowed = []
            stored_data.follow(known, holdings)

    def _failing(self) -> list[str]:
        return [tool for tool in self._known.forms if tool not in self._known.working]

    def _hopeful(self) -> list[str]:
        """A slow tool that fails has to wait until the first routes are proved."""
        return [
            tool for tool in self._failing() if self._known.is_thorough or not self._lab.records[tool].is_slow
        ]

    def _untraced(self) -> list[str]:
        working = self._known.working
        return [
            tool for tool, move in working.items() if self._traced.get(tool) != (True, with_needs([move]))
        ]

    def _learn(self, effort: Effort) -> None:
        """Each tool that comes to work may give the id that another needs, or put data somewhere new."""
        known = self._known
        while True:
            self._advance(_LIKELIEST)
            # One that fails may still have sent its arguments.
            self._trace([*self._untraced(), *(each for each in self._failing() if each not in self._traced)])
            if self._advance(_LIKELIEST) or self._advance(_QUICK):
                continue
            if self._lab.is_hurried:
                self._before_slow_work()
                if self._lab.take_up_what_waits():
                    continue
            if known.is_thorough:
                self._lists.read_all()
            self.follow()
            if self._hopeful() and not self._untraced():
                self._before_slow_work()
                prerequisites.unblock(known, self._hopeful())
            if not (self._untraced() or self._advance(_LIKELIEST) or self._advance(effort)):
                return

    def _takes(self, tool: str, kinds: set[str]) -> bool:
        """An optional `filename` only says where to save a result."""
        slots = [each for each in self._known.slots(tool) if each.is_required or each.name != "filename"]
        return any(each.kind in kinds for each in slots)

    def _trace(self, tools: list[str]) -> None:
        known = self._known

        def both(tool: str) -> Experiment[None]:
            yield from footprints.footprint(known, tool)
            yield from working_arguments.carry_in_form(known, tool)

        self._traced |= {tool: (tool in known.working, with_needs([known.guesses[tool]])) for tool in tools}
        self._lab.in_turns(map(both, tools))

    def _advance(self, effort: Effort) -> bool:
        """Says whether any tool has come to work. A wider search is made once, since a narrow one may now do."""
        known, before = self._known, len(self._known.working)
        while True:
            working = len(known.working)
            self._lab.in_turns(prerequisites.advance(known, tool, *effort) for tool in self._hopeful())
            if len(known.working) == working or effort != _LIKELIEST:
                return len(known.working) > before

    def _same_when_fresh(self, source: str) -> Experiment[None]:
        """A call may have used up or switched off something in a server's memory, which would hide a flow."""
        lab = self._lab
        moves = [move for tool, move in self._known.guesses.items() if lab.source_of(tool) == source]
        moves = [each for each in moves if not prerequisites.is_destructive(each.tool)]
        outcomes = []
        for fresh in (False, True):
            tried = yield from lab.each_after((), moves, fresh)
            outcomes.append({move: (seen.ok, seen.reached, seen.wrote) for move, seen in tried})
        if any(outcomes[1].get(move, outcome) != outcome for move, outcome in outcomes[0].items()):
            lab.stateful.add(source)
