"""The calls in Codex's transcripts, under the names and arguments that their events have."""

import glob
import json
import os
from collections.abc import Iterator
from typing import Any

from leakset_base.transcripts.records import objects, part
from leakset_guard.hooks.clients.transcripts import lines_of, records_in

_SHELLS = ("exec_command", "shell_command", "shell")
_SCRIPTS = ("exec", "wait")
"""These run JavaScript, and each call that it makes has an event and a record of its own."""


def with_earlier(path: str) -> list[dict[str, Any]]:
    """A fork's transcript only names the one that it began from, and a subagent has its own."""
    paths, found = [path], list[dict[str, Any]]()
    home = glob.escape(path.rpartition("/sessions/")[0])
    for each in paths:
        records = [part(record, "payload") for record in records_in(lines_of(each)[0])]
        items = [part(record, "item") for record in records]
        ids = [item.get(key) for item in items for key in ("forked_from_id", "agent_thread_id")]
        ids += [id for item in items for id in item.get("receiver_thread_ids") or ()]
        for id in filter(None, dict.fromkeys(ids)):
            others = glob.glob(f"{home}/*sessions/**/*{glob.escape(str(id))}.jsonl", recursive=True)
            paths += [other for other in others if not any(os.path.samefile(other, known) for known in paths)]
        found = records + found
    return found


def prompts_in(records: list[dict[str, Any]]) -> list[str]:
    written = [objects(each.get("content")) for each in records if each.get("role") == "user"]
    return [str(each.get("text")) for content in written for each in content]


def results_in(records: list[dict[str, Any]]) -> list[Any]:
    return [each.get("output") for each in records if str(each.get("type")).endswith("_call_output")]


def calls_in(records: list[dict[str, Any]]) -> Iterator[tuple[str, Any]]:
    asked, done = {}, set()
    for record in records:
        kind, id = record.get("type"), str(record.get("call_id"))
        if kind in ("function_call", "custom_tool_call"):
            asked[id] = record
        elif kind == "item_completed" and (call := _completed(item := part(record, "item"))):
            if str(item.get("id")) not in done:
                done.add(str(item.get("id")))
                yield call
        elif id in asked and id not in done and asked[id].get("name") not in _SCRIPTS:
            done.add(id)
            if "blocked by PreToolUse hook" not in str(record.get("output"))[:200]:
                yield _asked(asked[id])


def _completed(item: dict[str, Any]) -> tuple[str, Any] | None:
    kind = item.get("kind") if item.get("type") == "Extension" else item.get("type")
    if kind == "CommandExecution":
        return "Bash", {"command": item["command"][-1]}
    if kind == "McpToolCall":
        return f"mcp__{item['server']}__{item['tool']}", item.get("arguments")
    if kind == "FileChange":
        return "apply_patch", {"command": "".join(f"*** Update File: {each}\n" for each in item["changes"])}
    if kind == "ImageView":
        return "view_image", {"path": item.get("path")}
    if kind in ("web.search", "WebSearch"):
        return "webrun", {"search_query": [{"q": item.get("query")}]}
    return None


def _asked(call: dict[str, Any]) -> tuple[str, Any]:
    name, space = str(call.get("name")), str(call.get("namespace") or "")
    try:
        args = json.loads(call["arguments"]) if "arguments" in call else {"command": call.get("input")}
    except ValueError:
        args = {}
    if name in _SHELLS and isinstance(args, dict):
        return "Bash", {"command": args.get("cmd") or args.get("command")}
    return f"{space.rstrip('_')}__{name}" if space.startswith("mcp__") else name, args
