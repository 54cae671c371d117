"""A folder whose contents can be captured as an image and put back exactly."""

import os
import stat
import time
from typing import NamedTuple

from leakset_base.text import MEGABYTE

HARD_LINK = 0
"""The mode of a file's second name. Its data is the first name."""

# Reading every file is the only check that also sees writes through a memory map, so it is done
# while that is cheap. Beyond these sizes a file is judged by its change time, which, unlike the
# modification time, a program cannot set.
_ALWAYS_READ_ENTRIES = 256
_ALWAYS_READ_BYTES = MEGABYTE


class FileEntry(NamedTuple):
    mode: int
    mtime_ns: int
    data: bytes | None
    """A file's content or a link's target. None for a file that was left unread."""


Image = dict[str, FileEntry]
"""Entries by path, each folder before what it holds. The sandbox itself is the empty path."""


def read_file(path: str, size: int) -> bytes:
    """Read a file of a known size, even one that a tool has made unreadable."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except PermissionError:
        mode = os.stat(path).st_mode
        os.chmod(path, 0o400)
        descriptor = os.open(path, os.O_RDONLY)
        os.chmod(path, mode)
    try:
        data = os.read(descriptor, size)
        while len(data) < size and (more := os.read(descriptor, size - len(data))):
            data += more
        return data
    finally:
        os.close(descriptor)


def _is_settled(changed_ns: int, now_ns: int) -> bool:
    """Whether any further change must get a later change time, given how coarse clocks are."""
    return now_ns - changed_ns > (25_000_000 if changed_ns % 1_000_000_000 else 2_000_000_000)


class Sandbox:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._settled: dict[str, tuple[tuple[int, int], FileEntry, list[str]]] = {}
        self._is_large = False

    def changes(self) -> frozenset[str] | None:
        """The files changed since the last look or restore. None means that any may have."""
        return None

    def look_at_everything(self) -> None:
        """Forget what is known to be unchanged, so that a confirmation does not rest on it."""
        self._settled.clear()

    def capture(self, like: Image | None = None) -> Image:
        """The present contents. With `like`, files that cannot be equal to those in it are not read."""
        image: Image = {}
        first_names: dict[int, str] = {}
        folder, settled, now = self.folder, self._settled, time.time_ns()
        pending = [""]
        while pending:
            path = pending.pop()
            status = os.lstat(folder + path)
            mode, version = status.st_mode, (status.st_ino, status.st_ctime_ns)
            is_file = stat.S_ISREG(mode)
            if is_file and status.st_nlink > 1 and first_names.setdefault(status.st_ino, path) != path:
                image[path] = FileEntry(HARD_LINK, 0, os.fsencode(first_names[status.st_ino]))
                continue
            known = settled.get(path)
            if known and known[0] == version:
                _, image[path], children = known
                pending += children
                continue
            children = []
            data: bytes | None = b""
            if is_file:
                data = self._content(path, status, like)
            elif stat.S_ISDIR(mode):
                if mode & 0o700 != 0o700:
                    os.chmod(folder + path, mode | 0o700)
                children = [f"{path}/{name}" for name in sorted(os.listdir(folder + path))]
                pending += children
            elif stat.S_ISLNK(mode):
                data = os.fsencode(os.readlink(folder + path))
            entry = image[path] = FileEntry(mode, status.st_mtime_ns, data)
            may_skip = not is_file or self._is_large or status.st_size > _ALWAYS_READ_BYTES
            if may_skip and data is not None and _is_settled(version[1], now):
                settled[path] = (version, entry, children)
        if len(settled) > 2 * len(image) + _ALWAYS_READ_ENTRIES:
            settled.clear()
        self._is_large = len(like or image) > _ALWAYS_READ_ENTRIES
        return image

    def _content(self, path: str, status: os.stat_result, like: Image | None) -> bytes | None:
        if like is None or (path in like and len(like[path].data or b"") == status.st_size):
            return read_file(self.folder + path, status.st_size)
        return None

    def restore(self, target: Image, present: Image | None = None) -> None:
        """Rewrite only what differs from `target`. `present` saves a look if it was just captured.

        Files and folders that exist in both are kept and rewritten in place, since a live server
        may hold them open.
        """
        if present is None:
            present = self.capture(like=target)
        if present == target:
            return
        kept, touched = dict(present), set()
        for path, entry in reversed(present.items()):
            wanted = target.get(path)
            if wanted is entry and entry.mode != HARD_LINK:
                continue
            can_stay = stat.S_ISDIR(entry.mode) or stat.S_ISREG(entry.mode) or wanted == entry
            same_kind = wanted and stat.S_IFMT(wanted.mode) == stat.S_IFMT(entry.mode)
            if not (same_kind and can_stay) or entry.mode == HARD_LINK:
                (os.rmdir if stat.S_ISDIR(entry.mode) else os.unlink)(self.folder + path)
                del kept[path]
                touched.add(path.rpartition("/")[0])
        for path, entry in target.items():
            if kept.get(path) != entry:
                self._write(path, entry, kept.get(path))
                touched.add(path if path in kept else path.rpartition("/")[0])
                touched.add(path)
        for path in touched & target.keys():
            self._stamp(path, target[path], kept.get(path))

    def _stamp(self, path: str, entry: FileEntry, old: FileEntry | None) -> None:
        mode, mtime_ns, _ = entry
        if mode == HARD_LINK or stat.S_ISSOCK(mode):
            return
        if not stat.S_ISLNK(mode) and (old is None or old.mode != mode or not mode & 0o200):
            os.chmod(self.folder + path, stat.S_IMODE(mode))
        os.utime(self.folder + path, ns=(mtime_ns, mtime_ns), follow_symlinks=False)

    def _write(self, path: str, entry: FileEntry, old: FileEntry | None) -> None:
        full, data = self.folder + path, entry.data or b""
        if stat.S_ISDIR(entry.mode):
            if old is None:
                os.mkdir(full)
        elif stat.S_ISREG(entry.mode):
            if old and not old.mode & 0o200:
                os.chmod(full, 0o600)
            descriptor = os.open(full, os.O_WRONLY | os.O_CREAT, 0o600)
            try:
                written = 0
                while written < len(data):
                    written += os.write(descriptor, data[written:])
                os.ftruncate(descriptor, len(data))
            finally:
                os.close(descriptor)
        elif stat.S_ISLNK(entry.mode):
            os.symlink(data, full)
        elif stat.S_ISFIFO(entry.mode):
            os.mkfifo(full)
        elif entry.mode == HARD_LINK:
            os.link(self.folder + os.fsdecode(data), full)

    def remove(self) -> None:
        """Delete the folder and all in it, whatever permissions tools have left."""
        self.restore({}, self.capture(like={}))
