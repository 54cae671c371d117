"""The search of an audit: what a client does with no prompt, and which of that leaks together."""
