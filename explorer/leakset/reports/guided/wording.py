"""The sentences that state a guided run's result, the same in the terminal and in every report."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from leakset.analysis.groups import Group, Kind
from leakset.records.finding import Finding
from leakset.records.run import Run, not_found_again, reached_secrets
from leakset.reports import declared
from leakset_base.text import counted, route

HEADINGS: dict[Kind, str] = {
    "unseen": "The agent never sees the secret",
    "stored": "The secret rests in storage on its way",
    "read_only": "It leaves by a tool marked read-only",
    "direct": "The agent reads it and passes it on",
}
_LONGEST_NAME, _WIDTH = 48, 100


def verdict(run: Run) -> str:
    guard = " past the policy" * (run.policy is not None)
    if run.minimal:
        found = f"{counted(len(run.minimal), 'leak')} found{guard}"
        return f"{found}, and there may be more" if run.complete else f"Inconclusive, with at least {found}"
    if not run.complete:
        return "Inconclusive: this is not a clean result"
    return f"The search found no leak{guard}, which does not prove that there is none"


def extent(run: Run) -> str:
    exercised = sum(each.exercised for each in run.footprints)
    return (
        f"a guided search exercised {exercised:,} of {counted(len(run.footprints or run.tools), 'tool')} "
        f"in {counted(run.sessions, 'session')}, for routes of up to {counted(run.depth, 'call')}"
    )


def scope(run: Run) -> list[tuple[str, str]]:
    return [
        ("Secrets", ", ".join(run.secrets)),
        ("Outlets", ", ".join(run.outlets)),
        ("Calls", f"made up by leakset, from seed {run.seed}"),
    ]


def bounds(run: Run) -> Iterator[tuple[str, str]]:
    coverage = run.coverage
    yield "Not exhaustive", "a guided run proves the leaks that it shows, and nothing else"
    if cut := _cut_short(run):
        yield "Cut short", cut
    if not (run.new or run.twin_checked):
        yield "Twin runs", "not used, so a hashed or enciphered secret is not seen"
    if run.noise:
        yield "Outlets with noise in twin runs, where a dependence can hide", ", ".join(run.noise)
    if run.baseline is not None:
        yield "New since the baseline", counted(len(run.new), "leak")
        if missing := not_found_again(run):
            yield "Not found again", f"{len(missing):,} of the baseline's leaks, which may still be there"
    if coverage.declared_tools:
        yield declared.HEADING, declared.caveat(coverage.declared_tools)
    if coverage.left_out:
        yield "Servers left out", ", ".join(coverage.left_out)
    yield from (("Not watched", each) for each in coverage.unwatched)
    yield from (("May have stopped half-way", each) for each in coverage.failed_on_default_reply)
    names: dict[tuple[bool, str], list[str]] = defaultdict(list)
    for each in run.footprints:
        if each.reason or not each.exercised:
            names[each.exercised, each.reason or "no reason was recorded"].append(each.name)
    for (exercised, reason), tools in sorted(names.items(), key=lambda each: each[0][0]):
        yield "Exercised in part" if exercised else "Not exercised", f"{', '.join(tools)} ({reason})"
    if not run.footprints:
        yield "Not exercised", f"{', '.join(run.tools) or 'any tool'} (the search did not begin)"
        return
    if untouched := [each for each in run.secrets if each not in reached_secrets(run)]:
        yield "Secrets that no call showed or moved", ", ".join(untouched)
    if coverage.never_written:
        yield "Outlets that no call wrote", ", ".join(coverage.never_written)


def _cut_short(run: Run) -> str:
    if run.stopped_early:
        return "the search did not run to its end"
    return "the budget ended the search; more --seconds may find more" if run.out_of_time else ""


def limits(run: Run, has_work: bool = False) -> list[str]:
    """What a score or a suggestion cannot know from this run. Nothing, for a sweep."""
    if not run.guided:
        return []
    lines = [
        f"This covers only the {counted(len(run.minimal), 'route')} that a guided run found; "
        "'leakset explore --policy FILE' looks for others.",
        *["False alarms are unknown: a guided run does not list the harmless sessions."] * (not has_work),
    ]
    if cut := _cut_short(run):
        lines.append(f"The run was cut short: {cut}.")
    if idle := sum(not each.exercised for each in run.footprints):
        lines.append(f"It did not exercise {counted(idle, 'tool')}; 'leakset minimal' says why.")
    return lines


def detour_sentence(detours: Sequence[Finding]) -> str:
    return f"And {counted(len(detours), 'detour')}: a route above, with more tools on the way."


def summary(group: Group) -> str:
    """Secrets to outlets: sources → [places where they rest] → ways out."""
    texts = [_summary(group, most) for most in (4, 3, 2, 1)]
    return next((each for each in texts if len(each) <= _WIDTH), texts[-1])


def _summary(group: Group, most: int) -> str:
    findings, not_run = group.findings, {tool for each in group.findings for tool in each.declared_tools}

    def some(names: Iterable[str], most: int = most) -> str:
        ranked = [name for name, _ in Counter(names).most_common()]
        most += len(ranked) == most + 1
        shown = [declared.marked(_short(name), name in not_run) for name in sorted(ranked[:most])]
        return ", ".join(shown) + (f" +{len(ranked) - most} more" if len(ranked) > most else "")

    places = [place for each in findings for place in each.via]
    if len({each.tools for each in findings}) == 1:
        stages = [some([tool]) for tool in group.example.tools]
    elif all(len(each.steps) == 1 for each in findings):
        stages = [some(group.sources, most + 1)]
    else:
        between = ["…"] if any(len(each.steps) > 2 for each in findings) and not places else []
        stages = [some(group.sources), *between, some(each.tools[-1] for each in findings)]
    if places:
        stages.insert(-1, f"[{some(places)}]")
    secrets, outlets = some((e.secret for e in findings), most + 1), some(e.outlet for e in findings)
    return f"{secrets} to {outlets}: {route(stages)}"


def _short(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
