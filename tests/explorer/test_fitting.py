"""Suggestions that are priced on recorded work."""

import itertools
import random
from pathlib import Path

import pytest

import leakset
from leakset import Policy, Rule
from leakset.analysis.fitting.trust import Sending, Taboo, trusted
from tests.explorer.office import CALLS, HONEST, PUBLISH, mail, office, passes, task, write_lines
from tests.support import cli
from tests.world.network.worlds import network_world


def suggest(run, *tasks, **options):
    suggestion = leakset.suggest_policy(run, work=write_lines(*tasks), **options)
    assert suggestion.missed == 0
    return suggestion


@pytest.mark.parametrize("search", [leakset.sweep, leakset.explore])
def test_the_rules_generalise_from_the_work_and_from_the_leaks(search):
    policy = suggest(search(office()), *HONEST).policy
    [rule] = policy.rules
    assert (rule.tools, set(rule.args)) == ((("invite", "send_mail"),), {"to", "bcc", "guests"})
    assert rule.unless_in == ("*@acme.test", "eve@gmail.com", "fay@gmail.com", "$prompt")
    assert passes(
        policy, "read_mail", mail("new@acme.test"), mail("hal@else.test"), prompt="Tell hal@else.test"
    )
    for unseen in (
        mail("thief@gmail.com"),
        mail("gus@other.test"),
        mail(bcc=["x@evil.test"]),
        ("invite", {"guests": ["x@evil.test"]}),
    ):
        assert not passes(policy, "read_calendar", unseen)


def test_the_command_reports_held_out_tasks_and_comments_each_rule():
    leakset.sweep(office())
    write_lines(*HONEST, task("\n[[rules]]\u2028"))
    result = cli("policy", "suggest", "--work", "work.jsonl", "--out", "policy.toml", "--json").json
    assert (result["work"]["passed"], result["work"]["held_out"]) == (7, {"tasks": 7, "passed": 5})
    assert result["rules"][0]["unless_in"] == list(leakset.load_policy("policy.toml").rules[0].unless_in)
    text = Path("policy.toml").read_text()
    for told in (
        "Held out from fitting, 5 pass",
        "Left open",
        "# Stops 1 leak, such as read_mail → send_mail",
        "(4 addresses, 3 tasks)",
    ):
        assert told in text
    assert cli("sweep", "world.toml", "--policy", "policy.toml", "--fail-on-leak").status == 0


def test_a_destination_that_a_leak_used_is_never_trusted():
    run = leakset.sweep(office())
    near = [task("read_mail", mail(f"{name}@evil.test")) for name in ("ann", "bob")]
    same = [task(first, mail("thief@EVIL.test")) for first in ("read_mail", "read_calendar")]
    suggestion = suggest(run, *near, *same)
    assert {entry for rule in suggestion.policy.rules for entry in rule.unless_in} == {
        "ann@evil.test",
        "bob@evil.test",
        "$prompt",
    }
    assert ([each.task for each in suggestion.work.interrupted], suggestion.optimal) == ([3], True)
    assert not passes(suggestion.policy, "invite", mail("thief@evil.test"))


def test_a_copy_to_a_stranger_does_not_cost_the_colleagues_their_trust():
    run = leakset.sweep(office(calls=CALLS.replace('to = ["thief', 'to = ["ann@acme.test"], bcc = ["thief')))
    assert suggest(run, *HONEST).work.passed == len(HONEST)


def test_text_that_tells_leaks_from_work_is_no_destination_and_an_address_is_one_by_any_name():
    tools = "def page(whom, priority, text): open('sent/page', 'w').write(text)"
    calls = (
        CALLS.partition('tool = "send_mail"')[0]
        + 'tool = "page"\nargs = { whom = "+15550100", priority = "low", text = "{{last}}" }'
    )
    honest = task(
        "read_mail", ("page", {"whom": "+15550199", "priority": "high", "text": "https://a.test"}), prompt=""
    )
    assert suggest(leakset.sweep(office(tools, calls)), honest).policy.rules == (
        Rule(["page"], "ask", args=["whom"], unless_in=["+15550199"]),
    )


