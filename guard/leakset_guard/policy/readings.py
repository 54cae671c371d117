"""What a policy calls the reading of an MCP server's resources and prompts, after the server's name."""

from leakset_guard.policy.signatures import Signature

READ_RESOURCE, GET_PROMPT = "resources/read", "prompts/get"
READINGS: dict[str, Signature] = {
    READ_RESOURCE: ("uri", "arguments", "arguments.*"),
    GET_PROMPT: ("name", "arguments", "arguments.*"),
}


def names_a_reading(pattern: str) -> bool:
    return pattern.rpartition(".")[2] in READINGS
