"""A first policy for a coding agent."""

import glob
from collections.abc import Iterator, Sequence
from pathlib import Path

from leakset_guard.policy.policy import Policy, toml_of
from leakset_guard.policy.rules import Rule

_FILES = (
    "file_path path paths notebook_path dir_path glob include include_pattern source destination uri".split()
)
_ANYWHERE = (*_FILES, "command")
_SETTINGS = (
    ".claude/settings*.json .codex/hooks.json .codex/config.toml .gemini/settings.json "
    ".gemini/trustedFolders.json .cursor/hooks.json"
)
_SECRETS = (
    "*.env .env.* .envrc *.pem *.key id_rsa id_ecdsa id_ed25519 .ssh/* .aws/* .kube/config .netrc .npmrc .pypirc "
    ".git-credentials .docker/config.json *credentials.json *.tfstate secrets/* environ printenv"
)
_SAMPLES = ".env.example .env.sample .env.template *.pub process.env import.meta.env"
_FETCHERS = ("WebFetch", "web_fetch", "Monitor")
# Task starts a subagent in Cursor, whose events do not name the chat that it belongs to.
_CARRIERS = (
    "WebSearch google_web_search *.* ReadMcpResource* read_mcp_resource Artifact RemoteTrigger Task".split()
)
_SENDERS = [*"curl wget nc ncat ssh scp sftp rsync dig nslookup gh".split(), "*git push*"]

_HEAD = """\
# A starter policy for a coding agent. Add your own secrets and hosts.
# A shell command cannot be judged from its text: these rules catch the plain ways, and no others.
"""


def starter_policy(files: Sequence[Path], settings: Sequence[Path] = ()) -> str:
    """The agent is kept from the guard's own `files`, and from `settings` that are not in a usual place."""
    places = [*_SETTINGS.split(), *(glob.escape(f"{each.parent.name}/{each.name}") for each in settings)]
    secret = {"position": 1, "args": _ANYWHERE, "like": _SECRETS.split(), "unlike": _SAMPLES.split()}
    own = {"args": _ANYWHERE, "like": [*_patterns(files), *places]}
    sender = {"position": 2, "args": ["command"], "like": _SENDERS}
    rules = {
        "The agent stays away from the guard's files, and from the settings that hold the hook.": Rule(
            ("*",), only=(own,)
        ),
        "It cannot grant its own requests, or forget its history.": Rule(
            ("*",), only=({"args": ["command"], "like": ["leakset", "leakset_guard*"]},)
        ),
        "Once a secret has been read, only a host that the user named is fetched unasked.": Rule(
            ("*", _FETCHERS), "ask", args=("url", "ws.url"), unless_in=("$prompt",), only=(secret,)
        ),
        "After that, a search, an upload or any MCP tool may carry it off too.": Rule(
            ("*", tuple(_CARRIERS)), "ask", only=(secret,)
        ),
        "So may a command that uses the network.": Rule(("*", "*"), "ask", only=(secret, sender)),
        "And so may one command that does both.": Rule(
            ("*",), "ask", only=(secret, {**sender, "position": 1})
        ),
    }
    return _HEAD + toml_of(Policy(tuple(rules.values())), [f"# {each}\n" for each in rules])


def _patterns(files: Sequence[Path]) -> Iterator[str]:
    """By name, since a command may reach a file from any folder. The state has side files."""
    for file in files:
        yield f"{glob.escape(file.name)}*"
        if "leakset" in file.parent.name:
            folder = glob.escape("/".join(file.parent.parts[-2:]).lstrip("/"))
            yield from (folder, f"{folder}/*")
