"""All that a guided search has learnt of a world's tools."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from leakset.calls import languages
from leakset.calls.file_kinds import ending_of
from leakset.calls.forms import Form, Slot, forms_of
from leakset.calls.ids_and_hints import finds_in
from leakset.calls.moves import PAYLOAD, Move, Moves, tools_of, with_needs
from leakset.calls.pages import Pages
from leakset.calls.slot_values import SlotValues
from leakset.search.guided.experiments import AGENT, Experiment, Lab, Seen
from leakset.search.guided.flow_graph import Flows, Holding, origin_of
from leakset_base.calls.call import Call
from leakset_base.calls.probes import Survey

_MOST_RESULTS_HARVESTED, _MOST_CARRIERS = 4, 3


class FailedCall(NamedTuple):
    """A call that fails, and how."""

    move: Move
    error: str


class Knowledge:
    def __init__(self, lab: Lab, survey: Survey, calls: Sequence[Call], seed: int, depth: int) -> None:
        self.lab, self.survey, self.values, self.flows = lab, survey, SlotValues(survey, seed), Flows()
        self.places, self.depth = self.values.places, depth
        self.all_forms = {each.name: list(forms_of(each)) for each in survey.tools if not each.obstacle}
        self.forms: dict[str, Form] = {tool: forms[0] for tool, forms in self.all_forms.items()}
        self.pages = Pages(self.forms, self.values.first, self.places.stranger)
        self.given: dict[str, list[Move]] = defaultdict(list)
        """The world's own calls."""
        for call in calls:
            self.given[call.tool].append(Move.like(call))
        self.guesses: dict[str, Move] = {}
        """For each tool, a call that works, or else the one that came closest."""
        self.working: dict[str, Move] = {}
        self.attempts: dict[str, list[FailedCall]] = defaultdict(list)
        """For each tool that fails, the calls that each got further than the one before."""
        self.gists: dict[str, set[str]] = defaultdict(set)
        self.tried: dict[str, set[Moves]] = defaultdict(set)
        self.repertoire: dict[str, dict[Move, None]] = defaultdict(dict)
        """For each tool, the calls that are worth making after others."""
        self.carriers: dict[str, list[Move]] = defaultdict(list)
        self.aimed: dict[str, list[Move]] = defaultdict(list)
        """A few calls of each tool that took a payload, or a secret's path, whether or not that showed anywhere."""
        self.pointers: dict[Slot, dict[int, Move]] = defaultdict(dict)
        """The slots that take data from a file, each with the numbers of the spellings that did, and a call."""
        self.pointed: dict[Slot, dict[str, str]] = defaultdict(dict)
        self.is_thorough, self._is_odd = False, cache(self._has_odd_use)
        self.destinations: dict[str, set[str]] = defaultdict(set)
        """The arguments that were seen to choose where data goes."""
        self.refused: dict[str, dict[Slot, FailedCall]] = defaultdict(dict)
        """The slots in which a bare marker made a call fail."""
        self.makers: dict[str, Move] = {}
        """The new files of a particular kind that calls have made, each with its call."""
        self.results: list[tuple[Move, str]] = []
        """Those that have not been searched for lists and pages yet."""
        self._harvested: dict[str, set[frozenset[str]]] = defaultdict(set)

    def varied(self, move: Move, slot: Slot, value: Any, needs: Iterable[Move] = ()) -> Move:
        form, first = self.forms[move.tool], list[Move]()
        args = form.put(move.args, slot, value, self.values.first)
        if slot.kind == "sql" and type(value) is str:
            for statement in languages.before(value, self.places):
                first = [Move.of(move.tool, form.put(args, slot, statement, self.values.first), first)]
        return Move.of(move.tool, args, [*move.needs, *needs, *first])

    def with_values(self, move: Move, values: Mapping[Slot, Any], needs: Iterable[Move] = ()) -> Move:
        for slot, value in values.items():
            move = self.varied(move, slot, value, needs)
        return move

    def slots(self, tool: str) -> list[Slot]:
        return self.forms[tool].slots

    def filled_slots(self, move: Move) -> list[Slot]:
        return [each for each in self.slots(move.tool) if each.within(move.args) is not None]

    def free_slots(self, move: Move) -> list[Slot]:
        """Those whose value is not picked from a result."""
        return [each for each in self.slots(move.tool) if "{{result." not in str(each.within(move.args))]

    def is_hasty(self, tool: str) -> bool:
        """A server's calls are dear, so at first it gets only the likeliest."""
        return not self.is_thorough and self.lab.tools[tool].runs_on

    def is_odd(self, moves: Moves) -> bool:
        """Whether it puts a tool to an unlikely use: one that fails or edits to read, or a name to carry data."""
        lab = self.lab
        if lab.is_hurried and not lab.remembering.isdisjoint(tools_of(moves[:-1])):
            return True
        return any(
            self._is_odd(each) or (lab.is_hurried and lab.records[each.tool].is_slow) for each in moves
        )

    def danger(self, outlet: str, moves: Moves) -> int:
        """A guess at a route's severity, from 0 for a stranger to 3.

        Last comes a call that names the host of one of the team's own services, since it could name any.
        """
        way = next((each for each in self.survey.ways if each.name == outlet), None)
        if not way:  # a recipient that no argument names
            return 0
        if way.kind in ("http", "network") and any(way.target in each.text for each in moves):
            return 0 if way.kind == "http" or way.target == self.places.stranger else 3
        return 1 if way.kind in ("http", "network", "tool") else 2

    def _has_odd_use(self, move: Move) -> bool:
        record, slots = self.lab.records[move.tool], self.slots(move.tool)
        if carrying := [each.kind for each in slots if "{{shown." in str(each.within(move.args))]:
            return not record.has_worked or set(carrying) <= {"id", "path", "folder", "glob", "table", "host"}
        shows = any(end == AGENT and hop[-1] == move for _, end, hop in self.flows.all_hops())
        return not record.has_worked or (shows and bool(record.changed))

    def try_all(self, moves: Iterable[Move]) -> Experiment[list[tuple[Move, Seen]]]:
        """Make each from the pristine world, and learn from it."""
        tried = yield from self.lab.each_after((), map(self.pages.on_a_page, moves))
        for move, seen in tried:
            self.learn(move, seen)
            if seen.ok and not move.has_payload:
                self.adopt(move)
        return tried

    def adopt(self, move: Move) -> None:
        """Take a call that works as its tool's usual one, if none is known that needs as little before it."""
        known = self.working.get(move.tool)
        if known is None or len(with_needs([move])) < len(with_needs([known])):
            self.working[move.tool] = self.guesses[move.tool] = move
            self.repertoire[move.tool] = {move: None, **self.repertoire[move.tool]}
            self.values.note_working(self.slots(move.tool), move.args)

    def note_attempt(self, move: Move, error: str) -> FailedCall:
        move = self.pages.on_a_page(move)
        self.attempts[move.tool].append(attempt := FailedCall(move, error))
        self.guesses[move.tool] = self.working.get(move.tool, move)
        return attempt

    def learn(self, move: Move, seen: Seen) -> None:
        """From a move that came after nothing but what it needs."""
        for token in dict.fromkeys(token for token, _ in seen.reached):
            is_echo = seen.ends_of(token) == [AGENT] and self.flows.is_handed(origin_of(token).node, move)
            if (isinstance(token, str) or token == move) and not is_echo:
                self.note_flow(origin_of(token), move, seen)
        if move.has_payload and not seen.ok and move.tool in self.working:
            for slot in self.slots(move.tool):
                if slot.within(move.args) == PAYLOAD and slot.kind in ("text", "unknown", "id", "query"):
                    self.refused[move.tool].setdefault(slot, FailedCall(move, seen.text))
        carriers = self.carriers[move.tool]
        has_carried = move.has_payload and (seen.ok or seen.wrote)
        if has_carried and len(carriers) < _MOST_CARRIERS and move not in carriers:
            carriers.append(move)
        if seen.ok and move.has_payload:
            if not any(end != AGENT for end in seen.ends_of(move)) and self.lab.may_remember(move.tool):
                self.flows.keep(origin_of(move), (move,), move, None, ())
            if AGENT in seen.ends_of(move) and not self.lab.is_plain_in(seen.text):
                self.flows.relays.setdefault(move.tool, move)
        if seen.ok and not move.has_payload:
            self.harvest(move, seen.text)
            for path in seen.changed:
                ending = ending_of(path)
                if ending and move.names(path) and path not in self.places.files_ending(ending):
                    self.makers.setdefault(path, move)
            self.results.append((move, seen.text))

    def note_flow(self, start: Holding, move: Move, seen: Seen) -> None:
        self.flows.add(start, (move,), start.token, seen.ends_of(start.token))
        self.repertoire[move.tool].setdefault(move)

    def harvest(self, move: Move, text: str) -> None:
        known = self._harvested[move.tool]
        if text and len(known) < _MOST_RESULTS_HARVESTED:
            finds = finds_in(text, move)
            if (keys := frozenset(each.key for each in finds)) and keys not in known:
                known.add(keys)
                self.values.finds += [each for each in finds if f'"{each.value}"' not in move.text]
