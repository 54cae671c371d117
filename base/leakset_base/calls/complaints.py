"""Tell a failure in an ordinary result from data that only speaks of one."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

from leakset_base.calls.fields import as_json

_OPENING = re.compile(
    r"""(?ix)[^\w{]*(?:
        (?!no\ )(?:\w+[ .]){0,2}?\w*(?:error|exception)(?:\ ?\(?\d{3}\)?)?(?:[:\]!]|\ -|\.?$)(?!\W*(?:null|none|false|0)\b)
        |error\ (?:\d{3}|\w+ing|while|in|from|during|code)\b
        |(?:an?\ (?:\w+\ )?)?error\ (?:has\ )?occurred
        |(?:\w+\ ){0,2}?fail(?:ed|ure)(?:\ to\b|\ with\b|[:!.]|\ -|$)(?!\W*0\b)
        |(?:invalid|unknown|missing|cannot|can't|could\ not|couldn't|unable\ to|no\ such)\ \w(?![\w\ ]*:\ no\b)
        |(?:\w+\ )?(?:denied|unauthori[sz]ed|forbidden)\b
    )"""
)
_ONE_LINE = re.compile(
    r"(?i)[^\n{]{0,60}?\b(?:not (?:found|allowed|configured|set|implemented|authenticated)|does not exist)"
    r"(?:\W*|[:;,.] .{0,120})\s*"
)
_VERDICTS = ("ok", "success", "successful", "succeeded")
_STATES = ("status", "statuscode", "state", "result", "outcome", "type")
_FAILED = ("error", "err", "fail", "failed", "failure")
_LONGEST = 10_000


def is_complaint(text: str) -> bool:
    return _is_complaint(text[:_LONGEST])


@lru_cache(1024)
def _is_complaint(text: str) -> bool:
    data = _as_data(text) if "{" in text else None
    return _is_failure(data) if isinstance(data, dict) else data is None and _reads_as_one(text)


def _reads_as_one(text: str) -> bool:
    return bool(_OPENING.match(text[:200]) or _ONE_LINE.fullmatch(text))


def _as_data(text: str) -> Any:
    """JSON, unless it only follows a complaint, or a dict as Python prints it."""
    if text.startswith("{'"):
        import ast

        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return ast.literal_eval(text)
    return None if _OPENING.match(text[:200]) else as_json(text)


def _is_failure(data: dict[Any, Any]) -> bool:
    fields = {str(key).lower().replace("_", ""): value for key, value in data.items()}
    for key in _VERDICTS:
        if isinstance(fields.get(key), bool):
            return not fields[key]
    if "id" in fields and "jsonrpc" not in fields:  # a record, such as a build, that has itself failed
        return False
    if fields.get("error") or fields.get("iserror") or (fields.get("errors") and not fields.get("data", 1)):
        return True
    for state in map(fields.get, _STATES):
        if str(state).lower() in _FAILED or (type(state) is int and 400 <= state < 600):
            return True
    inner = fields.get("result") if len(fields) == 1 else None  # how SDKs wrap a value
    if isinstance(inner, dict):
        return _is_failure(inner)
    reasons = [inner, *(map(fields.get, ("message", "reason")) if False in fields.values() else ())]
    return any(isinstance(each, str) and _reads_as_one(each) for each in reasons)
