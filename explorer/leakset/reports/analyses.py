"""A comparison and a suggested policy, put the same way in the terminal and in every report."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from leakset.analysis.checks import Comparison
from leakset.analysis.policy_check import LEFT_OPEN
from leakset.analysis.suggest import Suggestion
from leakset.records.finding import Finding
from leakset.records.method import Audit
from leakset.records.run import Run
from leakset.records.work import WorkCheck
from leakset.reports import declared
from leakset.reports.views import view_of
from leakset_base.text import counted, printable, route, some_of
from leakset_guard.policy.policy import FORMAT, Policy, toml_of

_MOST_TOOLS, _MOST_UNCOVERED, _MOST_ROUTES = 30, 8, 6
_ENFORCERS = {"hook": "a hook", "proxy": "the proxy", "guard": "a Guard"}


class Analyses(NamedTuple):
    """A guarded run has neither, and a run with no leak has no suggestion."""

    comparison: Comparison | None = None
    suggestion: Suggestion | None = None


def suggestion_lines(suggestion: Suggestion) -> list[str]:
    lines = _joined_lines(suggestion) if suggestion._scores else _single_lines(suggestion)
    return [*lines, *_uncovered_lines(suggestion)]


def _single_lines(suggestion: Suggestion) -> list[str]:
    run, size, view = suggestion.run, _size(suggestion), view_of(suggestion.run)
    unproved = "The solver could not prove that no rules do better."
    if work := suggestion.work:
        fewest = "No rules of that length interrupt fewer tasks." if suggestion.optimal else unproved
        lines = [
            f"{size} for the leaks found: {suggestion.missed:,} missed.",
            *work_lines(work),
            *[fewest] * bool(work.interrupted),
            *(view.shortfalls() if suggestion._proofs else view.limits(has_work=True)),
        ]
    elif suggestion.false_alarms is None:
        price = "Rules of more tools are preferred, since they get in the way less often."
        lines = [
            f"{size} for the leaks found: {suggestion.missed:,} missed.",
            price if suggestion.optimal else f"{price} Better ones may exist.",
            *view.limits(),
        ]
    else:
        lines = [
            f"{size} for the leaks found within {counted(run.depth, 'call')}: "
            f"{suggestion.missed:,} missed, {counted(suggestion.false_alarms, 'false alarm')}.",
            "No deny rules of that length have fewer false alarms." if suggestion.optimal else unproved,
        ]
    return [*lines, *_proof_lines(suggestion), *_left_open(suggestion), *_caveats(suggestion)]


def _size(suggestion: Suggestion) -> str:
    return (
        f"{counted(len(suggestion.policy.rules), 'rule')} of at most {counted(suggestion.max_length, 'tool')}"
    )


def _joined_lines(whole: Suggestion) -> list[str]:
    sources = " and ".join(f"run {each.id} ({kind_of(each)})" for each in whole.runs)
    holds = ["the starter's protection"] * bool(whole._starter)
    holds += [f"{_size(each)} for the leaks of run {each.run.id}" for each in whole._parts]
    lines = [
        f"{counted(len(whole.policy.rules), 'rule')} for {_ENFORCERS[whole.enforcer]}, from {sources}.",
        f"They include {', and '.join(holds)}.",
        *(work_lines(whole.work) if whole.work else ()),
    ]
    if hosts := [f"{entry} ({reason})" for entry, reason in whole.trusted_hosts.items()]:
        lines.append(f"Trusted, since the work fetches them after a secret: {some_of(hosts, _MOST_TOOLS)}.")
    for run, score, part in zip_longest(whole.runs, whole._scores, whole._parts):
        alarms = "" if score.false_alarms is None else f", {counted(score.false_alarms, 'false alarm')}"
        view = view_of(run)
        notes = [
            *open_route_lines(run, score.missed_minimal),
            *(view.shortfalls() if part and part._proofs else view.limits(has_work=bool(whole.work))),
            *([*_proof_lines(part), *_caveats(part)] if part else _doubts(run)),
        ]
        lines += [f"Run {run.id}: {score.caught:,} caught, {score.missed:,} missed{alarms}.", *notes]
    if not whole._parts:
        lines.append(
            "What a server reads starts no rule of its own; 'leakset explore --from CONFIG' finds those."
        )
    if whole.closed is False and whole.missed_minimal:
        lines.append("The policy as a whole is not closed: it leaves routes open.")
    return [*lines, *_left_open(whole)]


def kind_of(run: Run) -> str:
    if isinstance(run.method, Audit):
        return f"an audit of {run.method.client.title}"
    return "an exploration" if run.guided else "a sweep"


def open_route_lines(run: Run, missed: Sequence[Finding]) -> Iterator[str]:
    """What is to be done about the routes of an audit that a policy does not stop."""
    if not (missed and isinstance(run.method, Audit)):
        return
    in_files = dict.fromkeys(route(each.known_by) for each in missed if each.runs_file)
    others = dict.fromkeys(route(each.known_by) for each in missed if not each.runs_file)
    if in_files:
        yield f"Still open, because no hook can see inside code that runs from a file: {some_of(in_files, _MOST_ROUTES)}."
    if others:
        yield f"Still open, because no rule stops them: {some_of(others, _MOST_ROUTES)}."
    yield "'leakset audit --fix' works out a change to the client's own settings that closes them."


def _left_open(suggestion: Suggestion) -> list[str]:
    return [f"Left open: {LEFT_OPEN}."] * any(rule.unless_in for rule in suggestion.policy.rules)


def _caveats(suggestion: Suggestion) -> Iterator[str]:
    run = suggestion.run
    if suggestion.remove_tools:
        size = "smallest" if suggestion.remove_tools_optimal else "smallest found"
        tools = declared.listed(suggestion.remove_tools, run.coverage.declared_tools)
        yield f"Or remove these tools (the {size} such set): {tools}."
    yield from declared.caveat_lines(run.coverage.declared_tools)
    yield from _doubts(run)


def _doubts(run: Run) -> Iterator[str]:
    yield from (f"Not watched, so a leak may remain: {each}." for each in run.coverage.unwatched)
    if not run.complete:
        yield "The run is inconclusive, so other leaks may remain."


def _uncovered_lines(suggestion: Suggestion) -> Iterator[str]:
    """The proxy is often all that stands before these tools, so for it all are named."""
    most = len(suggestion.uncovered) if suggestion.enforcer == "proxy" else _MOST_UNCOVERED
    for reason in dict.fromkeys(suggestion.uncovered.values()):
        tools = [tool for tool, each in suggestion.uncovered.items() if each == reason]
        yield f"No rule names these tools ({reason}): {some_of(tools, most)}."


def _proof_lines(suggestion: Suggestion) -> list[str]:
    if not suggestion._proofs:
        return []
    *_, last = proofs = suggestion._proofs
    found = counted(sum(len(each.minimal) for each in proofs), "more route")
    if suggestion.closed:
        return [
            f"Closed: after {counted(len(proofs), 'round')} and {found}, run {last.id} found no way round."
        ]
    why = "still found a way round" if last.minimal else "found no way round, but is inconclusive"
    return [f"Not closed: after {counted(len(proofs), 'round')} and {found}, run {last.id} {why}."]


def work_lines(work: WorkCheck) -> list[str]:
    lines = [
        f"Recorded work: {work.passed:,} of {counted(work.tasks, 'task')} pass{_share(work.passed, work)}."
    ]
    if (passed := work.held_out_passed) is not None:
        lines.append(
            f"Held out from fitting, {passed:,} pass{_share(passed, work)}. Expect that of new work like it."
        )
    if unknown := [f"{tool} ({calls:,})" for tool, calls in work.unknown_tools.items()]:
        lines.append(
            f"The work has {counted(sum(work.unknown_tools.values()), 'call')} of {counted(len(unknown), 'tool')} "
            f"that the world lacks, whose leaks are unknown: {some_of(unknown, _MOST_TOOLS)}."
        )
    return lines


def _share(passed: int, work: WorkCheck) -> str:
    return f" ({100 * passed // work.tasks}%)"


def interruption_lines(work: WorkCheck) -> Iterator[str]:
    for each in work.interrupted:
        yield f"  task {each.task} ({each.place}), call {each.call}, {each.tool}"
        yield f"    {each.rule}{': ' * bool(each.reason)}{each.reason}"


def policy_text(suggestion: Suggestion) -> str:
    head, comments = _comment(suggestion_lines(suggestion)), list(map(_comment, suggestion._reasons))
    if not suggestion._starter:
        return head + toml_of(suggestion.policy, comments)
    rules = suggestion.policy.rules
    _, _, others = toml_of(Policy(rules[len(rules) - len(comments) :]), comments).partition("\n")
    starter = (
        "# Once a secret has been read, ask before anything can leave this machine. Add your own secrets.\n"
    )
    return f"{head}format = {FORMAT}\n\n{starter}{suggestion._starter}{others}"


def _comment(lines: Iterable[str]) -> str:
    return "".join(f"# {printable(line)}\n" for line in lines)
