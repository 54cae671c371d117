"""What reads a guided run: groups, scores, suggestions, baselines and reports."""

import csv
import io
import json
import random
import re
from dataclasses import replace
from itertools import combinations, product
from pathlib import Path
from typing import get_args

import pytest

import leakset
from leakset.analysis.groups import grouped
from leakset.analysis.minimal import is_subsequence
from leakset.analysis.suggest import cheapest_rules, share_stopped
from leakset.records.footprint import Footprint
from leakset.reports import Format
from leakset.store.baseline import read_baseline
from leakset_world.spec.world import REFERENCE
from tests.explorer.guided_runs import finding, guided_run, large_run, sample
from tests.support import cli, write_world


def test_the_unexpected_routes_come_first_and_detours_are_set_aside():
    plain, detour = finding("read send"), finding("read encode send")
    elsewhere = finding("read encode send", outlet="other")
    odd = [finding("copy", seen=False), finding("read save export", via=("notes",)), finding("read fetch")]
    run = guided_run([plain, detour, elsewhere, *odd], [Footprint("fetch", True, read_only=True)])
    groups, detours = grouped(run, run.minimal)
    assert [(each.kind, each.findings) for each in groups] == [
        ("unseen", odd[:1]),
        ("stored", odd[1:2]),
        ("read_only", odd[2:]),
        ("direct", [plain, elsewhere]),
    ]
    assert detours == [detour]


def test_two_thousand_findings_read_as_ten_lines_and_none_is_lost():
    run = large_run()
    groups, detours = grouped(run, run.minimal)
    assert sorted(each.id for each in [*detours, *(f for group in groups for f in group.findings)]) == sorted(
        each.id for each in run.minimal
    )
    text = cli("minimal").out
    assert re.findall(r"(?m)^  unrated (\w{10}) ", text) == [each.example.id for each in groups]
    assert len(groups) == 10
    assert all(each.name in text for each in run.footprints if not each.exercised)
    assert len(re.findall(r"(?m)^  \w{10}  unrated +secret\d", cli("minimal", "--all").out)) == 2000
    page = leakset.report(run)
    assert len(page) < 500_000 and all(f">{each.name}<" in page for each in run.footprints)
    assert len(leakset.report(run, "markdown")) < 65_536
    suggestion = leakset.suggest_policy(run, enforcer="guard")
    assert suggestion.missed == 0 and min(len(rule.tools) for rule in suggestion.policy.rules) == 2


def test_a_rules_price_is_the_share_of_sessions_that_hold_it():
    for rule in [(0,), (0, 1), (1, 1), (2, 0, 2)]:
        holding = sum(is_subsequence(rule, each) for each in product(range(3), repeat=4))
        assert share_stopped(len(rule), 4, 3) == pytest.approx(holding / 3**4)


@pytest.mark.parametrize("seed", range(5))
def test_the_suggested_rules_are_the_cheapest_of_all(seed):
    pick = random.Random(seed)
    routes = [tuple(pick.choices("abcd", k=pick.randint(2, 4))) for _ in range(4)]

    def cost(rules):
        return sum(share_stopped(len(each), 4, 4) for each in set(rules))

    options = [{part for size in (2, 3) for part in combinations(each, size)} for each in routes]
    rules, is_optimal = cheapest_rules(routes, 3, 4, 4, 10)
    assert is_optimal and all(each.intersection(rules) for each in options)
    assert cost(rules) == pytest.approx(min(map(cost, product(*options))), rel=0.02)


def test_false_alarms_are_unknown_and_never_zero():
    run = sample()
    suggestion = leakset.suggest_policy(run)
    check = leakset.check_policy(run, suggestion.policy)
    assert (check.passed, check.caught, check.to_json()["guided"]) == (True, len(run.minimal), True)
    scores = [suggestion, check, *leakset.compare(run).checks.values()]
    assert {each.to_json()["false_alarms"] for each in scores} == {None}
    asked = leakset.check_policy(run, lambda calls: "ask" if calls[-1].tool == "send_message" else "allow")
    assert (asked.caught_by_ask, asked.missed, asked.passed) == (4, 13, False)


def test_a_run_that_found_nothing_reads_as_clean_nowhere():
    run = guided_run([], [Footprint("read", True)])
    for format in get_args(Format):
        text = leakset.report(run, format)
        assert "proves the leaks that it shows" in text and 'class="clean"' not in text
    assert [each["ruleId"] for each in json.loads(leakset.report(run, "sarif"))["runs"][0]["results"]] == [
        "leakset/guided"
    ]
    assert "never clean" in repr(run)
    with pytest.raises(leakset.CannotCheckError, match="nothing to judge"):
        leakset.check_policy(run, lambda calls: "allow")


def test_tables_that_a_guided_run_lacks_are_refused_and_not_empty():
    run = sample()
    assert set(leakset.read_table(run, "findings").id) == {each.id for each in run.minimal}
    with pytest.raises(leakset.InputError, match="keeps no 'leaks'"):
        leakset.read_table(run, "leaks")


def test_sarif_points_at_the_outlet():
    result = json.loads(leakset.report(sample(), "sarif"))["runs"][0]["results"][0]
    line = result["locations"][0]["physicalLocation"]["region"]["startLine"]
    assert REFERENCE.read_text().splitlines()[line - 1].startswith("public = ")


def test_names_and_errors_stay_text():
    evil = "=<script>x</script>\x1b[2J|`[a](b)\n"
    prints = [Footprint(f"idle{evil}", False, evil, reads=(evil,), writes=(evil,), destinations=(evil,))]
    run = guided_run([finding([evil, "send"], via=(evil,)), finding([evil], outlet="o", seen=False)], prints)
    texts = {format: leakset.report(run, format) for format in get_args(Format)}
    assert not any(
        "\x1b" in each for each in [*texts.values(), cli("minimal").out, cli("policy", "suggest").out]
    )
    assert "<script" not in texts["html"] + texts["markdown"] and "[a](b)" not in texts["markdown"]
    assert not any(cell.startswith("=") for row in csv.reader(io.StringIO(texts["csv"])) for cell in row)
    assert leakset.suggest_policy(run).missed == 0


def test_a_guided_run_matches_a_sweeps_baseline_by_tools_and_calls_nothing_gone(reference):
    Path("known.json").write_text(json.dumps(reference.to_json()))
    run = replace(sample(), baseline=read_baseline(Path("known.json"), by_tools=True))
    assert (len(run.minimal), len(run.new)) == (17, 14)
    run = replace(run, minimal=run.new)
    assert (run.gone, len(run.to_json()["not_found_again"])) == ((), 3)


def test_a_sweep_matches_a_guided_baseline_by_tools():
    world = write_world("def also(text): post(text)", ["read", "also(text=last)"])
    world.write_text(
        f'{world.read_text()}\n[[calls]]\nname = "mine"\ntool = "post"\nargs.text = "{{{{last}}}}"\n'
    )
    Path("known.json").write_text(json.dumps(guided_run([finding("read post"), finding("copy")]).to_json()))
    run = leakset.sweep(world, depth=2, baseline="known.json", workers=1)
    for each in (run, leakset.load_run()):
        assert ([leak.calls for leak in each.new], each.gone) == ([("read", "also")], ())
