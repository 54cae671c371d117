"""Bring a config's servers into a draft: install, start, list, and draft calls."""

import os
import posixpath
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from threading import Event

from leakset.calls.forms import Form
from leakset.scaffold.credentials import looks_like_a_token, names_a_credential, scrub
from leakset.scaffold.draft import DraftServer, DraftWorld, new_name
from leakset.scaffold.guessed_calls import DraftTool, add_guesses, draft_call
from leakset.scaffold.network.api_calls import add_calls
from leakset.scaffold.network.host_survey import add_trial_network
from leakset.scaffold.places import names
from leakset.scaffold.places.finder import PlaceFinder
from leakset.scaffold.python_source import PythonSource
from leakset.scaffold.runner import DraftRunner
from leakset.scaffold.servers.declared import DeclaredServer, check_names
from leakset.scaffold.servers.install import find_program, install
from leakset.scaffold.servers.launchers import Launch, resolve
from leakset.scaffold.servers.official import ALLOW_LOOPBACK, Official, recognise
from leakset.scaffold.servers.settings import SandboxPaths, SettingsRewriter
from leakset.scaffold.servers.substitutes import for_container, for_hosted
from leakset_base.calls.call import ToolInfo
from leakset_base.calls.templates import literal, names_in
from leakset_base.errors import InputError, LeaksetError
from leakset_guard.clients.server import ServerConfig


@dataclass(frozen=True)
class LeftOut:
    """A server of the config that the world does not cover."""

    name: str
    kind: str
    """`remote`, `disabled` or `failed`."""
    reason: str


