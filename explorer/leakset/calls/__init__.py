"""Make up calls from a tool's schema and from what a world is known to hold."""
