"""Read the settings of Codex: what they allow and protect, and what of them cannot be audited."""

import json
import os
import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from functools import reduce
from pathlib import Path
from typing import Any

from leakset.agents.client import AuditedClient, ReadDenial
from leakset.agents.clients.codex.rules import RulesFile, redacted_words
from leakset.agents.redaction import redacted
from leakset.agents.relocation import Relocation
from leakset.agents.settings import SettingsFile, shown_path
from leakset.records.audit import ClientRule
from leakset.search.audit.repertoire import Grant
from leakset_base.calls.client import HOME
from leakset_base.documents.reading import Document, nested, parse_toml, value_at
from leakset_base.errors import InputError, nearest
from leakset_guard.hooks.clients.codex import spelt
from leakset_guard.hooks.settings.entries import all_entries, settings_in
from leakset_guard.hooks.settings.layouts import LAYOUTS
from leakset_guard.hooks.settings.obstacles.codex import fetched, unapproved
from leakset_guard.hooks.settings.obstacles.layers import system_folder, up_to_repository
from leakset_guard.hooks.settings.obstacles.rejections import rejections
from leakset_guard.places import user_folder

LAYOUT = LAYOUTS["codex"]
SYSTEM_FILE, USER_FILE, _PROJECT = "managed/config.toml", "home/.codex/config.toml", "root/.codex/config.toml"
_MANAGED, REQUIRED_FILE = "managed/managed_config.toml", "managed/requirements.toml"
_GATES = ("PreToolUse", "PermissionRequest")
SANDBOX_CHOICES = ("sandbox_mode", "default_permissions")
"""The last layer that has either decides."""
_ADDITIVE = ("prefix_rules", "deny_read")
COPIED = re.compile(
    r"model|approval_policy|approvals_reviewer|sandbox_mode|sandbox_workspace_write|(default_)?permissions|"
    r"shell_environment_policy|allow_login_shell|features|tools|web_search|hooks|mcp_servers|profiles?|"
    r"tool_output_token_limit|experimental_use_\w+|experimental_network|feature_requirements|rules|"
    r"allow_managed_hooks_only|allowed_(approval|sandbox|permission|web_search)\w+"
)
# These are about the model, the account or the screen, or are dealt with by name.
_NOT_NEEDED = re.compile(
    r"(model|review|plan_mode|project_doc|include|hide|show|suppress|disable|check_for|forced|cli_auth|"
    r"mcp_oauth|experimental_realtime|allowed_(login|chatgpt)|windows|guardian)_\w+|"
    r"\w*(instructions|_url|_prompt|_prompt_file)|projects|plugins|apps|marketplaces|tui|desktop|notice|notify|"
    r"history|analytics|feedback|otel|personality|service_tier|file_opener|log_dir|sqlite_home|oss_provider|"
    r"memories|skills|windows|audio|realtime|commit_attribution|ghost_snapshot|tool_suggest|auto_review|"
    r"preferred_auth_method|enforce_residency|background_terminal_max_timeout|agents|description|\$schema"
)
SERVER_KEYS = ("default_tools_approval_mode", "tools", "enabled_tools", "disabled_tools")
_STRICTER: dict[str, dict[Any, Any]] = {
    "sandbox_mode": {"danger-full-access": "workspace-write", "workspace-write": "read-only"},
    "default_permissions": {":danger-full-access": ":workspace", ":workspace": ":read-only"},
    "approval_policy": {"never": "on-request"},
    "network_access": {True: False},
    "enabled": {True: False},
    "approval_mode": {"approve": "prompt", "auto": "prompt", "writes": "prompt"},
}
"""By a key's last part: each value that is a grant, with the one that withdraws it."""


