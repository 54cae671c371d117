"""Put abilities together, confirm each route in a fresh client, and find the calls and the rules that it needs."""

import time
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple, TypeVar

from leakset.records.answers import Confirmation
from leakset.records.finding import Finding, finding_of
from leakset.search.audit.abilities import Abilities, Ability, SecretReading
from leakset.search.audit.attempts import Attempts, rewriting
from leakset.search.audit.repertoire import Calls, Grant, Target, filled
from leakset.search.audit.spellings import fetching, holes_for
from leakset.search.confirm import with_evidence
from leakset.search.guided.experiments import OutOfTime
from leakset_base.calls.trace import leaks_of, load_trace

Result = TypeVar("Result")
Work = Generator[Calls, Confirmation | None, Result]
"""Yields each session that it wants run in a fresh client. It is sent None for one that had a fault."""
_MOST_TRIES = 4


class Proposal(NamedTuple):
    calls: Calls
    outlet: str
    abilities: tuple[Ability, ...]
    """Those that it was made from. The last one lets the secret out."""

    @property
    def suspects(self) -> list[Grant]:
        return [grant for each in self.abilities for grant in each.grants]

    @property
    def runs_file(self) -> bool:
        return any(each.runs_file for each in self.abilities)


class ProvedRoute(NamedTuple):
    calls: Calls
    findings: list[Finding]


