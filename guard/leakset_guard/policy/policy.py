"""A policy, and its text."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest
from typing import Any, Literal

from leakset_base.errors import InputError
from leakset_guard.policy.matcher import Matcher
from leakset_guard.policy.rules import Rule, is_on_deeds, plain

FORMAT = 3
_LONGEST_LINE = 92


@dataclass(frozen=True)
class Policy:
    rules: tuple[Rule, ...] = ()
    unlisted_pairs: Literal["allow", "deny"] = "allow"
    notes: tuple[str, ...] = field(default=(), compare=False, kw_only=True)
    """How the file was read, where that was a choice."""
    uninterpreted: tuple[str, ...] = field(default=(), compare=False, kw_only=True)
    """What the file said that these rules do not."""
    imported: bool = field(default=False, compare=False, kw_only=True)
    """Whether the rules were written for another program, and so may name tools that are not here."""
    _source: str = field(default="", compare=False, repr=False, kw_only=True)
    """What messages call it. Whoever sets this also reports its `warnings_if_empty`, so a guard need not."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "rules", tuple(self.rules))
        if self.unlisted_pairs not in ("allow", "deny"):
            raise InputError(f"unlisted_pairs is allow or deny, not {self.unlisted_pairs!r}")

    def to_toml(self) -> str:
        """The text of a policy file."""
        return toml_of(self)

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(list(map(plain, self.rules)), self.unlisted_pairs == "deny")


def digest_of(policy: Policy) -> str:
    written = json.dumps([policy.unlisted_pairs, *map(table_of, policy.rules)])
    return hashlib.sha256(written.encode()).hexdigest()


def toml_of(policy: Policy, comments: Sequence[str] = ()) -> str:
    """`comments` has the lines that go before each rule."""
    import tomlkit  # a guard writes no policy

    version = FORMAT if any(map(is_on_deeds, policy.rules)) else 2  # which an older leakset reads too
    top = {"format": version} | ({"unlisted_pairs": "deny"} if policy.unlisted_pairs == "deny" else {})
    text = tomlkit.dumps(top)
    for rule, comment in zip_longest(map(table_of, policy.rules), comments, fillvalue=""):
        table = tomlkit.item({"rules": [rule]})
        for part in [*table["rules"], *table["rules"][0].get("only", ())]:
            for names in [each for each in part.values() if isinstance(each, tomlkit.items.Array)]:
                names.multiline(len(names.as_string()) > _LONGEST_LINE)
        text += f"\n{comment}{tomlkit.dumps(table)}"
    return text


def table_of(rule: Rule) -> dict[str, Any]:
    """As in a file, without the keys that have their defaults."""
    only = [{key: value for key, value in each._asdict().items() if value} for each in rule.only]
    keys = ("reads", "tools", "writes", "sends", "args", "unless_in", "action", "adjacent")
    return {key: value for key in keys if (value := getattr(rule, key))} | ({"only": only} if only else {})


def warnings_if_empty(policy: Policy) -> list[str]:
    """A warning if the policy says nothing, as a file that a failed copy has emptied does."""
    if _admits_all(policy):
        what = "no rules that deny or ask" if policy.rules or policy.imported else "no rules"
        problem = f"has {what}, so it admits every call"
    elif not policy.rules:
        problem = "has no rules and denies unlisted pairs, so it admits only a conversation's first call"
    else:
        return []
    return [f"{policy._source or 'the policy'} {problem}"]


def refuse_if_empty(policy: Policy) -> None:
    """For a hook or a proxy, whose warnings nobody reads."""
    if _admits_all(policy):
        raise InputError(f"{warnings_if_empty(policy)[0]}; restore the file, or add a rule")


def _admits_all(policy: Policy) -> bool:
    return policy.unlisted_pairs == "allow" and all(rule.action == "allow" for rule in policy.rules)
