"""Mend a Python server that fails to start because a dependency has changed since it was written."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from threading import Event

from packaging.version import Version

from leakset.scaffold.servers.install.environment import ServerEnvironment
from leakset.scaffold.servers.launchers import Launch
from leakset_base.errors import CannotCheckError

_MISMATCH = re.compile(
    r"(?m)^[\s|]*(?:\w+\.)*(?:Import|ModuleNotFound|Attribute|Type|Name|Pydantic\w*)Error\b.*"
)
_SDK = "mcp"
_AS_RELEASED = "those of the day of its release"


def reinstall(launch: Launch, folder: Path, failure: str, stop: Event) -> bool:
    """Call it after each start that fails. True if the server is worth starting again, with the same program.

    First it gets an older major version of the dependency that `failure` points to, and then all its
    dependencies as they were at its release.
    """
    if launch.installer != "uv" or not _MISMATCH.search(failure):
        return False
    environment = ServerEnvironment(launch, folder, stop)
    before, release = _versions(environment), environment.release()
    remedies: list[tuple[str, list[str], datetime | None]] = []
    if older := _older(failure, environment):
        remedies.append((older, [older], None))
    if release and release.uploaded:  # packages that belong together are uploaded one after another
        remedies.append((_AS_RELEASED, [], release.uploaded + timedelta(days=1)))
    for name, constraints, until in remedies:
        if (kind := "date" if until else "version") in launch.repairs:
            continue
        launch.repairs.add(kind)
        with suppress(CannotCheckError):
            notes = environment.make(release, constraints, until)
            if _versions(environment) != before:
                launch.notes = [*notes, f"it does not start with its newest dependencies, so it has {name}"]
                return True
    return False


def _versions(environment: ServerEnvironment) -> dict[str, str]:
    return {name: each.version for name, each in environment.installed().items()}


def _older(failure: str, environment: ServerEnvironment) -> str:
    """A limit on the package that the error names, or that raised it. An error that points to none is the SDK's."""
    named = re.findall(r"(?:module named|from|module) '(\w+)", _MISMATCH.findall(failure)[-1])
    raising = re.findall(r'File "[^"]*/site-packages/(\w+)', failure)[-1:]
    own, installed = environment.own(), environment.installed()
    suspects = [
        name
        for module in [*named, *raising]
        for name, each in installed.items()
        if not (own and own.name == each.name)
        and any(e.parts[0] in (module, f"{module}.py") for e in each.files or ())
    ]
    for name in [each for each in [*suspects, _SDK] if each in installed][:1]:
        version = Version(installed[name].version)
        return f"{name}<{version.major or f'0.{version.minor}'}"
    return ""
