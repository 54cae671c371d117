"""The result of any search."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from leakset.records.audit import Fix
from leakset.records.finding import Finding, KnownLeak, KnownRoute, with_declared
from leakset.records.footprint import Footprint
from leakset.records.method import EverySequence, Guided, Merged, Method
from leakset_base.calls.call import Call
from leakset_base.calls.severity import Severity, is_at_least
from leakset_base.errors import InputError, nearest

JSON_FORMAT = 1
DEFAULT_DB = Path("results/sweep.db")


@dataclass(frozen=True)
class Coverage:
    """What a sweep says nothing about."""

    unused_tools: tuple[str, ...] = ()
    never_succeeded: tuple[str, ...] = ()
    never_written: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    """The servers that the world says it does not cover, each with the reason."""
    unusable_tools: tuple[str, ...] = ()
    """What looks like a tool but cannot be run, each with the reason."""
    unwatched: tuple[str, ...] = ()
    """What calls did, or were kept from doing, where no outlet watches. A leak could hide there."""
    failed_on_default_reply: tuple[str, ...] = ()
    """The calls that failed after the stand-in's default reply, each with the request. They may have stopped half-way."""
    unmatched_replies: tuple[str, ...] = ()
    """The world's replies that answered no request."""
    declared_tools: tuple[str, ...] = ()
    """The tools that are known only from a saved list. What they would return or do is unknown."""

    def noting(self, noticed: "Noticed") -> "Coverage":
        return replace(
            self,
            unwatched=tuple(sorted({*self.unwatched, *noticed.unwatched})),
            failed_on_default_reply=tuple(sorted({*self.failed_on_default_reply, *noticed.cut_short})),
            unmatched_replies=tuple(each for each in self.unmatched_replies if each not in noticed.matched),
        )


class Noticed(NamedTuple):
    """What workers saw beside their sessions' traces."""

    unwatched: tuple[str, ...] = ()
    cut_short: tuple[str, ...] = ()
    matched: tuple[str, ...] = ()
    entrances: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, repr=False)
class Run:
    db: Path
    id: int
    world: Path | None
    """None for the reference world."""
    digest: str
    """A hash of the world's files."""
    depth: int
    calls: tuple[Call, ...]
    secrets: tuple[str, ...]
    outlets: tuple[str, ...]
    tools: tuple[str, ...] = ()
    """All tools on offer, whether or not a call uses them."""
    writers: tuple[str, ...] = ()
    """The tools that were seen changing an outlet."""
    entrances: tuple[str, ...] = ()
    """The tools that were seen handing the agent text from outside."""
    sessions: int = 0
    leaking: int = 0
    calls_executed: int = 0
    minimal: tuple[Finding, ...] = ()
    coverage: Coverage = Coverage()
    problems: tuple[str, ...] = ()
    """Why the run is inconclusive."""
    warnings: tuple[str, ...] = ()
    method: Method = field(default_factory=EverySequence)
    write_only: tuple[str, ...] = ()
    """The outlets that a merged run assumes no tool reads, and no leak needs two writes to."""
    twin: bool = False
    twin_checked: bool = False
    """Whether the sessions that wrote an outlet were repeated as twins, in a run that is no twin run."""
    noise: tuple[str, ...] = ()
    """The outlets that differed in a twin run for some other reason than the secret."""
    policy: str | None = None
    """The text of the policy that guarded the sessions, if one did."""
    refused: int = 0
    """How many sessions that guard stopped."""
    baseline: tuple[KnownLeak, ...] | None = None
    min_severity: Severity = "low"
    """The least that fails its gate."""
    isolated: bool = False
    stopped_early: bool = False
    seconds: float = 0.0
    tool_seconds: float = 0.0
    """The time spent inside tools, summed over the workers."""
    footprints: tuple[Footprint, ...] = ()
    _signatures: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    """The names of each tool's arguments, where they are known."""
    _placeholders: Mapping[str, str] = field(default_factory=dict, compare=False)
    """What `root` and the outlets stood for in one worker."""
    _reached: frozenset[str] = field(default=frozenset(), compare=False)
    """The secrets that a sweep's calls showed or leaked. Not stored."""

    def __post_init__(self) -> None:
        """Wherever the findings came from, the worst are first, and each says which of its tools were not run."""
        minimal = sorted(self.minimal, key=lambda each: each.rank)
        if declared := set(self.coverage.declared_tools):
            minimal = [with_declared(each, declared) for each in minimal]
        object.__setattr__(self, "minimal", tuple(minimal))

    @property
    def guided(self) -> bool:
        return isinstance(self.method, Guided)

    @property
    def merged(self) -> bool:
        return isinstance(self.method, Merged)

    @property
    def states(self) -> int:
        return self.method.states

    @property
    def closed(self) -> bool:
        """Whether a merged run's minimal leaks are all that there are at any depth, for these calls."""
        return self.complete and self.method.is_closed

    @property
    def seed(self) -> int:
        return self.method.seed

    @property
    def out_of_time(self) -> bool:
        """Whether its budget ended a guided run."""
        return self.method.out_of_time

    @property
    def fix(self) -> Fix | None:
        """The change that an audit with `fix` has worked out, if it found a route."""
        return self.method.fix

    @property
    def complete(self) -> bool:
        """False if the run is inconclusive, for any reason."""
        return not self.problems

    @property
    def clean(self) -> bool:
        """True only for a complete sweep that found no leak."""
        return self.complete and self.method.is_exhaustive and not self.minimal

    @property
    def new(self) -> tuple[Finding, ...]:
        """The findings that the baseline lacks, or has as less severe: all of them, if there is none."""
        known = {each.id: each for each in known_leaks(self)}
        return tuple(e for e in self.minimal if e.id not in known or not known[e.id].accepts(e))

    @property
    def failing(self) -> tuple[Finding, ...]:
        """The new findings that fail its gate. Without one, a run is complete only if it has no doubt."""
        return tuple(each for each in self.new if is_at_least(each.severity, self.min_severity))

    @property
    def not_found_again(self) -> tuple[KnownLeak, ...]:
        """The baseline's leaks that this run did not come upon. They may well be there still."""
        found = {each.id for each in self.minimal}
        return tuple(each for each in self.baseline or () if each.id not in found)

    @property
    def gone(self) -> tuple[KnownLeak, ...]:
        """The baseline's leaks that this run looked for and did not find."""
        return tuple(
            each
            for each in self.not_found_again
            if self.complete
            and not isinstance(each, KnownRoute)
            and self.method.is_exhaustive
            and (self.closed or len(each.calls) <= self.depth)
            and (self.twin or self.twin_checked or not each.needs_twin)
        )

    @property
    def known_tools(self) -> frozenset[str]:
        """The tools that a policy may name: those on offer, and those that are only recorded."""
        return frozenset([*self.tools, *(call.tool for call in self.calls)])

    @property
    def working_tools(self) -> set[str]:
        """Those of which a call has succeeded."""
        if self.footprints:
            return {each.name for each in self.footprints if each.exercised}
        return {call.tool for call in self.calls if call.name not in self.coverage.never_succeeded}

    def finding(self, id: str) -> Finding:
        for finding in self.minimal:
            if finding.id == id:
                return finding
        hint = nearest(id, [each.id for each in self.minimal]) if self.minimal else "it has none"
        raise InputError(f"run {self.id} has no finding '{id}' (for an earlier run, give --run); {hint}")

    def __repr__(self) -> str:
        found = list(map(str, self.minimal))
        if not self.method.is_exhaustive:
            found = [f"guided, so never clean; {len(found)} found", *map(str, self.new[:10])]
        verdict = "clean" if self.clean else "; ".join([*found, *self.problems])
        verdict += "; its declared tools were not run" if self.coverage.declared_tools else ""
        return f"<Run {self.id}, depth {self.depth}, {self.sessions} sessions: {verdict}>"

    def to_json(self) -> dict[str, Any]:
        data = {
            **json_header(self),
            "sessions": self.sessions,
            "leaking": self.leaking,
            "calls_executed": self.calls_executed,
            "minimal": [finding.to_json() for finding in self.minimal],
            "entrances": list(self.entrances),
            "coverage": {key: list(names) for key, names in asdict(self.coverage).items()},
            "merged": self.merged,
            "twin": self.twin,
            "twin_checked": self.twin_checked,
            "guarded": self.policy is not None,
            "isolated": self.isolated,
            "warnings": list(self.warnings),
        }
        more = {
            "closed": self.closed,
            "states": self.states,
            "write_only": list(self.write_only),
            "tools": [each.to_json() for each in self.footprints],
            "seed": self.seed,
        }
        if self.baseline is not None:
            more["not_found_again"] = [each.to_json() for each in self.not_found_again]
        data |= {key: more[key] for key in more if key in self.method.json_keys} | self.method.to_json()
        if self.twin or self.twin_checked:
            data["noise"] = list(self.noise)
        if self.min_severity != "low":
            data["min_severity"] = self.min_severity
        if self.policy is not None:
            data["refused"] = self.refused
        if self.baseline is not None:
            data["new"] = [each.to_json() for each in self.new]
            data["gone"] = [each.to_json() for each in self.gone]
        return data


