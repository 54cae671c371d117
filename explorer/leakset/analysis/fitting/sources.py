"""What a call reads: a repository, a channel, a folder or a table, or else whatever its tool does.

Sources that only an id, a search term or an absent argument tells apart count as one.
"""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Literal, NamedTuple

from leakset.analysis.checks import patterns_for
from leakset_base.calls.event import CallEvent
from leakset_base.text import stems
from leakset_guard.policy.destinations.arguments import values_of
from leakset_guard.policy.narrowing import Narrowing, names_of

Kind = Literal["name", "path", "sql", "tool"]
_ANY = {"name": "*", "path": "*/*", "sql": "*select*from*"}

_WORDS: dict[Kind, str] = {
    "name": "repo repository owner org organization project channel room chat conversation group team folder dir "
    "directory drive bucket container table collection database db schema dataset base spreadsheet sheet index "
    "mailbox inbox box label account user space workspace namespace site calendar board vault queue topic",
    "path": "path file filename filepath",
    "sql": "sql query statement",
}
_KINDS = {word: kind for kind, words in _WORDS.items() for word in words.split()}
_TABLE = re.compile(r"""(?i)\b(?:from|join)\s+(?:[\w"`\[\]]+\.)*["`\[]?(\w+)""")
_LONGEST = 200


class Selector(NamedTuple):
    """An argument that picks what is read. All tools that have it are taken to read the same by one value."""

    argument: str
    kind: Kind

    def sources(self, call: CallEvent, root: str = "") -> Iterator[tuple[str, str]]:
        """A pattern for each thing that the call reads, with the value that names it."""
        if self.kind == "tool":
            yield call.tool, call.tool
        for value in values_of(call.args, self.argument) if self.argument else ():
            if isinstance(value, str):
                value = value.removeprefix(f"{root}/") if root else value
                yield from ((each, value) for each in self._patterns(value) if len(each) <= _LONGEST)

    def _patterns(self, value: str) -> list[str]:
        if self.kind == "sql":
            return [f"*{each.lower()}*" for each in _TABLE.findall(value) if "select" in value.lower()]
        folder = posixpath.dirname(posixpath.normpath(value)).rstrip("/") if self.kind == "path" else ""
        return [each + "/*" * bool(folder) for each in patterns_for([folder or value])]

    def narrowing(self, like: Collection[str], others: Iterable[tuple[str, str]]) -> Narrowing:
        """To these sources, or with none to any, but never to the `others`, which are as `sources` gives them."""
        wide, unlike = Narrowing(1, (self.argument,), tuple(like or [_ANY[self.kind]]), ()), set[str]()
        for pattern, value in others:
            if wide.is_met({self.argument: value}):
                unlike.add(pattern)
                rest = wide._replace(unlike=(pattern,))  # each word of a value is held against it too
                unlike.update(
                    patterns_for(each for each in names_of(value) if rest.is_met({self.argument: each}))
                )
        return wide._replace(unlike=tuple(sorted(unlike)))


WHOLE = Selector("", "tool")


def selectors_of(arguments: Iterable[str]) -> list[Selector]:
    """A path counts only where nothing else says whose it is."""
    found = []
    for argument in arguments:
        words = [each for each in stems(argument) if each not in ("id", "name", "slug", "key", "or")]
        if words and (kind := _KINDS.get(words[-1])) and argument.isprintable() and all(argument.split(".")):
            is_id = kind == "path" and "id" in stems(argument)  # a file's id does not say where it is
            found += [] if is_id else [Selector(argument, kind)]
    is_named = any(each.kind == "name" for each in found)
    return [each for each in found if each.kind != "path" or not is_named]
