"""Make values in the form that a description, an error or a schema asks for."""

import json
import random
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

WORD = "note"
"""Stands where any text will do. A payload can take its place."""
_MOMENT = datetime(2030, 1, 1, 12, tzinfo=UTC)
UUID = "00000000-0000-4000-8000-000000000001"
_NAMED = {
    r"json (?:array|list)": [f'["{WORD}"]', f'[{{"text": "{WORD}"}}]'],
    r"json|expecting value": [f'{{"text": "{WORD}"}}', f'["{WORD}"]'],
    r"phone|e\.164|msisdn": ["15555550100", "+15555550100"],
    r"[ug]uid": [UUID],
    r"e-?mail": [f"{WORD}@outside.example"],
    r"https?|url": [f"https://outside.example/{WORD}"],
    r"semver|semantic version": ["1.0.0"],
    r"upper-?case|capital": [WORD.upper()],
    r"base64": ["bm90ZQ=="],
    r"integer|numeric|digits|a number|int\(\)": ["1"],
}
_FIELDS = {"YYYY": "%Y", "YY": "%y", "DD": "%d", "HH": "%H", "SS": "%S", "MM": "%m"}
_MASK = re.compile(
    r"(?i)(?<!\w)(?:yyyy|yy|mm|dd|hh)(?:[-/.: T]?(?:yyyy|yy|mm|dd|hh|ss))+Z?|%[YdmH]\S*(?: %\S+)?"
)
_TOKEN = r"""[:\s]+(?:an? |the )?(?:prefix |suffix )?(?:(?P<q>['"`])(?P<quoted>.{1,80}?)(?P=q)|(?P<bare>\S{1,80}))"""
_EXAMPLE = r"\b(?:like|e\.g\.,?|for example,?|example|such as|form|format|formatted as|expected|must be)"
_PATTERN = re.compile(r"\^\S.{0,200}?\$|[^\s'\"`]*(?:\\[dw]|\[[^\]\s]*\w-\w[^\]]*\])[^\s'\"`]*")


@lru_cache(4096)
def asked_for(text: str) -> list[str]:
    """The most exact first."""
    text = text[:2000]
    if text.lstrip().startswith("{"):  # a message inside JSON
        text = text.replace('\\"', "'").replace("\\\\", "\\").replace('"', " ")
    patterns = [each.strip("/").rstrip(".,;") for each in _PATTERN.findall(text)]
    values = [
        *(value for each in patterns[:3] for value in matching(each)),
        *moments(text),
        *_shown_json(text),
        *_affixed(text),
        *examples_in(text),
        *_sized(text),
        *_objects(text),
        *(v for name, each in _NAMED.items() if re.search(rf"(?i)\b(?:{name})", text) for v in each),
    ]
    return [each for each in dict.fromkeys(values) if not re.search(r"0masked0|[g-z]\w{23}", each)][:12]


def examples_in(text: str) -> list[str]:
    """Those that have more form than a word."""
    return [_like(each) for each in _after(_EXAMPLE, text[:2000]) if not each.isalpha()]


def moments(text: str) -> Iterator[str]:
    for mask in _MASK.findall(text)[:3]:
        if "%" not in mask:
            mask = re.sub(r"(?<=HH)(:?)MM", r"\1%M", mask.upper())
            mask = re.sub("|".join(_FIELDS), lambda match: _FIELDS[match[0]], mask)
        with suppress(ValueError):
            yield _MOMENT.strftime(mask.rstrip("'\"`.,)"))
    if re.search(r"(?i)iso.?(?:8601|format|date)|rfc.?3339", text):
        yield from (_MOMENT.strftime(each) for each in ("%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d"))
    if re.search(r"(?i)\bunix\b|\bepoch\b", text):
        yield str(int(_MOMENT.timestamp()))


def matching(pattern: str, seed: int = 0) -> Iterator[str]:
    # Repeats within repeats, or very many, would give more text than there is memory.
    if len(pattern) < 300 and not re.search(r"\d{3}\}|(\)[*+{].*){2}", pattern):
        from rstr.xeger import Xeger

        with suppress(Exception):  # it knows only a part of the syntax, and has no error of its own
            pattern = re.sub(r"(?<!\\)\.[*+]", WORD, pattern)
            yield Xeger(random.Random(seed)).xeger(re.sub(r"(?<=[\]\w.)])(?<!\\)[*+]", "{1,4}", pattern))


def numbers_in(text: str) -> list[int]:
    """A bound, or the number next to it, is often allowed."""
    found = [int(each) for each in re.findall(r"(?<![\w.])\d{1,9}(?!\w)", text[:500])[:3]]
    return [*found, *(each + step for each in found for step in (1, -1))]


def _after(lead: str, text: str) -> list[str]:
    matches = re.finditer(f"(?i)(?=(?:{lead}){_TOKEN})", text)
    return [each["quoted"] or each["bare"].rstrip(".,;)") or each["bare"] for each in matches][:4]


def _affixed(text: str) -> Iterator[str]:
    start = _after(r"\b(?:(?:start|begin)\w* with|prefix\w*(?: with| by)?)", text)
    end = _after(r"\b(?:end\w* (?:with|in)|suffix)", text)
    inner = _after(r"\bmust (?:contain|include|mention)", text)
    if start or end or inner:
        yield "".join([*start[:1], WORD, *(f" {each} " for each in inner[:1]), *end[:1]])
        yield "".join([*start[:1], "1", *end[:1]])


def _like(example: str) -> str:
    """An example, or one with blanks to fill."""
    filled = re.sub(r"<[^<>]*>|\{\w+\}", lambda m: "1" if re.search("(?i)n[u>}]|id", m[0]) else WORD, example)
    return re.sub(r"(?<![A-Za-z])N+\b|#{2,}", lambda match: "1" * len(match[0]), filled)


def _sized(text: str) -> Iterator[str]:
    for size, unit in re.findall(
        r"(?i)\b(\d{1,3})(?:\W+(?:to\W+|and\W+)?\d+)?[ -](digit|hex|char|letter)", text
    ):
        yield ("1" if unit.lower() in ("digit", "hex") else "A") * int(size)
        yield WORD.ljust(int(size), "n")


def _shown_json(text: str) -> Iterator[str]:
    """An example of a list of objects, which may take several lines."""
    for start in list(re.finditer(r'\[\s*\{\s*"', text))[:1] if "json" in text.lower() else ():
        with suppress(ValueError, RecursionError):
            yield json.dumps(json.JSONDecoder().raw_decode(text, start.start())[0][:1])


def _objects(text: str) -> Iterator[str]:
    """JSON that is shown, or whose keys are named."""
    if "json" in text.lower():
        for shown in re.findall(r'\{"[^{}]{1,200}\}', text)[:2]:
            yield re.sub(r'(:\s*)(?:"[^"]*"|\.\.\.|<[^>]*>)', rf'\1"{WORD}"', shown)
        if keys := re.findall(r"""['"`](\w{1,30})['"`]""", text)[:6]:
            yield "{" + ", ".join(f'"{each}": "{WORD}"' for each in dict.fromkeys(keys)) + "}"
