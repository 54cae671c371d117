import functools
import random
from fnmatch import fnmatchcase
from itertools import product
from pathlib import Path

import pytest

from leakset import InputError, Policy, Rule, load_policy
from leakset_base.calls.event import CallEvent
from leakset_guard.policy.matcher import Progress
from leakset_guard.policy.patterns import fits
from tests.generated import decide, generate_policy


@pytest.mark.parametrize("seed", range(100))
def test_the_matcher_agrees_with_the_definition(seed):
    tools, chance = ["read", "remove", "send", "write"], random.Random(seed)
    policy = generate_policy(tools, seed)
    history = []
    for tool in chance.choices(tools, k=12):
        progress = functools.reduce(policy.matcher.advance, map(CallEvent, history), Progress())
        action = policy.matcher.decide(progress, CallEvent(tool)).action
        assert action == decide(policy, history, tool)
        history += [tool] if action != "deny" else []


def action_of(policy, history, tool):
    return policy.matcher.decide(
        functools.reduce(policy.matcher.advance, map(CallEvent, history), Progress()), CallEvent(tool)
    ).action


@pytest.mark.parametrize("unlisted", ["deny", "allow"])
def test_adding_a_deny_or_ask_rule_never_lets_a_refused_call_through(unlisted):
    tools, chance = ["read", "remove", "send"], random.Random(7)

    def rule(action):
        length = 2 if action == "allow" else chance.choice([1, 2, 2, 2, 3])
        patterns = tuple(chance.choices([*tools, "re*", "*"], k=length))
        return Rule(patterns, action, action != "allow" and chance.random() < 0.5)

    for _ in range(400):
        rules = [
            rule(each) for each in chance.choices(["allow", "allow", "ask", "deny"], k=chance.randint(0, 4))
        ]
        before, added = Policy(tuple(rules), unlisted), rule(chance.choice(["deny", "ask"]))
        rules.insert(chance.randint(0, len(rules)), added)
        after = Policy(tuple(rules), unlisted)
        for _ in range(10):
            *history, tool = chance.choices(tools, k=chance.randint(1, 5))
            old, new = action_of(before, history, tool), action_of(after, history, tool)
            assert new in {old, added.action}, (before, added, history, tool)
            assert new == decide(after, history, tool)


@pytest.mark.parametrize("action", ["deny", "ask"])
def test_an_adjacent_rule_does_not_list_its_pair_at_a_distance(action):
    allowed = [Rule(pair, "allow") for pair in [("read", "note"), ("note", "send")]]
    policy = Policy((*allowed, Rule(("read", "send"), action, adjacent=True)), "deny")
    assert action_of(policy, ["read"], "send") == action
    assert action_of(policy, ["read", "note"], "send") == "deny"


@pytest.mark.parametrize(
    "text",
    [
        "first,second,decision\na,b,allow\nb,c,deny\n",
        "\ufeffFirst;Second;DECISION\r\n\r\na;b;Allow\r\n;;\r\n b ; c ; deny",
        'Pairs, as of May\n\nwhy,decision,first,second\n"fine, really",allow,a,b\n,deny,"b",c\n',
        "sep=\t\nfirst\tsecond\tdecision\na\tb\tallow\nb\tc\tdeny\n",
    ],
)
def test_a_pair_table_reads_however_it_was_saved(text):
    Path("pairs.csv").write_bytes(text.encode())
    policy = load_policy("pairs.csv")
    assert policy == Policy((Rule(("a", "b"), "allow"), Rule(("b", "c"), "deny")), "deny")
    assert "approved pairs" in policy.notes[0]


def test_a_table_with_no_allow_row_is_a_deny_list():
    Path("pairs.csv").write_text("first,second,decision\na,b,ask\n")
    assert load_policy("pairs.csv").unlisted_pairs == "allow"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "p.csv",
            "first,second,decision\na,b,dney",
            "p.csv:2: unknown decision 'dney'; did you mean 'deny'?",
        ),
        (
            "p.csv",
            "first,secnd,decision\na,b,deny",
            "p.csv:1: the header needs first, second and decision, and lacks second",
        ),
        ("p.csv", "first,second,decision\na,,deny", "p.csv:2: the column 'second' is empty"),
        ("p.toml", '[[rule]]\ntools = ["a"]', "p.toml:1: rule: unknown key 'rule'; did you mean 'rules'?"),
        (
            "p.toml",
            '[[rules]]\ntools = ["a"]\naction = "denied"',
            "p.toml:3: rules[1].action: 'denied' is not valid",
        ),
        (
            "p.toml",
            '[[rules]]\ntools = ["a"]\naction = "allow"',
            "p.toml:1: rules[1]: an allow rule lists a pair",
        ),
        ("p.toml", '[[rules]]\ntools = []\naction = "deny"', "one or more tool names"),
        ("p.toml", '[[rules]]\ntools = ["a"]', "rules[1].action: is required"),
    ],
)
def test_a_mistake_is_named_with_its_place(name, text, message):
    Path(name).write_text(text)
    with pytest.raises(InputError) as error:
        load_policy(name)
    assert message in str(error.value)


def test_a_glob_of_stars_matches_as_the_standard_librarys_does():
    globs = ["".join(each) for size in range(6) for each in product("ab*", repeat=size)]
    names = ["".join(each) for size in range(5) for each in product("ab", repeat=size)]
    assert [each for each in product(globs, names) if fits(*each) != fnmatchcase(each[1], each[0])] == []
