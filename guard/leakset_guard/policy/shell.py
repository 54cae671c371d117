"""The simple commands in a line of shell, as far as its text tells."""

import os
import re
import sys
from functools import cache
from typing import Any

from tree_sitter import Language, Node, Parser

from leakset_guard.policy.patterns import UNKNOWN

_MOST_VALUES = 64
_LONGEST = 200_000
_TEXTS = ("word", "number", "string_content", "heredoc_content")
_OWN_SHELL = ("subshell", "command_substitution", "process_substitution")


class Command:
    def __init__(self, words: list[str], folders: list[str]) -> None:
        self.words = words
        """Without their quotes, and with variables filled in. One that has several values stands once for each."""
        self.folders = folders
        """Where it may run."""
        self.inputs: list[str] = []
        self.outputs: list[str] = []
        self.given: list[str] = []
        """Here-documents, and the values of variables that are set for it."""
        self.sources: list[Command] = []
        """The commands whose output it gets, through a pipe or a substitution."""


def commands_in(text: str, folders: list[str]) -> list[Command]:
    """Text that cannot be parsed is given to a command whose name is `UNKNOWN`."""
    reader = _Reader(folders)
    try:
        root = _parser().parse(text.encode(errors="replace")).root_node if len(text) <= _LONGEST else None
        if root:
            reader.statement(root)
        if root and not root.has_error:
            return reader.commands
    except RecursionError:
        pass
    unread = Command([UNKNOWN], folders)
    unread.given.append(text)
    return [*reader.commands, unread]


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
    def __init__(self, folders: list[str]) -> None:
        self.commands: list[Command] = []
        self._folders = folders
        self._variables: dict[str, list[str]] = {}
        self._substituted: list[Command] = []

    def statement(self, node: Node) -> list[Command]:
        """The commands whose output is the statement's."""
        if node.type == "command":
            return [self._command(node)]
        if node.type == "redirected_statement":
            body = node.child_by_field_name("body")
            found = (self.statement(body) if body else []) or [self._add([])]
            for each in node.named_children[bool(body) :]:
                found += self._redirect(each, found[-1])
            return found
        if node.type in ("variable_assignment", "for_statement"):
            name = node.child_by_field_name("name") or node.child_by_field_name("variable")
            values = [value for each in node.children_by_field_name("value") for value in self._values(each)]
            self._variables[_text(name) if name else ""] = values
            body = node.child_by_field_name("body")
            return self.statement(body) if body else []
        folders, found = self._folders, []
        for child in node.named_children:
            inner = self.statement(child)
            for command in inner if node.type == "pipeline" else ():
                command.sources += found
            found = inner if node.type == "pipeline" else found + inner
        self._folders = folders if node.type in _OWN_SHELL else self._folders
        return found

    def _add(self, words: list[str]) -> Command:
        self.commands.append(Command(words, self._folders))
        return self.commands[-1]

    def _command(self, node: Node) -> Command:
        outer, self._substituted = self._substituted, []
        parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        command = self._add([word for each in parts for word in self._words(each)])
        for child in node.named_children:
            if child.type == "variable_assignment":
                command.given += [
                    v for each in child.children_by_field_name("value") for v in self._values(each)
                ]
            elif child.type.endswith("_redirect"):
                self._redirect(child, command)
            elif child not in parts:
                self.statement(child)
        command.sources, self._substituted = self._substituted, outer
        if command.words[:1] in (["cd"], ["pushd"]):
            self._enter([each for each in command.words[1:] if not each.startswith("--")] or ["~"], node)
        return command

    def _enter(self, targets: list[str], node: Node) -> None:
        """What follows a `cd` that fails runs where it was, unless `&&` joins them."""
        entered = [os.path.join(at, os.path.expanduser(each)) for at in self._folders for each in targets]
        is_joined = any(
            each and each.next_sibling and each.next_sibling.type == "&&" for each in (node, node.parent)
        )
        stays = not (is_joined or all(map(os.path.isdir, entered))) or targets == ["-"]
        self._folders = [*entered, *(self._folders if stays else ())][-_MOST_VALUES:]

    def _redirect(self, node: Node, command: Command) -> list[Command]:
        """With the commands that follow on a here-document's line, which the grammar puts inside it."""
        if node.type == "file_redirect":
            words = [
                word for each in node.children_by_field_name("destination") for word in self._words(each)
            ]
            is_output = any(">" in each.type for each in node.children)
            (command.outputs if is_output else command.inputs).extend(words[:1])
            command.words += words[1:]
            return []
        following: list[Command] = []
        for child in node.named_children:
            if child.type.endswith("_redirect"):
                following += self._redirect(child, command)
            elif child.type == "heredoc_body":
                command.given.append(_text(child))
                self.statement(child)
            elif node.type == "herestring_redirect":
                command.given += self._values(child)
            else:
                following += self.statement(child)
        for each in following:
            each.sources.append(command)
        return following

    def _words(self, node: Node) -> list[str]:
        words = self._values(node)
        if node.type == "concatenation" and "{" in _text(node):
            words = [each for word in words for each in _without_braces(word)]
        return words

    def _values(self, node: Node) -> list[str]:
        kind, text = node.type, _text(node)
        if kind in _TEXTS:
            return [re.sub(r"\\(.)", r"\1", text) if "\\" in text else text]
        if kind in ("raw_string", "ansi_c_string"):
            return [text[text.index("'") + 1 : -1]]
        if kind in ("simple_expansion", "expansion"):
            self.statement(node)
            return self._variable(*text.strip("${} ").partition(":-")[::2])
        if kind in _OWN_SHELL:
            inner = self.statement(node)
            self._substituted += inner
            return self._folders if [each.words for each in inner] == [["pwd"]] else [UNKNOWN]
        values, at, data = [""], node.start_byte, node.text or b""
        for child in node.children:
            gap = data[at - node.start_byte : child.start_byte - node.start_byte].decode(errors="replace")
            parts, at = [""] if child.type == '"' else self._values(child), child.end_byte
            values = [value + gap + part for value in values for part in parts][:_MOST_VALUES]
        return values if node.children else [text]

    def _variable(self, name: str, default: str) -> list[str]:
        if name == "PWD":
            return self._folders
        return self._variables.get(name) or [os.environ.get(name) or os.path.expandvars(default) or UNKNOWN]


def _without_braces(word: str) -> list[str]:
    words = [word]
    while len(words) < _MOST_VALUES and (found := re.search(r"\{([^{}]*,[^{}]*)\}", words[0])):
        start, end = words[0][: found.start()], words.pop(0)[found.end() :]
        words += [start + each + end for each in found[1].split(",")]
    return words
