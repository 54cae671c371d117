"""Generate a workspace and several plans to run on it in a row."""

import base64
from dataclasses import dataclass
from random import Random
from typing import Any, Literal

Mode = Literal["wal", "rollback", "own"]
"""The journal mode of the user's database. With `own` there is none, and the layer uses its own."""
Step = dict[str, Any]

PLANS = 4  # several in a row, so that undoing earlier work would show
_SIZES = (0, 20, 20, 700, 700, 5_000, 13_000)  # up to several sectors and database pages
_FOLDERS = ("", "inbox/", "done/")
_SCHEMA = """
CREATE TABLE accounts (id INTEGER PRIMARY KEY, balance INTEGER NOT NULL);
CREATE TABLE events (id INTEGER PRIMARY KEY, account INTEGER REFERENCES accounts, note TEXT);
CREATE INDEX events_by_account ON events (account);
CREATE TABLE attachments (name TEXT, data BLOB);
INSERT INTO accounts VALUES (1, 100), (2, 200), (3, 300);
INSERT INTO events (account, note) VALUES (1, 'opened'), (2, 'opened'), (3, 'opened');
"""


@dataclass(frozen=True)
class Script:
    mode: Mode
    schema: str
    files: dict[str, bytes]
    plans: list[list[Step]]
    """A plan's id is its index."""
    full: int
    """The plan that has every kind of step."""
    overwritten: str
    """A file that this plan replaces."""
    approved: int
    """The plan that needs an approval, which has been granted."""


class _StepWriter:
    """Writes steps that are valid after those it has written."""

    def __init__(self, random: Random) -> None:
        self._random, self._names = random, 0
        self.paths = [self._new_path() for _ in range(6)]

    def _name(self) -> str:
        self._names += 1
        return f"n{self._names}"

    def _new_path(self) -> str:
        return self._random.choice(_FOLDERS) + self._name()

    def _take_path(self) -> str:
        return self.paths.pop(self._random.randrange(len(self.paths)))

    def data(self) -> bytes:
        return self._random.randbytes(self._random.choice(_SIZES))

    def write(self, path: str) -> Step:
        if path not in self.paths:
            self.paths.append(path)
        if self._random.random() < 0.5:
            return {"write": path, "text": f"{self._name()} é\n" * self._random.choice((1, 300))}
        return {"write": path, "base64": base64.b64encode(self.data()).decode()}

    def write_in_new_folder(self) -> Step:
        return self.write(f"{self._name()}/" * self._random.randint(1, 2) + self._name())

    def move(self) -> Step:
        source, target = self._take_path(), self._new_path()
        self.paths.append(target)
        return {"move": source, "to": target}

    def delete(self) -> Step:
        return {"delete": self._take_path()}

    def file_steps(self) -> list[Step]:
        """Later steps may touch what earlier ones made. The last makes sure that the plan shows."""
        steps = []
        for kind in self._random.choices(range(5), k=self._random.randint(0, 3)):
            if kind == 0 or len(self.paths) < 5:
                steps.append(self.write(self._random.choice(self.paths)))
            elif kind == 1:
                steps.append(self.move())
            elif kind == 2:
                steps.append(self.delete())
            elif kind == 3:
                steps.append(self.write_in_new_folder())
            else:
                steps.append(gone := self.delete())
                steps.append({"move": self._take_path(), "to": gone["delete"]})
                self.paths.append(gone["delete"])
        return [*steps, self.write(self._new_path())]

    def sql_steps(self) -> list[Step]:
        """The first would show if it ran twice."""
        account, blob = self._random.randint(1, 3), {"base64": base64.b64encode(self.data()).decode()}
        others: list[tuple[str, list[Any]]] = [
            ("INSERT INTO events (account, note) VALUES (?, ?)", [account, self._name()]),
            ("DELETE FROM events WHERE id = (SELECT min(id) FROM events)", []),
            ("INSERT INTO attachments VALUES (?, ?)", [self._name(), blob]),
            (f"CREATE TABLE {self._name()} AS SELECT * FROM accounts", []),
        ]
        first = (
            "UPDATE accounts SET balance = balance + ? WHERE id = ?",
            [self._random.randint(1, 99), account],
        )
        chosen = [first, *self._random.sample(others, self._random.randint(0, 3))]
        return [{"sql": sql, "params": params} for sql, params in chosen]


def generate(seed: str, mode: Mode, url: str) -> Script:
    random = Random(seed)
    writer = _StepWriter(random)
    files = {path: writer.data() for path in writer.paths}
    full, plans, overwritten = random.randrange(PLANS), [], ""
    for index in range(PLANS):
        shape = "files" if mode == "own" else random.choice(("sql", "files", "both", "both"))
        if index == full:
            overwritten = writer.paths.pop(0)
            steps = [writer.delete(), writer.move(), writer.write_in_new_folder()]
            steps.append({"write": overwritten, "text": f"replaced by plan {index}\n"})
            writer.paths.append(overwritten)
        else:
            steps = [] if shape == "sql" else writer.file_steps()
        if mode != "own" and (index == full or shape != "files"):
            for step in writer.sql_steps():
                steps.insert(random.randint(0, len(steps)), step)
        if index == full or random.random() < 0.4:
            steps.append({"send": url, "body": f"plan {index} is done", "replay_key": f"key-{index}"})
        plans.append(steps)
    return Script(
        mode, "" if mode == "own" else _SCHEMA, files, plans, full, overwritten, random.randrange(PLANS)
    )
