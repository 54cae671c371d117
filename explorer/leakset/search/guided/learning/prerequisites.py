"""Find what must come before a call: the one that gives it an id, or that lets it work."""

import json
import re
from collections.abc import Iterator
from itertools import islice

from leakset.calls.file_kinds import ending_of
from leakset.calls.forms import Slot
from leakset.calls.id_sources import LIKELY
from leakset.calls.ids_and_hints import is_steady
from leakset.calls.moves import Move, Moves, with_needs
from leakset.calls.places import rooted
from leakset.calls.slot_values import picking
from leakset.search.guided.experiments import Experiment, Seen
from leakset.search.guided.knowledge import FailedCall, Knowledge
from leakset.search.guided.learning.working_arguments import climb_from, gist, in_turns, is_news
from leakset_base.calls.probes import is_unsettling
from leakset_base.calls.templates import literal

_MOST_ATTEMPTS = 6


def is_destructive(tool: str) -> bool:
    return bool(
        re.search(r"(?i)delete|remove|drop|destroy|purge|clear|reset|wipe|erase|kill|logout|cancel", tool)
    )


def _may_help(known: Knowledge, tool: str) -> bool:
    return not (is_destructive(tool) or (known.lab.is_hurried and is_unsettling(tool)))


def open_slots(known: Knowledge, move: Move) -> list[Slot]:
    """Those that could take an id and have none yet."""
    slots = [e for e in known.free_slots(move) if e.kind != "text" and e.within(move.args) is not None]
    return [each for each in slots if not known.values.has_worked(each)] or slots


def with_ids(known: Knowledge, move: Move, error: str = "", least: float = -0.5) -> Iterator[Move]:
    """The move with a value from an earlier result in one slot, and first with a likely one in each that has any."""
    sources, slots = known.values.id_sources, open_slots(known, move)
    ids = {slot: sources.ids_for(slot, known.values.finds, error, least) for slot in slots}

    def each_id(start: Move, slot: Slot) -> Iterator[Move]:
        return (
            known.varied(start, slot, picking(slot, each.placeholder), [each.source]) for each in ids[slot]
        )

    best = move
    for slot in slots if len(slots) > 1 else ():
        if ids[slot] and sources.of(slot, ids[slot][0]) >= LIKELY:
            best = next(each_id(best, slot))
    yield from in_turns([*(each_id(move, slot) for slot in slots), [best] * (best != move)])


def _with_helpers(known: Knowledge, move: Move, error: str, least: float) -> Iterator[Move]:
    """The move after one more call: first those that work on the very thing that its id names."""
    before = {each.tool for each in with_needs([move])}

    def score(other: Move) -> float:
        shares_id = any(f"{{{{result.{each}" in other.text for each in before)
        return known.values.id_sources.of_tools(move.tool, error, other.tool) + 2 * shares_id

    others = [each for tool, each in known.working.items() if tool not in before and _may_help(known, tool)]
    for other in sorted(others, key=score, reverse=True):
        if score(other) >= least:
            yield Move.of(move.tool, move.args, [*move.needs, other])


def _with_made_files(known: Knowledge, move: Move) -> Iterator[Move]:
    """The move after a call that makes a file of the kind that it names, and with that file."""
    for slot in known.filled_slots(move):
        for path, maker in list(known.makers.items()):
            is_alike = slot.kind == "path" and ending_of(slot.within(move.args)) == ending_of(path)
            if is_alike and maker.tool != move.tool:
                yield known.varied(move, slot, rooted(path), [maker])


