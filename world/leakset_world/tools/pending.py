"""Learn from Linux's /proc whether a process has work ahead of it, or only waits to be asked."""

import os
from collections import defaultdict
from contextlib import suppress

_NO_TIMEOUT = 0xFFFFFFFF


def _read(path: str) -> str:
    with open(f"/proc/{path}", errors="replace") as file:
        return file.read()


def descendants(ancestor: int) -> list[int]:
    """Those that have not ended, with any orphans in the process group that it leads."""
    below, found = defaultdict[int, list[int]](list), [ancestor]
    with suppress(OSError):
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            with suppress(OSError, ValueError):
                state, parent, group = _read(f"{pid}/stat").rpartition(")")[2].split()[:3]
                if state != "Z" and pid != ancestor:
                    below[ancestor if int(group) == ancestor else int(parent)].append(pid)
    for pid in found:
        found += below[pid]
    return found[1:]


def active_threads(pid: int) -> int:
    """How many of its threads run, or sleep until a set time."""
    count = 0
    with suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            count += is_active(pid, thread)
    return count


def is_active(pid: int, thread: object) -> bool:
    with suppress(OSError):
        return _is_active(f"{pid}/task/{thread}")
    return False


def _is_active(thread: str) -> bool:
    place = _read(f"{thread}/wchan")
    if "futex" in place or "ep_poll" in place or "epoll" in place:
        call = _read(f"{thread}/syscall").split()  # both take their timeout as the fourth argument
        return len(call) < 5 or int(call[4], 16) & _NO_TIMEOUT != (0 if "futex" in place else _NO_TIMEOUT)
    if "poll" in place:
        return _read(f"{thread}/syscall").split()[3:4] not in (["0xffffffff"], ["0xffffffffffffffff"])
    return not any(each in place for each in ("read", "accept", "do_wait", "unix_", "packets", "sigsuspend"))


def is_python(pid: int) -> bool:
    return os.path.basename(os.path.realpath(f"/proc/{pid}/exe")).startswith("python")
