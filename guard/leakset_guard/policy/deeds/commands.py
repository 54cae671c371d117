"""The deeds of a line of shell. The table of programs says what each word of a command is."""

import os
import re
from collections.abc import Sequence
from typing import Any

from leakset_guard.policy.deeds.files import FileDeeds
from leakset_guard.policy.deeds.record import (
    ANYTHING,
    CREDENTIAL,
    NAMES,
    PROGRAM,
    PROJECT,
    READS,
    VARIABLE,
    WRITES,
    Copy,
    Deeds,
    Read,
    Send,
)
from leakset_guard.policy.deeds.scene import Scene, paths_from, without_scheme
from leakset_guard.policy.deeds.shell import Command, commands_in
from leakset_guard.policy.deeds.shell_words import UNKNOWN_WORDS
from leakset_guard.policy.deeds.synopsis import Invocation, invocation
from leakset_guard.policy.patterns import UNKNOWN

UNLISTED = "*"
_DEEPEST, _MOST_RUNS = 16, 4000
_SYSTEM_FOLDERS = ("", "/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin")
_STANDARD_INPUT = ("-", "/dev/stdin", "/dev/fd/0")
_SOCKETS = ("/dev/tcp/", "/dev/udp/")
_THE_COMMAND = "the command"


class CommandReader:
    def __init__(self, scene: Scene, deeds: Deeds, outer: "CommandReader | None" = None) -> None:
        """With `outer`, the text may be no command at all, and only what listed programs do counts."""
        self._scene, self._deeds, self._programs = scene, deeds, scene.programs()
        self._is_guess = outer is not None
        self._first: CommandReader = outer._first if outer else self
        self._depth: int = outer._depth if outer else 0
        self._runs = 0
        self._files = FileDeeds(scene, deeds)
        self._read_by: dict[Command, list[Read]] = {}
        self._unsure: set[Command] = set()
        """Those that read a file whose name is not known."""
        self._makers: set[Command] = set()
        """Those that may print any text, though no file holds it."""

    def line(self, text: str, folders: list[str], outer: Command | None = None) -> None:
        """`outer` is the command that runs it."""
        commands = commands_in(text, folders, self._scene.variables)
        for command in commands:
            if outer:
                command.sources += outer.sources
                command.given += outer.given if not command.sources else []
        for command in commands:
            if command.unread and not self._is_guess:
                self._deeds.give_up(_THE_COMMAND, command.unread)
                self._note_names(text, folders)
            elif not (command.unread or command in self._read_by):
                self._command(command)

    def code(self, code: str, folders: list[str], by: str) -> None:
        from leakset_guard.policy.deeds.code import hides_code, lines_in

        if hides_code(code) and not self._is_guess:
            self._deeds.give_up(by, "it runs code that it first decodes")
        self._note_names(code, folders)
        for each in lines_in(code):
            self._guess(each, folders)

    def _note_names(self, code: str, folders: list[str]) -> None:
        from leakset_guard.policy.deeds.code import note_names

        note_names(code, folders, self._deeds)

    def _guess(self, text: str | list[str], folders: list[str]) -> None:
        """Text or words that another program may run as a command."""
        heard = Deeds()
        reader = CommandReader(self._scene, heard, self)
        if isinstance(text, str):
            reader.line(text, folders)
        else:
            reader._run(text, Command(text, folders), folders)
        self._deeds.reads += heard.reads
        self._deeds.sends += heard.sends

    def _command(self, command: Command) -> None:
        self._read_by[command] = []
        for source in command.sources:  # one in a redirection stands after the command, and runs before it
            self._command(source) if source not in self._read_by else None
        deeds, start, folders = self._deeds, len(self._deeds.reads), command.folders
        deeds.reads += [Read(VARIABLE + each) for each in command.variables]
        for word in [*command.inputs, *command.outputs]:
            if word.startswith(_SOCKETS):
                self._send_to(f"{PROGRAM}bash", word.split("/")[3])
        self._unsure.update([command] * self._files.read(command.inputs, command, folders))
        for setting in command.settings:
            self._setting(setting, folders, is_exported=bool(command.words))
        if command.words:
            self._run(command.words, command, folders)
        self._read_by[command] = deeds.reads[start:]
        self._files.touch(WRITES, command.outputs, command, folders)
        self._fill(command.outputs, command, folders, self._read_by[command])

    def _fill(self, words: list[str], command: Command, folders: list[str], own: list[Read]) -> None:
        """These files get what the command reads, and what reaches it."""
        paths = [path for word in words if not word.startswith("/dev/") for path in paths_from(folders, word)]
        if paths:
            sources = command.upstream()
            reads = [*own, *(read for each in sources[1:] for read in self._read_by.get(each, []))]
            text = "\n".join(_texts_of(sources, has_words=True))
            self._deeds.copies += [Copy(each, reads, text) for each in paths]

    def _run(self, words: list[str], command: Command, folders: list[str]) -> None:
        self._first._runs += 1
        if self._depth >= _DEEPEST or self._first._runs > _MOST_RUNS:
            why = "it is nested too deeply" if self._depth >= _DEEPEST else "it has too many commands"
            self._deeds.give_up(_THE_COMMAND, why)
            if self._first._runs <= _MOST_RUNS:
                self._note_names(" ".join(words), folders)
            return
        self._depth += 1
        deeds, (place, _, name) = self._deeds, words[0].rpartition("/")
        sends, start, by = len(deeds.sends), len(deeds.reads), PROGRAM + name.replace(UNKNOWN, "…")
        entry = self._entry(name)
        used = invocation(entry["takes"], words[1:]) if entry else None
        if used and entry:
            self._listed(used, entry["plain"], by, words, command, folders)
        if not (used and used.is_understood) or (used.has_odd_option and used.inner):
            self._unlisted(by, words, command, folders)
        elif place not in _SYSTEM_FOLDERS and len(deeds.sends) == sends:
            deeds.sends.append(Send(by, why="is run from a file, and may send anywhere"))
        if used and (targets := used.of("write", "archive")):
            self._fill(targets, command, self._files.folders_of(used, folders), deeds.reads[start:])
        self._depth -= 1

    def _entry(self, name: str) -> dict[str, Any] | None:
        name = name.casefold().removesuffix(".exe")
        return self._programs.get(name) if name != UNLISTED else None

    def _unlisted(self, by: str, words: list[str], command: Command, folders: list[str]) -> None:
        """It may read or change each file that it names, send anywhere, and run what it is given."""
        if not self._is_guess:
            used = invocation(self._programs[UNLISTED]["takes"], words[1:])
            used.values += [("any", words[0])] * (not words[0].isalnum())
            start = len(self._deeds.reads)
            self._listed(used, (), by, words, command, folders)
            self._fill(used.of("archive"), command, folders, self._deeds.reads[start:])
            if UNKNOWN in words[0].rpartition("/")[2]:
                self._run_input(by, command, folders, is_shell=True)
            for text in command.given:
                self.code(text, folders, by)
        if not (self._is_guess and words[0].isalpha() and words[0] != "shell"):  # that would be a sentence
            self._guess_inner(words, folders)

    def _guess_inner(self, words: list[str], folders: list[str]) -> None:
        for at, word in enumerate(words[1:], 1):
            entry = self._entry(word.rpartition("/")[2] if word.startswith("/") else word)
            if entry and "+built_in" not in entry["takes"].get("", ""):
                return self._guess(words[at:], folders)
        return None

    def _listed(
        self,
        used: Invocation,
        plain: Sequence[str],
        by: str,
        words: list[str],
        command: Command,
        folders: list[str],
    ) -> None:
        deeds, folders = self._deeds, self._files.folders_of(used, folders)
        if self._files.note(used, words, command, folders):
            self._unsure.add(command)
        named = [each.lstrip("%$") for each in used.of("variable") if "=" not in each]
        if "variables" in used.traits and ("bare" not in used.traits or _is_bare(used, command)):
            named.append("*")
        deeds.reads += [Read(VARIABLE + each.replace(UNKNOWN, "*")) for each in named]
        self._send(used, by, command, folders)
        for role, word in used.values:
            if role == "setting" or (role == "variable" and "=" in word):
                self._setting(word, folders, is_exported=True)
            elif role == "any" and len(word.split()) > 1:
                self.code(word, folders, by)
                self._guess(_value_in(word), folders)
        self._run_code(used, plain, by, command, folders)
        if "remote" in used.traits:
            self._guess_inner(words, folders)
        inners = self._files.found_by(words, command, folders) if "finds" in used.traits else [used.inner]
        for inner in filter(None, inners):
            for each in _fed(inner, used, command) if "feeds" in used.traits else [inner]:
                self._run(each, command, folders)

    def _send(self, used: Invocation, by: str, command: Command, folders: list[str]) -> None:
        deeds, start = self._deeds, len(self._deeds.sends)
        hosts = used.of("host")
        for host in hosts:
            if host.casefold().startswith("file:"):
                self._files.read([without_scheme(host)], command, folders)
            else:
                self._send_to(by, host)
        is_odd = "host" in used.roles and used.has_odd_option
        is_remote = any(":" in each.partition("/")[0] for each in used.of("source", "target", "archive"))
        if "sends" in used.traits or is_odd or is_remote:
            deeds.sends.append(Send(by))
        if len(deeds.sends) > start and not self._unsure.isdisjoint(command.upstream()):
            deeds.reads.append(Read(ANYTHING))
        if "credential" in used.traits:
            deeds.reads.append(Read(CREDENTIAL))
            if len(deeds.sends) > start and not hosts:
                deeds.fetches = deeds.sends[-1], deeds.reads[-1:]
        if hosts:
            self._makers.add(command)
        if "project" in used.traits:
            deeds.sends.append(Send(by, PROJECT, "runs the project's code, which may send anywhere"))
            for url in [each[each.index("http") :] for each in used.of("any") if _holds_url(each)]:
                self._send_to(by, url)

    def _send_to(self, by: str, word: str) -> None:
        """An unknown part of a path stands as a brace, which no folder covers."""
        start, slash, path = word.replace("://", ":\\\\", 1).partition("/")
        is_known = UNKNOWN not in start and UNKNOWN_WORDS not in word
        to = start.replace(":\\\\", "://", 1) + slash + path.replace(UNKNOWN, "{}")
        self._deeds.sends.append(Send(by, to.removeprefix("@") if is_known else ""))

    def _setting(self, setting: str, folders: list[str], is_exported: bool) -> None:
        """Programs take commands, hosts and files from their variables and settings."""
        name, _, value = setting.partition("=") if "=" in setting.partition(" ")[0] else ("", "", setting)
        by = f"the setting {name}".strip().replace(UNKNOWN, "…")
        is_command = value.startswith("!") or any(not each.startswith("-") for each in value.split()[1:])
        if is_command:
            self._guess(value.removeprefix("!"), folders)
        if name.casefold().endswith("proxy") and not name.casefold().startswith("no_"):
            self._send_to(by, value) if value else None
        elif is_exported and (is_command or "data:" in value):
            self._deeds.sends.append(Send(by, why="may hold a command, which may send anywhere"))
            self.code(value, folders, by)
        elif is_exported and _holds_url(value):
            self._send_to(by, value[value.index("http") :])
        elif is_exported:
            paths = paths_from(folders, value)
            self._deeds.touch(NAMES if "/" in value else READS, paths)
            self._deeds.reads += map(Read, paths)

    def _run_code(
        self, used: Invocation, plain: Sequence[str], by: str, command: Command, folders: list[str]
    ) -> None:
        scripts, lines = used.of("script"), used.of("shell")
        codes = used.of("code") + [e for e in used.of("plain") if not any(re.fullmatch(p, e) for p in plain)]
        is_shell = bool(lines) or "shell_input" in used.traits
        if codes or used.of("plain"):
            self._makers.add(command)
        takes_input = any(each in _STANDARD_INPUT for each in scripts) or (
            "script" in used.roles and not (scripts or used.traits & {"project", "text"})
        )
        if (
            takes_input
            or any(UNKNOWN in each for each in lines)
            or any(not each.strip(UNKNOWN) for each in codes if each)
        ):
            self._run_input(by, command, folders, is_shell)
        is_projects = {"built_in", "project"} <= used.traits
        if codes or takes_input or (set(scripts) - set(_STANDARD_INPUT) and not is_projects):
            self._deeds.sends.append(Send(by, why="runs code, which may send anywhere"))
        paths = {path for each in scripts for path in paths_from(folders, each)}
        written = [each.text for each in self._deeds.copies if each.target in paths] if paths else []
        for code in codes + written * (not is_shell):
            self.code(code, folders, by)
            if "script" not in used.roles:  # it may be a command with a word before it, and no program
                self._guess(_value_in(code), folders)
        for line in (
            [" ".join(lines)] if "built_in" in used.traits and lines else lines
        ) + written * is_shell:
            self.line(line, folders, command)

    def _run_input(self, by: str, command: Command, folders: list[str], is_shell: bool) -> None:
        """The command runs what it is given, or what other commands print."""
        sources = command.upstream()
        for text in _texts_of(sources, has_words=False):
            self.line(text, folders) if is_shell else self.code(text, folders, by)
        unknown = [each for each in sources[1:] if each.words and each.printed is None]
        if not self._is_guess and any(each in self._makers or _alters_a_text(each) for each in unknown):
            self._deeds.give_up(by, "it runs text that another command makes")
        self._deeds.sends.append(Send(by, why="runs code, which may send anywhere"))


