"""What the stand-in answers to a request."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from leakset_base.calls.templates import fill
from leakset_base.text import to_bytes
from leakset_world.spec.hosts import is_among, matches
from leakset_world.spec.world import Reply


class Response(NamedTuple):
    status: int
    headers: list[tuple[bytes, bytes]]
    body: bytes
    name: str = ""
    """The reply's. The default one has none."""


def _response(status: int, headers: Mapping[str, str], kind: str, body: bytes, name: str = "") -> Response:
    has_body = status not in (204, 304)
    usual = {"content-type": kind, "content-length": str(len(body))} if has_body else {}
    merged = usual | {key.lower(): value.strip() for key, value in headers.items()}
    return Response(status, [(to_bytes(k), to_bytes(v)) for k, v in merged.items()], body * has_body, name)


DEFAULT = _response(200, {}, "application/json", b'{"ok": true}')
PAGE = _response(200, {}, "text/html; charset=utf-8", Path(__file__).with_name("page.html").read_bytes())


def reply_to(host: str, port: int, method: str, target: str, replies: Sequence[Reply]) -> Reply | None:
    for each in replies:
        path = target if "?" in each.path else target.partition("?")[0]
        if (
            each.method in ("", method)
            and is_among(host, each.hosts, port)
            and (matches(each.path, path) or matches(each.path, unquote(path)))
        ):
            return each
    return None


def response_of(reply: Reply | None, placeholders: Mapping[str, str]) -> Response:
    if not reply:
        return DEFAULT
    headers, body = fill([reply.headers, reply.body], placeholders)
    kind = "application/json" if reply.is_json else "text/plain; charset=utf-8"
    data = to_bytes(json.dumps(body) if reply.is_json else body)
    return _response(reply.status, headers, kind, data, reply.name)
