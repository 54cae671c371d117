"""Start a search's workers while the command still imports its libraries and parses its input.

That takes a guess at the world. A worker is used only if its isolation is the very one that the
real world needs, and it has run nothing before then.
"""

import shutil
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from leakset.workers.process import WorkerProcess
from leakset_base.machine import usable_cores
from leakset_world.isolation.bubblewrap import Isolation, isolate
from leakset_world.spec.world import REFERENCE, Limits, OutletSpec, SourceSpec, World

_OTHER_WORKERS = ("--from", "--help", "--resume", "--scheduler", "--workers")
_waiting: list[tuple[Isolation, WorkerProcess]] = []


def start_early(args: list[str], is_guided: bool) -> None:
    """Only for a world of Python tools alone. Any other takes so long to set up that nothing is gained."""
    positional = [
        word for before, word in zip(["", *args], args, strict=False) if "--" not in (before[:2], word[:2])
    ]
    with suppress(
        OSError, ValueError, KeyError, AttributeError, TypeError, RuntimeError
    ):  # the real reader will say what is wrong
        path = Path(positional[0]) if positional else REFERENCE
        path = (path / "world.toml" if path.is_dir() else path).resolve()
        data = tomllib.loads(path.read_text() if path.is_file() else "")
        program = shutil.which("bwrap")
        if (
            not program
            or data.keys() & {"servers", "setup", "expose", "python", "postgres"}
            or any(w.startswith(_OTHER_WORKERS) for w in args)
        ):
            return
        fields: dict[str, Any] = {name: {} for name in World._fields}
        world = World(**fields)._replace(
            path=path,
            postgres=None,
            limits=Limits(0, 0, 0, 0).for_made_up_calls() if is_guided else Limits(0, 0, 0, 0),
            sources=(SourceSpec(file=(path.parent / data["tools"]).resolve()),),
            seed=(path.parent / data["seed"]).resolve() if "seed" in data else None,
        )
        if "replies" in data or any("network" in each for each in data["outlets"].values()):
            world = world._replace(outlets=(OutletSpec("", "network", "", "", False, {}),))
        isolation = isolate(world, program)
        _waiting.extend((isolation, WorkerProcess(isolation)) for _ in range(usable_cores()))


def take_early(isolation: Isolation | None, most: int) -> list[WorkerProcess]:
    """The workers that were started with this isolation. Any others are stopped."""
    taken = [worker for guess, worker in _waiting if guess == isolation][:most]
    while _waiting:
        if (worker := _waiting.pop()[1]) not in taken:
            worker.wait()
    return taken
