"""Codex. It takes an `ask` for a failed hook and runs the call, so it is never given one."""

import os
import re
from collections.abc import Mapping

from leakset_base.calls.event import CallEvent
from leakset_base.hints import Any, Literal
from leakset_guard.hooks.clients.fields import (
    arguments_of,
    made_call,
    permission_decision,
    text_of,
    users_part,
)
from leakset_guard.hooks.clients.fields import consent as consent
from leakset_guard.hooks.events import HookAnswer, Past, Prompt, ToolUse
from leakset_guard.hooks.names import CUT, mcp_names, splits, underscored
from leakset_guard.policy.destinations.arguments import values_of
from leakset_guard.policy.patterns import OR

_MCP = "mcp__"
_NAMESPACES = ("collaboration", "multi_agent_v1")
"""With some models, these stand before a tool's name."""
_HASH = 12
_MAY_BE_CUT = 60
"""The longest name was 64 characters in earlier versions, and is 128 now."""


def read(event: dict[str, Any]) -> Prompt | ToolUse | None:
    kind = text_of(event, "hook_event_name")
    if kind == "UserPromptSubmit":
        prompt = Prompt(text_of(event, "session_id"), users_part(text_of(event, "prompt", may_be_empty=True)))
        return None if event.get("agent_id") else prompt  # a subagent's task comes as a prompt too
    if kind == "PostToolUse":
        return ToolUse(
            text_of(event, "session_id"), made_call(event, _call), True, result=event.get("tool_response")
        )
    if kind != "PreToolUse":
        return None
    name = text_of(event, "tool_name")
    # The event of a command lacks its `workdir`.
    return ToolUse(
        text_of(event, "session_id"), _call(name, arguments_of(event)), hides_folder=name == "Bash"
    )


def past(event: dict[str, Any], read: Mapping[str, int]) -> Past:
    found = Past()
    if not read:
        found.read[""] = 0
        if os.path.isfile(path := str(event.get("transcript_path"))):
            from leakset_guard.hooks.clients.codex_transcripts import (
                calls_in,
                prompts_in,
                results_in,
                with_earlier,
            )

            records = with_earlier(path)
            found.prompts = prompts_in(records)
            found.calls = [
                _call(name, args if isinstance(args, dict) else {}) for name, args in calls_in(records)
            ]
            found.results = [(0, each) for each in results_in(records)]
    return found


def spelt(name: str) -> str:
    return underscored(name, "").strip("_")


def objection(event: dict[str, Any], action: Literal["ask", "deny"], reason: str) -> HookAnswer:
    return permission_decision(event, "deny", reason)


def _call(name: str, args: dict[str, Any]) -> CallEvent:
    if name == "apply_patch":
        return CallEvent(name, _patch(text_of(args, "command", may_be_empty=True)))
    if name == "webrun":
        return _web(args)
    if name.startswith(_MCP) and (pairs := splits(name.removeprefix(_MCP), "__")):
        pairs += [each for pair in pairs for each in _without_hashes(*pair, len(name) >= _MAY_BE_CUT)]
        return CallEvent(mcp_names(name, pairs, spelt), args)
    own = [name.removeprefix(each) for each in _NAMESPACES if name.startswith(each)]
    return CallEvent(OR.join([name, *own]), args)


def _without_hashes(server: str, tool: str, may_be_cut: bool) -> list[tuple[str, str]]:
    """A hash ends a name that would be another's too, and takes the place of the end of a long one."""
    server, own = _unhashed(server), _unhashed(tool)
    if own == tool or not may_be_cut:
        return [(server, own or tool)]
    return [(server, own), (server, own + CUT)] if own else [(server + CUT, CUT)]


def _unhashed(name: str) -> str:
    start, _, end = name.rpartition("_")
    return start if len(end) == _HASH and not end.strip("0123456789abcdef") else name


def _web(args: dict[str, Any]) -> CallEvent:
    """One tool opens pages and searches. A page is named by its URL, or by an earlier result's id."""
    pages = [each for key in args for each in values_of(args[key], "ref_id") if _is_url(each)]
    does_more = args.keys() - {"open", "find", "screenshot", "response_length"}
    names = ["webrun", *["WebFetch"] * bool(pages), *["WebSearch"] * bool(does_more or not pages)]
    return CallEvent(OR.join(names), {**args, "url": pages, "query": list(values_of(args, "search_query.q"))})


def _is_url(reference: object) -> bool:
    return isinstance(reference, str) and not reference.isalnum()


def _patch(text: str) -> dict[str, Any]:
    """Codex calls the patch `command`, under which a rule for shell commands would judge each word of it."""
    files = re.findall(r"(?m)^[^\S\n]*\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.*)", text)
    return {"file_path": [each.strip() for each in files], "patch": text}
