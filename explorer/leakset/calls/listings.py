"""Read a result as a list of items, and match an item's fields to another tool's arguments."""

import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

from leakset.calls.forms import Slot
from leakset.calls.id_sources import ID_WORDS
from leakset_base.calls import fields
from leakset_base.calls.probes import MASK
from leakset_base.text import stems

SURE = 4
"""From this score on, the names say that a field is what a slot wants."""
_NAMING = {*ID_WORDS, "login", "username", "path", "title", "filename", "uri", "sha"}
_OWNERS = set(stems("owner org organization namespace workspace user username account group"))
_LABELLED = re.compile(r"""([A-Za-z_][\w-]{0,40})[*'"]* ?[:=][* ]*['"]?([^\s,;'"()|]+)""")
_HEAD, _TAIL, _LINE = "<head>", "<tail>", "<line>"

Item = dict[str, tuple[str, str]]
"""By key, such as `repos.owner.login`: a value, and its path if it lies in the result's first JSON."""


class FieldMatch(NamedTuple):
    """A way to fill slots from an item."""

    score: float
    is_sure: bool
    keys: dict[Slot, str]


def items_in(text: str) -> list[Item]:
    """Each holds the fields of the objects around it too."""
    documents = list(_documents(text))
    items = [item for n, each in enumerate(documents) for item in _in_json(each, "", None if n else "", {})]
    return [_with_parts(each) for each in (items if documents else _in_text(text)) if each]


def picker(text: str, value: str, path: str) -> str:
    """The filter that picks a value out of a result, if there is one."""
    if path and re.fullmatch(r"[\w@#/.-]+", path):
        return f"field:{path}"
    words = fields.words(text)
    return f"word:{words.index(value) + 1}" if value in words else ""


def _documents(text: str) -> Iterator[Any]:
    """A server may give each item of a list as a text of its own."""
    end, misses = 0, 0
    for start in re.finditer(r"(?m)^\s*[\[{]", text):
        if start.start() >= end and misses < 3:
            try:
                data, end = json.JSONDecoder().raw_decode(text, start.end() - 1)
            except (ValueError, RecursionError):
                misses += 1
                continue
            if text[end : end + 200].partition("\n")[0].strip():  # only a part of a line, such as [1]
                return
            yield data


def _in_json(data: Any, key: str, path: str | None, around: Item) -> Iterator[Item]:
    own, inner = dict(around), list[tuple[Any, str, str | None, Item]]()

    def gather(value: Any, key: str, path: str | None) -> None:
        def below(name: object) -> str | None:
            return None if path is None or "." in str(name) else f"{path}.{name}".lstrip(".")

        if key.count(".") > 8:
            return
        if isinstance(value, list):
            inner.extend((each, f"{key}.", below(n), {}) for n, each in enumerate(value))
        elif isinstance(value, dict) and _is_index(value):
            inner.extend((each, f"{key}.", below(n), {f"{key}.key": (n, "")}) for n, each in value.items())
        elif isinstance(value, dict):
            for name, each in value.items():
                gather(each, f"{key}.{name}", below(name))
        elif type(value) in (str, int) and _is_name(str(value)):
            own[key] = (str(value), path or "")
        elif isinstance(value, str) and key == ".result":  # how a server wraps a text
            inner.extend((None, key, None, each) for each in items_in(value))

    gather(data, key, path)
    if not inner or (own != around and key):
        yield own
    for value, name, where, more in inner:
        yield from _in_json(value, name, where, own | more)


def _is_index(data: dict[str, Any]) -> bool:
    """Whether its keys are names, each of one item."""
    shapes = {tuple(each) if isinstance(each, dict) else None for each in data.values()}
    return len(data) > 1 and len(shapes) == 1 and None not in shapes


def _is_name(value: str) -> bool:
    return 0 < len(value) <= (80 if " " in value else 2000) and "\n" not in value and MASK not in value


def _in_text(text: str) -> Iterator[Item]:
    """A line is an item, and so are the lines up to where a label comes again."""
    lines = [each.strip(" \t-*•") for each in text.splitlines() if each.strip()]
    if len(lines) <= 2 and "," in text and len(_LABELLED.findall(text)) < 2:
        lines = [each.strip(" .") for line in lines for each in line.rpartition(": ")[2].split(",")]
    block: Item = {}
    for line in lines:
        line = re.sub(r"^\d+[.)] ", "", line)
        labelled = {key: (value, "") for key, value in _LABELLED.findall(line) if not value.startswith("//")}
        if whole := re.fullmatch(r"([\w ]{1,30}): +([^:=,(]+)", line):
            labelled = {whole[1]: (whole[2], "")}
        if block.keys() & labelled.keys():
            yield block
            block = {}
        block |= {key: each for key, each in labelled.items() if _is_name(each[0])}
        words = [each.lstrip("#") if each[1:].isdigit() else each for each in fields.words(line)[:4]]
        parts = {f"<{n}>": each for n, each in enumerate(words)}
        if (start := re.split(r" [-–—(|]|\t|: ", line)[0]) not in words:
            parts[_LINE] = start
        if len(lines) > 1:
            yield {key: (each, "") for key, each in parts.items() if _is_name(each)}
    yield block


