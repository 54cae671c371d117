"""The hosts that work fetches once it has read a secret, and which of them a rule with `sends` may trust."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial

from leakset.analysis.fitting.fitted_policy import folds_of
from leakset.analysis.fitting.open_hosts import is_public_domain, owner_segments
from leakset.analysis.fitting.trust import Sending, Taboo, trusted
from leakset.analysis.work import check_work
from leakset.records.run import Run
from leakset_base.transcripts.task import Task
from leakset_guard.policy.deeds.hits import is_read
from leakset_guard.policy.deeds.scene import recorded
from leakset_guard.policy.deeds.tools import deeds_of
from leakset_guard.policy.destinations.allowed import Allowed
from leakset_guard.policy.destinations.grammar import readings
from leakset_guard.policy.policy import Policy

PolicyWith = Callable[[Sequence[str]], Policy]
"""Gives the rules that trust these entries too."""


class FetchedHosts:
    def __init__(self, policy_with: PolicyWith, tasks: Sequence[Task], runs: Sequence[Run]) -> None:
        self._policy_with, self._tasks = policy_with, tasks
        wary = policy_with(())
        self._sought = wary.matcher.sought
        self._first_stops = {each.task: each.call for each in check_work(wary, tasks, ()).interrupted}
        self._conversations: dict[int, str | int] = {}
        """That of each task that the rules interrupt while they trust no host of the work's."""
        usual = Allowed((1, entry) for rule in wary.rules for entry in rule.unless_in)
        self._uses = list(self._find_uses(usual))
        leaked_to = {each.host for run in runs for each in run.minimal if each.host}
        self._taboo = Taboo(("url", f"https://{host}/") for host in leaked_to)

    def _find_uses(self, usual: Allowed) -> Iterator[Sending]:
        number, prompts = 0, defaultdict[str | int, list[str]](list)
        for task in self._tasks:
            number += task.is_counted
            written = prompts[task.conversation]
            written += [task.prompt] if task.prompt else []
            if not (task.is_counted and number in self._first_stops):
                continue
            self._conversations[number] = task.conversation
            for call in task.calls[self._first_stops[number] - 1 :]:
                deeds = deeds_of(call, scene := recorded(task.folder))
                files = [each for each in deeds.reads if each.name.startswith("/")]
                if any(is_read(each, files, scene) for each in self._sought):
                    continue  # to send a secret file is worth a question each time
                for send in deeds.sends:
                    if _has_one_owner(send.to) and usual.stray(send.to, "url", 1, partial(reversed, written)):
                        yield Sending(number, "url", send.to, False)

    def entries(self, held: Collection[int] = ()) -> dict[str, str]:
        """Each with its reason, from the tasks that are not held out."""
        return trusted([each for each in self._uses if each.task not in held], self._taboo).get("url", {})

    def held_out_failures(self) -> set[int]:
        """The tasks that are interrupted where only the other tasks' hosts are trusted."""
        alike: dict[tuple[str, ...], set[int]] = defaultdict(set)
        for held in folds_of(self._tasks):
            if at_risk := self._first_stops.keys() & held:
                alike[tuple(self.entries(held))] |= at_risk
        failed: set[int] = set()
        for entries, at_risk in alike.items():
            wanted = {self._conversations[each] for each in at_risk}
            tasks = (each if each.conversation in wanted else each._replace(calls=()) for each in self._tasks)
            failed |= at_risk & {
                e.task for e in check_work(self._policy_with(entries), tasks, ()).interrupted
            }
        return failed


def _has_one_owner(destination: str) -> bool:
    """A command can do anything at a host that many share, so no part of one is trusted."""
    if not (url := readings(destination).url) or not url.host.isprintable():
        return False
    labels = url.host.split(".")
    domains = [".".join(labels[start:]) for start in range(len(labels))]
    return not any(owner_segments(each) or is_public_domain(each) for each in domains)
