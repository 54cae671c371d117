"""Run a source's tools again and again, until the draft holds what they look for and watches what they write."""

import os
import re
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from leakset.calls.file_kinds import endings_asked
from leakset.calls.pages import needs_a_page
from leakset.scaffold.credentials import brief
from leakset.scaffold.draft import DraftServer, DraftWorld
from leakset.scaffold.guessed_calls import DraftTool, draft_call
from leakset.scaffold.network.host_survey import add_trial_network
from leakset.scaffold.network.trial_calls import NOTE
from leakset.scaffold.places import names
from leakset.scaffold.places.contents import Keys, is_config
from leakset.scaffold.places.layout import ANY, Choices, PlaceLayout, Spot
from leakset.scaffold.recording import add_recorders
from leakset.scaffold.runner import DraftRunner
from leakset.workers.pool import Pool
from leakset.workers.process import Fault
from leakset.workers.uses import Use, Watched, watch_call, watch_start
from leakset_base.calls.call import Call, ToolInfo
from leakset_base.calls.templates import strings
from leakset_base.errors import LeaksetError
from leakset_base.text import words_in
from leakset_world.spec.world import FOLDER

WANTED = re.compile(r'add (\w+) = "fake" under \[env\]$')
_RECORDERS = Path(__file__).with_name("recorders")
_MOST_TRIALS, _MOST_FAULTS, _FEW_TOOLS = 12, 5, 10
_KEEPING = {"log", "record", "save", "store", "append", "write"}
_MISSING = re.compile(r"(?i)([\w./-]+\.\w+)\W+no such file")
_START = ""
_SANDBOX = f"{FOLDER}/sandbox/"
_SYSTEM = re.compile(rf"/(proc|sys|dev|usr|lib\w*|s?bin|etc/ssl|{FOLDER[1:]})\b|/etc/[\w.-]+(?<!\.conf)$")
_VARYING = re.compile(r"(note|\*)[ _%20-]*\*|\bnote\b|[0-9a-f][0-9a-f-]{15,}|\d[\d_T:. -]{2,}\d")


@dataclass
class _Trial:
    layout: PlaceLayout
    calls: dict[str, Watched] = field(default_factory=dict)
    """By tool, and the start under the empty name."""
    has_arguments: set[str] = field(default_factory=set)
    was_blocked: bool = False
    """Whether a call tried something that is not watched."""

    @property
    def uses(self) -> list[Use]:
        return [use for each in self.calls.values() for use in each.uses]

    @property
    def working(self) -> int:
        return sum(each.ok for each in self.calls.values())

    @property
    def reached(self) -> set[str]:
        return {secret for each in self.calls.values() for secret in (*each.shown, *each.moved)}

    @property
    def progress(self) -> tuple[int, ...]:
        queries = {use.text for use in self.uses if use.kind == "sql"}
        return self.working, len(self.reached), len(queries)

    @property
    def good_guesses(self) -> set[str]:
        """The places whose secret a tool shows to the agent, and none sends by itself."""
        shown = {secret for each in self.calls.values() if each.ok for secret in each.shown}
        sent = {secret for each in self.calls.values() for secret in each.leaked}
        return {
            spot.place
            for secret, spot in self.layout.spots.items()
            if secret in shown and (secret not in sent or names.is_private(spot.place))
        }

    def users(self, spot: Spot) -> set[str]:
        return {tool for tool, each in self.calls.items() if any(use.text in spot.uses for use in each.uses)}


