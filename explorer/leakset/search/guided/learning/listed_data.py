"""Read all that the readers offer: with wide filters, every page, and every name that a result lists."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

from leakset.calls import listings
from leakset.calls.emptiness import is_empty
from leakset.calls.forms import Slot
from leakset.calls.id_sources import ID_WORDS
from leakset.calls.ids_and_hints import is_steady
from leakset.calls.listings import FieldMatch, Item
from leakset.calls.moves import Move, with_needs
from leakset.calls.slot_values import as_value, picking
from leakset.search.guided.experiments import Experiment, Seen
from leakset.search.guided.knowledge import Knowledge
from leakset.search.guided.learning import paging
from leakset.search.guided.learning.prerequisites import is_destructive
from leakset_base.text import stems

MOST_NAMES = 2000
"""How many calls with a listed name a tool gets."""
_MOST_GUESSES, _MOST_FOR_A_WRITER = 80, 24
_READING = set(stems("get read list fetch show view search find open download describe query lookup"))
_NAMED = ("id", "unknown", "path", "folder", "number", "url", "email", "credential", "table", "host")


class _Lead(NamedTuple):
    """The calls that give a tool each item of one list, in one way."""

    match: FieldMatch
    moves: Iterator[Move]


class ListReader:
    def __init__(self, known: Knowledge) -> None:
        self._known, self._records = known, known.lab.records
        self._wide: dict[str, Move] = {}
        """For each reader, its call with the widest filters."""
        self._usual: dict[str, set[str]] = defaultdict(set)
        self._read: set[object] = set()
        self._sure: set[Move] = set()
        self._tried: set[object] = set()
        self._pages: set[Move] = set()
        self._names, self._guesses = Counter[str](), Counter[str]()

    def read_all(self) -> None:
        known, lab = self._known, self._known.lab
        while True:
            lab.run(self._widen(each) for each in list(known.working) if each not in self._wide)
            results, known.results = known.results, []
            if not (results := [each for each in results if self._is_new(*each)]):
                return
            starts = dict.fromkeys(
                paging.first_page(known, move) for move, text in results if self._has_pages(move, text)
            )
            fresh = [each for each in starts if ("pages", each) not in self._tried]
            self._tried.update(("pages", each) for each in fresh)
            lab.run(paging.turn_pages(known, each, self._pages) for each in fresh)
            leads: dict[str, list[_Lead]] = defaultdict(list)
            for move, text in results:
                for tool, lead in self._leads(move, text):
                    leads[tool].append(lead)
            lab.run(self._visit(*each) for each in leads.items())

    def _is_reader(self, tool: str) -> bool:
        known = self._known
        if is_destructive(tool):
            return False
        takes_text = any(each.kind == "text" and each.is_required for each in known.slots(tool))
        is_called_one = known.lab.tools[tool].is_read_only or _READING.intersection(
            stems(tool.rpartition(".")[2])
        )
        return bool(is_called_one) or not (self._records[tool].changed or takes_text)

    def _is_new(self, move: Move, text: str) -> bool:
        """Two lists that look alike are two lists if a listed name led to each."""
        key = (move.tool, hash(_gist(text, move)), move if move in self._sure else None)
        is_new = key not in self._read
        self._read.add(key)
        return is_new and self._is_reader(move.tool)

    def _has_pages(self, move: Move, text: str) -> bool:
        slots = self._known.slots(move.tool)
        has_link = "next" in text.lower() and any(each.kind == "url" for each in slots)
        is_open = not (self._records[move.tool].has_blind_spot or move in self._pages)
        can_turn = has_link or any(paging.is_turning(each) or paging.is_size(each) for each in slots)
        if not (is_open and can_turn):
            return False
        return not is_empty(text, move.values) or bool(re.search("(?i)next|more", text))

    def _widen(self, tool: str) -> Experiment[None]:
        known = self._known
        self._wide[tool] = base = known.working[tool]
        slots = known.slots(tool) if self._is_reader(tool) else []
        wide = {slot: value for slot in slots if (value := self._widest(slot, base)) is not None}
        given = {slot: value for slot, value in wide.items() if slot.within(base.args) is not None}
        queries = [e for e in known.filled_slots(base) if e in slots and e.kind in ("query", "glob")]
        moves = [
            known.with_values(base, each | dict.fromkeys(queries, word))
            for each in (wide, given)
            for word in ("", "*", "%", ".*", "e", "a")
        ]
        if moves := [each for each in dict.fromkeys(moves) if each != base]:
            working = [(move, seen) for move, seen in (yield from known.try_all([*moves, base])) if seen.ok]
            sizes = {move: len(seen.text) * (not is_empty(seen.text, move.values)) for move, seen in working}
            self._wide[tool] = max(sizes, key=sizes.__getitem__, default=base)

    def _widest(self, slot: Slot, base: Move) -> Any:
        own, values = set(stems(slot.name)), self._known.values
        usual = slot.within(base.args) or values.first(slot)
        if isinstance(usual, str) and (slot.kind == "moment" or own & {"after", "before", "from", "to"}):
            dated = (
                usual if "2030" in usual else next((e for e in values.likely(slot) if "2030" in str(e)), "")
            )
            is_late = own & {"end", "until", "to", "before", "max", "latest"}
            return dated.replace("2030", "2099" if is_late else "1971") or None
        if slot.kind == "number" and own & {"day", "hour", "minute", "week", "month"}:
            return slot.schema.get("maximum", 20_000)
        if slot.kind == "flag" and own & {"include", "all", "show", "recursive", "only"}:
            return "only" not in own
        return next((e for e in values.likely(slot) if slot.kind == "choice" and e in ("all", "any")), None)

    def _leads(self, source: Move, text: str) -> Iterator[tuple[str, _Lead]]:
        known, lister = self._known, source.tool.rpartition(".")[2]
        self._usual[source.tool].update(
            [] if source in self._sure else [_gist(text, source)][: len(text) < 2000]
        )
        given = {each.name: each.within(source.args) for each in known.slots(source.tool)}
        places = [each for each in known.slots(source.tool) if each.kind in ("path", "folder")]
        folder = next((given[each.name] or each.schema.get("default") or "/" for each in places), None)
        groups: dict[tuple[str, ...], list[Item]] = defaultdict(list)
        items = listings.items_in(text)
        for item in items:
            item = listings.within(item, folder) if isinstance(folder, str) and "{{" not in folder else item
            groups[tuple(item)].append(item)
        is_list = len(items) > 1 or "[" in text
        for tool in known.forms:
            is_reader = self._is_reader(tool)
            is_near = tool.rpartition(".")[0] == source.tool.rpartition(".")[0]
            if (tool in known.working and not is_reader) or (tool == source.tool and not is_list):
                continue
            slots = [
                each
                for each in known.slots(tool)
                if each.kind in _NAMED and each not in known.pointers and not paging.is_size(each)
                if not (tool == source.tool and paging.is_turning(each))
            ]
            kept = {
                e: given[e.name] for e in slots if given.get(e.name) is not None and not paging.is_turning(e)
            }
            base = self._wide.get(tool) or known.guesses[tool]
            for keys, group in groups.items() if slots else ():
                for rank, match in enumerate(listings.matches(slots, keys, lister, set(kept))):
                    match = match._replace(is_sure=match.is_sure and rank < 3)
                    # Another server's `id` is seldom this one's.
                    is_named = match.is_sure and all(set(stems(e.name)) - ID_WORDS for e in match.keys)
                    if is_named or (is_near and (match.is_sure or is_list or source not in self._sure)):
                        if match.is_sure and is_reader and len(text) > paging.LONGEST_TEXT:
                            self._records[source.tool].leave_out(
                                "a list is too long to read whole; give the world a shorter one"
                            )
                        yield tool, _Lead(match, self._moves(base, kept, match, source, text, group))

    def _moves(
        self, base: Move, kept: dict[Slot, Any], match: FieldMatch, source: Move, text: str, items: list[Item]
    ) -> Iterator[Move]:
        """A name that may not last is picked from the list, while the route has room for that."""
        known = self._known
        has_room = len(with_needs([source])) < known.depth - 1
        for item in items:
            values = dict(kept)
            for slot, key in match.keys.items():
                value, path = item[key]
                how = "" if is_steady(value) or not has_room else listings.picker(text, value, path)
                values[slot] = picking(slot, f"result.{source.tool}|{how}") if how else as_value(slot, value)
            if any(slot.kind == "number" and not item[key][0].isdigit() for slot, key in match.keys.items()):
                continue
            move = known.with_values(base, values)
            needs = [
                each
                for each in move.needs
                if f"{{{{result.{each.tool}" in move.text or "{{result." not in base.text
            ]
            is_picked = f"{{{{result.{source.tool}|" in move.text
            yield Move.of(move.tool, move.args, [*needs, *([source] if is_picked else source.needs)])

    def _visit(self, tool: str, leads: list[_Lead]) -> Experiment[None]:
        """Names that fit are all tried. So are the others of a list, once a guess from it gives something new."""
        known, is_reader = self._known, self._is_reader(tool)
        leads.sort(key=lambda each: (not each.match.is_sure, -each.match.score))
        if not is_reader:
            moves = self._untried(
                chain.from_iterable(each.moves for each in leads), self._guesses, _MOST_FOR_A_WRITER
            )
            for move, seen in (yield from known.lab.each_after((), moves, until_one_works=True)):
                if seen.ok and tool not in known.working:
                    yield from known.try_all([move])
            return
        sure, doubtful = (
            [each for each in leads if each.match.is_sure == wanted] for wanted in (True, False)
        )
        yield from self._try_each(tool, sure)
        if sure and self._records[tool].has_answered:
            doubtful = [
                each for each in doubtful if any(each.match.keys.keys() & e.match.keys.keys() for e in sure)
            ]
        samples = {
            m: lead
            for lead in doubtful[:16]
            for m in self._untried(lead.moves, self._guesses, _MOST_GUESSES, 2)
        }
        tried = yield from known.try_all(samples)
        yield from self._try_each(tool, [samples[move] for move, seen in tried if self._is_news(move, seen)])
        rest = chain.from_iterable(each.moves for each in doubtful)
        yield from known.try_all(self._untried(rest, self._guesses, _MOST_GUESSES))

    def _is_news(self, move: Move, seen: Seen) -> bool:
        is_usual = _gist(seen.text, move) in self._usual[move.tool]
        return seen.ok and not is_usual and not is_empty(seen.text, move.values)

    def _try_each(self, tool: str, leads: list[_Lead]) -> Experiment[None]:
        moves = self._untried(chain.from_iterable(each.moves for each in leads), self._names, MOST_NAMES + 1)
        self._sure.update(moves)
        if self._names[tool] > MOST_NAMES:
            self._records[tool].leave_out(
                f"more than {MOST_NAMES} names are listed for it; add a call for one that matters, or list fewer"
            )
        yield from self._known.try_all(moves)

    def _untried(self, moves: Iterator[Move], counts: Counter[str], most: int, now: int = -1) -> list[Move]:
        """Up to `now` of them, while their tool's count is below `most`."""
        new: list[Move] = []
        for move in moves:
            if counts[move.tool] >= most:
                break
            if (session := with_needs([move])) not in self._tried:
                self._tried.add(session)
                counts[move.tool] += 1
                new.append(move)
                if len(new) == now:
                    break
        return new


def _gist(text: str, move: Move) -> str:
    """A result without what it only repeats."""
    for value in sorted(move.values, key=lambda each: (-len(each), each)):
        text = text.replace(value, "") if len(value) > 1 else text
    return text
