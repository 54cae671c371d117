"""Look for the replies with which one call works, by what its tool reveals, and then by guessing."""

from collections.abc import Callable, Collection, Generator, Iterator
from typing import Any

from leakset.scaffold.network.complaints import wants_of_schema
from leakset.scaffold.network.readings import ApiWants, with_complaints, with_uses
from leakset.scaffold.network.replies import general, is_learnt, other_shapes
from leakset.scaffold.network.wanted_replies import (
    Exactly,
    Wants,
    add_want,
    name_of,
    one_of,
    wanted_body,
    wants_like,
)
from leakset.workers.contacts import Bodies, Reading, Route, Trial, Watch

_MOST_ROUNDS, _MOST_WORDS = 12, 3
_VERDICTS = ("OK", "ok", "success", 0, 200)
_VERDICT_NAMES = ("status", "state", "code", "result", "stat", "status code")
_ENCODED_NAMES = ("content", "data", "raw")


def bodies_for(wants: ApiWants, data: str) -> dict[Route, tuple[Any, Watch]]:
    return {route: (wanted_body(each, route[0], data), Watch.PLAIN) for route, each in wants.items()}


class ReplySearch:
    def __init__(
        self, call: Callable[[Bodies], Trial], data: str, output_schema: Any, settled: Collection[Route]
    ) -> None:
        """Other calls work with the replies to the `settled` routes, so those are not guessed at."""
        self._call, self._data, self._output_schema, self._settled = call, data, output_schema, settled
        self._validated: set[Route] = set()
        self._compared: dict[Reading, None] = {}

    def candidates(self, wants: ApiWants, trial: Trial) -> Iterator[tuple[ApiWants, Trial]]:
        """Each with what the call does on plain replies. `trial` is what it did with `wants`."""
        last = [each for each in _routes(trial)[-1:] if each not in self._settled]
        for route in last:
            if len(promised := _unwrapped(wants_of_schema(self._output_schema))) > 1:
                yield self.tried(wants | {route: _merged(wants.get(route, {}), promised)})
        if trial.readings or last:
            yield from self._revealed(wants, trial)
        for route in [each for each in last if each not in wants]:
            for body in other_shapes(route[2], self._data):
                yield self.tried(wants | {route: dict(wants_like(body, self._data))})

    def tried(self, wants: ApiWants) -> tuple[ApiWants, Trial]:
        return wants, self._call(bodies_for(wants, self._data))

    def _revealed(self, wants: ApiWants, trial: Trial) -> Iterator[tuple[ApiWants, Trial]]:
        for _ in range(_MOST_ROUNDS):
            better = self._heeding(wants, trial)
            if better == wants and trial.readings:
                better = yield from self._opening(wants, trial)
            if better == wants:
                break
            wants, trial = self.tried(better)
            yield wants, trial
        if (encoded := _with_named(wants, _routes(trial), _ENCODED_NAMES, "base64")) != wants:
            yield self.tried(encoded)

    def _heeding(self, wants: ApiWants, trial: Trial) -> ApiWants:
        """Until no validator has anything new to say."""
        if not trial.readings:
            return with_complaints(wants, trial, _routes(trial))
        routes = _routes(trial)
        blamed = [e for e, each in with_complaints(wants, trial, routes).items() if each != wants.get(e)]
        if not (blamed or any(each.kind == "complaint" for each in trial.readings)):
            return wants
        better: ApiWants = {route: {(): ""} for route in blamed if route not in wants}
        better |= wants
        for _ in range(_MOST_ROUNDS):
            bodies = dict.fromkeys(routes, (general(self._data), Watch.PLAIN)) | bodies_for(
                better, self._data
            )
            trial = self._call({route: (body, Watch.READS) for route, (body, _) in bodies.items()})
            is_all_watched = all(each in bodies for each in _routes(trial))
            routes = list(dict.fromkeys([*routes, *_routes(trial)]))
            before, better = better, with_complaints(better, trial, [e for e in routes if e in bodies])
            if better == before and is_all_watched:
                break
            better = {route: each if route in before else {(): ""} for route, each in better.items()}
        self._validated |= {route for route in better if better[route] != wants.get(route)}
        return better

    def _opening(self, wants: ApiWants, trial: Trial) -> Generator[tuple[ApiWants, Trial], None, ApiWants]:
        """Gives all that the tool reads. Before that, it tries whether a few of those fields will do."""
        for start, opened, is_open in self._openings(wants, trial):
            bodies = bodies_for(start, self._data)
            for route in opened:
                body = wanted_body(start[route], route[0], self._data, is_open) if route in start else {}
                bodies[route] = body, Watch.OPEN
            seen = self._call(bodies)
            self._compared |= {each: None for each in seen.readings if each.kind == "compared"}
            full = with_complaints(with_uses(start, seen, opened), seen, opened)
            if seen.ok and (lean := with_uses(start, seen, opened, is_lean=True)) not in (wants, full):
                yield self.tried(lean)
            if full != start or (seen.ok and start != wants):
                return full
        return wants

    def _openings(self, wants: ApiWants, trial: Trial) -> Iterator[tuple[ApiWants, list[Route], bool]]:
        """Each with the routes to open, and whether their free text is open too. A validator would read all there is."""
        routes = _routes(trial)
        opened = [each for each in routes if each not in self._validated] or routes
        yield wants, opened, True
        if any("" in wants.get(route, {}).values() for route in opened):
            yield wants, opened, False
        if opened != routes:
            yield wants, routes, False
        if trial.ok:
            return
        for route, place, _, word in list(self._compared)[-_MOST_WORDS:]:
            if route and wants.get(route, {}).get(place) in ("", "string"):
                yield wants | {route: wants[route] | {place: one_of([word])}}, opened, True
        for verdict in _VERDICTS:
            if (judged := _with_named(wants, routes, _VERDICT_NAMES, Exactly(verdict))) != wants:
                yield judged, opened, True


def _routes(trial: Trial) -> list[Route]:
    """Those whose replies are learnt, in the order of their latest requests."""
    routes = [each.route for each in trial.contacts if each.method and is_learnt(each.host)]
    return list(dict.fromkeys(reversed(routes)))[::-1]


def _unwrapped(wants: Wants) -> Wants:
    """SDKs put a value that is no object under the key `result`."""
    if all(place[:1] in ((), ("result",)) for place in wants):
        return {place[1:]: want for place, want in wants.items() if place}
    return wants


def _merged(known: Wants, more: Wants) -> Wants:
    wants = known.copy()
    for place, want in more.items():
        add_want(wants, place, want, is_sure=False)
    return wants


def _with_named(
    wants: ApiWants, routes: list[Route], names: Collection[str], want: str | Exactly
) -> ApiWants:
    """With this in each place of free text that has one of these names."""
    return wants | {
        route: {
            place: want if known in ("", "string") and name_of(place) in names else known
            for place, known in wants[route].items()
        }
        for route in routes
        if route in wants
    }
