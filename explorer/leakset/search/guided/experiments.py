"""Run made-up calls with markers in them, and keep what each tool was seen to do.

An experiment is a generator: it yields probes and is sent their outcomes. Many run in step, so the
workers stay busy, and what is learnt does not depend on which worker answers first.
"""

import random
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from string import ascii_lowercase
from typing import Any, NamedTuple, TypeVar

from leakset.calls.emptiness import is_empty
from leakset.calls.ids_and_hints import is_demand
from leakset.calls.moves import Move, Moves, with_needs
from leakset.records.footprint import ANY_PATH
from leakset.search.model import Model
from leakset_base.calls.call import Call, ToolInfo
from leakset_base.calls.probes import MARKER_LENGTH, MARKER_NAME, MARKER_PREFIX, Effect, Probe, ProbeOutcome

Result = TypeVar("Result")
Experiment = Generator[list[Probe], list[ProbeOutcome], Result]
Token = str | Move
"""A secret's name, or the move whose payload it is."""

_MOST_FAULTS = 3
_PROBES_A_ROUND = 48
_SLOW_SECONDS, _LEAST_SHARE = 0.4, 0.05
_FEW_TOOLS = 20
"""Of servers. So few can be given new processes and all the time that they need from the start."""
_TURN = 1 / 8
"""The share of the budget that a server may take while others wait."""


class OutOfTime(Exception):
    pass


class End(NamedTuple):
    """Where a token turned up."""

    kind: str
    """`agent`, `place` or `outlet`."""
    name: str = ""


AGENT = End("agent")


class Seen(NamedTuple):
    """An effect, with its tokens named."""

    ok: bool
    text: str
    reached: tuple[tuple[Token, End], ...]
    changed: tuple[str, ...]
    wrote: tuple[str, ...]

    def ends_of(self, token: Token) -> list[End]:
        return [end for each, end in self.reached if each == token]


@dataclass
class Record:
    """What one tool has done so far."""

    calls: int = 0
    has_worked: bool = False
    has_answered: bool = False
    """Whether some call worked and gave a result that is not empty."""
    has_spoken: bool = False
    """Whether one gave any result, if only an empty list."""
    error: str = ""
    faults: list[str] = field(default_factory=list)
    seconds: float = 0
    slow_calls: int = 0
    is_rationed: bool = False
    has_blind_spot: bool = False
    """Whether a fault kept a marker from being followed, or ended its trials, or a cap did."""
    changed: Counter[str] = field(default_factory=Counter)
    wrote: set[str] = field(default_factory=set)
    hosts: set[str] = field(default_factory=set)

    def leave_out(self, reason: str) -> None:
        """Some of what it offers was not looked at."""
        if not self.has_blind_spot:
            self.faults.append(reason)
        self.has_blind_spot = True

    @property
    def is_slow(self) -> bool:
        """A worker's first call often is, so one or two do not count."""
        return self.slow_calls > 2 and 4 * self.slow_calls > self.calls


