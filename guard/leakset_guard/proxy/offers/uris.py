"""Which server a resource's URI belongs to.

A URI that another server could mean too is given to the client as `leakset:SERVER/URI`. No server is
ever tried in turn: to send it a URI is to tell it something.
"""

from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import quote, unquote

from leakset_base.wire.listing import RESOURCES, TEMPLATES
from leakset_guard.proxy.behind.upstream import Upstream

_SCHEME = "leakset:"
_MOST_LINKS = 10_000


def qualified(server: Upstream, uri: str) -> str:
    return f"{_SCHEME}{quote(server.name, safe='')}/{uri}"


def _stem(template: str) -> str:
    """Servers differ in what a variable can stand for, so a template claims all that starts as it does."""
    return template.partition("{")[0]


class Uris:
    def __init__(self, servers: Callable[[], Sequence[Upstream]]) -> None:
        """`servers` gives those whose resources are offered."""
        self._servers = servers
        self._linked: dict[str, Upstream] = {}
        """URIs that results have named, which need not be in any list."""

    def _claims(self, server: Upstream, uri: str) -> bool:
        is_known = uri in server.lists[RESOURCES] or self._linked.get(uri) is server
        return is_known or any(uri.startswith(_stem(each)) for each in server.lists[TEMPLATES])

    def _rivals(self, server: Upstream) -> list[Upstream]:
        return [each for each in self._servers() if each is not server]

    def outward(self, server: Upstream, uri: str) -> str:
        is_shared = uri.startswith(_SCHEME) or any(self._claims(each, uri) for each in self._rivals(server))
        return qualified(server, uri) if is_shared else uri

    def outward_template(self, server: Upstream, template: str) -> str:
        stem = _stem(template)
        is_shared = any(
            self._claims(each, stem)
            or any(other.startswith(stem) for other in (*each.lists[RESOURCES], *each.lists[TEMPLATES]))
            for each in self._rivals(server)
        )
        return qualified(server, template) if is_shared or stem.startswith(_SCHEME) else template

    def relink(self, server: Upstream, holder: dict[str, Any]) -> None:
        """Put the client's URI into a part of a server's result."""
        uri = holder["uri"]
        holder["uri"] = self.outward(server, uri)
        if holder["uri"] == uri:
            self._linked[uri] = server
            if len(self._linked) > _MOST_LINKS:
                del self._linked[next(iter(self._linked))]

    def inward(self, uri: str) -> list[tuple[Upstream, str]]:
        """Each server that may be meant, with its own URI."""
        servers = self._servers()
        if uri.startswith(_SCHEME):
            name, _, own = uri.removeprefix(_SCHEME).partition("/")
            return [(each, own) for each in servers if each.name == unquote(name)]
        return [(each, uri) for each in servers if len(servers) == 1 or self._claims(each, uri)]


def uri_holders(blocks: Sequence[Any]) -> list[dict[str, Any]]:
    """The links and embedded resources among some content."""
    parts = [
        each.get("resource") if each.get("type") == "resource" else each
        for each in blocks
        if isinstance(each, dict) and each.get("type") in ("resource", "resource_link")
    ]
    return [each for each in parts if isinstance(each, dict) and isinstance(each.get("uri"), str)]
