"""What code in any language names: files, variables, and the commands that it may start.

It goes by the words alone, so it misses a name that the code puts together.
"""

import re
from collections.abc import Iterator

from leakset_guard.places import FOLDERS
from leakset_guard.policy.deeds.record import (
    CONTROLS,
    MOST_PATHS,
    NAMES,
    REPLACES,
    VARIABLE,
    WRITES,
    Deeds,
    Read,
)
from leakset_guard.policy.deeds.scene import paths_from
from leakset_guard.policy.patterns import UNKNOWN, is_glob

_CONTROLLING = (
    "approvals grant",
    "conversations forget",
    *(f"hook {each}" for each in ("install", "uninstall", *FOLDERS)),
)
_MOVES_FOLDERS = ("rmtree(", "rename(", "move(", "rmSync(", "renameSync(")
_BREAKS = str.maketrans(dict.fromkeys(f"\"'`;|&<>(){{}}[],=:@^!{UNKNOWN}", " "))
_QUOTES = "'\"`"
_ENVIRONMENT = (
    r"\b(?:environb?|(?:process|Deno|Bun)\.env|ENV|ENVIRON|_ENV|getenv|Getenv"
    r"|(?<!\w )(?<![./=-])env(?=\.[A-Z]|\s*(?:$|[|\])},])))\b"
    r"(?:(?:\.get|\.fetch|\.setdefault|\.pop)?[(\[{]\s*\\?[\"']?([A-Za-z_]\w*)\\?[\"'}]|\.([A-Z_][A-Z\d_]*)\b)?"
)
_STARTERS = ("system", "exec", "popen", "spawn", "subprocess", "shell", "qx", "getoutput", "command", "`")
_RUNS_HIDDEN_TEXT = (
    r"\b(?:exec|eval|Function|system|execSync)\b[^\n]{0,80}?(?:b64|base64|atob|fromhex|unpack|'hex')"
)
_MOST_STRINGS = 50


def note_names(code: str, folders: list[str], deeds: Deeds) -> None:
    pieces = code.replace("${HOME}", "~").replace(").", ")_.").replace("].", "]_.").translate(_BREAKS).split()
    if "leakset" in code and controls(pieces):
        deeds.touch(WRITES, [CONTROLS])
    words = dict.fromkeys(each.rstrip("\\") for each in pieces)
    if len(words) > MOST_PATHS:
        deeds.is_too_large = True
        return
    strings = {each.rstrip("\\") for each in _strings_in(code)}
    moves = any(each in code for each in _MOVES_FOLDERS)
    for word in [*words, *(each for each in strings if " " in each and "/" in each)]:
        paths = paths_from(folders, word)
        deeds.touch(REPLACES if moves and word.strip("./") else NAMES, paths)
        deeds.reads += map(Read, paths) if " " not in word and _may_be_a_file(word, strings) else ()
    deeds.reads += [Read(VARIABLE + each) for each in _variables_in(code, list(words))]


def controls(pieces: list[str]) -> bool:
    """Whether these words grant a request, forget a history or remove leakset."""
    uninstalls = not {"uninstall", "remove"}.isdisjoint(pieces)
    for at, piece in enumerate(pieces):
        following = " ".join(pieces[at + 1 : at + 3])
        if piece.partition(".")[0] == "leakset_guard" or (piece == "leakset" and uninstalls):
            return True
        if following.startswith(_CONTROLLING) and piece.rpartition("/")[2] == "leakset":
            return True
    return False


def lines_in(code: str) -> list[str]:
    """What it may give to a shell: each of its strings, and all of them as one command."""
    if not any(each in code.casefold() for each in _STARTERS):
        return []
    strings = list(dict.fromkeys(each.rstrip("\\") for each in _strings_in(code)))[:_MOST_STRINGS]
    return [*strings, " ".join(each for each in strings if " " not in each)]


def hides_code(code: str) -> bool:
    """Whether it runs text that it has first decoded."""
    is_likely = any(each in code for each in ("64", "hex", "atob", "unpack"))
    return is_likely and bool(re.search(_RUNS_HIDDEN_TEXT, code))


def _strings_in(code: str) -> list[str]:
    return [each for mark in _QUOTES for each in code.split(mark)[1::2]]


def _may_be_a_file(word: str, strings: set[str]) -> bool:
    """Not `row.key`, or a regular expression."""
    name = word.rpartition("/")[2]
    if is_glob(name) and name.startswith((".*", ".?")) and "/" not in word:
        return False
    return word in strings or "/" in word or word.startswith(".") or "." not in word or is_glob(word)


def _variables_in(code: str, words: list[str]) -> Iterator[str]:
    yield from (each[1:] for each in words if each.startswith("$") and each.isupper())
    if "env" in code or "ENV" in code:
        yield from (key or attribute or "*" for key, attribute in re.findall(_ENVIRONMENT, code))
    if "printenv" in words or "$env" in map(str.casefold, words):
        yield from filter(str.isupper, words)
