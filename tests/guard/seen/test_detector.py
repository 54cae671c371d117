import json
import string
import uuid

import pytest

from leakset_base.errors import InputError
from leakset_guard.seen.detector import LARGEST, Scan, text_in
from leakset_guard.seen.vendor_rules import vendor_rules
from tests.guard.seen.tokens import GITHUB, KEY_LINES, PASSWORD, PRIVATE_KEY, drawn

HEX = "0123456789abcdef"
UUID = str(uuid.UUID(drawn(32, HEX)))
TOKENS = {
    "aws": "AKIA" + drawn(16, string.ascii_uppercase + "234567"),
    "github": GITHUB,
    "github, fine-grained": "github_pat" + f"_{drawn(22)}_{drawn(59)}",
    "gitlab": "glpat" + "-" + drawn(20),
    "slack": "xoxb" + f"-{drawn(12, string.digits)}-{drawn(13, string.digits)}-{drawn(24)}",
    "stripe": "sk_live" + "_" + drawn(24),
    "openai": "sk-proj" + f"-{drawn(74)}T3Blbk" + f"FJ{drawn(74, seed=1)}",
    "anthropic": "sk-ant" + f"-api03-{drawn(93)}AA",
    "google": "AIza" + drawn(35),
    "npm": "npm" + "_" + drawn(36),
    "sendgrid": "SG" + f".{drawn(22)}.{drawn(43)}",
    "jwt": "eyJ" + f"{drawn(30)}.eyJ{drawn(60)}.{drawn(43)}",
}


@pytest.mark.parametrize("token", TOKENS.values(), ids=TOKENS)
def test_a_vendors_token_is_found_wherever_it_stands(token):
    for text in (
        token,
        f"  12→see {token} here",
        json.dumps(json.dumps({"a": f"b\n{token}"})),
        f"f({token}, 1)",
    ):
        assert token in Scan(text).credentials(), text


@pytest.mark.parametrize(
    "form",
    [
        "API_KEY={}",
        "export DB_PASSWORD='{}'",
        "  db_password: {}",
        '{{"a":1,"clientSecret":"{}","b":2}}',
        'const apiKey = "{}";',
        'token: str = "{}"',
        "aws_secret_access_key = {}",
        "https://a.test/x?page=1&access_token={}&b=2",
        "postgres://app:{}@db:5432/app",
        "Authorization: Bearer {}",
        "mysql --password={} app",
    ],
)
def test_a_random_value_is_found_by_its_name(form):
    values = [drawn(24, seed=each) for each in range(20)] + [drawn(32, HEX, each) for each in range(20)]
    assert [each for each in values if each not in Scan(form.format(each)).credentials()] == []


def test_each_line_of_a_private_key_is_found_even_if_its_end_is_not_shown():
    for text in (PRIVATE_KEY, json.dumps({"pem": PRIVATE_KEY}), PRIVATE_KEY.rpartition("\n")[0]):
        assert Scan(text).credentials() >= set(KEY_LINES)


@pytest.mark.parametrize(
    "text",
    [
        "password = request.form.get('password')\ntoken = self._read_token(b64decode(x))",
        "const apiKey = process.env.OPENAI_API_KEY;\nsecret: config.oauth2ClientSecret,",
        f"commit {drawn(40, HEX)}\nsha256:{drawn(64, HEX)}\nid: {UUID}\ntoken: {UUID}",
        f'"integrity": "sha512-{drawn(86)}==",\nchecksum = "{drawn(64, HEX)}"\na v1.2.3 h1:{drawn(43)}=',
        f'"key": "{drawn(32)}", "nextPageToken": "{drawn(40)}", "public_key": "{drawn(44)}"',
        "API_KEY=your-api-key-here\nTOKEN=${GITHUB_TOKEN}\nSECRET=<your-secret>\nPASSWORD=changeme123",
        "pub private_key: Option<Zeroizing<Vec<u8>>>,",
        "ghp_" + "x" * 36,
        "AKIA" + "IOSFODNN7EXAMPLE\naws_secret_access_key = wJalrXUtnFEMI/K7MDENG/bPxRfiCY" + "EXAMPLEKEY",
        "postgres://user:password@localhost/db redis://:${PASSWORD}@cache.internal",
        f'password: "$2b$10${drawn(53)}"',
        'if line == "-----BEGIN PRIVATE KEY-----":\n    pass\n' * 3,
        f"data:image/png;base64,{drawn(100_000)}",
    ],
    ids=lambda text: text[:30],
)
def test_code_hashes_and_samples_are_no_credentials(text):
    assert Scan(text).credentials() == set()


def test_of_a_secret_file_the_plain_settings_are_not_followed():
    text = f"NODE_ENV=development\nMODEL=gpt-4o-mini-2024\nURL=http://localhost:3000\nDB_PASSWORD={PASSWORD}\nA={drawn(20)}"
    assert Scan(text).values() == {PASSWORD, drawn(20)}


def test_a_value_keeps_its_name_within_any_structure():
    result = [{"name": "DB_PASSWORD", "value": drawn(20)}, {"a": ({"api_key": drawn(21).encode()},)}]
    result.append(result)
    assert Scan(text_in(result)).credentials() == {drawn(20), drawn(21)}


def test_a_text_past_a_limit_is_an_error():
    with pytest.raises(InputError, match="more than 4 MB"):
        Scan("a " * (LARGEST // 2 + 1))
    with pytest.raises(InputError, match="more than 5 s"):
        Scan("a", deadline=0)


def test_most_of_the_librarys_rules_are_taken():
    assert len(vendor_rules()) > 400
