"""Make a Python server's environment: its latest release, on a Python that fits, from wheels where they serve."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from importlib.metadata import Distribution, distributions
from itertools import chain
from pathlib import Path
from threading import Event

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from leakset.scaffold.servers.install.installer import InstallerError
from leakset.scaffold.servers.install.uv import UNSOLVED, Interpreter, Release, Uv
from leakset.scaffold.servers.launchers import Launch
from leakset_base.errors import CannotCheckError

_ANY = ":all:"
_NO_WHEEL = re.compile(r"(?:Wheels are required for|attempted to build) `([\w.-]+)`")
_NO_BUILDS = "Building source distributions is disabled"
_LACKING = re.compile(r"there is no version of ([\w.-]+)(\[[\w,.-]+\])?==(0\.\d+|\d+)")
_OTHER_PYTHON = re.compile(r"(?:does not satisfy|requires) Python ?([<>=~!]\S*\d)")
_GET_PYTHON = "install one that fits, as with 'uv python install'"
# Isolation is read-only, so without bytecode each start would compile all that it imports. Nor does it show uv's cache.
_LASTING = ("--compile-bytecode", "--link-mode=hardlink")


@dataclass(frozen=True)
class _Attempt:
    python: Interpreter
    built: frozenset[str] = frozenset()
    """The packages that have no wheel. Their build scripts run outside isolation."""
    loosened: frozenset[str] = frozenset()
    """Requirements in place of exact ones that the index cannot meet."""


class ServerEnvironment:
    def __init__(self, launch: Launch, folder: Path, stop: Event) -> None:
        self._launch, self._folder, self._uv = launch, folder, Uv(launch, stop)
        self._asked = [each.name for each in map(_from_an_index, launch.packages) if each]
        self._errors: list[InstallerError] = []
        self._can_download = True

    def make(
        self, kept: Release | None = None, constraints: Sequence[str] = (), until: datetime | None = None
    ) -> list[str]:
        """Gives a sentence for each way in which it differs from a plain install of wheels.

        It has the release `kept`, or else the latest that can be had, and nothing that is newer than `until`.
        """
        launch, latest = self._launch, None
        if launch.is_package and _from_an_index(launch.packages[0]):
            latest = self._uv.latest(launch.packages[0])
        limits = [*constraints, *(f"{each.name}=={each.version}" for each in [kept or latest] if each)]
        done = self._search(self._uv.interpreters(launch.python), limits, until)
        if latest and not (done or kept):  # the newer the Python, the newer the release that it may get
            limits = list(constraints)
            pythons = sorted(
                self._uv.interpreters(launch.python), key=lambda each: (not each.path, -each.minor)
            )
            done = self._search(pythons, limits, until)
        # uv does not heed the upper bound of a package's Requires-Python.
        needed = self._unmet_python(done.python) if done and not launch.python else ""
        if done and needed and (fitting := [each for each in self._uv.interpreters(needed) if each.path]):
            done = self._search([*fitting, done.python], limits, until)
        if not done:
            raise self._failure()
        return self._notes(done, latest)

    def installed(self) -> dict[str, Distribution]:
        found = distributions(path=[str(each) for each in self._folder.glob("lib/*/site-packages")])
        return {canonicalize_name(each.name): each for each in found}

    def own(self) -> Distribution | None:
        """The package that is the server itself."""
        if not self._launch.is_package:
            return None
        if requirement := _from_an_index(self._launch.packages[0]):
            return self.installed().get(canonicalize_name(requirement.name))
        return next((each for each in self.installed().values() if each.read_text("direct_url.json")), None)

    def program(self) -> Path:
        """The one that was asked for, or else, as for pipx, the only one that the package has."""
        programs, name = self._folder / "bin", self._launch.program
        if not os.path.isfile(programs / name) and (own := self.own()):
            listed = [
                each.name for each in own.files or () if each.parts[0] == ".." and each.parent.name == "bin"
            ]
            name = listed[0] if len(listed) == 1 else name
        return programs / name

    def release(self) -> Release | None:
        """The one that is installed, if it comes from an index."""
        own = self.own()
        if own and not own.read_text("direct_url.json"):
            return self._uv.latest(f"{own.name}=={own.version}")
        return None

    def _search(
        self, pythons: Iterable[Interpreter], constraints: Sequence[str], until: datetime | None
    ) -> _Attempt | None:
        """Every Python has its turn before anything is built or loosened for one of them."""
        later: list[_Attempt] = []
        for attempt in chain(map(_Attempt, pythons), later):
            try:
                if self._try(attempt, constraints, until):
                    return attempt
            except InstallerError as error:
                self._errors.append(error)
                if (eased := self._eased(attempt, error.log)) != attempt:
                    later.append(eased)
                elif UNSOLVED not in error.log and not (error.log and attempt.built):
                    raise
        return None

    def _try(self, attempt: _Attempt, constraints: Sequence[str], until: datetime | None) -> bool:
        """False if its Python cannot be had."""
        options = [] if _ANY in attempt.built else [f"--only-binary={_ANY}"]
        options += [f"--no-binary={each}" for each in sorted(attempt.built - {_ANY})]
        overrides, variables = (
            sorted(attempt.loosened),
            {"UV_EXCLUDE_NEWER": until.isoformat()} if until else {},
        )
        if until:
            options += [f"--exclude-newer-package={Requirement(each).name}=false" for each in overrides]
        if not attempt.python.path:
            if not self._can_download:
                return False
            trial = [f"--python={sys.executable}", f"--python-version={attempt.python.version}"]
            trial += ["--dry-run", "--reinstall", f"--target={self._folder / 'lib'}"]
            self._uv.install([*trial, *options], constraints, overrides, **variables)
        try:
            self._uv.make_environment(attempt.python, self._folder)
        except InstallerError:
            if attempt.python.path:
                raise
            self._can_download = False
            return False
        if self._launch.packages or any(each.startswith("--requirements=") for each in self._launch.options):
            self._uv.install(
                [f"--python={self._folder}", *_LASTING, *options], constraints, overrides, **variables
            )
        return True

    def _eased(self, attempt: _Attempt, log: str) -> _Attempt:
        """With what uv has complained of. A version that the config itself asks for is never changed."""
        asked = set(map(canonicalize_name, self._asked))
        lacking = {
            f"{name}{extras}=={series}.*"
            for name, extras, series in _LACKING.findall(log)
            if canonicalize_name(name) not in asked
        }
        if lacking - attempt.loosened:
            return replace(attempt, loosened=attempt.loosened | lacking)
        return replace(
            attempt, built=attempt.built.union(_NO_WHEEL.findall(log) or [_ANY] * (_NO_BUILDS in log))
        )

    def _unmet_python(self, python: Interpreter) -> str:
        own = self.own()
        with suppress(InvalidSpecifier):
            for needed in (own and own.metadata.get_all("Requires-Python")) or ():
                if not SpecifierSet(needed).contains(python.version, prereleases=True):
                    return str(needed)
        return ""

    def _failure(self) -> CannotCheckError:
        if others := [each for each in self._errors if not _OTHER_PYTHON.search(each.log)]:
            return others[-1]
        needs = [found for each in self._errors for found in _OTHER_PYTHON.findall(each.log)]
        wanted = " and ".join(filter(None, [self._launch.python, *needs[:1]]))
        return CannotCheckError(
            f"it needs Python {wanted}, which is not here and uv cannot get; {_GET_PYTHON}"
        )

    def _notes(self, done: _Attempt, latest: Release | None) -> list[str]:
        notes, own, installed = [], self.own(), self.installed()
        if own and latest and Version(own.version) < Version(latest.version):
            notes.append(
                f"{latest.name} {own.version} runs, since the latest, {latest.version}, cannot be installed here; "
                "its tools may differ"
            )
        for name in sorted(canonicalize_name(Requirement(each).name) for each in done.loosened):
            if name in installed:
                notes.append(
                    f"the index lacks the {name} that it asks for, so it has {installed[name].version}"
                )
        if done.built:
            what = "its source" if _ANY in done.built else ", ".join(sorted(done.built))
            notes.append(f"for lack of a wheel, {what} was built outside isolation")
        return notes


def _from_an_index(package: str) -> Requirement | None:
    """None for a path or a URL."""
    with suppress(InvalidRequirement):
        if not ((requirement := Requirement(package)).url or package.endswith((".whl", ".tar.gz", ".zip"))):
            return requirement
    return None
