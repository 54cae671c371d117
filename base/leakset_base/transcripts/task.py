"""A user's request, with its calls."""

from typing import Any, NamedTuple

from leakset_base.calls.event import CallEvent


class Task(NamedTuple):
    """What a user asked for, and the calls that were made for it."""

    prompt: str
    calls: tuple[CallEvent, ...]
    place: str
    """Its file and line."""
    conversation: str | int
    """Tasks of one conversation share a history. One with a number has its tasks in a row."""
    is_counted: bool = True
    """False for a message that led to no call, and matters only for what it names."""
    folder: str = ""
    """Where the agent worked, if the record says."""
    seen: tuple[tuple[int, Any], ...] = ()
    """What its reader has kept of each result, after the number of the call that it answers or follows."""

    def seen_after(self, calls: int) -> list[Any]:
        return [each for number, each in self.seen if number == calls]
