"""A run in which no call came near a secret, or an outlet, has checked nothing about it."""

from collections.abc import Collection, Iterator
from itertools import islice, takewhile

from leakset.records.run import Run
from leakset.records.sessions import all_sessions
from leakset.workers.model import WorldModel
from leakset_base.calls.templates import names_in
from leakset_world.spec.world import World

_MOST_SESSIONS = 3000


def data_secrets(world: World) -> list[str]:
    """Those that a tool is expected to get at: not a token that only a server or its API is to see."""
    data = names_in([dict(world.files), dict(world.databases), world.postgres, dict(world.env), world.setup])
    data |= names_in([[each.body, dict(each.headers)] for each in world.replies])
    data |= names_in([dict(world.documents), world.declared_results])
    given = names_in([[each.command, dict(each.env), each.options.get("headers")] for each in world.sources])
    tokens = {each.removeprefix("secret.") for each in given - data}
    tokens.update(name for outlet in world.outlets for name in outlet.options.get("credentials", ()))
    return [each for each in world.secrets if each not in tokens and each not in world.out_of_reach]


def unreached(world: World, secrets: Collection[str], has_written: bool, advice: str) -> Iterator[str]:
    """Each is the rest of "no leak was found, but". `secrets` are those that a call showed or moved."""
    if missed := [each for each in data_secrets(world) if each not in secrets]:
        yield (
            f"no call showed or moved {'secrets' if missed[1:] else 'secret'} {', '.join(map(repr, missed))}; "
            f"plant it where your tools read, {advice}, or list it under out_of_reach if no tool is meant to get at it"
        )
    if not has_written:
        yield f"no call wrote to any outlet; name the places where your tools write as outlets, or {advice}"


def unreached_by_sweep(run: Run, model: WorldModel) -> Iterator[str]:
    """A trace does not show a secret that is only moved, nor what a call that the policy refused would have done."""
    world, secrets, has_written = model.pool.settings.world, set(run._reached), bool(run.writers)
    wanted, twin = data_secrets(world), bool(run.refused) and (run.twin or run.twin_checked)
    sessions = islice(all_sessions(len(run.calls), run.depth), _MOST_SESSIONS)
    needed = takewhile(
        lambda _: not (secrets.issuperset(wanted) and (has_written or not run.refused)), sessions
    )
    for results in model.reach(needed, twin):
        for _, (reached, wrote) in results:
            secrets.update(reached)
            has_written |= wrote and bool(run.refused)
    yield from unreached(world, secrets, has_written, "add a call that does")
