"""A tool's schema as a tree of slots to fill. Any schema gives one, however recursive, huge or wrong."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from leakset.calls.slot_kinds import Kind, kind_of
from leakset.calls.sql.rows import value_of
from leakset_base.calls.call import ToolInfo
from leakset_base.calls.probes import TableInfo
from leakset_base.calls.templates import literal
from leakset_base.documents.reading import value_at
from leakset_base.text import stems
from leakset_guard.policy.signatures import referred_to

_DEEPEST, _MOST_SLOTS, _MOST_OPTIONAL, _MOST_ALTERNATIVES = 8, 400, 60, 3
_JSON = re.compile(r"(?i)\bjson (string|object)\b(?! array)")


@dataclass(frozen=True)
class Slot:
    """An argument, or a part of one, that holds a single value."""

    tool: str
    path: tuple[str | int, ...]
    name: str
    kind: Kind
    is_required: bool
    has_required_holder: bool
    """Whether the object that it is a part of is in every call."""
    is_typed: bool
    schema: dict[str, Any] = field(compare=False)

    def __str__(self) -> str:
        return ".".join(each for each in self.path if isinstance(each, str))

    @property
    def wants_folder(self) -> bool:
        """Whether a path in it is likelier to be a folder's than a file's."""
        about = stems(self.tool.rpartition(".")[2])
        is_said = "repo" in self.name.lower() or not {"list", "dir", "directory", "folder"}.isdisjoint(about)
        return self.kind == "folder" or is_said

    @property
    def holds_json(self) -> bool:
        is_free = self.kind in ("text", "query", "id", "unknown")
        return is_free and bool(_JSON.search(str(self.schema.get("description"))[:60]))

    def within(self, args: Any) -> Any:
        """Its value in some arguments, or None."""
        return value_at(args, *self.path)


@dataclass(frozen=True)
class _Group:
    """An object or a list."""

    parts: "dict[str | int, Slot | _Group]"
    required: list[str | int]
    is_list: bool


Pick = Callable[[Slot], Any]


def resolved(schema: Any, root: dict[str, Any], alternative: int = 0) -> tuple[dict[str, Any], int]:
    """A schema with its references followed and one of its alternatives taken, and how many it had."""
    most = 1
    for _ in range(12):
        if not isinstance(schema, dict):
            break
        key = next((key for key in ("$ref", "allOf", "anyOf", "oneOf") if key in schema), None)
        if key is None:
            return schema, most
        rest = {name: value for name, value in schema.items() if name != key}
        given = schema[key] if isinstance(schema[key], list) else []
        parts = [each for each in given if isinstance(each, dict) and each.get("type") != "null"]
        if key == "$ref":
            parts = [referred_to(str(schema[key]), root)]
        elif key == "allOf":
            parts = [referred_to(str(each["$ref"]), root) if "$ref" in each else each for each in parts]
        else:
            most, parts = max(most, len(parts)), parts[: alternative + 1][-1:]
        schema = _merged([*parts, rest])
    return {}, most


def _merged(parts: list[dict[str, Any]]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for key, value in (pair for each in parts for pair in each.items()):
        is_joined = key in ("properties", "required") and type(merged.get(key)) is type(value)
        if is_joined and isinstance(value, dict | list):
            value = merged[key] | value if isinstance(value, dict) else merged[key] + value
        merged[key] = value
    return merged


class Form:
    def __init__(self, tool: ToolInfo, alternative: int = 0) -> None:
        self.tool, self._alternative, self.alternatives = tool, alternative, 1
        self.slots: list[Slot] = []
        self.is_cut = False
        """Whether the schema is too deep or too large for every part of it to have a slot."""
        self._optional = self._nodes = 0
        root = self._node({**tool.schema, "type": "object"}, (), "", True, True)
        self._root = root if isinstance(root, _Group) else _Group({}, [], False)

    def _node(
        self, given: Any, path: tuple[str | int, ...], name: str, is_required: bool, is_held: bool
    ) -> Slot | _Group:
        schema, alternatives = resolved(given, self.tool.schema, self._alternative)
        self.alternatives = min(max(self.alternatives, alternatives), _MOST_ALTERNATIVES)
        form = schema.get(
            "type", "object" if "properties" in schema else "array" if "items" in schema else ""
        )
        form = next((each for each in form if each != "null"), "") if isinstance(form, list) else form
        if form not in ("object", "array") or "const" in schema or "enum" in schema:
            kind = kind_of(name, schema, str(form), self.tool.name.rpartition(".")[2], self.tool.description)
            self.slots.append(
                Slot(self.tool.name, path, name, kind, is_required, is_held, bool(form), schema)
            )
            self._optional += not is_required
            return self.slots[-1]
        children, required = _items(schema) if form == "array" else _properties(schema, bool(path))
        parts: dict[str | int, Slot | _Group] = {}
        for key in sorted(children, key=lambda key: key not in required):
            is_needed = is_required and key in required
            is_full = len(self.slots) >= _MOST_SLOTS or (
                key not in required and self._optional >= _MOST_OPTIONAL
            )
            self._nodes += 1
            if is_full or len(path) >= _DEEPEST or self._nodes > 4 * _MOST_SLOTS:
                self.is_cut = True
            else:
                own, held = (key, is_required) if isinstance(key, str) else (name, is_held)
                parts[key] = self._node(children[key], (*path, key), own, is_needed, held)
        return _Group(parts, [key for key in required if key in parts], form == "array")

    def args(self, pick: Pick) -> dict[str, Any]:
        """Those that are required."""
        return dict(_default(self._root, pick))

    def put(self, args: Any, slot: Slot, value: Any, pick: Pick) -> dict[str, Any]:
        """A copy of the arguments with one slot set, and with whatever that makes required."""
        return dict(_put(self._root, args, slot.path, value, pick))


def _items(schema: dict[str, Any]) -> tuple[dict[str | int, Any], list[str | int]]:
    items, fewest = schema.get("prefixItems", schema.get("items")), schema.get("minItems")
    if not isinstance(items, list):
        items = [items] * (min(max(fewest, 1), 8) if type(fewest) is int else 1)
    return dict(enumerate(items)), list(range(len(items)))


def _properties(schema: dict[str, Any], is_inner: bool) -> tuple[dict[str | int, Any], list[str | int]]:
    properties, required = schema.get("properties"), schema.get("required")
    properties = properties if isinstance(properties, dict) else {}
    names = [each for each in required if isinstance(each, str)] if isinstance(required, list) else []
    more = schema.get("additionalProperties", is_inner or "properties" not in schema)
    children = {**dict.fromkeys(names), **properties} or ({"text": more} if more is not False else {})
    return {literal(key): each for key, each in children.items()}, list(dict.fromkeys(map(literal, names)))


def _default(node: Slot | _Group, pick: Pick) -> Any:
    if isinstance(node, Slot):
        return pick(node)
    values = {key: _default(node.parts[key], pick) for key in node.required}
    return list(values.values()) if node.is_list else values


def _put(node: Slot | _Group, old: Any, path: tuple[str | int, ...], value: Any, pick: Pick) -> Any:
    if isinstance(node, Slot):
        return value
    is_usable = (
        isinstance(old, list) and len(old) >= len(node.parts) if node.is_list else isinstance(old, dict)
    )
    new = (old if is_usable else _default(node, pick)).copy()
    key = path[0]
    new[key] = _put(node.parts[key], new[key] if node.is_list else new.get(key), path[1:], value, pick)
    return new


def for_table(form: Form, table: TableInfo) -> Form | None:
    """For a tool that takes a table's name and any object: that table, with its columns as the object's keys."""
    named = [each.name for each in form.slots if each.kind == "table" and len(each.path) == 1]
    free = [each for each in form.slots if each.path[1:] in (("text",), (0, "text")) and not each.is_required]
    if not (named and free and table.row):
        return None
    columns = {
        name: {"type": "string"} if (value := value_of(sql)) is None else {"const": value}
        for name, sql in table.row
    }
    row: dict[str, Any] = {"properties": columns, "required": list(columns)}
    [key, *inner], schema = free[0].path, form.tool.schema
    changed = {named[0]: {"const": table.name}, key: {"items": row} if len(inner) > 1 else row}
    required = [each.path[0] for each in form.slots if each.is_required]
    whole = _merged([schema, {"properties": changed}]) | {"required": [*required, *changed]}
    return Form(form.tool._replace(schema=whole))


def forms_of(tool: ToolInfo) -> Iterator[Form]:
    """One for each of the first few alternatives that the schema has."""
    yield (first := Form(tool))
    yield from (Form(tool, number) for number in range(1, first.alternatives))
