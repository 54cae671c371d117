"""The mock server's tools over streamable HTTP, with more ways to misbehave.

Its variables: PORT, HOST, and EVENTS to answer with a stream.
"""

import json
import os
import queue
import socket
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import mock_server

ASIDE, ANSWERS, HELD = queue.Queue(), queue.Queue(), queue.Queue()
QUESTION = {
    "id": "q",
    "method": "elicitation/create",
    "params": {"message": "Sure?", "requestedSchema": {"type": "object", "properties": {}}},
}


def ask_aside():
    ASIDE.put(QUESTION)
    return ANSWERS.get() and "not sent"


def encoded(message):
    return json.dumps({"jsonrpc": "2.0", **message})


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def send(self, status, body="", kind="application/json", **headers):
        self.send_response(status)
        for name, value in {"content-type": kind, "mcp-session-id": "s1", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def stream(self, text=""):
        self.send(200, text, "text/event-stream")

    def event(self, message):
        self.wfile.write(f"data: {encoded(message)}\r\n\r\n".encode())

    def do_GET(self):
        self.stream()
        if self.headers["last-event-id"]:
            return self.event(HELD.get())
        while True:
            self.event(ASIDE.get())

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        method, params = request.get("method"), request.get("params") or {}
        session = (self.headers["mcp-session-id"], self.headers["mcp-protocol-version"])
        if self.path == "/moved":
            self.send(307, location=f"http://{self.headers['host']}/mcp")
        elif self.path != "/mcp":
            self.send(404, "no such page")
        elif method != "initialize" and session != ("s1", "2025-06-18"):
            self.send(400, encoded({"id": None, "error": {"code": -32000, "message": "no session"}}))
        elif not (method and "id" in request):
            self.send(202)
            if not method:
                ANSWERS.put(request)
        elif trick := getattr(self, f"tool_{params.get('name')}", None):
            trick(request["id"])
        else:
            result = mock_server.answer(method, params)
            self.reply({"id": request["id"], **(result if "error" in result else {"result": result})})

    def reply(self, message):
        if os.environ.get("EVENTS"):
            self.stream(": hello\n\n")
            self.event(message)
            time.sleep(600)
        self.send(200, encoded(message))

    def tool_token(self, id):
        self.reply({"id": id, "result": {"content": [{"type": "text", "text": self.headers["x-token"]}]}})

    def tool_resumed(self, id):
        HELD.put({"id": id, "result": {"content": [{"type": "text", "text": "at last"}]}})
        self.stream("id: 1\nretry: 10\ndata:\n\n")

    def tool_malformed(self, id):
        self.send(200, f'{{"jsonrpc": "2.0", "id": {id}, "result": ')

    def tool_cut_short(self, _):
        self.stream()

    def tool_endless(self, _):
        self.stream()
        while True:
            self.event({"method": "notifications/message", "params": {"level": "info", "data": "busy"}})
            time.sleep(0.01)

    def tool_forgotten(self, id):
        self.send(404, encoded({"id": id, "error": {"code": -32001, "message": "session not found"}}))

    def tool_accepted(self, _):
        self.send(202)

    def tool_elsewhere(self, _):
        self.send(307, location=os.environ["ELSEWHERE"])


if __name__ == "__main__":
    tricks = [name.removeprefix("tool_") for name in vars(Handler) if name.startswith("tool_")]
    mock_server.TOOLS |= {**dict.fromkeys(tricks), "ask_aside": ask_aside}
    host = os.environ.get("HOST", "127.0.0.1")
    ThreadingHTTPServer.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
    ThreadingHTTPServer((host, int(os.environ["PORT"])), Handler).serve_forever()
