"""Parse a line with tree-sitter-bash, in a form that the grammar reads as a shell does.

It misreads many here-documents and some backslashes. So the documents are cut out first, and an escaped character is
put in quotes.
"""

import sys
from collections.abc import Iterator
from functools import cache
from importlib.machinery import PathFinder

from leakset_base.hints import TYPE_CHECKING, Any
from leakset_guard.policy.deeds.shell.command import UnreadableError
from leakset_guard.policy.patterns import UNKNOWN

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

LONGEST, _MOST_PIPES, _MOST_DOCUMENTS = 200_000, 2000, 100
_TOO_LONG = f"it is longer than {LONGEST:,} characters"
_NO_CLEAR_END = "the end of a here-document is not clear"
NO_SPACE = "\ue000"
"""Stands for a character that the grammar takes for a space, and a shell does not."""
DOCUMENT = "\ue001"
"""With a number, it stands as the name of a file for a here-document."""
UNKNOWN_VARIABLE = "${_}"
_FOR_THE_GRAMMAR = {**dict.fromkeys(map(ord, f"\r\v\f{DOCUMENT}"), NO_SPACE), ord(UNKNOWN): UNKNOWN_VARIABLE}
_ENDS_A_WORD = " \t\n;&|()<>"
_CLOSERS = {"$((": "))", "((": "))", "$(": ")", "${": "}", "$[": "]", "(": ")", '"': '"'}


class HereDocument:
    def __init__(self, start: str, strips_tabs: bool) -> None:
        self.end = start.replace("\\", "").replace("'", "").replace('"', "")
        self.is_expanded, self.strips_tabs, self.text = self.end == start, strips_tabs, ""
        is_mixed = sum(each in start for each in "'\"\\") > 1 or "\\" in start[1:]
        if is_mixed or self.end.split() != [self.end] or "$" in start or "`" in start:
            raise UnreadableError(_NO_CLEAR_END)


class ParsedLine:
    def __init__(self, text: str) -> None:
        text = text.translate(_FOR_THE_GRAMMAR) if not text.isprintable() else text
        self.documents: dict[str, HereDocument] = {}
        if "\\" in text or "<<" in text:
            text = _Preparer(text, self.documents).prepared()
        if len(text) > LONGEST:
            raise UnreadableError(_TOO_LONG)
        if text.count("|") > _MOST_PIPES:  # the parser's memory grows with their square
            raise UnreadableError(f"it has more than {_MOST_PIPES:,} pipes")
        self._data = text.encode(errors="replace")
        self.root: Node = _parser().parse(self._data).root_node

    def between(self, start: int, end: int) -> str:
        return self._data[max(start, 0) : end].decode(errors="replace")


