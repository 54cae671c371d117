"""A snapshot of the data that a tools file holds in memory, to notice when a call changes it."""

from collections import deque
from collections.abc import Callable
from functools import cached_property
from types import FunctionType, ModuleType
from typing import Any

_DEPTH = 6
_PYTHONS_OWN = ("__builtins__", "__warningregistry__")
_ATOMS = frozenset([str, bytes, int, float, bool, type(None)])
_SEQUENCES = (list, tuple, set, frozenset, deque, bytearray)


def snapshot(namespace: dict[Any, Any], is_own: Callable[[str], bool]) -> object:
    """Follows plain containers, and the functions, classes and modules that `is_own` accepts by module name."""
    visited: dict[int, object] = {}

    def of(value: Any, depth: int) -> object:
        kind = type(value)
        if not depth or id(value) in visited:
            return kind.__name__
        inner: Any
        if kind is FunctionType:
            if not (value.__defaults__ or value.__kwdefaults__ or value.__dict__ or value.__closure__):
                return None
            cells = [each.cell_contents for each in value.__closure__ or () if "empty" not in repr(each)]
            inner = (
                [value.__defaults__, value.__kwdefaults__, value.__dict__, cells]
                if is_own(value.__module__)
                else ()
            )
        elif kind is ModuleType or isinstance(value, type):
            if not is_own(value.__name__ if kind is ModuleType else value.__module__):
                return kind.__name__
            inner = [item for key, item in vars(value).items() if key[:2] != "__"]
        elif isinstance(value, dict):
            inner = [part for key, item in value.items() if key not in _PYTHONS_OWN for part in (key, item)]
        elif isinstance(value, _SEQUENCES):
            inner = value
        elif is_own(kind.__module__) or kind.__name__ == "SimpleNamespace":
            inner = _attributes(value, is_own)
        else:
            return kind.__name__
        visited[id(value)] = value
        return [item if type(item) in _ATOMS else of(item, depth - 1) for item in inner]

    return of(namespace, _DEPTH)


def _attributes(value: object, is_own: Callable[[str], bool]) -> list[object]:
    """Their names and values, less what a framework's base class caches there."""
    caches = {
        name
        for base in type(value).__mro__
        if not is_own(base.__module__)
        for name, each in [*vars(base).items(), *getattr(base, "__private_attributes__", {}).items()]
        if isinstance(each, cached_property) or type(each).__name__ == "ModelPrivateAttr"
    }
    held = {name: getattr(value, name, None) for name in getattr(type(value), "__slots__", ())}
    for table in ("__dict__", "__pydantic_private__"):
        held.pop(table, None)
        held |= getattr(value, table, None) or {}
    return [part for name, item in held.items() if name not in caches for part in (name, item)]
