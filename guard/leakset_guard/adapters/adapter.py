"""What every adapter holds: the policy, one connection to the state, and what it knows of the tools."""

import dataclasses
import os
import warnings
import weakref
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from leakset_base.errors import InputError
from leakset_guard.adapters.conversation import AgentThread
from leakset_guard.enforcement.guard import Guard
from leakset_guard.policy.dead_rules import check_arguments, check_names
from leakset_guard.policy.patterns import matches
from leakset_guard.policy.policy import Policy
from leakset_guard.policy.rules import patterns_of, steps_of
from leakset_guard.policy.signatures import signature_of_schema

Path = str | os.PathLike[str]
HOSTED = "its provider runs it"


class Offered(NamedTuple):
    shown: str
    """The model's name for a tool."""
    name: str
    """The policy's name for it."""
    schema: Any


class Adapter:
    def __init__(
        self, policy: Policy | Path, state: Path, watch: Path | None, unguarded: Collection[str]
    ) -> None:
        if isinstance(unguarded, str):
            raise InputError(f"unguarded is a list of names; write [{unguarded!r}]")
        self._guard = Guard(policy, state, watch=watch)
        self.watches = watch is not None
        self._unguarded = frozenset(unguarded)
        self.names: dict[str, str] = {}
        self.checked: set[str] = set()
        self._has_checked_names = False
        weakref.finalize(self, self._guard.close)

    def __deepcopy__(self, memo: object) -> "Adapter":
        return self

    def conversation(self, name: object) -> AgentThread:
        if name is None:
            raise InputError("the guard cannot tell which conversation this is part of; give the run an id")
        return AgentThread(self._guard._decider.in_conversation(str(name)))

    def may_ask(self, tool: str) -> bool:
        rules = () if self.watches else self._guard.policy.rules
        return any(rule.action == "ask" and matches(steps_of(rule)[-1], tool) for rule in rules)

    def is_named(self, tool: str) -> bool:
        """Whether a rule picks it by more than a `*`."""
        patterns = {each for rule in self._guard.policy.rules for each in patterns_of(rule)}
        return matches(tuple(patterns - {"*"}), tool)

    def name_of(self, shown: str) -> str:
        """For a call in old messages, whose tool is not at hand."""
        return self.names.get(shown, shown)

    def check_tools(self, tools: Iterable[Offered]) -> None:
        """Refuse a rule that names an argument which its tool lacks. A tool that passes is checked once."""
        tools = list(tools)
        self.names.update((each.shown, each.name) for each in tools)
        new = {each.name: signature_of_schema(each.schema) for each in tools if each.name not in self.checked}
        if new and not self.watches:
            for each in check_arguments(self._guard.policy, new, has_every_tool=False):
                warnings.warn(each, stacklevel=3)
        self.checked.update(new)

    def check_names(self) -> None:
        """Once, and only a warning: the tool may be another agent's, or be added later."""
        if not (self._has_checked_names or self.watches):
            self._has_checked_names = True
            for each in check_names(
                dataclasses.replace(self._guard.policy, imported=True), set(self.checked)
            ):
                warnings.warn(f"{each} so far", stacklevel=3)

    def cannot_guard(self, tool: str, why: str, *, is_fatal: bool = True) -> None:
        if tool in self._unguarded:
            return
        problem = (
            f"{tool} cannot be guarded, because {why}; remove it, or accept that with unguarded=[{tool!r}]"
        )
        if is_fatal and not self.watches:
            raise InputError(problem)
        warnings.warn(problem, stacklevel=3)


class FrameworkGuard(ABC):
    """What a program gives to its framework."""

    def __init__(
        self,
        policy: Policy | Path,
        state: Path,
        *,
        watch: Path | None = None,
        unguarded: Collection[str] = (),
    ) -> None:
        super().__init__()
        self._adapter = Adapter(policy, state, watch, unguarded)
        self._wrap_framework()

    @staticmethod
    @abstractmethod
    def _wrap_framework() -> None:
        """Reach the calls for which the framework has no hook."""
