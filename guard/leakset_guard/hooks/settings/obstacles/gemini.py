"""What keeps Gemini CLI from running the hook."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from leakset_base.documents.reading import Document, value_at
from leakset_guard.clients.server import read_env_file
from leakset_guard.hooks.settings.entries import HookEntry, settings_in
from leakset_guard.hooks.settings.layouts import HookLayout
from leakset_guard.hooks.settings.obstacles import layers as machine
from leakset_guard.hooks.settings.obstacles.layers import OFF, last, system_folder
from leakset_guard.hooks.settings.obstacles.rejections import rejections

_Variables = dict[str, tuple[str, str]]
"""The value of each, and where it is set."""
_NO = ("", "0", "false")


def obstacles(layout: HookLayout, settings: Document, entries: list[HookEntry]) -> Iterator[str]:
    yield from rejections(layout, settings)
    path = Path(settings.source)
    if path in system_files() and not is_roots(path):
        yield f"{path}: Gemini CLI reads it only if root alone can change it and the folders above it"
    layers = layers_here(layout) + [settings] * (path not in _files(layout))
    variables = variables_in(Path.cwd(), layout, layers)

    is_on, place = last(layers, "hooksConfig", "enabled")
    yield from [f"{place}: {OFF}"] if is_on is not None and _word(is_on, variables) in _NO else ()
    names = [each.fields.get("name") or each.command for each in entries]
    for layer in layers:
        disabled = value_at(layer.data, "hooksConfig", "disabled")
        if isinstance(disabled, list | str) and any(str(name) in disabled for name in names):
            yield f"{layer.place('hooksConfig', 'disabled')}: {OFF}"
    if place := container_place(layers, variables):
        yield f"{place}: puts Gemini CLI in a container, where it has neither the hook nor leakset"
    yield from distrust(Path.cwd(), layout, layers, variables)


def layers_here(layout: HookLayout) -> list[Document]:
    """The settings that it loads in the current folder."""
    return [settings_in(each) for each in _files(layout) if each not in system_files() or is_roots(each)]


def _files(layout: HookLayout) -> list[Path]:
    defaults, system = system_files()
    return [defaults, layout.user_file, *layout.files_in(Path.cwd()), system]


def system_files() -> tuple[Path, Path]:
    """The settings that all others win over, and those that win over all others."""
    usual = system_folder("gemini") / "settings.json"
    system = Path(os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or usual)
    defaults = os.environ.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or system.with_name("system-defaults.json")
    return Path(defaults), system


def is_roots(path: Path) -> bool:
    places = [path.resolve(), *path.resolve().parents, *path.absolute().parents] if path.exists() else []
    return all(each.stat().st_uid == 0 and not each.stat().st_mode & 0o022 for each in places)


def variables_in(project: Path, layout: HookLayout, layers: list[Document]) -> _Variables:
    """Those of the first `.env` file on the way up, under those of the environment."""
    home = layout.user_file.parent.parent
    ignores_local = _word(last(layers, "advanced", "ignoreLocalEnv")[0], {}) == "true"
    files = [
        folder / name
        for folder in [project, *project.parents, home]
        for name in (".gemini/.env", ".env")
        if not (ignores_local and name == ".env" and folder != home)
    ]
    file = next((each for each in files if each.exists()), None)
    loaded = read_env_file(file) if file and file.is_file() else {}
    excluded = last(layers, "advanced", "excludedEnvVars")[0]
    excluded = excluded if isinstance(excluded, list) and ".gemini" not in str(file) else ()
    return {
        **{name: (value, f"{file}: {name}") for name, value in loaded.items() if name not in excluded},
        **{name: (value, f"the variable {name}") for name, value in os.environ.items()},
    }


def _word(value: Any, variables: _Variables) -> str:
    """A setting as text, with `$NAME`, `${NAME}` and `${NAME:-DEFAULT}` filled in."""

    def filled(part: re.Match[str]) -> str:
        found = variables.get(part[1] or part[2], (part[0] if part[3] is None else "", ""))[0]
        return found or part[3] or ""

    text = "" if value is None else str(value)
    return re.sub(r"\$(?:(\w+)|\{([^}]+?)(?::-([^}]*))?\})", filled, text).strip().lower()


def container_place(layers: list[Document], variables: _Variables) -> str:
    """The place that asks for one. The sandbox of macOS is none."""
    value, place = variables.get("GEMINI_SANDBOX", ("", ""))
    if not value.strip():
        value, place = last(layers, "tools", "sandbox")
    if isinstance(value, dict):
        is_on = _word(last(layers, "tools", "sandbox", "enabled")[0], variables) not in _NO
        value = is_on and (last(layers, "tools", "sandbox", "command")[0] or True)
    native = ("sandbox-exec", *(("1", "true") if machine.IS_MAC else ()))
    is_inside = variables.get("SANDBOX", ("", ""))[0]
    return "" if is_inside or _word(value, variables) in (*_NO, *native) else place


def distrust(
    project: Path, layout: HookLayout, layers: list[Document], variables: _Variables
) -> Iterator[str]:
    """The longest rule decides. About a folder with none, Gemini CLI asks before it does anything."""
    for name, distrusting in [("GEMINI_RESTRICTED_MODE", "true"), ("GEMINI_CLI_TRUST_WORKSPACE", "false")]:
        value, place = variables.get(name, ("", ""))
        if value == distrusting:
            yield f"{place}: makes Gemini CLI trust no folder, and so run no hook"
    in_project = {*layout.files_in(project)} - {layout.user_file}
    outside = [each for each in layers if Path(each.source) not in in_project]
    is_lifted = _word(last(outside, "security", "folderTrust", "enabled")[0], variables) == "false"
    if is_lifted or os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") == "true":
        return
    usual = layout.user_file.with_name("trustedFolders.json")
    rules = settings_in(Path(os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or usual)).data
    levels = []
    for folder in sorted(rules, key=len, reverse=True):
        covered = Path(folder).parent if rules[folder] == "TRUST_PARENT" else Path(folder)
        if project.is_relative_to(covered.resolve()):
            levels.append(rules[folder])
    if levels[:1] == ["DO_NOT_TRUST"]:
        yield f"Gemini CLI runs no hook in a folder that you do not trust, as {project}; see /permissions there"
