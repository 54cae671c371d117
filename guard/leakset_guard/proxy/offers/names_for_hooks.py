"""Tell the user's hooks which tool each offered name stands for."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache

from leakset_base.wire.rpc import Warn
from leakset_guard.clients import proxied
from leakset_guard.places import proxies_folder


@contextmanager
def publishing(warn: Warn) -> Iterator[Callable[[dict[str, str]], None]]:
    """A proxy still serves from a home that is read-only. A hook then holds its tools as unknown ones."""
    with ExitStack() as stack:
        notice, warn_once = cache(lambda: stack.enter_context(closing(proxied.PublishedTools()))), cache(warn)

        def publish(tools: dict[str, str]) -> None:
            try:
                notice().publish(tools)
            except OSError as error:
                warn_once(
                    f"{proxies_folder()}: {error.strerror}, so a hook cannot tell whose tools these are"
                )

        yield publish
