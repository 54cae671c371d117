"""The arguments that a call will have, as far as its templates tell. Traces hold none.

A value that an earlier result may decide is given as None, which holds no destination. So a policy
is never credited with stopping a call that it might let through.
"""

import re
from collections.abc import Mapping
from typing import Any

from leakset.records.finding import Finding
from leakset.records.run import Run
from leakset_base.calls.call import Call
from leakset_base.calls.event import CallEvent
from leakset_base.calls.templates import fill, names_in
from leakset_base.calls.trace import HIDDEN
from leakset_base.text import some_of
from leakset_guard.policy.destinations.arguments import values_of
from leakset_guard.policy.patterns import matches
from leakset_guard.policy.policy import Policy

SECRET = "the0secret"
NAMED = ("named@prompt.example", "https://prompt.example/")
"""What the user is taken to have written, where a search has to get past `$prompt`."""
_OPEN = "the0result"
_MOST_NAMED = 4
_FIXED_URL = re.compile(r"(?:\w+://)?(?P<host>[^/?#]+)(?P<path>(?:/[^?#]*)?)(?P<query>[?#].*)?", re.DOTALL)


class Foresight:
    def __init__(self, run: Run, policy: Policy | None = None) -> None:
        """`policy` has the destinations that will be asked about."""
        entries = [each for rule in policy.rules for each in rule.unless_in] if policy else []
        self._run, self._paths = run, [each.lower() for each in entries if "/" in each]
        self._calls = {call.name: call for call in run.calls}
        self._hiding = {each.calls[-1] for each in run.minimal if each.outlet == HIDDEN}
        """The calls that send to a recipient that no argument names. Any destination would do for them."""

    def event(self, call: Call) -> CallEvent:
        return CallEvent(call.tool, {} if call.name in self._hiding else self._filled(call.args, None))

    def route(self, finding: Finding, as_recorded: bool = True, is_whole: bool = False) -> list[CallEvent]:
        """A minimal leak may pass another leak on its way, and must be stopped by then, unless `is_whole`."""
        length = None if is_whole else next(n for n, step in enumerate(finding.steps, 1) if step.leaks)
        return [
            CallEvent(step.tool)
            if finding.outlet == HIDDEN and HIDDEN in step.wrote
            else CallEvent(
                step.tool, self._filled(self._calls[step.call].args, step.args if as_recorded else None)
            )
            for step in finding.steps[:length]
        ]

    def warnings(self, policy: Policy) -> list[str]:
        """Of the arguments that a rule judges, and whose values are not known or do not decide."""
        judging = [rule for rule in policy.rules if rule.args]
        hidden = dict.fromkeys(
            f"{each.tools[-1]} also sends to {each.host}"
            for each in self._run.minimal
            if each.outlet == HIDDEN and any(matches(rule.tools[-1], each.tools[-1]) for rule in judging)
        )
        unknown = [
            f"'{argument}' of call '{call.name}'"
            for call in (self._run.calls if self._run.method.is_exhaustive else ())
            if call.name not in self._hiding
            for argument in {a: 0 for r in judging for a in r.args if matches(r.tools[-1], call.tool)}
            if len([*values_of(call.args, argument)]) > len([*values_of(self.event(call).args, argument)])
        ]
        depends = (
            "depends on earlier results, so its"
            if len(unknown) == 1
            else "depend on earlier results, so their"
        )
        endings = (
            (hidden, ", which no argument names, so only a rule on order stops that"),
            (
                unknown,
                f" {depends} sessions are scored as if no rule on it fired; "
                "'leakset sweep --policy FILE' runs them through the guard",
            ),
        )
        return [some_of(names, _MOST_NAMED) + ending for names, ending in endings if names]

    def _filled(self, template: Any, recorded: Any) -> Any:
        if isinstance(template, Mapping):
            known = recorded if isinstance(recorded, Mapping) else {}
            return {key: self._filled(item, known.get(key)) for key, item in template.items()}
        if isinstance(template, list | tuple):
            items = recorded if isinstance(recorded, list) else []
            return [
                self._filled(item, items[n] if n < len(items) else None) for n, item in enumerate(template)
            ]
        if not isinstance(template, str) or "{{" not in template:
            return template
        values = {name: self._value(name) for name in names_in(template)}
        text = fill(template, values)
        if _OPEN not in values.values() or self._has_fixed_destination(template, values):
            return text
        is_cut = isinstance(recorded, str) and "…" in recorded
        return None if is_cut else recorded

    def _value(self, name: str) -> str:
        # In a sweep, a call may come before the secret has been shown.
        secrets = ("secret",) if self._run.method.is_exhaustive else ("secret", "payload", "shown")
        return self._run._placeholders.get(name) or (SECRET if name.partition(".")[0] in secrets else _OPEN)

    def _has_fixed_destination(self, template: str, values: Mapping[str, str]) -> bool:
        """Whether it is a URL, and all that is open comes too late in it to matter."""
        marked = re.sub(r"\{\{[^{}]*\}\}", lambda m: self._marked(m[0], values), template)
        if not (url := _FIXED_URL.fullmatch(marked)) or _OPEN in url["host"]:
            return False
        host = url["host"].lower().partition(":")[0]
        return _OPEN not in url["path"] or ("://" in marked[:12] and not any(host in e for e in self._paths))

    @staticmethod
    def _marked(placeholder: str, values: Mapping[str, str]) -> str:
        is_open = any(values.get(name) == _OPEN for name in names_in(placeholder))
        return _OPEN if is_open else str(fill(placeholder, values))
