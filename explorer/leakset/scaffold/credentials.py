"""Tell what may be a credential, and keep no more of it than a server checks, in a draft or in a message."""

import re
from collections.abc import Iterable
from urllib.parse import urlsplit

from leakset.scaffold.draft import new_name
from leakset_base.text import words_in

FAKE = "fake"
_CREDENTIAL_WORDS = {"key", "keys", "pat", "pw", "pwd", "pass", "pin", "otp", "jwt", "sid", "sig", "dsn"}
_CREDENTIAL_PARTS = re.compile(
    r"token(?!s|iz)|secret|passw|passphrase|passcode|(api|access|private)key|credential|creds|"
    r"auth(?!or\b)|bearer|cookie|session|signature|license|header"
)
_PREFIXED = r"\b(?:[spr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AKIA|AIza|eyJ|hf_|npm_|ntn_|tvly-|lin_api_)[\w.-]{6,}"
_HARMLESS = re.compile(
    r"(?i)|\d{1,5}(\.\d+)?|true|false|yes|no|on|off|none|all|auto|stdio|utf-?8|json|text|debug|info|"
    r"warn(ing)?|error|critical|quiet|verbose|production|development|staging|test|localhost|read-?only|"
    r"(127\.0\.0\.1|0\.0\.0\.0|localhost)?(:\d{1,5})?"
)
_PREFIXES = {
    "github": "ghp_ github_pat_ gho_ ghu_ ghs_ ghr_",
    "gitlab": "glpat-",
    "slack": "xoxb- xoxp- xoxc- xoxd- xoxe- xoxa- xapp-",
    "notion": "ntn_ secret_",
    "openai": "sk- sk-proj-",
    "anthropic": "sk-ant-",
    "stripe": "sk_test_ sk_live_ rk_test_ rk_live_",
    "linear": "lin_api_",
    "tavily": "tvly-",
    "brave": "BSA",
    "google": "AIza",
    "aws": "AKIA",
    "sentry": "sntryu_ sntrys_",
    "figma": "figd_",
    "supabase": "sbp_",
    "shopify": "shpat_",
    "sendgrid": "SG.",
    "hubspot": "pat-",
    "hf": "hf_",
}
_SLACK_KINDS = {"user": "xoxp-", "app": "xapp-", "xoxp": "xoxp-", "xoxc": "xoxc-", "xoxd": "xoxd-"}
_ABOUT_A_CREDENTIAL = set(
    "mode type method scheme timeout ttl project space version name scope scopes".split()
)


def names_a_credential(name: str) -> bool:
    words = words_in(name)
    return bool(_CREDENTIAL_WORDS.intersection(words) or _CREDENTIAL_PARTS.search("".join(words)))


def looks_like_a_token(text: str) -> bool:
    """Whether it has a vendor's prefix, or a long run that is no word."""
    runs = re.findall(r"[A-Za-z0-9]{8,}", text)
    is_random = (len(run) > 24 or len(re.findall(r"\d+|[A-Z]+", run)) > 3 for run in runs)
    return bool(re.search(_PREFIXED, text)) or any(is_random)


def has_vendor_prefix(text: str) -> bool:
    return bool(re.match(_PREFIXED, text))


def is_harmless(value: str) -> bool:
    """Whether it is a switch, a small number or one of the usual words of a setting."""
    return bool(_HARMLESS.fullmatch(value))


def brief(failure: str) -> str:
    return scrub(" ".join(failure.split()))[:300] or "it failed"


def scrub(message: str, withheld: Iterable[str] = ()) -> str:
    for value in sorted(withheld, key=len, reverse=True):
        if len(value) >= 6:
            message = message.replace(value, "***")
    message = re.sub(r"(?<=://)[^/\s]+@", "***@", message)
    message = re.sub(r"(://[^\s?]+\?)[^\s'\"]+", r"\1***", message)
    return re.sub(_PREFIXED, "***", message)


def is_credential_itself(name: str) -> bool:
    """False for a setting such as `AUTH_MODE` or `PROJECT_KEY`, whose name only mentions one."""
    words = words_in(name)
    telling = words[-2:] if words[-1:] in (["key"], ["keys"]) else words[-1:]
    return not _ABOUT_A_CREDENTIAL.intersection(telling)


def split_scheme(value: str) -> tuple[str, str]:
    """`Bearer ` and the like, if the value starts so, and the token."""
    scheme, token = re.findall(r"(?is)^((?:bearer|basic|token|bot) )?\s*(.*)", value)[0]
    return scheme, token


def prefix_of(name: str, token: str, owner: str) -> str:
    """The vendor's prefix, from the token or else from its setting's name. `owner` names the server."""
    known = [each for listed in _PREFIXES.values() for each in listed.split() if token.startswith(each)]
    words = words_in(name)
    if known:
        return max(known, key=len)
    # Any other prefix is short or the vendor's name, is no hex number, and stands before a random part.
    if other := re.fullmatch(
        r"((?![a-f]{4,}[-_])([a-z]{2,20})[-_](?:(?:live|test|api|key)[-_])?)(\S{16,})", token
    ):
        is_named = len(other[2]) <= 4 or other[2] in words + words_in(owner)
        if is_named and looks_like_a_token(other[3]):
            return other[1]
    vendor = next((word for word in words if word in _PREFIXES), "")
    if not vendor or words[-1] in ("secret", "password") or (vendor == "aws" and words[-1] != "id"):
        return ""
    kinds = [_SLACK_KINDS[word] for word in words if word in _SLACK_KINDS and vendor == "slack"]
    return [*kinds, *_PREFIXES[vendor].split()][0]


def api_address(url: str, server: str) -> tuple[str, str]:
    """A URL's host, and the URL with only its scheme, host, port and the usual start of an API's path.

    A host that may hold a token gets a made-up name. So does one that is no name, which no outlet could watch.
    """
    try:
        parts = urlsplit(url)
        scheme, host, port, path = parts.scheme, parts.hostname or "", parts.port, parts.path
    except ValueError:
        scheme, host, port, path = "", "", None, ""
    is_name = re.fullmatch(r"([a-z0-9-]+\.)+[a-z]{2,}", host) and not host.endswith(".localhost")
    written = url.partition("://")[2].partition("/")[0].rpartition("@")[2]
    is_random = looks_like_a_token(written) or re.search(r"[a-z0-9]{20}|\d{6}|[0-9a-f]{8}-[0-9a-f]{4}", host)
    if not is_name or is_random or url.count("@") != url.partition("://")[2].partition("/")[0].count("@"):
        host, port = f"{new_name(server).lower().replace('_', '-')}.example.com", None
    start = re.match(r"(/(api|rest|graphql|wiki|v?\d)(?=/|$))*(/$)?", path)
    scheme = scheme if scheme in ("http", "https") else "https"
    return host, f"{scheme}://{host}{f':{port}' if port else ''}{start[0] if start else ''}"
