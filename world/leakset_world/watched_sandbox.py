"""A sandbox that is quicker to observe and reset, for tools that only make plain file calls."""

import os
import stat
from collections.abc import Collection

from leakset_world.sandbox import Entry, Image, Sandbox
from leakset_world.watcher import Watcher


class WatchedSandbox(Sandbox):
    """Looks only at the files that the kernel says have changed.

    It falls back on looking at everything when a folder changes or a link exists, since a link
    lets one write change two paths.
    """

    def __init__(self, folder: str) -> None:
        super().__init__(folder)
        self._watcher = Watcher()
        self._known: Image | None = None
        self._stale: set[str] = set()

    def changes(self) -> Collection[str] | None:
        paths = self._watcher.changes()
        if paths is None or any(map(self._is_special, paths)):
            self._known = None
        if self._known is None or paths is None:
            return None
        self._stale |= paths
        return paths

    def _is_special(self, path: str) -> bool:
        try:
            status = os.lstat(self.folder + path)
        except OSError:
            return False
        return status.st_nlink > 1 or not stat.S_ISREG(status.st_mode)

    def capture(self, like: Image | None = None) -> Image:
        self.changes()
        if self._known is None:
            return super().capture(like)
        image = self._known.copy()
        for path in {*self._stale, *(each.rpartition("/")[0] for each in self._stale)}:
            try:
                status = os.lstat(self.folder + path)
            except FileNotFoundError:
                image.pop(path, None)
            else:
                data = self._content(path, status, like) if stat.S_ISREG(status.st_mode) else b""
                image[path] = Entry(status.st_mode, status.st_mtime_ns, data)
        return image

    def restore(self, target: Image, present: Image | None = None) -> None:
        if self.changes() is not None and self._known is target and not self._stale:
            return
        before = self._known
        super().restore(target, present)
        if before is not target:
            folders = _folders(target)
            is_plain = all(stat.S_ISDIR(each.mode) or stat.S_ISREG(each.mode) for each in target.values())
            is_watched = before is not None and _folders(before) == folders
            is_watched = is_plain and (is_watched or self._watcher.watch(self.folder, folders))
            self._known = target if is_watched else None
        self._watcher.changes()  # those of the restore itself
        self._stale.clear()


def _folders(image: Image) -> set[str]:
    return {path for path, entry in image.items() if stat.S_ISDIR(entry.mode)}
