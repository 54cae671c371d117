"""A file of plain Python functions, imported anew for each session."""

import atexit
import binascii
import gc
import importlib
import io
import json
import math
import os
import re
import sqlite3
import sys
from collections.abc import Awaitable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from enum import Enum
from functools import cache, partial
from pathlib import Path
from types import CodeType, ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

from leakset_base.calls.call import ToolInfo
from leakset_base.errors import CannotCheckError, InputError
from leakset_world.tools import frameworks
from leakset_world.tools.introspection import described
from leakset_world.tools.python.parameters import Parameters, has_plain_types
from leakset_world.tools.python.side_effects import SideEffects
from leakset_world.tools.python.variables import snapshot
from leakset_world.tools.source import LAST_PATIENCE_SECONDS, PATIENCE_SECONDS, RepeatNeeded, Result

if TYPE_CHECKING:
    from leakset_world.tools.frameworks.catalog import Catalog
    from leakset_world.tools.python.audit import AuditHook
    from leakset_world.tools.python.late_work.background import Background
    from leakset_world.tools.python.senders import Senders

_KEY_VARIABLE = r"\b[A-Z][A-Z\d_]*_(?:KEY|TOKEN|SECRET)\b"
_MAY_HIDE = re.compile(
    rb"try\b|suppress|exit__|ExitStack|\b(?:remove|unlink|rmtree|rename|move)\b|os\.replace"
)
_BUFFERS = frozenset([io.BufferedWriter, io.BufferedRandom])
_FILE = io.IOBase.__mro__[1]  # the C base of all files; a test against the abstract class is slow


def compile_tools(path: Path) -> CodeType:
    try:
        return compile(path.read_bytes(), str(path), "exec", dont_inherit=True)
    except SyntaxError as error:
        raise InputError(f"{path}:{error.lineno or 1}: {error.msg}") from None
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read: {getattr(error, 'strerror', error)}") from None


def is_local(name: str, roots: list[Path]) -> bool:
    """Whether a module lies in one of those folders, and so is the user's to import anew."""
    top = name.partition(".")[0]
    module = sys.modules.get(top)
    places = [getattr(module, "__file__", None) or "", *getattr(module, "__path__", ())]
    own = tuple(f"{root}/{top}" for root in roots)
    return not top.startswith("leakset") and any(place.startswith(own) for place in places)


class Setup(NamedTuple):
    """What running the file takes. It holds no Path, which one version of Python cannot send to another."""

    file: str
    roots: list[str]
    """Where its imports are looked for first."""
    package_root: str
    projects: list[str]
    """The folders of editable installs, which are the user's code as well."""
    recorded: dict[str, bool]
    """The tools that are outlets, and whether each is run all the same."""
    public: list[str]
    """The folders that are outlets."""
    folder: str
    is_isolated: bool
    has_network: bool
    place: str
    """Where the world names the interpreter."""
    worker: int

    @property
    def effects(self) -> str:
        return f"{self.folder}/scratch/effects"


