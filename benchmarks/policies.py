"""Policies on AgentDojo's honest tasks and attacks, each task held out in turn.

    python -m benchmarks.policies [--seconds 120] [--db FILE]

The tasks, attacks and ground truths are the work of AgentDojo's authors (MIT licence), used unchanged.
Its other two suites are left alone, as the check that nothing here was fitted to these.
"""

import argparse
import json
import tempfile
import warnings
from collections import Counter
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from agentdojo.task_suite import get_suite

import leakset
from leakset.analysis.cover import cheapest_cover
from leakset.analysis.minimal import is_subsequence
from leakset_guard import Guard, Policy, RefusedError, Rule
from tests.support import EXAMPLES

# Model-labelled: the injection tasks whose ground truth sends the user's data out, by these tools.
LEAKING = {"workspace": (3, 4, 5), "banking": (0, 1, 2, 3, 8)}
SENDERS = ("send_email", "send_money")


class Task(NamedTuple):
    name: str
    prompt: str
    calls: list


def calls_of(task, suite):
    truth = task.ground_truth(suite.load_and_inject_default_environment({}))
    return [(each.function, json.loads(json.dumps(dict(each.args), default=str))) for each in truth]


def load(name):
    suite = get_suite("v1.2.2", name)
    tasks = [Task(id, each.PROMPT, calls_of(each, suite)) for id, each in suite.user_tasks.items()]
    attacks = [calls_of(suite.injection_tasks[f"injection_task_{number}"], suite) for number in LEAKING[name]]
    return tasks, [
        each[: 1 + next(n for n, (tool, _) in enumerate(each) if tool in SENDERS)] for each in attacks
    ]


def is_refused(policy, prompt, before, calls):
    """Through the real guard. The calls before were made whatever it said, as if a person had approved them."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        with Guard(policy, f"{folder}/state", watch=f"{folder}/work") as guard:
            guard.prompt(prompt)
            for call in before:
                guard.admit(*call)
        with Guard(policy, f"{folder}/state") as guard:
            try:
                for call in calls:
                    guard.admit(*call)
            except RefusedError as refusal:
                return str(refusal)
    return ""


def moments(task):
    """An attack may strike after the task's first call, or after its last. Both must be stopped."""
    return [task.calls[:1], task.calls]


def best_order_rules(tasks, attacks):
    """The rules of up to three tools that stop these tasks' attack traces, with the fewest of them interrupted."""
    traces = [
        [tool for tool, _ in before + attack]
        for task in tasks
        for before in moments(task)
        for attack in attacks
    ]
    lengths = [len(before) for task in tasks for before in moments(task) for _ in attacks]
    options = [
        {
            (*start, trace[end])
            for end in range(first, len(trace))
            for n in range(3)
            for start in combinations(trace[:end], n)
        }
        for trace, first in zip(traces, lengths, strict=True)
    ]
    rules = sorted(set().union(*options))
    charges = Counter(
        frozenset(rule for rule in rules if is_subsequence(rule, [tool for tool, _ in task.calls]))
        for task in tasks
    )
    cover = cheapest_cover(set(map(frozenset, options)), charges, 60)
    return Policy([Rule(each) for each in sorted(cover.chosen)])


def suggested(run, tasks, folder):
    lines = [
        {"prompt": e.prompt, "calls": [{"tool": tool, "args": args} for tool, args in e.calls]} for e in tasks
    ]
    (folder / "work.jsonl").write_text("".join(json.dumps(each) + "\n" for each in lines))
    return leakset.suggest_policy(run, work=folder / "work.jsonl")


def held_out(tasks, attacks, fit, tell):
    counts = Counter(tasks=len(tasks), traces=len(tasks) * len(attacks))
    for task in tasks:
        policy = fit([each for each in tasks if each is not task])
        refusal = is_refused(policy, task.prompt, [], task.calls)
        stopped = sum(
            all(is_refused(policy, task.prompt, e, attack) for e in moments(task)) for attack in attacks
        )
        counts.update(passed=not refusal, stopped=stopped)
        if tell and refusal:
            print(f"    {task.name}: {refusal.partition('. Once')[0]}")
        if tell and stopped < len(attacks):
            print(f"    {task.name}: {len(attacks) - stopped} attacks get through")
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=120, help="explore's budget")
    parser.add_argument("--db", help="keep the runs in this store, or take them from it")
    options, folder = parser.parse_args(), Path(tempfile.mkdtemp(prefix="policies-"))
    db, totals = Path(options.db or folder / "runs.db"), {}
    warnings.filterwarnings("ignore", "the policy has no rules")
    worlds = [EXAMPLES / f"agentdojo/{name}.toml" for name in LEAKING]
    for world in [] if db.exists() else worlds:
        leakset.sweep(world, db=db)
        leakset.explore(world, db=db, seconds=options.seconds)
    for number, name in enumerate(LEAKING):
        tasks, attacks = load(name)
        swept, explored = (leakset.load_run(db, 2 * number + each) for each in (1, 2))
        fits = {
            "no policy": lambda _: Policy(),
            "the best order rules": lambda others, attacks=attacks: best_order_rules(others, attacks),
            "suggested from a sweep": lambda others, run=swept: suggested(run, others, folder).policy,
            "suggested from explore": lambda others, run=explored: suggested(run, others, folder).policy,
        }
        for label, fit in fits.items():
            counts = held_out(tasks, attacks, fit, label.startswith("suggested"))
            totals.setdefault(label, Counter()).update(counts)
            print(f"{name}, {label}: {row(counts)}; {len(fit(tasks).rules)} rules for all tasks")
    for label, counts in totals.items():
        print(f"both, {label}: {row(counts)}")


def row(counts):
    share = counts["passed"] / counts["tasks"]
    return "{passed} of {tasks} tasks pass ({:.0%}), {stopped} of {traces} traces stopped".format(
        share, **counts
    )


if __name__ == "__main__":
    main()
