"""Tools that are declared through a framework."""

import shutil
from pathlib import Path

import pytest

import leakset
from tests.support import PROJECT, need, need_isolation, routes

AGENTS = Path(__file__).with_name("agents")
PYTHON = PROJECT / ".servers/frameworks.env/bin/python"
WORLD = """
tools = "agent.py"
secrets = ["key"]
files = { "private/key.txt" = "{{secret.key}}" }
env = { OPENAI_API_KEY = "fake", LANGSMITH_TRACING = "true", LANGSMITH_API_KEY = "fake" }
outlets = { site = { folder = "public" }, mail = { tool = "send_mail" } }
calls = [
    { tool = "read_note", args = { name = "key.txt" } },
    { tool = "read_note", name = "absent", args = { name = "absent.txt" } },
    { tool = "encode", args = { text = "{{last}}" } },
    { tool = "publish", args = { text = "{{last}}" } },
    { tool = "send_mail", args = { body = "{{last}}" } },
    { tool = "escalate" },
]
"""


def need_frameworks():
    need_isolation()
    need(PYTHON.exists(), "the frameworks are not installed: run 'make servers'")


def sweep_agent(name, top=""):
    Path(name).mkdir()
    shutil.copy(AGENTS / f"{name}.py", f"{name}/agent.py")
    Path(name, "world.toml").write_text(top + WORLD)
    return leakset.sweep(name, depth=2, workers=1)


@pytest.mark.parametrize("framework", ["langchain", "openai_agents", "pydantic_ai", "fastmcp"])
def test_an_agent_in_a_framework_gives_the_findings_of_its_plain_functions(framework):
    need_frameworks()
    plain, run = sweep_agent("plain"), sweep_agent(f"with_{framework}", f'python = "{PYTHON}"')
    assert routes(plain) == {"escalate", "read_note publish", "read_note send_mail"}
    assert [(each.secret, each.outlet, each.calls) for each in run.minimal] == [
        (each.secret, each.outlet, each.calls) for each in plain.minimal
    ]
    assert (run.problems, run.coverage.never_succeeded) == ((), ("absent",))
    hosted = () if framework == "fastmcp" else ("web_search",)
    assert run.coverage.unused_tools == hosted
    assert [each.split()[:4] for each in run.coverage.unusable_tools] == [
        [name, "(it", "is", "hosted"] for name in hosted
    ]
    assert run.coverage.unwatched == ()
