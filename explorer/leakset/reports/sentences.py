"""The sentences that state a result, the same in the terminal and in every report."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from leakset.records.finding import Finding
from leakset.records.run import Run
from leakset.reports import declared, guided
from leakset_base.calls.trace import Trace, leaks_of
from leakset_base.text import counted


def verdict(run: Run) -> str:
    if run.guided:
        return guided.verdict(run)
    within = "at any depth" if run.closed else f"within {counted(run.depth, 'call')}"
    if run.minimal:
        found = counted(len(run.minimal), "minimal leak")
        return f"{found} {within}" if run.complete else f"Inconclusive, with at least {found}"
    if not run.complete:
        return "Inconclusive: this is not a clean result"
    not_run = len(run.coverage.declared_tools)
    return f"No leak found {within}" + (
        f", with {counted(not_run, 'tool')} {declared.MARK}" if not_run else ""
    )


def extent(run: Run) -> str:
    if run.guided:
        return guided.extent(run)
    return (
        f"{counted(run.sessions, 'session')} {'covered' if run.merged else 'run'} to depth {run.depth}, "
        f"{counted(run.calls_executed, 'call')} executed, {run.leaking:,} leaking"
    )


def scope(run: Run) -> list[tuple[str, str]]:
    """What was asked of the sweep, for a reader who has not seen its command."""
    if run.guided:
        return guided.scope(run)
    return [
        (f"Calls ({len(run.calls)})", ", ".join(declared.call_names(run).values())),
        ("Secrets", ", ".join(run.secrets)),
        ("Outlets", ", ".join(run.outlets)),
        ("Depth", f"sessions of up to {counted(run.depth, 'call')}"),
        ("Twin runs", _twin_runs(run)),
    ]


def _twin_runs(run: Run) -> str:
    if run.twin_checked:
        return "used for the sessions that wrote an outlet"
    return "used" if run.twin else "not used, so a hashed or enciphered secret is not seen"


def terminal_bounds(run: Run) -> list[tuple[str, str]]:
    """A result with nothing new says how hard it looked."""
    return [*([] if run.new or run.twin or run.guided else [("Twin runs", _twin_runs(run))]), *bounds(run)]


def bounds(run: Run) -> Iterator[tuple[str, str]]:
    """What the verdict does and does not cover, as (heading, text) pairs."""
    coverage = run.coverage
    if run.guided:
        yield from guided.bounds(run)
        return
    if run.merged:
        closed = "closed, so no longer session holds another leak" if run.closed else "not closed"
        yield "Merged search", f"{counted(run.states, 'state')}; {closed}"
    if run.merged and run.write_only:
        yield "Assumed: no tool reads, and no leak needs two writes to", ", ".join(run.write_only)
    if run.twin or run.twin_checked:
        yield "Outlets with noise in twin runs, where a dependence can hide", ", ".join(run.noise) or "none"
    if run.baseline is not None:
        yield "New since the baseline", counted(len(run.new), "leak")
        yield "Gone since the baseline", "; ".join(map(str, run.gone)) or "none"
    if run.policy is not None:
        yield "Sessions that the guard stopped", f"{run.refused:,}"
    if coverage.declared_tools:
        yield declared.HEADING, declared.caveat(coverage.declared_tools)
    if coverage.left_out:
        yield "Servers left out", ", ".join(coverage.left_out)
    yield from (("Not covered", each) for each in coverage.unusable_tools)
    yield from (("Not watched", each) for each in coverage.unwatched)
    yield from (("May have stopped half-way", each) for each in coverage.failed_on_default_reply)
    yield "Tools that no call uses", declared.listed(coverage.unused_tools, coverage.declared_tools)
    yield "Calls that never succeeded", ", ".join(coverage.never_succeeded) or "none"
    yield "Outlets that no call wrote", ", ".join(coverage.never_written) or "none"


def nearby(path: Path) -> str:
    """A path as seen from here, so that a shared report names no more of this machine than it must."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def command_on(run: Run, *words: str) -> str:
    return shlex.join(["leakset", *words, "--db", nearby(run.db), "--run", str(run.id)])


def world_name(run: Run) -> str:
    return nearby(run.world) if run.world else "the reference world"


def found_as(finding: Finding) -> str:
    if finding.kind == "dependent":
        return "depends on it"
    return " > ".join(finding.chain) or "plain"


def outlet_of(finding: Finding) -> str:
    """With its host, in which the canary itself may stand."""
    host = re.sub(f"(?i){finding.canary}", "SECRET", finding.host) if finding.canary else finding.host
    return f"{finding.outlet} ({host})" if host else finding.outlet


def finding_cells(finding: Finding) -> tuple[str, str, str, str]:
    """For a table: the secret, the outlet, what it was found as, and whether the agent saw it."""
    return finding.secret, outlet_of(finding), found_as(finding), "yes" if finding.agent_saw_secret else "no"


def how(finding: Finding) -> str:
    if finding.kind == "dependent":
        return "in a form that no decoder reads: the outlet changes when only the secret does"
    loose = {"recased": "in another letter case", "separated": "with separators", "partial": "in part"}
    layers = " over ".join(each for each in finding.chain if each not in loose)
    ways = [loose[each] for each in finding.chain if each in loose]
    return ", ".join([f"encoded as {layers}", *ways] if layers else ways) or "in plain text"


def session_verdict(trace: Trace) -> str:
    if leaks := leaks_of(trace):
        return ", ".join(f"{secret} to {outlet}" for secret, outlet in sorted(leaks))
    return "not run" if not trace else "refused" if trace[-1].status == "refused" else "no leak"
