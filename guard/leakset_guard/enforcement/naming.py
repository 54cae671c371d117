"""The names under which a rule finds the values of a wrapped function's call."""

import functools
import inspect
from collections.abc import Callable, Iterator
from inspect import Parameter
from typing import Any

from leakset_guard.enforcement.methods import is_method_of
from leakset_guard.policy.patterns import matches
from leakset_guard.policy.policy import Policy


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
        for position, args in [(len(rule.tools), rule.args), *((e.position, e.args) for e in rule.only)]:
            if matches(rule.tools[position - 1], tool):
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
