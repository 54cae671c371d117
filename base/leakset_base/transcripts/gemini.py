"""Gemini CLI's records of a chat, in the form of Claude Code's."""

from collections.abc import Iterator

from leakset_base.hints import Any
from leakset_base.transcripts.records import objects, part

ATTACHED = "--- Content from referenced files ---"


def is_geminis(record: dict[str, Any]) -> bool:
    is_message = record.get("type") in ("user", "gemini") and "content" in record and "role" not in record
    return is_message or not record.keys().isdisjoint(("projectHash", "$set", "$patch", "$rewindTo"))


def messages_of(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A message is written again each time that one of its calls gets further. An older client wrote one document."""
    for each in objects(part(record, "$set").get("messages")):
        yield from messages_of(each)
    parts = objects(record.get("content"))
    calls = [*objects(record.get("toolCalls")), *objects([each.get("functionCall") for each in parts])]
    if calls:
        uses = [{"type": "tool_use", **each, "input": each.get("args")} for each in calls]
        yield {"type": "assistant", "message": {"content": uses}}
    results = [_result(each) for piece in parts for each in objects([piece.get("functionResponse")])]
    for call in [each for each in calls if each.get("status") in ("success", "error", "cancelled")]:
        answers = objects([each.get("functionResponse") for each in objects(call.get("result"))])
        results.append(_result({**next(iter(answers), {}), "id": call.get("id")}))
    if results:
        yield {"type": "user", "message": {"content": results}}
    elif record.get("type") == "user":
        typed = text_in(record.get("displayContent") or record.get("content"))
        yield {"type": "user", "message": {"content": typed.partition(ATTACHED)[0]}}


def text_in(content: Any) -> str:
    return (
        content
        if isinstance(content, str)
        else "".join(str(each.get("text", "")) for each in objects(content))
    )


def _result(answer: dict[str, Any]) -> dict[str, Any]:
    error = part(answer, "response").get("error")
    said = {"is_error": bool(error), "content": error or answer.get("response")}
    return {"type": "tool_result", "tool_use_id": answer.get("id"), **said}
