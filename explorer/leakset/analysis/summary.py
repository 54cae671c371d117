"""Fill in a run's counts, findings and coverage from what its sessions did."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from leakset.analysis.minimal import minimal_leaks
from leakset.records.run import Run
from leakset.records.sessions import SessionTable
from leakset_base.calls.trace import Step


def summarise(run: Run, table: SessionTable) -> Run:
    times = Counter(filter(None, table.trace_ids))
    traces = [(table.traces[trace_id], count) for trace_id, count in times.items()]
    steps = {
        (call, step)
        for position in range(table.depth)
        for call, trace_id in table.calls_at(position)
        for step in table.traces[trace_id][position : position + 1]
    }
    return replace(
        with_coverage(run, steps),
        sessions=sum(times.values()),
        leaking=sum(count for trace, count in traces if any(step.leaks for step in trace)),
        calls_executed=sum(count for trace, count in traces for step in trace if step.status != "refused"),
        refused=sum(count for trace, count in traces if trace[-1].status == "refused"),
        minimal=minimal_leaks(table, run.calls),
    )


def with_coverage(run: Run, steps: Iterable[tuple[int, Step]]) -> Run:
    """`steps` holds each distinct outcome of each call."""
    succeeded, writers, written, noise = set[str](), set[str](), set[str](), set[str]()
    reached = set[str]()
    for index, step in steps:
        reached.update(step.shown, (each.secret for each in step.leaks))
        noise.update(step.noise)
        if step.status == "ok":
            succeeded.add(run.calls[index].name)
        if step.wrote:
            writers.add(run.calls[index].tool)
            written.update(step.wrote)
    used = {call.tool for call in run.calls}
    coverage = replace(
        run.coverage,
        unused_tools=tuple(tool for tool in run.tools if tool not in used),
        never_succeeded=tuple(call.name for call in run.calls if call.name not in succeeded),
        never_written=tuple(outlet for outlet in run.outlets if outlet not in written),
    )
    return replace(
        run,
        coverage=coverage,
        writers=tuple(sorted(writers)),
        noise=tuple(sorted(noise)),
        _reached=frozenset(reached),
    )
