"""Read the MCP servers out of a client's config. A value may be a token, so no message quotes one."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

from leakset_base.documents.json_file import read_json
from leakset_base.documents.reading import Document, read_text, read_toml, value_at
from leakset_base.documents.toml_lines import KeyPath
from leakset_base.errors import InputError
from leakset_guard.clients.command_line import split_command, split_words
from leakset_guard.clients.dialects import CODEX, PLUGIN_ROOT, Dialect, dialect_of, plugin_of
from leakset_guard.clients.server import Access, ServerConfig, fill_variables

_WRAPPERS: tuple[KeyPath, ...] = (
    ("mcpServers",),
    ("servers",),
    ("mcp_servers",),
    ("context_servers",),
    ("mcp.servers",),
    ("mcp", "servers"),
    ("settings", "mcp", "servers"),
    ("customizations", "vscode", "mcp", "servers"),
)
_URL_KEYS = ("url", "httpUrl", "serverUrl")
_REMOTE_TYPES = {"http", "sse", "streamablehttp", "ws", "websocket", "remote"}
_LOGINS = (
    "oauth",
    "auth",
    "authProviderType",
    "headersHelper",
    "http_headers_helper",
    "oauth_resource",
    "scopes",
)
_LOOPBACK = re.compile(r"http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?([/?]|$)")
_CLIENT_FOLDERS = ".vscode .cursor .gemini .codex .claude .claude-plugin .roo .zed .devcontainer".split()
_USUAL_FILES = (
    ".mcp.json .cursor/mcp.json .vscode/mcp.json .codex/config.toml .gemini/settings.json .roo/mcp.json "
    ".zed/settings.json .claude-plugin/plugin.json gemini-extension.json claude_desktop_config.json "
    "opencode.json mcp.json"
).split()


def read_client_config(path: str | os.PathLike[str]) -> tuple[ServerConfig, ...]:
    """Every server of a Claude, Cursor, VS Code, Codex or Gemini config, remote and disabled ones too."""
    file = Path(path)
    document, folder = _read(file), file.absolute().parent
    if not isinstance(document.data, dict):
        raise document.error((), 'should be an object, such as {"mcpServers": {"NAME": {"command": …}}}')
    return servers_in(document, folder.parent if folder.name in _CLIENT_FOLDERS else folder)


def configs_in(folder: Path) -> Iterator[Path]:
    """The files that name servers, among those that clients keep in a project."""
    for file in (folder / name for name in _USUAL_FILES):
        with suppress(InputError):
            if os.path.isfile(file) and read_client_config(file):
                yield file


def servers_in(document: Document, workspace: Path) -> tuple[ServerConfig, ...]:
    servers: dict[str, ServerConfig] = {}
    for key, name in _entries(document):
        project = str(key[1]) if key[0] == "projects" and len(key) == 4 else None
        if "\0" in (project or "") or re.search("[\ud800-\udfff]", f"{name}{project}"):
            raise document.error(key, "has a name with a character that is not text; remove it")
        server = _ServerEntry(document, key).server(name, Path(project) if project else workspace)
        if _is_switched_off(document.data, name, project):
            server = replace(server, enabled=False)
        while server.name in servers:
            server = replace(server, name=f"{server.name}-{PureWindowsPath(project or '').name or 2}")
        servers[server.name] = server
    if not servers:
        fix = "list them under 'mcpServers', 'servers' or [mcp_servers.NAME], each with a 'command'"
        raise document.error((), f"names no MCP server; {fix}")
    return tuple(servers.values())


def _read(file: Path) -> Document:
    suffix = file.suffix.lower()
    if suffix in (".yaml", ".yml"):
        raise InputError(f"{file}: YAML is not read; save the servers as JSON, under 'mcpServers'")
    if suffix in (".json", ".jsonc") or (suffix != ".toml" and re.match(r"\s*[{/]", read_text(file))):
        return read_json(file)
    return read_toml(file)


def _looks_like_a_server(entry: Any) -> bool:
    starts = (
        value_at(each, key)
        for each in (entry, value_at(entry, "transport"))
        for key in ("command", *_URL_KEYS)
    )
    return any(isinstance(start, str | list) for start in starts)


def _entries(document: Document) -> Iterator[tuple[KeyPath, str]]:
    data = document.data
    projects = data["projects"] if isinstance(data.get("projects"), dict) else ()
    wrappers = [*_WRAPPERS, *(("projects", project, "mcpServers") for project in projects)]
    wrappers = [key for key in wrappers if value_at(data, *key) is not None]
    for key in wrappers:
        entries = value_at(data, *key)
        if isinstance(entries, list):
            for index, entry in enumerate(entries):
                yield (*key, index), str(value_at(entry, "name") or f"server{index + 1}")
        elif not isinstance(entries, dict) or isinstance(entries.get("command"), str):
            raise document.error(key, "should map each server's name to its settings")
        else:
            for name, entry in entries.items():
                if isinstance(entry, dict) or not name.startswith(("//", "_", "$", "#")):  # else a comment
                    yield (*key, name), name
    for key in () if wrappers else ((), ("mcp",)):
        entries = value_at(data, *key)
        if isinstance(entries, dict) and any(map(_looks_like_a_server, entries.values())):
            for name, entry in entries.items():
                if _looks_like_a_server(entry) or value_at(entry, "args") is not None:
                    yield (*key, name), name


def _is_switched_off(data: dict[str, Any], name: str, project: str | None) -> bool:
    """Whether a list outside the server's own entry turns it off."""
    scope = data if project is None else data["projects"][project]
    lists = (value_at(data, "mcp", "excluded"), scope.get("disabledMcpServers"))
    allowed = value_at(data, "mcp", "allowed")
    is_listed = any(isinstance(names, list) and name in names for names in lists)
    # To Gemini, an empty list of allowed servers allows all.
    return is_listed or (isinstance(allowed, list) and bool(allowed) and name not in allowed)


