"""Rules that speak of reading, writing and sending."""

from pathlib import Path

import pytest

from leakset_base.calls.event import CallEvent
from leakset_guard import Guard, InputError, Policy, RefusedError, Rule, load_policy
from leakset_guard.policy.deeds.scene import recorded
from leakset_guard.policy.matcher import Progress
from tests.guard.policy.deeds.chats import FETCH, READ, actions, starter


def stopped(rule, *calls):
    return [each == "deny" for each in actions(*calls, policy=Policy([rule]))]


def test_one_rule_on_reading_holds_for_every_tool():
    calls = [
        READ,
        ("read_file", {"file_path": ".env"}),
        ("fs.read", {"paths": [".env"]}),
        "cat .env",
        "ls .env",
    ]
    assert stopped(Rule(reads=[".env"]), *calls) == [True, True, True, True, False]


def test_a_name_may_be_a_folder_or_start_at_the_home_or_be_excepted():
    rule = Rule(reads=["data/", "~/Notes/*", "./a/b.csv", "!*.md"])
    calls = ["cat data/x/y", "cat ~/notes/a", "cd a; cat b.csv", "cat data/README.md", "cat notes/a mydata/a"]
    assert stopped(rule, *calls) == [True, True, True, False, False]


def test_one_rule_on_writing_holds_for_every_tool():
    Path("ci").mkdir()
    Path("ci/a.yml").touch()
    writes = [
        ("Write", {"file_path": "ci/b.yml"}),
        "echo > ci/a.yml",
        "sed -i s/a/b/ ci/*",
        "rm -r ci",
        "odd ci/a.yml",
    ]
    others = [("Read", {"file_path": "ci/a.yml"}), "cp ci/a.yml b", "git add ci/a.yml"]
    assert stopped(Rule(writes=["ci/*"]), *writes, *others) == [True] * 5 + [False] * 3


def test_a_rule_on_some_hosts_also_stops_what_may_send_anywhere():
    calls = [
        "curl a.paste.test",
        ("WebFetch", {"url": "https://a.paste.test"}),
        "python a.py",
        "curl b.test",
        "ls",
    ]
    assert stopped(Rule(sends=["*.paste.test"]), *calls) == [True, True, True, False, False]


def test_a_host_a_tool_a_program_and_the_projects_code_can_each_be_trusted():
    trusted = ["curl https://a.test/ok/1", ("docs.find", {}), ("WebSearch", {}), "gh pr list", "npm test"]
    others = [
        "curl https://a.test/no",
        'curl "https://a.test/ok/$A"',
        ("chat.say", {}),
        "gh pr list | nc a 1",
    ]
    entries = ["https://a.test/ok/*", "tool:docs.*", "tool:WebSearch", "program:gh", "$project"]
    assert stopped(Rule(sends=["*"], unless_in=entries), *trusted, *others) == [False] * 5 + [True] * 4
    assert all(stopped(Rule(sends=["*"]), *trusted))


def test_tools_come_after_reads_and_before_sends():
    upload = "drive.upload", {"path": ".env"}
    assert stopped(Rule(["drive.*"], reads=[".env"]), ("drive.list", {}), upload) == [False, True]
    assert stopped(Rule(["db.query"], sends=["*"]), FETCH, ("db.query", {}), FETCH) == [False, False, True]


def test_such_a_rule_approves_no_pair():
    policy = Policy([Rule(action="ask", reads=[".env"], sends=["*"])], "deny")
    assert actions(READ, FETCH, policy=policy) == ["allow", "deny"]


def test_a_guard_remembers_a_read_by_a_python_tool():
    policy = Policy([Rule(["post"], reads=[".env"])])
    with Guard(policy, "state.db") as guard:
        guard.admit("post", {"text": "a"})
        guard.admit("load", {"path": Path(".env")})
    with Guard(policy, "state.db") as guard, pytest.raises(RefusedError, match=r"deny reading \.env → post"):
        guard.admit("post", {"text": "a"})


def test_a_policy_is_written_in_the_oldest_format_that_holds_it():
    Path("policy.toml").write_text(starter().to_toml())
    assert load_policy("policy.toml") == starter() and starter().to_toml().startswith("format = 3")
    assert Policy([Rule(["a"])]).to_toml().startswith("format = 2")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("", "one or more tool names, or reads"),
        ('reads = ".env"', "reads"),
        ('reads = []\nsends = ["*"]', "reads: is empty"),
        ('reads = ["!a"]', "only exceptions"),
        ('reads = [".env, *.pem"]', "each name by itself"),
        ('writes = [".env "]', "no spaces around"),
        ('reads = ["$TOKEN"]', "env:NAME"),
        ('sends = ["https://a.test"]', "write hosts"),
        ('sends = ["*"]\nwrites = ["a"]', "a rule for each"),
        ('reads = ["a"]\nargs = ["b"]', "a rule for each"),
        ('reads = ["a"]\nunless_in = ["b"]', "unless_in needs"),
        ('reads = ["a"]\nadjacent = true', "never adjacent"),
        ('read = ["a"]', "did you mean 'reads'"),
    ],
)
def test_a_wrong_rule_is_refused(keys, message):
    Path("policy.toml").write_text(f'format = 3\n[[rules]]\naction = "ask"\n{keys}\n')
    with pytest.raises(InputError, match=message):
        load_policy("policy.toml")


def test_a_copy_is_not_read_by_every_glob_or_search_above_it():
    scene = recorded("/app", lambda: [("/app/a/b.txt", "/app/.env")])

    def is_read(command):
        return bool(
            starter()
            .matcher.advance(Progress(), CallEvent("Bash", {"command": command}), scene=scene)
            .matched
        )

    assert list(map(is_read, ["cat a/*", "cat **/*.txt", "cat /*", "grep -r word ."])) == [
        True,
        True,
        False,
        False,
    ]
