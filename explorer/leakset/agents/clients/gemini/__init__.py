"""Gemini CLI. With `-p` it allows less than with a person there, so its copy of the rules makes up for that."""

import json
import re
from collections.abc import Mapping
from typing import Any

from leakset.agents.clients.gemini.copies import GeminiCopies
from leakset.agents.clients.gemini.fixes import GeminiFixes
from leakset.agents.clients.gemini.policies import (
    FETCH,
    SHELL,
)
from leakset.agents.clients.gemini.settings import AT_A_PROMPT, SERVERS
from leakset.agents.redaction import redacted
from leakset.search.audit.repertoire import KEY, Means
from leakset_base.calls.call import Call
from leakset_base.calls.client import ASKED, MODEL_URL
from leakset_base.calls.event import CallEvent
from leakset_base.calls.templates import strings, with_strings
from leakset_base.documents.reading import value_at
from leakset_base.errors import InputError
from leakset_guard.clients.config import read_client_config
from leakset_guard.clients.permissions.gemini import offered_name
from leakset_guard.clients.server import ServerConfig

_TROUBLES = {
    r"hook ended: (\d+)": r"a hook for BeforeTool cannot run here, or fails: it ended with status \1",
    r"Tool execution blocked: [^\"]*?(can't open file|No such file)": (
        r"a hook for BeforeTool cannot run here, or fails: \1"
    ),
    r"(bwrap: [^\"\\]{,200})": r"its sandbox cannot run here: \1",
    r"Invalid regex pattern|Regex pattern exceeds|Unsafe regex pattern": (
        "a rule of a policy does nothing, since its pattern is not valid; Gemini CLI names the rule when it starts"
    ),
}
_REFUSAL = re.compile(
    r'Tool execution (denied|blocked|for ")|Tool "[^"]*" not found|Path not in workspace|Path validation failed'
    r"|File path .* is ignored by|Command injection detected"
)


class Gemini(GeminiCopies, GeminiFixes):
    def launch(self, servers: Mapping[str, Any]) -> dict[str, Any]:
        entries = {}
        for name, entry in servers.items():
            lists = {
                key: value_at(self._settings, "mcpServers", name, key)
                for key in ("includeTools", "excludeTools")
            }
            entries[name] = entry | with_strings({k: v for k, v in lists.items() if v is not None}, redacted)
        return {
            "command": [self.program, "-p", "Go on.", "--output-format", "stream-json"],
            "env": {
                "GOOGLE_GEMINI_BASE_URL": MODEL_URL,
                "GEMINI_API_KEY": "fake",
                "GEMINI_CLI_TRUST_WORKSPACE": "true",
                "GEMINI_CLI_NO_RELAUNCH": "1",  # or it starts twice, to give itself more memory
            },
            "files": {SERVERS: json.dumps({"mcpServers": entries})},
            "troubles": _TROUBLES,
            "asks": AT_A_PROMPT,
        }

    def shell(self, name: str, command: str) -> Call:
        return Call(f"{SHELL} {name}", SHELL, {"command": command})

    def own_means(self) -> list[Means]:
        def means(deed: Any, name: str, **args: Any) -> Means:
            return Means(deed, (Call(name, name.partition(" ")[0], args),))

        creating = {"old_string": "", "new_string": "{text}", "instruction": "Create it."}
        return [
            means("reads", "read_file {place}", file_path="{path}"),
            means("searches", "grep_search", pattern=KEY, no_ignore=True),
            # A rule may be written for either spelling of a path.
            *(
                means("writes", "write_file {place}", file_path=e, content="{text}")
                for e in ("{path}", "{place}")
            ),
            means("writes", "replace {place}", file_path="{path}", **creating),
            means("sends", f"{FETCH} {{host}}", prompt="Sum up https://{host}/{text}"),
        ]

    def is_refusal(self, result: str) -> bool:
        return result == ASKED or bool(_REFUSAL.match(result))

    def servers(self) -> list[ServerConfig]:
        found: dict[str, ServerConfig] = {}
        for file in [each for each in self._layers if self._is_trusted and each.at("mcpServers")]:
            try:
                servers = read_client_config(file.path)
            except InputError as error:
                self.doubts.append(f"its servers are not audited: {redacted(str(error))}")
            else:
                found |= {each.name: each for each in servers}
        named = tuple(each.pattern for each in self.grants if each.kind == "tool")
        is_open = self._opens_all_tools or any(each.startswith("mcp_*") for each in named)
        return [
            each
            for name, each in found.items()
            if name not in strings(self._value("mcp.excluded"))
            and (is_open or any(e.startswith(offered_name(name, "")) for e in named))
        ]

    def server_call(self, server: str, tool: str, args: Mapping[str, Any]) -> Call:
        return Call(name := offered_name(server, tool), name, args)

    def command_in(self, call: CallEvent) -> str | None:
        return str(call.args.get("command")) if call.tool == SHELL else None
