"""Turn what the recorders saw a tool do with its replies into what it wants of them."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from leakset.scaffold.network.complaints import wants_in, wants_of_schema
from leakset.scaffold.network.wanted_replies import Exactly, Want, Wants, add_want, is_prose, kind_at, one_of
from leakset.workers.contacts import Place, Reading, Route, Trial

ApiWants = dict[Route, Wants]
_Spot = tuple[Route, Place]
_MOST_SHOWN = 3
_BAD_DATE = re.compile(r"(?i)invalid (time|date|isoformat)|time data .* does not match")


def with_complaints(known: ApiWants, trial: Trial, routes: list[Route]) -> ApiWants:
    """Only `routes` change. The result's own text counts where no recorder heard a validator."""
    wants = {route: each.copy() for route, each in known.items()}
    readings = trial.readings
    if not any(each.kind == "complaint" for each in readings):
        readings = [*readings, Reading(None, (), "complaint", trial.text)]
    touched: dict[_Spot, None] = {} if trial.readings else {(route, ()): None for route in routes}
    for route, place, kind, detail in readings:
        if route:
            for spot in [(route, place[:-1]), (route, place)]:
                touched[spot] = touched.pop(spot, None)
        asked = wants_in(detail) if kind == "complaint" else _schema_wants(detail) if kind == "schema" else {}
        if asked and touched:
            route, base = (route, place) if route else _subject(asked, touched, wants)
            for inner, want in asked.items() if route in routes else ():
                add_want(wants.setdefault(route, {}), (*base, *inner), want, is_sure=True)
    return wants


def _schema_wants(text: str) -> Wants:
    with suppress(ValueError, RecursionError):
        return wants_of_schema(json.loads(text))
    return {}


def _subject(asked: Wants, touched: dict[_Spot, None], wants: ApiWants) -> _Spot:
    """A validator may have been given any part of a reply: the latest in which the places that it names were read."""

    def likelihood(spot: _Spot) -> tuple[int, ...]:
        route, base = spot
        known = wants.get(route, {})
        was_read = sum((route, (*base, *inner)) in touched for inner in asked)
        has_parts = not base or known.get(base) in ("object", "array") or () in asked
        is_news = any(known.get((*base, *inner)) != want for inner, want in asked.items())
        return was_read, has_parts, is_news

    return max(reversed(touched), key=likelihood)


def with_uses(known: ApiWants, trial: Trial, routes: list[Route], is_lean: bool = False) -> ApiWants:
    """From a call with open replies. With `is_lean`, only what is needed, and what it takes to show some text."""
    wants = {route: each.copy() for route, each in known.items()}
    uses = [each for each in _uses(trial) if each[0][0] in routes]
    kept = _essential(trial, dict(uses)) if is_lean else dict(uses)
    for (route, place), want in sorted(uses, key=lambda each: len(each[0][1])):
        if (route, place) in kept and (place or want in ("array", "object")):
            add_want(wants.setdefault(route, {}), place, want, is_sure=False)
    return wants


def _uses(trial: Trial) -> list[tuple[_Spot, Want]]:
    targets = " ".join(each.target for each in trial.contacts).lower()
    uses: dict[_Spot, Want] = {}
    for route, place, kind, detail in trial.readings:
        if route and kind == "token":
            uses[route, place] = "id" if detail in targets else ""
        elif route and kind == "equals":
            uses[route, place] = one_of([detail])
        elif route and kind in ("object", "array", "string", "number"):
            is_settled = uses.get((route, place)) and kind == "string"
            uses[route, place] = uses[route, place] if is_settled else kind
    if not trial.ok and _BAD_DATE.search(trial.text):
        made = [each for each in trial.readings if each.kind == "token"]
        for route, place, _, _ in ([each for each in made if each.detail in trial.text] or made)[-1:]:
            uses |= {(route, place): "datetime"} if route else {}
    return list(uses.items())


def _essential(trial: Trial, uses: dict[_Spot, Want]) -> Collection[_Spot]:
    shown = [
        (route, place)
        for route, place, kind, token in trial.readings
        if route and place and kind == "token" and token in trial.text
        if kind_at(place, uses.get((route, place), "id")) == "string"
    ]
    best = sorted(shown, key=lambda spot: (not is_prose(spot[1]), len(spot[1])))[:_MOST_SHOWN]
    lists = [spot for spot, want in uses.items() if want == "array" and not spot[1]]
    kept = {*_with_holders([*best, *lists])}
    needed = {(each.route, each.place) for each in trial.readings if each.kind == "need"}
    for (route, place), want in uses.items():
        kind = kind_at(place, want)
        is_telling = (route, place) in needed or kind in ("id", "boolean") or isinstance(kind, Exactly)
        if is_telling and (route, place[:-1]) in kept:
            kept.add((route, place))
    return kept


def _with_holders(spots: list[_Spot]) -> Iterator[_Spot]:
    return ((route, place[:end]) for route, place in spots for end in range(len(place) + 1))
