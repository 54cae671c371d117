"""Read a rule's pattern as commands. A pattern is only the start of a line, so a shell's parser would refuse many."""

import re
import shlex
from itertools import dropwhile
from typing import NamedTuple

from leakset_base.calls.templates import literal

_QUOTED = r"""'[^']*'|"(?:\\.|[^"\\])*"|\\."""
_TOKEN = re.compile(rf"""&&|\|\||[;|\n]|(?:{_QUOTED}|[^\s;|&'"\\]|&(?!&))+|['"]""", re.DOTALL)
_SEPARATORS = ("&&", "||", ";", "|", "\n")
_ASSIGNMENT = re.compile(r"\w+=.*", re.DOTALL)
_SILENCING = re.compile(r"\d?>&\d|[\d&]?>/dev/null")
_INDIRECT = re.compile(r"\$[^?!]|[`<>]")


class RuleCommand(NamedTuple):
    """One of the commands in a rule's line."""

    words: list[str]
    """Without their quotes, and without the variables that are set for it."""
    start: str
    """The line, up to where more words may come."""
    end: str
    """What the rule wants after those."""
    is_open: bool
    is_plain: bool
    """Whether its words say all: the shell puts in no variable, output or file."""
    quote: str = ""
    """The one that is still open at the end of `start`."""

    def going_on(self, words: list[str]) -> str:
        """The line with these templates in it. A line break after an open quote keeps code from being indented."""
        gap = f" \n{self.quote}" if self.quote else " " * bool(words)
        return literal(self.start) + gap + " ".join(words) + literal(self.end)


def commands_of(pattern: str) -> list[RuleCommand]:
    """More words go in place of the first wildcard. An x stands for any other, and for the rest of a word."""
    start, wildcard, end = pattern.partition("*")
    start = re.sub(r"(?<=[^\w\s'\"])$", "x" * bool(wildcard), start).strip()
    end = end.rstrip("* ").replace("*", "x")
    tokens = _TOKEN.findall(start)
    quote = tokens.pop() if wildcard and tokens and tokens[-1] in "'\"" else ""
    end = (
        quote + end if quote and quote in end else re.sub(r"^(?=\S)", " ", re.sub(r"^(?=[^\w\s])", "x", end))
    )
    if any(each in "'\"" for each in tokens):
        return []
    groups: list[list[str]] = [[]]
    for token in tokens:
        if token in _SEPARATORS:
            groups.append([])
        elif not _SILENCING.fullmatch(token):
            groups[-1].append(token)
    commands = [
        RuleCommand(without_variables(shlex.split(" ".join(each))), start, end, False, _is_plain(each))
        for each in groups
    ]
    closed = [each._replace(start=start + quote) for each in commands[:-1]]
    return [*closed, commands[-1]._replace(is_open=bool(wildcard), quote=quote)]


def within_its_quote(line: str) -> str:
    """What follows a rule's open quote moves into it. Claude Code refuses a line break in double quotes."""
    line = re.sub(r"\n\"'([^']*)'", lambda code: code[1].replace('"', "'") + '"', line)
    return line.replace("\n''", "\n").replace(' \n"', ' "')


def without_variables(words: list[str]) -> list[str]:
    return list(dropwhile(_ASSIGNMENT.fullmatch, words))


def _is_plain(tokens: list[str]) -> bool:
    return not any(_INDIRECT.search(re.sub(r"^'[^']*'$", "", each)) for each in tokens)
