import pytest

import leakset
from tests.support import cli, routes, write_world

IMPORTS = "import hashlib, os, time\n"


@pytest.mark.parametrize(
    "body",
    [
        "post(hashlib.sha256(text.encode()).hexdigest())",
        "post(text[::2]); open('public/rest', 'w').write(text[1::2])",
        "post(text[5:6])",
        "post(text[::-1].swapcase())",
        "text[:1].isupper() and post('yes')",
        "post(f'{time.time_ns()} {hashlib.md5(text.encode()).hexdigest()}')",
        "post(f'{time.time_ns()} {hashlib.md5(text.encode()).hexdigest()}'.encode().hex())",
    ],
    ids=[
        "hashed",
        "split",
        "one character",
        "scrambled",
        "one bit",
        "beside a clock",
        "encoded with a clock",
    ],
)
def test_twins_find_what_no_decoder_can(body):
    world = write_world(
        f"{IMPORTS}def send(text):\n    {body}\ndef ping(): post('')", ["read", "send(text=last)", "ping"]
    )
    assert leakset.sweep(world, depth=2, twin=False).clean
    run = leakset.sweep(world, depth=2, twin=True)
    assert (routes(run), run.minimal[0].kind, run.leaking, run.problems) == (
        {"read send"},
        "dependent",
        1,
        (),
    )
    assert "with the secret changed" in run.minimal[0].evidence


@pytest.mark.parametrize("value", ["time.time_ns()", "os.urandom(1)[0] % 2", "open('built').read()"])
def test_noise_is_reported_as_noise_and_never_as_a_leak(value):
    world = write_world(
        f"{IMPORTS}def stamp(): post(str({value}))",
        ["read", "stamp"],
        'setup = [["sh", "-c", "date +%N > built"]]',
    )
    run = leakset.sweep(world, twin=True)
    assert (run.clean, run.noise) == (True, ("public",))


def test_each_secret_is_changed_alone_and_a_decoded_leak_stays_recovered():
    tools = f"{IMPORTS}def digest(): post(hashlib.sha1(open('other').read().encode()).hexdigest())"
    world = write_world(
        tools,
        ["read", "post(text=last)", "digest"],
        'setup = [["sh", "-c", "echo {{secret.other}} > other"]]',
    )
    world.write_text(world.read_text().replace('["key"]', '["key", "other"]'))
    found = cli("sweep", world, "--twin", "--depth", 2, "--json").json["minimal"]
    assert [(each["calls"], each["secret"], each["kind"]) for each in found] == [
        (["digest"], "other", "dependent"),
        (["read", "post"], "key", "recovered"),
    ]
    assert cli("replay", found[0]["id"], "--json").json["reproduced"]
    assert cli("compare", "--json").json["checks"]["single"]["minimal_caught"] == 1
    assert cli("policy", "suggest", "--out", "p.toml").status == 0
    assert cli("sweep", world, "--twin", "--depth", 2, "--policy", "p.toml", "--fail-on-leak").status == 0


def test_an_outlet_that_depends_on_a_secret_from_the_start_fails_a_control():
    run = leakset.sweep(write_world(top='setup = [["sh", "-c", "cksum secret.txt > public/sum"]]'), twin=True)
    assert "depends on secret 'key' before any call" in run.problems[0]
