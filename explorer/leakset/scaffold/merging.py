"""Bring a world up to date with a new draft, and keep what its user has changed since the last one."""

import json
import tomllib
from collections.abc import Iterator
from typing import Any

import tomlkit

_TABLES = ("files", "documents", "databases", "env", "servers", "left_out", "outlets")
_LISTS = ("secrets", "expose", "setup", "calls", "replies")
_ABSENT = object()


def merged(users: str, last: str, new: str) -> tuple[str, list[str]]:
    """With the keys that both have changed, where the user's value stays. `last` is empty if it is not known."""
    if users == last:
        return new, []
    world, draft = tomlkit.parse(users), tomlkit.parse(new)
    world.pop("drafted", None)
    record = draft.pop("drafted")
    kept = list(_merge(world, tomllib.loads(last), draft, ()))
    # What is sent to a host belongs to the first outlet that matches it, and gets the first reply that does.
    outlets = world.get("outlets", {})
    for name in [name for name, each in outlets.items() if each.get("network") == "*"]:
        if name != list(outlets)[-1] and any("network" in each for each in outlets.values()):
            outlets[name] = outlets.pop(name)
    world["drafted"] = record
    return tomlkit.dumps(world), kept


def _merge(users: Any, last: dict[str, Any], new: Any, path: tuple[str, ...]) -> Iterator[str]:
    for key in dict.fromkeys([*new, *last]):
        if (*path, key) == ("drafted",):
            continue
        was, now = last.get(key, _ABSENT), _plain(new.get(key, _ABSENT))
        theirs = _plain(users.get(key, _ABSENT))
        if now in (was, theirs):
            continue
        has_parts = key in _TABLES if not path else path[0] == "servers" and isinstance(now, dict)
        if not path and key in _LISTS and theirs is not _ABSENT:
            _merge_items(key, users[key], last.get(key, []), new.get(key, []))
        elif has_parts and isinstance(theirs, dict):
            yield from _merge(users[key], last.get(key, {}), new.get(key, {}), (*path, key))
        elif now is _ABSENT and (theirs == was or path == ("servers",)):
            del users[key]
        elif theirs == was:
            users[key] = new[key]
        elif has_parts and not path:  # the user has removed the whole table
            users[key] = {name: new[key][name] for name in new.get(key, ()) if name not in last[key]}
        else:
            yield ".".join([*path, key])


def _merge_items(kind: str, users: Any, last: list[Any], new: Any) -> None:
    was, now = ({_name(kind, each): _plain(each) for each in items} for items in (last, new))
    for at in reversed(range(len(users))):
        name = _name(kind, users[at])
        if _plain(users[at]) == was.get(name) != now.get(name):
            del users[at], was[name]
    present = {_name(kind, each) for each in users}
    for item in [each for each in new if _name(kind, each) not in present | was.keys()]:
        fallbacks = (at for at, each in enumerate(users) if kind == "replies" and "path" not in each)
        users.insert(
            next(fallbacks, len(users)) if kind == "replies" and "path" in item else len(users), item
        )


def _name(kind: str, item: Any) -> str:
    item = _plain(item)
    if kind == "calls":
        return str(item.get("name") or item.get("tool"))
    return json.dumps([item.get(key) for key in ("host", "method", "path")] if kind == "replies" else item)


def _plain(value: Any) -> Any:
    return value.unwrap() if hasattr(value, "unwrap") else value
