"""Draft a world from a client's config or a Python file."""

from leakset.scaffold.init import Initialised, init_world
from leakset.scaffold.servers import LeftOut

__all__ = ["Initialised", "LeftOut", "init_world"]
