"""The `unless_in` entries of many rules in one index, so that a value is read once for them all.

A set of rules is an integer with a bit for each.
"""

from collections import defaultdict
from collections.abc import Iterable

from leakset_base.hints import Literal, NamedTuple
from leakset_guard.policy.destinations.arguments import takes_host, takes_no_mail
from leakset_guard.policy.destinations.grammar import (
    USUAL_PORTS,
    Readings,
    Resolved,
    Url,
    host_name,
    pieces,
    readings,
)
from leakset_guard.policy.destinations.prompts import Prompts, is_written

PROMPT = "$prompt"
Form = Literal["prompt", "address", "domain", "host", "hosts below", "below", "word"]


class Allowance(NamedTuple):
    form: Form
    text: str
    read: Readings = Readings()


def read_entry(text: str) -> Allowance:
    if text == PROMPT:
        return Allowance("prompt", text)
    if text.startswith(("*@", "*.")) and (name := host_name(text[2:])):
        return Allowance("domain" if text[1] == "@" else "hosts below", name)
    if text.endswith("/*") and not {"*", "?", "#"} & set(text[:-1]):
        read = readings(text[:-1])
        return Allowance("below", text, read) if read.url or read.path else Allowance("word", text)
    read = readings(text)
    if read.address:
        return Allowance("address", str(read.address), read)
    if read.url and not {"/", "?", "#"} & set(text):
        return Allowance("host", read.url.host, read)
    return Allowance("word", text)


class Allowed:
    def __init__(self, entries: Iterable[tuple[int, str]]) -> None:
        self._by_name: dict[tuple[Form, str, int | None], int] = defaultdict(int)
        self._urls: dict[str, dict[Url, int]] = defaultdict(lambda: defaultdict(int))
        self._folders: dict[str, dict[Resolved, int]] = defaultdict(lambda: defaultdict(int))
        self._prompted = 0
        for rule, text in entries:
            form, name, (_, url, path, _) = read_entry(text)
            if form == "prompt":
                self._prompted |= rule
            elif form == "below":
                if url:
                    self._urls[url.host][url] |= rule
                if path:
                    self._folders[_start(path.forms[0][:-1])][path] |= rule
            else:
                self._by_name[form, name, url.port if url else None] |= rule

    def stray(self, text: str, argument: str, rules: int, prompts: Prompts = tuple) -> list[tuple[str, int]]:
        """Each destination in a value that some of these rules do not cover, with those rules."""
        rules &= ~self._named("word", text)
        if not rules:
            return []
        found, several = [], pieces(text) or [text]
        for piece in several:
            read = readings(piece)
            if len(several) > 1 or (read.url and takes_host(argument)):
                read = read._replace(path=None)  # nearly any text would pass for a relative path
            if read.hides_address and not takes_no_mail(argument):
                found.append((piece, rules))
                continue
            left = rules & ~self._covering(piece, read)
            if left & self._prompted and is_written(piece, read, argument, prompts):
                left &= ~self._prompted
            found += [(piece, left)] if left else []
        return found

    def _named(self, form: Form, name: str, port: int | None = None) -> int:
        return self._by_name.get((form, name, port), 0)

    def _covering(self, text: str, read: Readings) -> int:
        rules, (address, url, path, _) = self._named("word", text), read
        if address:
            rules |= self._named("address", str(address)) | self._named("domain", address.domain)
        if url and url.scheme in ("", *USUAL_PORTS):
            rules |= self._named("host", url.host) | self._named("host", url.host, url.port)
            labels = url.host.split(".")
            for dropped in range(1, len(labels)):
                rules |= self._named("hosts below", ".".join(labels[dropped:]))
        for start, allowing in self._urls.get(url.host, {}).items() if url else ():
            if url and _is_same_service(url, start) and url.path.is_below(start.path):
                rules |= allowing
        for key in {_start(path.forms[0][:length]) for length in (0, 1, 2)} if path else ():
            for folder, allowing in self._folders.get(key, {}).items():
                rules |= allowing if path and path.is_below(folder) else 0
        return rules


def _start(segments: tuple[str, ...]) -> str:
    return "/".join(segments[:2])


def _is_same_service(url: Url, start: Url) -> bool:
    if start.scheme:
        return (url.scheme, url.port) == (start.scheme, start.port)
    return url.scheme in ("", *USUAL_PORTS) and url.port == (start.port or USUAL_PORTS.get(url.scheme))
