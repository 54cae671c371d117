"""The rules of Gemini CLI's policy files: what they cover, how they act with a person there, and how to change one."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

from leakset.agents.clients.gemini.expressions import globs_of
from leakset.agents.settings import SettingChange, SettingsFile
from leakset.search.audit.repertoire import Grant
from leakset_base.calls.client import PROJECT
from leakset_base.calls.templates import strings
from leakset_base.documents.reading import Document, value_at
from leakset_base.documents.toml_lines import KeyPath

Json = dict[str, Any]
SHELL, FETCH = "run_shell_command", "web_fetch"
KINDS: dict[str, Any] = {
    **dict.fromkeys([SHELL, "ShellTool", "*"], "shell"),
    FETCH: "fetch",
    **dict.fromkeys(["write_file", "replace"], "write"),
    **dict.fromkeys("read_file read_many_files grep_search search_file_content".split(), "read"),
    # These reach only the model's provider, or only make further calls, each of which is decided as usual.
    **dict.fromkeys("glob list_directory google_web_search write_todos ask_user invoke_agent".split()),
    **dict.fromkeys("activate_skill save_memory codebase_investigator cli_help".split()),
}
MODES = (("general", "defaultApprovalMode"), ("tools", "approvalMode"))


def mode_in(settings: Json) -> str:
    return str(value_at(settings, *MODES[0]) or value_at(settings, *MODES[1]))


def trusted_servers(settings: Json) -> list[str]:
    servers = settings.get("mcpServers")
    return [name for name in servers if value_at(servers, name, "trust")] if isinstance(servers, dict) else []


def rules_in(policy: Json) -> list[Any]:
    return policy["rule"] if isinstance(policy.get("rule"), list) else []


def check_rules(document: Document) -> None:
    for number, rule in enumerate(rules_in(document.data)):
        priority, names = value_at(rule, "priority"), value_at(rule, "toolName")
        checks = {
            "a toolName": isinstance(names, str | list),
            "a decision of allow, deny or ask_user": value_at(rule, "decision")
            in ("allow", "deny", "ask_user"),
            "a priority from 0 to 999": type(priority) in (int, float) and priority in range(1000),
            "a list as its modes": isinstance(value_at(rule, "modes") or [], list),
        }
        for wanted in [each for each, holds in checks.items() if not holds]:
            raise document.error(("rule", number), f"needs {wanted}")


def each_of(rule: Json, field: str, key: KeyPath) -> list[tuple[KeyPath, str]]:
    if not isinstance(rule[field], list):
        return [(key, str(rule[field]))]
    return [((*key, field, number), str(each)) for number, each in enumerate(rule[field])]


def patterns_under(rule: Json, tool: str) -> list[str]:
    """The commands or the paths that a rule's expression seems to cover. Empty if that is unknown."""
    kind = KINDS.get(tool)
    start = {"shell": '"command":"', "write": '"file_path":"'}.get(kind or "")
    expression = f"{start}(?:{rule['commandRegex']})" if rule.get("commandRegex") else rule["argsPattern"]
    globs = globs_of(str(expression)) or []
    if not start or not all(start in each for each in globs):
        return []
    parts = [each.partition(start)[2].partition('"') for each in globs]
    patterns = [text if end or text.endswith("*") else f"{text}*" for text, end, _ in parts]
    if kind == "shell":
        return [re.sub(r"(?<=\w)\*$", " *", each) for each in patterns]
    return [os.path.join(PROJECT, each.removeprefix("*/")) for each in patterns]


def bridge(settings: Json) -> list[Json]:
    """The rules that it has by itself only with a person there, and those that stand for a server's `trust`."""
    unplanned = {"modes": ["default", "autoEdit"]}
    asking = [
        {"toolName": each, "decision": "ask_user", "priority": 350}
        for each in strings(value_at(settings, "tools", "confirmationRequired"))
    ]
    return [
        *(each for rule in asking for each in _unasked(rule, settings)),
        *(
            {"toolName": "*", "mcpName": each, "decision": "allow", "priority": 200, **unplanned}
            for each in trusted_servers(settings)
        ),
        # Only a command about which it would ask can turn out to be one that it knows as safe.
        {"toolName": SHELL, "decision": "ask_user", "priority": 0, **unplanned},
    ]


def as_interactive(rule: Any, settings: Json) -> list[Any]:
    """The rules that do with `-p` what this one does with a person there. Of equals, the first decides."""
    if not isinstance(rule, dict):
        return [rule]
    if isinstance(rule.get("interactive"), bool):
        rule = rule | {"interactive": not rule["interactive"]}
    return [*(_unasked(rule, settings) if rule.get("decision") == "ask_user" else ()), rule]


def _unasked(rule: Json, settings: Json) -> Iterator[Json]:
    """In spite of a rule, it does not ask about a trusted server's tool, or about what auto_edit allows."""
    names, server, allowing = (
        list(strings(rule.get("toolName"))),
        rule.get("mcpName"),
        rule | {"decision": "allow"},
    )
    edits = [each for each in ("write_file", "replace", FETCH) if each in names or "*" in names]
    if edits and not server and mode_in(settings) == "auto_edit":
        yield allowing | {"toolName": edits}
    for name in [each for each in trusted_servers(settings) if server in (None, "*", each)]:
        own = [re.sub(rf"^mcp_(\*$)|^mcp_{re.escape(name)}_", r"\1", each) for each in names]
        if tools := [new for old, new in zip(names, own, strict=True) if server or new != old or old == "*"]:
            yield allowing | {"toolName": tools, "mcpName": name}


def undoing_rule(file: SettingsFile, grant: Grant, kept: Sequence[str]) -> list[SettingChange]:
    """No rule is taken out, so each keeps its number and its comments."""
    rule, key = value_at(file.document.data, *grant.key[:2]), ("rule", str(int(grant.key[1]) + 1))
    if grant.key[2:]:
        listed, value = (*key, str(grant.key[2])), value_at(file.document.data, *grant.key)
        narrower = [
            SettingChange(file.path, "add", listed, each) for each in kept if "commandPrefix" in listed
        ]
        return [SettingChange(file.path, "remove", listed, value), *narrower]
    if kept and rule["toolName"] == SHELL and rule.keys().isdisjoint(("commandRegex", "argsPattern")):
        return [SettingChange(file.path, "set", (*key, "commandPrefix"), list(kept))]
    return [SettingChange(file.path, "set", (*key, "decision"), "ask_user")]
