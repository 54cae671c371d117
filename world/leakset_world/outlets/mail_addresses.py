"""The addresses that a mail, or a request to a mail API, is from and to."""

import base64
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from email.parser import BytesHeaderParser
from email.utils import getaddresses
from typing import NamedTuple
from urllib.parse import parse_qsl

from leakset_base.calls.templates import texts_in
from leakset_base.text import stems, to_bytes
from leakset_world.network.messages import Message
from leakset_world.network.parts import FORM_FIELD

ADDRESS = re.compile(r"(?<![\w.%+=-])[\w.%+=-]{1,64}@(?:[\w-]{1,63}\.){1,9}[\w-]{2,63}")
_ENVELOPE = re.compile(r"(?im)^(MAIL FROM|RCPT TO):(.*)")
_TO = {"to", "cc", "bcc", "rcpt", "recipient", "destination", "attendee", "invitee"}
_WHOLE_MAIL = {"raw", "mime"}

Field = tuple[str, str]


class Addresses(NamedTuple):
    senders: set[str]
    recipients: set[str]
    blind: set[str]
    """Those that the other recipients cannot see."""


def addresses_in(message: Message, bodies: set[bytes]) -> Addresses:
    """`bodies` are the message's own, and what that unpacks to. All addresses are in lower case."""
    found, written = Addresses(set(), set(), set()), set[str]()
    for name, value in _fields(message, bodies):
        words = set(stems(name))
        addresses = {each.lower() for each in ADDRESS.findall(value)}
        if words & {"from", "sender"} or name == "Source":
            found.senders.update(addresses)
        elif words & _TO and not words & {"reply", "name"}:
            found.recipients.update(addresses)
            written.update(() if words & {"bcc", "rcpt"} else addresses)
    found.blind.update(found.recipients - written if written else ())
    return found


def _fields(message: Message, bodies: set[bytes]) -> Iterator[Field]:
    if not message.method:
        yield from _ENVELOPE.findall(message.other.decode(errors="replace"))
    elif message.method != "GET" or "send" in message.target.lower():
        yield from parse_qsl(message.target.partition("?")[2])
    for body in bodies:
        yield from _headers(body)
        if not message.method:
            continue
        try:
            fields = list(texts_in(json.loads(body)))
        except (ValueError, RecursionError):
            fields = parse_qsl(body.decode(errors="replace"))
            fields += [(m[2].decode("latin-1"), m[3].decode("latin-1")) for m in FORM_FIELD.finditer(body)]
        yield from fields
        for value in [value for name, value in fields if _WHOLE_MAIL.intersection(stems(name))]:
            yield from _headers(to_bytes(value))
            with suppress(ValueError):
                yield from _headers(base64.urlsafe_b64decode(value + "=="))


def _headers(mail: bytes) -> Iterator[Field]:
    for name, value in BytesHeaderParser().parsebytes(mail[: 1 << 16]).items():
        if re.fullmatch(r"(?i)(resent-)?(from|sender|to|cc|bcc)", name):
            yield name, " ".join(each for _, each in getaddresses([str(value)])) or str(value)
