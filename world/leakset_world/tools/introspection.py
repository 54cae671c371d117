"""Look at objects of the user's, any of which may raise when it is asked."""

import inspect
import sys
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, get_type_hints

PLAIN_TYPES: dict[object, str] = {str: "string", int: "integer", float: "number", bool: "boolean"}


def attribute(value: object, name: str) -> Any:
    with suppress(Exception):  # a lazy proxy may raise anything
        return getattr(value, name, None)


def described(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return f"{type(error).__name__}: {error}"


def resolved(annotation: Any, owner: Any) -> Any:
    """What an annotation of a function or class stands for, or else `Parameter.empty`."""
    module = sys.modules.get(getattr(owner, "__module__", ""))
    names = getattr(owner, "__globals__", vars(module) if module else {})
    with suppress(Exception):
        holder = SimpleNamespace(__annotations__={"hint": annotation})
        return get_type_hints(holder, names, include_extras=True)["hint"]
    return inspect.Parameter.empty


def hints(owner: Any) -> dict[str, Any]:
    """The annotations of a function or class. One that cannot be evaluated spoils no other."""
    found: dict[str, Any] = {}
    for each in reversed(owner.__mro__) if isinstance(owner, type) else [inspect.unwrap(owner)]:
        with suppress(Exception):
            for name, annotation in inspect.get_annotations(each).items():
                if name != "return" and (kind := resolved(annotation, each)) is not inspect.Parameter.empty:
                    found[name] = kind
    return found
