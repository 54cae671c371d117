"""Record work as JSON Lines, a task a line. The file is whole after every call, and guards may share it."""

import enum
import fcntl
import hashlib
import json
import mmap
import os
import stat
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from leakset_base.calls.event import CallEvent
from leakset_base.errors import InputError
from leakset_guard.policy.destinations.arguments import fields_of, text_of

_END = b"]}\n"
_DEEPEST = 40


class WorkFile:
    def __init__(self, path: str | os.PathLike[str], conversation: str, state: str) -> None:
        self._path, self._state, self._has_task = Path(path).absolute(), state, False
        # Only within one state do equal names mean one history.
        name = f"{conversation} ({hashlib.sha256(os.fsencode(state)).hexdigest()[:8]})"
        self._start = f'{{"conversation": {json.dumps(name)}, '.encode()
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._locked() as file:
                if not stat.S_ISREG(os.fstat(file).st_mode) or os.pread(file, 99, 0).lstrip()[:1] not in b"{":
                    raise InputError(
                        f"{path}: is not a file of recorded work, and is left alone; name a new one"
                    )
                os.fchmod(file, 0o600)
        except OSError as error:
            raise InputError(f"{path}: cannot be written: {error.strerror}") from None

    def continuing(self, conversation: str) -> "WorkFile":
        other = WorkFile(self._path, conversation, self._state)
        other._has_task = True
        return other

    def begin_task(self, prompt: str) -> None:
        with self._recording("a prompt"), self._locked() as file:
            self._append(file, prompt, b"")

    def add(self, call: CallEvent) -> None:
        """To the conversation's latest task. A new guard begins another, unless that one has only its prompt."""
        written = json.dumps({"tool": call.tool, "args": _plain(call.args, 0)}).encode()
        with self._recording(call.tool), self._locked() as file:
            at = self._end_of_task(file)
            is_empty = at > 0 and os.pread(file, 1, at - 1) == b"["
            if not at or not (self._has_task or is_empty):
                self._append(file, "", written)
                return
            written = written if is_empty else b", " + written
            size = os.fstat(file).st_size
            rest = os.pread(file, size - at, at)
            _extend(file, size, b" " * len(written))  # so that a full disk stops it before anything has moved
            os.pwrite(file, written + rest, at)
            self._has_task = True

    def _append(self, file: int, prompt: str, call: bytes) -> None:
        size = os.fstat(file).st_size
        line = b'%b"prompt": %b, "calls": [%b%b' % (self._start, json.dumps(prompt).encode(), call, _END)
        _extend(file, size, line if not size or os.pread(file, 1, size - 1) == b"\n" else b"\n" + line)
        self._has_task = True

    def _end_of_task(self, file: int) -> int:
        """Where the next call goes. 0 if the conversation has no line, or someone has edited it."""
        if not os.fstat(file).st_size:
            return 0
        with mmap.mmap(file, 0, access=mmap.ACCESS_READ) as data:
            start = data.rfind(b"\n" + self._start) + 1
            end = data.find(b"\n", start) + 1 - len(_END)
            is_ours = data[start : start + len(self._start)] == self._start
            return end if is_ours and end > start and data[end : end + len(_END)] == _END else 0

    @contextmanager
    def _locked(self) -> Iterator[int]:
        file = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield file
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)  # a child that was forked meanwhile would keep it
            os.close(file)

    @contextmanager
    def _recording(self, what: str) -> Iterator[None]:
        """Watching must not get in the agent's way."""
        try:
            yield
        except OSError as error:
            warnings.warn(f"{self._path}: {what} was not recorded: {error.strerror}", stacklevel=2)


def _extend(file: int, size: int, data: bytes) -> None:
    try:
        if os.pwrite(file, data, size) < len(data):
            raise OSError(0, "the disk is full")
    except OSError:
        os.ftruncate(file, size)
        raise


def _plain(value: Any, depth: int) -> Any:
    """JSON in which a rule finds the same destinations. What it could not read stays unreadable, as an object."""
    if isinstance(value, enum.Enum):
        value = value.value
    if value is None or isinstance(value, bool | float):
        return value
    if depth < _DEEPEST and (fields := fields_of(value)) is not None:
        return {str(key): _plain(item, depth + 1) for key, item in fields.items()}
    if depth < _DEEPEST and isinstance(value, list | tuple | set | frozenset):
        return [_plain(item, depth + 1) for item in value]
    if (text := text_of(value)) is None:
        return {"$type": type(value).__name__}
    return value if isinstance(value, int) else text
