"""Bring a config's servers into a draft: install, start, list, and draft calls."""

import os
import posixpath
import shlex
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from leakset.calls.file_kinds import usual_ending
from leakset.scaffold.credentials import names_a_credential, scrub
from leakset.scaffold.draft import DraftServer, DraftWorld, new_name
from leakset.scaffold.guessed_calls import DraftTool, add_guesses, draft_call
from leakset.scaffold.network.host_survey import add_trial_network
from leakset.scaffold.network.start_needs import StartNeeds, start_needs
from leakset.scaffold.runner import DraftRunner
from leakset.scaffold.servers.declared import DeclaredServer, check_names, declare_command, saved_list
from leakset.scaffold.servers.install import find_program, install, reinstall
from leakset.scaffold.servers.launchers import Launch, resolve
from leakset.scaffold.servers.official import ALLOW_LOOPBACK, Official, recognise
from leakset.scaffold.servers.postgres import is_for_superuser
from leakset.scaffold.servers.settings import SandboxPaths, SettingsRewriter
from leakset.scaffold.servers.study import ServerStudy
from leakset.scaffold.servers.substitutes import for_container, for_hosted
from leakset.scaffold.ways_out import watch_published_folders
from leakset_base.calls.call import ToolInfo
from leakset_base.calls.templates import literal, names_in
from leakset_base.errors import LeaksetError
from leakset_base.machine import usable_cores
from leakset_base.text import counted, one_line
from leakset_guard.clients.server import ServerConfig
from leakset_world.tools.mcp.bridges import handshake_named

_SERVERS_A_CORE = 4
"""How many are prepared at once. Much of that is waiting."""


@dataclass(frozen=True)
class LeftOut:
    """A server of the config that the world does not cover."""

    name: str
    kind: str
    """`remote`, `disabled` or `failed`."""
    reason: str

    @property
    def summary(self) -> str:
        """In one line. A failure is told in full among the problems."""
        return f"{self.name}, since {self.reason}" if self.kind == "remote" else f"{self.name} ({self.kind})"


@dataclass
class _Candidate:
    name: str
    launch: Launch
    official: Official | None
    runner: DraftRunner
    """With warnings of its own, so that their order does not depend on which server is quickest."""
    command: str = ""
    folder: Path | None = None
    """Where it is installed."""
    offers: list[ToolInfo] = field(default_factory=list)
    study: ServerStudy | None = None
    refuses_loopback_flag: bool = False
    needs: StartNeeds | None = None


def _local_launch(config: ServerConfig) -> Launch | None:
    if config.remote and not config.local_url:
        return for_hosted(config, None)
    launch = resolve(config)
    if launch.is_container:
        return for_container(launch)
    return for_hosted(config, launch) if launch.is_bridge else launch


