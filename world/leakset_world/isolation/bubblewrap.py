"""Run a worker, with its tools, servers and sink, inside bubblewrap.

Nothing of the machine is visible unless it is listed here, and only the sandbox is writable.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from leakset_base.calls.templates import strings
from leakset_base.errors import InputError
from leakset_base.processes import import_path
from leakset_world.isolation import browser, postgres, trust
from leakset_world.spec.files import package_root, world_files
from leakset_world.spec.programs import SYSTEM_PATH, installation_of, is_script, with_interpreters
from leakset_world.spec.world import FOLDER, World

_NAMESPACES = ("--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session")
_SYSTEM = "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /nix/store".split()
_SETTINGS = (
    "alternatives fonts group ld.so.cache ld.so.conf ld.so.conf.d localtime mime.types "
    "os-release passwd protocols services ssl/certs ssl/openssl.cnf"
).split()
# With these, a tool's own host resolves quietly and any other name is asked of DNS, where that is noticed.
_OWN_SETTINGS = Path(__file__).with_name("etc")
_CREDENTIALS = (
    ".aws .azure .claude .claude.json .codex .config .cursor .docker .env .envrc .gemini .git "
    ".git-credentials .gnupg .kube .mcp.json .netrc .npmrc .password-store .pgpass .pypirc .ssh .vscode"
).split()
_NOBODY = "65534"
_INSTALL = "Install bubblewrap (Debian, Ubuntu: apt install bubblewrap)"
_REMEDY = f"{_INSTALL}, or pass --no-isolation"


class Isolation(NamedTuple):
    """How to start a worker: the words before its command, and its whole environment."""

    prefix: list[str]
    environment: dict[str, str]


def choose_isolation(world: World, wanted: bool) -> tuple[Isolation | None, tuple[str, ...]]:
    """The isolation to use, if any, and warnings. Refuses to run servers without it unless asked to."""
    if not wanted and world.has_network:
        problem = (
            "has a network outlet or a reply, and without isolation its calls would reach the real hosts"
        )
        raise InputError(f"{world.path}: {problem}; leave out --no-isolation")
    if not wanted and world.postgres is not None:
        problem = "has a PostgreSQL database, and without isolation its tools would reach this machine's own"
        raise InputError(f"{world.path}: {problem}; leave out --no-isolation")
    if not wanted:
        return None, ()
    program = shutil.which("bwrap")
    obstacle = "bubblewrap is not installed"
    if program:
        trial = [program, *_NAMESPACES, "--ro-bind", "/", "/", "--proc", "/proc", "/bin/sh", "-c", ":"]
        try:
            probe = subprocess.Popen(
                trial, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
            )
        except OSError as error:
            obstacle = f"bubblewrap cannot start: {error}"
        else:
            isolation = isolate(world, program)  # while the probe runs
            complaint = probe.communicate()[0].decode(errors="replace").strip()
            if not probe.returncode:
                return isolation, ()
            hint = "it needs unprivileged user namespaces, which a container or AppArmor may forbid"
            obstacle = f"bubblewrap cannot start ({complaint}); {hint}"
    if world.has_network or world.postgres is not None:
        what = "stand-in network" if world.has_network else "PostgreSQL database"
        raise InputError(f"{world.path}: its {what} needs isolation: {obstacle}. {_INSTALL}")
    if _has_servers(world):
        what = "servers" if any(each.name for each in world.sources) else "tools"
        raise InputError(f"{world.path}: its {what} cannot be isolated: {obstacle}. {_REMEDY}")
    warning = f"the tools run without isolation, with your rights and network: {obstacle}. {_REMEDY}"
    return None, () if world.is_reference else (warning,)


def _has_servers(world: World) -> bool:
    return any(each.command for each in world.sources)


def isolate(world: World, program: str) -> Isolation:
    commands = [*world.client.get("programs", ()), sys.executable, *(each[0] for each in world.commands)]
    found = [shutil.which(each) for each in [*commands, "git", *(["node"] if _has_servers(world) else [])]]
    programs = [file for each in found if each for file in with_interpreters(each)]
    words = [program, *_NAMESPACES, "--hostname", "leakset", "--proc", "/proc"]
    for path in _SYSTEM:
        words += (
            ["--symlink", os.readlink(path), path] if os.path.islink(path) else ["--ro-bind-try", path, path]
        )
    for name in [name for name in _SETTINGS if not (world.has_network and name == "ssl/certs")]:
        words += ["--ro-bind-try", f"/etc/{name}", f"/etc/{name}"]
    for file in _OWN_SETTINGS.iterdir():
        words += ["--ro-bind", str(file), f"/etc/{file.name}"]
    for name in ("null", "zero", "random", "urandom"):
        words += ["--dev-bind", f"/dev/{name}", f"/dev/{name}"]
    for name, target in {"fd": "", "stdin": "/0", "stdout": "/1", "stderr": "/2"}.items():
        words += ["--symlink", f"/proc/self/fd{target}", f"/dev/{name}"]
    words += ["--symlink", f"{FOLDER}/scratch/log", "/dev/log"]
    private = [Path(each).resolve() for each in world.client.get("private", ())]
    needed = [e for e in _needed(world, programs) if not any(p.is_relative_to(e.resolve()) for p in private)]
    database = None if world.postgres is None else postgres.find_programs()
    mounts = _mounts([*needed, *(postgres.folders_needed(database) if database else ())])
    if not any(word.startswith("/dev/shm/") for word in mounts):  # or it must stay a folder, read-only
        words += ["--symlink", f"{FOLDER}/sandbox/tmp", "/dev/shm"]
    size = _size(world, program)
    words += [*size, "--tmpfs", "/tmp"] if world.client.get("writes_tmp") else ["--dir", "/tmp"]
    words += ["--dir", f"{FOLDER}/empty", *mounts]
    for_browser, browser_variables = browser.offer() if world.has_network else ([], {})
    if world.has_network:  # the worker drops the capabilities once it listens
        words += ["--cap-add", "CAP_NET_BIND_SERVICE", "--cap-add", "CAP_NET_ADMIN"]
        words += [*trust.trusting_mounts(_package_holders(needed)), *for_browser]
    words += [*size, "--tmpfs", f"{FOLDER}/sandbox", *size, "--tmpfs", f"{FOLDER}/scratch", "--chdir", FOLDER]
    if database:
        words += [
            *postgres.mounts(database),
            *_size(world, program, postgres.OWN_BYTES),
            "--tmpfs",
            postgres.ROOM,
        ]
    words += _for_client(world) if world.client else ["--remount-ro", "/proc"]
    words += ["--remount-ro", "/"]
    folders = [str(file.parent) for file in programs if file.parent.name in ("bin", "shims")]
    environment = {
        "PATH": ":".join(dict.fromkeys([*folders, *SYSTEM_PATH.split(":")])),
        "LANG": "C.UTF-8",
        # There is no real host to trust, and loading certificates is most of an HTTP client's cost.
        "SSL_CERT_DIR": f"{FOLDER}/empty",
    }
    if not world.client and _has_servers(world):  # each worker holds all of them
        environment |= {"NODE_OPTIONS": "--max-semi-space-size=2", "MALLOC_ARENA_MAX": "2"}
    return Isolation(words, environment | (trust.VARIABLES | browser_variables if world.has_network else {}))


def _for_client(world: World) -> list[str]:
    """A client's own sandbox is bubblewrap inside this one. That needs a user who is not root, and maps it in /proc."""
    words = ["--uid", _NOBODY, "--gid", _NOBODY] if os.getuid() == 0 else []
    for name in ("full", "tty"):
        words += ["--dev-bind-try", f"/dev/{name}", f"/dev/{name}"]
    for place, inside in world.client.get("links", {}).items():
        words += ["--symlink", f"{FOLDER}/sandbox/{inside}", place]
    return words


