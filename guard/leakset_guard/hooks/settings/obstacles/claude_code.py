"""What keeps Claude Code from running the hook."""

import os
from collections.abc import Iterator
from pathlib import Path

from leakset_base.documents.reading import Document
from leakset_base.errors import InputError
from leakset_guard.hooks.settings.entries import HookEntry, settings_in
from leakset_guard.hooks.settings.layouts import HookLayout
from leakset_guard.hooks.settings.obstacles.layers import (
    OFF,
    last,
    managed_preferences,
    system_folder,
    up_to_repository,
)
from leakset_guard.hooks.settings.obstacles.rejections import rejections


def obstacles(layout: HookLayout, settings: Document, entries: list[HookEntry]) -> Iterator[str]:
    path, sources = Path(settings.source), _managed(layout)
    # Which source counts depends on the account, so a switch in any of them does.
    for layers in sources:
        is_set, place = last(layers, "disableAllHooks")
        yield from [f"{place}: {OFF}"] if is_set is True else ()
    if path.is_relative_to(system_folder("claude-code")):
        return
    yield from rejections(layout, settings)
    for layers in sources:
        yield from (f"{place}: {OFF}" for place in _locks(layers))
    managed = [each for layers in sources for each in layers]
    user, shared, local = _own_layers(layout)
    given = [] if settings.source in [each.source for each in user + shared + local] else [settings]
    # A project's shared file can turn hooks off, and not on.
    shared = [each for each in shared if each.data.get("disableAllHooks")]
    is_set, place = last(user + shared + local + given, "disableAllHooks")
    if is_set is True and last(managed, "disableAllHooks")[0] is not False:
        yield f"{place}: {OFF}"

    # The `env` of a project's files cannot set these.
    trusted = [_global_config(layout), *user, *given, *managed]
    modes = {"CLAUDE_CODE_SAFE_MODE": trusted, "CLAUDE_CODE_SIMPLE": trusted, "CLAUDE_CODE_RESTRICTED": []}
    if path == layout.user_file:
        modes["CLAUDE_CODE_USE_COWORK_PLUGINS"] = trusted  # which reads another file in its place
        folder, place = _variable("CLAUDE_CONFIG_DIR", trusted)
        if folder and Path(folder).resolve() != path.parent.resolve():
            yield f"{place}: makes Claude Code read the settings of another folder"
    for name, layers in modes.items():
        value, place = _variable(name, layers)
        yield from [f"{place}: {OFF}"] if value.strip().lower() in ("1", "true", "yes", "on") else ()


def shell_prefix(layout: HookLayout) -> tuple[str, str]:
    """The program that Claude Code hands each hook's command to, if any, and where that is set."""
    return _variable("CLAUDE_CODE_SHELL_PREFIX", [_global_config(layout), *layers_here(layout)])


def layers_here(layout: HookLayout) -> list[Document]:
    """The settings that it loads in the current folder."""
    return [each for layers in [*_own_layers(layout), *_managed(layout)] for each in layers]


def _locks(managed: list[Document]) -> Iterator[str]:
    """Claude Code takes a value that it cannot read for the strictest."""
    value, place = last(managed, "allowManagedHooksOnly")
    if value is not None and value is not False and value != "false":
        yield place
    for layer in managed:
        value, place = last([layer], "strictPluginOnlyCustomization")
        if "hooks" in value if isinstance(value, list) else value not in (None, False, "false"):
            yield place


def _variable(name: str, layers: list[Document]) -> tuple[str, str]:
    value, place = last(layers, "env", name)
    return (os.environ.get(name, ""), f"the variable {name}") if value is None else (str(value), place)


def _global_config(layout: HookLayout) -> Document:
    folder = layout.user_file.parent if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()
    return settings_in(folder / ".claude.json")


def _own_layers(layout: HookLayout) -> tuple[list[Document], list[Document], list[Document]]:
    """The user's, the project's shared one, and its local ones."""
    local, shared = layout.files_in(Path.cwd())
    at_top = layout.files_in(up_to_repository()[0])[0]
    return _loaded(layout, layout.user_file), _loaded(layout, shared), _loaded(layout, at_top, local)


def _loaded(layout: HookLayout, *paths: Path) -> list[Document]:
    """Without the files that Claude Code passes over."""
    found = []
    for path in paths:
        try:
            settings = settings_in(path)
        except InputError:
            continue
        found += [] if any(rejections(layout, settings)) else [settings]
    return found


def _managed(layout: HookLayout) -> list[list[Document]]:
    """The layers of each source: the machine's files, a device profile, and the organisation's as last fetched."""
    folder = system_folder("claude-code")
    files = [folder / "managed-settings.json", *sorted(folder.glob("managed-settings.d/[!.]*.json"))]
    return [
        [settings_in(each) for each in files],
        *([each] for each in managed_preferences("com.anthropic.claudecode")),
        [settings_in(layout.user_file.with_name("remote-settings.json"))],
    ]
