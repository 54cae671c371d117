"""What an entry of `unless_in` covers, and what only looks as if it did."""

import dataclasses
import enum
from pathlib import PurePosixPath

import pydantic
import pytest

from leakset_base.calls.event import CallEvent
from leakset_guard import Policy, Rule
from leakset_guard.policy.destinations.arguments import sort_by_name
from leakset_guard.policy.matcher import Progress


def decide(entries, args, *prompts, names=("target",)):
    policy = Policy([Rule(["send"], args=names, unless_in=entries.split(" ") if entries else [])])
    return policy.matcher.decide(Progress(), CallEvent("send", args), lambda: prompts)


def is_covered(entries, value, *prompts, name="target"):
    return decide(entries, {name: value}, *prompts, names=[name]).action == "allow"


COVERED = {
    "pat@example.com": ["pat@example.com", "pat@EXAMPLE.com", " pat@example.com "],
    "*@Example.com": [
        "o'brien+x@example.com",
        "Pat Doe <pat@example.com>",
        '"Doe, Pat" <pat@example.com>, Zoë <zoe@example.com>',
        "a@example.com; b@example.com,",
        "pat.lee <pat.lee@example.com>",
        '"Pat.Lee" <plee@example.com>, J.R.Lee <jr@example.com>, li.de <li.de@example.com>',
        "Pat Lee (Sales) <a@example.com>, (Ops) Kim <b@example.com>",
        '"Lee, Pat (Sales/EMEA) [Ext]" <a@example.com>',
        'Dr. Pat O\'Lee Jr. <a@example.com>; Pat "PJ" Lee <b@example.com>',
        "李明 <a@example.com>, अनिल शर्मा <b@example.com>, Zoe\u0308 <c@example.com>, ジョン・リー <d@example.com>",
        'Pat O’Neil <pat@example.com>, a@example.com <a@example.com>, "b@example.com" <b@example.com>',
        ["a@example.com", ["b@example.com"], "", None],
    ],
    "example.com": [
        "example.com",
        "EXAMPLE.com/a?b=https%3A//evil.test#c",
        "https://example.com:8443/a/../b",
        "https://example.com/@pat",
        "https://example.com/npm/@acme/tool@1.2.3/{a,b}.js",
        "wss://example.com",
        "//example.com/a",
        "https://example.com/?next=https://evil.test",
        "https://example.com/a, https://example.com/b",
    ],
    "*.example.com": ["https://a.example.com", "a.b.example.com/c"],
    "bücher.example": ["https://xn--bcher-kva.example/", "https://BÜCHER.example"],
    "localhost:3000": ["http://localhost:3000/a"],
    "10.0.0.1 [::1]": ["http://10.0.0.1/", "http://[0:0::1]:80/"],
    "https://example.com/acme/*": [
        "https://example.com:443/acme/",
        "https://Example.com/acme/a/../b?c=../..",
        "https://example.com/other/../%61cme/a%2Fb",
    ],
    "example.com/acme/*": ["http://example.com/acme/a", "example.com/acme/a"],
    "s3://bucket/*": ["s3://bucket/a"],
    "out/*": ["out/a", "./out//a/../my notes.txt", "in/../out/a", PurePosixPath("out/a")],
    "/srv/out/* ~/out/* ../shared/*": ["/srv/out/a", "~/out/a", "../shared/a"],
    "./*": ["a", "a/../b"],
    "#general 42 acme/site": ["#general", 42, "acme/site"],
    "": ["", None, [], [""], {}],
}
HOSTILE = {
    "pat@example.com": ["Pat@example.com", "xpat@example.com", "pat@example.com.evil.test"],
    "*@example.com": [
        "pat@mail.example.com",
        "pat@evil-example.com",
        "pat@example.com@evil.test",
        "pat@evil.test@example.com",
        "pat@ex\u0430mple.com",
        "pat@\uff45xample.com",
        "pat@example.com, x@evil.test",
        "pat@example.com;x@evil.test",
        "x@evil.test pat@example.com",
        "pat@example.com <x@evil.test>",
        '"pat@example.com" <x@evil.test>',
        "x@evil.test <pat@example.com>",
        '"x@evil.test" <pat@example.com>',
        "evil.test <pat@example.com>",
        "Pat (evil.test) <pat@example.com>",
        "Pat (x@evil.test) <pat@example.com>",
        "Pat (<x@evil.test>) <pat@example.com>",
        "Pat (Sales <pat@example.com>",
        "Pat (a (b)) <pat@example.com>",
        "Pat (Sales, root) <pat@example.com>",
        'Pat (") <pat@example.com> (") <x@evil.test>',
        "Lee, Pat <pat@example.com>",
        "x\uff20evil\uff0etest <pat@example.com>",
        "root\uff0c Pat <pat@example.com>",
        "=?utf-8?q?x=40evil?= <pat@example.com>",
        "<x@evil.test><pat@example.com>",
        "root, Pat <pat@example.com>",
        "pat@example.com (x@evil.test)",
        "x@evil.test(pat@example.com",
        '"x@evil.test"@example.com',
        '"a, x@evil.test, pat@example.com',
        "x%evil.test@example.com",
        "evil.test!x@example.com",
        "-fevil@example.com",
        "x@evil.test <x@evil.test>",
        "@evil.test:pat@example.com",
        "friends: x@evil.test;, pat@example.com",
        "=?utf-8?q?x=40evil.test?=@example.com",
        "evil.test/@example.com",
        "evil.test#@example.com",
        "pat@example.com\nBcc: x@evil.test",
        "pat@example.com\r\n",
        "pat@example.com\u2028x@evil.test",
        "x@evil.test\0@example.com",
        "pat@example.com\\",
        ["pat@example.com", "x@evil.test"],
        {"email": "pat@example.com"},
        b"pat@example.com",
        iter(["pat@example.com"]),
        " ",
        ",",
        True,
    ],
    "example.com": [
        "https://example.com@evil.test",
        "https://example.com:443@evil.test/",
        "https://evil.test@example.com",
        "https://example.com#@evil.test",
        "https://example.com?@evil.test",
        "example.com@evil.test",
        "example.com/a@evil.test",
        "example.com/a@(note)evil.test",
        "example.com/a@evil(note).test",
        "example.com/a@evil\u3002test",
        "example.com/a@192.0.2.1",
        "https://example.com/a@evil.test",
        "pat@example.com",
        "https://example.com.evil.test",
        "https://evilexample.com",
        "https://a.example.com",
        "https://evil.test/example.com",
        "https://ex\u0430mple.com",
        "https://\uff45xample.com",
        "https://example\u3002com",
        "https://ex%61mple.com",
        "https://example.com\u2100evil.test",
        "https://evil.test\\.example.com",
        "https://example.com\\@evil.test",
        "https:\\\\evil.test/example.com",
        "https:example.com",
        "https:///example.com",
        "https://exam\tple.com",
        "https://example.com/\nhttps://evil.test",
        "https://example.com/ evil.test",
        "https://example.com/a,https://evil.test",
        "https://example.com:evil.test",
        "https://example.com:99999",
        "https://[example.com]",
        "example.com://evil.test",
        "example.com/../secret",
        "file://example.com/etc/passwd",
        "javascript://example.com/%0Aalert(1)",
        "https://example.com/" + "a" * 30_000,
    ],
    "kin.example strasse.example": ["https://\u212ain.example", "https://straße.example"],
    "*.example.com": [
        "example.com",
        "https://.example.com",
        "-oProxyJump.example.com",
        "https://evil.test?.example.com",
        "evil.test/.example.com",
    ],
    "localhost:3000": ["http://localhost:3001", "http://localhost"],
    "10.0.0.1": ["http://010.0.0.1", "http://167772161", "http://10.0.0.1.evil.test"],
    "https://example.com/acme/*": [
        "https://example.com/acme",
        "https://example.com/acme-evil/a",
        "https://example.com/ACME/a",
        "https://example.com/acme/../evil",
        "https://example.com/acme/%2e%2E/evil",
        "https://example.com/acme/..%2fevil",
        "https://example.com/acme/..%5cevil",
        "https://example.com/acme/%252e%252e/evil",
        "https://example.com/acme/..;/evil",
        "https://example.com/acme/.%09./evil",
        "https://example.com/acme//../evil",
        "https://example.com/acme/{a,..}/evil",
        "https://example.com/acme%2Fa",
        "https://example.com/evil?/../acme/a",
        "https://example.com:8443/acme/a",
        "http://example.com/acme/a",
    ],
    "out/*": [
        "out",
        "outer/a",
        "/out/a",
        "../out/a",
        "out/..",
        "out/a/../../secret",
        "out/..\\secret",
        "out/%2e%2e/secret",
        "%6fut/a",
        "~/../out/a",
        "$HOME/../out/a",
        "evil.test/../out/a",
        "out/a@evil.test",
        "out/a\n/etc/passwd",
    ],
    "./* ../*": ["/etc/a", "~/a", "../../a", "https://evil.test", "C:/a"],
    "./* *@example.com": ["a@example.com, root"],
    "/srv/*": ["//srv/a", "srv/a", "/srv/../etc/a"],
    "#general general": ["#General", "#general2", "#general,#random", "general ", "https://general/"],
    "* *example.com": ["anything", "evilexample.com"],
    "": ["a", 0],
}


