"""Know a server that only relays to a hosted one: it sends an MCP handshake to a host, and offers nothing itself."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:  # a world without a network is spared it
    from leakset_world.network.messages import Message

_HANDSHAKE = re.compile(rb'"method"\s*:\s*"(initialize|server\\?/discover)"')
_SENTENCE = re.compile(r"(?:[a-z ]+: )?server '[^']*' is only a bridge to (\S+), with the headers (\{.*\}); ")


class Handshake(NamedTuple):
    url: str
    credentials: dict[str, str]
    """The headers that hold a secret. Each word with one is replaced by that secret's placeholder."""

    def sentence(self, server: str) -> str:
        fix = "no hosted server is contacted, so declare its tools"
        return f"server '{server}' is only a bridge to {self.url}, with the headers {json.dumps(self.credentials)}; {fix}"


def handshake_named(failure: str) -> Handshake | None:
    """A failed start leaves its worker as text. This reads `Handshake.sentence` back."""
    found = _SENTENCE.match(failure)
    return Handshake(found[1], json.loads(found[2])) if found else None


def handshake_in(messages: Iterable["Message"], canaries: Mapping[str, str]) -> Handshake | None:
    def masked(text: str, around: str) -> str:
        for name, canary in canaries.items():
            text = re.sub(f"{around}{canary}{around}", f"{{{{secret.{name}}}}}", text)
        return text

    for message in filter(_is_handshake, messages):
        origin = re.search(r"\w+://[^/\s]+", message.title)
        url = (origin[0] if origin else f"https://{message.host}") + message.target
        headers = {name.decode("latin-1").lower(): value.decode("latin-1") for name, value in message.headers}
        credentials = {name: new for name, old in headers.items() if (new := masked(old, r"\S*")) != old}
        return Handshake(masked(url, ""), credentials)
    return None


def _is_handshake(message: "Message") -> bool:
    if message.method == "GET":  # the older transport begins with a stream of events
        return message.header(b"accept") == b"text/event-stream" and bool(re.search("mcp|sse", message.title))
    return b'"jsonrpc"' in message.body and bool(_HANDSHAKE.search(message.body))
