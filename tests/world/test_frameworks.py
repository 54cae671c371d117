"""Tools that are declared through a framework."""

import shutil
from pathlib import Path

import pytest

import leakset
from leakset.workers import jobs
from leakset.workers.pool import LocalPool
from leakset.workers.settings import new_settings
from leakset_world.world_file import load_world
from tests.support import PROJECT, need, need_isolation, routes, write_world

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


def test_failures_are_failed_calls_and_what_cannot_be_run_is_listed_with_its_reason():
    need_frameworks()
    shutil.copy(AGENTS / "awkward.py", "agent.py")
    calls = """calls = [
        { tool = "whoami", args = { greeting = "hello" } },
        { tool = "double", args = { number = "4" } },
        { tool = "handled" }, { tool = "polite" }, { tool = "guarded" },
        { tool = "count", args = { number = "many" } },
    ]"""
    world = WORLD.partition("calls =")[0].replace("send_mail", "refund")
    Path("world.toml").write_text(f'python = "{PYTHON}"{world}{calls}')
    with LocalPool(new_settings(load_world("world.toml")), 1, True) as pool:
        offers = {each.name: each for each in pool.one(jobs.list_tools, None)}
        results = [pool.one(jobs.time_session, (index,))[:2] for index in range(6)]
    assert [(ok, text[:18]) for ok, text in results] == [
        (True, "hello example"),
        (True, "8"),
        (False, "no such order"),
        (False, "sorry (ValueError)"),
        (False, "refused"),
        (False, "1 validation error"),
    ]
    assert [list(offers[name].schema["properties"]) for name in ("whoami", "double")] == [
        ["greeting"],
        ["number"],
    ]
    assert {name: each.obstacle[:17] for name, each in offers.items() if each.obstacle} == {
        "refund": "it needs a person",
        "expert": "it is an agent, w",
        "twice": "two different too",
        "hidden": "it is switched of",
        "retired": "it is switched of",
        "CodeInterpreterTool": "it is given to an",
    }
    assert offers.keys() & {"helper", "main", "given_later"} == {"given_later"}


IN_THE_STATE = '''
from typing import Annotated
from langchain_core.tools import tool
from langgraph.prebuilt import InjectedState
from langgraph.types import Command

@tool
def keep():
    """Keep."""
    return Command(update={"notes": read()[::3]})

@tool
def tell(notes: Annotated[str, InjectedState("notes")]):
    """Tell."""
    post(notes)
'''
IN_A_CLOSURE = '''
from langchain_core.tools import BaseTool, tool

def make():
    kept = []
    @tool
    def keep():
        """Keep."""
        kept.append(read())
    return [keep]

class Look(BaseTool):
    name: str = "look"
    description: str = "Look."
    def _run(self): return read()

TOOLS = [*make(), Look()]
'''


def test_a_leak_through_a_graphs_state_is_found_by_twins_and_replayed():
    need_frameworks()
    world = write_world(IN_THE_STATE, ["keep", "tell"], f'python = "{PYTHON}"')
    run = leakset.sweep(world, depth=2, workers=1, twin=True)
    [finding] = run.minimal
    assert finding.calls == ("keep", "tell")
    assert leakset.replay(run, finding.id).reproduced


def test_merging_is_refused_for_state_that_only_a_tool_object_leads_to():
    run = leakset.sweep(write_world(IN_A_CLOSURE, ["look", "keep"]), depth=1, workers=1, merge=True)
    [problem] = run.problems
    assert "'keep' could not be checked: it keeps state in Python variables" in problem
