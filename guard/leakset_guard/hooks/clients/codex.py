"""Codex. It takes an `ask` for a failed hook and runs the call, so it is never given one."""

import re
from typing import Any, Literal

from leakset_guard.hooks.clients.fields import arguments_of, block, permission_decision, text_of, users_part
from leakset_guard.hooks.clients.mcp_names import readings, splits
from leakset_guard.hooks.events import Answer, Prompt, ToolUse

_MCP = "mcp__"


def read(event: dict[str, Any]) -> Prompt | ToolUse | None:
    kind = text_of(event, "hook_event_name")
    if kind == "UserPromptSubmit":
        prompt = Prompt(text_of(event, "session_id"), users_part(text_of(event, "prompt", may_be_empty=True)))
        return None if event.get("agent_id") else prompt  # a subagent's task comes as a prompt too
    if kind != "PreToolUse":
        return None
    name, args = text_of(event, "tool_name"), arguments_of(event)
    if name == "apply_patch":
        args = _patch(text_of(args, "command"))
    pairs = splits(name.removeprefix(_MCP), "__") if name.startswith(_MCP) else []
    return ToolUse(text_of(event, "session_id"), readings(pairs, "-", "-.") or (name,), args)


def objection(event: dict[str, Any], action: Literal["ask", "deny"], reason: str) -> Answer:
    is_before = event.get("hook_event_name") == "PreToolUse"
    return permission_decision("deny", reason) if is_before else block(reason)


def consent(event: dict[str, Any]) -> Answer:
    return Answer()


def _patch(text: str) -> dict[str, Any]:
    """Codex calls the patch `command`, under which a rule for shell commands would judge each word of it."""
    files = re.findall(r"(?m)^[^\S\n]*\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.*)", text)
    return {"file_path": [each.strip() for each in files], "patch": text}
