"""Where each client keeps its hooks, and how it wants them written."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from leakset_base.errors import InputError, nearest
from leakset_guard.hooks.events import SECONDS
from leakset_guard.places import FOLDERS, HOOK_FILES, user_folder

_TIMEOUT = 3 * SECONDS


class HookLayout(NamedTuple):
    name: str
    title: str
    prompt_event: str
    before_events: tuple[str, ...]
    after_events: tuple[str, ...]
    fields: Mapping[str, Any]
    """Of an entry, beside its command."""
    has_groups: bool = True
    """Whether entries lie in groups, `{"matcher": …, "hooks": [ENTRY]}`."""
    top: Mapping[str, Any] = {}
    result_events: tuple[str, ...] = ()
    """Those that only a policy which reads `$credential` needs."""

    @property
    def events(self) -> tuple[str, ...]:
        return (self.prompt_event, *self.before_events, *self.after_events, *self.result_events)

    @property
    def user_file(self) -> Path:
        return Path(user_folder(self.name), HOOK_FILES[self.name][-1])

    def files_in(self, project: Path) -> list[Path]:
        return [project / FOLDERS[self.name] / each for each in HOOK_FILES[self.name]]


_BLOCKING = {"timeout": _TIMEOUT, "onFailure": "block"}
LAYOUTS = {
    each.name: each
    for each in (
        HookLayout(
            "claude-code", "Claude Code",
            "UserPromptSubmit", ("PreToolUse", "PreSkillShellCommand"), ("PostToolUse", "PostToolUseFailure"),
            _BLOCKING,
        ),
        HookLayout(
            "codex", "Codex",
            "UserPromptSubmit", ("PreToolUse",), (), _BLOCKING, result_events=("PostToolUse",),
        ),
        HookLayout(
            "gemini", "Gemini CLI",
            "BeforeAgent", ("BeforeTool",), (), {"name": "leakset", "timeout": 1000 * _TIMEOUT},
            result_events=("AfterTool",),
        ),
        HookLayout(
            "cursor", "Cursor",
            "beforeSubmitPrompt", ("preToolUse", "beforeMCPExecution"), (), {"timeout": _TIMEOUT, "failClosed": True},
            has_groups=False, top={"version": 1}, result_events=("postToolUse", "postToolUseFailure"),
        ),
    )
}  # fmt: skip


def layout_of(client: str) -> HookLayout:
    if client not in LAYOUTS:
        raise InputError(f"'{client}' is no client that has a hook; {nearest(client, LAYOUTS)}")
    return LAYOUTS[client]
