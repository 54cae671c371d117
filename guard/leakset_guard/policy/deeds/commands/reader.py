"""Follow a line through the programs that it starts, and the code that they run."""

import os
import re
from collections.abc import Sequence

from leakset_base.hints import Any
from leakset_guard.policy.deeds.commands.files import FileDeeds
from leakset_guard.policy.deeds.commands.network import projects_sends, send_to, sends_of, url_in
from leakset_guard.policy.deeds.commands.synopsis import Invocation
from leakset_guard.policy.deeds.record import (
    ANYTHING,
    CONTROLS,
    CREDENTIAL,
    NAMES,
    PROGRAM,
    READS,
    VARIABLE,
    WRITES,
    Copy,
    Deeds,
    Read,
    Send,
)
from leakset_guard.policy.deeds.scene import Scene, paths_from
from leakset_guard.policy.deeds.shell.command import PIECE, Budget, Command, SpentError
from leakset_guard.policy.deeds.shell.statements import TOO_DEEP, commands_in
from leakset_guard.policy.patterns import UNKNOWN

_UNLISTED = "*"
_DEEPEST, _LONGEST_PLAIN = 16, 2000
_SYSTEM_FOLDERS = ("", "/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin")
_STANDARD_INPUT = ("-", "/dev/stdin", "/dev/fd/0")
_SOCKETS = ("/dev/tcp/", "/dev/udp/")
_NAMING_A_PROGRAM = (*"pager editor command preload bash_env askpass external _diff fsmonitor ssh".split(),)
"""How the names of such settings end."""
_THE_COMMAND, _RUNS_CODE = "the command", "runs code, which may send anywhere"


def read_line(text: str, folders: list[str], scene: Scene, deeds: Deeds) -> None:
    reader = _LineReader(scene, deeds, Budget())
    try:
        reader.line(text, folders)
    except (SpentError, RecursionError):
        reader.give_up("it is too large, or expands to too much", text, folders)


