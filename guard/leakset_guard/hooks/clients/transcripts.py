"""A client's transcript, which it may be writing at this moment."""

import os
from collections.abc import Callable, Iterator

from leakset_base.calls.event import CallEvent
from leakset_base.hints import Any
from leakset_guard.hooks.events import Past


def lines_of(path: str, start: int = 0) -> tuple[bytes, int]:
    """The whole lines from a place on, and where they end. Nothing if there is no such file."""
    if not os.path.isfile(path):
        return b"", 0
    with open(path, "rb") as file:
        file.seek(start := start if start <= os.fstat(file.fileno()).st_size else 0)
        data = file.read()
    # A last line without its end is taken only if it is whole.
    is_whole = data.endswith(b"}") and any(records_in(data.rpartition(b"\n")[2]))
    size = len(data) if is_whole else data.rfind(b"\n") + 1
    return data[:size], start + size


def records_in(data: bytes, *marks: bytes) -> Iterator[dict[str, Any]]:
    """Those on the lines that hold one of the marks, or on all. A broken line is passed over, as by the client."""
    if marks and not any(each in data for each in marks):
        return
    from leakset_base.transcripts.records import values_on

    for line in data.splitlines():
        if not marks or any(each in line for each in marks):
            try:
                yield from [
                    each for each in values_on(line.decode(errors="replace")) if isinstance(each, dict)
                ]
            except (ValueError, RecursionError):
                continue


def add_made_calls(
    past: Past,
    records: list[dict[str, Any]],
    call_of: Callable[[str, Any], CallEvent],
    needs_result: bool = True,
) -> None:
    """A call without a result is about to be decided by its own event."""
    from leakset_base.transcripts.messages import Chat

    chat = Chat("", lambda warning: None, lambda result: result)
    tasks = [task for record in records for task in chat.take(record, "the transcript")]
    if needs_result:
        chat.drop_unanswered()
    for task in [*tasks, *chat.end_task()]:
        past.prompts += [task.prompt] if task.prompt else []
        past.results += [(len(past.calls) + number, each) for number, each in task.seen]
        past.calls += [call_of(*each) for each in task.calls]
