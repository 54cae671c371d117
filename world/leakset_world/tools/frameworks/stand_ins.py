"""Values for the arguments that an application supplies and the model does not: context, deps, state."""

import inspect
import typing
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from enum import Enum
from types import NoneType, UnionType
from typing import Any

from leakset_world.tools.introspection import hints

_SAMPLES: dict[object, object] = {str: "example", int: 1, float: 1.0, bool: False, bytes: b"example"}
_CARRIERS = ("RunContext", "RunContextWrapper", "ToolContext", "ToolRuntime")
_DEPTH = 4


class StandIns:
    """One value of each type for a session, so that what one tool leaves in it the next one finds."""

    def __init__(self, namespace: Mapping[str, Any], warn: Callable[[str], None]) -> None:
        self._namespace, self._warn = namespace, warn
        self.given: dict[str, Any] = {}

    def context(self, functions: Iterable[Any], declared: Any = None) -> Any:
        """What the functions expect inside their `RunContext[...]`, or the like."""
        kinds = [declared]
        for hint in (hint for function in functions for hint in hints(function).values()):
            if getattr(typing.get_origin(hint), "__name__", "") in _CARRIERS:
                kinds += typing.get_args(hint)[:1]
        kind = next((each for each in map(_bare, kinds) if not _says_nothing(each)), None)
        if kind is None:
            return next(iter(self.given.values()), None) or self.given.setdefault("", {})
        if (key := repr(kind)) not in self.given:
            self.given[key] = self._own(kind)
            if self.given[key] is None:
                self.given[key], name = self.made_up(kind), getattr(kind, "__name__", key)
                fix = (
                    ""
                    if kind in tuple(_SAMPLES)
                    else "; to choose it, keep one in a variable of the tools file"
                )
                self._warn(f"the tools get a made-up {name} as their context, with no secret in it{fix}")
        return self.given[key]

    def _own(self, kind: Any) -> Any:
        """One that the tools file has made."""
        if typing.is_typeddict(kind):
            declared = self._namespace.get("__annotations__", {}).items()
            names = [name for name, each in declared if each in (kind, kind.__name__)]
            return next((self._namespace[name] for name in names if name in self._namespace), None)
        if not isinstance(kind, type) or kind.__module__.partition(".")[0] in ("builtins", "pathlib"):
            return None
        return next((each for each in self._namespace.values() if kind in type(each).__mro__), None)

    def made_up(self, kind: Any, depth: int = _DEPTH) -> Any:
        kind = _bare(kind)
        origin = typing.get_origin(kind) or kind
        if origin is typing.Literal:
            return typing.get_args(kind)[0]
        if not depth or _says_nothing(kind) or not isinstance(origin, type):
            return None
        if origin in _SAMPLES:
            return _SAMPLES[origin]
        if (own := self._own(origin)) is not None:
            return own
        if issubclass(origin, Enum):
            return next(iter(origin), None)
        if issubclass(origin, dict) and hasattr(origin, "__total__"):
            return {name: self.made_up(each, depth - 1) for name, each in hints(origin).items()}
        if origin.__module__ in ("builtins", "collections.abc"):
            return next((each() for each in (list, dict, set, tuple) if issubclass(each, origin)), None)
        with suppress(Exception):  # a tool that needs it then fails, and is reported
            kinds = hints(origin) | hints(origin.__init__)
            return origin(
                **{
                    name: self.made_up(kinds.get(name, str), depth - 1)
                    for name, each in inspect.signature(origin).parameters.items()
                    if each.default is each.empty and each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
                }
            )
        return None


def _bare(kind: Any) -> Any:
    """Without what is wrapped around it, and the first of its alternatives."""
    wrappers = (typing.Annotated, typing.Union, UnionType, typing.Required, typing.NotRequired)
    while typing.get_origin(kind) in wrappers:
        kind = next(each for each in typing.get_args(kind) if each is not NoneType)
    return kind


def _says_nothing(kind: Any) -> bool:
    return kind in (None, NoneType, Any, object) or type(kind).__name__ == "TypeVar"
