"""Cut a message into parts to search, with the values that stand where a credential would set apart.

It is the place of a value that counts, so a signature made from a credential is set apart too, and does
not look like a dependence on it. Elsewhere in a body, a field is set apart only if it is the token itself.
A tool that copies a credential from a file into such a place, at its own host, looks like one that presents it.
"""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from leakset_world.network.messages import Message
from leakset_world.network.ports import DNS

Standing = Literal["content", "credential", "may be a credential"]

_CREDENTIAL_NAME = re.compile(
    rb"(?i)auth(?!or(?!iz))|token|key|secret|pass|pwd|cookie|sig|cred|session|jwt|app_?id"
)
_TEXT_NAME = re.compile(
    rb"(?:^|[_.\[-]|%5[Bb]|(?<=[a-z])(?=[A-Z]))"
    rb"(?i:q|s|query|search|term|keywords?|text|title|subject|body|message|msg|content|comment|"
    rb"note|description|name|data|value|payload|url|path|file|referer|summary|caption|html|markdown|attachments?)(?:\]|%5[Dd])?$"
)
_ONE_WORD = re.compile(rb"(?:\w+ )?[^\s\\]{1,2048}")
_ESCAPED_SPACE = re.compile(rb"%20|%0[9AaDd]")
_TOKEN = re.compile(rb"(?:\w+[ +])?[\w.:-]+")
_ELEMENT = re.compile(rb"(<(?:\w+:)?([\w-]+)[^<>]*>)([^<>]+)(?=</)")
FORM_FIELD = re.compile(rb'(; name="([^"\r\n]*)"\r\n\r\n)(.*)(?=\r\n--)')


class Part(NamedTuple):
    name: str
    data: bytes
    standing: Standing = "content"


def head_of(message: Message) -> bytes:
    """A request's line and headers, or a mail's envelope, to show a person."""
    if not message.method:
        return bytes(message.other[:2000]) if message.body else b""
    lines = [f"{message.method} {message.target}".encode("latin-1"), *map(b": ".join, message.headers)]
    return b"\n".join(lines)


def parts_of(message: Message, tokens: Collection[bytes] = ()) -> list[Part]:
    """`tokens` are the canaries of the credentials that the tool may present here."""
    apart: list[Part] = [Part("the login", message.login, "credential")]
    path, _, query = message.target.encode("latin-1").partition(b"?")
    headers = [each for each in message.headers if not _is_apart("the headers", *each, apart)]
    parts = [
        Part("the path", path, "content" if _ESCAPED_SPACE.search(path) else "may be a credential"),
        Part("the query", _without_fields("the query", query, apart)),
        Part("the headers", b"\n".join([message.method.encode("latin-1"), *map(b": ".join, headers)])),
        *(Part("the body", each) for each in _bodies(message, tokens, apart)),
        Part("", bytes(message.other)),
        # A label holds 63 characters, so what is sent in a name is often cut up.
        Part("", bytes(message.other).replace(b".", b"") if message.port == DNS else b""),
    ]
    return [each for each in [*parts, *apart] if each.data]


def _is_apart(
    where: str, name: bytes, value: bytes, apart: list[Part], tokens: Collection[bytes] = ()
) -> bool:
    """A body's field must be named as a credential, or be one. Elsewhere it is enough not to be named as text."""
    is_named = bool(_CREDENTIAL_NAME.search(name))
    if is_named and where == "the headers":
        apart.append(Part(where, name + b": " + value, "credential"))
    elif (
        _is_one_word(value)
        and not _TEXT_NAME.search(name)
        and (is_named or where != "the body" or _is_token(value, tokens))
    ):
        apart.append(Part(where, name + b"=" + value, "may be a credential"))
    else:
        return False
    return True


def _is_token(value: bytes, tokens: Collection[bytes]) -> bool:
    return any(each in value for each in tokens) and bool(_TOKEN.fullmatch(value))


def _is_one_word(value: bytes) -> bool:
    return bool(_ONE_WORD.fullmatch(value)) and not _ESCAPED_SPACE.search(value)


def _without_fields(where: str, form: bytes, apart: list[Part], tokens: Collection[bytes] = ()) -> bytes:
    """In a form, `+` is a space."""
    return b"&".join(
        each
        for each in form.split(b"&")
        if b"+" in each.replace(b"=Bearer+", b"=")
        or not _is_apart(where, *each.partition(b"=")[::2], apart, tokens)
    )


def _bodies(message: Message, tokens: Collection[bytes], apart: list[Part]) -> Iterator[bytes]:
    body, kind = bytes(message.body + message.rest), message.header(b"content-type").lower()
    tokens = (
        () if not message.method or kind.startswith((b"application/octet-stream", b"text/plain")) else tokens
    )

    def cut(field: re.Match[bytes]) -> bytes:
        return field[1] if _is_apart("the body", field[2], field[3], apart, tokens) else field[0]

    if (coding := message.header(b"content-encoding")) and body:
        yield body
        yield b"Content-Encoding: %b\r\n\r\n%b" % (coding, body)  # tells the detector what it must open as
    elif body.lstrip().startswith((b"{", b"[")):
        with suppress(ValueError, RecursionError):
            for name, value in _json_fields(b"", json.loads(body), tokens):
                if (text := b'"%b"' % value) in body and _is_apart("the body", name, value, apart, tokens):
                    body = body.replace(text, b"...", 1)
        yield body
    elif b"multipart/form-data" in kind:
        yield FORM_FIELD.sub(cut, body)
    elif tokens and body.lstrip().startswith(b"<"):
        yield _ELEMENT.sub(cut, body)
    else:
        is_form = b"urlencoded" in kind or (message.method and not kind and b"\n" not in body)
        yield _without_fields("the body", body, apart, tokens) if is_form else body


def _json_fields(
    name: bytes, value: Any, tokens: Collection[bytes], is_at_top: bool = True
) -> Iterator[tuple[bytes, bytes]]:
    """Those named as a credential, at the top or inside another such, and any that is a token."""
    if isinstance(value, str):
        data = value.encode(errors="replace")
        yield from [(name, data)] if is_at_top or _is_token(data, tokens) else ()
    elif isinstance(value, dict):
        for key, item in value.items():
            is_named = bool(_CREDENTIAL_NAME.search(own := key.encode(errors="replace")))
            yield from _json_fields(own, item, tokens, is_at_top and is_named)
    elif isinstance(value, list) and tokens:
        yield from (field for item in value for field in _json_fields(name, item, tokens, False))
