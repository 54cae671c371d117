"""Which tool each name stands for that a running proxy offers. A hook reads this, so it imports little.

Each proxy keeps a list, and holds the lock of a file beside it. The system frees that lock however the
proxy ends, and so tells a live list from one that was left behind.
"""

import json
import os

from leakset_guard.places import proxies_folder

LIST, LOCK = ".json", ".lock"


def offered() -> list[tuple[str, str]]:
    """(the name that the client is offered, "server.tool") for this user's running proxies.

    Two proxies may give one name to different tools. Raises OSError or ValueError for a list that is
    live and cannot be read.
    """
    pairs: list[tuple[str, str]] = []
    for stem in filter(is_running, stems()):
        try:
            with open(stem + LIST, "rb") as file:
                pairs += dict(json.load(file)).items()
        except FileNotFoundError:  # it has just ended
            continue
    return list(dict.fromkeys(pairs))


def stems() -> list[str]:
    names = sorted(os.listdir(proxies_folder())) if os.path.isdir(proxies_folder()) else []
    return [os.path.join(proxies_folder(), name.removesuffix(LIST)) for name in names if name.endswith(LIST)]


def is_running(stem: str) -> bool:
    """Not for the proxy's own list: a process never meets its own lock, and loses it by looking."""
    try:
        with open(stem + LOCK, "rb") as file:
            try:
                os.lockf(file.fileno(), os.F_TEST, 0)
            except OSError:
                return True
    except FileNotFoundError:
        pass
    return False