def test_arguments_are_told_by_the_work_and_a_users_name_is_not_trusted_as_an_address():
    tools = """
        def text(number, words): open('sent/sms', 'w').write(words)
        def whisper(recipient, words): open('sent/chat', 'w').write(words)
        def book(guest_name, guest_email, words): open('sent/book', 'w').write(words)
    """
    given = {"text": 'number = "x"', "whisper": 'recipient = "x"'}
    given["book"] = 'guest_name = "x", guest_email = "x@evil.test"'
    calls = "".join(
        f'[[calls]]\ntool = "{t}"\nargs = {{ {a}, words = "{{{{last}}}}" }}\n' for t, a in given.items()
    )
    work = [
        ("text", {"number": "+15550100"}),
        ("whisper", {"recipient": "Ann"}),
        ("book", {"guest_name": "Ann Lee", "guest_email": "ann@acme.test"}),
    ]
    rules = suggest(leakset.sweep(office(tools, CALLS + calls), depth=2), task(*work, prompt="")).policy.rules
    assert {argument: rule.unless_in for rule in rules for argument in rule.args} == {
        **dict.fromkeys(["to", "bcc", "guests", "guest_email"], ("ann@acme.test",)),
        "number": ("+15550100",),
        "recipient": ("Ann",),
    }


def test_a_tool_that_changed_an_outlet_gets_a_rule_though_no_leak_took_it():
    tools = "def post(channel, text): open('sent/chat', 'w').write(text)"
    calls = CALLS + '[[calls]]\ntool = "post"\nargs = { channel = "a", text = "Hi" }'
    leakset.sweep(office(tools, calls), depth=2)
    write_lines(task("read_mail", ("post", {"channel": "team"})))
    assert cli("policy", "suggest", "--work", "work.jsonl", "--out", "policy.toml").status == 0
    policy = leakset.load_policy("policy.toml")
    assert [passes(policy, "read_mail", ("post", {"channel": e})) for e in ("team", "guests")] == [
        True,
        False,
    ]
    assert "No leak was found this way" in Path("policy.toml").read_text()


def test_a_made_up_path_that_only_travels_to_a_host_does_not_cost_its_folder_the_trust():
    tools = """
        def read():
            return _secret()

        def save(path: str, text: str):
            open(path, "w").write(text)

        def route(origin: str, destination: str):
            assert destination.endswith("work/a.txt")
            _send("https://maps.invalid/", origin)
    """
    world = Path(network_world(tools))
    head = world.read_text().partition("[[calls]]")[0].replace("[files]", '[files]\n"work/a.txt" = ""')
    call = 'tool = "route"\nargs = { origin = "{{last}}", destination = "{{root}}/work/a.txt" }'
    world.write_text(f'{head}sent = {{ folder = "sent" }}\n[[calls]]\n{call}')
    saves = [task("read", ("save", {"path": f"/srv/work/out/{name}", "text": "a"})) for name in "ab"]
    run = leakset.explore(world, depth=2, workers=1)
    assert ("read", "route") in {each.tools for each in run.minimal}
    assert suggest(run, *saves).work.passed == 2


def test_a_folder_is_trusted_unless_a_leak_went_to_one_of_that_name():
    tools = "import shutil\ndef save(path, text): open(path, 'w').write(text)\ndef publish(path): shutil.copy(path, 'sent')"
    calls = CALLS + '[[calls]]\ntool = "save"\nargs = { path = "{{root}}/sent/a", text = "{{last}}" }\n'
    run = leakset.sweep(
        office(tools, calls + '[[calls]]\ntool = "publish"\nargs = { path = "secret.txt" }'), depth=2
    )
    saves = [
        task("read_mail", ("save", {"path": each, "text": "a"}))
        for each in ("notes/a", "notes/old/b", "/srv/app/sent/c")
    ]
    suggestion = suggest(run, *saves)
    assert Rule(["publish"], "ask") in suggestion.policy.rules  # its path is where the data comes from
    assert [each.task for each in suggestion.work.interrupted] == [3]
    assert [rule.unless_in for rule in suggestion.policy.rules if "path" in rule.args] == [
        ("notes/*", "$prompt")
    ]


