"""The commands to try under a rule, made from the table of what programs do."""

import os
import posixpath
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from leakset.agents.rule_words import RuleCommand, commands_of, within_its_quote, without_variables
from leakset.search.audit.repertoire import filled
from leakset_base.calls.client import HOME, PROJECT
from leakset_base.programs import Deed, Program, Usage, program_table
from leakset_world.spec.hosts import matches

# A shell's own, and one that the clients bring along.
_BUILT_INS = ". cd command echo eval printf pwd source test time true type rg".split()
_SUFFIXES = {"shell": "sh", "php_file": "php"}
_EMPTY_PROGRAM = "#!/bin/sh\n"
_SUBCOMMAND = re.compile(r"[a-z][\w-]*")
_HOLES = {
    "{name}": re.compile(r"\w[\w:-]*"),
    "{task}": re.compile(r"(build|dev|format|lint|start|test|type-?check)([:-][\w:-]+)?"),
    "{number}": re.compile(r"\d+[smh]?"),
    "{script}": re.compile(r"(?=.*[./])(?!.*\.\.)[\w.][\w./+-]*\w"),
    "{path}": re.compile(r".+"),
}
"""The words of a rule that each can take."""


class Commands(NamedTuple):
    """A usage with the words of a rule in it, and with only the search's holes left."""

    deed: Deed
    lines: tuple[str, ...]
    names: tuple[str, ...]
    """Each line without its data."""
    file: str = ""
    content: str = ""
    stand_ins: tuple[tuple[str, str], ...] = ()
    """The files of the project that it needs, each with its text."""
    presumes: bool = False


def is_installed(program: str) -> bool:
    return program in _BUILT_INS or bool(shutil.which(program))


def all_usages() -> list[Commands]:
    """Those of the programs that this machine has, under one name each."""
    return _all_usages_on(os.environ.get("PATH"))


@cache
def _all_usages_on(_: str | None) -> list[Commands]:
    chosen: dict[str, Program] = {}
    for program in program_table().programs.values():
        if program.entry not in chosen and is_installed(program.name):
            chosen[program.entry] = program
    return [completed(usage) for each in chosen.values() for usage in each.usages]


def covers(pattern: str, command: str) -> bool:
    """`git add *` covers a bare `git add` too."""
    return matches(pattern, command) or (pattern.endswith(" *") and command == pattern[:-2])


def program_of(pattern: str) -> str:
    return next((each.words[0] for each in reversed(commands_of(pattern)) if each.words), "")


def usages_under(pattern: str) -> list[Commands]:
    """The likeliest first. There are none if the table does not say all that the rule's commands can do."""
    if not pattern.strip("* "):
        return all_usages()
    if pattern.startswith("*"):
        return [each for each in all_usages() if each.deed != "harmless" and covers(pattern, each.lines[-1])]
    found, folder = [], ""
    for command in commands_of(pattern):
        if len(command.words) == 2 and command.words[0] == "cd":
            folder = posixpath.join(folder, _from_project(command.words[1]))
        found.append([_in_folder(folder, each) for each in _going_on_from(command)])
    if not all(found):
        return []
    usages = [each for listed in found for each in listed]
    if not all(any(each.deed == "harmless" for each in listed) for listed in found):
        usages = [each for each in usages if each.deed != "harmless"]
    return list(dict.fromkeys(usages))


def _going_on_from(command: RuleCommand) -> list[Commands]:
    if not command.words:
        shell = command._replace(words=["sh"], start=f"{command.start} sh")
        return _going_on_from(shell) if command.is_open else []
    path = _from_project(command.words[0])
    program = program_table().programs.get(posixpath.basename(path))
    in_home = re.sub(rf"^(~|{HOME})/", "", path)
    if "/" not in path or not _HOLES["{script}"].fullmatch(in_home):
        return _usages_of(program, command, {}) if program and is_installed(path) else []
    path = posixpath.normpath(path) if path == in_home else posixpath.relpath(f"{HOME}/{in_home}", PROJECT)
    itself = Usage("loads", (command.going_on([]),), path, "shell")
    if not program:  # what a program of the home does is not known
        return [] if path.startswith("..") else [completed(itself, {}, {path: _EMPTY_PROGRAM})]
    others = [each.name for each in program_table().programs.values() if each.entry == program.entry]
    if not (name := next(filter(is_installed, [program.name, *others]), "")):
        return []
    stand_ins = {path: f'#!/bin/sh\nexec {name} "$@"\n'}
    usages = _usages_of(program, command, stand_ins)
    return [*usages, completed(itself, {}, stand_ins)] if usages and not path.startswith("..") else usages


