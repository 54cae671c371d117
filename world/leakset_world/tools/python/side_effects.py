"""What Python tools do besides returning, told to the worker from any process that they fork."""

import json
import os
from typing import Literal

from leakset_base.processes import GrowingFile

Kind = Literal["sent", "removed", "network", "write", "sender", "warning"]
"""A call to a tool that is an outlet; a file about to go; the topic of something that no outlet watches; or a warning."""


class SideEffects:
    def __init__(self, path: str) -> None:
        self._descriptor = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
        self._file = GrowingFile(self._descriptor)
        self._unfinished, self._is_used = b"", False
        self.has_news = False
        """Whether this very process has told something that is not yet taken."""

    def tell(self, kind: Kind, *details: str) -> None:
        self.has_news = True
        os.write(self._descriptor, json.dumps([kind, *details]).encode() + b"\n")

    def take(self) -> list[list[str]]:
        self.has_news = False
        if not (news := self._file.news()):
            return []
        *lines, self._unfinished = (self._unfinished + news).split(b"\n")
        self._is_used = True
        return list(map(json.loads, lines))

    def clear(self) -> None:
        """For when no tool is running."""
        if self._is_used:
            os.ftruncate(self._descriptor, 0)
            self._file, self._unfinished, self._is_used = GrowingFile(self._descriptor), b"", False
