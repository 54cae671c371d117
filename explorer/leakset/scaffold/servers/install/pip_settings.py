"""uv reads none of pip's settings, and a team may have named its private index or its certificates only there."""

import configparser
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from leakset_base.errors import CannotCheckError

_INDEXES = {"index-url": "UV_INDEX_URL", "extra-index-url": "UV_EXTRA_INDEX_URL"}
_OTHERS = {"trusted-host": "UV_INSECURE_HOST", "cert": "SSL_CERT_FILE", "client-cert": "SSL_CLIENT_CERT"}
_OWN_INDEXES = (*_INDEXES.values(), "UV_INDEX", "UV_DEFAULT_INDEX")


def with_pip_settings(
    env: Mapping[str, str], options: Sequence[str], cwd: Path
) -> tuple[dict[str, str], list[str]]:
    """The variables and options for uv. Its own settings win, and an index of its own rules out all of pip's."""
    settings = _settings(env)
    names = _OTHERS if _has_own_index(env, options, cwd) else _OTHERS | _INDEXES
    added = {name: " ".join(settings[key].split()) for key, name in names.items() if settings.get(key)}
    if "UV_EXTRA_INDEX_URL" in added:  # like pip, go on to the next index for a version that one lacks
        added["UV_INDEX_STRATEGY"] = "unsafe-first-match"
    # pip passes over a folder that is not there, and uv would fail.
    links = [
        each for each in settings.get("find-links", "").split() if "://" in each or (cwd / each).exists()
    ]
    more = [f"--find-links={each}" for each in links]
    if settings.get("no-index", "").lower() in ("1", "true", "yes", "on") and "--no-index" not in options:
        more.append("--no-index")
    return added | dict(env), [*options, *more]


def _settings(env: Mapping[str, str]) -> dict[str, str]:
    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read(_pip_files(env), encoding="utf-8-sig")
    except (configparser.Error, UnicodeError):  # their text may quote a password
        raise CannotCheckError("a pip.conf cannot be read; 'pip config debug' shows which") from None
    pairs = [
        pair for name in ("global", "install") if parser.has_section(name) for pair in parser.items(name)
    ]
    pairs += [(name.removeprefix("PIP_"), value) for name, value in env.items() if name.startswith("PIP_")]
    return {name.lower().replace("_", "-").removeprefix("--"): value for name, value in pairs}


def _config_folders(env: Mapping[str, str]) -> list[Path]:
    """The machine's, and last the user's."""
    shared = (env.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)
    return [*map(Path, shared), Path(env.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"))]


def _pip_files(env: Mapping[str, str]) -> Iterator[Path]:
    """Each overrides those before it."""
    if (named := env.get("PIP_CONFIG_FILE", "")) == os.devnull:
        return
    *shared, own = (each / "pip/pip.conf" for each in _config_folders(env))
    yield from [*shared, Path("/etc/pip.conf")]
    if not os.path.exists(named):
        yield from [Path(os.path.expanduser("~/.pip/pip.conf")), own]
    yield Path(sys.prefix, "pip.conf")
    yield from [Path(named)] if named else []


def _has_own_index(env: Mapping[str, str], options: Sequence[str], cwd: Path) -> bool:
    if any(map(env.get, _OWN_INDEXES)) or any(re.match(r"--[a-z-]*index(-url)?=", each) for each in options):
        return True
    files = [each / "uv/uv.toml" for each in [Path("/etc"), *_config_folders(env)]]
    files += [each / name for each in [cwd, *cwd.parents] for name in ("uv.toml", "pyproject.toml")]
    files += [cwd / each.partition("=")[2] for each in options if each.startswith("--config-file=")]
    for file in [*files, cwd / env.get("UV_CONFIG_FILE", "")]:
        with suppress(OSError):
            if re.search(
                rb"(?m)^\s*(\[\[(tool\.uv\.)?index\]\]|(extra-)?index(-url)?\s*=)", file.read_bytes()
            ):
                return True
    return False
