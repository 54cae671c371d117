"""The servers of a client's config, brought into a draft."""

from leakset.scaffold.servers.roster import LeftOut, Servers

__all__ = ["LeftOut", "Servers"]