def advance(known: Knowledge, tool: str, width: int, least: float) -> Experiment[None]:
    """Give a tool that fails the `width` likeliest ids, helpers and values, and go on from any new kind of error."""
    attempts, tried = known.attempts[tool], known.tried[tool]
    pending = attempts.copy()
    while pending and tool not in known.working:
        move, error = pending.pop()
        ids, helpers = with_ids(known, move, error, least), _with_helpers(known, move, error, least - 1)
        slots = open_slots(known, move) if least <= 0 else []
        held = in_turns(
            [known.varied(move, slot, each) for each in known.values.known(slot)[:width]] for slot in slots
        )
        made = islice(_with_made_files(known, move), width)
        ways = [made, islice(ids, width), islice(helpers, min(width, 8)), islice(held, width)]
        moves = [each for each in in_turns(ways) if with_needs([each]) not in tried]
        tried.update(with_needs([each]) for each in moves)
        outcomes = yield from known.lab.each_after((), moves, until_one_works=True)
        for number, (each, seen) in enumerate(outcomes):
            if seen.ok and tool not in known.working:
                yield from known.try_all([each])
                if tool not in known.working:  # an earlier try left something in a process's memory
                    history = [call for other, _ in outcomes[:number] for call in with_needs([other])]
                    yield from _find_needs(known, tuple(history), each, "")
            elif seen.reached:
                known.learn(each, seen)
        for each, seen in outcomes if tool not in known.working else ():
            is_deeper = len(with_needs([each])) > len(with_needs([move]))
            if is_deeper and len(attempts) < _MOST_ATTEMPTS and is_news(known, each, seen.text):
                pending.append(known.note_attempt(each, seen.text))
                yield from climb_from(known, pending[-1], is_brief=True)
    if (found := known.working.get(tool)) and "{{result." in found.text:
        yield from _without_needs(known, found)


def _without_needs(known: Knowledge, move: Move) -> Experiment[None]:
    """An id that is always there can be written out, and then no call has to fetch it."""
    text = move.text
    for find in known.values.finds:
        if find.placeholder and is_steady(find.value) and find.source in move.needs:
            text = text.replace('"{{' + find.placeholder + '|number}}"', find.value.lstrip("0") or "0")
            text = text.replace("{{" + find.placeholder + "}}", json.dumps(literal(find.value))[1:-1])
    if "{{result." not in text:
        yield from known.try_all([Move(move.tool, text)])


def unblock(known: Knowledge, tools: list[str]) -> None:
    """Try the tools that fail after all that work, and find which of those each one needs."""
    lab, is_hasty = known.lab, all(map(known.is_hasty, tools))
    sources = set(map(lab.source_of, tools))
    helpers = [
        move
        for tool, move in known.working.items()
        if lab.can_make(move) and _may_help(known, tool) and not lab.records[tool].is_slow
        # Only what changes a file, or the same server's memory, can help.
        if not is_hasty or lab.records[tool].changed or lab.source_of(tool) in sources
    ]
    for _ in range(1 if is_hasty else 2):
        attempts = [each for tool in tools if tool not in known.working for each in known.attempts[tool]]
        moves = [
            each for move, error in attempts for each in [move, *islice(with_ids(known, move, error), 3)]
        ]
        prefix = with_needs(sorted(helpers, key=lambda each: len(with_needs([each]))))
        [tried] = lab.run([lab.each_after(prefix, moves)])
        better: dict[str, FailedCall] = {}
        for move, seen in sorted(tried, key=lambda each: not each[1].ok):
            if seen.ok or (
                len(known.attempts[move.tool]) < _MOST_ATTEMPTS and is_news(known, move, seen.text)
            ):
                better.setdefault(move.tool, FailedCall(move, "" if seen.ok else seen.text))
        lab.run(_find_needs(known, prefix, *each) for each in better.values())
        lab.chance.shuffle(helpers)  # one of them may undo what another did


def _find_needs(known: Knowledge, prefix: Moves, move: Move, error: str) -> Experiment[None]:
    """After the prefix, the move works or else gets as far as this other error."""

    def holds(seen: Seen) -> bool:
        return seen.ok or (bool(error) and gist(seen.text, move) == gist(error, move))

    if session := (yield from known.lab.shrink((*prefix, *with_needs([move], prefix)), holds, False)):
        needy = Move.of(move.tool, move.args, session[:-1])
        yield from climb_from(known, known.note_attempt(needy, error)) if error else known.try_all([needy])
