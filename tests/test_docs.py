"""The manual is run, one page at a time and in the page's order. A block's language says what happens to it.

- `console`: each `$` line is run, and must print the lines below it. `...` stands for any text.
- `python`: it is run, and must print the `text` block that follows it.
- Any block after the words "Save this as `NAME`:" is saved instead.
- `sh` and `yaml` need the reader's own files or clients, so only their commands and options are checked.
- `py` needs a framework, and is run by the adapters' tests.
- `shell-session` is `console` that needs a real client, and is run by the audit's tests.
"""

import asyncio
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE, STDOUT
from typing import NamedTuple

import pytest
import typer
from mcp import Client, StdioServerParameters

import leakset
import leakset_guard
from leakset.cli.app import build_app
from leakset_world.world_file import load_world
from tests.support import LEAKSET, PROJECT, cli, need_isolation, walled

DOCS = PROJECT / "docs"
PAGES = [PROJECT / "README.md", *sorted(DOCS.glob("*.md"))]
WALK = DOCS / "getting-started.md"
LANGUAGES = {"console", "shell-session", "python", "py", "sh", "yaml", "toml", "json", "text", "mermaid"}


class Block(NamedTuple):
    saved_as: str
    language: str
    text: str


def blocks(page, *languages):
    found = re.findall(r"(?ms)(?:Save\sthis\sas\s`([^`]+)`:\n\n)?^```([\w-]*)\n(.*?)^```$", page.read_text())
    return [each for each in map(Block._make, found) if not languages or each.language in languages]


def matches(shown, real):
    pattern = re.escape(shown).replace(re.escape("...\n"), "(?s:.*)").replace(re.escape("..."), ".*")
    return re.fullmatch(pattern, real)


def commands(group=None, words=()):
    for name, command in (group or typer.main.get_command(build_app())).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*words, name))
        else:
            yield (
                " ".join([*words, name]),
                {opt for each in command.params for opt in each.opts + each.secondary_opts if opt[0] == "-"},
            )


class Reader:
    """Follows a page in the current folder, with a home of its own."""

    def __init__(self, first_sweep):
        self.first_sweep = first_sweep
        Path("home").mkdir()
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self.env = {"PATH": path, "HOME": os.path.abspath("home"), "LANG": "C.UTF-8"}

    def follow(self, page):
        found = blocks(page)
        for block, following in zip(found, [*found[1:], None], strict=True):
            if block.saved_as:
                Path(block.saved_as).write_text(block.text)
            elif block.language == "python":
                assert following.language == "text", block.text
                assert self.run([sys.executable, "-c", block.text], 0) == following.text
            elif block.language == "console":
                assert block.text.startswith("$ "), block.text
                for line, shown in re.findall(r"(?ms)^\$ (.*?)\n(.*?)(?=^\$ |\Z)", block.text):
                    real = self.type(line)
                    assert matches(shown, real), f"{line} printed:\n{real}"

    def type(self, line):
        if line == "leakset sweep" and not Path("results").exists():
            folder, output = self.first_sweep
            shutil.copytree(folder / "results", "results")
            return output
        return self.run(["sh", "-c", line], 1 if line.endswith("# exits with 1") else 0)

    def run(self, command, status):
        done = subprocess.run(command, env=self.env, stdout=PIPE, stderr=STDOUT, text=True, check=False)
        assert done.returncode == status, (command, done.stdout)
        return done.stdout


@pytest.fixture(scope="module")
def first_sweep(tmp_path_factory):
    """Several pages begin with `leakset sweep`, which is run once for them all."""
    folder = tmp_path_factory.mktemp("first-sweep")
    done = cli("sweep", cwd=folder)
    assert done.status == 0
    return folder, done.out


@pytest.mark.xdist_group("manual")
@pytest.mark.parametrize(
    "page",
    [each for each in PAGES if each != WALK and blocks(each, "console", "python")],
    ids=lambda each: each.name,
)
def test_the_examples_print_what_the_page_shows(page, first_sweep):
    need_isolation()
    Reader(first_sweep).follow(page)


