"""The process of the client that has started this one as its MCP server."""

import hashlib
import os
import stat
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from leakset_base.text import printable

_SHELLS = {"sh", "ash", "bash", "dash", "fish", "ksh", "zsh"}


@dataclass(frozen=True)
class ClientProcess:
    pid: int
    name: str
    """Its program, and a mark that no earlier or later process has."""
    argv: tuple[str, ...] = field(repr=False)
    variables: Mapping[str, str] = field(repr=False)
    """Those with which it was started."""


def client_process() -> ClientProcess | None:
    """None if it cannot be seen: outside Linux, from a container, past `sudo`, or with no pipe as stdin."""
    with suppress(OSError):
        pid = os.getppid()
        while is_pipe(ours := os.fstat(0)) and (folder := Path(f"/proc/{pid}")).stat().st_uid == os.getuid():
            head, _, tail = os.fsdecode((folder / "stat").read_bytes()).rpartition(")")
            program, fields, argv = head.partition("(")[2], tail.split(), _words(folder / "cmdline")
            if not _is_wrapper((folder / "fd/0").stat(), ours, program, argv):
                boot, started = Path("/proc/sys/kernel/random/boot_id").read_text(), fields[19]
                mark = hashlib.sha256(f"{boot} {started} {pid}".encode()).hexdigest()[:8]
                variables = dict(each.partition("=")[::2] for each in _words(folder / "environ"))
                return ClientProcess(pid, f"{printable(program)}-{mark}", argv, variables)
            pid = int(fields[1])
    return None


def _is_wrapper(theirs: os.stat_result, ours: os.stat_result, program: str, argv: tuple[str, ...]) -> bool:
    """It hands on its own stdin, as `uvx` and `npx` do, or copies it, as a shell's pipeline or a logger does."""
    has_our_arguments = bool(sys.argv[1:]) and " ".join(sys.argv[1:]) in " ".join(argv)
    return os.path.samestat(theirs, ours) or (is_pipe(theirs) and (program in _SHELLS or has_our_arguments))


def is_pipe(status: os.stat_result) -> bool:
    return stat.S_ISFIFO(status.st_mode) or stat.S_ISSOCK(status.st_mode)


def _words(file: Path) -> tuple[str, ...]:
    return tuple(filter(None, os.fsdecode(file.read_bytes()).split("\0")))