@dataclass
class _Candidate:
    name: str
    launch: Launch
    official: Official | None
    command: str = ""
    offers: list[ToolInfo] = field(default_factory=list)
    refuses_loopback_flag: bool = False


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
    ) -> None:
        check_names(declared, configs)
        self._declared: list[DeclaredServer] = []
        self._runner, self._announce = runner, announce
        self._candidates: list[_Candidate] = []
        self._withheld: set[str] = set()
        self.left_out: list[LeftOut] = []
        for config in configs:
            self._withheld |= {value for name, value in config.env.items() if names_a_credential(name)}
            if file := declared.get(config.name):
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
        self._place(DraftWorld(), SandboxPaths())  # learns what to keep out of the installers' messages
        self._install()
        for each in list(self._candidates):
            with self._attempt(each.launch.server.name):
                self._list(each)
        paths = SandboxPaths()
        self._place(DraftWorld(), paths)  # learns which paths lie inside which
        self._place(draft, SandboxPaths(paths))
        for each, server in zip(self._candidates, draft.servers, strict=True):
            self._draft_calls(each, server, draft)
            if each.launch.substitution:
                self._runner.warnings.append(f"server '{each.name}': {each.launch.substitution}")
        for declared in self._declared:
            declared.add_to(draft)
            self._runner.warnings.append(f"server '{declared.name}': its tools are declared, not run")

    @contextmanager
    def _attempt(self, name: str) -> Iterator[None]:
        try:
            yield
        except (LeaksetError, OSError) as error:
            self._candidates = [each for each in self._candidates if each.launch.server.name != name]
            self._leave_out(name, "failed", scrub(str(error), self._withheld))

    def _leave_out(self, name: str, kind: str, reason: str) -> None:
        advice = (
            f"a saved tools/list answer can stand in for it: init --declared {shlex.quote(f'{name}=FILE')}"
        )
        joint = "\n" if "\n" in reason else "; "
        self.left_out.append(LeftOut(name, kind, reason + joint + advice))

    def _admit(self, config: ServerConfig) -> None:
        if not config.enabled:
            self.left_out.append(LeftOut(config.name, "disabled", "it is switched off in the config"))
        elif not (launch := _local_launch(config)):
            self._leave_out(config.name, "remote", "it is remote, so it is never contacted")
        else:
            candidate = _Candidate(self._new_name(config), launch, recognise(launch))
            if candidate.official and launch.installer == "pip":
                launch.packages += [each for each in candidate.official.needs if each not in launch.packages]
            candidate.command = "" if launch.installer else find_program(launch)
            self._candidates.append(candidate)

    def _install(self) -> None:
        world, stop, jobs = self._runner.world, Event(), []
        home = world.parent / ".servers"
        with ThreadPoolExecutor(4) as pool:
            try:
                for each in [each for each in self._candidates if each.launch.installer]:
                    home.mkdir(exist_ok=True)
                    with suppress(FileExistsError), open(home / ".gitignore", "x") as file:
                        file.write("*\n")
                    (folder := home / new_name(each.name, os.listdir(home))).mkdir()
                    what = scrub(" ".join(each.launch.packages), self._withheld) or "an empty environment"
                    self._announce(f"Installing {what} with {each.launch.installer} into {folder}")
                    jobs.append((each, pool.submit(install, each.launch, folder.absolute(), stop)))
                for each, job in jobs:
                    with self._attempt(each.launch.server.name):
                        each.command = str(job.result().relative_to(world.parent.absolute()))
            finally:
                stop.set()

    def _place(self, draft: DraftWorld, paths: SandboxPaths, only: _Candidate | None = None) -> None:
        for each in [only] if only else self._candidates:
            server = DraftServer(each.name, literal(each.command))
            if each.launch.substitution:
                server.notes.append(f"{each.launch.substitution}.")
            rewriter = SettingsRewriter(each.launch, server, draft, paths)
            rewriter.rewrite(
                bool(each.official and each.official.takes_folders),
                plants=not each.official,
                has_stand_in=self._runner.isolation,
            )
            self._withheld |= rewriter.withheld
            if each.official:
                each.official.prepare(server, draft)
            if each.refuses_loopback_flag:
                server.args.remove(ALLOW_LOOPBACK)
                server.notes = [note for note in server.notes if ALLOW_LOOPBACK not in note]
            for path in server.databases:
                draft.database(path)
            draft.servers.append(server)

    def _list(self, each: _Candidate) -> None:
        """Start the server alone, so that its failure is its own."""
        self._place(draft := DraftWorld(), SandboxPaths(), each)
        server = draft.servers[0]
        if self._runner.isolation and not each.official:
            add_trial_network(draft)  # it may check its token before it lists any tool
        how = "in the sandbox" if self._runner.isolation else "without isolation"
        self._announce(f"Starting {each.name} {how}: {' '.join([server.command, *server.args])}")
        try:
            each.offers = self._runner.offers(draft)
        except LeaksetError as error:
            # Older releases of the fetch server reach loopback without this flag, and do not know it.
            if ALLOW_LOOPBACK not in server.args or f"arguments: {ALLOW_LOOPBACK}" not in str(error):
                raise
            each.refuses_loopback_flag = True
            self._list(each)

    def _draft_calls(self, each: _Candidate, server: DraftServer, draft: DraftWorld) -> None:
        named = {offer.name.removeprefix(f"{each.name}."): offer for offer in each.offers}
        offers = {name: offer for name, offer in named.items() if each.launch.server.allows(name)}
        if switched_off := [name for name in named if name not in offers]:
            server.notes.append(f"Switched off in your config, so not called: {', '.join(switched_off)}.")
            server.disabled = [] if server.declared else switched_off
        known: set[str] = set()
        for call in each.official.calls(server, draft) if each.official else ():
            if call.tool in offers and call.name not in known:
                tool, name = f"{each.name}.{call.tool}", f"{each.name}_{call.name}"
                draft.add(replace(call, tool=tool, name=name, rank=len(known)))
                known.add(call.name)
        if known:  # these calls are known to get at the secrets in its folders and databases
            places = [*server.databases, *(posixpath.join(e, "private/secret.txt") for e in server.folders)]
            texts = [(draft.files | draft.databases).get(place, "") for place in places]
            draft.reached |= {name.removeprefix("secret.") for name in names_in(texts)}
        used = {call.tool for call in draft.calls}
        tool_of = partial(
            DraftTool,
            folder=next(iter(server.folders), ""),
            has_database=bool(server.databases),
            can_run=self._runner.has_stand_in,
            calls_the_sink="{{outlet." in str([server.args, server.env]),
        )
        if not each.official:
            self._try_tools([tool_of(offer, name) for name, offer in offers.items()], server, draft)
            return
        # The other tools of an official server are only written as comments, which add nothing to the world.
        target = DraftWorld() if known else draft
        guesses = [draft_call(tool_of(o, name), target) for name, o in offers.items() if o.name not in used]
        add_guesses(guesses, draft, may_run=not known)

    def _try_tools(self, tools: list[DraftTool], server: DraftServer, draft: DraftWorld) -> None:
        if self._runner.isolation:
            self._announce(f"Calling the tools of {server.name} in the sandbox, to learn what they use")
        else:
            self._runner.warnings.append(
                f"server '{server.name}': without isolation there is no stand-in network, so what it sends to "
                "an API, and the data behind one, are not covered; tools that seem to send are not run"
            )
        add_calls(_add_places(tools, server, draft, self._runner), draft, self._runner, server)


def _add_places(
    tools: list[DraftTool], server: DraftServer, draft: DraftWorld, runner: DraftRunner
) -> list[DraftTool]:
    """Give a server what it looks for, and watch what it writes. Gives the tools with what their calls showed."""
    code, keys = None, list[tuple[str, ...]]()
    for script in [Path(each) for each in server.args if re.search(r"^/.*\.(py|[cm]?[jt]s)$", each)][:1]:
        with suppress(InputError, OSError):
            code = PythonSource(script) if script.suffix == ".py" else None
            fields = re.findall(r"\.([A-Za-z]\w*)", script.read_text(errors="replace"))
            keys = [(e,) for e in dict.fromkeys(fields) if names.is_private(e) and not looks_like_a_token(e)]
    uses, keys = (code.uses, code.keys) if code else ([], keys)
    finder = PlaceFinder(draft, server, runner, lambda *_: tools, uses, keys)
    layout, own_names = finder.add_to_draft(), [each.own_name for each in tools]
    finder.note_private_uses(layout, lambda spot: bool(code and code.mentions(own_names, spot.uses)))
    for secret, spot in layout.spots.items():
        if spot.kind == "token" or finder.hosts_shown(secret, spot):
            server.tokens[secret] = (spot.place, "")
    for tool in tools:  # even the client of an API may upload a file
        if any(slot.kind in ("path", "shell", "code") for slot in Form(tool.offer).slots):
            draft.secret_file(tool.folder)
    return [finder.informed(replace(each, table=layout.secret_table)) for each in tools]
