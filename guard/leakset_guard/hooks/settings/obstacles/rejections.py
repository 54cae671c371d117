"""Why a client would not load a settings file. One wrong value of the user's costs it every hook in that file."""

from collections.abc import Iterator, Mapping
from functools import cache, reduce
from itertools import pairwise
from operator import or_
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from leakset_base.documents import jsonc
from leakset_base.documents.reading import Document, nested, read_toml
from leakset_guard.hooks.settings.entries import exact_text
from leakset_guard.hooks.settings.layouts import HookLayout

# Claude Code passes over a broken entry of any other event.
_GATES = ("PreToolUse", "PreSkillShellCommand", "PermissionRequest")
_CODEX_EVENTS = (
    "Interrupt PermissionRequest PostCompact PostModelRequest PostToolUse PreCompact PreModelRequest PreToolUse "
    "SessionEnd SessionStart Stop SubagentStart SubagentStop UserPromptSubmit"
).split()
_TYPES: dict[str, Any] = {
    "boolean": bool,
    "string": str,
    "number": float,
    "count": Annotated[int, Field(gt=0)],
    "list": list,
    "strings": list[str],
    "object": dict,
}


def rejections(layout: HookLayout, settings: Document) -> Iterator[str]:
    verb = "may not" if layout.name == "cursor" else "does not"
    so = f"so {layout.title} {verb} load the file"
    text = exact_text(Path(settings.source))
    unread = {
        "a comment": jsonc.comments(text) and layout.name != "gemini",
        "a comma before a closing bracket": jsonc.trailing_commas(text),
        "a byte order mark": text.startswith("\ufeff") and layout.name != "claude-code",
    }
    yield from (
        f"{settings.source}: has {what}, {so}; remove it" for what, is_there in unread.items() if is_there
    )
    if layout.name == "codex":
        for key in settings.data.keys() - {"description", "hooks"}:
            yield f"{settings.place(key)}: Codex does not know this key, and so does not load the file"
        yield from (f"{each}, {so}" for each in _wrong_values(settings, _codex()))
    if layout.name == "claude-code":
        yield from (f"{each}, {so}" for each in _wrong_values(settings, _claude_code()))
        for path, value in nested(settings.data):
            if path[-1] in _GATES and path[:-1] != ("hooks",) and isinstance(value, list) and value:
                yield f"{settings.place(*path)}: is not directly under 'hooks', {so}"


def _wrong_values(settings: Document, model: type[BaseModel]) -> Iterator[str]:
    try:
        model.model_validate(settings.data)
    except ValidationError as invalid:
        places = dict(nested(settings.data))
        for error in invalid.errors():
            path: tuple[str | int, ...] = ()
            for before, part in pairwise(("", *error["loc"])):  # it also names the branches of a union
                is_branch = isinstance(before, int) and places.get((*path, "type")) == part
                path = (*path, part) if (*path, part) in places and not is_branch else path
            problem = {
                "missing": f"has no '{error['loc'][-1]}'",
                "union_tag_not_found": "has no 'type'",
                "union_tag_invalid": "has an unknown 'type'",
                "model_type": "should be an object",
            }.get(error["type"], error["msg"].replace("Input should", "should"))
            yield f"{settings.place(*path)}: {problem}"


def _object(optional: Mapping[str, Any], **required: Any) -> Any:
    """Other keys may hold anything."""
    fields: dict[str, Any] = {
        f"key_{key}": (shape, Field(... if key in required else None, alias=key))
        for key, shape in {**optional, **required}.items()
    }
    return create_model("Object", __config__=ConfigDict(strict=True), **fields)


def _one_of(*words: str) -> Any:
    return Literal[words]


def _entries(*kinds: Any) -> Any:
    union: Any = reduce(or_, kinds)
    return list[Annotated[union, Field(discriminator="key_type")]]


@cache
def _claude_code() -> Any:
    table = read_toml(Path(__file__).with_name("claude_code.toml")).data
    shapes = {key: _TYPES[kind] for kind, keys in table["types"].items() for key in keys.split()}
    shapes |= {key: _one_of(*words) for key, words in table["choices"].items()}

    def inside(prefix: str) -> dict[str, Any]:
        below = [key.removeprefix(prefix).partition(".") for key in shapes if key.startswith(prefix)]
        return {
            key: _object(inside(f"{prefix}{key}.")) if dot else shapes[prefix + key] for key, dot, _ in below
        }

    common = {"timeout": Annotated[float, Field(gt=0)], "if": str, "statusMessage": str, "once": bool}
    failing = {**common, "onFailure": _one_of("continue", "block")}
    running = {"args": list[str], "shell": _one_of("bash", "powershell"), "async": bool, "asyncRewake": bool}
    entries = _entries(
        _object({**failing, **running}, type=_one_of("command"), command=str),
        _object(common, type=_one_of("prompt", "agent"), prompt=str),
        _object(failing, type=_one_of("http"), url=str),
        _object(failing, type=_one_of("mcp_tool"), server=str, tool=str),
    )
    group: Any = _object({"matcher": str}, hooks=entries)
    return _object(
        {
            **inside(""),
            "hooks": _object(dict.fromkeys(_GATES, list[group] | None)),
            "statusLine": _object({"padding": float}, type=_one_of("command"), command=str),
            "enabledPlugins": dict[str, bool | list[str]],
            "attribution": _object({"commit": str, "pr": str, "sessionUrl": bool}) | bool,
        }
    )


@cache
def _codex() -> Any:
    common = {
        "timeout": Annotated[int, Field(ge=0)] | None,
        "statusMessage": str | None,
        "onFailure": _one_of("continue", "block") | None,
    }
    entries = _entries(
        _object({**common, "async": bool}, type=_one_of("command"), command=str),
        _object(common, type=_one_of("mcp_tool"), server=str, tool=str),
        _object({}, type=_one_of("prompt", "agent")),
    )
    group: Any = _object({"matcher": str | None, "hooks": entries})
    return _object({"description": str | None, "hooks": _object(dict.fromkeys(_CODEX_EVENTS, list[group]))})
