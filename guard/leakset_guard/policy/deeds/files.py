"""The files that the words of one command name, and what it does to each."""

import os
from itertools import pairwise, takewhile

from leakset_guard.policy.deeds.record import (
    BELOW,
    CONTROLS,
    NAMES,
    READS,
    REPLACES,
    WRITES,
    Copy,
    Deeds,
    Read,
    Sweep,
)
from leakset_guard.policy.deeds.scene import Scene, paths_from, without_scheme
from leakset_guard.policy.deeds.shell import Command
from leakset_guard.policy.deeds.synopsis import Invocation
from leakset_guard.policy.patterns import UNKNOWN

_TOUCHING = {"name": READS, "write": WRITES, "remove": REPLACES, "change": NAMES, "folder": NAMES}
_BETWEEN_NAMES = str.maketrans(dict.fromkeys("=@<,;:", " "))
_FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")


class FileDeeds:
    def __init__(self, scene: Scene, deeds: Deeds) -> None:
        self._scene, self._deeds = scene, deeds
        self._listed: dict[Command, list[tuple[str, list[str] | None]]] = {}
        """The paths that a command prints. A folder with globs stands for such files below it."""

    def folders_of(self, used: Invocation, folders: list[str]) -> list[str]:
        return [path for each in used.of("folder") for path in paths_from(folders, each)] + folders * (
            not used.of("folder") or "bundled" in used.traits
        )

    def _paths(self, word: str, command: Command, folders: list[str]) -> list[tuple[str, list[str] | None]]:
        """A name that is not known may be any that an earlier command has printed."""
        paths: list[tuple[str, list[str] | None]] = [(e, None) for e in self._scene.expanded(folders, word)]
        if word.endswith(UNKNOWN):
            for source in command.upstream():
                paths += self._listed.get(source, [])
                printed = [source.printed or "", *source.given]
                words = [each for text in printed for each in text.split() if UNKNOWN not in each]
                paths += [(path, None) for each in words for path in self._scene.expanded(folders, each)]
        return paths

    def touch(self, how: int, words: list[str], command: Command, folders: list[str]) -> None:
        for word in words:
            for path, names in self._paths(word, command, folders):
                below = [path + BELOW + each for each in names or "*"] if how > NAMES else []
                self._deeds.touch(
                    how if names is None else min(how, WRITES), [path] if names is None else below
                )

    def read(
        self,
        words: list[str],
        command: Command,
        folders: list[str],
        sweep: Sweep | None = None,
        patterns: list[str] | None = None,
    ) -> bool:
        """Says whether the name of one is not known."""
        for word in words:
            for path, names in self._paths(word, command, folders):
                self._deeds.touch(READS, [path])
                self._deeds.reads.append(Read(path, sweep if names is None else Sweep(names, patterns or ())))
        return any(UNKNOWN in each.rpartition("/")[2].rpartition(".")[2] for each in words)

    def note(self, used: Invocation, words: list[str], command: Command, folders: list[str]) -> bool:
        """Says whether it reads a file whose name is not known."""
        for role, word in used.values:
            if role in _TOUCHING:
                self.touch(_TOUCHING[role], [word], command, folders)
        traits = used.traits
        if "leakset" in traits or (used.of("any") and "leakset" in " ".join(words)):
            from leakset_guard.policy.deeds.code import controls

            self._deeds.touch(WRITES, [CONTROLS] * controls(words))
        if "lists" in traits:
            named = [path for each in used.of("name") for path in self._scene.expanded(folders, each)]
            self._listed[command] = [(each, None) for each in named]
            self._listed[command] += [(each, []) for each in named or folders] * ("hidden" in traits)
        if traits & {"restores", "untracked"}:
            starts = [each for each in used.of("change") if each != "."] or ["."] * ("untracked" in traits)
            self._deeds.touch(WRITES, [f"{path}{BELOW}*" for e in starts for path in paths_from(folders, e)])
        patterns = [] if "inverted" in traits or used.of("patterns") else used.of("pattern")
        sweep = _sweep_of(used, patterns) if "recursive" in traits else None
        self._note_any(used, command, folders, sweep)
        self._copy(used, command, folders, sweep)
        read = used.of("read")
        if "edits" in traits:
            self.touch(WRITES, read, command, folders)
        if sweep and not (read or used.of("any", "source")) and not (command.sources and "visible" in traits):
            read = ["."]
        read += [each.partition(":")[2] for each in read if ":" in each]
        read += [name for each in used.of("data") if (name := _file_in(each))]
        is_unsure = self.read(read, command, folders, sweep, patterns)
        return self.read(used.of("patterns"), command, folders) or is_unsure

    def _note_any(self, used: Invocation, command: Command, folders: list[str], sweep: Sweep | None) -> None:
        """The words that may name a file which it reads or changes, also as in `key=@file`."""
        for role, word in used.values:
            if role not in ("any", "prose", "script", "archive") or (role == "prose" and " " in word):
                continue
            parts = [] if "://" in word or " " in word else word.translate(_BETWEEN_NAMES).split()
            names = [each for each in dict.fromkeys([without_scheme(word), *parts]) if "://" not in each]
            self.touch(NAMES, names, command, folders)
            files = [each for each in names if " " not in each or each.startswith(("/", "~", "./"))]
            self.read(files, command, folders, sweep if role == "any" else None)

    def _copy(self, used: Invocation, command: Command, folders: list[str], sweep: Sweep | None) -> None:
        sources, traits = used.of("source"), used.traits
        if not sources:
            return
        targets = used.of("target") or ([sources.pop()] if len(sources) > 1 else ["."])
        self.touch(
            REPLACES if "moves" in traits else NAMES if "links" in traits else READS,
            sources,
            command,
            folders,
        )
        start = len(self._deeds.reads)
        self.read(sources, command, folders, sweep)
        reads = self._deeds.reads[start:]
        for target in [path for each in targets for path in self._scene.expanded(folders, each)]:
            is_into = "exact" not in traits and (target.endswith("/") or os.path.isdir(target))
            for read in reads:
                name = os.path.basename(read.name if "contents" in traits else read.name.rstrip("/"))
                path = os.path.join(target, name) if is_into else target
                self._deeds.touch(REPLACES, [path])
                if not (os.path.isdir(read.name) and "*" in name):
                    self._deeds.copies.append(Copy(path, [read], is_tree=True))

    def found_by(self, words: list[str], command: Command, folders: list[str]) -> list[list[str]]:
        """For `find`. Gives the commands that it runs on what it finds."""
        rest = [each for each in words[1:] if each not in ("-H", "-L", "-P")]
        starts = list(takewhile(lambda each: each[:1] not in "-(!", rest)) or ["."]
        names = [word for before, word in pairwise(rest) if before in ("-name", "-iname")]
        negated = [at for at, each in enumerate(rest) if each in ("!", "-not")]
        is_narrow = not any(rest[at + 1 : at + 2] != ["-path"] for at in negated) and "-prune" not in rest
        is_narrow &= len(names) > sum(each in ("-o", "-or", ",") for each in rest)
        paths = [path for each in starts for path in self._scene.expanded(folders, each)]
        self._listed[command] = [(each, names if is_narrow else []) for each in paths]
        self._listed[command] += [(each, None) for each in paths if not os.path.isdir(each)]
        self._deeds.touch(READS, paths)
        inners = [["rm", UNKNOWN]] * ("-delete" in rest)
        for at, word in enumerate(rest):
            if word in _FIND_RUNS:
                inner = takewhile(lambda each: each not in (";", "+"), rest[at + 1 :])
                inners.append([each.replace("{}", UNKNOWN) for each in inner])
            elif word.startswith(("-fprint", "-fls", "-files0-from")):
                inners.append(["cat" if word == "-files0-from" else "tee", *rest[at + 1 : at + 2]])
        return inners


def _sweep_of(used: Invocation, patterns: list[str]) -> Sweep:
    names, traits = [each for each in used.of("glob") if not each.startswith("!")], used.traits
    skips = {"hidden"} if "visible" in traits and not ("hidden" in traits or names) else set()
    skips |= {"ignored"} if "unignored" in traits and "ignored" not in traits else set()
    skips -= {"ignored"} if names and "visible" in traits else set()
    skips |= {"committed"} if "new" in traits and "ignored" not in traits else set()
    return Sweep(names, patterns, skips, is_wide=not skips)


def _file_in(data: str) -> str:
    """As in `@file`, `name@file`, `name=@file;type=text` or `name=<file`."""
    name, is_set, value = data.partition("=")
    if "@" in name:
        return "" if " " in name.partition("@")[0] or name.startswith("{") else data.partition("@")[2]
    return value[1:].partition(";")[0].strip('"') if is_set and value[:1] in ("@", "<") else ""
