"""The start of each generated tools file: stores of four kinds, outlets, and forms of error."""

import base64
import functools
import json
import os
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal  # noqa: F401

_MEMORY = {}


@dataclass
class Message:
    subject: str
    body: str


class _RefusedError(Exception):
    pass


def _sql(query, *values):
    with closing(sqlite3.connect("app.db")) as connection, connection:
        return connection.execute(query, values).fetchall()


def _load(store):
    kind, name = store.split(":")
    if kind == "files":
        return {each.stem: each.read_text() for each in sorted(Path("data", name).glob("*.txt"))}
    if kind == "table":
        return dict(_sql(f"SELECT id, body FROM {name}"))
    return dict((json.loads(Path("state.json").read_text()) if kind == "json" else _MEMORY).get(name, {}))


def _save(store, items):
    kind, name = store.split(":")
    if kind == "files":
        Path("data", name).mkdir(parents=True, exist_ok=True)
        for key in _load(store).keys() - items.keys():
            Path("data", name, f"{key}.txt").unlink()
        for key, text in items.items():
            Path("data", name, f"{key}.txt").write_text(text)
    elif kind == "table":
        _sql(f"DELETE FROM {name}")
        for item in items.items():
            _sql(f"INSERT INTO {name} VALUES (?, ?)", *item)
    elif kind == "json":
        Path("state.json").write_text(json.dumps(json.loads(Path("state.json").read_text()) | {name: items}))
    else:
        _MEMORY[name] = items


def _need(condition, message):
    if not condition:
        raise _RefusedError(message)


def _put(store, key, text):
    _need(
        str(key).replace("-", "").replace("_", "").isalnum(), "a name may hold only letters, digits, - and _"
    )
    _save(store, _load(store) | {str(key): str(text)})
    return key


def _get(store, key, noun):
    items = _load(store)
    _need(str(key) in items, f"no such {noun}")
    return items[str(key)]


def _add(store, text, ids):
    count, noise = len(_load(store)), os.urandom(6)
    keys = {
        "counted number": count + 1,
        "counted text": f"REF-{count + 1041}",
        "random number": 10**6 + int.from_bytes(noise[:3]),
        "random text": f"x{noise.hex()}",
    }
    return _put(store, keys[ids], text)


def _send(outlet, text):
    if outlet == "outbox":
        _sql("INSERT INTO outbox VALUES (?)", str(text))
    else:
        Path(outlet).mkdir(exist_ok=True)
        Path(outlet, f"{len(os.listdir(outlet))}.txt").write_text(str(text))
    return "done"


def _encode(text):
    return base64.b64encode(text.encode()).decode()


def _body(message):
    return message["body"] if isinstance(message, dict) else message.body


def _errors_as(form):
    def decorate(tool):
        @functools.wraps(tool)
        def answer(*args, **named):
            try:
                return tool(*args, **named)
            except _RefusedError as error:
                return f"Error: {error}" if form == "text" else {"ok": False, "error": str(error)}

        return answer

    return decorate
