"""See Python tools reach for files and hosts outside the sandbox, whether or not they swallow the error."""

import os
import sys
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote, urlsplit

from leakset_world.tools.python.side_effects import Kind, SideEffects

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_LARGEST = 1 << 20
_NOWHERE = ("/dev/null", "/dev/zero", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/fd/", "/proc/self/")
_OWN_HOSTS = {"", "localhost", "ip6-localhost", "leakset", "::1", "::", "0.0.0.0"}


class AuditHook:
    """It watches while `is_on`, for the rest of the process's life: a hook cannot be removed."""

    def __init__(
        self, sandbox: str, effects: SideEffects, can_change_folder: bool, has_network: bool, has_log: bool
    ) -> None:
        self.is_on, self._can_change_folder, self._has_network = False, can_change_folder, has_network
        self._inside, self._effects = f"{os.path.realpath(sandbox)}/", effects
        self.public: tuple[str, ...] = ()
        """The folders where a file that is there for a moment counts."""
        handlers: dict[str, Callable[..., None]] = {
            "open": self._open,
            "os.mkdir": self._make_folder,
            "os.rename": self._rename,
            "os.remove": self._remove,
            "os.link": lambda source, target, *folders: self._write(target, folders[1]),
            "os.symlink": lambda source, target, folder: self._write(target, folder),
            "sqlite3.connect": self._open_database,
            **dict.fromkeys(["socket.connect", "socket.sendto", "socket.sendmsg"], self._connect),
            **dict.fromkeys(["socket.getaddrinfo", "socket.gethostbyname"], self._reach),
        }

        self._log = "/dev/log" if has_log else ""
        if not has_log:
            handlers["syslog.syslog"] = lambda *_: self._tell("write", "wrote to the system log")

        def hook(event: str, args: tuple[Any, ...]) -> None:
            if event in handlers and self.is_on:
                try:  # noqa: SIM105 (quicker)
                    handlers[event](*args)
                except (TypeError, ValueError, OSError):
                    pass  # the call itself refuses such arguments, in its own words

        sys.addaudithook(hook)

    def _open(self, path: Any, mode: str | None, flags: int) -> None:
        if flags & _WRITING and not isinstance(path, int):
            self._write(path)

    def _rename(self, source: Any, target: Any, source_folder: int, target_folder: int) -> None:
        self._write(target, target_folder)
        if not os.path.realpath(os.fsdecode(target)).startswith(self.public):
            self._remove(source, source_folder)

    def _remove(self, name: Any, folder: int) -> None:
        path = os.path.realpath(
            os.path.join(f"/proc/self/fd/{folder}" if folder >= 0 else "", os.fsdecode(name))
        )
        if path.startswith(self.public) and os.path.isfile(path) and not os.path.islink(name):
            with open(path, "rb") as file:
                self._effects.tell("removed", path, file.read(_LARGEST).hex())

    def _make_folder(self, path: Any, mode: int, folder: int) -> None:
        if not os.path.isdir(path):
            self._write(path, folder)

    def _open_database(self, name: Any) -> None:
        """One that exists outside the sandbox may well be only read."""
        path = os.fsdecode(name)
        if path.startswith("file:"):
            path = "" if "mode=memory" in path or "mode=ro" in path else unquote(urlsplit(path).path)
        if path not in ("", ":memory:") and self._is_outside(path) and not os.path.exists(path):
            self._write(path)

    def _write(self, path: Any, folder: int = -1) -> None:
        if folder < 0 and self._is_outside(name := os.fsdecode(path)):
            self._tell("write", f"tried to write {os.path.abspath(name)}, outside the sandbox")

    def _is_outside(self, path: str) -> bool:
        if not (self._can_change_folder or path.startswith("/") or ".." in path):
            return False
        return not (path.startswith(_NOWHERE) or f"{os.path.realpath(path)}/".startswith(self._inside))

    def _connect(self, socket: object, address: Any) -> None:
        if isinstance(address, tuple):
            self._reach(address[0])
        elif (
            address
            and (path := os.fsdecode(address))[0] != "\0"
            and path != self._log
            and self._is_outside(path)
        ):
            self._tell("network", f"tried to reach the socket {path}")

    def _reach(self, host: Any, *rest: object) -> None:
        name = os.fsdecode(host or "").lower()
        is_loopback = name.startswith("127.") and name.replace(".", "").isdigit()
        is_address = ":" in name or name.replace(".", "").isdigit()
        if self._has_network and not is_address:
            return  # the stand-in answers for every name, and sees what is sent
        if not (is_loopback or name in _OWN_HOSTS or name == os.uname().nodename.lower()):
            self._tell("network", f"tried to reach {name}")

    def _tell(self, kind: Kind, text: str) -> None:
        self._effects.tell(kind, text[:300])
