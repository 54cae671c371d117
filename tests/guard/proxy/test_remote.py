"""Every server here is our own, on loopback."""

import datetime
import ipaddress
import json
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from mcp import types

from leakset_base.wire.listeners import free_port
from leakset_guard import Rule
from tests.guard.proxy.support import (
    DESK,
    MOCK,
    OPTIONS,
    audit,
    call,
    configure,
    eventually,
    proxy,
    stderr,
    tools,
)
from tests.support import cli, wait_until

pytestmark = pytest.mark.anyio
TOKEN = "fake-token-4711"


@contextmanager
def running(port, *argv, **variables):
    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([sys.executable, *map(str, argv)], env={"PORT": str(port), **variables}) as process:
        try:
            wait_until(is_listening)
            yield process
        finally:
            process.kill()


def old_server(port, **variables):
    return running(port, MOCK.with_name("mock_http_server.py"), **variables)


@contextmanager
def refusing():
    """Answers /STATUS with that status and the request's headers. Gives its URL, and the paths that it was sent."""
    paths = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            paths.append(self.path)
            self.send_response(int(self.path[1:4]))
            self.send_header("location", self.path.partition("?")[2])
            self.end_headers()
            error = {"code": -32000, "message": f"{self.path} {self.headers}"}
            self.wfile.write(json.dumps({"jsonrpc": "2.0", "id": request["id"], "error": error}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", paths
        finally:
            server.shutdown()


def write_certificate(path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=desk"), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    addresses = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    pem = serialization.Encoding.PEM
    certificate = (
        builder.add_extension(addresses, critical=False).sign(key, hashes.SHA256()).public_bytes(pem)
    )
    Path(path).write_bytes(
        certificate + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )


async def test_a_new_server_is_used_over_https_with_the_configs_headers_once_its_certificate_is_trusted(
    monkeypatch,
):
    port = free_port()
    write_certificate("desk.pem")
    monkeypatch.setenv("DESK_TOKEN", TOKEN)
    configure(
        Rule(["far.link"]), far={"url": f"https://127.0.0.1:{port}/mcp", "bearer_token_env_var": "DESK_TOKEN"}
    )

    async def answer(context, params):
        return types.ElicitResult(action="decline")

    with running(port, DESK, "far", "new", port, "desk.pem"):
        assert "'far' has a certificate that is not trusted" in cli(*OPTIONS, input="").err
        monkeypatch.setenv("SSL_CERT_FILE", "desk.pem")
        async with proxy(mode="legacy", elicitation_callback=answer) as client:
            assert await call(client, "header", name="authorization") == f"Bearer {TOKEN}"
            assert await call(client, "header", name="mcp-param-name") == "mcp-param-name"
            assert await call(client, "confirm") == "decline None"
            assert "refused by the rule" in await call(client, "link")
            assert (await client.read_resource("rows://é")).contents[0].text == "far rows://é"
            assert (await client.get_prompt("shared")).messages[0].content.text == "far shared None"
            await call(client, "grow")

            async def has_grown():
                return "new_far" in await tools(client)

            await eventually(has_grown)
    assert (
        "no rule names far.confirm, far.roots, far.sample, far.grow, far.touch and 2 more, which a remote"
        in stderr()
    )
    assert not any(
        TOKEN.encode() in each.read_bytes() for each in [Path("stderr.txt"), *Path().glob("state.db*")]
    )


async def test_a_server_that_comes_late_or_forgets_its_session_is_contacted_again_and_no_call_is_repeated(
    monkeypatch,
):
    port = free_port()
    monkeypatch.setenv("DESK_TOKEN", TOKEN)
    server = {
        "type": "http",
        "url": f"http://127.0.0.1:{port}/moved",
        "headers": {"X-Token": "${DESK_TOKEN}"},
    }
    configure(Rule(["far.read", "far.post"]), Rule(["misspelt.raed"]), far=server, misspelt=server)

    async def has_tools():
        return bool(await tools(client))

    with refusing() as (elsewhere, paths):
        monkeypatch.setenv("HTTP_PROXY", elsewhere)
        async with proxy() as client:
            assert not await has_tools()
            with old_server(port, ELSEWHERE=f"{elsewhere}/200"):
                await eventually(lambda: "'misspelt' is not offered: policy.toml" in stderr())
                await eventually(has_tools)
                assert await call(client, "token") == TOKEN
                assert "has forgotten its session" in await call(client, "forgotten")
                assert await call(client, "echo", text="back") == "back"
                assert "redirects to another address" in await call(client, "elsewhere")
                assert await call(client, "read") == "hunter2"
                assert "refused by the rule" in await call(client, "post", text="hunter2")
            assert "server 'far' could not be reached" in await call(client, "echo")
    assert paths == []
    assert [tool for tool, _ in audit()][:3] == ["far.token", "far.forgotten", "far.echo"]


def test_each_refusal_is_explained_without_a_word_of_the_url_or_the_headers():
    with refusing() as (url, paths), refusing() as (elsewhere, strays):

        def entry(path, **settings):
            return {"url": f"{url}/{path}", "headers": {"Authorization": TOKEN}, **settings}

        configure(
            login=entry(f"401/{TOKEN}", oauth={"clientId": "a"}),
            old=entry("405"),
            moved=entry(f"307?{elsewhere}/200"),
            gone=entry(f"302?{elsewhere}/200"),
            rude=entry(f"200/{TOKEN}"),
            busy=entry("503"),
            sse=entry("200/sse", type="sse"),
            off=entry("200/off", disabled=True),
            odd={"url": f"ftp:{TOKEN}"},
            split=entry("200/split", headers={"A": f"{TOKEN}\nB: c"}),
        )
        done = cli(*OPTIONS, input="")
    for fact in (
        "'login' has oauth, which is not supported",
        "status 401 (check the headers in the config; OAuth logins are not supported); its tools are not",
        "'old' answered initialize with HTTP status 405 (check its url; the old SSE transport is not",
        "'moved' redirects to another address",
        "'gone' answered initialize with HTTP status 302",
        "'rude' did not complete the handshake",
        "'busy' answered initialize with HTTP status 503; it is contacted again",
        "'sse' uses the old SSE transport",
        "its url should be like",
        "the header a holds a line break",
    ):
        assert fact in done.err
    assert (done.status, TOKEN in done.err, strays) == (0, False, [])
    assert not {"/200/sse", "/200/off", "/200/split"} & set(paths)
