"""Claude Code's deny and ask rules, from its settings and its command line."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from leakset_base.documents.reading import Document
from leakset_guard.clients.permissions.restraints import (
    DirectCall,
    Restraint,
    documents,
    listed,
    option_values,
)
from leakset_guard.places import managed_folder, user_folder
from leakset_guard.policy.claude_names import covers

_MANAGED = Path(managed_folder("claude-code"))


def restraints(use: DirectCall, argv: Sequence[str]) -> Iterator[Restraint]:
    settings = _settings(argv)
    for entry, place in listed(settings, "deniedMcpServers"):
        if isinstance(entry, dict) and entry.get("serverName") == use.server:
            yield Restraint("deny", place)
    if not use.offered:
        return
    flagged = option_values(argv, "--disallowedTools", "--disallowed-tools", takes_many=True)
    denied = [(each, "--disallowedTools") for value in flagged for each in re.split(r"[\s,]+", value)]
    tool = f"{use.server.replace('.', '_')}.{use.tool}"
    for entry, place in [*listed(settings, "permissions", "deny"), *denied]:
        if covers(str(entry), tool):
            yield Restraint("deny", place)
    for entry, place in listed(settings, "permissions", "ask"):
        # Under a rule for any server, the client has asked already.
        if covers(str(entry), tool) and not covers(str(entry), f"-.{use.offered}"):
            yield Restraint("ask", place)


def _settings(argv: Sequence[str]) -> list[Document]:
    project = Path(os.environ.get("CLAUDE_PROJECT_DIR") or Path.cwd())
    repository = next((each for each in (project, *project.parents) if (each / ".git").exists()), project)
    files = [
        _MANAGED / "managed-settings.json",
        *sorted(_MANAGED.glob("managed-settings.d/*.json")),
        Path(user_folder("claude-code"), "remote-settings.json"),
        Path(user_folder("claude-code"), "settings.json"),
        project / ".claude/settings.json",
        *(each / ".claude/settings.local.json" for each in (project, repository)),
    ]
    written = []
    for value in option_values(argv, "--settings", "--managed-settings"):
        files.append(project / value)
        with suppress(ValueError):
            written.append(Document("--settings", json.loads(value), {}))
    return documents(files) + written
