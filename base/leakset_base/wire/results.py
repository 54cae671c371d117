"""The text that an agent can read in a server's answer.

A field is left out only if it is named here, so one that a later revision adds is read.
"""

import json
from collections.abc import Callable
from typing import Any

_PAYLOADS = ("text", "blob", "data", "uri")
_KINDS = ("text", "image", "audio", "resource", "resource_link")
# Meant for the client. Some clients show them to the model all the same, but as a rule they hold
# times and trace ids, which would spoil a result that the next call takes as its argument.
_LABELS = ("_meta", "annotations", "mimeType", "size", "isError", "resultType")
_LONGEST_WRAPPER = 16


def text_of(result: dict[str, Any], shows_secret: Callable[[str], bool]) -> str:
    labels: list[Any] = []
    blocks, structured = result["content"], result.get("structuredContent")
    texts = [text for block in blocks for text in _parts(block, labels)]
    if structured is not None and not _repeats(structured, blocks, labels):
        texts.append(json.dumps(structured, ensure_ascii=False))
    texts += _rest(result, ("content", "structuredContent"), labels)
    return "\n".join([*texts, *filter(shows_secret, map(as_text, labels))])


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _parts(block: dict[str, Any], labels: list[Any]) -> list[str]:
    if block.get("type", "text") not in _KINDS:
        return [as_text(block)]
    if isinstance(block.get("resource"), dict):
        return [*_parts(block["resource"], labels), *_rest(block, ("type", "resource"), labels)]
    payloads = [as_text(block[key]) for key in _PAYLOADS if block.get(key) is not None]
    return [*payloads, *_rest(block, ("type", *_PAYLOADS), labels)]


def _rest(fields: dict[str, Any], taken: tuple[str, ...], labels: list[Any]) -> list[str]:
    rest = {key: value for key, value in fields.items() if key not in taken and value is not None}
    labels += [value for key, value in rest.items() if key in _LABELS and not isinstance(value, bool)]
    return [f"{key}: {as_text(value)}" for key, value in rest.items() if key not in _LABELS]


def _repeats(structured: Any, blocks: list[dict[str, Any]], labels: list[Any]) -> bool:
    """Whether the blocks are this very value, which SDKs put under a key such as `result`."""
    if not blocks:
        return False
    values = [structured]
    if isinstance(structured, dict) and len(structured) == 1:
        [(key, inner)] = structured.items()
        if len(key) <= _LONGEST_WRAPPER:
            values.append(inner)
            labels.append(key)
    return any(
        len(items) == len(blocks) and all(map(_is_written_in, items, blocks))
        for value in values
        for items in ([value], value if isinstance(value, list) else [])
    )


def _is_written_in(value: Any, block: dict[str, Any]) -> bool:
    try:
        return value in (block, block.get("text")) or bool(json.loads(block["text"]) == value)
    except (KeyError, TypeError, ValueError, RecursionError):
        return False
