"""Make the link to a server of the config: start its command, or contact its URL."""

from collections.abc import Mapping

from leakset_base.errors import InputError
from leakset_base.text import MEGABYTE
from leakset_base.wire.connection import Connection, ServerCommand
from leakset_base.wire.link import Link
from leakset_base.wire.remote import RemoteLink, is_http_url, is_loopback
from leakset_base.wire.rpc import Peer, Warn
from leakset_guard.clients.endpoint import endpoint
from leakset_guard.clients.server import ServerConfig, expand

_REPLY_LIMIT = 256 * MEGABYTE


def new_link(
    config: ServerConfig,
    inherited: Mapping[str, str],
    variables: Mapping[str, str],
    complain: Warn,
    peer: Peer,
) -> Link:
    """Of `variables`, the server gets those that its entry names. Raises InputError if the entry cannot be used."""
    if not config.remote:
        startup = expand(config, variables)
        argv, env = [startup.command, *startup.args], {**inherited, **startup.env}
        # Its stderr is the proxy's.
        return Connection(ServerCommand(argv, env, str(startup.cwd), None, _REPLY_LIMIT), complain, peer)
    place = endpoint(config, variables)
    if not is_http_url(place.url):
        raise InputError(f"{config.place}: its url should be like https://HOST/PATH or http://HOST:PORT/PATH")
    if place.headers and not (place.url.lower().startswith("https:") or is_loopback(place.url)):
        complain("gets its headers unencrypted; give it an https url")
    return RemoteLink(place.url, place.headers, _REPLY_LIMIT, complain, peer)
