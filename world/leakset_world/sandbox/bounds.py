"""Tell when a worker's tools take more memory, processes or room than the world's limits allow.

They are looked at after a call and at short intervals, so a tool can overshoot in between.
"""

import mmap
import os
import re
import struct
from collections.abc import Iterator
from contextlib import suppress

from leakset_base import procfs
from leakset_base.text import MEGABYTE
from leakset_world.spec.world import Limits

_MOST_PROCESSES = 256
_FILES_A_MEGABYTE = 40
_FEWEST_FILES = 1000
_QUICK_SECONDS = 0.005
_ALLOWANCE = struct.Struct("qq")
_SHARE = re.compile(rb"^Pss_(?:Anon|Shmem): +(\d+)", re.MULTILINE)


class Bounds:
    def __init__(self, limits: Limits, folder: str, is_isolated: bool) -> None:
        """They hold for the descendants of this process. A fork of it can go on using them."""
        self._limits, self._is_isolated, self._parent = limits, is_isolated, os.getpid()
        self._allowance = mmap.mmap(-1, _ALLOWANCE.size)
        self._first_build: tuple[int, int] | None = None
        self._folders = [f"{folder}/sandbox", f"{folder}/scratch"]

    def allow_another_build(self) -> None:
        """Each twin of the world has servers of its own, so it adds what the first build takes."""
        if self._limits.memory_mb:
            if not self._first_build:
                resident = _resident_bytes(self._parent)
                self._first_build = (sum(_share(*each) for each in resident.items()), len(resident))
            size, processes = _ALLOWANCE.unpack(self._allowance)
            self._allowance[:] = _ALLOWANCE.pack(
                size + self._first_build[0], processes + self._first_build[1]
            )

    def breach(self) -> str:
        """What the tools did, if they went too far."""
        return self._of_disk() or self._of_memory()

    def breach_after(self, seconds: float) -> str:
        """The same, but cheap after a call too short to have taken much."""
        if seconds > _QUICK_SECONDS:
            return self.breach()
        return self._of_disk() if self._is_isolated else ""

    def _of_disk(self) -> str:
        if not (limit := self._limits.disk_mb):
            return ""
        most_files, fix = max(_FEWEST_FILES, int(limit * _FILES_A_MEGABYTE)), "raise disk_mb under [limits]"
        size = files = 0
        for more_size, more_files in self._usage():
            size, files = size + more_size, files + more_files
            if size > limit * MEGABYTE:
                return f"it filled the sandbox with more than {limit:g} MB; if it needs that, {fix}"
            if files > most_files:
                return f"it filled the sandbox with more than {most_files:,} files; if it needs them, {fix}"
        return ""

    def _usage(self) -> Iterator[tuple[int, int]]:
        """Bytes and files, in parts."""
        for folder in self._folders:
            if self._is_isolated:  # each is a file system of its own
                usage = os.statvfs(folder)
                yield (usage.f_blocks - usage.f_bfree) * usage.f_frsize, usage.f_files - usage.f_ffree
                continue
            for place, folders, files in os.walk(folder):
                for name in [*folders, *files]:
                    with suppress(OSError):
                        yield os.lstat(f"{place}/{name}").st_size, 1

    def _of_memory(self) -> str:
        if not (limit := self._limits.memory_mb):
            return ""
        resident = _resident_bytes(self._parent)
        size, processes = _ALLOWANCE.unpack(self._allowance)
        if len(resident) > _MOST_PROCESSES + processes:
            return f"it brought the number of processes above {_MOST_PROCESSES}"
        # The first sum counts a shared page for each process. The second is exact, and slower.
        if sum(resident.values()) > limit * MEGABYTE + size < sum(_share(*each) for each in resident.items()):
            return (
                f"it took more than {limit:g} MB of memory; if it needs that, raise memory_mb under [limits]"
            )
        return ""


def _resident_bytes(ancestor: int) -> dict[int, int]:
    """For each living descendant."""
    sizes = {}
    for pid in procfs.descendants(ancestor):
        with suppress(OSError):  # it has just ended
            if pages := int(procfs.read(f"{pid}/statm").split()[1]):
                sizes[pid] = pages * mmap.PAGESIZE
    return sizes


def _share(pid: int, resident: int) -> int:
    try:
        sizes = _SHARE.findall(procfs.read(f"{pid}/smaps_rollup"))
    except ProcessLookupError:
        return 0
    except OSError:
        return resident if os.path.exists(f"/proc/{pid}") else 0
    return 1024 * sum(map(int, sizes)) if sizes else resident


def bound_file_size(limits: Limits) -> None:
    """For this process and all that it starts. A file with holes takes no room, but is read whole."""
    if limits.disk_mb:
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
        if soft == resource.RLIM_INFINITY or soft > limits.room_bytes:
            resource.setrlimit(resource.RLIMIT_FSIZE, (limits.room_bytes, hard))