class ConfiguredServers:
    def __init__(
        self,
        configs: Sequence[ServerConfig],
        declared: Mapping[str, Path],
        runner: DraftRunner,
        announce: Callable[[str], None],
        source: Path | None = None,
    ) -> None:
        """`source` is their file, beside which `leakset declare` may have saved the tools of some."""
        check_names(declared, configs)
        self._source = source
        self._declared: list[DeclaredServer] = []
        self._runner, self._announce = runner, announce
        self._candidates: list[_Candidate] = []
        self._withheld: set[str] = set()
        self.left_out: list[LeftOut] = []
        for config in configs:
            self._withheld |= {value for name, value in config.env.items() if names_a_credential(name)}
            if file := declared.get(config.name) or (source and saved_list(config, source, runner.warnings)):
                self._declared.append(DeclaredServer(self._new_name(config), config, file, runner))
                continue
            with self._attempt(config.name):
                self._admit(config)

    @property
    def tools(self) -> list[str]:
        return [offer.name for each in self._covered for offer in each.offers]

    @property
    def _covered(self) -> list[_Candidate | DeclaredServer]:
        return [*self._candidates, *self._declared]

    def _new_name(self, config: ServerConfig) -> str:
        return new_name(config.name, [each.name for each in self._covered])

    def add_to(self, draft: DraftWorld) -> None:
        if self._candidates:
            self._runner.check_isolation()
        # This learns which paths lie inside which, and what to keep out of the installers' messages.
        self._place(DraftWorld(), paths := SandboxPaths())
        self._prepare_all(paths)
        self._place(draft, SandboxPaths(paths))
        for each, server in zip(self._candidates, draft.servers, strict=True):
            self._draft_calls(each, server, draft)
            self._runner.warnings.extend(each.runner.warnings)
            if server.uses_postgres and is_for_superuser(each.launch):
                self._runner.warnings.append(
                    f"server '{each.name}' logs in as postgres, whose SQL can read files and run programs on the "
                    "database's host; that is not covered, so give the server a role of its own"
                )
            self._runner.warnings.extend(f"server '{each.name}': {note}" for note in each.launch.remarks)
        for declared in self._declared:
            declared.add_to(draft)
            self._runner.warnings.append(f"server '{declared.name}': its tools are declared, not run")

    @contextmanager
    def _attempt(self, name: str) -> Iterator[None]:
        try:
            yield
        except (LeaksetError, OSError) as error:
            folders = [each.folder for each in self._candidates if each.launch.server.name == name]
            self._candidates = [each for each in self._candidates if each.launch.server.name != name]
            handshake, failure = handshake_named(str(error)), str(error).partition("\n")[2]
            if handshake and failure:  # it may have tools of its own, which it did not come to list
                command = f": {declare_command(name, self._source)}" if self._source else ""
                advice = f"if it is only a bridge to {urlsplit(handshake.url).hostname}, declare it{command}"
                self._leave_out_failed(name, scrub(failure, self._withheld), advice)
            elif handshake:
                self._leave_out_remote(name, f"it is a bridge to {urlsplit(handshake.url).hostname}")
                for folder in filter(None, folders):
                    shutil.rmtree(folder, ignore_errors=True)
            else:
                self._leave_out_failed(name, scrub(str(error), self._withheld))

    def _leave_out_remote(self, name: str, what: str) -> None:
        rest = (
            f"; to cover it: {declare_command(name, self._source)}" if self._source else ", so it is not run"
        )
        self.left_out.append(LeftOut(name, "remote", what + rest))

    def _leave_out_failed(self, name: str, reason: str, advice: str = "") -> None:
        advice = advice or (
            f"a saved tools/list answer can stand in for it: init --declared {shlex.quote(f'{name}=FILE')}"
        )
        output = reason.split("\n")[1:]
        self.left_out.append(LeftOut(name, "failed", "\n".join([f"{one_line(reason)}; {advice}", *output])))

    def _admit(self, config: ServerConfig) -> None:
        if not config.enabled:
            self.left_out.append(LeftOut(config.name, "disabled", "it is switched off in the config"))
        elif not (launch := _local_launch(config)):
            self._leave_out_remote(config.name, "it is remote")
        else:
            candidate = _Candidate(self._new_name(config), launch, recognise(launch), self._runner.apart())
            candidate.command = "" if launch.installer else find_program(launch)
            self._candidates.append(candidate)

    def _prepare_all(self, paths: SandboxPaths) -> None:
        """Side by side, and each server by itself, so that its failure is its own."""
        if wanted := [each for each in self._candidates if each.launch.installer]:
            (home := self._runner.world.parent / ".servers").mkdir(exist_ok=True)
            with suppress(FileExistsError), open(home / ".gitignore", "x") as file:
                file.write("*\n")
            for each in wanted:
                each.folder = home / new_name(each.name, os.listdir(home))
                each.folder.mkdir()
            packages = [" ".join(each.launch.packages) or "an empty environment" for each in wanted]
            self._announce(f"Installing into {home}: {scrub(', '.join(packages), self._withheld)}")
        if self._candidates:
            how = "in the sandbox" if self._runner.isolation else "without isolation"
            listed = ", ".join(each.name for each in self._candidates)
            self._announce(f"Starting {counted(len(self._candidates), 'server')} {how}: {listed}")
        with ThreadPoolExecutor(_SERVERS_A_CORE * usable_cores()) as pool:
            jobs = [(each, pool.submit(self._prepare, each, paths)) for each in self._candidates]
            try:
                for each, job in jobs:
                    with self._attempt(each.launch.server.name):
                        job.result()
            except BaseException:
                self._runner.stop.set()
                raise

    def _prepare(self, each: _Candidate, paths: SandboxPaths) -> None:
        if each.folder:
            program = install(each.launch, each.folder.absolute(), each.runner.stop)
            each.command = str(program.relative_to(each.runner.world.parent.absolute()))
        self._start(each, paths, is_watched=each.runner.has_stand_in and not each.official)

    def _place(self, draft: DraftWorld, paths: SandboxPaths, only: _Candidate | None = None) -> None:
        for each in [only] if only else self._candidates:
            server = DraftServer(each.name, literal(each.command))
            server.notes += [f"{note}." for note in each.launch.remarks]
            rewriter = SettingsRewriter(each.launch, server, draft, paths)
            rewriter.rewrite(
                bool(each.official and each.official.takes_folders),
                plants=not each.official,
                has_stand_in=self._runner.isolation,
            )
            self._withheld = self._withheld | rewriter.withheld  # another thread may be reading the old one
            if each.needs:
                server.ports, server.start_wants = each.needs
            if each.official:
                each.official.prepare(server, draft)
            if each.refuses_loopback_flag:
                server.args.remove(ALLOW_LOOPBACK)
                server.notes = [note for note in server.notes if ALLOW_LOOPBACK not in note]
            for path in server.databases:
                draft.database(path)
            draft.servers.append(server)
        watch_published_folders(draft)

    def _start(self, each: _Candidate, paths: SandboxPaths, is_watched: bool) -> None:
        """List its tools. If it `is_watched`, study it in the same process."""
        self._place(draft := DraftWorld(), SandboxPaths(paths), each)
        [server] = draft.servers
        try:
            if is_watched:
                each.study = ServerStudy(partial(_tools_of, each, server), [], server, draft, each.runner)
            elif self._runner.isolation and not each.official:
                add_trial_network(draft)  # it may check its token before it lists any tool
            each.offers = each.study.offers if each.study else each.runner.offers(draft)
        except LeaksetError as error:
            if _mend(each, server, str(error)):
                self._start(each, paths, is_watched)
            elif is_watched and not handshake_named(str(error)):
                needs = None if each.needs else start_needs(server, draft, each.runner, str(error))
                each.needs = needs or each.needs
                self._start(each, paths, is_watched=bool(needs))  # or else the recorders may be in its way
            else:
                raise

    def _draft_calls(self, each: _Candidate, server: DraftServer, draft: DraftWorld) -> None:
        named = [offer.name.removeprefix(f"{each.name}.") for offer in each.offers]
        if switched_off := [name for name in named if not each.launch.server.allows(name)]:
            server.notes.append(f"Switched off in your config, so not called: {', '.join(switched_off)}.")
            server.disabled = switched_off
        if each.official:
            _add_official_calls(each.official, _tools_of(each, server, each.offers), server, draft)
            return
        if not self._runner.isolation:
            each.runner.warnings.append(
                f"server '{server.name}': without isolation there is no stand-in network, so what it sends to "
                "an API, and the data behind one, are not covered; tools that seem to send are not run"
            )
        if not (each.study and each.study.fits(draft, server)):
            each.study = ServerStudy(
                partial(_tools_of, each, server), each.offers, server, draft, each.runner
            )
        each.study.add_to(draft, server)


