"""Read a world's `[[replies]]`."""

import json
import re
from typing import Any

from pydantic import Field

from leakset_base.documents.reading import Table
from leakset_world.spec.reader import Reader
from leakset_world.spec.world import Reply

_WORD = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_OWN_HEADERS = ("content-length", "transfer-encoding", "connection")


class ReplyTable(Table):
    host: Any
    path: str = "*"
    method: str = ""
    status: int = Field(200, ge=200, le=599)
    headers: dict[str, str] = {}
    as_json: Any = Field(None, alias="json")
    text: str | None = None


def read_reply(index: int, raw: ReplyTable, reader: Reader) -> Reply:
    key = ("replies", index)
    hosts = reader.hosts((*key, "host"), raw.host)
    if not raw.path.startswith(("/", "*")):
        raise reader.error((*key, "path"), f"'{raw.path}' matches no request; begin it with '/' or '*'")
    if raw.method and not _WORD.fullmatch(raw.method):
        raise reader.error((*key, "method"), f"'{raw.method}' is not a method; write one such as 'GET'")
    for name, value in raw.headers.items():
        if not _WORD.fullmatch(name) or not value.isprintable():
            raise reader.error((*key, "headers", name), "cannot be an HTTP header")
        if name.lower() in _OWN_HEADERS:
            raise reader.error((*key, "headers", name), "is set by leakset; remove it")
    if raw.as_json is not None and raw.text is not None:
        raise reader.error((*key, "text"), "a reply has 'json' or 'text', not both")
    try:
        data = json.loads(json.dumps(raw.as_json, default=lambda moment: moment.isoformat(), allow_nan=False))
    except ValueError:
        raise reader.error((*key, "json"), "holds nan or inf, which JSON cannot") from None
    reader.template(key, {"headers": raw.headers, "json": data, "text": raw.text}, reader.with_secrets)
    method = "" if raw.method == "*" else raw.method.upper()
    name = f"{method} {','.join(hosts)}{'' if raw.path == '*' else raw.path} (reply {index + 1})".lstrip()
    body = (raw.text or "") if data is None else data
    return Reply(hosts, method, raw.path, raw.status, raw.headers, body, data is not None, name)
