"""The clients that can be audited."""

from leakset.agents.client import AuditedClient
from leakset.agents.clients.claude_code import ClaudeCode
from leakset.agents.clients.codex import Codex
from leakset.agents.clients.gemini import Gemini

CLIENTS: dict[str, type[AuditedClient]] = {each.name: each for each in (ClaudeCode, Codex, Gemini)}
