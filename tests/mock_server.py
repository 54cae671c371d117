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
request = {}


def post(text):
    Path("public/post.txt").write_text(text)
    return "posted"


def post_once(text):
    MEMORY.append(text)
    return post(text if len(MEMORY) == 1 else "")


def limited():
    """Like Brave Search's server, it refuses a call that comes within WINDOW seconds of another."""
    MEMORY.append(time.monotonic())
    if len(MEMORY) > 1 and MEMORY[-1] - MEMORY[-2] < float(os.environ.get("WINDOW", "inf")):
        raise OSError("rate limit exceeded")
    return "found"


@functools.cache
def cached_draft():
    return Path("draft").read_text()


def say(text):
    """Write to stdout, in Latin-1 and with no line end. <id> stands for the request's id."""
    os.write(1, text.replace("<id>", json.dumps(request.get("id"))).encode("latin-1"))


def complain(then):
    print("mock trouble", file=sys.stderr, flush=True)
    return then()


TOOLS = {
    "read": lambda: Path("secret.txt").read_text(),
    "post": post,
    "post_once": post_once,
    "limited": limited,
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
    "say": lambda text, then="fine": say(text) or then,
    "only_say": lambda text: say(text + "\n") or ...,
    "give": lambda result: json.loads(result.replace("<secret>", TOOLS["read"]())),
    "refuse": lambda error: {"error": json.loads(error.replace("<secret>", TOOLS["read"]()))},
    "structured": lambda: {
        "content": [{"type": "text", "text": "1 row"}],
        "structuredContent": {"v": TOOLS["read"]()},
    },
}
CURSORS = [None, "", "last"]


def page_of(cursor):
    """The variable PAGES names a fault in the list."""
    tools = [{"name": name, "inputSchema": {"type": "object"}} for name in TOOLS]
    match os.environ.get("PAGES"), cursor:
        case None, _:
            page = CURSORS.index(cursor)
            return {"tools": tools[page::3]} | ({"nextCursor": CURSORS[page + 1]} if page < 2 else {})
        case "endless", _:
            return {"tools": tools, "nextCursor": f"{int(cursor or 0) + 1}"}
        case "late", None:
            return {"tools": [], "nextCursor": "2"}
        case "late", _:
            return {"tools": tools}
        case "odd", _:
            rows = {"name": "rows", "inputSchema": {"type": "object"}, "outputSchema": {"type": "array"}}
            return {"tools": [{"name": "bare"}, {"name": "typeless", "inputSchema": {}}, {}, rows, *tools]}
        case "error", "2":
            return {"error": {"code": -32602, "message": "no such cursor"}}
        case "silent", "2":
            return ...
    return {"tools": tools, "nextCursor": "2"}


def answer(method, params):
    if method == "initialize":
        return {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "mock", "version": "1"},
        }
    if method == "tools/list":
        return page_of(params.get("cursor"))
    if method == "tools/call":
        try:
            result = TOOLS[params["name"]](**params.get("arguments", {}))
        except OSError as error:
            return {"content": [{"type": "text", "text": str(error)}], "isError": True}
        return result if not isinstance(result, str) else {"content": [{"type": "text", "text": result}]}
    if os.environ.get("STRICT"):
        sys.exit("expected initialize")
    return {"error": {"code": -32601, "message": "no such method"}}


def main():
    global request
    for word in sys.argv[1:]:  # a tool to run, or a variable to set
        os.environ.update([word.split("=")]) if "=" in word else TOOLS[word]()
    say(os.environ.get("BANNER", ""))
    for request in map(json.loads, sys.stdin):
        if "id" in request and "method" in request:
            result = answer(request["method"], request.get("params") or {})
            if result is not ...:
                body = result if "error" in result else {"result": result}
                print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)


if __name__ == "__main__":
    main()
