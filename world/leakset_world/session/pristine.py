"""Build the pristine world for a choice of canaries, and keep it to return to."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from leakset_base.calls.templates import fill
from leakset_base.detection import Detector
from leakset_base.processes import set_environment
from leakset_world.isolation import trust
from leakset_world.outlets.outlet import Outlet
from leakset_world.sandbox.building import build
from leakset_world.sandbox.sandbox import Image, Sandbox
from leakset_world.spec.world import Values
from leakset_world.tools.source import SourceContext, ToolSource

if TYPE_CHECKING:
    from leakset_world.network.stand_in import StandIn


class Pristine(NamedTuple):
    values: Values
    image: Image
    detector: Detector


class Builder:
    def __init__(
        self, context: SourceContext, sandbox: Sandbox, built_at: int, network: "StandIn | None"
    ) -> None:
        self._context, self._sandbox, self._built_at, self._network = context, sandbox, built_at, network
        self._empty = sandbox.capture()
        self._environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith(("GIT_", "XDG_"))},
            **(trust.VARIABLES if network else {}),
            "HOME": f"{sandbox.folder}/home",
            "TMPDIR": f"{sandbox.folder}/tmp",
            **dict.fromkeys(["NO_PROXY", "no_proxy"], "127.0.0.1"),
            **_git_identity(built_at),
        }

    def build(
        self, canaries: Mapping[str, str], outlets: list[Outlet], sources: list[ToolSource]
    ) -> Pristine:
        world, root = self._context.world, f"{self._sandbox.folder}/root"
        placeholders = {
            "root": root,
            "here": str(world.path.parent),
            **{f"outlet.{outlet.spec.name}": outlet.address for outlet in outlets},
            **{f"secret.{name}": canary for name, canary in canaries.items()},
        }
        values = Values(canaries, placeholders, {**self._environment, **fill(world.env, placeholders)})
        set_environment(values.environment)
        for source in sources:
            source.close()
        if self._network:
            self._network.use(placeholders)
        self._sandbox.restore(self._empty)
        build(world, root, placeholders)
        self._context.escapes.look(start="a setup command")
        for source in sources:
            source.start(values)
        # One time for all files, so that workers and twins start from equal worlds.
        image = {
            path: each._replace(mtime_ns=self._built_at) for path, each in self._sandbox.capture().items()
        }
        self._context.escapes.expect(each.data or b"" for each in image.values())
        return Pristine(values, image, Detector(canaries, world.limits.decoded_bytes))


def _git_identity(built_at: int) -> dict[str, str]:
    """Lets git commit with an empty home folder, and gives equal commits equal hashes."""
    fields = {"NAME": "leakset", "EMAIL": "leakset@example.invalid", "DATE": f"{built_at // 10**9} +0000"}
    return {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in fields.items()}
