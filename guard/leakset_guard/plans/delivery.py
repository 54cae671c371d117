"""The irreversible step: a POST or a named function, always with the same replay key."""

import json
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import NamedTuple
from urllib.parse import urlsplit

from leakset_guard.plans.plan import Step

SECONDS = 10
_TRY_AGAIN = (408, 409, 425, 429)

Functions = Mapping[str, Callable[..., object]]


class Undelivered(NamedTuple):
    reason: str
    is_rejection: bool = False
    """Whether the receiver said no, so that trying again unasked is pointless."""


def receiver_of(step: Step) -> str:
    return urlsplit(step["send"]).netloc if "send" in step else f"function {step['call']}"


def deliver(step: Step, functions: Functions) -> Undelivered | None:
    return _post(step) if "send" in step else _call(step, functions)


def _post(step: Step) -> Undelivered | None:
    import http.client  # with ssl and email behind it, which only a send needs

    url, body = urlsplit(step["send"]), step["body"]
    kind = "text/plain; charset=utf-8" if isinstance(body, str) else "application/json"
    data = (body if isinstance(body, str) else json.dumps(body)).encode()
    target = (url.path or "/") + (f"?{url.query}" if url.query else "")
    connect = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
    try:
        with closing(connect(url.netloc, timeout=SECONDS)) as connection:
            connection.request(
                "POST", target, data, {"Idempotency-Key": step["replay_key"], "Content-Type": kind}
            )
            status = connection.getresponse().status
    except (OSError, http.client.HTTPException) as error:
        return Undelivered(f"{url.netloc} did not answer ({error}); it may or may not have the message")
    if 200 <= status < 300:
        return None
    if status < 500 and status not in _TRY_AGAIN:
        return Undelivered(f"{url.netloc} rejected the message with HTTP {status}", is_rejection=True)
    return Undelivered(f"{url.netloc} failed with HTTP {status}")


def _call(step: Step, functions: Functions) -> Undelivered | None:
    name = step["call"]
    if name not in functions:
        return Undelivered(f"it waits for a workspace that has the function '{name}'")
    try:
        result = functions[name](**step["args"], replay_key=step["replay_key"])
    except Exception as error:
        return Undelivered(f"the function '{name}' raised {type(error).__name__}: {error}")
    if hasattr(result, "__await__"):
        return Undelivered(f"the function '{name}' is async, and nothing awaited it; give a plain function")
    return None
