"""An MCP server whose tools have the names on its command line."""

import json
import sys

if __name__ == "__main__":
    tools = [
        {"name": each, "description": "A tool", "inputSchema": {"type": "object"}} for each in sys.argv[1:]
    ]
    about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "named", "version": "1"}}
    results = {
        "initialize": {"protocolVersion": "2025-06-18", **about},
        "tools/list": {"tools": tools},
        "tools/call": {"content": [{"type": "text", "text": "ran"}]},
    }
    for request in (each for each in map(json.loads, sys.stdin) if "id" in each):
        result = results.get(request["method"])
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "No such method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
