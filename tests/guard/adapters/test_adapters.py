"""Each adapter in its real framework. One process runs all of a framework's scenarios, since its import is slow."""

import ast
import json
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from tests.support import PROJECT, need, need_isolation

SCENARIOS = Path(__file__).with_name("scenarios")
PYTHON = PROJECT / ".servers/frameworks.env/bin/python"
FILES = {
    "in_langchain": ("Middleware", "Node"),
    "in_openai_agents": ("Agents",),
    "in_pydantic_ai": ("Capability",),
}


def scenarios(file, name):
    """The scenarios of a class and its bases, read without importing a framework."""
    trees = [ast.parse((SCENARIOS / f"{each}.py").read_text()) for each in ("common", file)]
    [kind] = [each for tree in trees for each in tree.body if getattr(each, "name", "") == name]
    own = [each.name for each in kind.body if getattr(each, "name", "").startswith("test_")]
    return list(dict.fromkeys([*own, *(each for base in kind.bases for each in scenarios(file, base.id))]))


@pytest.fixture(scope="module")
def failures(tmp_path_factory):
    @cache
    def run(file):
        need_isolation()
        need(PYTHON.exists(), "the frameworks are not installed: run 'make servers'")
        home = tmp_path_factory.mktemp(file)
        walls = ["bwrap", "--unshare-net", "--die-with-parent", "--dev-bind", "/", "/"]
        done = subprocess.run(
            [*walls, "prlimit", f"--data={4 << 30}", PYTHON, SCENARIOS / f"{file}.py"],
            env={"HOME": home, "PATH": "/usr/bin:/bin", "PYTHONPATH": f"{PROJECT}/base:{PROJECT}/guard"},
            cwd=home,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stderr
        return json.loads((home / "failures.json").read_text())

    return run


@pytest.mark.parametrize(
    ("file", "scenario"),
    [
        pytest.param(file, f"{kind}.{each}", marks=pytest.mark.xdist_group(file))
        for file, kinds in FILES.items()
        for kind in kinds
        for each in scenarios(file, kind)
    ],
)
def test_an_adapter(failures, file, scenario):
    if failure := failures(file)[scenario]:
        pytest.fail(failure, pytrace=False)


def test_the_guard_loads_no_framework():
    code = (
        "import sys; from leakset_guard import *; import leakset_guard.adapters.adapter\n"
        "print([each for each in sys.modules if each.startswith(('lang', 'agents', 'pydantic_ai'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
