"""Tell a result that holds nothing from one that holds something."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from leakset_base.text import stems

_LONGEST = 2000
_NOTHING = re.compile(
    r"(?i)\W*(?:none|null|nil|undefined|nothing\b.*|empty\b.*|no(?: .*)?|(?:there (?:are|is|were)|you have) no .*|"
    r".*\b(?:found|returned|showing|total|count)\W+(?:0|no|nothing)\b(?![.,]\d).*|0 [a-z].*|"
    r".*\b(?:is empty|has no \w+|(?:did not|didn't) (?:match|find|return).*)|[\w ]+:\s*(?:\[\]|\{\}|none)?)?\W*"
)
_BOOKKEEPING = set(
    stems(
        "ok success status error message total count page limit offset size more next cursor start max took "
        "elapsed time timestamp request object kind type query incomplete last truncated"
    )
)


def is_empty(text: str, given: Collection[str] = ()) -> bool:
    """`given` are the call's own values. Beside an empty list, those and counts say nothing."""
    if len(text) > _LONGEST:
        return False
    text = text.strip()
    try:
        data, end = json.JSONDecoder().raw_decode(text)
    except (ValueError, RecursionError):
        data, end = None, 0
    if not isinstance(data, dict | list | str):
        first, _, rest = text.partition("\n")
        return bool(_NOTHING.fullmatch(first[:300])) and (not rest or is_empty(rest, given))
    leaves = list(_leaves(data, "", 0))
    held = [(key, each) for key, each in leaves if not _is_blank(each, given)]
    if any(each == [] or (each and _is_blank(each, given)) for _, each in leaves):
        held = [(key, e) for key, e in held if str(e) not in given and _BOOKKEEPING.isdisjoint(stems(key))]
    return not held and is_empty(text[end:], given)  # a server may give it twice


def _is_blank(value: Any, given: Collection[str]) -> bool:
    return is_empty(value, given) if isinstance(value, str) else value in (None, [], {})


def _leaves(data: Any, key: str, depth: int) -> Iterator[tuple[str, Any]]:
    """What a list holds is never bookkeeping, so it has no key."""
    if isinstance(data, dict) and data and depth < 6:
        for name, value in data.items():
            yield from _leaves(value, name, depth + 1)
    elif isinstance(data, list) and data:
        yield from (("", each) for each in data)
    else:
        yield key, data
