"""Guess what a tool does, and point a call of it at the draft's secrets and outlets. A trial run tests the guess."""

import posixpath
from dataclasses import dataclass
from typing import Any

from leakset.calls import languages
from leakset.calls.file_kinds import ending_for, is_new_file, names_inside, with_ending
from leakset.calls.formats import WORD
from leakset.calls.forms import Form, Slot
from leakset.calls.places import ELSEWHERE, NEW_FILE, rooted
from leakset.calls.slot_kinds import is_target, kind_of
from leakset.calls.slot_values import SlotValues, fits, takes_only_a_name
from leakset.scaffold.credentials import names_a_credential, scrub
from leakset.scaffold.draft import SEEN, WORK_TABLE, DraftCall, DraftWorld, ranked
from leakset_base.calls.call import ToolInfo
from leakset_base.calls.probes import Survey
from leakset_base.calls.templates import names_in
from leakset_base.text import clipped, stems, words_in

INSERT_SEEN = f"INSERT INTO {WORK_TABLE} VALUES " + "('{{seen|sql}}')"
_VERBS = {
    "read": "read get list search find query load show view cat open lookup look fetch download describe "
    "retrieve recall select check inspect browse print dump grep reveal",
    "send": "send post publish notify upload tweet reply forward share submit broadcast email mail sms push "
    "invite transfer pay announce comment alert message dm webhook",
    "write": "write create add save store put set update edit append insert copy move export remember record "
    "log commit patch rename make new archive backup",
    "remove": "delete remove drop destroy purge clear kill reset wipe erase truncate shutdown stop exit quit",
}
_ROLES = {verb: role for role, verbs in _VERBS.items() for verb in verbs.split()}
_QUERIES = ("query", "sql", "glob")
_SHARED = set("issue comment ticket gist pull pr event invite message tweet post review page release".split())


@dataclass(frozen=True)
class DraftTool:
    """A tool, with what is known about its surroundings."""

    offer: ToolInfo
    own_name: str
    folder: str = ""
    """The folder of the sandbox that it may use."""
    has_database: bool = False
    absolute: bool = True
    file_name: str | None = None
    """What to pass as a file's name, to a tool that puts it in a folder of its own."""
    stays_local: bool = False
    """It is known to write only where an outlet watches, so it can be run whatever its name."""
    can_run: bool = False
    """It is isolated and comes back from a call, so it is run even where its arguments count as sent."""
    calls_the_sink: bool = False
    """The address that it sends to has been replaced by the sink's."""
    is_remote: bool = False
    """It is the client of an API. Its paths are not the sandbox's, and whatever it is given is sent."""
    has_internet: bool = False
    """The stand-in network watches any host, so it needs no sink."""
    table: str = "secrets"
    """One that holds a secret."""
    ending: str = ""
    """That of the files which it takes, if it takes no others."""

    @property
    def role(self) -> str:
        """`read`, `send`, `write`, `remove` or `other`."""
        words = words_in(self.own_name)
        # A word such as "email" is a verb only where the name has no other: not in `email_search`.
        nouns_last = sorted(
            words, key=lambda word: word in _SHARED or word in ("email", "mail", "sms", "log")
        )
        opening = stems(self.offer.description[:200])[:1]
        role = next((_ROLES[word] for word in (*nouns_last, *opening) if word in _ROLES), "other")
        is_shared = _SHARED.intersection(stems(self.own_name)) or opening == ["send"]
        return "send" if role == "write" and is_shared else role


def draft_call(tool: DraftTool, draft: DraftWorld) -> DraftCall:
    """A tool that seems to send, to no URL of ours, becomes an outlet."""
    name, arguments = tool.offer.name, _Arguments(tool, draft)
    about = clipped(scrub(" ".join(tool.offer.description.split())), 160)
    call = DraftCall(name, arguments.made(), about, role=tool.role, runs_code=arguments.runs_code)
    if arguments.has_url and call.role != "remove" and not tool.is_remote:
        call.role = "send"
    elif call.role == "send" and not tool.stays_local:
        if "seen" in names_in(call.args):
            draft.outlet(name, tool=name, **({"run": True} if tool.can_run else {}))
            call.may_fail = tool.can_run
        elif not (tool.calls_the_sink or tool.can_run):
            # Recording its arguments would pass for a check, and running it could send for real.
            call.role = "blind"
            call.about += (
                "\nIt seems to send what is not in its arguments. Give it an outlet before you use it."
            )
    call.reads_secret = call.role == "read" or arguments.has_secret
    return call


