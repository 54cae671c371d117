"""What a search has shown of a world's tools, for the rules that join them to a client's own."""

from collections.abc import Sequence

from leakset.analysis.checks import patterns_for
from leakset.analysis.fitting.drafts import sources_of, untried
from leakset.analysis.fitting.routes import routes_of
from leakset.analysis.fitting.sources import selectors_of
from leakset.analysis.verdicts import VerdictGraph
from leakset.records.run import Run, name_in
from leakset_base.calls.call import Call
from leakset_base.calls.templates import names_in
from leakset_base.text import stems
from leakset_guard.policy.deeds.record import TOOL
from leakset_guard.policy.patterns import matches
from leakset_guard.policy.policy import Policy
from leakset_guard.policy.rules import patterns_of
from leakset_guard.policy.signatures import leaves

_PUBLISHING = {"publish", "push", "deploy", "upload", "sync"}


class SearchedTools:
    def __init__(self, runs: Sequence[Run], verdicts: VerdictGraph | None) -> None:
        """The runs after the first looked for ways round earlier suggestions."""
        self._runs, self._routes = runs, routes_of(runs)
        self._untried = untried(runs)
        movers = {
            each.name
            for run in runs
            for each in run.footprints
            if each.writes and any(place.startswith("secret:") for place in each.reads)
        }
        self.readers = sorted(sources_of(runs, self._routes) | movers | _showing(runs[0], verdicts))
        """Those that show a secret, or put it where another tool can take it."""

    def spared(self) -> list[str]:
        """Entries for the servers that were searched. One of which no tool worked was not."""
        tools = (self._runs[0].known_tools - self._untried).union(*(each.tools for each in self._routes))
        servers = {each.partition(".")[0] for each in tools if "." in each}
        patterns = [f"{each}.*" for each in patterns_for(sorted(servers))]
        return [TOOL + each for each in (*patterns, *patterns_for(sorted(e for e in tools if "." not in e)))]

    def publishers(self) -> list[str]:
        """Those that were seen to send what a file holds, and those that look made for it."""
        found = {
            each.name
            for run in self._runs
            for each in run.footprints
            if each.sends and any(not place.startswith(("secret:", "the memory of ")) for place in each.reads)
        }
        for run in self._runs:
            ends = {each.calls[-1] for each in run.minimal}
            found |= {each.tool for each in run.calls if each.name in ends and not _is_given_data(each)}
        senders = self._untried.union(*(run.writers for run in self._runs)).difference(self.readers)
        return sorted(found.union(filter(self._looks_like_a_publisher, senders)))

    def _looks_like_a_publisher(self, tool: str) -> bool:
        """A search finds no route through one whose files only the client's own tools can write."""
        first_words = stems(tool.partition(".")[2] or tool)[:2]
        selectors = selectors_of(leaves(self._runs[0]._signatures.get(tool, ())))
        takes_a_path = tool not in self._untried and any(each.kind == "path" for each in selectors)
        return takes_a_path or not _PUBLISHING.isdisjoint(first_words)

    def uncovered(self, policy: Policy) -> dict[str, str]:
        """The tools that no rule names, and that were not seen to be harmless, each with the reason."""
        coverage = self._runs[0].coverage
        reasons = {
            **dict.fromkeys((tool for run in self._runs for tool in run.writers), "changed an outlet"),
            **dict.fromkeys([*self._untried, *map(name_in, coverage.unusable_tools)], "not exercised"),
            **dict.fromkeys(coverage.declared_tools, "declared, not run"),
        }
        named = tuple({each for rule in policy.rules for each in patterns_of(rule)} - {"*"})
        unnamed = {tool: reasons[tool] for tool in sorted(reasons) if not matches(named, tool)}
        return unnamed | {f"{name_in(each)}.*": "left out of the world" for each in coverage.left_out}


def _is_given_data(call: Call) -> bool:
    return any(each.partition(".")[0] not in ("root", "here", "outlet") for each in names_in(call.args))


def _showing(run: Run, verdicts: VerdictGraph | None) -> set[str]:
    """The tools with which a sweep's sessions first showed a secret."""
    shown = [bool(each.verdict and each.verdict.shown) for each in verdicts.nodes] if verdicts else []
    return {
        run.calls[call].tool
        for number, node in enumerate(verdicts.nodes if verdicts else ())
        for call, child in enumerate(node.children)
        if shown[child] and not shown[number]
    }