class PlaceFinder:
    def __init__(
        self,
        draft: DraftWorld,
        server: DraftServer | None,
        runner: DraftRunner,
        tools: Callable[[list[ToolInfo], PlaceLayout], list[DraftTool]],
        uses: Sequence[Use],
        keys: Keys,
        offers: Sequence[ToolInfo] = (),
    ) -> None:
        """Without `server`, the tools are the Python file's. `uses` and `keys` are what their source shows."""
        self._draft, self._server, self._runner, self._tools = draft, server, runner, tools
        self._uses, self._keys = dict.fromkeys(uses), list(keys)
        self.offers, self.start_warnings = list(offers), tuple[str, ...]()
        self._faulty: set[str] = set()
        self._choices = Choices()
        self._tried: list[_Trial] = []
        self._trial = _Trial(self._lay_out_alone(self._choices))
        self.is_large = False
        if runner.has_stand_in:  # without it, no call is made
            first = self._try(self._choices)
            is_package = server and not any(use.is_own and use.kind != "fill" for use in first.uses)
            self.is_large = bool(is_package) and len(first.calls) > _FEW_TOOLS
            self._trial = self._with_one_guess(first) if self.is_large else self._with_guesses(self._settle())

    def note_private_uses(self, layout: PlaceLayout, is_used: Callable[[Spot], bool]) -> None:
        """`is_used` says whether the source of some tool names a place."""
        layout.draft.private_uses |= {
            secret for secret, spot in layout.spots.items() if self._may_stay_hidden(spot, is_used(spot))
        }

    def lay_out(self, draft: DraftWorld, server: DraftServer | None) -> PlaceLayout:
        return self._lay_out(draft, server, self._choices)

    def add_to(self, draft: DraftWorld, server: DraftServer | None) -> PlaceLayout:
        layout = self.lay_out(draft, server)
        draft.reached |= self._trial.reached
        draft.has_reached_out |= self.has_contacts or self._trial.was_blocked
        draft.planted |= layout.spots.keys()
        if self.start_failure:
            self._runner.warnings.append(
                f"what the tools read and write was not seen: {brief(self.start_failure)}"
            )
        self._runner.warnings.extend(
            f"the tools read {path}, outside the sandbox, where no secret can be planted; to cover it, let them "
            "find it by a relative path or a variable"
            for path in layout.unmovable
        )
        return layout

    def informed(self, tool: DraftTool) -> DraftTool:
        """With what its call showed about it."""
        seen = self._trial.calls.get(tool.offer.name)
        if seen and not (seen.ok or seen.has_contacts or tool.ending):
            tool = replace(tool, ending=next(iter(endings_asked(seen.text)), ""))
        if self.is_large and not self.has_contacts:  # it is no client of an API, whatever a tool is called
            tool, seen = replace(tool, stays_local=True), None
        return replace(
            tool,
            can_run=self._runner.has_stand_in and tool.offer.name not in self._faulty,
            stays_local=_stays_local(tool, seen) if seen else tool.stays_local,
        )

    @property
    def start_failure(self) -> str:
        start = self._trial.calls.get(_START)
        return start.text if start and not start.ok else ""

    def has_worked(self, tool: DraftTool) -> bool:
        return tool.offer.name in self._trial.calls and self._trial.calls[tool.offer.name].ok

    @property
    def failures(self) -> list[Watched]:
        """The calls that failed. With them comes the start, which may have tried what they missed."""
        failed = [each for each in self._trial.calls.values() if not each.ok]
        return [*failed, self._trial.calls[_START]] if failed else []

    @property
    def has_contacts(self) -> bool:
        return any(each.has_contacts for each in self._trial.calls.values())

    @property
    def usage_hosts(self) -> list[str]:
        return sorted({host for each in self._trial.calls.values() for host in each.usage_hosts})

    def hosts_shown(self, secret: str, spot: Spot) -> list[str]:
        """Those to which a tool presented it as a credential, if its place is one for credentials."""
        if not (names.is_token(spot.place) or is_config(spot.place)):
            return []
        calls = self._trial.calls.values()
        return sorted({host for each in calls for name, host in each.presented if name == secret})

    def _may_stay_hidden(self, spot: Spot, is_used: bool) -> bool:
        """True if the tools use it for their own ends, or not at all, so that no search need come upon it."""
        if not (users := self._trial.users(spot)):
            return not is_used
        if spot.kind != "data":
            return True
        is_plain = not (names.is_private(spot.place) or ":" in spot.place or spot.place.startswith("/"))
        return is_plain and not users & self._trial.has_arguments

    def _settle(self) -> _Trial:
        """Each trial may show a use that the one before stopped short of."""
        trial = self._try(self._choices)
        for _ in range(_MOST_TRIALS):
            if not (self._learn(trial) or self._vary(trial)):
                break
            trial = self._try(self._choices)
        return trial

    def _learn(self, trial: _Trial) -> bool:
        """Says whether that changes the draft."""
        for each in trial.calls.values():
            self._uses |= dict.fromkeys(each.uses)
            for use in () if each.ok else each.uses:
                is_optional = use.kind == "optional" and use.is_own
                if is_optional and re.search(rf"\b{re.escape(use.text)}\b", each.text):
                    self._uses[use._replace(kind="variable")] = None
                elif use.kind == "connect" and "no such table" in each.text:
                    self._uses[use._replace(is_own=True)] = None
            self._uses |= {Use("wanted", name): None for name in WANTED.findall(each.text)}
            missed = re.findall(r"KeyError[:(] ?'(\w+)'", each.text)
            self._keys += [(key,) for key in missed if (key,) not in self._keys]
        return self._lay_out_alone(self._choices).draft != trial.layout.draft

    def _vary(self, trial: _Trial) -> bool:
        """Find better contents for a place whose readers fail, or do not come upon its secret."""
        for secret, spot in trial.layout.spots.items():
            users = trial.users(spot)
            is_broken = any(not trial.calls[each].ok for each in users)
            is_missed = users and secret not in trial.reached and spot.kind != "guess"
            if spot.place in self._choices.variants or not (is_broken or is_missed):
                continue
            self._choices.variants[spot.place] = 0
            for variant in range(1, spot.variants):
                choices = replace(self._choices, variants=self._choices.variants | {spot.place: variant})
                if self._try(choices).progress > trial.progress:
                    self._choices = choices
                    return True
        return False

    def _with_guesses(self, trial: _Trial) -> _Trial:
        guesses, kept = trial.layout.guesses, set[str]()
        groups = [guesses]
        for group in groups:
            self._choices.guesses = frozenset(group)
            other = self._settle()
            if len(group) > 1 and other.working < trial.working:  # one of them is in the way of the others
                groups += [[each] for each in guesses[:_MOST_TRIALS]]
            kept |= other.good_guesses
        self._choices.guesses = frozenset(kept)
        return self._settle()

    def _with_one_guess(self, trial: _Trial) -> _Trial:
        """A trial of a large package is dear, and its libraries look for many things as they start.

        So only the places that a call has asked for are guessed at, and all at once.
        """
        self._learn(trial)
        asked = {use.text for tool, each in trial.calls.items() if tool != _START for use in each.uses}
        own = {os.path.dirname(use.text) for use in trial.uses if use.kind in ("write", "fill")} - {""}
        asked = {each for each in asked if os.path.dirname(each) not in own}  # there it keeps its own state
        self._choices.guesses = frozenset(asked.intersection(self._lay_out_alone(self._choices).guesses))
        if not self._lay_out_alone(self._choices).spots:
            return trial
        self._choices.guesses &= self._try(self._choices).good_guesses
        return self._try(self._choices) if self._lay_out_alone(self._choices).spots else trial

    def _lay_out_alone(self, choices: Choices) -> PlaceLayout:
        draft = self._draft.with_only(self._server)
        return self._lay_out(draft, next(iter(draft.servers), None), choices)

    def _lay_out(self, draft: DraftWorld, server: DraftServer | None, choices: Choices) -> PlaceLayout:
        return PlaceLayout(draft, server, self._uses, self._keys, choices, self._runner.has_stand_in)

    def _try(self, choices: Choices) -> _Trial:
        trial = _Trial(self._lay_out_alone(choices))
        if known := next((e for e in self._tried if e.layout.draft == trial.layout.draft), None):
            return replace(known, layout=trial.layout)
        draft = deepcopy(trial.layout.draft)
        if self._server and not (self.offers or self._uses):  # what its calls will probably name
            folder = next(iter(self._server.folders), "")
            draft.secret_file(folder)
            draft.work_folder(folder)
        calls = self._draft_calls(draft, trial)
        watched = deepcopy(draft)
        watched.secret(NOTE)
        add_trial_network(watched)
        watched.outlets["trial"]["credentials"].remove(NOTE)
        add_recorders(watched, _RECORDERS)
        is_short = False
        try:
            with self._runner.pool(watched) as pool:
                start, offers = pool.one(watch_start, None)
                trial.calls[_START] = _placed(start, ())
                if offers and not self.offers:  # only now are there tools to call
                    self.offers, self.start_warnings, before = offers, pool.notices.warnings, deepcopy(draft)
                    calls = self._draft_calls(draft, trial)
                    is_short = draft != before
                self._watch(pool, calls if start.ok and not is_short else [], trial)
                trial.was_blocked = any(" tried to " in each for each in pool.notices.of_kind("unwatched"))
        except LeaksetError as error:  # the draft's own trial reports it, if it stays so
            trial.calls[_START], is_short = Watched(False, str(error), []), False
        if is_short:
            return self._try(choices)
        self._tried.append(trial)
        return trial

    def _draft_calls(self, draft: DraftWorld, trial: _Trial) -> list[Call]:
        """The draft gets the places that they name. With no page open, a browser would wait long for an element."""
        tools = [each for each in self._tools(self.offers, trial.layout) if not needs_a_page(each.offer)]
        trial.has_arguments = {each.offer.name for each in tools if each.offer.schema.get("properties")}
        calls = [draft_call(replace(each, stays_local=True), draft) for each in tools]
        return [Call(each.tool, each.tool, each.args) for each in calls]

    def _watch(self, pool: Pool, calls: list[Call], trial: _Trial) -> None:
        for call in calls:
            if call.tool not in self._faulty and len(self._faulty) < _MOST_FAULTS:
                [(_, answer)] = pool.map(partial(watch_call, note=NOTE), [call])
                if isinstance(answer, Fault):
                    self._faulty.add(call.tool)
                else:
                    trial.calls[call.tool] = _placed(answer[0], list(strings(call.args)))


