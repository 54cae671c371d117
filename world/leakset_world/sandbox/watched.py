"""A sandbox that is quicker to observe and reset, for tools that only make plain file calls."""

import os
import stat

from leakset_world.sandbox.sandbox import FileEntry, Image, Sandbox
from leakset_world.sandbox.watcher import Watcher


class WatchedSandbox(Sandbox):
    """Looks only at the files that the kernel says have changed.

    It falls back on looking at everything when a folder changes or a link exists, since a link
    lets one write change two paths.
    """

    def __init__(self, folder: str) -> None:
        super().__init__(folder)
        self._watcher = Watcher()
        self._known: Image | None = None
        self._stale: dict[str, os.stat_result | None] = {}
        """The files that may differ from the known image, each with its status unless it is gone."""

    def changes(self) -> frozenset[str] | None:
        paths = self._watcher.changes()
        if paths is None:
            self._known = None
        for path in paths or ():
            try:
                status = self._stale[path] = os.lstat(self.folder + path)
            except OSError:
                self._stale[path] = None
            else:
                if status.st_nlink > 1 or not stat.S_ISREG(status.st_mode):
                    self._known = None
        return None if self._known is None else paths

    def look_at_everything(self) -> None:
        super().look_at_everything()
        self._watcher.stop()
        self._known = None

    def _stale_folders(self) -> set[str]:
        return {path.rpartition("/")[0] for path in self._stale}

    def capture(self, like: Image | None = None) -> Image:
        self.changes()
        if self._known is None:
            return super().capture(like)
        if not self._stale:
            return self._known
        image = self._known.copy()
        for path, status in self._stale.items():
            if status:
                image[path] = FileEntry(status.st_mode, status.st_mtime_ns, self._content(path, status, like))
            else:
                image.pop(path, None)
        for path in self._stale_folders():
            image[path] = image[path]._replace(mtime_ns=os.lstat(self.folder + path).st_mtime_ns)
        return image

    def restore(self, target: Image, present: Image | None = None) -> None:
        self.changes()
        before = self._known
        if before is target:
            if not self._stale:
                return
            self._undo(target)
        else:
            super().restore(target, present)
            folders = _folders(target)
            is_plain = all(stat.S_ISDIR(each.mode) or stat.S_ISREG(each.mode) for each in target.values())
            is_watched = before is not None and _folders(before) == folders
            is_watched = is_plain and (is_watched or self._watcher.watch(self.folder, folders))
            self._known = target if is_watched else None
        self._watcher.changes()  # those of the restore itself
        self._stale.clear()

    def _undo(self, image: Image) -> None:
        for path, status in self._stale.items():
            if entry := image.get(path):
                old = status and FileEntry(status.st_mode, 0, None)
                self._write(path, entry, old)
                self._stamp(path, entry, old)
            elif status:
                os.unlink(self.folder + path)
        for path in self._stale_folders():
            self._stamp(path, image[path], image[path])


def _folders(image: Image) -> set[str]:
    return {path for path, entry in image.items() if stat.S_ISDIR(entry.mode)}