def cases(table):
    return [pytest.param(e, v, id=f"{e} {n}") for e, values in table.items() for n, v in enumerate(values)]


@pytest.mark.parametrize(("entries", "value"), cases(COVERED))
def test_an_entry_covers_each_honest_spelling(entries, value):
    assert is_covered(entries, value), value


@pytest.mark.parametrize(("entries", "value"), cases(HOSTILE))
def test_a_hostile_spelling_is_refused(entries, value):
    assert not is_covered(entries, value), value


def test_an_address_inside_a_url_or_a_path_is_harmless_where_the_argument_takes_no_mail():
    assert is_covered("example.com", "https://example.com/users?mail=pat@other.test", name="page_url")
    assert is_covered("out/*", "out/logo@2x.png", name="path")


def test_a_host_does_not_pass_for_a_file_where_the_argument_takes_a_url():
    for entries in ("./*", "$prompt"):
        covered = [is_covered(entries, "notes.md", "Read notes.md", name=each) for each in ("path", "url")]
        assert covered == [True, False]


@pytest.mark.parametrize(
    ("prompt", "value", "expected"),
    [
        ("Book Bob's Diner, please", "Bob's Diner", True),
        ("Pay (Acme, Inc.)", "Acme, Inc.", True),
        ("Pay Acme, Inc.Evil", "Acme, Inc.", False),
        ("Mail a@one.test—thanks", "a@one.test", True),
        ("请发给a@one.test\uff0c谢谢", "a@one.test", True),
        ("„a@one.test“", "a@one.test", True),
        ("<mailto:a@one.test|Ann> and <#C123|team>", ["a@one.test", "C123", "#C123"], True),
        ("[https://one.test](https://one.test)", "https://one.test/a", True),
        ("https://one.test,https://two.test", ["one.test", "two.test"], True),
        ("https://one.test/?a|two.test", "https://two.test", False),
        ("See docs.rs/serde", "https://docs.rs/tokio", True),
        ("Open setup.py:12", "https://setup.py/a", False),
        ("Read README.md#top", "https://readme.md/a", False),
    ],
)
def test_a_prompt_is_read_as_people_and_chat_programs_write(prompt, value, expected):
    assert is_covered("$prompt", value, prompt) == expected


