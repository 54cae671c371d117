"""Files of recorded work as a stream of tasks. Only one conversation is in memory at a time."""

import io
import json
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count, islice
from pathlib import Path
from typing import Any, NamedTuple

from leakset_base.calls.event import CallEvent
from leakset_base.errors import InputError
from leakset_base.text import counted
from leakset_base.transcripts.gemini import is_geminis
from leakset_base.transcripts.messages import Chat, goes_on, messages_in, previous_id
from leakset_base.transcripts.records import values_on
from leakset_base.transcripts.task import Task
from leakset_guard.seen.replay import sighting_of

_FORMS = 'a task with "prompt" and "calls", a transcript of Claude Code or Gemini CLI, or OpenAI or Anthropic messages'


class _Logged(NamedTuple):
    """A whole conversation."""

    messages: list[Any]


def read_work(paths: Iterable[Path], warn: Callable[[str], None]) -> Iterator[Task]:
    """A folder stands for the `.jsonl` and `.json` files below it."""
    numbers = count()
    for path in paths:
        has_tasks, others = False, []
        for file in _files(path):
            if file != path and not _begins_as_work(file):
                others.append(file)
                continue
            for task in _tasks(_records(file, warn if file != path else None), numbers, warn):
                has_tasks |= task.is_counted
                yield task
        if others:
            warn(
                f"{path}: {counted(len(others), 'file')} passed over as no recorded work, such as {others[0]}"
            )
        if not has_tasks:
            raise InputError(f"{path}: holds no task with a call; recorded work is {_FORMS}")


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = [each for each in path.rglob("*.json*") if each.suffix in (".json", ".jsonl") and each.is_file()]
    named = [each for each in found if each.suffix == ".jsonl" and each.with_suffix("").is_dir()]
    sessions = {
        each.with_suffix("") for each in named if any('"sessionId"' in line for _, line in _lines(each))
    }
    # Of what Claude Code keeps beside a session's transcript, only its subagents' are work.
    wanted = [
        each
        for each in found
        if each.name != "sessions-index.json"
        and (sessions.isdisjoint(each.parents) or each.match("agent-*.jsonl"))
    ]
    return sorted(wanted, key=lambda each: (len(each.parts), each))


def _is_message(record: Any) -> bool:
    return isinstance(record, dict) and (
        "role" in record or isinstance(record.get("type"), str) or is_geminis(record)
    )


def _begins_as_work(file: Path) -> bool:
    """A file of JSON Lines that is broken from its start may be work, so that is an error."""
    try:
        return all(_is_work(record) for _, record in islice(_records(file, None), 1))
    except InputError:
        return file.suffix == ".jsonl"


def _is_work(record: Any) -> bool:
    return (
        _is_message(record)
        or messages_in(record) is not None
        or (isinstance(record, dict) and "calls" in record)
    )


def _tasks(
    records: Iterable[tuple[str, Any]], numbers: Iterator[int], warn: Callable[[str], None]
) -> Iterator[Task]:
    chat: Chat | None = None
    """The conversation that has a message on each line."""
    for place, record in _joined(records, warn):
        if isinstance(record, dict) and "calls" in record:
            yield _own_task(record, place, numbers)
        elif isinstance(record, _Logged):
            whole = Chat(next(numbers), warn, sighting_of)
            for message in record.messages:
                yield from whole.take(message, place)
            yield from whole.end_task()
        elif _is_message(record):
            session = record.get("sessionId")
            is_other = isinstance(session, str) and chat and session != chat.conversation
            if not chat or is_other or (record.get("role") == "system" and chat.has_answered):
                yield from chat.end_task() if chat else ()
                chat = Chat(session if isinstance(session, str) else next(numbers), warn, sighting_of)
            yield from chat.take(record, place)
        else:
            raise InputError(f"{place}: is not {_FORMS}")
    yield from chat.end_task() if chat else ()


