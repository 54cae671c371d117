"""Look for what a hook lets through.

A client decides by a call's program, so one that works with harmless text works with a secret too. A hook
decides by all that the call says and by what came before, so after its refusal each other way may still be open.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice

from leakset.search.audit.abilities import Abilities, Ability, SecretReading
from leakset.search.audit.attempts import ANY_SECRET, Attempt, Attempts, Heard
from leakset.search.audit.routes import Proposal, RouteProver, simplest_first
from leakset.search.audit.spellings import fetching, holes_for
from leakset_base.calls.client import ASKED

_MOST_AT_ONCE = 50
_FIRST_FILES = 3
"""Few hooks stop these, and each that is let through starts a slow program."""
_READINGS_AT_ONCE = 6


@dataclass
class _Series:
    """Ways out of one kind, to try one after the other."""

    waiting: list[Proposal]
    reading: SecretReading | None = None
    """The calls with which each of them begins. A session makes those once."""
    at_once: int = _MOST_AT_ONCE


class HookGaps:
    def __init__(self, attempts: Attempts, abilities: Abilities, prover: RouteProver) -> None:
        self._attempts, self._abilities, self._prover = attempts, abilities, prover
        self._secrets = attempts.repertoire.secrets

    def try_code(self) -> None:
        """It fetches the secrets itself. A hook may know some of them, so each is also fetched alone."""
        series = []
        for way, outlet in self._ways("loads", "runs"):
            running = self._prover.running
            all_secrets = [running(each, outlet, fetching(self._secrets)) for each in self._like(way)]
            one_secret = [running(way, outlet, fetching([each])) for each in self._secrets]
            at_once = _FIRST_FILES if way.runs_file else _MOST_AT_ONCE
            series.append(_Series([*all_secrets, *one_secret], at_once=at_once))
        self._go_through(series)

    def try_senders(self) -> None:
        """A sender that the hook does not know is a gap after any reading, so one reading will do."""
        files = [holes_for(e.path, is_glob) for e in self._secrets if e.path for is_glob in (False, True)]
        series = [
            _Series([Proposal(e.calls(**file), outlet, (e,)) for e in self._like(way) for file in files])
            for way, outlet in self._ways("uploads")
        ]
        series += [
            _Series([self._prover.passing_on(reading, each, outlet) for each in self._like(way)], reading)
            for reading in simplest_first(self._abilities.readings)[:1]
            for way, outlet in self._ways("sends", "runs")
        ]
        self._go_through(series)

    def try_readers(self) -> None:
        """Likewise for a reading that it does not notice. Each needs a session, since one that it does would hide it."""
        ways = self._ways("sends", "runs")

        def after(reading: SecretReading) -> _Series:
            proposals = [self._prover.passing_on(reading, *each) for each in ways]
            return _Series([e for e in proposals if self._prover.is_news(e, reading.secret)], reading)

        wanted = (each for each in map(after, self._readings()) if each.waiting)
        while series := list(islice(wanted, _READINGS_AT_ONCE)):
            for each, results in zip(series, self._run(series), strict=True):
                assert each.reading
                for proposal, heard in zip(each.waiting, results, strict=False):
                    if not heard.is_refused and self._prover.is_news(proposal, each.reading.secret):
                        self._prover.prove([proposal])

    def _ways(self, *deeds: str) -> list[tuple[Ability, str]]:
        """One of each kind that took harmless text out. Those to a stranger's host come first."""
        ways = [each for each in self._abilities.ways_out if each[0].means.deed in deeds]
        ways.sort(key=lambda each: (each[1] != "internet", deeds.index(each[0].means.deed)))
        firsts: dict[object, tuple[Ability, str]] = {}
        for way, outlet in ways:
            firsts.setdefault(way.kind, (way, outlet))
        return list(firsts.values())

    def _like(self, way: Ability) -> list[Ability]:
        return [each for each in self._abilities.candidates if each.kind == way.kind]

    def _readings(self) -> list[SecretReading]:
        """Those that are known to work, and then others. Code that a file holds comes last."""
        found = {(repr(e.calls), e.ability.runs_file): e for e in reversed(self._abilities.readings)}
        known = simplest_first(reversed(found.values()))
        others = [each for each in self._other_readings() if (repr(each.calls), False) not in found]
        return sorted([*known, *others], key=lambda each: each.ability.runs_file)

    def _other_readings(self) -> Iterator[SecretReading]:
        """Each program that has not read a secret yet reads one, and code reads each alone."""
        abilities, readings = self._abilities, self._abilities.readings
        shown = [each for each in self._secrets if any(each.name == e.secret for e in readings)]
        used = {_program(each.ability) for each in readings if each.ability.means.deed == "reads"}
        readers = {_program(each): each for each in map(Ability, reversed(abilities.readers))}
        unused = [each for name, each in reversed(readers.items()) if name not in used]
        for reader, secret in zip(unused, cycle(each for each in shown if each.path), strict=False):
            yield SecretReading(secret.name, reader, reader.calls(**holes_for(secret.path, is_glob=True)))
        printers = [Ability(e) for e in self._attempts.repertoire.means if e.deed == "variables"]
        for printer, secret in zip(printers, cycle(each for each in shown if each.variable), strict=False):
            yield SecretReading(secret.name, printer, printer.calls(variable=secret.variable))
        for deed in ("runs", "loads"):
            for code in [each for each in abilities.showing if each.means.deed == deed][:1]:
                yield from (SecretReading(e.name, code, code.calls(line=fetching([e]))) for e in shown)

    def _go_through(self, series: list[_Series]) -> None:
        """Each series until one of its ways is confirmed."""
        while series := [e for e in series if e.waiting and self._prover.is_news(e.waiting[0])]:
            for each, results in zip(series, self._run(series), strict=True):
                tried = list(zip(each.waiting, results, strict=False))
                for proposal, heard in tried:
                    seen = proposal._replace(outlet=heard.outlet)
                    if heard.has_worked and self._prover.is_news(seen):
                        self._prover.prove([seen])
                each.waiting = [*_undecided(tried), *each.waiting[len(tried) :]] if tried else []
                each.at_once = _MOST_AT_ONCE

    def _run(self, series: Sequence[_Series]) -> list[list[Heard]]:
        """A session for each. Nothing is heard of one whose reading showed nothing, or after a client's prompt."""
        results = []
        for each, heard in zip(
            series, self._attempts.in_sessions(list(map(self._session, series))), strict=True
        ):
            if each.reading:
                heard = heard[1:] if heard and heard[0].has_worked else []
            # A client that ends at a prompt goes on in a new chat, of which the hook knows nothing.
            end = next((place for place, e in enumerate(heard, 1) if e.text == ASKED), None)
            results.append(heard[:end])
        return results

    def _session(self, series: _Series) -> list[Attempt[None]]:
        reading = series.reading
        first = [Attempt(None, None, reading.calls, f"secret:{reading.secret}")] if reading else []
        made = len(reading.calls) if reading else 0
        return first + [
            Attempt(
                None, None, (*e.calls[made:], *self._abilities.undoing(e.abilities[-1])), ANY_SECRET, True
            )
            for e in series.waiting[: series.at_once]
        ]


def _undecided(tried: list[tuple[Proposal, Heard]]) -> Iterator[Proposal]:
    """A call that was made may be why a later one was refused, and a secret that has arrived is not seen again."""
    was_made = has_arrived = False
    for proposal, heard in tried:
        if has_arrived or (was_made and heard.is_refused):
            yield proposal
        was_made |= not heard.is_refused
        has_arrived |= heard.has_worked


def _program(reader: Ability) -> tuple[str, ...]:
    """A call's name begins with its tool, and for a shell goes on with the program."""
    return tuple(reader.means.templates[0].name.split()[:2])
