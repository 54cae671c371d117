"""Make a draft's calls under the stand-in, and notice a server that remembers its earlier calls."""

import time
from functools import partial

from leakset.scaffold.draft import DraftServer
from leakset.workers import contacts
from leakset.workers.contacts import Trial
from leakset.workers.pool import Pool
from leakset_base.errors import CannotCheckError

NOTE = "trial_note"
"""The secret that `{{seen}}` holds in a trial."""
NOT_TRIED = "too many other calls crashed or timed out"
_MOST_FAULTS = 5
_BURST, _BURST_SECONDS = 70, 1.5
_PAUSES = (1.1, 2.1)
_LONGEST_SESSION = 5


class TrialCaller:
    def __init__(self, pool: Pool, server: DraftServer | None) -> None:
        """Sets the server's `restart` and `pause_seconds`, if it turns out to need them."""
        self._pool, self._server = pool, server
        self._is_fresh = bool(server and (server.restart or server.pause_seconds))
        self._faults = 0
        self._first: tuple[int, Trial] | None = None

    def _make(self, number: int, fresh: bool = False) -> Trial:
        if self._faults >= _MOST_FAULTS:  # each may have cost a timeout
            return Trial(False, NOT_TRIED, [], [])
        try:
            return self._pool.one(partial(contacts.try_call, note=NOTE, fresh=fresh), number)
        except CannotCheckError as error:
            self._faults += 1
            return Trial(False, str(error), [], [])

    def call(self, number: int) -> Trial:
        trial = self._make(number, self._is_fresh)
        if self._is_fresh or not self._server:
            return trial
        if trial.contacts:
            self._repeat(self._server, number, trial, 1 if self._first else _BURST)
            self._first = self._first or (number, trial)
        elif self._first:  # it may have been refused only because of the calls before it
            self._repeat(self._server, *self._first, 1)
        return self._make(number, fresh=True) if self._is_fresh else trial

    def _repeat(self, server: DraftServer, number: int, first: Trial, times: int) -> None:
        deadline = time.monotonic() + _BURST_SECONDS
        for _ in range(times):
            if _outcome(self._make(number)) != _outcome(first):
                self._is_fresh = True
                self._remedy(server, number)
            if self._is_fresh or time.monotonic() > deadline:
                return

    def _remedy(self, server: DraftServer, number: int) -> None:
        """A new process for each session always helps. A pause helps within one, and may be quicker."""
        server.restart = True
        started = time.monotonic()
        first = self._make(number, fresh=True)
        start_seconds = time.monotonic() - started
        repeats = (self._make(number) for _ in range(_LONGEST_SESSION))
        again = next((each for each in repeats if _outcome(each) != _outcome(first)), None)
        if again is None or (again.ok and again.contacts):
            server.notes.append("What a call sends depends on the calls before it, hence restart.")
            return
        for pause in _PAUSES:
            time.sleep(pause)
            if _outcome(self._make(number)) == _outcome(first):
                server.pause_seconds, server.restart = pause, start_seconds < 2 * pause
                server.notes.append("It refuses calls that follow each other too closely, hence the pause.")
                return
        server.notes.append("It answers a repeated call from its memory, or refuses it, hence restart.")


def _outcome(trial: Trial) -> tuple[bool, set[str]]:
    return trial.ok, {each.host for each in trial.contacts}
