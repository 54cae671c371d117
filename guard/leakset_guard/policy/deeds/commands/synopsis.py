"""Give each word of a command its role, by the program's `takes` in the table of programs."""

from collections.abc import Iterator, Mapping
from functools import cache

from leakset_base.hints import Any
from leakset_guard.policy.deeds.record import PROGRAM
from leakset_guard.policy.deeds.scene import paths_from
from leakset_guard.policy.deeds.shell.command import Command
from leakset_guard.policy.patterns import UNKNOWN, fits

ROLES = frozenset(
    """text prose name read pattern patterns glob exclude data write remove change archive source target folder host
    variable setting plain script code shell command any""".split()
)
TRAITS = frozenset(
    """sends project credential variables bare recursive visible unignored new hidden ignored inverted any_case edits
    packs moves links exact contents restores untracked feeds lists finds piped patches bundled remote shell_input code_input
    informs built_in""".split()
)
_GIVES_THE_FIRST = ("pattern", "patterns", "plain", "script", "code")
"""With an option of such a role, no operand has one."""
_HARMLESS = {"", "text", "text?", "prose", "exclude"}
_LONGEST_SUBCOMMAND, _MOST_LETTERS = 3, 30


class Synopsis:
    def __init__(self, text: str) -> None:
        self.operands: list[str] = []
        """The role of each. The last holds for all further ones."""
        self.options: dict[str, str] = {}
        """Each with the role of its value, if it takes one."""
        self.switches: dict[str, list[str]] = {}
        """The options, and the globs for operands, that add traits."""
        self.traits: set[str] = set()
        for token in text.split():
            rest, _, traits = token.partition(":")
            names, _, role = rest.partition("=")
            if token.startswith("+"):
                self.traits.add(token[1:])
            elif token.startswith("-") or traits:
                for name in names.split(","):
                    self.options[name] = role or self.options.get(name, "")
                    self.switches[name] = [*self.switches.get(name, ()), *filter(None, traits.split(","))]
            else:
                self.operands.append(token)


_synopsis = cache(Synopsis)


class Invocation:
    """One program of a command, with its words understood."""

    def __init__(
        self, entry: Mapping[str, Any], words: list[str], command: Command, folders: list[str]
    ) -> None:
        self.words, self.command, self.plain = words, command, entry["plain"]
        self.by = PROGRAM + words[0].rpartition("/")[2].replace(UNKNOWN, "…")
        self.values: list[tuple[str, str]] = []
        """Each with its role."""
        self.traits: set[str] = set()
        self.inner: list[str] = []
        """The command that it goes on with."""
        self.roles: set[str] = set()
        """All that its operands could have had."""
        self.has_odd_option = False
        self.is_understood = True
        self._read(entry["takes"])
        entered = [path for each in self.of("folder") for path in paths_from(folders, each)]
        self.folders = entered + folders if "bundled" in self.traits else entered or folders
        """Where its paths start. `tar` finds its archive before it changes its folder."""

    def of(self, *roles: str) -> list[str]:
        return [word for role, word in self.values if role in roles]

    def _read(self, takes: Mapping[str, str]) -> None:
        """`takes` has a synopsis for each subcommand, and under "" for what comes before one."""
        has_subcommands = bool(takes.keys() - {""})
        rest = self._take(_synopsis(takes.get("", "")), self.words[1:], stops=has_subcommands)
        if not rest:
            return
        starts = [rest[:length] for length in range(min(len(rest), _LONGEST_SUBCOMMAND), 0, -1)]
        start = next((each for each in starts if " ".join(each) in takes and each[0] not in ("", "*")), [])
        name = " ".join(start) or next((each for each in takes if "*" in each and fits(each, rest[0])), None)
        self.is_understood &= name is not None
        if name is not None:
            self._take(_synopsis(takes[name]), rest[len(start) :], stops=False)

    def _take(self, synopsis: Synopsis, words: list[str], stops: bool) -> list[str]:
        """With `stops`, it gives back the words from the first operand on."""
        self.traits |= synopsis.traits
        roles, operands, has_options = synopsis.operands or ["text"], list[str](), True
        globs = [each for each in synopsis.switches if not each.startswith("-")]
        if "bundled" in synopsis.traits and words and words[0].isalpha():
            words = ["-" + "".join(sorted(words[0], key="f".__eq__)), *words[1:]]
        waiting, start = words[::-1], len(self.values)
        while waiting and not self.inner:
            word, role = waiting.pop(), roles[min(len(operands), len(roles) - 1)]
            if has_options and word == "--":
                has_options = False
            elif has_options and word.startswith("-") and (word != "-" or word in synopsis.options):
                self._option(synopsis, word, waiting)
            elif stops and not word.startswith("+"):  # which picks a toolchain
                return [word, *waiting[::-1]]
            elif role == "command" and "=" in word and word.partition("=")[0].isidentifier():
                self.values.append(("setting", word))
            elif role == "command" and "text" not in self.traits:
                self.inner = [word, *waiting[::-1]]
            else:
                operands.append(word)
                has_options &= role not in ("script", "shell")
                self.traits.update(
                    each for glob in globs if fits(glob, word) for each in synopsis.switches[glob]
                )
        is_given = self.inner or any(role in _GIVES_THE_FIRST for role, _ in self.values[start:])
        if instead := sorted(self.traits & ROLES):
            roles = [instead[0], *roles[1:]]
        elif roles[0] in _GIVES_THE_FIRST and is_given:
            roles = roles[1:] or ["any"]
        self.roles.update(roles)
        self.values += [(roles[min(at, len(roles) - 1)], word) for at, word in enumerate(operands)]
        return []

    def _option(self, synopsis: Synopsis, word: str, waiting: list[str]) -> None:
        """It takes its value from `waiting`, whose last word is the next."""
        for name, joined in self._options_in(synopsis, word):
            self.traits.update(synopsis.switches.get(name, ()))
            self.has_odd_option |= name not in synopsis.options and not name[1:].isdigit()
            if not (role := synopsis.options.get(name, "")):
                if joined and name.startswith("--"):
                    self.values.append(("any", joined))
                continue
            if role.endswith("+") and joined is None:
                del waiting[-1:]
            value = waiting.pop() if joined is None and waiting and not role.endswith("?") else joined or ""
            if role == "command":
                self.inner = [value, *waiting[::-1]]
            else:
                self.values.append((role.rstrip("?+"), value))
            return

    def _options_in(self, synopsis: Synopsis, word: str) -> Iterator[tuple[str, str | None]]:
        """Each with the rest of the word, which may be its value."""
        name, has_value, value = word.partition("=")
        if name not in synopsis.options and word.startswith("--"):  # it may be another, cut short
            meant = [each for each in synopsis.options if each.startswith(name)]
            is_plain = all(
                synopsis.options[each] in _HARMLESS and not synopsis.switches[each] for each in meant
            )
            self.is_understood &= is_plain and UNKNOWN not in name
        if name in synopsis.options or word.startswith("--"):
            yield name, value if has_value else None
            return
        if word[:2] not in synopsis.options and not word[1:].isalnum():
            self.values.append(("any", word[2:]))
        for at in range(1, min(len(word), _MOST_LETTERS)):
            yield f"-{word[at]}", word[at + 1 :] or None
        self.is_understood = self.is_understood and len(word) <= _MOST_LETTERS
