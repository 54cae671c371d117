"""What a hook keeps the agent from, beside the guard's own files: its transcript, and the settings that hold it."""

import os
from collections.abc import Iterator

from leakset_base.hints import Any
from leakset_guard import places
from leakset_guard.enforcement.own_files import ON_SETTINGS, Kept, guards_own, objection
from leakset_guard.hooks.clients.fields import folder_of
from leakset_guard.hooks.events import HookFiles, ToolUse
from leakset_guard.policy.deeds.record import ANYWHERE, NAMES, WRITES
from leakset_guard.policy.deeds.scene import Scene
from leakset_guard.policy.matcher import Decision

_GEMINIS_SWITCHES = ("GEMINI_SANDBOX", "GEMINI_CLI_", "GEMINI_RESTRICTED")
"""It takes these from any `.env` file."""
OF_HOOK = Decision("ask", "ask before a change to the settings that hold the hook")


def protection(event: dict[str, Any], use: ToolUse, files: HookFiles, scene: Scene) -> Decision | None:
    return objection(use.call, scene, _kept(event, folder_of(event), files))


def _kept(event: dict[str, Any], folder: str, files: HookFiles) -> Iterator[Kept]:
    """Of two decisions to ask, the later one counts."""
    yield from guards_own(files.policy, files.state, folder)
    if transcript := event.get("transcript_path"):
        yield Kept(str(transcript), WRITES, Decision("deny", "deny a change to the chat's transcript"))
    if files.client == "gemini" and any(each in str(event.get("tool_input")) for each in _GEMINIS_SWITCHES):
        yield Kept(f"{ANYWHERE}/.env", NAMES, ON_SETTINGS)
    yield from (Kept(each, NAMES, OF_HOOK) for each in files_with_hook(files, folder))


def files_with_hook(files: HookFiles, folder: str) -> list[str]:
    """The client's settings that `leakset hook install` has written to."""
    folders, names = places.settings_folders(files.client, folder), places.HOOK_FILES[files.client]
    usual = [f"{each}/{name}" for each in folders for name in names]
    return [files.settings] * bool(files.settings) + list(filter(_has_hook, usual))


def _has_hook(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return places.HOOK_FAILED.encode() in file.read()
