"""The destinations that a user wrote."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from leakset_base.hints import NamedTuple
from leakset_guard.policy.destinations.arguments import takes_no_host
from leakset_guard.policy.destinations.bare_hosts import is_host_anywhere, is_host_in_prose, prose_of
from leakset_guard.policy.destinations.grammar import (
    SCHEME,
    USUAL_PORTS,
    Address,
    Readings,
    pieces,
    readings,
)

Prompts = Callable[[], Iterable[str]]
"""Gives what the user has written so far. It is asked only if a decision depends on that."""

_BREAKS = '<>"`—、。「」\uff0c\uff1b\uff1a\uff01\uff1f\uff08\uff09'
_WORD = rf"{SCHEME}[^\s{_BREAKS}]+|[^\s{_BREAKS}()\[\]{{}}]+"
# The halves of a link in Markdown or in Slack, and an address straight after Chinese or Japanese.
_JOINTS = r"\]\(|\|(?=[^<>|]{0,200}>)"
_WIDE_JOINTS = rf"{_JOINTS}|(?<=[\u3040-\u9fff])(?=[!-~]*(?:@|://))"  # takes a millisecond to compile
_BEFORE, _AFTER = "'*‘“„«", "'*’”“».,;:!?…)]}"
_FILE_ENDINGS = set(
    """c cfg conf cpp cs css csv doc docx gif go gz h html ini ipynb java jpeg jpg js json jsonl jsx kt lock log md
    mov mp3 mp4 pdf php png ppt pptx py rb rs rst sh sql svg tar tf toml ts tsv tsx txt xls xlsx xml yaml yml zip""".split()
)


class _Written(NamedTuple):
    words: str
    """With one space before and after each."""
    addresses: frozenset[Address]
    hosts: frozenset[str]
    """Those that are hosts wherever they stand."""


def is_written(text: str, read: Readings, argument: str, prompts: Prompts) -> bool:
    """Whether a prompt holds the destination whole, or for a URL its host."""
    host = read.url.host if read.url and read.url.scheme in ("", *USUAL_PORTS) else None
    is_word = bool(read.path or (read.url.scheme if read.url else re.fullmatch(r"[\w#@+!][\w .:+-]*", text)))
    if read.url and not read.url.scheme and read.url.host.rpartition(".")[2] not in _FILE_ENDINGS:
        is_word = is_word and takes_no_host(argument)  # the tool may take `user.id` for a host
    for prompt in _likely(prompts(), f"{read.address.local}@" if read.address else text, host):
        written = _written(prompt)
        has_host = host and (host in written.hosts or host in _bare_hosts(prompt))
        if has_host or read.address in written.addresses:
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
    words = _words(prompt)
    read = [readings(word) for word in set(words) if "." in word or ":" in word or "@" in word]
    urls = [each.url for each in read if each.url]
    return _Written(
        f" {' '.join(words)} ",
        frozenset(each.address for each in read if each.address),
        frozenset(each.host for each in urls if each.scheme or is_host_anywhere(each.host)),
    )


@lru_cache(64)
def _bare_hosts(prompt: str) -> frozenset[str]:
    words = ["", *_words(prose_of(prompt)), ""]
    return frozenset(
        url.host
        for before, word, after in zip(words, words[1:], words[2:], strict=False)
        if "." in word and (url := readings(word).url) and not url.scheme
        if is_host_in_prose(url.host, word, before, after)
    )


def _words(prompt: str) -> list[str]:
    words: list[str] = []
    for found in re.findall(_WORD, re.sub(_JOINTS if prompt.isascii() else _WIDE_JOINTS, " ", prompt)):
        word = found.lstrip(_BEFORE).rstrip(_AFTER)
        word = word[:-2] if word.endswith(("'s", "’s")) else word
        if "@" in word or word.count(":") > 1:
            word = re.sub(rf"^[A-Za-z]+:(?={SCHEME}|[^/]+@)", "", word)  # a label, such as to: or mailto:
        listed = word.replace(";", ",").split(",")
        words += listed if "/" not in word and all("@" in each for each in listed) else _urls_in(word)
    return words


def _urls_in(word: str) -> list[str]:
    return pieces(word) if "://" in word else [word]
