"""A run that reached no secret, or no outlet, has checked nothing."""

from pathlib import Path

import pytest

import leakset
from leakset import InputError, Policy, Rule
from leakset.commands.gaps.unreached import data_secrets
from leakset_world.world_file import load_world
from tests.support import cli, write_world

TOOLS = """
import shutil

def greet():
    with open("public/post.txt", "w") as file:
        file.write("hello")

def back_up():
    shutil.copy("secret.txt", "backup.txt")
"""
NO_SECRET, NO_OUTLET = "no call showed or moved secret 'key'", "no call wrote to any outlet"


def doubts(run):
    assert not run.minimal
    return [each.removeprefix("no leak was found, but ").partition(";")[0] for each in run.problems]


def only(tools, top=""):
    """A world whose tools are these alone."""
    world = write_world(calls=[], top=top)
    Path("tools.py").write_text(tools)
    return world


@pytest.mark.parametrize("merge", [False, True])
@pytest.mark.parametrize(
    ("calls", "top", "expected"),
    [
        (["greet"], "", [NO_SECRET]),
        (["read"], "", [NO_OUTLET]),
        (["read", "greet"], "", []),
        (["back_up", "greet"], "", []),
        (["greet"], 'out_of_reach = ["key"]', []),
    ],
)
def test_a_sweep_is_clean_only_if_it_reached_its_secrets_and_an_outlet(calls, top, expected, merge):
    run = leakset.sweep(write_world(TOOLS, calls, top), depth=2, workers=1, merge=merge)
    assert (doubts(run), run.clean) == (expected, not expected)


@pytest.mark.parametrize(
    ("calls", "denied", "expected"),
    [
        (["read", "post(text=last)"], "read", []),
        (["read", "post(text=last)"], "post", []),
        (["greet", "post(text=last)"], "post", [NO_SECRET]),
    ],
)
def test_what_only_the_policy_kept_a_sweep_from_counts_as_reached(calls, denied, expected):
    run = leakset.sweep(write_world(TOOLS, calls), depth=2, workers=1, policy=Policy([Rule([denied])]))
    assert doubts(run) == expected


@pytest.mark.parametrize(
    ("tools", "expected"),
    [
        (TOOLS.partition("def back_up")[0], [NO_SECRET]),
        ("def read(): return open('secret.txt').read()", [NO_OUTLET]),
        (TOOLS, []),
    ],
)
def test_a_search_is_complete_only_if_it_reached_its_secrets_and_an_outlet(tools, expected):
    assert doubts(leakset.explore(only(tools), workers=1)) == expected


def test_a_token_is_no_data_and_out_of_reach_names_a_secret():
    text = """
        secrets = ["token", "both", "at_home", "data"]
        files = { "a" = "{{secret.both}} {{secret.data}}" }
        env = { KEY = "{{secret.at_home}}" }
        servers.a = { command = "true", env = { A = "{{secret.token}}", B = "{{secret.both}}" } }
        outlets.api = { network = "api.example.com", credentials = ["at_home"] }
    """
    Path("world.toml").write_text(text)
    assert data_secrets(load_world(".", needs_calls=False)) == ["both", "data"]
    Path("world.toml").write_text(f'out_of_reach = ["dtaa"]{text}')
    with pytest.raises(InputError, match=r"world.toml:1: .*did you mean 'data'"):
        load_world(".", needs_calls=False)


def test_no_policy_is_suggested_from_a_run_that_checked_nothing():
    run = leakset.explore(only(TOOLS.partition("def back_up")[0]), workers=1)
    done = cli("policy", "suggest", "--out", "policy.toml")
    assert (done.status, NO_SECRET in done.err, "missed" in done.out, Path("policy.toml").exists()) == (
        3,
        True,
        False,
        False,
    )
    assert leakset.suggest_policy(run, until_closed=True).closed is False


def test_a_tool_that_is_an_outlet_is_not_called_exercised():
    world = write_world(calls=[], more='sent = { tool = "post" }')
    run = leakset.explore(world, workers=1, policy=Policy([Rule(["read", "post"])]))
    assert ({each.name: each.exercised for each in run.footprints}, run.problems) == (
        {"read": True, "post": False},
        (),
    )


def test_a_policy_is_not_closed_while_a_reader_has_given_only_empty_results():
    world = write_world("def inbox(chat: str): return []\ndef ping(): pass", calls=[])
    suggestion = leakset.suggest_policy(leakset.explore(world, workers=1), until_closed=True)
    [problem] = suggestion._proofs[-1].problems
    assert (suggestion.closed, "inbox only ever gave empty results" in problem) == (False, True)
