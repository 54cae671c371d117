"""MCP over a server's pipes, or over streamable HTTP."""
