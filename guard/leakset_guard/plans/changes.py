"""Reduce a plan's file steps to one final state for each path."""

import hashlib
import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from leakset_guard.enforcement.decider import RefusedError
from leakset_guard.plans.plan import Step
from leakset_guard.plans.validation import MOST_BYTES, content_of, kind_of, too_large

OWN_FOLDER = ".leakset"
_DATABASE_FILES = ("", "-wal", "-shm", "-journal")


class Content(NamedTuple):
    data: bytes
    mode: int | None
    """None for a new file, which gets the usual permissions."""
    mtime_ns: int | None = None


class Change(NamedTuple):
    path: str
    old_hash: str | None
    """None if there was no file."""
    new: Content | None
    """None if there is to be no file."""

    @property
    def new_hash(self) -> str | None:
        return hashlib.sha256(self.new.data).hexdigest() if self.new else None


class UnsafePathError(ValueError):
    pass


def plain_path(written: str) -> str:
    parts = [part for part in written.split("/") if part not in ("", ".")]
    if ".." in parts or re.match(r"[A-Za-z]:[/\\]|[/\\]", written):
        raise UnsafePathError(f"'{written}' leaves the workspace; write a path relative to it, without '..'")
    if not parts or "\0" in written or written.endswith("/"):
        raise UnsafePathError(f"{written!r} does not name a file")
    if len(os.fsencode(written)) > 1024 or max(len(os.fsencode(part)) for part in parts) > 255:
        raise UnsafePathError(f"'{written[:60]}…' is too long for a path")
    return "/".join(parts)


def folders_above(path: str) -> Iterator[str]:
    """From the top down, without the workspace itself."""
    return (path[:end] for end, character in enumerate(path) if character == "/")


def status_of(root: Path, path: str) -> os.stat_result | None:
    """A plain file's status, or None if nothing is there. Refuses links and all else."""
    for part in [*folders_above(path), path]:
        try:
            status = os.lstat(f"{root}/{part}")
        except FileNotFoundError:
            return None
        if stat.S_ISLNK(status.st_mode):
            raise UnsafePathError(f"'{part}' is a symbolic link, which a plan never follows")
        if not (stat.S_ISREG if part == path else stat.S_ISDIR)(status.st_mode):
            raise UnsafePathError(f"'{part}' is not a {'plain file' if part == path else 'folder'}")
    return status


def hash_of(root: Path, path: str) -> str | None:
    if status_of(root, path) is None:
        return None
    with open(f"{root}/{path}", "rb", buffering=0) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class ChangeSet:
    """The workspace's files as they would be after the steps so far."""

    def __init__(self, root: Path, database: str) -> None:
        self._root, self._database = root, database
        self._changes: dict[str, Change] = {}
        self._touched: set[str] = set()
        self._room = MOST_BYTES
        self._device = os.stat(f"{root}/{OWN_FOLDER}").st_dev

    def reduce(self, steps: list[Step]) -> list[Change]:
        for number, step in enumerate(steps, 1):
            try:
                self._take(step)
            except (UnsafePathError, OSError) as error:
                raise RefusedError(f"step {number}: {error}") from None
        written = {path for path, change in self._changes.items() if change.new}
        for clash in sorted({folder for path in written for folder in folders_above(path)} & written):
            raise RefusedError(f"'{clash}' would be both a file and a folder")
        return [change for change in self._changes.values() if change.old_hash or change.new]

    def _take(self, step: Step) -> None:
        kind = kind_of(step)
        if kind == "write":
            path = self._target(step["write"])
            earlier = self._changes[path].new if path in self._touched else None
            status = None if path in self._touched else status_of(self._root, path)
            mode = earlier.mode if earlier else stat.S_IMODE(status.st_mode) if status else None
            self._set(path, Content(content_of(step), mode))
        elif kind == "delete":
            self._set(self._existing(step["delete"]), None)
        elif kind == "move":
            source, target = self._existing(step["move"]), self._target(step["to"])
            if self._exists(target):
                raise UnsafePathError(
                    f"'{target}' exists, and a move never overwrites; delete it in an earlier step"
                )
            self._set(target, self._changes[source].new if source in self._touched else self._read(source))
            self._set(source, None)
        else:
            self._spend(len(str(step)))

    def _target(self, written: str) -> str:
        path = plain_path(written)
        if path in self._changes:
            return path
        if OWN_FOLDER in path.casefold().split("/"):
            raise UnsafePathError(f"'{path}' is in {OWN_FOLDER}/, which holds the layer's own files")
        # Even opening the database as a plain file would drop its locks.
        status, names = status_of(self._root, path), [self._database + suffix for suffix in _DATABASE_FILES]
        by_name = {each.casefold() for each in names} & {
            each.casefold() for each in [*folders_above(path), path]
        }
        files = [self._root / name for name in names if status and status.st_nlink > 1]
        if by_name or any(each.exists() and each.samefile(self._root / path) for each in files):
            raise UnsafePathError(f"'{path}' is part of the workspace's database; change that with SQL")
        above = [f"{self._root}/{each}" for each in ["", *folders_above(path)]]
        folder = next(filter(os.path.exists, reversed(above)))
        if not os.access(folder, os.W_OK | os.X_OK | os.R_OK):
            raise UnsafePathError(f"the folder of '{path}' is not writable")
        if os.stat(folder).st_dev != self._device:
            raise UnsafePathError(f"'{path}' is on another file system than the workspace")
        self._changes[path] = Change(path, hash_of(self._root, path), None)
        return path

    def _exists(self, path: str) -> bool:
        return bool(self._changes[path].new if path in self._touched else self._changes[path].old_hash)

    def _existing(self, written: str) -> str:
        if not self._exists(path := self._target(written)):
            raise UnsafePathError(f"there is no file '{path}'")
        return path

    def _read(self, path: str) -> Content:
        with open(f"{self._root}/{path}", "rb", buffering=0) as file:
            status = os.fstat(file.fileno())
            if status.st_size > self._room:
                raise too_large()
            data = file.read()
        if hashlib.sha256(data).hexdigest() != self._changes[path].old_hash:
            raise UnsafePathError(f"'{path}' is being changed by something else")
        return Content(data, stat.S_IMODE(status.st_mode), status.st_mtime_ns)

    def _set(self, path: str, content: Content | None) -> None:
        self._spend(len(content.data) if content else 0)
        self._changes[path] = self._changes[path]._replace(new=content)
        self._touched.add(path)

    def _spend(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            raise too_large()
