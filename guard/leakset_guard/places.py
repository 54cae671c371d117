"""Where the clients keep the settings on which a hook or a proxy depends, and where leakset keeps its own files."""

import os
import sys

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
    "gemini": ("trustedFolders.json", ".env", "policies"),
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
_MANAGED = {
    "claude-code": ("claude-code", "ClaudeCode"),
    "codex": ("codex", ""),
    "gemini": ("gemini-cli", "GeminiCli"),
    "cursor": ("cursor", "Cursor"),
}


def settings_names(client: str) -> tuple[str, ...]:
    return HOOK_FILES[client] + _OTHER_FILES[client]


def user_folder(client: str) -> str:
    variable, below = _MOVED_BY.get(client, ("", ""))
    if moved := os.environ.get(variable):
        return os.path.abspath(os.path.join(moved, below))
    return os.path.expanduser(f"~/{FOLDERS[client]}")


def managed_folder(client: str, is_mac: bool = sys.platform == "darwin") -> str:
    on_linux, on_mac = _MANAGED[client]
    return f"/Library/Application Support/{on_mac}" if is_mac and on_mac else f"/etc/{on_linux}"


def settings_folders(client: str, folder: str) -> list[str]:
    """The user's, and those of the project that a client in `folder` works on."""
    projects = dict.fromkeys(filter(None, [folder, *map(os.environ.get, PROJECT_VARIABLES)]))
    return [user_folder(client), *(os.path.join(each, FOLDERS[client]) for each in projects)]


def policy_folder() -> str:
    return _own_folder("XDG_CONFIG_HOME", ".config")


def state_folder() -> str:
    return _own_folder("XDG_STATE_HOME", ".local/state")


def proxies_folder() -> str:
    """By HOME alone, since clients keep other variables from their servers."""
    return os.path.expanduser("~/.local/state/leakset/proxies")


def _own_folder(variable: str, otherwise: str) -> str:
    given = os.environ.get(variable, "")
    return os.path.join(given if os.path.isabs(given) else os.path.expanduser(f"~/{otherwise}"), "leakset")
