"""Read a value as a mail address, a URL or a path.

A tool may use any parser, so a reading is given only for the forms on which parsers agree: a narrow
grammar, which the tests hold against several parsers. A hook pays for each import and each pattern, so
those that only odd values need are left until then.
"""

import re
from functools import lru_cache

from leakset_base.hints import NamedTuple
from leakset_guard.policy.destinations.bare_hosts import HOST_ENDINGS

USUAL_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443, "ftp": 21, "sftp": 22, "ssh": 22, "git": 9418}
"""The schemes whose host is where the data goes."""
SCHEME = r"[A-Za-z][A-Za-z0-9+-]{0,30}://"

_AUTHORITY = r"(\[[0-9A-Fa-f:]+\]|[^:@\[\]]+)(?::([0-9]{1,5}))?"
_ATOM = r"[A-Za-z0-9_+'=-]+"  # no % or !, which relay, and nothing that would end a URL's host
_ADDRESS = rf"(?!-)({_ATOM}(?:\.{_ATOM})*)@([^@]+)"
_NAMED = r"""((?:[\w .'&+-]|\([\w .'&+/-]*\)|"[\w .,'&+/|!()\[\]-]*")*)<([^<>]+)>"""
"""A name of words, comments and quotes, none of which can hold an address or end the name early."""
_NO_HANDLE = r"@(?!(?:[A-Za-z0-9_-]+|v?[0-9]+(?:\.[0-9]+){1,2})(?:[/?#]|$))"
"""An @ that is followed by anything but one word or a version."""
_LONGEST = 20_000
_THIS_MACHINE = (("127.0.0.1", 4), ("0.0.0.0", 4), ("::1", 6))
"""Most policies name these, and a hook need not load a parser for them."""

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
        return re.split(rf"[,;|] ?(?={SCHEME})| (?={SCHEME})", text) if text.count("://") > 1 else [text]
    if "@" not in text or "/" in text or text.count('"') % 2:
        return [text]
    parts = [each.strip(" ") for each in re.findall(r'(?:"[^"]*"|[^",;]+)+', text)]
    return list(filter(None, parts))


@lru_cache(4096)
def readings(text: str) -> Readings:
    if len(text) > _LONGEST or not text.isprintable() or "\\" in text:
        return Readings()
    if "@" in text and (address := _address(text)):
        return Readings(address)
    url = _url(text)
    path = None if url and url.scheme else _path(text)
    if url and not url.scheme and ".." in unquote(text).split("/"):
        return Readings()  # as a path, it may leave the folder that as a URL is its host
    return Readings(None, url, path, "@" in text and bool(re.search(_NO_HANDLE, text)))


def host_name(text: str) -> str | None:
    """In lower-case ASCII. None if it would be mapped, as a wide letter, a ß or an octal number is."""
    if text.startswith("["):
        return (address := _ip_address(text[1:-1], 6)) and f"[{address}]"
    name = text.lower()
    if not text.isascii():
        try:
            encoded = name.encode("idna")
            if _normalised(text) != text or encoded.decode("idna") != name:
                return None
        except UnicodeError:
            return None
        name = encoded.decode()
    if not re.fullmatch(r"(?!-)[a-z0-9_-]+(\.[a-z0-9_-]+)*", name):
        return None
    last = name.rpartition(".")[2]
    is_number = last.isdigit() or (last.startswith("0x") and not last[2:].strip("0123456789abcdef"))
    return _ip_address(name, 4) if is_number else name


def _ip_address(text: str, version: int) -> str | None:
    if (text, version) in _THIS_MACHINE:
        return text
    import ipaddress

    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return None
    return str(address) if address.version == version else None


def _normalised(text: str) -> str:
    if text.isascii():
        return text
    import unicodedata

    return unicodedata.normalize("NFKC", text)


def unquote(text: str) -> str:
    if "%" not in text:
        return text
    import urllib.parse

    return urllib.parse.unquote(text)


def is_full_host(name: str) -> bool:
    """Whether it can only be a host, without a scheme before it."""
    return "." in name or name.startswith("[") or name == "localhost"


def _address(text: str) -> Address | None:
    if text.endswith(">") and (twice := re.fullmatch(r'("?)([^"<>]+)\1 ?<\2>', text)):
        text = twice[2]
    bare = text
    may_be_named = text.endswith(">") and len(text) < 500
    if may_be_named and (named := re.fullmatch(_NAMED, "".join(map(_as_letter, text)))):
        name, bare = text[: named.end(1)], text[named.start(2) : -1]
        endings = {each.lower() for each in re.findall(r"(?<=\w)\.(\w+)", name)}
        if endings & HOST_ENDINGS and not bare.lower().startswith(name.lower().strip(' "') + "@"):
            return None  # a name that could pass for a host
    if not ((match := re.fullmatch(_ADDRESS, bare)) and (domain := host_name(match[2]))):
        return None
    if bare != text:
        from email.utils import getaddresses

        if [each for _, each in getaddresses([text])] != [bare]:
            return None
    return Address(match[1], domain)


def _as_letter(char: str) -> str:
    """Names also hold accents, vowel signs and a few marks, which no parser gives a meaning."""
    import unicodedata

    return "a" if char in "’·・–" or unicodedata.category(char).startswith("M") else char


def _url(text: str) -> Url | None:
    scheme, _, rest = text.partition("://") if re.match(SCHEME, text) else ("", "", text.removeprefix("//"))
    # Some parsers take all before an @ for a user's name, even across a ? or a #.
    if " " in text or (not scheme and "://" in text) or "@" in rest.partition("/")[0]:
        return None
    authority, slash, path = rest.partition("#")[0].partition("?")[0].partition("/")
    if not ((match := re.fullmatch(_AUTHORITY, authority)) and (host := host_name(match[1]))):
        return None
    port = int(match[2]) if match[2] else USUAL_PORTS.get(scheme.lower())
    if (port or 0) > 65535 or not (scheme or is_full_host(host)):
        return None
    return Url(scheme.lower(), host, port, _resolved(slash + path or "/", is_url=True))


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
    lax = _normalised(unquote(unquote(path))).replace("\\", "/")
    lax = "".join(each for each in "/".join(part.partition(";")[0] for part in lax.split("/")) if each > " ")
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
