"""Carry a world's files to another machine."""

import os
import shutil
from pathlib import Path
from typing import NamedTuple

from leakset_world.spec.files import world_files
from leakset_world.spec.world import SourceSpec, World


class Bundle(NamedTuple):
    folders: list[Path]
    files: dict[Path, tuple[int, bytes]]
    links: dict[Path, str]


def pack(world: World) -> Bundle:
    paths = [*world_files(world), *([world.seed] if world.seed else [])]
    links = {path: os.readlink(path) for path in paths if path.is_symlink() and world.seed in path.parents}
    return Bundle(
        [path for path in paths if path.is_dir() and path not in links],
        {
            path: (path.stat().st_mode & 0o777, path.read_bytes())
            for path in paths
            if path.is_file() and path not in links
        },
        links,
    )


def unpack(bundle: Bundle, world: World, folder: str) -> World:
    """Lay the files out below `folder` as they lay below the root, and point the world at them."""

    def moved(path: Path) -> Path:
        return Path(folder, *path.parts[1:])

    def word(text: str) -> str:
        return str(moved(Path(text))) if Path(text) in bundle.files else text

    def line(program: str, *args: str) -> tuple[str, ...]:
        """A program that was not shipped, and is not in the same place here, is looked for on PATH."""
        here = word(program) if os.path.exists(word(program)) else shutil.which(os.path.basename(program))
        return (here or program, *map(word, args))

    def source(spec: SourceSpec) -> SourceSpec:
        declared = {"declared": moved(spec.options["declared"])} if "declared" in spec.options else {}
        return spec._replace(
            command=spec.command and line(*spec.command),
            file=spec.file and moved(spec.file),
            options={**spec.options, **declared},
        )

    for path in [*bundle.folders, *(each.parent for each in [*bundle.files, *bundle.links])]:
        moved(path).mkdir(parents=True, exist_ok=True)
    for path, (mode, data) in bundle.files.items():
        moved(path).write_bytes(data)
        moved(path).chmod(mode)
    for path, target in bundle.links.items():
        moved(path).symlink_to(target)
    return world._replace(
        path=moved(world.path),
        seed=world.seed and moved(world.seed),
        setup=tuple(line(*each) for each in world.setup),
        sources=tuple(map(source, world.sources)),
    )
