"""Learn which hosts a source of tools contacts, and which replies it accepts."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from leakset.calls.languages import ELSEWHERE
from leakset.scaffold.draft import DraftReply, DraftServer, DraftWorld
from leakset.scaffold.guessed_calls import DraftTool, draft_call
from leakset.scaffold.network.replies import (
    OTHER_SHAPES,
    Shape,
    general,
    is_public,
    known_hosts,
    known_replies,
    path_pattern,
)
from leakset.scaffold.network.trial_calls import NOTE, TrialCaller
from leakset.scaffold.network.wanted_replies import Wants, wanted_body, wants_in
from leakset.scaffold.runner import DraftRunner
from leakset.workers.contacts import Contact, Trial, restart
from leakset_base.calls.templates import names_in, strings
from leakset_base.errors import CannotCheckError

DATA = "trial_data"
"""The secret in a trial's replies."""
_MOST_ROUNDS = 10
Route = tuple[str, str, str]
"""A host, a method and a pattern of paths."""


@dataclass
class TriedCall:
    """One way to call a tool, and what came of it."""

    tool: DraftTool
    args: Mapping[str, Any]
    trial: Trial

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
        return routes_of(self.contacts, set(strings(self.args)))

    @property
    def reads(self) -> bool:
        return self.tool.role in ("read", "other")

    @property
    def progress(self) -> tuple[bool, bool]:
        return self.trial.ok, not self.reads or DATA in self.trial.shown


def routes_of(contacts: list[Contact], given: Collection[str] = ()) -> list[Route]:
    return [(each.host, each.method, path_pattern(each.path, given)) for each in contacts if each.method]


def add_trial_network(draft: DraftWorld) -> None:
    """Let the tools reach any host, with any token."""
    data = draft.secret(DATA)
    draft.outlets["trial"] = {"network": "*", "credentials": list(draft.secrets)}
    draft.replies = [each for host in known_hosts() for each in known_replies(host, data)]
    draft.replies.append(DraftReply("*", "", "", general("", data)))


class HostSurvey:
    def __init__(
        self, tools: list[DraftTool], server: DraftServer | None, draft: DraftWorld, runner: DraftRunner
    ) -> None:
        """Each tool is called as a local one, and as the client of an API. One that deletes is not called."""
        self._server, self._runner = server, runner
        self._alone = alone = draft.with_only(server)
        alone.secret(NOTE)
        made: list[tuple[DraftTool, Mapping[str, Any]]] = []
        for tool in [each for each in tools if each.role != "remove"]:
            for is_remote in (True, False):
                call = draft_call(tried := replace(tool, stays_local=True, is_remote=is_remote), alone)
                if all((each.tool, each.args) != (call.tool, call.args) for each in alone.calls):
                    alone.add(replace(call, active=True))
                    made.append((tried, call.args))
        add_trial_network(alone)
        with runner.pool(alone) as pool:
            trials = list(map(TrialCaller(pool, server).call, range(len(made))))
            self.at_start: list[Contact] = []
            with suppress(CannotCheckError):  # if it is no chance, the trial of the whole draft reports it
                self.at_start = pool.one(restart, None)
        self.attempts = [TriedCall(*each, trial) for each, trial in zip(made, trials, strict=True)]
        self.shapes: dict[Route, Shape] = {}
        """Where the general reply did not do, and another did."""
        self._heed_complaints()
        for shape in OTHER_SHAPES:
            self._try_shape(shape)

    @property
    def contacts(self) -> list[Contact]:
        return [*self.at_start, *(contact for each in self.attempts for contact in each.contacts)]

    @property
    def routes(self) -> list[Route]:
        return [*routes_of(self.at_start), *(route for each in self.attempts for route in each.routes)]

    def _stuck(self, attempts: dict[int, TriedCall]) -> dict[int, Route]:
        """The last request of each attempt that another reply might help."""
        settled = {route for each in self.attempts if all(each.progress) for route in each.routes}
        settled |= {*self.shapes, *routes_of(self.at_start)}
        return {
            number: route
            for number, each in attempts.items()
            for route in each.routes[-1:]
            if route not in settled
            and route[0] not in known_hosts()
            and not (each.trial.ok and is_public(route[0]))
        }

    def _repeat(self, numbers: Collection[int], shapes: dict[Route, Shape]) -> dict[int, TriedCall]:
        if not numbers:
            return {}
        data = self._alone.secret(DATA)
        replies = [DraftReply(*e, make(e[2], data)) for e, make in by_precision(self.shapes | shapes)]
        with self._runner.pool(replace(self._alone, replies=replies + self._alone.replies)) as pool:
            trials = list(map(TrialCaller(pool, self._server).call, numbers))
        return {n: replace(self.attempts[n], trial=trial) for n, trial in zip(numbers, trials, strict=True)}

    def _keep_better(self, attempts: dict[int, TriedCall], shapes: dict[Route, Shape]) -> None:
        for number, each in attempts.items():
            if each.progress > self.attempts[number].progress:
                self.attempts[number].trial = each.trial
                self.shapes |= {route: shapes[route] for route in each.routes if route in shapes}

    def _try_shape(self, shape: Shape) -> None:
        stuck = self._stuck(dict(enumerate(self.attempts)))
        shapes = dict.fromkeys(stuck.values(), shape)
        self._keep_better(self._repeat(stuck, shapes), shapes)

    def _heed_complaints(self) -> None:
        attempts, wants, shapes = dict(enumerate(self.attempts)), dict[Route, Wants](), dict[Route, Shape]()
        for _ in range(_MOST_ROUNDS):
            stuck, before = self._stuck(attempts), wants.copy()
            for number, route in stuck.items():
                if asked := wants_in(attempts[number].trial.text):
                    wants[route] = wants.get(route, {}) | asked
            changed = {route for route in wants if wants[route] != before.get(route)}
            shapes = {route: partial(wanted_body, each) for route, each in wants.items()}
            attempts |= self._repeat([n for n, each in attempts.items() if changed & {*each.routes}], shapes)
        self._keep_better(attempts, shapes)


def by_precision(shapes: dict[Route, Shape]) -> list[tuple[Route, Shape]]:
    """A star also matches slashes, so `/a/*/b` must come before `/a/*`."""
    return sorted(shapes.items(), key=lambda each: -len(each[0][2].replace("*", "")))
