"""A policy, and its text."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest
from typing import Literal

from leakset_base.errors import InputError
from leakset_guard.policy.matcher import Matcher
from leakset_guard.policy.rules import Rule

_LONGEST_LINE = 90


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
        """The text of a policy file, in the earliest format that can hold it."""
        return toml_of(self)

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.rules, self.unlisted_pairs == "deny")


def digest_of(policy: Policy) -> str:
    return hashlib.sha256(policy.to_toml().encode()).hexdigest()


def needs_format_2(rule: Rule) -> bool:
    return bool(rule.args or rule.only) or not all(isinstance(each, str) for each in rule.tools)


def toml_of(policy: Policy, comments: Sequence[str] = ()) -> str:
    """`comments` has the lines that go before each rule."""
    text = f"format = {2 if any(map(needs_format_2, policy.rules)) else 1}\n"
    text += 'unlisted_pairs = "deny"\n' if policy.unlisted_pairs == "deny" else ""
    for rule, comment in zip_longest(policy.rules, comments, fillvalue=None):
        assert rule
        text += f"\n{comment or ''}[[rules]]\ntools = {json.dumps(rule.tools, ensure_ascii=False)}\n"
        text += _list("args", rule.args) + _list("unless_in", rule.unless_in)
        text += f'action = "{rule.action}"\n' + ("adjacent = true\n" if rule.adjacent else "")
        for each in rule.only:
            text += f"\n[[rules.only]]\nposition = {each.position}\n"
            text += _list("args", each.args) + _list("like", each.like) + _list("unlike", each.unlike)
    return text


def _list(key: str, items: tuple[str, ...]) -> str:
    written = [json.dumps(each, ensure_ascii=False) for each in items]
    if len(line := ", ".join(written)) > _LONGEST_LINE:
        line = "".join(f"\n    {each}," for each in written) + "\n"
    return f"{key} = [{line}]\n" if items else ""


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
