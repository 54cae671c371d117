"""What a pool tells its workers."""

import time
from typing import TYPE_CHECKING, NamedTuple

from leakset_world.spec.world import World, new_canary, twin_of

if TYPE_CHECKING:
    from leakset_guard.policy.policy import Policy


class Settings(NamedTuple):
    """What all workers of one sweep have in common."""

    world: World
    canaries: dict[str, str]
    twins: dict[str, str]
    """The other canary of each secret, for twin runs."""
    built_at: int
    policy: "Policy | None"
    starts_tools: bool = True
    """False leaves their first start to a job, which can watch it fail."""


def new_settings(world: World, policy: "Policy | None" = None) -> Settings:
    canaries = {name: new_canary() for name in world.secrets}
    twins = {name: twin_of(canary) for name, canary in canaries.items()}
    return Settings(world, canaries, twins, int(time.time()) * 10**9, policy)
