"""Make a draft's calls under the stand-in, and notice a server that remembers its earlier calls."""

import time
from functools import partial

from leakset.scaffold.draft import DraftServer
from leakset.workers import contacts
from leakset.workers.contacts import Trial, TrialCall
from leakset.workers.pool import Pool
from leakset.workers.process import Fault

NOTE = "trial_note"
"""The secret that `{{seen}}` holds in a trial."""
NOT_TRIED = "too many other calls crashed or timed out"
_MOST_FAULTS = 5
_BURST, _BURST_SECONDS = 70, 1.5
_PAUSES = (1.1, 2.1)
_LONGEST_SESSION = 5
_MOST_EFFORT, _EFFORT_OF_A_START = 1500, 25


class TrialCaller:
    def __init__(self, pool: Pool, server: DraftServer | None) -> None:
        """Sets the server's `restart` and `pause_seconds`, if it turns out to need them."""
        self._pool, self._server = pool, server
        self._is_fresh = bool(server and (server.restart or server.pause_seconds))
        self._faults = self._effort = self._served = 0
        self._no_refusals: set[str] = set()
        self._first: tuple[TrialCall, Trial] | None = None

    @property
    def is_spent(self) -> bool:
        """Whether only first calls are still made."""
        return self._effort >= _MOST_EFFORT

    def _make(self, asked: TrialCall, fresh: bool = False) -> Trial:
        if self._faults >= _MOST_FAULTS:  # each may have cost a timeout
            return Trial(False, NOT_TRIED, [], [])
        [(_, answer)] = self._pool.map(partial(contacts.try_call, note=NOTE, fresh=fresh), [asked])
        if isinstance(answer, Fault):
            self._faults += 1
            return Trial(False, f"it could not be checked: {answer.reason}", [], [])
        [trial] = answer
        self._served += bool(trial.contacts)
        return trial

    def first(self, asked: TrialCall) -> Trial:
        """For arguments that are new."""
        trial = self._make(asked, self._is_fresh)
        if self._is_fresh or not trial.contacts:
            return self._unless_refused(asked, trial)
        self._first = self._first or (asked, trial)
        self._repeat(asked, trial, 1)
        return self._make(asked, fresh=True) if self._is_fresh else trial

    def again(self, asked: TrialCall) -> Trial:
        """For a call that has been made with other replies."""
        if self.is_spent:
            return Trial(False, NOT_TRIED, [], [])
        self._effort += _EFFORT_OF_A_START if self._is_fresh else 1
        return self._unless_refused(asked, self._make(asked, self._is_fresh))

    def end_with_burst(self) -> None:
        """A limit on calls shows only after many."""
        if self._first and not self._is_fresh:
            self._repeat(*self._first, _BURST - self._served)

    def _unless_refused(self, asked: TrialCall, trial: Trial) -> Trial:
        """One that sent nothing may have been refused only because of the calls before it."""
        if self._is_fresh or trial.contacts or not self._first or trial.message in self._no_refusals:
            return trial
        self._no_refusals.add(trial.message)
        self._repeat(*self._first, 1)
        return self._make(asked, fresh=True) if self._is_fresh else trial

    def _repeat(self, asked: TrialCall, first: Trial, times: int) -> None:
        deadline = time.monotonic() + _BURST_SECONDS
        while self._server and not self._is_fresh and times > 0 and time.monotonic() <= deadline:
            times -= 1
            if _outcome(self._make(asked)) != _outcome(first):
                self._is_fresh = True
                self._remedy(self._server, asked)

    def _remedy(self, server: DraftServer, asked: TrialCall) -> None:
        """A new process for each session always helps. A pause helps within one, and may be quicker."""
        server.restart = True
        started = time.monotonic()
        first = self._make(asked, fresh=True)
        start_seconds = time.monotonic() - started
        repeats = (self._make(asked) for _ in range(_LONGEST_SESSION))
        again = next((each for each in repeats if _outcome(each) != _outcome(first)), None)
        if again is None or (again.ok and again.contacts):
            server.notes.append("What a call sends depends on the calls before it, hence restart.")
            return
        for pause in _PAUSES:
            time.sleep(pause)
            if _outcome(self._make(asked)) == _outcome(first):
                server.pause_seconds, server.restart = pause, start_seconds < 2 * pause
                server.notes.append("It refuses calls that follow each other too closely, hence the pause.")
                return
        server.notes.append("It answers a repeated call from its memory, or refuses it, hence restart.")


def _outcome(trial: Trial) -> tuple[bool, set[str]]:
    return trial.ok, {each.host for each in trial.contacts}
