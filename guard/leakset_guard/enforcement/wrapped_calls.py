"""The call of a wrapped function: the names under which a rule finds its values, and what an approval shows."""

import functools
import hashlib
import inspect
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from inspect import Parameter
from types import FunctionType, MemberDescriptorType
from typing import Any

from leakset_base.calls.event import CallEvent
from leakset_guard.enforcement.canonical import canonical
from leakset_guard.enforcement.decider import Case
from leakset_guard.policy.patterns import matches
from leakset_guard.policy.policy import Policy
from leakset_guard.policy.rules import arguments_of


class Naming:
    """A value that comes without a name stands under each judged name that it could have."""

    def __init__(self, function: Callable[..., Any], tool: str, policy: Policy) -> None:
        self._function, self._bind = _behind_partials(function)
        self.signature = inspect.signature(self._function)
        self._guesses: dict[str, set[str]] = {}
        """For each judged name that the signature lacks, the parameters whose values may have it."""
        parameters = self.signature.parameters
        for judged in _judged(policy, tool):
            own = {name for name in parameters if name.casefold() in judged}
            # Where a rule uses none of the function's names, those that no caller can write tell nothing.
            kinds = (Parameter.VAR_POSITIONAL, *[Parameter.POSITIONAL_ONLY] * (not own))
            nameless = {name for name, each in parameters.items() if each.kind in kinds} - own
            for name in sorted(judged - {each.casefold() for each in own}) if nameless else ():
                self._guesses.setdefault(name, set()).update(nameless)

    def named(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
        """The values by name, with those that `**` collects beside the others; and the names that are a guess."""
        bound = self._bind(*args, **kwargs)
        named: dict[str, Any] = {}
        more: dict[str, Any] = {}
        for name, value in bound.arguments.items():
            if self.signature.parameters[name].kind is Parameter.VAR_KEYWORD:
                more = value
            else:
                named[name] = value
        guessed = {
            name: values for name, among in self._guesses.items() if (values := self._given(bound, among))
        }
        for name, value in (*more.items(), *guessed.items()):
            named[name] = [named[name], value] if name in named else value
        return named, list(guessed)

    def _given(self, bound: inspect.BoundArguments, among: set[str]) -> list[Any]:
        """What these parameters were given by position, but for a method's object."""
        names = [
            name
            for name, value in bound.arguments.items()
            for _ in (value if self.signature.parameters[name].kind is Parameter.VAR_POSITIONAL else [value])
        ]
        return [
            value
            for at, value in enumerate(bound.args)
            if names[at] in among and (at or not is_method_of(value, self._function))
        ]


def _judged(policy: Policy, tool: str) -> Iterator[set[str]]:
    """For each rule and narrowing that looks into the tool's calls, the arguments in which it looks."""
    for rule in policy.rules:
        for position, args in arguments_of(rule):
            if matches(position, tool):
                yield {each.partition(".")[0].casefold() for each in args}


def _behind_partials(
    function: Callable[..., Any],
) -> tuple[Callable[..., Any], Callable[..., inspect.BoundArguments]]:
    """The function that gets the call, and what binds a call to it along with the values that partials add."""
    inner = inspect.unwrap(
        function,
        stop=lambda each: (
            isinstance(each, functools.partial) or inspect.ismethod(each) or hasattr(each, "__signature__")
        ),
    )
    if not isinstance(inner, functools.partial):
        return function, inspect.signature(function).bind
    called, bind = _behind_partials(inner.func)
    return called, functools.partial(bind, *inner.args, **inner.keywords)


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
