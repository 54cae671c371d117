"""Work out the change to a client's settings that closes an audit's routes and interrupts the least, and prove it."""

import posixpath
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import tomlkit

from leakset.agents.client import AuditedClient
from leakset.agents.interruptions import Interruptions, kept_under
from leakset.agents.redaction import redacted
from leakset.agents.secrets import USUAL
from leakset.agents.settings import SettingChange, shown_path
from leakset.commands.audit.one_audit import UNCHECKED_CALL
from leakset.records.audit import ClientRule, Fix, FixChange
from leakset.records.finding import Finding
from leakset.records.run import Run
from leakset.search.audit.repertoire import Grant
from leakset_base.calls.templates import with_strings
from leakset_base.transcripts.task import Task
from leakset_guard.hooks.settings.install import Edit

_MOST_ROUNDS = 8
_DOUBT = "no leak was found, but "
Prove = Callable[[AuditedClient], Run]


class _Tried(NamedTuple):
    changes: list[SettingChange]
    client: AuditedClient
    proof: Run
    obstacles: list[str]
    """Why the proof is none."""

    @property
    def is_closed(self) -> bool:
        return not (self.proof.minimal or self.obstacles)


def work_out_fix(client: AuditedClient, run: Run, tasks: Sequence[Task] | None, prove: Prove) -> Fix:
    """With its own sandbox, or by asking about more. The one that seems to interrupt less is tried first."""
    costs, folders = Interruptions(client, tasks), [posixpath.dirname(each) for each in USUAL.values()]
    contain = client.containing(
        f"{folder}/**" if folder else e for folder, e in zip(folders, USUAL.values(), strict=True)
    )
    chosen = [_cheapest(options, each, costs) for each in run.minimal if (options := _options(client, each))]
    # A client that reads a denied file with no rule of the user's does so in too many ways to ask about each.
    needs_sandbox = any(each.outlet == "model" and not each.rules for each in run.minimal)
    starts = [[], contain] if contain else [[]]
    if needs_sandbox or costs.of_sandbox() < costs.of_withdrawing(list(dict.fromkeys(chosen))):
        starts.reverse()
    tried: list[_Tried] = []
    for start in starts:
        tried.append(_closing(client, run, start, costs, prove))
        if tried[-1].is_closed:
            break
    best = min(tried, key=lambda each: (bool(each.obstacles), len(each.proof.minimal)))
    before = {each.path: each.text for each in client.files}
    return Fix(
        changes=tuple(_described(best.changes, client)),
        closed=best.is_closed,
        left=tuple(each.to_json() for each in best.proof.minimal),
        obstacles=tuple(
            dict.fromkeys(obstacle for each in tried if not best.is_closed for obstacle in each.obstacles)
        ),
        unchecked=tuple(
            e.removeprefix(_DOUBT) for e in best.proof.problems if _is_about_coverage(e, best.proof)
        ),
        _edits=tuple(Edit(path, before.get(path, ""), text) for path, text in best.client.texts.items()),
    )


def _closing(
    client: AuditedClient, run: Run, start: list[SettingChange], costs: Interruptions, prove: Prove
) -> _Tried:
    """One route can hide another, so each audit's routes are closed until it finds none."""
    tried = _Tried([], client, run, [])
    for number in range(_MOST_ROUNDS):
        changes = (not number and start) or _against(tried.client, tried.proof.minimal, costs)
        if tried.proof.stopped_early or not (new := [each for each in changes if each not in tried.changes]):
            break
        changed = tried.client.with_changes(new)
        proof = prove(changed)
        tried = _Tried([*tried.changes, *new], changed, proof, list(_obstacles(run, proof, changed)))
    return tried


def _against(client: AuditedClient, findings: Sequence[Finding], costs: Interruptions) -> list[SettingChange]:
    chosen: list[Grant] = []
    for finding in findings:
        options = _options(client, finding)
        if options and not any(each in chosen for each in options):
            chosen.append(_cheapest(options, finding, costs))
    asked = [each.tool for each in chosen if not each.key]  # whatever allows them
    steps = [client.asking_about(each) for each in asked]
    steps += [client.withdrawing(each, kept_under(each)) for each in chosen if each.tool not in asked]
    changes = [each for step in steps for each in step]
    return [each for place, each in enumerate(changes) if each not in changes[:place]]


def _options(client: AuditedClient, finding: Finding) -> list[Grant]:
    """The entries that it needs. A way out that the client allows by itself counts as one, with no place."""
    grants, tool = [each for each in client.grants if each.entry in (finding.rules or ())], finding.tools[-1]
    is_own = all(each.tool != tool for each in grants) and client.asking_about(tool)
    return [*grants, Grant(ClientRule("", tool), (), "tool", tool, tool)] if is_own else grants


def _cheapest(options: list[Grant], finding: Finding, costs: Interruptions) -> Grant:
    """Among equals, the one that lets the secret out."""
    return min(options, key=lambda each: (costs.of_withdrawing([each]), each.tool != finding.tools[-1]))


def _obstacles(run: Run, proof: Run, client: AuditedClient) -> Iterator[str]:
    """A change that keeps everything from running closes nothing."""
    yield from (each for each in proof.problems if not _is_about_coverage(each, proof))
    remaining = {each.entry.rule for each in client.grants if each.kind == "shell"}
    if not proof.stopped_early and (
        stopped := remaining.intersection(run.method.ran).difference(proof.method.ran)
    ):
        yield f"with the change, these rules no longer let a command run: {', '.join(sorted(stopped))}"


def _is_about_coverage(problem: str, proof: Run) -> bool:
    """Whether it names a part of the settings that no audit reaches, with or without the change."""
    return problem.startswith(_DOUBT) and not proof.out_of_time and UNCHECKED_CALL not in problem


def _described(changes: list[SettingChange], client: AuditedClient) -> Iterator[FixChange]:
    """Without a narrower rule that had to be withdrawn again."""
    for each in changes:
        undone = each._replace(action="add" if each.action == "remove" else "remove")
        if each.action == "set" or undone not in changes:
            file, value = shown_path(each.file, client.project), with_strings(each.value, redacted)
            yield FixChange(file, each.action, tomlkit.key(each.key).as_string(), value)
