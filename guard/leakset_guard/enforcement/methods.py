"""What the approval of a method's call is bound to, when its object is not plain data."""

import hashlib
import inspect
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from types import FunctionType, MemberDescriptorType
from typing import Any

from leakset_base.calls.event import CallEvent
from leakset_guard.enforcement.arguments import canonical
from leakset_guard.enforcement.deciding import Case


class WrappedCall(Case):
    """A rule judges its values under the names that `call` has. An approval shows them as they were passed."""

    def __init__(self, call: CallEvent, function: Callable[..., Any], bound: inspect.BoundArguments) -> None:
        super().__init__(call)
        self._function, self._bound = function, bound

    def shown(self) -> str:
        """With a label for a method's object, if that cannot be shown whole."""
        args, passed = self._bound.arguments, self._bound.args
        if not passed or _is_plain(passed[0]) or not is_method_of(passed[0], self._function):
            return canonical(args)
        name, label = next(iter(args)), _object_label(passed[0])
        is_packed = self._bound.signature.parameters[name].kind is inspect.Parameter.VAR_POSITIONAL
        return canonical({**args, name: (label, *args[name][1:]) if is_packed else label})


def _is_plain(value: Any) -> bool:
    try:
        canonical({"": value})
    except (TypeError, RecursionError):
        return False
    return True


def _classes(value: Any) -> tuple[type, ...]:
    return (*(value.__mro__ if isinstance(value, type) else ()), *type(value).__mro__)


def is_method_of(value: Any, function: Callable[..., Any]) -> bool:
    """The class decides, not the parameter's name. Its member may be hidden by another decorator."""
    if inspect.ismethod(function):
        return False
    original = inspect.unwrap(function)

    def wraps_it(member: Any) -> bool:
        return type(member) in (FunctionType, classmethod) and inspect.unwrap(member) is original

    return any(
        f"{owner.__qualname__}.{name}" == getattr(function, "__qualname__", None) or wraps_it(member)
        for owner in _classes(value)
        for name, member in vars(owner).items()
        if not isinstance(member, staticmethod)
    )


def _attributes(value: Any) -> Iterator[tuple[str, Any]]:
    yield from dict(getattr(value, "__dict__", {})).items()
    for owner in type(value).__mro__:
        for name, member in vars(owner).items():
            if isinstance(member, MemberDescriptorType):  # a slot, which may be empty
                with suppress(AttributeError):
                    yield name, member.__get__(value)


def _object_label(value: Any) -> str:
    """The class, and a digest of what tells one of its objects from another, which may be a credential.

    Collections are left out, as a list of messages grows between a refusal and the repeated call.
    """
    settings = {
        name: each
        for name, each in _attributes(value)
        if not name.startswith("_")
        and (isinstance(each, str | bytes) or not isinstance(each, Collection))
        and _is_plain(each)
    }
    digest = hashlib.sha256(canonical(settings).encode()).hexdigest()[:32]
    kind = f"class {value.__qualname__}" if isinstance(value, type) else type(value).__qualname__
    return f"<{kind} {digest}>"
