"""The program that has started the proxy: its rules, its variables and its chats."""

import json
import os
from collections import ChainMap
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from leakset_base.errors import InputError
from leakset_guard.clients.permissions import claude_code, codex, gemini
from leakset_guard.clients.permissions.restraints import DirectCall, Restraint
from leakset_guard.clients.process import ClientProcess
from leakset_guard.clients.server import ServerConfig, read_env_file
from leakset_guard.places import user_folder

CLAUDE_CODE, CODEX, GEMINI = "claude-code", "codex-mcp-client", "gemini-cli-mcp-client"
_RESTRAINTS = {CLAUDE_CODE: claude_code.restraints, GEMINI: gemini.restraints}
_RESUMING = {
    CLAUDE_CODE: {"-c", "--continue", "-r", "--resume", "--from-pr", "--teleport"},
    CODEX: {"resume", "fork"},
    GEMINI: {"-r", "--resume", "--session-file"},
}


class Host:
    def __init__(self, process: ClientProcess | None) -> None:
        self.process, self._argv = process, process.argv if process else ()
        self.name = ""
        """What it calls itself in its first request."""

    def restraints(self, use: DirectCall, server: ServerConfig) -> list[Restraint]:
        """Raises InputError if its settings cannot be read."""
        own = _RESTRAINTS[self.name](use, self._argv) if self.name in _RESTRAINTS else ()
        return [*own, *codex.restraints(use, server)]

    def variables(self) -> Mapping[str, str]:
        """Where the client would have looked up one that a server's entry names. It hands the proxy only some."""
        sources = [dict(os.environ), dict(self.process.variables if self.process else {})]
        if self.name == GEMINI:
            folders = [Path.cwd(), *Path.cwd().parents, Path(user_folder("gemini")).parent]
            files = (each / name for each in folders for name in (".gemini/.env", ".env"))
            with suppress(StopIteration, InputError):
                sources.append(read_env_file(next(filter(os.path.isfile, files))))
        return ChainMap(*sources)

    def chats(self, meta: Mapping[str, Any]) -> list[str]:
        """The ids of the chat that a request comes from, if the client tells them. The narrowest is first."""
        ids = [meta.get("threadId"), meta.get("sessionId")] if self.name == CODEX else []
        if self.name == CLAUDE_CODE and self.process:
            with suppress(OSError, ValueError, KeyError):
                file = Path(user_folder("claude-code"), f"sessions/{self.process.pid}.json")
                ids = [json.loads(file.read_bytes())["sessionId"]]
        return [each for each in ids if isinstance(each, str)]

    def resumed(self) -> list[str]:
        """If it was started to go on with a chat, the words of its command line, which may hold that chat's id."""
        words = [part for each in self._argv[1:] for part in each.split("=", 1)]
        return words if _RESUMING.get(self.name, set()).intersection(words) else []
