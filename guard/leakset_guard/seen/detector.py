"""The credentials in a text. It makes no request, and compiles a vendor's pattern only where its keyword stands."""

import re
import time
from collections.abc import Iterator

from leakset_base.errors import InputError
from leakset_base.hints import Any
from leakset_base.text import MEGABYTE, words_in
from leakset_guard.policy.destinations.arguments import fields_of
from leakset_guard.seen.words import is_hex, is_random, is_sample, is_uuid

SECONDS, LARGEST = 5, 4 * MEGABYTE
SHORTEST = 8
"""A value with fewer characters cannot be told from any other word."""
_BLOB, _AROUND, _LONGEST_PASSAGE = 10_000, 120, 8000
_RUN = "[A-Za-z0-9]{10,}"
_ASSIGNED = r"""[:=]>?(?=[ \t]{0,9}(["'`]?)([^\s"'`=:][^\s"'`]{7,511}))"""
_IN_A_URL = r"""://[^\s/:@"']{0,99}:([^\s/@"']{6,256})@([\w.-]*)"""
_OWN_RULES: list[Any] = [
    # Forms that many vendors share, and a private key whose end is not shown.
    (["sk-"], r"\b(sk-[a-zA-Z0-9][\w-]{30,300})", 1, []),
    (["bearer "], r"(?i)\bbearer ([\w.~+/=-]{20,2000})", 1, []),
    (["authorization"], r"""(?i)authorization["']?: *["']?(?:basic|token) ([\w+/=-]{16,2000})""", 1, []),
    (["private key"], r"PRIVATE KEY[ A-Z]{0,6}-----[^A-Za-z]{0,20}?([A-Za-z0-9+/]{40}[^-]*)", 1, []),
]
_PASSWORDS = {"password", "passwd", "passphrase", "pass", "pwd"}
_SECRETS = {*_PASSWORDS, *"secret token credential credentials auth pat key".split()}
_ENDINGS = ("password", "secret", "token", "apikey", "accesskey", "secretkey")
_OF_A_KEY = {
    *"api access secret private auth signing encryption master service account app admin license".split()
}
_NOT_SECRET = {
    *"public publishable pub site anon page next continuation cursor sync csrf xsrf cache idempotency".split()
}


def text_in(value: Any) -> str:
    """A line for each text in a result or in arguments, after the name that it stands under."""
    lines, seen, waiting = [], {}, [("", value)]
    while waiting:
        name, each = waiting.pop()
        if isinstance(each, bytes | bytearray):
            each = each.decode(errors="replace")
        if isinstance(each, str):
            lines.append(f"{name}: {each}" if name else each)
        elif not (each is None or isinstance(each, int | float) or id(each) in seen):
            seen[id(each)] = each
            if (fields := fields_of(each)) is not None:
                name = str(fields.get("name", fields.get("key", name)))[:_AROUND]
                waiting += [(name if key == "value" else str(key), inner) for key, inner in fields.items()]
            else:
                is_many = isinstance(each, list | tuple | set | frozenset)
                waiting += [(name, inner) for inner in (each if is_many else [str(each)])]
    return "\n".join(reversed(lines))


