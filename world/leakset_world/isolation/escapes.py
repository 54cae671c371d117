"""Notice what tools do, or are kept from doing, where no outlet watches."""

from collections.abc import Callable, Iterable

from leakset_base.errors import CannotCheckError
from leakset_base.processes import GrowingFile
from leakset_world.isolation.blocked import CLOSED_PORT, BlockedTraffic, quoting_refusals, refused_write
from leakset_world.isolation.notices import Notice, Notices

_STDERR = 2


class Escapes(Notices):
    """What a call tries leaves a clean result in doubt. What a start, given in words, tries is a warning."""

    def __init__(self) -> None:
        super().__init__()
        self.latest_call = self._quotes = ""
        self._traffic: BlockedTraffic | None = None
        self.look_at_network: Callable[[str], list[str]] = lambda start: []
        self._stderr = GrowingFile(_STDERR)

    def watch_processes(self) -> None:
        """For an isolated worker whose tools can open a socket or start a program."""
        self._traffic = BlockedTraffic()
        try:
            self._traffic.check()
        except CannotCheckError as error:
            self.add(Notice(f"a connection that isolation blocks would go unnoticed: {error}", "blind"))

    def expect(self, files: Iterable[bytes]) -> None:
        """What a tool only repeats from the world's own files is no complaint of its own."""
        self._quotes += quoting_refusals(files) if self._traffic else ""

    def blame(self, topic: str, text: str, start: str = "") -> None:
        """`text` is the rest of a sentence about the start, or else about the latest call."""
        call = f"call '{self.latest_call}'"
        self.add(Notice(f"{start} {text}") if start else Notice(f"{call} {text}", f"{call} {topic}"))

    def look(self, output: str = "", start: str = "") -> bool:
        """Lay the blame for all that isolation has blocked since the last look. Says if there was any, or any traffic."""
        if not self._traffic:
            return False
        hosts = self.look_at_network(start)
        blocked = self._traffic.since_last_look()
        if blocked == CLOSED_PORT and hosts:
            blocked += f", after looking up {hosts[-1]}; to watch that port, name it as {hosts[-1]}:PORT"
        found = {
            "network": blocked,
            "write": refused_write(f"{output}\n{self._stderr.news().decode(errors='replace')}", self._quotes),
        }
        for topic, text in found.items():
            if text:
                self.blame(topic, text, start)
        return any([hosts, *found.values()])
