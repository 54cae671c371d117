"""Walk a line's statements, and follow the folder and the variables from one to the next."""

from __future__ import annotations

import os
from collections.abc import Mapping

from leakset_base.hints import TYPE_CHECKING
from leakset_guard.policy.deeds.shell.command import PIECE, Budget, Command, SpentError, UnreadableError
from leakset_guard.policy.deeds.shell.grammar import ParsedLine, text_of
from leakset_guard.policy.deeds.shell.words import Expander, ShellVariables
from leakset_guard.policy.patterns import UNKNOWN

if TYPE_CHECKING:
    from tree_sitter import Node

_DEEPEST, _MOST_COMMANDS, _MOST_FOLDERS = 40, 2000, 64
_OWN_SHELL = ("subshell", "command_substitution", "process_substitution")
_SIMPLE = ("command", "declaration_command", "unset_command", "test_command", "variable_assignment")
_WORDS = ("string", "expansion", "word", "pattern", "regex", "concatenation")
_REPEATED = ("for_statement", "while_statement", "c_style_for_statement")
_READERS = ("read", "mapfile", "readarray", "getopts")
_SETTING_UNSEEN = ("eval", "let", "export", "declare", "typeset", "local", "readonly")
TOO_DEEP = "it is nested too deeply"


def commands_in(
    text: str,
    folders: list[str],
    environment: Mapping[str, str] = os.environ,
    known: Mapping[str, list[str]] = {},
    budget: Budget | None = None,
) -> list[Command]:
    """If the text cannot be parsed, the last command says why. Only a given `budget` raises when it is spent."""
    walker = _Walker(folders, ShellVariables(environment, known), budget or Budget())
    unread = Command([], folders)
    try:
        walker.line(text)
    except (UnreadableError, RecursionError, SpentError) as error:
        if budget and isinstance(error, SpentError):
            raise
        unread.unread = str(error) if isinstance(error, UnreadableError) else TOO_DEEP
        return [*walker.commands, unread]
    return walker.commands


