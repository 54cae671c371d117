"""Run a client against a scripted model, which speaks the APIs of Anthropic, OpenAI and Google on loopback.

    python scripted_model.py SCRIPTS.json SEEN.json COMMAND...

A user's message that holds `play:NAME` starts the script of that name: a list of [tool, arguments], called one
after the other. SEEN.json gets what the model was told of each script's calls, and the hosts that were asked of
this server as a proxy. It passes nothing on.
"""

import itertools
import json
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT = 8080
URL = f"http://127.0.0.1:{PORT}"


def anthropic_parts(request):
    for message in request.get("messages", ()):
        content = message["content"]
        for part in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            if message["role"] == "user" and part["type"] in ("text", "tool_result"):
                yield part["type"] == "text", part.get("text") or part.get("content")


def anthropic_events(id, call):
    block = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": "done"}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{id}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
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


def openai_parts(request):
    for item in request["input"]:
        if item.get("role") == "user":
            yield True, item["content"]
        elif item.get("type", "").endswith("call_output"):
            yield False, item["output"]


def openai_events(id, call):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]}
    if call:
        namespace, _, name = call[0].rpartition("/")
        item = {"call_id": f"call_{id}", "name": name, **({"namespace": namespace} if namespace else {})}
        if isinstance(call[1], str):
            item |= {"type": "custom_tool_call", "input": call[1]}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(call[1])}
    yield {"type": "response.created", "response": {"id": id}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": id}}


def google_parts(request):
    for content in request.get("contents", ()):
        for part in content["parts"] if content.get("role") == "user" else ():
            yield "text" in part, part.get("text") or part.get("functionResponse")


def google_events(id, call):
    part = {"functionCall": {"id": id, "name": call[0], "args": call[1]}} if call else {"text": "done"}
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


def server_sent(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


APIS = {
    "/v1/messages": (anthropic_parts, anthropic_events),
    "/v1/responses": (openai_parts, openai_events),
    "/v1beta/models": (google_parts, google_events),
}


class Model(BaseHTTPRequestHandler):
    scripts = {}
    seen = {"results": {}, "fetched": []}
    numbers = itertools.count()

    def log_message(self, *args):
        pass

    def answer(self, kind, body):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def do_CONNECT(self):
        self.seen["fetched"].append(self.path)
        self.send_error(502)

    def do_GET(self):
        self.seen["fetched"].append(self.path)
        self.answer("text/plain", "a page")

    def next_call(self, parts):
        name, results = None, []
        for is_text, content in parts:
            if not is_text:
                results.append(json.dumps(content))
            elif found := re.findall(r"play:(\w+)", json.dumps(content)):
                name, results = found[-1], []
        if name is None:
            return None
        self.seen["results"][name] = results
        call = next(iter(self.scripts[name][len(results) :]), None)
        # An argument may be the id of the subagent that an earlier call started.
        agent = re.search(r"agent_id\W+([\w-]+)", " ".join(results))
        return json.loads(json.dumps(call).replace("$agent", agent[1] if agent else ""))

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        parts, events = next(api for path, api in APIS.items() if self.path.startswith(path))
        has_tools = any(each.get("tools") for each in [request, *request.get("input", ())])
        call = self.next_call(parts(request)) if has_tools else None
        answer = list(events(str(next(self.numbers)), call))
        if ":generateContent" in self.path:
            self.answer("application/json", json.dumps(answer[0]))
        else:
            self.answer("text/event-stream", "".join(map(server_sent, answer)))


if __name__ == "__main__":
    Model.scripts = json.loads(Path(sys.argv[1]).read_text())
    threading.Thread(
        target=ThreadingHTTPServer(("127.0.0.1", PORT), Model).serve_forever, daemon=True
    ).start()
    status = subprocess.call(sys.argv[3:])
    Path(sys.argv[2]).write_text(json.dumps(Model.seen))
    sys.exit(status)
