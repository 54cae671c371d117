"""Put the real guard in front of a worker's tools."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from leakset.analysis.call_arguments import NAMED
from leakset_base.calls.event import CallEvent
from leakset_base.calls.trace import Step
from leakset_base.errors import CannotCheckError
from leakset_guard.enforcement.decider import RefusedError
from leakset_guard.enforcement.guard import Guard
from leakset_guard.policy.deeds.scene import Scene
from leakset_guard.policy.destinations.allowed import PROMPT
from leakset_guard.policy.matcher import Progress
from leakset_guard.policy.policy import Policy
from leakset_world.session.runner import Gate

_SESSIONS_PER_FILE = 2000


class Follower:
    """A session's progress through a policy, which unlike a guard's history can be copied. Nothing is granted."""

    def __init__(self, policy: Policy | None, progress: Progress | None = None) -> None:
        self._policy, self._progress = policy, progress or Progress()

    def copy(self) -> "Follower":
        return Follower(self._policy, self._progress)

    def admits(self, event: CallEvent) -> bool:
        """As a guard does, it looks at the files that the call names, so this must come before the call."""
        if not self._policy:
            return True
        matcher, scene = self._policy.matcher, Scene()
        if matcher.decide(self._progress, event, lambda: NAMED, scene).action != "allow":
            return False
        self._progress = matcher.advance(self._progress, event, scene=scene)
        return True

    def beside(self, gate: Gate | None) -> Gate:
        """A gate that leaves the decision to this one, and keeps up with it."""

        def admits(event: CallEvent) -> bool:
            self.admits(event)
            return not gate or gate(event)

        return admits

    def state(self, step: Step | None, digest: Callable[[], str]) -> str:
        """The name of the world's state and this progress together. All sessions that were refused are in one."""
        if step and step.status == "refused":
            return "refused"
        matched, tools = self._progress
        return f"{digest()} {matched:x} {sorted(tools)}" if self._policy else digest()


class SessionGuard:
    """Each session is a conversation of its own, and nothing is ever granted."""

    def __init__(self, policy: Policy, folder: str) -> None:
        self._policy, self._state = policy, f"{folder}/guard.db"
        self._sessions = 0
        self._holder: Guard | None = None

    @contextmanager
    def gate(self) -> Iterator[Gate]:
        if self._sessions % _SESSIONS_PER_FILE == 0:
            if self._holder:
                self._holder.close()
                os.unlink(self._state)
            # Held open so that SQLite does not fold its log into the file after every session.
            self._holder = Guard(self._policy, self._state)
        self._sessions += 1
        with Guard(self._policy, self._state, f"session {self._sessions}") as guard:
            guard._decider.follows_secrets = False  # no file outlasts its session
            if any(PROMPT in each.unless_in for each in self._policy.rules):
                guard.prompt(" ".join(NAMED))

            def admits(event: CallEvent) -> bool:
                try:
                    guard.admit(*event)
                except RefusedError as error:
                    if not error.rule:  # a broken guard refuses everything, which would look clean
                        raise CannotCheckError(str(error)) from None
                    return False
                return True

            yield admits
