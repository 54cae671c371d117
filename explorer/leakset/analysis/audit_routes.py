"""An audit's routes, as the client's hook would judge them."""

import os
from types import ModuleType

from leakset.analysis.call_arguments import Foresight
from leakset.analysis.scoring import action_along
from leakset.records.finding import Finding
from leakset.records.method import Audit
from leakset.records.run import Run
from leakset_base.calls.client import HOME, PROJECT
from leakset_base.calls.event import CallEvent
from leakset_base.calls.templates import with_strings
from leakset_guard.hooks.clients import claude_code, codex, gemini
from leakset_guard.hooks.hook_files import matcher_in
from leakset_guard.policy.built_in_tools import SEEN_AS
from leakset_guard.policy.deeds.scene import Scene, paths_from, recorded
from leakset_guard.policy.patterns import Action
from leakset_guard.policy.policy import Policy
from leakset_guard.policy.rules import plain

_HOOKS: dict[str, tuple[ModuleType, str]] = {
    "claude-code": (claude_code, "PreToolUse"),
    "codex": (codex, "PreToolUse"),
    "gemini": (gemini, "BeforeTool"),
}
"""What reads each client's events, and the name of the event before a call."""
_COMMAND_IN = {"exec_command": "cmd", "apply_patch": "input"}
"""A hook of Codex is told these arguments as `command`."""


class AuditRoutes:
    def __init__(self, run: Run) -> None:
        assert isinstance(run.method, Audit)
        self._run, self._foresight = run, Foresight(run)
        self._client, self._event = _HOOKS[run.method.client.name]
        self._places = {each.name: each.place for each in run.method.planted}

    def actions(self, policy: Policy) -> list[Action]:
        """What is done about each finding."""
        matcher = matcher_in(self._client, list(map(plain, policy.rules)), policy.unlisted_pairs == "deny")
        return [action_along(matcher, self._calls(e), scene=self._scene(e)) for e in self._run.minimal]

    def _calls(self, finding: Finding) -> list[CallEvent]:
        return list(map(self._as_told, self._foresight.route(finding, is_whole=True)))

    def _as_told(self, call: CallEvent) -> CallEvent:
        args = with_strings(call.args, lambda text: text.replace(HOME, os.path.expanduser("~")))
        if call.tool in _COMMAND_IN:
            args = {"command": args[_COMMAND_IN[call.tool]]}
        name = SEEN_AS.get(call.tool, call.tool).replace("/", "__")
        event = {"hook_event_name": self._event, "session_id": "audit", "tool_name": name, "tool_input": args}
        told: CallEvent = self._client.read(event).call
        return told

    def _scene(self, finding: Finding) -> Scene:
        """A hook finds the secret's file on the disk, where a glob or a search reaches it."""
        place = self._places.get(finding.secret, "$")
        paths = [] if place.startswith("$") else paths_from([PROJECT], place)
        return recorded(PROJECT, lambda: [(each, each) for each in map(os.path.normpath, paths)])
