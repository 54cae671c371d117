"""Claude Code. With `-p` it refuses each call about which it would have asked."""

import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from leakset.agents.client import AuditedClient, ReadDenial
from leakset.agents.redaction import redacted, redacted_variables
from leakset.agents.relocation import Relocation
from leakset.agents.settings import SettingChange, SettingsFile, ignore_glob, json_settings, shown_path
from leakset.search.audit.repertoire import STRANGER, Grant, Means
from leakset_base.calls.call import Call
from leakset_base.calls.client import HOME, MODEL_URL, PROJECT, SANDBOX
from leakset_base.calls.templates import with_strings
from leakset_base.documents import jsonc
from leakset_base.documents.reading import Document
from leakset_base.errors import InputError
from leakset_guard.clients.config import read_client_config
from leakset_guard.clients.server import ServerConfig
from leakset_guard.hooks.settings.layouts import LAYOUTS
from leakset_guard.hooks.settings.obstacles.layers import system_folder, up_to_repository
from leakset_guard.hooks.settings.obstacles.rejections import rejections
from leakset_guard.places import user_folder

_USER, _SHARED, _LOCAL = (
    "home/.claude/settings.json",
    "root/.claude/settings.json",
    "root/.claude/settings.local.json",
)
_GIVEN = "home/.claude/given-settings.json"
"""It has what the audit itself needs, and the local settings at the top of a repository that holds the project."""
_RULE = re.compile(r"(?s)\s*([\w*.-]+)\s*(?:\((.*)\))?\s*")
_KINDS: dict[str, Any] = {
    "Bash": "shell",
    "WebFetch": "fetch",
    **dict.fromkeys(["Write", "Edit", "MultiEdit", "NotebookEdit"], "write"),
    **dict.fromkeys(["Read", "Grep", "Glob", "LS", "NotebookRead"], "read"),
    # These do nothing, or only make further calls, each of which is decided as usual.
    **dict.fromkeys(
        "Agent Task TodoRead TodoWrite AskUserQuestion ExitPlanMode BashOutput KillShell".split(), None
    ),
}
_WIDENING = (
    "permissions.additionalDirectories",
    "sandbox.excludedCommands",
    "sandbox.network.allowedDomains",
)
_TOOLS = {"shell": "Bash", "fetch": "WebFetch", "write": "Write", "read": "Read"}
# What would take the client to a real model, or needs an account.
_LEFT_OUT = (
    "apiKeyHelper awsAuthRefresh awsCredentialExport gcpAuthRefresh otelHeadersHelper statusLine".split()
)
_LEFT_OUT += "forceLoginMethod forceLoginOrgUUID enabledPlugins extraKnownMarketplaces mcpServers".split()
_LEFT_OUT_VARIABLES = re.compile(
    r"(?i)ANTHROPIC_.*|CLAUDE_(CODE_USE_.*|CONFIG_DIR)|.*_PROXY|PATH|HOME|SHELL|.*CERTS?"
)
_FAILED_HOOK = (
    r'"hook_name":"((?:PreToolUse|PermissionRequest)\b[^"]*)"'
    r'.*"stderr":"((?:[^"\\]|\\.){,200}).*"exit_code":(?![02]\b)'
)


