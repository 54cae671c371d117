"""A saved answer to `tools/list`, which stands in for a server that cannot run."""

from pathlib import Path
from typing import Any

from leakset_base.calls.call import ToolInfo, is_marked_read_only
from leakset_base.documents.json_file import read_json
from leakset_base.documents.reading import Document
from leakset_base.documents.toml_lines import KeyPath

_SCHEMA_KEYS = ("inputSchema", "input_schema")  # the Python SDK dumps the second


def read_declared(server: str, path: Path) -> tuple[ToolInfo, ...]:
    """The file holds the JSON-RPC response, its result, or the bare list."""
    document = read_json(path, unique_keys=True)
    key, listed = _list_in(document)
    tools: dict[str, ToolInfo] = {}
    for index, each in enumerate(listed):
        tool = _tool(server, each, document, (*key, index))
        if tools.setdefault(tool.name, tool) != tool:
            raise document.error(
                (*key, index), f"'{each['name']}' is listed twice, and differently; keep one"
            )
    return tuple(tools.values())


def _list_in(document: Document) -> tuple[KeyPath, list[Any]]:
    key: KeyPath = ()
    value = document.data
    if isinstance(value, dict) and value.get("error"):
        raise document.error(("error",), "the server refused to list its tools; save an answer that has them")
    if isinstance(value, dict) and "result" in value:
        key, value = ("result",), value["result"]
    if isinstance(value, dict) and "tools" in value:
        for cursor in ("nextCursor", "next_cursor"):
            if value.get(cursor) is not None:
                fix = "add the tools of the later pages, and remove this key"
                raise document.error((*key, cursor), f"this is only one page of the list; {fix}")
        key, value = (*key, "tools"), value["tools"]
    if not isinstance(value, list):
        raise document.error(
            key, 'should be an answer to tools/list, such as {"tools": [{"name": "search"}]}'
        )
    if not value:
        raise document.error(key, "lists no tools")
    return key, value


def _tool(server: str, raw: Any, document: Document, key: KeyPath) -> ToolInfo:
    name = raw.get("name") if isinstance(raw, dict) else None
    if not (isinstance(name, str) and name):
        raise document.error(key, 'should be a tool with a name, such as {"name": "search"}')
    if name != name.strip() or not name.isprintable():
        raise document.error((*key, "name"), f"{name!r} has a stray space or a hidden character; remove it")
    description = raw.get("description") or ""
    if not isinstance(description, str):
        raise document.error((*key, "description"), "should be text")
    where = next((each for each in _SCHEMA_KEYS if each in raw), _SCHEMA_KEYS[0])
    if where not in raw and "parameters" in raw:
        raise document.error((*key, "parameters"), f"is not MCP's name for a schema; call it {where}")
    schema = raw.get(where) or {}
    if not isinstance(schema, dict):
        raise document.error((*key, where), "should be a JSON Schema: an object")
    return ToolInfo(
        f"{server}.{name}",
        description,
        {**schema, "type": "object"},
        is_declared=True,
        is_read_only=is_marked_read_only(raw),
    )
