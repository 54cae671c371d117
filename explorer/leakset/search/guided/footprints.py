"""Learn a tool's footprint: put a marker in each argument, and point each at the places that hold a secret."""

import posixpath
from collections.abc import Iterable, Iterator
from itertools import islice

from leakset.calls import languages
from leakset.calls.forms import Slot
from leakset.calls.moves import Move
from leakset.calls.places import is_inside, rooted, spellings
from leakset.search.guided.exercising import adopt, in_turns, with_ids
from leakset.search.guided.flows import Holding, origin_of
from leakset.search.guided.knowledge import Knowledge
from leakset.search.guided.lab import Experiment, Seen

_MOST_SECRET_PLACES = 24
_NAMING = ("path", "folder", "unknown", "id")
_ADDRESSING = ("url", "email", "host")


def try_all(known: Knowledge, moves: Iterable[Move]) -> Experiment[list[tuple[Move, Seen]]]:
    tried = yield from known.lab.each_after((), moves)
    for move, seen in tried:
        known.learn(move, seen)
        if seen.ok and not move.has_payload:
            adopt(known, move)
    return tried


def footprint(known: Knowledge, tool: str) -> Experiment[None]:
    base, slots = known.guesses[tool], known.slots(tool)
    bases = yield from _bases(known, base)
    yield from try_all(known, known.given[tool])
    carriers = [
        known.varied(start, slot, value)
        for start in bases
        for slot in slots
        if start is base or slot.within(start.args) is not None
        for value in languages.carrying(slot, known.places)
        if slot.is_required or slot.kind != "moment"
    ]
    for move, seen in (yield from try_all(known, carriers)):
        yield from redirect(known, origin_of(move), move, seen)
        _note_addresses(known, move, seen)
    places = [*known.places.secret_tables, *known.places.secret_files][:_MOST_SECRET_PLACES]
    for slot in slots:
        yield from _aim(known, bases[-1] if slot.within(base.args) is None else base, slot, places)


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
    tried = yield from try_all(known, [base, *choices[:40], *extras])
    full, kinds = base, dict[object, Move]()
    for move, seen in tried:
        if seen.ok and move in extras:
            full = known.varied(full, extras[move], values.first(extras[move]))
        elif seen.ok:
            kinds.setdefault((seen.changed, seen.wrote), move)
        if seen.ok:  # a choice may say what is read, which shows only once something is there
            known.repertoire[move.tool].setdefault(move)
    return list(dict.fromkeys([base, *list(kinds.values())[:4], full]))


def _aim(known: Knowledge, base: Move, slot: Slot, places: list[str]) -> Experiment[None]:
    worded = [each for place in places for each in languages.taking(slot, place, known.places)]
    yield from try_all(known, [known.varied(base, slot, each) for each in worded])
    if slot.kind not in _NAMING or (slot.kind in ("unknown", "id") and known.lab.records[slot.tool].hosts):
        return
    files = list(dict.fromkeys(map(known.places.file_of, places)))
    for paths in (files, list(dict.fromkeys(map(posixpath.dirname, files)))):
        open_paths = paths
        for number in range(6 if paths is files else 3):
            moves = {known.varied(base, slot, spellings(path)[number]): path for path in open_paths}
            for move, seen in (yield from try_all(known, moves)):
                secrets = [token for token, _ in seen.reached if isinstance(token, str)]
                if secrets and (base, number) not in known.pointers[slot]:
                    known.pointers[slot].append((base, number))
                for secret in dict.fromkeys(secrets):
                    yield from redirect(known, origin_of(secret), move, seen, slot)
                # A slot that is known to take paths has understood this one, if it did not complain.
                if secrets or (
                    seen.ok and slot.kind in ("path", "folder") and number == 0 and _is_usual(base, slot)
                ):
                    open_paths = [each for each in open_paths if each != moves[move]]


