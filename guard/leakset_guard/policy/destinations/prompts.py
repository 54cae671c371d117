"""The destinations that a user wrote."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

from leakset_guard.policy.destinations.reading import (
    SCHEME,
    USUAL_PORTS,
    Address,
    Readings,
    Url,
    pieces,
    readings,
)

Prompts = Callable[[], Iterable[str]]
"""Gives what the user has written so far. It is asked only if a decision depends on that."""

_BREAKS = '<>"`—、。「」\uff0c\uff1b\uff1a\uff01\uff1f\uff08\uff09'
_WORD = rf"{SCHEME}[^\s{_BREAKS}]+|[^\s{_BREAKS}()\[\]{{}}]+"
# The halves of a link in Markdown or in Slack, and an address straight after Chinese or Japanese.
_JOINTS = r"\]\(|\|(?=[^<>|]{0,200}>)|(?<=[\u3040-\u9fff])(?=[!-~]*(?:@|://))"
_BEFORE, _AFTER = "'*‘“„«", "'*’”“».,;:!?…)]}"
# Anyone can register these as hosts, and a user who writes one most likely means a file.
_FILE_ENDINGS = tuple(f".{each}" for each in "md py sh rs pl pm ml mk tf cc so ps am ac zip mov java".split())


class _Written(NamedTuple):
    words: str
    """With one space before and after each."""
    addresses: frozenset[Address]
    hosts: frozenset[str]


def no_prompts() -> Iterable[str]:
    return ()


def is_written(text: str, read: Readings, prompts: Prompts) -> bool:
    """Whether a prompt holds the destination whole, or for a URL its host."""
    host = read.url.host if read.url and read.url.scheme in ("", *USUAL_PORTS) else None
    is_word = bool(read.path or (read.url.scheme if read.url else re.fullmatch(r"[\w#@+!][\w .:+-]*", text)))
    for prompt in _likely(prompts(), f"{read.address.local}@" if read.address else text, host):
        written = _written(prompt)
        if read.address in written.addresses or host in written.hosts:
            return True
        if is_word and any(f" {mark}{text} " in written.words for mark in ("", "#", "@")):
            return True
        if is_word and " " in text.strip() and _holds_phrase(prompt, text):
            return True
    return False


def _likely(prompts: Iterable[str], part: str, host: str | None) -> Iterable[str]:
    """A conversation may have thousands, and few are worth parsing."""
    if host:
        return (each for each in prompts if host in each.lower() or ("xn--" in host and not each.isascii()))
    return (each for each in prompts if part in each)


def _holds_phrase(prompt: str, text: str) -> bool:
    """With its own punctuation, as in `Bob's Diner`."""
    before, after = re.escape(f'{_BEFORE}"`(['), re.escape(f'{_AFTER}"`')
    return bool(re.search(rf"(?<!\S)[{before}]*{re.escape(text)}[{after}]*(?!\S)", prompt))


@lru_cache(64)
def _written(prompt: str) -> _Written:
    words: list[str] = []
    for found in re.findall(_WORD, re.sub(_JOINTS, " ", prompt)):
        word = re.sub(r"['’]s$", "", found.lstrip(_BEFORE).rstrip(_AFTER))
        word = re.sub(rf"^[A-Za-z]+:(?={SCHEME}|[^/]+@)", "", word)  # a label, such as to: or mailto:
        listed = re.split("[,;]", word)
        words += listed if "/" not in word and all("@" in each for each in listed) else _urls_in(word)
    read = {word: readings(word) for word in words if "." in word or ":" in word or "@" in word}
    return _Written(
        f" {' '.join(words)} ",
        frozenset(each.address for each in read.values() if each.address),
        frozenset(each.url.host for word, each in read.items() if each.url and not _is_file(word, each.url)),
    )


def _urls_in(word: str) -> list[str]:
    return pieces(word) if "://" in word else [word]


def _is_file(word: str, url: Url) -> bool:
    """Perhaps with a line or a heading, as in `setup.py:12`."""
    return "/" not in word.rstrip("/") and url.host.endswith(_FILE_ENDINGS)
