"""How each campaign crashes: it kills real processes, fails their system calls, or models a power cut."""

import statistics
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple, get_args

from leakset.crashtest.caller import Action
from leakset.crashtest.checker import GUARD_STATE
from leakset.crashtest.disk import Disk, is_shared_memory
from leakset.crashtest.processes import After, AtPoint, CallerRun
from leakset.crashtest.tracing import Harm, Syscall, Tracing
from leakset.crashtest.tree import read_tree
from leakset.crashtest.trials import CrashTrial, CrashTrials
from leakset_base.errors import CannotCheckError

HARMS: tuple[Harm, ...] = get_args(Harm)
_TRIES_A_KILL = 20
_TRIES_A_CUT = 30
_STATES_AFTER_A_KILL = 12


class Quota(NamedTuple):
    """A batch's part of a campaign."""

    size: int
    part: int = 0
    parts: int = 1


def _changing_calls(trials: CrashTrials, start: CrashTrial, action: Action) -> list[Syscall]:
    return [
        each for each in trials.run(trials.copy(start), action, Tracing()).calls if each.changes(trials.site)
    ]


def _syncs_database(call: Syscall) -> bool:
    """Whether it syncs the workspace's database or its journal, rather than the guard's or a plain file."""
    return (
        call.name.endswith("sync") and ".db" in Path(call.paths[0]).name and GUARD_STATE not in call.paths[0]
    )


def inject(trials: CrashTrials, trial: CrashTrial, action: Action, tracing: Tracing) -> CallerRun:
    """Makes sure that the harm met the call that it was meant for."""
    run, target = trials.run(trial, action, tracing), tracing.target
    hit = run.calls[-1:] if run.was_killed else [each for each in run.calls if each.is_injected]
    if not target or [(each.name, each.paths) for each in hit] != [(target.name, target.paths)]:
        raise CannotCheckError(f"strace's {tracing.harm} missed the call {target}")
    return run


def _killed_at(trials: CrashTrials, place: int) -> CrashTrial:
    trials.run(trial := trials.trial(), "apply", AtPoint(place))
    return trial


def _full_commit(trials: CrashTrials, reached: list[str]) -> int:
    """The place just after the commit of the plan that has every kind of step."""
    commits = [place for place, point in enumerate(reached) if point == "commit.after"]
    if len(commits) != len(trials.script.plans):
        raise CannotCheckError("with no crash, not every plan reached the point commit.after")
    return commits[trials.script.full]


def _kill_at_each_point(trials: CrashTrials, start: CrashTrial, action: Action, label: str) -> list[str]:
    reached = trials.run(trials.copy(start), action, AtPoint(None)).points
    for place, point in enumerate(reached):
        run = trials.run(trial := trials.copy(start), action, AtPoint(place))
        if not run.was_killed or run.points[-1] != point:
            raise CannotCheckError(f"a calling process did not die at the point {point}")
        trials.result.points.add(point)
        trials.submit(trial, f"{label} at {point} {reached[: place + 1].count(point)}", run)
    return reached


def at_points(trials: CrashTrials, random: Random, quota: Quota) -> None:
    """At every passing of every point: in the plans, in a recovery, and in one that meets an edit."""
    reached = _kill_at_each_point(trials, trials.trial(), "apply", "killed")
    crashed = _killed_at(trials, _full_commit(trials, reached))
    label = f"killed as plan {trials.script.full} committed"
    _kill_at_each_point(trials, crashed, "recover", f"{label}, then in recovery")
    trials.edit(crashed)
    _kill_at_each_point(trials, crashed, "recover", f"{label}, a file edited, then killed in recovery")


def _usual_seconds(trials: CrashTrials, start: CrashTrial, action: Action) -> float:
    return statistics.median(trials.run(trials.copy(start), action).seconds for _ in range(3))


def at_random(trials: CrashTrials, random: Random, quota: Quota) -> None:
    seconds = _usual_seconds(trials, trials.trial(), "apply")
    for _ in range(quota.size * _TRIES_A_KILL):
        moment = random.uniform(0, seconds)
        run = trials.run(trial := trials.trial(), "apply", After(moment))
        if run.was_killed:
            trials.submit(trial, f"killed after {moment * 1000:.3f} ms", run)
        else:
            seconds = min(seconds, run.seconds)  # the machine has become less busy
        if trials.result.inside_a_plan == quota.size:
            return
    raise CannotCheckError("too few of the random kills landed inside a plan")


def _chosen(calls: Sequence[Syscall], random: Random, most: int) -> Sequence[Syscall]:
    return random.sample(calls, most) if 0 < most < len(calls) else calls


def at_calls(trials: CrashTrials, random: Random, quota: Quota) -> None:
    """The batches of one script draw the same calls, and each takes its part of them."""
    calls = _changing_calls(trials, trials.trial(), "apply")
    if not calls:
        raise CannotCheckError("strace saw no call that changes a file")
    trials.result.counts["calls_seen"] += len(calls[quota.part :: quota.parts])
    for call in _chosen(calls, random, quota.size)[quota.part :: quota.parts]:
        trials.result.counts["calls_tried"] += 1
        for harm in HARMS:
            action: Action = "insist" if random.random() < 0.25 else "apply"
            run = inject(trials, trial := trials.trial(), action, Tracing(call, harm))
            trials.submit(trial, f"{harm} at {call}{', then tried again' * (action == 'insist')}", run)


