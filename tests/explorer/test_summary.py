"""The first screen: the worst route, what could set it off, and what to type next. And the same in each report."""

import csv
import io
import json
import random
import re
import shlex
from dataclasses import replace
from pathlib import Path

import pytest

import leakset
from leakset.analysis.groups import grouped, split_detours
from leakset.records.method import Guided
from tests.explorer.guided_runs import finding, guided_run
from tests.support import cli, write_world

SERVERS = ["postgres", "sentry", "atlassian", "playwright", "desktop-commander", "linear"]
TOOLS = [f"{SERVERS[n % 6]}.{SERVERS[n % 6][:4]}_do_a_usual_thing_{n}" for n in range(140)]
DECLARED = tuple(each for each in TOOLS if each.startswith("linear."))
WORST = ["desktop-commander.start_process"]


def rated(tools, severity, **more):
    return replace(finding(tools, **more), severity=severity, why=f"It is {severity}.")


def teams_run(**more):
    """Six servers, 600 routes, and a gap of every kind."""
    pick, findings = random.Random(0), {}
    outlets = {"high": ["internet"], "medium": ["sentry", "atlassian", "linear"], "low": ["outbox", "log"]}
    while len(findings) < 600:
        severity, tools = pick.choice(list(outlets)), pick.sample(TOOLS[15:], pick.choice([2, 2, 2, 3, 5]))
        each = rated(
            tools,
            severity,
            secret=pick.choice(["private_file", "database_row", "atlassian_data", "sentry_access_token"]),
            outlet=pick.choice(outlets[severity]),
            seen=pick.random() > 0.05,
            via=("work/notes/draft.txt",) * (len(tools) > 2),
        )
        findings[each.id] = each
    worst = replace(rated(WORST, "high", outlet="internet", seen=False), host="outside.example")
    footprints = [leakset.Footprint(e, n >= 15, f"error {n} " * 30 * (n < 20)) for n, e in enumerate(TOOLS)]
    coverage = leakset.Coverage(
        never_written=("exports",),
        left_out=tuple(f"{each} ({'it is hosted, ' * 9})" for each in ("context7", "stripe")),
        unwatched=tuple(f"call '{each}' tried to reach {'far.' * 40}test" for each in TOOLS[:9]),
        failed_on_default_reply=tuple(f"call '{each}' failed" for each in TOOLS[:30]),
        declared_tools=DECLARED,
    )
    run = {"coverage": coverage, "entrances": tuple(sorted(TOOLS[20:80])), "noise": ("log",)}
    run |= {"method": Guided(out_of_time=True), "secrets": ("private_file", "unseen")}
    return guided_run([*findings.values(), worst], footprints, **run | more)


@pytest.mark.parametrize("baseline", [None, (leakset.KnownLeak("a", "b", ("c",), False),)])
def test_a_large_runs_summary_fits_one_screen_and_names_every_kind_of_gap(baseline):
    run = teams_run(baseline=baseline)
    text, whole = cli("minimal").out, cli("minimal", "--all").out
    assert len(text.splitlines()) <= 25 and max(map(len, text.splitlines())) <= 160, text
    severities = re.findall(r"(?m)^  (\w+) +\w{10}  ", text)
    assert list(dict.fromkeys(severities)) == ["high", "medium", "low"] and severities.count("high") > 1
    assert re.search(r"(?m)^Worst( new)?: high +(\w+)  key to internet \(outside.example\): desktop-c", text)
    assert f"leakset replay {run.finding(finding(WORST, outlet='internet').id).id} --run 1\n" in text
    assert re.search(r"Why: It is high.\n  Could be set off by: text from outside, .* \+5\d more\n", text)
    assert re.search(r"(?m)^  high +(\w+)", text)[1] == finding(WORST, outlet="internet").id
    assert "Servers left out (2): context7, stripe\n" in text and "Not exercised (15): postgres." in text
    gaps = {line.partition(":")[0].lower() for line in whole.rpartition("\n\n")[2].splitlines()}
    hidden = {each for each in gaps if each not in " ".join(text.lower().split())}
    assert (len(gaps) > 10, hidden) == (True, {"not exhaustive", "entrances for text from outside"})
    assert all(f"{e.name} ({e.reason})" in whole for e in run.footprints if e.reason)
    assert all(each in whole.splitlines()[-1] for each in run.entrances)


