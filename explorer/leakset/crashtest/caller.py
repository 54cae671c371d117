"""The layer's caller, which says what it is told. `main` is the fresh interpreter."""

import encodings.idna  # noqa: F401
import http.client  # noqa: F401 (the layer imports both at its first send, and a forked caller should not)
import os
import signal
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Literal, NamedTuple, get_args

from leakset.crashtest.receiver import END
from leakset_base.channel import Channel
from leakset_guard import Approvals, Guard, LeaksetError, Plan, Policy, RefusedError, Rule, Workspace
from leakset_guard.plans import points
from leakset_guard.plans.plan import plan_of

POINTS: tuple[str, ...] = get_args(points.Point)
_POLICY = Policy((Rule(("plan.*",), "ask"),))

Action = Literal["ask", "apply", "insist", "recover", "next", "resume"]
"""
ask: apply the plans until one asks for its approval, and grant that.
apply: apply the plans until one is not done. insist: the same, but give that one a second try.
recover: recover. next: apply a plan that changes nothing, before which recovery runs by itself.
resume: settle any conflict in the plan's favour, and apply every plan again.
"""


class Job(NamedTuple):
    workspace: str
    database: str | None
    guard_state: str
    plans: list[list[dict[str, Any]]]
    approved: int


def perform(job: Job, action: Action, pipe: int) -> None:
    def note(line: str) -> None:
        os.write(pipe, f"{line}\n".encode())

    try:
        # `recover` is not told the database: it must find the journal by itself.
        with Workspace(job.workspace, None if action == "recover" else job.database) as workspace:
            if action in ("recover", "next"):
                _recover(workspace, action, note)
                return
            for outcome in workspace.unfinished() if action == "resume" else ():
                workspace.settle(outcome.id, "use-plan")
            for index in range(len(job.plans)):
                tries = range(2 if action == "insist" else 1)
                if not any(_apply(workspace, job, index, action == "ask", note) for _ in tries):
                    break
    except Exception as error:
        note(f"error {error!r}")


def _recover(workspace: Workspace, action: Action, note: Callable[[str], None]) -> None:
    note("recovering")
    try:
        if action == "next":
            workspace.apply(Plan("next").sql("SELECT 1"))
        for outcome in workspace.recover() if action == "recover" else ():
            note(f"{outcome.status} {outcome.id}")
    except LeaksetError as error:
        note(f"unable {error!r}")
    else:
        note("recovered")


def _apply(workspace: Workspace, job: Job, index: int, grants: bool, note: Callable[[str], None]) -> bool:
    plan, outcome = plan_of(str(index), job.plans[index]), None
    with ExitStack() as stack:
        try:
            guard = stack.enter_context(Guard(_POLICY, job.guard_state)) if index == job.approved else None
            note(f"begin {index}")
            outcome = workspace.apply(plan, guard=guard)
        except LeaksetError as error:
            if grants and isinstance(error, RefusedError) and error.request:
                with Approvals(job.guard_state) as approvals:
                    approvals.grant(error.request, seconds=24 * 60 * 60)
                note("granted")
        note(f"{outcome.status if outcome else 'refused'} {index}")
    return outcome is not None and outcome.status == "done"


def watch_points(pipe: int, fatal: int | None) -> None:
    """Note each declared point that this process reaches, and die at the one with the index `fatal`."""
    passed = 0

    def reached(point: points.Point) -> None:
        nonlocal passed
        os.write(pipe, f"point {point}\n".encode())
        if passed == fatal:
            os.kill(os.getpid(), signal.SIGKILL)
        passed += 1

    points.reached = reached


def main(channel: Channel, pipe: int) -> None:
    while True:
        job, action = channel.request()
        perform(job, action, pipe)
        os.write(pipe, f"{END}\n".encode())
