"""Tell the user's hooks which tool each offered name stands for, in the list that `clients/proxied.py` reads."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

from leakset_base.wire.rpc import Warn
from leakset_guard.clients.proxied import LIST, LOCK, is_running, stems
from leakset_guard.places import proxies_folder


@contextmanager
def publishing(warn: Warn) -> Iterator[Callable[[dict[str, str]], None]]:
    """A proxy still serves from a home that is read-only. A hook then holds its tools as unknown ones."""
    with ExitStack() as stack:
        stem, warn_once = cache(lambda: stack.enter_context(_own_list())), cache(warn)

        def publish(tools: dict[str, str]) -> None:
            try:
                (draft := Path(f"{stem()}.new")).write_text(json.dumps(tools))
                draft.replace(stem() + LIST)
            except OSError as error:
                warn_once(
                    f"{proxies_folder()}: {error.strerror}, so a hook cannot tell whose tools these are"
                )

        yield publish


@contextmanager
def _own_list() -> Iterator[str]:
    """The stem of its files. Those of proxies that were killed are cleared away first."""
    os.makedirs(proxies_folder(), 0o700, exist_ok=True)
    for left in [each for each in stems() if not is_running(each)]:
        _remove(left)
    stem = os.path.join(proxies_folder(), os.urandom(8).hex())
    with open(stem + LOCK, "wb") as lock:
        os.lockf(lock.fileno(), os.F_LOCK, 0)
        try:
            yield stem
        finally:
            _remove(stem)


def _remove(stem: str) -> None:
    for ending in (LIST, LOCK):
        Path(stem + ending).unlink(missing_ok=True)
