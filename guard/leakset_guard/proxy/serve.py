"""The proxy's life: start the servers, check the policy against them, serve, and leave nothing running."""

import asyncio
import os
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import anyio
from mcp.server.stdio import stdio_server

from leakset_base.errors import InputError
from leakset_base.processes import adopt_orphans, end_descendants
from leakset_guard.clients.config import read_client_config
from leakset_guard.enforcement.guard import Guard
from leakset_guard.policy.dead_rules import check_arguments, policy_warnings
from leakset_guard.policy.destinations.allowed import PROMPT
from leakset_guard.policy.files import read_policy
from leakset_guard.policy.policy import Policy
from leakset_guard.policy.signatures import signature_of_schema
from leakset_guard.proxy import entries
from leakset_guard.proxy.names import check_policy_names
from leakset_guard.proxy.pipes import claim_stdout, input_lines
from leakset_guard.proxy.server import ProxyServer
from leakset_guard.proxy.upstream import Timeouts, Upstream, Warn


def serve(
    config: Path,
    policy: Path | None,
    state: Path,
    conversation: str,
    watch: Path | None,
    timeouts: Timeouts,
    warn: Warn,
) -> None:
    """Returns at the end of stdin or on a signal. Takes over this process's stdio, signals and children."""
    environment = entries.environment(config)
    rules = read_policy(policy) if policy else Policy()
    files = {"state": state, "policy": policy, "config": config, "recorded work": watch}
    for note in rules.notes:
        warn(f"{policy}: {note}")
    for each in (
        [f"only watching: nothing is refused, and {watch} gets every call"]
        if watch
        else policy_warnings(rules)
    ):
        warn(each)
    if not watch and any(PROMPT in rule.unless_in for rule in rules.rules):
        warn(
            f"the proxy sees no prompts, so {PROMPT} covers only those that a Guard records in its conversation"
        )
    upstreams, skipped = [], []
    for server in read_client_config(config):
        if reason := entries.reason_to_skip(server):
            warn(f"server '{server.name}' {reason}")
            skipped += [] if entries.is_proxy(server) else [server.name]
        else:
            upstreams.append(Upstream(server, timeouts, warn))
            for warning in entries.reach_warnings(
                server, {role: file for role, file in files.items() if file}
            ):
                warn(warning)
            for setting in server.safeguards:
                warn(f"server '{server.name}' has {setting}, which is not enforced behind the proxy")
    if not upstreams:
        raise InputError(f"{config}: has no enabled stdio server; give --config the file that lists them")
    with Guard(rules, state, conversation, watch=watch) as guard:
        anyio.run(_Proxy(upstreams, skipped, guard, warn).run, environment)


@dataclass
class _Proxy:
    upstreams: Sequence[Upstream]
    skipped: Sequence[str]
    guard: Guard
    warn: Warn

    async def run(self, environment: Mapping[str, str]) -> None:
        adopt_orphans()
        try:
            async with anyio.create_task_group() as tasks:
                for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
                    asyncio.get_running_loop().add_signal_handler(number, tasks.cancel_scope.cancel)
                for each in self.upstreams:
                    passed = {name: environment[name] for name in environment.keys() - each.config.unset}
                    tasks.start_soon(each.run, passed)
                for each in self.upstreams:
                    await each.settled.wait()
                asyncio.get_running_loop().add_signal_handler(signal.SIGCHLD, self._reap_orphans)
                server = self._checked_server().for_sdk()
                with claim_stdout(tasks.cancel_scope.cancel) as output:
                    async with stdio_server(cast(Any, input_lines()), cast(Any, output)) as streams:
                        await server.run(streams[0], streams[1], server.create_initialization_options())
                tasks.cancel_scope.cancel()
        except* InputError as errors:
            raise errors.exceptions[0] from None
        finally:
            end_descendants()

    def _checked_server(self) -> ProxyServer:
        proxy = ProxyServer(self.upstreams, self.guard)
        absent = [*self.skipped, *(each.name for each in self.upstreams if not each.has_started)]
        for warning in check_policy_names(self.guard.policy, proxy.offered, proxy.hidden, absent):
            self.warn(warning)
        signatures = {
            f"{each.name}.{name}": signature_of_schema(tool.input_schema)
            for each in self.upstreams
            for name, tool in each.tools.items()
        }
        for warning in check_arguments(self.guard.policy, signatures, has_every_tool=not absent):
            self.warn(warning)
        for name, origin in proxy.origins.items():
            if name != origin.tool:
                self.warn(f"{origin} is offered as {name}, since another server has a tool of that name")
        return proxy

    def _reap_orphans(self) -> None:
        """Adopted processes would stay as zombies. A server's own status is for asyncio to collect."""
        if sys.platform == "linux":
            servers = {each.pid for each in self.upstreams}
            with suppress(ChildProcessError):
                flags = os.WEXITED | os.WNOHANG | os.WNOWAIT
                while (ended := os.waitid(os.P_ALL, 0, flags)) and ended.si_pid not in servers:
                    os.waitpid(ended.si_pid, 0)
