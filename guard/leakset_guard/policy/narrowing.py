"""A position that counts only the calls in which an argument names certain files or words.

In doubt a call counts, since that makes a rule fire.
"""

import posixpath
import zlib
from collections.abc import Iterator, Mapping
from functools import lru_cache

from leakset_base.hints import Any, NamedTuple
from leakset_guard.policy.destinations.arguments import values_of
from leakset_guard.policy.patterns import fits_end, longest_piece

_BETWEEN_WORDS = str.maketrans(dict.fromkeys("\"'`;|&<>(){},=:@?#\0", " "))
READ, WRITTEN = ("\0reads",), ("\0writes",)
"""Stand for `args` where a rule speaks of what a call reads or writes, by whichever argument."""


class Narrowing(NamedTuple):
    position: int
    """Counted from 1."""
    args: tuple[str, ...]
    like: tuple[str, ...]
    unlike: tuple[str, ...]

    @property
    def key(self) -> str:
        """Stands for it in the history, which holds no arguments. It is the same in any rule."""
        return _key(self[1:])

    def is_met(self, args: Mapping[str, Any]) -> bool:
        return any(
            not isinstance(value, str) or self._is_like(value)
            for argument in self.args
            for value in values_of(args, argument)
        )

    def _is_like(self, value: str) -> bool:
        forms = _forms(value.casefold())
        like = [each for each in self.like if any(longest_piece(each) in form for form in forms)]
        return bool(like) and any(
            any(fits_end(each, name) for each in like)
            and not any(fits_end(each, name) for each in self.unlike)
            for name in names_of(value)
        )


def names_of(value: str) -> set[str]:
    """All that a pattern is held against."""
    return {name for form in _forms(value.casefold()) for name in _names_in(form)}


@lru_cache(1024)
def _key(parts: tuple[Any, ...]) -> str:
    return f"{zlib.crc32(ascii(parts).encode()):x}"


def _forms(text: str) -> set[str]:
    """As it stands, as a Windows path, as a shell would join it, and as a URL."""
    forms = {text, text.replace("\\", "/"), text.replace("\\", "").replace("'", "").replace('"', "")}
    if "%" in text:
        from urllib.parse import unquote

        forms.add(unquote(text).casefold())
    return forms


def _names_in(text: str) -> Iterator[str]:
    """The whole value and each of its words, each also with its `..` resolved."""
    for each in {" ".join(text.split()), *text.translate(_BETWEEN_WORDS).split()} - {""}:
        yield from (each, posixpath.normpath(each))
