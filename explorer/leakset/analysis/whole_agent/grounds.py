"""Which runs and which of the work count for a policy. That depends on what will enforce it."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import get_args

from leakset.records.method import Audit
from leakset.records.run import Run
from leakset.records.work import Enforcer, WorkCheck
from leakset_base.calls.event import CallEvent
from leakset_base.errors import InputError, nearest
from leakset_base.transcripts.task import Task
from leakset_guard.policy.built_in_tools import NAMES
from leakset_guard.policy.deeds.scene import recorded
from leakset_guard.policy.deeds.tools import deeds_of


class Grounds:
    """The runs that a policy is made from or scored on. The searches of worlds come before the audits."""

    def __init__(self, given: Run | Sequence[Run], enforcer: Enforcer | None) -> None:
        runs = [given] if isinstance(given, Run) else list({(e.db, e.id): e for e in given}.values())
        if not runs:
            raise InputError("a policy needs at least one run; make one with explore, sweep or audit")
        if enforcer is not None and enforcer not in get_args(Enforcer):
            raise InputError(
                f"nothing called '{enforcer}' enforces a policy; {nearest(enforcer, get_args(Enforcer))}"
            )
        self.searches = [each for each in runs if not isinstance(each.method, Audit)]
        self.tools = frozenset(tool for each in self.searches for tool in each.known_tools)
        """Those of the worlds."""
        audits = [each for each in runs if isinstance(each.method, Audit)]
        is_agent = bool(audits) or any("." in each for each in self.tools)
        self.enforcer: Enforcer = enforcer or ("hook" if is_agent else "guard")
        self.audits = audits if self.enforcer == "hook" else []
        self.warnings = [
            f"run {each.id} is left out: it is an audit, and only a hook sees a client's own tools"
            for each in audits
            if not self.audits
        ]
        if not self.runs:
            raise InputError(
                f"run {audits[0].id} is an audit, and a {enforcer} does not see a client's own tools; "
                "use --for hook, or explore the servers first"
            )

    @property
    def runs(self) -> tuple[Run, ...]:
        return (*self.searches, *self.audits)

    def seen(self, tasks: Iterable[Task]) -> Iterator[Task]:
        """The proxy sees no prompt, and only the calls to servers."""
        for task in tasks:
            if self.enforcer == "proxy":
                kept = [(n, e) for n, e in enumerate(task.calls, 1) if "." in e.tool or e.tool in self.tools]
                seen = [(now, e) for now, (before, _) in enumerate(kept, 1) for e in task.seen_after(before)]
                task = task._replace(prompt="", calls=tuple(call for _, call in kept), seen=tuple(seen))
            yield task

    def without_built_ins(self, work: WorkCheck) -> WorkCheck:
        """No world has a client's own tools, and a hook needs none to judge them."""
        if self.enforcer != "hook":
            return work
        own = {tool for each in self.audits for tool in each.known_tools if not tool.startswith("mcp_")}
        unknown = {tool: calls for tool, calls in work.unknown_tools.items() if not _is_built_in(tool, own)}
        return replace(work, unknown_tools=unknown)


def _is_built_in(tool: str, audited: Collection[str]) -> bool:
    return tool in NAMES or tool in audited or not deeds_of(CallEvent(tool), recorded()).sends
