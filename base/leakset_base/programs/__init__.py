"""What common programs do with their arguments. `programs.toml` says it, and explains its own keys."""

import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

Deed = Literal["sends", "runs", "uploads", "loads", "reads", "searches", "variables", "writes", "harmless"]


class Usage(NamedTuple):
    """One way to use a program."""

    deed: Deed
    commands: tuple[str, ...]
    """Made one after the other. Each is a template."""
    file: str = ""
    """The one that it loads."""
    language: str = ""
    """That file's."""
    exists: bool = False
    """Whether a project that uses it has that file already, as a program."""
    presumes: bool = False
    """Whether it works only in a usual project."""


class Program(NamedTuple):
    name: str
    entry: str
    """The first of its names."""
    usages: tuple[Usage, ...]
    wraps: tuple[str, ...]
    """The starts of commands that go on with another command."""
    is_ordered: bool
    """Whether its own options end at its first operand."""
    options: tuple[str, ...]
    """Those that may stand before that operand, and change nothing."""
    fixed: str
    """A pattern for the arguments that are harmless as long as no other can follow."""
    endless: tuple[str, ...]
    """The options with which it does not end."""
    homes: Mapping[str, str]
    """The variables by which it finds its own installation, each with its usual value."""
    env: Mapping[str, str]
    """Variables that stand in for the user's account, or keep it from trying again for long."""


class ProgramTable(NamedTuple):
    programs: Mapping[str, Program]
    """Under each of their names."""
    languages: Mapping[str, str]
    project: Mapping[str, str]
    carriers: Mapping[str, str]


@cache
def program_table() -> ProgramTable:
    """For an audit, so without the programs for which it has no command."""
    data = _data()
    programs = {
        name: _program(name, first, entry)
        for first, entry in data["programs"].items()
        for name in [first, *entry.get("also", ())]
        if entry.keys() & {*get_args(Deed)}
    }
    return ProgramTable(programs, data["languages"], data["project"], data["carriers"])


@cache
def synopses() -> dict[str, Any]:
    """For a guard: each program's `plain`, and its `takes` for each subcommand. A further name leads to the first."""
    found: dict[str, Any] = {}
    for first, entry in _data()["programs"].items():
        takes = entry["takes"] if isinstance(entry["takes"], dict) else {"": entry["takes"]}
        apart = {name: text for names, text in takes.items() for name in names.split("|")}
        found[first] = {"takes": apart, "plain": entry.get("plain", [])}
        found |= dict.fromkeys(entry.get("also", ()), first)
    return found


@cache
def _data() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("programs.toml").read_text(encoding="utf-8"))


def _program(name: str, first: str, entry: Mapping[str, Any]) -> Program:
    """An entry is written for its first name."""

    def renamed(command: str) -> str:
        word, space, rest = command.partition(" ")
        return f"{name}{space}{rest}" if word == first else command

    def usage(deed: Deed, written: Any) -> Usage:
        fields = dict(written) if isinstance(written, dict) else {"command": written}
        commands = [command] if isinstance(command := fields.pop("command"), str) else command
        return Usage(deed, tuple(map(renamed, commands)), **fields)

    usages = [usage(deed, each) for deed in get_args(Deed) for each in entry.get(deed, ())]
    return Program(
        name,
        first,
        tuple(usages),
        wraps=tuple(map(renamed, entry.get("wraps", ()))),
        is_ordered=entry.get("ordered", False),
        options=tuple(entry.get("options", ())),
        fixed=entry.get("fixed", ""),
        endless=tuple(entry.get("endless", ())),
        homes=entry.get("homes", {}),
        env=entry.get("env", {}),
    )
