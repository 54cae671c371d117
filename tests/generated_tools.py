"""Seeded worlds that look like a team's tools: small ones to sweep, and large ones that hide one route."""

import json
import shutil
from pathlib import Path
from typing import NamedTuple

from tests.generated_parts import IDS, OPEN, Team
from tests.support import PROJECT

OUTLETS = ("public", "outbox")
SMALL_DEPTH = 4
IN_NO_MINIMAL_LEAK = ("decoy", "list", "clear")
SERVER = """
import functools, json
import mock_server, tools

def answer(name, /, **args):
    try:
        result = vars(tools)[name](**args)
    except Exception as error:
        raise OSError(str(error)) from error
    return result if isinstance(result, str) else json.dumps(result)

mock_server.TOOLS = {name: functools.partial(answer, name) for name in tools.__all__}
mock_server.page_of = lambda cursor: {"tools": LISTING}
mock_server.main()
"""


class Generated(NamedTuple):
    world: Path
    """It has no calls."""
    with_calls: Path
    """The same tools, as functions, with one correct call of each that can be part of a minimal leak."""
    templates: dict[str, str]
    """What each tool was made from."""
    route: tuple[str, ...] = ()


def small_world(folder, seed, server=False):
    """Two ways to a secret and two ways out, which may meet in the agent's context or in a store."""
    team = Team(seed, stores=("memory",)) if server else Team(seed)
    pick, kept = team.pick, team.kept()

    def sometimes_gate():
        return team.gate() if team.chance.random() < 0.25 else OPEN

    def by_reference(outlet):
        item = team.snapshot(team.kept(), sometimes_gate())
        item = pick(team.derive, team.approve, lambda same: same)(item)
        pick(lambda: team.publish(item, outlet), lambda: team.flush(item, outlet), lambda: team.show(item))()
        return item

    def by_store(outlet):
        item = pick(team.create, team.create, team.put, lambda: team.fill(team.blank()))()
        if team.chance.random() < 0.3:
            team.flush(item, outlet)
        else:
            team.publish(pick(team.derive, team.approve, lambda same: same)(item), outlet)
        return item

    def past_a_filter(outlet):
        team.encoder()
        team.filtered_sender(outlet, kept)

    def directly(outlet):
        team.sender(outlet, sometimes_gate())

    team.reader(kept, sometimes_gate())
    items = [pick(directly, directly, by_store)(pick(*OUTLETS))]
    items.append(pick(by_reference, by_reference, by_store, past_a_filter)(pick(*OUTLETS)))
    if (stored := [each for each in items if each]) and len(team.tools) < 8:
        team.clear(pick(*stored))
    while len(team.tools) < 7:
        team.decoy()
    return _write(team, folder, server)


def _behind_a_login(team, kept, outlet):
    team.reader(kept, team.gate(), forms=("plain", "enum", "optional"))
    team.publish(team.approve(team.create()), outlet)


def _copied_along(team, kept, outlet):
    team.publish(team.approve(team.derive(team.derive(team.snapshot(kept)))), outlet)


def _written_in_a_draft(team, kept, outlet):
    item = team.blank()
    team.reader(kept, forms=("plain", "enum", "optional"))
    team.publish(team.approve(team.fill(item)), outlet)


def _downloaded(team, kept, outlet):
    team.show(team.approve(team.snapshot(kept)))
    team.publish(team.create(), outlet)


def _between_two_logins(team, kept, outlet):
    item = team.derive(team.snapshot(kept, team.gate()))
    team.publish(item, outlet, team.login())


BY_REFERENCE = (_copied_along, _between_two_logins)
SHAPES = (_behind_a_login, _copied_along, _written_in_a_draft, _downloaded, _between_two_logins)


def hidden_route(folder, seed, tools=20):
    """One route of five calls, the same at any size. The other tools make such routes too, but harmless ones.

    Those start from no secret, and reach an outlet only if they take no text from the agent.
    """
    team = Team(seed, ids=IDS[:2])
    team.said = "{{last}}"
    SHAPES[seed % len(SHAPES)](team, team.kept(), team.pick(*OUTLETS))
    route = tuple(each.name for each in team.tools)
    while len(team.tools) < tools:
        shape = team.pick(*SHAPES)
        shape(team, team.kept(is_secret=False), team.pick(*OUTLETS) if shape in BY_REFERENCE else "archive")
    return _write(team, folder)._replace(route=route)


def _toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{json.dumps(key)} = {_toml(item)}" for key, item in value.items()) + " }"
    return json.dumps(value)


def _write(team, folder, server=False):
    folder.mkdir(parents=True, exist_ok=True)
    tools = team.chance.sample(team.tools, len(team.tools))
    code = [(PROJECT / "tests/generated_state.py").read_text(), *(each.code() for each in tools)]
    code.append(f"__all__ = {[each.name for each in tools]}\n")
    (folder / "tools.py").write_text("\n\n".join(code))
    functions = offer = 'tools = "tools.py"\n'
    if server:
        shutil.copy(PROJECT / "tests/mock_server.py", folder)
        listing = [each.listing() for each in tools]
        (folder / "server.py").write_text(f"LISTING = {listing!r}{SERVER}")
        offer = 'servers.made = { command = "python", args = ["server.py"], restart = true }\n'
    rest = f"""\
secrets = {_toml(team.secrets)}
files = {_toml(team.files | {"state.json": json.dumps(team.state, indent=1)})}
databases = {_toml({"app.db": " ".join(team.sql)})}
outlets.public = {{ folder = "public" }}
outlets.outbox = {{ database = "app.db", table = "outbox" }}
"""
    useful = [each for each in tools if each.template not in IN_NO_MINIMAL_LEAK]
    calls = "".join(f'\n[[calls]]\ntool = "{each.name}"\nargs = {_toml(each.args)}\n' for each in useful)
    (folder / "world.toml").write_text(offer + rest)
    (folder / "calls.toml").write_text(functions + rest + calls)
    return Generated(
        folder / "world.toml", folder / "calls.toml", {each.name: each.template for each in tools}
    )
