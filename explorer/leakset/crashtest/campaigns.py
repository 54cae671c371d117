"""Divide the campaigns into batches, run them, and add up what they found."""

import os
import platform
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from leakset.crashtest.batches import Batch, run_batches
from leakset.crashtest.caller import POINTS
from leakset.crashtest.checker import Kind
from leakset.crashtest.crashes import CAMPAIGNS, Quota
from leakset.crashtest.script import Mode
from leakset.crashtest.tracing import need_strace
from leakset.crashtest.trials import Totals
from leakset_base.errors import CannotCheckError, InputError, nearest
from leakset_base.machine import quick_folder, usable_cores

MODES: tuple[Mode, ...] = get_args(Mode)
_NEED_STRACE = ("syscalls", "power", "recovery")
_BATCH = 100
_FAILURES_SHOWN = 20


@dataclass(frozen=True)
class CampaignSettings:
    seed: int
    kills: int
    states: int
    scripts: int
    calls: int
    """0 stands for all."""
    campaigns: tuple[str, ...] = tuple(CAMPAIGNS)

    def __post_init__(self) -> None:
        for name in self.campaigns:
            if name not in CAMPAIGNS:
                raise InputError(f"there is no campaign '{name}'; {nearest(name, CAMPAIGNS)}")

    @property
    def command(self) -> str:
        sizes = f"--kills {self.kills} --states {self.states} --scripts {self.scripts} --calls {self.calls}"
        only = "".join(f" --only {name}" for name in self.campaigns if len(self.campaigns) < len(CAMPAIGNS))
        return f"leakset plan crashtest --seed {self.seed} {sizes}{only}"


@dataclass
class Report:
    settings: CampaignSettings
    results: dict[tuple[str, Mode], Totals] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    seconds: float = 0

    def total(self, campaign: str | None = None) -> Totals:
        total = Totals()
        for (name, _), result in self.results.items():
            if campaign in (None, name):
                total += result
        return total

    def to_json(self) -> dict[str, Any]:
        failures = sorted(self.total().failures)
        kinds = Counter(each.kind for each in failures)
        campaigns = {
            name: self.total(name).to_json()
            | {"modes": {mode: each.to_json() for (of, mode), each in self.results.items() if of == name}}
            for name in self.settings.campaigns
        }
        return {
            "command": self.settings.command,
            "seed": self.settings.seed,
            "complete": not self.problems,
            "problems": self.problems,
            "trials": self.total().trials,
            "bad": {kind: kinds[kind] for kind in get_args(Kind)},
            "failures": [each._asdict() for each in failures[:_FAILURES_SHOWN]],
            "declared_points": len(POINTS),
            "campaigns": campaigns,
            "seconds": round(self.seconds),
            "python": platform.python_version(),
            "sqlite": sqlite3.sqlite_version,
        }


def _quotas(settings: CampaignSettings, campaign: str, mode: Mode) -> Iterator[tuple[int, Quota]]:
    """Each with the number of its script."""
    if campaign in ("random", "power"):
        total = settings.kills if campaign == "random" else settings.states
        own = total // 5  # the two journal modes of a user's database share the rest
        size = {"wal": (total - own + 1) // 2, "rollback": (total - own) // 2, "own": own}[mode]
        yield from enumerate(Quota(min(_BATCH, size - done)) for done in range(0, size, _BATCH))
    else:
        parts = 4 if campaign == "syscalls" and not 0 < settings.calls <= _BATCH else 1
        size = -(-settings.calls // 4) if campaign == "recovery" else settings.calls
        yield from (
            (number, Quota(size, part, parts)) for number in range(settings.scripts) for part in range(parts)
        )


def run_campaigns(
    settings: CampaignSettings,
    *,
    workers: int | None = None,
    folder: Path | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Report:
    if folder and not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"{folder}: is not a folder that can be written to")
    report, batches, began = Report(settings), list[Batch](), time.monotonic()
    for name in settings.campaigns:
        try:
            if name in _NEED_STRACE:
                need_strace()
        except CannotCheckError as error:
            report.problems.append(f"{name}: {error}")
            continue
        for mode in MODES:
            for number, quota in _quotas(settings, name, mode):
                batches.append(Batch(name, mode, f"{settings.seed}/{name}/{mode}/{number}", quota))
                report.results[name, mode] = Totals()
    # Neither a kill nor the model depends on a real disk, and syncs in memory cost nothing.
    workers, folder = workers or usable_cores(), folder or Path(quick_folder())
    for done, (batch, result) in enumerate(run_batches(batches, workers, folder), 1):
        report.results[batch.campaign, batch.mode] += result
        if progress:
            progress(done, len(batches))
    for (name, mode), result in report.results.items():
        report.problems += [f"{name}, {mode}: {each}" for each in sorted(set(result.problems))]
        missed = [each for each in POINTS if each not in result.points]
        missed = [each for each in missed if mode != "own" or not each.startswith("sql.")]
        if name == "points" and missed:
            report.problems.append(f"{name}, {mode}: no process was killed at {', '.join(missed)}")
    report.seconds = time.monotonic() - began
    return report
