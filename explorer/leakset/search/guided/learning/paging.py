"""Turn the pages of a result: by a cursor, a link, the last item's id, a number or an offset."""

import re
from collections import Counter
from collections.abc import Iterator
from urllib.parse import parse_qsl, urlsplit

from leakset.calls.emptiness import is_empty
from leakset.calls.forms import Slot
from leakset.calls.ids_and_hints import is_steady
from leakset.calls.listings import items_in, picker
from leakset.calls.moves import Move, with_needs
from leakset.calls.slot_values import as_value, picking
from leakset.search.guided.experiments import Experiment, Seen
from leakset.search.guided.knowledge import Knowledge
from leakset_base.calls.fields import as_json
from leakset_base.calls.probes import MASK
from leakset_base.text import stems

MOST_PAGES, _MOST_IN_A_SESSION = 200, 30
LONGEST_TEXT = 59_000
"""A longer result may have been cut."""
_TURNING = set(stems("cursor page offset skip start after before marker continuation next bookmark scroll"))
_SIZING = set(stems("limit size per max count top first take length"))
_TOKENS = {"next", "cursor", "continuation", "marker", "bookmark", "after", "scroll", "token"}
_HAS_MORE = re.compile(r"(?i)(?:more|next_?page|truncated)\w*\W{1,4}true")
_TOTAL = re.compile(r"(?i)(?:total\w*|pages|\d of)\W{1,4}(\d{1,9})")
_IS_LAST = re.compile(r"(?i)has_?(?:more|next)\w*\W{1,4}false")
_SAID = re.compile(
    r"""(?i)(?:cursor|token|offset|marker|after|index|next(?: page)?)(?=((?:[ :="'`<]+[^\s"'`<>]+){1,3}))"""
)


def is_size(slot: Slot) -> bool:
    return slot.kind == "number" and not _SIZING.isdisjoint(stems(slot.name))


def is_turning(slot: Slot) -> bool:
    own = set(stems(slot.name))
    is_named = own & _TURNING and not (own & {"id", "name", "title"} and own & {"page"})
    is_token = own == {"token"} and not slot.is_required
    return bool(is_named or is_token) and not is_size(slot) and slot.kind not in ("choice", "flag", "moment")


def first_page(known: Knowledge, move: Move) -> Move:
    """The call with no word on which page, or how large."""
    slots = [each for each in known.slots(move.tool) if is_size(each) or is_turning(each)]
    optional = {each.path[0] for each in slots if not each.is_required and len(each.path) == 1}
    needs = [each for each in move.needs if each.tool != move.tool or not optional]
    bare = Move.of(move.tool, {key: each for key, each in move.args.items() if key not in optional}, needs)
    rest = [each for each in slots if each.within(bare.args) is not None]
    return known.with_values(bare, {each: known.values.first(each) for each in rest if is_size(each)})


def turn_pages(known: Knowledge, start: Move, visited: set[Move]) -> Experiment[None]:
    record = known.lab.records[start.tool]
    if not (opened := (yield from _open(known, start))):
        return
    move, seen, again = opened
    is_noisy = again != seen.text
    words, rule = _words(seen.text, move, is_noisy), None
    for number in range(2, MOST_PAGES + 1):
        turns = [
            each
            for each in _turns(known, move, seen, number < min(4, known.depth))
            if rule in (None, each[0])
        ]
        has_failed = bool(turns)
        for kind, turned in dict.fromkeys(turns):
            if turned in visited and "{{result." not in turned.text:
                return
            for _, page in (yield from known.try_all([turned])):
                has_failed &= not page.ok
                new = _words(page.text, turned, is_noisy) - words
                is_page = new and (kind[1] == "token" or not is_empty(page.text, turned.values))
                if page.ok and (is_page or (page.text != seen.text and _goes_on(page.text, kind[0], turned))):
                    break
            else:
                continue
            move, seen, rule, words = turned, page, kind, words | new
            visited.add(move)
            break
        else:
            if has_failed and (_HAS_MORE.search(seen.text) or (rule and rule[1] == "token")):
                record.leave_out("a result says that there are more pages, and the next could not be had")
            return
        length = len(with_needs([move]))
        if length > _MOST_IN_A_SESSION or (length >= known.depth and seen.reached):
            record.leave_out(f"a page takes {length} calls to reach; raise --depth, or give the world fewer")
            return
    record.leave_out(
        f"it has more than {MOST_PAGES} pages; add a call for a later one, or give the world fewer"
    )


def _goes_on(text: str, slot: Slot, move: Move) -> bool:
    """Whether a page with nothing new says that it is not the last, in so many words or by a total."""
    at, totals = str(slot.within(move.args)), map(int, _TOTAL.findall(text))
    is_within = at.isdigit() and int(at) < max(totals, default=0) and not is_empty(text, move.values)
    return is_within or bool(_HAS_MORE.search(text))


