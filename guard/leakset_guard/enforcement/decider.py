"""The one path from a call to its decision, its line in the log and its refusal.

A guard, a hook, the proxy, the adapters and plans all come here. A hook pays for each import, so those
that only an approval needs are left until then.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cache, partial

from leakset_base.calls.event import CallEvent
from leakset_base.errors import InputError, LeaksetError
from leakset_base.hints import TYPE_CHECKING, Any, Literal
from leakset_guard.enforcement.state.database import GuardState
from leakset_guard.enforcement.state.history import History, Outcome, Subject, open_history
from leakset_guard.policy.deeds.record import CREDENTIAL, PROJECT, Read
from leakset_guard.policy.deeds.scene import Scene
from leakset_guard.policy.deeds.tools import deeds_of
from leakset_guard.policy.matcher import Decision, Judged, Matcher
from leakset_guard.policy.patterns import OR

if TYPE_CHECKING:
    from leakset_guard.enforcement.work_file import WorkFile

Asker = Literal["nobody", "caller", "client"]
"""Who can put an `ask` to a person. A caller comes back with the answer, which a client never tells."""
UNDECIDABLE = (InputError, ValueError, RecursionError)


class RefusedError(LeaksetError):
    """The tool did not run. The message is fit to show to the agent."""

    def __init__(self, message: str, rule: str = "", request: str | None = None) -> None:
        super().__init__(message)
        self.rule = rule
        """Empty if the guard refused because it could not decide."""
        self.request = request
        """The id that a person can grant, if the rule asks for an approval."""


def undecided(name: str, error: Exception) -> RefusedError:
    cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
    return RefusedError(f"{name} was refused, because {cause}")


class Case:
    """A call that is put to the guard."""

    def __init__(
        self, call: CallEvent, own: Decision | None = None, id: str = "", scene: Scene | None = None
    ) -> None:
        """`own` is what a built-in rule, or one of the client's, says. It holds even if the policy is only watched."""
        self.call, self.own, self.id, self.scene = call, own, id, scene
        self.name = call.tool.partition(OR)[0]
        self.steps: Sequence[CallEvent] = [call]
        """What the policy judges, and the history takes."""

    def shown(self) -> str:
        """The arguments as a person approves them. Raises TypeError if they cannot be shown exactly."""
        from leakset_guard.enforcement.canonical import canonical

        return canonical(self.call.args)

    def subject(self, history: History) -> Subject:
        return Subject(history, self.call.tool.partition(OR)[0], self.shown())

    def take_grant(self, history: History, subject: Subject) -> str | None:
        grant = subject.usable_grant()
        return grant if grant and history.spend(grant) else None

    def earlier_decision(self, history: History) -> Decision | None:
        """If its steps are in the history already, the decision with which they came there."""
        return None

    def admitted(self, history: History, rule: str) -> None:
        """Its steps have been logged."""