def text_of(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def _compiled(package: str) -> Any:
    """These packages import more than a hook has time for, so only their compiled parts are loaded."""
    found = PathFinder.find_spec(package, sys.path)
    assert found, f"{package} is not installed"
    spec = PathFinder.find_spec(f"{package}._binding", found.submodule_search_locations)
    assert spec and spec.loader
    module: Any = spec.loader.create_module(spec)
    spec.loader.exec_module(module)
    return module


@cache
def _parser() -> "Parser":
    library = _compiled("tree_sitter")
    parser: Parser = library.Parser(library.Language(_compiled("tree_sitter_bash").language()))
    return parser


class _Preparer:
    """Whoever reads the tree checks that each document is used there, so a quote that is misjudged here shows."""

    def __init__(self, text: str, documents: dict[str, HereDocument]) -> None:
        self._text, self._documents = text, documents
        self._at, self._parts = 0, list[str]()
        self._open = [""]
        """The marks that wait for their ends."""
        self._waiting: list[tuple[int, HereDocument]] = []
        """Those whose text begins on the next line, each with the number of substitutions that it stands in."""

    def prepared(self) -> str:
        while self._at < len(self._text):
            if len(self._parts) > LONGEST:
                raise UnreadableError(_TOO_LONG)
            self._step()
        return "".join(self._parts)

    def _take(self, length: int, instead: str | None = None) -> None:
        self._parts.append(self._text[self._at : self._at + length] if instead is None else instead)
        self._at += length

    def _step(self) -> None:
        text, at, inside = self._text, self._at, self._open[-1]
        mark, is_command = text[at], inside in ("", "(", "$(")
        if mark.isalnum() or mark == " ":
            self._take(1)
        elif mark == "\\":
            escaped = text[at + 1 : at + 2]
            quoted = '"\'"' if escaped == "'" else f"'{escaped}'"
            self._take(2, "" if escaped == "\n" else quoted if is_command else None)
        elif inside and text.startswith(_CLOSERS[inside], at):
            self._take(len(_CLOSERS[self._open.pop()]))
        elif mark == "`" or (mark == "'" and '"' not in self._open[-2 if inside == "${" else -1 :]):
            self._take(self._quoted(mark, has_escapes=mark == "`" or self._parts[-1:] == ["$"]))
        elif is_command and text.startswith(("<(", ">("), at):
            self._open.append("$(")
            self._take(2)
        elif opener := next((each for each in _CLOSERS if text.startswith(each, at)), ""):
            if mark != "(" or inside not in ('"', "${"):
                self._open.append(opener if mark != "(" or is_command else "(")
            self._take(len(opener) if mark != "(" or is_command else 1)
        elif not is_command:
            self._take(1)
        elif mark == "#" and ("".join(self._parts[-8:])[-1:] or " ") in _ENDS_A_WORD:
            self._take((text.find("\n", at) + 1 or len(text) + 1) - 1 - at)
        elif text.startswith("<<<", at):
            self._take(3)
        elif text.startswith("<<", at):
            self._begin_document()
        else:
            self._take(1)
            if mark == "\n" and self._waiting:
                self._read_documents()

    def _quoted(self, mark: str, has_escapes: bool) -> int:
        """The length up to the next such mark."""
        text, end = self._text, self._at + 1
        while has_escapes and end < len(text) and text[end] != mark:
            end += 2 if text[end] == "\\" else 1
        return (text.find(mark, end) + 1 or len(text)) - self._at

    def _begin_document(self) -> None:
        text, strips_tabs = self._text, self._text.startswith("<<-", self._at)
        start = end = self._at + 2 + strips_tabs
        while text[end : end + 1] in (" ", "\t"):
            start = end = end + 1
        while end < len(text) and text[end] not in _ENDS_A_WORD:
            end = (text.find(text[end], end + 1) + 1 or len(text)) if text[end] in "'\"" else end + 1
        document, name = HereDocument(text[start:end], strips_tabs), f"{DOCUMENT}{len(self._documents)}"
        self._documents[name] = document
        if len(self._documents) > _MOST_DOCUMENTS:
            raise UnreadableError(f"it has more than {_MOST_DOCUMENTS} here-documents")
        self._waiting.append((self._open.count("$("), document))
        self._take(end - self._at, f"< {name} ")

    def _read_documents(self) -> None:
        depth = self._open.count("$(")
        for at, document in self._waiting:
            if at >= depth:
                document.text = "".join(self._lines(document, is_in_substitution=bool(depth)))
        self._waiting = [each for each in self._waiting if each[0] < depth]

    def _lines(self, document: HereDocument, is_in_substitution: bool) -> Iterator[str]:
        """A substitution may end on the document's last line."""
        while self._at < len(self._text):
            start, line = self._at, self._line(document)
            if line == document.end:
                return
            if is_in_substitution and line.startswith(document.end) and ")" in line:
                if not line[len(document.end) :].lstrip().startswith(")"):
                    break
                self._at = self._text.index(")", start)
                return
            yield f"{line}\n"
        raise UnreadableError(_NO_CLEAR_END)

    def _line(self, document: HereDocument) -> str:
        parts = []
        while True:
            end = self._text.find("\n", self._at) + 1 or len(self._text) + 1
            part, self._at = self._text[self._at : end - 1], end
            goes_on = document.is_expanded and (len(part) - len(part.rstrip("\\"))) % 2
            parts.append(part[:-1] if goes_on else part)
            if not goes_on:
                return "".join(parts).lstrip("\t" * document.strips_tabs)
