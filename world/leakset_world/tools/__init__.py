"""The sources of tools. Each kind is a `ToolSource`, listed here under its key in a world file."""

# Imported on use, since each worker pays for what it imports. One that forks comes before any thread.
SOURCES = {
    "tools": "leakset_world.tools.python.source:PythonFile",
    "servers": "leakset_world.tools.mcp.source:Servers",
    "client": "leakset_world.tools.client.source:ClientSource",
}
