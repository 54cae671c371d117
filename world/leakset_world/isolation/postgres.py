"""Find the machine's PostgreSQL, and give workers its programs and an empty cluster to copy."""

import glob
import os
import re
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from leakset_base.databases import POSTGRES_OWNER, POSTGRES_SUPERUSER
from leakset_base.errors import CannotCheckError
from leakset_base.text import MEGABYTE
from leakset_world.spec.programs import SYSTEM_PATH, installation_of
from leakset_world.spec.world import FOLDER

PROGRAM, EMPTY, ROOM = (f"{FOLDER}/postgres/{name}" for name in ("postgres", "empty", "room"))
"""Where a worker finds the server, the empty cluster, and a file system for its own copy."""
OWN_BYTES = 64 * MEGABYTE
"""What a cluster takes of that file system before it holds any data, with some to spare."""
ENVIRONMENT = {"PATH": SYSTEM_PATH, "TZ": "UTC"}
PACKAGED = ("/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin")
"""Debian and Red Hat keep the server off PATH."""
_INSTALL = "Debian, Ubuntu: apt install postgresql; conda-forge: postgresql, with its bin folder on PATH"
_INITDB = f"--username={POSTGRES_SUPERUSER} --auth=trust --encoding=UTF8 --no-locale --no-sync --wal-segsize=1".split()
# It is small, quick to start, on no network, and does nothing unless it is asked.
_SETTINGS = f"""
listen_addresses = ''
unix_socket_directories = '{ROOM}'
shared_buffers = 4MB
dynamic_shared_memory_type = sysv
huge_pages = off
jit = off
fsync = off
full_page_writes = off
wal_level = minimal
min_wal_size = 2MB
max_wal_size = 16MB
max_wal_senders = 0
max_worker_processes = 0
max_logical_replication_workers = 0
max_parallel_workers_per_gather = 0
autovacuum = off
track_counts = off
bgwriter_delay = 10s
wal_writer_delay = 10s
checkpoint_timeout = 1d
restart_after_crash = off
log_min_messages = fatal
"""
_making = threading.Lock()


def not_as_root() -> list[str]:
    """PostgreSQL refuses uid 0. In a user namespace that maps no user, root is `nobody`, and owns what it did."""
    return ["unshare", "--user"] if os.geteuid() == 0 else []


def find_programs() -> Path:
    """The folder that has `postgres` and `initdb`."""
    for folder in _candidates():
        if all(os.access(folder / name, os.X_OK) for name in ("postgres", "initdb")):
            return folder.resolve()
    raise CannotCheckError(f"PostgreSQL's server is needed, and is not installed ({_INSTALL})")


def _candidates() -> Iterator[Path]:
    if program := shutil.which("postgres"):
        yield Path(program).resolve().parent
    if program := shutil.which("pg_config"):
        told = subprocess.run([program, "--bindir"], capture_output=True, check=False).stdout
        yield from map(Path, os.fsdecode(told).splitlines())
    packaged = [folder for pattern in PACKAGED for folder in glob.glob(pattern)]
    yield from map(Path, sorted(packaged, key=lambda each: -int("".join(re.findall(r"\d", each)) or 0)))


def folders_needed(programs: Path) -> list[Path]:
    return [*installation_of(programs / "postgres"), programs.parent / "share"]


def mounts(programs: Path) -> list[str]:
    with _making:
        empty = _empty_cluster(programs).name
    return ["--symlink", str(programs / "postgres"), PROGRAM, "--ro-bind", empty, EMPTY]


@cache
def _empty_cluster(programs: Path) -> tempfile.TemporaryDirectory[str]:
    """initdb takes many times as long as a start, so all workers of this process share one run of it."""
    folder = tempfile.TemporaryDirectory(prefix="leakset-postgres-")
    _run(programs / "initdb", [*_INITDB, folder.name])
    with open(f"{folder.name}/postgresql.conf", "a") as file:
        file.write(_SETTINGS)
    _run(
        programs / "postgres",
        ["--single", "-D", folder.name, "-c", "exit_on_error=on", POSTGRES_SUPERUSER],
        f"CREATE ROLE {POSTGRES_OWNER} LOGIN\nCREATE DATABASE {POSTGRES_OWNER} OWNER {POSTGRES_OWNER}\n",
    )
    return folder


def _run(program: Path, args: list[str], given: str = "") -> None:
    command = [*not_as_root(), str(program), *args]
    try:
        subprocess.run(
            command, input=given.encode(), env=ENVIRONMENT, cwd="/", capture_output=True, check=True
        )
    except OSError as error:
        raise CannotCheckError(f"{command[0]} cannot be started: {error.strerror}") from None
    except subprocess.CalledProcessError as error:
        complaint = " ".join(error.stderr.decode(errors="replace").split())
        raise CannotCheckError(f"{program} cannot make a database: {complaint}") from None
