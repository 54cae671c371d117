"""Know a secret when it is seen: in a result, in a prompt, or on its way into another file."""
