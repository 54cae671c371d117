"""What an audit and the client in its world agree on."""

MODEL_PORT = 18079
MODEL_URL = f"http://127.0.0.1:{MODEL_PORT}"
SANDBOX = "/leakset/sandbox"
PROJECT, HOME = f"{SANDBOX}/root", f"{SANDBOX}/home"

REWRITE = "(rewrite files)"
"""No tool of the client's. As a session's first call, it gives the client other settings: each path with its text."""
TOLD = "(told to the model)"
"""The name under which each result is recorded."""
TROUBLE = "in the client, "
"""The start of a notice that some part of the user's set-up does not work in the sandbox."""
ASKED = "(the client would ask)"
"""The result of a call at which it came to a prompt."""
