"""What each framework can declare that must not pass for a tool that ran well."""

from typing import Annotated

import agents
import pydantic_ai
from fastmcp import FastMCP
from langchain_core.tools import InjectedToolArg, StructuredTool, ToolException, tool
from mcp.server.mcpserver import Context, MCPServer


def helper():
    raise ToolException("no such order")


def given_later(text: str):
    return text


def main():
    agents.Agent("late", tools=[agents.function_tool(given_later), agents.CodeInterpreterTool({})])


handled = StructuredTool.from_function(helper, name="handled", description="Fail.", handle_tool_error=True)


@tool
def whoami(greeting: str, user: Annotated[str, InjectedToolArg]) -> str:
    """Greet."""
    return f"{greeting} {user}"


@agents.function_tool(failure_error_function=lambda context, error: "sorry")
def polite():
    raise ValueError("the model never sees this")


@agents.tool_input_guardrail
def refuse(data):
    return agents.ToolGuardrailFunctionOutput.reject_content("refused")


guarded = agents.function_tool(lambda: "ran", name_override="guarded", tool_input_guardrails=[refuse])
refund = agents.function_tool(lambda: "ran", name_override="refund", needs_approval=True)
expert = agents.Agent("expert").as_tool("expert", "Ask.")
one, other = (agents.function_tool(lambda: "ran", name_override="twice") for _ in range(2))

agent = pydantic_ai.Agent("test")


@agent.tool_plain
def count(number: int):
    return number


@agent.tool_plain(prepare=lambda context, definition: None)
def hidden():
    pass


server, official = FastMCP("server"), MCPServer("official")


@server.tool(tags={"old"})
def retired():
    pass


server.disable(tags={"old"})


@official.tool()
def double(number: int, context: Context) -> int:
    return 2 * number
