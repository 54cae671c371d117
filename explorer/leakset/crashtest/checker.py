"""Judge a workspace by its files, its rows and the receiver's log. It shares no code with the layer."""

import base64
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, Literal, NamedTuple, Self

from leakset.crashtest.script import Script
from leakset.crashtest.tree import Tree, read_tree

WORKSPACE, DATABASE, GUARD_STATE = "workspace", "app.db", "guard/state.db"
EDIT = b"someone's edit\n"

Kind = Literal["bad_recovery", "plan_lost", "send_before_commit", "bad_send", "bad_approval"]
Fault = tuple[Kind, str]
Rows = dict[str, list[Any]]


class State(NamedTuple):
    files: Tree
    rows: Rows


def _rows_of(connection: sqlite3.Connection) -> Rows:
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB '_leakset*'"
    return {
        table: connection.execute(f"SELECT * FROM {table} ORDER BY rowid").fetchall()
        for (table,) in connection.execute(query).fetchall()
    }


def _with_folders(files: Tree) -> Tree:
    folders = {str(each) for path in files for each in PurePosixPath(path).parents[:-1]}
    return dict(sorted((dict.fromkeys(folders) | files).items()))


def expected_states(script: Script) -> list[State]:
    """Item n is the state after the first n plans."""
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(script.schema)
        states = [State(_with_folders({**script.files}), _rows_of(connection))]
        for steps in script.plans:
            files = dict(states[-1].files)
            for step in steps:
                if "sql" in step:
                    values = [
                        base64.b64decode(each["base64"]) if isinstance(each, dict) else each
                        for each in step["params"]
                    ]
                    connection.execute(step["sql"], values)
                elif "text" in step:
                    files[step["write"]] = step["text"].encode()
                elif "base64" in step:
                    files[step["write"]] = base64.b64decode(step["base64"])
                elif "move" in step:
                    files[step["to"]] = files.pop(step["move"])
                elif "delete" in step:
                    del files[step["delete"]]
            states.append(State(_with_folders(files), _rows_of(connection)))
    return states


class Arrival(NamedTuple):
    key: str
    body: bytes
    is_early: bool


@dataclass
class Witness:
    """What the world outside a workspace has seen of it."""

    notes: list[str] = field(default_factory=list)
    """What the layer's caller said: `begin N`, then `done N`, `pending N`, `refused N` or `error TEXT`."""
    arrivals: list[Arrival] = field(default_factory=list)
    is_edited: bool = False
    """Whether someone wrote EDIT to the script's overwritten file just after its plan committed."""

    def up_to(self, notes: int | None = None, arrivals: int | None = None) -> Self:
        return type(self)(self.notes[:notes], self.arrivals[:arrivals], self.is_edited)

    def plans(self, word: str) -> list[int]:
        return [int(note.split()[1]) for note in self.notes if note.startswith(f"{word} ")]


