"""Open the files that hold other things: zip, tar and SQLite. Each works as a decoder does."""

import io
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress

from leakset_world import databases
from leakset_world.decoders import Decoder, inflate
from leakset_world.errors import CannotCheckError


def _zip(data: bytes, room: int) -> Iterator[bytes]:
    # Each member's own header is read, not the index at the end, so a cut or embedded archive opens too.
    for match in re.finditer(rb"PK\x03\x04.\0(..)(.)\0.{8}(....).{4}(..)(..)", data, re.DOTALL):
        flags, method, size, name_size, extra_size = (int.from_bytes(n, "little") for n in match.groups())
        name = data[match.end() : match.end() + name_size]
        start = match.end() + name_size + extra_size
        yield name
        if flags & 1:
            raise CannotCheckError(f"the zip member {name[:80]!r} is encrypted")
        if method == 8:
            yield inflate(data, start, room)
        elif method == 0:
            yield data[start : start + size]
        elif method != 12:  # the bzip2 decoder finds those by itself
            yield _rare_zip_member(data, name, room)


def _rare_zip_member(data: bytes, name: bytes, room: int) -> bytes:
    import zipfile

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive, archive.open(name.decode()) as member:
            return member.read(room + 1)
    except Exception as error:  # zipfile passes on the errors of each codec
        raise CannotCheckError(f"the zip member {name[:80]!r} cannot be opened: {error}") from None


def _tar(data: bytes, room: int) -> Iterator[bytes]:
    start = data.find(b"ustar", 257) - 257
    if start < 0:
        return
    import tarfile

    # What a damaged archive holds is still searched as plain data.
    with (
        suppress(tarfile.TarError, ValueError, OverflowError),
        tarfile.open(fileobj=io.BytesIO(data[start:]), mode="r:") as archive,
    ):
        for member in archive:
            yield f"{member.name} {member.linkname}".encode(errors="replace")
            if member.isfile() and (content := archive.extractfile(member)):
                yield content.read(room + 1)


def _sqlite(data: bytes, room: int) -> Iterator[bytes]:
    start = data.find(databases.MAGIC)
    if start < 0:
        return
    # Cells are read through SQLite because a long one is split over pages.
    with suppress(sqlite3.Error), closing(databases.from_bytes(data[start:])) as connection:
        for table in databases.tables(connection):
            with suppress(sqlite3.Error):
                for _, cell in databases.cells(connection, table):
                    yield cell


CONTAINERS: dict[str, Decoder] = {"zip": _zip, "tar": _tar, "sqlite": _sqlite}
