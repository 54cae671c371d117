"""Run batches side by side, each in a process group of its own, so that all of it can be stopped."""

import gc
import multiprocessing
import os
import shutil
import signal
import socket
import tempfile
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from leakset.crashtest.crashes import CAMPAIGNS, Quota
from leakset.crashtest.script import Mode
from leakset.crashtest.trials import CrashTrials, Totals
from leakset_base.errors import CannotCheckError
from leakset_base.processes import kill_group

_STOPS = {signal.SIGINT, signal.SIGTERM}


class Batch(NamedTuple):
    campaign: str
    mode: Mode
    seed: str
    quota: Quota


def _work(batch: Batch, folder: Path, pipe: Connection) -> None:
    os.setpgid(0, 0)
    for each in _STOPS:
        signal.signal(each, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)
    gc.freeze()  # a caller that collected garbage would copy every page
    result = Totals()
    try:
        folder.mkdir()
        with socket.create_server(("127.0.0.1", 0)) as listener:
            trials = CrashTrials(folder, batch.seed, batch.mode, listener)
            result = trials.result
            try:
                CAMPAIGNS[batch.campaign](trials, Random(f"crashes {batch.seed}"), batch.quota)
            except CannotCheckError as error:  # what has crashed so far is still judged
                result.problems.append(str(error))
            trials.judge()
    except (CannotCheckError, OSError) as error:
        result = Totals(failures=result.failures, problems=[*result.problems, str(error)])
    pipe.send(result)


def _stop(process: BaseProcess) -> None:
    """It has not been waited for yet, so its id still names its own group."""
    assert process.pid
    process.kill()
    kill_group(process.pid)
    process.join()


def run_batches(batches: Sequence[Batch], workers: int, parent: Path) -> Iterator[tuple[Batch, Totals]]:
    context, waiting = multiprocessing.get_context("fork"), list(enumerate(batches))[::-1]
    running: dict[Any, tuple[Batch, BaseProcess, Path]] = {}
    root = Path(tempfile.mkdtemp(prefix="leakset-crashtest-", dir=parent)).resolve()
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                (number, batch), (receiving, sender) = waiting.pop(), context.Pipe(duplex=False)
                process = context.Process(target=_work, args=(batch, root / str(number), sender))
                signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)
                try:
                    process.start()
                    running[receiving] = batch, process, root / str(number)
                finally:
                    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)
                sender.close()
            ready: Any = wait(list(running))[0]
            try:
                result = ready.recv()
            except EOFError:
                result = Totals(problems=["a batch's process died"])
            batch, finished, folder = running.pop(ready)
            _stop(finished)
            ready.close()
            shutil.rmtree(folder, ignore_errors=True)
            yield batch, result
    finally:
        for _, unfinished, _ in running.values():
            _stop(unfinished)
        for _ in range(3):  # a caller may complete one last call as it dies
            shutil.rmtree(root, ignore_errors=True)
