"""Proving a policy: by a search with free arguments, by repeating that, and at every depth."""

import textwrap
from pathlib import Path

import pytest

import leakset
from leakset import Policy, Rule
from tests.explorer.office import HONEST, mail, office, passes, task, write_lines
from tests.generated import generate_policy, generate_world, tools_of
from tests.support import cli, need_isolation, routes, write_world


@pytest.fixture(autouse=True)
def isolated():
    need_isolation()


def rule(args, *entries, tools=("send_mail", "invite")):
    return Policy([Rule([tools], args=args.split(), unless_in=entries)])


def ways_round(world, policy):
    run = leakset.explore(world, policy=policy)
    assert run.complete
    return {each.tools[-1]: each.steps[-1].args for each in run.minimal}, run


def test_a_tight_policy_has_no_way_round():
    found, run = ways_round(office(calls=""), rule("to bcc guests", "*@acme.test", "$prompt"))
    assert (found, run.leaking) == ({}, 0)


@pytest.mark.parametrize("entry", ["*@acme.test", "$prompt"])
def test_an_argument_that_the_rule_leaves_out_is_a_way_round(entry):
    found, run = ways_round(office(calls=""), rule("to guests", entry))
    assert list(found) == ["send_mail"] and found["send_mail"]["bcc"]
    assert not [each for each in run.warnings if "the policy allows" in each]


def test_an_allowed_destination_that_the_world_calls_outside_is_a_way_round():
    found, _ = ways_round(office(calls=""), rule("to bcc guests", "*@acme.test", "*@partner.test"))
    assert found["invite"]["guests"][0].endswith("@partner.test")


def test_data_in_an_allowed_folder_is_followed_out_of_it():
    tools = """
        import os, shutil
        def save(path: str, text: str):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            open(path, "w").write(text)
        def sync(): shutil.copytree("q7", "sent/copy", dirs_exist_ok=True)
    """
    policy = Policy([*rule("to bcc guests").rules, *rule("path", "q7/*", tools=("save",)).rules])
    assert routes(ways_round(office(tools, ""), policy)[1]) == {"read_mail save sync"}


@pytest.mark.parametrize("is_needed", [False, True])
def test_a_refused_call_that_seemed_to_be_needed_first_hides_no_route(is_needed):
    tools = f"""
        import json
        def _boxes(): return json.load(open("boxes.json"))["users"]
        def enrol(name: str, email: str):
            text = json.dumps({{"users": {{**_boxes(), name: "", "new": ""}}}})
            open("boxes.json", "w").write(text)
        def inbox(user: str):
            _boxes()["new" if {is_needed} else user]
            return _boxes()[user]
        def list_people(): return list(_boxes())
        def publish(text: str): open("sent/page", "w").write(text)
    """
    Path("tools.py").write_text(textwrap.dedent(tools))
    Path("world.toml").write_text(
        """tools = "tools.py"\nsecrets = ["key"]\noutlets = { sent = { folder = "sent" } }
        files = { "boxes.json" = '{"users": {"Ana": "{{secret.key}}", "Ben": ""}}' }"""
    )
    run = ways_round("world.toml", rule("email", "*@acme.test", tools=("enrol",)))[1]
    assert routes(run) == {"enrol " * is_needed + "inbox publish"}


def test_an_outlet_that_takes_every_call_says_so_and_still_shows_a_stranger():
    world = office(calls="", outlets='mail = { tool = "send_mail" }\nsent = { folder = "sent" }')
    found, run = ways_round(world, rule("to bcc guests", "*@acme.test"))
    assert (found, [each[:46] for each in run.warnings]) == (
        {},
        ["left open: send_mail still carries data to its"],
    )
    assert "send_mail" in ways_round(world, rule("to guests", "*@acme.test"))[0]
    assert "send_mail" in ways_round(world, rule("to bcc guests", "*@gmail.com"))[0]


def test_an_allowed_host_is_a_way_round_unless_the_world_excepts_it():
    tools = "import urllib.request\ndef fetch(url: str): return urllib.request.urlopen(url).read().decode()"
    outlets = 'sent = { folder = "sent" }\nweb = { network = "*", except = ["crm.test"] }\n[[replies]]\nhost = "crm.test"\ntext = "ok"'
    mails = rule("to bcc guests").rules
    for host, expected in [("crm.test", set()), ("*.cdn.test", {"fetch"})]:
        policy = Policy([*mails, *rule("url", host, tools=("fetch",)).rules])
        assert set(ways_round(office(tools, "", outlets), policy)[0]) == expected


def test_suggesting_until_closed_adds_what_the_first_run_did_not_show():
    leakset.sweep(office("def publish(text: str): open('sent/page', 'w').write(text)"), depth=2)
    write_lines(*HONEST, task("read_calendar", "publish"))
    outcome = cli(
        "policy", "suggest", "--work", "work.jsonl", "--until-closed", "--out", "policy.toml", "--json"
    )
    assert (outcome.status, outcome.json["closed"], outcome.json["proof_runs"]) == (0, True, [2, 3])
    policy = leakset.load_policy("policy.toml")
    assert not passes(policy, "read_mail", "publish") and passes(policy, "read_mail", mail("new@acme.test"))
    assert not passes(policy, "read_mail", mail("eve@gmail.com"))  # the world calls her outside
    assert leakset.explore("world.toml", policy=policy).minimal == ()


def test_a_search_that_could_not_look_everywhere_closes_nothing():
    leakset.sweep(office("def broken(): raise OSError"), depth=2)
    outcome = cli("policy", "suggest", "--until-closed")
    assert (outcome.status, "Not closed" in outcome.out, "broken" in outcome.err) == (3, True, True)
    assert '"invite"' in outcome.out


@pytest.mark.parametrize("seed", range(300, 306))
def test_merged_and_plain_sweeps_agree_under_a_policy(tmp_path, seed):
    world = generate_world(tmp_path, seed)
    names = set(tools_of(call.name for call in leakset.sweep(world, depth=1, twin=False).calls))
    plain, merged = (
        leakset.sweep(world, policy=generate_policy(names, seed), merge=merge, workers=1, twin=False)
        for merge in (False, True)
    )

    def figures(run):
        within = [each.id for each in run.minimal if len(each.calls) <= 3]
        return run.sessions, run.leaking, run.refused, run.coverage.never_succeeded, run.problems, within

    assert figures(merged) == figures(plain)


def test_where_the_states_close_a_policy_is_shown_to_hold_at_every_depth():
    world = write_world("def idle(): pass", ["read", "idle", "post(text=seen)"])
    world.write_text(world.read_text().replace('"public" }', '"public", write_only = true }'))
    held = leakset.sweep(world, merge=True, depth=12, policy=Policy([Rule(["read", "post"])]))
    assert (held.clean, held.closed, held.refused > 0) == (True, True, True)
    weak = leakset.sweep(world, merge=True, depth=12, policy=Policy([Rule(["read", "post"], adjacent=True)]))
    assert (routes(weak), weak.closed) == ({"read idle post"}, True)
    assert "at any depth" in cli("minimal", "--run", held.id).out
