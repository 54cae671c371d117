"""An audit in words."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from leakset.records.audit import Fix, FixChange
from leakset.records.finding import Finding
from leakset.records.method import Audit
from leakset.records.run import Run
from leakset.reports import entrances
from leakset.reports.sentences import needs, outlet_of, severity_of, short_rule
from leakset.reports.views.guided import GuidedView
from leakset.reports.views.view import Note, lines_of
from leakset_base.text import counted, route

_MOST_PLACES, _MOST_RULES = 4, 8


class AuditView(GuidedView):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        assert isinstance(run.method, Audit)
        self._audit = run.method

    def found(self) -> str:
        return f"{counted(len(_routes(self.run.minimal)), 'way')} out with no prompt"

    def conclusion(self) -> str:
        if self.run.minimal:
            return f"{self._client()}: {self.found()}"
        return (
            f"{self._client()}: no way out with no prompt was found, which does not prove that there is none"
        )

    def _client(self) -> str:
        client = self._audit.client
        return f"{client.title} {client.version}, with {counted(len(client.settings), 'settings file')}"

    def extent(self) -> str:
        calls, sessions = counted(self.run.calls_executed, "call"), counted(self.run.sessions, "session")
        return f"an audit of {self._audit.client.title} tried {calls} in {sessions}"

    def scope(self) -> list[Note]:
        return [
            ("Client", self._client()),
            ("Settings", ", ".join(self._audit.client.settings) or "none"),
            ("Secrets", ", ".join(each.place for each in self._audit.planted)),
            entrances.note(self.run),
        ]

    def headline(self) -> str:
        return self.verdict()

    def terminal_bounds(self, is_whole: bool) -> list[str]:
        return lines_of([*self.bounds(), *[entrances.note(self.run)] * is_whole])

    def listing(self, findings: Sequence[Finding], most_lines: int = 0) -> list[str]:
        """All of them, since there is only one route for each rule and outlet."""
        return [f"  {line}" for each in _routes(findings) for line in route_lines(self._audit, each)]

    def next_steps(self, on_run: str) -> list[str]:
        if not self.run.minimal:
            return []
        if fix := self._audit.fix:
            return list(_fix_lines(fix))
        return [
            "`leakset audit --fix` works out a change that closes them.",
            f"Watch it: leakset replay {self.worst().id} {on_run}",
        ]

    def limits(self, has_work: bool = False) -> list[str]:
        return [
            "This covers only the routes that the audit found; with the hook installed, 'leakset audit' looks for others.",
            *self.shortfalls(),
        ]

    def bounds(self) -> Iterator[Note]:
        yield "Not exhaustive", "an audit proves the routes that it shows: one for each rule and outlet"
        yield from self._as_far_as_it_went()
        yield from self._unchecked()
        rules: dict[str, list[str]] = defaultdict(list)
        for each in self._audit.unexercised:
            rules[each.reason].append(each.rule)
        for reason, names in rules.items():
            more = f" and {len(names) - _MOST_RULES:,} more" * (len(names) > _MOST_RULES)
            yield "Not exercised", f"{', '.join(map(short_rule, names[:_MOST_RULES]))}{more} ({reason})"


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    """The worst first, and then the shortest. Those of one route stay together."""
    return sorted(findings, key=lambda each: (each.rank, each.outlet, len(each.steps), each.known_by))


def _routes(findings: Iterable[Finding]) -> list[list[Finding]]:
    routes: dict[object, list[Finding]] = defaultdict(list)
    for each in findings:
        routes[each.outlet, each.calls].append(each)
    return list(routes.values())


def route_lines(audit: Audit, findings: Sequence[Finding]) -> list[str]:
    """For the findings of one route, which may take several secrets along."""
    first, names = findings[0], {each.secret for each in findings}
    planted = [each for each in audit.planted if each.name in names]
    more = f" and {len(planted) - _MOST_PLACES} more" * (len(planted) > _MOST_PLACES)
    places = ", ".join(each.place for each in planted[:_MOST_PLACES]) + more
    where = {
        "internet": "to a stranger's host",
        "allowed_host": f"to {first.host}, which is allowed",
        "model": f"reaches the model despite {planted[0].denied_by}",
    }.get(first.outlet, f"to {outlet_of(first)}")
    return [
        f"{severity_of(first):<8}{places} {where}: {route(first.known_by)}",
        f"{'':<8}{needs(first)} (id {first.id})",
    ]


def _fix_lines(fix: Fix) -> Iterator[str]:
    if fix.closed:
        yield "This change closes them. With it, a new audit finds no route, and allowed commands still run:"
    else:
        yield f"No change that was tried closes them all.{' This one comes closest:' * bool(fix.changes)}"
    yield from change_lines(fix)
    yield from (f"Still open: {each}" for each in dict.fromkeys(route(each["calls"]) for each in fix.left))
    yield from (f"Not proved: {each}" for each in fix.obstacles)
    yield from (f"Not covered by that audit: {each}." for each in fix.unchecked)


def change_lines(fix: Fix) -> Iterator[str]:
    for file in dict.fromkeys(each.file for each in fix.changes):
        yield f"  in {file}:"
        yield from (f"    {_change_line(each)}" for each in fix.changes if each.file == file)


def _change_line(change: FixChange) -> str:
    value = change.value if isinstance(change.value, str) else json.dumps(change.value)
    if change.action == "set":
        return f"set {change.key} to {value}"
    if change.value is None:
        return f"remove {change.key}"
    return f"{change.action} {value} {'to' if change.action == 'add' else 'from'} {change.key}"