class _LineReader:
    def __init__(
        self, scene: Scene, deeds: Deeds, budget: Budget, depth: int = 0, is_guess: bool = False
    ) -> None:
        """With `is_guess`, the text may be no command at all, and only what listed programs do counts."""
        self._scene, self._deeds, self._programs = scene, deeds, scene.programs()
        self._budget, self._depth, self._is_guess = budget, depth, is_guess
        self._files = FileDeeds(scene, deeds, budget)
        self._read_by: dict[Command, list[Read]] = {}
        self._makers: set[Command] = set()
        """Those that may print any text, though no file holds it."""

    def line(self, text: str, folders: list[str], outer: Command | None = None) -> None:
        """`outer` is the command that runs it."""
        commands = commands_in(
            text, folders, self._scene.variables, outer.known if outer else {}, self._budget
        )
        if outer:
            for command in commands:
                command.given += [] if command.sources else outer.given
                command.sources += outer.sources
        for command in commands:
            if command.unread and not self._is_guess:
                self.give_up(command.unread, text, folders)
            elif command not in self._read_by:
                self._command(command)

    def code(self, code: str, folders: list[str], by: str) -> None:
        from leakset_guard.policy.deeds.code import hides_code, lines_in, note_names

        self._budget.spend(len(code))
        if hides_code(code) and not self._is_guess:
            self._deeds.give_up(by, "it runs code that it first decodes")
        note_names(code, folders, self._deeds)
        for each in lines_in(code):
            self._guess(each, folders)

    def give_up(self, why: str, text: str, folders: list[str]) -> None:
        from leakset_guard.policy.deeds.code import note_touches

        self._deeds.give_up(_THE_COMMAND, why)
        note_touches(text, folders, self._deeds)

    def _guess(self, text: str | list[str], folders: list[str]) -> None:
        """Text or words that another program may run as a command."""
        heard = Deeds()
        reader = _LineReader(self._scene, heard, self._budget, self._depth, is_guess=True)
        if isinstance(text, str):
            reader.line(text, folders)
        else:
            reader._run(text, Command(text, folders), folders)
        self._deeds.reads += heard.reads
        self._deeds.sends += heard.sends

    def _command(self, command: Command) -> None:
        self._read_by[command] = []
        for source in command.sources:  # one in a redirection stands after the command, and runs before it
            if source not in self._read_by:
                self._command(source)
        deeds, start, folders = self._deeds, len(self._deeds.reads), command.folders
        deeds.reads += [Read(VARIABLE + each) for each in dict.fromkeys(command.variables)]
        for word in [*command.inputs, *command.outputs]:
            if word.startswith(_SOCKETS):
                deeds.sends.append(send_to(f"{PROGRAM}bash", word.split("/")[3], command))
        self._files.read(command.inputs, command, folders)
        for setting in command.settings:
            self._setting(setting, command, is_exported=bool(command.words))
        self._read_by[command] = deeds.reads[start:]
        if command.words:
            self._run(command.words, command, folders)
        self._read_by[command] = deeds.reads[start:]
        self._files.touch(WRITES, command.outputs, command, folders)
        self._fill(command.outputs, command, folders)

    def _fill(self, words: list[str], command: Command, folders: list[str], own: Sequence[Read] = ()) -> None:
        """These files get what the command reads, and what reaches it."""
        paths = [path for word in words if not word.startswith("/dev/") for path in paths_from(folders, word)]
        if paths:
            sources = command.upstream(self._budget)
            reads = [*own, *(read for each in sources for read in self._read_by.get(each, []))]
            unknown = [each for each in sources if each.printed is None]
            words = [word for each in unknown for word in (" ".join(each.words[1:]), *each.settings)]
            text = "\n".join([*_texts_in(sources), *filter(None, words)])
            self._deeds.copies += [Copy(each, reads, text) for each in paths]

    def _run(self, words: list[str], command: Command, folders: list[str]) -> None:
        self._budget.spend(PIECE * (1 + len(words) // 4))
        if self._depth >= _DEEPEST:
            self.give_up(TOO_DEEP, " ".join(words), folders)
            return
        self._depth += 1
        deeds, (place, _, name) = self._deeds, words[0].rpartition("/")
        sends = len(deeds.sends)
        entry = None if "@" in place or ":" in place else self._entry(name)  # that would be a package
        used = Invocation(entry, words, command, folders) if entry else None
        if used:
            self._listed(used)
        if not (used and used.is_understood) or (
            used.has_odd_option and (used.inner or "command" in used.roles)
        ):
            self._unlisted(Invocation(self._programs[_UNLISTED], words, command, folders))
        elif place not in _SYSTEM_FOLDERS and len(deeds.sends) == sends:
            deeds.sends.append(Send(used.by, why="is run from a file, and may send anywhere"))
        self._depth -= 1

    def _entry(self, name: str) -> dict[str, Any] | None:
        name = name.casefold().removesuffix(".exe")
        entry = self._programs.get(name) if name != _UNLISTED else None
        return self._programs[entry] if isinstance(entry, str) else entry

    def _unlisted(self, used: Invocation) -> None:
        """It may read or change each file that it names, send anywhere, and run what it is given."""
        name = used.words[0]
        if self._is_guess:
            if name == "shell" or not name.isalpha():  # any other would begin a sentence
                self._guess_inner(used, may_be_bare=True)
            return
        if not name.isalnum():
            used.values.append(("any", name))
        self._listed(used)
        if UNKNOWN in name.rpartition("/")[2]:
            self._run_input(used, is_shell=True)
        for text in _texts_in(used.command.upstream(self._budget)):
            self.code(text, used.folders, used.by)
        for text in self._written_to([name], used.folders):
            self.code(text, used.folders, used.by)
            self._guess(text, used.folders)
        self._guess_inner(used, may_be_bare=not {"exec", "run", "--"}.isdisjoint(used.words))

    def _guess_inner(self, used: Invocation, may_be_bare: bool) -> None:
        """A listed program among its words may be one that it starts. A last word is more often a mere name."""
        for at, word in enumerate(used.words[1:], 1):
            entry = self._entry(word.rpartition("/")[2] if word.startswith("/") else word)
            if entry and "+built_in" not in entry["takes"].get("", ""):
                if may_be_bare or used.words[at + 1 :] or word == "printenv":
                    self._guess(used.words[at:], used.folders)
                return

    def _listed(self, used: Invocation) -> None:
        deeds, start, command, traits = self._deeds, len(self._deeds.reads), used.command, used.traits
        self._files.note(used, self._is_guess)
        self._show_variables(used)
        self._send(used)
        if any("leakset" in each for each in used.words[:1] + used.of("any")):
            from leakset_guard.policy.deeds.code import controls

            deeds.touch(WRITES, [CONTROLS] if controls(used.words) else [])
        for role, word in used.values:
            if role == "setting" or (role == "variable" and "=" in word):
                self._setting(word, command, is_exported=True)
            elif role == "any" and len(word.split()) > 1:
                self.code(word, used.folders, used.by)
                self._guess(_value_in(word), used.folders)
        self._run_code(used)
        if "remote" in traits or ("project" in traits and used.of("any")):
            self._guess_inner(used, may_be_bare="remote" in traits)
        if "finds" in traits:
            for inner in filter(None, self._files.found_by(used)):
                started = Command(inner, used.folders)
                started.sources, started.known = [command], command.known
                self._run(inner, started, used.folders)
        elif used.inner:
            for inner in _fed(used, self._budget) if "feeds" in traits else [used.inner]:
                self._run(inner, command, used.folders)
        archives = used.of("archive")
        archives += [f"{each}.zip" for each in archives if "." not in each and "packs" in traits]
        self._fill(used.of("write") + archives, command, used.folders, deeds.reads[start:])
        if "edits" in traits:
            self._fill(used.of("read"), command, used.folders)

    def _show_variables(self, used: Invocation) -> None:
        named = [each.lstrip("%$") for each in used.of("variable") if "=" not in each]
        if "variables" in used.traits and ("bare" not in used.traits or _is_bare(used)):
            named.append("*")
        self._deeds.reads += [Read(VARIABLE + each.replace(UNKNOWN, "*")) for each in named]

    def _send(self, used: Invocation) -> None:
        deeds, sends, has_host = self._deeds, sends_of(used), bool(used.of("host"))
        deeds.sends += sends
        if sends and not self._files.unsure.isdisjoint(used.command.upstream(self._budget)):
            deeds.reads.append(Read(ANYTHING))
        if "credential" in used.traits:
            deeds.reads.append(Read(CREDENTIAL))
            if sends and not has_host:
                deeds.fetches = sends[-1], deeds.reads[-1:]
        if has_host:
            self._makers.add(used.command)
        if "project" in used.traits:
            deeds.sends += projects_sends(used)

    def _setting(self, setting: str, command: Command, is_exported: bool) -> None:
        """Programs take commands, hosts and files from their variables and settings."""
        deeds, folders, value = self._deeds, command.folders, _value_in(setting)
        name = setting.removesuffix(value).removesuffix("=")
        by, name = f"the setting {name}".strip().replace(UNKNOWN, "…"), name.casefold()
        has_words = value.startswith("!") or len(value.split()) > 1
        if has_words:
            self._guess(_value_in(value.removeprefix("!")), folders)
        is_command = (has_words and not value.startswith("-")) or "data:" in value
        if name.endswith("proxy") and not name.startswith("no_") and value:
            deeds.sends.append(send_to(by, value, command))
        elif not is_exported:
            return
        elif is_command or ("/" in value and name.endswith(_NAMING_A_PROGRAM)):
            deeds.sends.append(Send(by, why="may hold a command, which may send anywhere"))
            self.code(value, folders, by)
        elif url := url_in(value):
            deeds.sends.append(send_to(by, url, command))
        else:
            paths = paths_from(folders, value)
            deeds.touch(NAMES if "/" in value else READS, paths)
            deeds.reads += map(Read, paths)

    def _run_code(self, used: Invocation) -> None:
        command, folders, traits = used.command, used.folders, used.traits
        scripts, lines = used.of("script"), used.of("shell")
        codes = used.of("code") + [each for each in used.of("plain") if not _is_plain(each, used)]
        is_shell = bool(lines) or "shell_input" in traits
        if codes or used.of("plain"):
            self._makers.add(command)
        has_input = command.given or command.sources or command.inputs
        takes_input = (
            any(each in _STANDARD_INPUT for each in scripts)
            or ("script" in used.roles and not (scripts or traits & {"project", "informs"}))
            or ("code_input" in traits and has_input)
        )
        if takes_input or UNKNOWN in "".join(lines) or any(set(each) == {UNKNOWN} for each in codes):
            self._run_input(used, is_shell)
        elif codes or (scripts and not {"built_in", "project"} <= traits):
            self._deeds.sends.append(Send(used.by, why=_RUNS_CODE))
        written = self._written_to(scripts, folders)
        for code in codes if is_shell else codes + written:
            self.code(" ".join([code, *used.of("text")]), folders, used.by)
            if "script" not in used.roles:  # it may be a command with a word before it, and no program
                self._guess(_value_in(code), folders)
        lines = [" ".join(lines)] if "built_in" in traits and lines else lines
        for line in lines + written if is_shell else ():
            self.line(line, folders, command)
        if "patches" in traits:
            from leakset_guard.policy.deeds.code import note_patch

            note_patch(
                "\n".join([*_texts_in(command.upstream(self._budget)), *used.of("text")]),
                folders,
                self._deeds,
            )

    def _written_to(self, words: list[str], folders: list[str]) -> list[str]:
        """What the line itself has put in these files."""
        paths = {os.path.normpath(path) for each in words for path in paths_from(folders, each)}
        self._budget.spend(len(self._deeds.copies) if paths else 0)
        return [each.text for each in self._deeds.copies if paths and os.path.normpath(each.target) in paths]

    def _run_input(self, used: Invocation, is_shell: bool) -> None:
        """The program runs what it is given, or what other commands print."""
        sources = used.command.upstream(self._budget)
        for text in [*used.command.given, *_texts_in(sources[1:])]:
            if is_shell:
                self.line(text, used.folders)
            else:
                self.code(text, used.folders, used.by)
        unknown = [each for each in sources[1:] if each.words and each.printed is None]
        if not self._is_guess and any(each in self._makers or _alters_a_text(each) for each in unknown):
            self._deeds.give_up(used.by, "it runs text that another command makes")
        self._deeds.sends.append(Send(used.by, why=_RUNS_CODE))


def _is_plain(script: str, used: Invocation) -> bool:
    """An unknown part is most often a number."""
    text = script.replace(UNKNOWN, "1") if script.strip(UNKNOWN) and not _has_text(used.command) else script
    return (
        len(text) <= _LONGEST_PLAIN and UNKNOWN not in text and any(re.fullmatch(e, text) for e in used.plain)
    )


def _has_text(command: Command) -> bool:
    return any(map(_alters_a_text, command.sources))


def _is_bare(used: Invocation) -> bool:
    """Not `env A=b cmd`, `export A=b` or `set -e`."""
    sets = "built_in" in used.traits and (
        used.command.settings or used.of("text") or (used.words[1:] and used.words[0] == "set")
    )
    return not (used.inner or used.of("variable", "shell") or sets)


def _alters_a_text(command: Command) -> bool:
    """One that the line itself holds. To run what a file or a program holds is to run code from a file."""
    is_given = command.given or any(each.printed is not None for each in command.sources)
    return bool(is_given) or command.program in ("echo", "printf")


def _value_in(word: str) -> str:
    return word.partition("=")[2] if "=" in word.partition(" ")[0] else word


def _texts_in(commands: list[Command]) -> list[str]:
    """What they are given or print, as far as the line tells."""
    texts = [text for each in commands for text in each.given or [each.printed or ""]]
    return list(dict.fromkeys(filter(None, texts)))


def _fed(used: Invocation, budget: Budget) -> list[list[str]]:
    """As `xargs` runs it: with the words of its input at the end, or with each line in place of a mark."""
    command, inner = used.command, used.inner
    texts: list[str | None] = [*command.given] or [each.printed for each in command.sources] or [None]
    known, unknown = [each for each in texts if each is not None], [UNKNOWN] * (None in texts)
    if marks := [each or "{}" for each in used.of("prose")]:
        lines = [line for each in known for line in each.splitlines()] + unknown
        budget.spend(len("".join(inner)) * sum(1 + len(each) // PIECE for each in lines))
        return [[word.replace(marks[-1], line) for word in inner] for line in lines]
    words = [word.strip("'\"") for each in known for word in each.split()]
    return [[*inner, *words, *unknown], *([*inner, each] for each in known if " " in each)]
