"""One thread of a framework, as the guard sees it."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar
from uuid import uuid4

from leakset_base.calls.event import CallEvent
from leakset_base.errors import InputError
from leakset_guard.enforcement.decider import Case, Decider, RefusedError
from leakset_guard.enforcement.state.history import History, storable

Result = TypeVar("Result")
_UNNAMED = "unnamed run "
_REFUSALS = (" was refused", " was declined by the person", " needs an approval under the rule")
_CALLER: ContextVar[str | None] = ContextVar("leakset_caller", default=None)


class EarlierCall(NamedTuple):
    """A call that has its result in a run's messages."""

    call: CallEvent
    looks_refused: bool
    result: Any


def reads_as_refusal(tool: str, result: object) -> bool:
    return isinstance(result, str) and result.startswith(tuple(tool + each for each in _REFUSALS))


def unnamed() -> str:
    """A name for a run that has no id, which no other run shares."""
    return f"{_UNNAMED}{uuid4().hex}"


def caller() -> str | None:
    """The conversation whose tool is running here, in whichever framework."""
    return _CALLER.get()


class AgentThread:
    """Made for each use. It keeps nothing, and shares the connection of the guard that it is made from."""

    def __init__(self, decider: Decider) -> None:
        self.name, self.decider = decider.conversation, decider

    def catch_up(self, earlier: Sequence[EarlierCall]) -> None:
        """Give a conversation that the guard has never decided for the history that its messages show."""
        if not earlier:
            return
        with self.unless_watching():
            with self.decider.history(writes=False) as history:
                if self._has_decisions(history):
                    return
            judged = self.decider.judge([each.call for each in earlier])
            with self.decider.history() as history:
                for call, each in () if self._has_decisions(history) else zip(judged, earlier, strict=True):
                    # A tool can return any text, so the policy must agree that this one was stopped.
                    if not each.looks_refused or self.decider.by_policy(history, [call]).action == "allow":
                        history.log(call.tool, "allowed", "(found in the messages)", unmet=call.unmet)
            for each in earlier:
                self.decider.see(each.call, each.result)

    def seen(self, call: CallEvent, result: Result) -> Result:
        """Gives the result back, once a credential in it has been noted."""
        with self.unless_watching():
            self.decider.see(call, result)
        return result

    def _has_decisions(self, history: History) -> bool:
        """Only the first look has an index, and it nearly always settles the matter."""
        is_named = not self.name.startswith(_UNNAMED)
        return history.has_logged(only_made=True) or (is_named and history.has_logged(only_made=False))

    def is_new(self) -> bool:
        """Whether it has no prompt yet."""
        with self.unless_watching():
            return not any(self.decider.prompts())
        return False

    def hear(self, prompts: Iterable[str]) -> None:
        """Each new one begins a task in recorded work."""
        with self.unless_watching():
            known = set(self.decider.prompts())
            for text in dict.fromkeys(prompts):
                if text and storable(text) not in known and storable(self.decider.masked(text)) not in known:
                    self.decider.hear(text)

    def question(self, call: CallEvent) -> str | None:
        return self.decider.question(Case(call))

    def refusal(self, call: CallEvent, answer: bool | None) -> str | None:
        """Admit the call, or say why not. An `ask` that no person has answered files a request."""
        try:
            self.decider.admit(Case(call), answer)
        except RefusedError as error:
            return str(error)
        return None

    @contextmanager
    def calling(self) -> Iterator[None]:
        """An agent that is run within the block joins this conversation, and its input is no prompt."""
        token = _CALLER.set(self.name)
        try:
            yield
        finally:
            _CALLER.reset(token)

    def unless_watching(self) -> suppress:
        """Watching must not get in the agent's way, and each call warns of a state that cannot be used."""
        return suppress(*[InputError] if self.decider.work else [])


def warn_of_lost_history(remedy: str) -> None:
    warnings.warn(
        f"this run continues messages that have no id, so its history is only the calls that they show; {remedy}",
        stacklevel=2,
    )
