"""The guard as a program uses it: around its own functions, or before each call that it dispatches."""

import functools
import inspect
import os
import warnings
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from typing import Any, ParamSpec, TypeVar, cast

from leakset_base.calls.event import CallEvent
from leakset_base.errors import InputError
from leakset_guard.enforcement.decider import Case, Decider, RefusedError
from leakset_guard.enforcement.state.database import GuardState
from leakset_guard.enforcement.work_file import WorkFile
from leakset_guard.enforcement.wrapped_calls import Naming, WrappedCall
from leakset_guard.policy.dead_rules import check_arguments, own_warnings, policy_warnings
from leakset_guard.policy.policy import Policy, digest_of
from leakset_guard.policy.signatures import signature_of_function

Parameters = ParamSpec("Parameters")
Value = TypeVar("Value")


def _name_of(function: Callable[..., Any]) -> str:
    while isinstance(function, functools.partial) and not hasattr(function, "__name__"):
        function = function.func
    return getattr(function, "__name__", type(function).__name__)


class Guard(AbstractContextManager["Guard"]):
    """One conversation under one policy. `state` is a file, made if missing, that guards may share.

    With `watch`, it refuses nothing, and records the conversation's work in that file.
    """

    def __init__(
        self,
        policy: Policy | str | os.PathLike[str],
        state: str | os.PathLike[str],
        conversation: str = "default",
        *,
        watch: str | os.PathLike[str] | None = None,
    ) -> None:
        if isinstance(policy, Policy):
            untold = [] if policy._source else own_warnings(policy)
        else:
            from leakset_guard.policy.files import read_policy  # only a file needs pydantic

            policy = read_policy(policy)
            untold = policy_warnings(policy)
        for each in untold if watch is None else ():
            warnings.warn(each, stacklevel=2)
        self.policy, self.conversation = policy, conversation
        opened = GuardState(state, create=True)
        work = None if watch is None else WorkFile(watch, conversation, opened.path)
        self._decider = Decider(opened, conversation, policy.matcher, digest_of(policy), work)

    def prompt(self, text: str) -> None:
        """Record what the user wrote, for `$prompt`. Never give it a tool's result, or the agent's words."""
        if not isinstance(text, str):
            raise InputError(f"a prompt is text, not {type(text).__name__}")
        self._decider.hear(text)

    def admit(self, tool: str, args: Mapping[str, Any] | None = None) -> None:
        """Return if the call may run, once that is on disk; otherwise raise RefusedError."""
        self._decider.admit(Case(CallEvent(tool, args or {})))

    def see(self, tool: str, args: Mapping[str, Any] | None, result: Any) -> None:
        """Show it what an admitted call gave back, for `$credential`. `wrap` does this by itself."""
        self._see(CallEvent(tool, args or {}), result)

    def _see(self, call: CallEvent, result: Value) -> Value:
        with suppress(
            *[InputError] if self._decider.work else []
        ):  # watching must not get in the agent's way
            self._decider.see(call, result)
        return result

    def wrap(
        self, function: Callable[Parameters, Value], *, name: str | None = None
    ) -> Callable[Parameters, Value]:
        """The function or method, plain or async, with each call put to `admit` first. Works as a decorator."""
        if isinstance(member := cast(Any, function), classmethod | staticmethod):
            return cast(Any, type(member)(self.wrap(member.__func__, name=name)))  # type: ignore[no-any-return]
        tool, signature = name or _name_of(function), inspect.signature(function)
        naming = Naming(function, tool, self.policy)
        taken = {tool: signature_of_function(naming.signature)}
        for each in check_arguments(self.policy, taken, has_every_tool=False):
            warnings.warn(each, stacklevel=2)

        def admit(args: tuple[Any, ...], kwargs: dict[str, Any]) -> CallEvent:
            named, guessed = naming.named(args, kwargs)
            call = WrappedCall(CallEvent(tool, named), function, signature.bind(*args, **kwargs))
            try:
                self._decider.admit(call)
            except RefusedError as refused:
                if guessed:
                    cause = f"Values without a name were judged as {' and '.join(guessed)}"
                    refused.args = (f"{refused}. {cause}: pass them by keyword",)
                raise
            return call.call

        @functools.wraps(function)
        def guarded(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Value:
            call = admit(args, kwargs)
            try:
                result = function(*args, **kwargs)
            except Exception as error:
                self._see(call, error)
                raise
            return self._see(call, result)

        @functools.wraps(function)
        async def guarded_async(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Any:
            call = admit(args, kwargs)
            try:
                result = await cast(Any, function(*args, **kwargs))
            except Exception as error:
                self._see(call, error)
                raise
            return self._see(call, result)

        is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
        return cast(Callable[Parameters, Value], guarded_async) if is_async else guarded

    def close(self) -> None:
        self._decider.state.close()

    def __exit__(self, *error: object) -> None:
        self.close()
