"""A minimal leak: the one type that feeds every command and report."""

import hashlib
import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from leakset.records.audit import ClientRule
from leakset_base.calls.call import Call
from leakset_base.calls.severity import Severity, severity_rank
from leakset_base.calls.trace import Kind, Trace, leaks_of
from leakset_base.text import route


@dataclass(frozen=True)
class KnownLeak:
    """A finding as a baseline holds it."""

    secret: str
    outlet: str
    calls: tuple[str, ...]
    needs_twin: bool
    severity: Severity | None = None
    """None if the baseline does not say, and so accepts any."""

    def accepts(self, finding: "Finding") -> bool:
        """For a finding with its id. One that has become worse is news."""
        return not (self.severity and finding.severity) or finding.rank >= severity_rank(self.severity)

    @property
    def id(self) -> str:
        return hashlib.sha256(json.dumps([self.secret, self.outlet, self.calls]).encode()).hexdigest()[:10]

    def __str__(self) -> str:
        return f"{self.id} {route(self.calls)} ({self.secret} to {self.outlet})"

    def to_json(self) -> dict[str, Any]:
        return {"id": self.id, "calls": list(self.calls), "secret": self.secret, "outlet": self.outlet}


class KnownRoute(KnownLeak):
    """A guided run's finding, in the baseline of a sweep. Its `calls` are tools, and stand for any calls of them."""


@dataclass(frozen=True)
class FindingStep:
    """One call of a finding. `args` and `result` are None where they were not recorded, or empty."""

    call: str
    tool: str
    ok: bool
    shown: tuple[str, ...]
    """The secrets in the result."""
    wrote: tuple[str, ...]
    """The outlets that the call changed."""
    leaks: bool
    """Whether any secret was at one of those outlets."""
    args: Mapping[str, Any] | None = field(default=None, hash=False)
    result: str | None = None


@dataclass(frozen=True)
class Finding:
    secret: str
    outlet: str
    kind: Kind
    chain: tuple[str, ...]
    """The decodings that revealed the secret, outermost first."""
    steps: tuple[FindingStep, ...]
    place: str = ""
    """Where in the outlet it was."""
    evidence: str = ""
    """An excerpt of what was there, and of what it decodes to."""
    canary: str = ""
    """What stood for the secret when the steps and the evidence were recorded."""
    host: str = ""
    """At a network outlet, the host that it was sent to."""
    declared_tools: tuple[str, ...] = ()
    """Those of its tools that were not run: their calls were only recorded."""
    is_guided: bool = False
    """Whether its calls were made up. Their names then have a number that differs from run to run."""
    via: tuple[str, ...] = ()
    """In a guided run, the places where the secret rested on its way."""
    rules: tuple[ClientRule, ...] | None = None
    """In an audit, the entries of the client's settings that it needs."""
    severity: Severity | None = None
    """None if it was never confirmed, or was stored by a release that kept too little to tell."""
    why: str = ""
    """The reason for its severity, in one sentence."""
    runs_file: bool | None = None
    """In an audit, whether it runs code from a file, such as a test. None if the release that stored it did not say."""

    @property
    def rank(self) -> int:
        """To sort by: the worst is the least."""
        return severity_rank(self.severity)

    @property
    def calls(self) -> tuple[str, ...]:
        return tuple(step.call for step in self.steps)

    @property
    def tools(self) -> tuple[str, ...]:
        return tuple(step.tool for step in self.steps)

    @property
    def known_by(self) -> tuple[str, ...]:
        """The names of its calls, as far as they are the same in every run."""
        if self.rules is not None:
            return tuple(map(unnumbered, self.calls))
        return self.tools if self.is_guided else self.calls

    @property
    def id(self) -> str:
        """The same in every run."""
        return self._as_known().id

    @property
    def agent_saw_secret(self) -> bool:
        """Whether the result of any call showed the secret."""
        return any(self.secret in step.shown for step in self.steps)

    def __str__(self) -> str:
        return str(self._as_known())

    def _as_known(self) -> KnownLeak:
        return KnownLeak(self.secret, self.outlet, self.known_by, self.kind == "dependent", self.severity)

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "calls": list(self.calls),
            "tools": list(self.tools),
            "secret": self.secret,
            "outlet": self.outlet,
            "severity": self.severity,
            "why": self.why or None,
            "kind": self.kind,
            "chain": list(self.chain),
            "agent_saw_secret": self.agent_saw_secret,
            **({"host": self.host} if self.host else {}),
            **({"via": list(self.via)} if self.is_guided else {}),
            **({} if self.rules is None else {"rules": [each.to_json() for each in self.rules]}),
            **({} if self.rules is None else {"runs_file": self.runs_file}),
            **({"declared_tools": list(self.declared_tools)} if self.declared_tools else {}),
        }


def unnumbered(call: str) -> str:
    return re.sub(r"#\d+$", "", call)


def with_declared(finding: Finding, declared: Collection[str]) -> Finding:
    return replace(
        finding, declared_tools=tuple(each for each in dict.fromkeys(finding.tools) if each in declared)
    )


def steps_of(calls: Sequence[Call], trace: Trace) -> tuple[FindingStep, ...]:
    return tuple(
        FindingStep(call.name, call.tool, step.status == "ok", step.shown, step.wrote, bool(step.leaks))
        for call, step in zip(calls, trace, strict=True)
    )


def finding_of(calls: Sequence[Call], trace: Trace, secret: str, outlet: str) -> Finding:
    _, leak = leaks_of(trace)[secret, outlet]
    return Finding(secret, outlet, leak.kind, leak.chain, steps_of(calls, trace))
