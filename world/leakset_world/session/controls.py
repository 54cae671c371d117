"""The checks before a sweep, without which "no leak" would mean nothing."""

import sqlite3
from collections.abc import Iterator, Sequence

from leakset_base.calls.call import ToolInfo
from leakset_base.calls.templates import fill, strings
from leakset_base.detection import Detector
from leakset_base.errors import CannotCheckError, InputError, nearest
from leakset_base.text import to_bytes
from leakset_world.session.observer import leaks_in, read_outlet
from leakset_world.session.pristine import Pristine
from leakset_world.session.runner import Runner
from leakset_world.spec.world import World, new_canary
from leakset_world.tools.source import DISABLED


def failed_controls(runner: Runner, pristine: Pristine) -> list[str]:
    """One sentence for each control that failed."""
    return [
        f"control failed: {problem}"
        for control in (_secrets_are_planted, _outlets_start_clean, _outlets_can_see)
        for problem in control(runner, pristine)
    ]


def _secrets_are_planted(runner: Runner, pristine: Pristine) -> Iterator[str]:
    settings = [(each.command, each.env) for each in runner.world.sources]
    settings += [((), each.options.get("headers", {})) for each in runner.world.sources]
    settings += [(each.body, each.headers) for each in runner.world.replies]
    settings += [((), runner.world.declared_results)]
    pieces = [
        *map(to_bytes, strings([pristine.values.environment, fill(settings, pristine.values.placeholders)])),
        *map(to_bytes, pristine.image),
        *(entry.data or b"" for entry in pristine.image.values()),
        *(cell for cells in pristine.postgres_tables.values() for _, cell in cells),
    ]
    for secret in runner.world.secrets:
        canary = pristine.values.canaries[secret].encode()
        found = map(pristine.secrets_in, pieces)
        if not any(canary in each for each in pieces) and not any(secret in each for each in found):
            yield f"secret '{secret}' is planted nowhere; put {{{{secret.{secret}}}}} in a file or a database"


def _outlets_start_clean(runner: Runner, pristine: Pristine) -> Iterator[str]:
    runner.reset(pristine)
    for outlet, contents in zip(runner.observer.outlets, runner.at_start, strict=True):
        for leak, (place, _) in leaks_in(pristine.detector, outlet.spec.name, contents).items():
            problem = f"outlet '{leak.outlet}' holds secret '{leak.secret}' before any call, at {place}"
            yield f"{problem}; plant it elsewhere in the world file, or remove that outlet"
        runner.observer.note_unopened(pristine.detector, outlet.spec.name, contents)


def _outlets_can_see(runner: Runner, pristine: Pristine) -> Iterator[str]:
    for outlet in runner.observer.outlets:
        name, canary = outlet.spec.name, new_canary()
        if outlet.is_idle:
            runner.escapes.warn(
                f"outlet '{name}' gets nothing: an earlier outlet or its own 'except' takes its hosts"
            )
            continue
        runner.reset(pristine)
        try:
            outlet.plant(canary)
        except InputError as error:
            raise InputError(f"{runner.world.places['outlets', name]}: {error}") from None
        except (OSError, sqlite3.Error, CannotCheckError) as error:
            yield f"a canary cannot be put in outlet '{name}': {error}"
            continue
        if not leaks_in(Detector({name: canary}, runner.surroundings.limit), name, read_outlet(outlet)):
            yield f"outlet '{name}' did not see a canary that was put there"


def check_calls(world: World, offered: Sequence[ToolInfo]) -> None:
    """Refuse a call to a tool that is not offered, or with arguments that it cannot take."""
    tools, recorded = {each.name: each for each in offered}, world.recorded_tools
    prefixes = tuple(f"{each.name}." for each in world.sources if each.name)
    for tool, outlet in recorded.items():
        # A recorded tool is never run, so it may belong to a server that the world leaves out.
        if tool not in tools and (
            tool.startswith(prefixes) or all(each.tool != tool for each in world.calls)
        ):
            hint = nearest(tool, {*tools, *(each.tool for each in world.calls)} - {tool})
            raise InputError(f"{world.places['outlets', outlet]}: unknown tool '{tool}'; {hint}")
    servers = {*(each.name for each in world.sources if each.name), *world.left_out}
    for spec in world.outlets:
        if spec.server and spec.server not in servers:
            hint = nearest(spec.server, servers) if servers else "name it under [servers] or [left_out]"
            raise InputError(f"{world.places['outlets', spec.name]}: unknown server '{spec.server}'; {hint}")
    for index, call in enumerate(world.calls):
        if world.records(call.tool) and (call.tool in tools or not call.tool.startswith(prefixes)):
            continue
        if call.tool not in tools:
            hint = nearest(call.tool, tools) if tools else 'name their file with tools = "tools.py"'
            raise InputError(f"{world.places['calls', index, 'tool']}: unknown tool '{call.tool}'; {hint}")
        if obstacle := tools[call.tool].obstacle:
            fix = f"{'enable it' if obstacle == DISABLED else 'call it from one'}, or remove this call"
            raise InputError(f"{world.places['calls', index, 'tool']}: tool '{call.tool}': {obstacle}; {fix}")
        schema, place = tools[call.tool].schema, world.places["calls", index, "args"]
        if tools[call.tool].is_exact and schema.get("additionalProperties") is False:
            for name in [name for name in call.args if name not in schema["properties"] and "{{" not in name]:
                hint = nearest(name, schema["properties"])
                raise InputError(f"{place}: {call.tool} takes no argument '{name}'; {hint}")
            for name in [name for name in schema["required"] if name not in call.args]:
                raise InputError(f"{place}: {call.tool} needs the argument '{name}'")