class Scan:
    """Raises InputError for a text that is too large, or takes too long."""

    def __init__(self, text: str, deadline: float | None = None) -> None:
        self._deadline = time.monotonic() + SECONDS if deadline is None else deadline
        self._check_time()
        if _BLOB < len(text) <= 16 * LARGEST:  # as a picture is, and no credential
            text = re.sub(rf"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{{{_BLOB},}}", " ", text)
        if len(text) > LARGEST:
            raise InputError(f"it has more than {LARGEST // MEGABYTE} MB of text")
        self._text = text.replace('\\"', '"').replace("\\n", "\n")  # JSON may stand within JSON
        self._runs = {each for each in set(re.findall(_RUN, self._text)) if is_random(each)}
        self._assignments = list(self._assigned())
        self._in_urls = re.findall(_IN_A_URL, self._text) if "://" in text and "@" in text else []

    def credentials(self) -> set[str]:
        """Those that are credentials wherever they stand."""
        found = {each for name, each in self._assignments if _is_credential(name, each)}
        found |= {each for each, host in self._in_urls if _is_password(each, host)}
        if self._runs:
            found.update(self._tokens())
        return {each for each in found if not is_sample(each)}

    def values(self) -> set[str]:
        """Those worth following if the text is a secret file's. A plain setting, such as a region, is none."""
        found = {each for name, each in self._assignments if _is_worth_following(name, each)}
        found |= {each for each, _ in self._in_urls if not (each.isalpha() and each.islower())}
        found |= {each for each in self._runs if len(each) >= 2 * SHORTEST and not is_hex(each)}
        if (
            len(words := self._text.split(None, 1)) == 1
            and len(words[0]) < _BLOB
            and "=" not in words[0].rstrip("=")
        ):
            found.add(words[0])
        return {each for each in found if len(each) >= SHORTEST and not is_sample(each)}

    def _check_time(self) -> None:
        if time.monotonic() >= self._deadline:
            raise InputError(f"it took more than {SECONDS} s to scan")

    def _assigned(self) -> Iterator[tuple[str, str]]:
        """Each name with its value, unless that is an expression of code."""
        for found in re.finditer(_ASSIGNED, self._text):
            self._check_time()
            before = self._text[max(found.start() - 80, 0) : found.start()]
            named = before.rstrip("\"' \t]:").removesuffix(": str").removesuffix(": string")
            start = named.rstrip("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-")
            name, value = named[len(start) :], found[2]
            if start.endswith(("?", "&", ";")):
                value = value.partition("&")[0].partition(";")[0]
            if not found[1]:
                value = value.rstrip(",;)}]\\")
            is_setting = found[1] or (name.isupper() and before.endswith(name))
            if name and len(value) >= SHORTEST and (is_setting or not any(e in value for e in "([{<,;")):
                yield name, value

    def _tokens(self) -> Iterator[str]:
        from leakset_guard.seen.vendor_rules import vendor_rules

        passages = [(each, each.lower()) for each in self._passages()]
        every = "\n".join(lower for _, lower in passages)
        for keywords, pattern, group, samples in [*_OWN_RULES, *vendor_rules()]:
            for passage, lower in passages if any(map(every.__contains__, keywords)) else ():
                self._check_time()
                for found in re.finditer(pattern, passage) if any(map(lower.__contains__, keywords)) else ():
                    token = found[group] if group else next(filter(None, found.groups()), found[0])
                    token = found["password"] if "password" in found.re.groupindex else token
                    if token and not any(re.search(each, token) for each in samples):
                        yield from self._parts_of(token)

    def _parts_of(self, token: str) -> list[str]:
        """A key's lines may be written apart, or with other ends."""
        parts = re.findall(r"[\w+/=]{16,}", token) if len(token.split()) > 1 else [token]
        return [each for each in parts if not self._runs.isdisjoint(re.findall(_RUN, each))]

    def _passages(self) -> Iterator[str]:
        """The text around the random words, since every token holds one."""
        start = end = 0
        for found in re.finditer(_RUN, self._text):
            if found[0] in self._runs:
                if found.start() - _AROUND > end or end - start > _LONGEST_PASSAGE:
                    yield self._text[start:end]
                    start = max(found.start() - _AROUND, 0)
                end = found.end() + _AROUND
        yield self._text[start:end]


def _secret_words(name: str) -> set[str]:
    """The words of a name, if they say that it holds a credential."""
    lower = name.lower()
    if not any(each in lower for each in _SECRETS):
        return set()
    words = [each for each in words_in(name) if each not in ("base", "value")] or [""]
    last = "key" if words[-3:] == ["access", "key", "id"] else words[-1]
    is_secret = last in _SECRETS or last.endswith(_ENDINGS)
    is_any_key = last == "key" and _OF_A_KEY.isdisjoint(words) and not (name.isupper() and words[1:])
    return set(words) if is_secret and not is_any_key and _NOT_SECRET.isdisjoint(words) else set()


def _is_credential(name: str, value: str) -> bool:
    if not (words := _secret_words(name)):
        return False
    if is_uuid(value) and words.isdisjoint({"api", "apikey", "secret", *_PASSWORDS}):
        return False
    return len(value) >= (10 if words & _PASSWORDS else 16) and is_random(value)


def _is_password(value: str, host: str) -> bool:
    """One that a person chose counts unless it is a plain word, or is for a host that only a sample has."""
    is_local = "." not in host or host.startswith(("127.", "0.")) or "example" in host
    is_chosen = len(value) >= SHORTEST and any(map(str.isdigit, value)) and "pass" not in value.lower()
    return is_random(value) or (is_chosen and not is_local)


def _is_worth_following(name: str, value: str) -> bool:
    if _secret_words(name):
        is_word = value.replace("_", "").replace(".", "").isalpha()
        return not is_word or is_random(value) or (name.isupper() and len(value) >= 12 and "." not in value)
    is_setting = name.isupper() and "PUBLIC" not in name and "://" not in value
    return is_setting and len(value) >= 12 and is_random(value)
