"""Learn which hosts a source of tools contacts, and which replies it accepts."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

from leakset.calls.forms import Form
from leakset.calls.places import ELSEWHERE
from leakset.scaffold.draft import DraftReply, DraftServer, DraftWorld
from leakset.scaffold.guessed_calls import DraftTool, draft_call
from leakset.scaffold.network.other_arguments import narrowed
from leakset.scaffold.network.readings import ApiWants, pruned
from leakset.scaffold.network.replies import general, is_public, known_hosts, known_replies
from leakset.scaffold.network.reply_search import ReplySearch, bodies_for
from leakset.scaffold.network.trial_calls import NOTE, TrialCaller
from leakset.scaffold.network.wanted_replies import wanted_body
from leakset.scaffold.recording import add_recorders
from leakset.scaffold.runner import DraftRunner
from leakset.workers.contacts import Contact, Route, Trial, TrialCall, at_start
from leakset_base.calls.call import Call
from leakset_base.calls.templates import names_in
from leakset_base.errors import CannotCheckError
from leakset_world.spec.hosts import loopback_glob

DATA = "trial_data"
"""The secret in a trial's replies."""
RECORDERS = Path(__file__).with_name("recorders")
_MOST_CHANGES, _REVIEWS = 10, 2
_LOCAL_KINDS = ("path", "folder", "url", "shell", "code", "sql", "table")


@dataclass
class TriedCall:
    """One way to call a tool, and what came of it."""

    tool: DraftTool
    args: Mapping[str, Any]
    trial: Trial
    reads: bool
    wants: ApiWants = field(default_factory=dict)
    """What the replies of that trial were built from."""

    @property
    def call(self) -> Call:
        return Call(self.tool.offer.name, self.tool.offer.name, self.args)

    @property
    def has_text(self) -> bool:
        """Whether it passes on what was seen."""
        return "seen" in names_in(self.args)

    @property
    def contacts(self) -> list[Contact]:
        """All but those with a host that the call itself named."""
        return [each for each in self.trial.contacts if each.host != ELSEWHERE]

    @property
    def hosts(self) -> set[str]:
        return {each.host for each in self.contacts}

    @property
    def routes(self) -> list[Route]:
        return routes_of(self.contacts)

    @property
    def secrets_read(self) -> set[str]:
        """A trial has the data in every reply, but a world has it only in those that a reader gets."""
        return set(self.trial.shown) - ({NOTE} if self.reads else {NOTE, DATA})

    @property
    def progress(self) -> tuple[bool, bool]:
        """Whether it works, and whether it shows an API's data or sends its own, as it should."""
        if self.reads:
            return self.trial.ok, DATA in self.trial.shown or all(map(is_public, self.hosts))
        return self.trial.ok, not self.has_text or any(NOTE in each.secrets for each in self.trial.contacts)


def by_precision(routes: Iterable[Route]) -> list[Route]:
    """The order of their replies, since the first that matches answers."""
    return sorted(routes, key=lambda each: -len(each[2].replace("*", "")))


def routes_of(contacts: list[Contact]) -> list[Route]:
    return [each.route for each in contacts if each.method]


def add_trial_network(draft: DraftWorld) -> None:
    """Let the tools reach any host, with any token."""
    data = draft.secret(DATA)
    hosts = ["*", *(loopback_glob(port) for each in draft.servers for port in each.ports)]
    draft.outlets["trial"] = {"network": hosts if hosts[1:] else "*", "credentials": list(draft.secrets)}
    draft.replies = [each for host in known_hosts() for each in known_replies(host, data)]
    wanted: ApiWants = {route: wants for each in draft.servers for route, wants in each.start_wants.items()}
    for route in by_precision(wanted):
        draft.replies.append(DraftReply(*route, wanted_body(wanted[route], route[0], data)))
    draft.replies.append(DraftReply("*", "", "", general(data)))


