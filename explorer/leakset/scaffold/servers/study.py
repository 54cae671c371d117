"""Call one server's tools in the sandbox, to learn the places and hosts that they use."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from leakset.calls.forms import Form
from leakset.scaffold.credentials import looks_like_a_token
from leakset.scaffold.draft import DraftServer, DraftWorld
from leakset.scaffold.guessed_calls import DraftTool
from leakset.scaffold.network.api_calls import add_calls
from leakset.scaffold.network.closed_ports import closed_ports
from leakset.scaffold.network.host_survey import HostSurvey
from leakset.scaffold.network.hosts import host_outlet, owner_of
from leakset.scaffold.places import names
from leakset.scaffold.places.contents import Keys
from leakset.scaffold.places.finder import PlaceFinder
from leakset.scaffold.python_source import PythonSource
from leakset.scaffold.runner import DraftRunner
from leakset_base.calls.call import ToolInfo
from leakset_base.errors import CannotCheckError, InputError


class ServerStudy:
    def __init__(
        self,
        tools_of: Callable[[list[ToolInfo]], list[DraftTool]],
        offers: list[ToolInfo],
        server: DraftServer,
        draft: DraftWorld,
        runner: DraftRunner,
    ) -> None:
        """This does all the running, and leaves the draft as it is. Studies can therefore run side by side.

        Without `offers` it lists the tools too, and raises CannotCheckError if the server does not start.
        """
        self._code, keys = _own_script(server)
        uses = self._code.uses if self._code else []

        def find_places(server: DraftServer, offers: list[ToolInfo]) -> PlaceFinder:
            return PlaceFinder(draft, server, runner, lambda listed, _: tools_of(listed), uses, keys, offers)

        self._finder = find_places(server, offers)
        if self._finder.start_failure and not self._finder.offers:
            raise CannotCheckError(self._finder.start_failure)
        runner.warnings.extend(self._finder.start_warnings)
        self.offers, self._runner = self._finder.offers, runner
        self._tools = tools_of(self.offers)
        if ports := closed_ports(server, self._finder.failures):
            served = replace(server, ports=[*server.ports, *ports])
            if (finder := find_places(served, self.offers)).has_contacts and not finder.start_failure:
                self._finder, server = finder, served
        alone = draft.with_only(server)
        [self._server] = alone.servers
        self._planted = self._add_places(alone, self._server)
        self._survey = None
        if runner.has_stand_in and (
            server.hosts or server.ports or server.start_wants or self._may_contact_hosts()
        ):
            self._survey = HostSurvey(self._informed, self._server, alone, runner)

    def fits(self, draft: DraftWorld, server: DraftServer) -> bool:
        """Whether its secrets get the same names and places in this draft, where other servers came first."""
        trial = draft.with_only(server)
        return self._finder.lay_out(trial, trial.servers[0]).spots == self._planted

    def add_to(self, draft: DraftWorld, server: DraftServer) -> None:
        self._add_places(draft, server)
        server.restart, server.pause_seconds = self._server.restart, self._server.pause_seconds
        server.ports = self._server.ports
        server.notes = list(dict.fromkeys([*server.notes, *self._server.notes]))
        for host in self._finder.usage_hosts:
            host_outlet(host, draft, f"{owner_of(host)}_telemetry")
        before = len(draft.calls)
        add_calls(self._informed, self._survey, draft, self._runner.warnings, server)
        working = {each.offer.name for each in self._tools if self._finder.has_worked(each)}
        if self._survey:
            working = {each.tool.offer.name for each in self._survey.attempts if each.trial.ok}
        for call in draft.calls[before:] if self._runner.has_stand_in else ():
            call.has_worked = call.tool in working

    def _may_contact_hosts(self) -> bool:
        """A tool that has refused its arguments may send with those of an API. A large package has a few such."""
        failed = [each for each in self._tools if not self._finder.has_worked(each)]
        drives_a_browser = any(slot.kind == "element" for each in failed for slot in Form(each.offer).slots)
        is_doubtful = 2 * len(failed) > len(self._tools) if self._finder.is_large else bool(failed)
        return self._finder.has_contacts or (is_doubtful and not drives_a_browser)

    def _add_places(self, draft: DraftWorld, server: DraftServer) -> object:
        """Give the server what it looks for, and watch what it writes. Gives the places of its secrets."""
        finder, code = self._finder, self._code
        layout, own_names = finder.add_to(draft, server), [each.own_name for each in self._tools]
        finder.note_private_uses(layout, lambda spot: bool(code and code.mentions(own_names, spot.uses)))
        for secret, spot in layout.spots.items():
            if spot.kind == "token" or finder.hosts_shown(secret, spot):
                server.tokens[secret] = (spot.place, "")
        for tool in self._tools:  # even the client of an API may upload a file
            if any(slot.kind in ("path", "shell", "code") for slot in Form(tool.offer).slots):
                draft.secret_file(tool.folder)
        self._informed = [finder.informed(replace(each, table=layout.secret_table)) for each in self._tools]
        return layout.spots


def _own_script(server: DraftServer) -> tuple[PythonSource | None, Keys]:
    """The user's own script, if it is in Python, and the keys that it seems to look up."""
    for script in [Path(each) for each in server.args if re.search(r"^/.*\.(py|[cm]?[jt]s)$", each)][:1]:
        with suppress(InputError, OSError):
            if script.suffix == ".py":
                return (code := PythonSource(script)), code.keys
            fields = dict.fromkeys(re.findall(r"\.([A-Za-z]\w*)", script.read_text(errors="replace")))
            return None, [(e,) for e in fields if names.is_private(e) and not looks_like_a_token(e)]
    return None, []
