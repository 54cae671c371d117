"""Read a value as a mail address, a URL or a path.

A tool may use any parser, so a reading is given only for the forms on which parsers agree. Each is
first held to a narrow grammar, and then, if it has parts, to the standard library's parser.
"""

import ipaddress
import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from leakset_guard.policy.destinations.bare_hosts import HOST_ENDINGS

USUAL_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443, "ftp": 21, "sftp": 22, "ssh": 22, "git": 9418}
"""The schemes whose host is where the data goes."""
SCHEME = r"[A-Za-z][A-Za-z0-9+-]{0,30}://"

_AUTHORITY = re.compile(r"(\[[0-9A-Fa-f:]+\]|[^:@\[\]]+)(?::([0-9]{1,5}))?")
_ATOM = r"[A-Za-z0-9_+'=-]+"  # no % or !, which relay, and nothing that would end a URL's host
_ADDRESS = re.compile(rf"(?!-)({_ATOM}(?:\.{_ATOM})*)@([^@]+)")
_NAMED = r"""((?:[\w .'&+-]|\([\w .'&+/-]*\)|"[\w .,'&+/|!()\[\]-]*")*)<([^<>]+)>"""
"""A name of words, comments and quotes, none of which can hold an address or end the name early."""
_NO_HANDLE = r"@(?!(?:[A-Za-z0-9_-]+|v?[0-9]+(?:\.[0-9]+){1,2})(?:[/?#]|$))"
"""An @ that is followed by anything but one word or a version."""
_LONGEST = 20_000

Segments = tuple[str, ...]


class Resolved(NamedTuple):
    """A path without its `..`, in each of the ways in which programs work that out."""

    forms: tuple[Segments, ...]

    def is_below(self, folder: "Resolved") -> bool:
        for ours, theirs in zip(self.forms, folder.forms, strict=True):
            start = theirs[:-1]  # a folder ends in a slash, and so in an empty segment
            if len(ours) <= len(start) or ours[: len(start)] != start or ours[len(start)] == "..":
                return False
        return True


class Url(NamedTuple):
    scheme: str
    host: str
    port: int | None
    path: Resolved


class Address(NamedTuple):
    local: str
    domain: str

    def __str__(self) -> str:
        return f"{self.local}@{self.domain}"


class Readings(NamedTuple):
    address: Address | None = None
    url: Url | None = None
    path: Resolved | None = None
    hides_address: bool = False
    """Whether a mail program would find an address in what is read here as a URL or a path."""


def pieces(text: str) -> list[str]:
    """The addresses or URLs in a string that holds several."""
    if re.match(SCHEME, text):
        return re.split(rf"[,;|] ?(?={SCHEME})| (?={SCHEME})", text)
    if "@" not in text or "/" in text or text.count('"') % 2:
        return [text]
    parts = [each.strip(" ") for each in re.findall(r'(?:"[^"]*"|[^",;]+)+', text)]
    return list(filter(None, parts))


@lru_cache(4096)
def readings(text: str) -> Readings:
    if len(text) > _LONGEST or not text.isprintable() or "\\" in text:
        return Readings()
    if address := _address(text):
        return Readings(address)
    url, path = _url(text), _path(text)
    if url and not url.scheme and ".." in unquote(text).split("/"):
        return Readings()  # as a path, it may leave the folder that as a URL is its host
    return Readings(None, url, path, "@" in text and bool(re.search(_NO_HANDLE, text)))


def host_name(text: str) -> str | None:
    """In lower-case ASCII. None if it would be mapped, as a wide letter, a ß or an octal number is."""
    if text.startswith("["):
        try:
            return f"[{ipaddress.IPv6Address(text[1:-1])}]"
        except ValueError:
            return None
    name = text.lower()
    if not text.isascii():
        try:
            encoded = name.encode("idna")
            if unicodedata.normalize("NFKC", text) != text or encoded.decode("idna") != name:
                return None
        except UnicodeError:
            return None
        name = encoded.decode()
    if not re.fullmatch(r"(?!-)[a-z0-9_-]+(\.[a-z0-9_-]+)*", name):
        return None
    if re.fullmatch(r"[0-9]+|0x[0-9a-f]*", name.rpartition(".")[2]):
        try:
            return str(ipaddress.IPv4Address(name))
        except ValueError:
            return None
    return name


