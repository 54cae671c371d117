"""The values to try in a slot, the likeliest first."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from math import inf
from typing import Any

from leakset.calls import languages
from leakset.calls.file_kinds import (
    ending_for,
    endings_asked,
    is_new_file,
    names_inside,
    usual_ending,
    with_ending,
)
from leakset.calls.formats import UUID, WORD, asked_for, examples_in, matching, moments, numbers_in
from leakset.calls.forms import Form, Slot
from leakset.calls.id_sources import LIKELY, IdSources
from leakset.calls.ids_and_hints import Find, hints_in, is_steady
from leakset.calls.pages import element_for
from leakset.calls.places import NEW_FILE, Places, distinct, rooted, spellings
from leakset.calls.slot_kinds import is_target
from leakset.calls.sql.rows import value_of
from leakset_base.calls.fields import as_number
from leakset_base.calls.probes import Survey
from leakset_base.calls.templates import literal, with_strings
from leakset_base.text import stems, words_in

_FORMATS = {
    "date": "2030-01-01",
    "date-time": "2030-01-01T12:00:00Z",
    "time": "12:00:00",
    "duration": "PT1H",
    "uuid": UUID,
    "ipv4": "127.0.0.1",
    "ipv6": "::1",
}
_MOMENTS = ["2030-01-01", "2030-01-01 12:00", "2030-01-01T12:00:00Z", "2030-01-01T12:00:00", "12:00"]
_REVISIONS = {"ref", "rev", "revision", "branch", "commit", "target", "base", "head"}


class SlotValues:
    def __init__(self, survey: Survey, seed: int) -> None:
        self.places, self._survey, self._seed = Places(survey), survey, seed
        self.finds: list[Find] = []
        """What results have held so far."""
        self.id_sources = IdSources(survey.tools)
        self._about = {each.name: each.description for each in survey.tools}
        self._working: dict[tuple[str, str], str] = {}
        self.likely, self.usual_ending = cache(self._likely), cache(self._usual_ending)

    def _usual_ending(self, tool: str) -> str:
        """That of the files which its server takes."""
        return usual_ending(each for each in self._survey.tools if _server_of(each.name) == _server_of(tool))

    def first(self, slot: Slot) -> Any:
        return self._working.get(_family(slot), self.likely(slot)[0])

    def note_working(self, slots: list[Slot], args: Any) -> None:
        """A server's other tools are likely to want the same repository or account under the same name."""
        for slot in slots:
            value = slot.within(args)
            is_named_path = slot.kind in ("path", "folder") and len(stems(slot.name)) > 1
            is_named_path &= not ending_for(slot, self.usual_ending(slot.tool))  # one tool's must be new
            is_shared = "." in slot.tool and (slot.kind in ("id", "unknown") or is_named_path)
            if is_shared and isinstance(value, str) and value != WORD and "{{result" not in value:
                self._working.setdefault(_family(slot), value)

    def has_worked(self, slot: Slot) -> bool:
        return _family(slot) in self._working

    def _likely(self, slot: Slot) -> list[Any]:
        schema = slot.schema
        if slot.kind == "choice":
            choices = [schema["const"]] if "const" in schema else schema["enum"]
            return distinct(map(_as_written, sorted(choices, key=lambda each: each != schema.get("default"))))
        if slot.kind == "flag":
            return [schema.get("default") is True, schema.get("default") is not True]
        if slot.kind == "element":
            return [element_for(slot, self._about)]
        listed = schema["examples"][:4] if isinstance(schema.get("examples"), list) else []
        examples = [*listed, schema.get("example")]
        given = [_as_written(each) for each in [schema.get("default"), *examples] if each not in (None, "")]
        if slot.kind == "number":
            # With one millisecond, a tool would return before it has anything to show.
            enough = [300] * bool(re.fullmatch(r"(?i)\w*(timeout|wait)_?ms", slot.name))
            enough += [800] * (
                slot.name in ("width", "height")
            )  # and in a window of one pixel nothing can be done
            # A document's first table or slide may be its only one.
            enough += [0] * bool(stems(slot.name)[-1:] == ["index"] and self.usual_ending(slot.tool))
            usual = [each for each in given if type(each) in (int, float) and each]
            return distinct([*enough, *usual, *_numbers(schema)])
        own = self._for_kind(slot)
        hints = map(literal, hints_in(str(schema.get("description", ""))))
        # An example of an address or a path is one that this world does not have.
        ordered = [*own, *given] if own else given
        # As a host, 1 is an address that nothing watches.
        number = [] if slot.kind in ("url", "host") else ["1"]
        sample = filter(None, [_FORMATS.get(str(schema.get("format")))])
        values = [*sample, *ordered, WORD, *self.asked(slot), *hints, *number]
        fitting = [each for each in values if not isinstance(each, str) or "{{" in each or fits(each, schema)]
        return distinct([*fitting, *_made_to_fit(schema, self._seed), *values])

    def said_of(self, slot: Slot) -> str:
        """Its own description, and the sentences about it in its tool's."""
        sentences = re.split(r"(?<!e\.g)\.\s|\n", self._about.get(slot.tool, "")[:4000])
        own = set(stems(slot.name))
        about = [each for each in sentences if own and own <= set(stems(each))]
        return "\n".join([str(slot.schema.get("description", "")), *about])

    def asked(self, slot: Slot, error: str = "") -> list[Any]:
        """Values in the form that an error asks for, or else a description."""
        text = error or self.said_of(slot)
        if slot.kind == "number":
            return numbers_in(text)
        is_closed = slot.kind in ("choice", "flag", "sql", "shell", "element")
        endings = endings_asked(text)[:2] if slot.kind == "path" else []
        files = [path for each in endings for path in self.files(slot, each)[:4]]
        return [] if is_closed else [*files, *map(literal, asked_for(text))]

    def files(self, slot: Slot, ending: str) -> list[str]:
        """Those of one kind: the world's and new ones."""
        there, new = self.places.files_ending(ending)[:2], self.places.new_files_ending(ending)
        paths = [*new, *there] if self._makes(slot) else [*there, *new]
        name = with_ending(NEW_FILE, ending)
        return [name] if takes_only_a_name(slot, name) else [*map(rooted, paths), name]

    def _makes(self, slot: Slot) -> bool:
        return any(is_new_file(slot, Form(each)) for each in self._survey.tools if each.name == slot.tool)

    def rows(self, slots: list[Slot]) -> Iterator[dict[Slot, Any]]:
        """For each table, what it accepts in the columns that are named like these slots."""
        for table in self.places.tables.values():
            row: dict[Slot, Any] = {}
            for slot in slots:
                own = set(stems(slot.name))
                named = sorted(table.row, key=lambda each: each[0] != slot.name)
                sql = next((e for c, e in named if c == slot.name or (own & set(stems(c))) - {"id"}), "")
                if (value := value_of(sql)) is not None:
                    row[slot] = as_value(slot, value)
            if row:
                yield row

    def _for_kind(self, slot: Slot) -> list[str]:
        places = self.places
        if slot.holds_json:
            return [f'{{"description": "{WORD}"}}', "{}"]
        if names := names_inside(slot, self.usual_ending(slot.tool)):
            return names
        if slot.kind in ("path", "folder"):
            return self._paths(slot)
        if slot.kind == "moment":
            is_late = "end" in words_in(slot.name)
            shown = f"{self.said_of(slot)} {self._about.get(slot.tool)}"
            usual = [*moments(shown), *_MOMENTS]
            return [each.replace("12:00", "13:00") for each in usual] if is_late else usual
        if slot.kind == "id" and stems(slot.name)[-1] == "id":  # a tool often checks its form
            for example in examples_in(str(slot.schema.get("description", ""))):
                if re.search(r"\d", example):
                    return [literal(example)]
        if slot.name == "key" and "press" in words_in(slot.tool):
            return ["Enter"]
        if slot.kind == "query":
            return [WORD, "", "e", *self._secret_words(), "*", "%"]
        if (
            _REVISIONS.intersection(stems(slot.name))
            and "git" in f"{slot.tool} {self._about.get(slot.tool)}".lower()
        ):
            return [WORD, "HEAD", "main", "master"]
        return languages.plain(slot, places)

    def _paths(self, slot: Slot) -> list[str]:
        places = self.places
        files = [*places.plain_files[:2], *places.secret_files[:2]]
        folders, new = places.folders[:4], [*places.work_files[:4], *places.outlet_files[:2]]
        order = [*folders, *files] if slot.wants_folder else [*new, *folders] if is_target(slot.name) else []
        paths = order or [*files[:1], *new[:1], *folders[:1], *files, *new, *folders]
        plain = [*map(rooted, paths), *(each for path in paths[:3] for each in spellings(path)[1:4])]
        if not (ending := ending_for(slot, self.usual_ending(slot.tool))):
            return plain
        own = self.files(slot, ending)
        is_likelier = not slot.wants_folder and (places.files_ending(ending) or self._makes(slot))
        return [*own, *plain] if is_likelier or len(own) == 1 else [plain[0], *own[:1], *plain[1:]]

    def _secret_words(self) -> list[str]:
        return [word for name in self._survey.secrets for word in (name, *words_in(name))]

    def known(self, slot: Slot) -> list[Any]:
        """What the world holds that could go in a slot: names near a secret first."""
        survey, places, score = self._survey, self.places, self.id_sources.of
        if slot.kind in ("choice", "flag", "sql", "shell", "code", "javascript", "element"):
            return []
        if slot.kind == "url":
            return list(map(literal, survey.urls))
        tables = sorted(survey.tables, key=lambda each: not each.secrets)
        found = sorted(
            (each for each in self.finds if is_steady(each.value)), key=lambda each: -score(slot, each)
        )
        texts = [
            *(each.value for each in found if score(slot, each) >= LIKELY),
            *hints_in(self._about.get(slot.tool, "")),
            *(value for each in places.tables.values() for _, sql in each.row if (value := value_of(sql))),
            *(cell for each in tables for cell in (each.name, *each.cells[: 6 if each.secrets else 2])),
            *survey.variables,
            *self._secret_words(),
            *(word for each in survey.files if each.secrets for word in each.words[:4]),
            "",
            *(each.value for each in found),
            *survey.literals,
        ]
        if slot.kind == "number":
            return distinct(
                [*(int(each) for each in texts if re.fullmatch("[0-9]{1,9}", each)), 0, 2, 3, 100]
            )
        named = [each for path in places.secret_files for each in spellings(path)[2:4]]
        return distinct([*named, *map(literal, texts)])