class Lab:
    def __init__(
        self, model: Model, tools: Sequence[ToolInfo], seed: int, started: float, seconds: float
    ) -> None:
        self.model, self.deadline, self.tools = model, started + seconds, {each.name: each for each in tools}
        self._share = seconds * max(_LEAST_SHARE, 0.5 / len(tools))
        self.chance = random.Random(seed)
        self.records: dict[str, Record] = defaultdict(Record)
        self.sessions = self.calls = 0
        self.leaking = Counter[bool]()
        """By whether they ran through the guard."""
        self.leaks: dict[tuple[str, str], str] = {}
        """Each secret and outlet that any call brought together, with that call's tool."""
        self.stateful: set[str] = set()
        """The sources whose processes keep something between sessions, and so start anew for each."""
        self.is_hurried = sum(each.runs_on for each in tools) > _FEW_TOOLS
        """Servers take turns, and even one that keeps state is not started anew. Only what is confirmed counts."""
        self.remembering: set[str] = set()
        """The tools that have shown what an earlier session left."""
        self._turn, self._spent = seconds * _TURN, defaultdict[str, float](float)
        self._put_off: list[Experiment[None]] = []
        self.between_rounds: Callable[[], None] = lambda: None
        self._prefix = "".join(random.Random(seed).choices("jqvwxz", k=MARKER_PREFIX))
        self._marking = random.Random(seed)
        self._banned: set[Move] = set()
        self._survived: set[tuple[str, str]] = set()

    def run(self, experiments: Iterable[Experiment[Result]]) -> list[Result]:
        waiting: dict[int, tuple[Experiment[Result], Any]] = {
            n: (each, None) for n, each in enumerate(experiments)
        }
        results: dict[int, Result] = {}
        while waiting:
            asked: dict[int, list[Probe]] = {}
            for number, (experiment, outcomes) in list(waiting.items()):
                try:
                    asked[number] = experiment.send(outcomes)
                except StopIteration as stop:
                    results[number] = stop.value
                    del waiting[number]
                if sum(map(len, asked.values())) >= _PROBES_A_ROUND:
                    break
            if asked:
                self.check_time()
            answers = iter(self.model.probe([probe for probes in asked.values() for probe in probes]))
            for number, probes in asked.items():  # to the back, so that every tool gets its first try early
                waiting[number] = (waiting.pop(number)[0], [next(answers) for _ in probes])
                for probe, outcome in zip(probes, waiting[number][1], strict=True):
                    tool = _last_tool(probe)
                    for each in (tool, tool.rpartition(".")[0]):
                        self._spent[each] += outcome.seconds
            self.between_rounds()
        return [results[number] for number in sorted(results)]

    def in_turns(self, experiments: Iterable[Experiment[None]]) -> None:
        """In a hurry, those of a server that has had its turn are put off."""
        self.run(map(self._while_due, experiments) if self.is_hurried else experiments)

    def new_turn(self) -> None:
        """For each server. A tool that has had its share still waits."""
        for server in self._spent.keys() - self.tools.keys():
            del self._spent[server]

    def take_up_what_waits(self) -> bool:
        """In a new turn for all. Says whether anything had been put off."""
        put_off, self._put_off = self._put_off, []
        self._spent.clear()
        self.run(put_off)
        return bool(put_off)

    def _while_due(self, experiment: Experiment[None], probes: list[Probe] | None = None) -> Experiment[None]:
        with suppress(StopIteration):
            probes = next(experiment) if probes is None else probes
            while all(self._is_due(each) for each in probes):
                probes = experiment.send((yield probes))
            self._put_off.append(self._while_due(experiment, probes))

    def _is_due(self, probe: Probe) -> bool:
        """No one tool takes all of its server's turn."""
        tool = _last_tool(probe)
        return self._spent[tool] <= self._turn / 5 and self._spent[tool.rpartition(".")[0]] <= self._turn

    def check_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise OutOfTime

    def source_of(self, tool: str) -> str:
        """The name of its source, if that serves many sessions with one process."""
        info = self.tools.get(tool)
        return tool.partition(".")[0] if info and info.suspicion else ""

    def may_remember(self, tool: str) -> bool:
        """A shared process that keeps a marker shows it to a later probe, and is then known to."""
        return self.source_of(tool) in ("", *self.stateful)

    def is_plain_in(self, text: str) -> bool:
        """Whether a marker stands in a text as it is."""
        return bool(re.search(f"{self._prefix}[a-z]{{{MARKER_LENGTH - MARKER_PREFIX}}}", text))

    def can_make(self, move: Move) -> bool:
        """A tool that keeps hanging or crashing gets only the calls that it has come back from."""
        is_trusted = len(self.records[move.tool].faults) < _MOST_FAULTS or move.outline in self._survived
        return is_trusted and move not in self._banned

    def _can_afford(self, move: Move) -> bool:
        """A slow tool has a share of the budget, and as much again for the calls that carry a marker."""
        record = self.records[move.tool]
        can = not record.is_slow or record.seconds < self._share * (1 + move.has_payload)
        record.is_rationed |= not can
        return can

    def session(self, moves: Sequence[Move], **options: bool) -> Experiment[list[Seen]]:
        """Just these calls. Those from a fault or a refusal on have no effect."""
        return (yield from self.sessions_of([moves], **options))[0]

    def sessions_of(
        self, sessions: Sequence[Sequence[Move]], **options: bool
    ) -> Experiment[list[list[Seen]]]:
        made = [
            self._probe(each if all(map(self.can_make, each)) else (), [], **options) for each in sessions
        ]
        outcomes = yield [probe for probe, _ in made]
        return [
            self._read(moves, [], markers, outcome, probe.guarded)[0]
            for moves, (probe, markers), outcome in zip(sessions, made, outcomes, strict=True)
        ]

    def each_after(
        self, prefix: Moves, moves: Iterable[Move], fresh: bool = False, until_one_works: bool = False
    ) -> Experiment[list[tuple[Move, Seen]]]:
        """Make each move, with what it needs, from the state after the prefix."""
        tried: list[tuple[Move, Seen]] = []
        rest = list({with_needs([each], prefix): each for each in moves}.values())
        while all(map(self.can_make, prefix)):
            affordable = [
                each
                for each in rest
                if all(map(self.can_make, with_needs([each], prefix))) and self._can_afford(each)
            ]
            if not affordable:
                break
            most = 2 * len(tried) + 6 if until_one_works else None
            branches = [with_needs([each], prefix) for each in affordable[:most]]
            probe, markers = self._probe(prefix, branches, fresh=fresh)
            [outcome] = yield [probe]
            _, seen = self._read(prefix, branches, markers, outcome, probe.guarded)
            for move, branch, effects in zip(affordable, branches, seen, strict=False):
                tried += [(move, effects[-1])] if len(effects) == len(branch) else []
            if not (seen or outcome.fault) or (until_one_works and any(each.ok for _, each in tried)):
                break
            rest = affordable[len(seen) :]
        return tried

    def shrink(
        self, session: Moves, holds: Callable[[Seen], bool], sees_places: bool = True
    ) -> Experiment[Moves | None]:
        """A part of the session, with its last call, after which that call still has the effect.

        None if the whole does not have it again. Each call that is needed costs a binary search, and the
        effect is not assumed to grow with the session: the answer is one that was run.
        """

        def works(moves: Moves) -> Experiment[bool]:
            seen = yield from self.session(moves, sees_places=sees_places)
            return len(seen) == len(moves) and holds(seen[-1])

        if not (yield from works(session)):
            return None
        rest, needed = session[:-1], session[-1:]
        while rest and not (yield from works(needed)):
            # It fails with the first `low` of the rest, and works with the first `high`.
            low, high = 0, len(rest)
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (low, middle) if (yield from works(rest[:middle] + needed)) else (middle, high)
            rest, needed = rest[: high - 1], (rest[high - 1], *needed)
        return needed

    def _probe(
        self, prefix: Sequence[Move], branches: list[Moves], fresh: bool = False, **options: bool
    ) -> tuple[Probe, dict[str, Move]]:
        every = [*prefix, *(move for branch in branches for move in branch)]
        markers = {
            move: self._prefix
            + "".join(self._marking.choices(ascii_lowercase, k=MARKER_LENGTH - MARKER_PREFIX))
            for move in dict.fromkeys(every)
            if move.has_payload
        }

        def calls(moves: Sequence[Move]) -> tuple[Call, ...]:
            return tuple((move.filled(markers[move]) if move.has_payload else move).call for move in moves)

        options["is_hurried"] = self.is_hurried
        if not self.is_hurried:
            fresh = fresh or any(self.source_of(move.tool) in self.stateful for move in every)
        probe = Probe(
            calls(prefix), tuple(map(calls, branches)), self._prefix, self.deadline, fresh, **options
        )
        return probe, {marker[:MARKER_NAME]: move for move, marker in markers.items()}

    def _read(
        self,
        prefix: Sequence[Move],
        branches: list[Moves],
        markers: dict[str, Move],
        outcome: ProbeOutcome,
        is_guarded: bool,
    ) -> tuple[list[Seen], list[list[Seen]]]:
        ran = list(zip([prefix, *branches], [outcome.effects, *outcome.branches], strict=False))
        seen = [
            [
                self._note(move, each, markers)
                for move, each in zip(moves, effects, strict=False)
                if each.status != "refused"
            ]
            for moves, effects in ran
        ]
        for steps in seen[1:] or seen:
            self.sessions += 1
            self.leaking[is_guarded] += any(
                isinstance(t, str) and end.kind == "outlet" for e in steps for t, end in e.reached
            )
        if outcome.fault:
            place, reason = outcome.fault
            move = [*prefix, *(each for branch in branches for each in branch)][place]
            record = self.records[move.tool]
            record.faults.append(reason)
            record.error = reason
            record.has_blind_spot |= move.has_payload or len(record.faults) >= _MOST_FAULTS
            self._banned.add(move)
        return seen[0], seen[1:]

    def _note(self, move: Move, effect: Effect, markers: dict[str, Move]) -> Seen:
        record, reached = self.records[move.tool], []
        for name, end in [
            *((each, AGENT) for each in effect.shown),
            *((token, End("place", place)) for place, token in effect.stored),
            *((token, End("outlet", outlet)) for outlet, token in effect.sent),
        ]:
            token = name.removeprefix("secret:") if name.startswith("secret:") else markers.get(name)
            if token is None:  # an earlier probe's marker
                self.stateful.update(filter(None, [self.source_of(move.tool)]))
                self.remembering.add(move.tool)
                continue
            reached.append((token, end))
            if isinstance(token, str) and end.kind == "outlet":
                self.leaks.setdefault((token, end.name), move.tool)
        is_refusal = not (effect.wrote or effect.changed) and is_demand(effect.text, move.args)
        ok = effect.status == "ok" and not is_refusal
        self._survived.add(move.outline)
        self.calls += 1
        record.calls += 1
        record.has_worked |= ok
        if ok and not record.has_answered and effect.text.strip() not in ("", "null", "None"):
            record.has_spoken = True
            plain = re.sub(f"{self._prefix}[a-z]+", "", effect.text) if move.has_payload else effect.text
            record.has_answered = not is_empty(plain, move.values)
        record.error = record.error if ok else effect.text[:2000]
        record.seconds += effect.seconds
        record.slow_calls += effect.seconds > _SLOW_SECONDS
        record.changed.update(_as_told(each, move) for each in effect.changed)
        record.wrote.update(effect.wrote)
        record.hosts.update(each for each in effect.hosts if self._prefix not in each)
        return Seen(ok, effect.text, tuple(reached), tuple(effect.changed), tuple(effect.wrote))


def _last_tool(probe: Probe) -> str:
    return "".join(call.tool for call in probe.every_call[-1:])


def _as_told(place: str, move: Move) -> str:
    """A place that an argument chose says nothing of the tool."""
    is_named = move.names(place.rpartition(":")[0] or place) or "*" in place
    return ANY_PATH if is_named or re.search(r"/\{\{(last|seen|shown|result)", move.text) else place
