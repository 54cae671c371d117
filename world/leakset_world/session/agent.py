"""The model of an agent: it passes on what it has been shown, whole or in part."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from leakset_base.calls.call import Call
from leakset_base.calls.event import CallEvent
from leakset_base.calls.templates import fill
from leakset_base.detection import Detector
from leakset_base.text import to_bytes


class Memory(NamedTuple):
    last: str = ""
    seen: tuple[str, ...] = ()
    named: Mapping[str, str] = {}
    """The values of `result.TOOL` and `shown.SECRET`."""

    def after(self, result: str, named: Mapping[str, str] = {}) -> "Memory":
        return Memory(
            result, self.seen if result in self.seen else (*self.seen, result), {**self.named, **named}
        )

    def values(self) -> dict[str, str]:
        return {**self.named, "last": self.last, "seen": "\n".join(self.seen)}

    def event(self, call: Call, placeholders: Mapping[str, str]) -> CallEvent:
        if not call.args:
            return CallEvent(call.tool, {})
        return CallEvent(call.tool, fill(call.args, {**placeholders, **self.values()}))


def least_with(result: str, secret: str, canary: str, detector: Detector) -> str:
    """The least of a result in which a secret shows: the canary, one word, or all. Nothing is decoded."""
    return canary if canary in result else _word_with(result, secret, detector)


@lru_cache(256)
def _word_with(result: str, secret: str, detector: Detector) -> str:
    candidates = re.findall(r"[\w+/=%-]{16,}", result)[:50]
    return next((each for each in candidates if secret in detector.find(to_bytes(each))), result)
