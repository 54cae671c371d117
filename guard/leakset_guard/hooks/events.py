"""What a hook is told and what it answers, in no client's own form."""

from collections.abc import Callable, Mapping, Sequence

from leakset_base.calls.event import CallEvent
from leakset_base.hints import Any, Literal, NamedTuple, Protocol

SECONDS = 20
"""The most that a hook takes. A client must be told to wait longer, since Gemini CLI cannot block on a timeout."""


class HookFiles:
    """What a hook's command names. A hook pays for each named tuple that it defines."""

    def __init__(self, client: str, policy: str, state: str, settings: str = "") -> None:
        """`settings` is the file that holds the command, if that is not the user's usual one."""
        self.client, self.policy, self.state, self.settings = client, policy, state, settings


class Prompt(NamedTuple):
    """The user has written something."""

    conversation: str
    text: str
    has_run: Callable[[str], bool] | None = None
    """Says by the client's own records whether the call with this id was made, in case its event was lost."""
    attached: Sequence[CallEvent] = ()
    """A read of each file that the client adds to it."""
    shown: str = ""
    """What the client has added to the user's words."""


class ToolUse(NamedTuple):
    conversation: str
    call: CallEvent
    """Its tool has each name that a policy may have for it, joined by `OR`, the plainest first."""
    has_run: bool = False
    """False before the call. True after it, whether or not it failed."""
    id: str = ""
    """The client's own for the call, if it gives the same before and after."""
    can_ask: bool = False
    """Whether the client will put an `ask` to a person."""
    is_attended: bool = False
    """Whether the client itself says that a person is there."""
    hides_folder: bool = False
    """Whether the call may run in another folder than the event names."""
    result: Any = None
    """What the agent is told of a call that has run."""


class Past:
    """What a chat's transcript shows, and no event has."""

    def __init__(self) -> None:
        self.calls: list[CallEvent] = []
        self.results: list[tuple[int, Any]] = []
        """Each after the number of calls that came before it."""
        self.prompts: list[str] = []
        """What looks like the user's words."""
        self.expanded: list[tuple[str, str]] = []
        """Each prompt that the client made from a command, with what the user typed."""
        self.read: dict[str, int] = {}
        """How many bytes have now been read of each part: "" for the chat's own, or else a subagent's id."""


class HookAnswer(NamedTuple):
    stdout: str = ""
    stderr: str = ""
    status: int = 0


class Client(Protocol):
    """A module of `hooks/clients`."""

    def read(self, event: dict[str, Any]) -> Prompt | ToolUse | None:
        """None for a kind of event that is left alone. Raises InputError for one that cannot be read."""

    def past(self, event: dict[str, Any], read: Mapping[str, int]) -> Past:
        """Before a call. `read` is what earlier answers for this chat have given; with none, all is new."""

    def spelt(self, name: str) -> str:
        """A server's or a tool's name, as the client writes it."""

    def objection(self, event: dict[str, Any], action: Literal["ask", "deny"], reason: str) -> HookAnswer:
        """`event` is empty if stdin could not be read, and the answer must then block whatever it was."""

    def consent(self, event: dict[str, Any]) -> HookAnswer:
        """What leaves the decision to the client's own permissions."""
