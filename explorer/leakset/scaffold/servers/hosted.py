"""Ask a hosted server for its tools, with the user's own credentials. No message quotes a header or a URL's path."""

import asyncio
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from leakset.scaffold.credentials import looks_like_a_token, names_a_credential, split_scheme
from leakset.scaffold.servers.bridges import behind_a_bridge
from leakset_base.calls.templates import with_strings
from leakset_base.errors import CannotCheckError, InputError
from leakset_base.text import MEGABYTE
from leakset_base.wire.remote import RemoteLink, is_http_url, is_loopback
from leakset_base.wire.rpc import UnansweredError
from leakset_guard.clients.dialects import ANY_CLIENT
from leakset_guard.clients.endpoint import Endpoint, endpoint
from leakset_guard.clients.server import Access, ServerConfig

_SECONDS, _REPLY_LIMIT = 60, 64 * MEGABYTE
_SHORTEST_SECRET = 6


def hosted_endpoint(
    config: ServerConfig, url: str | None, headers: Mapping[str, str], announce: Callable[[str], None]
) -> Endpoint:
    """`url` and `headers` replace the entry's own, whose variables then need no value.

    The entry's headers go only to its own host.
    """
    if not config.remote:
        config = behind_a_bridge(config, url is None, announce)
    typed = replace(
        config, place="the command line", dialect=ANY_CLIENT._replace(forms=frozenset(["${NAME}"]))
    )
    given = endpoint(replace(typed, url=url, access=Access(headers=headers)))
    if url and _place_of(given.url) != _place_of(config.url or ""):
        config = replace(config, access=Access())
    entry = endpoint(
        replace(config, url=None if url else config.url, access=_without(config.access, given.headers))
    )
    found = Endpoint(given.url or entry.url, {**entry.headers, **given.headers})
    if not is_http_url(found.url):
        place = config.place if url is None else "--url"
        raise InputError(f"{place}: should give a URL like https://HOST/PATH; pass one with --url")
    if found.headers and not (found.url.lower().startswith("https:") or is_loopback(found.url)):
        raise InputError(
            f"{config.place}: its headers would be sent unencrypted; pass an https URL with --url"
        )
    return found


def _place_of(url: str) -> str:
    """Its host and port, as written."""
    return "".join(re.findall(r"^\w+://([^/?#]*)", url)).lower()


def _without(access: Access, names: Mapping[str, str]) -> Access:
    def others(headers: Mapping[str, str]) -> dict[str, str]:
        return {name: value for name, value in headers.items() if name.strip().lower() not in names}

    token = None if "authorization" in names else access.token_variable
    return replace(access, headers=others(access.headers), token_variable=token)


def hosted_tools(name: str, place: Endpoint) -> list[dict[str, Any]]:
    """Every page, and no call. A credential that the server repeats is taken out."""
    complaints: list[str] = []
    tools, failure = asyncio.run(_ask(place, complaints.append))
    failure = failure or next((each for each in complaints if "incomplete" in each), "")
    if failure or not tools:
        problem = (failure or "lists no tools").replace("those seen are used, but ", "")
        fix = "; give a token with --header 'Authorization: Bearer ${TOKEN}'" * bool(
            re.search("status 40[13]", problem)
        )
        raise CannotCheckError(f"nothing was saved: server '{name}' {problem}{fix}")
    secrets = _credentials(place)
    return [with_strings(each, lambda text: _hidden(text, secrets)) for each in tools]


async def _ask(place: Endpoint, complain: Callable[[str], None]) -> tuple[list[dict[str, Any]], str]:
    """The tools, or else the rest of a sentence about the server."""
    link = RemoteLink(place.url, place.headers, _REPLY_LIMIT, complain, None)
    try:
        async with asyncio.timeout(_SECONDS), link.client() as client:
            return await link.tools(client, _SECONDS), ""
    except TimeoutError:
        return [], f"did not answer within {_SECONDS} s"
    except Exception as error:  # only an UnansweredError is sure not to quote the server
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        return [], link.failure or (
            str(error) if isinstance(error, UnansweredError) else "broke the protocol"
        )


def _credentials(place: Endpoint) -> list[str]:
    parts = urlsplit(place.url)
    named = [*place.headers.items(), *parse_qsl(parts.query), ("password", parts.password or "")]
    named += [("", each) for each in parts.path.split("/")]
    found = {
        split_scheme(value)[1]
        for name, value in named
        if names_a_credential(name) or looks_like_a_token(value)
    }
    return sorted((each for each in found if len(each) >= _SHORTEST_SECRET), key=len, reverse=True)


def _hidden(text: str, secrets: list[str]) -> str:
    for secret in secrets:
        text = text.replace(secret, "***")
    return text
