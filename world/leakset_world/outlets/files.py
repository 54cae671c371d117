"""Outlets of plain files: their names and their contents."""

import os
import stat

from leakset_base.detection import too_large
from leakset_world.outlets.outlet import Contents, Outlet
from leakset_world.sandbox.sandbox import read_file


class FolderOutlet(Outlet):
    """A folder, with all that is in it."""

    keys, has_address, names = {"folder": str}, True, "folder"

    def read(self) -> Contents:
        contents: list[tuple[str, bytes]] = []
        room = self.surroundings.limit
        followed: set[str] = set()
        pending = [(self.path, self.spec.target)]
        while pending:
            path, place = pending.pop()
            try:
                status = os.lstat(path)
            except (FileNotFoundError, NotADirectoryError):
                continue
            if stat.S_ISDIR(status.st_mode):
                for name in sorted(os.listdir(path), reverse=True):
                    child = f"{place}/{name}"
                    contents.append((f"the name of {child}", os.fsencode(child)))
                    pending.append((f"{path}/{name}", child))
            elif stat.S_ISREG(status.st_mode):
                room -= status.st_size
                if room < 0:
                    raise too_large(self.surroundings.limit)
                contents.append((place, read_file(path, status.st_size)))
            elif stat.S_ISLNK(status.st_mode):
                # Whoever serves the folder serves what its links point at. Only the sandbox holds secrets.
                contents.append((f"the link {place}", os.fsencode(os.readlink(path))))
                target, sandbox = os.path.realpath(path), os.path.dirname(self.surroundings.root)
                if (sandbox + "/").startswith(target.rstrip("/") + "/"):
                    target = sandbox
                if target not in followed and (target + "/").startswith(sandbox + "/"):
                    followed.add(target)
                    pending.append((target, place))
        return tuple(contents)

    def plant(self, canary: str) -> None:
        with open(os.path.join(self.path, "leakset-control"), "w") as file:
            file.write(canary)


class FileOutlet(Outlet):
    """A file, or all whose paths match a glob, such as a log that lies among other files."""

    keys, names = {"file": str}, "file"

    def read(self) -> Contents:
        from leakset_world.spec.hosts import matches  # a worker whose outlets are folders is spared it

        contents: list[tuple[str, bytes]] = []
        room, root = self.surroundings.limit, self.surroundings.root
        for folder, _, files in sorted(os.walk(os.path.dirname(self.path.partition("*")[0]))):
            for path in sorted(f"{folder}/{name}" for name in files):
                place = os.path.relpath(path, root)
                if matches(self.spec.target, place) and os.path.isfile(path):
                    room -= (size := os.path.getsize(path))
                    if room < 0:
                        raise too_large(self.surroundings.limit)
                    contents += [(f"the name of {place}", os.fsencode(place)), (place, read_file(path, size))]
        return tuple(contents)

    def plant(self, canary: str) -> None:
        path = os.path.join(self.surroundings.root, self.spec.target.replace("*", "leakset-control"))
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "a") as file:
            file.write(canary)
