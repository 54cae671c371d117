"""Read a policy from a file."""

import os
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from leakset_base.documents.reading import Table, parse_toml, read_text
from leakset_base.errors import InputError, nearest
from leakset_guard.policy.claude_settings import read_claude_settings
from leakset_guard.policy.dead_rules import own_warnings
from leakset_guard.policy.pair_table import read_pair_table
from leakset_guard.policy.policy import FORMAT, Policy
from leakset_guard.policy.rules import Rule

OTHER_FORMATS = {
    ".json": read_claude_settings,
    ".jsonc": read_claude_settings,
    ".csv": read_pair_table,
    ".tsv": read_pair_table,
}
_NEVER_EMPTY = {
    "args": "an argument",
    "tools": "a tool",
    "reads": "a file",
    "writes": "a file",
    "sends": "a host",
}


class _Rule(Table):
    tools: list[Any] = []
    action: Literal["deny", "ask", "allow"]
    adjacent: bool = False
    args: list[str] = []
    unless_in: list[str] = []
    only: list[dict[str, Any]] = []
    reads: list[str] = []
    writes: list[str] = []
    sends: list[str] = []


class _Match(Table):
    args: list[str]
    like: list[str]
    unlike: list[str] = []


class _Policy(Table):
    format: int = 1
    unlisted_pairs: Literal["allow", "deny"] = "allow"
    matches: dict[str, _Match] = {}
    rules: list[_Rule] = []


def load_policy(path: str | os.PathLike[str]) -> Policy:
    """Read a TOML policy, a table of pairs (`.csv`, `.tsv`) or Claude Code settings (`.json`, `.jsonc`).

    Issues a `UserWarning` if it has no rule that could stop a call, or an entry that looks like a mistake.
    """
    policy = read_policy(path)
    for each in own_warnings(policy):
        warnings.warn(each, stacklevel=2)
    return policy


def read_policy(path: str | os.PathLike[str]) -> Policy:
    """For a caller that reports the policy's `policy_warnings` in its own way."""
    file = Path(path)
    if read := OTHER_FORMATS.get(file.suffix.lower()):
        return replace(read(file), _source=str(file))
    return policy_from_text(read_text(file), str(file))


def policy_from_text(text: str, source: str) -> Policy:
    document = parse_toml(text, source)
    given = document.data.get("format")
    raw = document.parse(_Policy, given if given in (1, 2) else FORMAT)  # each only adds to the one before
    rules = []
    for index, each in enumerate(raw.rules):
        place = document.place("rules", index, *["tools"] * bool(each.tools))
        try:
            only = [_written_out(table, raw.matches) for table in each.only]
            more: dict[str, Any] = each.model_dump(exclude={"tools", "action", "adjacent"}) | {"only": only}
            rules.append(Rule(tuple(each.tools), each.action, each.adjacent, place, **more))
        except InputError as error:
            raise document.error(("rules", index), str(error)) from None
        for key, what in _NEVER_EMPTY.items():
            if key in each.model_fields_set and not getattr(each, key):
                raise document.error(("rules", index, key), f"is empty; name {what}, or leave the key out")
    return Policy(tuple(rules), raw.unlisted_pairs, _source=source)


def _written_out(table: dict[str, Any], matches: dict[str, _Match]) -> dict[str, Any]:
    """An `only` table, with the keys of the match that it names."""
    if "match" not in table:
        return table
    if not isinstance(name := table["match"], str) or name not in matches:
        raise InputError(f"there is no [matches.{name}]; {nearest(str(name), matches)}")
    if clash := sorted(table.keys() & _Match.model_fields.keys()):
        raise InputError(f"only has both match and {clash[0]}; write one of them")
    return {key: table[key] for key in table if key != "match"} | matches[name].model_dump()


def as_policy(policy: Policy | str | os.PathLike[str]) -> Policy:
    """Like `read_policy`, it leaves the warnings to its caller."""
    if isinstance(policy, Policy):
        return replace(policy, _source=policy._source or "the policy")
    return read_policy(policy)
