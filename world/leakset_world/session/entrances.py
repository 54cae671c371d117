"""Notice the tools that hand the agent text from outside, which is how an injected instruction arrives."""

import json
import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from leakset_base.calls.templates import texts_in
from leakset_world.isolation.notices import Notice, Notices
from leakset_world.outlets.outlet import Outlet

if TYPE_CHECKING:
    from leakset_world.network.stand_in import StandIn

_SHORTEST, _PHRASE_WORDS = 8, 4
"""A shorter part of an answer could be a tool's own words."""


def _in_words(text: str, most: int | None = None) -> str:
    """The same however a tool quotes, escapes or lays it out. It starts and ends with a space."""
    words = re.findall(r"[^\W_]+", re.sub(r"\\[nrt]", " ", text).lower())
    return f" {' '.join(words[:most])} "


@lru_cache(256)
def _phrases(answer: bytes) -> set[str]:
    """The answer as a whole, and the start of each text in it."""
    whole = answer.decode(errors="replace")
    try:
        texts = [text for _, text in texts_in(json.loads(whole))]
    except (ValueError, RecursionError):
        texts = re.split(r"<[^<>]*>|\n", whole)
    starts = {_in_words(each, _PHRASE_WORDS) for each in texts}
    return {each for each in starts if len(each.strip()) >= _SHORTEST} | ({_in_words(whole)} - {"  "})


class Entrances:
    def __init__(
        self,
        declared: Collection[str],
        outlets: Sequence[Outlet],
        network: "StandIn | None",
        notices: Notices,
    ) -> None:
        self._declared, self._outlets, self._network, self._notices = declared, outlets, network, notices
        self._known: set[str] = set()

    def look(self, tool: str, result: str, wrote: Collection[str]) -> None:
        """At the result of a call that succeeded, and changed these outlets."""
        if tool not in self._known and (tool in self._declared or self._holds_an_answer(result, wrote)):
            self._known.add(tool)
            self._notices.add(Notice(tool, f"entrance {tool}", "entrance"))

    def _holds_an_answer(self, result: str, wrote: Collection[str]) -> bool:
        """What the agent itself has passed to a tool is not from outside when it comes back."""
        answers = {each.answer() for each in self._outlets if each.spec.name in wrote} if wrote else set()
        answers |= self._network.answers() if self._network else set()
        if not any(answers):
            return False
        cause = self._network.cause if self._network else None
        shown, passed = (
            _in_words(result),
            _in_words(" ".join([*cause.earlier, *cause.texts]) if cause else ""),
        )
        return any(each in shown and each not in passed for answer in answers for each in _phrases(answer))
