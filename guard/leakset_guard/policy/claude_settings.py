"""Read the permission rules of a Claude Code settings file as a policy."""

import re
from pathlib import Path

from leakset_base.documents.json_file import read_json
from leakset_guard.policy.claude_names import readings
from leakset_guard.policy.patterns import Action
from leakset_guard.policy.policy import Policy
from leakset_guard.policy.rules import Rule

_RULE_LISTS: tuple[Action, ...] = ("deny", "ask", "allow")
_BEARS_ON_TOOLS = re.compile(r"permission|hook|sandbox|mcp|tools|^(deny|ask|allow|rules)$", re.IGNORECASE)
_READING = (
    "read as Claude Code settings: deny and ask rules judge one tool at a time, and a tool that none "
    "of them names counts as approved, so allow rules change nothing"
)


def read_claude_settings(path: Path) -> Policy:
    document = read_json(path)
    if not isinstance(document.data, dict) or "permissions" not in document.data:
        problem = "a .json policy is read as Claude Code settings, and this has no 'permissions'"
        raise document.error((), f"{problem}; write rules of your own in a .toml file")
    permissions = document.data["permissions"]
    if not isinstance(permissions, dict):
        raise document.error(("permissions",), "should be an object with the lists deny, ask and allow")
    rules, skipped = [], []
    for action in _RULE_LISTS:
        entries = permissions.get(action, [])
        if not isinstance(entries, list):
            raise document.error(("permissions", action), "should be a list of rules")
        for index, entry in enumerate(entries):
            place = document.place("permissions", action, index)
            if reason := _obstacle(entry):
                skipped.append(f"{place}: {entry!r}: {reason}")
            elif action != "allow":
                name = entry.removesuffix("(*)")
                rules += [
                    Rule((each,), action, place=f"{place}: {entry!r}", _entry=name) for each in readings(name)
                ]
    others = [["permissions", key] for key in permissions if key not in _RULE_LISTS]
    others += [[key] for key in document.data if key != "permissions" and _BEARS_ON_TOOLS.search(key)]
    skipped += [f"{document.place(*key)}: this setting is not modelled" for key in others]
    return Policy(tuple(rules), notes=(_READING,), uninterpreted=tuple(skipped), imported=True)


def _obstacle(entry: object) -> str:
    if not isinstance(entry, str) or not re.fullmatch(r"(?s)[\w*.-]+(\(.*\))?", entry):
        return "it does not have the form of a rule"
    if "(" not in entry:
        return ""
    if entry.startswith("mcp__"):
        return "Claude Code ignores an MCP rule with parentheses"
    return "" if entry.partition("(")[2] == "*)" else "it depends on the arguments of a built-in tool"
