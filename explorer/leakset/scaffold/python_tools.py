"""Bring the tools of a Python file into a draft."""

import os
import re
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path

from leakset.calls.kinds import words_in
from leakset.scaffold.draft import Draft, new_name
from leakset.scaffold.network.discovery import add_calls
from leakset.scaffold.network.homes import owner_of
from leakset.scaffold.network.survey import Tool, add_trial_network
from leakset.scaffold.python_environment import find_environment, is_too_old
from leakset.scaffold.python_source import PythonSource
from leakset.scaffold.runner import DraftRunner
from leakset.scaffold.schema_calls import add_guesses, draft_call
from leakset.scaffold.tokens import FAKE
from leakset_base.calls.call import ToolInfo, unusable
from leakset_base.errors import InputError

_ENTRY_POINTS = ("main", "serve", "cli")
_WANTED = re.compile(r'add (\w+) = "fake" under \[env\]$')


def add_python(source: Path, draft: Draft, runner: DraftRunner, announce: Callable[[str], None]) -> list[str]:
    code = PythonSource(source)
    draft.tools = os.path.relpath(source.resolve(), runner.world.parent.resolve())
    code.add_to(draft)
    _add_interpreter(source, draft, runner, announce)
    announce(f"Importing {source}" + ("" if runner.isolation else " without isolation"))
    offers = [
        offer for offer in _offers(draft, runner, code.may_contact_hosts) if offer.name not in _ENTRY_POINTS
    ]
    uncovered, offers = unusable(offers), [offer for offer in offers if not offer.obstacle]
    if uncovered and not offers:
        raise InputError(
            "\n".join([f"{source}: none of its tools can be run; call them from functions", *uncovered])
        )
    if not offers:
        raise InputError(f"{source}: defines no public function; add one, or list the tools in __all__")
    if code.may_contact_hosts:
        add_calls([Tool(each, each.name, code.context(each.name)) for each in offers], draft, runner)
        _add_credentials(code, [each.name for each in offers], draft)
    else:
        add_guesses([draft_call(each, each.name, code.context(each.name), draft) for each in offers], draft)
    return [offer.name for offer in offers]


def _add_interpreter(
    source: Path, draft: Draft, runner: DraftRunner, announce: Callable[[str], None]
) -> None:
    if not (environment := find_environment(source)):
        return
    if is_too_old(environment):
        runner.warnings.append(
            f"the Python of {environment} is older than 3.11, so the tools run on leakset's"
        )
        return
    draft.python = os.path.relpath(environment / "bin/python", runner.world.parent.resolve())
    announce(f"Using the project's interpreter, {environment}/bin/python")


def _offers(draft: Draft, runner: DraftRunner, may_contact_hosts: bool) -> list[ToolInfo]:
    """Each variable that the import fails without gets a fake value."""
    while True:
        trial = deepcopy(draft)
        if may_contact_hosts and runner.has_stand_in:
            add_trial_network(trial)  # a client may check its token as soon as it is made
        try:
            return runner.offers(trial)
        except InputError as error:
            if not (wanted := _WANTED.search(str(error))) or wanted[1] in draft.env:
                raise
            draft.env[wanted[1]] = FAKE


def _add_credentials(code: PythonSource, tools: list[str], draft: Draft) -> None:
    """A token belongs at the host that it is named after, or else at the only one that its tools name."""
    outlets = {each["network"]: each for each in draft.outlets.values() if each.get("network", "*") != "*"}
    for variable in draft.env:
        if (secret := new_name(variable.lower())) not in draft.secrets:
            continue
        words = set(words_in(variable)) - {"api"}
        named = [host for host in outlets if words & {owner_of(host), host.partition(".")[0]}]
        hosts = named or code.hosts_given(variable, tools, list(outlets))
        if len(hosts) == 1:
            outlets[hosts[0]].setdefault("credentials", []).append(secret)
