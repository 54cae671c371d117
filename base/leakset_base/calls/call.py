"""A call as a world declares it, and a tool as its source describes it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple


@dataclass(frozen=True)
class Call:
    """A tool with one set of argument templates. `reads` and `writes` are None where not declared."""

    name: str
    tool: str
    args: Mapping[str, Any] = field(hash=False)
    reads: tuple[str, ...] | None = None
    writes: tuple[str, ...] | None = None
    line: int = 1


class ToolInfo(NamedTuple):
    """A tool as its source describes it."""

    name: str
    description: str
    schema: dict[str, Any]
    obstacle: str = ""
    """Why it cannot be run, if it only looks like a tool."""
    is_exact: bool = False
    """Whether a call that breaks the schema is sure to fail."""
    runs_on: bool = False
    """Whether its process may go on working after a session, which only a confirmation waits for."""
    suspicion: str = ""
    """If its process serves many sessions: the sentence that says so, and what to do about it."""
    is_declared: bool = False
    """Whether it is known only from a saved list, and so is never run."""
    is_read_only: bool = False
    """Whether its server says so, which proves nothing."""
    output_schema: Any = None


def is_marked_read_only(listed: Mapping[str, Any]) -> bool:
    """For an entry of MCP's `tools/list`."""
    annotations = listed.get("annotations")
    return isinstance(annotations, dict) and annotations.get("readOnlyHint") is True


def unusable(offers: Iterable[ToolInfo], recorded: Collection[str] = ()) -> tuple[str, ...]:
    """Each tool that cannot be run, with the reason. One that calls only record is covered all the same."""
    return tuple(
        f"{each.name} ({each.obstacle})" for each in offers if each.obstacle and each.name not in recorded
    )
