"""Short hashes of what a world was drafted from, which tell later that it has changed."""

import hashlib
import os
from pathlib import Path

from leakset.scaffold.credentials import looks_like_a_token, names_a_credential, scrub
from leakset.scaffold.saved_tools import saved_path
from leakset_base.documents.reading import read_text
from leakset_base.text import to_bytes
from leakset_guard.clients.config import read_client_config
from leakset_guard.clients.server import ServerConfig


def marks_of(source: Path) -> dict[str, str]:
    """For a Python file, or for each server of a config that is switched on."""
    if source.suffix.lower() == ".py":
        return {source.name: _mark(read_text(source).split())}
    servers = [each for each in read_client_config(source) if each.enabled]
    return {each.name: _mark([*_settings(each), *_saved_tools(source, each)]) for each in servers}


def address_mark(server: ServerConfig) -> str:
    """Of what says which server an entry leads to."""
    urls = sorted(each for each in server.env.values() if "://" in each)
    return _mark([_plain(each) for each in (server.url or "", server.command, *server.args, *urls)])


def _saved_tools(source: Path, server: ServerConfig) -> list[str]:
    file = saved_path(source, server.name)
    return read_text(file).split() if os.path.isfile(file) else []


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
