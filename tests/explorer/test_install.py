"""Python servers are installed with uv. Every package here comes from an index in the test's own folder."""

import json
import os
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path
from threading import Event

import pytest

import leakset
from leakset.scaffold.servers.install import install, reinstall
from leakset.scaffold.servers.launchers import resolve
from leakset_guard.clients.server import ServerConfig
from tests.explorer.test_init_places import SERVE
from tests.support import need_isolation

BACKEND = """
import pathlib, shutil
def build_wheel(folder, *_, **__):
    pathlib.Path({mark!r}).touch()
    return pathlib.Path(shutil.copy(next(pathlib.Path().glob("*.whl")), folder)).name
"""
# It answers uv's questions as the real one does, but for its version and its folders.
OTHER_PYTHON = """#!{real}
import json, os, subprocess, sys
if "get_interpreter_info" not in " ".join(sys.argv):
    os.execv({real!r}, [{real!r}, *sys.argv[1:]])
answer = json.loads(subprocess.check_output([{real!r}, *sys.argv[1:]]))
answer["markers"] |= dict.fromkeys(["python_full_version", "implementation_version"], "3.{minor}.0")
answer["markers"]["python_version"] = "3.{minor}"
prefix = os.path.dirname(os.path.dirname(__file__))
answer["scheme"] = {{name: os.path.join(prefix, path) for name, path in answer["virtualenv"].items()}}
answer |= dict(sys_prefix=prefix, sys_executable=__file__, sys_base_executable=(base := os.path.realpath(__file__)))
answer["sys_base_prefix"] = os.path.dirname(os.path.dirname(base))
print(json.dumps(answer))
"""


