"""The parts of an event that the clients have in common."""

import json
import os
import re
from collections.abc import Callable
from contextlib import suppress

from leakset_base.calls.event import CallEvent
from leakset_base.errors import InputError
from leakset_base.hints import Any
from leakset_guard.hooks.events import HookAnswer


def text_of(event: dict[str, Any], key: str, may_be_empty: bool = False) -> str:
    value = event.get(key)
    if not isinstance(value, str) or not (value or may_be_empty):
        raise InputError(f"the event has no text under '{key}'")
    return value


def arguments_of(event: dict[str, Any]) -> dict[str, Any]:
    if "tool_input" not in event:
        raise InputError("the event has no 'tool_input'")
    args = event["tool_input"]
    if isinstance(args, str):
        try:
            args = json.loads(args) if args.strip() else None
        except (ValueError, RecursionError):
            raise InputError("the event's 'tool_input' is text that is not JSON") from None
    if not isinstance(args, dict | None):
        raise InputError("the event's 'tool_input' is not an object")
    return args or {}


def made_call(event: dict[str, Any], call_of: Callable[[str, Any], CallEvent]) -> CallEvent:
    """After it has run, its result counts even if its arguments cannot be read."""
    try:
        return call_of(text_of(event, "tool_name"), arguments_of(event))
    except InputError:
        return CallEvent(str(event.get("tool_name")))


def users_part(prompt: str) -> str:
    """Clients send notices and the results of background work as prompts, between tags of their own.

    What is inside can forge a closing tag, so all is dropped from the first tag on. Tags of HTML, which
    a user may well write, have no `-` or `_`.
    """
    if "<" not in prompt:
        return prompt
    tag = re.search(r"^\s*<[A-Za-z]\w*[\s>]|<(channel|[A-Za-z]+[-_][\w-]+)[\s>]", prompt)
    return prompt[: tag.start()] if tag else prompt


def folder_of(event: dict[str, Any]) -> str:
    return os.path.abspath(str(event.get("cwd") or next(iter(event.get("workspace_roots") or "."))))


def attached(event: dict[str, Any], prompt: str, tool: str) -> list[CallEvent]:
    """A read of each file that a prompt names with `@`."""
    reads = []
    for quoted, plain in re.findall(r'(?<!\w)@(?:"([^"]+)"|((?:\\.|\S)+))', prompt) if "@" in prompt else ():
        path = (quoted or plain.replace("\\", "").rstrip(".,;:!?)]}'\"`")).partition("#")[0]
        if path.startswith((".", "/", "~")) or (
            path and os.path.exists(os.path.join(folder_of(event), path))
        ):
            reads.append(CallEvent(tool, {"file_path": path}))
    return reads


def text_read(read: CallEvent, folder: str) -> list[bytes]:
    """For a read whose result no event shows. A file that is no text, as a picture is, gives nothing."""
    from leakset_guard.policy.deeds.scene import paths_from
    from leakset_guard.seen.detector import LARGEST

    texts = []
    for path in filter(
        os.path.isfile, paths_from([folder], str(read.args.get("file_path") or read.args.get("path")))
    ):
        with suppress(OSError), open(path, "rb") as file:
            texts.append(file.read(LARGEST + 1))
    return [each for each in texts if b"\0" not in each[:8192]]


def consent(event: dict[str, Any]) -> HookAnswer:
    """For a client that takes silence for it."""
    return HookAnswer()


def block(reason: str) -> HookAnswer:
    """Every client stops at this, whatever the event. Codex and Gemini CLI do so only if there is a reason."""
    return HookAnswer("", reason or "leakset blocked this", 2)


def permission_decision(event: dict[str, Any], action: str, reason: str) -> HookAnswer:
    """Claude Code's objection, which Codex has taken over."""
    if event.get("hook_event_name") != "PreToolUse":
        return block(reason)
    answer = {"hookEventName": "PreToolUse", "permissionDecision": action, "permissionDecisionReason": reason}
    return HookAnswer(json.dumps({"hookSpecificOutput": answer}))
