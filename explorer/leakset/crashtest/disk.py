"""A model of a disk that loses power: only what was synced is sure to be there.

Syncing a file keeps its bytes, and not its name. Syncing a folder keeps its names. Every other
change survives or not, whatever became of those before it, and a write may survive in part.

A write can be torn into sectors, and gaps read as zeros. A rename is atomic within a folder; across folders the
file can end up under both names or neither. Permissions and times are not modelled.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import NamedTuple

from leakset.crashtest.tracing import OPENING, Syscall, decoded
from leakset.crashtest.tree import Tree
from leakset_base.errors import CannotCheckError

SECTOR = 512
_ATTRIBUTES = ("chmod", "fchmod", "fchmodat", "chown", "fchown", "fchownat", "utimensat")

Survives = Callable[[], bool]
"""Says whether the next unsynced change survives."""


class _Write(NamedTuple):
    offset: int
    data: bytes | None
    """None sets the file's size to `offset`."""


@dataclass
class _File:
    synced: bytes = b""
    unsynced: list[_Write] = field(default_factory=list)

    def content(self, survives: Survives, tear: Random | None = None) -> bytes:
        content = bytearray(self.synced)
        for offset, data in self.unsynced:
            if not survives():
                continue
            end = offset + len(data or b"")
            content += bytes(max(0, end - len(content)))
            if data is None:
                del content[end:]
            elif tear and tear.random() < 0.3:
                for sector in range(offset - offset % SECTOR, end, SECTOR):
                    if tear.random() < 0.5:
                        first, last = max(sector, offset), min(sector + SECTOR, end)
                        content[first:last] = data[first - offset : last - offset]
            else:
                content[offset:end] = data
        return bytes(content)


@dataclass
class _Folder:
    synced: dict[str, "_File | _Folder"] = field(default_factory=dict)
    unsynced: list[dict[str, "_File | _Folder | None"]] = field(default_factory=list)
    """Each item is one atomic change of names."""

    def entries(self, survives: Survives) -> dict[str, "_File | _Folder"]:
        entries: dict[str, _File | _Folder | None] = {**self.synced}
        for change in self.unsynced:
            if survives():
                entries |= change
        return {name: node for name, node in entries.items() if node}


def _always() -> bool:
    return True


def is_shared_memory(path: str) -> bool:
    """SQLite writes these through a mapping, which no trace shows, and rebuilds them after a restart."""
    return path.endswith("-shm")


class Disk:
    """The folder `root`, which holds `tree` safely, as the calls of a trace change it."""

    def __init__(self, root: Path, tree: Tree) -> None:
        self._root, self._top = root, _Folder()
        self._open: dict[str, tuple[_File | _Folder, int]] = {}
        for path, data in tree.items():
            folder, name = self._place(f"{root}/{path}")
            folder.synced[name] = _Folder() if data is None else _File(data)

    def _place(self, path: str) -> tuple[_Folder, str]:
        *above, name = Path(path).relative_to(self._root).parts
        folder = self._top
        for part in above:
            inner = folder.entries(_always)[part]
            assert isinstance(inner, _Folder)
            folder = inner
        return folder, name

    def take(self, call: Syscall) -> None:
        is_inside = any(path.startswith(f"{self._root}/") for path in call.paths)
        if not is_inside or call.result is None or call.result < 0 or call.name in _ATTRIBUTES:
            return
        if is_shared_memory(call.paths[0]):
            return
        if call.name in ("write", "pwrite64", "ftruncate", "fsync", "fdatasync"):
            self._change_content(call, call.result)
            return
        folder, name = self._place(call.paths[0])
        if call.name in OPENING:
            if not (node := folder.entries(_always).get(name)):
                folder.unsynced.append({name: (node := _File())})
            if isinstance(node, _File) and "O_TRUNC" in "".join(call.args):
                node.unsynced.append(_Write(0, None))
            self._open[str(call.result)] = node, 0
        elif call.name in ("mkdir", "mkdirat"):
            folder.unsynced.append({name: _Folder()})
        elif call.name in ("unlink", "unlinkat", "rmdir"):
            folder.unsynced.append({name: None})
        elif call.name.startswith("rename"):
            node, (target, new_name) = folder.entries(_always)[name], self._place(call.paths[1])
            if target is folder:
                folder.unsynced.append({name: None, new_name: node})
            else:
                target.unsynced.append({new_name: node})
                folder.unsynced.append({name: None})
        else:
            raise CannotCheckError(f"the power-loss model does not know the system call {call.name}")

    def _change_content(self, call: Syscall, size: int) -> None:
        descriptor = call.args[0].partition("<")[0]
        node, position = self._open[descriptor]
        if isinstance(node, _Folder):
            node.synced, node.unsynced = node.entries(_always), []
        elif call.name.endswith("sync"):
            node.synced, node.unsynced = node.content(_always), []
        elif call.name == "ftruncate":
            node.unsynced.append(_Write(int(call.args[1]), None))
        elif call.name == "pwrite64":
            node.unsynced.append(_Write(int(call.args[3]), decoded(call.args[1])[:size]))
        else:
            node.unsynced.append(_Write(position, decoded(call.args[1])[:size]))
            self._open[descriptor] = node, position + size

    def visible(self) -> Tree:
        """What a process sees while the power is on."""
        return _tree(self._top, lambda: _always, None)

    def after_power_loss(self, random: Random) -> Tree:
        """Each file and folder has odds of its own, so that one often keeps all while another loses all."""

        def draw_odds() -> Survives:
            odds = random.choice((0, 0, 0.5, 0.9, 1, 1))
            return lambda: random.random() < odds

        return _tree(self._top, draw_odds, random if random.random() < 0.4 else None)


def _tree(folder: _Folder, draw_odds: Callable[[], Survives], tear: Random | None) -> Tree:
    tree: Tree = {}
    for name, node in sorted(folder.entries(draw_odds()).items()):
        if isinstance(node, _File):
            tree[name] = node.content(draw_odds(), tear)
        else:
            tree[name] = None
            tree |= {f"{name}/{path}": data for path, data in _tree(node, draw_odds, tear).items()}
    return tree
