"""Put files in place so that a power cut leaves each with its old content or its new one.

An edit that leaves a path as it was before the plan cannot be told from no edit.
"""

import os
import stat
from contextlib import suppress
from pathlib import Path

from leakset_base.documents.saving import copy_access
from leakset_guard.plans import points
from leakset_guard.plans.changes import OWN_FOLDER, Change, Content, UnsafePathError, folders_above, hash_of

_STAGED = "staged-"


def sync_folder(folder: str | Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_new(path: str | Path, content: Content, like: str | None = None) -> None:
    """Always a new file: after a power cut, a leftover can be a second name of a live one."""
    if os.path.lexists(path):
        os.unlink(path)
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666 if content.mode is None else 0o600)
    with open(descriptor, "wb") as file:
        points.reached("stage.created")
        with suppress(FileNotFoundError):
            if like and stat.S_IMODE(os.stat(like).st_mode) == content.mode:
                copy_access(like, path)
        file.write(content.data)
        file.flush()
        if content.mode is not None:
            os.fchmod(descriptor, content.mode)
        if content.mtime_ns is not None:
            os.utime(descriptor, ns=(content.mtime_ns, content.mtime_ns))
        points.reached("stage.written")
        os.fsync(descriptor)
        points.reached("stage.synced")


class Files:
    def __init__(self, root: Path) -> None:
        self.root, self._own = root, root / OWN_FOLDER
        self._staged: dict[str, str] = {}

    def stage(self, changes: list[Change]) -> None:
        """Write the new files before the commit, so that a full disk shows while the plan can be refused."""
        for change in changes:
            self._stage(change, changes)

    def _stage(self, change: Change, changes: list[Change]) -> None:
        if not change.new:
            return
        self._shut_out_others(change.new)
        like = change.path
        if change.new.mtime_ns is not None:  # it is moved
            moved = change.new_hash
            like = next((each.path for each in changes if each.old_hash == moved), like)
        self._staged[change.path] = staged = f"{self._own}/{_STAGED}{len(self._staged)}"
        write_new(staged, change.new, f"{self.root}/{like}")

    def _shut_out_others(self, content: Content) -> None:
        """The journal gets a copy, so whoever may not read the file may not enter the journal's folder."""
        if content.mode is not None:
            closed = (0 if content.mode & 0o040 else 0o070) | (0 if content.mode & 0o004 else 0o007)
            if closed and (mode := stat.S_IMODE(os.stat(self._own).st_mode)) & closed:
                os.chmod(self._own, mode & ~closed)

    def discard(self) -> None:
        """Drop what this or a dead process has staged. The journal has a copy of all that committed."""
        self._staged.clear()
        with suppress(OSError):
            for name in os.listdir(self._own):
                if name.startswith(_STAGED):
                    os.unlink(self._own / name)

    def apply(self, changes: list[Change], is_recovery: bool) -> list[Change]:
        """Carry out committed changes. Gives those whose path someone else has changed meanwhile."""
        conflicts, folders = [], set[str]()
        # Deletions come last, so that a moved file is at one place or both, and never at neither.
        for change in sorted(changes, key=lambda each: each.new is None):
            target = f"{self.root}/{change.path}"
            try:
                present = hash_of(self.root, change.path)
            except UnsafePathError:
                present = "not a file"
            if present not in (change.old_hash, change.new_hash):
                conflicts.append(change)
                continue
            points.reached("file.checked")
            above = [str(self.root), *(f"{self.root}/{each}" for each in folders_above(change.path))]
            # What a dead process did may be visible and yet not on disk.
            folders.update(above if is_recovery else above[-1:])
            if change.new and (present != change.new_hash or change.path in self._staged):
                for folder in [each for each in above[1:] if not os.path.exists(each)]:
                    os.mkdir(folder)
                    folders.add(os.path.dirname(folder))
                    points.reached("folder.made")
                if change.path not in self._staged:
                    self._stage(change, changes)
                    points.reached("restaged")
                os.rename(self._staged[change.path], target)
                points.reached("file.renamed")
            elif present and not change.new:
                os.unlink(target)
                points.reached("file.unlinked")
        for folder in sorted(filter(os.path.isdir, folders)):
            sync_folder(folder)
            points.reached("folder.synced")
        self._staged.clear()
        return conflicts

    def copy_of(self, plan: int, path: str) -> Path:
        """Where a person finds the plan's version of a file in conflict."""
        return self._own / "conflicts" / str(plan) / path

    def keep(self, plan: int, change: Change) -> None:
        if change.new:
            self.copy_of(plan, change.path).parent.mkdir(parents=True, exist_ok=True)
            write_new(self.copy_of(plan, change.path), change.new)
        points.reached("conflict.kept")
