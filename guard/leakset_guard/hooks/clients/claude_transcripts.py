"""What Claude Code's transcripts tell, and its events do not.

A chat has `ID.jsonl`, and each of its subagents `ID/subagents/agent-ID.jsonl`.
"""

import json
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping

from leakset_base.calls.event import CallEvent
from leakset_base.errors import InputError
from leakset_base.hints import Any
from leakset_guard.hooks.clients.transcripts import add_made_calls, lines_of, records_in
from leakset_guard.hooks.events import Past

_SCHEDULERS = (b'"CronCreate"', b'"ScheduleWakeup"')
_DECLINED = (b'"is_error":true', b"The user doesn't want to")
_LOADED = ("file", "instructions", "nested_memory", "selected_lines_in_ide", "pdf_reference")
_UNANNOUNCED = (b"<bash-", *(f'"{each}"'.encode() for each in _LOADED))
_TO_APPEAR, _TO_CATCH_UP = 2, 8
"""Seconds. The client writes a transcript a moment late, and none at all if it is told so."""


def past_of(event: dict[str, Any], read: Mapping[str, int], call_of: Callable[[str, Any], CallEvent]) -> Past:
    past, own, agent = Past(), str(event.get("transcript_path") or ""), str(event.get("agent_id") or "")
    new = []
    if "" in read:
        data, past.read[""] = lines_of(own, read[""])
        _add_unannounced(past, data)
    elif agent not in read:
        new.append(own)
        if not agent and _is_written(event, own):
            past.read[""] = lines_of(own)[1]
    if agent and agent not in read:
        # One that outlives /clear goes on in the new chat, and that will hear its report.
        new += [each for each in _chats_of(agent, own) if each != own]
        past.read[agent] = 0
    for chat in new:
        records = []
        for file in _with_subagents(chat):
            data = lines_of(file)[0]
            _add_unannounced(past, data)
            add_made_calls(
                past, found := list(records_in(data, b'"user"', b'"assistant"', b'"queued_')), call_of
            )
            records += found
        new += [each for each in dict.fromkeys(_earlier_chats(records, chat)) if each not in new]
    return past


def _is_written(event: dict[str, Any], path: str) -> bool:
    """Wait until the transcript has all that came before this call."""
    if os.environ.get("CLAUDE_CODE_SESSION_ID") != event["session_id"]:
        return True  # no client is writing it
    if not (id := str(event.get("tool_use_id") or "")) or event["hook_event_name"] != "PreToolUse":
        return False
    started = time.monotonic()
    while json.dumps(id).encode() not in lines_of(path)[0]:
        if time.monotonic() - started > _TO_APPEAR and not os.path.exists(path):
            break
        if time.monotonic() - started > _TO_CATCH_UP:
            raise InputError("the chat's earlier calls are not in its transcript yet; try again")
        time.sleep(0.02)
    return True


def _add_unannounced(past: Past, data: bytes) -> None:
    """The files that the client has loaded by itself, and the commands that the user has run with `!`."""
    lines = [each for each in data.split(b"\n") if b'"attachment"' in each or _UNANNOUNCED[0] in each]
    for record in records_in(b"\n".join(lines), *_UNANNOUNCED):
        loaded, message = record.get("attachment"), record.get("message")
        if isinstance(loaded, dict) and loaded.get("type") in _LOADED:
            paths = [each.get("filename") or each.get("path") for each in loaded.get("files") or [loaded]]
            past.calls += [CallEvent("Read", {"file_path": each}) for each in paths if each]
            past.results.append((len(past.calls), loaded))
        elif isinstance(message, dict) and str(text := message.get("content")).startswith("<bash-input>"):
            past.calls.append(CallEvent("Bash", {"command": str(text)[12:].removesuffix("</bash-input>")}))
        elif isinstance(message, dict) and str(text := message.get("content")).startswith("<bash-std"):
            past.results.append((len(past.calls), text))


def _earlier_chats(records: list[dict[str, Any]], chat: str) -> Iterator[str]:
    """A fork has only a summary of what was compacted, and only the reports of subagents."""
    for record in records:
        if record.get("isCompactSummary"):
            named = re.findall(r"[/\\]([\w-]+\.jsonl)", json.dumps(record.get("message")))
            yield from (os.path.join(os.path.dirname(chat), each) for each in named)
        if isinstance(result := record.get("toolUseResult"), dict) and result.get("agentId"):
            yield from _chats_of(str(result["agentId"]), chat)


def _chats_of(agent: str, beside: str) -> list[str]:
    folder = os.path.dirname(beside)
    names = os.listdir(folder) if os.path.isdir(folder) else []
    chats = [os.path.join(folder, each) for each in names if "." not in each]
    return [f"{each}.jsonl" for each in chats if os.path.exists(f"{each}/subagents/agent-{agent}.jsonl")]


def _with_subagents(chat: str) -> list[str]:
    below = os.walk(os.path.join(chat.removesuffix(".jsonl"), "subagents")) if chat else ()
    files = [os.path.join(at, each) for at, _, names in below for each in names if each.endswith(".jsonl")]
    return list(filter(os.path.isfile, [chat, *sorted(files)]))


def has_run(event: dict[str, Any], id: str) -> bool:
    """Whether the call has a result, other than the error that stands for the person's no."""
    lines = _holding(_with_subagents(str(event.get("transcript_path") or "")), id.encode(errors="replace"))
    return any(b'"tool_result"' in each and not all(mark in each for mark in _DECLINED) for each in lines)


def scheduled(event: dict[str, Any]) -> list[str]:
    """The prompts that the agent has set for later. Without `source`, their events look like the user's."""
    lines = _holding(_with_subagents(str(event.get("transcript_path") or "")), b'"prompt"')
    lines = [line for line in lines if any(each in line for each in _SCHEDULERS)]
    project = os.environ.get("CLAUDE_PROJECT_DIR") or str(event.get("cwd"))
    lines += _holding([os.path.join(project, ".claude", "scheduled_tasks.json")], b'"prompt"')
    quoted = [each for line in lines for each in re.findall(rb'"prompt":\s*("(?:[^"\\]|\\.)*+")', line)]
    return [prompt for each in quoted if (prompt := " ".join(json.loads(each).split()))]


def _holding(paths: list[str], part: bytes) -> list[bytes]:
    lines = []
    for path in filter(os.path.isfile, paths):
        with open(path, "rb") as file:
            lines += [line for line in file if part in line]
    return lines
