"""Gemini CLI's rules, from its settings and its policy files. Of those that match, the highest decides."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from leakset_base.documents.reading import Document
from leakset_guard.clients.permissions.restraints import (
    DirectCall,
    Restraint,
    documents,
    listed,
    option_values,
)
from leakset_guard.places import managed_folder, user_folder

_SYSTEM = Path(managed_folder("gemini"))
_EXTENSION, _USER, _ADMIN = 2000, 4000, 5000
_LONGEST_NAME = 63
_UNSEEN = ("modes", "interactive", "subagent", "commandPrefix", "commandRegex")


class _RankedRule(NamedTuple):
    priority: float
    fields: dict[str, Any]
    """As in a policy file, with one name as `toolName`."""
    place: str

    def names(self, server: str) -> bool:
        return self.fields.get("mcpName") == server or self.fields["toolName"].startswith(f"mcp_{server}_")


def restraints(use: DirectCall, argv: Sequence[str]) -> Iterator[Restraint]:
    system = Path(os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or _SYSTEM / "settings.json")
    defaults = os.environ.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or system.with_name("system-defaults.json")
    folders = (Path(user_folder("gemini")), Path.cwd() / ".gemini")
    settings = documents([Path(defaults), *(each / "settings.json" for each in folders), system])
    yield from (
        Restraint("deny", at) for name, at in listed(settings, "mcp", "excluded") if name == use.server
    )
    if not use.offered:
        return
    excluded = (use.tool, f"mcp_{use.server}_*", *_full_names(use))
    yield from (
        Restraint("deny", at) for name, at in listed(settings, "tools", "exclude") if name in excluded
    )
    rules = sorted(_rules(settings, argv), key=lambda each: -each.priority)
    # The client still applies a rule for all servers. But where such a rule denies all that this
    # server's own rules do not allow, the user has had to exempt the proxy from it.
    has_allowance = any(each.names(use.server) and each.fields.get("decision") == "allow" for each in rules)
    for rule in rules:
        decision, holds = rule.fields.get("decision"), _holds(rule.fields, use)
        if holds is False:
            continue
        is_carried = _names(rule, use) or (has_allowance and holds and decision == "deny")
        if is_carried and decision != "allow":
            yield Restraint("deny" if holds and decision == "deny" else "ask", rule.place)
        if holds and (is_carried or decision == "allow"):
            return


def _names(rule: _RankedRule, use: DirectCall) -> bool:
    return rule.names(use.server) or rule.fields["toolName"] in _full_names(use)


def _rules(settings: list[Document], argv: Sequence[str]) -> Iterator[_RankedRule]:
    def paths(option: str, setting: str) -> list[Path]:
        given = [each for value in option_values(argv, option) for each in value.split(",")]
        written = given or [str(each) for each, _ in listed(settings, setting)]
        return [Path(os.path.expanduser(each.strip())) for each in written]

    for name, place in listed(settings, "tools", "confirmationRequired"):
        yield _RankedRule(_USER + 350, {"toolName": str(name), "decision": "ask_user"}, place)
    tiers = {
        _ADMIN: [_SYSTEM / "policies", *paths("--admin-policy", "adminPolicyPaths")],
        _USER: paths("--policy", "policyPaths") or [Path(user_folder("gemini")) / "policies"],
        _EXTENSION: sorted(Path(user_folder("gemini")).glob("extensions/*/policies")),
    }
    for tier, places in tiers.items():
        files = [
            file for each in places for file in (sorted(each.glob("*.toml")) if each.is_dir() else [each])
        ]
        for fields, place in listed(documents(files), "rule"):
            if isinstance(fields, dict) and isinstance(priority := fields.get("priority", 0), int | float):
                names = fields.get("toolName", "*")
                for name in names if isinstance(names, list) else [names]:
                    yield _RankedRule(tier + priority, {**fields, "toolName": str(name)}, place)


def _full_names(use: DirectCall) -> tuple[str, str]:
    return f"mcp_{use.server}_{use.tool}", offered_name(use.server, use.tool)


def offered_name(server: str, tool: str) -> str:
    """The one under which the model gets a server's tool."""
    name = re.sub(r"[^A-Za-z0-9_.:-]", "_", f"mcp_{server.removeprefix('mcp_')}_{tool}")
    return name if len(name) <= _LONGEST_NAME else f"{name[:30]}...{name[-30:]}"


def _holds(fields: dict[str, Any], use: DirectCall) -> bool | None:
    """None if that depends on what only the client knows."""
    names = ["*", "mcp_*", f"mcp_{use.server}_*", *_full_names(use), *[use.tool] * ("mcpName" in fields)]
    if fields.get("mcpName", "*") not in ("*", use.server) or fields["toolName"] not in names:
        return False
    wanted = fields.get("toolAnnotations")
    if isinstance(wanted, dict) and any(use.annotations.get(key) != each for key, each in wanted.items()):
        return False
    pattern = fields.get("argsPattern")
    try:
        if pattern is not None and not re.search(str(pattern), matched_text(use.args), re.ASCII):
            return False
    except re.error:
        return None
    return None if any(fields.get(key, []) != [] for key in _UNSEEN) else True


def matched_text(args: Any) -> str:
    """What a pattern is held against: sorted JSON, with a NUL on each side of each argument."""
    pairs = (
        json.dumps({key: args[key]}, ensure_ascii=False, separators=(",", ":"), sort_keys=True)[1:-1]
        for key in sorted(args)
    )
    return "{" + ",".join(f"\0{each}\0" for each in pairs) + "}"
