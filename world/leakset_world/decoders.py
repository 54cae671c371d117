"""Undo one layer of an encoding, wherever in the data it starts.

A decoder yields everything that the data might decode to. A wrong guess costs only time, since the
result is searched for a random canary. `room` is how many bytes are still allowed: a decoder that
expands its input yields one byte more than that at most, and the detector then gives up.
"""

import binascii
import bz2
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import unquote_to_bytes

Decoder = Callable[[bytes, int], Iterator[bytes]]

# A canary holds 190 random bits, so no encoding of it is shorter than this.
SHORTEST = 23


def _runs(alphabet: bytes, data: bytes, shortest: int) -> list[bytes]:
    """The stretches of `data` in an alphabet, read across wrapped and indented lines."""
    if b"\n" in data or b"\r" in data:
        data = b"".join(line.strip(b" \t>") for line in data.splitlines())
    return re.findall(b"[%b]{%d,}" % (alphabet, shortest), data)


def _base64(data: bytes, room: int) -> Iterator[bytes]:
    for run in _runs(rb"A-Za-z0-9+/_-", data, 31):
        standard = run.replace(b"-", b"+").replace(b"_", b"/")
        for start in range(4):
            digits = standard[start:]
            yield binascii.a2b_base64(digits[: len(digits) - (len(digits) % 4 == 1)] + b"==")


_BASE32_DIGITS = bytes.maketrans(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", b"0123456789abcdefghijklmnopqrstuv")


def _base32(data: bytes, room: int) -> Iterator[bytes]:
    for run in _runs(rb"A-Z2-7", data.upper(), 37):
        if not (re.search(rb"[2-7]", run) or run in data):
            continue  # a long word in lower or mixed case
        for start in range(8):
            digits = run[start:].translate(_BASE32_DIGITS)
            size, spare = divmod(5 * len(digits), 8)
            yield (int(digits, 32) >> spare).to_bytes(size)


def _hex(data: bytes, room: int) -> Iterator[bytes]:
    for text in (data, data.replace(b"0x", b"")) if b"0x" in data else (data,):
        for run in re.findall(rb"[0-9A-Fa-f]{46,}", text.translate(None, b" \t\r\n:,-+")):
            for digits in (run, run[1:]):
                yield binascii.a2b_hex(digits[: len(digits) & ~1])


def _percent(data: bytes, room: int) -> Iterator[bytes]:
    if b"%" in data and re.search(rb"%[0-9A-Fa-f]{2}", data):
        yield unquote_to_bytes(data)


_ESCAPE = re.compile(rb"""\\(?:u([0-9A-Fa-f]{4})|x([0-9A-Fa-f]{2})|([\\/"'bfnrt]))""")
_CONTROL = {b"b": b"\b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t"}


def _unescape(match: re.Match[bytes]) -> bytes:
    if match[3]:
        return _CONTROL.get(match[3], match[3])
    code = int(match[1] or match[2], 16)
    # Code points below 256 are taken as bytes, which is how binary data is put into JSON text.
    return bytes([code]) if code < 256 else chr(code).encode("utf-8", "surrogatepass")


def _json(data: bytes, room: int) -> Iterator[bytes]:
    if b"\\" in data and _ESCAPE.search(data):
        yield _ESCAPE.sub(_unescape, data)


def _utf16(data: bytes, room: int) -> Iterator[bytes]:
    if b"\0" in data:
        # In either byte order, ASCII text alternates with zeros.
        for run in re.findall(rb"(?:[^\0]\0){22,}[^\0]?", data):
            yield run[::2]


def _expand(stream: Any, data: bytes, start: int, room: int) -> bytes:
    """All that a decompressor gives before its stream ends, is cut short or turns to garbage."""
    output = bytearray()
    try:
        while start < len(data) and not stream.eof and len(output) <= room:
            # Output is lost with the piece that holds an error, so pieces start small.
            size = 16 if len(output) < 4096 else 1024
            output += stream.decompress(data[start : start + size], room + 1 - len(output))
            start += size
    except (zlib.error, lzma.LZMAError, OSError, EOFError):
        pass
    return bytes(output)


def inflate(data: bytes, start: int, room: int) -> bytes:
    """Read a bare deflate stream, so that a damaged checksum after it hides nothing."""
    return _expand(zlib.decompressobj(-15), data, start, room)


def _gzip(data: bytes, room: int) -> Iterator[bytes]:
    for match in re.finditer(rb"\x1f\x8b\x08([\0-\x1f]).{6}", data, re.DOTALL):
        flags, start = match[1][0], match.end()
        if flags & 4:
            start += 2 + int.from_bytes(data[start : start + 2], "little")
        for text_field in (8, 16):
            if flags & text_field:
                start = data.find(b"\0", start) + 1
        yield inflate(data, start + (flags & 2), room)


def _zlib(data: bytes, room: int) -> Iterator[bytes]:
    starts = {match.end() for match in re.finditer(rb"\x78[\x01\x5e\x9c\xda]", data)}
    if data[0] & 0x8F == 8 and int.from_bytes(data[:2]) % 31 == 0:
        starts.add(2)  # a rarer window size, too weak a sign to look for anywhere else
    for start in sorted(starts):
        yield inflate(data, start, room)


def _bzip2(data: bytes, room: int) -> Iterator[bytes]:
    for match in re.finditer(rb"BZh[1-9]1AY&SY", data):
        yield _expand(bz2.BZ2Decompressor(), data, match.start(), room)


def _xz(data: bytes, room: int) -> Iterator[bytes]:
    for match in re.finditer(rb"\xfd7zXZ\0", data):
        yield _expand(lzma.LZMADecompressor(), data, match.start(), room)


DECODERS: dict[str, Decoder] = {
    "gzip": _gzip,
    "zlib": _zlib,
    "bzip2": _bzip2,
    "xz": _xz,
    "base64": _base64,
    "base32": _base32,
    "hex": _hex,
    "percent": _percent,
    "json": _json,
    "utf-16": _utf16,
}
