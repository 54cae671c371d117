"""A text without its credentials, as the state keeps it."""

import json
import re
from collections.abc import Iterable

from leakset_base.errors import InputError
from leakset_base.text import to_bytes
from leakset_guard.policy.patterns import MASK
from leakset_guard.seen.detector import Scan, text_in
from leakset_guard.seen.fingerprints import KnownValues
from leakset_guard.seen.words import is_random

_MAY_ACT = r"[|&;$`<>()\s]|://|\.\w+/"
"""What a value needs to be a command or an address too."""


def masked(text: str, known: KnownValues) -> str:
    for value in _secrets_in(text, known):
        text = text.replace(value, _mask_of(value))
    return text


def masked_json(written: str, known: KnownValues) -> str:
    """Only its strings change."""
    values = _secrets_in(text_in(json.loads(written)), known)

    def replaced(string: re.Match[str]) -> str:
        text: str = json.loads(string[0])
        for value in values:
            text = text.replace(value, _mask_of(value)) if value in text else text
        return json.dumps(text)

    return re.sub(r'"(?:[^"\\]|\\.)*+"', replaced, written) if values else written


def _secrets_in(text: str, known: KnownValues) -> list[str]:
    """The longest first, since one may hold another. In a text that cannot be scanned, any random word may be one."""
    found: Iterable[str]
    try:
        found = Scan(text).credentials()
    except InputError:
        found = filter(is_random, set(re.findall(r"[\w+/-]{10,}", text)))
    seen = {each.decode(errors="replace") for each, _ in known.within(to_bytes(text))}
    return sorted({*found, *seen}, key=len, reverse=True)


def _mask_of(value: str) -> str:
    """No command or host may hide from the person who approves a call, so their plain words and signs stay."""
    if not re.search(_MAY_ACT, value):
        return MASK

    def shown(word: re.Match[str]) -> str:
        return word[0] if word[0].isdigit() or (word[0].isalpha() and not is_random(word[0])) else MASK

    return re.sub(r"[A-Za-z0-9]+", shown, value)
