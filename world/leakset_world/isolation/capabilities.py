"""Give up the one capability that a worker with a stand-in network starts with."""

import ctypes

from leakset_base.errors import CannotCheckError

_VERSION_3 = 0x20080522


def drop_capabilities() -> None:
    """For this thread and all that it starts. bubblewrap has seen to it that no program can gain any."""
    header, nothing = (ctypes.c_uint32 * 2)(_VERSION_3, 0), (ctypes.c_uint32 * 6)()
    if ctypes.CDLL(None, use_errno=True).capset(header, nothing):
        raise CannotCheckError(f"a worker cannot drop its capabilities: error {ctypes.get_errno()}")
