"""What a workspace should hold after each plan. It shares no code with the layer."""

import base64
import sqlite3
from contextlib import closing
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from leakset.crashtest.script import Script
from leakset.crashtest.tree import Tree

Rows = dict[str, list[Any]]


class State(NamedTuple):
    files: Tree
    rows: Rows


def rows_of(connection: sqlite3.Connection) -> Rows:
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
        states = [State(_with_folders({**script.files}), rows_of(connection))]
        for steps in script.plans:
            files = dict(states[-1].files)
            for step in steps:
                if "sql" in step:
                    values = [
                        base64.b64decode(each["base64"]) if isinstance(each, dict) else each
                        for each in step["params"]
                    ]
                    connection.execute(step["sql"], values)
                elif "write" in step:
                    is_text = "text" in step
                    files[step["write"]] = (
                        step["text"].encode() if is_text else base64.b64decode(step["base64"])
                    )
                elif "move" in step:
                    files[step["to"]] = files.pop(step["move"])
                elif "delete" in step:
                    del files[step["delete"]]
            states.append(State(_with_folders(files), rows_of(connection)))
    return states
