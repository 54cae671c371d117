"""Find arguments with which a tool works."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest

from leakset.calls.file_kinds import ending_of, endings_asked, with_ending
from leakset.calls.formats import WORD
from leakset.calls.forms import Form, Slot, for_table
from leakset.calls.ids_and_hints import hints_in, missing_in
from leakset.calls.moves import PAYLOAD, Move
from leakset.search.guided.experiments import Experiment, Seen
from leakset.search.guided.knowledge import FailedCall, Knowledge
from leakset_base.calls.templates import literal, strings
from leakset_base.text import words_in

_CLIMBS, _NEAREST, _MOST_NEIGHBOURS = 8, 6, 60
_OTHER_SHAPES = [1, [WORD], {"text": WORD}, True, "{}"]
"""For a slot whose type the schema does not give."""
_STEP_BACK = re.compile(r"(?i)typeerror|attributeerror|is a directory|not a directory")


def in_turns(lists: Iterable[Iterable[Move]]) -> Iterator[Move]:
    return (move for group in zip_longest(*lists) for move in group if move)


def first_try(known: Knowledge, tool: str) -> Experiment[None]:
    given = [each.filled(WORD) for each in known.given[tool]]
    known.guesses[tool] = guess = known.pages.on_a_page(
        Move.of(tool, known.forms[tool].args(known.values.first))
    )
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
    forms += filter(None, [for_table(forms[0], each) for each in list(known.places.tables.values())[:3]])
    for form in forms:
        known.forms[tool] = form
        start = FailedCall(Move.of(tool, form.args(known.values.first)), error)
        yield from climb_from(
            known, known.note_attempt(*start) if form is forms[0] else start, form is not forms[0]
        )
        if tool in known.working:
            return
    known.forms[tool] = forms[0]


def climb_from(known: Knowledge, start: FailedCall, is_brief: bool = False) -> Experiment[None]:
    """Change one slot at a time. A new kind of error may mean that the call got further, so go on from there."""
    (move, error), tried = start, set[Move]()
    for _ in range(_CLIMBS):
        if is_brief and "{{result." in move.text and not (_blamed(known, move, error) or hints_in(error)):
            return
        moves = [each for each in [move, *_neighbours(known, move, error)] if each not in tried]
        moves, blamed = moves[:_MOST_NEIGHBOURS], _blamed(known, move, error)
        # In a hurry, it goes on as soon as the slot that an error blames has been put right.
        for batch in [moves[:_NEAREST], moves[_NEAREST:]] if blamed and known.lab.is_hurried else [moves]:
            tried.update(batch)
            further = _further(known, FailedCall(move, error), (yield from _settle(known, batch)))
            if move.tool in known.working or further or known.lab.records[move.tool].is_slow:
                break
        if move.tool in known.working or not further:
            return
        move, error = further[0]
        if blamed and not is_brief:
            known.note_attempt(move, error)


def _further(known: Knowledge, start: FailedCall, failed: list[tuple[Move, Seen]]) -> list[FailedCall]:
    (move, error), blamed = start, _blamed(known, *start)
    return [
        FailedCall(each, seen.text)
        for each, seen in failed
        if gist(seen.text, each) != gist(error, move)
        # Breaking a slot that was right gives a new error too.
        and not (blamed and all(slot.within(each.args) == slot.within(move.args) for slot in blamed))
        and not (
            blamed and set(blamed) <= set(_blamed(known, each, seen.text)) and not _obeys(start, each, blamed)
        )
        and is_news(known, each, seen.text)
    ]


def _obeys(start: FailedCall, move: Move, slots: list[Slot]) -> bool:
    """Whether a path has been given the ending that the error asked for. The next error may well name it again."""
    asked = endings_asked(start.error)
    return any(
        ending_of(each.within(move.args)) in asked and ending_of(each.within(start.move.args)) not in asked
        for each in slots
    )


def telling_error(known: Knowledge, tool: str) -> str:
    """That of the attempt which got furthest. Another may only have broken a slot that was right."""
    best, *later = [each for each in known.attempts[tool] if each.error] or [FailedCall(Move(tool, "{}"), "")]
    for each in later:
        old, new, blamed = best.move.args, each.move.args, _blamed(known, *best)
        changed = {slot for slot in known.slots(tool) if slot.within(old) != slot.within(new)}
        is_refused = any(slot.within(old) is not None and _speaks_of(known, each, slot) for slot in changed)
        is_elsewhere = bool(changed and blamed) and changed.isdisjoint(blamed)
        if _obeys(best, each.move, blamed) or not (is_refused or is_elsewhere):
            best = each
    return best.error


def _speaks_of(known: Knowledge, attempt: FailedCall, slot: Slot) -> bool:
    """Whether the error blames the slot, or quotes a value as short as '.', or has its name as words."""
    value, error = slot.within(attempt.move.args), attempt.error
    is_named = f" {' '.join(words_in(slot.name))} " in f" {' '.join(words_in(error))} "
    return is_named or f"'{value}'" in error or f'"{value}"' in error or slot in _blamed(known, *attempt)


def carry_in_form(known: Knowledge, tool: str) -> Experiment[None]:
    """An argument that refused a bare marker may take one inside a value of the right form."""
    values, moves = known.values, list[Move]()
    refused = known.refused.pop(tool, {})
    for slot, (move, error) in refused.items() if tool in known.working else ():
        usual = slot.within(known.working[tool].args)
        forms = [usual, *values.asked(slot, error), *values.asked(slot), *values.likely(slot)[:1]]
        texts = [each for each in forms if isinstance(each, str) and each != WORD and "{{" not in each]
        inside = [each.replace(WORD, PAYLOAD) for each in texts if WORD in each]
        moves += [
            known.varied(move, slot, each) for each in [*inside[:4], *(f"{e} {PAYLOAD}" for e in texts[:2])]
        ]
    yield from known.try_all(moves)


def is_news(known: Knowledge, move: Move, error: str) -> bool:
    """Whether the tool has not failed in this way before. From now on it has."""
    if _has_lost_an_ending(known, move):
        return False
    gists = known.gists[move.tool]
    gists.update(gist(error, move) for move, error in known.attempts[move.tool])
    is_new = gist(error, move) not in gists
    gists.add(gist(error, move))
    return is_new and not _STEP_BACK.search(error)


def _has_lost_an_ending(known: Knowledge, move: Move) -> bool:
    """Whether it names no file of the kind with which the latest attempt got past the tool's first checks."""
    return any(
        slot.kind == "path"
        and ending_of(slot.within(latest.move.args))
        and not ending_of(slot.within(move.args))
        for latest in known.attempts[move.tool][-1:]
        for slot in known.slots(move.tool)
    )


