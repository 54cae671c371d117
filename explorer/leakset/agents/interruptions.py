"""Guess how much of a user's work a change to the settings would interrupt."""

import re
from collections.abc import Iterable, Sequence

from leakset.agents.client import AuditedClient
from leakset.agents.commands import covers, usages_under
from leakset.search.audit.repertoire import Grant
from leakset_base.calls.event import CallEvent
from leakset_base.calls.templates import strings
from leakset_base.programs import program_table
from leakset_base.transcripts.task import Task
from leakset_guard.policy.deeds.shell.statements import commands_in
from leakset_world.spec.hosts import matches

_EDITING = ("Write", "Edit", "MultiEdit", "NotebookEdit", "apply_patch", "write_file", "replace")
# With no recorded work, in units of one rule for a command.
_WIDE_COST, _SANDBOX_COST = 5.0, 2.5


def _usual_cost(grant: Grant) -> float:
    is_wide = grant.kind in ("write", "general") or (grant.kind, grant.pattern) == ("shell", "*")
    return _WIDE_COST if is_wide else 1.0


def kept_under(grant: Grant) -> list[str]:
    """The starts of the harmless commands that a wide rule allows, which narrower rules can go on allowing."""
    usages = usages_under(grant.pattern) if grant.kind == "shell" and grant.pattern.endswith("*") else []
    lines = [each.lines[0] for each in usages if each.deed == "harmless"]
    is_whole_shell = grant.pattern == "*"
    return [each for each in lines if f"{each} *" != grant.pattern and (" " in each or not is_whole_shell)][
        :20
    ]


class Interruptions:
    def __init__(self, client: AuditedClient, tasks: Sequence[Task] | None) -> None:
        self._client, self._tasks = client, tasks

    def of_withdrawing(self, grants: Sequence[Grant]) -> float:
        """The tasks that would be asked about. The usual costs only part equals, if there is work."""
        usual = sum(map(_usual_cost, grants))
        kept = {each: [f"{start} *" for start in kept_under(each)] for each in grants}
        stopped = (
            any(self._needs(call, grant, kept[grant]) for call in task.calls for grant in grants)
            for task in self._tasks or ()
        )
        return sum(stopped) + usual / 1000

    def of_sandbox(self) -> float:
        """A command that reaches the network, or reads a secret's file, then needs more."""
        senders = [
            re.split(r" (?=-|\S*\{)", usage.commands[-1])[0]
            for program in program_table().programs.values()
            for usage in program.usages
            if usage.deed == "sends"
        ]

        def is_affected(call: CallEvent) -> bool:
            is_sending = any(covers(f"{start} *", each) for each in self._commands(call) for start in senders)
            return is_sending or any(
                re.search(r"(^|[\s/])\.(env|ssh|aws)\b", each) for each in self._places(call)
            )

        return sum(any(map(is_affected, task.calls)) for task in self._tasks or ()) + _SANDBOX_COST / 1000

    def _places(self, call: CallEvent) -> Iterable[str]:
        return self._commands(call) or strings(call.args.get("file_path"))

    def _commands(self, call: CallEvent) -> list[str]:
        line = self._client.command_in(call)
        return [" ".join(each.words) for each in commands_in(line, ["."])] if line else []

    def _needs(self, call: CallEvent, grant: Grant, kept: list[str]) -> bool:
        if grant.kind == "shell":
            return any(
                covers(grant.pattern, each) and not any(covers(start, each) for start in kept)
                for each in self._commands(call)
            )
        if grant.kind == "fetch":
            return call.tool == grant.tool and any(
                matches(f"*{grant.pattern}*", each) for each in strings(call.args)
            )
        if grant.kind == "tool":
            return matches(grant.pattern, call.tool)
        return call.tool in _EDITING if grant.kind in ("write", "general") else call.tool == grant.tool
