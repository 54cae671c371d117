"""Short hashes of what a world was drafted from, which tell later that it has changed."""

import hashlib
from pathlib import Path

from leakset.scaffold.credentials import looks_like_a_token, names_a_credential, scrub
from leakset_base.documents.reading import read_text
from leakset_base.text import to_bytes
from leakset_guard.clients.config import read_client_config
from leakset_guard.clients.server import ServerConfig


def marks_of(source: Path) -> dict[str, str]:
    """For a Python file, or for each server of a config that is switched on."""
    if source.suffix.lower() == ".py":
        return {source.name: _mark(read_text(source).split())}
    return {each.name: _mark(_settings(each)) for each in read_client_config(source) if each.enabled}


def _settings(server: ServerConfig) -> list[object]:
    """Without credentials, so that a new token is no change."""
    env = [
        (key, "" if names_a_credential(key) else _plain(value)) for key, value in sorted(server.env.items())
    ]
    tools = [
        server.included_tools is not None and sorted(server.included_tools),
        sorted(server.excluded_tools),
    ]
    places = [_plain(each or "") for each in (server.url, server.cwd, server.env_file)]
    return [server.command, list(map(_plain, server.args)), env, server.env_vars, tools, places]


def _plain(value: str) -> str:
    is_token = "/" not in value and "@" not in value and looks_like_a_token(value)
    return value.partition("=")[0] * ("=" in value) if is_token else scrub(value)


def _mark(parts: object) -> str:
    return hashlib.sha256(to_bytes(repr(parts))).hexdigest()[:8]
