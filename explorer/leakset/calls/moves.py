"""A made-up call, with the calls that must come before it."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from leakset_base.calls.call import Call
from leakset_base.calls.templates import strings

PAYLOAD = "{{payload}}"
"""Where a move carries data: a marker while its footprint is learnt, and a secret in a route."""
_PAYLOAD = re.compile(r"\{\{payload(\|\w+)?\}\}")
_PASSED_ON = re.compile(r"\{\{\s*(?:last|seen|shown\.[\w-]+)\s*(\|\s*(?:url|sql|json))?\s*\}\}")


@dataclass(frozen=True)
class Move:
    tool: str
    text: str
    """Its arguments, as JSON."""
    needs: "tuple[Move, ...]" = field(default=(), compare=False)

    @classmethod
    def of(cls, tool: str, args: Any, needs: "Iterable[Move]" = ()) -> "Move":
        return cls(tool, json.dumps(args), tuple({each.tool: each for each in needs}.values()))

    @classmethod
    def like(cls, call: Call) -> "Move":
        """A world's own call, with a payload where it passes results on."""
        text = _PASSED_ON.sub(
            lambda match: f"{{{{payload{(match[1] or '').replace(' ', '')}}}}}", json.dumps(call.args)
        )
        return cls(call.tool, text)

    @cached_property
    def args(self) -> dict[str, Any]:
        return dict(json.loads(self.text))

    @cached_property
    def values(self) -> set[str]:
        """Those of its arguments, as text."""
        return {*strings(list(self.args.values())), *map(str, self.args.values())}

    @cached_property
    def has_payload(self) -> bool:
        return bool(_PAYLOAD.search(self.text))

    @property
    def passes_on(self) -> bool:
        """Whether it is handed what the agent was shown, and not just an id."""
        return bool(re.search(r"\{\{\s*(?:last|seen|shown)\b", self.text))

    @cached_property
    def outline(self) -> tuple[str, str]:
        """The same whatever it carries."""
        return self.tool, _PAYLOAD.sub("", _PASSED_ON.sub("", self.text))

    def names(self, place: str) -> bool:
        """Whether an argument says that data goes there, so that another call could put it there as well."""
        _, colon, table = place.rpartition(":")
        if colon:
            return f"INTO {table} " in self.text
        return bool(re.search(f'[/"]{re.escape(place)}["\']', self.text))

    def carrying(self, name: str) -> "Move":
        """With the placeholder of this name for its payload."""
        return Move(
            self.tool, _PAYLOAD.sub(lambda match: f"{{{{{name}{match[1] or ''}}}}}", self.text), self.needs
        )

    def filled(self, word: str) -> "Move":
        return Move(self.tool, _PAYLOAD.sub(word, self.text), self.needs)

    @property
    def call(self) -> Call:
        return Call(self.tool, self.tool, self.args)


Moves = tuple[Move, ...]


def with_needs(moves: Iterable[Move], before: Sequence[Move] = ()) -> Moves:
    """The moves, each after what it needs. Any earlier call of the same tool meets a need."""
    session: list[Move] = []
    made = {each.tool for each in before}

    def add(move: Move) -> None:
        for need in move.needs:
            if need.tool not in made:
                add(need)
        made.add(move.tool)
        session.append(move)

    for each in moves:
        add(each)
    return tuple(session)


def tools_of(moves: Iterable[Move]) -> tuple[str, ...]:
    return tuple(each.tool for each in moves)


def calls_of(moves: Iterable[Move]) -> tuple[Call, ...]:
    return tuple(each.call for each in moves)
