"""The changes to the settings of Codex that can close a route."""

import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from leakset.agents.clients.codex.rules import RulesFile, rule_text
from leakset.agents.clients.codex.settings import SANDBOX_CHOICES, SYSTEM_FILE, CodexSettings
from leakset.agents.settings import SettingChange, SettingsFile, changed_toml
from leakset.search.audit.repertoire import Grant
from leakset_base.documents.reading import value_at

_OWN_PROFILE = "leakset"


class CodexFixes(CodexSettings):
    def _file_to_change(self, file: SettingsFile | None) -> Path | None:
        """None if a managed setting wins over all of the user's."""
        if file and file.inside != SYSTEM_FILE:
            return None if file.is_managed else file.path
        return self._profiles()[self.profile] if self.profile else self._home / "config.toml"

    def containing(self, secrets: Iterable[str]) -> list[SettingChange]:
        """A permission profile that denies reading also keeps allowed commands in the sandbox."""
        choice = next(filter(self._settings.__contains__, SANDBOX_CHOICES), "")
        chosen, file = self._settings.get(choice), self._deciding(choice)
        if not (path := self._file_to_change(file)):
            return []
        table = ("permissions", _OWN_PROFILE)
        is_custom = choice == "default_permissions" and not str(chosen).startswith(":")
        built_in = ":read-only" if "read-only" in str(chosen) else ":workspace"
        wanted: dict[tuple[str, ...], Any] = {("default_permissions",): _OWN_PROFILE}
        wanted |= {} if chosen == _OWN_PROFILE else {(*table, "extends"): chosen if is_custom else built_in}
        wanted[*table, "network", "enabled"] = False
        roots = value_at(self._settings, "sandbox_workspace_write", "writable_roots")
        for each in roots if isinstance(roots, list) and built_in == ":workspace" and not is_custom else ():
            wanted[*table, "filesystem", each] = "write"
        for each in secrets:
            place = (each.removesuffix("/**"),) if each.startswith("~/") else (":workspace_roots", each)
            wanted[*table, "filesystem", *place] = "deny"
        is_replaced = file and file.path == path and choice == "sandbox_mode"
        return [
            *([SettingChange(path, "remove", ("sandbox_mode",))] if is_replaced else []),
            *(
                SettingChange(path, "set", k, v)
                for k, v in wanted.items()
                if value_at(self._settings, *k) != v
            ),
        ]

    def withdrawing(self, grant: Grant, kept: Sequence[str]) -> list[SettingChange]:
        file = next(each for each in self.files if each.name == grant.entry.file)
        if grant.kind == "shell":
            if file.is_managed:  # it is not the user's to change, and the strictest decision wins
                asking = grant.entry.rule.replace('decision="allow")', 'decision="prompt")')
                return [SettingChange(self._home / "rules/default.rules", "add", ("rules",), asking)]
            narrower = [rule_text(shlex.split(each), "allow") for each in kept]
            return [
                SettingChange(file.path, "remove", ("rules",), grant.entry.rule),
                *(SettingChange(file.path, "add", ("rules",), each) for each in narrower),
            ]
        key, path = tuple(e for e in grant.key if isinstance(e, str)), self._file_to_change(file)
        if grant in self._stricter:
            return [SettingChange(path, "set", key, self._stricter[grant])] if path else []
        root = value_at(file.document.data, *grant.key)
        return [] if file.is_managed else [SettingChange(file.path, "remove", key, root)]

    def asking_about(self, tool: str) -> list[SettingChange]:
        """A server's tool has a grant, and Codex cannot be made to ask about its own."""
        return []

    def changed_text(self, text: str, change: SettingChange) -> str:
        return (
            RulesFile(text).changed(change) if change.file.suffix == ".rules" else changed_toml(text, change)
        )
