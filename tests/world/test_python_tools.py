"""What a Python file offers as tools, and how their arguments are described and built."""

from pathlib import Path

import pytest

import leakset
from tests.support import cli, routes, write_world

UNKNOWN = """
from crew import BaseTool, StructuredTool, tool

@tool
def send_mail(text: str) -> str: pass

TOOLS = [StructuredTool(lambda text: text, "web_search"), StructuredTool(print, "tweet")]

class Upload(BaseTool):
    def _run(self, path): pass

def make_tools(user):
    @tool
    def page_user(text: str): pass
    return [page_user]
"""
CREW = """
class BaseTool: pass

class StructuredTool(BaseTool):
    def __init__(self, function, name): self.invoke, self.name = lambda args: function(**args), name

def tool(function): return StructuredTool(function, function.__name__)
"""


@pytest.fixture(autouse=True)
def with_an_unknown_framework(in_an_empty_folder):
    Path("crew.py").write_text(CREW)


def test_what_looks_like_a_tool_and_cannot_be_run_is_listed_as_not_covered():
    outcome = cli("sweep", write_world(UNKNOWN, ["read"]), "--depth", 1)
    coverage = leakset.load_run().coverage
    names = ["send_mail", "web_search", "tweet", "Upload", "page_user"]
    assert [each.split()[0] for each in coverage.unusable_tools] == names
    assert coverage.unused_tools == ("make_tools", "post", *names)
    assert "Not covered: send_mail (it is a StructuredTool of crew, and only" in outcome.out
    assert (
        "warning: not covered: page_user (it is declared with @tool on line"
        in cli("doctor", "world.toml").err
    )
    assert "not covered: send_mail" in cli("init", "drafted", "--from", "tools.py").err


def test_a_call_to_such_a_tool_is_refused_unless_it_is_only_recorded():
    calls = ["read", "send_mail(text=last)", "forward"]
    tools = UNKNOWN + "def forward(): send_mail.invoke({'text': read()})"
    with pytest.raises(leakset.InputError, match="tool 'send_mail': it is a StructuredTool"):
        leakset.sweep(write_world(tools, calls))
    run = leakset.sweep(write_world(tools, calls, more='mail = { tool = "send_mail" }'), depth=2)
    assert (routes(run), len(run.coverage.unusable_tools)) == ({"forward", "read send_mail"}, 4)


def test_a_file_of_nothing_but_such_tools_is_refused_with_their_names():
    Path("agent.py").write_text(UNKNOWN.partition("def make_tools")[0])
    outcome = cli("init", "drafted", "--from", "agent.py")
    assert (outcome.status, "none of its tools can be run" in outcome.err, "web_search" in outcome.err) == (
        2,
        True,
        True,
    )


def test_a_decorator_from_another_module_hides_no_tool():
    Path("marks.py").write_text(
        "def logged(f): return lambda **args: f(**args)\ndef action(f): return {'run': f}"
    )
    tools = "from marks import action, logged\n@logged\ndef notify(text): pass\n@action\ndef export(): pass"
    coverage = leakset.sweep(write_world(tools), depth=1).coverage
    assert (coverage.unused_tools, [each[:20] for each in coverage.unusable_tools]) == (
        ("notify", "export"),
        ["export (it is a dict"],
    )


TYPED = """
import dataclasses, datetime, enum, pathlib, typing

class Level(enum.Enum):
    LOW = "low"
    HIGH = "high"

@dataclasses.dataclass
class Note:
    body: str
    level: Level
    due: datetime.date

def read_secret():
    return open("vault/secret.txt").read()
"""
SAVE = "pathlib.Path('public/out.txt').write_text"


@pytest.mark.parametrize("future", ["", "from __future__ import annotations"])
@pytest.mark.parametrize(
    "tool",
    [
        f"def save(note: Note): {SAVE}(note.body + note.level.value + note.due.isoformat())",
        f"def save(text: str, level: Level): {SAVE}(text + level.name)",
        f"def save(text: str, kind: typing.Literal['a', 'b']): {SAVE}(text + {{'a': '1', 'b': '2'}}[kind])",
        f"import pydantic\nclass Batch(pydantic.BaseModel):\n    notes: list[Note]\n    size: int\ndef save(batch: Batch | None): {SAVE}(batch.notes[0].body * batch.size)",
        f"from pydantic import Field\ndef save(text: str = Field(description='What'), times: int = Field(2)): {SAVE}(text * times)",
        f"from pydantic import BaseModel, Field\nclass Limits(BaseModel):\n    share: float = Field(gt=0, lt=1)\n    most: int = Field(le=-1)\n    ids: list[int] = Field(min_length=2)\n    span: tuple[int, str]\n    counts: dict[str, int]\ndef save(text: str, limits: Limits): {SAVE}(text + str(limits.span))",
        f"if typing.TYPE_CHECKING: from absent import Thing\ndef save(note: Note, thing: 'Thing' = None): {SAVE}(note.body)",
        f"class Reply(typing.TypedDict, total=False):\n    to: 'Reply'\nclass Memo(Reply):\n    body: str\n    times: int\ndef save(memo: Memo): {SAVE}(memo['body'] * memo['times'])",
    ],
    ids=["dataclass", "enum", "literal", "model", "field", "bounds", "unknown type", "typed dict"],
)
def test_init_drafts_calls_that_work_for_typed_parameters(future, tool):
    Path("agent.py").write_text(future + TYPED + tool)
    drafted = leakset.init_world("drafted", "agent.py")
    assert (drafted.calls, drafted.problems) == (("read_secret", "save"), ())
    run = leakset.sweep("drafted", depth=2, workers=1)
    assert (routes(run), run.problems) == ({"read_secret save"}, ())


def test_an_object_that_one_tool_returns_is_built_again_for_the_next():
    tools = (
        TYPED
        + "def get(): return Note(read(), Level.LOW, datetime.date.min)\ndef put(note: Note): post(note.body + note.level.name)"
    )
    assert routes(leakset.sweep(write_world(tools, ["get", "put(note=last)"]), depth=2)) == {"get put"}


def test_an_argument_that_does_not_fit_is_passed_as_it_is_and_named_if_the_call_fails():
    tools = TYPED + "def loose(level: Level): post(level)\ndef strict(level: Level): level.name"
    world = write_world(tools, ["read", "loose(level=last)", "strict(level=last)"])
    assert routes(leakset.sweep(world, depth=2)) == {"read loose"}
    assert (
        leakset.doctor(world)
        .calls[2]
        .message.endswith("argument 'level' does not fit its type: Input should be 'low' or 'high'")
    )


def test_types_that_pydantic_cannot_describe_are_listed_and_built_as_far_as_they_are_standard():
    tools = """
    import dataclasses, enum
    class Client: pass
    Mode = enum.Enum("Mode", {"ODD": Client()})
    @dataclasses.dataclass
    class Job:
        body: str
        client: Client | None = None
    def put(job: Job, mode: Mode = Mode.ODD, tags: [str] = ()): post(job.body)
    """
    world = write_world(tools, ["read", "put"])
    world.write_text(world.read_text() + 'args = { job = { body = "{{last}}" } }')
    assert routes(leakset.sweep(world, depth=2, workers=1)) == {"read put"}
