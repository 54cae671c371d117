"""The line of shell that a client runs."""

import os
import re
import shlex
import sys
import sysconfig
from pathlib import Path

from leakset_guard.places import HOOK_FAILED, PROJECT_VARIABLES, policy_folder, state_folder

_PIECE = r"""'[^']*+'|"(?:[^"\\]|\\.)*+"|(?:\\.|[^\s'"\\;|&<>])++"""
_WORD = f"(?:{_PIECE})++"
# A client goes on after any other status, and after this one without a reason. Every shell reads this form.
_OR_BLOCK = f"|| /bin/sh -c 'echo {HOOK_FAILED} >&2; exit 2'"


def default_policy() -> Path:
    return Path(policy_folder(), "hook-policy.toml")


def default_state() -> Path:
    return Path(state_folder(), "hook-state.db")


def command_for(client: str, policy: Path, state: Path, settings: Path | None) -> str:
    script = Path(sysconfig.get_path("scripts"), "leakset")
    # Without -P, a folder called leakset in the agent's project would be run instead.
    program = [script] if os.access(script, os.X_OK) else [sys.executable, "-P", "-m", "leakset"]
    words = [*program, "hook", client, "--policy", policy, "--state", state]
    words += ["--settings", settings] if settings else []
    return " ".join([*(quoted(str(each)) for each in words), _OR_BLOCK])


def quoted(word: str) -> str:
    """Gemini CLI fills in `$NAME` even between quotes, unless something stands between the two."""
    return shlex.quote(word).replace("$", "$''")


def program_in(command: object, client: str) -> re.Match[str] | None:
    """The word `leakset`, or a path to it, if the command runs this client's hook."""
    for word in re.finditer(_WORD, command) if isinstance(command, str) else ():
        is_leakset = word[0].rstrip("'\"").rpartition("/")[2].lstrip("'\"") == "leakset"
        if is_leakset and word.string[word.end() :].split()[:2] == ["hook", client]:
            return word
    return None


def _option_in(command: str, option: str) -> re.Match[str] | None:
    """Its group 1 is the option's value, as the shell is given it."""
    return re.search(rf"\s{option}(?:=|\s+)({_WORD})", command)


def client_variables() -> dict[str, str]:
    return {**os.environ, **dict.fromkeys(PROJECT_VARIABLES, os.getcwd())}


def file_of(command: str, option: str) -> Path | None:
    """An option's value, with the variables of a command that was written by hand filled in."""
    if not (found := _option_in(command, option)):
        return None
    variables = client_variables()

    def filled(part: re.Match[str]) -> str:
        name = part[1] or part[2]
        return variables.get(name, "") if name else part[0][1]

    def piece(part: re.Match[str]) -> str:
        if part[0].startswith("'"):
            return part[0][1:-1]
        return re.sub(r"\$(\w+)|\$\{(\w+)\}|\\.", filled, part[0].strip('"'))

    return Path(os.path.expanduser(re.sub(_PIECE, piece, found[1])))


def with_options(command: str, **files: Path) -> str:
    for name, path in files.items():
        if found := _option_in(command, f"--{name}"):
            command = command[: found.start(1)] + quoted(str(path)) + command[found.end(1) :]
    return command