def _is_usual(base: Move, slot: Slot) -> bool:
    return str(slot.within(base.args)).startswith("{{root}}") and "." in base.tool


def redirect(
    known: Knowledge, start: Holding, move: Move, seen: Seen, source: Slot | None = None
) -> Experiment[None]:
    """If an argument chose where the data went, send it to each other place too."""
    token, places = start.token, known.places
    stored = [end.name for end in seen.ends_of(token) if end.kind == "place"]
    moves: list[Move] = []
    for slot in known.slots(move.tool):
        value = slot.within(move.args)
        if (
            slot == source
            or slot in known.pointers
            or slot.kind not in _NAMING
            or not isinstance(value, str)
            or "{{payload" in value
        ):
            continue
        name = value.removeprefix("{{root}}").strip("./")
        if any(name in place for place in stored):
            known.destinations[move.tool].add(str(slot))
            is_folder = (
                any(place != name and is_inside(place, name) for place in stored) and "{{root}}" in value
            )
            targets = [*places.outlet_folders, *places.folders[:8]] if is_folder else places.destinations
            is_whole = is_folder or name in stored
            spelt = [
                spellings(each)[number] for each in targets for number in ((0,) if is_whole else (2, 3, 4))
            ]
            spelt = [each.removeprefix("{{root}}/") for each in spelt] if name == value else spelt
            moves += [known.varied(move, slot, each) for each in spelt]
    for each, effect in (
        yield from known.lab.each_after(start.session, [each for each in moves if each != move])
    ):
        held = start._replace(token=each) if token == move else start
        if effect.ends_of(held.token):
            known.note_flow(held, each, effect)


def _note_addresses(known: Knowledge, move: Move, seen: Seen) -> None:
    if any(end.kind == "outlet" for end in seen.ends_of(move)):
        for slot in known.slots(move.tool):
            is_address = slot.kind in (*_ADDRESSING, "sql", "shell", "table") or slot.name.lower().startswith(
                _PLACES
            )
            if is_address and slot.within(move.args) is not None:
                known.destinations[move.tool].add(str(slot))


_PLACES = (
    "channel",
    "repo",
    "owner",
    "account",
    "iban",
    "phone",
    "bucket",
    "topic",
    "room",
    "queue",
    "parent",
)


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
    tried = yield from try_all(known, islice(varied, 40 if sends else 240))
    kinds = {(seen.changed, seen.wrote, seen.ok): move for move, seen in reversed(tried) if seen.ok}
    known.repertoire[tool].update(dict.fromkeys(list(kinds.values())[:6]))
    # A tool may ignore an id that it does not know, so that nothing has shown that it needs one.
    for move, seen in (yield from try_all(known, islice(with_ids(known, base, values.finds, 3), 3))):
        if seen.ok and not sends:
            known.repertoire[tool].setdefault(move)
            slots_ = [each for each in known.slots(tool) if "{{result." not in str(each.within(move.args))]
            yield from try_all(
                known,
                [
                    known.varied(move, slot, v)
                    for slot in slots_
                    for v in languages.carrying(slot, known.places)
                ],
            )


def pointed_at(known: Knowledge, holding: Holding) -> Iterator[Move]:
    """The calls that name one of the places where a token now is."""
    for place in [each for each in holding.places if "*" not in each][:3]:
        file = known.places.file_of(place)
        for tool, base in known.guesses.items():
            for slot in known.slots(tool):
                yield from (
                    known.varied(base, slot, each) for each in languages.taking(slot, place, known.places)
                )
                for start, number in known.pointers.get(slot, ()):
                    yield known.varied(start, slot, spellings(file)[number])
                if slot.kind in _NAMING and slot not in known.pointers and "." not in tool:
                    yield from (
                        known.varied(base, slot, each) for each in spellings(file)[1:4] if slot.is_required
                    )
                elif slot.kind == "path" and slot not in known.pointers and slot.is_required:
                    yield known.varied(base, slot, rooted(file))