@pytest.mark.xdist_group("manual")
def test_the_first_examples_lead_from_a_config_to_a_refusal(first_sweep):
    need_isolation()
    shutil.copytree(DOCS / "example", ".", dirs_exist_ok=True)
    reader = Reader(first_sweep)
    reader.follow(WALK)

    proxy = "proxy --config mcp.json --policy policy.toml --state guard.db".split()
    command, *args = [*walled(os.getcwd(), 2048), LEAKSET, *proxy]

    async def read_and_post():
        async with Client(StdioServerParameters(command=command, args=args, env=reader.env)) as client:
            read = await client.call_tool("read_customers", {})
            return read, await client.call_tool("post_to_chat", {"text": read.content[0].text})

    read, post = asyncio.run(read_and_post())
    assert read.content[0].text == Path("customers.csv").read_text()
    assert post.is_error and "desk.read_customers → desk.post_to_chat" in post.content[0].text


def test_shown_output_must_match_but_for_its_gaps():
    real = "Run 1\n20 leaks in /a/b\nDone\n"
    assert matches(real, real) and matches("...\n20 leaks in ...\n...\n", real)
    assert not matches("...\n17 leaks in ...\n...\n", real)
    assert not matches("Run 1\nDone\n", real) and not matches("", real)


def test_no_output_is_shown_where_it_would_go_unchecked():
    for page in PAGES:
        before = None
        for block in blocks(page):
            assert block.language in LANGUAGES
            if block.language == "text":
                assert before.language == "python" and not before.saved_as, block.text
            before = block


def test_the_manual_stays_short():
    assert len(list(DOCS.glob("*.md"))) <= 14
    assert sum(len(page.read_text().split()) for page in PAGES) <= 16_000


def test_the_readme_lists_every_page():
    listed = re.findall(r"(?m)^\| \[.*?\]\(docs/(.*?)\)", PAGES[0].read_text())
    assert sorted(listed) == [each.name for each in PAGES[1:]]


def test_the_glossary_defines_each_word_once():
    words = re.findall(r"(?m)^\| (.*?) \|", WALK.read_text().partition("## Words")[2].lower())
    assert len(words) == len(set(words)) > 10


def test_the_sample_policies_load():
    samples = blocks(DOCS / "policies.md", "toml")
    assert samples
    for each in samples:
        Path("policy.toml").write_text(each.text)
        assert leakset.load_policy("policy.toml").rules


def test_the_sample_servers_and_network_load():
    whole, servers, network = (each.text for each in blocks(DOCS / "world-file.md", "toml"))
    Path("tools.py").touch()
    Path("world.toml").write_text(whole + servers)
    assert [each.name for each in load_world("world.toml").sources] == ["", "fs", "notion"]
    Path("world.toml").write_text(f'tools = "tools.py"\n{network}[[calls]]\ntool = "read_key"\n')
    assert {"github", "internet"} <= {each.name for each in load_world("world.toml").outlets}


def test_every_command_and_option_is_documented():
    text = (DOCS / "commands.md").read_text()
    shared = set(re.findall(r"(?m)^\| `(--[\w-]+)", text))
    for name, options in commands():
        row = re.search(rf"(?m)^\| (`[^`]*`, )*`{name}[ `].*", text)
        assert row, name
        assert options <= shared | set(re.findall(r"--[\w-]+", row[0])), name


def test_the_docs_name_no_command_or_option_that_does_not_exist():
    known = dict(commands())
    for page in PAGES:
        shown = "\n".join(each.text for each in blocks(page, "sh", "yaml"))
        lines = re.findall(r"(?m)(?:^|bin/)leakset ([a-z][^#\n]*)", shown)
        for line in lines + re.findall(r"`leakset ([a-z][^`]*)`", page.read_text()):
            [name] = [name for name in known if f"{line} ".startswith(f"{name} ")]
            assert set(re.findall(r"--[\w-]+", line)) <= known[name], line


def test_every_public_name_is_listed_and_importable():
    text = (DOCS / "compatibility.md").read_text()
    for package in (leakset, leakset_guard):
        for name in package.__all__:
            assert getattr(package, name).__name__ == name
            assert re.search(rf"`{name}[`(]", text), name


def test_every_adapter_is_listed():
    text = (DOCS / "compatibility.md").read_text()
    sources = (PROJECT / "guard/leakset_guard/adapters").glob("*.py")
    names = [name for each in sources for name in re.findall(r'__all__ = \["(\w+)"\]', each.read_text())]
    assert len(names) == 4 and all(name in text for name in names)


def test_every_link_leads_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", path.read_text().lower())
                assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings], anchor
