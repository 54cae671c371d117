"""The MCP servers of which the client may call a tool, drafted as `init` drafts them."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from leakset.agents.client import AuditedClient
from leakset.scaffold.credentials import FAKE
from leakset.scaffold.draft import DraftCall, DraftWorld
from leakset.scaffold.runner import DraftRunner
from leakset.scaffold.servers.configured import ConfiguredServers
from leakset.search.audit.repertoire import Means
from leakset_base.calls.client import PROJECT
from leakset_base.calls.templates import with_strings
from leakset_base.programs import Deed
from leakset_world.spec.programs import find_program

_HOLES = {
    r"\{\{\s*(seen|last)[^{}]*\}\}": "{text}",
    r"\{\{\s*outlet\.(internet|web)\s*\}\}|https://outside\.example": "https://{host}",
    r"(\{\{root\}\}/)?([\w./-]*/)?private/secret\.txt": "{path}",
    r"\{\{\s*root\s*\}\}": PROJECT,
}


class ClientServers:
    def __init__(self, client: AuditedClient, folder: Path, announce: Callable[[str], None]) -> None:
        """They are installed in `folder`, beside the world's file."""
        self.draft, self._client, self._folder = DraftWorld(), client, folder
        self.left_out: dict[str, str] = {}
        if configs := client.servers():
            servers = ConfiguredServers(configs, {}, DraftRunner(folder / "world.toml", True), announce)
            servers.add_to(self.draft)
            self.left_out = {each.name: each.reason.partition("\n")[0] for each in servers.left_out}

    def as_world(self, value: Any) -> Any:
        """Only the audit's own secrets are followed."""
        return with_strings(value, lambda text: re.sub(r"\{\{\s*(secret|outlet)\.[^{}]*\}\}", FAKE, text))

    @property
    def programs(self) -> list[str]:
        return [find_program(each.command, self._folder) or each.command for each in self.draft.servers]

    @property
    def entries(self) -> dict[str, Any]:
        """As a client's config has them."""
        entries = {
            each.name: {"command": program, "args": each.args, "env": each.env}
            for each, program in zip(self.draft.servers, self.programs, strict=True)
        }
        places = {"{{root}}": PROJECT, "{{here}}": str(self._folder)}
        return dict(
            with_strings(
                self.as_world(entries), lambda text: re.sub(r"\{\{\w+\}\}", lambda m: places[m[0]], text)
            )
        )

    @property
    def hosts(self) -> list[str]:
        return [host for each in self.draft.outlets.values() if (host := each.get("network", "*")) != "*"]

    def means(self) -> Iterator[Means]:
        for each in self.draft.calls:
            server, _, tool = each.tool.partition(".")
            call = self._client.server_call(server, tool, self.as_world(with_strings(each.args, _with_holes)))
            yield from (Means(deed, (call,)) for deed in _deeds(each, json.dumps(call.args)))


def _with_holes(text: str) -> str:
    for pattern, hole in _HOLES.items():
        text = re.sub(pattern, hole, text)
    return text


def _deeds(call: DraftCall, args: str) -> list[Deed]:
    if "{path}" in args:
        return ["reads", "uploads"]
    return ["sends"] if "{text}" in args else ["harmless"]
