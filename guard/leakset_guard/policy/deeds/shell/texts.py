"""The parts of the shell's expansion that need only text."""

import re
from collections.abc import Iterator

from leakset_guard.policy.deeds.shell.command import MOST_VALUES, UnreadableError
from leakset_guard.policy.patterns import UNKNOWN

SPLIT = "\2"
"""Stands where the shell cuts the value of an expansion into words."""
UNKNOWN_WORDS = UNKNOWN * 2
"""An unknown value outside quotes, which may be several words."""
_HIDING_BRACES = str.maketrans("{},", "\ue002\ue003\ue004")
_SHOWING_BRACES = {hidden: shown for shown, hidden in _HIDING_BRACES.items()}


def limited(values: list[str]) -> list[str]:
    if len(values) > MOST_VALUES:
        raise UnreadableError(f"a word in it has more than {MOST_VALUES} values")
    return values


def unescaped(text: str, is_quoted: bool) -> str:
    if "\\" not in text:
        return text
    return re.sub(r'\\\n|\\([$`"\\])' if is_quoted else r"\\\n|\\(.)", r"\1", text)


def from_ansi_c(text: str) -> str:
    """The inside of `$'…'`."""

    def character(escape: re.Match[str]) -> str:
        code = escape[1]
        if code[0] in "xuU" and code[1:]:
            return chr(min(int(code[1:], 16), 0x10FFFF)).encode(errors="replace").decode()
        return chr(int(code, 8)) if code[0] in "01234567" else {"n": "\n", "t": "\t"}.get(code, code)

    return re.sub(r"(?s)\\(x[\da-fA-F]{1,2}|u[\da-fA-F]{1,4}|U[\da-fA-F]{1,8}|[0-7]{1,3}|.)", character, text)


def outside_quotes(value: str) -> str:
    spaced = value.replace(" ", SPLIT).replace("\n", SPLIT).replace("\t", SPLIT)
    return spaced.replace(UNKNOWN_WORDS, UNKNOWN).replace(UNKNOWN, UNKNOWN_WORDS)


def as_quoted(value: str) -> str:
    """Its braces are left alone by `without_braces`."""
    return value.translate(_HIDING_BRACES)


def without_braces(word: str) -> list[str]:
    """A range is left as a glob that covers it."""
    word = re.sub(r"\{(\w+)\.\.(\w+)(\.\.\d+)?\}", "*", word) if ".." in word else word
    done, waiting = [], [word]
    while waiting:
        word = waiting.pop()
        if "," in word and (found := re.search(r"\{([^{},]*,[^{}]*)\}", word)):
            waiting += [
                word[: found.start()] + each + word[found.end() :] for each in found[1].split(",")[::-1]
            ]
        else:
            done.append(word.translate(_SHOWING_BRACES))
        limited(done + waiting)
    return done


def substitutions_in(text: str) -> Iterator[str]:
    """The commands in `$(…)` and in backquotes, in text whose quotes mean nothing."""
    depth, start, is_in_backquotes = 0, 0, False
    for mark in re.finditer(r"(?s)\\.|\$\(|[()`]", text) if "$(" in text or "`" in text else ():
        if mark[0] == "`" and not depth:
            if is_in_backquotes:
                yield re.sub(r"\\([$`\\])", r"\1", text[start : mark.start()])
            start, is_in_backquotes = mark.end(), not is_in_backquotes
        elif is_in_backquotes:
            continue
        elif mark[0] == "$(" or (mark[0] == "(" and depth):
            start, depth = start if depth else mark.end(), depth + 1
        elif mark[0] == ")" and depth and not (depth := depth - 1):
            inner = text[start : mark.start()]
            if "#" in inner.rpartition("\n")[2].split("'")[-1].split('"')[-1]:
                raise UnreadableError("a comment may hide the end of a substitution")
            is_sum = re.fullmatch(r"\([\w\s$*/%+<>=-]*\)", inner)
            yield from () if is_sum else [inner]
    if depth or is_in_backquotes:
        raise UnreadableError("a substitution in it has no end")
