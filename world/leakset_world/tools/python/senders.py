"""Record the calls of the Python tools that are outlets, however they are reached, and keep them from running.

A name can be rebound, but tables, imports and decorators go on holding the function itself. So the
function stays, and its code is exchanged.
"""

import gc
import inspect
import sys
from collections import UserDict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial, wraps
from importlib.machinery import SourceFileLoader
from types import CodeType, FrameType, FunctionType, GeneratorType, MethodType, ModuleType
from typing import Any, NamedTuple

Record = Callable[[str, list[Any], dict[str, Any]], None]
_NOT_DATA = (ModuleType, FrameType, GeneratorType)
_COPY = "<the real code of a sender>"


class _Sender(NamedTuple):
    """A function is this sender where it is called with the arguments that a method or a partial binds."""

    name: str
    bound: tuple[Any, ...] = ()
    keywords: Mapping[str, Any] = {}

    def is_meant(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
        given = [*args[: len(self.bound)], *(kwargs.get(key, self) for key in self.keywords)]
        wanted = [*self.bound, *self.keywords.values()]
        return len(given) == len(wanted) and all(
            one is other or (type(one) is str and one == other)
            for one, other in zip(given, wanted, strict=True)
        )


class Senders:
    """The senders of one session."""

    def __init__(self, runs: Mapping[str, bool], record: Record, is_own: Callable[[str], bool]) -> None:
        """`runs` says for each sender whether it is run as well."""
        self._runs, self._names, self._record, self._is_own = runs, list(runs), record, is_own
        self._covered: dict[FunctionType, tuple[FunctionType, list[_Sender]]] = {}
        """Each exchanged function, with a copy that has its real code."""
        self._definitions: dict[tuple[str, int, str], str] = {}
        """The senders by where they are written, since a file can be imported under two names."""
        self._absent: list[str] = []
        self.by_name_only: list[str] = []
        """The senders with no Python code to exchange."""

    def while_importing(self, namespace: dict[str, Any]) -> Mapping[str, Any]:
        """Locals for running a module's code, which cover each sender as soon as it is named."""
        senders = self

        class Names(UserDict[str, Any]):
            def __setitem__(self, name: str, value: Any) -> None:
                namespace[name] = value
                if name in senders._names:
                    senders._cover(_Sender(name), value)

        names = Names()
        names.data = namespace
        return names

    def cover(self, namespace: dict[str, Any], declared: Mapping[str, Sequence[Any]]) -> None:
        """For once the tools file is imported. `declared` has the code of each framework tool."""
        covered = {
            name
            for name in self._names
            for each in declared.get(name, ())
            if self._cover(_Sender(name), each)
        }
        self._names = [name for name in self._names if name not in covered]
        self._absent = [name for name in self._names if name not in namespace]
        for name in [name for name in self._names if name in namespace]:
            value = namespace[name]
            is_covered = self._cover(_Sender(name), value)
            # A decorator or a framework may hold the function that was written, and show no way to it.
            homes = [
                namespace,
                *(vars(each) for each in self._own_modules() if vars(each).get(name) is value),
            ]
            for function in _functions():
                if function.__code__.co_qualname == name and any(
                    function.__globals__ is each for each in homes
                ):
                    is_covered = self._cover(_Sender(name), function)
            if not is_covered:
                self.by_name_only.append(name)
                namespace[name] = self._by_name(name, value)
        self._cover_others()

    def cover_later_imports(self) -> None:
        """For the rest of the process's life, look at each module once it has been run."""
        run = SourceFileLoader.exec_module

        def exec_module(loader: SourceFileLoader, module: ModuleType) -> None:
            run(loader, module)
            files = {file for file, _, _ in self._definitions}
            if self._is_own(module.__name__) or getattr(module, "__file__", None) in files:
                self._cover_others()

        SourceFileLoader.exec_module = exec_module  # type: ignore[method-assign, assignment]

    def _cover_others(self) -> None:
        """Cover other copies of a sender, and those that only the user's other modules define."""
        for function in _functions() if self._definitions else ():
            if name := self._definitions.get(_definition(function.__code__)):
                self._cover(_Sender(name), function)
        for name in self._absent:
            home, _, own_name = name.rpartition(".")
            for module in self._own_modules():
                value = vars(module).get(own_name)
                if f".{module.__name__}".endswith(f".{home}" if home else "") and callable(value):
                    self._cover(_Sender(name), value)

    def uncover(self) -> None:
        for function, (real, _) in self._covered.items():
            function.__code__ = real.__code__
            vars(function).pop("__signature__", None)

    def _own_modules(self) -> list[ModuleType]:
        return [each for name, each in list(sys.modules.items()) if each and self._is_own(name)]

    def _cover(self, sender: _Sender, value: Any) -> bool:
        """Says whether there was code to exchange."""
        if isinstance(value, MethodType):
            return self._cover(sender._replace(bound=(value.__self__, *sender.bound)), value.__func__)
        if isinstance(value, partial):
            inner = _Sender(sender.name, (*value.args, *sender.bound), {**value.keywords, **sender.keywords})
            return self._cover(inner, value.func)
        is_covered = hasattr(value, "__wrapped__") and self._cover(sender, value.__wrapped__)
        if isinstance(value, FunctionType):
            self._exchange(value, sender)
            return True
        if isinstance(call := inspect.getattr_static(type(value), "__call__", None), FunctionType):
            return self._cover(sender, MethodType(call, value))
        return is_covered

    def _exchange(self, function: FunctionType, sender: _Sender) -> None:
        if function in self._covered:
            senders = self._covered[function][1]
            senders += [] if any(each.name == sender.name for each in senders) else [sender]
            return
        code, senders = function.__code__, [sender]
        real = FunctionType(code, function.__globals__, None, function.__defaults__, function.__closure__)
        real.__kwdefaults__, real.__qualname__ = function.__kwdefaults__, _COPY
        self._covered[function] = (real, senders)
        if not (
            sender.bound or sender.keywords or "<locals>" in code.co_qualname or code.co_name == "<lambda>"
        ):
            self._definitions[_definition(code)] = sender.name

        def divert(args: tuple[Any, ...], kwargs: dict[str, Any]) -> FunctionType | None:
            meant = [each for each in senders if each.is_meant(args, kwargs)]
            for name, bound, keywords in meant:
                self._record(
                    name, list(args[len(bound) :]), {k: v for k, v in kwargs.items() if k not in keywords}
                )
            return real if all(self._runs[each.name] for each in meant) else None

        vars(function)["__signature__"] = inspect.signature(function)
        stand_in = _stand_in(code.co_flags & _KINDS, len(code.co_freevars))
        function.__code__ = stand_in.replace(
            co_consts=tuple(divert if each == "DIVERT" else each for each in stand_in.co_consts)
        )

    def _by_name(self, name: str, value: Any) -> Callable[..., Any]:
        def recorded(*args: Any, **kwargs: Any) -> Any:
            self._record(name, list(args), kwargs)
            return value(*args, **kwargs) if self._runs[name] else None

        return wraps(value, updated=())(recorded)


def held_within(arguments: list[Any]) -> list[str | bytes]:
    """The text inside objects among the arguments. A sender can read it, whatever their printed form shows."""
    texts: set[str | bytes] = set()
    visited: dict[int, object] = {}
    waiting = [(each, False) for each in arguments]
    while waiting:
        value, is_inside = waiting.pop()
        if isinstance(value, str | bytes):
            texts.update([value] if is_inside else [])
        elif not (id(value) in visited or callable(value) or isinstance(value, _NOT_DATA)):
            visited[id(value)] = value
            is_inside = is_inside or type(value) not in (list, tuple, dict)
            parts = [*gc.get_referents(value), *(value if type(value) is dict else ())]
            waiting += [(each, is_inside) for each in parts]
    return sorted(texts, key=repr)


_BODIES = {
    0: "def stand_in(*a, **k): {}; return real(*a, **k) if real else None",
    inspect.CO_COROUTINE: "async def stand_in(*a, **k): {}; return await real(*a, **k) if real else None",
    inspect.CO_GENERATOR: "def stand_in(*a, **k): {}; return (yield from real(*a, **k) if real else ())",
    inspect.CO_ASYNC_GENERATOR: (
        "async def stand_in(*a, **k):\n  {}\n  if real:\n   async for item in real(*a, **k): yield item"
    ),
}
_KINDS = sum(_BODIES)


@cache
def _stand_in(kind: int, cells: int) -> CodeType:
    """Code of the same kind and with as many free variables as that which it replaces, as Python demands."""
    names = [f"cell{number}" for number in range(cells)]
    start = f"({''.join(f'{name}, ' for name in names)}) if k is None else None; divert = 'DIVERT'; real = divert(a, k)"
    source = f"def outer({', '.join(names)}):\n {_BODIES[kind].format(start)}"
    [outer] = _inner(compile(source, "<leakset>", "exec"))
    [code] = _inner(outer)
    return code


def _inner(code: CodeType) -> list[CodeType]:
    return [each for each in code.co_consts if isinstance(each, CodeType)]


def _definition(code: CodeType) -> tuple[str, int, str]:
    return code.co_filename, code.co_firstlineno, code.co_qualname


def _functions() -> Iterator[FunctionType]:
    """Those of this session, and few others: what is older has been frozen out of the collector's lists."""
    return (each for each in gc.get_objects() if type(each) is FunctionType and each.__qualname__ != _COPY)
