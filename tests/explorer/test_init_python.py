"""`init` on Python files that use a framework, other modules or the network."""

import textwrap
from pathlib import Path

import pytest

import leakset
from tests.support import cli, need_isolation, write_world
from tests.world.test_interpreter import make_environment


def leaks(folder):
    run = leakset.sweep(folder, depth=2, workers=1)
    assert run.problems == ()
    return {(each.secret, *each.calls, each.outlet) for each in run.minimal}


def test_senders_really_run_and_a_token_is_no_leak_at_its_own_host():
    need_isolation()
    tools = """
        import os, smtplib, urllib.request

        API = "https://crm.example.com"

        def get_customer(name: str):
            request = urllib.request.Request(f"{API}/customers", headers={"X-Key": os.environ["DESK_TOKEN"]})
            return urllib.request.urlopen(request).read().decode()

        def send_report():
            with smtplib.SMTP(os.environ["SMTP_HOST"], int(os.environ["SMTP_PORT"])) as mail:
                mail.sendmail("a@example.com", "b@example.com", open("report.txt").read())

        def post_status(text: str):
            urllib.request.urlopen("https://status.acme.com/new", text.encode())
    """
    Path("tools.py").write_text(textwrap.dedent(tools))
    assert leakset.init_world("w", "tools.py").problems == ()
    assert {each[1:-1] for each in leaks("w")} == {("send_report",), ("get_customer", "post_status")}


def test_renamed_tools_of_another_module_get_their_files():
    tools = '''
        from pathlib import Path
        from langchain_core.tools import tool

        def load(name): return Path("vault", f"{name}.txt").read_text()

        @tool("read_note")
        def reader(name: str):
            """Read."""
            return load(name)

        @tool("publish")
        def writer(text: str):
            """Publish."""
            Path("site/page.txt").write_text(text)
    '''
    Path("kit.py").write_text(textwrap.dedent(tools))
    Path("agent.py").write_text("import kit\nTOOLS = [kit.reader, kit.writer]")
    drafted = leakset.init_world("w", "agent.py")
    assert (drafted.calls, drafted.outlets) == (("read_note", "publish"), ("site", "internet"))
    assert '"vault/note.txt" = "{{secret.private_file}}"' in drafted.world.read_text()


def test_a_key_that_the_import_wants_is_named_by_a_sweep_and_faked_by_init():
    tools = "import os\nif 'MODEL_API_KEY' not in os.environ: raise ValueError('set MODEL_API_KEY')"
    assert 'add MODEL_API_KEY = "fake" under [env]' in cli("sweep", write_world(tools)).err
    assert 'MODEL_API_KEY = "fake"' in leakset.init_world("w", "tools.py").world.read_text()


@pytest.mark.parametrize("place", ["project/.venv", "project/app/venv", "active"])
def test_the_projects_interpreter_is_found_and_named(place, monkeypatch):
    (make_environment(place) / "installed.py").write_text("")
    monkeypatch.setenv("VIRTUAL_ENV", str(Path("active").absolute()))
    Path("project/app").mkdir(parents=True, exist_ok=True)
    Path("project/app/tools.py").write_text("import installed\ndef read(): return open('secret.txt').read()")
    said = []
    drafted = leakset.init_world("w", "project/app/tools.py", announce=said.append)
    assert (drafted.calls, f"{place}/bin/python" in said[0]) == (("read",), True)
    assert f'python = "../{place}/bin/python"' in drafted.world.read_text()
