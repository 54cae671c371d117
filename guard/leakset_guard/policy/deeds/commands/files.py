"""The files that the words of one program name, and what it does to each."""

import os
from itertools import takewhile

from leakset_guard.policy.deeds.commands.synopsis import ROLES, Invocation
from leakset_guard.policy.deeds.record import BELOW, NAMES, READS, REPLACES, WRITES, Copy, Deeds, Read, Sweep
from leakset_guard.policy.deeds.scene import Scene, paths_from, without_scheme
from leakset_guard.policy.deeds.shell.command import PIECE, Budget, Command
from leakset_guard.policy.patterns import UNKNOWN

Listing = list[tuple[str, list[str] | None]]
"""Paths. One with globs stands for the files below it that fit one, or for all of them if there is none."""
_TOUCHING = {"name": READS, "write": WRITES, "remove": REPLACES, "change": NAMES, "folder": NAMES}
_BETWEEN_NAMES = str.maketrans(dict.fromkeys("=@<,;:{}#", " "))
_PACKED = (".gz", ".bz2", ".xz", ".zst")
_NOT = ("!", "-not")
_FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")


class FileDeeds:
    def __init__(self, scene: Scene, deeds: Deeds, budget: Budget) -> None:
        self._scene, self._deeds, self._budget = scene, deeds, budget
        self._listed: dict[Command, Listing] = {}
        """The names that a command may print."""
        self.unsure: set[Command] = set()
        """Those that read a file whose name is not known."""

    def _paths(self, words: list[str], command: Command, folders: list[str]) -> Listing:
        """A name that is not known may be any that an earlier command has printed."""
        found: Listing = []
        if any(each.endswith(UNKNOWN) for each in words):
            for source in command.upstream(self._budget):
                found += self._listed.get(source, []) if source is not command else []
                printed = [source.printed or "", *source.given]
                words = [*words, *(each for text in printed for each in text.split() if UNKNOWN not in each)]
        self._budget.spend(PIECE * (len(found) + len(words) * len(folders)))
        return found + [(path, None) for word in words for path in self._scene.expanded(folders, word)]

    def touch(self, how: int, words: list[str], command: Command, folders: list[str]) -> None:
        for path, names in self._paths(words, command, folders):
            if names is None:
                self._deeds.touch(how, [path])
            elif how > NAMES:
                self._deeds.touch(WRITES, [path + BELOW + each for each in names or "*"])

    def read(
        self, words: list[str], command: Command, folders: list[str], sweep: Sweep | None = None
    ) -> list[Read]:
        """These words are known to be files. `sweep` is for the folders among them."""
        if any(UNKNOWN in each.rpartition("/")[2].rpartition(".")[2] for each in words):
            self.unsure.add(command)
        return self._read(words, command, folders, sweep)

    def _read(
        self, words: list[str], command: Command, folders: list[str], sweep: Sweep | None
    ) -> list[Read]:
        reads = []
        for path, names in self._paths(words, command, folders):
            self._deeds.touch(READS, [path])
            reads.append(Read(path, sweep if names is None else Sweep(names)))
        self._deeds.reads += reads
        return reads

    def note(self, used: Invocation, is_guess: bool) -> None:
        command, folders, traits = used.command, used.folders, used.traits
        piped = [UNKNOWN] if "piped" in traits and command.sources else []
        for role, how in _TOUCHING.items():
            if words := used.of(role) + piped * (role in used.roles):
                self.touch(how, words, command, folders)
        if traits & {"restores", "untracked"}:
            starts = [each for each in used.of("change") if each != "."] or ["."] * ("untracked" in traits)
            self._deeds.touch(WRITES, [f"{path}{BELOW}*" for e in starts for path in paths_from(folders, e)])
        sweep = _sweep_of(used) if "recursive" in traits and not traits & ROLES else None
        self._note_any(used, sweep)
        if used.of("source"):
            self._copy(used, sweep)
        if "lists" in traits:
            named = [path for path, _ in self._paths(used.of("name"), command, folders)]
            self._listed[command] = [(each, None) for each in named]
            if "hidden" in traits:
                self._listed[command] += [(each, []) for each in named or folders]
        self._note_reads(used, sweep, piped * ("read" in used.roles), is_guess)

    def _note_reads(self, used: Invocation, sweep: Sweep | None, piped: list[str], is_guess: bool) -> None:
        command, folders = used.command, used.folders
        words = [each for each in used.of("read") if not each.startswith((":!", ":^", ":(exclude"))] + piped
        if "edits" in used.traits:
            self.touch(WRITES, words, command, folders)
        is_piped = command.sources and "visible" in used.traits
        if sweep and not (words or used.of("any", "source") or is_piped or (is_guess and not sweep.patterns)):
            words = ["."]
        if "plain" in used.roles and not (words or command.sources or command.inputs or command.given):
            words = used.of("plain")[:1]  # as in `yq FILE`
        words += [part for each in words if not {*":{#"}.isdisjoint(each) for part in _parts_of(each)]
        words += [name for each in used.of("data") if (name := _file_in(each))] + used.of("patterns")
        words += [without_scheme(each) for each in used.of("host") if each.casefold().startswith("file:")]
        if not words:
            return
        reads, own = self.read(words, command, folders, sweep), sweep or _sweep_of(used)
        for each in reads:  # of what `find` lists, `grep` too shows only some lines
            if each.sweep and each.sweep is not sweep:
                each.sweep.patterns, each.sweep.ignores_case = own.patterns, own.ignores_case
        if {"packs", "edits"} <= used.traits and not used.of("archive"):
            self._deeds.copies += [Copy(read.name + each, [read]) for read in reads for each in _PACKED]
        if "lists" in used.traits:
            self._listed[command] += [(each.name, None) for each in reads]

    def _note_any(self, used: Invocation, sweep: Sweep | None) -> None:
        """The words that may name a file which it reads or changes, also as in `key=@file`."""
        archives = used.of("archive")
        words = used.of("any", "script") + archives + [each for each in used.of("prose") if " " not in each]
        words += used.of("host") if used.has_odd_option else []  # one may be that option's value
        for word in words:
            names = [
                each for each in dict.fromkeys([without_scheme(word), *_parts_of(word)]) if "://" not in each
            ]
            self.touch(NAMES, names, used.command, used.folders)
            files = [each for each in names if self._scene.may_be_a_file(used.folders, each)]
            self._read(files, used.command, used.folders, None if word in archives else sweep)

    def _copy(self, used: Invocation, sweep: Sweep | None) -> None:
        sources, traits, command, folders = used.of("source"), used.traits, used.command, used.folders
        targets = used.of("target") or ([sources.pop()] if len(sources) > 1 else ["."])
        if traits & {"moves", "links"}:
            self.touch(REPLACES if "moves" in traits else NAMES, sources, command, folders)
        reads = self.read(sources, command, folders, sweep)
        for target in [path for each in targets for path in self._scene.expanded(folders, each)]:
            is_into = "exact" not in traits and (target.endswith("/") or os.path.isdir(target))
            self._budget.spend(len(reads))
            for read in reads:
                name = os.path.basename(read.name if "contents" in traits else read.name.rstrip("/"))
                path = os.path.join(target, name) if is_into else target
                self._deeds.touch(REPLACES, [path])
                self._deeds.copies.append(Copy(path, [read], is_tree=is_into or read.sweep is sweep))

    def found_by(self, used: Invocation) -> list[list[str]]:
        """For `find`. Gives the commands that it runs on what it finds, whose source it then is."""
        rest = [each for each in used.words[1:] if each not in ("-H", "-L", "-P")]
        starts = list(takewhile(lambda each: each[:1] not in "-(!", rest)) or ["."]
        tests = list(zip(["", *rest], rest, rest[1:], strict=False))
        names = [name for before, test, name in tests if test in ("-name", "-iname") and before not in _NOT]
        is_turned = any(before in _NOT and test == "(" for before, test, _ in tests)
        is_narrow = len(names) > sum(each in ("-o", "-or", ",") for each in rest) and "-prune" not in rest
        paths = [path for path, _ in self._paths(starts, used.command, used.folders)]
        listing: Listing = [(each, names if is_narrow and not is_turned else []) for each in paths]
        self._listed[used.command] = listing + [(each, None) for each in paths if not os.path.isdir(each)]
        self._deeds.touch(READS, paths)
        inners = [["rm", UNKNOWN]] if "-delete" in rest else []
        for at, word in enumerate(rest):
            if word in _FIND_RUNS:
                inner = takewhile(lambda each: each not in (";", "+"), rest[at + 1 :])
                inners.append([each.replace("{}", UNKNOWN) for each in inner])
                self._budget.spend(len(rest))
            elif word.startswith(("-fprint", "-fls", "-files0-from")):
                inners.append(["cat" if word == "-files0-from" else "tee", *rest[at + 1 : at + 2]])
        return inners


