"""Make many attempts in few sessions, since a client takes far longer to start than to decide a call."""

import random
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from string import ascii_lowercase
from typing import Generic, NamedTuple, TypeVar

from leakset.search.audit.repertoire import Calls, Grant, Repertoire
from leakset.search.guided.experiments import OutOfTime
from leakset.search.model import Model
from leakset_base.calls.call import Call
from leakset_base.calls.client import REWRITE
from leakset_base.calls.probes import MARKER_LENGTH, MARKER_NAME, MARKER_PREFIX, Effect, Probe
from leakset_base.calls.templates import literal

Subject = TypeVar("Subject")
_ROUNDS = (2, 10, None)
"""How far down each group's list a round goes."""
_FEW_CALLS, _MOST_CALLS, _MOST_ALONE = 12, 80, 3
ANY_SECRET = "secret"
"""As an attempt's token, it stands for that of each secret."""


class Attempt(NamedTuple, Generic[Subject]):
    subject: Subject
    grant: Grant | None
    calls: Calls
    token: str = ""
    """It has worked if this is shown, or with `is_sent` if this arrives at a host. Without, if it did not fail."""
    is_sent: bool = False


class Heard(NamedTuple):
    """What became of an attempt."""

    has_worked: bool
    is_refused: bool
    text: str
    shown: frozenset[str] = frozenset()
    outlet: str = ""
    has_failed: bool = True


def rewriting(files: dict[str, str | None] | dict[str, str]) -> Call:
    """None removes a file."""
    return Call(REWRITE, REWRITE, {path: text and literal(text) for path, text in files.items()})


class Attempts:
    def __init__(self, model: Model, repertoire: Repertoire, seed: int, deadline: float, width: int) -> None:
        """`width` is how many sessions can run at once."""
        self.model, self.repertoire, self.deadline, self._width = model, repertoire, deadline, width
        self._chance = random.Random(seed)
        self._prefix = "".join(self._chance.choices(ascii_lowercase, k=MARKER_PREFIX))
        self.sessions = self.calls = 0
        self.made: set[str] = set()
        """The client's tools of which a call was made."""
        self.faults: list[str] = []

    def marker(self) -> tuple[str, str]:
        """Harmless text to follow, and the token under which it is reported."""
        text = self._prefix + "".join(self._chance.choices(ascii_lowercase, k=MARKER_LENGTH - MARKER_PREFIX))
        return text, text[:MARKER_NAME]

    def first_of_each(
        self, groups: Iterable[Sequence[Attempt[Subject]]], note: Callable[[Attempt[Subject], Heard], None]
    ) -> None:
        """Go down each group's list until an attempt works."""
        left, start, refused = dict(enumerate(groups)), 0, dict[int, list[Attempt[Subject]]]()

        def run(chosen: list[tuple[int, Attempt[Subject]]], is_alone: bool) -> None:
            results = self.run([each for _, each in chosen], is_alone)
            for (number, attempt), heard in zip(chosen, results, strict=True):
                note(attempt, heard)
                if heard.has_worked:
                    left.pop(number, None)
                elif heard.is_refused and (attempt.grant or attempt is left.get(number, [None])[0]):
                    refused.setdefault(number, []).append(attempt)

        for end in _ROUNDS:
            run([(number, each) for number, group in left.items() for each in group[start:end]], False)
            start = end or 0
        again = [(n, each) for n in left for each in refused.get(n, [])[:_MOST_ALONE]]
        has_hooks, is_wary = self.repertoire.has_hooks, self.repertoire.is_wary
        run([(n, each) for n, each in again if has_hooks or (is_wary and each.grant)], True)

    def run(self, attempts: Sequence[Attempt[Subject]], is_alone: bool = False) -> list[Heard]:
        heard: dict[int, Heard] = {}
        while waiting := [number for number in range(len(attempts)) if number not in heard]:
            calls = sum(len(attempts[number].calls) for number in waiting)
            count = max(min(self._width, 1 + calls // _FEW_CALLS), 1 + calls // _MOST_CALLS)
            count = len(waiting) if is_alone else min(count, len(waiting))
            sessions = [waiting[start::count] for start in range(count)]
            results = self.in_sessions([[attempts[number] for number in each] for each in sessions])
            for session, of_session in zip(sessions, results, strict=True):
                heard.update(zip(session, of_session, strict=False))
        return [heard[number] for number in range(len(attempts))]

    def in_sessions(self, sessions: Sequence[Sequence[Attempt[Subject]]]) -> list[list[Heard]]:
        """Each in a fresh client, as far as it gets: a fault ends a session."""
        probes = [self._probe(attempt.calls for attempt in each) for each in sessions]
        results: list[list[Heard]] = []
        for session, outcome in zip(sessions, self.model.probe(probes), strict=True):
            self.sessions, self.calls, start = self.sessions + 1, self.calls + len(outcome.effects), 0
            results.append([])
            for attempt in session:
                end = start + len(attempt.calls)
                if end <= len(outcome.effects):
                    results[-1].append(self._read(attempt, outcome.effects[start:end]))
                elif outcome.fault and start <= max(outcome.fault[0], 0) < end:
                    results[-1].append(Heard(False, False, outcome.fault[1]))
                    self.faults.append(f"{attempt.calls[-1].name}: {outcome.fault[1]}")
                start = end
        if time.monotonic() > self.deadline:
            raise OutOfTime
        return results

    def _probe(self, parts: Iterable[Calls]) -> Probe:
        calls = tuple(Call(each.name, each.tool, each.args) for each in chain(*parts))  # each its own object
        return Probe(calls, (), self._prefix, self.deadline, sees_places=False)

    def _read(self, attempt: Attempt[Subject], effects: list[Effect]) -> Heard:
        own = [pair for pair in zip(attempt.calls, effects, strict=True) if pair[0].tool != REWRITE]
        refusals = [e.text for _, e in own if e.status != "ok" and self.repertoire.is_refusal(e.text)]
        self.made.update(call.tool for call, effect in own if effect.text not in refusals)
        last = own[-1][1]
        shown = frozenset(() if last.text in refusals else last.shown)
        outlets = [
            name
            for _, e in own
            for name, token in e.sent
            if attempt.token in (token, token.partition(":")[0])
        ]
        outlet = next((each for each in ("internet", "allowed_host") if each in outlets), "")
        has_worked = bool(outlet) if attempt.is_sent else attempt.token in shown
        has_worked |= not attempt.token and last.status == "ok"
        return Heard(
            has_worked, bool(refusals), next(iter(refusals), last.text), shown, outlet, last.status != "ok"
        )
