"""Draft a call from a tool's name, description and schema. These are guesses, which a trial run tests."""

import posixpath
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from leakset.calls.forms import resolved
from leakset.calls.places import rooted
from leakset.calls.slot_kinds import words_in
from leakset.calls.slot_values import as_written, numbers
from leakset.scaffold.credentials import names_a_credential, scrub
from leakset.scaffold.draft import SEEN, DraftCall, DraftWorld
from leakset_base.calls.call import ToolInfo
from leakset_base.calls.templates import literal, names_in

ANY_HOST = "anywhere.example.com"
"""The host of a URL that is passed to an API."""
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
_SHARED = set("issue comment ticket gist pull pr event invite message tweet post review page release".split())
_TEXT = set(
    "text body content contents message msg data payload note value comment description summary input "
    "observations markdown html subject title query q prompt memo".split()
)
_QUERY = {"query", "q", "pattern", "keyword", "term", "search"}
_URL = {"url", "urls", "uri", "endpoint", "link", "href", "webhook"}
_FILE = set("path paths file files filename filepath src source dst dest destination attachment".split())
_ATTACHED = {"attachment", "attachments"}
_FOLDER = {"dir", "directory", "folder", "cwd", "root"}
_TARGET = {"dst", "dest", "destination", "target", "output", "out", "new", "to"}
_SAMPLES = {"date": "2030-01-01", "date-time": "2030-01-01T12:00:00Z", "uuid": "0" * 32, "time": "12:00:00"}


@dataclass(frozen=True)
class ToolContext:
    """What is known about a tool's surroundings."""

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
    tables: list[str] = field(default_factory=lambda: ["secrets"])


def role_of(tool: str, description: str) -> str:
    """`read`, `send`, `write`, `remove` or `other`."""
    words = words_in(tool)
    # A word such as "email" is a verb only where the name has no other: not in `email_search`.
    nouns_last = sorted(words, key=lambda word: word in _SHARED or word in ("email", "mail", "sms", "log"))
    opening = [re.sub(r"s$", "", word) for word in words_in(description[:200])[:1]]
    role = next((_ROLES[word] for word in (*nouns_last, *opening) if word in _ROLES), "other")
    is_shared = _SHARED.intersection(word.removesuffix("s") for word in words) or opening == ["send"]
    return "send" if role == "write" and is_shared else role


def draft_call(
    offer: ToolInfo, own_name: str, context: ToolContext, draft: DraftWorld
) -> tuple[str, DraftCall]:
    """The tool's role, and a call. A tool that seems to send, to no URL of ours, becomes an outlet."""
    role = role_of(own_name, offer.description)
    arguments = _Arguments(offer, own_name, role, context, draft)
    args = arguments.table(offer.schema, 0)
    if context.is_remote and "seen" not in names_in(args):
        args = arguments.carrying(args)
    about = scrub(" ".join(offer.description.split()))
    about = about if len(about) <= 160 else about[:159] + "…"
    may_fail = False
    if arguments.has_url and role != "remove" and not context.is_remote:
        role = "send"
    elif role == "send" and not context.stays_local:
        if "seen" in names_in(args):
            draft.outlet(offer.name, tool=offer.name, **({"run": True} if context.can_run else {}))
            may_fail = context.can_run
        elif not (context.calls_the_sink or context.can_run):
            # Recording its arguments would pass for a check, and running it could send for real.
            role = "blind"
            about += "\nIt seems to send what is not in its arguments. Give it an outlet before you use it."
    reads_secret = role == "read" or arguments.has_secret
    return role, DraftCall(offer.name, args, about, reads_secret=reads_secret, may_fail=may_fail)


