"""Keep the servers' tools from the files on which the proxy depends, whatever the policy says."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from leakset_base.calls.event import CallEvent
from leakset_guard.clients.permissions.restraints import Restraint
from leakset_guard.clients.server import ServerConfig
from leakset_guard.enforcement.own_files import ON_SETTINGS, Kept, guards_own, objection
from leakset_guard.policy.deeds.record import ANYWHERE, NAMES
from leakset_guard.policy.deeds.scene import Scene
from leakset_guard.policy.matcher import Decision
from leakset_guard.proxy.behind.entries import folders_of

_CONFIGS = (".cursor/mcp.json", ".mcp.json", ".vscode/mcp.json", "claude_desktop_config.json")
"""These may hold the proxy's entry."""


class Protection:
    def __init__(self, files: Mapping[str, Path], servers: list[ServerConfig]) -> None:
        paths = {role: os.path.abspath(file) for role, file in files.items()}
        configs = [f"{folder}/{each}" for folder in (ANYWHERE, Path.home(), Path.cwd()) for each in _CONFIGS]
        self._kept = [
            *guards_own(paths.get("policy"), paths["state"], os.getcwd()),
            Kept(paths["config"], NAMES, Decision("deny", "deny a change to the proxy's config")),
            *(Kept(each, NAMES, ON_SETTINGS) for each in configs),
        ]
        self._folders = {each.name: folders_of(each) for each in servers}

    def scene(self, server: str) -> Scene:
        return Scene(self._folders[server])

    def restraints(self, call: CallEvent, scene: Scene) -> Iterator[Restraint]:
        if found := objection(call, scene, self._kept):
            yield Restraint("ask" if found.action == "ask" else "deny", f"the built-in rule: {found.rule}")