def in_recovery(trials: CrashTrials, random: Random, quota: Quota) -> None:
    """After one crash that leaves a plan to finish, and one that leaves SQLite a commit to settle."""
    reached = trials.run(trials.trial(), "apply", AtPoint(None)).points
    first = _full_commit(trials, reached)
    place = random.randrange(first, reached.index("applied.before", first))
    syncs = list(filter(_syncs_database, _changing_calls(trials, trials.trial(), "apply")))
    if not syncs:
        raise CannotCheckError("strace saw no sync of the workspace's database")
    call = random.choice(syncs)
    inject(trials, interrupted := trials.trial(), "apply", Tracing(call))
    for start, label in ((_killed_at(trials, place), reached[place]), (interrupted, call)):
        for each in _chosen(_changing_calls(trials, start, "recover"), random, quota.size):
            for harm in HARMS:
                inject(trials, trial := trials.copy(start), "recover", Tracing(each, harm))
                trials.submit(trial, f"killed at {label}, then {harm} in recovery at {each}")
        seconds = _usual_seconds(trials, start, "recover")
        for _ in range(quota.size or 50):
            trial = trials.copy(start)
            runs = [trials.run(trial, "recover", After(random.uniform(0, seconds))) for _ in range(3)]
            if landed := sum(run.was_killed and run.notes[-1:] == ["recovering"] for run in runs):
                trials.result.counts["random_kills_inside_a_recovery"] += landed
                trials.submit(trial, f"killed at {label}, then in {landed} recoveries at random")


def _is_note(call: Syscall) -> bool:
    return call.name == "write" and call.paths[0].startswith("pipe:")


def _verify(trials: CrashTrials, trial: CrashTrial, calls: list[Syscall]) -> None:
    """A model that had missed a write would judge states that no disk could hold."""
    disk = Disk(trials.site, trials.start_tree)
    for call in calls:
        disk.take(call)
    real = {path: data for path, data in read_tree(trial.folder).items() if not is_shared_memory(path)}
    heard = sum(map(_is_note, calls)), sum(call.name == "connect" for call in calls)
    if disk.visible() != real or heard != (len(trial.evidence.notes), len(trial.evidence.arrivals)):
        raise CannotCheckError("the traced calls do not rebuild what the process really did")


def _cut(
    trials: CrashTrials,
    random: Random,
    trial: CrashTrial,
    calls: list[Syscall],
    first: int,
    most: int,
    label: str,
) -> int:
    """Submit up to `most` states, all different, that a cut after `calls[first]` or a later one can leave."""
    _verify(trials, trial, calls)
    places = [
        place
        for place, call in enumerate(calls)
        if place >= first and (call.changes(trials.site) or call.name == "connect" or _is_note(call))
    ]
    # Most calls are writes. The most is at stake just before a sync, and just after a promise.
    weights = [1 if "write" in calls[place].name and not _is_note(calls[place]) else 3 for place in places]
    seen = set[int]()
    for _ in range(_TRIES_A_CUT):
        cuts = Counter(random.choices(places, weights, k=most - len(seen)))
        disk, notes, sends = Disk(trials.site, trials.start_tree), 0, 0
        for place, call in enumerate(calls[: max(cuts, default=-1) + 1]):
            disk.take(call)
            notes, sends = notes + _is_note(call), sends + (call.name == "connect")
            for _ in range(cuts[place]):
                tree, evidence = disk.after_power_loss(random), trial.evidence.up_to(notes, sends)
                if (key := hash((*tree.items(), len(evidence.plans("done")), sends))) not in seen:
                    seen.add(key)
                    trials.submit(
                        trials.trial(tree, evidence), f"{label} after traced call {place}, {call.name}"
                    )
    return len(seen)


def with_power_loss(trials: CrashTrials, random: Random, quota: Quota) -> None:
    """Half of the states follow a kill, whose last changes the next process sees though they are not on disk."""
    syncs = [each for each in _changing_calls(trials, trials.trial(), "apply") if each.name.endswith("sync")]
    # A commit that is written and not yet synced is the hardest thing to inherit, so those tend to come first.
    for call in sorted(syncs, key=lambda each: random.expovariate(6 if _syncs_database(each) else 1)):
        if (left := quota.size // 2 - trials.result.trials) <= 0:
            break
        before = inject(trials, trial := trials.trial(), "apply", Tracing(call, keeps_data=True)).calls
        action: Action = "recover" if random.random() < 0.7 else "apply"
        calls = before + trials.run(trial, action, Tracing(keeps_data=True)).calls
        label = f"killed at {call}, then '{action}', then power lost"
        most = min(left, _STATES_AFTER_A_KILL)
        trials.result.counts["after_a_kill"] += _cut(trials, random, trial, calls, len(before), most, label)
    calls = trials.run(trial := trials.trial(), "apply", Tracing(keeps_data=True)).calls
    _cut(trials, random, trial, calls, 0, quota.size - trials.result.trials, "power lost")
    if trials.result.trials < quota.size:
        raise CannotCheckError("the traces gave fewer power-loss states than were asked for")


CAMPAIGNS = {
    "points": at_points,
    "random": at_random,
    "syscalls": at_calls,
    "power": with_power_loss,
    "recovery": in_recovery,
}
