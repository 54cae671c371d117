"""Cursor. It does not enforce an `ask` before every kind of call, so it is never given one.

It fires `preToolUse` and then an event for the kind of call. Only the second names an MCP tool's server,
so that one decides MCP calls.
"""

import json
import os
from collections.abc import Mapping

from leakset_base.calls.event import CallEvent
from leakset_base.hints import Any, Literal
from leakset_guard.hooks.clients.fields import (
    arguments_of,
    attached,
    folder_of,
    made_call,
    text_of,
    text_read,
    users_part,
)
from leakset_guard.hooks.clients.transcripts import add_made_calls, lines_of, records_in
from leakset_guard.hooks.events import HookAnswer, Past, Prompt, ToolUse
from leakset_guard.hooks.names import ANY_SERVER, mcp_names
from leakset_guard.policy.deeds.tools import SEPARATE_AGENT
from leakset_guard.policy.patterns import OR

_ALSO = {"Fetch": "WebFetch", "FetchMcpResource": "read_mcp_resource", "Task": SEPARATE_AGENT}
_BY_KIND = {"beforeShellExecution": ("Shell", "command"), "beforeReadFile": ("Read", "file_path")}
_BEFORE_CALLS = ("preToolUse", "beforeMCPExecution", *_BY_KIND)
_RESULTS = {"postToolUse": "tool_output", "postToolUseFailure": "error_message"}
_DEEPEST = 8


def read(event: dict[str, Any]) -> Prompt | ToolUse | None:
    kind = text_of(event, "hook_event_name")
    if kind == "beforeSubmitPrompt":
        chat, text = _chat(event), text_of(event, "prompt", may_be_empty=True)
        files = [each.get("file_path") or each.get("filePath") for each in event.get("attachments") or ()]
        reads = [*attached(event, text, "Read"), *(CallEvent("Read", {"file_path": e}) for e in files if e)]
        return Prompt(chat, users_part(text), attached=reads) if chat == event["conversation_id"] else None
    if kind in _BY_KIND:
        tool, argument = _BY_KIND[kind]
        return ToolUse(_chat(event), CallEvent(tool, {argument: text_of(event, argument)}))
    if kind in _RESULTS:
        call, result = made_call(event, _call), event.get(_RESULTS[kind])
        if kind == "postToolUse" and call.tool == "Read":  # its output gives only a length
            result = [result, *text_read(call, folder_of(event))]
        return ToolUse(_chat(event), call, True, result=result)
    if kind not in _BEFORE_CALLS:
        return None
    name = text_of(event, "tool_name")
    if kind == "beforeMCPExecution":
        names = mcp_names(f"MCP:{name}", [(each, name) for each in _servers(event) or [ANY_SERVER]], spelt)
        return ToolUse(_chat(event), CallEvent(names, arguments_of(event)))
    return None if name.startswith("MCP:") else ToolUse(_chat(event), _call(name, arguments_of(event)))


def past(event: dict[str, Any], read: Mapping[str, int]) -> Past:
    """A transcript has calls and no results, so all count but the one at hand."""
    found = Past()
    if not read:
        found.read[""] = 0
        if records := list(records_in(lines_of(str(event.get("transcript_path")))[0])):
            messages = [{**each, "type": each.get("role")} for each in records]
            add_made_calls(found, messages, _call, needs_result=False)
            now = _call(str(event.get("tool_name")), event.get("tool_input"))
            found.calls = found.calls[:-1] if found.calls[-1:] == [now] else found.calls
    return found


def spelt(name: str) -> str:
    return name


def _call(name: str, args: Any) -> CallEvent:
    return CallEvent(name + OR + _ALSO[name] if name in _ALSO else name, args)


def objection(event: dict[str, Any], action: Literal["ask", "deny"], reason: str) -> HookAnswer:
    if event.get("hook_event_name") == "beforeSubmitPrompt":
        return HookAnswer(json.dumps({"continue": False, "user_message": reason}))
    denial = json.dumps({"permission": "deny", "user_message": reason, "agent_message": reason})
    return (
        HookAnswer(denial) if event.get("hook_event_name") in _BEFORE_CALLS else HookAnswer(denial, reason, 2)
    )


def consent(event: dict[str, Any]) -> HookAnswer:
    """Under `failClosed`, no output at all counts as a failure."""
    return HookAnswer('{"continue": true}' if event.get("hook_event_name") == "beforeSubmitPrompt" else "{}")


def _chat(event: dict[str, Any]) -> str:
    """A subagent has an id of its own. Only the place of its transcript, `PARENT/subagents/ID.jsonl`, links them."""
    chat = text_of(event, "conversation_id")
    folders = str(event.get("transcript_path") or "").split("/")[:-1]
    if "subagents" in folders[-1:] and len(folders) > 1:
        chat = folders[-2]
    elif folders:
        return chat
    projects = _inside(os.path.expanduser("~/.cursor/projects"))
    chats = [each for project in projects for each in _inside(f"{project}/agent-transcripts")]
    for _ in range(_DEEPEST):
        parent = next((each for each in chats if os.path.exists(f"{each}/subagents/{chat}.jsonl")), None)
        if parent is None:
            break
        chat = os.path.basename(parent)
    return chat


def _inside(folder: str) -> list[str]:
    return [f"{folder}/{name}" for name in os.listdir(folder)] if os.path.isdir(folder) else []


def _servers(event: dict[str, Any]) -> list[str]:
    """Earlier versions give only the server's URL or command, which an entry in `mcp.json` may have too."""
    if event.get("mcp_server_name"):
        return [text_of(event, "mcp_server_name")]
    given = event.get("url") or event.get("command")
    names = []
    for folder in [*(event.get("workspace_roots") or ()), os.path.expanduser("~")]:
        if given and os.path.isfile(path := f"{folder}/.cursor/mcp.json"):
            try:
                with open(path, "rb") as file:
                    servers = json.load(file).get("mcpServers", {})
            except ValueError:  # as with comments; the server may be any of that file's
                return []
            for name, entry in servers.items():
                line = " ".join(map(str, [entry.get("command"), *entry.get("args", ())]))
                names += [name] if given in (name, line, entry.get("command"), entry.get("url")) else []
    return list(dict.fromkeys(names))
