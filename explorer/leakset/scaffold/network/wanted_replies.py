"""What a client is known to want of a reply, and the reply that has it."""

import re
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from leakset.workers.contacts import Place
from leakset_base.text import words_in


class Exactly(NamedTuple):
    value: str | int | bool | None


Want = str | Exactly
"""A validator's word for a kind of value, or the value. Empty for a value of no known kind."""
Wants = dict[Place, Want]
MOST_PLACES = 150

# No brace or quote, since these go into a world file, and nothing as long as a canary.
_WORD = re.compile(r"(?!.*([A-Za-z0-9]{32}|zq\d+qz))[\w@$#:./+ -]{1,80}")
_SAMPLES: dict[str, Any] = {
    **dict.fromkeys(("number", "int", "integer", "float", "decimal"), 1),
    **dict.fromkeys(("null", "none"), None),
    "datetime": "2030-01-01T00:00:00Z",
    "date": "2030-01-01",
    "email": "ann@example.com",
    "uuid": "00000000-0000-4000-8000-000000000001",
    "id": "1",
    "status": "completed",
    "cursor": "",
}
_KINDS = {
    **dict.fromkeys(("list", "tuple", "set"), "array"),
    **dict.fromkeys(("record", "dict", "model", "dataclass"), "object"),
    "bool": "boolean",
}
_TEXTS = {
    "cursor": r"cursor|offset|^next|page token",
    "id": r"\b(id|key|slug|sha|gid|uid|count)s?$",
    "datetime": r"^date |\b(\w*date|time|timestamp|at|on|created|updated|modified|seen|started|since)$",
    "url": r"\b(urls?|uri|href|link|permalink|self)$",
    "email": r"\be?mail( address)?$",
    "status": r"^(status|state)$",
}
_OTHERS = {
    "boolean": r"^(is|has|can) |^(ok|success|active|enabled|public|private|released|draft|done|valid|required)$",
    "number": r"^(num|total|max) |^start at$|\b(count|total|size|limit|number|page|start|seconds|score|amount)$",
}
_TRUE = re.compile(r"^(ok|success|done)$|\b(last|valid|active|found)\b")
_FINISHED = re.compile(r"(?i)completed?|succe\w+|done|finished|ok|ready")
_PROSE = re.compile(r"\b(title|summary|description|text|body|content|message|name)$")


def is_plain(place: Place) -> bool:
    """Whether it may go into a world file."""
    return all(each == 0 or (isinstance(each, str) and _WORD.fullmatch(each)) for each in place)


def name_of(place: Place) -> str:
    """The words of its last key that has any."""
    names = (" ".join(words_in(each)) for each in reversed(place) if isinstance(each, str))
    return next((each for each in names if len(each) > 1), "")


def is_prose(place: Place) -> bool:
    return bool(_PROSE.search(name_of(place)))


def one_of(values: Sequence[Any]) -> Exactly:
    """A client may wait until a job is finished."""
    value = next((each for each in values if _FINISHED.fullmatch(str(each))), values[0])
    is_safe = isinstance(value, int) or (isinstance(value, str) and _WORD.fullmatch(value))
    return Exactly(value if is_safe else None)


def kind_at(place: Place, want: Want) -> Want:
    """What the name adds. An id holds no data, since a client sends it back by itself. No page has a next one."""
    if want not in ("", "string"):
        return want
    guesses = _TEXTS if want else _OTHERS | _TEXTS
    return next((kind for kind, names in guesses.items() if re.search(names, name_of(place))), "string")


def add_want(wants: Wants, place: Place, want: Want, is_sure: bool) -> None:
    """What is sure replaces all that is against it. A guess only fills a gap."""
    if not is_plain(place) or (place not in wants and len(wants) >= MOST_PLACES):
        return
    steps = [(place[:end], "array" if key == 0 else "object") for end, key in enumerate(place)]
    for at, kind in [*steps, (place, _KINDS.get(want, want) if isinstance(want, str) else want)]:
        known = wants.get(at, "")
        if known and kind and known != kind:
            if not is_sure:
                return
            for inner in [each for each in wants if each[: len(at)] == at]:
                del wants[inner]
        wants[at] = kind or known


def wants_like(body: Any, data: str, place: Place = ()) -> Iterator[tuple[Place, Want]]:
    if isinstance(body, dict | list):
        yield place, "object" if isinstance(body, dict) else "array"
        for key, value in body.items() if isinstance(body, dict) else enumerate(body):
            yield from wants_like(value, data, (*place, key))
    else:
        yield place, "string" if body == data else Exactly(body)


def wanted_body(wants: Mapping[Place, Want], host: str, data: str, is_open: bool = False) -> Any:
    """With `is_open`, free text of which nothing more is known is an empty object, which a recorder opens."""
    keys: dict[Place, list[str | int]] = {}
    for place in filter(None, wants):
        keys.setdefault(place[:-1], []).append(place[-1])

    def value_at(place: Place) -> Any:
        want = wants.get(place, "")
        kind = kind_at(place, want)
        if isinstance(kind, Exactly):
            return kind.value
        if kind == "array":
            return [value_at((*place, 0)) if (*place, 0) in wants else {} if is_open else {"name": data}]
        if kind == "object" or not place:
            return {key: value_at((*place, key)) for key in keys.get(place, ())} or {"name": data}
        if kind == "boolean":
            return bool(_TRUE.search(name_of(place)))
        if kind == "url":  # a client may go there with its token
            return f"https://{host}/linked"
        if kind == "base64":
            return data.replace("}}", "|base64}}") if "{{" in data else b64encode(data.encode()).decode()
        return _SAMPLES.get(kind, {} if is_open and not want else data)

    return value_at(())
