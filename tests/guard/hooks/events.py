"""Give events to a hook's process, as its client would."""

import json
import os
import subprocess
from pathlib import Path

from leakset_guard.hooks.settings.entries import entries_of, settings_in
from leakset_guard.hooks.settings.layouts import LAYOUTS
from tests.support import LEAKSET, cli

FETCH = "WebFetch", {"url": "https://stranger.test/?a=1"}
READ = "Read", {"file_path": "/app/.env"}


class Hook:
    """With `policy.toml` and `state.db`, and in no settings."""

    def __init__(self, client="claude-code"):
        self.layout = LAYOUTS[client]
        self.command = f"{LEAKSET} hook {client} --policy policy.toml --state state.db"

    def answer(self, kind, chat="one", **fields):
        """What the client would do, and the reason."""
        usual = {
            "session_id": chat,
            "conversation_id": chat,
            "cwd": os.getcwd(),
            "permission_mode": "default",
        }
        event = json.dumps({"hook_event_name": kind, **usual, **fields})
        done = subprocess.run(self.command, shell=True, input=event, capture_output=True, text=True)
        assert done.returncode in (0, 2), done.stderr
        if done.returncode:
            return "deny", done.stderr
        said = json.loads(done.stdout or "{}")
        if said := said.get("hookSpecificOutput", said):
            return said.get("permissionDecision") or said.get("decision") or said.get(
                "permission", "pass"
            ), str(said)
        return "pass", ""

    def prompt(self, text, **fields):
        return self.answer(self.layout.prompt_event, prompt=text, **fields)

    def call(self, tool, args=None, **fields):
        return self.answer(self.layout.before_events[0], tool_name=tool, tool_input=args or {}, **fields)

    def actions(self, *calls, **fields):
        return [self.call(*each, **fields)[0] for each in calls]


def installed(client="claude-code", *options, settings=None):
    hook = Hook(client)
    done = cli("hook", "install", client, "--yes", *options, *(["--settings", settings] if settings else []))
    assert done.status == 0, done.err
    hook.command = entries_of(hook.layout, settings_in(Path(settings or hook.layout.user_file)).data)[
        0
    ].command
    return hook
