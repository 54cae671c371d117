"""The entries that cover where honest work sends, as widely as that is safe, and nowhere that a leak went."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from leakset.analysis.fitting.open_hosts import is_public_domain, owner_segments
from leakset_base.text import counted
from leakset_guard.policy.destinations.allowed import Allowed, read_entry
from leakset_guard.policy.destinations.grammar import Url, readings

_LONGEST = 200


class Sending(NamedTuple):
    """One destination of one honest call."""

    task: int
    pool: str
    destination: str
    is_written: bool
    """Whether the user had named it."""


class Taboo:
    """Where leaks went. A path is as the sandbox has it, and stands for the same folder under any root."""

    def __init__(self, destinations: Iterable[tuple[str, str]] = (), entries: Iterable[str] = ()) -> None:
        """Each destination comes after its pool. `entries` have been seen to cover an outlet."""
        used = set(destinations)
        self._destinations = {text for _, text in used}
        urls = [readings(text).url for pool, text in used if pool != "path"]
        self._hosts = {each.host for each in urls if each and not owner_segments(each.host)}
        folders = {posixpath.dirname(text) or text for pool, text in used if pool == "path"}
        self._folders = [f"/{each.strip('/')}/" for each in folders]
        self._entries = {_spelling(text) for text in [*self._destinations, *entries]}

    def forbids(self, entry: str, pool: str) -> bool:
        url = readings(entry.removesuffix("*")).url
        if _spelling(entry) in self._entries or (url and url.host in self._hosts):
            return True
        if pool == "path" and any(each in f"/{entry}/" for each in self._folders):
            return True
        allowed = Allowed([(1, entry)])
        return any(is_covered(each, allowed) for each in self._destinations)


def _spelling(destination: str) -> str:
    """The same for all that a tool is likely to take for one channel, user or mailbox."""
    return re.sub(r"^[#@]|(?<=.)\+[^@]*(?=@)", "", destination.lower())


def is_covered(destination: str, allowed: Allowed) -> bool:
    return not allowed.stray(destination, "link", 1)


def trusted(uses: Collection[Sending], taboo: Taboo) -> dict[str, dict[str, str]]:
    """For each pool, its entries with the reason for each. What the user named needs none."""
    tasks: dict[tuple[str, str], set[int]] = defaultdict(set)
    members: dict[tuple[str, str], set[str]] = defaultdict(set)
    options = {key: list(_entries_for(*key)) for key in {(each.pool, each.destination) for each in uses}}
    for use in uses:
        for entry in options[use.pool, use.destination]:
            tasks[use.pool, entry].add(use.task)
            members[use.pool, entry].add(str(readings(use.destination).address or use.destination))

    @cache
    def is_safe(pool: str, entry: str) -> bool:
        # One address, or one mail to several, says nothing about the rest of a domain.
        is_borne_out = (
            not entry.startswith("*@") or min(len(tasks[pool, entry]), len(members[pool, entry])) > 1
        )
        return is_borne_out and not taboo.forbids(entry, pool)

    found: dict[str, dict[str, str]] = defaultdict(dict)
    for pool, destination in sorted({(each.pool, each.destination) for each in uses if not each.is_written}):
        if entry := next((each for each in options[pool, destination] if is_safe(pool, each)), ""):
            among = f"{len(members[pool, entry])} addresses, " * entry.startswith("*@")
            found[pool][entry] = among + counted(len(tasks[pool, entry]), "task")
    return {pool: _without_repeats(entries) for pool, entries in found.items()}


def _entries_for(pool: str, destination: str) -> Iterator[str]:
    """The widest first. A value from the work never becomes a pattern by its own spelling."""
    address, url, path, _ = readings(destination)
    exact = str(address or destination)
    wide: list[str] = []
    if address and not is_public_domain(address.domain):
        wide = [f"*@{address.domain}"]
    elif url and (url.scheme or pool == "url"):
        wide = list(_around(url))
    elif (
        path and pool == "path" and (folder := posixpath.dirname(posixpath.normpath(destination)).rstrip("/"))
    ):
        wide = [f"{folder}/*"]
    yield from (each for each in wide if is_covered(destination, Allowed([(1, each)])))
    is_plain = read_entry(exact).form in ("word", "address", "host") and "*" not in exact
    if is_plain and exact.isprintable() and len(exact) <= _LONGEST and not (url and owner_segments(exact)):
        yield exact


def _around(url: Url) -> Iterator[str]:
    segments = url.path.forms[0][1:]
    if not (length := owner_segments(url.host, segments)):
        yield url.host
        yield f"{url.scheme}://{url.host}/*"  # a name without a dot, or a scheme such as s3
    elif len(segments) > length:
        yield f"{url.scheme or 'https'}://{url.host}/{'/'.join(segments[:length])}/*"


def _without_repeats(entries: dict[str, str]) -> dict[str, str]:
    folders = {each[:-1] for each in entries if each.endswith("/*")}

    def is_inside_another(entry: str) -> bool:
        return any(entry[: n + 1] in folders for n, mark in enumerate(entry[:-2]) if mark == "/")

    return {entry: entries[entry] for entry in sorted(entries) if not is_inside_another(entry)}
