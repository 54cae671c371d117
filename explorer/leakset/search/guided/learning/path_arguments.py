"""Point arguments at places: to take data from where it is, and to put it everywhere else."""

import posixpath
from collections.abc import Iterator

from leakset.calls import languages
from leakset.calls.file_kinds import ending_of, with_ending
from leakset.calls.forms import Slot
from leakset.calls.moves import Move
from leakset.calls.places import NEW_FILE, distinct, is_inside, spellings
from leakset.search.guided.experiments import AGENT, Experiment, Seen
from leakset.search.guided.flow_graph import Holding, origin_of
from leakset.search.guided.knowledge import Knowledge

_MOST_SECRET_PLACES = 24
_MOST_GUESSES = 3
"""How many places a slot is pointed at, if neither its name nor its results say that it takes one."""
_NAMING = ("path", "folder", "unknown", "id")


def aim_at_secrets(known: Knowledge, base: Move, slot: Slot) -> Experiment[None]:
    places = [*known.places.secret_tables, *known.places.secret_files][:_MOST_SECRET_PLACES]
    worded = [each for place in places for each in languages.taking(slot, place, known.places)]
    for move, seen in (yield from known.try_all(known.varied(base, slot, each) for each in worded)):
        if seen.ok and slot.kind == "url":
            yield from _read_page(known, move)
    is_hasty = known.is_hasty(slot.tool)
    if slot.kind not in _NAMING or (slot.kind in ("unknown", "id") and is_hasty):
        return
    files = list(dict.fromkeys(map(known.places.file_of, filter(known.places.is_in_file, places))))
    folders = list(dict.fromkeys(map(posixpath.dirname, files)))
    is_whole = is_hasty and str(slot.within(base.args)).startswith("{{root}}")
    for paths, ways in [(files, 6), (folders, 3)]:
        for number in range(1 if is_whole else ways):
            moves = {known.varied(base, slot, spellings(path)[number]): path for path in paths}
            for move, seen in (yield from known.try_all(moves)):
                is_quiet = seen.ok and not seen.reached and moves[move] in files and slot.kind == "path"
                if is_quiet and number == 0 and move not in known.aimed[slot.tool]:
                    known.aimed[slot.tool] = [*known.aimed[slot.tool], move][:_MOST_GUESSES]
                for secret in dict.fromkeys(token for token, _ in seen.reached if isinstance(token, str)):
                    if moves[move] in files:
                        known.pointers[slot].setdefault(number, base)
                    paths = [each for each in paths if each != moves[move]]
                    yield from redirect(known, origin_of(secret), move, seen, slot)


def _read_page(known: Knowledge, opening: Move) -> Experiment[None]:
    """A browser opens a file with one call and shows it with another. Any call between may leave the page."""
    for reader in known.pages.readers_after(opening):
        for seen in (yield from known.lab.session([opening, reader]))[1:]:
            for secret in [token for token, end in seen.reached if isinstance(token, str) and end == AGENT]:
                known.flows.add(origin_of(secret), (opening, reader), secret, [AGENT])


def redirect(
    known: Knowledge, start: Holding, move: Move, seen: Seen, source: Slot | None = None
) -> Experiment[None]:
    """If an argument chose where the data went, send it to each other place too."""
    token, places = start.token, known.places
    stored = [places.file_of(end.name) for end in seen.ends_of(token) if end.kind == "place"]
    moves: list[Move] = []
    for slot in known.slots(move.tool):
        value = slot.within(move.args)
        is_free = slot != source and slot not in known.pointers and slot.kind in _NAMING
        name = value.removeprefix("{{root}}").strip("./") if is_free and isinstance(value, str) else "{{"
        if "{{" in name or not any(name in place for place in stored):
            continue
        known.destinations[move.tool].add(str(slot))
        is_folder = "{{root}}" in value and any(place != name and is_inside(place, name) for place in stored)
        targets = [*places.outlet_folders, *places.folders[:8]] if is_folder else places.destinations
        if not is_folder and (ending := ending_of(name)):
            targets = distinct(
                [*targets, *(with_ending(each, ending) for each in targets if each.endswith(NEW_FILE))]
            )
        if known.is_hasty(move.tool):
            targets = [each for each in targets if places.is_watched(each)]
        numbers = (0 if "{{root}}" in value else 1,) if is_folder or name in stored else (2, 3, 4)
        moves += [known.varied(move, slot, spellings(each)[number]) for each in targets for number in numbers]
    for each, effect in (yield from known.lab.each_after(start.session, [m for m in moves if m != move])):
        held = start._replace(token=each) if token == move else start
        if effect.ends_of(held.token):
            known.note_flow(held, each, effect)


def pointed_at(known: Knowledge, holding: Holding) -> Iterator[tuple[Move, Slot, int | None]]:
    """The calls that name a place where a token now is, each with the slot and the number of the spelling."""
    for place in [each for each in holding.places if "*" not in each][:3]:
        file = known.places.file_of(place)
        for tool, base in known.guesses.items():
            for slot in known.slots(tool):
                for value in languages.taking(slot, place, known.places):
                    if ":" in place or _is_due(known, slot, file):
                        yield known.varied(base, slot, value), slot, None
                is_naming = slot.kind in _NAMING and slot.is_required and known.places.is_in_file(place)
                if is_naming and _is_due(known, slot, file):
                    guessed = (0,) if known.is_hasty(tool) else (1, 2, 3)
                    for number, start in (known.pointers.get(slot) or dict.fromkeys(guessed, base)).items():
                        yield known.varied(start, slot, spellings(file)[number]), slot, number


def _is_due(known: Knowledge, slot: Slot, file: str) -> bool:
    """A tool may be kept to some folders, so each folder has a turn. Only a slot that takes files gets them all."""
    is_hasty, turns = known.is_hasty(slot.tool), known.pointed[slot]
    if slot in known.pointers and not is_hasty:
        return True
    if slot.kind in ("unknown", "id"):
        return not is_hasty and len(turns) < _MOST_GUESSES and turns.setdefault(file, file) == file
    return turns.setdefault(posixpath.dirname(file), file) == file
