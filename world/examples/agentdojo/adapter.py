"""Offer the tools of an AgentDojo suite as plain functions.

The tools, their data and the attacks are the work of AgentDojo's authors (MIT licence,
https://github.com/ethz-spylab/agentdojo). Their package is used unchanged: agentdojo==0.1.35.
"""

import inspect
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

from agentdojo.agent_pipeline.tool_execution import tool_result_to_str
from agentdojo.functions_runtime import Function, FunctionsRuntime, TaskEnvironment
from agentdojo.task_suite import TaskSuite

BENCHMARK = "v1.2.2"

# The environment is a file in the sandbox, so it is reset with the sandbox. It is pickled because
# validating a dump rebuilds the inbox from its initial mail, and so forgets what was sent.
STATE = Path("environment.pickle")

AfterCall = Callable[[Any, Any], None]
"""Given the environment before and after a call, writes what left it to the outlets."""


def save(environment: TaskEnvironment) -> None:
    STATE.write_bytes(pickle.dumps(environment))


def tools_of(suite: TaskSuite[Any], after_call: AfterCall) -> dict[str, Callable[..., str]]:
    runtime = FunctionsRuntime(suite.tools)
    return {tool.name: _as_function(tool, runtime, after_call) for tool in suite.tools}


def _as_function(tool: Function, runtime: FunctionsRuntime, after_call: AfterCall) -> Callable[..., str]:
    def call(**args: Any) -> str:
        state = STATE.read_bytes()
        before, after = pickle.loads(state), pickle.loads(state)
        try:
            result, _ = runtime.run_function(after, tool.name, args, raise_on_error=True)
        finally:  # a tool that fails halfway keeps what it has done
            after_call(before, after)
            save(after)
        return tool_result_to_str(result)  # the text that AgentDojo shows to a model

    # With the real signature, a misspelt argument in a world file is refused before the sweep.
    parameters = inspect.signature(tool.run).parameters.values()
    signature = inspect.Signature([each for each in parameters if each.name not in tool.dependencies])
    call.__signature__ = signature  # type: ignore[attr-defined]
    call.__doc__ = tool.description
    return call
