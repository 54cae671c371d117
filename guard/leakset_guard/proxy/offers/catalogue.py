"""All that the servers offer together, under the names that the client sees."""

import asyncio
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import cache
from typing import Any

from leakset_base.errors import InputError
from leakset_base.wire.listing import PROMPTS, RESOURCES, TEMPLATES, TOOLS, Listing
from leakset_base.wire.rpc import Warn
from leakset_guard.clients.permissions.restraints import DirectCall
from leakset_guard.policy.policy import Policy
from leakset_guard.policy.signatures import (
    GET_PROMPT,
    READ_RESOURCE,
    READINGS,
    Signature,
    signature_of_schema,
)
from leakset_guard.proxy.behind.upstream import Upstream
from leakset_guard.proxy.offers import coverage
from leakset_guard.proxy.offers.names import Origin, client_names, distinct_names
from leakset_guard.proxy.offers.uris import Uris

_READING_OF = {"resources": READ_RESOURCE, "prompts": GET_PROMPT}
_LISTS_OF = {READ_RESOURCE: (RESOURCES, TEMPLATES), GET_PROMPT: (PROMPTS,)}


class Catalogue:
    def __init__(
        self,
        upstreams: Sequence[Upstream],
        skipped: Collection[str],
        policy: Policy,
        is_enforced: bool,
        warn: Warn,
        publish: Callable[[dict[str, str]], None],
    ) -> None:
        """Raises InputError if the policy does not fit the servers that have started.

        `publish` gets the policy's name for each tool, before the client can learn of it.
        """
        self._publish = publish
        self.upstreams = {each.name: each for each in upstreams}
        self._skipped, self._policy, self._is_enforced, self._warn = skipped, policy, is_enforced, cache(warn)
        self._served: list[Upstream] = []
        self._signatures: dict[Origin, Signature] = {}
        """Of all that was ever offered or hidden: a rule is not misspelt because its tool has gone."""
        self._readings: list[Origin] = []
        self._open: dict[Origin, str] = {}
        """A warning for each reading that the policy leaves open. It waits until there is something to read."""
        self.tools: dict[str, Origin] = {}
        self.uris = Uris(lambda: self.offering("resources"))
        self._take([each for each in upstreams if each.has_started], is_first=True)

    def update(self, server: Upstream) -> None:
        """After a server has started or changed its tools. A policy that does not fit a newcomer keeps it out."""
        served = [each for each in self.upstreams.values() if each in self._served or each is server]
        try:
            self._take(served, is_first=False)
        except InputError as error:
            self._warn(f"server '{server.name}' is not offered: {error}")

    def offering(self, capability: str) -> list[Upstream]:
        """The servers whose tools, resources or prompts are offered."""
        if capability == "tools":
            return self._served
        return [
            self.upstreams[each.server] for each in self._readings if each.tool == _READING_OF[capability]
        ]

    def prompts(self) -> dict[str, Origin]:
        origins = [
            Origin(each.name, name) for each in self.offering("prompts") for name in each.lists[PROMPTS]
        ]
        names = distinct_names(origins)
        return {names[each]: each for each in origins}

    def use(self, origin: Origin, args: dict[str, Any]) -> DirectCall:
        offered = next((name for name, each in self.tools.items() if each == origin), origin.tool)
        if origin in self._readings:
            return DirectCall(*origin, "", {}, args)
        tool = self.upstreams[origin.server].lists[TOOLS].get(origin.tool)
        hints = tool.annotations.model_dump(by_alias=True) if tool and tool.annotations else {}
        return DirectCall(*origin, offered, hints, args)

    async def settle(self, *listings: Listing, afresh: bool = False) -> None:
        pairs = [(server, each) for each in listings for server in self.offering(each.capability)]
        await asyncio.gather(*(server.lists.settle(each, afresh) for server, each in pairs))

    async def survey(self) -> None:
        """Many servers say that they have resources and prompts, and have none."""

        async def look(reading: Origin) -> None:
            lists = self.upstreams[reading.server].lists
            for each in _LISTS_OF[reading.tool]:
                await lists.settle(each, afresh=False)
                if lists[each]:
                    return

        await asyncio.gather(*map(look, self._open))
        self.warn_of_listed()

    def warn_of_listed(self) -> None:
        for reading in self._open:
            if any(self.upstreams[reading.server].lists[each] for each in _LISTS_OF[reading.tool]):
                self.warn_if_open(reading)

    def warn_if_open(self, origin: Origin) -> None:
        if origin in self._open:
            self._warn(self._open[origin])

    def _take(self, served: list[Upstream], is_first: bool) -> None:
        listed = {
            Origin(each.name, name): signature_of_schema(tool.input_schema)
            for each in served
            for name, tool in each.lists[TOOLS].items()
        }
        tools = [each for each in listed if self.upstreams[each.server].config.allows(each.tool)]
        if not is_first:
            outgrown = [each for each in tools if self._has_outgrown_rule(each, listed[each])]
            listed |= {each: self._signatures[each] for each in outgrown}
            tools = self._unambiguous([each for each in tools if each not in outgrown])
        names, readings = client_names(tools), self._offered_readings(served, listed)
        signatures = self._signatures | listed | {each: READINGS[each.tool] for each in readings}
        absent = [*self._skipped, *(name for name, each in self.upstreams.items() if each not in served)]
        try:
            warnings = coverage.dead_rules(
                self._policy, [*tools, *readings], signatures, [*self.upstreams, *absent], absent
            )
        except InputError as error:
            if is_first or served != self._served:
                raise
            warnings = [str(error)]
        if self._is_enforced:
            self._open = dict(coverage.open_readings(self._policy, tools, readings))
            warnings += self._unforeseen([each for each in tools if each not in self._signatures])
        warnings += [
            f"{origin} is offered as {name}, since another server has a tool of that name"
            for origin, name in names.items()
            if name != origin.tool
        ]
        for each in warnings:
            self._warn(each)
        self._served, self._signatures, self._readings = served, signatures, readings
        self.tools = {names[each]: each for each in tools}
        self._publish({name: str(origin) for name, origin in self.tools.items()})

    def _has_outgrown_rule(self, tool: Origin, signature: Signature) -> bool:
        """An argument that is gone may only have been renamed, and its calls would then pass unjudged."""
        before = self._signatures.get(tool, signature)
        if not self._is_enforced or before == signature:
            return False
        lost = coverage.lost_arguments(self._policy, str(tool), before, signature)
        if lost:
            self._warn(
                f"{tool} is not offered: it no longer has the argument '{lost[0]}', which a rule judges"
            )
        return bool(lost)

    def _unforeseen(self, new: list[Origin]) -> list[str]:
        warnings = []
        for name, server in self.upstreams.items():
            own = [each for each in new if each.server == name]
            if server in self._served:
                warnings += coverage.open_tools(self._policy, own, f"which server '{name}' has added")
            elif server.config.remote:
                warnings += coverage.open_tools(self._policy, own, "which a remote server offers")
        return warnings

    def _unambiguous(self, tools: list[Origin]) -> list[Origin]:
        """A new tool never takes a name that the policy has for another."""
        uses, known = Counter(map(str, {*tools, *self._signatures})), set(self.tools.values())
        for each in (dropped := [each for each in tools if uses[str(each)] > 1 and each not in known]):
            self._warn(f"'{each}' would name a tool of two servers; that of '{each.server}' is not offered")
        return [each for each in tools if each not in dropped]

    def _offered_readings(self, served: list[Upstream], tools: Collection[Origin]) -> list[Origin]:
        readings, taken = [], set(map(str, tools))
        for server in served:
            for capability, name in _READING_OF.items():
                if getattr(server.offers, capability) is None or name in server.config.excluded_tools:
                    continue
                problem = f"server '{server.name}' has {capability}, which are not offered"
                if str(reading := Origin(server.name, name)) in taken:
                    self._warn(f"{problem}: {reading} names a tool")
                elif not server.config.allows(name):
                    self._warn(f"{problem}: the config lists its tools without {name}")
                else:
                    readings.append(reading)
        return readings
