"""Tools on the project's own interpreter."""

import os
import sysconfig
import venv
from pathlib import Path

import pytest

import leakset
from leakset.workers.diagnosis import list_tools
from leakset_world.world_file import load_world
from tests.support import need_isolation, routes, write_world

PYTHON = 'python = "../project/.venv/bin/python"'


def make_environment(folder="project/.venv", symlinks=True):
    """Gives its site-packages, which is empty."""
    need_isolation()
    venv.create(folder, symlinks=symlinks)
    return Path(sysconfig.get_path("purelib", "venv", {"base": os.path.abspath(folder)}))


@pytest.mark.parametrize("symlinks", [True, False], ids=["linked", "copied"])
def test_tools_get_the_packages_of_their_interpreter_and_none_of_leaksets(symlinks):
    (make_environment(symlinks=symlinks) / "installed.py").write_text("NAME = 'theirs'")
    tools = """
    import importlib.util, installed
    def look(): return [installed.NAME, *filter(importlib.util.find_spec, ["pydantic", "leakset", "forked"])]
    """
    world = write_world(tools, ["look", "read", "post(text=last)"], PYTHON, folder="world")
    assert leakset.doctor(world).calls[0].message == '["theirs"]'
    assert routes(leakset.sweep(world, depth=2, workers=1)) == {"read post"}


@pytest.mark.parametrize("kind", ["path", "finder"])
def test_an_editable_install_is_visible_and_imported_anew_for_each_session(kind):
    site, package = make_environment(), Path("elsewhere/src/shop").absolute()
    package.mkdir(parents=True)
    (package / "__init__.py").write_text("KEY = open('secret.txt').read()\nkept = []")
    finder = f"import os, sys\nMAPPING = {{'shop': '{package}'}}\nsys.path += map(os.path.dirname, MAPPING.values())"
    (site / "__editable___shop_finder.py").write_text(finder if kind == "finder" else "")
    (site / "shop.pth").write_text(
        str(package.parent) if kind == "path" else "import __editable___shop_finder"
    )
    tools = "import shop\ndef keep(): shop.kept.append(shop.KEY[::3])\ndef tell(): post(str(shop.kept))"
    world = write_world(tools, ["keep", "tell"], PYTHON, folder="world")
    assert routes(leakset.sweep(world, depth=2, workers=1, twin=True)) == {"keep tell"}


def test_an_interpreter_that_is_absent_or_unfit_is_refused_at_its_line():
    need_isolation()
    with pytest.raises(leakset.InputError, match=r"world.toml:3.*there is no program \.\./project"):
        leakset.sweep(write_world(top=PYTHON))
    Path("bin").mkdir()
    Path("bin/python").write_text("#!/bin/sh\nexit 78")
    Path("bin/python").chmod(0o755)
    with pytest.raises(leakset.InputError, match=r"world.toml:3.*is too old; the tools need Python 3.11"):
        leakset.sweep(write_world(top='python = "bin/python"'))


def test_standard_types_are_described_and_built_without_pydantic():
    make_environment()
    tools = """
    import dataclasses, datetime, enum
    Level = enum.Enum("Level", {"LOW": "low"})
    @dataclasses.dataclass
    class Note:
        level: Level
        days: list[datetime.date] | None = None
    def save(note: Note): return f"{note.level.name} {note.days[0].year}"
    """
    world = write_world(tools, ["save"], PYTHON, folder="world")
    world.write_text(world.read_text() + 'args = { note = { level = "low", days = ["2030-01-02"] } }')
    assert leakset.doctor(world).calls[0].message == "LOW 2030"
    note = list_tools(load_world(world), True)[0][0].schema["properties"]["note"]
    assert (note["required"], note["properties"]["level"]) == (["level"], {"enum": ["low"]})
