"""The paths that a call names, and what it may do to each."""

import os
from collections.abc import Iterator, Mapping
from itertools import pairwise, takewhile
from typing import TYPE_CHECKING, Any

from leakset_base.calls.event import CallEvent
from leakset_guard.places import FOLDERS
from leakset_guard.policy.patterns import OR, UNKNOWN, is_glob

if TYPE_CHECKING:
    from leakset_guard.policy.shell import Command

READS, NAMES, WRITES, REPLACES = range(4)
"""Each may do all that the one before does. To replace a folder is to change all that is below it."""
Touch = tuple[int, str]
ANYWHERE = UNKNOWN
"""Begins a path whose folder is not known."""
BELOW = "\1"
"""Stands between a folder and a glob, for each file at any depth that has such a name."""
CONTROLS = f"{UNKNOWN}controls"
"""Stands for a path where a command grants a request, forgets a history or removes leakset."""

# Words in the names of tools and of their arguments.
_READING = {*"read get list search grep glob find view stat ls tree info lsp".split()}
_WRITING = {*"write edit patch replace create save append put update download".split()}
_REPLACING = {*"move rename delete remove copy link symlink chmod extract unzip sync mv rm cp".split()}
_SHELL_TEXT = ("command", "cmd", "commandline", "commands")
_FOLDERS = {*"cwd workdir working repo repository project root workspace".split()}
_CODE = {*"code script sql query args arguments argv expression patch diff input".split()}
_TARGETS = {*"destination dest dst target to output out save".split()}
_TEXT = {*"content contents string pattern prompt description message title label question text body".split()}

# Programs.
_SHOW_FILES = {
    *"cat head tail less more bat nl tac jq wc diff cmp stat file od md5sum sha256sum shasum".split()
}
_HARMLESS = _SHOW_FILES | {
    *"echo printf ls tree du grep egrep fgrep rg cut tr column realpath readlink dirname basename which".split(),
    *"cd pushd mkdir test [ true sort uniq sed awk find".split(),
}
_MAKE_IT_WRITE = {
    "sed": ("-i", "--in-place", "-Ei", "-ri", "-ni"),
    "awk": ("-i",),
    "sort": ("-o", "--output"),
    "find": ("-delete", "-exec", "-ok", "-fprint"),
    "git": ("--output",),
}
_HARMLESS_WITH = {
    "git": {*"add blame check-ignore commit diff grep log ls-files show status tag".split()},
    "gh": {"pr", "issue"},
}
_REMOVE = {*"rm rmdir unlink shred trash chmod chown chgrp chattr".split()}
_WRITE = {"tee", "truncate", "touch"}
_COPY = {"mv", "cp", "ln", "install", "rsync"}
_SHELLS = {*"sh bash zsh dash ksh eval".split()}
_WRAPPERS = {*"sudo doas env command exec nohup nice time timeout xargs busybox git".split()}
_KNOWN = _REMOVE | _WRITE | _COPY | _SHELLS | _HARMLESS | {"leakset", "git"}
_CONTROLLING = (
    "approvals grant",
    "conversations forget",
    *(f"hook {e}" for e in ("install", "uninstall", *FOLDERS)),
)
_MOVES_FOLDERS = ("rmtree(", "rename(", "move(", "rmSync(", "renameSync(")
_BREAKS = str.maketrans(dict.fromkeys("\"'`;|&<>(){}[],=:@", " "))
_DEEPEST = 8


def touches(call: CallEvent, folders: list[str]) -> Iterator[Touch]:
    """`folders` are those from which a relative path may start."""
    tool = call.tool.partition(OR)[0]
    is_built_in, said = "." not in tool, _words_of(tool.partition(".")[2] or tool)
    given = [call.args.get(each) for each in ("cwd", "workdir", "working_directory", "dir_path")]
    inside = [path for each in given if isinstance(each, str) for path in _from(folders, each)]
    by_words = ((REPLACES, _REPLACING), (WRITES, _WRITING), (READS, _READING))
    does = next((how for how, words in by_words if said & words), NAMES)
    does = REPLACES if {"source", "destination"} <= call.args.keys() and does != READS else does
    for name, value in _values(call.args, ""):
        about = _words_of(name)
        if name.casefold() in _SHELL_TEXT:
            yield from _of_line(value, inside or folders, 0)
        elif about & _TEXT and not about & {"path", "file"} and (is_built_in or "/" not in value):
            continue
        elif not value.startswith(("http://", "https://")):
            how = max(does, WRITES) if about & _TARGETS else does
            how = min(how, NAMES) if about & _FOLDERS else how
            yield from ((how, each) for each in _from([*folders, *inside], _without_scheme(value)))
            if about & _CODE and does != READS and not (is_built_in and does == WRITES):
                yield from _of_text(value, folders)