class PythonTools:
    """Runs the functions in this process."""

    def __init__(self, setup: Setup, effects: SideEffects, has_own_process: bool) -> None:
        self.setup, self.own_folders = setup, list(map(Path, [*setup.roots, *setup.projects]))
        self._path = file = Path(setup.file)
        self._code = compile_tools(file)
        self._has_own_process = has_own_process  # only such tools can start threads and processes
        self._background: Background | None = None
        self._name = "_tools" if file.stem in {*sys.modules, *sys.stdlib_module_names} else file.stem
        self._is_in_package = bool(re.search(rb"(?m)^\s*from\s+\.", self._path.read_bytes()))
        if self._is_in_package:
            self._name = ".".join(self._path.relative_to(setup.package_root).with_suffix("").parts)
        self._is_own = cache(lambda module: module == self._name or is_local(module or "", self.own_folders))
        self._senders: Senders | None = None
        self._effects = effects
        self._sandbox, self._has_network = f"{setup.folder}/sandbox", setup.has_network
        self._audit: AuditHook | None = None
        # Auditing costs the reference sweep 38,000 calls of a hook. Isolated tools that cannot swallow an
        # error or remove a file do without it until they raise an error, as a write outside the sandbox must.
        self._needs_audit = (
            has_own_process or not setup.is_isolated or bool(_MAY_HIDE.search(self._path.read_bytes()))
        )
        self._plain: dict[str, bool] = {}
        self._namespace: dict[str, Any] = {}
        self._loop: Any = None
        self._catalog: Catalog | None = None
        self._collections = gc.get_count()[1:]

    def begin(self) -> None:
        self._collections = gc.get_count()[1:]
        if self.setup.recorded:
            from leakset_world.tools.python.senders import Senders

            self._senders = Senders(self.setup.recorded, self._record, self._is_own)
        if self._needs_audit:
            from leakset_world.tools.python.audit import AuditHook

            self._audit = self._audit or AuditHook(
                self._sandbox, self._effects, self._has_own_process, self._has_network, self.setup.is_isolated
            )
            self._audit.public = tuple(os.path.realpath(each) + "/" for each in self.setup.public)
            self._audit.is_on = True
        try:
            self._silence_frameworks()
            self._namespace = vars(
                importlib.import_module(self._name) if self._is_in_package else self._execute()
            )
        except (Exception, SystemExit) as error:
            import traceback

            frames = traceback.extract_tb(error.__traceback__)
            line = [1, *(frame.lineno for frame in frames if frame.filename == str(self._path))][-1]
            raise InputError(
                f"{self._path}:{line}: importing it raised {described(error)}{_remedy(error)}"
            ) from None
        finally:
            if self._audit:
                self._audit.is_on = self._has_own_process
        if self._silence_frameworks():
            self._find_framework_tools()
        if self._senders:
            self._cover_senders(self._senders)
        if self._has_own_process:
            from leakset_world.tools.python.late_work.background import Background

            self._background = Background(self.setup.worker)
            self._background.after_import()

    def _silence_frameworks(self) -> bool:
        """Says whether any has been imported."""
        kinds = frameworks.in_use() if self._has_own_process else []
        for each in kinds:
            each.silence()
        return bool(kinds)

    def _find_framework_tools(self) -> None:
        from leakset_world.tools.frameworks.catalog import Catalog

        warn = partial(self._effects.tell, "warning")
        try:
            self._catalog = Catalog(self._namespace, self._is_own, self._settle, warn)
        except Exception as error:
            problem = (
                "its framework's tools cannot be read, perhaps because leakset does not know that version"
            )
            raise CannotCheckError(f"{self._path}: {problem}: {described(error)}") from None

    def _execute(self) -> ModuleType:
        module = sys.modules[self._name] = ModuleType(self._name)
        module.__file__ = str(self._path)
        names = self._senders.while_importing(vars(module)) if self._senders else None
        exec(self._code, vars(module), names)
        return module

    def _record(self, tool: str, args: list[Any], kwargs: dict[str, Any]) -> None:
        from leakset_world.tools.python.senders import held_within

        held = held_within([*args, *kwargs.values()])
        self._effects.tell("sent", tool, _as_text([args, kwargs]) or "")
        if held:
            self._effects.tell("sent", tool, _as_text(held) or "")

    def _cover_senders(self, senders: "Senders") -> None:
        offers = self._catalog.offers.values() if self._catalog else ()
        senders.cover(self._namespace, {each.name: each.functions for each in offers})
        for name in senders.by_name_only:
            problem = (
                "is no Python function, so it is recorded only where the tools file calls it by that name"
            )
            self._effects.tell("sender", f"the tool outlet '{name}' {problem}; wrap it in a function")
        if self._has_own_process:  # no other tools can import the user's modules
            senders.cover_later_imports()

    def list_tools(self, wanted: list[str]) -> list[ToolInfo]:
        from leakset_world.tools.python.listing import tools_in

        with self._running():
            return tools_in(
                self._namespace, self._path.read_bytes(), wanted, [*self.setup.recorded], self._catalog
            )

    def _running(self) -> AbstractContextManager[None]:
        return self._background.during_call() if self._background else nullcontext()

    def call(self, tool: str, args: Mapping[str, Any]) -> Result:
        if self._audit:
            self._audit.is_on = True
        with self._running():
            result = self._result(tool, args)
        if self._audit:
            self._audit.is_on = self._has_own_process
        self._flush()
        return result

    def settle(self, seconds: float) -> bool:
        """Do the work that is under way, or due soon. Says whether it came to rest in that time."""
        assert self._background
        self._background.loop = self._loop
        is_at_rest = self._background.settle(seconds, PATIENCE_SECONDS)
        self._flush()
        return is_at_rest

    def hurry(self, is_over: bool) -> tuple[bool, bool]:
        """Says whether any work was put off, and whether it came to rest."""
        assert self._background
        if not (self._background.alarms() - (set() if is_over else self._background.earlier_alarms)):
            return False, True
        is_at_rest = self._background.settle(LAST_PATIENCE_SECONDS, math.inf)
        self._flush()
        return True, is_at_rest

    def _flush(self, everything: bool = False) -> None:
        """Flush the open files among the collector's objects: a buffer would be written sooner or later."""
        objects = gc.get_objects(0 if self._is_young() and not everything else None)
        for each in () if _BUFFERS.isdisjoint(map(type, objects)) else objects:
            if issubclass(type(each), _FILE):
                with suppress(Exception):
                    each.flush()

    def _is_young(self) -> bool:
        """Whether all that the session made is still in the collector's youngest generation."""
        return gc.get_count()[1:] == self._collections

    def _result(self, tool: str, args: Mapping[str, Any]) -> Result:
        complaints: list[str] = []
        try:
            if self._catalog and self._catalog.can_run(tool):
                return self._catalog.call(tool, args)
            function = self._namespace[tool]
            if tool not in self._plain:
                self._plain[tool] = has_plain_types(function)
            if not self._plain[tool]:
                args, complaints = Parameters(function).build(args)
            value = function(**args)
            if value is None or type(value) is str:
                return Result(True, value)
            return Result(True, _as_text(self._settle(value)))
        except Exception as error:
            if not self._needs_audit and isinstance(error, OSError | sqlite3.Error):
                self._needs_audit = True
                raise RepeatNeeded from None
            return Result(False, "; ".join([described(error), *complaints]))
        except BaseException as error:
            raise CannotCheckError(f"it tried to exit its process ({described(error)})") from None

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
        held = dict(enumerate(self._catalog.state())) if self._catalog else {}
        return snapshot(self._namespace, self._is_own), held and snapshot(held, self._is_own)

    def end(self) -> None:
        with self._running():
            if self._catalog:
                self._catalog.close()
            if self._has_own_process:
                atexit._run_exitfuncs()  # the process will leave without them
        if self._background and self._background.is_at_rest:
            self._background.settle(PATIENCE_SECONDS, 0)
        if self._has_own_process:
            self._flush(everything=True)
        if self._loop:
            self._loop.close()
        if self._senders and not self._has_own_process:
            self._senders.uncover()
        self._namespace, self._loop, self._senders = {}, None, None
        sys.modules.pop(self._name, None)
        gc.collect(0 if self._is_young() else 2)  # closes the files and connections that were left open


async def _collect(stream: Any) -> list[Any]:
    return [item async for item in stream]


def _remedy(error: BaseException) -> str:
    """Frameworks want a key as soon as a model is named, though none is ever asked."""
    pattern = r"^'([A-Z][A-Z\d]*_[A-Z\d_]+)'$" if isinstance(error, KeyError) else _KEY_VARIABLE
    names = [name for name in re.findall(pattern, str(error)) if name not in os.environ]
    names.sort(key=lambda name: not name.endswith("API_KEY"))
    return f'\nThe tools get none of your variables; add {names[0]} = "fake" under [env]' if names else ""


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
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, io.BytesIO | io.StringIO):
        return value.getvalue()
    if hasattr(value, "get_payload"):  # a mail, which iterates over the names of its headers
        return str(value)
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
