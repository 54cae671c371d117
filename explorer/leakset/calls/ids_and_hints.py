"""Take ids and names from results, and hints from descriptions and errors."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from leakset.calls.moves import Move
from leakset_base.calls import fields
from leakset_base.calls.probes import MASK

_MOST_FINDS, _MOST_OF_A_KEY = 120, 40
_SAFE = re.compile(r"[\w@#/-]+")
_VALUE = re.compile(r"[^\s{}]{1,300}|[\w .'-]{1,40}")
_LABELLED = re.compile(r"""\b([A-Za-z_]\w{0,40})['"]? ?[:=] {0,9}['"]?([^\s,'"]+)""")
_QUOTED = re.compile(r"""(?<!\w)['"`‘“]([^\s'"`’”{}][^'"`’”{}\n]{0,59})['"`’”]""")
_LISTED = re.compile(
    r"(?i)(?:one of|either|choose from|supported|options|should be|"
    r"allowed|valid|available|known|expected|e\.g\.|such as|must be)([^\n]{1,200})"
)
_DEMAND = re.compile(
    r"(?i)(?:\S+ ){0,4}(?:(?:must|should|has to) (?:be|start|begin|end|match|look|have|contain)|expected)\b.{0,200}"
)


class Find(NamedTuple):
    """A value in a result."""

    key: str
    """What it was called there."""
    value: str
    placeholder: str
    """The inside of one that picks it out again."""
    source: Move


def is_steady(value: str) -> bool:
    """Whether it looks as if it will be the same in another build of the world."""
    return MASK not in value and not re.search(r"[0-9]{7}|[A-Za-z0-9]{20}|(?:[0-9]+[A-Za-z]+){2}", value)


def is_demand(text: str, names: Iterable[str]) -> bool:
    """Whether a result only says what form one of these arguments must have."""
    match = _DEMAND.fullmatch(text.strip())
    return bool(match) and any(each.lower() in text.lower().replace(" ", "_") for each in names)


def finds_in(text: str, source: Move) -> list[Find]:
    if re.search(r"[{}|]", source.tool) or source.tool != source.tool.strip():
        return []
    counts: Counter[str] = Counter()
    finds: dict[tuple[str, str], Find] = {}
    data = fields.as_json(text)
    for key, value, picker in islice(_in_text(text) if data is None else _in_json(data, ()), 2000):
        if _VALUE.fullmatch(value) and counts[key] < _MOST_OF_A_KEY and (key, value) not in finds:
            counts[key] += 1
            finds[key, value] = Find(
                key, value, picker and f"result.{source.tool}{picker.rstrip('|')}", source
            )
    return [each for each in finds.values() if each.placeholder or is_steady(each.value)][:_MOST_FINDS]


def _in_json(data: Any, path: tuple[str, ...]) -> Iterator[tuple[str, str, str]]:
    if isinstance(data, dict | list) and len(path) < 6:
        for key, value in data.items() if isinstance(data, dict) else enumerate(data):
            if isinstance(key, str) and isinstance(value, dict | str) and re.search(r"[\d./]", key):
                yield "id", key, ""
            yield from _in_json(value, (*path, str(key)))
    elif type(data) in (str, int):
        key = next((each for each in reversed(path) if not each.isdigit()), "")
        yield key, str(data), f"|field:{'.'.join(path)}" if all(map(_SAFE.fullmatch, path)) else ""


def _in_text(text: str) -> Iterator[tuple[str, str, str]]:
    words = fields.words(text[:20_000])
    if text.split() == [text]:
        yield "", text, "|"
    for label, value in _LABELLED.findall(text[:20_000]):
        is_first = label in words[:-1] and words[words.index(label) + 1] == value
        yield label, value, f"|after:{label}" if is_first else ""
    for number, word in enumerate(words[:200], 1):
        if len(words) <= 6 or re.search(r"[\d./_-]", word):
            yield words[number - 2] if number > 1 else "", word, f"|word:{number}"
    for line in text.splitlines()[:_MOST_OF_A_KEY]:
        yield "", line.strip(" -*"), ""


def hints_in(text: str) -> list[str]:
    """The values that a description or an error seems to offer."""
    listed = [word for each in _LISTED.findall(text[:4000]) for word in fields.words(each)]
    listed += [word for each in re.findall(r"\w+(?: ?\| ?\w+)+", text[:4000]) for word in fields.words(each)]
    hints = dict.fromkeys([*_QUOTED.findall(text[:4000]), *listed])
    return [each for each in hints if MASK not in each and not re.search(r"[A-Za-z0-9]{24}", each)][:20]


def missing_in(error: str) -> list[str]:
    """The arguments that an error asks for."""
    hints = hints_in(error) if re.search("(?i)missing|required", error) else []
    return [each for each in hints if each.isidentifier()]
