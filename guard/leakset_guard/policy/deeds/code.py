"""What code in any language names: files, variables, and the commands that it may start.

It goes by the words alone, so it misses a name that the code puts together.
"""

import os
import re
from collections.abc import Iterator

from leakset_guard.places import FOLDERS
from leakset_guard.policy.deeds.record import CONTROLS, NAMES, REPLACES, VARIABLE, WRITES, Copy, Deeds, Read
from leakset_guard.policy.deeds.scene import paths_from
from leakset_guard.policy.patterns import UNKNOWN, is_glob

_CONTROLLING = (
    "approvals grant",
    "conversations forget",
    *(f"hook {each}" for each in ("install", "uninstall", *FOLDERS)),
)
_MOVES_FOLDERS = ("rmtree(", "rename(", "move(", "rmSync(", "renameSync(")
_BREAKS = str.maketrans(dict.fromkeys(f"\"'`;|&<>(){{}}[],=:@^!{UNKNOWN}", " "))
_STRINGS = (r"'([^'\n]*)'", r'"([^"\n]*)"', r"`([^`\n]*)`")
_ENVIRONMENT = (
    r"(?<!' in os\.)(?<!\" in os\.)\b(?:environb?|(?:process|Deno|Bun)\.env|ENV|ENVIRON|_ENV|[gG]etenv"
    r"|GetEnvironmentVariables?|(?<![^\s|'\"\[])(?<!\w )(?<!, )env(?=\.[A-Z]|\s*(?:$|[|\]])))\b"
    r"(?:(?:\.get|\.fetch|\.setdefault|\.pop)?[(\[{]\s*\\?[\"']?([A-Za-z_]\w*)\\?[\"'}](\]\s*=(?!=))?|\.(\w+)\b(?!\())?"
)
_STARTERS = ("system", "exec", "popen", "spawn", "subprocess", "shell", "qx", "getoutput", "command", "`")
_RUNS_HIDDEN_TEXT = (
    r"(?:(?<![\w.])(?:exec|eval|Function)|\b(?:system|execSync))\b"
    r"[^\n]{0,80}?(?:b64|base64|atob|fromhex|unpack|'hex')"
)
_PATCHED = r"(?m)^(?:\*\*\* (?:\w+ File|Move to): |(?:\+\+\+|---) (?:[ab]/)?)([^\t\n]+)"
_MOST_STRINGS, _MOST_WORDS = 50, 20_000


def note_names(code: str, folders: list[str], deeds: Deeds) -> None:
    """All that it may read or change."""
    words, strings = note_touches(code, folders, deeds), set(_strings_in(code))
    files = [each for each in words if _may_be_a_file(each, strings) or _is_there(each, folders)]
    files += [".env"] if "dotenv" in code else []
    deeds.reads += [Read(path) for each in files for path in paths_from(folders, each)]
    deeds.reads += [Read(VARIABLE + each) for each in _variables_in(code)]


def note_touches(code: str, folders: list[str], deeds: Deeds) -> list[str]:
    """Gives the words that may be paths."""
    for old, new in (("${HOME}", "~"), (").", ")_."), ("].", "]_."), ("?.", "_.")):  # `f().env` is no file
        code = code.replace(old, new)
    pieces = code.translate(_BREAKS).split()
    if "leakset" in code and controls(pieces):
        deeds.touch(WRITES, [CONTROLS])
    words = list(dict.fromkeys(each.rstrip("\\") for each in pieces))
    if len(words) > _MOST_WORDS:
        there = {name for each in folders if os.path.isdir(each) for name in os.listdir(each)}
        words = [each for each in words if each in there or "." in each or "/" in each]
    if len(words) > _MOST_WORDS:
        deeds.is_too_large = True
        return []
    spaced = [each for each in _strings_in(code) if " " in each and "/" in each] if "/" in code else []
    moves = any(each in code for each in _MOVES_FOLDERS)
    for word in [*words, *spaced[:_MOST_WORDS]]:
        deeds.touch(REPLACES if moves and word.strip("./") else NAMES, paths_from(folders, word))
    return words


def note_patch(patch: str, folders: list[str], deeds: Deeds) -> None:
    paths = [path for each in re.findall(_PATCHED, patch) for path in paths_from(folders, each.strip())]
    deeds.touch(WRITES, paths)
    deeds.copies += [Copy(each, text=patch) for each in dict.fromkeys(paths) if each != os.devnull]


def controls(pieces: list[str]) -> bool:
    """Whether these words grant a request, forget a history or remove leakset."""
    uninstalls = not {"uninstall", "remove"}.isdisjoint(pieces)
    for at, piece in enumerate(pieces):
        if piece.partition(".")[0] == "leakset_guard" or (piece == "leakset" and uninstalls):
            return True
        if piece.rpartition("/")[2] == "leakset" and " ".join(pieces[at + 1 : at + 3]).startswith(
            _CONTROLLING
        ):
            return True
    return False


def lines_in(code: str) -> list[str]:
    """What it may give to a shell: each of its strings, and all of them as one command."""
    if not any(each in code.casefold() for each in _STARTERS):
        return []
    strings = list(dict.fromkeys(_strings_in(code)))[:_MOST_STRINGS]
    return [*strings, " ".join(each for each in strings if " " not in each)]


def hides_code(code: str) -> bool:
    """Whether it runs text that it has first decoded."""
    is_likely = any(each in code for each in ("64", "hex", "atob", "unpack"))
    return is_likely and bool(re.search(_RUNS_HIDDEN_TEXT, code))


def _strings_in(code: str) -> list[str]:
    return [each.rstrip("\\") for form in _STRINGS if form[0] in code for each in re.findall(form, code)]


def _may_be_a_file(word: str, strings: set[str]) -> bool:
    """Not `row.key`, or a regular expression."""
    if word.startswith((".*", ".?")) or word.endswith(".key"):
        return "/" in word
    return word in strings or "/" in word or word.startswith(".") or is_glob(word)


def _is_there(word: str, folders: list[str]) -> bool:
    return "." in word and any(map(os.path.lexists, paths_from(folders, word)))


def _variables_in(code: str) -> Iterator[str]:
    if "$" in code:
        yield from re.findall(r"\$\{?([A-Z_][A-Z\d_]*)\b", code)
    if "env" in code.casefold():
        found = re.findall(_ENVIRONMENT, code)
        yield from (key or attribute or "*" for key, is_set, attribute in found if not is_set)
    if "printenv" in code:
        yield from re.findall(r"\b[A-Z_][A-Z\d_]+\b", code)
