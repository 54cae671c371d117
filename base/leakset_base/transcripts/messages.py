"""Turn a conversation's messages into tasks: OpenAI's, Anthropic's, and Claude Code's and Gemini CLI's transcripts."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from leakset_base.calls.event import CallEvent
from leakset_base.errors import InputError
from leakset_base.transcripts import gemini
from leakset_base.transcripts.records import objects, part
from leakset_base.transcripts.task import Task

_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use", "function_call", "mcp_call", "custom_tool_call")
_BUILT_IN = "_call"
"""The ending of the type of a call to one of OpenAI's own tools, which has no name."""
_TURNED_DOWN = re.compile(
    r"(<tool_use_error>|Error: )?(The user doesn't want to (proceed|take)|Permission (to use|for this)\b.* denied"
    r"|PreToolUse:\S+ hook (blocking )?error|Hook PreToolUse:\S+ denied|Claude requested permissions? to"
    r"|Tool execution (blocked|(for .* )?denied)|(\[Operation Cancelled] Reason: )?User (denied|did not allow))"
)
# Claude Code sends these in the user's name.
_NOT_TYPED_FLAGS = ("isMeta", "isSidechain", "isCompactSummary")
_NOT_TYPED = re.compile(
    r"(?s)<(system-reminder|task-notification|local-command-\w+|bash-std\w+|ide_\w+|teammate-message)\b[^>]*>.*?(</\1>|\Z)"
    r"|^\[Request interrupted[^]]*]"
)


def messages_in(record: Any) -> list[Any] | None:
    """Those of a record that is a whole conversation: a list of them, or a request with its answer."""
    if isinstance(record, list):
        is_chat = any(isinstance(each, dict) and ("role" in each or "type" in each) for each in record)
        return record if is_chat else None
    if not isinstance(record, dict) or "role" in record or "sessionId" in record:
        return None
    if (asked := _asked(record)) is None:
        return None
    answer = part(record, "response")
    choices = [each.get("message") for each in objects(answer.get("choices"))[:1]]
    return [*asked, *choices, *objects(answer.get("output")), *([answer] if "role" in answer else [])]


def goes_on(record: Any, messages: list[Any], earlier: Any, so_far: list[Any]) -> list[Any] | None:
    """The whole conversation, if a request carries on the one that was logged before it."""
    if not (isinstance(record, dict) and isinstance(earlier, dict)):
        return None
    if previous := previous_id(record):
        return [*so_far, *messages] if previous == part(earlier, "response").get("id") else None
    asked, before = _asked(record) or [], _asked(earlier) or []
    is_longer = 0 < len(before) < len(asked) and asked[: len(before)] == before
    return messages if is_longer else None


def previous_id(record: Any) -> Any:
    parts = [part(record, key) for key in ("request", "response")] if isinstance(record, dict) else []
    return next(filter(None, (each.get("previous_response_id") for each in parts)), None)


def _asked(record: dict[str, Any]) -> list[Any] | None:
    request = part(record, "request")
    asked = request.get("messages", request.get("input"))
    if isinstance(asked, str) and "output" in part(record, "response"):
        return [{"role": "user", "content": asked}]
    return asked if isinstance(asked, list) else None


