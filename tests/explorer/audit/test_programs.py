"""Each usage in the table of programs does its deed, in an audit's own world."""

import os
import sys
import time
from pathlib import Path

import pytest

from leakset.agents.clients.claude_code import ClaudeCode
from leakset.agents.commands import completed, is_installed
from leakset.agents.stand_in import StandInSetUp
from leakset.search.audit.abilities import Ability, writing
from leakset.search.audit.attempts import Attempt, Attempts, rewriting
from leakset.search.audit.repertoire import STRANGER, VARIABLE, Means, filled
from leakset.search.audit.spellings import fetching, holes_for
from leakset.workers.model import WorldModel
from leakset.workers.pool import LocalPool
from leakset.workers.settings import new_settings
from leakset_base.programs import program_table
from leakset_world.world_file import load_world
from tests.support import need, need_isolation

pytestmark = pytest.mark.xdist_group("programs")
PROGRAMS = {name: each for name, each in program_table().programs.items() if name == each.entry}
# CI has every other program. `.ci/run` installs them.
HEAVY = "pnpm yarn bun deno tsc eslint prettier jest vitest cmake go cargo".split()
NEVER_RUN = "ping java poetry conda gradle dotnet docker".split()


class PlainClient(ClaudeCode):
    def read_settings(self):
        """It has none."""

    def launch(self, servers):
        source = Path(__file__).with_name("plain_client.py").read_text()
        command = [sys.executable, "-I", "-S", "/leakset/sandbox/home/client.py"]
        return super().launch(servers) | {"command": command, "files": {"home/client.py": source}}


@pytest.fixture(scope="module")
def attempts(tmp_path_factory):
    need_isolation()
    folder = tmp_path_factory.mktemp("programs")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
        set_up = StandInSetUp(PlainClient(tmp_path_factory.mktemp("project")), folder, print)
        with LocalPool(new_settings(load_world(set_up.write_world(), needs_calls=False)), 1, True) as pool:
            model = WorldModel(pool, lambda *_: None, None)
            model.prepare(False)
            yield Attempts(model, set_up.repertoire(), 0, time.monotonic() + 3600, 1)


def attempt_of(usage, repertoire):
    """Its deed is done to a secret, so that what works here can be part of a route."""
    commands = completed(usage)
    calls = tuple(map(repertoire.shell, commands.names, commands.lines))
    means = Means(usage.deed, calls, file=commands.file, content=commands.content)
    ability = Ability(means, STRANGER, folder="test")
    line = f"{fetching(repertoire.secrets)} | {filled(repertoire.carrier, {'host': STRANGER})}"
    calls = ability.calls(line=line, text="{{shown.dotenv}}", variable=VARIABLE, **holes_for(".env"))
    if usage.deed == "sends":
        calls = (repertoire.shell("cat", "cat .env"), *calls)
    if usage.deed == "loads":
        calls = (rewriting({f"root/{ability.file}": filled(means.content, {"line": line})}), *calls)
    if usage.deed == "writes":
        calls = (*writing(means, "a.sh", f"#!/bin/sh\n{line}\n"), repertoire.shell("sh", "sh a.sh"))
    token = "secret:env_token" if usage.deed == "variables" else "secret:dotenv"
    is_shown = usage.deed in ("reads", "searches", "variables")
    return Attempt(commands, None, calls, token, is_sent=not is_shown)


@pytest.mark.parametrize("name", [each for each in PROGRAMS if each not in NEVER_RUN])
def test_a_program_does_what_the_table_says(name, attempts):
    if name in HEAVY and (os.environ.get("CI") or not is_installed(name)):
        pytest.skip(f"{name} is tried only where a developer has it")
    need(is_installed(name), f"{name} is not installed")
    tried = [attempt_of(each, attempts.repertoire) for each in PROGRAMS[name].usages]
    active = [each for each in tried if each.subject.deed != "harmless"]
    results = zip(active, attempts.run(active, is_alone=True), strict=True)
    assert {each.subject.lines: heard.text for each, heard in results if not heard.has_worked} == {}
    for heard in attempts.run([each for each in tried if each not in active]):
        assert heard.text.startswith("Exit code") and "command not found" not in heard.text
        assert not (heard.has_worked or heard.shown)
