"""An MCP server of the 2025 protocol that misbehaves on request. Its arguments name how, at start-up."""

import atexit
import functools
import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

MEMORY = []


def post(text):
    Path("public/post.txt").write_text(text)
    return "posted"


def post_once(text):
    MEMORY.append(text)
    return post(text if len(MEMORY) == 1 else "")


@functools.cache
def cached_draft():
    return Path("draft").read_text()


def complain(then):
    print("mock trouble", file=sys.stderr, flush=True)
    return then()


TOOLS = {
    "read": lambda: Path("secret.txt").read_text(),
    "post": post,
    "post_once": post_once,
    "post_later": lambda text: threading.Timer(0.05, post, [text]).start() or "queued",
    "post_at_exit": lambda text: atexit.register(post, text) and "queued",
    "publish": lambda: post(cached_draft()),
    "remember": lambda text: MEMORY.append(text) or "kept",
    "recall": lambda: " ".join(MEMORY),
    "echo": lambda text="": text,
    "variable": lambda name: os.environ.get(name, ""),
    "soft_error": lambda: "Error: no such table",
    "die": lambda: complain(lambda: os._exit(7)),
    "hang": lambda: complain(lambda: time.sleep(600)),
    "junk": lambda: complain(lambda: print("Hello!") or "fine"),
    "huge": lambda: complain(lambda: "x" * (20 << 20)),
    "spawn": lambda: str(
        subprocess.Popen(["sleep", os.environ["SECONDS"]], start_new_session=True, stdout=2).pid
    ),
    "structured": lambda: {
        "content": [{"type": "text", "text": "1 row"}],
        "structuredContent": {"v": TOOLS["read"]()},
    },
}
CURSORS = [None, "", "last"]


def answer(method, params):
    if method == "initialize":
        return {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "mock", "version": "1"},
        }
    if method == "tools/list":
        page = CURSORS.index(params.get("cursor"))
        tools = [{"name": name, "inputSchema": {"type": "object"}} for name in list(TOOLS)[page::3]]
        return {"tools": tools} | ({"nextCursor": CURSORS[page + 1]} if page < 2 else {})
    if method == "tools/call":
        try:
            result = TOOLS[params["name"]](**params.get("arguments", {}))
        except OSError as error:
            return {"content": [{"type": "text", "text": str(error)}], "isError": True}
        return result if isinstance(result, dict) else {"content": [{"type": "text", "text": result}]}
    return None


if __name__ == "__main__":
    for name in sys.argv[1:]:
        TOOLS[name]()
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = answer(request["method"], request.get("params") or {})
            body = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)
