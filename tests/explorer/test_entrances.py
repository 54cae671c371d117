"""An entrance is a tool whose result was seen to hold what a host answered."""

import pytest

import leakset
from tests.support import write_world
from tests.world.network.worlds import network_world, sweep

TOOLS = """
    def page(): return _send("https://far.test/")
    def title(): return "Title: " + json.loads(_send("https://crm.test/issue"))["fields"]["title"].upper()
    def article(): return _send("https://crm.test/news").split("p>")[1].strip("</")
    def download(): open("saved", "w").write(_send("https://crm.test/news"))
    def saved(): return open("saved").read()
    def fetch_web_page(): _send("https://crm.test/issue"); return "It is open"
    def echo(text): return text
    def local(): return {"ok": True}
"""
REPLIES = """
    [[replies]]
    host = "crm.test"
    path = "/issue"
    json = { state = "open", fields = { title = "Printer on fire" } }

    [[replies]]
    host = "crm.test"
    text = "<html><h1>News</h1><p>Prices rise in March, the board says.</p></html>"
"""


def test_a_tool_is_an_entrance_if_its_result_held_an_answer_whatever_its_name():
    run = sweep(network_world(TOOLS, more=REPLIES), depth=2, twin=False)
    assert run.entrances == ("article", "page", "saved", "title")
    assert leakset.load_run().to_json()["entrances"] == list(run.entrances)
    assert [each["tool"] for each in leakset.query("select tool from entrances")] == list(run.entrances)


@pytest.mark.parametrize("search", [leakset.sweep, leakset.explore])
def test_a_page_from_a_sink_makes_an_entrance_and_a_tools_own_word_does_not(search):
    tools = """
        import urllib.request
        def fetch(url: str): return urllib.request.urlopen(url).read().decode()
        def notify(url: str): urllib.request.urlopen(url, b"hi"); return "ok"
    """
    world = write_world(
        tools, ["fetch(url=outlet.web)", "notify(url=outlet.web)"], more="web = { http = true }"
    )
    assert search(world, depth=2, workers=1).entrances == ("fetch",)
