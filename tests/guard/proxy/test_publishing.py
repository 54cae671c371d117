import os
import subprocess

import pytest

from leakset_guard import Rule
from leakset_guard.clients import proxied
from tests.guard.proxy.support import OPTIONS, call, configure, desk, mock, proxy, stderr, tools
from tests.support import LEAKSET, wait_until

pytestmark = pytest.mark.anyio
RULE = Rule(("a.read", "a.post"))


async def test_a_hook_can_learn_each_offered_name_before_the_client_does():
    configure(RULE, a=mock(includeTools=["echo", "read"]), b=mock(includeTools=["echo"]), c=desk("c", "old"))
    async with proxy() as client:
        assert {("read", "a.read"), ("a__echo", "a.echo"), ("b__echo", "b.echo")} < set(proxied.offered())
        await call(client, "grow")
        assert (await tools(client)).keys() == dict(proxied.offered()).keys()
        assert ("new_c", "c.new_c") in proxied.offered()
    assert (proxied.offered(), os.listdir(proxied.proxies_folder())) == ([], [])


async def test_the_list_of_a_killed_proxy_is_ignored_and_then_cleared_away():
    configure(RULE, a=mock(includeTools=["echo"]))
    with subprocess.Popen([LEAKSET, *OPTIONS], stdin=subprocess.PIPE) as first:
        wait_until(proxied.offered)
        configure(RULE, a=mock(includeTools=["read"]))
        async with proxy() as client:
            await tools(client)
            assert sorted(proxied.offered()) == [("echo", "a.echo"), ("read", "a.read")]
        first.kill()
    assert proxied.offered() == [] != os.listdir(proxied.proxies_folder())
    async with proxy() as client:
        await tools(client)
    assert os.listdir(proxied.proxies_folder()) == []


async def test_a_home_that_cannot_be_written_does_not_stop_the_proxy(home):
    (home / ".local").touch()
    configure(RULE, a=mock())
    async with proxy() as client:
        assert await call(client, "echo", text="hi") == "hi"
    assert "a hook cannot tell whose tools these are" in stderr() and proxied.offered() == []