def _words_of(name: str) -> set[str]:
    spaced = "".join(f" {each}" if each.isupper() else each if each.isalnum() else " " for each in name)
    return {*spaced.casefold().split(), name.casefold()}


def _values(value: Any, name: str) -> Iterator[tuple[str, str]]:
    """Each text with the name of its argument. Below the top, a key may be a path too."""
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, Mapping):
        for key, inner in value.items():
            yield from [(name, key)] if name and isinstance(key, str) else ()
            yield from _values(inner, str(key))
    elif isinstance(value, list | tuple):
        if name.casefold() in _SHELL_TEXT and all(isinstance(each, str) for each in value):
            import shlex

            yield name, shlex.join(value)
        for inner in value:
            yield from _values(inner, name)


def _without_scheme(value: str) -> str:
    if value[:5].casefold() != "file:":
        return value.strip()
    from urllib.parse import unquote, urlsplit

    return unquote(urlsplit(value).path)


def _from(folders: list[str], path: str) -> list[str]:
    if not path or len(path) > 4096 or "\n" in path:
        return []
    path = os.path.expandvars(path) if "$" in path else path
    path = os.path.expanduser(path) if ANYWHERE not in path else path
    if ANYWHERE in path or os.path.isabs(path):
        return [path]
    known = [os.path.join(each, path) for each in folders if each != ANYWHERE]
    is_elsewhere = ANYWHERE in folders and not any(map(os.path.lexists, known))
    return known + [f"{ANYWHERE}/{path}"] * is_elsewhere


def _of_text(text: str, folders: list[str]) -> Iterator[Touch]:
    """Code in any language."""
    pieces = text.replace("${HOME}", "~").translate(_BREAKS).split()
    quoted = [each for mark in "'\"" for each in text.split(mark)[1::2] if " " in each and "/" in each]
    if "leakset" in text and _controls(pieces):
        yield WRITES, CONTROLS
    moves = any(each in text for each in _MOVES_FOLDERS)
    for each in {*pieces, *quoted}:
        yield from (
            (REPLACES if moves and each.strip("./") else NAMES, path) for path in _from(folders, each)
        )


def _controls(pieces: list[str]) -> bool:
    uninstalls = not {"uninstall", "remove"}.isdisjoint(pieces)
    for at, piece in enumerate(pieces):
        following = " ".join(pieces[at + 1 : at + 3])
        if piece.partition(".")[0] == "leakset_guard" or (piece == "leakset" and uninstalls):
            return True
        if following.startswith(_CONTROLLING) and os.path.basename(piece) == "leakset":
            return True
    return False


def _of_line(line: str, folders: list[str], depth: int) -> Iterator[Touch]:
    from leakset_guard.policy.shell import commands_in

    for command in commands_in(line, folders):
        words, folders = _unwrapped(command.words), command.folders
        program, rest = os.path.basename(words[0]) if words else "true", words[1:]
        yield from _each(READS, command.inputs, folders)
        yield from _each(WRITES, command.outputs, folders)
        if _is_harmless(program, rest):
            yield from _each(READS, rest, folders)
            continue
        operands = [each for each in rest if not each.startswith("-")]
        texts = list(_given(command)) if program not in _WRITE or words != command.words else []
        if program in _COPY:
            yield from _copied(program, rest, operands, folders)
        elif program in _SHELLS and depth < _DEEPEST:
            for each in [" ".join(rest)] if program == "eval" else operands + texts:
                yield from _of_line(each, folders, depth + 1)
        elif program == "leakset" and not _controls([program, *rest]):
            for before, word in pairwise(["", *rest]):
                option, _, value = word.partition("=") if word.startswith("--") else (before, "", word)
                yield from _each(
                    WRITES if option in ("--out", "--db", "--watch") else READS, [value], folders
                )
        else:
            yield from _searched(program, rest, folders)
            how = REPLACES if program in _REMOVE else WRITES if program in _WRITE | {"sed"} else NAMES
            yield from _each(how, operands, folders)
            texts.append(" ".join([program, *rest]) if program == "leakset" else " ".join(rest))
        for text in texts:
            yield from _of_text(text, folders)