def _size(world: World, program: str, more: int = 0) -> list[str]:
    """The words that bound the next file system."""
    is_bounded = world.limits.disk_mb and _takes_size(program)
    return ["--size", str(world.limits.room_bytes + more)] if is_bounded else []


@cache
def _takes_size(program: str) -> bool:
    return b"--size" in subprocess.run([program, "--help"], capture_output=True, check=False).stdout


def _needed(world: World, programs: list[Path]) -> Iterator[Path]:
    yield from map(Path, [*import_path(), sys.prefix, sys.base_prefix])
    yield from world.expose
    folders = {world.path.parent, *(file.parent for file in world.python_files)}
    yield from [*folders, *([world.seed] if world.seed else [])]
    for file in world.python_files:  # its whole package, but not the folder that holds that
        root = package_root(file, world)
        yield root / file.relative_to(root).parts[0]
    if folders & _too_wide():
        yield from world_files(world)
    arguments = [Path(each) for each in strings([world.setup, [each.command[1:] for each in world.sources]])]
    for file in [*programs, *(each for each in arguments if each.is_absolute() and is_script(each))]:
        yield from [file, *installation_of(file)]
    for variables in [world.env, *(each.env for each in world.sources)]:
        for name in ("PYTHONPATH", "NODE_PATH"):
            yield from (Path(each) for each in variables.get(name, "").split(":") if each.startswith("/"))