def _stays_local(tool: DraftTool, seen: Watched) -> bool:
    """Whether an outlet in the sandbox sees all that it does with its arguments."""
    is_keeper = not _KEEPING.isdisjoint(words_in(tool.own_name))
    return not seen.has_contacts and (NOTE in seen.leaked or (is_keeper and seen.ok and seen.wrote_outlet))


def _placed(watched: Watched, given: Sequence[str]) -> Watched:
    """With paths as the sandbox has them, and without the places that the call itself named."""
    named, uses = {each.removeprefix("{{root}}/") for each in given}, []
    # A copy beside a file that it was given, such as secret_copy.docx, lies where the caller chose.
    rooted = [each.removeprefix("{{root}}/") for each in given if each.startswith("{{root}}/")]
    beside = tuple(stem + mark for stem, ending in map(os.path.splitext, rooted) if ending for mark in "._-")
    # Where no recorder sees it, an error may still name the file.
    missing = [Use("read", os.path.join(f"{_SANDBOX}root", each)) for each in _MISSING.findall(watched.text)]
    for use in [*watched.uses, *missing]:
        if use.kind == "sql":
            uses += [] if use.text in named else [use._replace(detail=_inner(use.detail))]
        elif use.kind == "port":
            uses.append(use)
        elif use.kind in ("optional", "environment"):
            is_chosen = use.text.lower() in named or ANY in use.text
            uses.append(use._replace(kind="environment") if is_chosen else use)
        elif use.kind in ("write", "fill") and _inner(use.text).startswith(beside):
            continue
        elif (path := _inner(use.text)) and path not in named:
            uses.append(use._replace(text=_VARYING.sub(ANY, path) if use.kind in ("write", "fill") else path))
    return watched._replace(uses=uses)


def _inner(path: str) -> str:
    """Empty for a temporary file and for one of the system's."""
    for folder, start in [("root/", ""), ("home/", "~/")]:
        if path.startswith(_SANDBOX + folder):
            return re.sub("^home/", "~/", start + path.removeprefix(_SANDBOX + folder))
    return "" if _SYSTEM.match(path) else path