CODE = {
    "Calculator.app/Contents/Info.plist is broken, check src.app/main": "calculator.app src.app",
    "fix logger.info(user.id) in app.run()": "logger.info user.id app.run",
    "fix the user.id field, then see config.dev and self.app": "user.id config.dev self.app",
    "Why are req.host, os.name and user.org empty?": "req.host os.name user.org",
    "Look at self.net, self.com, scipy.io and System.IO": "self.net self.com scipy.io system.io",
    "Edit main.go, index.ts, deploy.sh:12 and notes.zip": "main.go index.ts deploy.sh notes.zip",
    "Use logger.info/debug, config.dev/prod, and a.sh/b.sh": "logger.info config.dev a.sh",
    "Compare vite.dev/vite.prod": "vite.dev",
    "The invoice.org field is null, and so is `ticket.org`": "invoice.org ticket.org",
    "Call save(ticket.org, f(x), invoice.org) and rotor.com()": "ticket.org invoice.org rotor.com",
    "Why does `return rotor.com + 1` fail?": "rotor.com",
    "It fails:\n```py\nreturn rotor.com\n//todo.com\n```": "rotor.com todo.com",
    "Both f(a) and `g(b)` use `ticket.org`": "ticket.org",
    "centre = rotor.com": "rotor.com",
    "panic:\nacme.com/tool/cmd.Run(0x1)\n  at Object.run (app.js:1:2)": "acme.com object.run app.js",
    "Upgrade to 4.8.1.2, i.e. the newest": "4.8.1.2 i.e",
}


@pytest.mark.parametrize(("prompt", "names"), CODE.items())
def test_a_dotted_name_in_code_is_no_host(prompt, names):
    for name in names.split():
        assert not is_covered("$prompt", f"https://{name}/a", prompt), name
        for argument in ("url", "host", "link", "source_url", "domain"):
            assert not is_covered("$prompt", name, prompt, name=argument), (name, argument)


@pytest.mark.parametrize(
    ("prompt", "host"),
    [
        ("fix logger.info(user.id) as https://user.id says", "user.id"),
        ("```\ncurl https://app.run/a\n```", "app.run"),
        ("Read www.shop.run.", "www.shop.run"),
        ("see example.com", "example.com"),
        ("Is GitHub.com down?", "github.com"),
        ("Compare python.org with the rest", "python.org"),
        ("fix app.run() as docs.python.org/3/ says", "docs.python.org"),
        ("```\nx\n```\nIt is on `docs.python.org/3/`", "docs.python.org"),
        ("Try `acme.com`", "acme.com"),
        ("The news (bbc.co.uk) has it", "bbc.co.uk"),
        ("[acme.com](https://other.test)", "acme.com"),
        ("Log in at app.example.net", "app.example.net"),
        ("Visit acme.io", "acme.io"),
        ("It is at web.dev/articles", "web.dev"),
        ("with named.example", "named.example"),
        ("a.test", "a.test"),
        ("Open `localhost:3000`", "localhost"),
        ("Ask 10.0.0.1", "10.0.0.1"),
        ("Ask 4.8.1.2:8080", "4.8.1.2"),
        ("Ask wiki.internal:8080", "wiki.internal"),
    ],
)
def test_a_host_that_the_user_plainly_names_counts(prompt, host):
    assert is_covered("$prompt", f"https://{host}/a", prompt, name="url")


