"""The real servers behind the proxy."""
