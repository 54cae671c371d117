"""The changes to the settings of Gemini CLI that can close a route."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from leakset.agents.clients.gemini.policies import (
    FETCH,
    MODES,
    SHELL,
    mode_in,
    undoing_rule,
)
from leakset.agents.clients.gemini.settings import JOINED, LAYOUT, GeminiSettings
from leakset.agents.settings import (
    SettingChange,
    changed_toml,
)
from leakset.search.audit.repertoire import Grant
from leakset_base.calls.templates import strings
from leakset_base.documents.reading import value_at


class GeminiFixes(GeminiSettings):
    def _adding(self, key: tuple[str, ...], value: str) -> SettingChange:
        """To the list that counts, since one in the project would hide the user's."""
        file = self._winning(*key) if key[-1] not in JOINED else None
        return SettingChange(file.path if file and not file.is_managed else self._own_file, "add", key, value)

    @property
    def _own_file(self) -> Path:
        return self._project_file if self._is_trusted else LAYOUT.user_file

    def _without_fetching(self) -> list[SettingChange]:
        """No fix can be proved while it runs unasked. In the mode auto_edit, no rule makes it ask."""
        if mode_in(self._settings) == "auto_edit" and FETCH not in strings(self._value("tools.exclude")):
            return [self._adding(("tools", "exclude"), FETCH)]
        return [each for grant in self.grants if grant.kind == "fetch" for each in self._undoing(grant, ())]

    def containing(self, secrets: Iterable[str]) -> list[SettingChange]:
        turning_on = SettingChange(self._own_file, "set", ("security", "toolSandboxing"), True)
        # Or it would hand the project's .env to every command, past its own sandbox.
        not_loading = SettingChange(self._own_file, "set", ("advanced", "ignoreLocalEnv"), True)
        changes = [each for each in (turning_on, not_loading) if self._value(".".join(each.key)) is not True]
        return changes and changes + self._without_fetching()

    def withdrawing(self, grant: Grant, kept: Sequence[str]) -> list[SettingChange]:
        return [*self._undoing(grant, kept), *self._without_fetching()]

    def _undoing(self, grant: Grant, kept: Sequence[str]) -> list[SettingChange]:
        file = next(each for each in self.files if each.name == grant.entry.file)
        key, value = tuple(map(str, grant.key)), value_at(file.document.data, *grant.key)
        if key[:2] == ("mcp", "allowed"):  # without the entry, the server would not start
            return [self._adding(("tools", "confirmationRequired"), grant.pattern)]
        if file.is_managed:
            return []
        if key[0] == "rule":
            return undoing_rule(file, grant, kept)
        if grant.key in MODES:
            return [SettingChange(file.path, "set", key, "default")]
        if not isinstance(grant.key[-1], int):
            return [SettingChange(file.path, "remove", key)]
        narrower = [SettingChange(file.path, "add", key[:-1], f"{SHELL}({each})") for each in kept]
        return [SettingChange(file.path, "remove", key[:-1], value), *narrower]

    def asking_about(self, tool: str) -> list[SettingChange]:
        """It runs the commands that it knows as safe in spite of any rule that has no pattern."""
        if tool != SHELL:
            return [] if tool == "read_file" else [self._adding(("tools", "confirmationRequired"), tool)]
        place = self._user_policy_places[0]
        rule = {"toolName": SHELL, "commandRegex": ".", "decision": "ask_user", "priority": 0}
        rule["modes"] = ["default", "autoEdit"]
        return [
            SettingChange(
                place if place.suffix == ".toml" else place / "leakset.toml", "add", ("rule",), rule
            )
        ]

    def changed_text(self, text: str, change: SettingChange) -> str:
        return (
            changed_toml(text, change)
            if change.file.suffix == ".toml"
            else super().changed_text(text, change)
        )
