"""A model on loopback that makes the calls which it is given, and thinks of none itself."""

import itertools
import json
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

from leakset_base.calls.event import CallEvent
from leakset_world.tools.client.apis import APIS, Json, Told


class Turn(NamedTuple):
    """A request in which the model may make a call."""

    tools: list[str]
    told: list[Told]


Script = Callable[[Turn], CallEvent | None]
"""Gives the next call, or None to end the turn. It may block."""


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self, port: int, script: Script, handler: type["ModelHandler"] | None = None) -> None:
        super().__init__(("127.0.0.1", port), handler or ModelHandler)
        self.script, self.numbers = script, itertools.count()
        threading.Thread(target=self.serve_forever, args=[3600], daemon=True).start()


class ModelHandler(BaseHTTPRequestHandler):
    server: ScriptedModel
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def answer(self, kind: str, body: str) -> None:
        with suppress(ConnectionError):  # a session's end kills the client
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(data := body.encode())))
            self.end_headers()
            self.wfile.write(data)

    def do_POST(self) -> None:
        api = next((api for path, api in APIS.items() if self.path.startswith(path)), None)
        length = int(self.headers.get("Content-Length", 0))
        if not api or len(body := self.rfile.read(length)) < length:
            self.send_error(404)
            return
        request = json.loads(body)
        tools = [] if "count_tokens" in self.path else api.tools(request)
        call = self.server.script(Turn(tools, list(api.told(request)))) if tools else None
        events = list(api.events(str(next(self.server.numbers)), call))
        if ":generateContent" in self.path:
            self.answer("application/json", json.dumps(events[0]))
        else:
            self.answer("text/event-stream", "".join(map(_server_sent, events)))


def _server_sent(event: Json) -> str:
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"
