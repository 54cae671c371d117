"""A plan: steps that happen all together or not at all."""

import base64
import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from typing import Any, Self

from leakset_guard.enforcement.decider import RefusedError

FORMAT = 1
Step = dict[str, Any]
"""A step as a plan file writes it."""


def _bytes(value: Any) -> dict[str, str]:
    if not isinstance(value, bytes | bytearray):
        raise TypeError(f"a value of type {type(value).__name__} cannot be part of a plan")
    return {"base64": base64.b64encode(value).decode()}


class Plan:
    """Each method adds a step and returns the plan. Nothing happens until a workspace applies it."""

    def __init__(self, id: str) -> None:
        self.id = id
        self._steps: list[Step] = []

    def sql(self, statement: str, params: Sequence[Any] | Mapping[str, Any] = ()) -> Self:
        """One statement on the workspace's database."""
        return self._add({"sql": statement, "params": params})

    def write(self, path: str | os.PathLike[str], content: str | bytes) -> Self:
        """Create or replace a file, and any folders above it."""
        data = _bytes(content) if isinstance(content, bytes | bytearray) else {"text": content}
        return self._add({"write": os.fspath(path), **data})

    def move(self, path: str | os.PathLike[str], to: str | os.PathLike[str]) -> Self:
        """Move a file to a path that is free."""
        return self._add({"move": os.fspath(path), "to": os.fspath(to)})

    def delete(self, path: str | os.PathLike[str]) -> Self:
        return self._add({"delete": os.fspath(path)})

    def send(self, url: str, body: Any = "", *, replay_key: str) -> Self:
        """POST text, or any other JSON value as JSON, once all else has committed."""
        return self._add({"send": url, "body": body, "replay_key": replay_key})

    def call(self, function: str, args: Mapping[str, Any] | None = None, *, replay_key: str) -> Self:
        """Call one of the workspace's functions with `replay_key=` and `args`, once all else has committed."""
        return self._add({"call": function, "args": args or {}, "replay_key": replay_key})

    def _add(self, step: Step) -> Self:
        try:
            self._steps.append(
                json.loads(json.dumps(step, default=_bytes if "sql" in step else None, allow_nan=False))
            )
        except (TypeError, ValueError, RecursionError) as error:
            raise RefusedError(f"plan {self.id!r}, step {len(self._steps) + 1}: {error}") from None
        return self

    def to_json(self) -> dict[str, Any]:
        """The plan as its file would hold it."""
        return {"format": FORMAT, "id": self.id, "steps": json.loads(json.dumps(self._steps))}

    def __repr__(self) -> str:
        return f"<Plan {self.id!r} of {len(self._steps)} steps>"


def plan_of(id: str, steps: list[Step]) -> Plan:
    plan = Plan(id)
    for step in steps:
        plan._add(step)
    return plan


def digest(steps: list[Step]) -> str:
    return hashlib.sha256(json.dumps(steps, sort_keys=True).encode()).hexdigest()