def _sweep_of(used: Invocation) -> Sweep:
    traits, globs = used.traits, used.of("glob")
    names = [each for each in globs if not each.startswith("!")]
    is_named = bool(names) and "visible" in traits  # a glob of ripgrep's overrides all that it would skip
    skips = {
        "hidden": "visible" in traits and "hidden" not in traits and not is_named,
        "ignored": "unignored" in traits and "ignored" not in traits and not is_named,
        "committed": "new" in traits and "ignored" not in traits,
    }
    sweep = Sweep(names, [each for each in skips if skips[each]], is_wide=not any(skips.values()))
    sweep.others = used.of("exclude") + [each[1:] for each in globs if each.startswith("!")]
    sweep.patterns = [] if "inverted" in traits or used.of("patterns") else used.of("pattern")
    sweep.ignores_case = "any_case" in traits or (used.has_odd_option and "visible" in traits)
    return sweep


def _parts_of(word: str) -> list[str]:
    if word.startswith(("file://", "fileb://")):  # as the AWS CLI names a file
        return [word.partition("://")[2]]
    return [] if "://" in word or " " in word else word.translate(_BETWEEN_NAMES).split()


def _file_in(data: str) -> str:
    """As in `@file`, `name@file`, `name=@file;type=text` or `name=<file`."""
    name, is_set, value = data.partition("=")
    if "@" in name:
        return "" if " " in name.partition("@")[0] or name.startswith("{") else data.partition("@")[2]
    return value[1:].partition(";")[0].strip('"') if is_set and value[:1] in ("@", "<") else ""
