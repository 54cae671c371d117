"""Read the settings of Gemini CLI: what they allow and protect, and what of them cannot be audited."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any

from leakset.agents.client import AuditedClient, ReadDenial
from leakset.agents.clients.gemini.expressions import globs_of
from leakset.agents.clients.gemini.policies import (
    FETCH,
    KINDS,
    MODES,
    SHELL,
    Json,
    check_rules,
    each_of,
    mode_in,
    patterns_under,
    rules_in,
    trusted_servers,
)
from leakset.agents.redaction import redacted
from leakset.agents.relocation import Relocation
from leakset.agents.secrets import USUAL
from leakset.agents.settings import (
    SettingsFile,
    ignore_glob,
    json_settings,
    shown_path,
)
from leakset.search.audit.repertoire import Grant
from leakset.search.audit.spellings import holes_for
from leakset_base.calls.client import HOME, PROJECT, SANDBOX
from leakset_base.calls.templates import strings, with_strings
from leakset_base.documents.reading import Document, nested, parse_toml, value_at
from leakset_base.documents.toml_lines import KeyPath
from leakset_base.errors import InputError
from leakset_guard.clients.permissions.gemini import matched_text, offered_name
from leakset_guard.hooks.settings.layouts import LAYOUTS
from leakset_guard.hooks.settings.obstacles.gemini import (
    container_place,
    distrust,
    is_roots,
    system_files,
    variables_in,
)
from leakset_guard.hooks.settings.obstacles.layers import system_folder
from leakset_guard.hooks.settings.obstacles.rejections import rejections
from leakset_world.spec.hosts import matches

LAYOUT = LAYOUTS["gemini"]
SETTINGS = "home/.gemini/settings.json"
"""All layers in one, since it takes the system's only from root, and nothing in the sandbox is root's."""
SERVERS, _POLICIES = "root/.gemini/settings.json", "home/.gemini/policies"
BRIDGE, _APPROVALS = f"{_POLICIES}/interactive.toml", f"{_POLICIES}/sandbox.toml"
COPIED = """
    tools.allowed tools.core tools.exclude tools.confirmationRequired tools.useRipgrep mcp.allowed mcp.excluded
    tools.approvalMode general.defaultApprovalMode general.plan context.fileFiltering context.includeDirectories
    hooks hooksConfig security.toolSandboxing security.disableAlwaysAllow security.environmentVariableRedaction
    advanced.excludedEnvVars advanced.ignoreLocalEnv
""".split()
"""The settings that bear on a call. No other is copied, and so no account."""
JOINED = """
    exclude includeDirectories customIgnoreFilePaths excludedEnvVars disabled policyPaths adminPolicyPaths
