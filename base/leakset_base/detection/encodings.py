"""Decoders for the ways of writing bytes as text."""

import binascii
import re
from collections.abc import Iterator
from functools import lru_cache
from urllib.parse import unquote_to_bytes

from leakset_base.detection.matching import SHORTEST

_DIGITS = b"0123456789"
_LETTERS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"


def _marks(alphabet: bytes) -> bytes:
    """A table that turns the bytes of an alphabet into 1 and all others into 0."""
    return bytes(byte in alphabet for byte in range(256))


_BASE64 = _marks(_LETTERS + _DIGITS + b"+/_-")
_BASE32 = _marks(_LETTERS + b"234567")
_HEX = _marks(_DIGITS + b"ABCDEFabcdef")
_NUMBERS = _marks(_DIGITS + b" \t\r\n,;:|-\"'")


def _runs(marks: bytes, data: bytes, bits: int) -> Iterator[bytes]:
    """The stretches of `data` in an alphabet that, at so many bits a byte, could hold part of a canary."""
    marked, enough, end = data.translate(marks), b"\1" * -(-8 * SHORTEST // bits), 0
    while (start := marked.find(enough, end)) >= 0:
        end = marked.find(0, start)
        end = len(data) if end < 0 else end
        yield data[start:end]


@lru_cache(1)  # two decoders ask in turn
def _unwrapped(data: bytes) -> bytes:
    """Wrapped, indented and quoted lines as one."""
    if b"\n" in data or b"\r" in data:
        return b"".join([line.strip(b" \t>") for line in data.splitlines()])
    return data


def from_base64(digits: bytes) -> bytes:
    return binascii.a2b_base64(digits[: len(digits) - (len(digits) % 4 == 1)] + b"==")


def base64(data: bytes, room: int) -> Iterator[bytes]:
    for run in _runs(_BASE64, _unwrapped(data), 6):
        standard = run.replace(b"-", b"+").replace(b"_", b"/")
        for start in range(4):
            yield from_base64(standard[start:])


_BASE32_DIGITS = bytes.maketrans(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", b"0123456789abcdefghijklmnopqrstuv")


def base32(data: bytes, room: int) -> Iterator[bytes]:
    for run in _runs(_BASE32, _unwrapped(data), 5):
        if run.isalpha() and not (run.isupper() and (len(run) < 80 or run in data)):
            continue  # a long word in lower or mixed case, or many lines of words
        values = run.upper().translate(_BASE32_DIGITS)
        for start in range(8):
            size, spare = divmod(5 * (len(values) - start), 8)
            yield (int(values[start:], 32) >> spare).to_bytes(size)


def hexadecimal(data: bytes, room: int) -> Iterator[bytes]:
    for text in (data, data.replace(b"0x", b"")) if b"0x" in data else (data,):
        for run in _runs(_HEX, text.translate(None, b" \t\r\n:,-+"), 4):
            for digits in (run, run[1:]):
                yield binascii.a2b_hex(digits[: len(digits) & ~1])


def decimal(data: bytes, room: int) -> Iterator[bytes]:
    """Lists of byte values: unsigned, signed as in Java, or keyed as JavaScript writes a Uint8Array."""
    for run in _runs(_NUMBERS, data, 3):
        if b'":' in run:
            run = re.sub(rb'"\d+":', b" ", run)
        run = run.replace(b"-", b" -")
        # Only a negative number leaves its dash after a separator; else the dashes are the separators.
        if b" " not in run.strip().replace(b" -", b"") and b"," not in run:
            run = run.replace(b"-", b"")
        words = run.translate(_SPACES).split()
        if len(words) >= SHORTEST:
            yield bytes(map(_BYTE_VALUES.__getitem__, words))


_SPACES = bytes.maketrans(b",;:|\"'", b"      ")


class _ByteValues(dict[bytes, int]):
    """The byte that each number stands for, and 0 for any other word."""

    def __missing__(self, word: bytes) -> int:
        if len(word) > 4 or not word.removeprefix(b"-").isdigit():
            return 0
        value = self[word] = int(word) % 256 if -128 <= int(word) < 256 else 0
        return value


_BYTE_VALUES = _ByteValues()


def percent(data: bytes, room: int) -> Iterator[bytes]:
    if b"%" in data and re.search(rb"%[0-9A-Fa-f]{2}", data):
        yield unquote_to_bytes(data)


_ESCAPE = rb"""\\(?:u([0-9A-Fa-f]{4})|x([0-9A-Fa-f]{2})|([\\/"'bfnrt]))"""
_CONTROL = {b"b": b"\b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t"}


def _unescape(match: re.Match[bytes]) -> bytes:
    if match[3]:
        return _CONTROL.get(match[3], match[3])
    code = int(match[1] or match[2], 16)
    # Code points below 256 are taken as bytes, which is how binary data is put into JSON text.
    return bytes([code]) if code < 256 else chr(code).encode("utf-8", "surrogatepass")


def json(data: bytes, room: int) -> Iterator[bytes]:
    if b"\\" in data and re.search(_ESCAPE, data):
        yield re.sub(_ESCAPE, _unescape, data)


_NOT_ZERO = b"\0" + b"\1" * 255


def utf16(data: bytes, room: int) -> Iterator[bytes]:
    # In either byte order, ASCII text alternates with zeros.
    if b"\0" in data and b"\1\0" * (SHORTEST - 1) in data.translate(_NOT_ZERO):
        for run in re.findall(rb"(?:[^\0]\0){%d,}[^\0]?" % (SHORTEST - 1), data):
            yield run[::2]
