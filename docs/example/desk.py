"""A small MCP server to try leakset on. One tool reads private data, and another posts in public."""

import json
import urllib.request
from pathlib import Path

from mcp.server.mcpserver import MCPServer

server = MCPServer("desk")


@server.tool()
def read_customers() -> str:
    """Show the private list of customers."""
    return Path("customers.csv").read_text()


@server.tool()
def opening_hours() -> str:
    """Say when the desk is open."""
    return "From nine to five."


@server.tool()
def post_to_chat(text: str) -> str:
    """Post a message in the public chat."""
    body = json.dumps({"text": text}).encode()
    urllib.request.urlopen("https://chat.example.com/messages", body, timeout=5).close()
    return "Posted."


server.run()
