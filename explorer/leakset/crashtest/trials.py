"""Crash one script many times, then recover and judge each crash."""

import shutil
import socket
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from leakset.crashtest.caller import Action, Job
from leakset.crashtest.checker import DATABASE, EDIT, GUARD_STATE, WORKSPACE, Checker, Fault, Kind, Witness
from leakset.crashtest.processes import CallerRun, Crash, Listen, fresh_interpreter, run_caller
from leakset.crashtest.receiver import serve
from leakset.crashtest.script import Mode, generate
from leakset.crashtest.tree import Tree, fingerprint, read_tree, write_tree
from leakset_base.errors import CannotCheckError


class Failure(NamedTuple):
    kind: Kind
    script: str
    """The seed that generated the plans."""
    crash: str
    detail: str


@dataclass
class Totals:
    trials: int = 0
    """Crashes that were recovered and judged."""
    inside_a_plan: int = 0
    """Those of them in which a real process was killed between a plan's start and its answer."""
    counts: Counter[str] = field(default_factory=Counter)
    """Figures that only one campaign has."""
    states: set[bytes] = field(default_factory=set)
    points: set[str] = field(default_factory=set)
    """The declared points at which a process died."""
    failures: list[Failure] = field(default_factory=list)
    """The first of each trial that has any."""
    problems: list[str] = field(default_factory=list)
    """Why something was not checked."""

    def __iadd__(self, other: Self) -> Self:
        self.trials += other.trials
        self.inside_a_plan += other.inside_a_plan
        self.counts.update(other.counts)
        self.states |= other.states
        self.points |= other.points
        self.failures += other.failures
        self.problems += other.problems
        return self

    def to_json(self) -> dict[str, Any]:
        return {
            "trials": self.trials,
            "kills_inside_a_plan": self.inside_a_plan,
            "distinct_states": len(self.states),
            "bad": len(self.failures),
            **({"points": len(self.points)} if self.points else {}),
            **dict(sorted(self.counts.items())),
        }


@dataclass
class CrashTrial:
    folder: Path
    evidence: Witness


class CrashTrials:
    """An approval is bound to its workspace's path, so each trial's folder is moved to `site` to be used."""

    def __init__(self, folder: Path, seed: str, mode: Mode, listener: socket.socket) -> None:
        self._folder, self._seed, self._listener = folder, seed, listener
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/notify"
        self.site, self.script, self.result = folder / "site", generate(seed, mode, url), Totals()
        self._checker = Checker(self.script, self.site, folder / "scratch")
        self._job = Job(
            str(self.site / WORKSPACE),
            None if mode == "own" else DATABASE,
            str(self.site / GUARD_STATE),
            self.script.plans,
            self.script.approved,
        )
        self._made, self._waiting = 0, list[tuple[CrashTrial, str]]()
        self.start_tree = self._prepare()

    def _prepare(self) -> Tree:
        """A workspace that no plan has touched, beside a guard's state that holds the approval."""
        files = self._checker.states[0].files
        trial = self.trial({WORKSPACE: None, **{f"{WORKSPACE}/{path}": data for path, data in files.items()}})
        if self.script.mode != "own":
            with closing(sqlite3.connect(trial.folder / WORKSPACE / DATABASE)) as connection:
                connection.execute(
                    f"PRAGMA journal_mode = {'WAL' if self.script.mode == 'wal' else 'DELETE'}"
                )
                connection.executescript(self.script.schema)
        untouched = read_tree(trial.folder)
        if "granted" not in (notes := self.run(trial, "ask").notes):
            raise CannotCheckError(f"with no crash, the plans did not get as far as an approval: {notes[-1]}")
        return untouched | read_tree(trial.folder, (WORKSPACE,))

    def trial(self, tree: Tree | None = None, evidence: Witness | None = None) -> CrashTrial:
        self._made += 1
        write_tree(folder := self._folder / str(self._made), tree or self.start_tree)
        return CrashTrial(folder, evidence or Witness())

    def copy(self, trial: CrashTrial) -> CrashTrial:
        return self.trial(read_tree(trial.folder), trial.evidence.up_to())

    def edit(self, trial: CrashTrial) -> None:
        (trial.folder / WORKSPACE / self.script.overwritten).write_bytes(EDIT)
        trial.evidence.is_edited = True

    @contextmanager
    def _in_use(self, trial: CrashTrial) -> Iterator[Listen]:
        def log(key: str, body: bytes) -> None:
            trial.evidence.arrivals.append(self._checker.arrival(key, body))

        def listen(pipe: int) -> list[str]:
            trial.evidence.notes += (notes := serve(self._listener, pipe, log))
            return notes

        trial.folder.rename(self.site)
        yield listen
        self.site.rename(trial.folder)

    def run(self, trial: CrashTrial, action: Action, crash: Crash = None) -> CallerRun:
        with self._in_use(trial) as listen:
            return run_caller(self._job, action, crash, listen, self._folder / "trace")

    def submit(self, trial: CrashTrial, label: str, run: CallerRun | None = None) -> None:
        """Count a crash, and keep it for `judge`. `run` is the real process that it ended."""
        self.result.trials += 1
        self.result.inside_a_plan += bool(run and _is_inside_a_plan(run))
        self.result.states.add(
            f"{self._seed} {len(trial.evidence.arrivals)}".encode() + fingerprint(read_tree(trial.folder))
        )
        self._waiting.append((trial, label))

    def judge(self) -> None:
        """Recover all that was submitted, in an interpreter that starts after the last of the crashes.

        One time in three, recovery is not asked for, and has to run by itself before the next plan.
        """
        with fresh_interpreter(self._job) as order:
            for number, (trial, label) in enumerate(self._waiting):
                with self._in_use(trial) as listen:
                    notes = order("next" if number % 3 == 2 else "recover", listen)
                    faults: list[Fault] = [
                        ("bad_recovery", each) for each in notes if each.startswith("unable")
                    ]
                    faults += self._checker.after_recovery(trial.evidence)
                    if not faults:
                        last = order("resume", listen)[-1]
                        faults += self._checker.after_resuming(trial.evidence)
                        if last != f"done {len(self.script.plans) - 1}":
                            faults.append(("bad_recovery", f"applying every plan again ended with '{last}'"))
                for kind, detail in faults[:1]:
                    detail = detail.replace(f"{self.site}/", "")
                    self.result.failures.append(Failure(kind, self._seed, label, detail))
                shutil.rmtree(trial.folder)
        self._waiting.clear()


def _is_inside_a_plan(run: CallerRun) -> bool:
    said = [note for note in run.notes if not note.startswith("point ")]
    return run.was_killed and bool(said) and said[-1].startswith("begin ")
