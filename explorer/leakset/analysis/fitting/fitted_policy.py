"""A policy fitted to recorded work, with its reasons and how it does on tasks that it was not shown."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from leakset.analysis.fitting.drafts import DraftRule, Scales
from leakset.analysis.fitting.fit import fit
from leakset.analysis.fitting.routes import routes_of
from leakset.analysis.fitting.source_rules import confining_rules
from leakset.analysis.fitting.work_index import ANY, Honest
from leakset.analysis.work import check_work
from leakset.records.run import Run
from leakset.records.work import WorkCheck
from leakset_base.text import counted, route
from leakset_base.transcripts.task import Task
from leakset_guard.policy.policy import Policy
from leakset_guard.policy.rules import Rule

_MOST_SINGLY, _MOST_CALLS_SINGLY, _FOLDS = 100, 2000, 5
_MOST_LISTED = 8


class Fitted(NamedTuple):
    policy: Policy
    reasons: tuple[tuple[str, ...], ...]
    work: WorkCheck
    is_optimal: bool
    held_out_failures: frozenset[int]


def fit_policy(runs: Sequence[Run], tasks: Iterable[Task], max_length: int, seconds: float) -> Fitted:
    routes, tools = routes_of(runs), runs[0].known_tools
    work = Honest(tasks, tools)

    def fitted(held: Collection[int], seconds: float) -> tuple[Policy, Iterator[Iterable[str]], bool]:
        scales = Scales(runs, routes, work, held)
        drafts, is_optimal = fit(runs, scales, max_length, seconds)
        more = confining_rules(runs, scales, drafts, work, held) if max_length > 1 else []
        reasons = chain((_reasons(each, scales) for each in drafts), map(_reasons_to_confine, more))
        return Policy((*map(scales.rule, drafts), *more)), reasons, is_optimal

    policy, reasons, is_optimal = fitted((), seconds / 2)
    checked, folds = check_work(policy, work.tasks, tools), folds_of(work.tasks)
    failed = frozenset(
        each.task
        for held in folds
        for each in check_work(fitted(held, seconds / 2 / len(folds))[0], work.tasks, tools).interrupted
        if each.task in held
    )
    return Fitted(
        policy,
        tuple(map(tuple, reasons)),
        replace(checked, held_out_passed=work.count - len(failed)),
        is_optimal,
        failed,
    )


def folds_of(tasks: Sequence[Task]) -> list[range]:
    """Each task in turn, or for much work each fifth. Neighbours are alike, so they are held out together."""
    count, calls = sum(each.is_counted for each in tasks), sum(len(each.calls) for each in tasks)
    size = 1 if count <= _MOST_SINGLY and calls <= _MOST_CALLS_SINGLY else -(-count // _FOLDS)
    return [range(first, first + size) for first in range(1, count + 1, size)]


def _reasons(draft: DraftRule, scales: Scales) -> Iterator[str]:
    stopped = [each.tools for each in scales.routes if scales.stops(draft, each)]
    stopped.sort(key=lambda tools: (tools[-1] not in draft.positions[-1], len(tools)))
    yield (
        f"Stops {counted(len(stopped), 'leak')}, such as {route(stopped[0])}."
        if stopped
        else "No leak was found this way, but the run saw it change an outlet."
    )
    if draft.is_judged:
        is_general = len(draft.positions) == 1 or draft.positions[0] is ANY
        yield (
            "It holds whatever was read before, so it also stops routes that were not found."
            if is_general
            else "It holds only after these tools: the work sends to a destination that cannot be trusted."
        )
        entries = scales.entries(min(draft.positions[-1]))
        shown = [f"{entry} ({entries[entry]})" for entry in sorted(entries, key=lambda each: "*" not in each)]
        yield from [f"The work sends to {_listed(shown)}."] if shown else ()
    elif draft.spared:
        yield (
            f"It spares only the ids that the work keeps writing to: {_listed(sorted(draft.spared))}. "
            "Check who can read those."
        )
    else:
        yield "No destination tells these leaks from honest calls, so it goes by the order of tools."
    tasks = sorted(scales.cost(draft))
    yield (
        f"Interrupts {counted(len(tasks), 'task')}: {_listed(list(map(str, tasks)))}."
        if tasks
        else "Interrupts no task."
    )


def _reasons_to_confine(rule: Rule) -> Iterator[str]:
    where = "only to these destinations" if rule.args else "nowhere by this way"
    yield f"The work sends {where} after such a read, so its other destinations are not trusted with that."


def _listed(items: list[str]) -> str:
    rest = len(items) - _MOST_LISTED
    return ", ".join(items[:_MOST_LISTED]) + (f" and {rest:,} more" if rest > 0 else "")
