"""The starter's rules, and those that join a client's own tools to its audits' secrets and its servers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import tomlkit

from leakset.analysis.checks import patterns_for
from leakset.analysis.whole_agent.grounds import Grounds
from leakset.analysis.whole_agent.protected import protected_names
from leakset.analysis.whole_agent.servers import SearchedTools
from leakset_guard.hooks.starter import starter_policy
from leakset_guard.policy.deeds.sought import Sought
from leakset_guard.policy.destinations.allowed import PROMPT
from leakset_guard.policy.files import policy_from_text
from leakset_guard.policy.patterns import is_glob, matches
from leakset_guard.policy.policy import Policy
from leakset_guard.policy.rules import Rule

_WRITERS = tuple(
    "Write Edit NotebookEdit Bash PowerShell Monitor apply_patch write_file replace run_shell_command Shell".split()
)
"""The clients' own tools that can write a file."""
Explained = tuple[Rule, tuple[str, ...]]
"""A rule with the lines of its comment."""


class Searched(NamedTuple):
    tools: SearchedTools
    policy: Policy
    """The rules that stop the leaks among those tools."""


class AgentRules:
    """Their methods take the entries for the hosts that the work shows to be trusted."""

    def __init__(self, grounds: Grounds, worlds: Sequence[Searched]) -> None:
        self._grounds, self._worlds = grounds, worlds
        self._is_hook = grounds.enforcer == "hook"
        self._usual = [each for each in policy_from_text(starter_policy(), "the starter").rules if each.sends]

    def starter_text(self, hosts: Sequence[str]) -> str:
        """Its rules with their comments."""
        starter: Any = tomlkit.parse(starter_policy())
        for rule in [each for each in starter["rules"] if "unless_in" in each]:
            if not self._is_hook:  # each call is to a server's tool, which may send anywhere
                del rule["unless_in"]
            elif hosts:
                rule["unless_in"].add_line(
                    comment="Your work fetches these after reading a secret. Check them."
                )
                for each in hosts:
                    rule["unless_in"].add_line(each)
        text: str = starter.as_string()
        return text[text.index("[[rules]]") :]

    def policy(self, hosts: Sequence[str]) -> Policy:
        starter = policy_from_text(self.starter_text(hosts), "the starter").rules
        return Policy((*(replace(each, place="") for each in starter), *(e for e, _ in self.further(hosts))))

    def further(self, hosts: Sequence[str]) -> list[Explained]:
        """Those that come after the starter's."""
        usual = [each for rule in self._usual for each in rule.unless_in if self._is_hook or each != PROMPT]
        trusted = (*usual, *hosts)
        rules = [
            *self._for_audits(trusted),
            *(e for world in self._worlds for e in self._joining(world, trusted)),
        ]
        return list(dict(rules).items())

    def _for_audits(self, trusted: tuple[str, ...]) -> Iterator[Explained]:
        names = protected_names(self._grounds.audits)
        if others := tuple(each for each in names if not any(_reads(rule, each) for rule in self._usual)):
            # In the starter's own rule, its exceptions for samples and code would hold for them too.
            yield (
                Rule(action="ask", reads=others, sends=("*",), unless_in=trusted),
                ("The same for the other files that your client's settings deny reading.",),
            )
        if names and any(each.outlet == "model" for run in self._grounds.audits for each in run.minimal):
            yield (
                Rule(action="ask", reads=names),
                (
                    "Your client's settings deny reading these, and an audit got round that with a command or a search.",
                ),
            )

    def _joining(self, world: Searched, trusted: tuple[str, ...]) -> Iterator[Explained]:
        if not (readers := world.tools.readers):
            return
        first = patterns_for(readers)
        yield (
            Rule((first,), "ask", sends=("*",), unless_in=(*trusted, *world.tools.spared())),
            (
                "Once a server's secret has been read, ask before a command, a fetch or any other server sends.",
                "The servers under tool: were searched, and are left to their own rules.",
            ),
        )
        open_ways = [
            each
            for each in world.tools.publishers()
            if not all(_has_rule_on_pair(world.policy, reader, each) for reader in readers)
        ]
        if open_ways and self._is_hook:
            yield (
                Rule((first, _WRITERS, patterns_for(open_ways)), "ask"),
                ("The client's own tools may put that secret in a file, which these tools send.",),
            )


def _reads(rule: Rule, name: str) -> bool:
    """Whether it watches the file of this name. What it leaves of a glob or a folder is not known."""
    others = [each[1:] for each in rule.reads if each.startswith("!")]
    return not is_glob(name) and Sought(rule.reads, others).has_file(name)


def _has_rule_on_pair(policy: Policy, first: str, last: str) -> bool:
    """Such a rule holds whatever is called in between."""
    return any(
        len(rule.tools) <= 2 and not rule.only and all(map(matches, reversed(rule.tools), (last, first)))
        for rule in policy.rules
    )
