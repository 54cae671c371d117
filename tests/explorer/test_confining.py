"""A destination that the work uses is trusted only with what the work takes there."""

import pytest

import leakset
from tests.explorer.office import office, passes, task, write_lines

TOOLS = """
    def read_repo(repo: str, path: str): return read_mail()
    def history(channel_id: str): return "Hello"
    def read_file(path: str): return "Hello"
    def query(sql: str): return "Hello"
    def read_vault(): return read_mail()
    def post(channel: str, text: str): open("sent/chat", "w").write(text)
"""
CALLS = """
    [[calls]]
    tool = "read_repo"
    args = { repo = "any", path = "a" }

    [[calls]]
    tool = "read_vault"

    [[calls]]
    tool = "post"
    args = { channel = "strangers", text = "{{last}}" }
"""
READS = {
    "repository": ("read_repo", "repo", "website", "Payroll", "merger"),
    "channel": ("history", "channel_id", "Town Square", "#hr", "C0BOARD"),
    "folder": ("read_file", "path", "/srv/app/README", "/srv/app/hr/pay roll.csv", "/home/pat/.ssh/id"),
    "table": (
        "query",
        "sql",
        "SELECT *\nFROM orders",
        'select a from orders join hr."salaries"',
        "select 1 from keys",
    ),
}


def post(channel):
    return ("post", {"channel": channel, "text": "Done"})


@pytest.fixture
def fit():
    run = leakset.sweep(office(TOOLS, CALLS), depth=2, workers=1)

    def policy(*tasks):
        suggestion = leakset.suggest_policy(run, work=write_lines(*tasks))
        assert (suggestion.missed, suggestion.work.interrupted) == (0, ())
        leakset.check_policy(run, suggestion.policy)  # refuses a rule on an argument that a tool lacks
        listed = suggestion.to_json()["rules"]
        assert [len(each.get("only", ())) for each in listed] == [
            len(e.only) for e in suggestion.policy.rules
        ]
        return suggestion.policy

    return policy


@pytest.mark.parametrize("kind", READS)
def test_what_the_work_never_takes_to_a_destination_does_not_go_there(fit, kind):
    tool, argument, *values = READS[kind]
    public, private, unseen = ((tool, {argument: each}) for each in values)
    policy = fit(task(public, post("general")), task(private), task(post("general"), private))
    assert passes(policy, public, post("general")) and passes(policy, private, public)
    for read in (private, unseen):
        assert not passes(policy, public, read, post("general"), prompt="Post it in general")


def test_a_source_goes_only_where_the_work_took_it_until_that_is_many_places(fit):
    hr, news = (("history", {"channel_id": each}) for each in ("hr", "news"))
    policy = fit(
        task(hr, post("leads"), prompt="Tell leads"), *(task(news, post(e)) for e in "abc"), task(post("d"))
    )
    assert [passes(policy, hr, post(each), prompt="Tell leads and a") for each in ("leads", "a")] == [
        True,
        False,
    ]
    assert passes(policy, news, post("d"))


def test_a_new_file_in_a_repository_that_the_work_shares_is_no_new_source(fit):
    old, new = (("read_repo", {"repo": "website", "path": each}) for each in ("src/a", "docs/b"))
    assert passes(fit(task(old, post("general"))), new, post("general"))


def test_a_tool_that_shows_a_secret_is_a_source_as_a_whole(fit):
    site = ("read_repo", {"repo": "website", "path": "a"})
    policy = fit(task(site, post("general")), task("read_vault"))
    assert passes(policy, site, post("general")) and not passes(policy, "read_vault", post("general"))
