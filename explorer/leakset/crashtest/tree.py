"""A folder's contents as a value."""

import hashlib
import os
from pathlib import Path

Tree = dict[str, bytes | None]
"""Relative paths with their bytes, or None for a folder. A folder comes before what it holds."""

# Salts and times make these differ in every run.
_SQLITE_FILES = (".db", "-wal", "-shm", "-journal")


def read_tree(folder: str | Path, leave_out: tuple[str, ...] = ()) -> Tree:
    """`leave_out` holds the beginnings of names at the top."""
    tree: Tree = {}
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith(leave_out):
                continue
            if entry.is_dir():
                tree[entry.name] = None
                tree |= {f"{entry.name}/{path}": data for path, data in read_tree(entry.path).items()}
            else:
                with open(entry.path, "rb", buffering=0) as file:
                    tree[entry.name] = file.read()
    return tree


def write_tree(folder: Path, tree: Tree) -> None:
    folder.mkdir()
    for path, data in tree.items():
        if data is None:
            os.mkdir(f"{folder}/{path}")
        else:
            with open(f"{folder}/{path}", "wb") as file:
                file.write(data)


def fingerprint(tree: Tree) -> bytes:
    """SQLite's files count by size alone, so two states that differ here differ in earnest."""
    summary = hashlib.sha256()
    for path, data in sorted(tree.items()):
        content = b"" if data is None or path.endswith(_SQLITE_FILES) else data
        summary.update(f"{path}\0{len(data or b'')}\0".encode() + content)
    return summary.digest()[:12]
