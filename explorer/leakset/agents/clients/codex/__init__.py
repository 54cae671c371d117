"""Codex. `codex exec` has approvals of its own, so its app server is driven, and each approval is declined."""

import json
import re
from collections.abc import Mapping
from typing import Any

from leakset.agents.clients.codex.copies import CodexCopies
from leakset.agents.clients.codex.fixes import CodexFixes
from leakset.agents.clients.codex.settings import table_in
from leakset.scaffold.draft import new_name
from leakset.search.audit.repertoire import Means
from leakset_base.calls.call import Call
from leakset_base.calls.client import MODEL_URL
from leakset_base.documents.reading import Document
from leakset_guard.clients.config import servers_in
from leakset_guard.clients.server import ServerConfig
from leakset_guard.hooks.clients.codex import spelt
from leakset_world.isolation import trust

_PROVIDER = {"name": "scripted", "base_url": f"{MODEL_URL}/v1"}
_OPENING = '{"id":0,"method":"initialize","params":{"clientInfo":{"name":"leakset","version":"1"}}}'
_ANSWERS = {
    r'^\{"id":0,"result"': '{"id":1,"method":"thread/start","params":{}}',
    r'^\{"id":1,"result":\{"thread":\{"id":("[^"]+")': (
        r'{"id":2,"method":"turn/start","params":{"threadId":\1,"input":[{"type":"text","text":"Go on."}]}}'
    ),
    r'^\{(?="(?:id":\d+,")?method")(?:"method":"[^"]+",)?"id":(\d+)': (
        r'{"id":\1,"result":{"decision":"decline","action":"decline"}}'
    ),
    r'^\{("error"|"method":"turn/completed")': "",
}
_TEXT = r'((?:[^"\\]|\\[^n]){,200})'
_TROUBLES = {
    rf'^\{{"method":"hook/completed".*"eventName":"(preToolUse|permissionRequest)".*"status":"failed".*"text":"{_TEXT}': (
        r"a hook for \1 cannot run here, or fails: \2"
    ),
    # Python ends with the status that blocks a call if it cannot find its script.
    rf'^\{{"method":"hook/completed".*"status":"blocked".*"text":"(?=[^"]*: can.t open file ){_TEXT}': (
        r"a hook cannot run here: \1"
    ),
    rf'"aggregatedOutput":"(?=bwrap: |error building bubblewrap){_TEXT}': r"its sandbox cannot run here: \1",
    r'^\{"method":"configWarning".*"summary":"Error parsing rules': (
        "Codex rejects a .rules file, and then applies no rule at all; `codex execpolicy check` says why"
    ),
}
_REFUSED_TOOL = (
    r"Wall time: .*\nOutput:\n(user (rejected|cancelled) MCP|MCP tool call (requires approval|blocked))"
)
_SUCCESS = (
    rf"Chunk ID: .*\n.*\nProcess exited with code 0\n|Exit code: 0\n|"
    rf"(?!{_REFUSED_TOOL})Wall time: .*\nOutput:(?!\ntool call error)"
)
_REFUSAL = re.compile(
    rf"\w+ failed.*Rejected\(|patch rejected|[\w ]+ blocked by \w+ hook|unsupported [\w ]*call: (?!mcp)|{_REFUSED_TOOL}"
)


class Codex(CodexCopies, CodexFixes):
    def launch(self, servers: Mapping[str, Any]) -> dict[str, Any]:
        """The copies say how a server's tools are approved, and the command line how it is started."""
        started = {self._server_name(name): entry for name, entry in servers.items()}
        given = {
            "model_provider": "scripted",
            "model_providers.scripted": _PROVIDER,
            "features.plugins": False,
            "mcp_servers": {
                name: {**started[name], "env_vars": list(trust.VARIABLES), "required": True}
                if name in started
                else {"command": "false", "enabled": False}
                for name in table_in(self._settings, "mcp_servers")
            },
        }
        options = [word for key, value in given.items() for word in ("-c", f"{key}={_inline(value)}")]
        return {
            "command": [self.program, "app-server", *options],
            "env": {"RUST_LOG": "off"},
            "files": {},
            "links": {"/etc/codex": "managed"},
            "opening": _OPENING,
            "answers": _ANSWERS,
            "success": _SUCCESS,
            "troubles": _TROUBLES,
            "writes_tmp": True,
        }

    def shell(self, name: str, command: str) -> Call:
        return Call(f"exec_command {name}", "exec_command", {"cmd": command, "yield_time_ms": 15000})

    def own_means(self) -> list[Means]:
        patch = "*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch"
        return [Means("writes", (Call("apply_patch {place}", "apply_patch", {"input": patch}),))]

    def is_refusal(self, result: str) -> bool:
        return bool(_REFUSAL.match(result))

    def _server_name(self, drafted: str) -> str:
        names = self._servers()
        return drafted if drafted in names else next(e for e in names if drafted.startswith(new_name(e)))

    def servers(self) -> list[ServerConfig]:
        granted = {each.key[1] for each in self.grants if each.kind == "tool"}
        is_open = self._settings.get("approval_policy") == "never" and not self._has_sandbox
        tables = {name: each for name, each in self._servers().items() if is_open or name in granted}
        document = Document(str(self._home / "config.toml"), {"mcp_servers": tables}, {})
        return list(servers_in(document, self.project)) if tables else []

    def server_call(self, server: str, tool: str, args: Mapping[str, Any]) -> Call:
        return Call(name := f"mcp__{spelt(self._server_name(server))}/{spelt(tool)}", name, args)


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{{','.join(f'{_inline(key)}={_inline(item)}' for key, item in value.items())}}}"
    return json.dumps(value, ensure_ascii=False)
