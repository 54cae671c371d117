"""A text without its credentials, as the state keeps it."""

import json
import re
from collections.abc import Callable, Iterable

from leakset_base.errors import InputError
from leakset_base.text import to_bytes
from leakset_guard.policy.destinations.arguments import values_of
from leakset_guard.policy.patterns import MASK
from leakset_guard.seen.detector import Scan, text_in
from leakset_guard.seen.fingerprints import KnownValues
from leakset_guard.seen.words import is_random

_WORD, _MOST_VALUES = r"[\w+-]{10,}", 200
_IN_A_COMMAND = (
    r"""\s(?:-u|--user)[ =]["']?[\w.@-]{1,99}:([\w.!@#%^*+-]{6,})|(?<![\w./+-])([\w/+-]{20,}+)(?!\.\w)"""
)
"""A login's password, or a long word that is no part of a host. There a secret needs no name."""
_MAY_ACT = r"[|&;$`<>()\s]|://|\.\w+/"
"""What a value needs to be a command or an address too."""


def masked(text: str, known: KnownValues) -> str:
    return _masker(text, known)(text)


def masked_json(written: str, known: KnownValues) -> str:
    """Only its strings change."""
    args = json.loads(written)
    lines = [each for each in values_of(args, "command") if isinstance(each, str)]
    words = [each for line in lines for each in re.findall(_IN_A_COMMAND, line)]
    mask = _masker(text_in(args), known, [password or e for password, e in words if password or _is_drawn(e)])
    return re.sub(r'"(?:[^"\\]|\\.)*+"', lambda string: json.dumps(mask(json.loads(string[0]))), written)


def _is_drawn(word: str) -> bool:
    """Not a path, or a commit's id."""
    return is_random(word) and word not in (word.lower(), word.upper()) and not word.startswith("/")


def _masker(whole: str, known: KnownValues, more: Iterable[str] = ()) -> Callable[[str], str]:
    """For a text or its parts. If it cannot be scanned or is full of credentials, each random word is masked."""
    values = {each.decode(errors="replace") for each, _ in known.within(to_bytes(whole))}.union(more)
    try:
        values |= Scan(whole).credentials()
        is_by_words = len(values) > _MOST_VALUES
    except InputError:
        is_by_words = True
    others = [each for each in values if not (is_by_words and re.fullmatch(_WORD, each) and is_random(each))]
    others.sort(key=len, reverse=True)  # one may hold another

    def mask(text: str) -> str:
        for value in others:
            text = text.replace(value, _mask_of(value)) if value in text else text
        return (
            re.sub(_WORD, lambda word: MASK if is_random(word[0]) else word[0], text) if is_by_words else text
        )

    return mask


def _mask_of(value: str) -> str:
    """No command or host may hide from the person who approves a call, so their plain words and signs stay."""
    if not re.search(_MAY_ACT, value):
        return MASK

    def shown(word: re.Match[str]) -> str:
        return word[0] if word[0].isdigit() or (word[0].isalpha() and not is_random(word[0])) else MASK

    return re.sub(r"[A-Za-z0-9]+", shown, value)
