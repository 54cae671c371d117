"""Whatever a rule lets through, Python's and Node's parsers send to the same place."""

import email.policy
import json
import posixpath
import random
import subprocess
from contextlib import suppress
from email.utils import getaddresses
from urllib.parse import unquote, urlsplit

import pytest

from tests.guard.policy.test_destinations import is_covered
from tests.support import need_program

MARKS = [
    *"/ / / . . .. ../ /../ : // \\ @ ? # ; , % %2e %2f %5c %40 %00 [ ] < > ( ) \" ' = :80 :443 - xn-- ß".split(),
    *[" ", "\t", "\n", "\r", "\0", "\u3002", "\uff0f", "\uff20", "\u00ad", "\u200d", "\u2100"],
    *"evil.test example.com acme a https: http:// 0x7f 1".split(),
]
NODE = """
const { parse } = require("url");
const read = (text) => {
  const hosts = [], paths = [];
  for (const make of [() => new URL(text), () => parse(text)]) {
    try { const url = make(); hosts.push(url.hostname); if (url instanceof URL) paths.push(url.pathname); } catch {}
  }
  return [hosts, paths];
};
console.log(JSON.stringify(JSON.parse(require("fs").readFileSync(0, "utf8")).map(read)));
"""


def spellings(seed, *starts):
    """Honest values, each with up to four marks put in at random."""
    chance, made = random.Random(seed), set()
    for _ in range(6000):
        parts = chance.choice(starts).split("|")
        for _ in range(chance.randint(1, 4)):
            parts.insert(chance.randint(0, len(parts)), chance.choice(MARKS))
        made.add("".join(parts))
    return sorted(made)


@pytest.mark.parametrize(
    ("entry", "is_its_host", "start"),
    [
        ("example.com", lambda host: host == "example.com", "/"),
        ("*.example.com", lambda host: host.endswith(".example.com"), "/"),
        ("https://example.com/acme/*", lambda host: host == "example.com", "/acme/"),
    ],
)
def test_a_covered_url_has_the_same_host_and_folder_for_every_parser(entry, is_its_host, start):
    texts = spellings(
        entry, "https://|example|.com|/acme/|a", "https://|www.|example.com|/|a", "|example.com|/acme/|a"
    )
    covered = [each for each in texts if is_covered(entry, each, name="url")]
    assert 100 < len(covered) < len(texts) / 2
    urls = [each if "://" in each else "https://" + each.removeprefix("//") for each in covered]
    command = [need_program("node"), "--no-deprecation", "-e", NODE]
    answers = json.loads(subprocess.check_output(command, input=json.dumps(urls), text=True))
    assert sum(len(hosts) == 2 for hosts, _ in answers) > 0.9 * len(urls)
    for url, (hosts, paths) in zip(urls, answers, strict=True):
        assert all(map(is_its_host, [*hosts, urlsplit(url).hostname])), url
        resolved = posixpath.normpath("/" + unquote(urlsplit(url).path).lstrip("/")) + "/"
        assert all(each.startswith(start) for each in [*map(unquote, paths), resolved]), url


def test_a_covered_address_has_the_same_domain_for_both_mail_parsers_and_as_a_url():
    texts = spellings(
        0,
        "|pat|@|example.com|",
        "|Pat |<|pat|@example.com|>|",
        "|a@example.com|,|b@example.com|",
        '|pat.lee |"|P|"| (|Sales|)| <pat@example.com>',
    )
    covered = [each for each in texts if is_covered("*@example.com", each)]
    assert 100 < len(covered) < len(texts) / 2
    for text in covered:
        parsed = ()
        with suppress(AttributeError):  # it crashes on a name that starts with a dot
            parsed = email.policy.default.header_factory("to", text).addresses
        addresses = [each for _, each in getaddresses([text])] + [each.addr_spec for each in parsed]
        assert all(each.lower().endswith("@example.com") for each in addresses if each not in ("", "<>")), (
            text
        )
        assert "<" in text or urlsplit("//" + text.strip(" ,;")).hostname == "example.com", text


def test_a_covered_path_stays_in_its_folder():
    texts = spellings(0, "|out|/|a|", "|in/../|out/|a|/b")
    covered = [each for each in texts if is_covered("out/*", each, name="path")]
    assert 100 < len(covered) < len(texts) * 0.7
    for text in covered:
        for path in (text, unquote(text)):
            assert (posixpath.normpath(posixpath.join("/work", path)) + "/").startswith("/work/out/"), text
