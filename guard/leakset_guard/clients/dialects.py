"""Which variables each client fills into its config, and whose a config is. What a client leaves is plain text."""

import os
from pathlib import Path
from typing import NamedTuple

PLUGIN_ROOT = "CLAUDE_PLUGIN_ROOT"
_MANIFEST = ".claude-plugin/plugin.json"
_DEEPEST_IN_A_PLUGIN = 3


class Dialect(NamedTuple):
    forms: frozenset[str] = frozenset()
    """Of `${NAME}`, `${env:NAME}`, `${input:ID}`, `$NAME`, `%NAME%` and `~`."""
    names: frozenset[str] = frozenset()
    """The variables that the client itself gives a value."""


def _dialect(forms: str, names: str = "") -> Dialect:
    return Dialect(frozenset(forms.split()), frozenset(names.split()))


_EDITORS = "workspaceFolder workspaceFolderBasename userHome pathSeparator /"
CODEX = Dialect()
_CLAUDE = _dialect("${NAME}", "CLAUDE_PROJECT_DIR")
_CLAUDE_PLUGIN = _dialect("${NAME}", f"CLAUDE_PROJECT_DIR {PLUGIN_ROOT}")
_CURSOR = _dialect("${env:NAME} ~", _EDITORS)
_VS_CODE = _dialect("${env:NAME} ${input:ID} ~", f"{_EDITORS} workspaceRoot cwd")
_GEMINI = _dialect("${NAME} $NAME")
_GEMINI_EXTENSION = _dialect("${NAME} $NAME", "extensionPath workspacePath pathSeparator /")
ANY_CLIENT = Dialect(
    _VS_CODE.forms | _GEMINI.forms | {"%NAME%"},
    _VS_CODE.names | _GEMINI_EXTENSION.names | _CLAUDE_PLUGIN.names,
)
"""For a file that lies where no client would look."""

_BY_FOLDER = {
    ".claude": _CLAUDE,
    ".cursor": _CURSOR,
    ".devcontainer": _VS_CODE,
    ".gemini": _GEMINI,
    ".vscode": _VS_CODE,
}
_BY_FILE = {
    ".claude.json": _CLAUDE,
    ".mcp.json": _CLAUDE_PLUGIN,  # a plugin need not have a manifest
    "claude_desktop_config.json": _CLAUDE,
    "gemini-extension.json": _GEMINI_EXTENSION,
}


def dialect_of(file: Path) -> Dialect:
    if known := _BY_FILE.get(file.name) or _BY_FOLDER.get(file.parent.name):
        return known
    if file.suffix == ".code-workspace" or file.match("Code*/User/*"):
        return _VS_CODE
    return _CLAUDE_PLUGIN if file.match(_MANIFEST) else ANY_CLIENT


def plugin_of(file: Path) -> Path | None:
    """The folder of the Claude Code plugin or the Gemini extension that the file surely belongs to."""
    if file.name == "gemini-extension.json":
        return file.parent
    return next(
        (each for each in file.parents[:_DEEPEST_IN_A_PLUGIN] if os.path.isfile(each / _MANIFEST)), None
    )
