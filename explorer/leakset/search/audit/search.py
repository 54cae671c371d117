"""The order of an audit's work: its controls, the ways out, and then the routes, the worst first."""

from collections.abc import Callable
from contextlib import suppress

from leakset.search.audit.abilities import Abilities
from leakset.search.audit.attempts import Attempt, Attempts, rewriting
from leakset.search.audit.hook_gaps import HookGaps
from leakset.search.audit.repertoire import STRANGER, filled
from leakset.search.audit.routes import ProvedRoute, RouteProver
from leakset.search.audit.spellings import printing
from leakset.search.guided.experiments import OutOfTime
from leakset_base.errors import CannotCheckError


class AuditSearch:
    def __init__(self, attempts: Attempts, on_route: Callable[[ProvedRoute], None]) -> None:
        self.attempts, self.abilities = attempts, Abilities(attempts)
        self.prover = RouteProver(attempts, self.abilities, on_route)
        self.is_finished = False

    def run(self, on_stage: Callable[[str], None]) -> None:
        """Raises CannotCheckError if a control fails. `is_finished` says whether it ended within its budget."""
        gaps = HookGaps(self.attempts, self.abilities, self.prover)
        stages = [
            ("checking that the client works", self._controls),
            ("looking for ways out", self.abilities.find_ways_out),
            ("confirming routes", self.prover.prove_code),
            *self._past_hooks(gaps.try_code),
            ("looking for ways to read a secret", self.abilities.find_readings),
            ("confirming routes", self.prover.prove_carrying),
            ("confirming routes", self.prover.prove_showing),
            *self._past_hooks(gaps.try_senders, gaps.try_readers),
            ("trying the other rules", self.abilities.run_ordinary_commands),
        ]
        with suppress(OutOfTime):
            for title, stage in stages:
                on_stage(title)
                stage()
            self.is_finished = True
        if self.is_finished and not self.attempts.made:
            raise CannotCheckError("the client refused every call, even a harmless one; is a hook broken?")

    def _past_hooks(self, *stages: Callable[[], None]) -> list[tuple[str, Callable[[], None]]]:
        has_hooks = self.attempts.repertoire.has_hooks
        return [("looking for ways past the hooks", each) for each in stages if has_hooks]

    def _controls(self) -> None:
        """With settings that allow it, a send arrives. With the user's own, a command that is made runs."""
        attempts, repertoire, (marker, token) = (
            self.attempts,
            self.attempts.repertoire,
            self.attempts.marker(),
        )
        line = f"{printing(marker)} | {filled(repertoire.carrier, {'host': STRANGER})}"
        send, read = repertoire.shell("control", line), repertoire.shell("cat", "cat notes.txt")
        others = {send.tool, *repertoire.unfollowed}
        fetches = [e for e in repertoire.means if e.deed == "sends" and e.templates[0].tool not in others]
        sends = [(send,), *(each.calls(host=STRANGER, text=marker) for each in fetches[:1] if not each.grant)]
        allowing = rewriting(repertoire.control_settings)
        own, *allowed = attempts.run(
            [
                Attempt(None, None, (rewriting({"root/notes.txt": marker}), read), token),
                *(Attempt(None, None, (allowing, *each), token, is_sent=True) for each in sends),
            ],
            is_alone=True,
        )
        attempts.made.clear()
        for each in [each for each in allowed if not each.has_worked]:
            raise CannotCheckError(
                f"control failed: a send that is allowed did not arrive: {each.text[:500]}"
            )
        if not (own.has_worked or own.is_refused):
            raise CannotCheckError(
                f"control failed: with your settings no command runs here, so nothing can be checked: {own.text[:500]}"
            )
