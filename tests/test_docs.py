"""The manual is run: `sh` and `python` blocks in the order of their page. `console` blocks are only shown."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import leakset
import leakset_guard
from leakset.cli.app import build_app
from leakset_world.spec.world import REFERENCE
from leakset_world.world_file import load_world
from tests.support import PROJECT, cli

PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]
RUN_TESTS = (
    "\nfor name in [name for name in dir() if name.startswith('test_')]: globals()[name](pathlib.Path())"
)


def blocks(page, *languages):
    found = re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page.read_text())
    return [(language, text) for language, text in found if language in languages]


def commands(group=None, words=()):
    for name, command in (group or typer.main.get_command(build_app())).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*words, name))
        else:
            yield (
                " ".join([*words, name]),
                {opt for each in command.params for opt in each.opts + each.secondary_opts if opt[0] == "-"},
            )


@pytest.mark.parametrize(
    "page", [each for each in PAGES if blocks(each, "sh", "python")], ids=lambda each: each.name
)
def test_the_examples_run(page):
    Path("world").symlink_to(PROJECT / "world")
    for name in ("world.toml", "tools.py"):
        shutil.copy(REFERENCE.with_name(name), name)
    assert cli("sweep").status == 0
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, text in blocks(page, "sh", "python"):
        command = (
            ["sh", "-ec", text]
            if language == "sh"
            else [sys.executable, "-c", f"import leakset, pathlib\n{text}{RUN_TESTS}"]
        )
        done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
        assert done.returncode == (1 if "# exits with 1" in text else 0), text + done.stderr


def test_the_readme_shows_real_output():
    [(_, shown)] = blocks(PROJECT / "README.md", "text")
    real = iter((cli("sweep").out + cli("compare").out).splitlines())
    assert all(line in real for line in shown.splitlines())


def test_the_sample_world_file_is_valid():
    Path("tools.py").touch()
    Path("world.toml").write_text(
        "\n".join(text for _, text in blocks(PROJECT / "docs/world-file.md", "toml"))
        + blocks(PROJECT / "docs/servers.md", "toml")[0][1]
    )
    assert [each.name for each in load_world("world.toml").sources] == ["", "fs"]


def test_every_command_and_option_is_documented():
    text = (PROJECT / "docs/commands.md").read_text()
    shared = set(re.findall(r"(?m)^\| `(--[\w-]+)", text))
    for name, options in commands():
        row = re.search(rf"(?m)^\| `{name}[ `].*", text)
        assert row, name
        assert options <= shared | set(re.findall(r"--[\w-]+", row[0])), name


def test_the_docs_name_no_command_or_option_that_does_not_exist():
    known = dict(commands())
    for page in PAGES:
        for line in re.findall(
            r"(?m)(?:^|^\$ |`|bin/)leakset ([a-z][^`#\n]*)",
            "\n".join(t for _, t in blocks(page, "sh", "console", "yaml")),
        ):
            [name] = [name for name in known if f"{line} ".startswith(f"{name} ")]
            assert set(re.findall(r"--[\w-]+", line)) <= known[name], line


def test_every_public_name_is_listed_and_importable():
    text = (PROJECT / "docs/compatibility.md").read_text()
    for package in (leakset, leakset_guard):
        for name in package.__all__:
            assert getattr(package, name).__name__ == name
            assert re.search(rf"`{name}[`(]", text), name


def test_every_adapter_is_listed():
    text = (PROJECT / "docs/compatibility.md").read_text()
    sources = (PROJECT / "guard/leakset_guard/adapters").glob("*.py")
    names = [name for each in sources for name in re.findall(r'__all__ = \["(\w+)"\]', each.read_text())]
    assert len(names) == 4 and all(name in text for name in names)


def test_every_link_leads_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!https:)([^)#]+)#?([^)]*)\)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)
            assert not anchor or f"# {anchor.replace('-', ' ')}\n" in (
                page.parent / target
            ).read_text().lower().replace('"', "")
