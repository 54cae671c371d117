"""Write a file of the user's: all that it had but its text stays, and what was made by hand is never replaced."""

import hashlib
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from leakset_base.errors import InputError
from leakset_base.text import to_bytes


def seal(command: str, body: str) -> str:
    """A sentence for a comment, by which the command knows its output as long as nobody has edited it."""
    checksum = hashlib.sha256(to_bytes(body)).hexdigest()[:12]
    return f"Written by '{command}', which overwrites it only while it is unedited ({checksum})."


def _is_sealed(command: str, text: str) -> bool:
    """TOML has the seal in its first line, and Markdown in its last."""
    first, _, below = text.partition("\n")
    above, _, last = text.rpartition("<!-- ")
    return first == f"# {seal(command, below)}" or last == f"{seal(command, above)} -->\n"


def check_output(path: Path, command: str, mark: str | None = None) -> None:
    """Refuse a file that the command did not write. It knows its own by their seal, or by the pattern `mark`."""
    try:
        text = path.read_text("utf-8", "replace") if path.is_file() else ""
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if text and not (re.match(mark, text) if mark else _is_sealed(command, text)):
        problem = f"exists, and is not as '{command}' wrote it, so it is not overwritten"
        raise InputError(f"{path}: {problem}; remove it, or give another --out")


def write_output(path: Path, text: str, command: str, mark: str | None = None) -> None:
    check_output(path, command, mark)
    write_text(path, text)


def write_text(path: Path, text: str, new_mode: int = 0o666) -> None:
    """The file keeps its mode, its owner and its links. `new_mode` is for one that is not there."""
    data = to_bytes(text)
    try:
        if path.exists() and not path.is_file():  # such as /dev/stdout
            path.write_bytes(data)
            return
        target = Path(os.path.realpath(path))
        if os.path.lexists(target):
            os.close(os.open(target, os.O_WRONLY))  # a rename would pass over a file that is read-only
        target.parent.mkdir(parents=True, exist_ok=True)
        _replace(target, data, new_mode)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None


def _replace(target: Path, data: bytes, new_mode: int) -> None:
    """In one step, so that a failed write loses nothing. In place only if no draft can pass for the file."""
    is_new, draft = not target.exists(), target.with_name(f".leakset-{os.urandom(8).hex()}")
    try:
        with open(
            draft, "xb", opener=lambda name, flags: os.open(name, flags, new_mode if is_new else 0o600)
        ) as file:
            can_pass = is_new or (target.stat().st_nlink == 1 and copy_access(target, draft))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if can_pass:
            draft.replace(target)
            return
    finally:
        draft.unlink(missing_ok=True)
    target.write_bytes(data)


def copy_access(source: str | Path, draft: str | Path) -> bool:
    """Give a draft the owner, the mode and the access list of a file. False if it cannot have that owner."""
    status = os.stat(source)
    try:
        os.chown(draft, -1, status.st_gid)
        os.chown(draft, status.st_uid, -1)
    except OSError:
        return False
    if hasattr(os, "removexattr"):
        with suppress(OSError):
            os.removexattr(draft, "system.posix_acl_access")  # the folder's, which the file need not have
    shutil.copystat(source, draft)
    return True
