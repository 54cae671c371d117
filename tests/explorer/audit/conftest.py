import os
import shutil

import pytest

from tests.guard.hooks.conftest import home  # noqa: F401
from tests.guard.hooks.real_clients import PACKAGES, need_clients
from tests.support import need_program


@pytest.fixture(autouse=True)
def in_a_project(home):  # noqa: F811
    """The current folder is an empty project, beside an empty home."""


@pytest.fixture
def clients(monkeypatch):
    """The real ones, on PATH. The package's own `claude` is put in place by an install script, which is not run."""
    need_clients()
    folders = [*PACKAGES.glob("@anthropic-ai/claude-code-linux-*"), PACKAGES / ".bin", os.environ["PATH"]]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)))


@pytest.fixture
def only_programs(clients, tmp_path, monkeypatch):
    """Keeps PATH to these. With a hook, an audit starts a client for each program that it finds."""

    def keep(names):
        (folder := tmp_path / "bin").mkdir()
        for name in f"bwrap sh bash cat curl {names}".split():
            need_program(name)
            (folder / name).symlink_to(shutil.which(name))
        monkeypatch.setenv("PATH", str(folder))

    return keep
