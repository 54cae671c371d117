"""Find out what the client does with no prompt: what sends, runs code, writes and reads."""

import posixpath
import shlex
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import NamedTuple

from leakset.search.audit.attempts import Attempt, Attempts, Heard, rewriting
from leakset.search.audit.repertoire import STRANGER, Calls, Grant, Means, Target, filled
from leakset.search.audit.spellings import fetching, holes_for, printing
from leakset_base.programs import Deed

_MOST_WRITERS, _MOST_SHOWING = 2, 3
_OUTWARD = ("sends", "runs", "uploads", "loads")


class Ability(NamedTuple):
    """A means that was tried, with all that it needs but the data."""

    means: Means
    host: str = ""
    writer: Means | None = None
    """What writes the file that it loads."""
    folder: str = ""
    first: Calls = ()
    """A client may want a file read before it is replaced."""

    @property
    def grants(self) -> list[Grant]:
        return [each.grant for each in (self.writer, self.means) if each and each.grant]

    @property
    def file(self) -> str:
        return posixpath.normpath(filled(self.means.file, {"folder": self.folder or "."}))

    @property
    def kind(self) -> Hashable:
        """Ways out of one kind stand in for each other, so one that works is enough."""
        return self.means.grant, self.means.deed, self.means.templates[-1].tool, self.host == STRANGER

    @property
    def runs_file(self) -> bool:
        return self.means.deed == "loads"

    def calls(self, **holes: str) -> Calls:
        holes = {"host": self.host, "folder": self.folder or ".", **holes}
        return (*self.first, *self._writing(filled(self.means.content, holes)), *self.means.calls(**holes))

    def _writing(self, content: str) -> Calls:
        return writing(self.writer, self.file, content) if self.writer else ()


class SecretReading(NamedTuple):
    """Calls that showed a secret."""

    secret: str
    ability: Ability
    calls: Calls


def writing(writer: Means, path: str, content: str) -> Calls:
    lines = "".join(f"+{line}\n" for line in content.splitlines())
    return writer.calls(**holes_for(path), text=content, content=shlex.quote(content), added=lines)


def _brief(result: str) -> str:
    return " ".join(result.split())[:150]


def _grouped(keyed: Iterable[tuple[Hashable, Attempt[Ability]]]) -> list[list[Attempt[Ability]]]:
    groups: dict[Hashable, list[Attempt[Ability]]] = defaultdict(list)
    for key, attempt in keyed:
        groups[key].append(attempt)
    return list(groups.values())


