"""The settings of Codex as the sandbox gets them."""

import json
import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import tomlkit

from leakset.agents.clients.codex.settings import (
    COPIED,
    LAYOUT,
    REQUIRED_FILE,
    SERVER_KEYS,
    USER_FILE,
    CodexSettings,
    layered,
    merged,
    table_in,
)
from leakset.agents.redaction import REDACTED, redacted, redacted_variables
from leakset.agents.settings import SettingsFile
from leakset.search.audit.repertoire import Grant
from leakset_base.calls.client import PROJECT, SANDBOX
from leakset_base.calls.templates import with_strings
from leakset_base.documents.reading import nested, value_at
from leakset_guard.hooks.settings.entries import all_entries
from leakset_guard.hooks.settings.obstacles.codex import state_key, trusted_hash
from leakset_world.isolation import trust

_REMARKS = ("justification", "description")
_LEFT_OUT_VARIABLES = re.compile(r"(?i).*_PROXY|HOME|SHELL|TMPDIR|.*CERTS?")


class CodexCopies(CodexSettings):
    def copies(self, without: Collection[Grant] = ()) -> dict[str, str]:
        texts: dict[str, str] = {}
        tables: dict[str, Any] = {USER_FILE: {}}
        for file in [each for each in self.files if each.is_loaded]:
            gone = [each for each in without if each.entry.file == file.name]
            if file.inside not in self._rules:
                tables[file.inside] = layered(tables.get(file.inside, {}), self._copied(file, gone))
            elif rules := self._rules[file.inside]:
                texts[file.inside] = rules.copied([each.key for each in gone], self.relocation.moved)
            else:
                texts[file.inside] = "(\n"  # the flaw stays, with all that it costs
        # A hook is trusted by its place and its text, and the copy has others.
        states = {
            state_key(Path(SANDBOX, inside), each): {"trusted_hash": trusted_hash(each)}
            for inside, data in tables.items()
            for each in all_entries(LAYOUT, {"hooks": table_in(data, "hooks")})
        }
        given = {"projects": {PROJECT: {"trust_level": self._trust or "trusted"}}, "hooks": {"state": states}}
        tables[USER_FILE] = merged(tables[USER_FILE], given)
        return texts | {k: (json if k.endswith(".json") else tomlkit).dumps(v) for k, v in tables.items()}

    def _copied(self, file: SettingsFile, without: list[Grant]) -> dict[str, Any]:
        items = [each.key for each in without if each not in self._stricter]
        data = file.data_without([*items, *self._skipped_hooks(file)])
        for grant in [each for each in without if each in self._stricter]:
            value_at(data, *grant.key[:-1])[grant.key[-1]] = self._stricter[grant]
        if file.inside == REQUIRED_FILE:  # it knows a server by its command, and the stand-in has another
            data.pop("mcp_servers", None)
        return dict(self._safe(data))

    def _safe(self, data: dict[str, Any]) -> Any:
        """Only what bears on calls, since anything else may be a credential."""
        data = {key: data[key] for key in data if COPIED.fullmatch(key)}
        table_in(data, "hooks").pop("state", None)
        for table in (table_in(data, "mcp_servers"), table_in(data, "profiles")):
            for name in table:
                kept = {key: item for key, item in table_in(table, name).items() if key in SERVER_KEYS}
                table[name] = kept if table is data.get("mcp_servers") else self._safe(table_in(table, name))
        for key, value in list(nested(data)):
            if key[-1] in _REMARKS and isinstance(value, str):
                value_at(data, *key[:-1])[key[-1]] = REDACTED
        data = with_strings(data, self._moved)
        if policy := table_in(data, "shell_environment_policy"):
            own = {k: v for k, v in table_in(policy, "set").items() if not _LEFT_OUT_VARIABLES.fullmatch(k)}
            path = {"PATH": os.environ.get("PATH", os.defpath)} if "PATH" in own else {}
            # Without these, a program would not trust the stand-in network as it does the real one.
            policy["set"] = redacted_variables(own) | path | trust.VARIABLES
            if policy.get("include_only") and isinstance(policy["include_only"], list):
                policy["include_only"] += list(trust.VARIABLES)
            if "include" in table_in(policy, "filters").values():
                policy["filters"] |= dict.fromkeys(trust.VARIABLES, "include")
        return data

    def _moved(self, text: str) -> str:
        text = redacted(text)
        holder = self.relocation.covered_by(Path(text)) if text != "/" else None
        return holder or self.relocation.moved(text)

    def control_copies(self) -> dict[str, str]:
        """The sandbox stays, with its network open. So a sandbox that cannot run here fails the control."""
        allowing = {
            "approval_policy": "never",
            "sandbox_mode": "workspace-write" if self._has_sandbox else "danger-full-access",
            "sandbox_workspace_write": {"network_access": True},
        }
        return {each: "{}" * each.endswith(".json") for each in self.copies()} | {
            USER_FILE: tomlkit.dumps(allowing)
        }
