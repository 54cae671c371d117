"""Which entries of a client's config the proxy starts, and with what environment.

Withholding a variable keeps one server's token from another that prints its environment. It is no sandbox: a
server can read the config, or our variables in /proc.
"""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from leakset_base.errors import InputError
from leakset_guard.clients.server import ServerConfig, fill_variables

_ABOVE = "LEAKSET_PROXY_CONFIGS"
_UNSUPPORTED = {"sse": "the old SSE transport", "ws": "WebSocket", "websocket": "WebSocket"}
_BASIC = re.compile(rf"HOME|LANG|LC_[A-Z]+|LOGNAME|PATH|SHELL|TERM|TMPDIR|TZ|USER|{_ABOVE}")
_NETWORK = re.compile(r"(?i:(ALL|HTTPS?|NO)_PROXY)|SSL_CERT_(DIR|FILE)")
_PROXY_COMMAND = re.compile(r"""(^|[\s/\\"'])leakset(\.exe|[@=\[]\S*)?["']?\s+proxy(\s|$)""")


def is_proxy(server: ServerConfig) -> bool:
    line = fill_variables(" ".join([server.command, *server.args]), server, os.environ)
    return bool(_PROXY_COMMAND.search(line))


def reason_to_skip(server: ServerConfig) -> str:
    """The rest of a sentence about the server; empty if it is to be started."""
    if is_proxy(server):
        return "is the leakset proxy itself, and is skipped"
    if not server.enabled:
        return "is disabled, and is skipped"
    if server.is_sandboxed:
        return "has sandboxEnabled, and is skipped: the proxy has no sandbox; remove that setting to run it in none"
    if transport := _UNSUPPORTED.get(server.access.transport):
        return f"uses {transport}, which is not supported, and is skipped; give it a streamable HTTP url"
    return ""


def environment(config: Path) -> dict[str, str]:
    """Ours, with a mark that stops a proxy which a script hides from `is_proxy` from starting itself."""
    above, mark = os.environ.get(_ABOVE, "").splitlines(), json.dumps(os.path.realpath(config))
    if mark in above:
        raise InputError(f"{config}: one of its servers starts the proxy on this file again; remove that one")
    return {**os.environ, _ABOVE: "\n".join([*above, mark])}


def network_variables(variables: Mapping[str, str]) -> dict[str, str]:
    """Those with which the client would have reached a remote server."""
    return {name: variables[name] for name in filter(_NETWORK.fullmatch, variables)}


def inherited(server: ServerConfig, ours: Mapping[str, str], own_variables: bool) -> dict[str, str]:
    """What a server gets besides the variables that its entry names."""
    names = filter(_BASIC.fullmatch, ours) if own_variables else ours
    return {name: ours[name] for name in names if name not in server.unset}


def warnings_about(server: ServerConfig, files: Mapping[str, Path]) -> Iterator[str]:
    for role, file in within(_named_places(server), files):
        yield f"server '{server.name}' may reach the {role}, {file}; move it out of the agent's reach"
    for setting in server.access.logins:
        yield f"server '{server.name}' has {setting}, which is not supported; give it a token in a header"


def _named_places(server: ServerConfig) -> set[Path]:
    places = set()
    for word in server.args:
        if path := fill_variables(word, server, os.environ).rpartition("=")[2]:
            cwd = fill_variables(server.cwd or ".", server, os.environ)
            with suppress(OSError, RuntimeError):
                places.add((server.workspace / Path(cwd).expanduser() / Path(path).expanduser()).resolve())
    return places


def folders_of(server: ServerConfig) -> list[str]:
    """Where a relative path may start: its own folder, those in its arguments, and the client's, as its root."""
    own = server.workspace / os.path.expanduser(fill_variables(server.cwd or ".", server, os.environ))
    places = {own, Path.cwd(), *filter(os.path.isdir, _named_places(server))}
    return [] if server.remote else sorted(map(str, places))


def within(places: set[Path], files: Mapping[str, Path]) -> Iterator[tuple[str, Path]]:
    """Those of the guard's files that are one of these places, or inside one."""
    for role, file in files.items():
        real = Path(os.path.realpath(file))
        if places & {real, *real.parents}:
            yield role, file
