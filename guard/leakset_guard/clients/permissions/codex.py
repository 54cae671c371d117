"""Codex's approval prompts. They stand in a server's entry, and so have moved to the proxy's config with it."""

from collections.abc import Iterator

from leakset_guard.clients.permissions.restraints import DirectCall, Restraint
from leakset_guard.clients.server import ServerConfig


def restraints(use: DirectCall, server: ServerConfig) -> Iterator[Restraint]:
    mode = server.approval_modes.get(use.tool) or server.approval_modes.get(None)
    if use.offered and (mode == "prompt" or (mode == "writes" and not use.annotations.get("readOnlyHint"))):
        yield Restraint("ask", server.place)
