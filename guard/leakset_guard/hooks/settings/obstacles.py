"""Why a client would not run a hook that is in its settings, or would not wait for it."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from leakset_base.documents.reading import Document, read_toml
from leakset_guard.hooks.run import SECONDS
from leakset_guard.hooks.settings.entries import Entry, entries_of, exact_text, settings_in
from leakset_guard.hooks.settings.json_text import has_extras
from leakset_guard.hooks.settings.layouts import Layout


def obstacles(layout: Layout, path: Path) -> list[str]:
    """For a client that is started in the current folder."""
    text, settings = exact_text(path), settings_in(path)
    entries = entries_of(layout, settings.data)
    found = [*_syntax(layout, path, text), *_gaps(layout, settings, entries)]
    return found + list(_OF_CLIENT[layout.name](layout, settings, entries))


def _syntax(layout: Layout, path: Path, text: str) -> Iterator[str]:
    has_comment, has_comma = has_extras(text)
    unread = {
        "a comment": has_comment and layout.name != "gemini",
        "a comma before a closing bracket": has_comma,
        "a byte order mark": text.startswith("\ufeff") and layout.name != "claude-code",
    }
    verb = "may not" if layout.name == "cursor" else "does not"
    for what in [what for what, is_there in unread.items() if is_there]:
        yield f"{path}: has {what}, so {layout.title} {verb} load the file; remove it"


def _gaps(layout: Layout, settings: Document, entries: list[Entry]) -> Iterator[str]:
    again = f"run 'leakset hook install {layout.name}' again"
    for event in layout.events:
        own = [each for each in entries if each.event == event]
        if not own:
            yield f"{settings.source}: has no hook for {event}; {again}"
        elif not any(each.covers_all for each in own):
            yield f"{settings.place(*own[0].path)}: its 'matcher' or 'if' leaves tools out; {again}"
    least = SECONDS * (1000 if layout.name == "gemini" else 1)
    for entry in entries:
        place, timeout = settings.place(*entry.path), entry.fields.get("timeout", least + 1)
        if not isinstance(timeout, int | float) or timeout <= least:
            yield f"{place}: {layout.title} may give up before the hook has answered; set 'timeout' above {least}"
        if entry.fields.get("async") or entry.fields.get("asyncRewake"):
            yield f"{place}: runs in the background, where it cannot block; {again}"
        if entry.fields.get("type", None if layout.has_groups else "command") != "command":
            yield f"{place}: its 'type' is not \"command\"; {again}"


def _at(data: Any, *keys: str) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def _json_files(*paths: Path) -> list[Document]:
    return [settings_in(each) for each in paths]


def _last(layers: list[Document], *keys: str) -> tuple[Any, str]:
    """A setting and its place, from the last file that has it."""
    values = [(_at(each.data, *keys), each.place(*keys)) for each in reversed(layers)]
    return next((each for each in values if each[0] is not None), (None, ""))


def _claude_code(layout: Layout, settings: Document, entries: list[Entry]) -> Iterator[str]:
    system = Path("/etc/claude-code")
    managed = _json_files(system / "managed-settings.json", *sorted(system.glob("managed-settings.d/*.json")))
    layers = _json_files(layout.user_file, *reversed(layout.files_in(Path.cwd())))
    layers += [] if settings.source in [each.source for each in layers] else [settings]
    is_managed = Path(settings.source).is_relative_to(system)
    switches = [_last(managed if is_managed else layers + managed, "disableAllHooks")]
    switches += [] if is_managed else [_last(managed, "allowManagedHooksOnly")]
    yield from (f"{place}: turns the hook off" for is_set, place in switches if is_set)


def _codex(layout: Layout, settings: Document, entries: list[Entry]) -> Iterator[str]:
    path, system = Path(settings.source), Path("/etc/codex")

    def toml_files(*paths: Path) -> list[Document]:
        return [read_toml(each) for each in paths if each.exists()]

    user_config = layout.user_file.with_name("config.toml")
    layers = toml_files(system / "config.toml", user_config)
    for key in settings.data.keys() - {"description", "hooks"}:
        yield f"{settings.place(key)}: Codex does not know this key, and so does not load the file"
    for key in ("hooks", "codex_hooks"):
        is_on, place = _last(layers + toml_files(Path.cwd() / ".codex/config.toml"), "features", key)
        yield from [f"{place}: turns the hook off"] if is_on is False else ()
    if path.parent == system:
        return
    only_managed, place = _last(toml_files(system / "requirements.toml"), "allow_managed_hooks_only")
    yield from [f"{place}: turns the hook off"] if only_managed else ()
    if path.resolve() != layout.user_file.resolve():
        levels = (_last(layers, "projects", str(each), "trust_level")[0] for each in path.parents)
        if next(filter(None, levels), None) != "trusted":
            yield f"Codex reads {path} only in a project that you trust; start it there, and say so"
    untrusted = []
    for entry in entries:
        event = re.sub(r"(?<=.)(?=[A-Z])", "_", entry.event).lower()
        keys = [
            f"{each}:{event}:{entry.path[2]}:{entry.path[4]}"
            for each in (path, path.parent.resolve() / path.name)
        ]
        state = next(filter(None, (_last(layers, "hooks", "state", key)[0] for key in keys)), None)
        if _at(state, "enabled") is False:
            yield f"{user_config}: turns the hook for {entry.event} off; turn it on under /hooks in Codex"
        untrusted += [] if _at(state, "trusted_hash") == _codex_hash(event, entry) else [entry.event]
    if untrusted:
        yield f"Codex skips a hook until you trust it: start Codex, type /hooks, and trust {' and '.join(untrusted)}"


def _codex_hash(event: str, entry: Entry) -> str:
    """Codex's own, of an entry with its defaults filled in."""
    identity = {"event_name": event, "hooks": [{"async": False, "timeout": 600, **entry.fields}]}
    if entry.matcher is not None and event != "user_prompt_submit":
        identity["matcher"] = entry.matcher
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(text.encode('utf-8', 'replace')).hexdigest()}"


