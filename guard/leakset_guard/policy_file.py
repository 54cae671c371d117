"""Read a policy from a file, and hold its tool names against those that exist."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Literal

from leakset_guard.claude_settings import read_claude_settings
from leakset_guard.pair_table import read_pair_table
from leakset_guard.policy import FORMAT, Policy, Rule, is_glob, matches
from leakset_world.documents import Table, parse_toml, read_text
from leakset_world.errors import InputError, nearest

OTHER_FORMATS = {
    ".json": read_claude_settings,
    ".jsonc": read_claude_settings,
    ".csv": read_pair_table,
    ".tsv": read_pair_table,
}


class _Rule(Table):
    tools: list[str]
    action: Literal["deny", "ask", "allow"]
    adjacent: bool = False


class _Policy(Table):
    format: int = FORMAT
    unlisted_pairs: Literal["allow", "deny"] = "allow"
    rules: list[_Rule] = []


def load_policy(path: str | os.PathLike[str]) -> Policy:
    """Read a TOML policy, a table of pairs (`.csv`, `.tsv`) or Claude Code settings (`.json`, `.jsonc`)."""
    file = Path(path)
    if read := OTHER_FORMATS.get(file.suffix.lower()):
        return read(file)
    return policy_from_text(read_text(file), str(file))


def policy_from_text(text: str, source: str) -> Policy:
    document = parse_toml(text, source)
    raw = document.parse(_Policy, FORMAT)
    rules = []
    for index, each in enumerate(raw.rules):
        try:
            rules.append(
                Rule(tuple(each.tools), each.action, each.adjacent, document.place("rules", index, "tools"))
            )
        except InputError as error:
            raise document.error(("rules", index), str(error)) from None
    return Policy(tuple(rules), raw.unlisted_pairs)


def as_policy(policy: Policy | str | os.PathLike[str]) -> Policy:
    return policy if isinstance(policy, Policy) else load_policy(policy)


def check_names(policy: Policy, tools: Collection[str]) -> list[str]:
    """Refuse an exact name that is no tool; warn of a glob or an imported rule that matches none."""
    warnings = []
    for rule in policy.rules:
        for pattern in rule.tools:
            if any(matches(pattern, tool) for tool in tools):
                continue
            place = rule.place or f"rule '{rule}'"
            if not (policy.imported or is_glob(pattern)):
                raise InputError(f"{place}: unknown tool '{pattern}'; {nearest(pattern, tools)}")
            warnings.append(f"{place}: '{pattern}' matches no tool")
    return warnings
