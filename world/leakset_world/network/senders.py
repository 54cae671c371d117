"""Whether a tool is still at work. Many start a request and return without waiting for it."""

import os
from contextlib import suppress


def running_threads() -> set[str]:
    """Those of other processes that are not asleep. In isolation, /proc holds only the worker's own."""
    running, own = set(), str(os.getpid())
    for process in os.listdir("/proc"):
        if process.isdigit() and process != own:
            with suppress(OSError):  # it has ended
                running |= {each for each in os.listdir(f"/proc/{process}/task") if _runs(process, each)}
    return running


def _runs(process: str, thread: str) -> bool:
    with suppress(OSError), open(f"/proc/{process}/task/{thread}/stat", "rb", buffering=0) as file:
        return file.read(128).rpartition(b") ")[2][:1] in (b"R", b"D")
    return False
