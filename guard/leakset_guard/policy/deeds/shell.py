"""The simple commands in a line of shell, as far as its text tells.

The grammar reads a few forms otherwise than a shell does. Those are read again here, or count as unreadable.
"""

import os
import re
import sys
from collections.abc import Mapping
from functools import cache
from itertools import product
from typing import Any

from tree_sitter import Language, Node, Parser

from leakset_guard.policy.deeds.shell_words import (
    MOST_VALUES,
    SPLIT,
    UnreadableError,
    from_ansi_c,
    limited,
    outside_quotes,
    printed_by,
    substitutions_in,
    unescaped,
    without_braces,
)
from leakset_guard.policy.patterns import UNKNOWN

_LONGEST, _DEEPEST, _MOST_COMMANDS, _MOST_FOLDERS = 200_000, 40, 2000, 64
_OWN_SHELL = ("subshell", "command_substitution", "process_substitution")
_EXPANSIONS = ("simple_expansion", "expansion", "command_substitution")
_SIMPLE = ("command", "declaration_command", "unset_command", "test_command", "variable_assignment")
_NO_SPACE = "\ue000"
"""Stands for a character that the grammar takes for a space, and a shell does not."""
_FOR_THE_GRAMMAR = {**dict.fromkeys(map(ord, "\r\v\f"), _NO_SPACE), ord(UNKNOWN): "${_}"}
_A_NUMBER = "7777"
_NEAR = 200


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
        self.sources: list[Command] = []
        """The commands whose output it gets, through a pipe, a substitution or a variable."""
        self.unread = ""
        """Why its text, which it is given, could not be parsed."""

    @property
    def printed(self) -> str | None:
        return printed_by(self.words, self.given)

    def upstream(self) -> list["Command"]:
        """Itself, and all whose output may reach it."""
        found, seen = [self], {self}
        for each in found:
            found += [source for source in dict.fromkeys(each.sources) if source not in seen]
            seen.update(each.sources)
        return found


def commands_in(text: str, folders: list[str], variables: Mapping[str, str] = os.environ) -> list[Command]:
    """Text that cannot be parsed is given to a last command, whose name is `UNKNOWN`."""
    reader = _Reader(folders, variables)
    try:
        reader.line(text)
    except (UnreadableError, RecursionError) as error:
        unread = Command([UNKNOWN], folders)
        unread.given.append(text)
        unread.unread = str(error) if isinstance(error, UnreadableError) else "it is nested too deeply"
        return [*reader.commands, unread]
    return reader.commands


@cache
def _parser() -> Parser:
    """The grammar's package imports more than a hook has time for, so only its compiled part is loaded."""
    from importlib.machinery import PathFinder

    package = PathFinder.find_spec("tree_sitter_bash", sys.path)
    assert package, "tree-sitter-bash is not installed"
    compiled = PathFinder.find_spec("tree_sitter_bash._binding", package.submodule_search_locations)
    assert compiled and compiled.loader
    grammar: Any = compiled.loader.create_module(compiled)
    return Parser(Language(grammar.language()))


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


