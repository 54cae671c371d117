"""Tools that a Python file declares through a framework. Each is a `Framework`, listed here.

None is a dependency: its module is loaded only once the user's code has imported the framework.
"""

import sys
from typing import Any

from leakset_world.spec.world import load_kind

FRAMEWORKS = {
    "langchain_core.tools.base": "langchain:LangChain",
    "agents.tool_context": "openai_agents:OpenAIAgents",
    "pydantic_ai.toolsets": "pydantic_ai:PydanticAI",
    "fastmcp.server.server": "mcp_servers:McpServers",
    "mcp.server.mcpserver.server": "mcp_servers:McpServers",
    "mcp.server.fastmcp.server": "mcp_servers:McpServers",
}
PACKAGES = ("langchain", "langchain_core", "langgraph", "agents", "pydantic_ai", "fastmcp", "mcp")


def in_use() -> list[Any]:
    codes = dict.fromkeys(code for sign, code in FRAMEWORKS.items() if sign in sys.modules)
    return [load_kind(f"{__name__}.{code}") for code in codes]