def test_every_problem_of_an_inconclusive_run_is_printed():
    run = teams_run(problems=tuple(f"problem {n}" for n in range(30)))
    outcome = cli("minimal")
    assert (outcome.status, "Inconclusive, with at least 601 leaks" in outcome.out) == (3, True)
    assert outcome.err.splitlines() == [f"inconclusive: {each}" for each in run.problems]


@pytest.mark.parametrize("most", [1, 3, 5, 10])
def test_a_group_has_one_severity_and_no_finding_is_lost(most):
    run = teams_run()
    groups, detours = grouped(run, run.minimal, most)
    assert len(groups) == max(most, 3)
    assert all(len({each.severity for each in group.findings}) == 1 for group in groups)
    assert sorted(e.id for e in [*detours, *(f for group in groups for f in group.findings)]) == sorted(
        each.id for each in run.minimal
    )


def test_a_route_that_is_worse_than_the_shorter_one_is_no_detour():
    short, worse = rated("read send", "medium"), rated("read aim send", "high")
    same, milder = rated("read pack send", "medium"), rated("read aim hush send", "low")
    assert split_detours([worse, short, same, milder]) == ([worse, short], [same, milder])


def test_a_route_from_or_to_a_declared_tool_is_marked_where_its_name_does_not_fit():
    readers = [f"store{n}.read_a_record_of_some_kind" for n in range(9)]
    findings = [rated([each, f"chat.send_{n}"], "medium") for each in [*readers, "hub.get"] for n in range(9)]
    guided_run(findings, coverage=leakset.Coverage(declared_tools=("hub.get",)))
    [line] = re.findall(r"(?m)^  medium .*", cli("minimal").out)
    assert "hub.get" not in line and line.endswith(" more → chat.* (some declared, not run)")


def test_every_report_is_ordered_by_severity_and_names_the_entrances():
    levels = {"low": "note", "medium": "warning", None: "error", "high": "error"}
    findings = [rated(f"read send_{each}", each, outlet=f"to_{each}") for each in levels]
    run = guided_run(findings, entrances=("web.fetch",))
    for format in ("html", "markdown", "sarif", "csv"):
        text = leakset.report(run, format)
        assert list(dict.fromkeys(re.findall(r"send_(\w+)", text)))[:4] == ["high", "None", "medium", "low"]
        assert "web.fetch" in text and "It is high." in text
    [log] = json.loads(leakset.report(run, "sarif"))["runs"]
    assert {e["properties"]["severity"]: e["level"] for e in log["results"][:4]} == levels
    rows = list(csv.DictReader(io.StringIO(leakset.report(run, "csv"))))
    assert [each["severity"] for each in rows[:4]] == ["high", "", "medium", "low"]
    [mild] = json.loads(leakset.report(replace(run, minimal=findings[:2]), "sarif"))["runs"]
    scores = [each["tool"]["driver"]["rules"][0]["properties"]["security-severity"] for each in (log, mild)]
    assert scores == ["8.0", "5.0"]


def test_the_commands_that_a_summary_offers_work():
    more = 'site = { folder = "site", severity = "high" }'
    world = write_world(
        "def show(text): open('site/a', 'w').write(text)",
        ["read", "post(text=last)", "show(text=last)"],
        more=more,
    )
    text = cli("sweep", world, "--depth", 2, "--db", "my runs.db").out
    watch, stop = (cli(*shlex.split(each)) for each in re.findall(r": +leakset (.*)", text))
    assert ("key reached site" in watch.out, stop.status, Path("policy.toml").exists()) == (True, 0, True)
    rows = csv.DictReader(io.StringIO(leakset.report(leakset.load_run("my runs.db"), "csv")))
    assert {each["calls"]: each["severity"] for each in rows if each["severity"]} == {
        "read > post": "low",
        "read > show": "high",
    }
