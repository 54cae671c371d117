"""The proxy's life: start the servers, check the policy against them, serve, and leave nothing running."""

import asyncio
import os
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import anyio
from anyio.abc import TaskGroup
from mcp.server.lowlevel import NotificationOptions
from mcp.server.stdio import stdio_server

from leakset_base.errors import InputError
from leakset_base.processes import adopt_orphans, end_descendants
from leakset_base.wire.rpc import Warn
from leakset_guard.clients.config import read_client_config
from leakset_guard.clients.process import client_process
from leakset_guard.enforcement.guard import Guard
from leakset_guard.policy.dead_rules import policy_warnings
from leakset_guard.policy.destinations.allowed import PROMPT
from leakset_guard.policy.files import read_policy
from leakset_guard.policy.policy import Policy, refuse_if_empty
from leakset_guard.proxy.admission import Admission
from leakset_guard.proxy.behind import entries
from leakset_guard.proxy.behind.upstream import Timeouts, Upstream
from leakset_guard.proxy.calls import Calls
from leakset_guard.proxy.client.callers import Downstream
from leakset_guard.proxy.client.greeting import Greeting
from leakset_guard.proxy.client.host import CODEX, Host
from leakset_guard.proxy.client.pipes import claim_stdout, input_lines
from leakset_guard.proxy.conversations import Conversations
from leakset_guard.proxy.offers.catalogue import Catalogue
from leakset_guard.proxy.offers.names_for_hooks import publishing
from leakset_guard.proxy.protection import Protection
from leakset_guard.proxy.questions import told_to
from leakset_guard.proxy.relay import Relay
from leakset_guard.proxy.routes import sdk_server

_PATIENCE_SECONDS = 5  # clients give a first request 10 s, in which the proxy has to start as well


def serve(
    config: Path,
    policy: Path | None,
    state: Path,
    conversation: str | None,
    watch: Path | None,
    timeouts: Timeouts,
    warn: Warn,
    *,
    own_variables: bool,
    terminal_approvals: bool,
) -> None:
    """Returns at the end of stdin or on a signal. Takes over this process's stdio, signals and children."""
    environment, host = entries.environment(config), Host(client_process())
    os.environ.update(entries.network_variables(host.variables()))
    rules = read_policy(policy) if policy else Policy()
    if not watch:
        refuse_if_empty(rules)
    named = {"state": state, "policy": policy, "config": config, "recorded work": watch}
    files = {role: file for role, file in named.items() if file}
    for note in rules.notes:
        warn(f"{policy}: {note}")
    watching = f"only watching: nothing is refused, and {watch} gets every call"
    for each in [watching] if watch else policy_warnings(rules):
        warn(each)
    if not watch and any(rule.args and PROMPT in rule.unless_in for rule in rules.rules):
        # Under `sends` it changes nothing here, since a server's tool may send anywhere.
        warn(
            f"the proxy sees no prompts, so {PROMPT} covers only those that a Guard records in its conversation; "
            "'leakset policy suggest --for proxy' does without it"
        )
    upstreams, skipped = [], []
    for server in read_client_config(config):
        if reason := entries.reason_to_skip(server):
            warn(f"server '{server.name}' {reason}")
            skipped += [] if entries.is_proxy(server) else [server.name]
        else:
            inherited = entries.inherited(server, environment, own_variables)
            upstreams.append(Upstream(server, inherited, host.variables, timeouts, warn))
            for warning in entries.warnings_about(server, files):
                warn(warning)
    if not upstreams:
        raise InputError(
            f"{config}: has no enabled server that the proxy can use; give --config the file that lists them"
        )
    own = host.process.name if host.process else "default"
    with (
        Guard(rules, state, own if conversation is None else conversation, watch=watch) as guard,
        publishing(warn) as publish,
    ):
        conversations = Conversations(guard._decider, host, is_named=conversation is not None)
        protection = None if watch else Protection(files, [each.config for each in upstreams])

        def calls(relays: Mapping[str, Relay]) -> Calls:
            catalogue = Catalogue(upstreams, skipped, rules, not watch, warn, publish)
            admission = Admission(catalogue, conversations, protection, not terminal_approvals)
            return Calls(catalogue, admission, Policy() if watch else rules, relays)

        anyio.run(_Proxy(host, upstreams, files, calls).run)


@dataclass
class _Proxy:
    host: Host
    upstreams: Sequence[Upstream]
    files: Mapping[str, Path]
    calls: Callable[[Mapping[str, Relay]], Calls]
    """For once the servers have started."""

    async def run(self) -> None:
        adopt_orphans()
        try:
            async with anyio.create_task_group() as tasks:
                for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
                    asyncio.get_running_loop().add_signal_handler(number, tasks.cancel_scope.cancel)
                await self._serve(tasks)
                tasks.cancel_scope.cancel()
        except* InputError as errors:
            raise errors.exceptions[0] from None
        finally:
            end_descendants()

    async def _serve(self, tasks: TaskGroup) -> None:
        greeting, downstream = Greeting(input_lines(), self.host), Downstream()
        relays = {each.name: Relay(each, downstream, self.files) for each in self.upstreams}
        capabilities = await greeting.capabilities()
        for each in self.upstreams:
            each.introduce(told_to(each.config, capabilities))
            tasks.start_soon(each.run)
        starting, surveying = anyio.CancelScope(), anyio.CancelScope()
        tasks.start_soon(_hurry, greeting, starting, surveying)
        with starting:
            await _all_set([each.tried for each in self.upstreams])
        asyncio.get_running_loop().add_signal_handler(signal.SIGCHLD, self._reap_orphans)
        calls = self.calls(relays)
        server = sdk_server(calls, downstream, relays.values(), self._latecomers)
        with surveying:
            await calls.catalogue.survey()
        options = server.create_initialization_options(NotificationOptions(True, True, True))
        with claim_stdout(tasks.cancel_scope.cancel) as output:
            lines = greeting.lines(self._introduce)
            async with stdio_server(cast(Any, lines), cast(Any, output)) as streams:
                await server.run(streams[0], streams[1], options)

    async def _latecomers(self) -> None:
        """A list of tools waits for the servers that the first answer did not. Codex gives that, too, 10 s."""
        with anyio.move_on_after(_PATIENCE_SECONDS if self.host.name == CODEX else None):
            await _all_set([each.tried for each in self.upstreams])

    async def _introduce(self, capabilities: dict[str, Any]) -> None:
        """Changes nothing, unless the client's first request came late."""
        running = [each for each in self.upstreams if each.link]
        for each in self.upstreams:
            each.introduce(told_to(each.config, capabilities))
        await _all_set([each.settled for each in running])

    def _reap_orphans(self) -> None:
        """Adopted processes would stay as zombies. A server's own status is for asyncio to collect."""
        if sys.platform == "linux" and not any(
            each.is_starting and not each.config.remote for each in self.upstreams
        ):
            servers = {each.pid for each in self.upstreams}
            with suppress(ChildProcessError):
                flags = os.WEXITED | os.WNOHANG | os.WNOWAIT
                while (ended := os.waitid(os.P_ALL, 0, flags)) and ended.si_pid not in servers:
                    os.waitpid(ended.si_pid, 0)


async def _hurry(greeting: Greeting, *waits: anyio.CancelScope) -> None:
    await anyio.sleep(_PATIENCE_SECONDS)
    await greeting.is_waiting()
    for each in waits:
        each.cancel()


async def _all_set(events: Sequence[asyncio.Event]) -> None:
    for each in events:
        await each.wait()
