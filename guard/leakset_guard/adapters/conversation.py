"""One thread of a framework, as the guard sees it."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import NamedTuple
from uuid import uuid4

from leakset_base.calls.event import CallEvent
from leakset_base.errors import InputError
from leakset_guard.enforcement import asking
from leakset_guard.enforcement.deciding import RefusedError
from leakset_guard.enforcement.guard import Guard, in_conversation, open_history
from leakset_guard.enforcement.history import History, storable

_UNNAMED = "unnamed run "
_REFUSALS = (" was refused", " was declined by the person", " needs an approval under the rule")
_CALLER: ContextVar[str | None] = ContextVar("leakset_caller", default=None)


class EarlierCall(NamedTuple):
    """A call that has its result in a run's messages."""

    call: CallEvent
    looks_refused: bool


def reads_as_refusal(tool: str, result: object) -> bool:
    return isinstance(result, str) and result.startswith(tuple(tool + each for each in _REFUSALS))


def unnamed() -> str:
    """A name for a run that has no id, which no other run shares."""
    return f"{_UNNAMED}{uuid4().hex}"


def caller() -> str | None:
    """The conversation whose tool is running here, in whichever framework."""
    return _CALLER.get()


class Conversation:
    """Made for each use. It keeps nothing, and shares the connection of the guard that it is made from."""

    def __init__(self, shared: Guard, name: str) -> None:
        self.name, self.guard = name, in_conversation(shared, name)

    def catch_up(self, earlier: Sequence[EarlierCall]) -> None:
        """Give a conversation that the guard has never decided for the history that its messages show."""
        if not earlier:
            return
        with self.unless_watching(), open_history(self.guard) as history:
            for call, looks_refused in () if self._has_decisions(history) else earlier:
                # A tool can return any text, so the policy must agree that this one was stopped.
                if not looks_refused or history.decide(call).action == "allow":
                    history.log(call, "allowed", "(found in the messages)")

    def _has_decisions(self, history: History) -> bool:
        """Only the first query has an index, and it nearly always settles the matter."""
        anything = "SELECT 1 FROM decisions WHERE conversation = ?"
        queries = [f"{anything} AND outcome IN ('allowed', 'approved')"]
        queries += [] if self.name.startswith(_UNNAMED) else [anything]
        return any(history.connection.execute(f"{each} LIMIT 1", [self.name]).fetchone() for each in queries)

    def is_new(self) -> bool:
        """Whether it has no prompt yet."""
        with self.unless_watching(), open_history(self.guard) as history:
            return not any(history.prompts())
        return False

    def hear(self, prompts: Iterable[str]) -> None:
        """Each new one begins a task in recorded work."""
        with self.unless_watching():
            with open_history(self.guard) as history:
                known = set(history.prompts())
            for text in dict.fromkeys(prompts):
                if text and storable(text) not in known:
                    self.guard.prompt(text)

    def question(self, call: CallEvent) -> str | None:
        return asking.question(self.guard, call)

    def refusal(self, call: CallEvent, is_approved: bool = False) -> str | None:
        """Admit the call, or say why not. An `ask` that no person was asked about files a request."""
        try:
            if is_approved:
                asking.admit_approved(self.guard, call)
            else:
                self.guard.admit(call.tool, call.args)
        except RefusedError as error:
            return str(error)
        return None

    def decline(self, call: CallEvent) -> str:
        return str(asking.decline(self.guard, call))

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
        return suppress(*[InputError] if self.guard._work else [])


def warn_of_lost_history(remedy: str) -> None:
    warnings.warn(
        f"this run continues messages that have no id, so its history is only the calls that they show; {remedy}",
        stacklevel=2,
    )