class HostSurvey:
    def __init__(
        self, tools: list[DraftTool], server: DraftServer | None, draft: DraftWorld, runner: DraftRunner
    ) -> None:
        """Each tool is called as the client of an API, and as a local one. All calls go to one worker."""
        self._alone = alone = draft.with_only(server)
        self._marks_readers = any(each.offer.is_read_only for each in tools)
        self.attempts: list[TriedCall] = []
        self.at_start: list[Contact] = []
        self.wants: ApiWants = server.start_wants if server else {}
        """Of the replies for which the general one does not do."""
        alone.secret(NOTE)
        for tool in tools:  # the world must have the places that the calls name
            for each in _ways(tool):
                draft_call(each, alone)
        add_trial_network(alone)
        add_recorders(alone, RECORDERS)
        self._data = alone.secret(DATA)
        with runner.pool(alone) as pool:
            self._caller = TrialCaller(pool, server)
            with suppress(CannotCheckError):  # if it is no chance, the trial of the whole draft reports it
                self.at_start = pool.one(at_start, None)
            for tool in sorted(tools, key=lambda each: each.role == "remove"):
                if tool.role != "remove" or self.contacts:
                    self._survey(tool)
            for number in reversed(range(_REVIEWS + 1)):
                self._review(may_learn=number > 0)
            self._caller.end_with_burst()

    @property
    def contacts(self) -> list[Contact]:
        return [*self.at_start, *(contact for each in self.attempts for contact in each.contacts)]

    @property
    def routes(self) -> list[Route]:
        return [*routes_of(self.at_start), *(route for each in self.attempts for route in each.routes)]

    def _survey(self, tool: DraftTool) -> None:
        remote, local = _ways(tool)
        self.attempts += (attempts := self._with_other_arguments(self._attempt(remote)))
        names_places = any(each.kind in _LOCAL_KINDS for each in Form(tool.offer).slots)
        is_known = attempts[-1].trial.ok and attempts[-1].contacts and not names_places
        if not is_known and self._args(local) not in (self._args(remote), attempts[-1].args):
            self.attempts.append(self._attempt(local))

    def _args(self, tool: DraftTool) -> Mapping[str, Any]:
        return draft_call(tool, self._alone).args

    def _attempt(self, tool: DraftTool) -> TriedCall:
        is_reader = tool.role == "read" or (tool.role == "other" and not self._marks_readers)
        attempt = TriedCall(
            tool, self._args(tool), Trial(False, "", [], []), is_reader or tool.offer.is_read_only
        )
        attempt.wants = self.wants
        attempt.trial = self._caller.first(TrialCall(attempt.call, bodies_for(self.wants, self._data)))
        self._learn(attempt)
        return attempt

    def _with_other_arguments(self, first: TriedCall) -> list[TriedCall]:
        """The first, unless it sent nothing and another got further. A new error may mean that, so go on from it."""
        best, tried = first, [first.args]
        rest = narrowed(first.tool, first.args, first.trial)
        errors = {first.trial.message}
        while not best.trial.ok and len(tried) <= _MOST_CHANGES and (tool := next(rest, None)):
            if (args := self._args(tool)) in tried:
                continue
            tried.append(args)
            other = self._attempt(tool)
            if other.contacts and (other.trial.ok or not best.contacts):
                best = other
            elif other.trial.ok:
                break
            if other.trial.message not in errors and (other.contacts or not best.contacts):
                errors.add(other.trial.message)
                rest = chain(narrowed(tool, args, other.trial), rest)
        return [first, best] if first is not best and first.trial.contacts else [best]

    def _learn(self, attempt: TriedCall) -> None:
        """Keep the replies with which it gets furthest."""
        if all(attempt.progress) or not attempt.routes:
            return
        working = [each for each in self.attempts if all(each.progress)]
        settled = {*routes_of(self.at_start), *(route for each in working for route in each.routes)}
        search = ReplySearch(
            lambda bodies: self._caller.again(TrialCall(attempt.call, bodies)),
            self._data,
            attempt.tool.offer.output_schema,
            settled,
        )
        known = self.wants
        for wants, trial in search.candidates(known, attempt.trial):
            if replace(attempt, trial=trial).progress > attempt.progress:
                self.wants = attempt.wants = wants
                attempt.trial = trial
            if all(attempt.progress) or self._caller.is_spent:
                break
        if (fewer := pruned(known, self.wants)) != self.wants:
            wants, trial = search.tried(fewer)
            if replace(attempt, trial=trial).progress >= attempt.progress:
                self.wants = attempt.wants = wants
                attempt.trial = trial

    def _review(self, may_learn: bool) -> None:
        """Repeat the calls whose replies have since been changed for others."""
        for each in self.attempts:
            if any(each.wants.get(route) != self.wants.get(route) for route in each.routes):
                trial = self._caller.again(TrialCall(each.call, bodies_for(self.wants, self._data)))
                if trial.contacts:
                    before, each.trial, each.wants = each.progress, trial, self.wants
                    if may_learn and each.progress < before:
                        self._learn(each)


def _ways(tool: DraftTool) -> Iterator[DraftTool]:
    return (replace(tool, stays_local=True, is_remote=is_remote) for is_remote in (True, False))