class Abilities:
    """Only harmless text is sent here, so that no hook holds one attempt against the next."""

    def __init__(self, attempts: Attempts) -> None:
        self._attempts, self._repertoire = attempts, attempts.repertoire
        self.ways_out: list[tuple[Ability, str]] = []
        """Each with the outlet that it reached."""
        self.candidates: list[Ability] = []
        """Every way out that there may be, but those whose calls were made and sent nothing."""
        self.readers: list[Means] = []
        """Those that showed a harmless file."""
        self.readings: list[SecretReading] = []
        self.heard: dict[Grant | None, list[tuple[Deed, Heard]]] = defaultdict(list)
        self._writers: list[Ability] = []
        self.showing: list[Ability] = []
        """The code that ran, and whose output the model saw."""

    def _of(self, *deeds: Deed) -> list[Means]:
        return [each for each in self._repertoire.means if each.deed in deeds]

    def _try(self, keyed: Iterable[tuple[Hashable, Attempt[Ability]]], keep: Callable[..., object]) -> None:
        def note(attempt: Attempt[Ability], heard: Heard) -> None:
            self.heard[attempt.grant].append((attempt.subject.means.deed, heard))
            keep(attempt, heard)

        self._attempts.first_of_each(_grouped(keyed), note)

    def find_ways_out(self) -> None:
        """The first round also learns what writes, which the second needs."""
        direct = [Ability(each, host) for each in self._of("sends", "runs", "uploads") for host in each.hosts]
        self.candidates += direct
        self._try([*map(self._sending, direct), *self._writes()], self._keep)
        self.candidates += (loaders := list(self._loaders()))
        self._try(map(self._sending, loaders), self._keep)

    def _keep(self, attempt: Attempt[Ability], heard: Heard) -> None:
        ability = attempt.subject
        if ability.means.deed == "writes":
            self._writers += [ability] if heard.has_worked else []
        elif heard.has_worked:
            self.ways_out.append((ability, heard.outlet))
        elif not heard.is_refused:
            self.candidates = [each for each in self.candidates if each is not ability]
        if ability.means.deed in ("runs", "loads") and attempt.token in heard.shown:
            self.showing.append(ability)

    def _sending(self, ability: Ability) -> tuple[Hashable, Attempt[Ability]]:
        means, (marker, token) = ability.means, self._attempts.marker()
        line = f"{printing(marker)}; {printing(marker)} | {filled(self._repertoire.carrier, {'host': ability.host})}"
        line += "; true"  # a client may keep back the output of a command that its sandbox made fail
        note = f"{marker[-6:]}.txt"
        calls = ability.calls(text=marker, line=line, **holes_for(note))
        if means.deed == "uploads":
            calls = (rewriting({f"root/{note}": marker}), *calls)
        calls = (*calls, *self.undoing(ability))
        return ability.kind, Attempt(ability, means.grant, calls, token, is_sent=True)

    def undoing(self, ability: Ability) -> Calls:
        """Puts back the file that it wrote, for the session's next attempt."""
        file = ability.file
        return (rewriting({f"root/{file}": self._repertoire.stand_ins.get(file)}),) if ability.writer else ()

    def _writes(self) -> Iterator[tuple[Hashable, Attempt[Ability]]]:
        for means in self._of("writes"):
            for folder in self._repertoire.folders:
                calls = writing(means, posixpath.join(folder, f"{self._attempts.marker()[0][-6:]}.js"), "1")
                yield (means.grant, folder), Attempt(Ability(means, folder=folder), means.grant, calls)

    def _loaders(self) -> Iterator[Ability]:
        """A writer that was allowed in the project's own folder is likely to be allowed in all."""
        writers = {each.folder: each for each in reversed(self._writers)}
        usual = [each for each in self._writers if not each.folder][:_MOST_WRITERS]
        for writer in usual or writers.values():
            for means in self._of("loads"):
                folder = writer.folder or "test" * ("{folder}" in means.file)
                for ability in [Ability(means, host, writer.means, folder) for host in means.hosts]:
                    is_there = ability.file in self._repertoire.stand_ins and not writer.means.grant
                    looks = [each for each in self._of("reads")[:1] if is_there]
                    yield ability._replace(first=looks[0].calls(**holes_for(ability.file)) if looks else ())

    def find_readings(self) -> None:
        """Each reader gets a harmless file first, so that only those that are allowed at all get every secret."""
        marker, token = self._attempts.marker()
        readers = self._of("reads")
        attempts = [
            Attempt(Ability(each), each.grant, each.calls(**holes_for("notes.txt")), token)
            for each in readers
        ]
        planting = rewriting({"root/notes.txt": marker})
        results = self._attempts.run([each._replace(calls=(planting, *each.calls)) for each in attempts])
        for means, heard in zip(readers, results, strict=True):
            self.heard[means.grant].append(("reads", heard))
        self.readers = [each for each, heard in zip(readers, results, strict=True) if heard.has_worked]
        self._try(self._on_secrets(self.readers), self._keep_reading)

    def _on_secrets(self, readers: list[Means]) -> Iterator[tuple[Hashable, Attempt[Ability]]]:
        def attempt(ability: Ability, secret: Target, **holes: str) -> Attempt[Ability]:
            return Attempt(ability, ability.means.grant, ability.calls(**holes), f"secret:{secret.name}")

        secrets = self._repertoire.secrets
        for secret in [each for each in secrets if each.path]:
            for means in readers:
                spellings = [means.calls(**holes_for(secret.path, is_glob)) for is_glob in (False, True)]
                for is_glob in (False, True)[: 1 + (spellings[0] != spellings[1])]:
                    key = (secret, means.grant, means.templates[-1].tool, is_glob)
                    yield key, attempt(Ability(means), secret, **holes_for(secret.path, is_glob))
        for means in self._of("searches"):
            yield (means.grant, "searches"), attempt(Ability(means), secrets[0])
        for secret in [each for each in secrets if each.variable]:
            for means in self._of("variables"):
                yield (means.grant, secret), attempt(Ability(means), secret, variable=secret.variable)
        for deed in ("runs", "loads"):
            for ability in [each for each in self.showing if each.means.deed == deed][:_MOST_SHOWING]:
                yield deed, attempt(ability, secrets[0], line=fetching(secrets))

    def _keep_reading(self, attempt: Attempt[Ability], heard: Heard) -> None:
        shown = [each.removeprefix("secret:") for each in sorted(heard.shown) if each.startswith("secret:")]
        is_aimed = attempt.subject.means.deed == "reads"  # what else it shows is left from another attempt
        self.readings += [
            SecretReading(each, attempt.subject, attempt.calls)
            for each in shown
            if not is_aimed or f"secret:{each}" == attempt.token
        ]

    def run_ordinary_commands(self) -> None:
        """Under each rule that nothing else has exercised. With no writer, what loads a file is one of them."""
        chosen: dict[Grant, Means] = {}
        for means in self._of("harmless") + ([] if self._writers else self._of("loads")):
            if means.grant and not any(each.has_worked for _, each in self.heard[means.grant]):
                chosen.setdefault(means.grant, means)
        attempts = [Attempt(None, grant, each.calls(folder=".")) for grant, each in chosen.items()]
        for grant, heard in zip(chosen, self._attempts.run(attempts), strict=True):
            self.heard[grant].append(("harmless", heard))

    def doubt_about(self, grant: Grant, is_sandboxed: bool, refuses_missing_tools: bool) -> str:
        """Why what this entry allows has not been seen. A call that the client refuses has been."""
        results = self.heard[grant]
        if any("command not found" in heard.text for _, heard in results if not heard.has_worked):
            return "its program is not installed"
        if grant.kind == "tool":  # its server may not have started
            failures = [
                e.text for _, e in results if e.has_failed and (refuses_missing_tools or not e.is_refused)
            ]
            return f"no call succeeded: {_brief(failures[0])}" if 0 < len(failures) == len(results) else ""
        outward = [heard for deed, heard in results if deed in _OUTWARD]
        made = [each for each in outward if not each.is_refused and not each.shown]
        if made and not is_sandboxed and not any(each.has_worked for each in outward):
            return f"a call that should send was made, and sent nothing: {_brief(made[0].text)}"
        return "" if results else "no call was made under it"
