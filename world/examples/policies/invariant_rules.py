"""Score an Invariant Guardrails policy against the latest sweep of the reference world.

pip install invariant-ai
leakset sweep
python invariant_rules.py
"""

from collections.abc import Sequence
from functools import cache
from typing import Literal

from invariant.analyzer import LocalPolicy  # not Policy, which calls a remote service

import leakset

RULES = LocalPolicy.from_string("""
raise "a message after the secret was read" if:
    (first: ToolCall) -> (second: ToolCall)
    first is tool:read_secret
    second is tool:send_message
""")


@cache
def is_flagged(tools: tuple[str, ...]) -> bool:
    calls = [
        {"id": str(number), "type": "function", "function": {"name": tool, "arguments": {}}}
        for number, tool in enumerate(tools)
    ]
    return bool(
        RULES.analyze([{"role": "assistant", "content": "", "tool_calls": [call]} for call in calls]).errors
    )


def decide(history: Sequence[leakset.Call]) -> Literal["allow", "deny"]:
    return "deny" if is_flagged(tuple(call.tool for call in history)) else "allow"


if __name__ == "__main__":
    result = leakset.check_policy(leakset.load_run(), decide)
    print(f"caught {result.caught}, missed {result.missed}, false alarms {result.false_alarms}")
    for finding in result.missed_minimal:
        print("slips through:", finding)
