"""A simple command, and the limits on reading one."""

from collections.abc import Mapping

from leakset_guard.policy.deeds.record import TEMPORARY

MOST_VALUES = 256
_MOST_WORK = 1_000_000
"""In characters. A word, a path or a command counts as `PIECE` of them."""
PIECE = 25
_SHOWN_AS_GIVEN = ("which", "realpath", "readlink")


class UnreadableError(Exception):
    """The message goes on from "because"."""


class SpentError(Exception):
    """A call has used up its `Budget`."""


class Budget:
    """For all the lines of one call, since a short one can expand to any size."""

    def __init__(self) -> None:
        self._left = _MOST_WORK

    def spend(self, work: int) -> None:
        self._left -= work
        if self._left < 0:
            raise SpentError


class Command:
    def __init__(self, words: list[str], folders: list[str]) -> None:
        self.words = words
        """Without their quotes, and with variables filled in. A command stands once for each of their values."""
        self.folders = folders
        """Where it may run."""
        self.inputs: list[str] = []
        self.outputs: list[str] = []
        self.given: list[str] = []
        """Here-documents and here-strings."""
        self.settings: list[str] = []
        """`NAME=value`, for the command or, if it has no words, for the shell."""
        self.variables: list[str] = []
        """Those of the environment that it expands. `*` stands for any."""
        self.known: Mapping[str, list[str]] = {}
        """The values of the variables that the line has set, which a shell that it starts may get."""
        self.sources: list[Command] = []
        """The commands whose output it gets, through a pipe, a substitution or a variable."""
        self.unread = ""
        """Why the line could not be parsed. This is then its last command, and has no words."""

    def extend(self, more: "Command") -> None:
        for part in ("words", "inputs", "outputs", "given", "settings", "variables", "sources"):
            getattr(self, part).extend(getattr(more, part))

    def upstream(self, budget: Budget) -> list["Command"]:
        """Itself, and all whose output may reach it."""
        found, seen = [self], {self}
        for each in found:
            budget.spend(1 + len(each.sources) + len(each.words))
            found += [source for source in dict.fromkeys(each.sources) if source not in seen]
            seen.update(each.sources)
        return found

    @property
    def program(self) -> str:
        return self.words[0].rpartition("/")[2] if self.words else ""

    @property
    def printed(self) -> str | None:
        """If its words and the text that it is given tell."""
        program, rest = self.program, self.words[1:]
        if program == "echo" and not any("\\" in each for each in rest):
            return " ".join(rest[1:] if rest[:1] in (["-n"], ["-e"]) else rest)
        if program == "printf" and rest:
            return _formatted(rest[0], rest[1:])
        if program == "cat" and len(self.given) == 1 and not rest:
            return self.given[0]
        if program == "mktemp" and set(rest) <= {"-d"}:
            return TEMPORARY
        is_lookup = program in _SHOWN_AS_GIVEN or self.words[:2] == ["command", "-v"]
        return rest[-1] if is_lookup and rest else None


def _formatted(form: str, values: list[str]) -> str | None:
    first, *parts = form.replace("\\n", "\n").replace("\\t", "\t").split("%s")
    if any("%" in each or "\\" in each for each in (first, *parts)) or first.startswith("-"):
        return None
    if not parts or len(form) * len(values) > _MOST_WORK:
        return None if parts else first
    values = values + [""] * (-len(values) % len(parts) if values else len(parts))
    return "".join(
        first * (not at % len(parts)) + each + parts[at % len(parts)] for at, each in enumerate(values)
    )
