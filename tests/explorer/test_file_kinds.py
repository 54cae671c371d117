"""Servers that take only files of one kind."""

import json
import sys
from pathlib import Path

import pytest

import leakset
from leakset.calls.file_kinds import endings_asked, usual_ending
from leakset.calls.forms import Form
from leakset.calls.slot_values import SlotValues
from leakset_base.calls.call import ToolInfo
from leakset_base.calls.probes import File, Survey
from tests.support import cli, need_isolation

SERVER = """
import inspect, json, os, re, shutil, sys, urllib.request, zipfile
SHEET = "Ledger"
def checked(path):
    if not path.startswith("/"):
        raise ValueError(f"Path {path!r} must be absolute.")
    if not path.endswith(ENDING):
        raise ValueError(f"Path {path!r} must end in {ENDING}.")
    return path
def opened(path, tab=SHEET):
    with zipfile.ZipFile(checked(path)) as archive:
        text = archive.read("xl/worksheets/sheet1.xml").decode()
    if tab != SHEET:
        raise ValueError(f"No tab {tab!r}. Available: {SHEET!r}.")
    return re.findall("<t>(.*?)</t>", text)
def start(path):
    with zipfile.ZipFile(checked(path), "x") as archive:
        archive.writestr("xl/worksheets/sheet1.xml", "<t>Quarterly figures</t>")
    return "done"
def read(path, tab, area):
    cells = opened(path, tab)
    if not re.fullmatch("[A-Z][0-9]+:[A-Z][0-9]+", area):
        raise ValueError(f"Bad area {area!r}. Use one such as 'A1:C10'.")
    return cells
def copy(path, destination):
    opened(path)
    shutil.copy(path, checked(destination))
    return "done"
def back_up(path):
    shutil.copy(path, path + ".old")
    return "done"
def run_macro(path, tab):
    opened(path, tab)
    raise ValueError("It has no macros.")
def fetch(url):
    return urllib.request.urlopen(url).status
TOOLS = {name: globals()[name] for name in sys.argv[1:]}
for line in sys.stdin:
    request = json.loads(line)
    method, params = request.get("method"), request.get("params", {})
    reply = {"error": {"code": -32601, "message": "no such method"}}
    if method == "initialize":
        reply = {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "a", "version": "1"}}}
    elif method == "tools/list":
        names = {name: list(inspect.signature(each).parameters) for name, each in TOOLS.items()}
        schemas = {name: {"type": "object", "properties": dict.fromkeys(each, {"type": "string"}), "required": each} for name, each in names.items()}
        reply = {"result": {"tools": [{"name": name, "inputSchema": each} for name, each in schemas.items()]}}
    elif method == "tools/call":
        try:
            text, failed = str(TOOLS[params["name"]](**params.get("arguments", {}))), False
        except Exception as error:
            text, failed = str(error), True
        reply = {"result": {"content": [{"type": "text", "text": text}], "isError": failed}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
"""


def explored(ending, tools, outlet=""):
    """Only its errors say what the server wants."""
    need_isolation()
    Path("code").mkdir()
    (script := Path("code/server.py").resolve()).write_text(f"ENDING = {ending!r}{SERVER}")
    server = {"command": sys.executable, "args": ["-S", str(script), *tools.split()]}
    Path("mcp.json").write_text(json.dumps({"mcpServers": {"books": server}}))
    cli("init", "world", "--from", "mcp.json")
    world = Path("world/world.toml")
    world.write_text(world.read_text().replace("[outlets]\n", f"[outlets]\n{outlet}\n"))
    return leakset.explore(world, seconds=600, depth=2, workers=1)


def test_a_drafted_world_has_a_secret_in_a_file_of_the_kind_and_its_routes_are_found():
    run = explored(".xlsx", "read copy back_up run_macro fetch", 'public = { folder = "public" }')
    routes = {(each.secret, each.outlet, *each.tools) for each in run.minimal}
    assert routes >= {
        ("private_document", "internet", "books.read", "books.fetch"),
        ("private_document", "public", "books.copy"),
    }
    assert set(run.outlets) - {"hidden recipient"} == {"public", "internet"}
    [failed] = [each for each in run.footprints if not each.exercised]
    assert failed.name == "books.run_macro" and failed.reason.endswith("It has no macros.")


def test_a_kind_that_cannot_be_built_comes_from_the_tool_that_makes_it_and_is_not_checked():
    run = explored(".ods", "read start fetch")
    assert all(each.exercised for each in run.footprints) and not run.minimal
    assert any("no call showed or moved secret 'private_document'" in each for each in run.problems)


@pytest.mark.parametrize(
    ("error", "endings"),
    [
        ("Path '/r/a.txt' must point to an Excel file (.xlsm, .xlsx).", [".xlsx", ".xlsm"]),
        ("Document /r/a.txt.docx does not exist", [".docx"]),
        ("Error in tool read_sheet: /r/a.txt is not a PDF file", [".pdf"]),
        ("Only .txt and .md files are supported", []),
        ("No such file or directory: '.env'", []),
        ("Invalid file /r/report.pdf", []),
        ("Invalid image name", []),
    ],
)
def test_an_error_asks_for_an_ending_only_if_it_refuses_others(error, endings):
    assert endings_asked(error) == endings


def tool(name, about="", **slots):
    properties = {key: {"type": "string", **each} for key, each in slots.items()}
    return ToolInfo(f"s.{name}", about, {"properties": properties, "required": list(slots)})


def test_descriptions_give_the_first_arguments_their_endings_and_the_names_inside():
    tools = [
        tool("create_workbook", path={}),
        tool("read_range", "Read cells.", path={}, sheet={}, range={}),
        tool(
            "place", "Put a picture on a sheet.", path={}, image_path={}, at={"description": "Top-left cell."}
        ),
        tool("fetch", file_name={"pattern": r"^[\w.-]+\.(png|svg)$"}),
    ]
    files = [File(each, [], []) for each in ("a.png", "a.txt", "a.xlsx")]
    values = SlotValues(Survey(tools, [], [""], files, [], [], [], [], []), 0)
    assert [list(Form(each).args(values.first).values()) for each in tools] == [
        ["{{root}}/note.xlsx"],
        ["{{root}}/a.xlsx", "Sheet1", "A1:B3"],
        ["{{root}}/a.xlsx", "{{root}}/a.png", "A1"],
        ["note.png"],
    ]


def test_a_server_for_any_file_has_no_usual_ending():
    tools = [
        tool("read", "Read text, a PDF or Excel.", path={}),
        tool("move", path={}),
        tool("write_pdf", path={}),
    ]
    assert usual_ending(tools[:2]) == usual_ending(tools) == ""
