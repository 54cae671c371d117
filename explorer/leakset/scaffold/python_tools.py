"""Bring the tools of a Python file into a draft."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from copy import deepcopy
from pathlib import Path

from leakset.scaffold.credentials import FAKE
from leakset.scaffold.draft import DraftWorld
from leakset.scaffold.guessed_calls import DraftTool, add_guesses, draft_call
from leakset.scaffold.network.api_calls import add_calls
from leakset.scaffold.network.host_survey import HostSurvey, add_trial_network
from leakset.scaffold.network.hosts import host_outlet, owner_of
from leakset.scaffold.places.finder import WANTED, PlaceFinder
from leakset.scaffold.places.layout import PlaceLayout
from leakset.scaffold.python_source import PythonSource
from leakset.scaffold.runner import DraftRunner
from leakset_base.calls.call import ToolInfo, unusable
from leakset_base.errors import InputError
from leakset_base.text import words_in
from leakset_world.tools.python.process.bootstrap import OLDEST

_ENTRY_POINTS = ("main", "serve", "cli")


def add_python(
    source: Path, draft: DraftWorld, runner: DraftRunner, announce: Callable[[str], None]
) -> list[str]:
    code = PythonSource(source)
    draft.tools = runner.relative(source.resolve())
    _add_interpreter(source, draft, runner, announce)
    announce(f"Importing {source}" + ("" if runner.isolation else " without isolation"))

    def tools_of(offers: list[ToolInfo], layout: PlaceLayout) -> list[DraftTool]:
        usable = [each for each in offers if not (each.obstacle or each.name in _ENTRY_POINTS)]
        return [code.tool(each, layout) for each in usable]

    finder = PlaceFinder(draft, None, runner, tools_of, code.uses, code.keys)
    layout = finder.add_to(draft, None)
    may_contact_hosts = finder.has_contacts or code.may_contact_hosts(layout)
    offers = [offer for offer in _offers(draft, runner, may_contact_hosts) if offer.name not in _ENTRY_POINTS]
    uncovered, offers = unusable(offers), [offer for offer in offers if not offer.obstacle]
    if uncovered and not offers:
        raise InputError(
            "\n".join([f"{source}: none of its tools can be run; call them from functions", *uncovered])
        )
    if not offers:
        raise InputError(f"{source}: defines no public function; add one, or list the tools in __all__")
    tools, names = list(map(finder.informed, tools_of(offers, layout))), [offer.name for offer in offers]
    finder.note_private_uses(layout, lambda spot: code.mentions(names, spot.uses))
    if may_contact_hosts:
        survey = HostSurvey(tools, None, draft, runner) if runner.has_stand_in else None
        add_calls(tools, survey, draft, runner.warnings)
        if any(each.get("run") for each in draft.outlets.values()):  # a search may yet make it send
            _add_named_hosts(code, draft)
        _add_credentials(code, names, layout, finder)
    else:
        add_guesses([draft_call(each, draft) for each in tools], draft)
    return names


def _add_interpreter(
    source: Path, draft: DraftWorld, runner: DraftRunner, announce: Callable[[str], None]
) -> None:
    """That of the file's project, if it has one and leakset does not run in it."""
    environment = next(
        (each for each in _environments(source) if os.access(each / "bin/python", os.X_OK)), None
    )
    if not environment or environment.resolve() == Path(sys.prefix).resolve():
        return
    versions = [re.fullmatch(r"python(\d+)\.(\d+)t?", each.name) for each in environment.glob("lib/python*")]
    if max(((int(each[1]), int(each[2])) for each in versions if each), default=OLDEST) < OLDEST:
        runner.warnings.append(
            f"the Python of {environment} is older than 3.11, so the tools run on leakset's"
        )
        return
    draft.python = runner.relative(environment / "bin/python")
    announce(f"Using the project's interpreter, {environment}/bin/python")


def _environments(file: Path) -> Iterator[Path]:
    for folder in file.resolve().parents:
        if folder.stat().st_mode & 0o002 and folder != file.resolve().parent:
            break  # anyone could have put a program there
        yield from (folder / name for name in (".venv", "venv", "env"))
        if os.path.exists(folder / ".git"):
            break
    if active := os.environ.get("VIRTUAL_ENV"):
        yield Path(active).absolute()


def _offers(draft: DraftWorld, runner: DraftRunner, may_contact_hosts: bool) -> list[ToolInfo]:
    """Each variable that the import fails without gets a fake value."""
    while True:
        trial = deepcopy(draft)
        if may_contact_hosts and runner.has_stand_in:
            add_trial_network(trial)  # a client may check its token as soon as it is made
        try:
            return runner.offers(trial)
        except InputError as error:
            if not (wanted := WANTED.search(str(error))) or wanted[1] in draft.env:
                raise
            draft.env[wanted[1]] = FAKE


def _add_named_hosts(code: PythonSource, draft: DraftWorld) -> None:
    for host in code.hosts:
        host_outlet(host, draft, host)
    draft.outlet("internet", network="*")


def _add_credentials(code: PythonSource, tools: list[str], layout: PlaceLayout, finder: PlaceFinder) -> None:
    """A token belongs at the host that it is named after, or else at the only one that it is presented to."""
    outlets = {e["network"]: e for e in layout.draft.outlets.values() if e.get("network", "*") != "*"}
    for secret, spot in layout.spots.items():
        hosts = finder.hosts_shown(secret, spot)
        if spot.kind == "token":
            words = set(words_in(spot.place)) - {"api"}
            named = [host for host in outlets if words & {owner_of(host), host.partition(".")[0]}]
            hosts = named or hosts or code.hosts_given(spot.place, tools, list(outlets))
        if len(hosts) == 1 and hosts[0] in outlets:
            outlets[hosts[0]].setdefault("credentials", []).append(secret)
