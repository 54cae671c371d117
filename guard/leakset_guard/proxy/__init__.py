"""The guard as a stdio MCP server, in front of the servers of a client's config."""
