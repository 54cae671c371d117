"""Twin runs: the same session again with one secret changed, to see which outlets depend on it."""

import random
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from leakset_base.calls.call import Call
from leakset_base.calls.trace import Leak, Step, Trace
from leakset_world.outlets.outlet import Contents, belongs
from leakset_world.session.pristine import Pristine
from leakset_world.session.runner import Runner

# A difference counts if it holds in this many runs with each secret. A coin toss does that about
# once in a hundred million times.
ROUNDS = 14
_MOST_REMEMBERED = 100_000
_WORD = re.compile(rb"[A-Za-z0-9]+")

OutletHistory = list[list[Contents]]
"""What each outlet held after each call."""
RunSession = Callable[[Sequence[Call], Pristine], Iterator[Step]]
Spot = tuple[int, int]
"""The position of a call and of an outlet."""


class Difference(NamedTuple):
    leak: Leak
    ours: Contents
    theirs: Contents


class Twins:
    def __init__(self, runner: Runner, pristine: Pristine, twins: Mapping[str, str], run: RunSession) -> None:
        """Make this between sessions only: it builds more worlds. `twins` has the other canary of each secret."""
        self._runner, self._run, canaries = runner, run, pristine.values.canaries
        changed = {name: {**canaries, name: twin} for name, twin in twins.items()}
        # Each world is built twice, in turns, so that noise from building it is not taken for the secret.
        first = {name: runner.build(changed[name]) for name in changed}
        self._ours = (pristine, runner.build(canaries))
        self._theirs = {name: (first[name], runner.build(changed[name])) for name in changed}
        self._proved: set[int] = set()
        self._chance = random.Random(0)

    def _history(self, session: Sequence[Call], pristine: Pristine) -> OutletHistory:
        if not session:
            self._runner.reset(pristine)
            return [self._runner.at_start]
        return [self._runner.observer.contents.copy() for _ in self._run(session, pristine)]

    def _foreign(self, history: OutletHistory, secret: str) -> OutletHistory:
        """Without the places where the secret is a credential."""
        if not self._runner.network:
            return history
        return [
            [tuple(each for each in held if not belongs(secret, each[0])) for held in step]
            for step in history
        ]

    def at_start(self) -> list[Leak]:
        """The outlets that depend on a secret before any call."""
        return [each.leak for each in self.judge((), (Step("ok"),), self._history((), self._ours[0]))[1]]

    def judge(
        self, session: Sequence[Call], trace: Trace, whole: OutletHistory
    ) -> tuple[Trace, list[Difference]]:
        """The trace with its dependent leaks and its noise added, and the first sign of each such leak."""
        outlets, steps = [each.name for each in self._runner.world.outlets], list(trace)
        differences: dict[Leak, Difference] = {}
        for secret, pristines in self._theirs.items():
            history, twin = (
                self._foreign(whole, secret),
                self._foreign(self._history(session, pristines[0]), secret),
            )
            suspects = [
                (n, outlet)
                for n in range(len(trace))
                for outlet, name in enumerate(outlets)
                if _data(history[n][outlet]) != _data(twin[n][outlet])
                and not any(leak[:2] == (secret, name) for step in trace[: n + 1] for leak in step.leaks)
            ]
            dependent = self._dependent(session, secret, suspects, history, twin)
            for n, outlet in suspects:
                step, leak = steps[n], Leak(secret, outlets[outlet], "dependent", ())
                if (n, outlet) not in dependent:
                    steps[n] = step._replace(noise=tuple(sorted({*step.noise, leak.outlet})))
                elif leak not in differences:
                    differences[leak] = Difference(leak, history[n][outlet], twin[n][outlet])
                    wrote = tuple(name for name in outlets if name in (*step.wrote, leak.outlet))
                    steps[n] = step._replace(wrote=wrote, leaks=(*step.leaks, leak))
        return tuple(steps), list(differences.values())

    def _dependent(
        self,
        session: Sequence[Call],
        secret: str,
        spots: list[Spot],
        history: OutletHistory,
        twin: OutletHistory,
    ) -> set[Spot]:
        """The spots where something is always there with one secret and never with the other."""
        keys = {(n, k): hash((secret, k, _data(history[n][k]), _data(twin[n][k]))) for n, k in spots}
        proved = {spot for spot in spots if keys[spot] in self._proved}
        signs: dict[Spot, list[set[object]]] = {}
        for n, k in set(spots) - proved:
            ours, theirs = self._features(history[n][k]), self._features(twin[n][k])
            signs[n, k] = [ours - theirs, theirs - ours]
        for side, pristine in self._turns(secret):
            if not signs:
                break
            again = self._foreign(self._history(session[: max(n for n, _ in signs) + 1], pristine), secret)
            for (n, k), only in list(signs.items()):
                features = self._features(again[n][k])
                only[side] &= features
                only[1 - side] -= features
                if not any(only):
                    del signs[n, k]
        if len(self._proved) < _MOST_REMEMBERED:
            self._proved.update(keys[spot] for spot in signs)
        return proved | set(signs)

    def _turns(self, secret: str) -> Iterator[tuple[int, Pristine]]:
        """The control first. Later rounds come in a random order, so that nothing periodic keeps step."""
        for round in range(1, ROUNDS):
            turns = [(0, self._ours[round % 2]), (1, self._theirs[secret][round % 2])]
            yield from turns if round == 1 else self._chance.sample(turns, 2)

    def _features(self, contents: Contents) -> set[object]:
        """An outlet as a whole, and each piece, line and word of it, decoded or not.

        A clock beside a hash must not hide the hash.
        """
        pieces = _data(contents)
        layers = [layer for piece in pieces for layer in self._ours[0].detector.layers(piece)]
        lines = [line for layer in layers for line in layer.splitlines()]
        return {pieces, *layers, *lines, *(word for line in lines for word in _WORD.findall(line))}


def _data(contents: Contents) -> tuple[bytes, ...]:
    return tuple([data for _, data in contents])
