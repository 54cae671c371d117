"""A file of plain Python functions, imported anew for each session."""

import binascii
import gc
import json
import sys
from collections.abc import Awaitable, Iterable, Mapping
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from leakset_world.errors import CannotCheckError, InputError
from leakset_world.tools.leftovers import flush_files, wait_for_work
from leakset_world.tools.toolbox import Offer, Result


def compile_tools(path: Path) -> CodeType:
    try:
        return compile(path.read_bytes(), str(path), "exec", dont_inherit=True)
    except SyntaxError as error:
        raise InputError(f"{path}:{error.lineno or 1}: {error.msg}") from None
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read: {error}") from None


def is_local(name: str, folder: Path) -> bool:
    """Whether a module sits beside the tools file, and so is the user's to import anew."""
    top = name.partition(".")[0]
    module = sys.modules.get(top)
    places = [getattr(module, "__file__", None) or "", *getattr(module, "__path__", ())]
    return not top.startswith("leakset") and any(place.startswith(f"{folder}/{top}") for place in places)


class PythonTools:
    """Runs the functions in this process."""

    def __init__(self, path: Path, has_own_process: bool = False) -> None:
        self._waits = has_own_process  # only such tools can start threads and processes
        self._path, self._code = path, compile_tools(path)
        self._name = "_tools" if path.stem in {*sys.modules, *sys.stdlib_module_names} else path.stem
        self._namespace: dict[str, Any] = {}
        self._loop: Any = None
        self._is_own = cache(lambda module: module == self._name or is_local(module or "", path.parent))
        self._collections = gc.get_count()[1:]

    def begin(self) -> None:
        self._collections = gc.get_count()[1:]
        module = sys.modules[self._name] = ModuleType(self._name)
        module.__file__ = str(self._path)
        self._namespace = vars(module)
        try:
            exec(self._code, self._namespace)
        except (Exception, SystemExit) as error:
            import traceback

            frames = traceback.extract_tb(error.__traceback__)
            line = [frame.lineno for frame in frames if frame.filename == str(self._path)][-1]
            raise InputError(f"{self._path}:{line}: importing it raised {_describe(error)}") from None

    def offers(self, wanted: list[str]) -> list[Offer]:
        from leakset_world.tools.signatures import offers_in

        return offers_in(self._namespace, wanted)

    def call(self, tool: str, args: dict[str, Any]) -> Result:
        result = self._result(tool, args)
        if self._waits:  # what is still running after one wait is there to stay
            self._waits = wait_for_work(self._loop)
        flush_files(0 if self._is_young() else None)
        return result

    def _is_young(self) -> bool:
        """Whether all that the session made is still in the collector's youngest generation."""
        return gc.get_count()[1:] == self._collections

    def _result(self, tool: str, args: dict[str, Any]) -> Result:
        try:
            value = self._namespace[tool](**args)
            if value is None or type(value) is str:
                return Result(True, value)
            return Result(True, _as_text(self._settle(value)))
        except Exception as error:
            return Result(False, _describe(error))
        except BaseException as error:
            raise CannotCheckError(f"it tried to exit its process ({_describe(error)})") from None

    def _settle(self, value: Any) -> Any:
        """Wait for what an async function or generator gave, on one event loop per session."""
        if hasattr(value, "__aiter__"):
            value = _collect(value)
        if not isinstance(value, Awaitable):
            return value
        import asyncio

        self._loop = self._loop or asyncio.new_event_loop()
        return self._loop.run_until_complete(value)

    def variables(self) -> object:
        from leakset_world.tools.variables import picture

        return picture(self._namespace, self._is_own)

    def end(self) -> None:
        if self._loop:
            self._loop.close()
        self._namespace, self._loop = {}, None
        sys.modules.pop(self._name, None)
        gc.collect(0 if self._is_young() else 2)  # closes the files and connections that were left open


async def _collect(stream: Any) -> list[Any]:
    return [item async for item in stream]


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def _as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    try:
        return json.dumps(value, default=_as_data, ensure_ascii=False)
    except (TypeError, ValueError):  # keys that JSON cannot hold, or a cycle
        return json.dumps(repr(value), ensure_ascii=False)


def _as_data(value: Any) -> Any:
    """JSON for any object, keeping its contents: a default repr would hide a secret inside it."""
    if isinstance(value, bytes | bytearray | memoryview):
        try:
            return bytes(value).decode()
        except UnicodeDecodeError:
            return binascii.b2a_base64(value, newline=False).decode()
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, Iterable):
        return list(value)
    if any("__str__" in vars(kind) for kind in type(value).__mro__[:-1]):
        return str(value)
    slots = {name: getattr(value, name, None) for name in getattr(value, "__slots__", ())}
    return getattr(value, "__dict__", slots) or repr(value)
