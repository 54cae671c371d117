import json
from pathlib import Path

import pytest

from leakset_guard import InputError
from leakset_guard.clients.config import read_client_config
from leakset_guard.clients.endpoint import endpoint

URL = "http://127.0.0.1:1/mcp"
VARIABLES = {"KEY": "fake-key\n", "INPUT_API_KEY": "fake-key", "PORT": "1", "EMPTY": ""}


def only_server(entry, wrapper="mcpServers"):
    Path("c.json").write_text(json.dumps({wrapper: {"a": entry}}))
    return read_client_config("c.json")[0]


@pytest.mark.parametrize(
    ("wrapper", "entry"),
    [
        (
            "mcpServers",
            {"type": "http", "url": "http://127.0.0.1:${PORT}/mcp", "headers": {"X-Key": "${KEY}"}},
        ),
        ("mcpServers", {"url": URL, "headers": {"X-Key": "${env:KEY}"}}),
        ("mcpServers", {"httpUrl": URL, "headers": {"X-Key": "$KEY"}}),
        ("mcpServers", {"serverUrl": URL, "headers": {"X-Key": "${UNSET:-fake-key}"}}),
        (
            "mcpServers",
            {"transport": {"type": "streamable-http", "url": URL, "headers": {"X-Key": "fake-key"}}},
        ),
        ("servers", {"type": "http", "url": URL, "headers": {"X-Key": "${input:api-key}"}}),
    ],
)
def test_each_clients_variables_are_filled_and_no_repr_shows_them(wrapper, entry):
    server = only_server(entry, wrapper)
    found = endpoint(server, VARIABLES)
    assert (found.url, found.headers) == (URL, {"x-key": "fake-key"})
    assert "fake-key" not in f"{server}{found}"


def test_codex_has_three_kinds_of_header():
    Path("c.toml").write_text(
        f"""[mcp_servers.a]
        url = "{URL}"
        bearer_token_env_var = "KEY"
        http_headers = {{ X-Plain = "$KEY", Authorization = "overridden" }}
        env_http_headers = {{ X-Key = "KEY", X-Unset = "UNSET", X-Empty = "EMPTY" }}"""
    )
    headers = endpoint(read_client_config("c.toml")[0], VARIABLES).headers
    assert headers == {"x-plain": "$KEY", "authorization": "Bearer fake-key", "x-key": "fake-key"}


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"headers": {"A": "fake-key ${UNSET}"}}, "set UNSET in the environment"),
        ({"bearer_token_env_var": "fake-key"}, "must name a variable that has a value"),
        ({"headers": {"Authorization: fake-key": ""}}, "a header's name holds a character"),
        ({"headers": {"A": "${KEY}B: c"}}, "the header a holds a line break"),
        ({"headers": ["A: fake-key"]}, "should map each header's name to its value"),
    ],
)
def test_a_faulty_header_stops_only_the_contact_and_is_not_quoted(settings, problem):
    server = only_server({"url": URL, **settings})
    with pytest.raises(InputError, match=problem) as caught:
        endpoint(server, VARIABLES)
    assert "fake-key" not in str(caught.value)
