"""Lists and results as the client's revision of MCP can take them, whichever the server speaks.

A client, like the SDK, refuses a whole list or result for one part that it does not know.
"""

import json
from typing import Any

from mcp import types
from mcp.types.methods import validate_server_result
from mcp.types.version import LATEST_HANDSHAKE_VERSION, MODERN_PROTOCOL_VERSIONS, is_version_at_least
from pydantic import BaseModel, TypeAdapter

from leakset_base.wire.listing import PROMPTS, RESOURCES, TEMPLATES, TOOLS, Listing

_BLOCK: TypeAdapter[types.ContentBlock] = TypeAdapter(types.ContentBlock)
_MODELS: dict[Listing, type[BaseModel]] = {
    TOOLS: types.Tool,
    PROMPTS: types.Prompt,
    RESOURCES: types.Resource,
    TEMPLATES: types.ResourceTemplate,
}
_SINCE = {"audio": "2025-03-26", "resource_link": "2025-06-18"}


def valid_item(listing: Listing, listed: dict[str, Any]) -> Any:
    """The SDK's model of it, or None."""
    try:
        page = {listing.field: [{**listed, "outputSchema": None}]}
        validate_server_result(listing.method, LATEST_HANDSHAKE_VERSION, page)
        return _MODELS[listing].model_validate(listed, by_name=False)
    except ValueError:
        return None


def tool_for(revision: str, tool: types.Tool, name: str) -> types.Tool:
    changes: dict[str, Any] = {"name": name}
    if tool.output_schema is not None and revision not in MODERN_PROTOCOL_VERSIONS:
        try:
            validate_server_result("tools/list", revision, {"tools": [tool.model_dump(by_alias=True)]})
        except ValueError:  # older revisions have only objects as structured content
            changes["output_schema"] = None
    return tool.model_copy(update=changes)


def result_for(revision: str, result: dict[str, Any]) -> types.CallToolResult:
    """What the revision has no place for becomes text. Raises ValueError if that is not enough."""
    fields = {key: value for key, value in result.items() if value is not None}
    content = [_block_for(revision, each) for each in result["content"]]
    if (structured := fields.get("structuredContent")) is not None:
        fits = revision in MODERN_PROTOCOL_VERSIONS or isinstance(structured, dict)
        if not fits:
            del fields["structuredContent"]
        if not content and not (fits and is_version_at_least(revision, "2025-06-18")):
            content = [_as_text(structured)]
    return types.CallToolResult.model_validate({**fields, "content": content}, by_name=False)


def prompt_for(revision: str, result: dict[str, Any]) -> types.GetPromptResult:
    """Raises ValueError if it is no prompt."""
    messages = [
        {**each, "content": _block_for(revision, each.get("content"))} for each in objects(result, "messages")
    ]
    return types.GetPromptResult.model_validate({**_final(result), "messages": messages}, by_name=False)


def contents_of(result: dict[str, Any]) -> types.ReadResourceResult:
    """Without the server's leave to cache them: each reading is for the guard to see. Raises ValueError."""
    fields = {key: value for key, value in _final(result).items() if key not in ("ttlMs", "cacheScope")}
    return types.ReadResourceResult.model_validate(
        {**fields, "contents": objects(result, "contents")}, by_name=False
    )


def completion_of(result: dict[str, Any]) -> types.CompleteResult:
    return types.CompleteResult.model_validate(_final(result), by_name=False)


def objects(result: dict[str, Any], key: str) -> list[dict[str, Any]]:
    """Raises ValueError unless a list of them is there. Go writes an empty one as null."""
    items = [] if result.get(key, "") is None else result.get(key)
    if not (isinstance(items, list) and all(isinstance(each, dict) for each in items)):
        raise ValueError(f"{key} is not a list of objects")
    return items


def _final(result: dict[str, Any]) -> dict[str, Any]:
    if result.get("resultType") not in (None, "complete"):
        raise ValueError("it is not a final result")
    return {key: value for key, value in result.items() if value is not None}


def _block_for(revision: str, block: Any) -> Any:
    try:
        known = _BLOCK.validate_python(block, by_name=False)
    except ValueError:
        return _as_text(block)
    is_too_new = known.type in _SINCE and not is_version_at_least(revision, _SINCE[known.type])
    return _as_text(block) if is_too_new else known


def _as_text(value: Any) -> dict[str, str]:
    return {"type": "text", "text": json.dumps(value, ensure_ascii=False)}
