"""What Linux's /proc tells of processes and threads. Of one that has ended, and on other systems, it tells nothing.

psutil is not to be had on the interpreter of a project's tools.
"""

import os
from collections import defaultdict
from contextlib import suppress


def read(path: str) -> bytes:
    """Raises OSError."""
    descriptor = os.open(f"/proc/{path}", os.O_RDONLY)
    try:
        return os.read(descriptor, 4096)
    finally:
        os.close(descriptor)


def numbers_in(folder: str = "") -> list[int]:
    """By default the ids of all processes."""
    with suppress(OSError):
        return [int(name) for name in os.listdir(f"/proc/{folder}") if name.isdigit()]
    return []


def _status(task: int | str) -> list[bytes]:
    """Its state, its parent, its group and the rest."""
    with suppress(OSError):
        return read(f"{task}/stat").rpartition(b")")[2].split(None, 3)
    return []


def state(task: int | str) -> bytes:
    """One letter. A thread is named as `PID/task/ID`."""
    return b"".join(_status(task)[:1])


def is_running(task: int | str) -> bool:
    return state(task) in (b"R", b"D")


def children(leader: int | None = None) -> dict[int, list[int]]:
    """By parent, with zombies. Orphans in the process group of `leader` count as its own."""
    below = defaultdict(list)
    for pid in numbers_in():
        if pid != leader and (status := _status(pid)):
            parent, group = int(status[1]), int(status[2])
            below[group if group == leader else parent].append(pid)
    return below


def descendants(ancestor: int) -> list[int]:
    below, found = children(ancestor), [ancestor]
    for pid in found:
        found += below[pid]
    return found[1:]
