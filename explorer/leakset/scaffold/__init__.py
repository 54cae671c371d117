"""Draft a world from a client's config or a Python file."""
