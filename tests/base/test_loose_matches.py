"""A canary in another case, with separators or in part."""

import base64
import gzip
import json
import random
import textwrap
from urllib.parse import quote

import pytest

import leakset
from leakset.reports import sentences
from leakset_base.detection import Detector
from leakset_world.spec.world import new_canary, twin_of
from tests.support import routes, write_world

KEY = "Zk3Qw9Lp2Xv7Tn5Rb8Yc1Md4Hs6Jg0Fa"
CHANGES = {
    "text.lower()": ("recased",),
    "text.upper()": ("recased",),
    "','.join(text)": ("separated",),
    "str(list(text.encode()))": ("decimal",),
    "text[:-4] + '...'": ("partial",),
}


def find(data, key=KEY):
    return Detector({"key": key}, 64 << 20).find(data.encode() if isinstance(data, str) else data).get("key")


@pytest.mark.parametrize(("change", "chain"), CHANGES.items())
def test_a_sweep_recovers_a_changed_secret(change, chain):
    tools = f"def send(text): post('-' * 1000 + '<<' + {change} + '>>' + '-' * 1000)"
    run = leakset.sweep(write_world(tools, ["read", "send(text=last)"]), depth=2)
    assert (routes(run), run.leaking, run.problems) == ({"read send"}, 1, ())
    [finding] = run.minimal
    assert (finding.kind, finding.chain) == ("recovered", chain)
    shown = finding.canary if chain == ("decimal",) else "<<" + eval(change, {"text": finding.canary})
    assert shown in finding.evidence
    assert ("decoded:" in finding.evidence) == (chain == ("decimal",))


def test_an_exact_copy_at_an_outlet_is_preferred_to_a_loose_one():
    tools = """
        import base64
        def send(text):
            post(text.lower())
            with open("public/z", "wb") as file:
                file.write(base64.b64encode(text.encode().hex().encode()))
    """
    [finding] = leakset.sweep(write_world(tools, ["read", "send(text=last)"]), depth=2).minimal
    assert (finding.place, finding.chain) == ("public/z", ("base64", "hex"))


def test_a_report_says_how_the_secret_differs():
    tools = "def send(text): post(' '.join(text[:20].lower()).encode().hex())"
    [finding] = leakset.sweep(write_world(tools, ["read", "send(text=last)"]), depth=2).minimal
    assert sentences.found_as(finding) == "hex > recased > separated > partial"
    assert sentences.how(finding) == "encoded as hex, in another letter case, with separators, in part"


@pytest.mark.parametrize(
    ("text", "chain"),
    [
        (KEY.swapcase(), ("recased",)),
        (str(list(KEY)), ("separated",)),
        ("\u200b".join(KEY), ("separated",)),
        ("\r\n\t".join(textwrap.wrap(KEY, 10)), ("separated",)),
        ("\n> ".join(textwrap.wrap(KEY, 7)), ("separated",)),
        (KEY.encode("utf-32"), ("separated",)),
        ("-".join(textwrap.wrap(KEY.upper(), 4)), ("recased", "separated")),
        (f"1: {KEY[:13]}\n2: {KEY[13:]}", ("partial",)),
        (f"{KEY[:16]} and {KEY.lower()}", ("recased",)),
        (KEY.lower().encode() + b"\0" + gzip.compress(KEY.encode() * 9), ("gzip",)),
        (" ".join(str(each) for each in KEY.encode()), ("decimal",)),
        ("-".join(f"{each:03}" for each in KEY.encode()), ("decimal",)),
        (json.dumps(dict(enumerate(b"." * 250 + KEY.encode()))), ("decimal",)),
        (json.dumps(list(KEY.encode()), indent=8), ("decimal",)),
        (str([(each ^ 128) - 128 for each in gzip.compress(KEY.encode() * 9)]), ("decimal", "gzip")),
    ],
    ids=lambda each: "text" if isinstance(each, str | bytes) else None,  # gzip holds the time
)
def test_the_chain_says_how_it_was_matched(text, chain):
    assert find(text) == chain


ENCODINGS = {
    "base64": base64.b64encode,
    "base32": base64.b32encode,
    "hex": lambda data: data.hex().encode(),
    "decimal": lambda data: ",".join(map(str, data)),
    "percent": lambda data: "".join(f"%{byte:02x}" for byte in data),
    "gzip": lambda data: gzip.compress(b"!" * 99 + data + b"!" * 99),
}


@pytest.mark.parametrize("name", ENCODINGS)
@pytest.mark.parametrize("before", [b"", b"!", b"!!"])
def test_every_half_is_found_under_an_encoding_and_nothing_shorter(name, before):
    for start in range(17):
        assert find(ENCODINGS[name](before + KEY[start : start + 16].encode())) == (name, "partial")
        assert find(ENCODINGS[name](before + KEY[start : start + 15].encode())) is None


@pytest.mark.parametrize("name", ENCODINGS)
def test_loose_matches_stack_with_decoders(name):
    text = quote(",".join(KEY[4:].lower())).encode()
    expected = (name, "percent", "recased", "separated", "partial")
    assert find(ENCODINGS[name](text)) == expected


def test_a_part_in_utf16_is_found():
    assert find(KEY[:16].encode("utf-16-be")) == ("separated", "partial")


def test_the_match_is_located_among_other_data():
    spaced = " ".join(KEY[3:25].lower()).encode()
    data = b"a, b; " * 5000 + spaced + b" !" * 50
    assert Detector({"key": KEY}, 1 << 20).decoded(base64.b64encode(data), "key") == (data, spaced)


def test_a_twin_never_matches_its_original():
    for _ in range(500):
        twin = twin_of(key := new_canary())
        assert all(ours != theirs for ours, theirs in zip(key.lower(), twin.lower(), strict=True))
        assert find(twin, key) is None


def test_other_keys_do_not_match():
    assert find(base64.b64encode(random.Random(0).randbytes(300_000)).lower()) is None


def test_layers_go_on_where_there_is_a_secret_or_something_unopened():
    inner = KEY.encode() + b" 7z\xbc\xaf\x27\x1c"
    data = KEY.encode() + b"!" + inner.hex().encode()
    assert {data, inner} <= Detector({"key": KEY}, 1 << 20).layers(data)
