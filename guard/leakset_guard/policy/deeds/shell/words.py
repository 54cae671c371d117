"""The values that the words of a command may have."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Mapping
from itertools import product

from leakset_base.hints import TYPE_CHECKING
from leakset_guard.policy.deeds.shell.command import MOST_VALUES, PIECE, Budget, Command, UnreadableError
from leakset_guard.policy.deeds.shell.grammar import (
    NO_SPACE,
    UNKNOWN_VARIABLE,
    HereDocument,
    ParsedLine,
    text_of,
)
from leakset_guard.policy.deeds.shell.texts import (
    SPLIT,
    as_quoted,
    from_ansi_c,
    limited,
    outside_quotes,
    substitutions_in,
    unescaped,
    without_braces,
)
from leakset_guard.policy.patterns import UNKNOWN

if TYPE_CHECKING:
    from tree_sitter import Node

_EXPANSIONS = ("simple_expansion", "expansion", "command_substitution")
_A_NUMBER = "7777"
_IN_A_DOCUMENT = r"\\([$`\\])|\$([A-Za-z_]\w*)|\$\{(\w+)\}?|\$\((?:[^()]{0,200}\))?|`[^`]*`"


class ShellVariables:
    def __init__(self, environment: Mapping[str, str], known: Mapping[str, list[str]]) -> None:
        self._environment = environment
        self.known: Mapping[str, list[str]] = {"IFS": [" "], **known}
        """Each with the values that it may have. It is replaced, and never changed."""
        self._setters: dict[str, list[Command]] = {}

    def set(self, name: str, values: list[str], setters: list[Command], is_certain: bool = False) -> None:
        """An assignment that may not run leaves the earlier values too."""
        if not is_certain and (name in self.known or name in self._environment):
            values, setters = [*self._values(name), *values], [*self._setters.get(name, []), *setters]
        self.known = {**self.known, name: limited(list(dict.fromkeys(values)))}
        self._setters[name] = setters

    def doubt(self, names: Iterable[str]) -> None:
        """These may be set in a way that is not followed."""
        for name in [each for each in names if each in self.known and each != "IFS"]:
            self.set(name, [UNKNOWN], [])

    def get(self, name: str, user: Command) -> list[str]:
        user.sources += self._setters.get(name, [])
        if name in self._environment or (name.isupper() and name not in self.known):
            user.variables.append(name)
        return user.folders if name == "PWD" else self._values(name)

    def _values(self, name: str) -> list[str]:
        """One from the environment is filled in only if it is a place, since it may be a secret."""
        value = self._environment.get(name, "")
        is_place = value.startswith("/") or name in ("USER", "LOGNAME") or os.path.lexists(value)
        return self.known.get(name) or [value if value and is_place else UNKNOWN]


class Expander:
    """For one command, which takes the variables that its words use and the commands that they run."""

    def __init__(
        self,
        command: Command,
        line: ParsedLine,
        variables: ShellVariables,
        budget: Budget,
        run: Callable[[Node | str], list[Command]],
    ) -> None:
        """`run` reads a substitution."""
        self._fed: list[Command] = []
        self.command, self._line, self._variables, self._budget, self._run = (
            command,
            line,
            variables,
            budget,
            run,
        )

    def feed(self, commands: list[Command]) -> None:
        """Those in `>(…)` get what these put out."""
        for each in self._fed:
            each.sources += commands

    def words(self, nodes: list[Node]) -> list[list[str]]:
        """Each list of words that they may be."""
        choices, end = [], None
        for node in nodes:
            gap = " " if end is None else self._line.between(end, node.start_byte)
            if "\n" in gap or self._line.between(node.start_byte, node.start_byte + 1) == "\n":
                raise UnreadableError("the end of a line in it is not clear")
            end = node.end_byte
            is_mark = node.type == "$" and self._line.between(end, end + 1) == '"'
            values = [""] if is_mark else self._unquoted(node)
            is_empty = values == [""] and node.type in ("string", "raw_string")
            choices.append([SPLIT * bool(gap) + each + NO_SPACE * is_empty for each in values])
        lines = [each.split(SPLIT) for each in self._joined(choices)]
        self._budget.spend(PIECE * sum(map(len, lines)))
        return [[word.replace(NO_SPACE, "") for word in line if word] for line in lines]

    def _unquoted(self, node: Node) -> list[str]:
        node = node.children[0] if node.type == "command_name" and node.children else node
        if node.type not in ("concatenation", "word") or b"{" not in (node.text or b""):
            return self.values(node, is_quoted=False)
        parts = [
            (each.type == "word", self.values(each, is_quoted=False)) for each in node.children or [node]
        ]
        values = self._joined(
            [values if is_plain else list(map(as_quoted, values)) for is_plain, values in parts]
        )
        return [SPLIT.join(without_braces(each)) for each in values]

    def assigned(self, node: Node) -> tuple[str, list[str]]:
        target, value = node.child_by_field_name("name"), node.child_by_field_name("value")
        name, is_item, _ = text_of(target).partition("[") if target else ("", "", "")
        if target and is_item:
            self.values(target)
        parts = value.named_children if value and value.type == "array" else [value] if value else []
        items = [self.values(each) for each in parts]
        values = self._joined(items, " ") + [each for one in items for each in one if len(items) > 1]
        if is_item or any(each.type == "+=" for each in node.children):
            earlier = self._variables.get(name, self.command)
            values += earlier if is_item else self._joined([earlier, values])
        return name, limited(values)

    def tested(self, node: Node) -> list[str]:
        """The words of a test. To ask whether a variable is set shows nothing of it."""
        if not node.type.endswith("_expression"):
            return self.values(node)
        seen = len(self.command.variables)
        words = [word for child in node.children for word in self.tested(child)]
        if words[:1] in (["-n"], ["-z"]) and len(node.children) == 2:
            del self.command.variables[seen:]
        return words

    def document(self, document: HereDocument) -> str:
        text = document.text
        if not (document.is_expanded and ("$" in text or "`" in text)):
            return text.replace(UNKNOWN_VARIABLE, UNKNOWN)
        self._within(text)

        def filled(found: re.Match[str]) -> str:
            name = found[2] or found[3]
            values = self._variables.get(name, self.command) if name else [found[1] or UNKNOWN]
            self._budget.spend(PIECE + len(values[0]))
            return values[0] if len(values) == 1 else UNKNOWN

        return re.sub(_IN_A_DOCUMENT, filled, text)

    def values(self, node: Node, is_quoted: bool = True) -> list[str]:
        kind, text = node.type, text_of(node)
        if kind in _EXPANSIONS:
            spaces = text[: len(text) - len(text.lstrip())]
            values = [spaces + each for each in self._expanded(node, text.lstrip())]
            return values if is_quoted else list(map(outside_quotes, values))
        if kind in ("subshell", "process_substitution"):
            (self._fed if text.startswith(">") else self.command.sources).extend(self._run(node))
            return ["true" if kind == "subshell" else "/dev/stdin"]
        if kind in ("raw_string", "ansi_c_string"):
            return [self._literal(text[1:-1] if kind == "raw_string" else from_ansi_c(text[2:-1]))]
        if not node.children:
            if node.is_named:
                self._within(text)
            return [self._literal(unescaped(text, kind == "string_content"))]
        choices, at = [], node.start_byte
        for child in node.children:
            is_quote = child.type == '"'
            own = [text_of(child)[:-1]] if is_quote else self.values(child, is_quoted or kind == "string")
            choices += [[self._line.between(at, child.start_byte)], own]
            at = child.end_byte
        return [_A_NUMBER] if kind == "arithmetic_expansion" else self._joined(choices)

    def _joined(self, choices: list[list[str]], between: str = "") -> list[str]:
        """Each way to take one of each."""
        count = 1
        for each in choices:
            count = min(count * len(each), MOST_VALUES + 1)
        limited([""] * count)
        self._budget.spend(count * sum(max(map(len, each)) for each in choices) // 4)
        return [between.join(each) for each in product(*choices)]

    def _within(self, text: str) -> list[Command]:
        """The substitutions that the grammar leaves as text."""
        found = [command for each in substitutions_in(text) for command in self._run(each)]
        self.command.sources += found
        return found

    def _literal(self, text: str) -> str:
        """Arithmetic runs the commands in an index, even if they were quoted."""
        if "[" in text and ("$(" in text or "`" in text) and (index := re.search(r"\w\[\s*(?=\$\(|`)", text)):
            self._within(text[index.end() :].rpartition("]")[0])
        return text.replace(UNKNOWN_VARIABLE, UNKNOWN)

    def _expanded(self, node: Node, text: str) -> list[str]:
        if node.type == "command_substitution":
            return self._substituted(node, text)
        if text.endswith("@P}"):
            raise UnreadableError("it runs a variable's text")
        whole = text[2:-1] if node.type == "expansion" else text[1:]
        inside = whole.removesuffix("[@]").removesuffix("[*]")
        name, *others = node.named_children or [node]
        more = [value for each in others for value in self.values(each)]
        if "'" in inside:  # between double quotes, these quote nothing
            self._within(inside)
        if name.type == "subscript":
            self.values(name)
        own = text_of(name).partition("[")[0]
        how = inside.removeprefix(own).removeprefix(":")[:1]
        if inside.startswith("!") and inside == whole != "!":
            self.command.variables.append("*")
        if how == "+" or inside.startswith(("!", "#")):
            return [UNKNOWN, *more]
        values = self._variables.get(own, self.command)
        if inside == own:
            return values
        return list(dict.fromkeys([*values, *(more if more and how in ("-", "=") else [UNKNOWN])]))

    def _substituted(self, node: Node, text: str) -> list[str]:
        inner = self._within(text) if text.startswith("`") else self._run(node)
        self.command.sources += inner
        words = [each.words for each in inner]
        if words == [["pwd"]]:
            return self.command.folders
        if words == [["git", "rev-parse", "--show-toplevel"]]:
            return list(dict.fromkeys(map(_repository_of, self.command.folders)))
        printed = inner[0].printed if len(inner) == 1 and not inner[0].outputs else None
        return [UNKNOWN if printed is None else printed.rstrip("\n")]


def _repository_of(folder: str) -> str:
    at = os.path.normpath(folder)
    while not os.path.exists(os.path.join(at, ".git")):
        if at == (at := os.path.dirname(at)):
            return folder
    return at
