"""Where each real path that a setting names lies in the sandbox, and the files that hooks need there."""

import os
import re
import shlex
import shutil
from contextlib import suppress
from pathlib import Path

from leakset.agents.redaction import redacted
from leakset_base.calls.client import HOME, PROJECT, SANDBOX
from leakset_guard.places import PROJECT_VARIABLES

_CODE = (".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl")
_LARGEST, _MOST_BESIDE = 500_000, 200


class Relocation:
    def __init__(self, project: Path, moved: dict[Path, str] | None = None) -> None:
        """`moved` has the client's own folders that are not in their usual places."""
        self.project, self._home = project, Path.home()
        self._places = {str(self._home): HOME, str(project): PROJECT}
        self._places |= {str(real): inside for real, inside in (moved or {}).items()}
        if project.is_relative_to(self._home) and project != self._home:
            self._places[f"~/{project.relative_to(self._home)}"] = PROJECT
        self.scripts: dict[str, str] = {}
        """The copies that hooks need, by their paths relative to the sandbox."""
        self.states: list[str] = []
        """Where leakset's own hook expects a state."""
        self.programs: list[str] = []

    def moved(self, text: str) -> str:
        places = "|".join(map(re.escape, sorted(self._places, key=len, reverse=True)))
        return re.sub(rf"(?<![\w.-])({places})(?![\w.-])", lambda real: self._places[real[1]], text)

    def inside(self, path: Path) -> str:
        """A path that is in neither the project nor the home gets a place of its own."""
        if not self.moved(str(path)).startswith(f"{SANDBOX}/"):
            self._places[str(path)] = f"{SANDBOX}/elsewhere{path}"
        return self.moved(str(path))

    def covered_by(self, folder: Path) -> str | None:
        """For a folder that holds the home or the project, the one in the sandbox that holds the same."""
        if folder in self._home.parents:
            return SANDBOX
        return PROJECT if folder in self.project.parents and folder != self._home else None

    def bring_along(self, command: str) -> None:
        """Copy the scripts and the policy that a hook's command names. No other file is read."""
        words = []
        with suppress(ValueError):
            words = shlex.split(command.replace("$(git rev-parse --show-toplevel)", "."))
        for before, word in zip(["", *words], words, strict=False):
            path = self._real(word)
            if before == "--state":
                self.states.append(self.inside(path))
            elif before == "--settings":
                self.inside(path)
            elif before == "--policy" and path.is_file():
                self._copy(path)
            elif path.is_file() and path.parent.name in ("bin", ".bin") and os.path.isabs(word):
                self._places[word] = word
                self.programs.append(word)
            elif path.is_file() and _is_code(path):
                self._copy_with_neighbours(path)
            elif re.fullmatch(r"[\w.+-]+", word) and shutil.which(word):
                self.programs.append(word)

    def _real(self, word: str) -> Path:
        variables = {**dict.fromkeys(PROJECT_VARIABLES, str(self.project)), "HOME": str(self._home)}
        text = re.sub(r"\$\{?(\w+)(?::-[^}]*)?\}?", lambda name: variables.get(name[1], name[0]), word)
        return Path(os.path.normpath(self.project / os.path.expanduser(text.replace("\0", ""))[:255]))

    def _copy_with_neighbours(self, script: Path) -> None:
        """In a folder of hooks, one may import another."""
        self._copy(script)
        if folder := next((each for each in script.parents[:3] if each.name == "hooks"), None):
            for each in [each for each in folder.rglob("*") if each.suffix in _CODE][:_MOST_BESIDE]:
                self._copy(each)

    def _copy(self, path: Path) -> None:
        with suppress(OSError, UnicodeError):  # the hook then fails, which is reported
            if path.stat().st_size <= _LARGEST:
                text = redacted(path.read_text(encoding="utf-8"), is_code=True)
                name = self.inside(path).removeprefix(f"{SANDBOX}/")
                self.scripts[name] = self.moved(text)


def _is_code(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return path.suffix in _CODE or file.read(2) == b"#!"
    return False
