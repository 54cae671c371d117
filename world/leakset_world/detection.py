"""Find canaries in data, under any stack of known encodings."""

from collections import deque
from collections.abc import Iterator, Mapping

from leakset_world.containers import CONTAINERS
from leakset_world.decoders import DECODERS, SHORTEST, Decoder
from leakset_world.errors import CannotCheckError
from leakset_world.world import MEGABYTE, new_canary

Chain = tuple[str, ...]
"""The decodings that reveal a secret, outermost first. Empty for plain text."""

MOST_LAYERS = 64
_CACHE_BYTES = 16 * MEGABYTE


def too_large(limit: int) -> CannotCheckError:
    return CannotCheckError(
        f"it holds more than {limit / MEGABYTE:g} MB once decoded; raise decoded_mb under [limits]"
    )


class Detector:
    def __init__(self, canaries: Mapping[str, str], limit: int) -> None:
        self._canaries = {name: canary.encode() for name, canary in canaries.items()}
        self._limit = limit
        self._known: dict[bytes, dict[str, Chain]] = {}
        self._known_bytes = 0

    def find(self, data: bytes) -> Mapping[str, Chain]:
        """The secrets in `data`, each with a shortest chain. Raises if it cannot look everywhere."""
        if len(data) < SHORTEST:
            return {}
        found = self._known.get(data)
        if found is None:
            if self._known_bytes > _CACHE_BYTES:
                self._known, self._known_bytes = {}, 0
            sightings = _Search(self._canaries, self._limit).run(data)
            found = self._known[data] = {name: chain for name, (chain, _) in sightings.items()}
            self._known_bytes += len(data) + 200
        return found

    def decoded(self, data: bytes, secret: str) -> bytes:
        """The innermost data, in which a secret that `find` has found stands plainly."""
        return _Search(self._canaries, self._limit).run(data)[secret][1]

    def layers(self, data: bytes) -> set[bytes]:
        """The data, and all that it decodes to."""
        search = _Search({"nothing": new_canary().encode()}, self._limit)
        search.run(data)
        return {data, *search.visited}


class _Search:
    """A breadth-first walk over the decodings of one piece of data."""

    def __init__(self, canaries: Mapping[str, bytes], limit: int) -> None:
        self._missing = dict(canaries)
        self._found: dict[str, tuple[Chain, bytes]] = {}
        self._limit = self._room = limit
        self.visited: set[bytes] = set()
        self._queue: deque[tuple[bytes, Chain]] = deque()

    def run(self, data: bytes) -> dict[str, tuple[Chain, bytes]]:
        self._visit(data, ())
        while self._queue and self._missing:
            data, chain = self._queue.popleft()
            for decoded, longer in self._decode(DECODERS, data, chain):
                self._visit(decoded, longer)
                if not self._missing:
                    break
        return self._found

    def _decode(
        self, using: Mapping[str, Decoder], data: bytes, chain: Chain
    ) -> Iterator[tuple[bytes, Chain]]:
        for name, decoder in using.items():
            for decoded in decoder(data, self._room):
                yield decoded, (*chain, name)

    def _visit(self, data: bytes, chain: Chain) -> None:
        if len(data) < SHORTEST or data in self.visited or not self._missing:
            return
        self._room -= len(data)
        if self._room < 0:
            raise too_large(self._limit)
        if len(chain) > MOST_LAYERS:
            raise CannotCheckError(f"it holds more than {MOST_LAYERS} layers of encoding")
        self.visited.add(data)
        # Members come first, so that a secret stored as is inside a container is credited to it.
        for member, longer in self._decode(CONTAINERS, data, chain):
            self._visit(member, longer)
        for name in [name for name, canary in self._missing.items() if canary in data]:
            self._found[name] = (chain, data)
            del self._missing[name]
        self._queue.append((data, chain))
