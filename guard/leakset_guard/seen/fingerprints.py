"""Know a value again within any text, by 9 salted bytes: its length, 16 bits of its start and 40 of the whole."""

from _blake2 import blake2b  # `hashlib` loads OpenSSL, for which a hook has no time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from zlib import crc32

from leakset_base.text import to_bytes

_START, _LONGEST = 8, 0xFFFF


def digest(data: bytes, salt: bytes) -> bytes:
    return blake2b(data, key=salt, digest_size=5).digest()


def fingerprints_of(values: Iterable[str], salt: bytes) -> set[bytes]:
    whole = [to_bytes(each)[:_LONGEST] for each in values if len(each) >= _START]
    return {
        len(each).to_bytes(2) + (crc32(each[:_START], crc32(salt)) & 0xFFFF).to_bytes(2) + digest(each, salt)
        for each in whole
    }


class KnownValues:
    """The values that have been seen, each with the name of what it came from."""

    def __init__(self, salt: bytes, rows: Iterable[tuple[bytes, str]] = ()) -> None:
        self.salt = salt
        self._by_start: dict[int, set[tuple[int, bytes, str]]] = defaultdict(set)
        for each in rows:
            self.add(*each)

    def add(self, fingerprint: bytes, origin: str) -> None:
        length, start = int.from_bytes(fingerprint[:2]), int.from_bytes(fingerprint[2:4])
        self._by_start[start].add((length, fingerprint[4:], origin))

    def within(self, data: bytes) -> Iterator[tuple[bytes, str]]:
        """Each that stands anywhere in the data, with its origin."""
        starts, seed = self._by_start, crc32(self.salt)
        for at in range(len(data) - _START + 1) if starts else ():
            if (start := crc32(data[at : at + _START], seed) & 0xFFFF) in starts:
                for length, whole, origin in starts[start]:
                    if digest(value := data[at : at + length], self.salt) == whole:
                        yield value, origin
