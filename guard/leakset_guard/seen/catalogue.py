"""Kingfisher's rules for vendors' tokens, most of which are Betterleaks', as plain data for Python's `re`.

Only their patterns are taken. Its validators, which ask the vendors, are never made.
"""

import re
from collections import Counter
from collections.abc import Iterator
from re import _parser
from typing import Any

import kingfisher_sdk
from kingfisher_sdk import _native

SOURCES = (__file__, _native.__file__)
"""The files from which the rules are made."""
_REPLACED = ("betterleaks.generic-credential-uri", "betterleaks.kubernetes-secret-yaml")
"""The detector finds a password in a URL or under a name itself, and tells it from a sample."""
_POSIX_CLASSES = {"[:alnum:]": "a-zA-Z0-9", "[:alpha:]": "a-zA-Z", "[:xdigit:]": "a-fA-F0-9"}
_END = r"""(?:\\?['"\x60]|[\s;]|\\[nr]|$)"""
"""Most rules want this after a token. In a result, a comma or a bracket may follow as well."""
_SHORTEST_KEYWORD, _MOST_KEYWORDS = 2, 16


def plain_rules() -> list[list[Any]]:
    """The fields of each `VendorRule`. It takes seconds, since the library compiles them all."""
    library = kingfisher_sdk.Rules(cache=False)
    rules = [library.detail(each["id"]) for each in library.metadata() if each["visible"]]
    samples = {each["id"]: list(_samples(each["betterleaks_filter"])) for each in rules}
    uses = Counter(each for own in samples.values() for each in set(own))
    plain = []
    for rule in rules:
        pattern = _for_python(rule["pattern"])
        # A rule for certain files cannot speak of a result, and `re` is too slow for one that spans any text.
        if rule["path"] or rule["id"] in _REPLACED or any(each in pattern for each in ("|.*", "[^{]+")):
            continue
        if rule["depends_on_rule"] and "|key)" in pattern:  # only a second value tells it from any key
            continue
        if keywords := _keywords(_parser.parse(pattern)):
            # Those that most rules share are about placeholders, which the detector knows.
            own = [_for_python(each) for each in samples[rule["id"]] if uses[each] < len(rules) / 2]
            plain.append([sorted(keywords), pattern, rule["betterleaks_secret_group"] or 0, own])
    return plain


def _for_python(pattern: str) -> str:
    """Python takes flags only at the start. To ignore case in more of a pattern only makes it find more."""
    flags = "".join(sorted(set("".join(re.findall(r"\(\?([isxm]+)\)", pattern)))))
    pattern = re.sub(r"\(\?[isxm]+\)", "", pattern).replace(r"\z", r"\Z").replace(_END, r"(?![\w-])")
    for name, characters in _POSIX_CLASSES.items():
        pattern = pattern.replace(name, characters)
    return f"(?a{flags}){pattern}"


def _samples(node: Any) -> Iterator[str]:
    """The patterns for the values that a rule's filter sets aside, such as the keys in a vendor's manual."""
    if node and node.get("operator") == "||":
        yield from (*_samples(node["left"]), *_samples(node["right"]))
    elif node and node.get("callee", {}).get("value") == "matchesAny":
        subject, patterns = node["arguments"]
        if subject.get("property", {}).get("value") == "secret":
            yield from (each["value"] for each in patterns.get("nodes", ()))


def _keywords(parsed: Any) -> set[str]:
    """Texts in lower case, of which each match holds one. Empty if there are none."""
    choices, run = [], {""}
    for kind, value in parsed:
        texts = _texts(str(kind), value)
        if texts and len(run) * len(texts) <= _MOST_KEYWORDS:
            run = {start + each for start in run for each in texts}
            continue
        choices += [run, _keywords_within(str(kind), value)]
        run = texts or {""}
    usable = [each for each in [*choices, run] if each and min(map(len, each)) >= _SHORTEST_KEYWORD]
    return max(usable, key=lambda each: (min(map(len, each)), -len(each)), default=set())


def _keywords_within(kind: str, value: Any) -> set[str]:
    if kind == "BRANCH":
        branches = list(map(_keywords, value[1]))
        return set().union(*branches) if all(branches) else set()
    return _keywords(value[-1]) if kind == "SUBPATTERN" or (kind.endswith("_REPEAT") and value[0]) else set()


def _texts(kind: str, value: Any) -> set[str]:
    """All that a part of a pattern matches, if those are few."""
    if kind == "LITERAL":
        return {chr(value).lower()}
    if kind == "IN" and all(str(each) == "LITERAL" for each, _ in value):
        return {chr(each).lower() for _, each in value}
    found: set[str] = set()
    for branch in value[1] if kind == "BRANCH" else [value[-1]] if kind == "SUBPATTERN" else []:
        run = {""}
        for inner, part in branch:
            run = {start + each for each in _texts(str(inner), part) for start in run}
            if not 0 < len(run) <= _MOST_KEYWORDS:
                return set()
        found |= run
    return found
