"""The values that a rule's `args` name in a call, and the arguments that by their names pick a destination."""

import enum
import os
from collections.abc import Iterator, Mapping
from functools import lru_cache

from leakset_base.hints import Any, Literal, NamedTuple
from leakset_base.text import stems

Sort = Literal["mail", "url", "path", "name"]

_SORTS: dict[Sort, str] = {
    "mail": "to cc bcc recipient email mail participant attendee invitee guest",
    "url": "url uri endpoint webhook host hostname",
    "path": "destination dest dst",
    "name": "channel room payee iban phone chat topic queue bucket repo repository owner org organization "
    "account user username",
}
_SORT_OF = {word: sort for sort, words in _SORTS.items() for word in words.split()}
_FILLERS = {"address", "addresse", "addr", "list", "name", "number", "path"}
_NOT_WHERE = {*"from sender source src reply is has include max num date time".split()}
_SENDING = {"send", "forward", "mail", "email", "deliver", "post", "pay", "transfer"}
_FILES = {"path", "file", "filename", "filepath", "folder", "dir", "directory"}
_LOCATORS = {"url", "uri", "link", "href", "endpoint", "webhook", "path", "file", "filename", "folder", "dir"}
_HOSTS = {*_SORTS["url"].split(), "link", "href", "site", "website", "domain", "server"}
_DEEPEST = 32


class Unreadable(NamedTuple):
    """A value that is no text or number, and so cannot be covered."""

    kind: str


def values_of(args: Any, argument: str) -> Iterator[str | Unreadable]:
    """Those that are not empty. Lists are looked into at any level."""
    return _within(args, argument, 0)


def _within(value: Any, rest: str, depth: int) -> Iterator[str | Unreadable]:
    if isinstance(value, enum.Enum):
        value = value.value
    if value is None or (isinstance(value, str | bytes | Mapping) and not value):
        return
    if depth > _DEEPEST:
        yield Unreadable("a value that is nested too deeply")
    elif rest and (fields := fields_of(value)) is not None:
        wanted = rest.casefold()  # as a server that is written in Go matches keys
        for key, inner in fields.items():
            name = key.casefold() if isinstance(key, str) else "."
            if wanted == name or wanted.startswith(f"{name}."):
                yield from _within(inner, wanted[len(name) + 1 :], depth + 1)
    elif isinstance(value, list | tuple | set | frozenset):
        for item in value:
            yield from _within(item, rest, depth + 1)
    elif not rest and (text := text_of(value)) is not None:
        yield text
    else:
        yield Unreadable(f"a value of type {type(value).__name__} that cannot be read as a destination")


def fields_of(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, Mapping):
        return value
    if hasattr(value, "model_fields_set"):
        return dict(value)
    names = getattr(value, "__dataclass_fields__", None) or getattr(value, "_fields", None)
    return {name: getattr(value, name, None) for name in names} if names else None


def text_of(value: Any) -> str | None:
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if type(value) is int and abs(value) < 10**40:
        return str(value)
    return str(value) if type(value).__module__.startswith("pydantic") and hasattr(value, "host") else None


@lru_cache(1024)
def takes_no_mail(argument: str) -> bool:
    """Whether its name says that it takes a URL or a path."""
    return not _LOCATORS.isdisjoint(stems(argument)[-1:])


@lru_cache(1024)
def takes_host(argument: str) -> bool:
    """Whether its name says that it takes a URL or a host."""
    words = [each for each in stems(argument) if each not in _FILLERS - _FILES]
    return sort_by_name(argument) == "url" or not _HOSTS.isdisjoint(words[-1:])


def takes_no_host(argument: str) -> bool:
    """Whether its name says that it takes a file, or the name of something such as an account."""
    is_other = sort_by_name(argument) == "name" or not _FILES.isdisjoint(stems(argument)[-1:])
    return is_other and not takes_host(argument)


def is_ruled_out(argument: str) -> bool:
    """Whether its name says that it picks no destination, even if it holds an address."""
    return not _NOT_WHERE.isdisjoint(stems(argument))


@lru_cache(1024)
def sort_by_name(argument: str) -> Sort | None:
    """What kind of destination an argument picks, if its name says that it picks one."""
    if is_ruled_out(argument):
        return None
    words, own = stems(argument), stems(argument.rpartition(".")[2])
    is_id = words[-1:] == ["id"]
    while words and words[-1] in (*_FILLERS, "id"):
        words.pop()
    sort = _SORT_OF.get(words[-1]) if words else None
    if is_id:  # `email_id` is a message, and `channel_id` a place
        return "name" if sort == "name" or words[-1:] == ["recipient"] else None
    if sort == "mail" and own in (["name"], ["display", "name"]):
        return None  # of a person, whose address is beside it
    before_to = own[: own.index("to")][-1:] if words[-1:] == ["to"] and "to" in own else []
    return sort if set(before_to) <= _SENDING else None  # `valid_to` and `convert_to` send nothing