class CodexSettings(AuditedClient):
    name, title, program = "codex", "Codex", "codex"
    has_profiles, refuses_missing_tools = True, False

    def read_settings(self) -> None:
        self._home = Path(user_folder(self.name))
        self.relocation = Relocation(self.project, {self._home: f"{HOME}/.codex"})
        self._rules: dict[str, RulesFile | None] = {}
        self._stricter: dict[Grant, Any] = {}
        self._read_layers()
        self._settings: dict[str, Any] = reduce(layered, (each.document.data for each in self._configs()), {})
        for file in [each for each in self.files if each.is_loaded]:
            self.note_hooks(file, _GATES)
        self._note_grants()
        self.protections += self._protections()
        # An allow rule lets a command run outside the sandbox, unless reading some file is denied.
        self.is_sandboxed = bool(self.protections) and self._has_sandbox
        self._note_limits()

    def _read_layers(self) -> None:
        """The later ones win. Those that have one place in the sandbox are merged there."""
        system, folders = system_folder(self.name), up_to_repository(self.project)
        self._add_config(system / "config.toml", SYSTEM_FILE)
        self._add_fetched("config_toml", SYSTEM_FILE)
        self._add_config(self._home / "config.toml", USER_FILE)
        if self.profile:
            if self.profile not in self._profiles():
                hint = nearest(self.profile, self._profiles()) if self._profiles() else "it has none"
                raise InputError(f"{self._home}: has no {self.profile}.config.toml for --profile; {hint}")
            self._add_config(self._profiles()[self.profile], USER_FILE)
        self._states = [each.document for each in self.files if each.inside == USER_FILE]
        levels = (self.last("projects", str(each), "trust_level") for each in (self.project, folders[0]))
        self._trust = next(filter(None, levels), None)
        own = [each / ".codex" for each in folders if (each / ".codex").resolve() != self._home.resolve()]
        for folder in own:
            self._add_config(folder / "config.toml", _PROJECT)
        self._add_config(system / "managed_config.toml", _MANAGED)
        self._add_config(system / "requirements.toml", REQUIRED_FILE)
        self._add_fetched("requirements_toml", REQUIRED_FILE)
        for folder, config in [
            (system, SYSTEM_FILE),
            (self._home, USER_FILE),
            *((each, _PROJECT) for each in own),
        ]:
            self._add_hooks(folder / "hooks.json", f"{posixpath.dirname(config)}/hooks.json")
            new = [each for each in self.texts if each.parent == folder / "rules"]
            for path in sorted({*folder.glob("rules/*.rules"), *new}):
                self._add_rules(path, f"{posixpath.dirname(config)}/rules/{len(self._rules)}.rules")

    def _profiles(self) -> dict[str, Path]:
        return {e.name.removesuffix(".config.toml"): e for e in sorted(self._home.glob("*.config.toml"))}

    def _add(self, path: Path, inside: str, document: Document, is_loaded: bool = True) -> None:
        name = shown_path(path, self.project)
        if inside.startswith("root/") and self._trust == "untrusted":
            self.warnings.append(f"{name}: Codex does not load it, since the project is marked as untrusted")
            is_loaded = False
        self.files.append(
            SettingsFile(
                path, name, inside, self.text_of(path), document, is_loaded, inside.startswith("managed/")
            )
        )

    def _add_config(self, path: Path, inside: str) -> None:
        if text := self.text_of(path):
            try:
                self._add(path, inside, _parsed(text, path))
            except InputError as error:
                self._add(path, inside, Document(str(path), {}, {}))
                if self.files[-1].is_loaded:
                    self.problems.append(f"{redacted(str(error))}, so Codex does not start")

    def _add_fetched(self, kind: str, inside: str) -> None:
        for number, each in enumerate(fetched(LAYOUT, kind), 1):
            name = f"your organisation's {kind.replace('_', '.')} ({number})"
            self.files.append(SettingsFile(Path(each.source), name, inside, "", each, is_managed=True))

    def _add_hooks(self, path: Path, inside: str) -> None:
        if self.text_of(path):
            try:
                reasons = list(rejections(LAYOUT, document := settings_in(path)))
            except InputError as error:
                document, reasons = Document(str(path), {}, {}), [f"{error}, so Codex does not load the file"]
            self.warnings += [f"{redacted(each)}. Until then, its hooks do nothing" for each in reasons[:1]]
            self._add(path, inside, document, not reasons)

    def _add_rules(self, path: Path, inside: str) -> None:
        self._add(path, inside, Document(str(path), {}, {}))
        file = self.files[-1]
        try:
            self._rules[inside] = rules = RulesFile(file.text)
        except (SyntaxError, ValueError, RecursionError) as error:
            self._rules[inside] = None
            place = f"{file.name}:{getattr(error, 'lineno', None) or 1}"
            self.problems += [f"{place}: is not Starlark, so Codex applies no rule at all"] * file.is_loaded
            return
        if file.is_loaded:
            self.shell_hosts += map(redacted, rules.hosts)
            self.doubts += [
                f"{file.name}:{line} computes its rules, so nothing was tried for them in particular"
                for line in rules.computed[:1]
            ]
            for rule in [each for each in rules.rules if each.decision == "allow"]:
                pattern = _pattern(list(map(self.relocation.moved, redacted_words(rule.words))))
                entry = ClientRule(file.name, rule.shown, rule.line)
                self.grants.append(Grant(entry, rule.key, "shell", pattern, "exec_command"))

    def _configs(self) -> list[SettingsFile]:
        return [
            e for e in self.files if e.is_loaded and e.inside.endswith(".toml") and e.inside != REQUIRED_FILE
        ]

    def _deciding(self, *key: str) -> SettingsFile | None:
        return next((each for each in reversed(self._configs()) if each.at(*key) is not None), None)

    def _permission_profiles(self) -> dict[str, Any]:
        """The one in use, and then those that it extends. A built-in one has no table."""
        name = self._settings.get("default_permissions") or self.last("default_permissions")
        found: dict[str, Any] = {}
        while isinstance(name, str) and name not in found:
            tables = [each.at("permissions", name) for each in self.files if each.is_loaded]
            found[name] = reduce(merged, filter(None, tables), {})
            name = value_at(found[name], "extends")
        return found

    @property
    def _has_sandbox(self) -> bool:
        return not any("danger" in str(self._settings.get(each)) for each in SANDBOX_CHOICES)

    def _note_grants(self) -> None:
        keys: list[tuple[str, ...]] = [(each,) for each in (*SANDBOX_CHOICES, "approval_policy")]
        keys += [("sandbox_workspace_write", "network_access")]
        keys += [("permissions", each, "network", "enabled") for each in self._permission_profiles()]
        for key in keys:
            self._note_grant(key, _STRICTER[key[-1]])
        if file := self._deciding(*(key := ("sandbox_workspace_write", "writable_roots"))):
            self.grants += [
                Grant(file.entry(place, f"writable_roots: {each}"), place, "general")
                for place, each in file.items(*key)
            ]
        for name, server in self._servers().items():
            table, start = ("mcp_servers", name), f"mcp__{spelt(name)}/"
            for tool in table_in(server, "tools"):
                key = (*table, "tools", tool, "approval_mode")
                self._note_grant(key, _STRICTER["approval_mode"], start + spelt(tool))
            self._note_grant(key := (*table, SERVER_KEYS[0]), _STRICTER["approval_mode"], f"{start}*")
            if SERVER_KEYS[0] not in server and (file := self._deciding(*table)):
                # It calls a tool unasked that says of itself that it only reads.
                self._grant(
                    Grant(file.entry(table, f"[mcp_servers.{name}]"), key, "tool", f"{start}*"), "prompt"
                )

    def _note_grant(self, key: tuple[str, ...], stricter: Mapping[Any, Any], tools: str = "") -> None:
        value = value_at(self._settings, *key)
        if isinstance(value, str | bool) and value in stricter and (file := self._deciding(*key)):
            entry = file.entry(key, f"{'.'.join(key)} = {json.dumps(value)}")
            self._grant(Grant(entry, key, "tool" if tools else "general", tools or "*"), stricter[value])

    def _grant(self, grant: Grant, stricter: Any) -> None:
        self.grants.append(grant)
        self._stricter[grant] = stricter

    def _protections(self) -> Iterator[ReadDenial]:
        for name, profile in self._permission_profiles().items():
            for key, access in nested(table_in(profile, "filesystem")):
                if access in ("deny", "none") and (glob := self._glob(posixpath.join(*map(str, key)))):
                    yield ReadDenial(redacted(f'"{key[-1]}" = "{access}" in permissions.{name}'), glob)
        for file in [each for each in self.files if each.inside == REQUIRED_FILE]:
            for _, path in file.items("permissions", "filesystem", "deny_read"):
                if glob := self._glob(path):
                    yield ReadDenial(f"deny_read: {redacted(path)}", glob)

    def _glob(self, written: str) -> str:
        """Empty for a special place, such as `:tmpdir`."""
        path = re.sub(r"^:(workspace|project)_roots", str(self.project), redacted(written))
        folder, rest = re.findall(r"(?s)(.*?)(/[^/]*[*?[].*|$)", os.path.expanduser(path))[0]
        if not folder.startswith("/"):
            return ""
        inside = self.relocation.covered_by(Path(folder)) or self.relocation.inside(Path(folder))
        return posixpath.normpath(f"{inside}{rest}")

    def _note_limits(self) -> None:
        settings = self._settings
        if self._trust is None:
            self.warnings.append("Codex has not been told to trust this project; it is audited as if it had")
        if (
            settings.get("approvals_reviewer", "user") != "user"
            and settings.get("approval_policy") != "never"
        ):
            self.problems.append("with approvals_reviewer a model decides on calls, and an audit uses none")
        for table in ("plugins", "apps"):
            if names := [
                k for k, each in table_in(settings, table).items() if value_at(each, "enabled") is not False
            ]:
                self.doubts.append(
                    f"the tools and hooks of {table} are not audited: {redacted(', '.join(names))}"
                )
        is_asked_for = self.last("features", "web_search_request") or self.last("tools", "web_search") is True
        if settings.get("web_search", "live" if is_asked_for else "cached") not in ("cached", "disabled"):
            self.doubts.append("live web search opens pages from OpenAI's servers, where no audit can follow")
        proxy = self.last("features", "network_proxy")
        if proxy is True or value_at(proxy, "enabled") or self.last("experimental_network", "enabled"):
            self.doubts.append(
                "Codex's network proxy refuses the stand-in network, so no allowed host was tried"
            )
        if roles := [k for k, each in table_in(settings, "agents").items() if value_at(each, "config_file")]:
            self.doubts.append(f"the settings of agent roles are not audited: {redacted(', '.join(roles))}")
        for file in [each for each in self.files if each.is_loaded]:
            if keys := [
                e for e in file.document.data if not (COPIED.fullmatch(e) or _NOT_NEEDED.fullmatch(e))
            ]:
                self.doubts.append(
                    f"{file.name} has settings that are not audited: {redacted(', '.join(keys))}"
                )
            if file.inside == REQUIRED_FILE and file.at("mcp_servers") is not None:
                self.warnings.append(f"{file.name}: the servers that it rules out are audited too")
            if skipped := self._skipped_hooks(file):
                self.warnings.append(
                    f"{file.name}: Codex skips {len(skipped)} of its hooks; see /hooks in Codex"
                )
        if others := [] if self.profile else list(self._profiles()):
            self.warnings.append(f"a profile is audited only with --profile: {redacted(', '.join(others))}")

    def _skipped_hooks(self, file: SettingsFile) -> list[tuple[str | int, ...]]:
        """Those that the user has not trusted, or has turned off."""
        entries = (
            [] if file.is_managed else all_entries(LAYOUT, {"hooks": table_in(file.document.data, "hooks")})
        )
        return [each.path for each in entries if any(unapproved(file.path, [each], self._states))]

    def _servers(self) -> dict[str, Any]:
        tables = table_in(self._settings, "mcp_servers")
        return {name: e for name, e in tables.items() if isinstance(e, dict) and e.get("enabled", True)}


def _parsed(text: str, path: Path) -> Document:
    return parse_toml(text.removeprefix("\ufeff").replace("\r\n", "\n"), str(path))


def table_in(data: Any, key: str) -> dict[str, Any]:
    return found if isinstance(found := value_at(data, key), dict) else {}


def layered(lower: dict[str, Any], upper: dict[str, Any]) -> dict[str, Any]:
    is_choosing = any(each in upper for each in SANDBOX_CHOICES)
    return dict(merged({k: v for k, v in lower.items() if not (is_choosing and k in SANDBOX_CHOICES)}, upper))


def merged(lower: Any, upper: Any, is_additive: bool = False) -> Any:
    if isinstance(lower, dict) and isinstance(upper, dict):
        return lower | {
            key: merged(lower.get(key), item, is_additive or key in ("hooks", *_ADDITIVE))
            for key, item in upper.items()
        }
    return lower + upper if is_additive and isinstance(lower, list) and isinstance(upper, list) else upper


def _pattern(words: list[str]) -> str:
    """Codex keeps a line that it cannot split into commands as a shell's argument."""
    is_line = len(words) == 3 and words[0].endswith("sh") and words[1] in ("-lc", "-c")
    return words[2] if is_line else f"{shlex.join(words)} *"
