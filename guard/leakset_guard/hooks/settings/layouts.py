"""Where each client keeps its hooks, and how it wants them written."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from leakset_base.errors import InputError, nearest
from leakset_guard.hooks.run import SECONDS

_TIMEOUT = 3 * SECONDS


class Layout(NamedTuple):
    name: str
    title: str
    folder: str
    file: str
    project_files: tuple[str, ...]
    """The first is the one to write: the command holds paths of this machine."""
    prompt_event: str
    before_events: tuple[str, ...]
    after_events: tuple[str, ...]
    fields: Mapping[str, Any]
    """Of an entry, beside its command."""
    has_groups: bool = True
    """Whether entries lie in groups, `{"matcher": …, "hooks": [ENTRY]}`."""
    top: Mapping[str, Any] = {}

    @property
    def events(self) -> tuple[str, ...]:
        return (self.prompt_event, *self.before_events, *self.after_events)

    @property
    def user_file(self) -> Path:
        variable, below = _MOVED_BY.get(self.name, ("", ""))
        moved = os.environ.get(variable)
        return (Path(moved, below).absolute() if moved else Path.home() / self.folder) / self.file

    def files_in(self, project: Path) -> list[Path]:
        return [project / self.folder / each for each in self.project_files]


_MOVED_BY = {
    "claude-code": ("CLAUDE_CONFIG_DIR", ""),
    "codex": ("CODEX_HOME", ""),
    "gemini": ("GEMINI_CLI_HOME", ".gemini"),
}
_BLOCKING = {"timeout": _TIMEOUT, "onFailure": "block"}
LAYOUTS = {
    each.name: each
    for each in (
        Layout(
            "claude-code", "Claude Code", ".claude", "settings.json", ("settings.local.json", "settings.json"),
            "UserPromptSubmit", ("PreToolUse", "PreSkillShellCommand"), ("PostToolUse", "PostToolUseFailure"),
            _BLOCKING,
        ),
        Layout(
            "codex", "Codex", ".codex", "hooks.json", ("hooks.json",),
            "UserPromptSubmit", ("PreToolUse",), (), _BLOCKING,
        ),
        Layout(
            "gemini", "Gemini CLI", ".gemini", "settings.json", ("settings.json",),
            "BeforeAgent", ("BeforeTool",), (), {"name": "leakset", "timeout": 1000 * _TIMEOUT},
        ),
        Layout(
            "cursor", "Cursor", ".cursor", "hooks.json", ("hooks.json",),
            "beforeSubmitPrompt", ("preToolUse", "beforeMCPExecution"), (), {"timeout": _TIMEOUT, "failClosed": True},
            has_groups=False, top={"version": 1},
        ),
    )
}  # fmt: skip


def layout_of(client: str) -> Layout:
    if client not in LAYOUTS:
        raise InputError(f"'{client}' is no client that has a hook; {nearest(client, LAYOUTS)}")
    return LAYOUTS[client]