def _unwrapped(words: list[str]) -> list[str]:
    """From the program on that `sudo`, `xargs` or the like runs."""
    while words and (wrapper := os.path.basename(words[0])) in _WRAPPERS:
        known = {"rm", "mv"} & {_subcommand(words[1:])} if wrapper == "git" else _KNOWN
        at = next((at for at, each in enumerate(words) if at and os.path.basename(each) in known), None)
        if at is None:
            break
        words = words[at:]
    return words


def _subcommand(words: list[str]) -> str:
    """The first that is no option, nor the value of git's -C or -c."""
    pairs = pairwise(["", *words])
    return next((word for before, word in pairs if word[:1] != "-" and before not in ("-C", "-c")), "")


def _searched(program: str, words: list[str], folders: list[str]) -> Iterator[Touch]:
    """What `find` or git changes inside the folders that it is given."""
    starts, names = [], ["*"]
    if program == "find":
        starts = list(takewhile(lambda each: each[:1] not in "-(!", words)) or ["."]
        if {"!", "-not"}.isdisjoint(words):
            names = [word for before, word in pairwise(words) if before in ("-name", "-iname")] or names
    elif program == "git" and (action := _subcommand(words)) in ("clean", "restore", "checkout"):
        rest = words[words.index(action) + 1 :]
        starts = [each for each in rest if each[:1] != "-" and each != "."]
        if action == "clean" and any(each[:1] == "-" and "x" in each.lower() for each in rest):
            starts = starts or ["."]  # with the ignored files, among which a project's own settings are
    yield from ((how, path + BELOW + name) for how, path in _each(WRITES, starts, folders) for name in names)


def _is_harmless(program: str, words: list[str]) -> bool:
    """Whether it changes none of the files that it names."""
    if program == "find" and words.count("-exec") == 1 and "-delete" not in words:
        inner = words[words.index("-exec") + 1 :]
        return bool(inner) and _is_harmless(inner[0], inner[1:])
    if any(each.startswith(_MAKE_IT_WRITE.get(program, ())) for each in words):
        return False
    if program == "awk" and any(mark in each for each in words for mark in (">", "system")):
        return False
    is_printing_json = program.startswith("python") and words[:2] == ["-m", "json.tool"] and len(words) < 4
    return program in _HARMLESS or _subcommand(words) in _HARMLESS_WITH.get(program, ()) or is_printing_json


def _given(command: "Command") -> Iterator[str]:
    """The text that may reach it, beside its own words."""
    waiting, seen = [command], {command}
    while waiting:
        each = waiting.pop()
        yield from each.given
        if each is not command and each.words and os.path.basename(each.words[0]) not in _SHOW_FILES:
            yield " ".join(each.words[1:])
        waiting += [source for source in each.sources if source not in seen]
        seen.update(each.sources)


def _copied(program: str, words: list[str], operands: list[str], folders: list[str]) -> Iterator[Touch]:
    targets = [each.partition("=")[2] for each in words if each.startswith("--target-directory=")]
    targets += [word for before, word in pairwise(words) if before == "-t"]
    targets = targets or operands[1:][-1:] or ["."]
    sources = [each for each in operands if each not in targets] or operands
    yield from _each({"mv": REPLACES, "ln": NAMES}.get(program, READS), sources, folders)
    # These put a folder's contents, or a link, in the target's own place.
    is_exact = any(each[:1] == "-" != each[1:2] and set(each) & set("Tn") for each in words)
    for _, target in _each(WRITES, targets, folders):
        for _, source in _each(READS, sources, folders):
            name = os.path.basename(source if program == "rsync" else source.rstrip("/"))
            is_into = os.path.isdir(target) and not is_exact
            yield REPLACES, os.path.join(target, name) if is_into else target


def _each(how: int, words: list[str], folders: list[str]) -> Iterator[Touch]:
    for path in [path for word in words for path in _from(folders, word)]:
        yield how, path
        if is_glob(path) and ANYWHERE not in path:
            import glob

            yield from ((how, each) for each in glob.iglob(path))
