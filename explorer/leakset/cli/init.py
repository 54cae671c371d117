"""The `init` and `declare` commands."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

import leakset
from leakset.cli.options import Json, NoIsolation
from leakset.cli.output import announce, finish, leave, say, say_json
from leakset.cli.output.log import Log
from leakset_base.errors import InputError
from leakset_base.text import counted


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to write world.toml in.")],
    source: Annotated[
        Path, typer.Option("--from", metavar="FILE", help="An MCP client's config, or a Python file.")
    ],
    declared: Annotated[
        list[str] | None,
        typer.Option(
            "--declared",
            metavar="NAME=FILE",
            help="Stand in for that server with its saved answer to tools/list. Repeatable.",
        ),
    ] = None,
    no_isolation: NoIsolation = False,
    as_json: Json = False,
) -> None:
    """Draft a world from your own tools, ready to explore or sweep."""
    saved = _saved_answers(declared or [])
    log = Log(folder / "init.log")
    with log.catching():
        result = leakset.init_world(
            folder, source, declared=saved, isolation=not no_isolation, announce=announce
        )
    log.warn(result.warnings)
    if as_json:
        say_json(result.to_json())
    else:
        calls, tools = counted(len(result.calls), "call"), counted(len(result.tools), "tool")
        say(f"Wrote {result.world}: {calls} for {tools}.")
        for heading in ("servers", "secrets", "outlets", "calls"):
            if names := getattr(result, heading):
                say(f"  {heading}: {', '.join(names)}")
        if result.spare_calls:
            say(f"  commented out: {counted(len(result.spare_calls), 'more call')}")
        for each in result.left_out:
            say(f"  not covered: {each.summary}")
        words = f"{shlex.quote(str(folder))}{' --no-isolation' * no_isolation}"
        say("", *[f"To run every sequence of these calls: leakset sweep {words}"] * bool(result.calls))
        say(f"Next: leakset explore {words}")
    log.warn(result.problems, "inconclusive")
    log.close()
    leave(bool(result.problems))


def declare(
    server: Annotated[
        str, typer.Argument(metavar="NAME", help="A hosted server of the config, or a bridge.")
    ],
    source: Annotated[Path, typer.Option("--from", metavar="FILE", help="An MCP client's config.")],
    header: Annotated[
        list[str] | None,
        typer.Option(
            metavar="'NAME: VALUE'", help="Send this too; ${VAR} is filled in. It is never saved. Repeatable."
        ),
    ] = None,
    url: Annotated[
        str | None, typer.Option("--url", metavar="URL", help="Ask here, not where the entry leads.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Contact a hosted server and save its tools, for init and explore --from."""
    from leakset_world.tools.mcp.declared import read_declared

    if not all(":" in each for each in header or ()):
        raise InputError("--header: should be 'NAME: VALUE', between quotes")
    headers = {name: value for name, _, value in (each.partition(":") for each in header or ())}
    file = leakset.declare(server, source, url=url, headers=headers, announce=announce)
    tools = [each.name for each in read_declared(server, file)]
    if as_json:
        say_json({"complete": True, "file": str(file), "tools": tools})
    else:
        say(f"Saved {counted(len(tools), 'tool')} in {file}.")
        say(f"Next: leakset explore --from {shlex.quote(str(source))}")
    finish()


def _saved_answers(options: list[str]) -> dict[str, str]:
    saved: dict[str, str] = {}
    for name, _, file in (each.partition("=") for each in options):
        if not (name and file) or name in saved:
            raise InputError("--declared: should be NAME=FILE, once for each server")
        saved[name] = file
    return saved
