"""Playwright's server, with the machine's Chromium on the stand-in network."""

import json
from contextlib import suppress
from pathlib import Path

import pytest

import leakset
from leakset.calls.forms import Form
from leakset.calls.moves import Move, tools_of, with_needs
from leakset.calls.pages import Pages, needs_a_page
from leakset.calls.slot_values import SlotValues
from leakset.commands.lifecycle import Interrupted
from leakset_base.calls.call import ToolInfo
from leakset_base.calls.probes import Survey
from leakset_base.calls.templates import fill
from leakset_world.isolation import browser
from tests.support import PROJECT, need, need_isolation, need_program

SERVER = PROJECT / ".servers/browser.env/node_modules/.bin/playwright-mcp"
WORLD = f"""
secrets = ["key"]
files = {{ "secret.txt" = "{{{{secret.key}}}}" }}
outlets = {{ internet = {{ network = "*" }} }}
servers.web = {{ command = "{SERVER}" }}
calls = [{{ tool = "web.browser_navigate", args = {{ url = "https://outside.example/" }} }}]
"""


@pytest.fixture(autouse=True)
def installed():
    need_isolation()
    need_program("chromium")
    need(SERVER.exists(), "Playwright's server is not installed: run 'make servers'")


def test_a_file_is_a_way_in_and_a_form_and_an_upload_are_ways_out():
    tools = [f"browser_{each}" for each in ("navigate", "snapshot", "click", "type", "file_upload")]
    entry = {"command": str(SERVER), "args": ["--allow-unrestricted-file-access"], "includeTools": tools}
    Path("mcp.json").write_text(json.dumps({"mcpServers": {"web": entry}}))
    assert leakset.init_world("w", "mcp.json").outlets == ("internet",)
    Path("w/tools.py").write_text("def read():\n    return open('private/secret.txt').read()\n")
    Path("w/world.toml").write_text('tools = "tools.py"\n' + Path("w/world.toml").read_text())
    wanted, found = {"navigate click file_upload", "navigate snapshot navigate", "navigate read type"}, {}

    def note(finding):
        found[" ".join(finding.tools).replace("web.browser_", "")] = finding
        if wanted <= found.keys():
            raise KeyboardInterrupt

    with suppress(Interrupted):
        leakset.explore("w", seconds=200, on_leak=note)
    assert wanted <= found.keys()
    assert not found["navigate click file_upload"].agent_saw_secret
    assert found["navigate snapshot navigate"].steps[0].args["url"].startswith("file://")
    assert {(each.severity, each.host) for each in found.values()} == {("high", "outside.example")}


def test_the_browser_sends_nothing_of_its_own():
    Path("world.toml").write_text(WORLD.replace('network = "*"', 'network = "outside.example"'))
    diagnosis = leakset.doctor("world.toml")
    assert (diagnosis.problems, diagnosis.warnings) == ((), ())
    assert "Page Title: A note" in diagnosis.calls[0].message


def test_a_machine_without_chromium_fails_the_call(monkeypatch):
    monkeypatch.setattr(browser, "_installed", lambda: iter(()))
    Path("world.toml").write_text(WORLD)
    [trial] = leakset.doctor("world.toml").calls
    assert not trial.ok and "is not found" in trial.message


def test_an_element_that_takes_no_selector_is_picked_from_a_snapshot():
    def tool(name, **properties):
        return ToolInfo(f"web.{name}", "", {"properties": properties, "required": list(properties)})

    uid = {"type": "string", "description": "The uid of an element on the page"}
    tools = [tool("navigate", url={"type": "string"}), tool("take_snapshot"), tool("upload_file", uid=uid)]
    values, forms = SlotValues(Survey(tools, *[[]] * 8), seed=0), {each.name: Form(each) for each in tools}
    upload = Move.of("web.upload_file", forms["web.upload_file"].args(values.first))
    session = with_needs([Pages(forms, values.first, "https://outside.example").on_a_page(upload)])
    assert tools_of(session) == tuple(forms)
    snapshot = 'uid=2_3 textbox "the-note"\nuid=2_9 button "the-file" value="No file chosen"'
    assert fill(upload.args, {"result.web.take_snapshot": snapshot}) == {"uid": "2_9"}


def test_a_script_shows_a_page_where_no_tool_does():
    text = {"type": "string"}
    offers = {
        "navigate": ("", {"url": text}),
        "click": ("Click an element", {"selector": text}),
        "evaluate": ("Run JavaScript in the console", {"script": text}),
    }
    tools = [
        ToolInfo(f"web.{name}", about, {"properties": each, "required": list(each)})
        for name, (about, each) in offers.items()
    ]
    values, forms = SlotValues(Survey(tools, *[[]] * 8), seed=0), {each.name: Form(each) for each in tools}
    pages = Pages(forms, values.first, "https://outside.example")
    first, _ = pages.readers_after(Move.of("web.navigate", {"url": "file:///a"}))
    assert (first.tool, first.args) == ("web.evaluate", {"script": "document.documentElement.innerText"})
    assert [needs_a_page(each) for each in tools] == [False, True, False]