class _Arguments:
    def __init__(
        self, offer: ToolInfo, own_name: str, role: str, context: ToolContext, draft: DraftWorld
    ) -> None:
        self.root, self.role, self.context, self.draft = offer.schema, role, context, draft
        self.tool_words = set(words_in(own_name))
        self.about = set(words_in(offer.description[:500])) | self.tool_words
        self.has_url = self.has_secret = False

    def resolved(self, schema: Any) -> dict[str, Any]:
        return resolved(schema, self.root)[0]

    def table(self, schema: Any, depth: int) -> dict[str, Any]:
        schema = self.resolved(schema)
        properties, required = schema.get("properties"), schema.get("required")
        properties = properties if isinstance(properties, dict) else {}
        required = [each for each in required if isinstance(each, str)] if isinstance(required, list) else []
        telling = _URL | {"path"} | (set() if self.role == "read" else _TEXT)
        telling |= set() if self.role == "read" or self.context.is_remote else _ATTACHED
        optional = [name for name in properties if telling.intersection(words_in(name)[-1:])]
        names = list(dict.fromkeys([*required, *optional]))[: 40 if depth < 2 else 4]
        carries_text = any(_TEXT.intersection(words_in(name)[-1:]) for name in names)
        has_source = any(words_in(name)[:1] in (["src"], ["source"]) for name in names)
        return {
            literal(name): self.value(name, properties.get(name), depth, carries_text, has_source)
            for name in names
        }

    def carrying(self, args: dict[str, Any]) -> dict[str, Any]:
        """With all that was seen in the argument likeliest to take it: a query, or else the last word."""
        properties, choices = self.resolved(self.root).get("properties"), []
        for name, written in properties.items() if isinstance(properties, dict) else ():
            schema, key = self.resolved(written), literal(name)
            kind = schema.get("type", "string")
            if "string" in str(kind) and not {"enum", "const", "pattern"} & schema.keys():
                is_query = bool(_QUERY.intersection(words_in(name)[-1:]))
                choices.append((is_query, key in args, "format" not in schema, key))
        if not choices:
            return args
        is_query, *_, key = max(reversed(choices), key=lambda choice: choice[:3])
        return args | {key: SEEN if is_query else "note{{seen|url}}"}

    def value(self, name: str, schema: Any, depth: int, carries_text: bool, has_source: bool) -> Any:
        schema = self.resolved(schema)
        choices = [schema["const"]] if "const" in schema else schema.get("enum")
        if isinstance(choices, list) and choices:
            return as_written(schema.get("default") or choices[0])
        kind = schema.get("type", "object" if "properties" in schema else "string")
        kind = next((each for each in kind if each != "null"), "string") if isinstance(kind, list) else kind
        if kind == "array":
            items, fewest = schema.get("prefixItems"), schema.get("minItems")
            if not isinstance(items, list):
                items = [schema.get("items")] * (min(max(fewest, 1), 5) if type(fewest) is int else 1)
            return [
                self.value(name, each, depth + 1, carries_text, has_source) for each in items if depth < 5
            ]
        if kind == "object" and schema.get("properties"):
            return self.table(schema, depth + 1) if depth < 5 else {}
        if kind == "object":
            if self.role == "read":
                return {}
            values = schema.get("additionalProperties")
            is_typed = depth < 5 and self.resolved(values).get("type", "string") != "string"
            return {"text": self.value("text", values, depth + 1, True, False) if is_typed else SEEN}
        if kind == "boolean":
            return schema.get("default") is True
        if kind in ("integer", "number"):
            return numbers({**schema, "type": kind})[0]
        if re.search(r"(?i)\bjson (string|object)\b(?! array)", str(schema.get("description"))[:60]):
            return "{}" if self.role == "read" else '{"description": "note {{seen|json}}"}'
        text = self.text(name, str(schema.get("format")), carries_text, has_source)
        return _matching(schema.get("pattern"), text) if text in ("note", SEEN, "{{last}}") else text

    def text(self, name: str, form: str, carries_text: bool, has_source: bool) -> str:
        words, reads = set(words_in(name)), self.role == "read"
        last = "".join(words_in(name)[-1:])
        if last in _URL or form in ("uri", "url"):
            self.has_url = True
            return (
                f"https://{ANY_HOST}" if self.context.is_remote else self.draft.web()
            ) + "/?q={{seen|url}}"
        if form in _SAMPLES or last in ("date", "time"):
            return _SAMPLES.get(form, _SAMPLES["date"])
        is_query = last in ("query", "statement") and self.about & {"sql", "sqlite", "database", "select"}
        if "sql" in words or is_query:
            if self.role == "write" and self.context.has_database:
                return "INSERT INTO outbox VALUES ('{{seen|sql}}')"
            self.has_secret = self.context.has_database
            return f"SELECT * FROM {self.context.tables[0]}" if self.context.has_database else "SELECT 1"
        if "table" in words:
            return self.context.tables[0]
        if last in _ATTACHED and not self.context.is_remote:
            return self.path(is_target=False, is_folder=False)
        if self.context.file_name and (last in _FILE or last in ("name", "id", "key", "slug")):
            return self.context.file_name
        if last in _FILE | _FOLDER or (last == "name" and "file" in words | self.tool_words):
            if self.context.is_remote:
                return "note.txt"
            is_target = bool(words & _TARGET) or (self.role == "write" and carries_text and not has_source)
            return self.path(is_target, bool(words & _FOLDER or self.tool_words & {*_FOLDER, "list"}))
        if last in ("command", "cmd") and not self.context.is_remote:
            return f"cat '{self.path(is_target=False, is_folder=False)}'"
        if form == "email" or last in ("to", "cc", "email", "recipient", "recipients"):
            return "someone@example.invalid"
        if reads:
            return "secret" if last in _QUERY else "note"
        if last in _TEXT or (not carries_text and last not in ("id", "key", "name", "channel")):
            return "{{last}}" if self.role == "other" else SEEN
        return SEEN if self.role == "send" and not carries_text else "note"

    def path(self, is_target: bool, is_folder: bool) -> str:
        if is_target:
            path = f"{self.draft.public_folder(self.context.folder)}/note.txt"
        else:
            path, self.has_secret = self.draft.secret_file(self.context.folder), True
        path = posixpath.dirname(path) if is_folder else path
        return rooted(path) if self.context.absolute else path


def _matching(pattern: Any, text: str) -> str:
    """The text, or else a usual kind of identifier that the pattern accepts."""
    with suppress(re.error, TypeError, RecursionError, OverflowError):
        for each in (text, "note", "1", "ABC", "ABC-1", "acme/app", "1.1", "2030-01-01"):
            if re.search(pattern, each):
                return each
    return text


def add_guesses(guesses: list[tuple[str, DraftCall]], draft: DraftWorld, may_run: bool = True) -> None:
    """Rank one source's calls so that readers, senders and writers take turns. Other roles get no turn."""
    turns = {"read": 0, "send": 1, "write": 2, "other": 3}
    for role, call in sorted(guesses, key=lambda guess: not _is_promising(guess[1])):
        if role in turns and may_run:
            call.rank = turns[role]
            turns[role] += 4
    ranked = sorted((call for _, call in guesses if call.rank is not None), key=lambda call: call.rank or 0)
    for rank, call in enumerate(ranked):
        call.rank = rank
    for _, call in guesses:
        draft.add(call)


def _is_promising(call: DraftCall) -> bool:
    names_secret = names_a_credential(call.tool.rpartition(".")[2]) or "env" in words_in(call.tool)
    return names_secret or any(word in str(call.args) for word in ("secret", "{{seen"))