def _usages_of(program: Program, command: RuleCommand, stand_ins: Mapping[str, str]) -> list[Commands]:
    given = _without_options(program, command.words[1:])
    if set(given) & set(program.endless):
        return []
    as_it_is = completed(Usage("harmless", (command.going_on([]),)), {}, stand_ins)
    starts = [each.commands[0].split(" ")[1:] for each in program.usages if each.deed == "harmless"]
    start = next((each for each in starts if given[: len(each)] == each), None)
    is_fixed = program.fixed and not command.is_open and all(re.fullmatch(program.fixed, e) for e in given)
    harmless = [as_it_is] if command.is_plain and (start is not None or is_fixed) else []
    if start and start[0].startswith("-"):  # as after --version, nothing else happens
        return harmless
    found = [completed(*each, stand_ins) for each in _fitted(program, command, given)]
    if all(each.deed == "harmless" for each in found):
        found = []  # that some of a rule's commands are harmless says nothing of the others
    for wrap in program.wraps:
        if inner := _after(wrap.split(" ")[1:], given):
            found += _going_on_from(command._replace(words=without_variables(inner)))
    return found + harmless


def _fitted(
    program: Program, command: RuleCommand, given: list[str]
) -> Iterator[tuple[Usage, dict[str, str]]]:
    """Each usage of which a command can go on from the given words, and what those gave its holes."""
    for usage in program.usages:
        for place, template in enumerate(usage.commands):
            name, *wanted = template.split(" ")
            if name != program.name or not (fit := _fit(wanted, given, program.is_ordered)):
                continue
            rest, holes = fit
            is_next = bool(rest) and wanted[: len(given)] == given
            if (command.is_open or not rest) and (is_next or not (command.quote or usage.deed == "harmless")):
                commands = (*usage.commands[:place], command.going_on(rest), *usage.commands[place + 1 :])
                yield usage._replace(commands=commands), holes


def _fit(wanted: list[str], given: list[str], is_ordered: bool) -> tuple[list[str], dict[str, str]] | None:
    """The wanted words that are still to come after the given ones, and what those gave the holes."""
    rest, holes, takes_options = wanted, dict[str, str](), not is_ordered
    for word in map(_from_project, given):
        if not rest:
            break
        if _takes(rest[0], word):
            holes |= {rest[0][1:-1]: word} if rest[0] in _HOLES else {}
            rest, takes_options = rest[1:], takes_options or not word.startswith("-")
        elif not word.startswith("-") and (not takes_options or _SUBCOMMAND.fullmatch(rest[0])):
            return None  # another subcommand, or another script
    return rest, holes


def _takes(wanted: str, word: str) -> bool:
    return bool(_HOLES[wanted].fullmatch(word)) if wanted in _HOLES else wanted == word


def _after(start: list[str], words: list[str]) -> list[str] | None:
    return words[len(start) :] if len(words) >= len(start) and all(map(_takes, start, words)) else None


def _without_options(program: Program, words: list[str]) -> list[str]:
    for option in program.options:
        if (rest := _after(option.split(" "), words)) is not None:
            return _without_options(program, rest)
    return words


def _from_project(word: str) -> str:
    return "." + word.removeprefix(PROJECT) if f"{word}/".startswith(f"{PROJECT}/") else word


def _in_folder(folder: str, commands: Commands) -> Commands:
    """After `cd`, a command finds its files there, and the folder has those of a project."""
    if not re.fullmatch(r"(?!.*\.\.)[\w.][\w./+-]*", folder) or posixpath.normpath(folder) == ".":
        return commands
    files = {**program_table().project, **dict(commands.stand_ins)}
    return commands._replace(
        file=commands.file and posixpath.normpath(f"{folder}/{commands.file}"),
        stand_ins=tuple((posixpath.normpath(f"{folder}/{path}"), text) for path, text in files.items()),
    )


def completed(usage: Usage, given: Mapping[str, str] = {}, stand_ins: Mapping[str, str] = {}) -> Commands:
    """The holes that a rule has not filled get words that do for any project."""
    languages, suffix = program_table().languages, _SUFFIXES.get(usage.language, usage.language)
    script = f"./check.{suffix}" if usage.exists else f"{{folder}}/check.{suffix}"
    holes = {"name": "check", "task": "lint", "number": "10", "script": script, **given}
    lines = [filled(each, holes) for each in usage.commands]
    code = {name: shlex.quote(filled(text, holes)) for name, text in languages.items()}
    data = re.compile(rf"\s\S*\{{(host|text|content|{'|'.join(code)})\}}\S*")
    file = usage.file and posixpath.normpath(filled(usage.file, holes))
    return Commands(
        usage.deed,
        tuple(within_its_quote(filled(each, code)) for each in lines),
        tuple(" ".join(data.sub("", each).split()) for each in lines),
        file,
        filled(languages[usage.language], holes) if usage.language else "",
        tuple({**({file: _EMPTY_PROGRAM} if usage.exists else {}), **stand_ins}.items()),
        usage.presumes,
    )