def _gemini(layout: Layout, settings: Document, entries: list[Entry]) -> Iterator[str]:
    system = Path(os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or "/etc/gemini-cli/settings.json")
    files = (system.with_name("system-defaults.json"), layout.user_file, *layout.files_in(Path.cwd()), system)
    layers = _json_files(*files)
    layers += [] if Path(settings.source) in files else [settings]
    is_on, place = _last(layers, "hooksConfig", "enabled")
    yield from [f"{place}: turns the hook off"] if is_on is False else ()
    names = [each.fields.get("name") or each.command for each in entries]
    for layer in layers:
        disabled = _at(layer.data, "hooksConfig", "disabled")
        if isinstance(disabled, list) and any(name in disabled for name in names):
            yield f"{layer.place('hooksConfig', 'disabled')}: turns the hook off"
    if _last(layers, "security", "folderTrust", "enabled")[0] is not False and _gemini_distrusts(layout):
        yield f"Gemini CLI runs no hook in a folder that you do not trust, as {Path.cwd()}; see /permissions there"


def _gemini_distrusts(layout: Layout) -> bool:
    """The longest rule decides. About a folder with none, Gemini CLI asks before it does anything."""
    file = os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or layout.user_file.with_name(
        "trustedFolders.json"
    )
    rules = _json_files(Path(file))[0].data
    levels = [
        level
        for folder, level in sorted(rules.items(), key=lambda each: -len(each[0]))
        if Path.cwd().is_relative_to(
            (Path(folder).parent if level == "TRUST_PARENT" else Path(folder)).resolve()
        )
    ]
    return levels[:1] == ["DO_NOT_TRUST"]


def _cursor(layout: Layout, settings: Document, entries: list[Entry]) -> Iterator[str]:
    path = Path(settings.source)
    if settings.data.get("version") != 1:
        yield f'{settings.place("version")}: Cursor needs "version": 1'
    if path != layout.user_file and (path.is_symlink() or path.parent.is_symlink()):
        yield f"{path}: Cursor does not follow a link to a project's hooks; make it a file"
    for entry in [each for each in entries if each.event in ("beforeShellExecution", "beforeReadFile")]:
        if any(each.event == "preToolUse" for each in entries):
            yield f"{settings.place(*entry.path)}: decides a second time what preToolUse has decided; remove it"
    for entry in [each for each in entries if each.fields.get("failClosed") is not True]:
        yield f'{settings.place(*entry.path)}: without "failClosed": true, Cursor goes on when the hook fails'


_OF_CLIENT: dict[str, Callable[[Layout, Document, list[Entry]], Iterator[str]]] = {
    "claude-code": _claude_code,
    "codex": _codex,
    "gemini": _gemini,
    "cursor": _cursor,
}