class _Reader:
    def __init__(self, folders: list[str], environment: Mapping[str, str]) -> None:
        self.commands: list[Command] = []
        self._folders, self._environment = folders, environment
        self._variables: dict[str, list[str]] = {"IFS": [" "]}
        self._setters: dict[str, list[Command]] = {}
        self._current = Command([], folders)
        """Takes what the words at hand expand."""
        self._last: list[Command] = []
        """Those to which a redirection after a list or a pipe belongs."""
        self._data, self._depth = b"", 0

    def line(self, text: str) -> list[Command]:
        if len(text) > _LONGEST:
            raise UnreadableError(f"it is longer than {_LONGEST:,} characters")
        outer, self._data = self._data, text.translate(_FOR_THE_GRAMMAR).encode(errors="replace")
        root = _parser().parse(self._data).root_node
        found = self._statement(root)
        if root.has_error:
            raise UnreadableError("it is not valid shell")
        self._data = outer
        return found

    def _between(self, start: int, end: int) -> str:
        return self._data[max(start, 0) : end].decode(errors="replace")

    def _statement(self, node: Node) -> list[Command]:
        """The commands whose output is the statement's."""
        is_nested = node.type not in ("list", "pipeline")
        self._depth += is_nested
        if self._depth > _DEEPEST:
            raise UnreadableError("it is nested too deeply")
        if node.type in _SIMPLE:
            found = self._simple(node)
        elif node.type == "redirected_statement":
            found = self._redirected(node)
        else:
            found = self._compound(node)
        self._last = found if is_nested and node.type != "redirected_statement" else self._last
        self._depth -= is_nested
        return found

    def _compound(self, node: Node) -> list[Command]:
        kind, folders = node.type, self._folders
        if kind == "comment":
            start = (
                self._between(node.start_byte - 200, node.start_byte)
                .replace("\\\n", "")[-2:]
                .rjust(2, "\\" if node.start_byte > 200 else " ")
            )
            if start[1] not in " \t\n;&|(" or start[0] == "\\":
                raise UnreadableError("it has a # that may be no comment")
            return []
        if kind in ("for_statement", "while_statement", "c_style_for_statement", "function_definition"):
            text = _text(node)  # what it sets holds in its next round
            for name in [each for each in self._variables if f"{each}=" in text or f"{each}+=" in text]:
                self._variables[name] = [*self._variables[name], *[UNKNOWN] * (name != "IFS")]
        children, found, before = node.named_children, [], list[Command]()
        if kind == "for_statement":
            self._loop(node)
            children = node.children_by_field_name("body")
        for child in children:
            if child.type.endswith("_redirect"):  # of a function, or as in $(<file)
                inner = self._with_redirects([], [child])
            elif child.type.endswith(("string", "expansion", "word", "pattern", "regex", "concatenation")):
                inner = self._simple(child)
            else:
                inner = self._statement(child)
            for command in inner if kind == "pipeline" else ():
                command.sources += before
            found += inner
            before = inner
        self._folders = folders if kind in _OWN_SHELL else self._folders
        return found

    def _loop(self, node: Node) -> None:
        outer, self._current = self._current, Command([], self._folders)
        choices = [self._words([each]) for each in node.children_by_field_name("value")]
        values = [word for each in choices for words in each for word in words]
        name = node.child_by_field_name("variable")
        self._set(_text(name) if name else "", values or [UNKNOWN], self._add([[]]), is_certain=False)
        self._current = outer

    def _add(self, choices: list[list[str]]) -> list[Command]:
        """The command at hand, once for each choice of its words."""
        if len(self.commands) + len(choices) > _MOST_COMMANDS:
            raise UnreadableError(f"it has more than {_MOST_COMMANDS:,} commands")
        added = [Command(words, self._folders) for words in choices]
        for each in added:
            _extend(each, self._current)
        self.commands += added
        return added

    def _simple(self, node: Node) -> list[Command]:
        outer, self._current = self._current, Command([], self._folders)
        kind, parts, assigned, redirects = node.type, [], {}, []
        for child in node.children if kind.endswith("command") else [node]:
            if child.type == "variable_assignment":
                name, values = self._assignment(child)
                assigned[name] = values
            elif child.type.endswith("_redirect"):
                redirects.append(child)
            else:
                parts.append(child)
        self._current.settings += [f"{name}={each}" for name in assigned for each in assigned[name]]
        if kind == "test_command":
            choices = [["test", *(word for each in parts for word in self._tested(each))]]
        else:
            choices = self._words(parts)
        found = self._add(choices if kind.endswith("command") else [[]])
        is_certain = bool(node.parent and node.parent.type == "program" and self._depth == 2)
        for name in assigned if kind != "command" else ():
            self._set(name, assigned[name], found, is_certain)
        self._current = outer
        found = self._with_redirects(found, redirects) if redirects else found
        self._follow(found, node)
        return found

    def _assignment(self, node: Node) -> tuple[str, list[str]]:
        target, value = node.child_by_field_name("name"), node.child_by_field_name("value")
        name = _text(target).partition("[")[0] if target else ""
        if target and target.type == "subscript":
            self._values(target, True)
        parts = value.named_children if value and value.type == "array" else [value] if value else []
        choices = [self._values(each, True) for each in parts]
        values = [" ".join(each) for each in _combinations(choices)]
        values += [each for one in choices for each in one] if len(choices) > 1 else []
        if any(each.type == "+=" for each in node.children):
            values += [start + each for start in self._variable(name) for each in values]
        return name, limited(values)

    def _set(self, name: str, values: list[str], setters: list[Command], is_certain: bool) -> None:
        """One that may not run leaves the earlier values too."""
        earlier = [] if is_certain else self._variables.get(name, [])
        self._variables[name] = limited(list(dict.fromkeys([*earlier, *values])))
        self._setters[name] = [*([] if is_certain else self._setters.get(name, [])), *setters]

    def _follow(self, commands: list[Command], node: Node) -> None:
        """What a command does to the shell itself."""
        targets = []
        for command in commands:
            program, *rest = [each for each in command.words if each not in ("builtin", "command")] or [""]
            if program in ("cd", "pushd"):
                targets += [each for each in rest if each == "-" or not each.startswith("-")] or ["~"]
            elif program in ("read", "mapfile", "readarray") or (program == "printf" and "-v" in rest):
                for name in filter(str.isidentifier, rest):
                    self._set(name, [UNKNOWN], [command], is_certain=False)
            elif program == "export":
                command.settings += [
                    f"{name}={each}" for name in rest for each in self._variables.get(name, ())
                ]
        if targets:
            self._enter(targets, node)

    def _enter(self, targets: list[str], node: Node) -> None:
        """What follows a `cd` that fails runs where it was, unless `&&` joins them."""
        entered = [os.path.join(at, os.path.expanduser(each)) for at in self._folders for each in targets]
        is_joined = any(
            each and each.next_sibling and each.next_sibling.type == "&&" for each in (node, node.parent)
        )
        stays = not (is_joined or all(map(os.path.isdir, entered))) or targets == ["-"]
        folders = list(dict.fromkeys([*entered, *(self._folders if stays else ())]))
        self._folders = folders[: _MOST_FOLDERS // 2] + folders[_MOST_FOLDERS // 2 :][-_MOST_FOLDERS // 2 :]

    def _redirected(self, node: Node) -> list[Command]:
        body = node.child_by_field_name("body")
        found = self._statement(body) if body else []
        last = self._last if found else []
        more = self._with_redirects(last, node.named_children[bool(body) :])
        return [*found, *more[len(last) :]]

    def _with_redirects(self, commands: list[Command], redirects: list[Node]) -> list[Command]:
        """With the commands that follow on a here-document's line, which the grammar puts inside it."""
        outer, self._current = self._current, Command([], self._folders)
        commands, following = commands or self._add([[]]), list[Node]()
        for each in redirects:
            self._redirect(each, following)
        for command in commands:
            _extend(command, self._current)
        self._current = outer
        later = [command for each in following for command in self._statement(each)]
        for command in later:
            command.sources += commands
        return [*commands, *later]

    def _redirect(self, node: Node, following: list[Node]) -> None:
        command, arguments = self._current, node.children_by_field_name("argument")
        if node.type == "file_redirect":
            is_output = any(">" in each.type for each in node.children)
            for words in self._words(node.children_by_field_name("destination")):
                is_descriptor = (
                    node.children[-2].type.endswith("&") and "".join(words[:1]).strip("-012") == ""
                )
                (command.outputs if is_output else command.inputs).extend(words[: not is_descriptor])
                command.words += words[1:]
            return
        command.words += [word for words in self._words(arguments) for word in words]
        for child in node.named_children:
            if child.type.endswith("_redirect"):
                self._redirect(child, following)
            elif child.type == "heredoc_body":
                command.given.append(self._document(node, child))
            elif node.type == "herestring_redirect":
                command.given += self._values(child, True)
            elif child not in arguments and not child.type.startswith(("heredoc_", "file_descriptor")):
                following.append(child)

    def _document(self, redirect: Node, body: Node) -> str:
        start = next(_text(each) for each in redirect.children if each.type == "heredoc_start")
        end, last = start.replace("\\", "").replace("'", "").replace('"', ""), redirect.children[-1]
        text = self._between(body.start_byte, last.start_byte)
        around = self._between(redirect.start_byte, last.end_byte + 1).removesuffix("\n").removesuffix(")")
        lines = [each.lstrip("\t") for each in around.split("\n")[1:]]
        if lines[-1:] != [end] or end in lines[:-1]:
            raise UnreadableError("the end of a here-document is not clear")
        if end != start:
            return text
        self._within(text)

        def filled(found: re.Match[str]) -> str:
            values = self._variable(found[2] or found[3]) if found[2] or found[3] else [found[1] or UNKNOWN]
            return values[0] if len(values) == 1 else UNKNOWN

        expanding = r"\\([$`\\])|\$([A-Za-z_]\w*)|\$\{(\w+)\}?|\$\((?:[^()]*\))?|`[^`]*`"
        return re.sub(expanding, filled, text) if "$" in text or "`" in text else text

    def _within(self, text: str) -> list[Command]:
        """The substitutions that the grammar leaves as text."""
        folders = self._folders
        found = [command for each in substitutions_in(text) for command in self.line(each)]
        self._current.sources += found
        self._folders = folders
        return found

    def _tested(self, node: Node) -> list[str]:
        """The words of a test. To ask whether a variable is set shows nothing of it."""
        if not node.type.endswith("_expression"):
            return self._values(node, True)
        seen = len(self._current.variables)
        words = [word for child in node.children for word in self._tested(child)]
        if words[:1] in (["-n"], ["-z"]) and len(node.children) == 2:
            del self._current.variables[seen:]
        return words

    def _words(self, nodes: list[Node]) -> list[list[str]]:
        """Each list of words that they may be."""
        choices, end = [], None
        for node in nodes:
            gap = " " if end is None else self._between(end, node.start_byte).replace("\\\n", "")
            if "\n" in gap or self._between(node.start_byte, node.start_byte + 1) == "\n":
                raise UnreadableError("the end of a line in it is not clear")
            values, end = self._values(node, False), node.end_byte
            if node.type == "$" and self._between(end, end + 1) == '"':
                values = [""]
            if "{" in values[0] and node.type in ("concatenation", "command_name", "word"):
                values = [SPLIT.join(without_braces(each)) for each in values]
            is_empty = values == [""] and node.type in ("string", "raw_string")
            choices.append([SPLIT * bool(gap) + each + _NO_SPACE * is_empty for each in values])
        lines = ["".join(each).split(SPLIT) for each in _combinations(choices)]
        return [[word.replace(_NO_SPACE, "") for word in line if word] for line in lines]

    def _values(self, node: Node, is_quoted: bool) -> list[str]:
        kind, text = node.type, _text(node)
        if kind in _EXPANSIONS:
            values = self._expanded(node, text.lstrip())
            spaces = text[: len(text) - len(text.lstrip())]
            return [spaces + each if is_quoted else outside_quotes(spaces + each) for each in values]
        if kind in _OWN_SHELL:
            self._current.sources += self._statement(node)
            return ["/dev/stdin"]
        if kind in ("raw_string", "ansi_c_string"):
            return [self._literal(text[1:-1] if kind == "raw_string" else from_ansi_c(text[2:-1]))]
        if not node.children:
            self._within(text) if node.is_named else None
            return [self._literal(unescaped(text, kind == "string_content")).replace("${_}", UNKNOWN)]
        choices, at = [], node.start_byte
        for child in node.children:
            parts = [""] if child.type == '"' else self._values(child, is_quoted or kind == "string")
            choices += [[self._between(at, child.start_byte).replace("\\\n", "")], parts]
            at = child.end_byte
        return [_A_NUMBER] if kind == "arithmetic_expansion" else ["".join(e) for e in _combinations(choices)]

    def _literal(self, text: str) -> str:
        """Arithmetic runs the commands in an index, even if they were quoted."""
        if "[" in text and ("$(" in text or "`" in text):
            for index in re.findall(r"(?s)\w\[\s*((?:\$\(|`).*)\]", text):
                self._within(index)
        return text.replace("${_}", UNKNOWN)

    def _expanded(self, node: Node, text: str) -> list[str]:
        if node.type == "command_substitution":
            inner = self._within(text) if text.startswith("`") else self._statement(node)
            self._current.sources += inner
            if [each.words for each in inner] == [["pwd"]]:
                return self._folders
            printed = inner[0].printed if len(inner) == 1 and not inner[0].outputs else None
            return [UNKNOWN if printed is None else printed.rstrip("\n")]
        if text.endswith("@P}"):
            raise UnreadableError("it runs a variable's text")
        inside = text[2:-1] if node.type == "expansion" else text[1:]
        inside = inside.removesuffix("[@]").removesuffix("[*]")
        name, *others = node.named_children or [node]
        more = [value for each in others for value in self._values(each, True)]
        if name.type == "subscript":
            self._values(name, True)
        own = _text(name).partition("[")[0]
        how = inside.removeprefix(own).removeprefix(":")[:1]
        if how == "!":
            self._current.variables.append("*")
        if how in ("!", "+") or inside.startswith("#"):
            return [UNKNOWN, *more]
        values = self._variable(own)
        if how in ("-", "="):
            return [each for each in values if each != UNKNOWN or not more] + more + [UNKNOWN] * (not more)
        return values if inside == own else [UNKNOWN, *values]

    def _variable(self, name: str) -> list[str]:
        """A value from the environment is filled in only if it is a place, since it may be a secret."""
        self._current.sources += self._setters.get(name, [])
        if name == "PWD":
            return self._folders
        if name.isupper() or name in self._environment:
            self._current.variables += [name] * (name not in self._variables or name in self._environment)
        value = self._environment.get(name, "")
        is_place = value.startswith("/") or name in ("USER", "LOGNAME") or os.path.lexists(value)
        return self._variables.get(name) or [value if value and is_place else UNKNOWN]


def _combinations(choices: list[list[str]]) -> list[tuple[str, ...]]:
    count = 1
    for each in choices:
        count = min(count * len(each), MOST_VALUES + 1)
    limited([""] * count)
    return list(product(*choices))


def _extend(command: Command, more: Command) -> None:
    for part in ("words", "inputs", "outputs", "given", "settings", "variables", "sources"):
        getattr(command, part).extend(getattr(more, part))
