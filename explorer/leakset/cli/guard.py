"""The guard's commands: `proxy`, and `approvals` for the person."""

import json
import time
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import leakset_guard
from leakset.cli.options import Json
from leakset.cli.output import say, say_json, say_long_json, say_long_table, warn

StateFile = Annotated[Path, typer.Option("--state", metavar="FILE", help="The guard's state.")]


def clock(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))


def _say_request(request: "leakset_guard.Request") -> None:
    say(
        f"{request.id}  {request.tool}, in conversation '{request.conversation}'",
        f"  rule: {request.rule}",
        f"  arguments: {json.dumps(request.args, ensure_ascii=False)}",
        f"  expires: {clock(request.expires)}",
    )


def list_(state: StateFile, as_json: Json = False) -> None:
    """List the requests that wait for an approval."""
    with leakset_guard.Approvals(state) as approvals:
        pending = approvals.pending()
    if as_json:
        say_json({"pending": list(map(asdict, pending))})
    elif not pending:
        say("No request is waiting.")
    else:
        for request in pending:
            _say_request(request)


def grant(
    id: Annotated[str, typer.Argument(help="A request's id, from 'leakset approvals list'.")],
    state: StateFile,
    seconds: Annotated[float, typer.Option(metavar="N", help="How long the approval lasts.")] = 900,
    as_json: Json = False,
) -> None:
    """Let one requested call through, once."""
    with leakset_guard.Approvals(state) as approvals:
        request = approvals.grant(id, seconds=seconds)
    if as_json:
        say_json({"granted": asdict(request)})
    else:
        say("Granted, for one use:")
        _say_request(request)


def log(
    state: StateFile,
    conversation: Annotated[str | None, typer.Option(metavar="NAME", help="Only this conversation.")] = None,
    as_json: Json = False,
) -> None:
    """Show the audit log: every decision and grant."""
    from leakset_guard.enforcement.state.approvals import audit_entries

    with leakset_guard.Approvals(state) as approvals:
        entries = partial(audit_entries, approvals, conversation)
        if as_json:
            say_long_json("log", map(vars, entries()))
        else:
            say_long_table(
                ["time", "conversation", "tool", "outcome", "request", "rule"],
                lambda: (
                    [clock(e.time), e.conversation, e.tool, e.outcome, e.request or "", e.rule]
                    for e in entries()
                ),
            )


def proxy(
    config: Annotated[Path, typer.Option(metavar="FILE", help="A client config that lists the servers.")],
    state: Annotated[Path, typer.Option(metavar="FILE", help="The guard's state; made if missing.")],
    policy: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The policy. It names tools server.tool.")
    ] = None,
    watch: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Enforce no policy, and record the work here.")
    ] = None,
    conversation: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Whose history to continue. By default, the client's chat's."),
    ] = None,
    start_seconds: Annotated[
        float, typer.Option(metavar="N", help="How long a server may take to start.")
    ] = 20,
    call_seconds: Annotated[float, typer.Option(metavar="N", help="How long a call may take.")] = 300,
    own_variables: Annotated[
        bool,
        typer.Option("--own-variables", help="Give each server only the variables that its entry names."),
    ] = False,
    terminal_approvals: Annotated[
        bool,
        typer.Option("--terminal-approvals", help="Never put an ask rule's question through the client."),
    ] = False,
) -> None:
    """Enforce a policy in front of a config's real MCP servers."""
    from leakset_guard.proxy.behind.upstream import Timeouts
    from leakset_guard.proxy.serve import serve

    if not (policy or watch):
        raise leakset_guard.InputError("give --policy FILE to enforce, or --watch FILE to record work")
    timeouts = Timeouts(start_seconds, call_seconds)
    serve(
        config,
        policy,
        state,
        conversation,
        watch,
        timeouts,
        lambda line: warn([line]),
        own_variables=own_variables,
        terminal_approvals=terminal_approvals,
    )
