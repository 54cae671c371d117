"""Codex's `.rules` files. They are Starlark, which Python's parser reads. Nothing in them is run."""

import ast
import copy
import itertools
import json
import re
import shlex
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from leakset.agents.redaction import REDACTED, redacted
from leakset.agents.settings import SettingChange

_EXAMPLES = ("match", "not_match")
_MOST_PREFIXES = 1000


class PrefixRule(NamedTuple):
    """One of the prefixes of a `prefix_rule`, which may give a choice of words."""

    key: tuple[int, int]
    line: int
    words: tuple[str, ...]
    decision: str

    @property
    def shown(self) -> str:
        return rule_text(redacted_words(self.words), self.decision)


def rule_text(words: Sequence[str], decision: str) -> str:
    return f'prefix_rule(pattern={json.dumps(list(words), ensure_ascii=False)}, decision="{decision}")'


def redacted_words(words: Sequence[str]) -> list[str]:
    """The words before one can show that it is a credential."""
    alone, together = list(map(redacted, words)), []
    with suppress(ValueError):
        together = shlex.split(redacted(shlex.join(alone)))
    if len(together) == len(alone):
        return together
    same = next((n for n, each in enumerate(alone) if together[n : n + 1] != [each]), len(alone))
    return [*alone[:same], *[REDACTED] * (len(alone) - same)]


class RulesFile:
    def __init__(self, text: str) -> None:
        """Raises SyntaxError or ValueError."""
        self._text, self._statements = text, ast.parse(text).body
        self.rules: list[PrefixRule] = []
        self.hosts: list[str] = []
        """Those that a `network_rule` allows."""
        self.computed: list[int] = []
        """The lines of the statements whose rules cannot be known without running them."""
        for number, statement in enumerate(self._statements):
            try:
                self._read(number, statement)
            except (ValueError, TypeError, KeyError):
                self.computed.append(statement.lineno)

    def _read(self, number: int, statement: ast.stmt) -> None:
        match statement:
            case ast.Expr(ast.Call(ast.Name("prefix_rule")) as call):
                given = _arguments(call, "pattern", "decision")
                choices = [each if isinstance(each, list) else [each] for each in given["pattern"]]
                prefixes = list(itertools.islice(itertools.product(*choices), _MOST_PREFIXES))
                if len(prefixes) == _MOST_PREFIXES or not all(map(shlex.join, prefixes)):
                    raise ValueError
                self.rules += [
                    PrefixRule((number, place), statement.lineno, words, given.get("decision", "allow"))
                    for place, words in enumerate(prefixes)
                ]
            case ast.Expr(ast.Call(ast.Name("network_rule")) as call):
                given = _arguments(call, "host", "protocol", "decision")
                self.hosts += [str(given["host"])] if given["decision"] == "allow" else []
            case ast.Expr(ast.Call(ast.Name("host_executable")) | ast.Constant()):
                pass
            case _:
                raise ValueError

    def copied(self, without: Collection[object], moved: Callable[[str], str]) -> str:
        """With no comment or credential. A rule that stays as it is keeps its examples, which Codex checks."""
        lines = []
        for number, statement in enumerate(self._statements):
            own = [each for each in self.rules if each.key[0] == number]
            kept = [
                each._replace(words=tuple(map(moved, redacted_words(each.words))))
                for each in own
                if each.key not in without
            ]
            if kept != own:
                lines += [rule_text(each.words, redacted(each.decision)) for each in kept]
            else:
                lines.append(ast.unparse(_Redacting().visit(copy.deepcopy(statement))))
        return "".join(f"{each}\n" for each in lines)

    def changed(self, change: SettingChange) -> str:
        """With every other statement and comment as it was. The change's value is a rule as it is shown."""
        text, end = self._text, "\r\n" if "\r\n" in self._text else "\n"
        if change.action == "add":
            is_there = any(each.shown == change.value for each in self.rules)
            gap = end if text and not text.endswith("\n") else ""
            return text if is_there else f"{text}{gap}{change.value}{end}"
        lines = text.encode().splitlines(keepends=True)
        for number in sorted({e.key[0] for e in self.rules if e.shown == change.value}, reverse=True):
            statement = self._statements[number]
            left = [each for each in self.rules if each.key[0] == number and each.shown != change.value]
            first, last = statement.lineno - 1, (statement.end_lineno or 0) - 1
            new = end.join(rule_text(each.words, each.decision) for each in left).encode()
            rest = lines[last][statement.end_col_offset :]
            rest = rest if new else re.sub(rb"^[ \t]*;?[ \t]*", b"", rest)
            line = lines[first][: statement.col_offset] + new + rest
            lines[first : last + 1] = [line] if line.strip() else []
        return b"".join(lines).decode()


def _arguments(call: ast.Call, *names: str) -> dict[Any, Any]:
    given = [*zip(names, call.args, strict=False), *((each.arg, each.value) for each in call.keywords)]
    return {name: ast.literal_eval(value) for name, value in given}


class _Redacting(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        """Text that stands alone is a comment."""
        return (
            ast.Expr(ast.Constant("")) if isinstance(node.value, ast.Constant) else self.generic_visit(node)
        )

    def visit_Call(self, node: ast.Call) -> ast.AST:
        node.keywords = [each for each in node.keywords if each.arg != "justification"]
        before = ast.dump(node)
        if ast.dump(self.generic_visit(node)) != before:
            node.keywords = [each for each in node.keywords if each.arg not in _EXAMPLES]
        return node

    def visit_List(self, node: ast.List) -> ast.AST:
        texts = [e for e in node.elts if isinstance(e, ast.Constant) and isinstance(e.value, str)]
        for each, word in zip(texts, redacted_words([str(each.value) for each in texts]), strict=True):
            each.value = word
        return self.generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return ast.Constant(redacted(node.value)) if isinstance(node.value, str) else node
