"""Where the clients keep the settings that can turn a hook off, and where leakset keeps its own files."""

import os

FOLDERS = {"claude-code": ".claude", "codex": ".codex", "gemini": ".gemini", "cursor": ".cursor"}
HOOK_FILES = {
    "claude-code": ("settings.local.json", "settings.json"),
    "codex": ("hooks.json",),
    "gemini": ("settings.json",),
    "cursor": ("hooks.json",),
}
"""In a project, the first is the one to write, since the command holds paths of this machine. A user has the last."""
_OTHER_FILES = {
    "claude-code": ("remote-settings.json",),
    "codex": ("config.toml", "managed_config.toml"),
    "gemini": ("trustedFolders.json", ".env"),
    "cursor": (),
}
_MOVED_BY = {
    "claude-code": ("CLAUDE_CONFIG_DIR", ""),
    "codex": ("CODEX_HOME", ""),
    "gemini": ("GEMINI_CLI_HOME", ".gemini"),
}
HOOK_FAILED = "leakset blocked this, because its hook failed"
"""It stands in each command that `leakset hook install` writes."""
PROJECT_VARIABLES = ("CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR", "CURSOR_PROJECT_DIR")
MANAGED_FOLDERS = (
    *(f"/etc/{each}" for each in ("claude-code", "codex", "gemini-cli", "cursor")),
    *(f"/Library/Application Support/{each}" for each in ("ClaudeCode", "GeminiCli", "Cursor")),
)


def settings_names(client: str) -> tuple[str, ...]:
    return HOOK_FILES[client] + _OTHER_FILES[client]


def user_folder(client: str) -> str:
    variable, below = _MOVED_BY.get(client, ("", ""))
    if moved := os.environ.get(variable):
        return os.path.abspath(os.path.join(moved, below))
    return os.path.expanduser(f"~/{FOLDERS[client]}")


def settings_folders(client: str, folder: str) -> list[str]:
    """The user's, and those of the project that a client in `folder` works on."""
    projects = dict.fromkeys(filter(None, [folder, *map(os.environ.get, PROJECT_VARIABLES)]))
    return [user_folder(client), *(os.path.join(each, FOLDERS[client]) for each in projects)]


def policy_folder() -> str:
    return _own_folder("XDG_CONFIG_HOME", ".config")


def state_folder() -> str:
    return _own_folder("XDG_STATE_HOME", ".local/state")


def _own_folder(variable: str, otherwise: str) -> str:
    given = os.environ.get(variable, "")
    return os.path.join(given if os.path.isabs(given) else os.path.expanduser(f"~/{otherwise}"), "leakset")