def is_full_host(name: str) -> bool:
    """Whether it can only be a host, without a scheme before it."""
    return "." in name or name.startswith("[") or name == "localhost"


def _address(text: str) -> Address | None:
    if text.endswith(">") and (twice := re.fullmatch(r'("?)([^"<>]+)\1 ?<\2>', text)):
        text = twice[2]
    bare = text
    if (
        text.endswith(">")
        and len(text) < 500
        and (named := re.fullmatch(_NAMED, "".join(map(_as_letter, text))))
    ):
        name, bare = text[: named.end(1)], text[named.start(2) : -1]
        endings = {each.lower() for each in re.findall(r"(?<=\w)\.(\w+)", name)}
        if endings & HOST_ENDINGS and not bare.lower().startswith(name.lower().strip(' "') + "@"):
            return None  # a name that could pass for a host
    if not ((match := _ADDRESS.fullmatch(bare)) and (domain := host_name(match[2]))):
        return None
    if bare != text:
        from email.utils import getaddresses

        if [each for _, each in getaddresses([text])] != [bare]:
            return None
    return Address(match[1], domain)


def _as_letter(char: str) -> str:
    """Names also hold accents, vowel signs and a few marks, which no parser gives a meaning."""
    return "a" if char in "’·・–" or unicodedata.category(char).startswith("M") else char


def _url(text: str) -> Url | None:
    has_scheme = bool(re.match(SCHEME, text))
    # Some parsers take all before an @ for a user's name, even across a ? or a #.
    if " " in text or (not has_scheme and "://" in text) or re.match(rf"(?>{SCHEME}|//|)[^/]*@", text):
        return None
    try:
        parts = urlsplit(text if has_scheme or text.startswith("//") else f"//{text}")
    except ValueError:
        return None
    if not ((match := _AUTHORITY.fullmatch(parts.netloc)) and (host := host_name(match[1]))):
        return None
    port = int(match[2]) if match[2] else USUAL_PORTS.get(parts.scheme)
    if (port or 0) > 65535 or not (has_scheme or is_full_host(host)):
        return None
    return Url(parts.scheme, host, port, _resolved(parts.path or "/", is_url=True))


def _path(text: str) -> Resolved | None:
    is_expanded = text.startswith("~") or "$" in text
    if re.match(r"//|[A-Za-z][A-Za-z0-9+.-]*:| ", text) or (is_expanded and ".." in unquote(text)):
        return None
    resolved = _resolved(text, is_url=False)
    # A relative path gets a first segment of its own, so that ./* covers no other kind.
    is_relative = not text.startswith(("/", "~", "$"))
    return Resolved(tuple((".", *each) for each in resolved.forms)) if is_relative else resolved


def _resolved(path: str, is_url: bool) -> Resolved:
    """As it stands; decoded once; and decoded twice, with all that a lax server drops."""
    lax = unicodedata.normalize("NFKC", unquote(unquote(path))).replace("\\", "/")
    lax = re.sub(r";[^/]*|[\x00-\x20]", "", lax)
    lax = "" if is_url and "{" in path else lax  # curl expands braces, so it may be anywhere
    plain = [unquote(each) for each in path.split("/")] if is_url else path.split("/")
    return Resolved(
        (
            _without_dots(plain, keeps_empty=is_url),
            _without_dots(unquote(path).split("/"), keeps_empty=False),
            _without_dots(lax.split("/"), keeps_empty=False),
        )
    )


def _without_dots(segments: list[str], keeps_empty: bool) -> Segments:
    is_absolute = len(segments) > 1 and not segments[0]
    kept: list[str] = []
    for number, each in enumerate(segments[is_absolute:], 1 + is_absolute):
        if each == ".." and kept and kept[-1] != "..":
            kept.pop()
        elif each == "..":
            kept += [] if is_absolute else [each]
        elif each != "." and (each or keeps_empty or number == len(segments)):
            kept.append(each)
    return ("/", *kept) if is_absolute else tuple(kept)