def gist(error: str, move: Move) -> str:
    """An error without the values that it only repeats."""
    given = {*strings(list(move.args.values())), "error", "ok", "false"}
    text = error[:300].replace('"', " ") if error.lstrip().startswith("{") else error[:300]
    text = re.sub(r"""(?<!\w)(['"`])[^'"`]*\1|\S*[/\d]\S*""", "", text)
    return " ".join(word for word in re.findall(r"\w+", text) if word not in given)


def _blamed(known: Knowledge, move: Move, error: str) -> list[Slot]:
    """The slots whose name or value an error gives."""

    def is_in(word: object) -> bool:
        text = str(word).removeprefix("{{root}}")
        whole = re.escape(text) if text.startswith("/") else rf"(?<!\w){re.escape(text)}(?![\w/])"
        return len(text) > 1 and bool(re.search(whole, error))

    return [
        slot for slot in known.slots(move.tool) if is_in(slot.name) or is_in(slot.within(move.args) or "")
    ]


def _neighbours(known: Knowledge, move: Move, error: str) -> Iterator[Move]:
    values, slots, blamed = known.values, known.free_slots(move), _blamed(known, move, error)
    present = [each for each in slots if each.within(move.args) is not None]
    hints = [literal(each) for each in hints_in(error) if f'"{each}"' not in move.text]

    def changes(slot: Slot) -> Iterator[Move]:
        offered = [] if slot.kind in ("flag", "number", "choice", "element") else hints
        asked, likely = values.asked(slot, error), values.likely(slot)
        others = [] if slot.is_typed else _OTHER_SHAPES
        for value in chain(mended(slot), asked, likely[:6], offered, likely[6:], others):
            yield known.varied(move, slot, value)

    def mended(slot: Slot) -> list[str]:
        """A path with the ending that is asked for or was right, or the name that worked elsewhere or is listed."""
        value = slot.within(move.args)
        if slot.kind == "path" and isinstance(value, str):
            asked, own = endings_asked(error), ending_of(value)
            if asked and own not in asked:
                return [with_ending(value, asked[0])]
            return values.files(slot, own) if own else []
        if slot.kind in ("id", "unknown") and slot in blamed:
            return [each for each in [values.first(slot), *hints[:2]] if each != value]
        return []

    def together(number: int) -> Move:
        """Tools often want all their paths, or all their dates, spelt alike."""
        return known.with_values(move, {slot: values.likely(slot)[: number + 1][-1] for slot in present})

    added = (known.varied(move, each, values.first(each)) for each in slots if each not in present)
    named = [each for each in blamed if each in slots and each not in present]
    # An error may ask for several together, as in "either (old and new) or (range and text)".
    yield from (
        known.with_values(move, {each: values.first(each) for each in named[:n]})
        for n in (1, 2, len(named))
        if named
    )
    described = {slot: asked[0] for slot in present if (asked := values.asked(slot))}
    rows = [*values.rows(slots)][:4]
    # Where a tool takes an address or the parts of one, the parts are easier to make up.
    parts = [e for e in blamed if e in slots and e not in present and e.kind != "url"]
    rows += [{each: values.first(each) for each in parts[:count]} for count in (1, 2) if parts]
    yield from (known.with_values(move, each) for each in [*rows, described, *(described | e for e in rows)])
    yield from in_turns(
        [
            in_turns(changes(each) for each in blamed if each in slots),
            in_turns(map(changes, present)),
            in_turns([added, map(together, range(1, 12))]),
        ]
    )
