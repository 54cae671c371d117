"""Replay recorded work through a policy."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache, partial

from leakset.records.work import Interruption, WorkCheck
from leakset_base.transcripts.task import Task
from leakset_guard.hooks.clients.claude_code import without_origin
from leakset_guard.policy.claude_names import covers
from leakset_guard.policy.matcher import Progress
from leakset_guard.policy.policy import Policy
from leakset_guard.seen.replay import SecretsInWork


def with_known_names(tasks: Iterable[Task], tools: Collection[str]) -> Iterator[Task]:
    """A client has its own name for a server's tool, and a log may lack the server."""
    by_own_name: dict[str, list[str]] = defaultdict(list)
    for tool in tools:
        server, _, own = tool.partition(".")
        for each in (own, f"{server}__{own}", f"{server}_{own}", f"mcp_{server}_{own}") if own else (tool,):
            by_own_name[each].append(tool)

    @cache
    def name_of(name: str) -> str:
        if name in tools:
            return name
        found = by_own_name.get(name.removeprefix("mcp__leakset__"), [])
        if name.startswith("mcp__") and "__" in name[5:] and not found:
            plain = [name, *(f"mcp__{each}" for each in without_origin(name[5:]))]
            found = [tool for tool in tools if "*" not in name and any(covers(each, tool) for each in plain)]
            return found[0] if len(found) == 1 else name[5:].replace("__", ".", 1)
        return found[0] if len(found) == 1 else name

    for task in tasks:
        yield task._replace(calls=tuple(each._replace(tool=name_of(each.tool)) for each in task.calls))


def check_work(policy: Policy, tasks: Iterable[Task], tools: Collection[str]) -> WorkCheck:
    """The work went on after each call, so one that would be refused still enters the history."""
    matcher, number, unknown = policy.matcher, 0, Counter[str]()
    interrupted: list[Interruption] = []
    histories: dict[str | int, tuple[Progress, list[str]]] = {}
    in_a_row: int | None = None
    secrets = SecretsInWork(matcher)
    for task in tasks:
        if isinstance(task.conversation, int) and task.conversation != in_a_row:
            histories.pop(in_a_row if in_a_row is not None else -1, None)
            in_a_row = task.conversation
        progress, written = histories.get(task.conversation, (Progress(), []))
        written += [task.prompt] if task.prompt else []
        number, is_stopped = number + task.is_counted, False
        scene = secrets.scene(task.folder)
        progress = secrets.advance(progress, None, task.seen_after(0), scene)
        for place, call in enumerate(task.calls, 1):
            if (
                not is_stopped
                and (met := matcher.decide(progress, call, partial(reversed, written), scene)).rule
            ):
                interrupted.append(Interruption(number, place, call.tool, met.rule, met.reason, task.place))
                is_stopped = True
            progress = secrets.advance(progress, call, task.seen_after(place), scene)
            unknown[call.tool] += call.tool not in tools
        histories[task.conversation] = progress, written
    return WorkCheck(number, tuple(interrupted), dict((+unknown).most_common()))
