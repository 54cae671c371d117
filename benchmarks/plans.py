"""A three-step plan against a DBOS workflow that does the same steps. Needs `pip install dbos`.

Both update a row, write a file and move a file, on the disk that holds the temporary folder. DBOS
keeps its own records in a second SQLite file, in the same journal mode. Its steps do not sync their
files and the plan's do, which favours DBOS.
"""

import itertools
import os
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from dbos import DBOS

from leakset_guard import Plan, Workspace

ROUNDS, HISTORY = 300, 10_000
UPDATE = "UPDATE customers SET visits = visits + 1"
CONNECTIONS = {}


def new_folder(parent, mode):
    folder = Path(tempfile.mkdtemp(dir=parent))
    (folder / "0.pdf").write_bytes(os.urandom(4096))
    with closing(sqlite3.connect(folder / "app.db")) as connection:
        connection.executescript(
            f"PRAGMA journal_mode = {mode}; CREATE TABLE customers AS SELECT 0 AS visits"
        )
    return folder


@DBOS.step()
def update(folder):
    CONNECTIONS[folder].execute(UPDATE)


@DBOS.step()
def write(folder, number):
    Path(folder, "log.txt").write_text(str(number))


@DBOS.step()
def move(folder, number):
    Path(folder, f"{number}.pdf").rename(Path(folder, f"{number + 1}.pdf"))


@DBOS.workflow()
def three_steps(folder, number):
    update(folder)
    write(folder, number)
    move(folder, number)


def planner(folder):
    workspace, numbers = Workspace(folder, "app.db"), itertools.count()

    def apply():
        n = next(numbers)
        plan = Plan(os.urandom(8).hex()).sql(UPDATE).write("log.txt", str(n)).move(f"{n}.pdf", f"{n + 1}.pdf")
        assert workspace.apply(plan).status == "done"

    return apply


def workflow(folder, mode):
    system = folder / "dbos.db"
    with closing(sqlite3.connect(system)) as connection:
        connection.execute(f"PRAGMA journal_mode = {mode}")
    DBOS(
        config={
            "name": "peer",
            "system_database_url": f"sqlite:///{system}",
            "enable_otlp": False,
            "log_level": "ERROR",
        }
    )
    DBOS.launch()
    with closing(sqlite3.connect(system)) as connection:
        assert connection.execute("PRAGMA journal_mode").fetchone() == (mode,)
    CONNECTIONS[str(folder)] = sqlite3.connect(
        folder / "app.db", isolation_level=None, check_same_thread=False
    )
    numbers = itertools.count()
    return lambda: three_steps(str(folder), next(numbers))


def medians(*actions):
    """Milliseconds for each action, taken in turns."""
    times = [[] for _ in actions]
    for _ in range(ROUNDS):
        for action, taken in zip(actions, times, strict=True):
            started = time.perf_counter()
            action()
            taken.append((time.perf_counter() - started) * 1000)
    return [median(each) for each in times]


def main():
    for mode in ("wal", "delete"):
        with tempfile.TemporaryDirectory() as parent:
            old = planner(new_folder(parent, mode))
            ours, theirs = medians(old, workflow(new_folder(parent, mode), mode))
            DBOS.destroy()
            print(f"{mode}: plan {ours:.2f} ms, DBOS {theirs:.2f} ms: {theirs / ours:.2f}× faster")
            for _ in range(HISTORY - ROUNDS):
                old()
            late, early = medians(old, planner(new_folder(parent, mode)))
            print(
                f"{mode}: after {HISTORY:,} plans {late:.2f} ms, in a new workspace {early:.2f} ms: {late / early:.2f}×"
            )


if __name__ == "__main__":
    main()
