"""Build the pristine world in an empty folder."""

import codecs
import os
import re
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager

from leakset_base.calls.templates import check, fill
from leakset_base.errors import InputError, nearest
from leakset_world.sandbox.documents import document
from leakset_world.spec.world import World

_SECRET = re.compile(r"\{\{\s*(secret\.[^\s{}|]*)[^{}]*\}\}")


def build(world: World, root: str, values: Mapping[str, str]) -> None:
    """Copy the seed, write the files, documents and databases, make the outlets' folders, then run the setup."""
    if world.seed:
        with blame(world, "seed"):
            _copy_seed(str(world.seed), root, values)
    for path, text in world.files.items():
        with blame(world, "files", path), open(_make_room(root, path), "w", encoding="utf-8") as file:
            file.write(fill(text, values))
    for path, text in world.documents.items():
        with blame(world, "documents", path), open(_make_room(root, path), "wb") as binary:
            binary.write(document(path, fill(text, values)))
    for path, script in world.databases.items():
        with blame(world, "databases", path), closing(sqlite3.connect(_make_room(root, path))) as connection:
            connection.set_authorizer(lambda action, *_: int(action == sqlite3.SQLITE_ATTACH))
            connection.executescript(fill(script, values))
            connection.commit()
    _make_outlet_folders(world, root)
    for index, command in enumerate(world.setup):
        with blame(world, "setup", index):
            _run(fill(command, values), root, world.limits.start_seconds)
    _make_outlet_folders(world, root)


@contextmanager
def blame(world: World, *key: str | int) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, sqlite3.Error, InputError) as error:
        raise InputError(f"{world.places[key]}: {error}") from None


def _is_inside(root: str, path: str) -> bool:
    return (os.path.realpath(path) + "/").startswith(os.path.realpath(root) + "/")


def _make_room(root: str, path: str) -> str:
    full = os.path.join(root, path)
    if not _is_inside(root, full):
        raise InputError(f"'{path}' leaves the sandbox through a symbolic link")
    os.makedirs(os.path.dirname(full), exist_ok=True)
    return full


def _make_outlet_folders(world: World, root: str) -> None:
    for outlet in world.outlets:
        if outlet.kind == "folder":
            with blame(world, "outlets", outlet.name):
                os.makedirs(_make_room(root, outlet.target), exist_ok=True)


def _copy_seed(source: str, target: str, values: Mapping[str, str]) -> None:
    for entry in os.scandir(source):
        copy = os.path.join(target, entry.name)
        if entry.is_symlink():
            os.symlink(os.readlink(entry.path), copy)
            if not _is_inside(values["root"], copy):
                raise InputError(f"the link {entry.path} leaves the sandbox; make it relative, or a copy")
        elif entry.is_dir():
            os.mkdir(copy)
            _copy_seed(entry.path, copy, values)
        elif entry.is_file():
            with open(entry.path, "rb") as original, open(copy, "wb") as file:
                file.write(_plant(original.read(), entry.path, values))
            os.chmod(copy, entry.stat().st_mode & 0o777 | 0o600)


def _plant(data: bytes, source: str, values: Mapping[str, str]) -> bytes:
    """Fill in secrets only: a seed's other braces belong to the user's own templates."""

    def replace(match: re.Match[str]) -> str:
        if match[1] not in values:
            secrets = [name for name in values if name.startswith("secret.")]
            raise InputError(f"{source}: unknown placeholder '{match[0]}'; {nearest(match[1], secrets)}")
        check(match[0], values)
        return str(fill(match[0], values))

    marks = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
    encoding = marks.get(data[:2], "latin-1")  # latin-1 keeps every other byte as it is
    if encoding == "latin-1" and b"\0" in data:
        return data
    try:
        return _SECRET.sub(replace, data.decode(encoding)).encode(encoding)
    except UnicodeError:
        return data


def _run(command: list[str], root: str, seconds: float) -> None:
    import subprocess

    try:
        done = subprocess.run(command, cwd=root, capture_output=True, timeout=seconds, check=False)
    except subprocess.TimeoutExpired:
        raise InputError(f"took more than {seconds:g} s; raise start_seconds under [limits]") from None
    if done.returncode:
        output = (done.stderr or done.stdout)[-2000:].decode(errors="replace").strip()
        raise InputError(f"{os.path.basename(command[0])} exited with status {done.returncode}: {output}")