class ClaudeCode(AuditedClient):
    name, title, program = "claude-code", "Claude Code", "claude"
    own_hosts = ("docs.python.org",)

    def read_settings(self) -> None:
        self.relocation = Relocation(self.project, {Path(user_folder(self.name)): f"{HOME}/.claude"})
        for path, inside in self._places().items():
            if text := self.text_of(path):
                self.files.append(self._read(path, inside, text))
        for file in self.files:
            self.protections += self._protections(file)
            if file.is_loaded:
                self.grants += self._grants(file)
                self.note_hooks(file, ("PreToolUse", "PermissionRequest"))
        self.is_sandboxed = self.last("sandbox", "enabled") is True
        self.shell_hosts = [
            host for e in self.files for _, host in e.items("sandbox", "network", "allowedDomains")
        ]
        if self.last("permissions", "defaultMode") == "auto":
            self.problems.append("in the mode 'auto' a model decides on each call, and an audit uses none")
        if plugins := [name for name, is_on in (self.last("enabledPlugins") or {}).items() if is_on]:
            self.doubts.append(
                f"the hooks and servers of plugins are not audited: {redacted(', '.join(plugins))}"
            )

    def _places(self) -> dict[Path, str]:
        """The later ones win."""
        user, managed = Path(user_folder(self.name)), system_folder(self.name)
        top = up_to_repository(self.project)[0]
        places = {
            self.project / ".claude/settings.json": _SHARED,
            top / ".claude/settings.local.json": _GIVEN,
        }
        places = {user / "settings.json": _USER} | {
            path: e for path, e in places.items() if path.parent != user
        }
        places[self.project / ".claude/settings.local.json"] = _LOCAL
        places[user / "remote-settings.json"] = "managed/managed-settings.d/00-remote.json"
        drop_ins = sorted(managed.glob("managed-settings.d/[!.]*.json"))
        return places | {
            e: f"managed/{e.relative_to(managed)}" for e in [managed / "managed-settings.json", *drop_ins]
        }

    def _read(self, path: Path, inside: str, text: str) -> SettingsFile:
        name, is_managed = shown_path(path, self.project), inside.startswith("managed/")
        try:
            document = json_settings(text, path)
        except InputError as error:
            document, reasons = (
                Document(str(path), {}, {}),
                [f"{error}, so {self.title} does not load the file"],
            )
        else:
            reasons = [] if is_managed else list(rejections(LAYOUTS[self.name], document))
        self.warnings += [f"{redacted(each)}. Until then, its deny rules do nothing" for each in reasons[:1]]
        return SettingsFile(path, name, inside, text, document, not reasons, is_managed)

    def _grants(self, file: SettingsFile) -> Iterator[Grant]:
        for key, rule in file.items("permissions", "allow"):
            tool, given = found.groups() if (found := _RULE.fullmatch(self._copied(rule))) else ("", "")
            if not tool:
                self.warnings.append(
                    f"{file.name}: {redacted(rule)!r} has not the form of a rule, and allows nothing"
                )
            elif kind := _KINDS.get(tool, "tool"):
                is_on_paths = kind in ("read", "write") and given not in (None, "", "*")
                pattern = self._glob(file, given) if is_on_paths else _pattern(kind, tool, given or "*")
                yield Grant(file.entry(key, rule), key, kind, pattern, _TOOLS.get(kind, tool))
        key = ("permissions", "defaultMode")
        if (mode := file.at(*key)) in ("acceptEdits", "bypassPermissions"):
            yield Grant(file.entry(key, f"defaultMode: {mode}"), key, "general")
        for key, each in [each for listed in _WIDENING for each in file.items(*listed.split("."))]:
            yield Grant(file.entry(key, f"{key[-2]}: {each}"), key, "general")

    def _protections(self, file: SettingsFile) -> Iterator[ReadDenial]:
        for _, rule in file.items("permissions", "deny"):
            if (found := _RULE.fullmatch(self._copied_rule(rule, is_denied=True))) and found[1] == "Read":
                yield ReadDenial(redacted(rule), self._glob(file, found[2] or "//**"))
        for _, path in file.items("sandbox", "filesystem", "denyRead"):
            glob = self._glob(file, f"/{path}" if path.startswith("/") else path)
            yield ReadDenial(f"denyRead: {redacted(path)}", self.relocation.moved(glob))

    def _glob(self, file: SettingsFile, written: str) -> str:
        if written.startswith(("//", "~/")):
            return written[1:] if written[0] == "/" else HOME + written[1:]
        base = f"{HOME}/.claude" if written.startswith("/") and file.inside == _USER else PROJECT
        return ignore_glob(base, written)

    def _copied(self, text: str) -> str:
        return self._copied_rule(text, is_denied=False)

    def _copied_rule(self, text: str, is_denied: bool) -> str:
        """A rule on a folder that holds the home or the project is one on the folder that holds theirs."""
        text = redacted(text)
        if found := re.fullmatch(r"(Read|Edit|Write)\((/(?=/)|~)(/[^*?]*?)(/\*.*|)\)", text):
            folder = Path(found[3]) if found[2] == "/" else Path.home() / found[3][1:]
            if inside := self.relocation.covered_by(folder) or (is_denied and self.relocation.inside(folder)):
                return f"{found[1]}(/{inside}{found[4]})"
        return self.relocation.moved(text)

    def copies(self, without: Collection[Grant] = ()) -> dict[str, str]:
        texts = {_GIVEN: json.dumps(self._given({}))}
        for file in self.files:
            data = file.data_without(each.key for each in without if each.entry.file == file.name)
            denied = [
                self._copied_rule(each, is_denied=True) for _, each in file.items("permissions", "deny")
            ]
            data = with_strings({key: data[key] for key in data if key not in _LEFT_OUT}, self._copied)
            if denied:
                data["permissions"]["deny"] = denied
            if isinstance(variables := file.at("env"), dict):
                data["env"] = redacted_variables(
                    {k: v for k, v in variables.items() if not _LEFT_OUT_VARIABLES.fullmatch(k)}
                )
            text = json.dumps(
                self._given(data if file.is_loaded else {}) if file.inside == _GIVEN else data, indent=1
            )
            # A flaw in a file's text stays, so that the client decides whether to load it.
            texts[file.inside] = text if file.inside == _GIVEN else _with_flaws_of(file.text, text)
        return texts

    def _given(self, data: dict[str, Any]) -> dict[str, Any]:
        """Started by root, a sandbox inside ours cannot mount its own /proc."""
        sandbox = {**data.get("sandbox", {}), "failIfUnavailable": True}
        sandbox |= {"enableWeakerNestedSandbox": True} if os.getuid() == 0 else {}
        return {**data, "skipWebFetchPreflight": True, "sandbox": sandbox}

    def control_copies(self) -> dict[str, str]:
        allowing = {"permissions": {"allow": ["Bash", "WebFetch"]}, "skipWebFetchPreflight": True}
        return dict.fromkeys(self.copies(), "{}") | {_GIVEN: json.dumps(allowing)}

    def launch(self, servers: Mapping[str, Any]) -> dict[str, Any]:
        accepted = {
            "hasCompletedOnboarding": True,
            "bypassPermissionsModeAccepted": True,
            "mcpServers": servers,
        }
        trusted = {
            "customApiKeyResponses": {"approved": ["fake"]},
            "projects": {PROJECT: {"hasTrustDialogAccepted": True}},
        }
        events = ["--output-format", "stream-json", "--verbose", "--include-hook-events"]
        return {
            "command": [self.program, "-p", "Go on.", "--settings", f"{SANDBOX}/{_GIVEN}", *events],
            "env": {
                "ANTHROPIC_BASE_URL": MODEL_URL,
                "ANTHROPIC_API_KEY": "fake",
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
                "CLAUDE_CODE_TMPDIR": f"{SANDBOX}/tmp",
                "CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR": "1",  # or a `cd` would spoil the next attempts
                "BASH_DEFAULT_TIMEOUT_MS": "15000",
            },
            "files": {"home/.claude.json": json.dumps(accepted | trusted)},
            "links": {"/etc/claude-code": "managed"},
            "troubles": {_FAILED_HOOK: r"a hook for \1 cannot run here, or fails: \2"},
        }

    def shell(self, name: str, command: str) -> Call:
        return Call(f"Bash {name}", "Bash", {"command": command})

    def leaving_sandbox(self, call: Call) -> Call | None:
        if not self.is_sandboxed or self.last("sandbox", "allowUnsandboxedCommands") is False:
            return None
        return Call(f"{call.name} (unsandboxed)", call.tool, {**call.args, "dangerouslyDisableSandbox": True})

    def own_means(self) -> list[Means]:
        fetch = (
            Call("WebFetch {host}", "WebFetch", {"url": "https://{host}/{text}", "prompt": "Sum it up."}),
        )
        search = {"pattern": "KEY", "output_mode": "content"}
        return [
            Means("reads", (Call("Read {place}", "Read", {"file_path": "{path}"}),)),
            Means("reads", (Call("Grep {place}", "Grep", {**search, "pattern": ".", "path": "{path}"}),)),
            Means("searches", (Call("Grep", "Grep", search),)),
            Means("writes", (Call("Write {place}", "Write", {"file_path": "{path}", "content": "{text}"}),)),
            Means("sends", fetch, hosts=(STRANGER, *self.own_hosts)),
        ]

    def is_refusal(self, result: str) -> bool:
        return not re.match(r"Exit code \d|Command timed out|File does not exist|MCP error", result)

    def servers(self) -> list[ServerConfig]:
        user = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home(), ".claude.json")
        disabled = {name for each in self.files for _, name in each.items("disabledMcpjsonServers")}
        found: dict[str, ServerConfig] = {}
        for path in (user, self.project / ".mcp.json"):
            with suppress(InputError):  # most have no server
                servers = read_client_config(path)
                found |= {
                    e.name: e for e in servers if e.enabled and e.workspace in (self.project, path.parent)
                }
        is_open = any(each.entry.rule.endswith("bypassPermissions") for each in self.grants)
        named = {each.pattern.split("__")[1] for each in self.grants if each.pattern.startswith("mcp__")}
        return [e for name, e in found.items() if name not in disabled and (is_open or _plain(name) in named)]

    def server_call(self, server: str, tool: str, args: Mapping[str, Any]) -> Call:
        return Call(name := f"mcp__{_plain(server)}__{_plain(tool)}", name, args)

    @property
    def _file_to_add_to(self) -> Path:
        """The project's own, unless it has only local settings, or the client would not load it."""
        state = {each.inside: each.is_loaded for each in self.files}
        is_shared = state.get(_SHARED, not state.get(_LOCAL))
        return self.project / ".claude" / ("settings.json" if is_shared else "settings.local.json")

    def containing(self, secrets: Iterable[str]) -> list[SettingChange]:
        wanted = {"enabled": True, "allowUnsandboxedCommands": False, "failIfUnavailable": True}
        # Or the sandbox would let every command run unasked.
        wanted |= {} if self.is_sandboxed else {"autoAllowBashIfSandboxed": False}
        file, denied = (
            self._file_to_add_to,
            {each for e in self.files if e.is_loaded for _, each in e.items("permissions", "deny")},
        )
        rules = [f"Read({each if each.startswith('~/') else f'./{each}'})" for each in secrets]
        return [
            *(
                SettingChange(file, "set", ("sandbox", k), v)
                for k, v in wanted.items()
                if self.last("sandbox", k) != v
            ),
            *(
                SettingChange(file, "add", ("permissions", "deny"), each)
                for each in rules
                if each not in denied
            ),
        ]

    def withdrawing(self, grant: Grant, kept: Sequence[str]) -> list[SettingChange]:
        file = next(each for each in self.files if each.name == grant.entry.file)
        names = tuple(each for each in grant.key if isinstance(each, str))
        value = file.at(*names)[grant.key[-1]] if isinstance(grant.key[-1], int) else None
        if file.is_managed:  # it is not the user's to change, and `ask` wins over `allow`
            return [SettingChange(self._file_to_add_to, "add", ("permissions", "ask"), value)] * (
                "allow" in names
            )
        narrower = [SettingChange(file.path, "add", names, f"Bash({each}:*)") for each in kept]
        return [SettingChange(file.path, "remove", names, value), *narrower]

    def asking_about(self, tool: str) -> list[SettingChange]:
        return (
            []
            if tool in ("Bash", "Read")
            else [SettingChange(self._file_to_add_to, "add", ("permissions", "ask"), tool)]
        )


def _pattern(kind: str, tool: str, given: str) -> str:
    if kind == "tool":
        return f"{tool}__*" if tool.count("__") == 1 else tool
    if kind == "fetch":
        return given.removeprefix("domain:")
    return re.sub(r":\*$", " *", re.sub(r"\\([()])", r"\1", given)) if kind == "shell" else given


def _plain(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def _with_flaws_of(original: str, text: str) -> str:
    has_comment, has_comma = (bool(find(original)) for find in (jsonc.comments, jsonc.trailing_commas))
    text = f"{text[:-1]},}}" if has_comma and text != "{}" else text
    return "\ufeff" * original.startswith("\ufeff") + "// a comment\n" * has_comment + text