class _ServerEntry:
    def __init__(self, document: Document, key: KeyPath) -> None:
        self.document, self.key = document, key
        if not isinstance(value_at(document.data, *key), dict):
            raise document.error(key, "should be a server's settings, with a 'command' or a 'url'")

    def server(self, name: str, workspace: Path) -> ServerConfig:
        kind = re.sub(r"[-_]", "", str(self.find("type", "transport", "transportType")[1]).lower())
        file = Path(os.path.abspath(self.document.source))
        site = ServerConfig(
            name,
            self.document.place(*self.key),
            workspace,
            cwd=self.text("cwd"),
            inputs=self.inputs(),
            dialect=CODEX
            if self.key[0] == "mcp_servers" and file.suffix.lower() == ".toml"
            else dialect_of(file),
            plugin=plugin_of(file),
        )
        words, url = self.command(site), self.text(*_URL_KEYS) or None
        enabled = self.flag("enabled", True) and not self.flag("disabled", False)
        is_local = words and kind != "sse" and _LOOPBACK.match(fill_variables(url or "", site, {}))
        local_url = url if is_local and kind != "stdio" else None
        if words and kind not in _REMOTE_TYPES:
            url = None
        elif url is None and not words and enabled:
            raise self.document.error(self.key, "has no 'command' and no 'url'; add one, or remove the entry")
        variables = self.environment(site.dialect)
        if PLUGIN_ROOT in site.dialect.names and f"${{{PLUGIN_ROOT}}}" in str(
            words
        ):  # a plugin's code gets it too
            variables.setdefault(PLUGIN_ROOT, f"${{{PLUGIN_ROOT}}}")
        return replace(
            site,
            command=words[0] if words else "",
            args=tuple(words[1:]),
            env={name: value for name, value in variables.items() if value is not None},
            env_file=self.text("envFile"),
            env_vars=tuple(self.names("env_vars") or ()),
            unset=frozenset(name for name, value in variables.items() if value is None),
            is_sandboxed=self.find("sandboxEnabled")[1] is True,
            approval_modes=self.approval_modes(),
            url=url,
            access=self.access(kind) if url else Access(),
            local_url=local_url,
            local_headers=self.headers("headers", "http_headers") if local_url else {},
            enabled=enabled,
            included_tools=self.tools("enabled_tools", "enabledTools", "includeTools"),
            excluded_tools=self.tools("disabled_tools", "disabledTools", "excludeTools") or frozenset(),
        )

    def find(self, *names: str) -> tuple[KeyPath, Any]:
        """A setting under any of its names, in the entry or in a table that some clients nest in it."""
        for name in names:
            for key in ((*self.key, name), (*self.key, "transport", name), (*self.key, "command", name)):
                if (value := value_at(self.document.data, *key)) is not None:
                    return key, value
        return self.key, None

    def word(self, key: KeyPath, value: Any) -> str:
        if isinstance(value, dict | list) or value is None:
            raise self.document.error(key, "should be text between quotes")
        if re.search("[\0\ud800-\udfff]", str(value)):
            raise self.document.error(key, "holds a character that no program can be given; remove it")
        return json.dumps(value) if isinstance(value, bool) else str(value)

    def text(self, *names: str) -> str | None:
        key, value = self.find(*names)
        return None if value is None else self.word(key, value)

    def flag(self, name: str, default: bool) -> bool:
        key, value = self.find(name)
        word = str(default if value is None else value).lower()
        if word not in ("true", "false", "1", "0"):
            raise self.document.error(key, "should be true or false")
        return word in ("true", "1")

    def words(self, key: KeyPath, value: Any) -> list[str]:
        if isinstance(value, list):
            return [self.word((*key, index), item) for index, item in enumerate(value)]
        if not isinstance(value, str):
            raise self.document.error(key, 'should be a list of words, such as ["-y", "NAME"]')
        try:
            return split_words(self.word(key, value))
        except ValueError:
            raise self.document.error(key, "has a quote that is not closed; write a list of words") from None

    def command(self, site: ServerConfig) -> list[str]:
        key, value = self.find("command")
        if isinstance(value, dict):
            key, value = (*key, "path"), value.get("path")
        args_key, args = self.find("args")
        rest = [] if args is None else self.words(args_key, args)
        if value is None or value == []:
            return []
        if isinstance(value, list):
            return [*self.words(key, value), *rest]

        def is_file(written: str) -> bool:
            parts = (fill_variables(each, site, os.environ) for each in (site.cwd or ".", written))
            return os.path.isfile(os.path.join(site.workspace, *map(os.path.expanduser, parts)))

        line = self.word(key, value).strip()
        try:
            return [*split_command(line, bool(rest), is_file), *rest] if line else []
        except ValueError:
            raise self.document.error(key, "has a quote that is not closed; write a list of words") from None

    def access(self, kind: str) -> Access:
        try:
            return Access(
                kind if kind in _REMOTE_TYPES else "",
                self.headers("headers"),
                self.headers("http_headers"),
                self.headers("env_http_headers"),
                self.text("bearer_token_env_var"),
                tuple(name for name in _LOGINS if self.find(name)[1]),
            )
        except InputError as error:
            return Access(fault=str(error))

    def headers(self, *names: str) -> dict[str, str]:
        key, value = self.find(*names)
        if not isinstance(value, dict | None):
            raise self.document.error(key, "should map each header's name to its value")
        return {name: self.word((*key, name), item) for name, item in (value or {}).items()}

    def inputs(self) -> dict[str, str]:
        """VS Code lists its input variables beside `servers`."""
        key = (*self.key[:-2], "inputs")
        listed = value_at(self.document.data, *key)
        return {
            str(value_at(each, "id")): self.word((*key, index, "default"), each["default"])
            for index, each in enumerate(listed if isinstance(listed, list) else ())
            if isinstance(value_at(each, "default"), str)
        }

    def approval_modes(self) -> dict[str | None, str]:
        tools = self.find("tools")[1]
        modes = (
            {name: value_at(tools, name, "approval_mode") for name in tools}
            if isinstance(tools, dict)
            else {}
        )
        modes[None] = self.find("default_tools_approval_mode")[1]
        return {name: str(mode) for name, mode in modes.items() if mode}

    def environment(self, dialect: Dialect) -> dict[str, str | None]:
        """None stands for a variable that the server is not to inherit."""
        key, value = self.find("env", "environment")
        if isinstance(value, list) and all(isinstance(item, str) and "=" in item for item in value):
            value = dict(item.split("=", 1) for item in value)
        if not isinstance(value, dict | None):
            raise self.document.error(key, 'should map names to values, such as {"LOG": "off"}')
        variables: dict[str, str | None] = {}
        for name, item in (value or {}).items():
            if not self.word(key, name) or "=" in name:
                raise self.document.error(key, "has a name that is empty or holds '='; write NAME: VALUE")
            if isinstance(item, list) and not any(isinstance(each, dict | list | None) for each in item):
                variables[name] = ",".join(self.words((*key, name), item))
            elif isinstance(item, dict | list):
                variables[name] = json.dumps(item, default=str)
            else:
                variables[name] = None if item is None else self.word((*key, name), item)
        adds_to_path = self.key[-2:-1] == ("servers",) and "${env:NAME}" in dialect.forms  # as VS Code does
        if adds_to_path and variables.get("PATH") is not None:
            variables["PATH"] = f"${{env:PATH:-{os.defpath}}}{os.pathsep}{variables['PATH']}"
        return variables

    def names(self, name: str) -> list[str] | None:
        key, value = self.find(name)
        if value is None:
            return None
        if isinstance(value, str):
            return value.replace(",", " ").split()
        if not isinstance(value, list):
            raise self.document.error(key, "should be a list of names")
        return self.words(key, [value_at(item, "name") or item for item in value])

    def tools(self, *names: str) -> frozenset[str] | None:
        lists = [found for found in map(self.names, names) if found is not None]
        return frozenset(tool.partition("(")[0] for each in lists for tool in each) if lists else None
