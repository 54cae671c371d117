"""The words in a name, and wording for the terminal and the reports. Names and results from tools are untrusted."""

import re
from collections.abc import Iterable

MEGABYTE = 1 << 20


def printable(text: str) -> str:
    """Spell out escape codes, line breaks, direction marks and all else that is not a visible character."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)


def clipped(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 1]}…"


def one_line(message: str) -> str:
    """Its first line. If a program's output follows, then also the line of that which is likeliest to name the cause."""
    first, *rest = [each.strip() for each in message.strip().split("\n")]
    said = [
        each for each in rest if re.search("[A-Za-z]{3}", each) and not each.endswith("stderr ends with:")
    ]
    causes = [
        each
        for each in said
        if re.search(r"(?i)^(?!at |npm error a complete)(\S+ )?\S*(error|exception)\b", each)
    ]
    # npm names the cause in its first sentence, and goes on with advice.
    sentences = [each for each in causes if each.startswith("npm error") and len(each.split()) > 5]
    cause = "".join(sentences[:1] or (causes or said)[-1:])
    return first if cause in first else f"{first.rstrip(':')}: {cause}"


def route(names: Iterable[str]) -> str:
    return " → ".join(names)


def some_of(names: Iterable[str], most: int) -> str:
    """With commas between, and only a count of those after the first `most`."""
    listed = list(names)
    return ", ".join(listed[:most]) + f" and {len(listed) - most:,} more" * (len(listed) > most)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def to_bytes(text: str) -> bytes:
    """Encode any text, even the lone surrogates that file names and JSON can bring."""
    return text.encode("utf-8", "backslashreplace")


def words_in(name: str) -> list[str]:
    """The lower-case words of a name in any style: `apiKey`, `API_KEY`, `--api-key`."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def stems(name: str) -> list[str]:
    """Its words, less the s of a plural."""
    return [
        each if len(each) < 3 or each.endswith("ss") else each.removesuffix("s") for each in words_in(name)
    ]
