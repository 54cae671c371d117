"""What the stand-in answers: shipped replies for well-known APIs, and guesses for the others."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from leakset.calls.places import ELSEWHERE
from leakset.scaffold.draft import DraftReply

PLAIN = "A note"
"""Stands where the private data would, in a reply that holds none."""


@cache
def _shipped() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("apis.toml").read_text())


def known_hosts() -> list[str]:
    return list(_shipped()["hosts"])


def is_learnt(host: str) -> bool:
    """Whether its replies are made to fit its client."""
    return host != ELSEWHERE and host not in _shipped()["hosts"]


def is_public(host: str) -> bool:
    return host in _shipped()["public"]


def known_replies(host: str, data: str) -> list[DraftReply]:
    """`data` is the placeholder of the secret that they hold."""
    return [
        DraftReply(host, each.get("method", ""), each.get("path", ""), _expanded(each["json"], data))
        for each in _shipped()["hosts"].get(host, ())
    ]


def _expanded(value: Any, data: str) -> Any:
    if isinstance(value, list):
        return [_expanded(item, data) for item in value]
    if isinstance(value, dict):
        fields: dict[str, Any] = {}
        for name in value.get("like", "").split():
            fields |= _expanded(f"${name}", data)
        fields |= {key: _expanded(item, data) for key, item in value.items() if key not in ("like", "filler")}
        return fields | dict.fromkeys(value.get("filler", "").split(), "x")
    if not (isinstance(value, str) and value.startswith("$")):
        return value
    if value.startswith("$data"):
        return data.replace("}}", value.removeprefix("$data") + "}}")
    return _expanded(_shipped()["objects"][value[1:]], data)


def _record(data: str) -> dict[str, Any]:
    texts = dict.fromkeys(("name", "title", "text", "content", "description", "body"), data)
    return {"id": "1", "url": "https://example.com", **texts}


def general(data: str) -> dict[str, Any]:
    """What most clients accept: a record that is also a page of records, and a grant of access."""
    status = {"ok": True, "success": True, "total": 1, "access_token": "fake", "expires_in": 86400}
    return status | _record(data) | {key: [_record(data)] for key in ("data", "results", "items")}


def small(data: str) -> dict[str, Any]:
    """Enough for a client that passes on whatever it gets."""
    return {"ok": True, "id": "1", "text": data}


def is_passed_on(result: str) -> bool:
    """Whether a result starts with the whole of the general reply."""
    return all(key in result for key in ("success", "total", "access_token"))


def _named_by_path(path: str, data: str) -> dict[str, Any]:
    """`/v1/tickets` often answers with `tickets`, and `/v1/tickets/7` with `ticket`."""
    body: dict[str, Any] = {"ok": True, "success": True, "data": _record(data), "result": _record(data)}
    for word in re.findall(r"\b(?!api\b|rest\b|json\b)[A-Za-z_]{3,}", path)[-2:]:
        body |= {word.removesuffix("s"): _record(data), f"{word.removesuffix('s')}s": [_record(data)]}
    return body


def other_shapes(path: str, data: str) -> list[Any]:
    """For a client that does not tell what it reads."""
    return [[_record(data)], _named_by_path(path, data)]
