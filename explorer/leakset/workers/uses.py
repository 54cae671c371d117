"""Jobs that tell which variables, files and tables a world's tools use."""

import json
import os
import socket
import stat
from contextlib import suppress
from typing import NamedTuple

from leakset.calls.places import ELSEWHERE
from leakset.workers.worker import Worker
from leakset_base.calls.call import Call, ToolInfo
from leakset_base.errors import InputError
from leakset_world.session.agent import Memory
from leakset_world.spec.hosts import counts_usage
from leakset_world.spec.world import FOLDER

NOTES = f"{FOLDER}/scratch/uses"
"""Where the recorders in the tools' processes write."""
_MOST_USES = 2000


class Use(NamedTuple):
    kind: str
    """Of a variable: `variable` if it is needed, `optional`, `unset` if it has no default either, `wanted` by a
    library, or `environment` for all of them.
    Of a path: `read`, `write`, `stat`, `list`, `connect`, or `fill` if the call's data was found there. Or `sql`.
    Or `postgres`, for the import of a driver. Or a `port` of loopback that it tried, where nothing listens.
    """
    text: str
    detail: str = ""
    """A variable's default, or a statement's database."""
    is_own: bool = True
    """False if it is the doing of an installed package."""


class Watched(NamedTuple):
    ok: bool
    text: str
    uses: list[Use]
    shown: list[str] = []
    moved: list[str] = []
    """The secrets that it put in a file or sent away."""
    leaked: list[str] = []
    presented: list[tuple[str, str]] = []
    """Each secret that it sent as a credential, with the host."""
    has_contacts: bool = False
    """With a host that may be its API: not one that an argument named, or that only counts its use."""
    wrote_outlet: bool = False
    usage_hosts: list[str] = []


def watch_start(worker: Worker, _: None) -> tuple[Watched, list[ToolInfo]]:
    try:
        offers = worker.runner.list_tools(worker.pristine)
    except InputError as error:
        return Watched(False, str(error), _take_uses(worker)), []
    return Watched(True, "", _take_uses(worker)), offers


def watch_call(worker: Worker, call: Call, note: str) -> Watched:
    """Make one call as an agent that has seen only the secret `note`."""
    from leakset_world.network.parts import parts_of

    runner, find = worker.runner, worker.pristine.detector.find
    assert runner.network
    runner.toolbox.be_hurried(True)
    runner.begin(worker.pristine, calls := worker.calls([call]))
    runner.memory, before = Memory().after(worker.settings.canaries[note]), runner.sandbox.capture()
    _take_uses(worker)
    step = runner.perform(calls[0])
    runner.end()  # a buffer or an exit handler may write only now
    uses, leaked = _take_uses(worker), {each.secret for each in step.leaks}
    moved, presented = set(leaked), set[tuple[str, str]]()
    for path, entry in runner.sandbox.capture().items():
        old = before[path].data if path in before else b""
        if stat.S_ISREG(entry.mode) and entry.data != old:
            new = find(entry.data or b"").keys() - find(old or b"").keys()
            uses += [Use("fill", _masked(runner.sandbox.folder + path, worker))] if new else []
            moved |= new
    for message in runner.network.messages:
        for _, data, standing in parts_of(message):
            moved |= find(data).keys()
            presented |= {(each, message.host) for each in find(data) if standing == "credential"}
    sent = runner.network.messages
    idle = {each.host for each in sent if counts_usage(each.host)} if not presented else set()
    has_contacts = any(each.host not in {ELSEWHERE, *idle} for each in sent)
    text = (runner.latest[1].text or "")[:2000]
    found = (list(step.shown), sorted(moved), sorted(leaked), sorted(presented))
    return Watched(step.status == "ok", text, uses, *found, has_contacts, bool(step.wrote), sorted(idle))


def _take_uses(worker: Worker) -> list[Use]:
    uses = []
    with suppress(FileNotFoundError), open(NOTES, errors="replace") as file:
        for line in list(dict.fromkeys(file))[:_MOST_USES]:
            with suppress(ValueError, TypeError):  # a process may be in the middle of its line
                uses.append(Use(*json.loads(_masked(line, worker))))
        os.truncate(NOTES, 0)
    preset = worker.pristine.values.environment.keys() - worker.runner.world.env.keys()
    uses = [each for each in uses if each.kind != "port" or _is_free(each.text)]
    return [each for each in uses if not (each.kind == "optional" and each.text in preset)]


def _is_free(port: str) -> bool:
    with suppress(OSError, ValueError, OverflowError), socket.create_server(("127.0.0.1", int(port))):
        return True
    return False


def _masked(text: str, worker: Worker) -> str:
    for canary in worker.settings.canaries.values():
        text = text.replace(canary, "*")
    return text
