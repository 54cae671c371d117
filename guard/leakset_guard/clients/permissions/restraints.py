"""What the readers of the clients' rules share."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal, NamedTuple

from leakset_base.documents.json_file import read_json
from leakset_base.documents.reading import Document, read_toml, value_at


class DirectCall(NamedTuple):
    """A call, as the client would have seen it with no proxy in between."""

    server: str
    tool: str
    offered: str
    """The name that it sees now. Empty for the reading of a resource or a prompt."""
    annotations: Mapping[str, Any]
    args: Mapping[str, Any]


class Restraint(NamedTuple):
    action: Literal["ask", "deny"]
    place: str


def documents(paths: Iterable[Path]) -> list[Document]:
    """As they are now, since clients heed changes. Raises InputError for one that cannot be read."""
    found = []
    for path in paths:
        try:
            status = os.stat(path)
        except OSError:
            continue
        if status.st_size:
            found.append(_document(path, (status.st_ino, status.st_ctime_ns, status.st_size)))
    return found


@lru_cache(256)
def _document(path: Path, version: object) -> Document:
    return read_toml(path) if path.suffix == ".toml" else read_json(path)


def listed(settings: Iterable[Document], *key: str) -> Iterator[tuple[Any, str]]:
    """Each item of a list, in each of the settings, with its place."""
    for document in settings:
        value = value_at(document.data, *key)
        for index, item in enumerate(value if isinstance(value, list) else ()):
            yield item, document.place(*key, index)


def option_values(argv: Sequence[str], *names: str, takes_many: bool = False) -> Iterator[str]:
    for at, word in enumerate(argv):
        name, equals, value = word.partition("=")
        if name in names:
            following = takewhile(lambda each: not each.startswith("-"), argv[at + 1 :])
            yield from [value] if equals else list(following)[: None if takes_many else 1]
