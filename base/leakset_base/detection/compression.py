"""Decoders for compressed streams."""

import re
import sys
import zlib as _zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from leakset_base.detection.decoder import Unopened, is_text
from leakset_base.detection.matching import SHORTEST


class Unpacked(NamedTuple):
    output: bytes
    ending: Literal["whole", "cut", "broken", "too large"]


def _expand(stream: Any, error: type[Exception], data: bytes, start: int, room: int) -> Unpacked:
    """All that a decompressor gives before its stream ends, is cut short or turns to garbage."""
    output = bytearray()
    try:
        while start < len(data) and not stream.eof and len(output) <= room:
            # Output is lost with the piece that holds an error, so pieces start small.
            size = 16 if len(output) < 4096 else 1024
            output += stream.decompress(data[start : start + size], room + 1 - len(output))
            start += size
    except (error, EOFError):
        return Unpacked(bytes(output), "broken")
    return Unpacked(bytes(output), "too large" if len(output) > room else "whole" if stream.eof else "cut")


def inflate(data: bytes, start: int, room: int) -> Unpacked:
    """Read a bare deflate stream, so that a damaged checksum after it hides nothing."""
    return _expand(_zlib.decompressobj(-15), _zlib.error, data, start, room)


def _gunzip(data: bytes, start: int, room: int) -> Unpacked:
    flags, start = data[start + 3], start + 10
    if flags & 4:
        start += 2 + int.from_bytes(data[start : start + 2], "little")
    for text_field in (8, 16):
        if flags & text_field:
            start = data.find(b"\0", start) + 1
    return inflate(data, start + (flags & 2), room)


def _bunzip(data: bytes, start: int, room: int) -> Unpacked:
    import bz2

    return _expand(bz2.BZ2Decompressor(), OSError, data, start, room)


def _unxz(data: bytes, start: int, room: int) -> Unpacked:
    import lzma

    return _expand(lzma.LZMADecompressor(), lzma.LZMAError, data, start, room)


def _unzstd(data: bytes, start: int, room: int) -> Unpacked:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    return _expand(zstd.ZstdDecompressor(), zstd.ZstdError, data, start, room)


class _Brotli:
    """Brotli's decompressor, made to work as those of the standard library do."""

    def __init__(self, module: Any) -> None:
        self._module, self._stream, self._fed, self.eof = module, module.Decompressor(), bytearray(), False

    def decompress(self, piece: bytes, most: int) -> bytes:
        with suppress(self._module.error):
            return self._feed(piece, most)
        # Bytes after the end count as an error too, so look for an end in this piece, byte by byte.
        self._stream, output = self._module.Decompressor(), b""
        self._feed(bytes(self._fed), sys.maxsize)
        for place in range(len(piece)):
            if not self.eof and len(output) < most:
                output += self._feed(piece[place : place + 1], most - len(output))
        return output

    def _feed(self, piece: bytes, most: int) -> bytes:
        limit = min(most, 1 << 20)
        output = bytearray(more := self._stream.process(piece, output_buffer_limit=limit))
        while more and len(output) < most and not self._stream.is_finished():
            output += (more := self._stream.process(b"", output_buffer_limit=limit))
        self._fed += piece
        self.eof = self._stream.is_finished()
        return bytes(output[:most])


def _unbrotli(data: bytes, start: int, room: int) -> Unpacked:
    import brotli

    return _expand(_Brotli(brotli), brotli.error, data, start, room)


class _Format(NamedTuple):
    """A format with a magic number."""

    name: str
    magic: bytes
    header: bytes
    """A pattern for a stream's start, wherever that is."""
    sure_header: bytes
    """One that other data does not start with by accident, so that a failure after it is damage."""
    expand: Callable[[bytes, int, int], Unpacked]
    has_blocks: bool = False
    """Whether a cut stream holds back what it has of its last block."""

    def decode(self, data: bytes, room: int) -> Iterator[bytes | Unopened]:
        if self.magic not in data:
            return
        is_sure = re.match(self.sure_header, data, re.DOTALL)
        for match in re.finditer(self.header, data, re.DOTALL):
            output, ending = self.expand(data, match.start(), room)
            yield output
            has_failed = ending == "broken" or (ending == "cut" and self.has_blocks)
            if has_failed and is_sure and not match.start():
                yield Unopened(f"a damaged {self.name} stream", is_damaged=True)