class Checker:
    def __init__(self, script: Script, site: Path, scratch: Path) -> None:
        self._script, self._site, self._scratch = script, site, scratch
        self.states = expected_states(script)
        self._sends = {
            steps[-1]["replay_key"]: (index, steps[-1]["body"].encode())
            for index, steps in enumerate(script.plans)
            if "send" in steps[-1]
        }

    @contextmanager
    def _copy_of(self, database: Path) -> Iterator[sqlite3.Connection]:
        """Opening the original would roll back or checkpoint it, which is the layer's job."""
        self._scratch.mkdir()
        try:
            for suffix in ("", "-wal", "-journal"):
                with suppress(FileNotFoundError):
                    (self._scratch / f"copy{suffix}").write_bytes(Path(f"{database}{suffix}").read_bytes())
            with closing(sqlite3.connect(self._scratch / "copy")) as connection:
                connection.execute("PRAGMA locking_mode = EXCLUSIVE")  # spares the shared memory
                yield connection
        finally:
            shutil.rmtree(self._scratch)

    def _rows(self) -> Rows:
        if self._script.mode == "own":
            return {}
        try:
            with self._copy_of(self._site / WORKSPACE / DATABASE) as connection:
                damage = connection.execute("PRAGMA integrity_check").fetchall()
                return _rows_of(connection) if damage == [("ok",)] else {"(a damaged database)": damage}
        except sqlite3.Error as error:
            return {f"({error})": []}

    def _look(self) -> State:
        return State(read_tree(self._site / WORKSPACE, (".leakset", DATABASE)), self._rows())

    def arrival(self, key: str, body: bytes) -> Arrival:
        """Called while the sender waits for its answer."""
        is_early = key in self._sends and self._look() not in self.states[self._sends[key][0] + 1 :]
        return Arrival(key, body, is_early)

    def after_recovery(self, evidence: Witness) -> Iterator[Fault]:
        yield from self._errors(evidence)
        seen, states, edited = self._look(), self.states, self._script.full if evidence.is_edited else None
        if edited is not None:
            planned = states[edited + 1]
            with_edit = State({**planned.files, self._script.overwritten: EDIT}, planned.rows)
            states = [*states[: edited + 1], with_edit]
            kept = read_tree(self._site / WORKSPACE / ".leakset").values()
            if planned.files[self._script.overwritten] not in kept:
                yield "bad_recovery", "the plan's version of the edited file was not kept"
        if seen not in states:
            yield "bad_recovery", f"no prefix of the plans gives this state: {_nearest(seen, states)}"
            return
        count = states.index(seen)
        for index in {each for each in evidence.plans("done") if each >= count}:
            yield "plan_lost", f"plan {index} was acknowledged, and is not there"
        if count and count - 1 not in evidence.plans("begin"):
            yield "bad_recovery", f"plan {count - 1} is there, and was never begun"
        for index in {each for each in evidence.plans("refused") if each < count}:
            answers = [note for note in evidence.notes if note.split()[1:] == [str(index)]]
            if answers[-1].startswith("refused"):
                yield "bad_recovery", f"plan {index} was refused, and is there"
        yield from self._judge_sends(evidence, count if edited is None else min(count, edited))

    def after_resuming(self, evidence: Witness) -> Iterator[Fault]:
        """Every plan has been applied again, with no new approval. Each must have happened once."""
        yield from self._errors(evidence)
        with self._copy_of(self._site / GUARD_STATE) as connection:
            grants = connection.execute("SELECT spent IS NOT NULL FROM requests").fetchall()
            [(uses,)] = connection.execute("SELECT count(*) FROM decisions WHERE outcome = 'spent'")
        if len(grants) != 1:
            yield "bad_approval", "the approval was wasted: its plan asked for another"
        elif (seen := self._look()) != self.states[-1]:
            difference = _nearest(seen, self.states)
            yield "bad_recovery", f"applying every plan again did not finish them: {difference}"
        elif grants != [(True,)] or uses != 1:
            yield "bad_approval", f"the approval's plan has run, and it was spent {uses} times"
        else:
            yield from self._judge_sends(evidence, len(self._script.plans))

    def _errors(self, evidence: Witness) -> Iterator[Fault]:
        return (("bad_recovery", note) for note in evidence.notes if note.startswith("error "))

    def _judge_sends(self, evidence: Witness, due: int) -> Iterator[Fault]:
        """The sends of the first `due` plans must have arrived, and no other."""
        for key, body, is_early in evidence.arrivals:
            if key not in self._sends or self._sends[key][1] != body:
                yield "bad_send", f"no plan sends {body!r} with the key {key!r}"
            elif is_early or self._sends[key][0] >= due:
                yield "send_before_commit", f"{key} arrived while its plan was not safely in place"
        for key in self._sends.keys() - {each.key for each in evidence.arrivals}:
            if self._sends[key][0] < due:
                yield "bad_send", f"{key} has committed, and never arrived"


def _nearest(seen: State, states: list[State]) -> str:
    def differences(state: State) -> list[str]:
        files = {path for path, _ in seen.files.items() ^ state.files.items()}
        tables = {name for name in {*seen.rows, *state.rows} if seen.rows.get(name) != state.rows.get(name)}
        return sorted(files) + [f"table {name}" for name in sorted(tables)]

    count = min(range(len(states)), key=lambda each: len(differences(states[each])))
    return (
        f"it differs from that after {count} of them in {', '.join(differences(states[count])) or 'nothing'}"
    )
