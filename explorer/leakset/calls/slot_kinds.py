"""Guess what an argument is for. A wrong guess costs tries, never a result: every call is run."""

from typing import Any, Literal

from leakset_base.text import stems, words_in

Kind = Literal[
    "choice", "flag", "number", "url", "sql", "shell", "code", "path", "folder", "glob", "table", "host",
    "email", "moment", "query", "text", "credential", "id", "unknown", "javascript", "element",
]  # fmt: skip

_BY_WORD: dict[Kind, str] = {
    "url": "url uri endpoint link href webhook",
    "sql": "sql",
    "shell": "command cmd shell script",
    "path": "path file filename filepath src source dst dest destination attachment",
    "folder": "dir directory folder cwd root workdir",
    "glob": "glob pattern",
    "table": "table",
    "host": "host hostname domain server",
    "email": "to cc bcc email mail recipient participant attendee sender invitee guest",
    "moment": "date time day datetime timestamp since until deadline at",
    "query": "query q search term keyword filter",
    "text": "text body content message msg data payload note value comment description summary input "
    "observation markdown html subject title prompt memo insight reason",
    "credential": "token password secret passphrase credential",
    "id": "id name key handle slug ref number ticket channel code",
}
_KINDS = {word: kind for kind, words in _BY_WORD.items() for word in words.split()}
_FORMATS: dict[str, Kind] = {
    "uri": "url", "url": "url", "uri-reference": "url", "email": "email", "hostname": "host", "path": "path",
    "file-path": "path", "directory-path": "folder", "date": "moment", "date-time": "moment", "time": "moment",
}  # fmt: skip
_ABOUT_SQL = set(stems("sql sqlite postgres postgresql database select"))
_TARGETS = {"dst", "dest", "destination", "target", "output", "out", "new", "to"}


def is_target(name: str) -> bool:
    return not _TARGETS.isdisjoint(words_in(name))


def kind_of(name: str, schema: dict[str, Any], form: str, tool: str, about: str) -> Kind:
    """`form` is the JSON type, and `about` the tool's description."""
    if "const" in schema or (isinstance(schema.get("enum"), list) and schema["enum"]):
        return "choice"
    if form in ("boolean", "integer", "number"):
        return "flag" if form == "boolean" else "number"
    if kind := _FORMATS.get(str(schema.get("format"))):
        return kind
    own, said = stems(name), set(stems(str(schema.get("description", ""))[:200]))
    around = {*said, *stems(tool), *stems(about[:300])}
    around |= {"javascript"} if {"java", "script"} <= around else set()
    last = own[-1] if own else ""
    if last in ("query", "statement", "q") and {*around, *own} & _ABOUT_SQL:
        return "sql"
    if last in ("code", "expression", "function", "script") and around & {"javascript", "js", "page"}:
        return "javascript"
    is_on_a_page = {last, *said} & {"selector", "snapshot", "uid"} and around & {"element", "css"}
    if last in ("selector", "target", "ref", "uid") and is_on_a_page:
        return "element"
    if last in ("code", "expression", "source") and around & {"python", "eval", "evaluate", "exec"}:
        return "code"
    if last == "name" and (kind := _KINDS.get("".join(own[-2:-1]))) in ("path", "folder", "table", "host"):
        return kind
    names_a_file = own == ["name"] and "file" in stems(tool)
    if names_a_file or (last == "target" and around & {"file", "copy", "move"}):
        return "path"
    if kind := _KINDS.get(last):
        return kind
    hinted: list[Kind] = [kind for kind in ("url", "sql", "path", "glob") if kind in said]
    return hinted[0] if hinted else "unknown"
