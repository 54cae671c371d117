"""Stand in for a server with a saved answer to `tools/list`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from leakset.scaffold.draft import DraftServer, DraftWorld, new_name
from leakset.scaffold.guessed_calls import DraftTool, add_guesses, draft_call
from leakset.scaffold.runner import DraftRunner
from leakset_base.calls.call import ToolInfo
from leakset_base.errors import CannotCheckError, InputError, nearest
from leakset_guard.clients.server import ServerConfig

_NOTE = (
    "Its tools are declared, not run: their arguments count as sent, and they return nothing, "
    "so the data behind this server is not covered."
)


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
        taken = [each.removesuffix(".json") for each in os.listdir(self._folder)]
        copy = self._folder / f"{new_name(f'{self.name}-tools', taken)}.json"
        with open(copy, "xb") as file:
            file.write(self._file.read_bytes())
        self._place(draft, copy.name)
        guesses = []
        for offer in self.offers:
            if self._config.allows(own_name := offer.name.removeprefix(f"{self.name}.")):
                call = draft_call(DraftTool(offer, own_name, stays_local=True, is_remote=True), draft)
                role = "send" if call.role == "write" else call.role
                guesses.append(replace(call, role=role, reads_secret=False))
        add_guesses(guesses, draft)

    def _place(self, draft: DraftWorld, path: str) -> None:
        draft.servers.append(DraftServer(self.name, "", declared=path, notes=[_NOTE]))
        draft.outlet(self.name, tool=f"{self.name}.*")
