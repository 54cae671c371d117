"""Start Python processes of our own, and make sure that what they start ends."""

import os
import signal
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO, Any

from leakset_base import procfs
from leakset_base.channel import Channel

_PR_SET_CHILD_SUBREAPER = 36


def import_path() -> list[str]:
    """Where this interpreter finds packages, less the folder that it happened to start in."""
    packages = [
        module for name, module in list(sys.modules.items()) if name.startswith("leakset") and "." not in name
    ]
    own = [os.path.dirname(folder) for each in packages for folder in getattr(each, "__path__", ())]
    return [each for each in dict.fromkeys([*sys.path, *own]) if os.path.isabs(each) and os.path.exists(each)]


def spawn(
    module: str, prefix: Sequence[str] = (), descriptors: Sequence[int] = (), **options: Any
) -> tuple[Any, Channel]:
    """Start `module.main(channel, *descriptors)` in a new interpreter; give its Popen and channel."""
    import subprocess

    (their_in, our_out), (our_in, their_out) = os.pipe(), os.pipe()
    code = (
        f"import sys; sys.path[:] = {import_path()!r}\n"
        f"from leakset_base.channel import Channel; from {module} import main\n"
        f"main(Channel({their_in}, {their_out}), *{list(descriptors)})"
    )
    try:
        process = subprocess.Popen(
            [*prefix, sys.executable, "-P", "-s", "-B", "-c", code],
            pass_fds=(their_in, their_out, *descriptors),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            **options,
        )
    finally:
        os.close(their_in)
        os.close(their_out)
    return process, Channel(our_in, our_out)


def adopt_orphans() -> None:
    """On Linux, become the parent of every descendant whose own parent ends."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def kill_group(group: int, number: int = signal.SIGKILL) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)


def end_descendants(group: int | None = None) -> None:
    """Kill a process group and, after `adopt_orphans`, whatever has left it."""
    if group:
        kill_group(group)
    with suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                for child in procfs.children()[os.getpid()]:
                    os.kill(child, signal.SIGKILL)
                os.waitpid(-1, 0)


def has_been_struck(pid: int) -> bool:
    """Whether a process that only waits has been killed or stopped. A signal wakes it at once."""
    for _ in range(1000):
        if not procfs.is_running(pid):
            break
        time.sleep(0.001)
    return procfs.state(pid) in (b"Z", b"X", b"T")


def describe_exit(code: int) -> str:
    return f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"


def tail(log: IO[bytes], size: int = 2000) -> str:
    """The end of a log that another process writes, ready to add to a message."""
    end = os.fstat(log.fileno()).st_size
    text = os.pread(log.fileno(), size, max(0, end - size)).decode(errors="replace").strip("\0 \n")
    return f"\nIts stderr ends with:\n{text}" if text else ""


def set_environment(variables: Mapping[str, str]) -> None:
    for name in os.environ.keys() - variables.keys():
        del os.environ[name]
    os.environ.update(variables)


class GrowingFile:
    """Reads what others append to a file."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._place = descriptor, 0

    def news(self) -> bytes:
        end = os.lseek(self._descriptor, 0, os.SEEK_END)
        start, self._place = self._place if self._place <= end else 0, end
        return os.pread(self._descriptor, end - start, start) if start < end else b""
