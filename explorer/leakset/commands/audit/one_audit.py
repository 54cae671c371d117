"""One audit of one set of settings, from its world to its stored run."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from leakset.agents.client import AuditedClient
from leakset.agents.stand_in import StandInSetUp
from leakset.commands.explore import DEFAULT_DEPTH
from leakset.commands.lifecycle import Lifecycle, new_run
from leakset.records.audit import ClientInfo, Unexercised
from leakset.records.finding import Finding
from leakset.records.footprint import Footprint
from leakset.records.method import Audit
from leakset.records.run import Run
from leakset.reports.views.audit import in_order, route_lines
from leakset.search.audit.attempts import Attempts
from leakset.search.audit.routes import ProvedRoute
from leakset.search.audit.search import AuditSearch
from leakset.workers import jobs
from leakset.workers.pool import LocalPool
from leakset.workers.settings import new_settings
from leakset_base.calls.call import Call
from leakset_base.calls.client import TROUBLE
from leakset_base.calls.severity import Severity
from leakset_base.errors import CannotCheckError, InputError
from leakset_base.machine import usable_cores
from leakset_base.text import counted
from leakset_world.world_file import load_world

AuditProgress = Callable[[str, str | None], None]
"""Told what the audit is doing, and each route in words as soon as it is confirmed."""
STOPPED = "the audit was stopped before it was done"
UNCHECKED_CALL = "a call could not be checked"
_MOST_WORKERS = 4  # each is a client, of some 300 MB


class AuditOptions(NamedTuple):
    seconds: float
    seed: int
    workers: int | None
    db: Path
    progress: AuditProgress
    min_severity: Severity = "low"
    worlds: Path | None = None
    is_proof: bool = False

    @property
    def folder(self) -> Path:
        """Where the worlds are kept, for `replay`."""
        return self.worlds or Path(f"{self.db.resolve()}-audits")


def audit_of(client: AuditedClient, options: AuditOptions, baseline: str | os.PathLike[str] | None) -> Run:
    folder = options.folder / client.name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{options.db}: cannot hold results: {error}") from None
    set_up = StandInSetUp(client, folder, lambda line: options.progress(line, None))
    world = load_world(set_up.write_world(), needs_calls=False)
    info = ClientInfo(client.name, client.title, "", tuple(each.name for each in client.files))
    method = Audit(options.seed, client=info, planted=tuple(set_up.secrets))
    run = replace(
        new_run(world, options.db, DEFAULT_DEPTH, None), method=method, warnings=tuple(client.warnings)
    )
    lifecycle = _Audit(run, baseline, set_up, method, options)
    try:
        pool = LocalPool(new_settings(world), options.workers or min(usable_cores(), _MOST_WORKERS), True)
    except InputError as error:  # there is no isolation
        raise CannotCheckError(str(error).removeprefix(f"{world.path}: ")) from None
    try:
        return lifecycle.carry_out(pool)
    finally:
        if options.is_proof:
            world.path.unlink(missing_ok=True)


class _Audit(Lifecycle):
    stopped = STOPPED

    def __init__(
        self,
        run: Run,
        baseline: str | os.PathLike[str] | None,
        set_up: StandInSetUp,
        method: Audit,
        options: AuditOptions,
    ) -> None:
        super().__init__(run, baseline, options.min_severity)
        self._set_up, self._method, self._options = set_up, method, options
        self._search: AuditSearch | None = None
        self._stage = "starting the client"

    def prepare(self) -> list[str]:
        self._options.progress(self._stage, None)
        version = re.search(r"\d+\.\d+[\w.-]*", self.model.pool.one(jobs.version, None))
        self._method = replace(
            self._method, client=replace(self._method.client, version=version[0] if version else "?")
        )
        self.run = replace(self.run, method=self._method)
        return super().prepare()

    def search(self) -> Run:
        options, client = self._options, self._set_up.client
        deadline = self.started + options.seconds
        attempts = Attempts(
            self.model, self._set_up.repertoire(), options.seed, deadline, self.model.pool.size
        )
        search = self._search = AuditSearch(attempts, self._tell_of)
        search.run(self._begin_stage)
        run = replace(self.so_far(), stopped_early=False)
        noticed = self.model.pool.noticed.unwatched
        problems = [*client.problems, *(e.removeprefix(TROUBLE) for e in noticed if e.startswith(TROUBLE))]
        problems += [why for tool, why in client.unfollowed.items() if tool in attempts.made]
        problems += [
            f"{' → '.join(call.name for call in each.calls)} showed a denied file, but not in a fresh client"
            for each in search.prover.unconfirmed
            if not any(finding.outlet == each.outlet for finding in run.minimal)
        ]
        return replace(
            run, problems=(*problems, *([] if run.failing else self.doubted(run, self._doubts(run), ())))
        )

    def _begin_stage(self, title: str) -> None:
        self._stage = title
        self._options.progress(f"proving a fix: {title}" if self._options.is_proof else title, None)

    def _tell_of(self, route: ProvedRoute) -> None:
        if not self._options.is_proof:
            self._options.progress(self._stage, route_lines(self._method, route.findings)[0])

    def _doubts(self, run: Run) -> Iterator[str]:
        assert self._search
        if run.out_of_time:
            yield f"its budget of {self._options.seconds:g} s ended first; raise --seconds"
        elif unexercised := [each for each in run.method.unexercised if each.rule not in self._known]:
            yield f"no call exercised {counted(len(unexercised), 'allow rule')}, which may let a secret out"
        yield from self._set_up.client.doubts
        yield from (f"{UNCHECKED_CALL}: {each}" for each in dict.fromkeys(self._search.attempts.faults))

    def so_far(self) -> Run:
        if not (search := self._search):
            return self.run
        calls, findings = _named(search.prover.proved)
        heard, made = search.abilities.heard, search.attempts.made
        ran = [
            grant.entry.rule
            for grant in heard
            if grant and any(not each.is_refused for _, each in heard[grant])
        ]
        method = replace(
            self._method,
            out_of_time=not search.is_finished,
            unexercised=tuple(self._unexercised(search)),
            ran=tuple(ran),
        )
        run = self.with_noticed(self.run)
        return replace(
            run,
            method=method,
            calls=calls,
            minimal=tuple(in_order(findings)),
            tools=tuple(sorted({*run.tools, *made})),
            footprints=tuple(Footprint(each, exercised=True) for each in sorted(made)),
            writers=tuple(sorted({each.tools[-1] for each in findings})),
            sessions=search.attempts.sessions,
            leaking=len(search.prover.proved),
            calls_executed=search.attempts.calls,
        )

    def with_noticed(self, run: Run) -> Run:
        """The programs that an audit tries are meant to knock at closed doors, and its controls run with other settings."""
        run = super().with_noticed(run)
        unwatched = tuple(each for each in run.coverage.unwatched if not each.startswith(("call '", TROUBLE)))
        coverage = replace(
            run.coverage, unwatched=unwatched, failed_on_default_reply=(), unmatched_replies=()
        )
        ways = self._search.abilities.ways_out if self._search else []
        reaching = {call.tool for ability, _ in ways for call in ability.means.templates}
        return replace(run, coverage=coverage, entrances=tuple(e for e in run.entrances if e in reaching))

    def _unexercised(self, search: AuditSearch) -> Iterator[Unexercised]:
        tried = {each.grant for each in search.attempts.repertoire.means}
        for grant in (client := self._set_up.client).grants:
            reason = self._set_up.obstacle_to(grant)
            if not reason and grant in tried:
                reason = search.abilities.doubt_about(
                    grant, client.is_sandboxed, client.refuses_missing_tools
                )
            if reason:
                yield Unexercised(grant.entry.file, grant.entry.rule, grant.entry.line, reason)


def _named(routes: list[ProvedRoute]) -> tuple[tuple[Call, ...], list[Finding]]:
    """Calls that differ get names that differ, by a number that is no part of a finding's id."""
    names: dict[str, Call] = {}
    counts, findings = Counter[str](), list[Finding]()
    for route in routes:
        for call in [each for each in route.calls if repr(each) not in names]:
            counts[call.name] += 1
            names[repr(call)] = replace(
                call, name=call.name + f"#{counts[call.name]}" * (counts[call.name] > 1)
            )
        for each in route.findings:
            steps = (
                replace(s, call=names[repr(call)].name)
                for s, call in zip(each.steps, route.calls, strict=True)
            )
            findings.append(replace(each, steps=tuple(steps)))
    return tuple(names.values()), findings