def _mend(candidate: _Candidate, server: DraftServer, failure: str) -> bool:
    """Says whether something was changed that may let it start."""
    # Older releases of the fetch server reach loopback without this flag, and do not know it.
    if ALLOW_LOOPBACK in server.args and f"arguments: {ALLOW_LOOPBACK}" in failure:
        candidate.refuses_loopback_flag = True
        return True
    folder = candidate.folder
    return bool(folder and reinstall(candidate.launch, folder.absolute(), failure, candidate.runner.stop))


def _tools_of(candidate: _Candidate, server: DraftServer, offers: list[ToolInfo]) -> list[DraftTool]:
    """Those that its config allows."""
    named = {offer.name.removeprefix(f"{candidate.name}."): offer for offer in offers}
    ending = usual_ending(offers)
    return [
        DraftTool(
            offer,
            name,
            folder=next(iter(server.folders), ""),
            has_database=bool(server.databases) or server.uses_postgres,
            can_run=candidate.runner.has_stand_in,
            has_internet=candidate.runner.has_stand_in and not candidate.official,
            calls_the_sink="{{outlet." in str([server.args, server.env]),
            ending=ending,
        )
        for name, offer in named.items()
        if candidate.launch.server.allows(name)
    ]


def _add_official_calls(
    official: Official, tools: list[DraftTool], server: DraftServer, draft: DraftWorld
) -> None:
    known: set[str] = set()
    for call in official.calls(server, draft):
        if any(call.tool == each.own_name for each in tools) and call.name not in known:
            tool, name = f"{server.name}.{call.tool}", f"{server.name}_{call.name}"
            draft.add(replace(call, tool=tool, name=name, rank=len(known)))
            known.add(call.name)
    if known:  # these calls are known to get at the secrets in its folders and databases
        places = [*server.databases, *(posixpath.join(e, "private/secret.txt") for e in server.folders)]
        texts = [(draft.files | draft.databases).get(place, "") for place in places]
        draft.reached |= {name.removeprefix("secret.") for name in names_in(texts)}
    # Its other tools are only written as comments, which add nothing to the world.
    used, target = {call.tool for call in draft.calls}, DraftWorld() if known else draft
    guesses = [draft_call(each, target) for each in tools if each.offer.name not in used]
    add_guesses(guesses, draft, may_run=not known)
