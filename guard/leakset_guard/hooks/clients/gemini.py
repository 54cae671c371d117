"""Gemini CLI. Its `ask` is not documented, and no event says if a person is there, so it is never given one."""

import json
import re
from typing import Any, Literal

from leakset_guard.hooks.clients.fields import arguments_of, block, text_of, users_part
from leakset_guard.hooks.clients.mcp_names import readings, splits
from leakset_guard.hooks.events import Answer, Prompt, ToolUse

_MCP = "mcp_"
_ATTACHED = "--- Content from referenced files ---"
# JavaScript's, which are not Python's.
_SPACES = "[\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff]"


def read(event: dict[str, Any]) -> Prompt | ToolUse | None:
    kind = text_of(event, "hook_event_name")
    if kind == "BeforeAgent":
        typed = text_of(event, "prompt", may_be_empty=True).partition(_ATTACHED)[0]
        return Prompt(text_of(event, "session_id"), users_part(typed))
    if kind != "BeforeTool":
        return None
    name, args = text_of(event, "tool_name"), arguments_of(event)
    if name == "web_fetch" and isinstance(args.get("prompt"), str):
        args = {**args, "url": _urls(args)}
    return ToolUse(text_of(event, "session_id"), _names(name, event.get("mcp_context")), args)


def objection(event: dict[str, Any], action: Literal["ask", "deny"], reason: str) -> Answer:
    is_before = event.get("hook_event_name") == "BeforeTool"
    return Answer(json.dumps({"decision": "deny", "reason": reason})) if is_before else block(reason)


def consent(event: dict[str, Any]) -> Answer:
    return Answer()


def _names(name: str, context: object) -> tuple[str, ...]:
    if isinstance(context, dict):
        return (f"{text_of(context, 'server_name')}.{text_of(context, 'tool_name')}",)
    return readings(splits(name.removeprefix(_MCP), "_") if name.startswith(_MCP) else []) or (name,)


def _urls(args: dict[str, Any]) -> list[Any]:
    """`web_fetch` takes a sentence, and fetches each word of it that holds `://`."""
    prompt = args["prompt"]
    words = re.split("[\t-\r ]" if prompt.isascii() else _SPACES, prompt)  # the long one is slow to compile
    return [each for each in words if "://" in each] + ([args["url"]] if args.get("url") else [])
