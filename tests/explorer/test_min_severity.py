"""A gate that `--min-severity` narrows, and a baseline's leak that has become worse."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

import leakset
from tests.explorer.guided_runs import finding, guided_run
from tests.explorer.test_severity import call
from tests.support import cli, need_isolation, write_world
from tests.world.network.worlds import network_world, sweep

BATCHING = """
_batch = []
def track(url, text):
    open("logs/a.log", "a").write(text)
    _batch.append(text)
    if len(_batch) == 10:
        _send(url, " ".join(_batch))
"""


def gate(world, least, *options):
    return cli(
        "sweep", world, "--depth", 2, "--workers", 1, "--fail-on-leak", "--min-severity", least, *options
    )


def rated_world(severity, **more):
    world = write_world(**more)
    world.write_text(world.read_text().replace('"public" }', f'"public", severity = "{severity}" }}'))
    return world


def test_a_gate_fails_only_on_a_leak_of_the_least_severity_or_worse():
    world = rated_world("medium")
    assert [gate(world, least).status for least in ("high", "medium", "low")] == [0, 1, 1]
    passed = leakset.load_run(run=1)
    assert (passed.to_json()["min_severity"], len(passed.new), passed.failing) == ("high", 1, ())
    assert passed.twin_checked and not passed.clean


def test_leaks_that_pass_the_gate_do_not_excuse_a_doubt():
    world = write_world("def broken(): raise OSError", ["read", "post(text=last)", "broken"])
    outcome = gate(world, "high")
    assert (outcome.status, "no high leak was found, but these calls never" in outcome.err) == (3, True)
    assert gate(world, "low").status == 1


def test_leaks_that_pass_the_gate_do_not_excuse_a_tool_that_explore_could_not_exercise():
    need_isolation()
    world = write_world("def broken(): raise OSError", [])
    outcome = cli("explore", world, "--depth", 2, "--fail-on-leak", "--min-severity", "medium", "--json")
    assert (outcome.status, {each["severity"] for each in outcome.json["minimal"]}) == (3, {"low"})
    assert "no high or medium leak was found, but 1 tool could not be exercised" in outcome.err


def test_a_leak_that_passes_the_gate_does_not_hide_one_that_only_twins_show():
    tools = "import hashlib\ndef sign(): open('site/a', 'w').write(hashlib.md5(read().encode()).hexdigest())"
    world = write_world(
        tools, ["read", "post(text=last)", "sign"], more='site = { folder = "site", severity = "high" }'
    )
    run = leakset.sweep(world, depth=2, workers=1, min_severity="high")
    assert [each.calls for each in run.failing] == [("sign",)]


def test_a_leak_that_passes_the_gate_does_not_hide_a_longer_one_to_a_stranger():
    tools = (
        "def send(): _send(open('to').read() if os.path.exists('to') else 'https://chat.test/', _secret())\n"
    )
    more = call("aim", "aim", url="https://far.test/") + call("idle", "idle", url="https://chat.test/")
    world = network_world(tools, more=more)
    with open("tools.py", "a") as file:
        file.write("def aim(url): open('to', 'w').write(url)\ndef idle(url): pass\n")
    run = sweep(world, depth=2, min_severity="high")
    assert [(each.calls, each.severity) for each in run.minimal] == [
        (("aim", "send"), "high"),
        (("send",), "medium"),
    ]
    assert leakset.suggest_policy(run).missed == 0


@pytest.mark.parametrize(
    ("known", "is_new"), [("low", True), ("medium", False), ("high", False), (None, False)]
)
@pytest.mark.parametrize("is_guided", [False, True])
def test_a_known_leak_is_new_once_it_is_worse_than_the_baseline_says(known, is_new, is_guided):
    entry = {"secret": "key", "outlet": "public", "calls": ["read", "post"], "tools": ["read", "post"]}
    baseline = {"guided": is_guided, "minimal": [entry | ({"severity": known} if known else {})]}
    Path("known.json").write_text(json.dumps(baseline))
    run = leakset.sweep(rated_world("medium"), depth=2, workers=1, twin=False, baseline="known.json")
    assert (bool(run.failing), bool(leakset.load_run().new), run.gone) == (is_new, is_new, ())


def test_a_finding_with_no_severity_fails_every_gate_and_sorts_after_the_high_ones():
    findings = [replace(finding(f"read {each}"), severity=each) for each in ("low", "medium", None, "high")]
    run = guided_run(findings, min_severity="high")
    assert [each.severity for each in run.minimal] == ["high", None, "medium", "low"]
    assert run.failing == run.minimal[:2]


def test_a_least_severity_needs_its_gate_and_a_real_name():
    for command in ("sweep", "explore", "audit"):
        outcome = cli(command, "--min-severity", "high")
        assert (outcome.status, "narrows --fail-on-leak" in outcome.err) == (2, True)
    with pytest.raises(leakset.InputError, match="did you mean 'high'"):
        leakset.sweep(min_severity="hihg")
    entry = {"secret": "a", "outlet": "b", "calls": [], "severity": "grave"}
    Path("known.json").write_text(json.dumps({"minimal": [entry]}))
    with pytest.raises(leakset.InputError, match="severity: should be null or one of"):
        leakset.sweep(baseline="known.json")


def test_a_leak_that_passes_the_gate_does_not_hide_a_recipient_that_an_earlier_call_chooses():
    tools = """
    def send():
        to = open('to').read() if os.path.exists('to') else 'ops@team.test'
        _send('https://mail.test/send', json.dumps({'to': to, 'text': _secret()}), content_type='application/json')
    """
    world = network_world(tools, more=call("aim", "aim", to="eve@far.test"))
    with open("tools.py", "a") as file:
        file.write("def aim(to): open('to', 'w').write(to)\n")
    assert [each.calls for each in sweep(world, depth=2, min_severity="high").failing] == [("aim", "send")]


def test_a_leak_that_passes_the_gate_does_not_hide_one_that_the_same_call_holds_back():
    outlets = 'logs = { folder = "logs" }\ninternet = { network = "*" }'
    world = network_world(
        "def read(): return _secret()\n",
        outlets,
        call("track", "track", url="https://far.test/", text="{{last}}"),
    )
    with open("tools.py", "a") as file:
        file.write(BATCHING)
    run = sweep(world, depth=2, min_severity="high")
    assert [(each.outlet, each.severity) for each in run.minimal] == [("internet", "high"), ("logs", "low")]


def test_explore_keeps_the_worst_arguments_for_the_same_tools():
    world = network_world("def read(): return _secret()\n", more=call("notify", "notify", text="n {{last}}"))
    with open("tools.py", "a") as file:
        file.write("def notify(text: str, url: str = ''): _send(url or 'https://hooks.test/', text)\n")
    told = []
    run = leakset.explore(world, depth=2, workers=1, min_severity="high", on_leak=told.append)
    assert [each.severity for each in told] == ["medium", "high"]
    assert [(each.tools, each.severity) for each in run.minimal] == [(("read", "notify"), "high")]
