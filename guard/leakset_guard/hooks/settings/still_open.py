"""What an installed hook leaves open, as far as the settings and the policy tell. Nothing is run."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from leakset_base.documents.reading import value_at
from leakset_base.errors import InputError
from leakset_guard.hooks.settings.layouts import HookLayout
from leakset_guard.hooks.settings.obstacles import claude_code, codex, gemini
from leakset_guard.hooks.settings.obstacles.layers import last
from leakset_guard.policy.files import read_policy
from leakset_guard.policy.policy import FORMAT

_OFF = "is off"


class Opening(NamedTuple):
    kind: Literal["built_in_tools", "code_from_files"]
    problem: str
    remedy: str


def still_open(layout: HookLayout, policy: Path) -> Iterator[Opening]:
    """For a client that is started in the current folder. A policy that is not there yet will be the starter."""
    if policy.exists() and not any(each.reads and each.sends for each in read_policy(policy).rules):
        yield Opening(
            "built_in_tools",
            "The policy has no rule with reads and sends, so it does not cover the shell and the built-in tools.",
            f"'leakset hook starter' prints one. Add it to {policy} and set format = {FORMAT} there, "
            "or replace that file if it is an earlier starter.",
        )
    unseen = "Code that is run from a file, such as a test, can read a secret and send it unseen"
    if layout.name not in _SANDBOX_GAPS:
        yield Opening(
            "code_from_files",
            f"{unseen}, unless the sandbox of {layout.title} is on.",
            f"Turn that on in its settings; leakset cannot audit {layout.title}.",
        )
    elif gap := _sandbox_gap(layout):
        yield Opening(
            "code_from_files",
            f"{unseen}: in this folder, the sandbox of {layout.title} {gap}.",
            f"'leakset audit {layout.name} --fix' finds such routes, and the change that closes them.",
        )


def _sandbox_gap(layout: HookLayout) -> str:
    """Empty if the client's sandbox keeps commands from the network."""
    try:
        return _SANDBOX_GAPS[layout.name](layout)
    except InputError:  # the file is named among the hook's obstacles
        return "may be off"


def _of_claude_code(layout: HookLayout) -> str:
    layers = claude_code.layers_here(layout)
    if last(layers, "sandbox", "enabled")[0] is not True:
        return _OFF
    if last(layers, "sandbox", "allowUnsandboxedCommands")[0] is not False:
        return "lets an allowed command leave it, since allowUnsandboxedCommands is not false"
    has_exceptions = any(value_at(each.data, "sandbox", "excludedCommands") for each in layers)
    return "does not hold its excludedCommands" if has_exceptions else ""


def _of_codex(layout: HookLayout) -> str:
    """It is on unless a layer says otherwise. The last layer that has either of two keys decides."""
    layers = codex.layers_here(layout)
    choices = [each.data.get("default_permissions") or each.data.get("sandbox_mode") for each in layers]
    chosen = str(next(filter(None, reversed(choices)), "workspace-write"))
    if chosen.endswith("danger-full-access"):
        return _OFF
    is_plain = chosen == "workspace-write"
    key = (
        ("sandbox_workspace_write", "network_access")
        if is_plain
        else ("permissions", chosen, "network", "enabled")
    )
    return "has its network open" if last(layers, *key)[0] is True else ""


def _of_gemini(layout: HookLayout) -> str:
    return "" if last(gemini.layers_here(layout), "security", "toolSandboxing")[0] is True else _OFF


_SANDBOX_GAPS = {"claude-code": _of_claude_code, "codex": _of_codex, "gemini": _of_gemini}
