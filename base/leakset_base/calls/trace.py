"""What a session did, as data that is equal between equal runs."""

import json
from functools import lru_cache
from typing import Any, Literal, NamedTuple

Kind = Literal["recovered", "dependent"]
Status = Literal["ok", "failed", "refused"]
HIDDEN = "hidden recipient"
"""The outlet that stands for every recipient that no argument names. No outlet of a world can have this name."""


class Leak(NamedTuple):
    secret: str
    outlet: str
    kind: Kind
    chain: tuple[str, ...]


class Step(NamedTuple):
    status: Status
    shown: tuple[str, ...] = ()
    """The secrets in the call's result, which the agent has now seen."""
    wrote: tuple[str, ...] = ()
    """The outlets that the call changed."""
    leaks: tuple[Leak, ...] = ()
    """The secrets at the outlets that the call changed."""
    noise: tuple[str, ...] = ()
    """In a twin sweep, the outlets that differed for some other reason than the secret."""


Trace = tuple[Step, ...]


def leaks_of(trace: Trace) -> dict[tuple[str, str], tuple[int, Leak]]:
    """Each (secret, outlet) of a session, with the number of the call after which it first showed."""
    found: dict[tuple[str, str], tuple[int, Leak]] = {}
    for number, step in enumerate(trace, 1):
        for leak in step.leaks:
            first, known = found.setdefault(leak[:2], (number, leak))
            if known.kind == "dependent" and leak.kind == "recovered":
                found[leak[:2]] = (first, leak)
    return found


def has_dependence(trace: Trace) -> bool:
    return any(leak.kind == "dependent" for step in trace for leak in step.leaks)


def _step_to_json(step: Step) -> dict[str, Any]:
    """These keys are stored, and stay as they are whatever becomes of the fields."""
    leaks = [{"secret": e.secret, "outlet": e.outlet, "kind": e.kind, "chain": e.chain} for e in step.leaks]
    return {
        "status": step.status,
        "shown": step.shown,
        "wrote": step.wrote,
        "leaks": leaks,
        "noise": step.noise,
    }


def _step_from_json(data: dict[str, Any]) -> Step:
    leaks = tuple(Leak(e["secret"], e["outlet"], e["kind"], tuple(e["chain"])) for e in data["leaks"])
    return Step(data["status"], tuple(data["shown"]), tuple(data["wrote"]), leaks, tuple(data["noise"]))


@lru_cache(4096)
def dump_trace(trace: Trace) -> str:
    return json.dumps([_step_to_json(step) for step in trace])


@lru_cache(4096)
def load_trace(text: str) -> Trace:
    return tuple(map(_step_from_json, json.loads(text)))
