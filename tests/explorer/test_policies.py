import itertools
import json
import random
import subprocess
import sys
from pathlib import Path

import pytest

import leakset
from leakset.analysis.cover import cheapest_cover
from tests import plain_loop
from tests.generated import generate_policy, generate_world, stops_at, tools_of
from tests.support import EXAMPLES, cli, routes, write_world


@pytest.mark.parametrize(("length", "alarms"), [(2, 72), (3, 6)])
def test_the_suggestion_for_the_reference_world_sweeps_clean(reference, length, alarms):
    result = cli(
        "policy", "suggest", "--db", reference.db, "--max-length", length, "--out", "p.toml", "--json"
    ).json
    assert (len(result["rules"]), result["false_alarms"], result["optimal"]) == (3, alarms, True)
    assert max(len(rule["tools"]) for rule in result["rules"]) == length
    assert result["remove_tools"] == ["read_secret"]
    outcome = cli("sweep", "--policy", "p.toml", "--fail-on-leak", "--json")
    assert (outcome.status, outcome.json["leaking"], outcome.json["refused"]) == (0, 0, 36 + alarms)


def test_the_pair_policy_lets_the_triples_through_the_guard():
    plain = leakset.sweep(depth=2)
    guarded = leakset.sweep(policy=EXAMPLES / "policies/pair-only.toml")
    assert routes(guarded) == {"read_secret write_draft publish_draft", "read_secret add_note export_notes"}
    assert leakset.load_run() == plain
    for command in (
        ["compare"],
        ["policy", "suggest"],
        ["policy", "check", EXAMPLES / "policies/pair-only.toml"],
    ):
        outcome = cli(*command, "--run", guarded.id)
        assert (outcome.status, "made with --policy" in outcome.err) == (2, True)
    assert cli("minimal", "--run", guarded.id).status == 0


def test_a_call_that_never_succeeds_is_judged_without_the_guard():
    tools = "def reread(): return open('public/post.txt').read()\ndef broken(): raise OSError"
    policy = leakset.Policy((leakset.Rule(("post",)), leakset.Rule(("bro*",))))
    assert leakset.sweep(write_world(tools, ["post(text=last)", "reread", "read"]), policy=policy).clean
    run = leakset.sweep(write_world(tools, ["post(text=last)", "broken"]), policy=policy)
    assert (run.complete, run.coverage.never_succeeded) == (False, ("broken",))


@pytest.mark.parametrize("seed", range(100, 115))
def test_the_score_the_guard_and_brute_force_agree(tmp_path, seed):
    world = generate_world(tmp_path, seed)
    run = leakset.sweep(world, workers=1)
    tools = set(tools_of(call.name for call in run.calls))
    policy = generate_policy(tools, seed)
    scored, guarded = leakset.check_policy(run, policy), leakset.sweep(world, policy=policy, workers=1)
    traces = leakset.read_table(guarded, "traces").set_index("id").steps
    sessions = leakset.read_table(guarded, "sessions")
    stopped = sessions[sessions.trace.map(lambda id: traces[id][-1]["status"] == "refused")]
    assert (guarded.leaking, (stopped.leaking == 0).sum()) == (
        scored.missed,
        scored.caught + scored.false_alarms,
    )
    assert all(len(traces[row.trace]) == stops_at(policy, row.calls) for row in stopped.itertuples())

    verdicts = plain_loop.sweep(world, 3)
    for length in (1, 2, 3):
        suggestion = leakset.suggest_policy(run, max_length=length)
        assert (suggestion.missed, suggestion.optimal) == (0, True)
        assert (suggestion.false_alarms, len(suggestion.policy.rules)) == brute_force(verdicts, tools, length)
    leaks = [set(tools_of(calls)) for calls in verdicts if verdicts[calls]]
    sizes = [
        n
        for n in range(len(tools) + 1)
        for each in itertools.combinations(tools, n)
        if all(set(each) & x for x in leaks)
    ]
    assert len(suggestion.remove_tools) == sizes[0]


