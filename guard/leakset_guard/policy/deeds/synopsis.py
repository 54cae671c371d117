"""Give each word of a command its role, by the program's `takes` in the table of programs."""

from collections.abc import Mapping
from functools import cache

from leakset_guard.policy.patterns import UNKNOWN, fits

ROLES = frozenset(
    """text prose name read pattern patterns glob data write remove change archive source target folder host
    variable setting plain script code shell command any""".split()
)
TRAITS = frozenset(
    """sends project credential variables bare recursive visible unignored new hidden ignored inverted edits moves links
    exact restores untracked feeds lists finds bundled built_in leakset remote contents shell_input""".split()
)
_GIVES_THE_FIRST = ("pattern", "patterns", "plain", "script", "code")
"""With an option of such a role, no operand has one."""
_LONGEST_SUBCOMMAND = 3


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
                self.options |= {each: role or self.options.get(each, "") for each in names.split(",")}
                self.switches |= dict.fromkeys(names.split(","), traits.split(",")) if traits else {}
            else:
                self.operands.append(token)


class Invocation:
    """A command's words, understood."""

    def __init__(self) -> None:
        self.values: list[tuple[str, str]] = []
        """Each with its role."""
        self.traits: set[str] = set()
        self.inner: list[str] = []
        """The command that it goes on with."""
        self.roles: set[str] = set()
        """All that its operands could have had."""
        self.has_odd_option = False
        self.is_understood = True

    def of(self, *roles: str) -> list[str]:
        return [word for role, word in self.values if role in roles]


_synopsis = cache(Synopsis)


def invocation(takes: Mapping[str, str], words: list[str]) -> Invocation:
    """`takes` has a synopsis for each subcommand, and under "" for what comes before one. `words` lacks the name."""
    found = Invocation()
    has_subcommands = bool(takes.keys() - {""})
    rest = _take(_synopsis(takes.get("", "")), words, found, stops=has_subcommands)
    if has_subcommands and rest:
        names = [" ".join(rest[:length]) for length in range(_LONGEST_SUBCOMMAND, 0, -1)]
        name = next(
            (each for each in names if each in takes and each.split() == rest[: each.count(" ") + 1]), "*"
        )
        found.is_understood &= name in takes
        _take(_synopsis(takes.get(name, "")), rest[len(name.split()) * (name != "*") :], found, stops=False)
    return found


def _take(synopsis: Synopsis, words: list[str], found: Invocation, stops: bool) -> list[str]:
    """With `stops`, it gives back the words from the first operand on."""
    found.traits |= synopsis.traits
    roles, operands, has_options = synopsis.operands or ["text"], list[str](), True
    if "bundled" in synopsis.traits and words and words[0].isalpha():
        words = ["-" + "".join(sorted(words[0], key="f".__eq__)), *words[1:]]
    waiting, start = words[::-1], len(found.values)
    while waiting and not found.inner:
        word = waiting.pop()
        role = roles[min(len(operands), len(roles) - 1)]
        if has_options and word == "--":
            has_options = False
        elif has_options and word.startswith("-") and (word != "-" or word in synopsis.options):
            _option(synopsis, word, waiting, found)
        elif stops:
            return [word, *waiting[::-1]]
        elif role == "command" and "=" in word and word.partition("=")[0].isidentifier():
            found.values.append(("setting", word))
        elif role == "command" and "text" not in found.traits:
            found.inner = [word, *waiting[::-1]]
        else:
            operands.append(word)
            has_options &= role not in ("script", "shell") or "text" in found.traits
            found.traits.update(
                t for glob, traits in synopsis.switches.items() if fits(glob, word) for t in traits
            )
    if instead := sorted(found.traits & ROLES):
        roles = [instead[0], *roles[1:]]
    elif roles[0] in _GIVES_THE_FIRST and (
        found.inner or any(r in _GIVES_THE_FIRST for r, _ in found.values[start:])
    ):
        roles = roles[1:] or ["any"]
    found.roles.update(roles)
    found.values += [(roles[min(at, len(roles) - 1)], word) for at, word in enumerate(operands)]
    return []


def _option(synopsis: Synopsis, word: str, waiting: list[str], found: Invocation) -> None:
    """It takes its value from `waiting`, whose last word is the next."""
    name, has_value, value = word.partition("=")
    other = "any" if "any" in synopsis.operands else "read"
    if name in synopsis.options:
        given = [(name, value if has_value else None)]
    elif word.startswith("--"):
        meant = [role for each, role in synopsis.options.items() if each.startswith(name)]
        meant += [each for each in synopsis.switches if each.startswith(name)]
        found.is_understood &= set(meant) <= {"", "text", "text?", "prose"} and UNKNOWN not in name
        given = [(name, value if has_value else None)]
    else:
        given = [(f"-{letter}", word[at + 1 :] or None) for at, letter in enumerate(word) if at]
        found.values += [(other, word[2:])] * (word[:2] not in synopsis.options and not word[1:].isalnum())
    for name, rest in given:
        found.traits.update(synopsis.switches.get(name, ()))
        found.has_odd_option |= name not in synopsis.options and not name[1:].isdigit()
        role = synopsis.options.get(name, "")
        if not role and rest and name.startswith("--"):
            found.values.append((other, rest))
        elif role:
            is_next = rest is None and waiting and not role.endswith("?")
            text = waiting.pop() if is_next else rest or ""
            if role == "command":
                found.inner = [text, *waiting[::-1]]
            else:
                found.values.append((role.rstrip("?+"), text))
                del waiting[len(waiting) - role.endswith("+") :]
            return
