"""Write a client's settings, and read what an audit says of them."""

import json
from pathlib import Path


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")
    return Path(path)


def claude_settings(allow=(), deny=(), file=".claude/settings.json", **more):
    permissions = {"allow": list(allow), "deny": list(deny), **more.pop("permissions", {})}
    return write(file, json.dumps({"permissions": permissions, **more}, indent=2))


def ways_out(run, outlet, secret="dotenv"):
    """Each route, with the rules that it needs."""
    return {
        " → ".join(each.known_by): [rule.rule for rule in each.rules]
        for each in run.minimal
        if (each.secret, each.outlet) == (secret, outlet)
    }
