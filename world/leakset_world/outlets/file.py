"""A file, or all whose paths match a glob, such as a log that lies among other files."""

import os
from collections.abc import Collection

from leakset_base.detection import too_large
from leakset_world.outlets.outlet import Contents, Outlet
from leakset_world.sandbox.sandbox import read_file
from leakset_world.spec.hosts import matches


class FileOutlet(Outlet):
    keys, names = {"file": str}, "file"

    def may_be_among(self, changes: Collection[str]) -> bool:
        return True

    def read(self) -> Contents:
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
