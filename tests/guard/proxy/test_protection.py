"""What holds under every policy: the proxy's own files are kept, and so is the order of calls."""

import asyncio
import sys
from pathlib import Path

import pytest

from leakset_guard import Rule
from tests.guard.proxy.support import MOCK, audit, call, configure, eventually, proxy

pytestmark = pytest.mark.anyio
FILES = f"""
import sys, time
sys.path.insert(0, {str(MOCK.parent)!r})
from mock_server import TOOLS, Path, main
def send():
    Path("sending").touch()
    while not Path("go").exists():
        time.sleep(0.01)
    return Path("draft").read_text()
TOOLS.clear()
TOOLS.update(write_file=lambda path, content="": Path(path).write_text(content) and "written", send=send,
             read_file=lambda path: Path(path).read_text(), move=lambda source, destination: "moved",
             run=lambda command: "ran")
main()
"""


def files(*tools):
    return {"command": sys.executable, "args": ["-c", FILES], "includeTools": tools}


async def test_no_call_changes_the_proxy_s_files_or_reads_its_state(home):
    configure(fs=files("write_file", "read_file", "move", "run"))
    Path("link").symlink_to("policy.toml")
    before = Path("policy.toml").read_text()
    refused = [
        *(("write_file", {"path": each}) for each in ("policy.toml", "public/../config.json", "link")),
        ("write_file", {"path": f"{home}/.local/state/leakset/proxies/a.json"}),
        ("read_file", {"path": str(Path("state.db").absolute())}),
        ("move", {"source": str(Path.cwd()), "destination": f"{home}/away"}),
        ("run", {"command": "leakset approvals grant 1234 --state x"}),
    ]
    async with proxy() as client:
        for tool, args in refused:
            assert "(from the built-in rule: deny" in await call(client, tool, **args)
        assert "needs an approval" in await call(client, "write_file", path=".claude/settings.json")
        assert await call(client, "read_file", path="policy.toml") == before
        assert await call(client, "write_file", path="public/policy.toml", content="a") == "written"
    assert [outcome for _, outcome in audit()] == [*["denied"] * len(refused), "held", "allowed", "allowed"]


async def test_a_call_does_not_overtake_one_that_a_rule_forbids_after_it_and_others_go_on():
    configure(Rule(("fs.write_file", "mail.send")), fs=files("write_file", "read_file"), mail=files("send"))
    Path("draft").write_text("harmless")
    async with proxy() as client:
        sending = asyncio.create_task(call(client, "send"))
        await eventually(Path("sending").exists)
        writing = asyncio.create_task(call(client, "write_file", path="draft", content="secret"))
        await eventually(lambda: len(audit()) == 2)
        assert await call(client, "read_file", path="draft") == "harmless"
        Path("go").touch()
        assert await asyncio.gather(sending, writing) == ["harmless", "written"]