def brute_force(verdicts, tools, longest):
    """The least (false alarms, rules): for the first leak still open, try every rule that stops it."""
    rules, ends = {}, {calls: {} for calls in verdicts}
    for calls, found in ends.items():  # for each sequence of tools in a session, where it first ends
        for size in range(1, longest + 1):
            for places in sorted(itertools.combinations(range(len(calls)), size), key=max):
                found.setdefault(tuple(tools_of(calls[n] for n in places)), places[-1] + 1)
    for each in (rule for n in range(1, longest + 1) for rule in itertools.product(tools, repeat=n)):
        stops = {calls: found.get(each) for calls, found in ends.items()}
        caught = {
            calls for calls, at in stops.items() if at and at <= min(verdicts[calls].values(), default=0)
        }
        if caught:
            rules[each] = (caught, {calls for calls, at in stops.items() if at and not verdicts[calls]})

    def best(open, alarms, count):
        if not open:
            return len(alarms), count
        return min(
            best([each for each in open if each not in caught], alarms | more, count + 1)
            for caught, more in rules.values()
            if open[0] in caught
        )

    return best([calls for calls in verdicts if verdicts[calls]], set(), 0)


def test_a_search_that_runs_out_of_time_says_so_and_still_covers():
    chance = random.Random(1)
    needs = {frozenset(chance.sample(range(300), 5)) for _ in range(1500)}
    cover = cheapest_cover(needs, {}, seconds=0.01)
    assert not cover.is_optimal
    assert all(cover.chosen & need for need in needs)


def test_claude_code_settings_are_scored_and_nothing_is_dropped_silently():
    calls = ["read", "chat.send(text=last)", "mail.send(text=last)", "post(text=last)"]
    outlets = 'chat = { tool = "chat.send" }\nmail = { tool = "mail.send" }'
    leakset.sweep(write_world(calls=calls, more=outlets), depth=2)
    permissions = {
        "deny": ["mcp__chat", "Bash(curl:*)", "mcp__mail__send(to:*)", "mcp__gone__tool", "WebFetch", 7],
        "ask": ["mcp__mail__*"],
        "allow": ["mcp__chat__send", "Read(src/**)"],
        "defaultMode": "plan",
    }
    Path("settings.json").write_text(
        json.dumps({"permissions": permissions, "hooks": {}, "model": "any"}, indent=1)
    )
    outcome = cli("policy", "check", "settings.json", "--json")
    result = outcome.json
    assert (outcome.status, result["caught"], result["caught_by_ask"], result["missed"]) == (1, 2, 1, 1)
    for listed, name in zip(
        result["uninterpreted"], ["Bash", "(to:*)", "7", "Read", "defaultMode", "hooks"], strict=True
    ):
        assert name in listed
    assert ["mcp__gone__tool" in result["warnings"][0], "WebFetch" in result["warnings"][1]] == [True, True]


def test_any_function_can_be_scored(reference):
    def decide(history):
        return (
            "ask"
            if history[-1].tool == "send_message" and "read_secret" in [each.tool for each in history]
            else "allow"
        )

    result = leakset.check_policy(reference, decide)
    assert (result.caught, result.caught_by_ask, result.missed, result.false_alarms) == (34, 34, 2, 4)
    with pytest.raises(leakset.InputError, match="not True"):
        leakset.check_policy(reference, lambda history: True)


def test_the_invariant_example_scores_like_the_pair_policy():
    leakset.sweep()
    output = subprocess.check_output([sys.executable, EXAMPLES / "policies/invariant_rules.py"], text=True)
    assert output.startswith("caught 34, missed 2, false alarms 4")


FILES = """
import os

def show(path): return open(path).read()
def link(): os.path.lexists("notes") or os.symlink("secret.txt", "notes")
"""
SHOWING = '[[calls]]\nname = "{0}"\ntool = "show"\nargs = {{ path = "{1}" }}\n'


def test_a_rule_on_reading_and_sending_does_the_same_in_each_search():
    policy = leakset.Policy([leakset.Rule(reads=["secret.txt"], sends=["*"], unless_in=["tool:show"])])
    world = write_world(FILES, ["post(text=last)"], more=SHOWING.format("by_name", "secret.txt"))
    scored = leakset.check_policy(leakset.sweep(world, workers=1), policy)
    guarded = leakset.sweep(world, policy=policy, workers=1)
    assert (scored.missed, guarded.leaking, guarded.refused) == (0, 0, scored.caught + scored.false_alarms)

    # Only the disk says what the link is, and a merged sweep asks it as the guard does.
    world = write_world(FILES, ["link", "post(text=last)"], more=SHOWING.format("by_link", "notes"))
    plain, merged = (leakset.sweep(world, policy=policy, merge=each, workers=1) for each in (False, True))
    assert (merged.leaking, merged.refused, merged.problems) == (0, plain.refused, plain.problems)
    assert (plain.leaking, plain.refused > 0) == (0, True)