def _with_parts(item: Item) -> Item:
    """`owner/name` is two names."""
    parts: Item = {}
    for key, (value, _) in item.items():
        if match := re.fullmatch(r"([\w.-]+)/([\w.-]+)", value):
            parts |= {key + _HEAD: (match[1], ""), key + _TAIL: (match[2], "")}
    return item | parts


def within(item: Item, folder: str) -> Item:
    """With the path that its name has in the folder that was listed."""
    names = [each for key, (each, _) in item.items() if key.endswith((".name", ".", "<0>"))]
    return {"<joined>.path": (posixpath.join(folder, names[-1]), ""), **item} if names else item


def _are_akin(some: set[str], others: set[str]) -> bool:
    """As `repo` and `repositories` are."""
    return any(a == b or (min(len(a), len(b)) > 2 and a.startswith(b[:5])) or (len(a) > 2 and b.startswith(a))
               for a in some for b in others)  # fmt: skip


@lru_cache(65536)
def _score(name: str, kind: str, key: str, lister: str) -> float:
    own, is_head = set(stems(name)), key.endswith(_HEAD)
    plain = re.sub(r"<\w+>", "", key)
    leaf, path = set(stems(plain.rpartition(".")[2])), set(stems(plain))
    nouns, is_part = own - ID_WORDS, is_head or key.endswith(_TAIL)
    is_naming = not leaf or bool(leaf & _NAMING) or (len(leaf) == 1 and plain.endswith("id"))
    fit = (
        bool(own & leaf)
        + 0.5 * (own == nouns and "name" in leaf)
        + 0.25 * (key in (_LINE, "<0>"))
        - 0.2 * is_part
    )
    if is_head or (own & _OWNERS and not _are_akin(nouns, path)):
        is_listed = _are_akin(own, set(stems(lister))) or (path & _OWNERS and not is_part)
        return 4.5 + fit / 4 if own & _OWNERS and (is_head or (is_naming and is_listed)) else 0.5
    if own == leaf or (len(own) > 1 and own <= path) or own == leaf - {"next"}:
        return 6 - is_part
    if kind == "url":
        return SURE if leaf & {"next"} or ("next" in path and leaf & {"url", "href", "link"}) else 0
    if is_naming and _are_akin(nouns, path):
        return 4.5 + fit
    if is_naming and (
        _are_akin(nouns, set(stems(lister))) or (kind in ("path", "folder") and leaf & {"path", "name"})
    ):
        is_aside = plain.rpartition("..")[2].count(".") > ("." in plain and ".." not in plain)
        return SURE + 0.25 + fit - is_aside
    return 1 + fit if is_naming else 0.4 if leaf else 0


def matches(slots: Sequence[Slot], keys: Sequence[str], lister: str, kept: set[Slot]) -> list[FieldMatch]:
    """The likeliest first. The slots in `kept` have a value from the call that made the list."""
    options = []
    for slot in slots:
        least = 0.4 if slot.is_required and slot.kind in ("id", "unknown", "path", "folder", "number") else 2
        scored = [(_score(slot.name, slot.kind, key, lister), key) for key in reversed(keys)]
        best = sorted((each for each in scored if each[0] >= least), key=lambda each: -each[0])[:4]
        if best:
            options.append((slot, [*best, (5.8 if slot in kept else 0.9 if slot.is_required else 3.9, "")]))
    options = sorted(options, key=lambda each: (not each[0].is_required, -each[1][0][0]))[:4]
    found = []
    for choice in product(*(each for _, each in options)):
        used = {slot: each for (slot, _), each in zip(options, choice, strict=True) if each[1]}
        if used and len({key for _, key in used.values()}) == len(used):
            is_sure = min(used.values())[0] >= SURE
            chosen = {slot: key for slot, (_, key) in used.items()}
            is_split = any(e.replace(_HEAD, _TAIL) in chosen.values() for e in chosen.values() if _HEAD in e)
            found.append(FieldMatch(sum(each[0] for each in choice) + is_split, is_sure, chosen))
    return sorted(found, key=lambda each: -each.score)[:8]
