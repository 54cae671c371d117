"""The rules that a client has for an MCP server's tools, and applies only under that server's name."""
