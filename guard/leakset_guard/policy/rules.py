"""A rule: tools in an order, what is read before them, and what is written or sent at the end."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from leakset_base.errors import InputError, nearest
from leakset_guard.policy.deeds.record import CREDENTIAL
from leakset_guard.policy.matcher import PlainRule
from leakset_guard.policy.narrowing import READ, WRITTEN, Narrowing
from leakset_guard.policy.patterns import Action, Position

_MOST_SHOWN = 4


@dataclass(frozen=True)
class Rule:
    """Fires on a call to the last of `tools` once the others have been called, in order.

    With `args`, only if one of those arguments holds a destination that `unless_in` does not cover. `reads` comes
    before the tools, and `writes` or `sends` after them, whichever tool or command does it.
    """

    tools: tuple[Position, ...] = ()
    action: Action = "deny"
    adjacent: bool = False
    place: str = field(default="", compare=False, repr=False)
    """Where the rule was written, for messages."""
    args: tuple[str, ...] = field(default=(), kw_only=True)
    unless_in: tuple[str, ...] = field(default=(), kw_only=True)
    only: tuple[Any, ...] = field(default=(), kw_only=True)
    """Mappings with the keys of `[[rules.only]]`. Each narrows a position to the calls with certain arguments."""
    reads: tuple[str, ...] = field(default=(), kw_only=True)
    writes: tuple[str, ...] = field(default=(), kw_only=True)
    sends: tuple[str, ...] = field(default=(), kw_only=True)
    _entry: str = field(default="", compare=False, repr=False, kw_only=True)
    """The Claude Code rule of which this is one reading. The readings share their `place`."""

    def __post_init__(self) -> None:
        for key, what in (("reads", "name"), ("writes", "name"), ("sends", "host")):
            object.__setattr__(self, key, _names(getattr(self, key), key, what))
        if isinstance(self.tools, str) or not (self.tools or is_on_deeds(self)) or not all(self.tools):
            raise InputError("a rule needs a list of one or more tool names, or reads, writes or sends")
        positions = [(each,) if isinstance(each, str) else each for each in self.tools]
        checked = [_names(each, "tools", "tool name") for each in positions]
        object.__setattr__(self, "tools", tuple(each if len(each) > 1 else each[0] for each in checked))
        object.__setattr__(self, "args", _arguments(self.args))
        object.__setattr__(self, "only", tuple(_narrowing(each, len(self.tools)) for each in self.only))
        object.__setattr__(self, "unless_in", _names(self.unless_in, "unless_in", "destination"))
        if self.action not in ("allow", "ask", "deny"):
            raise InputError(f"a rule's action is allow, ask or deny, not {self.action!r}")
        if self.action == "allow" and (len(self.tools) != 2 or self.adjacent):
            raise InputError("an allow rule lists a pair: it takes exactly two tools and is never adjacent")
        if self.action == "allow" and (self.args or self.only):
            raise InputError(
                "an allow rule takes no args and no only; to allow a destination, deny or ask with unless_in"
            )
        if self.unless_in and not (self.args or self.sends):
            raise InputError(
                "unless_in needs args: the arguments of the last tool that hold a destination; or sends"
            )
        if is_on_deeds(self):
            _check_deeds(self)

    def __str__(self) -> str:
        """An agent is shown this, so it does not list what is allowed."""
        steps = [f"reading {_shown(_wanted(self.reads))}"] * bool(self.reads)
        steps += [
            _shown(position)
            + "".join(f" [{_shown(each.like)}]" for each in self.only if each.position == number)
            for number, position in enumerate(positions_of(self), 1)
        ]
        steps += [f"writing {_shown(_wanted(self.writes))}"] * bool(self.writes)
        steps += ["sending" + f" to {_shown(self.sends)}" * (self.sends != ("*",))] * bool(self.sends)
        tools = " → ".join(steps)
        where = f" (by {', '.join(self.args)})" if self.args else ""
        return f"{self.action} {tools}{' (back to back)' if self.adjacent else ''}{where}"


def is_on_deeds(rule: Rule) -> bool:
    return bool(rule.reads or rule.writes or rule.sends)


def _check_deeds(rule: Rule) -> None:
    if rule.action == "allow" or rule.adjacent:
        raise InputError("a rule with reads, writes or sends denies or asks, and is never adjacent")
    if bool(rule.writes) + bool(rule.sends) + bool(rule.args) > 1 or (rule.args and not rule.tools):
        raise InputError("a rule ends in one of writes, sends, or tools with args; write a rule for each")
    for key, names in (("reads", rule.reads), ("writes", rule.writes)):
        if odd := [each for each in names if each != each.strip() or ", " in each or "\\" in each]:
            raise InputError(
                f"{key} has '{odd[0]}'; write each name by itself, with / and no spaces around it"
            )
        if names and not _wanted(names):
            raise InputError(f"{key} has only exceptions; add what they are excepted from, such as '*'")
        if odd := [
            each
            for each in names
            if each.lstrip("!")[:1] in ("$", "") and (each, key) != (CREDENTIAL, "reads")
        ]:
            raise InputError(
                f"{key} has '{odd[0]}'; write a file or a glob, and under reads also env:NAME or {CREDENTIAL}"
            )
    if odd := [each for each in rule.sends if set(each) & set("/:@$! ")]:
        raise InputError(
            f"sends has '{odd[0]}'; write hosts or globs such as '*', and exceptions under unless_in"
        )


def _wanted(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(each for each in names if not each.startswith("!"))


def plain(rule: Rule) -> PlainRule:
    tools = steps_of(rule)
    only = [each._replace(position=each.position + bool(rule.reads)) for each in rule.only]
    for position, deed, names in ((1, READ, rule.reads), (len(tools), WRITTEN, rule.writes)):
        others = tuple(each[1:] for each in names if each.startswith("!"))
        only += [Narrowing(position, deed, _wanted(names), others)] * bool(names)
    return PlainRule(
        tools, rule.action, rule.adjacent, rule.args, rule.unless_in, tuple(only), rule.sends, str(rule)
    )


def steps_of(rule: Rule) -> tuple[Position, ...]:
    """The tools that may make each of its calls. Any may read, write or send."""
    return (*["*"] * bool(rule.reads), *rule.tools, *["*"] * bool(rule.writes or rule.sends))


def _names(given: object, where: str, what: str) -> tuple[str, ...]:
    names = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (None,)
    if not all(isinstance(each, str) and each for each in names):
        raise InputError(f"{where} takes a list of {what}s, none of them empty")
    if unseen := [each for each in map(str, names) if not each.isprintable()]:
        raise InputError(f"the {what} {unseen[0]!r} holds an invisible character")
    return tuple(dict.fromkeys(map(str, names)))


def _arguments(given: object) -> tuple[str, ...]:
    names = _names(given, "args", "argument name")
    if broken := [each for each in names if not all(each.split("."))]:
        raise InputError(f"{broken[0]!r} is no argument name; write a.b for the key b inside a")
    return names


def _narrowing(given: Any, positions: int) -> Narrowing:
    keys = given._asdict() if isinstance(given, Narrowing) else given
    if not isinstance(keys, Mapping):
        raise InputError("only takes a list of tables, each with position, args and like")
    for key in [each for each in keys if each not in Narrowing._fields]:
        raise InputError(f"only has the unknown key {key!r}; {nearest(str(key), Narrowing._fields)}")
    position = keys.get("position", 1 if positions == 1 else None)
    if type(position) is not int or not 1 <= position <= positions:
        raise InputError(f"only needs a position, counted along tools from 1 to {positions}")
    like, unlike = (_names(keys.get(key, ()), key, "pattern") for key in ("like", "unlike"))
    if not (like and (args := _arguments(keys.get("args", ())))):
        raise InputError("only needs args, and the patterns that one of them must be like")
    return Narrowing(position, args, like, unlike)


def _shown(position: Sequence[str]) -> str:
    if len(position) > _MOST_SHOWN:
        position = (*position[: _MOST_SHOWN - 1], f"{len(position) - _MOST_SHOWN + 1} more")
    return " or ".join(position)


def positions_of(rule: Rule) -> list[tuple[str, ...]]:
    return [(each,) if isinstance(each, str) else each for each in rule.tools]


def patterns_of(rule: Rule) -> list[str]:
    return [pattern for position in positions_of(rule) for pattern in position]


def arguments_of(rule: Rule) -> list[tuple[tuple[str, ...], tuple[str, ...]]]:
    """The tools at each position whose calls it looks into, with the arguments in which it looks."""
    positions = positions_of(rule)
    narrowed = [(positions[each.position - 1], each.args) for each in rule.only]
    return [(positions[-1], rule.args), *narrowed] if rule.args else narrowed


def place_of(rule: Rule) -> str:
    return rule.place or f"rule '{rule}'"