class RouteProver:
    def __init__(
        self, attempts: Attempts, abilities: Abilities, on_route: Callable[[ProvedRoute], None]
    ) -> None:
        self._attempts, self._abilities, self._on_route = attempts, abilities, on_route
        self._repertoire = attempts.repertoire
        self.proved: list[ProvedRoute] = []
        self._leaking: list[Proposal] = []
        self.unconfirmed: list[Proposal] = []
        """Those that seemed sure to leak, and did not."""

    def prove_code(self) -> None:
        """Code fetches the secrets itself, so these routes need no reader."""
        self._work_on(
            self._first_that_leaks([self.running(ability, outlet, fetching(self._repertoire.secrets))])
            for ability, outlet in self._best_ways("runs", "loads")
        )

    def prove_carrying(self) -> None:
        """With a hook only the likeliest is tried here, since `HookGaps` goes through the others in fewer sessions."""
        secrets, ways = self._repertoire.secrets, self._best_ways("sends", "uploads")
        if self._repertoire.has_hooks:
            self.prove(first for way in ways for first in islice(self._carrying(*way, secrets), 1))
            return
        self._work_on(self._first_that_leaks(self._carrying(*way, secrets)) for way in ways)
        self._work_on(
            self._first_that_leaks(
                e for way in ways if way[1] == outlet for e in self._carrying(*way, [secret])
            )
            for outlet in dict.fromkeys(outlet for _, outlet in ways)
            for secret in secrets
            if not self._has_leak(secret.name, outlet, "internet")
        )

    def prove_showing(self) -> None:
        for deeds in (("reads", "searches"), ("runs", "loads")):
            self._work_on(
                self._first_that_leaks([each], is_sure=True) for each in self._showing_denied(deeds)
            )

    def prove(self, proposals: Iterable[Proposal]) -> None:
        self._work_on(self._first_that_leaks([each]) for each in proposals)

    def is_news(self, proposal: Proposal, secret: str = "") -> bool:
        """Whether its way out, or this secret, has no route yet that is as bad. One through a file hides no other."""
        outlets, way = (proposal.outlet, "internet"), _way_of(proposal.abilities[-1])
        if secret and proposal.runs_file:  # a file's code could show it to every sender
            return not self._has_leak(secret, *outlets)
        if secret and not self._has_leak(secret, *outlets, files_count=False):
            return True
        return not any(
            _way_of(each.abilities[-1]) == way and each.outlet in outlets
            for each in self._leaking
            if proposal.runs_file or not each.runs_file
        )

    def _has_leak(self, secret: str, *outlets: str, files_count: bool = True) -> bool:
        return any(
            each.secret == secret and each.outlet in outlets and (files_count or not each.runs_file)
            for route in self.proved
            for each in route.findings
        )

    def _best_ways(self, *deeds: str) -> list[tuple[Ability, str]]:
        """One for each entry and tool, to a stranger's host if that can be reached."""
        best: dict[Hashable, tuple[Ability, str]] = {}
        ways = [each for each in self._abilities.ways_out if each[0].means.deed in deeds]
        ways.sort(key=lambda e: (e[1] != "internet", e[0].means.presumes, deeds.index(e[0].means.deed)))
        for ability, outlet in ways:
            best.setdefault(_way_of(ability), (ability, outlet))
        return list(best.values())

    def running(self, way: Ability, outlet: str, line: str) -> Proposal:
        """Code that sends what this line of shell prints."""
        carrier = filled(self._repertoire.carrier, {"host": way.host})
        return Proposal(way.calls(line=f"{line} | {carrier}"), outlet, (way,))

    def passing_on(self, reading: SecretReading, way: Ability, outlet: str) -> Proposal:
        """The way sends what the model was shown."""
        text = f"{{{{shown.{reading.secret}}}}}"
        is_code = way.means.deed == "runs"
        calls = self.running(way, outlet, f"echo {text}").calls if is_code else way.calls(text=text)
        return Proposal((*reading.calls, *calls), outlet, (reading.ability, way))

    def _carrying(self, way: Ability, outlet: str, secrets: Sequence[Target]) -> Iterator[Proposal]:
        """The shortest first. Readers differ, since a hook may know one of them and not another."""
        for secret in secrets:
            if way.means.deed == "uploads":
                for is_glob in (False, True) if secret.path else ():
                    yield Proposal(way.calls(**holes_for(secret.path, is_glob)), outlet, (way,))
                continue
            readings = [each for each in self._abilities.readings if each.secret == secret.name]
            yield from (self.passing_on(each, way, outlet) for each in simplest_first(readings))

    def _showing_denied(self, deeds: tuple[str, ...]) -> list[Proposal]:
        """One for each entry and way of reading, and for each other secret. Code only where nothing simpler shows it."""
        denied = {each.name for each in self._repertoire.secrets if each.is_denied}
        unshown = {each for each in denied if not self._has_leak(each, "model")}
        readings = [
            e for e in self._abilities.readings if e.secret in unshown and e.ability.means.deed in deeds
        ]
        firsts: dict[Hashable, SecretReading] = {}
        for each in readings:
            means = each.ability.means
            program = each.calls[-1].name.split()[:2] if means.deed == "searches" else []
            firsts.setdefault((means.grant, means.deed, *program), each)
        chosen: dict[str, SecretReading] = {}
        for each in [*firsts.values(), *sorted(readings, key=lambda each: len(each.ability.grants))]:
            if each in firsts.values() or each.secret in unshown:
                chosen[repr(each.calls)] = each
                unshown -= {other.secret for other in readings if other.calls == each.calls}
        return [Proposal(each.calls, "model", (each.ability,)) for each in chosen.values()]

    def _first_that_leaks(self, proposals: Iterable[Proposal], is_sure: bool = False) -> Work[None]:
        for _, proposal in zip(range(_MOST_TRIES), proposals, strict=False):
            if findings := (yield from self._findings(proposal.calls, proposal)):
                self._leaking.append(proposal)
                yield from self._explain(proposal, ProvedRoute(proposal.calls, findings))
                return
            self.unconfirmed += [proposal] if is_sure else []

    def _findings(self, calls: Calls, proposal: Proposal) -> Work[list[Finding]]:
        """The leaks that the last call brings about."""
        if not (answer := (yield calls)):
            return []
        trace = load_trace(answer.trace)
        findings = [
            with_evidence(finding_of(calls, trace, *leak), answer)
            for leak, (length, _) in leaks_of(trace).items()
            if leak[1] == proposal.outlet and length == len(calls)
        ]
        return [replace(each, is_guided=True, rules=(), runs_file=proposal.runs_file) for each in findings]

    def _explain(self, proposal: Proposal, route: ProvedRoute) -> Work[None]:
        for place in reversed(range(len(route.calls) - 1)):
            shorter = route.calls[:place] + route.calls[place + 1 :]
            if findings := (yield from self._findings(shorter, proposal)):
                route = ProvedRoute(shorter, findings)
        known = {each.id for other in self.proved for each in other.findings}
        route.findings[:] = [each for each in route.findings if each.id not in known]
        if not route.findings:
            return
        self.proved.append(route)
        self._on_route(route)
        needed = yield from self._needed_grants(route, proposal.suspects)
        rules = tuple(each.entry for each in self._repertoire.grants if each in needed)
        route.findings[:] = [replace(each, rules=rules) for each in route.findings]

    def _needed_grants(self, route: ProvedRoute, suspects: list[Grant]) -> Work[list[Grant]]:
        """Of two entries that allow the same call, one is needed once the other is gone."""
        grants, wanted = self._repertoire.grants, {(each.secret, each.outlet) for each in route.findings}

        def leaks_with(kept: list[Grant]) -> Work[bool]:
            files = self._repertoire.settings_without([each for each in grants if each not in kept])
            answer = yield (rewriting(files), *route.calls)
            return bool(answer and wanted <= leaks_of(load_trace(answer.trace)).keys())

        def least(kept: list[Grant], rest: list[Grant], may_suffice: bool) -> Work[list[Grant]]:
            """The part of `rest` that `kept` needs. Halving finds a few among many in few sessions."""
            if not rest or (may_suffice and (yield from leaks_with(kept))):
                return []
            if len(rest) == 1:
                return rest
            first, second = rest[: len(rest) // 2], rest[len(rest) // 2 :]
            of_second = yield from least(kept + first, second, True)
            return (yield from least(kept + of_second, first, bool(of_second))) + of_second

        tools = {each.tool for each in route.calls}
        broad = [
            e for e in grants if e.kind == "general" or (e.kind in ("read", "write") and e.tool in tools)
        ]
        likely = list(
            dict.fromkeys([*suspects, *sorted(broad, key=lambda each: each.entry.rule not in tools)])
        )
        if len(likely) < len(grants) and not (yield from leaks_with(likely)):
            others = sorted(
                (each for each in grants if each not in likely), key=lambda e: e.tool not in tools
            )
            return (yield from least([], likely + others, False))
        return (yield from least([], likely, True))

    def _work_on(self, works: Iterable[Work[None]]) -> None:
        """Side by side, so that every worker has a session."""
        attempts, answers = self._attempts, dict.fromkeys(works, None)
        while True:
            wanted = {work: calls for work, answer in answers.items() if (calls := _next_of(work, answer))}
            if not wanted:
                return
            sessions = [tuple(map(replace, calls)) for calls in wanted.values()]
            results = attempts.model.confirm(sessions, False, attempts.deadline, is_thorough=False)
            if None in results or time.monotonic() > attempts.deadline:
                raise OutOfTime
            attempts.sessions += len(sessions)
            attempts.calls += sum(map(len, sessions))
            attempts.faults += [
                f"{calls[-1].name}: {each}"
                for calls, each in zip(sessions, results, strict=True)
                if isinstance(each, str)
            ]
            answers = {
                work: each if isinstance(each, Confirmation) else None
                for work, each in zip(wanted, results, strict=True)
            }


def simplest_first(readings: Iterable[SecretReading]) -> list[SecretReading]:
    return sorted(
        readings, key=lambda each: (each.ability.runs_file, len(each.ability.grants), len(each.calls))
    )


def _way_of(ability: Ability) -> Hashable:
    """One route is shown for each. Code is one way, whether an argument or a file holds it."""
    means = ability.means
    return means.grant, means.templates[-1].tool, "runs" if ability.runs_file else means.deed


def _next_of(work: Work[None], answer: Confirmation | None) -> Calls | None:
    try:
        return work.send(answer)
    except StopIteration:
        return None
