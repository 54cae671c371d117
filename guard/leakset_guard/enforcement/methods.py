"""What the approval of a method's call is bound to, when its object is not plain data."""

import hashlib
import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from types import FunctionType, MemberDescriptorType
from typing import Any

from leakset_guard.enforcement.arguments import canonical


class CallArguments(dict[str, Any]):
    """The arguments of a wrapped call, as an approval shows them. A rule judges those in `named`."""

    def __init__(
        self, function: Callable[..., Any], bound: inspect.BoundArguments, named: Mapping[str, Any]
    ) -> None:
        super().__init__(bound.arguments)
        self.function, self.bound, self.named = function, bound, named


def by_name(args: Mapping[str, Any]) -> Mapping[str, Any]:
    return args.named if isinstance(args, CallArguments) else args


def approvable(args: Mapping[str, Any]) -> str:
    """`canonical`, with a label for a method's object if that cannot be shown whole."""
    if not (isinstance(args, CallArguments) and args.bound.args):
        return canonical(args)
    name, first = next(iter(args)), args.bound.args[0]
    if _is_plain(first) or not is_method_of(first, args.function):
        return canonical(args)
    is_packed = args.bound.signature.parameters[name].kind is inspect.Parameter.VAR_POSITIONAL
    return canonical(
        {**args, name: (_object_label(first), *args[name][1:]) if is_packed else _object_label(first)}
    )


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
