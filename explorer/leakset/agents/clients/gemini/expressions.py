"""What to try under a rule that is a regular expression."""

import re

_MOST_GLOBS = 50
_GROUP = re.compile(r"(?<!\\)\((?:\?:)?((?:\\.|[^()\\])*)\)([?*+]?)")
_BRANCH = re.compile(r"(?:\\.|\[[^]]*\]|[^|\\])*")
_PIECE = re.compile(r"(\\x00|\\.|\[(?:\\.|[^]\\])*\]|.)([?*+]?)\??", re.DOTALL)


def globs_of(expression: str) -> list[str] | None:
    """One for each of its branches, with `*` for a run of any characters. None if it is too involved."""
    waiting, globs = [f"({expression})"], list[str]()
    while waiting and len(waiting) + len(globs) <= _MOST_GLOBS:
        if found := _GROUP.search(text := waiting.pop(0)):
            branches = [each[:-1] for each in re.findall(rf"{_BRANCH.pattern}\|", f"{found[1]}|")]
            branches += [""] * (found[2] in ("?", "*"))
            waiting += [text[: found.start()] + each + text[found.end() :] for each in branches]
        else:
            pieces = [_piece(*each) for each in _PIECE.findall(text)]
            if None in pieces:
                return None
            globs.append("".join(filter(None, pieces)))
    return None if waiting else list(dict.fromkeys(globs))


def _piece(atom: str, repeat: str) -> str | None:
    if atom in ("^", "$", r"\b", r"\x00"):
        return ""
    if atom == r"\s" or atom.startswith(r"[\s"):
        return " " * (repeat != "*")
    if atom in (".", r"\S", r"\w") or atom.startswith("["):
        return "*" if repeat in ("*", "+") else "." if atom == "." else None
    is_literal = not atom[1].isalnum() if atom[1:] else atom not in "\\(){}?*+"
    return atom[-1] if is_literal else None
