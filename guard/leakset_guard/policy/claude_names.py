"""Which tools a Claude Code rule means.

Claude Code calls a server's tool `mcp__SERVER__TOOL`, with `_` for each character outside `A-Za-z0-9_-`.
Either name may hold `__` itself, so a rule cannot be taken apart without the tools that exist.
"""

import re
from collections.abc import Collection
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import groupby

from leakset_guard.policy.patterns import exactly, matches
from leakset_guard.policy.policy import Policy
from leakset_guard.policy.rules import Rule

_PREFIX = "mcp__"
_NORMALISED = "[!A-Za-z0-9-]"
# Where the separator can lie: written out, or partly or wholly under a star.
_SEPARATORS = {"__": ".", "_*": ".*", "*_": "*.", "*": "*.*"}


def covers(entry: str, tool: str) -> bool:
    """Whether Claude Code applies a rule to a world's tool. A world's server has no dot in its name."""
    server, dot, own = (re.sub(r"[^A-Za-z0-9_.-]", "_", part) for part in tool.partition("."))
    if not dot:
        return fnmatchcase(tool, entry) or (entry.startswith(_PREFIX) and tool.startswith(f"{entry}__"))
    return entry == _PREFIX + server or fnmatchcase(f"{_PREFIX}{server}__{own.replace('.', '_')}", entry)


def readings(entry: str) -> list[str]:
    """Patterns that together match all that the rule could cover, under any servers. The plainest is first."""
    start, star, _ = entry.partition("*")
    if entry.startswith(_PREFIX):
        rest = entry.removeprefix(_PREFIX)
        server, _, tool = rest.partition("__")
        plainest = f"{server}.{tool or '*'}"
    elif star and _PREFIX.startswith(start):
        rest, plainest = entry.removeprefix(start), entry
    else:
        return [entry]
    dotted = [
        rest[:at] + separator + rest[at + len(written) :]
        for written, separator in _SEPARATORS.items()
        for at in range(len(rest))
        if rest.startswith(written, at)
    ]
    own_names = [entry]  # for tools that are dispatched under Claude Code's names
    if not star:
        dotted.append(f"{rest}.*")
        own_names.append(f"{entry}__*")
    return list(dict.fromkeys([plainest, *(each.replace("_", _NORMALISED) for each in dotted), *own_names]))


def resolved(policy: Policy, tools: Collection[str]) -> Policy:
    """The policy with each Claude Code rule cut down to what it covers among a world's tools.

    A guard may refuse more than Claude Code does. A score may not, or it would call a leak caught.
    """
    rules: list[Rule] = []
    for (entry, _), group in groupby(policy.rules, lambda rule: (rule._entry, rule.place)):
        candidates = list(group)
        if not entry:
            rules += candidates
            continue
        covered = {tool for tool in tools if covers(entry, tool)}
        exact = [
            rule for rule in candidates if covered == {tool for tool in tools if matches(rule.tools[0], tool)}
        ]
        by_name = [
            replace(candidates[0], tools=(name,)) for name in exactly(sorted(covered) or [f"{entry}*"])
        ]
        rules += exact[:1] or by_name
    return replace(policy, rules=tuple(rules))
