"""Find the framework tools that a Python file holds, wherever it keeps them."""

import re
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from types import FunctionType, MethodType, ModuleType
from typing import Any

from leakset_base.calls.call import ToolInfo
from leakset_world.tools.frameworks import in_use
from leakset_world.tools.frameworks.framework import Framework, Offer
from leakset_world.tools.frameworks.stand_ins import StandIns
from leakset_world.tools.introspection import described
from leakset_world.tools.source import Result

_DEPTH = 12


class Catalog:
    """The framework tools of one session."""

    def __init__(
        self,
        namespace: Mapping[str, Any],
        is_own: Callable[[str], bool],
        settle: Callable[[Any], Any],
        warn: Callable[[str], None],
    ) -> None:
        self._is_own, self._stand_ins, self._calls = is_own, StandIns(namespace, warn), 0
        self._frameworks: list[Framework] = [kind(self._stand_ins, settle) for kind in in_use()]
        found = self._search(namespace)
        self.objects = [value for values in found.values() for value in values]
        """All that a framework has accounted for."""
        self.offers: dict[str, Offer] = {}
        for framework, values in found.items():
            for offer in _offers(framework, values):
                first = self.offers.setdefault(offer.name, offer)
                if first.origin is not offer.origin and first.origin != offer.origin:
                    self.offers[offer.name] = first._replace(
                        functions=first.functions + offer.functions,
                        obstacle="two different tools have this name, and a call could mean either",
                    )

    def _search(self, namespace: Mapping[str, Any]) -> dict[Framework, list[Any]]:
        found: dict[Framework, list[Any]] = {}
        seen: dict[int, object] = {}
        waiting = deque((value, _DEPTH) for name, value in namespace.items() if name[:2] != "__")
        while waiting:
            value, depth = waiting.popleft()
            if not depth or isinstance(value, str | bytes | int | float) or id(value) in seen:
                continue
            seen[id(value)] = value
            if owner := next((each for each in self._frameworks if each.owns(value)), None):
                found.setdefault(owner, []).append(value)
            inner = owner.inner(value) if owner else self._inner(value)
            waiting += [(each, depth - 1) for each in inner]
        return found

    def _inner(self, value: Any) -> Iterable[object]:
        kind = type(value)
        if issubclass(kind, dict):
            return list(value.values())
        if issubclass(kind, list | tuple | set | frozenset):
            return list(value)
        if kind is MethodType:
            return [value.__self__, value.__func__]
        if kind is FunctionType and self._is_own(value.__module__):
            return _used_by(value, self._is_own)
        if (
            self._is_own((value if issubclass(kind, type) else kind).__module__)
            or kind.__name__ == "SimpleNamespace"
        ):
            return list(getattr(value, "__dict__", {}).values())
        return ()

    @property
    def functions(self) -> list[Any]:
        return [function for offer in self.offers.values() for function in offer.functions]

    def list_tools(self) -> list[ToolInfo]:
        return [_listed(offer) for offer in self.offers.values()]

    def can_run(self, tool: str) -> bool:
        return tool in self.offers and not self.offers[tool].obstacle

    def call(self, tool: str, args: Mapping[str, Any]) -> Result:
        run = self.offers[tool].call
        assert run
        self._calls += 1
        try:
            return run(dict(args))
        except Exception as error:
            return Result(False, described(error))

    def state(self) -> list[object]:
        """What the tools can change that the file's own variables may not show."""
        owners = [getattr(each, "__self__", None) for each in self.functions]
        contexts = [each for each in self._stand_ins.given.values() if each != {}]
        return [*self.functions, *owners, *contexts, self._calls if self._uses_hidden_state else 0]

    @cached_property
    def _uses_hidden_state(self) -> bool:
        patterns = [each.hidden_state for each in self._frameworks if each.hidden_state]
        files = [
            getattr(each, "__file__", "") for name, each in list(sys.modules.items()) if self._is_own(name)
        ]
        texts = [Path(file).read_text(errors="replace") for file in files if file]
        return bool(self.offers) and any(re.search(each, text) for each in patterns for text in texts)

    def close(self) -> None:
        for framework in self._frameworks:
            framework.close()


def _offers(framework: Framework, found: list[Any]) -> Iterator[Offer]:
    try:
        yield from framework.offers(found)
    except Exception as error:
        problem = "they cannot all be read, perhaps because leakset does not know this version"
        yield Offer(
            f"{type(framework).__name__} tools", framework, obstacle=f"{problem}: {described(error)}"[:300]
        )


def _listed(offer: Offer) -> ToolInfo:
    try:
        description, schema = offer.describe()
    except Exception as error:
        return ToolInfo(offer.name, "", {}, offer.obstacle or f"its schema raised {described(error)}"[:300])
    return ToolInfo(offer.name, description or "", schema, offer.obstacle)


def _used_by(function: FunctionType, is_own: Callable[[str], bool]) -> list[object]:
    """What a function of the user's names, such as a graph's node that runs the tools itself."""
    names = function.__code__.co_names
    used: list[object] = [function.__globals__.get(name) for name in names]
    modules = [each for each in used if isinstance(each, ModuleType) and is_own(each.__name__)]
    used += [vars(module).get(name) for module in modules for name in names]
    for cell in function.__closure__ or ():
        with suppress(ValueError):
            used.append(cell.cell_contents)
    return used
