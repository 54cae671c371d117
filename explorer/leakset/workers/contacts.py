"""Jobs that tell which hosts a world's tools contact on the stand-in network."""

import re
from typing import NamedTuple

from leakset.workers.worker import Worker
from leakset_base.text import to_bytes
from leakset_world.session.agent import Memory
from leakset_world.session.evidence import excerpt

_LONGEST_TEXT = 50_000


class Contact(NamedTuple):
    host: str
    has_fixed_host: bool
    """False for a mere lookup, and for a name that holds a secret or is no host's."""
    method: str
    """Empty unless it is an HTTP request."""
    path: str
    secrets: list[str]


class Trial(NamedTuple):
    ok: bool
    message: str
    shown: list[str]
    contacts: list[Contact]
    text: str = ""
    """More of the result than `message` has."""


def try_call(worker: Worker, number: int, note: str, fresh: bool) -> Trial:
    """Make one call as an agent that has seen only the secret `note`."""
    runner, canary = worker.runner, worker.settings.canaries[note]
    runner.begin(worker.pristine, calls := worker.calls([number]), fresh)
    runner.memory = Memory().after(canary)
    step = runner.perform(calls[0])
    text = (runner.latest[1].text or "").replace(canary, "")[:_LONGEST_TEXT]
    return Trial(step.status == "ok", excerpt(to_bytes(text), []), list(step.shown), _contacts(worker), text)


def restart(worker: Worker, _: None) -> list[Contact]:
    """What the servers that have served a call send when they start again."""
    worker.runner.reset(worker.pristine)
    worker.runner.toolbox.reset(worker.pristine.values, None, fresh=True)
    return _contacts(worker)


def _contacts(worker: Worker) -> list[Contact]:
    from leakset_world.network.parts import parts_of
    from leakset_world.network.ports import DNS

    assert worker.runner.network
    detector, canaries, contacts = worker.pristine.detector, worker.settings.canaries, []
    for message in worker.runner.network.messages:
        host = message.host
        named = {name for name, canary in canaries.items() if canary.lower() in host}
        named.update(detector.find(to_bytes(host)))
        is_fixed = message.port != DNS and not named and re.fullmatch(r"([\w-]+\.)+[a-z][\w-]*", host)
        secrets = named.union(*(detector.find(part.data) for part in parts_of(message)))
        path = message.target.partition("?")[0]
        contacts.append(Contact(host, bool(is_fixed), message.method, path, sorted(secrets)))
    return contacts
