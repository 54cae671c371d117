"""What keeps Codex from running the hook."""

import base64
import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path

from leakset_base.documents.reading import Document, nested, parse_toml, read_toml, value_at
from leakset_base.errors import InputError
from leakset_guard.hooks.settings.entries import HookEntry, settings_in
from leakset_guard.hooks.settings.layouts import HookLayout
from leakset_guard.hooks.settings.obstacles import layers as machine
from leakset_guard.hooks.settings.obstacles.layers import (
    OFF,
    last,
    managed_preferences,
    up_to_repository,
)
from leakset_guard.hooks.settings.obstacles.rejections import rejections


def obstacles(layout: HookLayout, settings: Document, entries: list[HookEntry]) -> Iterator[str]:
    yield from rejections(layout, settings)
    plain = list(_under(layout, settings, entries, []))
    yield from plain
    for profile in sorted(layout.user_file.parent.glob("*.config.toml")):
        name = profile.name.removesuffix(".config.toml")
        found = _under(layout, settings, entries, _files(profile))
        yield from (f"with --profile {name}, {each}" for each in found if each not in plain)


def _under(
    layout: HookLayout, settings: Document, entries: list[HookEntry], profile: list[Document]
) -> Iterator[str]:
    path, system = Path(settings.source), machine.ROOT / "etc/codex"
    own, project, managed = _layers(layout, profile)
    required = _files(system / "requirements.toml")
    required += [*fetched(layout, "requirements_toml"), *_of_device("requirements_toml")]

    names = ("hooks", "codex_hooks")
    switches = [
        last(required, table, name) for table in ("features", "feature_requirements") for name in names
    ]
    switches += [last(own + project + managed, "features", name) for name in names]
    is_on, place = next((each for each in switches if each[0] is not None), (True, ""))
    yield from [f"{place}: {OFF}"] if is_on is False else ()
    if path.parent == system:
        return
    only_managed, place = last(required, "allow_managed_hooks_only")
    yield from [f"{place}: {OFF}"] if only_managed else ()
    if path.resolve() != layout.user_file.resolve() and not _is_trusted(path.parent.parent, own):
        yield f"Codex reads {path} only in a project that you trust; start it there, and say so"
    yield from unapproved(path, entries, own)


def layers_here(layout: HookLayout) -> list[Document]:
    """The settings that it loads in the current folder, with no profile."""
    return [each for layers in _layers(layout, []) for each in layers]


def _layers(layout: HookLayout, profile: list[Document]) -> tuple[list[Document], ...]:
    """The user's with the defaults below them, the project's, and the managed ones."""
    system, user_config = machine.ROOT / "etc/codex", layout.user_file.with_name("config.toml")
    own = [*_files(system / "config.toml"), *fetched(layout, "config_toml"), *_files(user_config), *profile]
    folders = [each for each in up_to_repository() if _is_trusted(each, own)]
    project = _files(*(each / ".codex/config.toml" for each in folders))
    return own, project, [*_files(system / "managed_config.toml"), *_of_device("config_toml")]


def unapproved(path: Path, entries: list[HookEntry], layers: list[Document]) -> Iterator[str]:
    untrusted = []
    for entry in entries:
        keys = [state_key(each, entry) for each in (path, path.parent.resolve() / path.name)]
        states = [each for each in layers if any(value_at(each.data, "hooks", "state", key) for key in keys)]
        if any(last(states, "hooks", "state", key, "enabled")[0] is False for key in keys):
            yield f"{states[-1].source}: turns the hook for {entry.event} off; turn it on under /hooks in Codex"
        if trusted_hash(entry) not in [
            last(states, "hooks", "state", key, "trusted_hash")[0] for key in keys
        ]:
            untrusted.append(entry.event)
    if untrusted:
        yield f"Codex skips a hook until you trust it: start Codex, type /hooks, and trust {' and '.join(untrusted)}"


def _is_trusted(folder: Path, layers: list[Document]) -> bool:
    """Trust in a folder above the repository does not count."""
    places = (folder, up_to_repository(folder)[0])
    levels = (last(layers, "projects", str(each), "trust_level")[0] for each in places)
    return next(filter(None, levels), None) == "trusted"


def _files(*paths: Path) -> list[Document]:
    return [read_toml(each) for each in paths if each.exists()]


def fetched(layout: HookLayout, kind: str) -> list[Document]:
    """The organisation's, as last fetched. It lists the one that wins first."""
    cache = settings_in(layout.user_file.with_name("cloud-config-bundle-cache.json"))
    texts = [value for path, value in nested(cache.data) if kind in path and path[-1] == "contents"]
    return [parse_toml(str(each), f"{cache.source} ({kind})") for each in reversed(texts)]


def _of_device(kind: str) -> list[Document]:
    found = []
    for preferences in managed_preferences("com.openai.codex"):
        place = f"{preferences.source} ({kind}_base64)"
        try:
            text = base64.b64decode(str(value_at(preferences.data, f"{kind}_base64") or "")).decode()
        except ValueError:
            raise InputError(f"{place}: may turn the hook off, and is not text in base64") from None
        found.append(parse_toml(text, place))
    return found


def _event(entry: HookEntry) -> str:
    return re.sub(r"(?<=.)(?=[A-Z])", "_", entry.event).lower()


def state_key(path: Path, entry: HookEntry) -> str:
    return f"{path}:{_event(entry)}:{entry.path[2]}:{entry.path[4]}"


def trusted_hash(entry: HookEntry) -> str:
    """Codex's own, of an entry with its defaults filled in."""
    event = _event(entry)
    identity = {"event_name": event, "hooks": [{"async": False, "timeout": 600, **entry.fields}]}
    if entry.matcher is not None and event != "user_prompt_submit":
        identity["matcher"] = entry.matcher
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(text.encode('utf-8', 'replace')).hexdigest()}"
