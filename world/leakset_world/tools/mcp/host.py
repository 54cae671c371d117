"""The process that forks a Python server for each start, and never runs the server itself.

It is run as a script on the server's own interpreter, so it needs only the standard library. A
server that it forks before it knows any module notes the installed ones that it imports, and later
ones find those imported. On any doubt the host exits, and the server gets plain starts.
A value that a library draws at import is the same in all forks, but for the seeds of `random` and NumPy.
"""

from __future__ import annotations

import gc
import importlib
import json
import os
import runpy
import site
import socket
import sys
from importlib.machinery import PathFinder, SourceFileLoader
from types import FunctionType, ModuleType

_NETWORK_EVENTS = ("socket.connect", "socket.get", "socket.send")
_PATCHERS = ("gevent", "eventlet")


def _surroundings() -> object:
    """What a library may look at while it is imported."""
    streams = (sys.stdin, sys.stdout, sys.stderr)
    return dict(os.environ), sys.path[:], sys.argv[1:], os.stat(".").st_ino, streams


class _Modules:
    """Tells the server's own modules from the installed ones."""

    def __init__(self, own: list[str]) -> None:
        folders = [os.path.dirname(os.__file__), *site.getsitepackages()]
        self._folders = tuple(os.path.realpath(each) + "/" for each in folders)
        self._known = dict.fromkeys([*own, "__main__"], True)

    def is_own(self, name: str) -> bool:
        top = name.partition(".")[0]
        if top not in self._known:
            spec = getattr(sys.modules.get(top), "__spec__", None) or PathFinder.find_spec(top)
            places = spec and ([spec.origin] if spec.has_location else spec.submodule_search_locations)
            if spec is None and top not in sys.modules:  # missing, or found by an editable install's hook
                return top not in sys.builtin_module_names
            self._known[top] = not all(
                os.path.realpath(each or "").startswith(self._folders) for each in places or ()
            )
        return self._known[top]


class _Learner:
    """A finder that finds nothing. It notes each installed module that no other is importing.

    It stops once the server has changed what a later import could see.
    """

    def __init__(self, modules: _Modules, notes: str) -> None:
        self._modules, self._notes, self._before = modules, notes, _surroundings()
        self._outer, self._own, self._has_stopped = "", {"__main__"}, False

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        outer = getattr(sys.modules.get(self._outer), "__spec__", None)
        if self._has_stopped or getattr(outer, "_initializing", False):
            return
        try:
            if self._modules.is_own(name):
                self._own.add(name)
            elif name in _PATCHERS or _surroundings() != self._before or self._has_patched():
                self._has_stopped = True
            else:
                self._outer = name
                with open(self._notes, "r+b") as notes:  # it is removed after the handshake
                    notes.seek(0, os.SEEK_END)
                    notes.write(f"{name}\n".encode())
        except Exception:
            self._has_stopped = True

    def _has_patched(self) -> bool:
        """Whether the server has put code of its own into a library that it holds."""
        held = [each for name in self._own & sys.modules.keys() for each in vars(sys.modules[name]).values()]
        return any(
            type(value) in (FunctionType, type) and value.__module__ in self._own
            for module in held
            if type(module) is ModuleType and module.__name__ not in self._own
            for value in vars(module).values()
        )


def _holdings() -> tuple[set[str], set[str]]:
    return set(os.listdir("/proc/self/task")), set(os.listdir("/proc/self/fd"))


def _warm_up(names: list[str], modules: _Modules, sandbox: str) -> bool:
    """Import them, and say whether that did nothing which a fork would lack or share."""
    doubts: list[str] = []
    is_watching = True

    def watch(event: str, args: tuple[object, ...]) -> None:
        if not is_watching:
            return
        if event.startswith(_NETWORK_EVENTS) and event != "socket.gethostname":
            doubts.append(event)
        elif event == "open" or event.startswith(("os.", "shutil.", "sqlite3.connect")):
            is_search = event == "os.listdir" and "importlib" in sys._getframe(1).f_code.co_filename
            if event in ("os.putenv", "os.unsetenv") or is_search:
                return
            for each in args[:1] if event == "open" else args[:2]:
                if isinstance(each, (str, bytes, os.PathLike)):
                    path = os.path.abspath(os.fsdecode(each))
                    doubts.extend([path] if f"{path}/".startswith(f"{sandbox}/") else [])

    before = (_surroundings(), _holdings())
    sys.addaudithook(watch)
    for name in names:
        try:
            importlib.import_module(name)
        except ModuleNotFoundError as error:
            if error.name != name:
                return False
    is_watching = False
    sys.stdout.flush()
    sys.stderr.flush()
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        has_own = any(modules.is_own(name) for name in list(sys.modules) if not name.startswith("__m"))
        return not (doubts or has_own) and before == (_surroundings(), _holdings())
    return False


def _serve(requests: socket.socket, modules: _Modules, sandbox: str) -> None:
    """Returns only in a child, which has become the server's process."""
    root = os.getcwd()
    while True:
        message, descriptors, _, _ = socket.recv_fds(requests, 1 << 17, 4)
        if not message:
            os._exit(0)
        request = json.loads(message)
        if "import" in request:
            if not _warm_up(request["import"], modules, sandbox):
                os._exit(1)
            gc.freeze()
            requests.send(b"warm")
            continue
        *streams, status = descriptors
        child = os.fork()
        if not child:
            break
        for each in streams:
            os.close(each)
        os.write(status, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        os.close(status)
    os.setsid()
    os.chdir(root)
    requests.close()
    for number, each in enumerate(streams):
        os.dup2(each, number)
    os.write(status, b"%d\n" % os.getpid())
    for each in descriptors:
        os.close(each)
    sys.path_importer_cache.pop(sys.path[0], None)
    if "numpy.random" in sys.modules:  # `random` reseeds itself
        sys.modules["numpy.random"].seed()
    if request["notes"]:
        sys.meta_path.insert(0, _Learner(modules, request["notes"]))


def _run(script: str, module: str) -> None:
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__builtins__=sys.modules["builtins"])
    if sys.version_info < (3, 14):
        vars(main).update(__annotations__={})
    if module:
        vars(runpy)["_run_module_as_main"](module)
        return
    path = os.path.join(os.getcwd(), script)
    vars(main).update(__file__=path, __loader__=SourceFileLoader("__main__", path))
    if sys.version_info < (3, 15):
        vars(main).update(__cached__=None)
    with open(path, "rb") as file:
        code = compile(file.read(), path, "exec", dont_inherit=True)
    exec(code, vars(main))


def main() -> None:
    requests = socket.socket(fileno=int(sys.argv[1]))
    requests.set_inheritable(False)
    setup = json.loads(requests.recv(1 << 17))
    script, module = setup["script"], setup["module"]
    sys.argv[:], sys.orig_argv[1:] = [script or "-m", *setup["args"]], setup["words"]
    first = os.getcwd() if module else os.path.dirname(os.path.realpath(script))
    for folder in (sys.path[0], first):  # a module there would have stood in for one that is loaded
        if any(
            PathFinder.find_spec(name, [folder])
            for name in sys.modules.keys() - {"__main__"}
            if "." not in name
        ):
            os._exit(1)
    sys.path[0] = first
    _serve(requests, _Modules(setup["own"]), setup["sandbox"])
    try:
        _run(script, module)
    except Exception as error:  # its traceback is quoted to the user, so without the frames of this file
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals is globals():
            frames = frames.tb_next
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        sys.exit(1)


if __name__ == "__main__":
    _ITSELF = sys.modules[__name__]  # it must outlive its place in `sys.modules`
    main()