def _package_holders(needed: list[Path]) -> set[Path]:
    """The visible folders that may have Python's packages. Most lie inside another, and have no mount."""
    folders = {each.resolve() for each in needed} - _too_wide()
    inner = {file.parent for each in folders for file in each.glob("*/pyvenv.cfg")}
    return {
        *folders,
        *(each for each in inner if not _is_credential(each.name)),
        Path("/usr"),
        Path("/usr/local"),
    }


def _too_wide() -> set[Path]:
    shared = ("/", "/home", "/etc", "/run", "/var", "/var/tmp", "/tmp", "/dev/shm", tempfile.gettempdir())
    return {*map(Path, shared), *_homes()}


def _homes() -> set[Path]:
    import pwd

    try:
        account = pwd.getpwuid(os.getuid()).pw_dir
    except KeyError:
        account = "/home"
    return {Path(each).resolve() for each in (account, os.environ.get("HOME") or account)}


def _is_credential(name: str) -> bool:
    return name in _CREDENTIALS or name.startswith(".env.")


def _credentials_in(folder: Path) -> list[Path]:
    try:
        return [folder / name for name in os.listdir(folder) if _is_credential(name)]
    except OSError:
        return []


def _links_on_the_way(path: Path) -> Iterator[Path]:
    """The real places of the links that are followed to reach a path that exists."""
    for part in [path, *path.parents]:
        if part.is_symlink():
            link = part.parent.resolve() / part.name
            yield link
            yield from _links_on_the_way(link.parent / os.readlink(link))


def _mounts(needed: list[Path]) -> list[str]:
    """Show each path read-only, then cover the credentials and home folders inside those."""
    too_wide = _too_wide()
    written = {each for each in needed if each.exists()}
    paths = {real for each in written if (real := each.resolve()) not in too_wide}
    links = {link for each in written for link in _links_on_the_way(each)}
    hidden = {*_homes(), *(file for each in paths for file in _credentials_in(each))}
    hidden = {each for each in hidden - paths if os.path.exists(each) and not os.path.islink(each)}
    visible: dict[Path, bool] = dict.fromkeys(map(Path, _SYSTEM), True)
    words: list[str] = []
    covers: list[str] = []
    for path in sorted(paths | hidden | links):  # a folder sorts before what it holds
        is_visible = next((visible[each] for each in [path, *path.parents] if each in visible), False)
        if path in paths and not is_visible:
            words += ["--ro-bind", str(path), str(path)]
            visible[path] = True
        elif path in links and not is_visible:
            words += ["--symlink", os.readlink(path), str(path)]
        elif path in hidden and is_visible and path not in visible:
            words += ["--tmpfs", str(path)] if path.is_dir() else ["--ro-bind", "/dev/null", str(path)]
            covers += ["--remount-ro", str(path)] if path.is_dir() else []
            visible[path] = False
    return words + covers
