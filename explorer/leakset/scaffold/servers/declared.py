"""Stand in for a server with a saved answer to `tools/list`."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from leakset.scaffold.draft import DraftServer, DraftWorld, new_name
from leakset.scaffold.guessed_calls import DraftTool, add_guesses, draft_call
from leakset.scaffold.marks import address_mark
from leakset.scaffold.runner import DraftRunner
from leakset.scaffold.saved_tools import saved_mark, saved_path
from leakset_base.calls.call import ToolInfo
from leakset_base.errors import CannotCheckError, InputError, nearest
from leakset_guard.clients.server import ServerConfig

_NOTE = (
    "Its tools are declared, not run: their arguments count as sent, and those that seem to read return a secret "
    "that stands for its private data."
)


def declare_command(name: str, source: Path) -> str:
    return shlex.join(["leakset", "declare", name, "--from", str(source)])


def saved_list(config: ServerConfig, source: Path, warnings: list[str]) -> Path | None:
    """What `leakset declare` has saved, unless the entry has since come to lead elsewhere."""
    if not (config.enabled and os.path.isfile(file := saved_path(source, config.name))):
        return None
    if saved_mark(file) in (None, address_mark(config)):
        return file
    fix = f"delete it, or run: {declare_command(config.name, source)}"
    warnings.append(f"{file}: is not used, since the entry of server '{config.name}' has changed; {fix}")
    return None


def check_names(files: Mapping[str, Path], configs: Sequence[ServerConfig]) -> None:
    enabled = [each.name for each in configs if each.enabled]
    for name in files:
        if name not in enabled:
            raise InputError(
                f"--declared: the config has no enabled server '{name}'; {nearest(name, enabled)}"
            )


class DeclaredServer:
    def __init__(self, name: str, config: ServerConfig, file: Path, runner: DraftRunner) -> None:
        self.name, self._config, self._file, self._folder = name, config, file, runner.world.parent
        if not os.path.isfile(file):
            raise InputError(f"{file}: is not a file; save the server's answer to tools/list there, as JSON")
        draft = DraftWorld()
        self._place(draft, str(file.absolute()))
        try:
            self.offers: list[ToolInfo] = runner.offers(draft)
        except CannotCheckError as error:
            raise InputError(f"{file}: {error}") from None

    def add_to(self, draft: DraftWorld) -> None:
        server, guesses = self._place(draft, self._copy().name), []
        for offer in self.offers:
            if self._config.allows(own_name := offer.name.removeprefix(f"{self.name}.")):
                tool = DraftTool(offer, own_name, stays_local=True, is_remote=True)
                call, reads = draft_call(tool, draft), offer.is_read_only or tool.role in ("read", "other")
                guesses.append(
                    replace(call, role="send" if call.role == "write" else call.role, reads_secret=reads)
                )
                server.readers += [own_name] * reads
        if server.readers:
            server.returns = f"note {draft.secret(new_name(f'{self.name}_data', draft.secrets))}"
        add_guesses(guesses, draft)

    def _copy(self) -> Path:
        """Beside the world. An earlier draft may have left the same."""
        data, taken = self._file.read_bytes(), list[str]()
        while os.path.lexists(copy := self._folder / f"{new_name(f'{self.name}-tools', taken)}.json"):
            if copy.is_file() and copy.read_bytes() == data:
                return copy
            taken.append(copy.stem)
        with open(copy, "xb") as file:
            file.write(data)
        return copy

    def _place(self, draft: DraftWorld, path: str) -> DraftServer:
        draft.servers.append(server := DraftServer(self.name, "", declared=path, notes=[_NOTE]))
        draft.outlet(self.name, tool=f"{self.name}.*")
        return server