def _open(known: Knowledge, start: Move) -> Experiment[tuple[Move, Seen, str] | None]:
    """The largest first page that can be had, with the text of a second go."""
    sizes = [each for each in known.slots(start.tool) if is_size(each)][:1]
    larger = [
        known.varied(start, slot, size)
        for slot in sizes
        for size in (slot.schema.get("maximum"), 10_000, 100)
        if type(size) is int
    ]
    for move in [*larger, start]:
        for _, seen in (yield from known.try_all([move])):
            if seen.ok and (move is start or (len(seen.text) < LONGEST_TEXT and not is_empty(seen.text))):
                again = yield from known.lab.each_after((), [move])
                return move, seen, again[0][1].text if again else ""
    return None


def _words(text: str, move: Move, is_noisy: bool) -> set[str]:
    """What may tell one page from another: not its number, nor what differs each time."""
    numbers = {each for each in move.values if each.isdigit()}
    text = re.sub(r"(?i)(?:page|offset|start|skip)\w*\W{1,4}\d+", "", text) if numbers else text
    words = set(re.findall(r"[\w-]+", text)) - move.values
    return {each for each in words if not (is_noisy and re.search(r"\d", each))}


def _turns(
    known: Knowledge, move: Move, seen: Seen, has_room: bool
) -> Iterator[tuple[tuple[Slot, str], Move]]:
    """The calls that may give the next page, each with its slot and the way in which that is filled."""
    text, slots = seen.text, known.slots(move.tool)
    if _IS_LAST.search(text) and not _HAS_MORE.search(text):
        return
    last = items[-1] if (items := items_in(text)) else {}
    turning = [each for each in slots if is_turning(each)]

    def passing(slot: Slot, rule: str, value: str, path: str) -> Iterator[tuple[tuple[Slot, str], Move]]:
        """A value that may not last is picked from the page before, while the route has room for that."""
        if slot.kind == "number" and not value.isdigit():
            return
        needs = [each for each in move.needs if each.tool != move.tool]
        written = known.varied(Move.of(move.tool, move.args, needs), slot, as_value(slot, value))
        ways = [written] if is_steady(value) or not seen.reached else []
        if how := picker(text, value, path):
            placeholder = picking(slot, f"result.{move.tool}|{how}")
            picked = known.varied(Move(move.tool, move.text), slot, placeholder, [move])
            ways.insert(0 if has_room and not is_steady(value) else 1, picked)
        yield from (((slot, rule), each) for each in ways)

    for value, path in _tokens(text, last):
        if re.match(r"https?://|/\S*\?", value):
            given = dict(parse_qsl(urlsplit(value).query))
            for slot in slots:
                if slot in turning and slot.name in given:
                    yield from passing(slot, "token", given[slot.name], "")
                elif slot.kind in ("url", "path") or (slot in turning and slot.kind != "number"):
                    yield from passing(slot, "token", value, path)
        else:
            for slot in turning:
                yield from passing(slot, "token", value, path)
    for slot in turning:
        own, now = set(stems(slot.name)), slot.within(move.args)
        if own & {"after", "before", "marker"}:
            ids = [each for key, each in last.items() if key.lower().endswith(("id", "key"))]
            for value, path in ids[-2:]:
                yield from passing(slot, "id", value, path)
        elif slot.kind == "number" or own in ({"page"}, {"offset"}):
            at = int(now) if str(now).isdigit() else 0
            by_letter = re.search(r"(?i)char|byte", known.values.said_of(slot))
            step = max(len(text) - 200, len(text) // 2) if by_letter else _count(text)
            for number in [at + 1, *([2] if now is None else [])] if "page" in own else [at + step]:
                yield (slot, "number"), known.varied(move, slot, as_value(slot, str(number)))


def _tokens(text: str, around: dict[str, tuple[str, str]]) -> list[tuple[str, str]]:
    """What a result offers as the way to its next page."""
    named = [
        (bool(words & {"next", "end"}), each)
        for key, each in around.items()
        if (words := set(stems(key))) & _TOKENS
        and not words & {"prev", "previou", "start"}
        and "<" not in key
    ]
    found = [each for _, each in sorted(named, key=lambda each: not each[0])]
    if not found and not text.lstrip().startswith(("{", "[{")):
        edges = text if len(text) < 4000 else f"{text[:1000]} {text[-3000:]}"
        said = [
            w.strip(".,;)]") for each in _SAID.findall(edges)[-3:] for w in re.split(r"""[ "'`<]+""", each)
        ]
        said = [each.lstrip(":=") for each in said if each.strip(":=") and MASK not in each]
        links = re.findall(r"""<(\S+)>; rel="?next""", edges)
        found = [(each, "") for each in [*links, *sorted(said, key=str.isalpha)]]
    return list(dict.fromkeys(found))[:4]


def _count(text: str) -> int:
    """The items of a page. Too few only makes pages overlap."""
    data = as_json(text)
    for _ in range(4):
        if isinstance(data, dict):
            inner = [each for each in data.values() if isinstance(each, list | dict)]
            data = max(inner, key=lambda each: len(str(each)), default=None)
    if isinstance(data, list):
        return max(len(data), 1)
    starts = Counter(re.sub(r"\d+", "0", line)[:2] for line in text.splitlines() if line[:1].strip())
    return max([1, *starts.values()])
