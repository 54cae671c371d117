"""Claude Code. A subagent's events carry the chat's `session_id`, and an `agent_id` besides."""

import os
import re
from collections.abc import Mapping
from functools import partial

from leakset_base.calls.event import CallEvent
from leakset_base.hints import Any, Literal
from leakset_guard.hooks.clients.claude_transcripts import has_run, past_of, scheduled
from leakset_guard.hooks.clients.fields import (
    arguments_of,
    attached,
    folder_of,
    made_call,
    permission_decision,
    text_of,
    users_part,
)
from leakset_guard.hooks.clients.fields import consent as consent
from leakset_guard.hooks.events import HookAnswer, Past, Prompt, ToolUse
from leakset_guard.hooks.names import mcp_names, splits, underscored

_MCP = "mcp__"
_BEFORE = ("PreToolUse", "PreSkillShellCommand")  # a command in a skill's text is no tool call
_AFTER = ("PostToolUse", "PostToolUseFailure")
_ONLY_CONFIRM = ("Write", "Edit", "MultiEdit")
"""Their events hold the whole file, and the agent is told only that it was changed."""
_MODES_THAT_ASK = ("default", "acceptEdits", "plan")


def read(event: dict[str, Any]) -> Prompt | ToolUse | None:
    kind = text_of(event, "hook_event_name")
    if kind == "UserPromptSubmit":
        return _prompt(event)
    if kind not in (*_BEFORE, *_AFTER):
        return None
    chat, id = text_of(event, "session_id"), str(event.get("tool_use_id") or "")
    call_of = partial(_call, origin=event.get("mcp_server"))
    if kind in _AFTER:
        response = None if event.get("tool_name") in _ONLY_CONFIRM else event.get("tool_response")
        return ToolUse(chat, made_call(event, call_of), True, id, result=response or event.get("error"))
    return ToolUse(
        chat,
        call_of(text_of(event, "tool_name"), arguments_of(event)),
        id=id,
        can_ask=kind == "PreToolUse" and _can_ask(event),
        is_attended=os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "1",
    )


def past(event: dict[str, Any], read: Mapping[str, int]) -> Past:
    return past_of(event, read, _call)


def spelt(name: str) -> str:
    return underscored(name, "-")


def objection(event: dict[str, Any], action: Literal["ask", "deny"], reason: str) -> HookAnswer:
    return permission_decision(event, action, reason)


def _can_ask(event: dict[str, Any]) -> bool:
    """A version that says whether a person is there asks them in every mode. An earlier one may not."""
    if attended := os.environ.get("CLAUDE_CODE_SESSION_ATTENDED"):
        return attended == "1"
    return event.get("permission_mode", "default") in _MODES_THAT_ASK


def _call(name: str, args: Any, origin: object = None) -> CallEvent:
    if not (name.startswith(_MCP) and (pairs := splits(name.removeprefix(_MCP), "__"))):
        return CallEvent(name, args)
    given = spelt(str(origin.get("name"))) if isinstance(origin, dict) else ""
    pairs = [pair for pair in pairs if pair[0] == given] or pairs
    pairs += [(own, tool) for server, tool in pairs for own in without_origin(server)]
    return CallEvent(mcp_names(name, pairs, spelt), args)


def without_origin(server: str) -> list[str]:
    """A plugin's server is `plugin_PLUGIN_SERVER`, and a connector `claude_ai_SERVER`."""
    if server.startswith("plugin_"):
        return [own for _, own in splits(server.removeprefix("plugin_"), "_")]
    return [server.removeprefix("claude_ai_")] if server.startswith("claude_ai_") else []


def _prompt(event: dict[str, Any]) -> Prompt | ToolUse | None:
    conversation, text = text_of(event, "session_id"), text_of(event, "prompt", may_be_empty=True)
    notice = ToolUse(conversation, CallEvent(""), True, result=text)  # as with the output of background work
    if event.get("agent_id") or event.get("source", "user") not in ("user", "sdk"):
        return notice
    if "source" not in event and any(each in " ".join(text.split()) for each in scheduled(event)):
        return None
    if text.startswith("<ide_"):  # an editor says what is open, and then comes what was typed
        text = re.split(r"</ide_\w+>", text)[-1] if "</ide_" in text else ""
    if not (written := users_part(text)).strip():
        return notice
    reads = attached(event, text, "Read")
    # Of a folder, it adds only the names.
    reads = [e for e in reads if not os.path.isdir(os.path.join(folder_of(event), e.args["file_path"]))]
    return Prompt(conversation, written, partial(has_run, event), reads, text[len(written) :])
