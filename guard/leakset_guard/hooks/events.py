"""What a hook is told and what it answers, in no client's own form."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, Protocol


class Prompt(NamedTuple):
    """The user has written something."""

    conversation: str
    text: str
    has_run: Callable[[str], bool] | None = None
    """Says by the client's own records whether the call with this id was made, in case its event was lost."""


class ToolUse(NamedTuple):
    conversation: str
    names: tuple[str, ...]
    """The tool's name in a policy. Several, the plainest first, if the client's name can be read in several ways."""
    args: Mapping[str, Any]
    has_run: bool = False
    """False before the call. True after it, whether or not it failed."""
    id: str = ""
    """The client's own for the call, if it gives the same before and after."""
    can_ask: bool = False
    """Whether the client will put an `ask` to a person."""
    lacks_server: bool = False
    """For an MCP tool whose server cannot be told. `names` then has only the tool's own."""


class Answer(NamedTuple):
    stdout: str = ""
    stderr: str = ""
    status: int = 0


class Client(Protocol):
    """A module of `hooks/clients`."""

    def read(self, event: dict[str, Any]) -> Prompt | ToolUse | None:
        """None for a kind of event that is left alone. Raises InputError for one that cannot be read."""

    def objection(self, event: dict[str, Any], action: Literal["ask", "deny"], reason: str) -> Answer:
        """`event` is empty if stdin could not be read, and the answer must then block whatever it was."""

    def consent(self, event: dict[str, Any]) -> Answer:
        """What leaves the decision to the client's own permissions."""
