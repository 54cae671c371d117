"""A worker's PostgreSQL server and its files. It runs only from when it is first needed."""

import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from leakset_base.databases import POSTGRES_OWNER, POSTGRES_SUPERUSER, StatementError
from leakset_base.errors import CannotCheckError
from leakset_base.processes import describe_exit, tail
from leakset_world.isolation.postgres import EMPTY, ENVIRONMENT, PROGRAM, ROOM, not_as_root
from leakset_world.postgres.wire import Backend, Rows, startup
from leakset_world.sandbox.sandbox import Image, Sandbox
from leakset_world.spec.world import POSTGRES_PORT, Limits

_DATA = f"{ROOM}/data"
_TICK_SECONDS, _STOP_SECONDS = 0.001, 10
# What a tool has set for the database, or has locked, must neither mislead the observer nor hold it up.
_OBSERVING = (
    "-c search_path=public -c bytea_output=hex -c client_encoding=UTF8 -c role=none "
    "-c default_transaction_read_only=off -c lock_timeout=1s -c statement_timeout=10s"
)


class _Files(Sandbox):
    """Most files of a cluster are the same in each of its databases and in each build, and are held once."""

    def __init__(self, folder: str) -> None:
        super().__init__(folder)
        self._shared: dict[bytes | None, bytes | None] = {}

    def keep(self, image: Image) -> Image:
        share = self._shared.setdefault
        return {path: each._replace(data=share(each.data, each.data)) for path, each in image.items()}

    def _content(self, path: str, status: os.stat_result, like: Image | None) -> bytes | None:
        data = super()._content(path, status, like)
        return self._shared.get(data, data)


class Cluster:
    def __init__(self, limits: Limits) -> None:
        self._limits, self._files = limits, _Files(_DATA)
        self._process: subprocess.Popen[bytes] | None = None
        self._observer: Backend | None = None
        self._due: Image | None = None
        """The files that the next start is to find."""
        os.mkdir(_DATA, 0o700)
        os.chmod(ROOM, 0o300)  # a tool that searches all files must not come upon the rows
        self.empty = self._files.keep(Sandbox(EMPTY).capture())

    def load(self, image: Image) -> None:
        self._stop(signal.SIGQUIT)
        self._due = image

    def save(self) -> Image:
        self._start()
        self._stop(signal.SIGINT)  # it writes all out
        return self._files.keep(self._files.capture())

    @property
    def is_running(self) -> bool:
        with suppress(FileNotFoundError):
            if self._process and self._process.poll() is None:
                lines = Path(_DATA, "postmaster.pid").read_bytes().split()
                return lines[:1] == [b"%d" % self._process.pid] and lines[-1] == b"ready"
        return False

    def connect(self, first_packet: bytes) -> Backend:
        self._start()
        address, limits = f"{ROOM}/.s.PGSQL.{POSTGRES_PORT}", self._limits
        return Backend(address, first_packet, limits.start_seconds, limits.decoded_bytes)

    def query(self, sql: str) -> Rows:
        """As the superuser, on one connection that is kept."""
        self._start()
        try:
            self._observer = self._observer or self.connect(
                startup(POSTGRES_SUPERUSER, POSTGRES_OWNER, _OBSERVING)
            )
            return self._observer.query(sql)
        except StatementError:
            raise
        except (OSError, CannotCheckError) as error:
            self._stop(signal.SIGQUIT)
            raise CannotCheckError(f"PostgreSQL cannot be read: {error}") from None

    def _start(self) -> None:
        """If a tool has killed it, it goes on from what was committed."""
        if self.is_running:
            return
        self._stop(signal.SIGQUIT)
        if self._due:
            self._files.restore(self._due)
            self._due = None
        with open(f"{ROOM}/log", "w+b") as log:
            self._process = process = subprocess.Popen(
                [*not_as_root(), PROGRAM, "-D", _DATA, "-p", str(POSTGRES_PORT)],
                env=ENVIRONMENT,
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
            deadline = time.monotonic() + self._limits.start_seconds
            while not self.is_running:
                if (code := process.poll()) is not None:
                    raise CannotCheckError(f"PostgreSQL {describe_exit(code)}{tail(log)}")
                if time.monotonic() > deadline:
                    raise CannotCheckError(
                        "PostgreSQL did not start in time; raise start_seconds under [limits]"
                    )
                time.sleep(_TICK_SECONDS)

    def _stop(self, way: signal.Signals) -> None:
        observer, process, self._observer, self._process = self._observer, self._process, None, None
        if observer:
            observer.socket.close()
        if process:
            process.send_signal(way)
            try:
                process.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                raise CannotCheckError("PostgreSQL cannot be stopped") from None