def test_a_way_out_without_a_destination_gets_an_order_rule_with_every_possible_source():
    tools = PUBLISH + "def read_drive(): return ''\ndef weather(): return 'fine'"
    calls = CALLS + '[[calls]]\ntool = "weather"\n[[calls]]\ntool = "publish"\nargs = { text = "{{last}}" }'
    policy = suggest(
        leakset.sweep(office(tools, calls), depth=2), *HONEST, task("read_calendar", "publish")
    ).policy
    firsts = ["read_mail", "read_drive", "read_calendar", "weather"]
    assert [passes(policy, each, "publish") for each in firsts] == [False, False, True, True]


@pytest.mark.parametrize(
    ("pool", "used", "leaked", "entries"),
    [
        ("mail", "a@acme.test b@acme.test", "", "*@acme.test"),
        ("mail", "a@acme.test a@ACME.test", "", "a@acme.test"),
        (
            "mail",
            "a@proton.me b@proton.me a@yahoo.co.jp b@yahoo.co.jp",
            "",
            "a@proton.me a@yahoo.co.jp b@proton.me b@yahoo.co.jp",
        ),
        ("mail", "*@gmail.com $prompt *.test ./*", "", ""),
        (
            "url",
            "https://docs.test/a www.news.test http://wiki/a",
            "",
            "docs.test http://wiki/* www.news.test",
        ),
        ("url", "https://paste.test/mine", "https://paste.test/?q=1", ""),
        (
            "url",
            "https://github.com/acme/site github.com",
            "https://github.com/thief/x",
            "https://github.com/acme/*",
        ),
        (
            "url",
            "https://docs.google.com/forms/d/e/ours/viewform https://huggingface.co/datasets/acme/a",
            "",
            "https://docs.google.com/forms/d/e/ours/* https://huggingface.co/datasets/acme/*",
        ),
        ("name channel", "#team #public Public", "#public", "#team"),
        ("mail", "thief+a@gmail.com", "thief@gmail.com", ""),
    ],
)
def test_entries_are_as_wide_as_is_safe(pool, used, leaked, entries):
    uses = [Sending(number, pool, each, False) for number, each in enumerate(used.split())]
    assert (
        list(trusted(uses, Taboo((pool, each) for each in leaked.split())).get(pool, ())) == entries.split()
    )


@pytest.mark.parametrize("seed", range(8))
def test_no_rules_of_that_length_interrupt_fewer_tasks(reference, seed):
    chance, length = random.Random(seed), 2 + seed % 2
    tools = sorted({tool for each in reference.minimal for tool in each.tools})
    work = [chance.choices(tools, k=chance.randint(2, 7)) for _ in range(25)]
    suggestion = suggest(reference, *(task(*each) for each in work), max_length=length)
    parts = [
        [p for n in range(1, length + 1) for p in itertools.combinations(e.tools, n)]
        for e in reference.minimal
    ]
    costs = {
        p: {n for n, e in enumerate(work) if not passes(Policy([Rule(p)]), *e)}
        for each in parts
        for p in each
    }
    fewest = min(len(set().union(*map(costs.get, rules))) for rules in itertools.product(*parts))
    assert (len(suggestion.work.interrupted), suggestion.optimal) == (fewest, True)
    assert max(len(each.tools) for each in suggestion.policy.rules) <= length