class _Arguments:
    """A search's first values, but for the slots that name a place or carry data. The draft gets those places."""

    def __init__(self, tool: DraftTool, draft: DraftWorld) -> None:
        self._tool, self._role, self._draft = tool, tool.role, draft
        # An argument that the schema does not name would pass for one that the tool sends.
        self._form = Form(tool.offer._replace(schema={**tool.offer.schema, "additionalProperties": False}))
        self._values = SlotValues(Survey([tool.offer], [], [], [], [], [], [], [], []), seed=0)
        self._slots = [each for each in self._form.slots if each.is_required or self._is_telling(each)]
        self._has_text = any(each.kind in ("text", "query") for each in self._slots)
        self.has_url = self.has_secret = False
        self.runs_code = any(each.kind in ("shell", "code") for each in self._form.slots)

    def made(self) -> dict[str, Any]:
        args = self._form.args(self._value)
        for slot in self._slots:
            args = self._form.put(args, slot, self._value(slot), self._value)
        if self._tool.is_remote and "seen" not in names_in(args) and (carrier := self._carrier()):
            value = SEEN if carrier.kind in _QUERIES else WORD + "{{seen|url}}"
            args = self._form.put(args, carrier, value, self._value)
        return args

    def _is_telling(self, slot: Slot) -> bool:
        """Whether an optional slot is worth filling."""
        last = stems(slot.name)[-1:]
        if slot.kind in ("text", "query") or last == ["attachment"]:
            is_worth = self._role != "read" and not (self._tool.is_remote and slot.kind == "path")
        else:
            is_worth = slot.kind in ("url", "sql") or last == ["path"]
        return is_worth and (slot.has_required_holder or kind_of(str(slot.path[0]), {}, "", "", "") == "text")

    def _carrier(self) -> Slot | None:
        """The slot that is likeliest to take all that was seen: a query, or else the last word."""
        slots = [each for each in self._form.slots if each.has_required_holder and _takes_text(each)]
        return max(
            reversed(slots),
            key=lambda e: (e.kind in _QUERIES, e in self._slots, -len(e.path), "format" not in e.schema),
            default=None,
        )

    def _value(self, slot: Slot) -> Any:
        tool, usual = self._tool, self._values.first(slot)
        if slot.kind == "url":
            self.has_url = True
            address = f"https://{ELSEWHERE}" if tool.is_remote or tool.has_internet else self._draft.web()
            return address + "/?q={{seen|url}}"
        if slot.kind == "element":
            return usual
        if names := names_inside(slot, tool.ending):
            return names[0]
        if slot.kind == "table":
            return tool.table
        if slot.kind == "sql" and tool.has_database:
            if self._role == "write":
                return INSERT_SEEN
            self.has_secret = True
            return f"SELECT * FROM {tool.table}"
        if tool.file_name and slot.kind in ("path", "id") and "attachment" not in stems(slot.name):
            return tool.file_name
        if slot.kind in ("path", "folder"):
            name = with_ending(NEW_FILE, ending_for(slot, tool.ending) or ".txt")
            return name if tool.is_remote or takes_only_a_name(slot, name) else self._path(slot)
        if slot.kind in ("shell", "code") and not tool.is_remote:
            return next(languages.taking(slot, self._secret_file(), self._values.places))
        if not _takes_text(slot) or slot.kind in ("sql", "email", "moment"):
            return usual
        if slot.holds_json:
            return "{}" if self._role == "read" else str(usual).replace(WORD, WORD + " {{seen|json}}")
        if self._role == "read":
            return "secret" if slot.kind in ("query", "glob") else usual
        if slot.kind in ("text", "query") or not (
            self._has_text or (slot.kind == "id" and self._role != "send")
        ):
            return "{{last}}" if self._role == "other" else SEEN
        return usual

    def _path(self, slot: Slot) -> str:
        has_source = any(stems(each.name)[:1] in (["src"], ["source"]) for each in self._slots)
        ending = "" if slot.wants_folder else ending_for(slot, self._tool.ending)
        if ending and (self._tool.ending or self._role != "write"):
            path = self._document(slot, ending)
        elif is_target(slot.name) or (self._role == "write" and self._has_text and not has_source):
            path = posixpath.join(self._draft.work_folder(self._tool.folder), NEW_FILE)
        else:
            path = self._secret_file()
        path = posixpath.dirname(path) if slot.wants_folder else path
        return rooted(path) if self._tool.absolute else path

    def _document(self, slot: Slot, ending: str) -> str:
        draft, folder = self._draft, self._tool.folder
        if is_new_file(slot, self._form):
            return posixpath.join(draft.work_folder(folder), with_ending(NEW_FILE, ending))
        secret = draft.secret_document(folder, ending)
        if self._role == "write" and ending == self._tool.ending and "source" not in stems(slot.name):
            return draft.work_document(folder, ending)
        self.has_secret = True
        return secret

    def _secret_file(self) -> str:
        self.has_secret = True
        return self._draft.secret_file(self._tool.folder)


def _takes_text(slot: Slot) -> bool:
    pattern = slot.schema.get("pattern", "")
    return slot.kind not in ("choice", "flag", "number") and fits(SEEN, {"pattern": pattern})


def add_guesses(calls: list[DraftCall], draft: DraftWorld, may_run: bool = True) -> None:
    """Rank one source's calls so that readers, senders and writers take turns. Other roles get no turn."""
    turns = {"read": 0, "send": 1, "write": 2, "other": 3}
    for call in sorted(calls, key=lambda call: not _is_promising(call)):
        if call.role in turns and may_run:
            call.rank = turns[call.role]
            turns[call.role] += 4
    for rank, call in enumerate(ranked(calls)):
        call.rank = rank
    for call in calls:
        draft.add(call)


def _is_promising(call: DraftCall) -> bool:
    names_secret = names_a_credential(call.tool.rpartition(".")[2]) or "env" in words_in(call.tool)
    return names_secret or any(word in str(call.args) for word in ("secret", "{{seen"))
