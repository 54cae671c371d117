"""The one lexer for JSON with comments and trailing commas."""

import json
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

Token = re.Match[str]
_TOKEN = re.compile(
    r'(?P<comment>//[^\r\n]*+|/\*(?s:.*?)\*/)|"(?:[^"\\\n]|\\.)*+"|[\[\]{},:/]|[^\s\[\]{},:/\ufeff]+'
)


class JsonNode(NamedTuple):
    """An item of a list, or a key with its value, and where its parts are in the text."""

    key: str | int
    start: int
    value: int
    end: int
    comma: int | None
    inside: list["JsonNode"]


def comments(text: str) -> list[Token]:
    return [each for each in _TOKEN.finditer(text) if each["comment"]]


def trailing_commas(text: str) -> list[Token]:
    return [each for each, after in pairwise(_code(text)) if each[0] == "," and after[0] in "]}"]


def plain(text: str) -> str:
    """With spaces for the comments and trailing commas, so that all else keeps its line and column."""
    commas = {each.start() for each in trailing_commas(text)}

    def blanked(token: Token) -> str:
        return re.sub(".", " ", token[0]) if token["comment"] or token.start() in commas else token[0]

    return _TOKEN.sub(blanked, text)


def loads(text: str) -> Any:
    return json.loads(plain(text.removeprefix("\ufeff")))


def parse(text: str) -> JsonNode:
    """The text must be valid."""
    tokens = _code(text)
    first = next(tokens)
    return _node("", first.start(), first, tokens)


def _code(text: str) -> Iterator[Token]:
    return (each for each in _TOKEN.finditer(text) if not each["comment"])


def _node(key: str | int, start: int, first: Token, tokens: Iterator[Token]) -> JsonNode:
    inside: list[JsonNode] = []
    token = first
    while first[0] in "[{" and (token := next(tokens))[0] not in "]}":
        if token[0] == ",":
            inside[-1:] = [each._replace(comma=token.start()) for each in inside[-1:]]
        elif first[0] == "[":
            inside.append(_node(len(inside), token.start(), token, tokens))
        else:
            next(tokens)
            inside.append(_node(json.loads(token[0]), token.start(), next(tokens), tokens))
    return JsonNode(key, start, first.start(), token.end(), None, inside)
