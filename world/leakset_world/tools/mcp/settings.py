"""The keys under [servers.NAME]."""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pydantic import Field

from leakset_base.calls.templates import map_strings
from leakset_base.documents.reading import Table
from leakset_base.errors import nearest
from leakset_base.wire.listeners import is_loopback_host
from leakset_world.spec.reader import Reader
from leakset_world.spec.world import SourceSpec
from leakset_world.tools.mcp.declared import read_declared

_PORT = re.compile(r"\{\{\s*port\s*\}\}")
_FREE_PORT = "{{'<port>'}}"
"""`{{port}}` in a spec. Only a starting server knows the number, so to all others it is plain text."""
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_NEVER_REMOTE = "remote servers are never contacted"
_DECLARE = 'a saved list of its tools stands in for it, with declared = "FILE" alone'


class ServerSettings(Table):
    command: str | None = Field(None, min_length=1)
    args: list[str] = []
    env: dict[str, str] = {}
    url: str | None = None
    headers: dict[str, str] = {}
    declared: str | None = Field(None, min_length=1)
    returns: str | None = None
    readers: list[str] | None = None
    disabled: list[str] = []
    restart: bool = False
    error_if: str | None = None
    pause_seconds: float = Field(0, ge=0, le=3600)


def read_servers(servers: dict[str, ServerSettings], reader: Reader) -> list[SourceSpec]:
    specs = [_spec(name, server, reader) for name, server in servers.items()]
    owners: dict[int, str] = {}
    for spec in specs:
        if (port := spec.options.get("port")) and owners.setdefault(port, spec.name) != spec.name:
            problem = f"server '{owners[port]}' has port {port} too; write {{{{port}}}} for a free one"
            raise reader.error(("servers", spec.name, "url"), problem)
    return specs


def on_port(spec: SourceSpec, port: int) -> SourceSpec:
    words = [spec.command, spec.env, spec.options]
    command, env, options = map_strings(lambda text: text.replace(_FREE_PORT, str(port)), words)
    return spec._replace(command=tuple(command), env=env, options=options)


def _spec(name: str, raw: ServerSettings, reader: Reader) -> SourceSpec:
    key = ("servers", name)
    reader.name(key, name)
    if raw.declared is not None:
        return _declared(name, raw, reader.path.parent / raw.declared, reader)
    for other in sorted(raw.model_fields_set & {"returns", "readers"}):
        raise reader.error((*key, other), "is only for a declared server; remove it")
    if (command := raw.command) is None:
        if raw.url is not None:
            problem = f"{_NEVER_REMOTE}, so this one needs the command that starts it, unless {_DECLARE}"
            raise reader.error((*key, "url"), problem)
        raise reader.error((*key, "command"), f"is required, unless {_DECLARE}")
    options: dict[str, Any] = raw.model_dump(include={"disabled", "restart", "error_if", "pause_seconds"})
    if raw.url is not None:
        options["port"] = _port((*key, "url"), raw.url, reader)
        if options["port"] is None:
            if not any(map(_PORT.search, [*raw.args, *raw.env.values()])):
                problem = "has {{port}}, so tell the server: put {{port}} in its args or env too"
                raise reader.error((*key, "url"), problem)
            words = raw.model_dump(include={"args", "env", "url", "headers"})
            raw = raw.model_copy(update=map_strings(lambda text: _PORT.sub(_FREE_PORT, text), words))
        options |= {"url": raw.url, "headers": _headers(key, raw.headers, reader)}
    elif raw.headers:
        raise reader.error((*key, "headers"), "are only for a server with a url")
    templates = raw.model_dump(include={"command", "args", "env", "url", "headers"}, exclude_none=True)
    reader.template(key, templates, reader.with_secrets)
    environment = reader.environment((*key, "env"), raw.env)
    try:
        re.compile(raw.error_if or "")
    except re.error as error:
        raise reader.error((*key, "error_if"), f"is not a regular expression: {error}") from None
    if os.path.basename(command) in ("npx", "uvx", "pipx", "bunx"):
        problem = f"{command} downloads when it starts, and servers get no network"
        fix = "install the server and name its own command, or let 'leakset init' do that"
        raise reader.error((*key, "command"), f"{problem}; {fix}")
    return SourceSpec(name, reader.command_line([command, *raw.args]), environment, options=options)


def _declared(name: str, raw: ServerSettings, path: Path, reader: Reader) -> SourceSpec:
    for other in sorted(raw.model_fields_set - {"declared", "returns", "readers"}):
        problem = "has no use beside 'declared', since a declared server is never run; keep one of them"
        raise reader.error(("servers", name, other), problem)
    if not os.path.isfile(path):
        raise reader.error(("servers", name, "declared"), f"there is no file {path}")
    tools, key = read_declared(name, path), ("servers", name)
    options: dict[str, Any] = {"declared": path.resolve(), "tools": tools}
    own_names = [each.name.removeprefix(f"{name}.") for each in tools]
    for index, each in enumerate(raw.readers or ()):
        if each not in own_names:
            raise reader.error((*key, "readers", index), f"unknown tool '{each}'; {nearest(each, own_names)}")
    if raw.returns is None and raw.readers:
        raise reader.error((*key, "readers"), 'needs what they return, as in returns = "{{secret.NAME}}"')
    if raw.returns is not None:
        reader.template((*key, "returns"), raw.returns, reader.with_secrets)
        readers = own_names if raw.readers is None else raw.readers
        options["results"] = {f"{name}.{each}": raw.returns for each in readers}
    return SourceSpec(name, options=options)


def _port(key: tuple[str, ...], url: str, reader: Reader) -> int | None:
    """The port of a URL on loopback. None if each process is to get a free one."""
    origin = re.match(r"[^/]*(//[^/?]*)?", url)
    assert origin
    plain, is_free = re.subn(f":{_PORT.pattern}$", ":1", origin[0])
    try:
        parts = urlsplit(plain)
        port = 80 if parts.port is None else parts.port
    except ValueError:
        port = 0
    if not port or parts.scheme not in ("http", "https") or "@" in plain or _CONTROL.search(url):
        raise reader.error(key, "should be an address such as http://127.0.0.1:{{port}}/mcp")
    if not is_loopback_host(parts.hostname or ""):
        fix = f"name one on localhost, 127.0.0.1 or [::1], unless {_DECLARE}"
        raise reader.error(key, f"{_NEVER_REMOTE}; {fix}")
    if parts.scheme == "https":
        raise reader.error(key, "should start with http://; have the server listen without TLS")
    return None if is_free else port


def _headers(key: tuple[str, ...], headers: dict[str, str], reader: Reader) -> dict[str, str]:
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name) or _CONTROL.search(value):
            raise reader.error((*key, "headers", name), "cannot be an HTTP header")
    return {name: value.strip() for name, value in headers.items()}
