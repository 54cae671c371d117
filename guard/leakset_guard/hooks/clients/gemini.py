"""Gemini CLI. Its `ask` is not documented, and no event says if a person is there, so it is never given one."""

import json
import os
import re
from collections.abc import Iterator, Mapping

from leakset_base.calls.event import CallEvent
from leakset_base.hints import Any, Literal
from leakset_base.transcripts.gemini import ATTACHED, text_in
from leakset_guard.hooks.clients.fields import (
    arguments_of,
    attached,
    block,
    folder_of,
    made_call,
    text_of,
    users_part,
)
from leakset_guard.hooks.clients.fields import consent as consent
from leakset_guard.hooks.clients.transcripts import add_made_calls, lines_of, records_in
from leakset_guard.hooks.events import HookAnswer, Past, Prompt, ToolUse
from leakset_guard.hooks.names import mcp_names, splits, underscored
from leakset_guard.places import settings_folders

_MCP = "mcp_"
# JavaScript's, which are not Python's.
_SPACES = "[\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff]"


def read(event: dict[str, Any]) -> Prompt | ToolUse | None:
    kind = text_of(event, "hook_event_name")
    if kind == "BeforeAgent":
        typed, _, files = text_of(event, "prompt", may_be_empty=True).partition(ATTACHED)
        reads = attached(event, typed, "read_file")
        reads += map(_read_of, re.findall(r"Content from @(.+):", files) if files else ())
        return Prompt(text_of(event, "session_id"), users_part(typed), attached=reads, shown=files)
    if kind == "AfterTool":
        call = made_call(event, lambda name, args: _call(name, args, event.get("mcp_context")))
        said = event.get("tool_response")
        if isinstance(
            said, dict
        ):  # the rest is for the screen, and may hold a whole file that the agent never sees
            said = {key: each for key, each in said.items() if key != "returnDisplay"}
        return ToolUse(text_of(event, "session_id"), call, True, result=said)
    if kind != "BeforeTool":
        return None
    call = _call(text_of(event, "tool_name"), arguments_of(event), event.get("mcp_context"))
    return ToolUse(text_of(event, "session_id"), call)


def past(event: dict[str, Any], read: Mapping[str, int]) -> Past:
    """A command's prompt has the text of files and programs in it. Only the transcript says what was typed."""
    found = Past()
    data, found.read[""] = lines_of(str(event.get("transcript_path")), read.get("", 0))
    # The second stands for a saved chat that has been loaded into this one.
    records = list(records_in(data, b'{"$set":{"messages"') if read else records_in(data))
    if records:
        add_made_calls(found, records, _call)
    for record in records_in(data, b'"displayContent"'):
        made, typed = text_in(record.get("content")), text_in(record.get("displayContent"))
        if typed.startswith("/") and typed.strip() != made.strip():
            found.expanded.append((made, users_part(typed)))
            found.calls += _pasted_by(typed.split()[0], folder_of(event))
            found.results.append((len(found.calls), made))
    return found


def spelt(name: str) -> str:
    return underscored(name, "-.:")


def objection(event: dict[str, Any], action: Literal["ask", "deny"], reason: str) -> HookAnswer:
    is_before = event.get("hook_event_name") == "BeforeTool"
    return HookAnswer(json.dumps({"decision": "deny", "reason": reason})) if is_before else block(reason)


def _call(name: str, args: Any, context: object = None) -> CallEvent:
    if name == "web_fetch" and isinstance(args.get("prompt"), str):
        return CallEvent(name, {**args, "url": _urls(args)})
    pairs = splits(name.removeprefix(_MCP), "_") if name.startswith(_MCP) else []
    if isinstance(context, dict):
        pairs = [(text_of(context, "server_name"), text_of(context, "tool_name"))]
    return CallEvent(mcp_names(name, pairs, spelt) if pairs else name, args)


def _read_of(path: str) -> CallEvent:
    return CallEvent("read_file", {"file_path": path})


def _pasted_by(command: str, folder: str) -> Iterator[CallEvent]:
    """A custom command holds `@{FILE}` and `!{COMMAND}`."""
    for each in settings_folders("gemini", folder):
        if os.path.isfile(path := f"{each}/commands{command.replace(':', '/')}.toml"):
            with open(path, encoding="utf-8", errors="replace") as file:
                text = file.read()
            yield from map(_read_of, re.findall(r"@\{(.+?)\}", text))
            yield from (
                CallEvent("run_shell_command", {"command": line}) for line in re.findall(r"!\{(.+)\}", text)
            )


def _urls(args: dict[str, Any]) -> list[Any]:
    """`web_fetch` takes a sentence, and fetches each word of it that holds `://`."""
    prompt = args["prompt"]
    words = re.split("[\t-\r ]" if prompt.isascii() else _SPACES, prompt)  # the long one is slow to compile
    return [each for each in words if "://" in each] + ([args["url"]] if args.get("url") else [])