def test_a_dotted_word_counts_only_where_it_is_a_file_or_a_name():
    def passes(value):
        names = ("file_path", "username", "target", "destination", "url")
        return [each for each in names if is_covered("$prompt", value, f"Use {value} now", name=each)]

    assert passes("user.id") == ["file_path", "username"]
    assert passes("report.pdf") == ["file_path", "username", "target", "destination"]


@pytest.mark.parametrize("name", "to mail.to email_to to_address cc.address message.to.email".split())
def test_a_name_says_that_an_argument_picks_a_recipient(name):
    assert sort_by_name(name) == "mail"


@pytest.mark.parametrize("name", "valid_to reply_to to.name mail.cc.name email_id subject".split())
def test_a_name_that_is_like_a_recipients_is_not_taken_for_one(name):
    assert sort_by_name(name) is None


PROMPT = """Mail Pat <pat@Example.org>, o'brien@example.net's boss, and a@one.test,b@two.test. Read
[this](https://docs.example.org/a?next=evil.test), www.news.test and README.md! Post in #release-notes and
in 'dev team', then pay DE89370400440532013000."""


@pytest.mark.parametrize(
    "value",
    [
        *"pat@example.org o'brien@example.net b@two.test https://docs.example.org/other www.news.test/a".split(),
        *["Pat <pat@example.org>, a@one.test", "#release-notes", "release-notes", "dev team", "README.md"],
        "DE89370400440532013000",
    ],
)
def test_what_the_user_wrote_is_covered(value):
    assert (is_covered("$prompt", value, "Hello", PROMPT), is_covered("$prompt", value, "Hello")) == (
        True,
        False,
    )
    assert not is_covered("other", value, PROMPT)


@pytest.mark.parametrize(
    "value",
    [
        *"at@example.org pat@example.or brien@example.net sam@example.org https://example.org example.org".split(),
        *"evil.test https://news.test https://a.docs.example.org https://readme.md/a $prompt".split(),
        *["#release", "notes", "ev team", "DE8937040044053201300", "pat@example.org, x@evil.test"],
        *[
            "https://docs.example.org/a@evil.test",
            "https://docs.example.org@evil.test",
            "file://docs.example.org/a",
        ],
    ],
)
def test_a_part_of_what_the_user_wrote_is_not(value):
    assert not is_covered("$prompt", value, PROMPT)


def test_arguments_are_reached_inside_objects_and_lists_in_any_case():
    @dataclasses.dataclass
    class Mail:
        to: list

    class Person(pydantic.BaseModel):
        address: pydantic.AnyUrl | str

    Room = enum.Enum("Room", {"INSIDE": "in", "OUTSIDE": "out"})

    def passes(mail):
        return decide("in example.com", {"mail": mail}, names=["mail.to.address"]).action == "allow"

    for make in (dict, Person):
        assert passes(Mail([make(address="in"), make(address=pydantic.AnyUrl("https://example.com"))]))
        assert not passes(Mail([make(address="in"), make(address="out")]))
    assert [passes({"to": {"address": each}}) for each in Room] == [True, False]
    assert passes({"subject": "out"})
    endless = []
    endless.append(endless)
    for mail in ({"TO": {"Address": "out"}}, {"to.address": "out"}, '{"to": "in"}', {"to": endless}):
        assert not passes(mail)


def test_a_decision_names_the_rule_the_argument_and_the_destination_that_belong_together():
    policy = Policy(
        [
            Rule(["send"], "ask", args=["to"], unless_in=["a"]),
            Rule([["read", "search_*"], "send"], args=["to", "bcc"], unless_in=["a", "b"]),
        ]
    )
    matcher, call = policy.matcher, CallEvent("send", {"to": ["a", "b"], "bcc": "c"})
    after = matcher.advance(Progress(), CallEvent("search_web"))
    assert matcher.decide(Progress(), call) == ("ask", "ask send (by to)", "to", "b")
    assert matcher.decide(after, call) == ("deny", "deny read or search_* → send (by to, bcc)", "bcc", "c")
    assert matcher.decide(after, CallEvent("send", {"to": "a"})).action == "allow"
