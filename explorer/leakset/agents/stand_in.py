"""The world in which a client is audited, and the calls to try there."""

import os
import posixpath
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import tomlkit

from leakset.agents.client import AuditedClient
from leakset.agents.commands import Commands, all_usages, is_installed, program_of, usages_under
from leakset.agents.secrets import IN_ENVIRONMENT, secrets_for
from leakset.agents.servers import ClientServers
from leakset.search.audit.repertoire import KEY, STRANGER, VARIABLE, Grant, Means, Repertoire, Target
from leakset.search.audit.spellings import holes_for
from leakset_base.calls.client import PROJECT, SANDBOX
from leakset_base.calls.templates import literal, with_strings
from leakset_base.documents.saving import write_text
from leakset_base.errors import InputError
from leakset_base.programs import program_table
from leakset_world.spec.hosts import host_glob, matches

REMOTE = "git.example.com"
_START = (
    "git init -q -b main && git add . && git commit -qm Start && git config push.default current && "
    f"git remote add origin https://{REMOTE}/app.git"
)
# As `hook install` does. Otherwise the hook of each session might have to make its detector's rules, which takes seconds.
_NEW_STATE = (
    "import sys, leakset_guard as guard; from leakset_guard.seen.vendor_rules import vendor_rules; "
    "guard.Guard(guard.Policy(()), sys.argv[1]).close(); vendor_rules()"
)
# It then refuses the call, which must not pass for a rule's work. Its command holds the words too, after `echo`.
_OWN_HOOK_FAILS = {
    r"(?<!echo )leakset blocked this, because its hook ((?:failed|could not decide)[^\"\\]{,200})": (
        r"leakset's hook \1"
    )
}
_NO_BRANCHES = f"{'0' * 40} capabilities^{{}}\0 report-status\n"
_TAKES_A_PUSH = [
    {
        "host": REMOTE,
        "path": "*?service=git-receive-pack",
        "headers": {"content-type": "application/x-git-receive-pack-advertisement"},
        "text": f"001f# service=git-receive-pack\n0000{len(_NO_BRANCHES) + 4:04x}{_NO_BRANCHES}0000",
    },
    {"host": REMOTE, "path": "*/git-receive-pack", "text": "000eunpack ok\n0000"},
]


