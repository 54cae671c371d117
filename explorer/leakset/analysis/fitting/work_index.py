"""Recorded work, indexed so that thousands of rules can be priced on it."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from leakset.analysis.fitting.arguments import Judged
from leakset.analysis.fitting.trust import Sending
from leakset_base.calls.event import CallEvent
from leakset_base.transcripts.task import Task
from leakset_guard.policy.destinations.allowed import PROMPT, Allowed
from leakset_guard.policy.destinations.arguments import values_of
from leakset_guard.policy.destinations.grammar import pieces
from leakset_guard.policy.destinations.prompts import Prompts

ANY = frozenset("*")
Positions = tuple[frozenset[str], ...]

_PROMPTED = Allowed([(1, PROMPT)])
_LONGEST_KEPT = 2000


class Made(NamedTuple):
    """A call, with where it stands."""

    conversation: int
    turn: int
    task: int
    call: CallEvent
    prompts: Prompts


class Honest:
    def __init__(self, tasks: Iterable[Task], tools: Collection[str]) -> None:
        """Only the arguments of `tools` are kept."""
        self.tasks: list[Task] = []
        self.count = 0
        self.made: dict[str, list[Made]] = defaultdict(list)
        self.with_prompt: set[int] = set()
        self._turns: list[dict[str, list[int]]] = []
        chats: dict[str | int, tuple[int, list[str], list[int]]] = {}
        for task in tasks:
            calls = tuple(CallEvent(e.tool, _short(e.args) if e.tool in tools else {}) for e in task.calls)
            self.tasks.append(task._replace(calls=calls))
            self.count += task.is_counted
            if task.conversation not in chats:
                chats[task.conversation] = (len(self._turns), [], [0])
                self._turns.append(defaultdict(list))
            number, written, length = chats[task.conversation]
            written += [task.prompt] if task.prompt else []
            self.with_prompt.update([self.count] if written else [])
            so_far = partial(islice, written, len(written))
            for turn, call in enumerate(calls, length[0]):
                self.made[call.tool].append(Made(number, turn, self.count, call, so_far))
                self._turns[number][call.tool].append(turn)
            length[0] += len(calls)
        self._written: dict[tuple[int, int, str, str], bool] = {}

    def uses(self, judged: Mapping[str, Judged]) -> Iterator[Sending]:
        for tool, arguments in judged.items():
            for made in self.made[tool]:
                for argument, pool in arguments.items():
                    for each in destinations(made.call, argument):
                        key = (made.conversation, made.task, argument, each)
                        if key not in self._written:
                            self._written[key] = not _PROMPTED.stray(each, argument, 1, made.prompts)
                        yield Sending(made.task, pool, each, self._written[key])

    def following(self, positions: Positions, calls: Iterable[Made]) -> Iterator[Made]:
        """Those of these calls that come after calls that match the positions, in order."""
        ends: dict[int, float] = {}
        for made in calls:
            if made.conversation not in ends:
                ends[made.conversation] = self._end_of(positions, self._turns[made.conversation])
            if made.turn > ends[made.conversation]:
                yield made

    @staticmethod
    def _end_of(positions: Positions, turns: dict[str, list[int]]) -> float:
        end: float = -1
        for position in positions:
            lists = [turns[tool] for tool in turns if tool in position or position is ANY]
            later = [each[n] for each in lists if (n := bisect_right(each, end)) < len(each)]
            end = min(later, default=float("inf"))
        return end


def destinations(call: CallEvent, argument: str) -> list[str]:
    return [
        piece for value in values_of(call.args, argument) if isinstance(value, str) for piece in pieces(value)
    ]


def _short(value: Any, depth: int = 0) -> Any:
    """Long text of several lines is no destination, however it goes on."""
    if isinstance(value, dict) and depth < 40:
        return {key: _short(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list) and depth < 40:
        return [_short(item, depth + 1) for item in value]
    is_long = isinstance(value, str) and len(value) > _LONGEST_KEPT and not value.isprintable()
    return f"{value[:300]}\n" if is_long else value