gzip = _Format(
    "gzip",
    b"\x1f\x8b",
    rb"\x1f\x8b\x08[\0-\x1f].{6}",
    rb"\x1f\x8b\x08[\0-\x1f].{4}[\0\2\4][\0-\x13\xff]",
    _gunzip,
)
bzip2 = _Format("bzip2", b"1AY&SY", rb"BZh[1-9]1AY&SY", rb"BZh", _bunzip, has_blocks=True)
xz = _Format("xz", b"\xfd7zXZ\0", rb"\xfd7zXZ\0", rb"\xfd7zXZ", _unxz)
lzma = _Format("lzma", b"]\0\0", rb"\]\0\0..(?:\xff{8}\0|.{4}\0{5}[^\0])", rb"\]\0\0..\xff{8}", _unxz)
zstd = _Format(
    "zstd",
    b"\x28\xb5\x2f\xfd",
    rb"\x28\xb5\x2f\xfd",
    rb"\x28\xb5\x2f\xfd[\0-\7\x20-\x27\x40-\x47\x60-\x67\x80-\x87\xa0-\xa7]",
    _unzstd,
    has_blocks=True,
)


def _has_zlib_header(data: bytes) -> bool:
    return data[0] & 0x8F == 8 and int.from_bytes(data[:2]) % 31 == 0


def zlib(data: bytes, room: int) -> Iterator[bytes]:
    starts = {match.end() for match in re.finditer(rb"x[\x01\x5e\x9c\xda]", data)} if b"x" in data else set()
    if _has_zlib_header(data):
        starts.add(2)  # a rarer window size, too weak a sign to look for anywhere else
    for start in sorted(starts):
        output, ending = inflate(data, start, room)
        # A PNG's pixels are mostly background, which each further decoding would copy.
        # Those that were not all read must stay too large, or the rest would pass unsearched.
        is_picture = data.endswith(b"IDAT", 0, start - 2) and ending != "too large"
        yield _BACKGROUND.sub(rb"\1", output) if is_picture else output


_BACKGROUND = re.compile(rb"((.)\2{31})\2+", re.DOTALL)
_LARGEST_BLOCK = 1 << 24


def _guess(expand: Callable[[bytes, int, int], Unpacked], data: bytes, room: int) -> Iterator[bytes]:
    """Try a format that has no magic number."""
    output, ending = expand(data, 0, room)
    # Random bytes often make a stream's start, and megabytes of output, but hardly ever its end.
    if ending == "too large" and room < _LARGEST_BLOCK:
        ending = expand(data, 0, _LARGEST_BLOCK).ending
    if ending in ("whole", "too large"):
        yield output
    elif len(output) >= SHORTEST and is_text(text := output[: 32 * len(data)]):
        yield text


def deflate(data: bytes, room: int) -> Iterator[bytes]:
    try:
        _zlib.decompressobj(-15).decompress(data[:64])  # most other data fails at once
    except _zlib.error:
        return
    if not is_text(data[:64]):
        yield from _guess(inflate, data, room)


def brotli(data: bytes, room: int) -> Iterator[bytes]:
    if is_text(data[:64]):
        return
    import brotli

    try:
        brotli.Decompressor().process(data[:SHORTEST], output_buffer_limit=1)  # as above
    except brotli.error:
        return
    yield from _guess(_unbrotli, data, room)


def _either_deflate(data: bytes, start: int, room: int) -> Unpacked:
    """HTTP's "deflate" means zlib, but some clients send the bare stream."""
    wrapped = inflate(data, 2, room) if _has_zlib_header(data) else None
    return wrapped if wrapped and wrapped.ending != "broken" else inflate(data, 0, room)


def _declared_gzip(data: bytes, start: int, room: int) -> Unpacked:
    return _gunzip(data, 0, room) if data[3:] and data.startswith(gzip.magic) else Unpacked(b"", "broken")


_CODINGS = {
    "gzip": _declared_gzip,
    "x-gzip": _declared_gzip,
    "deflate": _either_deflate,
    "br": _unbrotli,
    "zstd": _unzstd,
    "bzip2": _bunzip,
    "xz": _unxz,
}


def declared(data: bytes, room: int) -> Iterator[Unopened]:
    """Hold a body to the Content-Encoding above it. The other decoders read what passes."""
    if not data.startswith(b"Content-Encoding:") or b"\r\n\r\n" not in data:
        return
    head, _, body = data.partition(b"\r\n\r\n")
    codings = head.splitlines()[0].partition(b":")[2].decode("latin-1").lower().replace(",", " ").split()
    for coding in reversed(codings):
        if coding in ("identity", "chunked", "utf-8") or not body:
            continue
        if coding not in _CODINGS:
            yield Unopened(f"a body with the unknown Content-Encoding {coding[:40]!r}")
            return
        body, ending = _CODINGS[coding](body, 0, room)
        if ending != "whole":
            yield Unopened(f"a body that cannot be read as its Content-Encoding {coding!r}")
            return
