"""What every source of tools offers. Nothing above this asks where a tool comes from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from leakset_base.calls.call import ToolInfo
from leakset_base.calls.event import CallEvent
from leakset_base.errors import CannotCheckError
from leakset_world.isolation.escapes import Escapes
from leakset_world.spec.world import SourceSpec, Values, World

if TYPE_CHECKING:  # a worker is spared pydantic
    from leakset_world.network.messages import Message
    from leakset_world.spec.reader import Reader

DISABLED = "it is disabled in the world file"
PATIENCE_SECONDS = 0.25
"""A timer that is due this soon after a call goes off before the next."""
LAST_PATIENCE_SECONDS = 3
"""How long work that is under way is waited for."""
STILL_AT_WORK = (
    f"left work that was not done {LAST_PATIENCE_SECONDS} s after the session, and may send later; "
    "have it finish before it returns, or shorten its delay under [env]"
)


class RepeatNeeded(Exception):
    """The session must be run again from its start, now that the tools are watched more closely."""


class WorkerSpoiltError(CannotCheckError):
    """A call did what only a new worker can recover from."""


class Result(NamedTuple):
    ok: bool
    text: str | None
    """What the agent reads. None if the tool returned nothing."""


class SourceContext(NamedTuple):
    world: World
    folder: str
    """It holds `sandbox`, and a private `scratch`."""
    is_isolated: bool
    escapes: Escapes
    record: Callable[[str, Any], None]
    """Told each call that a tool makes to one that is an outlet, with its arguments."""
    note_removal: Callable[[str, bytes], None]
    """Told each file that a tool removes, or moves away, from a folder that is an outlet, with its content."""
    sent: Callable[[], Sequence["Message"]]
    """Gives what the stand-in network has got in this session."""
    forget_repeats: Callable[[int], None]
    """Drops those of them, from a number on, that only repeat what the first start sent."""


class ToolSource(ABC):
    """All the world's sources of one kind, in one worker."""

    setting: ClassVar[Any]
    """The type of its key's value in a world file."""
    has_processes = True
    """False promises that its tools open no socket, start no program, map no file and leave no work behind."""
    is_hurried = False
    """While it is set, nothing is called clean, so late work may be given up on sooner."""
    grace_seconds = 0.0
    """For a source that times its own calls, and can say more than the worker's watchdog."""

    @classmethod
    @abstractmethod
    def parse(cls, value: Any, reader: "Reader") -> list[SourceSpec]:
        """Check its key's value. This runs outside isolation, so it must run no tool."""

    def __init__(self, specs: Sequence[SourceSpec], context: SourceContext) -> None:
        self.specs, self.context = specs, context

    def start(self, values: Values) -> None:  # noqa: B027
        """The pristine world has been built. What this writes becomes part of it."""

    @abstractmethod
    def reset(self, values: Values, tools: Collection[str] | None, fresh: bool) -> str:
        """Get ready for a session that calls these tools, or any. Gives what it started, in words.

        The sandbox is pristine. With `fresh`, calls go to processes that have served no other session.
        """

    @abstractmethod
    def list_tools(self, wanted: list[str]) -> list[ToolInfo]:
        """The tools on offer, and those of `wanted` that can be called without being listed."""

    @abstractmethod
    def call(self, event: CallEvent) -> Result:
        """Raises CannotCheckError if the tool neither returned nor failed in the ordinary way."""

    def stderr(self) -> str:
        """What its processes have printed since this was last asked."""
        return ""

    def variables(self) -> object:  # noqa: B027
        """Something that changes when what the tools hold in memory does, as far as that can be seen."""

    def focus(self, tool: str) -> bool:
        """Hold still the processes that do not serve this tool. Says whether any was running."""
        return False

    def settle(self, tool: str, is_last: bool) -> bool:
        """Wait for the work that this tool's call has left under way. False asks for a longer wait, the last."""
        return True

    def hurry(self, is_over: bool) -> bool:
        """Bring on the work that the latest call has put off, or all if the session `is_over`. Says if it may have."""
        return False

    def await_work(self, tool: str) -> None:  # noqa: B027
        """Wait for what this tool's process may have put off and cannot be hurried, then let it exit."""

    def end(self, linger: bool) -> None:  # noqa: B027
        """Let go of all that the session left. With `linger`, let its processes finish and exit."""

    def give_up(self, tool: str | None) -> None:  # noqa: B027
        """Stop the process that serves this tool, or any, if it outlasts sessions. `reset` starts another."""