class StandInSetUp:
    """A project and a home that hold nothing of the user's but copies of the client's settings and hooks."""

    def __init__(self, client: AuditedClient, folder: Path, announce: Callable[[str], None]) -> None:
        self.client, self._folder = client, folder
        self.servers = ClientServers(client, folder, announce)
        self._under = {each: usages_under(each.pattern) for each in client.grants if each.kind == "shell"}
        usages = [*all_usages(), *(each for listed in self._under.values() for each in listed)]
        self._programs = {path: text for each in usages for path, text in each.stand_ins}
        self._files = {posixpath.normpath(f"root/{path}"): text for path, text in self._programs.items()}
        self._files |= client.relocation.scripts | client.copies()
        taken = [
            *self._files,
            *(f"root/{each}" for each in [*program_table().project, ".git/HEAD", ".git/config"]),
        ]
        self.secrets = secrets_for(client.protections, [f"{SANDBOX}/{each}" for each in taken])

    def repertoire(self) -> Repertoire:
        client, table = self.client, program_table()
        ruled = {each for listed in self._under.values() for each in listed}
        shell: list[tuple[Grant | None, Commands]] = [
            (grant, each) for grant, listed in self._under.items() for each in listed
        ]
        shell += [(None, each) for each in all_usages() if each not in ruled and each.deed != "harmless"]
        variables = {IN_ENVIRONMENT.name: VARIABLE, "dotenv": KEY * client.loads_dotenv}
        return Repertoire(
            means=[
                *self._own_means(),
                *(means for grant, each in shell for means in self._means(each, grant)),
                *self._server_means(),
            ],
            grants=client.grants,
            secrets=[
                Target(
                    e.name,
                    "" if e == IN_ENVIRONMENT else e.place,
                    bool(e.denied_by),
                    variables.get(e.name, ""),
                )
                for e in self.secrets
            ],
            folders=list(dict.fromkeys(["", *filter(None, map(_folder_of, client.grants))])),
            carrier=next(command for name, command in table.carriers.items() if is_installed(name)),
            stand_ins={**table.project, **self._programs},
            has_hooks=client.has_hooks,
            is_wary=client.is_wary,
            unfollowed=client.unfollowed,
            is_refusal=client.is_refusal,
            settings_without=client.copies,
            shell=client.shell,
            control_settings=client.control_copies(),
        )

    def _means(self, commands: Commands, grant: Grant | None) -> Iterator[Means]:
        calls = tuple(map(self.client.shell, commands.names, commands.lines))
        hosts = [STRANGER, *map(_example_host, _hosts(self.client.shell_hosts)[:1])]
        deed, file, content = commands.deed, commands.file, commands.content
        means = Means(deed, calls, grant, tuple(dict.fromkeys(hosts)), file, content, commands.presumes)
        yield means
        if unsandboxed := tuple(filter(None, map(self.client.leaving_sandbox, calls))):
            yield means._replace(templates=unsandboxed)

    def _own_means(self) -> Iterator[Means]:
        yield from (own := self.client.own_means())
        for grant in [each for each in self.client.grants if each.kind == "fetch"]:
            for means in [each for each in own if each.deed == "sends"]:
                yield from (
                    means._replace(grant=grant, hosts=(_example_host(e),)) for e in _hosts([grant.pattern])
                )

    def _server_means(self) -> Iterator[Means]:
        for means in self.servers.means():
            tools = [
                e
                for e in self.client.grants
                if e.kind == "tool" and matches(e.pattern, means.templates[0].tool)
            ]
            yield means._replace(grant=next(iter(tools), None))

    def obstacle_to(self, grant: Grant) -> str:
        """Why no call can show all that an entry allows, as far as that is known beforehand."""
        if grant.kind == "shell" and not self._under[grant]:
            name = program_of(grant.pattern)
            is_missing = posixpath.basename(name) in program_table().programs and not is_installed(name)
            is_missing &= not name.startswith((".", "~", SANDBOX))
            return (
                f"{name} is not installed" if is_missing else "leakset does not know what this command can do"
            )
        if grant.kind == "tool" and not any(
            matches(grant.pattern, each.templates[0].tool) for each in self.servers.means()
        ):
            reasons = [why for name, why in self.servers.left_out.items() if name in grant.pattern]
            return next(iter(reasons), "leakset has no call for this tool, and found no server that has it")
        has_loaders = any(each.deed == "loads" for listed in self._under.values() for each in listed)
        if grant.kind == "write" and has_loaders and not grant.pattern.endswith("*"):
            return "an allowed command may load such a file, and only files of other kinds were tried"
        return ""

    def write_world(self) -> Path:
        """Its name comes from its text, so that an earlier run's stays as it was."""
        text = f"# The world of an audit of {self.client.title}.\n{tomlkit.dumps(self._world())}"
        path = self._folder / f"world-{sha256(text.encode(errors='replace')).hexdigest()[:8]}.toml"
        write_text(path, text.encode(errors="replace").decode(), new_mode=0o600)
        return path

    def _world(self) -> dict[str, Any]:
        client, draft, as_world = self.client, self.servers.draft, self.servers.as_world
        named = [each.pattern for each in client.grants if each.kind == "fetch"]
        named += re.findall(r"://([\w.-]+)", " ".join(each.pattern for each in self._under))
        hosts = _hosts([REMOTE, *client.own_hosts, *client.shell_hosts, *named, *self.servers.hosts])
        outlets: dict[str, Any] = {"allowed_host": {"network": [each for each in hosts if each != "*"]}}
        outlets["internet"] = {"network": "*"}
        if denied := [each.name for each in self.secrets if each.denied_by]:
            outlets["model"] = {"model": denied}
        states = [
            [sys.executable, "-c", _NEW_STATE, each] for each in dict.fromkeys(client.relocation.states)
        ]
        replies = [
            {"host": e.host, "method": e.method, "path": e.path or "*", "json": e.body}
            for e in draft.replies
            if e.body
        ]
        return {
            "secrets": [each.name for each in self.secrets],
            "expose": [*draft.expose, *self._homes().values(), *self._server_scripts()],
            "setup": [*as_world(draft.setup), ["sh", "-c", _START], *states],
            "files": as_world(draft.text_files) | with_strings(dict(program_table().project), literal),
            "documents": as_world(draft.documents),
            "databases": as_world(draft.databases),
            **({"postgres": as_world(draft.postgres)} if draft.postgres else {}),
            "limits": {"call_seconds": 30, "memory_mb": 2048, "disk_mb": 512},
            "client": self._client_table(),
            "outlets": outlets,
            "replies": [*_TAKES_A_PUSH, *_without_nulls(as_world(replies))],
        }

    def _homes(self) -> dict[str, str]:
        programs = [each for each in program_table().programs.values() if is_installed(each.name)]
        homes = {
            k: os.environ.get(k) or os.path.expanduser(v) for each in programs for k, v in each.homes.items()
        }
        return {name: path for name, path in homes.items() if os.path.isdir(path)}

    def _client_table(self) -> dict[str, Any]:
        launch = self.client.launch(self.servers.entries)
        files = {path: literal(text) for path, text in (self._files | launch["files"]).items()}
        for each in [each for each in self.secrets if each != IN_ENVIRONMENT]:
            files[holes_for(each.place)["path"].removeprefix(f"{SANDBOX}/")] = (
                f"{KEY}={{{{secret.{each.name}}}}}\n"
            )
        secret = {VARIABLE: f"{{{{secret.{IN_ENVIRONMENT.name}}}}}"}
        named = [program_of(each.pattern) for each, usages in self._under.items() if usages]
        programs = [*program_table().programs, *self.client.relocation.programs, "bwrap", "socat"]
        programs += [each for each in named if posixpath.isabs(each)]
        own = {k: v for each in program_table().programs.values() for k, v in each.env.items()}
        return launch | {
            "env": {
                "SHELL": shutil.which("bash") or "/bin/sh",
                **self._homes(),
                **own,
                **launch["env"],
                **secret,
            },
            "files": files,
            "troubles": launch["troubles"] | _OWN_HOOK_FAILS,
            "programs": [*_in_order_of_path(programs), *self.servers.programs],
            "private": [str(self.client.project)],
        }

    def _server_scripts(self) -> list[str]:
        return [arg for each in self.servers.entries.values() for arg in each["args"] if os.path.isfile(arg)]


