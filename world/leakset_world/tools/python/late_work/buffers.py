"""Write out what Python tools have left in the buffers of their files."""

import gc
import io
from contextlib import suppress

_BUFFERS = frozenset([io.BufferedWriter, io.BufferedRandom])
_FILE = io.IOBase.__mro__[1]  # the C base of all files; a test against the abstract class is slow


def flush_files(generation: int | None) -> None:
    """Flush the open files among the collector's objects: a buffer would be written sooner or later."""
    objects = gc.get_objects(generation)
    for each in () if _BUFFERS.isdisjoint(map(type, objects)) else objects:
        if issubclass(type(each), _FILE):
            with suppress(Exception):
                each.flush()
