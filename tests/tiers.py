"""`pytest --tier quick` and `--tier slow` each run their part of the suite, as tiers.toml divides it."""

import os
import tomllib
from pathlib import Path

import pytest

from tests import support

TESTS = Path(__file__).parent
TIERS = tomllib.loads((TESTS / "tiers.toml").read_text())
OUTSIDE_PROGRAMS = "node npm npx uvx docker chromium rclone strace claude codex gemini".split()


def parts(entry):
    """The file or folder, and the words of a test's name, which may be none."""
    place, _, words = entry.partition("::")
    return TESTS / place, words


def is_listed(item, entries):
    return any(item.path.is_relative_to(place) and words in item.name for place, words in map(parts, entries))


def tier_of(item):
    return "quick" if is_listed(item, TIERS["quick"]) and not is_listed(item, TIERS["but_not"]) else "slow"


def pytest_addoption(parser):
    parser.addoption("--tier", choices=["quick", "slow"], help="run only this tier of tests/tiers.toml")


def pytest_ignore_collect(collection_path, config):
    """A file without quick tests may import what the quick tier does not install."""
    if config.getoption("tier") != "quick" or not collection_path.match("test_*.py"):
        return None
    if any(collection_path.is_relative_to(place) for place, _ in map(parts, TIERS["quick"])):
        return None
    return True


def pytest_collection_modifyitems(config, items):
    if tier := config.getoption("tier"):
        config.hook.pytest_deselected(items=[each for each in items if tier_of(each) != tier])
        items[:] = [each for each in items if tier_of(each) == tier]


@pytest.fixture(scope="session", autouse=True)
def nothing_from_outside(pytestconfig, tmp_path_factory):
    """A quick test that reaches for an outside program fails, even on a machine that has it."""
    with pytest.MonkeyPatch.context() as patch:
        if pytestconfig.getoption("tier") == "quick":
            folder = tmp_path_factory.mktemp("programs")
            for name in OUTSIDE_PROGRAMS:
                (folder / name).write_text(f"#!/bin/sh\necho '{name}: {support.NOT_QUICK}' >&2\nexit 127\n")
                (folder / name).chmod(0o755)
            patch.setenv("PATH", str(folder), prepend=os.pathsep)
            patch.setattr(support, "is_quick_tier", True)
        yield