def _is_bare(used: Invocation, command: Command) -> bool:
    """Not `env A=b cmd`, `export A=b` or `set -e`."""
    sets = "built_in" in used.traits and (
        command.settings or (command.words[1:] and command.words[0] == "set")
    )
    return not (used.inner or used.of("variable", "text", "shell") or sets)


def _alters_a_text(command: Command) -> bool:
    """One that the line itself holds. To run what a file or a program holds is to run code from a file."""
    is_given = command.given or any(each.printed is not None for each in command.sources)
    return bool(is_given) or os.path.basename(command.words[0]) in ("echo", "printf")


def _value_in(word: str) -> str:
    return word.partition("=")[2] if "=" in word.partition(" ")[0] else word


def _holds_url(word: str) -> bool:
    return "http://" in word or "https://" in word


def _texts_of(commands: list[Command], has_words: bool) -> list[str]:
    """What the first is given, and what the others print or are given. `has_words` adds what may be printed."""
    texts = [text for each in commands for text in each.given]
    for each in commands[not has_words :]:
        if not each.given and (printed := each.printed) is not None:
            texts.append(printed)
        elif has_words:
            texts += [" ".join(each.words[1:]), *each.settings]
    return list(dict.fromkeys(texts))


def _fed(inner: list[str], used: Invocation, command: Command) -> list[list[str]]:
    """As `xargs` runs it: with the words of its input at the end, or with each line in place of a mark."""
    texts: list[str | None] = [*command.given] or [each.printed for each in command.sources] or [None]
    known = [each for each in texts if each is not None]
    if marks := [each or "{}" for each in used.of("prose")]:
        lines = [line for each in known for line in each.splitlines()] + [UNKNOWN] * (None in texts)
        return [[word.replace(marks[-1], line) for word in inner] for line in lines]
    words = [word.strip("'\"") for each in known for word in each.split()]
    return [
        [*inner, *words, *[UNKNOWN] * (None in texts)],
        *([*inner, each] for each in known if " " in each),
    ]
