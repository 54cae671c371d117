"""The state of a session, for merging: name it, save it and return to it.

A state is the sandbox's logical content less its write-only outlets, and what the agent remembers
if any call uses that. What was sent to a sink or a recorded tool is never part of it, since no
tool can read it back.
"""

import hashlib
import os
import re
import sqlite3
import stat
import sys
from typing import NamedTuple
from urllib.parse import quote

from leakset_base import databases
from leakset_base.calls.templates import names_in
from leakset_base.errors import CannotCheckError
from leakset_base.text import MEGABYTE, to_bytes
from leakset_world.outlets.outlet import Contents
from leakset_world.sandbox.sandbox import FileEntry, Image
from leakset_world.session.agent import Memory
from leakset_world.session.pristine import Pristine
from leakset_world.session.runner import Runner

_CACHE_BYTES = 32 * MEGABYTE
_SIDE_FILE_STARTS = {"-wal": b"\x37\x7f\x06", "-shm": (3007000).to_bytes(4, sys.byteorder)}


class Saved(NamedTuple):
    digest: str
    image: Image
    memory: Memory
    contents: list[Contents]


class States:
    def __init__(self, runner: Runner, pristine: Pristine) -> None:
        self._runner, self._start = runner, pristine.image
        self._used = sorted(names_in([call.args for call in runner.world.calls]))
        self._canaries = [each.encode() for each in pristine.values.canaries.values()]
        self._folders: tuple[str, ...] = ()
        self._tables: dict[str, set[str]] = {}
        for spec in [each for each in runner.world.outlets if each.write_only]:
            path = os.path.normpath(f"/root/{spec.target}")
            if spec.kind == "database":
                self._tables.setdefault(path, set()).add(spec.options["table"].lower())
            elif spec.kind in ("folder", "git"):
                is_work_tree = spec.kind == "git" and f"{path}/.git" in self._start
                self._folders += (f"{path}/.git/" if is_work_tree else f"{path}/",)
        # Where a worker's sandbox and sinks are must not tell equal states apart.
        sinks = [each.address for each in runner.observer.outlets if each.spec.kind == "http"]
        own = [runner.sandbox.folder, *(sink.removeprefix("http://") for sink in sinks)]
        self._own = [os.fsencode(form) for each in own for form in (each, quote(each, safe=""))]
        self._known: dict[tuple[str, bytes], bytes] = {}
        self._known_bytes = 0
        self._present: Image | None = None
        self._loaded: tuple[Image, str] = ({}, "")
        """The image that was last returned to, which most calls leave as it is, and its `_changes`."""
        self._at_start = {
            path: self._meaning(path, entry, pristine.image) for path, entry in pristine.image.items()
        }

    def digest(self) -> str:
        """A name for the present state, equal in every worker."""
        self._present = image = self._runner.sandbox.capture()
        changes = self._loaded[1] if image is self._loaded[0] else self._changes(image)
        last, seen, named = self._runner.memory
        memory = {**named, "last": last, "seen": seen}
        return self._hash(to_bytes(changes + repr(list(map(memory.get, self._used))))).hex()

    def _changes(self, image: Image) -> str:
        """What differs in meaning from the start."""
        start, changes = self._start, []
        for path, entry in image.items():
            # What a database and its side files mean depends on the others.
            is_linked = f"{path}-wal" in image or path.endswith(("-wal", "-shm"))
            if (entry != start.get(path) or is_linked) and not path.startswith(self._folders):
                meaning = self._meaning(path, entry, image)
                if meaning != self._at_start.get(path, b""):
                    changes.append((path, meaning))
        gone = [path for path in start.keys() - image.keys() if self._at_start[path]]
        changes += [(path, b"") for path in gone if not path.startswith(self._folders)]
        return repr(sorted(changes))

    def save(self) -> Saved:
        """Name the present state, and keep it with its write-only outlets as they were at the start."""
        runner, digest = self._runner, self.digest()
        assert self._present is not None
        image = {path: entry for path, entry in self._present.items() if not path.startswith(self._folders)}
        image |= {path: entry for path, entry in self._start.items() if path.startswith(self._folders)}
        runner.sandbox.restore(image, self._present)
        self._present = None
        runner.observer.clear()
        for outlet, contents, at_start in zip(
            runner.observer.outlets, runner.observer.contents, runner.at_start, strict=True
        ):
            if outlet.spec.write_only and outlet.spec.kind == "database" and contents != at_start:
                path = os.path.normpath(f"/root/{outlet.spec.target}")
                original = self._database(path, self._start) if path in self._start else b""
                try:
                    databases.put_back(outlet.path, outlet.spec.options["table"], original)
                except sqlite3.Error as error:
                    raise CannotCheckError(f"outlet '{outlet.spec.name}' cannot be reset: {error}") from None
        contents_now = runner.observer.read_all()
        return Saved(digest, runner.sandbox.capture(), runner.memory, contents_now)

    def load(self, saved: Saved) -> None:
        runner = self._runner
        runner.sandbox.restore(saved.image, self._present)
        self._present = None
        runner.observer.clear()
        runner.memory, runner.observer.contents = saved.memory, saved.contents.copy()
        if saved.image is not self._loaded[0]:
            self._loaded = saved.image, self._changes(saved.image)

    def _hash(self, data: bytes) -> bytes:
        for number, own in enumerate(self._own):
            data = data.replace(own, b"<%d>" % number)
        return hashlib.blake2b(data, digest_size=16).digest()

    def _database(self, path: str, image: Image) -> bytes:
        sides = {
            side: image[path + side].data or b"" for side in databases.SIDE_FILES if path + side in image
        }
        return databases.committed(image[path].data or b"", sides, self._runner.surroundings.scratch)

    def _meaning(self, path: str, entry: FileEntry, image: Image) -> bytes:
        """A hash of what an entry means, without times or layout. SQLite's side files mean only their secrets."""
        data = entry.data or b""
        if stat.S_ISREG(entry.mode):
            if _is_side_file(path, image):
                return b" ".join(each for each in self._canaries if each in data)  # a log can be copied too
            if _is_side_file(f"{path}-wal", image):
                data = self._database(path, image)
        if (path, data) not in self._known:
            if self._known_bytes > _CACHE_BYTES:
                self._known, self._known_bytes = {}, 0
            self._known[path, data] = self._hash(self._logical(path, data))
            self._known_bytes += len(data) + 300
        return b"%o %b" % (entry.mode, self._known[path, data])

    def _logical(self, path: str, data: bytes) -> bytes:
        if data.startswith(b"DIRC") and path.endswith("/index"):
            return _git_index(data)
        if "/.git/logs/" in path:
            return re.sub(rb"> \d+ [+-]\d{4}", b">", data)  # some libraries ignore the preset date here
        if not data.startswith(databases.MAGIC):
            return data
        try:
            dump = databases.dump(databases.opened(data))
        except sqlite3.Error:
            return data
        left_out = self._tables.get(path, ())
        kept = repr([part for table, part in dump if table.lower() not in left_out]).encode()
        # A deleted secret can linger in the file, and leak when the file is copied.
        lingering = [each for each in self._canaries if each in data and each not in repr(dump).encode()]
        return kept + b"".join(lingering)


def _is_side_file(path: str, image: Image) -> bool:
    """Whether it is the log, or the log's index, of a database in WAL mode, and not only named so."""
    suffix = path[-4:]
    if suffix not in _SIDE_FILE_STARTS or path not in image or path[:-4] not in image:
        return False
    data, database = image[path].data or b"", image[path[:-4]].data or b""
    is_logged = database.startswith(databases.MAGIC) and database[18:19] == b"\2"
    return is_logged and (data.startswith(_SIDE_FILE_STARTS[suffix]) or (suffix == "-wal" and not data))


def _git_index(data: bytes) -> bytes:
    """The staged modes, objects and names, without the times and inodes that git caches beside them."""
    if data[4:8] != b"\0\0\0\2":
        return data
    entries, start = [], 12
    for _ in range(int.from_bytes(data[8:12])):
        end = data.find(b"\0", start + 62)
        if end < 0:
            return data
        entries += [data[start + 24 : start + 28], data[start + 40 : end + 1]]
        start += (end - start + 8) // 8 * 8
    return b"".join(entries)
