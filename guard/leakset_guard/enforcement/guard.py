"""Decide each call from the policy and the conversation's history."""

import copy
import functools
import inspect
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, ParamSpec, TypeVar, cast

from leakset_base.calls.event import CallEvent
from leakset_base.errors import InputError
from leakset_guard.enforcement.deciding import RefusedError, settle
from leakset_guard.enforcement.history import History, add_prompt, prompts_of
from leakset_guard.enforcement.methods import CallArguments, by_name
from leakset_guard.enforcement.naming import Naming
from leakset_guard.enforcement.state import State
from leakset_guard.enforcement.watching import WorkFile
from leakset_guard.policy.dead_rules import check_arguments, own_warnings, policy_warnings
from leakset_guard.policy.matcher import Judged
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
        self.policy, self.conversation = policy, _checked(conversation)
        self._policy_digest = digest_of(policy)
        self._prompts: dict[int, str] = {}
        self._state = State(state, create=True)
        self._work = None if watch is None else WorkFile(watch, conversation, self._state.path)

    def prompt(self, text: str) -> None:
        """Record what the user wrote, for `$prompt`. Never give it a tool's result, or the agent's words."""
        if not isinstance(text, str):
            raise InputError(f"a prompt is text, not {type(text).__name__}")
        with open_history(self) as history:
            add_prompt(history.connection, self.conversation, text)
        if self._work:
            self._work.begin_task(text)

    def admit(self, tool: str, args: Mapping[str, Any] | None = None) -> None:
        """Return if the call may run, once that is on disk; otherwise raise RefusedError."""
        call = CallEvent(tool, by_name(args or {}))
        if watches(self, [call]):
            return
        try:
            judged = judge(self, call)
            with open_history(self) as history:
                refused = settle(history, judged, history.decide(judged), args or {})
        except (InputError, ValueError) as error:
            raise RefusedError(f"{tool} was refused, because {error}") from None
        if refused:
            raise refused

    def wrap(
        self, function: Callable[Parameters, Value], *, name: str | None = None
    ) -> Callable[Parameters, Value]:
        """The function or method, plain or async, with each call put to `admit` first. Works as a decorator."""
        if isinstance(member := cast(Any, function), classmethod | staticmethod):
            return cast(Any, type(member)(self.wrap(member.__func__, name=name)))  # type: ignore[no-any-return]
        tool, signature = name or _name_of(function), inspect.signature(function)
        naming = Naming(function, tool, self.policy)
        for each in check_arguments(
            self.policy, {tool: signature_of_function(naming.signature)}, has_every_tool=False
        ):
            warnings.warn(each, stacklevel=2)

        def admit(args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
            named, guessed = naming.named(args, kwargs)
            try:
                self.admit(tool, CallArguments(function, signature.bind(*args, **kwargs), named))
            except RefusedError as refused:
                if guessed:
                    cause = f"Values without a name were judged as {' and '.join(guessed)}"
                    refused.args = (f"{refused}. {cause}: pass them by keyword",)
                raise

        @functools.wraps(function)
        def guarded(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Value:
            admit(args, kwargs)
            return function(*args, **kwargs)

        @functools.wraps(function)
        async def guarded_async(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Any:
            admit(args, kwargs)
            return await cast(Any, function(*args, **kwargs))

        is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
        return cast(Callable[Parameters, Value], guarded_async) if is_async else guarded

    def close(self) -> None:
        self._state.close()

    def __exit__(self, *error: object) -> None:
        self.close()


def in_conversation(guard: Guard, conversation: str) -> Guard:
    """A guard that shares the connection, and so is never closed. It goes on with the conversation's latest task."""
    other = copy.copy(guard)
    other.conversation, other._prompts = _checked(conversation), {}
    other._work = guard._work and guard._work.continuing(conversation)
    return other


def _checked(conversation: str) -> str:
    if not (conversation and conversation.isprintable()):
        raise InputError(f"{conversation!r} cannot name a conversation; use visible characters")
    return conversation


def judge(guard: Guard, call: CallEvent) -> Judged:
    """Outside the state's lock, so that a large call holds up no other."""

    @functools.cache
    def prompts() -> list[str]:
        with guard._state.reading() as connection:
            return prompts_of(connection, guard.conversation, guard._prompts)

    return guard.policy.matcher.judge(call, prompts)


@contextmanager
def open_history(guard: Guard) -> Iterator[History]:
    """What is logged within the block is on disk when it ends, and nobody else decides meanwhile."""
    with guard._state.transaction() as connection:
        yield History(
            connection, guard.conversation, guard.policy.matcher, guard._policy_digest, guard._prompts
        )


def watches(guard: Guard, calls: Sequence[CallEvent]) -> bool:
    """Whether the guard only watches. It has then recorded the calls, each with the rule that it would have met."""
    if not guard._work:
        return False
    for call in calls:
        guard._work.add(call)
        try:
            judged = judge(guard, call)
            with open_history(guard) as history:
                rule = history.decide(judged).rule
                history.log(judged, "allowed", rule and f"{rule} (only watching)")
        except InputError as error:
            warnings.warn(f"{call.tool} is missing from the history: {error}", stacklevel=3)
    return True