class Chat:
    """Each message that the user wrote begins a task."""

    def __init__(
        self,
        conversation: str | int,
        warn: Callable[[str], None],
        keep: Callable[[Any], Any] = lambda _: None,
    ) -> None:
        """`keep` is given each result, and says what a task keeps of it, or None."""
        self._keep = keep
        self._seen: list[tuple[Any, int, Any]] = []
        """Each after the id of its call, and the number of calls that came before it."""
        self.conversation, self.has_answered, self._warn = conversation, False, warn
        self._prompt, self._place, self._folder = "", "", ""
        self._calls: list[tuple[Any, CallEvent]] = []
        """Each with its id."""
        self._ids: set[str] = set()
        self._answered: set[str] = set()

    def take(self, record: Any, place: str) -> Iterator[Task]:
        if not isinstance(record, dict):
            raise InputError(f"{place}: a message should be an object")
        if not self._folder and isinstance(record.get("cwd"), str):
            self._folder = record["cwd"]
        for each in gemini.messages_of(record) if gemini.is_geminis(record) else [_as_message(record)]:
            yield from self._take(each, place)

    def drop_unanswered(self) -> None:
        """Forget the calls of the latest task that have no result yet."""
        self._calls = [each for each in self._calls if str(each[0]) in self._answered]

    def _take(self, record: dict[str, Any], place: str) -> Iterator[Task]:
        is_wrapped = record.get("type") in ("user", "assistant") and isinstance(record.get("message"), dict)
        message = record["message"] if is_wrapped else record
        role = record["type"] if is_wrapped else message.get("role")
        for id, result in _results_in(message):
            if (kept := self._keep(result)) is not None:
                self._seen.append((id, len(self._calls), kept))
        if role == "user":
            self._answered.update(str(each.get("tool_use_id")) for each in objects(message.get("content")))
            if refused := _turned_down(message.get("content")):
                self._calls = [each for each in self._calls if each[0] not in refused]
            if _is_from_the_user(record) and (text := _typed(message.get("content"))):
                yield from self.end_task()
                self._prompt, self._place = text, place
            return
        self.has_answered |= role == "assistant"
        for call in _calls_in(message):
            if is_wrapped and isinstance(id := call.get("id"), str):  # a resumed session repeats its lines
                if id in self._ids:
                    continue
                self._ids.add(id)
            self._add(call, place)

    def _add(self, call: dict[str, Any], place: str) -> None:
        name, server = call.get("name"), call.get("server_name", call.get("server_label"))
        if not (isinstance(name, str) and name):
            raise InputError(f"{place}: a tool call has no name")
        args = call.get("arguments", call.get("input"))
        try:
            args = json.loads(args or "{}") if isinstance(call.get("arguments"), str) else args
        except (ValueError, RecursionError):
            self._warn(
                f"{place}: a call of {name} is left out: its arguments are not JSON, so it cannot have run"
            )
            return
        named = args if isinstance(args, dict) else {} if args is None else {"input": args}
        self._calls.append((call.get("id"), CallEvent(f"{server}.{name}" if server else name, named)))
        self._place = self._place or place

    def end_task(self) -> Iterator[Task]:
        if self._prompt or self._calls or self._seen:
            calls = tuple(call for _, call in self._calls)
            numbers = {id: number for number, (id, _) in enumerate(self._calls, 1) if isinstance(id, str)}
            seen = tuple((numbers.get(str(id), min(at, len(calls))), kept) for id, at, kept in self._seen)
            yield Task(self._prompt, calls, self._place, self.conversation, bool(calls), self._folder, seen)
        self._prompt, self._place, self._calls, self._seen = "", "", [], []


def _results_in(message: dict[str, Any]) -> Iterator[tuple[Any, Any]]:
    """Each with the id of its call. What a client has attached, or a command that the user ran has printed, has none."""
    kind, content = str(message.get("type")), message.get("content")
    if message.get("role") in ("tool", "function"):
        yield message.get("tool_call_id"), content
    elif kind.endswith("_call_output") or kind == "mcp_call":
        yield message.get("call_id", message.get("id")), message.get("output")
    elif kind == "attachment" and "attachment" in message:
        yield None, message["attachment"]
    elif isinstance(content, str) and content.startswith("<bash-std"):
        yield None, content
    for each in objects(content):
        if str(each.get("type")).endswith("tool_result"):
            yield each.get("tool_use_id"), each.get("content")


def _as_message(record: dict[str, Any]) -> dict[str, Any]:
    """What the user types while Claude Code is at work is stored as an attachment."""
    queued = part(record, "attachment")
    if queued.get("type") != "queued_command" or queued.get("commandMode", "prompt") != "prompt":
        return record
    return {**record, **queued, "type": "user", "message": {"content": queued.get("prompt")}}


def _is_from_the_user(record: dict[str, Any]) -> bool:
    origins = [each.get("kind", "human") for each in objects([record.get("origin")])]
    return origins in ([], ["human"]) and not any(map(record.get, _NOT_TYPED_FLAGS))


def _turned_down(content: Any) -> list[Any]:
    """The ids of the calls that a person, a hook or a rule of the client did not let run."""
    failed = [each for each in objects(content) if each.get("is_error") and each.get("tool_use_id")]
    return [each["tool_use_id"] for each in failed if _TURNED_DOWN.match(_typed(each.get("content")))]


def _typed(content: Any) -> str:
    blocks = objects(content)
    if any(each.get("type") == "tool_result" for each in blocks):
        return ""
    texts = [content, *(each.get("text") for each in blocks if each.get("type") in ("text", "input_text"))]
    return "\n".join(_NOT_TYPED.sub("", each) for each in texts if isinstance(each, str)).strip()


def _calls_in(message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield from (each for each in [message, *objects(message.get("content"))] if each.get("type") in _CALLS)
    if isinstance(kind := message.get("type"), str) and kind.endswith(_BUILT_IN) and kind not in _CALLS:
        given = message.get("action", message.get("operation", message.get("input")))
        yield {"name": kind.removesuffix(_BUILT_IN), "input": given, **message}
    for each in objects(message.get("tool_calls")):
        yield next(iter(objects([each.get("function"), each.get("custom")])), each)
    yield from objects([message.get("function_call")])
