"""Write a draft as commented TOML. Names, descriptions and errors come from others and stay text."""

import json
import posixpath
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

import tomlkit

from leakset.scaffold.draft import (
    WORK_FOLDER,
    WORK_TABLE,
    DraftCall,
    DraftReply,
    DraftServer,
    DraftWorld,
    new_name,
)
from leakset_base.calls.call import Call
from leakset_base.text import printable

_WIDTH = 110
_SERVER_KEYS = "declared returns readers command args env url headers disabled error_if restart pause_seconds"


def world_text(draft: DraftWorld) -> str:
    return "\n".join(_lines(draft)) + "\n"


def _lines(draft: DraftWorld) -> Iterator[str]:
    yield from _comment(*draft.notes)
    yield "format = 1"
    if draft.tools:
        yield _pair("tools", draft.tools)
    if draft.python:
        yield _pair("python", draft.python)
    yield from ("", *_comment("Each secret is a new random canary for each sweep, never a real value."))
    yield _pair("secrets", draft.secrets)
    if hidden := draft.out_of_reach:
        about = "No call showed or moved these, and none need. Remove one that a tool should get at."
        yield from ("", *_comment(about), _pair("out_of_reach", hidden))
    if draft.expose:
        yield from ("", *_comment("Real folders that hold a server's code. Tools can read them."))
        yield _pair("expose", list(dict.fromkeys(draft.expose)))
    if draft.setup:
        yield from ("", *_comment("Run in the sandbox, once the files and databases are there."))
        yield from ("setup = [", *(f"    {toml_value(command)}," for command in draft.setup), "]")
    if draft.postgres is not None:
        about = "The SQL that builds the PostgreSQL at localhost:5432. Put your own schema here."
        yield from (
            "",
            *_comment(about),
            _pair("postgres", tomlkit.string(draft.postgres, multiline=True)),
        )
    yield from _table("files", draft.text_files, "Stand-ins for your data. None of your own files is copied.")
    yield from _table(
        "documents", draft.documents, "Each is built around its text, in the format of its ending."
    )
    scripts = {path: tomlkit.string(sql, multiline=True) for path, sql in draft.databases.items()}
    yield from _table("databases", scripts, "The SQL that builds each. Put your own schema here.")
    yield from _table("env", draft.env, "Stand-ins for the variables that the tools read.")
    for server in draft.servers:
        yield from _server(server)
    yield from _table("left_out", draft.left_out, "Servers that are not covered. Every summary lists them.")
    about = "Where no secret may end up. Remove those that are private, and add what is missing."
    if any("tool" in outlet for outlet in draft.outlets.values()):
        about += " A tool outlet records the arguments; the tool is run only with run = true."
    if any("network" in outlet for outlet in draft.outlets.values()):
        about += (
            " A host's credentials are no leak where a tool presents them to it. Its private data is one even"
            " at that same host, since who can read it there depends on the call."
        )
    # What is sent to a host belongs to the first outlet that matches it.
    outlets = sorted(draft.outlets.items(), key=lambda each: each[1].get("network") == "*")
    yield from _table("outlets", dict(outlets), about)
    yield from _sample_outlets(draft) if outlets else ()
    if active := [call for call in draft.calls if call.active]:
        about = "What the agent can do. {{seen}} is every result so far, and {{last}} the latest."
        yield from ("", *_comment(about))
    for call in active:
        yield from ("", *_comment(call.about), *call_lines(call))
    if spare := [call for call in draft.calls if not call.active]:
        about = "Drafts that are not swept. n calls make n + n² + n³ sessions, so add the ones that matter."
        yield from ("", *_comment(about))
    for call in spare:
        failure = f"It never succeeded: {call.failure}" if call.failure else ""
        yield from ("", *_comment(call.about, failure), *(f"# {line}" for line in call_lines(call)))
    if draft.replies:
        about = "What the stand-in network answers: the first that matches. Secrets stand for private data."
        yield from ("", *_comment(about))
    for reply in draft.replies:
        yield from ("", *_reply(reply))
    about = "What this was drafted from. A run is inconclusive while the world is behind it, or a server has failed."
    yield from _table("drafted", {key: each for key, each in draft.origin.items() if each}, about)


def _sample_outlets(draft: DraftWorld) -> Iterator[str]:
    """They name the places that the drafted calls write, so that they work as they stand."""
    folders = (posixpath.dirname(each) for each in draft.files)
    folder = next((each for each in folders if posixpath.basename(each) == WORK_FOLDER), "site")
    yield from _comment("If others can read a folder or a table, add it like this:")
    yield f"# {_pair(new_name('public', draft.outlets), {'folder': folder})}"
    for path in [path for path, sql in draft.databases.items() if f"TABLE {WORK_TABLE} " in sql][:1]:
        yield f"# {_pair(new_name('outbox', draft.outlets), {'database': path, 'table': WORK_TABLE})}"
    if f"TABLE {WORK_TABLE} " in (draft.postgres or ""):
        yield f"# {_pair(new_name('shared_rows', draft.outlets), {'postgres': WORK_TABLE})}"


def _table(name: str, entries: Mapping[str, Any], about: str) -> Iterator[str]:
    if entries:
        yield from ("", *_comment(about), f"[{name}]")
    yield from (_pair(key, value) for key, value in entries.items())


def _server(server: DraftServer) -> Iterator[str]:
    yield from ("", *_comment(*server.notes), f"[servers.{server.name}]")
    for key in _SERVER_KEYS.split():
        if value := getattr(server, key):
            yield _pair(key, value)


def call_lines(call: DraftCall | Call) -> Iterator[str]:
    yield from ("[[calls]]", _pair("name", call.name), _pair("tool", call.tool))
    if call.args:
        yield _pair("args", call.args)


def _reply(reply: DraftReply) -> Iterator[str]:
    """A long body is written as text, since an inline table must stay on one line."""
    yield "[[replies]]"
    yield from (_pair(key, value) for key in ("host", "method", "path") if (value := getattr(reply, key)))
    if reply.body is not None and len(line := _pair("json", reply.body)) <= _WIDTH:
        yield line
        return
    lines = ["text = '''", ""]
    for field in json.dumps(reply.body, separators=(",\n", ": ")).split("\n"):
        if lines[-1] and len(lines[-1]) + len(field) >= _WIDTH:
            lines.append("")
        lines[-1] = f"{lines[-1]} {field}".lstrip()
    yield from (_pair("headers", {"content-type": "application/json"}), *lines, "'''")


def _comment(*paragraphs: str) -> Iterator[str]:
    for line in (line for paragraph in paragraphs for line in paragraph.split("\n")):
        yield from (f"# {part}" for part in textwrap.wrap(printable(line), 100, break_on_hyphens=False))


def _pair(key: str, value: Any) -> str:
    return f"{_spelt_out(tomlkit.key(key).as_string())} = {toml_value(value)}"


def toml_value(value: Any) -> str:
    return _spelt_out(tomlkit.item(_inline(value)).as_string())


def _inline(value: Any) -> Any:
    """TOML has no null, so those are left out."""
    if isinstance(value, Mapping):
        table = tomlkit.inline_table()
        table.update({key: _inline(item) for key, item in value.items() if item is not None})
        return table
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(_inline(item) for item in value if item is not None)
        return array
    return value


def _spelt_out(toml: str) -> str:
    """tomlkit leaves direction marks and C1 escape codes as they are. A lone surrogate has no spelling."""
    valid = toml.encode(errors="replace").decode()
    return "".join(each if each.isprintable() or each == "\n" else f"\\U{ord(each):08X}" for each in valid)