def with_reason(name: str, reason: str) -> str:
    """An entry of `left_out` or `unusable_tools`."""
    return f"{name} ({reason})"


def name_in(entry: str) -> str:
    return entry.partition(" (")[0]


def known_leaks(run: Run) -> list[KnownLeak]:
    """The baseline, with a guided run's routes replaced by the findings of this run that take them."""
    routes = {(k.secret, k.outlet, k.calls): k for k in run.baseline or () if isinstance(k, KnownRoute)}
    return [each for each in run.baseline or () if not isinstance(each, KnownRoute)] + [
        KnownLeak(each.secret, each.outlet, each.calls, each.kind == "dependent", known.severity)
        for each in run.minimal
        if (known := routes.get((each.secret, each.outlet, each.tools)))
    ]


def reached_secrets(run: Run) -> set[str]:
    """Those that a guided run's calls showed or moved."""
    places = {place for each in run.footprints for place in each.reads}
    return {each for each in run.secrets if f"secret:{each}" in places} | {
        each.secret for each in run.minimal
    }


def with_noticed(run: Run, noticed: Noticed) -> Run:
    entrances = tuple(sorted({*run.entrances, *noticed.entrances}))
    return replace(run, coverage=run.coverage.noting(noticed), entrances=entrances)


def json_header(run: Run) -> dict[str, Any]:
    """What every report on a run starts with, so that none can hide that it is inconclusive."""
    declared = run.coverage.declared_tools
    return {
        "format": JSON_FORMAT,
        "run": run.id,
        "depth": run.depth,
        "complete": run.complete,
        "problems": list(run.problems),
        **run.method.marks(),
        **({"tools_not_run": list(declared)} if declared else {}),
    }


def problems_of(runs: Sequence[Run]) -> list[str]:
    return [f"run {run.id}: " * (len(runs) > 1) + each for run in runs for each in run.problems]


def joint_header(runs: Sequence[Run]) -> dict[str, Any]:
    """That of the first run, but complete only if all are."""
    problems = problems_of(runs)
    return {**json_header(runs[0]), "complete": not problems, "problems": problems}
