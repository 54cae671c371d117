"""Claude Code. A subagent's events carry the chat's `session_id`, and an `agent_id` besides."""

import json
import os
import re
from typing import Any, Literal

from leakset_guard.hooks.clients.fields import arguments_of, block, permission_decision, text_of, users_part
from leakset_guard.hooks.clients.mcp_names import readings, splits
from leakset_guard.hooks.events import Answer, Prompt, ToolUse

_MCP = "mcp__"
_BEFORE = ("PreToolUse", "PreSkillShellCommand")  # a command in a skill's text is no tool call
_AFTER = ("PostToolUse", "PostToolUseFailure")
_MODES_THAT_ASK = ("default", "acceptEdits", "plan")
_SCHEDULERS = (b'"CronCreate"', b'"ScheduleWakeup"')
_DECLINED = (b'"is_error":true', b"The user doesn't want to")


def read(event: dict[str, Any]) -> Prompt | ToolUse | None:
    kind = text_of(event, "hook_event_name")
    if kind == "UserPromptSubmit":
        return _prompt(event)
    if kind not in (*_BEFORE, *_AFTER):
        return None
    return ToolUse(
        text_of(event, "session_id"),
        _names(text_of(event, "tool_name"), event.get("mcp_server")),
        arguments_of(event),
        has_run=kind in _AFTER,
        id=str(event.get("tool_use_id") or ""),
        can_ask=kind == "PreToolUse" and _can_ask(event),
    )


def objection(event: dict[str, Any], action: Literal["ask", "deny"], reason: str) -> Answer:
    is_before = event.get("hook_event_name") == "PreToolUse"
    return permission_decision(action, reason) if is_before else block(reason)


def consent(event: dict[str, Any]) -> Answer:
    return Answer()


def _can_ask(event: dict[str, Any]) -> bool:
    """A version that says whether a person is there asks them in every mode. An earlier one may not."""
    if attended := os.environ.get("CLAUDE_CODE_SESSION_ATTENDED"):
        return attended == "1"
    return event.get("permission_mode", "default") in _MODES_THAT_ASK


def _names(name: str, origin: object) -> tuple[str, ...]:
    pairs = splits(name.removeprefix(_MCP), "__") if name.startswith(_MCP) else []
    server = origin.get("name") if isinstance(origin, dict) else None
    if pairs and isinstance(server, str) and server:
        written = server if server in dict(pairs) else re.sub(r"[^A-Za-z0-9_-]", "_", server)
        pairs = [pair for pair in pairs if pair[0] == written] or pairs
        pairs = [(server, tool) for _, tool in pairs] + pairs
    return readings(pairs, lost_by_tool=".") or (name,)


def _prompt(event: dict[str, Any]) -> Prompt | None:
    conversation, text = text_of(event, "session_id"), text_of(event, "prompt", may_be_empty=True)
    if event.get("agent_id") or event.get("source", "user") not in ("user", "sdk"):
        return None
    if "source" not in event and any(each in " ".join(text.split()) for each in _scheduled(event)):
        return None
    if text.startswith("<ide_"):  # an editor says what is open, and then comes what was typed
        text = re.split(r"</ide_\w+>", text)[-1] if "</ide_" in text else ""
    written, files = users_part(text), _transcripts(event)
    has_run = (lambda id: _has_result(files, id)) if files else None
    return Prompt(conversation, written, has_run) if written.strip() else None


def _transcripts(event: dict[str, Any]) -> list[str]:
    """The chat's, and its subagents'."""
    own = str(event.get("transcript_path") or "")
    below = os.walk(os.path.join(own.removesuffix(".jsonl"), "subagents")) if own else ()
    return list(
        filter(os.path.isfile, [own, *(os.path.join(at, e) for at, _, names in below for e in names)])
    )


def _has_result(files: list[str], id: str) -> bool:
    """One other than the error that stands for the person's no."""
    lines = (line for file in files for line in _lines(file, id.encode(errors="replace")))
    return any(b'"tool_result"' in each and not all(mark in each for mark in _DECLINED) for each in lines)


def _scheduled(event: dict[str, Any]) -> list[str]:
    """The prompts that the agent has set for later. Without `source`, their events look like the user's."""
    lines = [line for file in _transcripts(event) for line in _lines(file, b'"prompt"')]
    lines = [line for line in lines if any(each in line for each in _SCHEDULERS)]
    project = os.environ.get("CLAUDE_PROJECT_DIR") or str(event.get("cwd"))
    lines += _lines(os.path.join(project, ".claude", "scheduled_tasks.json"), b'"prompt"')
    quoted = [each for line in lines for each in re.findall(rb'"prompt":\s*("(?:[^"\\]|\\.)*+")', line)]
    return [prompt for each in quoted if (prompt := " ".join(json.loads(each).split()))]


def _lines(path: str, holding: bytes) -> list[bytes]:
    if not os.path.isfile(path):
        return []
    with open(path, "rb") as file:
        return [line for line in file if holding in line]
