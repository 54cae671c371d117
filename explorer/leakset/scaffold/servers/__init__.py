"""The servers of a client's config, brought into a draft."""

from leakset.scaffold.servers.configured import ConfiguredServers, LeftOut

__all__ = ["ConfiguredServers", "LeftOut"]