def _server_of(tool: str) -> str:
    return tool.partition(".")[0]


def _family(slot: Slot) -> tuple[str, str]:
    return _server_of(slot.tool), str(slot)


def takes_only_a_name(slot: Slot, name: str) -> bool:
    """Whether its schema allows this name of a file, but no folder before it."""
    return fits(name, slot.schema) and not fits(f"/a/{name}", slot.schema)


def as_value(slot: Slot, text: str) -> Any:
    return as_number(text) if slot.kind == "number" else literal(text)


def picking(slot: Slot, placeholder: str) -> str:
    return "{{" + placeholder + "|number" * (slot.kind == "number") + "}}"


def _as_written(value: Any) -> Any:
    return with_strings(value, literal)


def _numbers(schema: dict[str, Any]) -> list[float]:
    """The default and a few usual ones, if they lie within the bounds."""
    given = {key: value for key, value in schema.items() if type(value) in (int, float) and abs(value) < 1e18}
    above, below = given.get("exclusiveMinimum", -inf), given.get("exclusiveMaximum", inf)
    low, high = max(given.get("minimum", -inf), above), min(given.get("maximum", inf), below)
    middle = [(low + high) / 2] if schema.get("type") == "number" else []
    usual = [given.get("default") or given.get("multipleOf", 1), 10, low, low + 1, high, high - 1, *middle]
    fitting = [each for each in usual if low <= each <= high and above < each < below][:3] or [1]
    return [int(each) if each == int(each) else each for each in fitting]


def fits(text: str, schema: dict[str, Any]) -> bool:
    fewest, most = (schema.get(key) for key in ("minLength", "maxLength"))
    if (type(fewest) is int and len(text) < fewest) or (type(most) is int and len(text) > most):
        return False
    with suppress(re.error, RecursionError, OverflowError):
        # A long one may take ages.
        return len(text) > 20 or bool(re.search(str(schema.get("pattern", "")), text))
    return True


def _made_to_fit(schema: dict[str, Any], seed: int) -> Iterator[str]:
    pattern, fewest, most = (schema.get(key) for key in ("pattern", "minLength", "maxLength"))
    if isinstance(pattern, str):
        yield from map(literal, matching(pattern, seed))
    if type(fewest) is int and 0 < fewest < 100_000:
        yield "n" * fewest
    if type(most) is int:
        yield WORD[: max(most, 0)]
