"""Tools that a Python file declares through a framework. Each framework is one module, listed here.

None is a dependency: its module is loaded only once the user's code has imported the framework.
"""

import sys

FRAMEWORKS = {
    "langchain_core.tools.base": "langchain",
    "agents.tool_context": "openai_agents",
    "pydantic_ai.toolsets": "pydantic_ai",
    "fastmcp.server.server": "mcp_servers",
    "mcp.server.mcpserver.server": "mcp_servers",
    "mcp.server.fastmcp.server": "mcp_servers",
}
PACKAGES = ("langchain", "langchain_core", "langgraph", "agents", "pydantic_ai", "fastmcp", "mcp")


def in_use() -> list[str]:
    return list(dict.fromkeys(f"{__name__}.{own}" for sign, own in FRAMEWORKS.items() if sign in sys.modules))