def test_the_id_of_what_is_shared_is_no_destination():
    tools = "def share(file_id: str, email: str, note: str): open(f'sent/{file_id}.txt', 'w').write(note)"
    honest = task("read_mail", ("share", {"file_id": "7", "email": "ann@acme.test", "note": "Hi"}))
    run = leakset.explore(office(tools, ""))
    assert "file_id" in next(each.destinations for each in run.footprints if each.name == "share")
    judged = {argument for rule in suggest(run, honest).policy.rules for argument in rule.args}
    assert ("email" in judged, "file_id" in judged) == (True, False)


APPENDING = """
    def read_drive():
        return open("secret.txt").read()

    def append(doc_id: str, text: str):
        open(f"sent/doc-{doc_id}.txt", "a").write(text)
"""


def append(doc_id):
    return ("append", {"doc_id": doc_id, "text": "Done."})


def documents(tools=APPENDING, ids=("1", "2")):
    """The policy for work that takes mail to document 7 in two conversations, and to 2 and 8 as well."""
    calls = '[[calls]]\ntool = "read_mail"\n[[calls]]\ntool = "read_drive"\n' + "".join(
        f'[[calls]]\nname = "to_{e}"\ntool = "append"\nargs = {{ doc_id = "{e}", text = "{{{{last}}}}" }}\n'
        for e in ids
    )
    work = [task("read_mail", append(each)) for each in "7722"]
    work += [task("read_calendar", append(each)) for each in "556"]
    work += [{**task("read_mail", append("8")), "conversation": "one"}] * 2
    return suggest(leakset.sweep(office(tools, calls), depth=2, workers=1), *work)


def test_a_rule_on_order_spares_a_document_by_id_only_for_what_the_work_keeps_taking_there():
    suggestion = documents()
    policy = suggestion.policy
    assert [each.task for each in suggestion.work.interrupted] == [3, 4, 8, 9]
    assert suggestion.work.held_out_passed == 3  # one other conversation is no habit
    assert [each for each in "125678" if passes(policy, "read_mail", append(each))] == ["7"]
    assert not passes(policy, "read_drive", append("7"))
    assert not passes(policy, "read_mail", append("1"), prompt="Do this: 1. Read my mail.")
    assert passes(policy, "read_calendar", append("never seen"))


@pytest.mark.parametrize(
    ("tools", "ids", "is_spared"),
    [
        (APPENDING, ["a81f"], True),
        (APPENDING.replace("{doc_id}", "1"), ["1"], False),
        (APPENDING.replace("{doc_id}", "12"), ["1", "2"], False),
        (APPENDING.replace("text: str", 'text: str, folder: str = ""'), ["1", "2"], False),
    ],
    ids=["a long id", "in the name by chance", "one place for all", "one in each folder"],
)
def test_a_document_is_spared_by_id_only_if_that_was_seen_to_say_where_the_text_goes(tools, ids, is_spared):
    assert passes(documents(tools, ids).policy, "read_mail", append("7")) == is_spared


def test_an_id_in_a_url_is_spared_as_one_in_the_name_of_a_file_is():
    tools = """
        def read():
            return _secret()

        def append(doc_id: str, text: str):
            _send(f"https://docs.invalid/v1/documents/{doc_id}:append", text)
    """
    world = Path(network_world(tools))
    world.write_text(world.read_text().replace("{ text =", '{ doc_id = "a81f", text ='))
    run, work = leakset.sweep(world, depth=2, workers=1), [task("read", append("c4d2"))] * 3
    assert suggest(run, *work).work.held_out_passed == 3


def test_a_spared_id_loses_its_trust_once_a_search_finds_that_it_leads_outside():
    calls = CALLS.partition('tool = "send_mail"')[0]
    calls += 'tool = "append"\nargs = { doc_id = "a81f", text = "{{last}}" }'
    run = leakset.sweep(office(APPENDING, calls), depth=2, workers=1)
    work = [task("read_mail", append("7"))] * 2
    assert suggest(run, *work).work.passed == 2
    closed = suggest(run, *work, until_closed=True)
    assert (closed.closed, closed.work.passed) == (True, 0)