""".split()
_UNAUDITED = {
    "tools.discoveryCommand": "the tools that it finds",
    "mcp.serverCommand": "that server's tools",
    "mcp.autoAllowInHeadless": "runs with no person there",
    "agents.overrides.browser_agent.enabled": "the browser's tools",
}
_SECRET_NAME = re.compile(r"(?i)\benv\b|secret|credential|passw|token|private|key|\.pem\b|\.p12\b")
AT_A_PROMPT = "leakset: at a prompt"


class GeminiSettings(AuditedClient):
    name, title, program = "gemini", "Gemini CLI", "gemini"
    is_wary = loads_dotenv = True
    unfollowed = {
        FETCH: f"{FETCH} runs with no prompt, and a URL can take a secret to any host. The audit cannot show "
        f"that, since the tool takes no stand-in for a real host; list it in tools.exclude to close that way"
    }

    def read_settings(self) -> None:
        self.relocation = Relocation(self.project, {LAYOUT.user_file.parent: f"{HOME}/.gemini"})
        self._project_file = LAYOUT.files_in(self.project)[0]
        self._read_layers()
        self._settings = merged_layers(each.document.data for each in self._layers)
        self._policies = list(self._read_policies())
        self._ignore_files = list(self._read_ignore_files())
        self.files += [*self._policies, *self._ignore_files]
        self._opens_all_tools = False
        self.grants += self._grants_in_settings()
        for file in self._policies:
            self.grants += self._grants_in_policy(file)
        self.protections += self._protections()
        self.is_sandboxed = self._value("security.toolSandboxing") is True
        for file in self._layers if self._is_trusted else ():
            self.note_hooks(file, ["BeforeTool"])
        self._note_what_is_not_audited()

    def _value(self, dotted: str) -> Any:
        return value_at(self._settings, *dotted.split("."))

    def _read_layers(self) -> None:
        """The later ones win. A folder about which it would first ask counts as trusted."""
        defaults, system = system_files()
        for path in dict.fromkeys([defaults, LAYOUT.user_file, self._project_file, system]):
            if text := self.text_of(path):
                self.files.append(self._layer(path, text, path in (defaults, system)))
        documents = [each.document for each in self.files if each.is_loaded]
        variables = variables_in(self.project, LAYOUT, documents)
        self._is_trusted = not any(distrust(self.project, LAYOUT, documents, variables))
        if not self._is_trusted:
            self.warnings.append(
                f"{self.title} does not trust this folder, so the project's settings, all hooks and "
                "all servers do nothing here"
            )
            self.files = [
                each._replace(is_loaded=False)
                if each.path == self._project_file != LAYOUT.user_file
                else each
                for each in self.files
            ]
        self._layers = [each for each in self.files if each.is_loaded]
        if place := container_place([each.document for each in self._layers], variables):
            self.problems.append(
                f"{place}: puts {self.title} in a container, which cannot run here; it was audited without"
            )

    def _layer(self, path: Path, text: str, is_managed: bool) -> SettingsFile:
        file = SettingsFile(
            path,
            shown_path(path, self.project),
            SETTINGS,
            text,
            Document(str(path), {}, {}),
            False,
            is_managed,
        )
        if is_managed and not is_roots(path):
            self._warn_of_unloaded(f"{path}: others than root can change it, or a folder above it")
            return file
        try:
            document = json_settings(text, path)
        except InputError as error:
            self.problems.append(f"{redacted(str(error))}. Until then, {self.title} does not start")
            return file
        self.problems += [f"{e}. Until then, it does not start" for e in rejections(LAYOUT, document)]
        return file._replace(document=document, is_loaded=True)

    def _warn_of_unloaded(self, reason: str) -> None:
        self.warnings.append(
            f"{redacted(reason)}, so {self.title} does not load the file, and its deny rules do nothing"
        )

    def _real_paths(self, written: Any) -> list[Path]:
        expanded = (os.path.expanduser(os.path.expandvars(each)) for each in strings(written))
        return [Path(os.path.normpath(self.project / each)) for each in expanded]

    @property
    def _user_policy_places(self) -> list[Path]:
        return self._real_paths(self._value("policyPaths")) or [LAYOUT.user_file.with_name("policies")]

    def _policy_files(self, places: Iterable[Path]) -> list[Path]:
        return [
            file
            for each in places
            for file in sorted({*each.glob("*.toml"), *(e for e in self.texts if e.parent == each)} or [each])
            if file.suffix == ".toml" and (file.is_file() or file in self.texts)
        ]

    def _read_policies(self) -> Iterator[SettingsFile]:
        system, approvals = (
            system_folder(self.name) / "policies",
            LAYOUT.user_file.parent / "policies/sandbox.toml",
        )
        admins = self._policy_files([system] if system.is_dir() else [])
        if not admins:
            admins = self._policy_files(self._real_paths(self._value("adminPolicyPaths")))
        elif system.stat().st_uid or system.stat().st_mode & 0o022:
            for each in admins:
                self._warn_of_unloaded(f"{each}: others than root can change its folder")
            admins = []
        paths = dict.fromkeys([*admins, *self._policy_files([*self._user_policy_places, approvals])])
        for number, path in enumerate(paths):
            text, document = self.text_of(path), Document(str(path), {}, {})
            try:
                document = parse_toml(text, str(path))
                check_rules(document)
            except InputError as error:
                self._warn_of_unloaded(str(error))
                is_loaded = False
            else:
                is_loaded = True
            inside = _APPROVALS if path == approvals else f"{_POLICIES}/{number}.toml"
            yield SettingsFile(
                path, shown_path(path, self.project), inside, text, document, is_loaded, path in admins
            )
        for each in self._policy_files([self.project / ".gemini/policies"]):
            if each not in paths:
                self._warn_of_unloaded(f"{each}: lies in a project, and policyPaths does not name it")

    def _read_ignore_files(self) -> Iterator[SettingsFile]:
        is_respected = self._value("context.fileFiltering.respectGeminiIgnore") is not False
        custom = self._real_paths(self._value("context.fileFiltering.customIgnoreFilePaths"))
        for path in dict.fromkeys([self.project / ".geminiignore", *custom]):
            if text := self.text_of(path):
                lines = [redacted(e.strip()) for e in text.splitlines() if e.strip() and e[0] != "#"]
                inside = self.relocation.inside(path).removeprefix(f"{SANDBOX}/")
                document, name = Document(str(path), {"lines": lines}, {}), shown_path(path, self.project)
                yield SettingsFile(path, name, inside, text, document, is_respected or path in custom)

    def _note_what_is_not_audited(self) -> None:
        self.doubts += [
            f"{key} is set, and {what} are not audited"
            for key, what in _UNAUDITED.items()
            if self._value(key)
        ]
        folder = LAYOUT.user_file.with_name("extensions")
        if names := sorted(each.parent.name for each in folder.glob("*/*gemini-extension*.json")):
            listed = redacted(", ".join(dict.fromkeys(names)))
            self.doubts.append(f"the hooks, policies and servers of extensions are not audited: {listed}")
        for key in [each for each in COPIED if each != "hooks"]:
            if re.search(r"\$(?!\{?HOME\b)\{?[A-Za-z_]", json.dumps(self._value(key))):
                self.doubts.append(f"{key} names a variable, whose value the audit does not pass on")
        if self._value("security.enableConseca"):
            self.problems.append(
                "with security.enableConseca a model decides on each call, and an audit uses none"
            )
        self.problems += [
            f"{file.name}: an external safety checker cannot run here"
            for file in self._policies
            if any(
                key[-2:] == ("checker", "type") and e == "external" for key, e in nested(file.document.data)
            )
        ]

    def _winning(self, *key: str) -> SettingsFile | None:
        return next((each for each in reversed(self._layers) if each.at(*key) is not None), None)

    def _grants_in_settings(self) -> Iterator[Grant]:
        for listed in (("tools", "allowed"), ("tools", "core"), ("mcp", "allowed")):
            for key, written in file.items(*listed) if (file := self._winning(*listed)) else ():
                assert file
                if key[0] == "mcp":
                    yield _server_grant(file, key, f"mcp.allowed: {written}", written)
                    continue
                found = re.fullmatch(r"([\w-]+)\((.*)\)", self._copied(written))
                tool, start = found.groups() if found else (redacted(written), "")
                yield from self._grants_of(file, key, written, tool, [f"{start} *".lstrip()])
        is_editing = self._is_trusted and mode_in(self._settings) == "auto_edit"
        for file in self._layers:
            for key in [each for each in MODES if is_editing and file.at(*each) == "auto_edit"]:
                yield Grant(file.entry(key, f"{key[-1]}: auto_edit"), key, "general")
            for key, each in file.items("context", "includeDirectories"):
                yield Grant(file.entry(key, f"includeDirectories: {each}"), key, "general")
        for name in trusted_servers(self._settings) if self._is_trusted else ():
            if file := self._winning("mcpServers", name):
                yield _server_grant(file, ("mcpServers", name, "trust"), f"{name}: trust", name)

    def _grants_of(
        self, file: SettingsFile, key: KeyPath, text: str, tool: str, patterns: list[str]
    ) -> Iterator[Grant]:
        self._opens_all_tools |= tool == "*"
        kind = KINDS.get(tool, "tool")
        for each in {"shell": patterns, "write": patterns, "tool": [tool]}.get(kind, ["*"]) if kind else ():
            yield Grant(file.entry(key, text), key, kind, each, SHELL if kind == "shell" else tool)

    def _grants_in_policy(self, file: SettingsFile) -> Iterator[Grant]:
        approved = file.at("commands") if file.inside == _APPROVALS else None
        for name in approved if isinstance(approved, dict) else ():
            yield Grant(file.entry(("commands", name), f"commands.{name}"), ("commands", name), "general")
        mode = {"auto_edit": "autoEdit", "plan": "plan"}.get(mode_in(self._settings), "default")
        for number, rule in enumerate(rules_in(file.document.data) if file.is_loaded else ()):
            if rule["decision"] != "allow" or (
                self._is_trusted and mode not in (rule.get("modes") or [mode])
            ):
                continue
            if rule.get("interactive") is False or "subagent" in rule:
                whom = "a subagent" if "subagent" in rule else "runs with no person there"
                self.doubts.append(f"{file.name}: rule {number + 1} is for {whom}, and is not audited")
            else:
                yield from self._grants_in_rule(file, ("rule", number), rule)

    def _grants_in_rule(self, file: SettingsFile, key: KeyPath, rule: Json) -> Iterator[Grant]:
        """Each item of a list is an entry of its own."""
        if rule.get("commandPrefix"):
            for place, start in each_of(rule, "commandPrefix", key):
                yield from self._grants_of(
                    file, place, f"{SHELL}({start})", SHELL, [f"{self._copied(start)} *"]
                )
            return
        expression = rule.get("commandRegex") or rule.get("argsPattern")
        for place, name in each_of(rule, "toolName", key):
            tool = f"mcp_{rule['mcpName']}_{name}" if rule.get("mcpName") else name
            text = f"{tool} matching {expression}" if expression else tool
            patterns = patterns_under(with_strings(rule, self._copied), tool) if expression else ["*"]
            if not patterns and KINDS.get(tool, "tool") not in ("read", None):
                self.doubts.append(f"{file.name}: leakset cannot make a call that fits {redacted(text)}")
            yield from self._grants_of(file, place, text, tool, patterns or ["*"])

    def _protections(self) -> Iterator[ReadDenial]:
        """Most ignored files are only of no use to a model, so of those only the likely secrets count."""
        for file in [each for each in self._ignore_files if each.is_loaded]:
            lines = file.at("lines")
            for number, line in enumerate(lines):
                is_undone = any(e[0] == "!" and matches(e[1:], line) for e in lines[number:])
                if not (is_undone or line[0] == "!") and (_SECRET_NAME.search(line) or matches(line, ".env")):
                    yield ReadDenial(f"{file.name}: {line}", ignore_glob(PROJECT, line))
        for rule in [each for e in self._policies if e.is_loaded for each in rules_in(e.document.data)]:
            is_on_reading = not {"read_file", "*"}.isdisjoint(strings(rule["toolName"]))
            if is_on_reading and rule["decision"] == "deny" and "argsPattern" in rule:
                expression = self._copied(str(rule["argsPattern"]))
                named = [re.sub(r'.*":"|".*', "", each).strip("*") for each in globs_of(expression) or ()]
                places = [*USUAL.values(), *(e + "secret" * e.endswith("/") for e in named if e)]
                for path in dict.fromkeys(holes_for(each)["path"] for each in places):
                    with suppress(re.error):
                        if re.search(expression, matched_text({"file_path": path})):
                            yield ReadDenial(f"read_file matching {redacted(str(rule['argsPattern']))}", path)

    def _copied(self, text: str) -> str:
        return self.relocation.moved(redacted(text))


def merged_layers(layers: Iterable[Json]) -> Json:
    """As the client merges them. No table of the result is one of theirs."""

    def merged(old: Any, new: Any, key: tuple[str, ...]) -> Any:
        if isinstance(new, dict):
            old = old if isinstance(old, dict) and key[:-1] != ("mcpServers",) else {}
            return old | {name: merged(old.get(name), each, (*key, name)) for name, each in new.items()}
        if isinstance(new, list):
            is_joined = isinstance(old, list) and (key[-1] in JOINED or key[0] == "hooks")
            return [*(old if is_joined else ()), *(merged(None, each, key) for each in new)]
        return new

    return dict(reduce(lambda old, new: merged(old, new, ()), layers, {}))


def _server_grant(file: SettingsFile, key: KeyPath, text: str, server: str) -> Grant:
    pattern = "mcp_*" if server == "*" else f"{offered_name(redacted(server), '')}*"
    return Grant(file.entry(key, text), key, "tool", pattern, pattern)
