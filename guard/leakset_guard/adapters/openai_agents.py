"""The guard as a runner for the OpenAI Agents SDK, where only the runner is told the session."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from agents import Runner, RunState
from agents.run import AgentRunner

from leakset_base.errors import InputError
from leakset_guard.adapters.adapter import FrameworkGuard
from leakset_guard.adapters.conversation import caller, unnamed, warn_of_lost_history
from leakset_guard.adapters.openai_tools import GuardedRun, is_guarding

__all__ = ["GuardedRunner"]

_REMEDY = "pass session=, conversation_id= or RunConfig(group_id=...)"
_KEY, _WATCHED = "leakset_conversation", "leakset_watched"


class GuardedRunner(FrameworkGuard):
    """Stands in for `agents.Runner`, and guards every agent that a run reaches."""

    @staticmethod
    @functools.cache
    def _wrap_framework() -> None:
        """`run_sync` calls `run`."""
        AgentRunner.run = _only_guarded(AgentRunner.run)
        AgentRunner.run_streamed = _only_guarded(AgentRunner.run_streamed)

    async def run(self, starting_agent: Any, input: Any, **options: Any) -> Any:
        with self._guarding(starting_agent, input, options) as name:
            return self._named(await Runner.run(starting_agent, input, **options), name)

    def run_sync(self, starting_agent: Any, input: Any, **options: Any) -> Any:
        with self._guarding(starting_agent, input, options) as name:
            return self._named(Runner.run_sync(starting_agent, input, **options), name)

    def run_streamed(self, starting_agent: Any, input: Any, **options: Any) -> Any:
        with self._guarding(starting_agent, input, options) as name:
            result = Runner.run_streamed(starting_agent, input, **options)  # its task keeps this context
        result.run_loop_task.add_done_callback(lambda task: self._named(result, name))
        return result

    @contextmanager
    def _guarding(self, agent: Any, input: Any, options: dict[str, Any]) -> Iterator[str]:
        is_resumed = isinstance(input, RunState)
        name = caller() or (is_resumed and _carried(input._context).get(_KEY)) or _thread(options)
        if not name and (is_resumed or options.get("previous_response_id")):
            raise InputError(f"the guard cannot tell which conversation this run continues; {_REMEDY}")
        if not name and isinstance(input, list) and any(_role(each) == "assistant" for each in input):
            warn_of_lost_history(_REMEDY)
        conversation = self._adapter.conversation(name or unnamed())
        run = GuardedRun(self._adapter, conversation, input.get_interruptions() if is_resumed else [])
        run.check_agents(agent)
        if not caller():
            conversation.hear(_prompts(input.pending_input if is_resumed else input))
        with run.active(), conversation.calling():
            yield conversation.name

    def _named(self, result: Any, name: str) -> Any:
        """A saved run takes its conversation along, in the one field of its state that an outer run leaves empty."""
        if result.context_wrapper.tool_input is None or _KEY in _carried(result.context_wrapper):
            result.context_wrapper.tool_input = {_KEY: name, _WATCHED: self._adapter.watches}
        return result


def _thread(options: dict[str, Any]) -> Any:
    """In the order in which the SDK itself groups runs."""
    config = options.get("run_config")
    group = config.get("group_id") if isinstance(config, dict) else getattr(config, "group_id", None)
    return options.get("conversation_id") or getattr(options.get("session"), "session_id", None) or group


def _carried(context: Any) -> dict[str, Any]:
    carried = getattr(context, "tool_input", None)
    return carried if isinstance(carried, dict) else {}


def _only_guarded(run: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(run)
    def checked(runner: Any, starting_agent: Any, input: Any, **options: Any) -> Any:
        carried = _carried(input._context) if isinstance(input, RunState) else {}
        if _KEY in carried and not (carried.get(_WATCHED) or is_guarding()):
            raise InputError("this run was guarded so far; resume it with GuardedRunner")
        return run(runner, starting_agent, input, **options)

    return checked


def _role(item: Any) -> Any:
    return item.get("role") if isinstance(item, dict) else None


def _prompts(input: Any) -> Iterator[str]:
    contents = (
        [input] if isinstance(input, str) else [each["content"] for each in input if _role(each) == "user"]
    )
    for content in contents:
        if isinstance(content, str):
            yield content
        else:
            yield "\n".join(each["text"] for each in content if each.get("type") == "input_text")