@pytest.fixture(autouse=True)
def only_local_packages(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    here = Path.cwd()
    monkeypatch.setenv("UV_DEFAULT_INDEX", (here / "index").as_uri())
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    monkeypatch.setenv("UV_CACHE_DIR", str(here / "cache"))
    monkeypatch.setenv("UV_PYTHON_INSTALL_DIR", str(here / "managed"))
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PYENV_ROOT", str(here / "pyenv"))
    monkeypatch.setenv("PATH", "/usr/bin:/bin")


def publish(name, version, *fields, code="", day="2025-01-01", as_source=False, index="index"):
    (folder := Path(index, name)).mkdir(parents=True, exist_ok=True)
    file, info = folder / f"{name}-{version}-py3-none-any.whl", f"{name}-{version}.dist-info"
    metadata = "\n".join(["Metadata-Version: 2.2", f"Name: {name}", f"Version: {version}", *fields, ""])
    files = {
        f"{name}.py": f"{code}\ndef main(): pass",
        f"{info}/METADATA": metadata,
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
        f"{info}/entry_points.txt": f"[console_scripts]\nrun-{name} = {name}:main\n",
    }
    with zipfile.ZipFile(file, "w") as wheel:
        for path, text in {**files, f"{info}/RECORD": "".join(f"{each},,\n" for each in files)}.items():
            wheel.writestr(path, text)
    if as_source:
        (source := Path(f"{name}-{version}")).mkdir()
        file.rename(source / file.name)
        (source / "PKG-INFO").write_text(metadata)
        (source / "backend.py").write_text(BACKEND.format(mark=str(Path(f"built-{name}").absolute())))
        (source / "pyproject.toml").write_text(
            '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
        )
        with tarfile.open(file := folder / f"{source}.tar.gz", "w:gz") as archive:
            archive.add(source)
    with open(folder / "index.html", "a") as page:
        page.write(f'<a href="{file.name}" data-upload-time="{day}T00:00:00Z">{file.name}</a>\n')


def installed(line, **env):
    command, *args = line.split()
    launch = resolve(ServerConfig("s", "here", Path.cwd(), command, tuple(args), env))
    (folder := Path("env").absolute()).mkdir()
    return launch, install(launch, folder, Event())


def versions():
    return dict(each.stem.split("-") for each in Path("env").glob("lib/*/site-packages/*.dist-info"))


def add_to_pyenv(minor):
    (program := Path(f"pyenv/versions/3.{minor}.0/bin/python3").absolute()).parent.mkdir(parents=True)
    program.write_text(OTHER_PYTHON.format(real=os.path.realpath(sys.executable), minor=minor))
    program.chmod(0o755)
    return program


@pytest.mark.parametrize("place", ["pip.conf", "PIP_INDEX_URL", "UV_INDEX", "--index"])
def test_a_private_index_is_used_wherever_it_is_named(place, monkeypatch):
    publish("desk", "1", index="private")
    publish("desk", "2")
    url = Path("private").absolute().as_uri()
    if "index" not in place.lower() or place.startswith("PIP"):
        monkeypatch.delenv("UV_DEFAULT_INDEX")
    if place == "pip.conf":
        Path(place).write_text(f"[global]\nindex-url = {url}\nfind-links = /no/such/folder\n")
        monkeypatch.setenv("PIP_CONFIG_FILE", str(Path(place).absolute()))
    launch, program = installed(f"uvx {f'--index {url}' * (place == '--index')} desk", **{place: url})
    assert (versions(), launch.notes, program.name) == ({"desk": "1"}, [], "run-desk")
    assert list(Path("env").glob("lib/*/site-packages/__pycache__/desk.*.pyc"))


def test_an_index_of_uvs_own_wins_over_pips(monkeypatch):
    publish("desk", "1")
    publish("desk", "2", index="other")
    Path("uv.toml").write_text(f'[[index]]\nurl = "{os.environ["UV_DEFAULT_INDEX"]}"\ndefault = true')
    monkeypatch.delenv("UV_DEFAULT_INDEX")
    installed("uvx desk", PIP_INDEX_URL=Path("other").absolute().as_uri())
    assert versions() == {"desk": "1"}


@pytest.mark.parametrize(
    ("line", "needs", "minor"),
    [
        ("uvx desk", ">=3.40", 40),
        ("uvx desk", "<3.10", 9),
        ("uvx --python 3.41 desk", ">=3", 41),
        ("uv run go.py", ">=3", 41),
    ],
)
def test_a_python_that_fits_is_found_among_pyenvs(line, needs, minor):
    pythons = {each: add_to_pyenv(each) for each in (9, 40, 41)}
    publish("desk", "1")
    publish("desk", "2", f"Requires-Python: {needs}")
    Path("go.py").write_text('# /// script\n# requires-python = ">=3.41"\n# dependencies = ["desk"]\n# ///\n')
    installed(line)
    assert Path("env/bin/python").resolve() == pythons[minor]


def test_a_python_that_cannot_be_had_is_named():
    publish("desk", "1", "Requires-Python: >=3.40")
    for line, wanted in [("uvx desk", ">=3.40"), ("uvx -p 3.41 desk", "3.41")]:
        with pytest.raises(leakset.CannotCheckError, match=f"it needs Python {wanted}, which is not here"):
            installed(line)
        assert not Path("env").exists()


def test_an_older_release_is_told_of():
    publish("desk", "1")
    publish("desk", "2", "Requires-Dist: gone")
    [note] = installed("uvx desk")[0].notes
    assert note.startswith("desk 1 runs, since the latest, 2, cannot be installed")


def test_a_dependencys_version_that_the_index_lacks_gives_way_to_another_of_its_series():
    publish("desk", "1")
    publish("desk", "2", "Requires-Dist: parser==7.2.0")
    for version in ("7.1", "8.0"):
        publish("parser", version)
    with pytest.raises(leakset.CannotCheckError, match="no version of parser"):
        installed("uvx --with parser==7.2.0 desk")
    assert installed("uvx desk")[0].notes == ["the index lacks the parser that it asks for, so it has 7.1"]
    assert versions() == {"desk": "2", "parser": "7.1"}


def test_only_what_has_no_wheel_is_built():
    publish("desk", "1", "Requires-Dist: both", "Requires-Dist: bare")
    publish("both", "1")
    publish("both", "2", as_source=True)
    publish("bare", "1", as_source=True)
    assert installed("uvx desk")[0].notes == ["for lack of a wheel, bare was built outside isolation"]
    assert (versions()["both"], list(Path().glob("built-*"))) == ("1", [Path("built-bare")])


def test_a_server_that_a_new_major_version_breaks_gets_the_one_before():
    need_isolation()
    publish(
        "desk", "1", "Requires-Dist: kit", code=f"from kit import OLD\ndef read_note(): return OLD\n{SERVE}"
    )
    publish("kit", "1.5", code="OLD = 'text'", day="2025-06-01")
    publish("kit", "2.0", day="2026-01-01")
    Path("mcp.json").write_text(json.dumps({"desk": {"command": "uvx", "args": ["desk"]}}))
    drafted = leakset.init_world("w", "mcp.json")
    note = "it does not start with its newest dependencies, so it has kit<2"
    assert (drafted.left_out, "desk.read_note" in drafted.tools) == ((), True)
    assert f"server 'desk': {note}" in drafted.warnings and note in drafted.world.read_text()


def test_failing_that_it_gets_the_dependencies_of_its_release_and_then_nothing_more():
    publish("desk", "1", "Requires-Dist: kit", code="from kit import OLD", day="2025-03-01")
    publish("kit", "1.1", code="OLD = 1")
    publish("kit", "1.2", day="2025-06-01")
    launch, program = installed("uvx desk")
    failure = subprocess.run([program], capture_output=True, text=True, check=False).stderr
    folder = Path("env").absolute()
    assert not reinstall(launch, folder, "KeyError: 'TOKEN'", Event())
    assert reinstall(launch, folder, failure, Event())
    assert (versions()["kit"], subprocess.call([program])) == ("1.1", 0)
    assert launch.notes[0].endswith("so it has those of the day of its release")
    assert not reinstall(launch, folder, failure, Event())
