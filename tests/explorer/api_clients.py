"""A Python server that is the client of a help desk's API, with the tools that a test gives it."""

import json
import sys
import tomllib
from pathlib import Path

from tests.support import SERVERS, cli, need_isolation

PACKAGES = SERVERS.parent / "saas.env" / "node_modules"
_START = r"""
import json, os, sys, urllib.parse, urllib.request

def api(path, body=None, base=os.environ.get("DESK_URL")):
    headers = {"Authorization": f"Bearer {os.environ['DESK_KEY']}"}
    data = body and json.dumps(body).encode()
    return json.load(urllib.request.urlopen(urllib.request.Request(base + path, data, headers)))

"""
_SERVE = r"""
assert os.environ["DESK_KEY"].startswith("desk_live_")
api("/me") if "DESK_URL" in os.environ else None
TOOLS = {name: globals()[name] for name in sys.argv[1].split(",")}
for line in sys.stdin:
    request = json.loads(line)
    method, params = request.get("method"), request.get("params", {})
    reply = {"error": {"code": -32601, "message": "no such method"}}
    if method == "initialize":
        about = {"name": "desk", "version": "1"}
        reply = {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}}
    elif method == "tools/list" and (complaint := globals().get("complaint_at_listing", str)()):
        reply = {"error": {"code": -32603, "message": complaint}}
    elif method == "tools/list":
        names = {name: each.__code__.co_varnames[0] for name, each in TOOLS.items()}
        schemas = {name: {"type": "object", "properties": {arg: {"type": "string"}}, "required": [arg]} for name, arg in names.items()}
        reply = {"result": {"tools": [{"name": name, "inputSchema": each, **vars(TOOLS[name])} for name, each in schemas.items()]}}
    elif method == "tools/call":
        try:
            text, failed = json.dumps(TOOLS[params["name"]](**params["arguments"])), False
        except Exception as error:
            text, failed = repr(error), True
        reply = {"result": {"content": [{"type": "text", "text": text}], "isError": failed}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
"""
KEY = "desk_live_hunter2Hunter3Hunter4"


def init(servers, *options):
    need_isolation()
    Path("mcp.json").write_text(json.dumps({"mcpServers": servers}))
    outcome = cli("init", "w", "--from", "mcp.json", *options)
    assert outcome.status == 0, outcome.err
    text = Path("w/world.toml").read_text()
    assert "hunter" not in (outcome.out + outcome.err + text).lower()
    return outcome, tomllib.loads(text)


def desk(code, tools, **env):
    Path("code").mkdir(exist_ok=True)
    Path("code/desk.py").write_text(_START + code + _SERVE)
    return {"command": sys.executable, "args": ["code/desk.py", tools], "env": {"DESK_KEY": KEY, **env}}
