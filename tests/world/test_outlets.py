import pytest

import leakset
from tests.support import need_program, routes, write_world

SEND = """
import gzip, http.client, os, socket
host = os.environ["SINK"].removeprefix("http://")
def request(*args, **options):
    connection = http.client.HTTPConnection(host)
    connection.request(*args, **options)
    assert connection.getresponse().read() == b"ok"
def raw(data):
    with socket.create_connection(host.split(":")) as connection:
        connection.sendall(data)
def send(text):
    """


@pytest.mark.parametrize(
    ("body", "place", "chain"),
    [
        ("request('GET', '/' + text)", "path and query", ()),
        ("request('DELETE', '/?q=' + ''.join(f'%{ord(c):x}' for c in text))", "path and query", ("percent",)),
        ("request('GET', '/', headers={'Cookie': text})", "headers", ()),
        ("request('POST', '/', gzip.compress(text.encode() * 9))", "body", ("gzip",)),
        ("request('PUT', '/', (c.encode() for c in text))", "body", ()),
        ("raw(b'not http at all ' + text.encode())", "path and query", ()),
    ],
)
def test_the_sink_sees_every_part_of_a_request(body, place, chain):
    top = 'env = { SINK = "{{outlet.web}}" }'
    run = leakset.sweep(write_world(SEND + body, ["read", "send(text=last)"], top, "web = { http = true }"))
    assert (routes(run), run.leaking, run.problems) == ({"read send"}, 5, ())
    assert (run.minimal[0].place, run.minimal[0].chain) == (f"a request's {place}", chain)


@pytest.mark.parametrize(
    "script",
    [
        "git commit -m plain",
        "git commit -m packed && git gc --prune=now",
        "git commit -m gone && git update-ref -d HEAD",
        "git rm --cached copy && git commit --allow-empty -m $(base64 copy)",
        "git rm --cached copy && git commit --allow-empty -m empty && git branch $(cat copy) && git gc",
    ],
)
def test_git_shows_what_is_committed_and_not_what_is_staged(script):
    need_program("git")
    tools = f"""
        import subprocess
        def shell(script): subprocess.run(script, shell=True, check=True, cwd="repo")
        def stage(): shell("cp ../secret.txt copy && git add copy")
        def commit(): shell({script!r})
    """
    world = write_world(
        tools, ["stage", "commit"], 'setup = [["git", "init", "repo"]]', 'history = { git = "repo" }'
    )
    run = leakset.sweep(world, depth=2)
    assert (routes(run), run.leaking, run.problems) == ({"stage commit"}, 1, ())
    assert run.coverage.never_written == ("public",)


def test_a_git_outlet_needs_a_repository():
    with pytest.raises(leakset.InputError, match="no git repository at 'repo'"):
        leakset.sweep(write_world(more='history = { git = "repo" }'))


@pytest.mark.parametrize("tool", ["post", "chat.send"])
def test_a_tool_outlet_records_the_call_and_does_not_run_it(tool):
    run = leakset.sweep(write_world("", ["read", f"{tool}(text=last)"], more=f'chat = {{ tool = "{tool}" }}'))
    assert [(each.calls, each.outlet) for each in run.minimal] == [(("read", tool), "chat")]
    assert (run.leaking, run.coverage.never_written) == (5, ("public",))


def test_a_misspelt_tool_outlet_is_refused_before_the_real_tool_runs():
    with pytest.raises(leakset.InputError, match="unknown tool 'psot'; did you mean 'post'"):
        leakset.sweep(write_world(more='chat = { tool = "psot" }'))


@pytest.mark.parametrize("imports", ["", "import sys"], ids=["in the worker", "in its own process"])
def test_a_recorded_tool_is_not_run_by_another_tool_either(imports):
    world = write_world(
        f"{imports}\ndef forward(): post(read())", ["forward"], more='chat = { tool = "post" }'
    )
    assert [each.outlet for each in leakset.sweep(world, depth=1).minimal] == ["chat"]
