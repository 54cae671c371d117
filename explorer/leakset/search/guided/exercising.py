"""Find a call of each tool that works: its arguments, and what must come before it."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest

from leakset.calls.forms import Form, Slot
from leakset.calls.harvest import Find, hints_in, missing_in
from leakset.calls.moves import Move, Moves, with_needs
from leakset.calls.values import WORD, affinity, picking
from leakset.search.guided.knowledge import Knowledge
from leakset.search.guided.lab import Experiment, Seen
from leakset.search.guided.shrinking import shrink
from leakset_base.calls.templates import literal, strings

_CLIMBS, _MOST_NEIGHBOURS = 5, 60
_STEP_BACK = re.compile(r"(?i)typeerror|attributeerror|is a directory|not a directory")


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
        failed += [(move, seen) for move, seen in (yield from known.try_all(batch)) if not seen.ok]
        if batch[0].tool in known.working or known.lab.records[batch[0].tool].is_slow:
            break
        step *= 3
    return failed


def climb(known: Knowledge, tool: str) -> Experiment[None]:
    """Try each alternative that the schema has, and the arguments that only an error names."""
    forms, error = known.all_forms[tool], known.lab.records[tool].error
    if not forms[0].tool.schema.get("properties") and (missing := missing_in(error)):
        forms.insert(0, Form(forms[0].tool._replace(schema={**forms[0].tool.schema, "required": missing})))
    for form in forms:
        known.forms[tool] = form
        furthest = yield from _climb_from(known, Move.of(tool, form.args(known.values.first)), error)
        if tool in known.working:
            return
        if form is forms[0]:
            known.guesses[tool] = furthest
    known.forms[tool] = forms[0]


def _climb_from(known: Knowledge, move: Move, error: str) -> Experiment[Move]:
    """Change one slot at a time. A new kind of error may mean that the call got further, so go on from there."""
    errors, tried, furthest = {_gist(error, move)}, set[Move](), move
    for _ in range(_CLIMBS):
        moves = [each for each in [move, *_neighbours(known, move, error)] if each not in tried][
            :_MOST_NEIGHBOURS
        ]
        tried.update(moves)
        failed, blamed = (yield from _settle(known, moves)), _blamed(known, move, error)
        further = [
            (each, seen.text)
            for each, seen in failed
            if _gist(seen.text, each) not in errors
            and not _STEP_BACK.search(seen.text)
            # Breaking a slot that was right gives a new error too.
            and not (blamed and all(slot.within(each.args) == slot.within(move.args) for slot in blamed))
            and not (blamed and set(blamed) <= set(_blamed(known, each, seen.text)))
        ]
        if move.tool in known.working or not further:
            break
        errors.update(_gist(seen.text, each) for each, seen in failed)
        move, error = further[0]
        furthest = move if blamed else furthest
    return furthest


def _blamed(known: Knowledge, move: Move, error: str) -> list[Slot]:
    """The slots whose name or value an error gives."""

    def is_in(word: object) -> bool:
        text = str(word).removeprefix("{{root}}")
        return len(text) > 1 and bool(
            re.search(rf"(?<!\w){re.escape(text)}(?![\w/])" if text[0] != "/" else re.escape(text), error)
        )

    return [
        slot for slot in known.slots(move.tool) if is_in(slot.name) or is_in(slot.within(move.args) or "")
    ]


def _gist(error: str, move: Move) -> str:
    """An error without the values that it only repeats."""
    error = re.sub(r"""(?<!\w)(['"`])[^'"`]*\1|\S*[/\d]\S*""", "", error[:300])
    return " ".join(
        word for word in re.findall(r"\w+", error) if word not in {*strings(list(move.args.values()))}
    )


def _neighbours(known: Knowledge, move: Move, error: str) -> Iterator[Move]:
    values, slots = known.values, known.slots(move.tool)
    blamed = _blamed(known, move, error)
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


def with_ids(known: Knowledge, move: Move, slots: list[Slot] | None = None, least: int = 0) -> Iterator[Move]:
    """The move with a value from an earlier result in one slot, and first with its best in each slot that has one."""
    if slots is None:
        slots = [
            each
            for each in known.slots(move.tool)
            if each.within(move.args) is not None and each.kind != "text"
        ]
    ids = {slot: likely_ids(slot, known.values.finds, least) for slot in slots}

    def each_id(start: Move, slot: Slot) -> Iterator[Move]:
        return (known.varied(start, slot, picking(slot, each), [each.source]) for each in ids[slot])

    best = move
    for slot in [each for each in slots if ids[each] and affinity(each, ids[each][0]) >= 3]:
        best = next(each_id(best, slot))
    yield from [best] if best != move else []
    starts = dict.fromkeys([move, best] if len(slots) > 1 else [move])
    yield from in_turns([each_id(start, slot) for start in starts for slot in slots])


def try_values(known: Knowledge, tool: str, most: int) -> Experiment[None]:
    """Give a tool that fails the values that the world holds, and those that results have held."""
    guess, values, tried = known.guesses[tool], known.values, known.tried[tool]
    slots = [
        each for each in known.slots(tool) if each.within(guess.args) is not None and each.kind != "text"
    ]
    slots = [each for each in slots if not values.has_worked(each)] or slots
    held = in_turns([known.varied(guess, slot, each) for each in values.known(slot)[:40]] for slot in slots)
    untried = (each for each in in_turns([held, with_ids(known, guess, slots)]) if each not in tried)
    tried.update(moves := list(islice(untried, most)))
    yield from _settle(known, moves)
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
        yield from known.try_all([Move(move.tool, text)])


def unblock(known: Knowledge, tools: list[str]) -> None:
    """Try the tools that fail after all that work, and find which of those each one needs."""
    lab, is_hasty = known.lab, all(map(known.is_hasty, tools))
    sources = set(map(lab.source_of, tools))
    helpers = [
        move
        for tool, move in known.working.items()
        if lab.can_make(move) and not (lab.records[tool].is_slow or is_destructive(tool))
        # Only what changes a file, or the same server's memory, can help.
        if not is_hasty or lab.records[tool].changed or lab.source_of(tool) in sources
    ]
    for _ in range(1 if is_hasty else 2):
        guesses = [known.guesses[each] for each in tools if each not in known.working]
        moves = [move for guess in guesses for move in [guess, *islice(with_ids(known, guess), 6)]]
        prefix = with_needs(sorted(helpers, key=lambda each: len(with_needs([each]))))
        alone, helped = map(dict, lab.run([lab.each_after((), guesses), lab.each_after(prefix, moves)]))
        better: dict[str, tuple[Move, str]] = {}
        for move, seen in sorted(helped.items(), key=lambda each: not each[1].ok):
            before = _gist(alone[move].text, move) if move in alone else None
            if seen.ok or (before not in (None, _gist(seen.text, move)) and not move.needs):
                better.setdefault(move.tool, (move, "" if seen.ok else seen.text))
        lab.run(_find_needs(known, prefix, *each) for each in better.values())
        lab.chance.shuffle(helpers)  # one of them may undo what another did


def _find_needs(known: Knowledge, prefix: Moves, move: Move, error: str) -> Experiment[None]:
    """After the prefix, the move works or else gets as far as this other error."""

    def holds(seen: Seen) -> bool:
        return seen.ok or (bool(error) and _gist(seen.text, move) == _gist(error, move))

    if session := (yield from shrink(known.lab, (*prefix, *with_needs([move], prefix)), holds)):
        needy = Move.of(move.tool, move.args, session[:-1])
        if error:
            known.guesses[move.tool] = needy
            furthest = yield from _climb_from(known, needy, error)
            known.guesses[move.tool] = known.working.get(move.tool, furthest)
        else:
            yield from known.try_all([needy])


def is_destructive(tool: str) -> bool:
    return bool(
        re.search(r"(?i)delete|remove|drop|destroy|purge|clear|reset|wipe|erase|kill|logout|cancel", tool)
    )
