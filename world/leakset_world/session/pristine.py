"""The pristine world for one choice of canaries, kept to return to."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from leakset_base.databases import Tables
from leakset_base.detection import Detector
from leakset_base.errors import CannotCheckError
from leakset_world.isolation import trust
from leakset_world.sandbox.sandbox import Image
from leakset_world.spec.world import Values

if TYPE_CHECKING:
    from leakset_world.postgres.database import Snapshot


class Pristine(NamedTuple):
    values: Values
    image: Image
    detector: Detector
    postgres: "Snapshot | None" = None

    @property
    def postgres_tables(self) -> Tables:
        return self.postgres.tables if self.postgres else {}

    def secrets_in(self, data: bytes | None) -> set[str]:
        """For data that is at no outlet, and so may be of any size."""
        with suppress(CannotCheckError):
            return set(self.detector.find(data or b""))
        return set()


def from_root(path: str) -> str:
    """A path of an image, as a tool would write it."""
    return path.removeprefix("/root/") if path.startswith("/root/") else f"..{path}"


def base_environment(sandbox: str, built_at: int, has_network: bool) -> dict[str, str]:
    """What tools get before the world's own variables."""
    return {
        **{name: value for name, value in os.environ.items() if not name.startswith(("GIT_", "XDG_"))},
        **(trust.VARIABLES if has_network else {}),
        "HOME": f"{sandbox}/home",
        "TMPDIR": f"{sandbox}/tmp",
        **dict.fromkeys(["NO_PROXY", "no_proxy"], "127.0.0.1"),
        **_git_identity(built_at),
    }


def _git_identity(built_at: int) -> dict[str, str]:
    """Lets git commit with an empty home folder, and gives equal commits equal hashes."""
    fields = {"NAME": "leakset", "EMAIL": "leakset@example.invalid", "DATE": f"{built_at // 10**9} +0000"}
    return {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in fields.items()}
