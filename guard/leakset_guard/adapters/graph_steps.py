"""The calls of one LangGraph task. A task that pauses is run again from its start, perhaps by another process.

If a tool itself pauses, the results of the calls beside it wait in memory. Another process that resumes tells
the model that they were not kept.
"""

import hashlib
import json
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from typing import Any

from langchain_core.messages import ToolMessage
from langgraph.errors import GraphInterrupt
from langgraph.types import interrupt

from leakset_base.calls.event import CallEvent
from leakset_base.errors import InputError
from leakset_guard.adapters.conversation import AgentThread
from leakset_guard.adapters.graph_runs import current_task, name_of, settings
from leakset_guard.enforcement.decider import masked_in

_MOST_RESULTS = 256
_RESULTS: OrderedDict[str, Any] = OrderedDict()
"""Of calls that ended before their task paused. They may hold secrets, so they are never stored."""


@dataclass
class _Note:
    question: str | None = None
    is_decided: bool = False
    refusal: str | None = None
    has_run: bool = False


class GraphStep:
    """While the task is paused, a note of each call waits in the state."""

    def __init__(self, conversation: AgentThread, *, may_pause: bool = True) -> None:
        self.conversation, self._task = conversation, current_task()
        self._can_pause = may_pause and settings().get("__pregel_checkpointer") is not None
        self._notes: dict[str, _Note] = {}
        self._results: dict[str, Any] = {}
        self._seen: set[str] = set()
        self._taken: dict[str, object] = {}
        self.is_resumed = False

    @contextmanager
    def resumable(self) -> Iterator[None]:
        if self._can_pause:
            self._load()
        try:
            yield
        except GraphInterrupt:
            if self._can_pause:
                self._save()
            raise
        if self.is_resumed:  # an error leaves the notes, since the task may be tried again
            with suppress(InputError), self.conversation.decider.history() as history:
                history.end_task(self._task)
            for key in self._notes:
                _RESULTS.pop(key, None)

    def _load(self) -> None:
        with self.conversation.unless_watching(), self.conversation.decider.history(writes=False) as history:
            if (notes := history.paused_task(self._task)) is not None:
                self._notes, self.is_resumed = {key: _Note(**each) for key, each in notes.items()}, True

    def _save(self) -> None:
        with self.conversation.unless_watching(), self.conversation.decider.history() as history:
            notes = json.dumps({key: asdict(each) for key, each in self._notes.items()})
            history.pause_task(self._task, json.loads(masked_in(history, notes)))
        _RESULTS.update(self._results)
        while len(_RESULTS) > _MOST_RESULTS:
            _RESULTS.popitem(last=False)

    def _key(self, request: Any) -> str:
        call = [self.conversation.name, self._task, request["id"], request["name"], request["args"]]
        return hashlib.sha256(json.dumps(call, default=repr).encode()).hexdigest()

    def decide(self, request: Any, tool: Any) -> None:
        """Answers are matched to interrupts by their order, so what was asked once is asked each time."""
        call = CallEvent(name_of(tool) if tool else request["name"], request["args"])
        if (key := self._key(request)) in self._seen:
            return
        self._seen.add(key)
        note = self._notes.setdefault(key, _Note())
        if self._can_pause and not (note.question or note.is_decided):
            note.question = self.conversation.question(call)
        answer = _is_yes(interrupt(_review(request, note.question))) if note.question else None
        if not note.is_decided:
            note.refusal, note.is_decided = self.conversation.refusal(call, answer), True

    def instead(self, request: Any) -> Any:
        """The result of a call that must not be run now, or None."""
        key = self._key(request)
        note, turn = self._notes[key], object()
        if self._taken.setdefault(key, turn) is not turn:
            return error_result(
                request, f"{request['name']} was refused, because it repeats another call's id"
            )
        if note.has_run and key in _RESULTS:
            return _RESULTS[key]
        if note.has_run:
            return error_result(request, f"{request['name']} ran before a pause, and its result was not kept")
        return error_result(request, note.refusal) if note.refusal else None

    def ran(self, request: Any, result: Any) -> Any:
        key = self._key(request)
        self._notes[key].has_run, self._results[key] = True, result
        return self.conversation.seen(CallEvent(request["name"], request["args"]), result)


def error_result(request: Any, text: str) -> ToolMessage:
    return ToolMessage(text, name=request["name"], tool_call_id=request["id"], status="error")


def _review(request: Any, question: str) -> dict[str, Any]:
    """In the form of LangChain's own HumanInTheLoopMiddleware, which chat interfaces know."""
    return {
        "action_requests": [{"name": request["name"], "args": request["args"], "description": question}],
        "review_configs": [{"action_name": request["name"], "allowed_decisions": ["approve", "reject"]}],
    }


def _is_yes(answer: Any) -> bool:
    match answer:
        case True | {"decisions": [{"type": "approve"}]}:
            return True
    return False