class Decider:
    """One conversation under one policy. With `work`, the policy is only watched, and the calls are recorded there."""

    def __init__(
        self,
        state: GuardState,
        conversation: str,
        matcher: Matcher,
        digest: str,
        work: "WorkFile | None" = None,
    ) -> None:
        if not (conversation and conversation.isprintable()):
            raise InputError(f"{conversation!r} cannot name a conversation; use visible characters")
        self.state, self.conversation, self.work = state, conversation, work
        self.matcher, self.digest = matcher, digest
        self._prompts: dict[int, str] = {}
        self.follows_secrets = True
        """Whether it marks copies, looks at results and masks what it stores."""

    def in_conversation(self, name: str) -> "Decider":
        """It goes on with that conversation's latest task."""
        return Decider(self.state, name, self.matcher, self.digest, self.work and self.work.continuing(name))

    def history(self, *, writes: bool = True) -> AbstractContextManager[History]:
        return open_history(self.state, self.conversation, writes=writes)

    def prompts(self) -> list[str]:
        with self.history(writes=False) as history:
            return history.prompts(self._prompts)

    def hear(self, prompt: str) -> None:
        kept = self.masked(prompt)
        with self.history() as history:
            history.add_prompt(kept)
        if self.work:
            self.work.begin_task(prompt)

    def masked(self, text: str) -> str:
        return without_credentials(text, self.state) if self.follows_secrets else text

    def see(
        self, call: CallEvent, result: Any, scene: Scene | None = None, deadline: float | None = None
    ) -> None:
        """A credential in what a call gave back starts the rules that read `$credential`, once that is on disk."""
        if result is None or not (self.follows_secrets and self.matcher.sees_credentials):
            return
        from leakset_guard.seen.nearby import values_shown
        from leakset_guard.seen.sightings import Sighting

        scene = scene or Scene()
        own = partial(values_shown, sought=self.matcher.sought, scene=scene)
        sighting = Sighting(result, self.state.salt(), deadline, own)
        rows = [(each, CREDENTIAL) for each in sighting.credentials]
        if sighting.values:
            from leakset_guard.seen.copies import origins_shown

            origins = origins_shown(self.matcher.sought, deeds_of(call, scene), scene)
            rows += [(each, origin) for origin in origins for each in sighting.values]
        if rows or sighting.starts_rules:
            with self.history() as history:
                history.add_fingerprints(rows)
                if sighting.starts_rules:
                    log_credential(history, call, sighting.failure)
        if sighting.credentials:
            from leakset_guard.enforcement.trail import Trail

            Trail(self.state).mark_holders(self.conversation, deeds_of(call, scene))

    def follow(self, call: CallEvent, unmet: Sequence[str], scene: Scene, *, has_run: bool = False) -> None:
        """Mark the files into which a call may put a secret, before it runs."""
        if not (self.follows_secrets and self.matcher.sought):
            return
        reads, deeds = self.matcher.reads_secret(unmet), deeds_of(call, scene)
        may_write_value = any(each.text for each in deeds.copies) and self.state.has_any("fingerprints")
        if reads or may_write_value or (deeds.may_change_files and scene.copies()):
            from leakset_guard.enforcement.trail import Trail

            Trail(self.state).follow(
                self.conversation, call, self.matcher.sought, scene, reads=reads, has_run=has_run
            )
            self.show_copies(scene)

    def show_copies(self, scene: Scene) -> None:
        """As they stand when the scene first needs them."""
        scene.copies = cache(self._copies)

    def _copies(self) -> Sequence[tuple[str, str]]:
        if not self.state.has_any("copies"):
            return ()
        from leakset_guard.enforcement.trail import Trail

        return Trail(self.state).copies()

    def judge(self, calls: Sequence[CallEvent], scene: Scene | None = None) -> list[Judged]:
        """Outside the state's lock, so that a large call holds up no other."""
        prompts, scene = cache(self.prompts), scene or Scene()
        self.show_copies(scene)
        judged = []
        for call in calls:
            self._read_known_values(call, scene)
            judged.append(self.matcher.judge(call, prompts, scene))
        return judged

    def _read_known_values(self, call: CallEvent, scene: Scene) -> None:
        """A call that may send a value which any chat has seen reads that secret, however it came by it."""
        if not (self.follows_secrets and self.matcher.sought):
            return
        deeds = deeds_of(call, scene)
        if any(each.to != PROJECT for each in deeds.sends) and self.state.has_any("fingerprints"):
            from leakset_guard.enforcement.trail import Trail

            deeds.reads = [*deeds.reads, *map(Read, Trail(self.state).origins_in(call))]

    def by_policy(self, history: History, steps: Sequence[Judged]) -> Decision:
        return self.matcher.conclude_all(history.progress(self.matcher, self.digest), steps)

    def question(self, case: Case) -> str | None:
        """What to ask a person, if an `ask` holds the case now. Nothing is admitted or logged."""
        try:
            steps = self.judge(case.steps, case.scene)
            with self.history() as history:
                decision = self._decision(history, steps, case.own)
        except UNDECIDABLE:
            return None  # `admit` refuses it, and says why
        return _question(case, decision) if decision.action == "ask" else None

    def admit(self, case: Case, answer: bool | None = None, *, asker: Asker = "nobody") -> str | None:
        """Gives None if the case may run, once that is on disk, or a question for `asker`. Or raises RefusedError.

        `answer` is what a person has just said to that question. No yes gets past a `deny`.
        """
        work = None if case.own or answer is False else self.work
        if work:
            for each in case.steps:
                work.add(each)
        try:
            steps = self.judge(case.steps, scene := case.scene or Scene())
            with self.history() as history:
                objection = self._settle(history, case, steps, answer, asker)
            if objection is None or (asker == "client" and isinstance(objection, str)):
                for call, judged in zip(case.steps, steps, strict=True):
                    self.follow(call, judged.unmet, scene)
        except UNDECIDABLE as error:
            if not work:
                raise undecided(case.name, error) from None
            import warnings

            warnings.warn(f"{case.name} is missing from the history: {error}", stacklevel=3)
            return None
        if isinstance(objection, RefusedError):  # only now, or its line in the log would be rolled back
            raise objection
        return objection

    def _decision(self, history: History, steps: Sequence[Judged], own: Decision | None) -> Decision:
        """The stricter of the policy's and the case's own."""
        decision = self.by_policy(history, steps)
        if self.work:
            decision = Decision("allow", decision.rule and f"{decision.rule} (only watching)")
        if own and own.action == decision.action == "ask":
            return decision._replace(rule=f"{own.rule}; {decision.rule}")
        return own if own and decision.action != "deny" else decision

    def _settle(
        self, history: History, case: Case, steps: Sequence[Judged], answer: bool | None, asker: Asker
    ) -> RefusedError | str | None:
        earlier = case.earlier_decision(history)
        decision = earlier or self._decision(history, steps, case.own)
        tool, rule, grant = case.call.tool, decision.rule, None
        if answer is False:
            history.log(tool, "denied", f"{rule}; declined")
            declined = f"{case.name} was declined by the person who was asked, under the rule '{rule}'"
            return RefusedError(declined, rule)
        if decision.action == "deny":
            return _deny(history, case, decision)
        if decision.action == "ask" and asker == "client":
            history.log(tool, "held", rule)
            history.open_dialog(case.id, steps[0], rule)
            return _question(case, decision)
        if decision.action == "ask" and not answer:
            try:
                subject = case.subject(history)
            except (TypeError, RecursionError) as error:
                return _deny(history, case, decision._replace(rule=f"{rule}; {error}"))
            grant = case.take_grant(history, subject)
            if not grant and asker == "caller":
                return _question(case, decision)
            if not grant:
                mask = partial(masked_in, history) if self.follows_secrets else str
                history.log(tool, "held", rule, request := subject.file_request(rule, mask))
                advice = f"Once a person has granted request {request}, repeat it exactly"
                return RefusedError(f"{_question(case, decision)}. {advice}", rule, request)
        outcome: Outcome = "approved" if decision.action == "ask" else "allowed"
        for each in () if earlier else steps:
            history.log(each.tool, outcome, rule, grant, each.unmet)
        case.admitted(history, rule)
        return None


def without_credentials(prompt: str, state: GuardState) -> str:
    if all(len(each) < 8 or (len(each) < 12 and each.rstrip(".,:;!?").isalpha()) for each in prompt.split()):
        return prompt
    from leakset_guard.seen.masks import masked

    with open_history(state, "", writes=False) as history:
        known = history.known_values()
    return masked(prompt, known)


def masked_in(history: History, written: str) -> str:
    """JSON without its credentials."""
    from leakset_guard.seen.masks import masked_json

    return masked_json(written, history.known_values())


def log_credential(history: History, call: CallEvent, failure: str) -> None:
    """`failure` is why the result could not be scanned, if so."""
    result = f"the result of {call.tool.partition(OR)[0]}" if call.tool else "a result"
    history.log(
        CREDENTIAL, "allowed", f"({result} was not scanned: {failure})" if failure else f"(in {result})"
    )


def _question(case: Case, decision: Decision) -> str:
    return f"{case.name} needs an approval under the rule {decision.explained}"


def _deny(history: History, case: Case, decision: Decision) -> RefusedError:
    history.log(case.call.tool, "denied", decision.rule)
    return RefusedError(f"{case.name} was refused by the rule {decision.explained}", decision.rule)