def _joined(records: Iterable[tuple[str, Any]], warn: Callable[[str], None]) -> Iterator[tuple[str, Any]]:
    """With one `_Logged` for a conversation, also where a log has each of its requests in a row."""
    held: list[tuple[str, _Logged]] = []
    earlier = None
    for place, record in records:
        messages = None if isinstance(record, dict) and "calls" in record else messages_in(record)
        whole = goes_on(record, messages, earlier, held[0][1].messages) if held and messages else None
        yield from () if whole else held
        held, earlier = [] if messages is None else [(place, _Logged(whole or messages))], record
        if messages is None:
            yield place, record
        elif not whole and previous_id(record):
            warn(f"{place}: carries on a response that is not the one before it, so its history is missing")
    yield from held


def _own_task(record: dict[str, Any], place: str, numbers: Iterator[int]) -> Task:
    prompt, given, conversation = record.get("prompt"), record["calls"], record.get("conversation")
    if not isinstance(prompt, str | None):
        raise InputError(f'{place}: "prompt" should be text')
    if not isinstance(given, list):
        raise InputError(f'{place}: "calls" should be a list')
    calls = []
    for number, call in enumerate(given, 1):
        if not (isinstance(call, dict) and isinstance(call.get("tool"), str) and call["tool"]):
            raise InputError(f'{place}: call {number} should be an object with a "tool"')
        if not isinstance(args := call.get("args"), dict | None):
            raise InputError(f'{place}: "args" of call {number} should be an object')
        for other in [key for key in ("arguments", "input") if key in call and "args" not in call]:
            raise InputError(f'{place}: call {number} has "{other}"; name it "args"')
        calls.append(CallEvent(call["tool"], args or {}))
    if conversation is None:
        return Task(prompt or "", tuple(calls), place, next(numbers))
    return Task(prompt or "", tuple(calls), place, str(conversation), is_counted=bool(calls))


def _records(file: Path, warn: Callable[[str], None] | None) -> Iterator[tuple[str, Any]]:
    """Each line of JSON Lines, or each part of one JSON document. With `warn`, the last line may be unfinished."""
    lines = _lines(file)
    for index, (number, line) in enumerate(each for each in lines if not each[1].isspace()):
        try:
            records = _parse(line, file, number)
        except InputError:
            if warn and index and not line.endswith("\n"):
                warn(f"{file}:{number}: is left out, since it has not been written to its end")
                return
            if index or not (file.suffix == ".json" or line.strip() in ("[", "{", "[{")):
                raise
            records = _parse("".join(chain([line], (text for _, text in lines))), file, number)
        for record in records:
            if isinstance(record, list) and messages_in(record) is None:
                yield from ((f"{file}:{number}: item {n}", each) for n, each in enumerate(record, 1))
            else:
                yield f"{file}:{number}", record


def _parse(text: str, file: Path, first_line: int) -> list[Any]:
    try:
        return values_on(text.rstrip())
    except json.JSONDecodeError as error:
        place = f"{file}:{first_line + error.lineno - 1}"
        raise InputError(f"{place}: is not valid JSON: {error.msg} (column {error.colno})") from None
    except (RecursionError, ValueError):
        raise InputError(f"{file}:{first_line}: is nested too deeply, or holds too long a number") from None


def _lines(file: Path) -> Iterator[tuple[int, str]]:
    try:
        with file.open("rb") as data:
            text = io.TextIOWrapper(data, json.detect_encoding(data.peek(4)), "surrogateescape")
            for number, line in enumerate(text, 1):
                try:
                    line.encode()
                except UnicodeError:
                    raise InputError(f"{file}:{number}: is not UTF-8 text; save it as UTF-8") from None
                if line := line.removeprefix("\ufeff"):  # where files have been joined
                    yield number, line
    except OSError as error:
        raise InputError(f"{file}: cannot be read: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{file}: is not Unicode text; save it as UTF-8") from None
