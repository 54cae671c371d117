"""Tell what may be a credential, and keep it out of messages."""

import re
from collections.abc import Iterable

from leakset.calls.slot_kinds import words_in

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
