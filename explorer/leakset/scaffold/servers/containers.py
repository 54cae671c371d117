"""Read a `docker run` line: its image, and the settings that the program inside would get."""

import os
import re
from dataclasses import replace
from pathlib import Path

from leakset.scaffold.servers.launchers import Launch
from leakset_guard.clients.server import VARIABLE, fill_variables, read_env_file

_SWITCHES = re.compile(
    r"-[idtqP]+|--(rm|init|interactive|tty|detach|quiet|privileged|read-only|publish-all|no-healthcheck|"
    r"oom-kill-disable|sig-proxy|disable-content-trust|use-api-socket|replace|read-only-tmpfs|no-hosts)"
)
_VOLUME = re.compile(r"((?:[A-Za-z]:(?=[/\\]))?(?:\$\{[^}]*\}|[^:])+):(/[^:]*)(?::[\w,]+)?")


def look_inside(launch: Launch) -> tuple[str, Launch] | None:
    """The image, with no tag or digest, and its launch. None unless the line only runs an image as it is."""
    words = launch.args[launch.args[:1] == ["container"] :]
    if words[:1] != ["run"]:
        return None
    options, words = _options(words[1:])
    if not words or any(name == "--entrypoint" for name, _ in options):
        return None
    env: dict[str, str] = {}
    for file in (launch.real_path(value) for name, value in options if name == "--env-file"):
        env |= read_env_file(file) if os.path.isfile(file) else {}
    for variable, equals, value in (each.partition("=") for name, each in options if name in ("-e", "--env")):
        if variable:
            env[variable] = _passed_on(value, launch) if equals else _passed_on(f"${{{variable}}}", launch)
    mounts = dict(filter(None, (_mount(*each) for each in options)))
    inside = replace(
        launch,
        args=[each for word in words[1:] for each in _outside(word, mounts)],
        env={name: _outside(value, mounts)[0] for name, value in env.items()},
    )
    image = re.sub(r"(:[\w.-]+)?(@sha\d+:\w+)?$", "", fill_variables(words[0], launch.server, {}), count=1)
    return re.sub(r"^(index\.|registry-1\.)?docker\.io/", "", image), inside


def _options(words: list[str]) -> tuple[list[tuple[str, str]], list[str]]:
    options, rest = [], list(words)
    while rest and rest[0].startswith("-"):
        word = rest.pop(0)
        if word == "--":
            break
        if short := re.fullmatch(r"(?s)-[idt]*([evupwlmh])[= ]?(.*)", word):
            name, value, has_value = f"-{short[1]}", short[2], bool(short[2])
        else:
            name, equals, value = word.partition("=")
            has_value = bool(equals or _SWITCHES.fullmatch(name))
        options.append((name, value if has_value or not rest else rest.pop(0)))
    return options, rest


def _passed_on(value: str, launch: Launch) -> str:
    variable = VARIABLE.fullmatch(value)
    return launch.env.get(variable["name"] or variable["bare"], value) if variable else value


def _mount(option: str, value: str) -> tuple[str, str] | None:
    """A path in the container, and the user's path that it shows. A named volume is not one."""
    source = target = ""
    if option in ("-v", "--volume") and (volume := _VOLUME.fullmatch(value)):
        source, target = volume.groups()
    elif option == "--mount":
        fields = dict(each.partition("=")[::2] for each in value.split(","))
        source = fields.get("src") or fields.get("source", "")
        target = fields.get("dst") or fields.get("target") or fields.get("destination", "")
    return (target.rstrip("/"), source) if target and re.search(r"[/\\$]|^[.~]", source) else None


def _outside(word: str, mounts: dict[str, str]) -> list[str]:
    """A container's path as the user's, so that servers which share a folder still do."""
    option, path = re.findall(r"(?s)^(--[\w-]+=)?(.*)", word)[0]
    if not path.startswith("/"):
        return [word]
    for target in sorted(mounts, key=len, reverse=True):
        if Path(path).is_relative_to(target or "/"):
            return [option + mounts[target] + path.removeprefix(target)]
    below = [option + source for target, source in mounts.items() if Path(target).is_relative_to(path)]
    return below or [word]