class _Walker:
    _line: ParsedLine

    def __init__(self, folders: list[str], variables: ShellVariables, budget: Budget) -> None:
        self.commands: list[Command] = []
        self._folders, self._variables, self._budget = folders, variables, budget
        self._visited = folders
        self._last: list[Command] = []
        """Those to which a redirection after a list or a pipe belongs."""
        self._depth = 0
        self._standing = Command([], folders)
        """Has the redirections of an `exec`, which hold for all later commands."""

    def line(self, text: str) -> list[Command]:
        line = self._line = ParsedLine(text)
        self._budget.spend(line.root.end_byte + PIECE)
        found = self._statement(line.root)
        if line.root.has_error or line.documents:
            raise UnreadableError("it is not valid shell")
        return found

    def _substitution(self, code: Node | str) -> list[Command]:
        line, folders = self._line, self._folders
        found = self.line(code) if isinstance(code, str) else self._statement(code)
        self._line, self._folders = line, folders
        return found

    def _expander(self) -> Expander:
        return Expander(
            Command([], self._folders), self._line, self._variables, self._budget, self._substitution
        )

    def _statement(self, node: Node) -> list[Command]:
        """The commands whose output is the statement's."""
        is_nested = node.type not in ("list", "pipeline", "redirected_statement")
        self._depth += is_nested
        if self._depth > _DEEPEST:
            raise UnreadableError(TOO_DEEP)
        if node.type in _SIMPLE or node.type.endswith(_WORDS):
            found = self._simple(node)
        elif node.type == "redirected_statement":
            found = self._redirected(node)
        elif node.type.endswith("_redirect"):  # of a function, or as in $(<file)
            found = self._redirect([], [node])
        elif node.type == "comment":
            found = self._comment(node)
        else:
            found = self._compound(node)
        if is_nested:
            self._last, self._depth = found, self._depth - 1
        return found

    def _comment(self, node: Node) -> list[Command]:
        if self._line.between(node.start_byte - 1, node.start_byte) not in " \t\n;&|()":
            raise UnreadableError("it has a # that may be no comment")
        return []

    def _compound(self, node: Node) -> list[Command]:
        kind, before, children = node.type, self._folders, node.named_children
        self._doubt_variables(node)
        if kind == "for_statement":
            self._loop(node)
            children = node.children_by_field_name("body")
        found, previous = list[Command](), list[Command]()
        for child in children:
            inner = self._statement(child)
            for command in inner if kind == "pipeline" else ():
                command.sources += previous
                self._budget.spend(len(previous))
            found, previous = found + inner, inner
        if kind in _OWN_SHELL:
            self._folders = before
        elif kind != "program" and not (kind == "list" and _is_joined(node)):  # its `cd` may not have run
            self._folders = _limited([*self._folders, *before])
        return found

    def _doubt_variables(self, node: Node) -> None:
        """A loop sees what its last round has set, and a function what is set before its call."""
        names = self._variables.known
        if node.type == "function_definition":
            self._variables.doubt(names)
        elif node.type in _REPEATED or (node.children[:1] and node.children[0].type == "(("):
            text = text_of(node)
            self._budget.spend(len(names) * len(text) // 1000)
            is_set = ("{}=", "{}+=", "{} =", "read {}", "-r {}", " for {} ", "\nfor {} ")
            self._variables.doubt(
                [each for each in names if any(form.format(each) in text for form in is_set)]
            )

    def _loop(self, node: Node) -> None:
        expander, name = self._expander(), node.child_by_field_name("variable")
        choices = [expander.words([each]) for each in node.children_by_field_name("value")]
        values = [word for each in choices for words in each for word in words]
        setters = self._add([[]], expander.command)
        self._variables.set(text_of(name) if name else "", values or [UNKNOWN], setters)

    def _add(self, choices: list[list[str]], parts: Command) -> list[Command]:
        """A command with these parts for each choice of its words."""
        if len(self.commands) + len(choices) > _MOST_COMMANDS:
            raise UnreadableError(f"it has more than {_MOST_COMMANDS:,} commands")
        self._budget.spend(len(choices) * (PIECE + len(parts.sources) + len(parts.variables)))
        added = [Command(words, self._folders) for words in choices]
        for each in added:
            each.extend(parts)
            each.extend(self._standing)
            each.known = self._variables.known
        self.commands += added
        return added

    def _simple(self, node: Node) -> list[Command]:
        """Also for a word that stands alone, as after `case`."""
        expander, is_command = self._expander(), node.type.endswith("command")
        parts, assigned, redirects = [], dict[str, list[str]](), []
        for child in node.children if is_command else [node]:
            if child.type == "variable_assignment":
                assigned.update([expander.assigned(child)])
            elif child.type.endswith("_redirect"):
                redirects.append(child)
            else:
                parts.append(child)
        expander.command.settings += [f"{name}={each}" for name in assigned for each in assigned[name]]
        if node.type == "test_command":
            choices = [["test", *(word for each in parts for word in expander.tested(each))]]
        else:
            choices = expander.words(parts)
        if all(each[:2] in (["test", "-n"], ["test", "-z"]) and len(each) <= 3 for each in choices):
            expander.command.variables.clear()
        found = self._add(choices if is_command else [[]], expander.command)
        expander.feed(found)
        if node.type == "command":
            for each in found if assigned else ():
                each.known = {**each.known, **assigned}
        else:
            is_certain = self._depth == 2 and node.parent == self._line.root and _after(node) != "&"
            for name, values in assigned.items():
                self._variables.set(name, values, found, is_certain)
        if redirects:
            self._redirect(found, redirects)
        self._follow(found, node)
        return found

    def _follow(self, commands: list[Command], node: Node) -> None:
        """What a command does to the shell itself."""
        targets = []
        for command in commands:
            program, *rest = [each for each in command.words if each not in ("builtin", "command")] or [""]
            if program == "eval" and rest[:1] == ["cd"]:
                program, *rest = rest
            if program in ("cd", "pushd", "popd"):
                named = [each for each in rest if each == "-" or not each.startswith("-")]
                targets += named or ["~" if program == "cd" else "-"]
            elif program in _READERS or (program == "printf" and "-v" in rest):
                for name in filter(str.isidentifier, rest):
                    self._variables.set(name, [UNKNOWN], [command])
            elif program in _SETTING_UNSEEN:
                known = self._variables.known
                command.settings += [f"{name}={each}" for name in rest for each in known.get(name, ())]
                self._variables.doubt(
                    word.partition("=")[0] for each in rest if "=" in each for word in each.split()
                )
        if targets:
            self._enter(targets, node)

    def _enter(self, targets: list[str], node: Node) -> None:
        """What follows a `cd` that fails runs where it was, unless `&&` joins them."""
        targets = [each if UNKNOWN in each else os.path.expanduser(each) for each in targets]
        entered = [os.path.join(at, each) for at in self._folders for each in targets if each != "-"]
        if "-" in targets:
            entered += self._visited
        elif _after(node) == "&" or not (_is_joined(node) or all(map(os.path.isdir, entered))):
            entered += self._folders
        self._folders = _limited(entered)
        self._visited = _limited([*self._visited, *entered])

    def _redirected(self, node: Node) -> list[Command]:
        body = node.child_by_field_name("body")
        found = self._statement(body) if body else []
        redirected = self._redirect(self._last if found else [], node.named_children[bool(body) :])
        return found or redirected

    def _redirect(self, commands: list[Command], redirects: list[Node]) -> list[Command]:
        expander = self._expander()
        parts = expander.command
        for node in redirects:
            if node.type == "herestring_redirect":
                parts.given += expander.values(node.children[-1])
                continue
            if node.type != "file_redirect":
                raise UnreadableError("it is not valid shell")
            marks = "".join(each.type for each in node.children if not each.is_named)
            for target, *others in filter(None, expander.words(node.children_by_field_name("destination"))):
                parts.words += others
                if document := self._line.documents.pop(target, None):
                    parts.given.append(expander.document(document))
                elif not (marks.endswith("&") and target.rstrip("-").isdigit()):
                    (parts.outputs if ">" in marks else parts.inputs).append(target)
        if not commands:
            return self._add([[]], parts)
        if any(each.words == ["exec"] for each in commands):
            self._standing.extend(parts)
        for each in commands:
            each.extend(parts)
        expander.feed(commands)
        return commands


def _after(node: Node | None) -> str:
    return node.next_sibling.type if node and node.next_sibling else ""


def _is_joined(node: Node) -> bool:
    """Whether what follows runs only if it has worked."""
    is_last = node.parent and (node.parent.type == "redirected_statement" or not node.next_sibling)
    return _after(node) == "&&" or bool(is_last and _after(node.parent) == "&&")


def _limited(folders: list[str]) -> list[str]:
    """The first and the latest."""
    distinct, half = list(dict.fromkeys(folders)), _MOST_FOLDERS // 2
    return distinct[:half] + distinct[half:][-half:]
