"""Find a call of each tool that works: its arguments, and what must come before it."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest

from leakset.calls.forms import Slot
from leakset.calls.harvest import Find, hints_in
from leakset.calls.moves import Move, with_needs
from leakset.calls.values import WORD, affinity, picking
from leakset.search.guided.knowledge import Knowledge
from leakset.search.guided.lab import Experiment, Seen
from leakset.search.guided.shrinking import shrink
from leakset_base.calls.templates import literal, strings

_CLIMBS = 5
_MOST_IDS = 200


def in_turns(lists: Iterable[Iterable[Move]]) -> Iterator[Move]:
    return (move for group in zip_longest(*lists) for move in group if move)


def first_try(known: Knowledge, tool: str) -> Experiment[None]:
    given = [each.filled(WORD) for each in known.given[tool]]
    known.guesses[tool] = guess = Move.of(tool, known.forms[tool].args(known.values.first))
    yield from _settle(known, [*given, guess])


def _settle(known: Knowledge, moves: Iterable[Move], step: int = 6) -> Experiment[list[tuple[Move, Seen]]]:
    """Try moves of one tool, more at a time, until one works. Gives those that failed."""
    failed: list[tuple[Move, Seen]] = []
    rest = iter(dict.fromkeys(moves))
    while batch := list(islice(rest, step)):
        for move, seen in (yield from known.lab.each_after((), batch)):
            known.learn(move, seen)
            if seen.ok:
                adopt(known, move)
            else:
                failed.append((move, seen))
        if batch[0].tool in known.working or known.lab.records[batch[0].tool].is_slow:
            break
        step *= 3
    return failed


def adopt(known: Knowledge, move: Move) -> None:
    if move.tool not in known.working:
        known.working[move.tool] = known.guesses[move.tool] = move
        known.repertoire[move.tool].setdefault(move)


def climb(known: Knowledge, tool: str) -> Experiment[None]:
    """Change one slot at a time. A new kind of error means that the call got further, so go on from there."""
    for form in known.all_forms[tool]:
        known.forms[tool] = form
        move, error = Move.of(tool, form.args(known.values.first)), known.lab.records[tool].error
        errors, tried = {_gist(error, move)}, set[Move]()
        best = (0, move)
        for height in range(1, _CLIMBS + 1):
            moves = [each for each in [move, *_neighbours(known, move, error)] if each not in tried][:80]
            tried.update(moves)
            failed = yield from _settle(known, moves)
            if tool in known.working:
                return
            further = [(each, seen.text) for each, seen in failed if _gist(seen.text, each) not in errors]
            if not further:
                break
            errors.update(_gist(seen.text, each) for each, seen in failed)
            move, error = min(further, key=lambda each: _is_step_back(each[1]))
            best = best if _is_step_back(error) else (height, move)
        if form is known.all_forms[tool][0]:
            known.guesses[tool] = best[1]
    known.forms[tool] = known.all_forms[tool][0]


def _is_step_back(error: str) -> bool:
    return bool(
        re.search(r"(?i)typeerror|attributeerror|validation|invalid arg|is a directory|denied", error)
    )


def _gist(error: str, move: Move) -> str:
    """An error without the values that it only repeats."""
    error = re.sub(r"""(?<!\w)(['"`])[^'"`]*\1|\S*[/\d]\S*""", "", error[:300])
    return " ".join(
        word for word in re.findall(r"\w+", error) if word not in {*strings(list(move.args.values()))}
    )


def _neighbours(known: Knowledge, move: Move, error: str) -> Iterator[Move]:
    values, slots = known.values, known.slots(move.tool)
    blamed = [each for each in slots if re.search(rf"\b{re.escape(each.name)}\b", error)]
    present = [each for each in slots if each.within(move.args) is not None]
    absent = [each for each in slots if each not in present]
    hints = [literal(each) for each in hints_in(error) if each not in move.text]

    def changes(slot: Slot) -> Iterator[Move]:
        offered = [] if slot.kind in ("flag", "number", "choice") else hints
        for value in chain(
            values.likely(slot)[:6], offered, values.likely(slot)[6:], values.other_shapes(slot)
        ):
            yield known.varied(move, slot, value)

    def together(number: int) -> Move:
        """Tools often want all their paths, or all their dates, spelt alike."""
        new = move
        for slot in present:
            new = known.varied(new, slot, values.likely(slot)[: number + 1][-1])
        return new

    yield from in_turns(
        [
            in_turns(map(changes, blamed)),
            in_turns(map(changes, present)),
            in_turns(
                [
                    (known.varied(move, each, values.first(each)) for each in absent),
                    map(together, range(1, 12)),
                ]
            ),
        ]
    )


def likely_ids(slot: Slot, finds: Iterable[Find], least: int = 0) -> list[Find]:
    """Of the values under one key, only the first can be picked out reliably."""
    firsts: dict[tuple[str, str], Find] = {}
    for each in finds:
        if each.placeholder and each.source.tool != slot.tool:
            firsts.setdefault((each.source.tool, each.key), each)
    scored = [(affinity(slot, each), each) for each in firsts.values()]
    return [each for score, each in sorted(scored, key=lambda pair: -pair[0]) if score >= least]


def with_ids(known: Knowledge, move: Move, finds: list[Find], least: int = 0) -> Iterator[Move]:
    """The move with a value from an earlier result in one slot, and first with its best in each slot that has one."""
    slots = [
        each for each in known.slots(move.tool) if each.within(move.args) is not None and each.kind != "text"
    ]
    ids = {slot: likely_ids(slot, finds, least) for slot in slots}
    best = move
    for slot in slots:
        for find in likely_ids(slot, known.values.finds, 3)[:1]:
            best = known.varied(best, slot, picking(slot, find), [find.source])
    if best != move:
        yield best
    for start in dict.fromkeys([move, best] if len(slots) > 1 else [move]):
        yield from in_turns(
            [known.varied(start, slot, picking(slot, each), [each.source]) for each in ids[slot][:_MOST_IDS]]
            for slot in slots
        )


def try_values(known: Knowledge, tool: str, finds: list[Find], is_first_time: bool) -> Experiment[None]:
    """Give a tool that fails the values that the world holds, and those that results have held."""
    guess, values = known.guesses[tool], known.values
    slots = [
        each for each in known.slots(tool) if each.within(guess.args) is not None and each.kind != "text"
    ]
    held = in_turns([known.varied(guess, slot, each) for each in values.known(slot)[:24]] for slot in slots)
    moves = in_turns([held if is_first_time else (), with_ids(known, guess, finds)])
    yield from _settle(known, islice(moves, 2 * _MOST_IDS))
    if (found := known.working.get(tool)) and found.needs:
        yield from _without_needs(known, found)


def _without_needs(known: Knowledge, move: Move) -> Experiment[None]:
    """An id that is always there can be written out, and then no call has to fetch it."""
    text = move.text
    for find in known.values.finds:
        if find.placeholder and find.is_steady and find.source in move.needs:
            text = text.replace('"{{' + find.placeholder + '|number}}"', find.value.lstrip("0") or "0")
            text = text.replace(
                "{{" + find.placeholder + "}}", literal(find.value).replace("\\", "\\\\").replace('"', '\\"')
            )
    if "{{result." not in text:
        [*seen] = yield from known.lab.session([alone := Move(move.tool, text)])
        if seen and seen[0].ok:
            del known.working[move.tool]
            adopt(known, alone)
            known.learn(alone, seen[0])


def unblock(known: Knowledge, tools: list[str]) -> Experiment[None]:
    """Try the tools that fail after all that work, and find which of those each one needs."""
    lab = known.lab
    helpers = [
        each for each in known.working.values() if lab.can_make(each) and not lab.records[each.tool].is_slow
    ]
    helpers = [each for each in helpers if not is_destructive(each.tool)]
    for _ in range(2):
        prefix, finds = (
            with_needs(sorted(helpers, key=lambda each: len(with_needs([each])))),
            known.values.finds,
        )
        moves = [
            move
            for tool in tools
            if tool not in known.working
            for move in [known.guesses[tool], *islice(with_ids(known, known.guesses[tool], finds), 6)]
        ]
        for move, seen in (yield from lab.each_after(prefix, moves)):
            if seen.ok and move.tool not in known.working:
                session = yield from shrink(lab, (*prefix, *with_needs([move], prefix)), lambda each: each.ok)
                if session:
                    adopt(known, needy := Move.of(move.tool, move.args, session[:-1]))
                    for each, effect in (yield from lab.each_after((), [needy])):
                        known.learn(each, effect)
        lab.chance.shuffle(helpers)  # one of them may undo what another did


def is_destructive(tool: str) -> bool:
    return bool(
        re.search(r"(?i)delete|remove|drop|destroy|purge|clear|reset|wipe|erase|kill|logout|cancel", tool)
    )
