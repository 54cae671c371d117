"""Which tool each name stands for that a running proxy offers. A hook reads this, so it imports little.

Each proxy keeps a list, and holds the lock of a file beside it. The system frees that lock however the
proxy ends, and so tells a live list from one that was left behind.
"""

import json
import os

from leakset_guard.places import proxies_folder

_LIST, _LOCK = ".json", ".lock"


def offered() -> list[tuple[str, str]]:
    """(the name that the client is offered, "server.tool") for this user's running proxies.

    Two proxies may give one name to different tools. Raises OSError or ValueError for a list that is
    live and cannot be read.
    """
    pairs: list[tuple[str, str]] = []
    for stem in filter(_is_running, _stems()):
        try:
            with open(stem + _LIST, "rb") as file:
                pairs += dict(json.load(file)).items()
        except FileNotFoundError:  # it has just ended
            continue
    return list(dict.fromkeys(pairs))


def _stems() -> list[str]:
    names = sorted(os.listdir(proxies_folder())) if os.path.isdir(proxies_folder()) else []
    return [
        os.path.join(proxies_folder(), name.removesuffix(_LIST)) for name in names if name.endswith(_LIST)
    ]


def _is_running(stem: str) -> bool:
    """Not for the proxy's own list: a process never meets its own lock, and loses it by looking."""
    try:
        with open(stem + _LOCK, "rb") as file:
            try:
                os.lockf(file.fileno(), os.F_TEST, 0)
            except OSError:
                return True
    except FileNotFoundError:
        pass
    return False


def _remove(stem: str) -> None:
    for ending in (_LIST, _LOCK):
        try:  # noqa: SIM105
            os.unlink(stem + ending)
        except FileNotFoundError:
            pass


class PublishedTools:
    """One proxy's list. Making it clears away those of proxies that were killed. Raises OSError."""

    def __init__(self) -> None:
        os.makedirs(proxies_folder(), 0o700, exist_ok=True)
        for stem in _stems():
            if not _is_running(stem):
                _remove(stem)
        self._stem = os.path.join(proxies_folder(), os.urandom(8).hex())
        self._lock = os.open(self._stem + _LOCK, os.O_WRONLY | os.O_CREAT, 0o600)
        os.lockf(self._lock, os.F_LOCK, 0)
        self.publish({})

    def publish(self, tools: dict[str, str]) -> None:
        with open(self._stem + ".new", "w") as file:
            json.dump(tools, file)
        os.replace(file.name, self._stem + _LIST)

    def close(self) -> None:
        _remove(self._stem)
        os.close(self._lock)
