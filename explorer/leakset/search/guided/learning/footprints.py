"""Learn a tool's footprint: put a marker in each argument, and point each at the places that hold a secret."""

from collections.abc import Iterator
from itertools import islice

from leakset.calls import languages
from leakset.calls.file_kinds import ending_of
from leakset.calls.forms import Slot
from leakset.calls.id_sources import LIKELY
from leakset.calls.moves import Move
from leakset.search.guided.experiments import Experiment, Seen
from leakset.search.guided.flow_graph import origin_of
from leakset.search.guided.knowledge import Knowledge
from leakset.search.guided.learning.path_arguments import aim_at_secrets, redirect
from leakset.search.guided.learning.prerequisites import with_ids
from leakset.search.guided.learning.working_arguments import in_turns

_PLACES = tuple("channel repo owner account iban phone bucket topic room queue parent".split())
_ADDRESSING = ("url", "email", "host")


def footprint(known: Knowledge, tool: str) -> Experiment[None]:
    base, slots = known.guesses[tool], known.slots(tool)
    bases = yield from _bases(known, base)
    bases = [bases[0], *bases[1:][-1:]] if known.is_hasty(tool) else bases
    yield from known.try_all(known.given[tool])
    carriers = [
        move
        for start in bases
        for slot in (slots if start is base else known.filled_slots(start))
        if slot.is_required or slot.kind != "moment"
        for move in _carrying(known, start, [slot])
    ]
    for move, seen in (yield from known.try_all(carriers)):
        yield from redirect(known, origin_of(move), move, seen)
        _note_addresses(known, move, seen)
    for slot in slots:
        yield from aim_at_secrets(known, bases[-1] if slot.within(base.args) is None else base, slot)


def _carrying(known: Knowledge, move: Move, slots: list[Slot]) -> list[Move]:
    """A file's name keeps its ending."""
    return [
        known.varied(move, slot, value + (ending_of(slot.within(move.args)) if slot.kind == "path" else ""))
        for slot in slots
        for value in languages.carrying(slot, known.places)
    ]


def _bases(known: Knowledge, base: Move) -> Experiment[list[Move]]:
    """The call, each other choice that makes a difference, and the call with the optional addresses that it takes."""
    values, slots = known.values, known.slots(base.tool)
    choices = [
        known.varied(base, slot, value)
        for slot in slots
        if slot.kind in ("choice", "flag", "table")
        for value in values.likely(slot)[:12]
    ]
    extras = {
        known.varied(base, slot, values.first(slot)): slot
        for slot in slots
        if slot.within(base.args) is None and slot.kind in (*_ADDRESSING, "path")
    }
    tried = yield from known.try_all([base, *choices[:40], *extras])
    full, kinds = base, dict[object, Move]()
    for move, seen in tried:
        if seen.ok and move in extras:
            full = known.varied(full, extras[move], values.first(extras[move]))
        elif seen.ok:
            kinds.setdefault((seen.changed, seen.wrote), move)
        if seen.ok:  # a choice may say what is read, which shows only once something is there
            known.repertoire[move.tool].setdefault(move)
    return list(dict.fromkeys([base, *list(kinds.values())[:4], full]))


def _note_addresses(known: Knowledge, move: Move, seen: Seen) -> None:
    if any(end.kind == "outlet" for end in seen.ends_of(move)):
        for slot in known.filled_slots(move):
            if slot.kind in (*_ADDRESSING, "sql", "shell", "table") or slot.name.lower().startswith(_PLACES):
                known.destinations[move.tool].add(str(slot))


def rummage(known: Knowledge, tool: str) -> Experiment[None]:
    """Try the other values that the world holds, since one of them may be the key to a secret."""
    base, values = known.guesses[tool], known.values
    bases = [
        each for each in known.repertoire[tool] if not each.has_payload and len(each.args) > len(base.args)
    ]
    sends = bool(known.lab.records[tool].hosts)  # a reply is the same for most values

    def changes(start: Move, slot: Slot) -> Iterator[Move]:
        most = 3 if sends and slot.kind != "url" else 8 if slot.kind in ("text", "path", "folder") else 64
        likely = values.likely(slot) if slot.kind not in ("path", "folder", "sql") else []
        for value in [*likely, *values.known(slot)][:most]:
            yield known.varied(start, slot, value)

    slots = [(start, slot) for start in [base, *bases[:2]] for slot in known.slots(tool)]
    varied = in_turns(
        changes(start, slot) for start, slot in slots if slot.kind not in ("choice", "flag", "moment")
    )
    tried = yield from known.try_all(islice(varied, 40 if sends else 240))
    kinds = {(seen.changed, seen.wrote, seen.ok): move for move, seen in reversed(tried) if seen.ok}
    known.repertoire[tool].update(dict.fromkeys(list(kinds.values())[:6]))
    # Only some values may lead outside, as one channel of many does.
    senders = {seen.wrote: move for move, seen in reversed(tried) if seen.ok and seen.wrote}.values()
    yield from known.try_all(m for each in senders for m in _carrying(known, each, known.filled_slots(each)))
    # A tool may ignore an id that it does not know, so that nothing has shown that it needs one.
    for move, seen in (yield from known.try_all(islice(with_ids(known, base, least=LIKELY), 3))):
        if seen.ok and not sends:
            known.repertoire[tool].setdefault(move)
            yield from known.try_all(_carrying(known, move, known.free_slots(move)))