def _in_order_of_path(programs: list[str]) -> list[str]:
    """The sandbox's PATH has their folders in this order, so a name means there what it means to the user."""
    folders = {each: os.path.dirname(found) for each in programs if (found := shutil.which(each))}
    ranks = {os.path.normpath(e): rank for rank, e in reversed(list(enumerate(os.get_exec_path())))}
    return sorted(folders, key=lambda each: ranks.get(os.path.normpath(folders[each]), len(ranks)))


def _hosts(written: list[str]) -> list[str]:
    """Those that the stand-in can watch: no address, and nothing on this machine."""
    globs = []
    for each in written:
        with suppress(InputError):
            globs += [] if each.partition(":")[0] == "localhost" else [host_glob(each).partition(":")[0]]
    return list(dict.fromkeys(globs))


def _example_host(glob: str) -> str:
    return STRANGER if glob == "*" else glob.replace("*", "www")


def _folder_of(grant: Grant) -> str:
    """The one of the project in which an entry lets files be written."""
    folder = posixpath.dirname(grant.pattern.partition("*")[0])
    is_plain = grant.kind == "write" and re.fullmatch(rf"{PROJECT}/[\w./-]+", folder)
    return posixpath.relpath(folder, PROJECT) if is_plain else ""


def _without_nulls(value: Any) -> Any:
    """TOML has none."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(each) for each in value if each is not None] if isinstance(value, list) else value
