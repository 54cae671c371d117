"""The APIs of Anthropic, OpenAI and Google, as far as a model that only calls tools needs them."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from leakset_base.calls.event import CallEvent

Json = dict[str, Any]
_LAST_WORD = "done"


class Told(NamedTuple):
    """One thing that a request tells the model: what the user wrote, or what a call gave."""

    is_prompt: bool
    content: Any
    has_failed: bool = False


class Api(NamedTuple):
    tools: Callable[[Json], list[str]]
    """The names of those on offer. A request with none is a side question, such as for a page's summary."""
    told: Callable[[Json], Iterator[Told]]
    events: Callable[[str, CallEvent | None], Iterator[Json]]
    """The answer with this id: a call, or else the end of the turn."""


def _anthropic_tools(request: Json) -> list[str]:
    return [each["name"] for each in request.get("tools", ())]


def _anthropic_told(request: Json) -> Iterator[Told]:
    for message in request.get("messages", ()):
        content = message["content"]
        for part in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            if message["role"] == "user" and part["type"] == "text":
                yield Told(True, part["text"])
            elif part["type"] == "tool_result":
                yield Told(False, part.get("content"), bool(part.get("is_error")))


def _anthropic_events(id: str, call: CallEvent | None) -> Iterator[Json]:
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": _LAST_WORD}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{id}", "name": call.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.args)}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{id}", "role": "assistant", "model": "scripted", "content": [], "usage": usage}
    yield {"type": "message_start", "message": {"type": "message", **message}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": "tool_use" if call else "end_turn"},
        "usage": usage,
    }
    yield {"type": "message_stop"}


def _openai_tools(request: Json) -> list[str]:
    """A tool in a namespace is `NAMESPACE/NAME`."""
    offered = [tool for each in [request, *request.get("input", ())] for tool in each.get("tools") or ()]
    return [
        f"{each['name']}/{inner['name']}" if inner else each.get("name", each["type"])
        for each in offered
        for inner in each.get("tools") or [None]
    ]


def _openai_told(request: Json) -> Iterator[Told]:
    for item in request["input"]:
        if item.get("role") == "user":
            yield Told(True, item["content"])
        elif item.get("type", "").endswith("call_output"):
            yield Told(False, item["output"])


def _openai_events(id: str, call: CallEvent | None) -> Iterator[Json]:
    """A call whose only argument is `input` is one of a tool that takes free text."""
    item: Json = {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": _LAST_WORD}],
    }
    if call:
        namespace, _, name = call.tool.rpartition("/")
        item = {"call_id": f"call_{id}", "name": name, **({"namespace": namespace} if namespace else {})}
        if list(call.args) == ["input"]:
            item |= {"type": "custom_tool_call", "input": call.args["input"]}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(call.args)}
    yield {"type": "response.created", "response": {"id": id}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": id}}


def _google_tools(request: Json) -> list[str]:
    return [
        each["name"] for tool in request.get("tools", ()) for each in tool.get("functionDeclarations", ())
    ]


def _google_told(request: Json) -> Iterator[Told]:
    for content in request.get("contents", ()):
        for part in content["parts"] if content.get("role") == "user" else ():
            if "text" in part:
                yield Told(True, part["text"])
            elif response := part.get("functionResponse"):
                result = response["response"]
                has_exit_code = bool(re.search(r"(?m)^Exit Code: \d", str(result.get("output"))))
                yield Told(False, result, "error" in result or has_exit_code)


def _google_events(id: str, call: CallEvent | None) -> Iterator[Json]:
    part = (
        {"functionCall": {"id": id, "name": call.tool, "args": call.args}} if call else {"text": _LAST_WORD}
    )
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


APIS = {
    "/v1/messages": Api(_anthropic_tools, _anthropic_told, _anthropic_events),
    "/v1/responses": Api(_openai_tools, _openai_told, _openai_events),
    "/v1beta/models": Api(_google_tools, _google_told, _google_events),
}
"""By the start of their paths."""
