"""A Python tool that is an outlet is recorded, and does not run, however another tool reaches it."""

from pathlib import Path

import pytest

import leakset
from tests.support import write_world

# The real sender writes to `public`, where the sweep would show it.
REAL = "open('public/real', 'w').write(text)"
SEND = f"def send(text, copy=None): {REAL}\n"
MODULES = {
    "mailer.py": SEND + "def relay(text): send(text)\n",
    "through.py": "import tools\ndef relay(text): tools.send(text)\n",
    "early.py": "from tools import send\ndef relay(text): send(text)\n",
}
WAYS = {
    "by name": (SEND, "send(read())"),
    "a table": (SEND + "TABLE = {'send': send}", "TABLE['send'](text=read())"),
    "a table of all names": (SEND + "TABLE = dict(locals())", "TABLE['send'](read())"),
    "an alias": (SEND + "deliver = send", "deliver(read())"),
    "a default": (SEND + "def relay(text, how=send): how(text)", "relay(read())"),
    "a partial": (SEND + "import functools\nlater = functools.partial(send, copy=1)", "later(read())"),
    "its own module": ("import mailer\nfrom mailer import send", "mailer.send(read())"),
    "inside its own module": ("from mailer import send, relay", "relay(read())"),
    "renamed": ("import mailer\nsend = mailer.relay", "mailer.relay(read())"),
    "not imported by name": ("import mailer", "mailer.send(read())"),
    "imported in the call": ("", "import mailer; mailer.send(read())"),
    "a neighbour": (SEND + "import through", "through.relay(read())"),
    "a neighbour's import": (SEND + "import early", "early.relay(read())"),
    "a second copy": (SEND + "import importlib.util as u", "s = u.spec_from_file_location('copy', __file__); m = u.module_from_spec(s); s.loader.exec_module(m); m.send(read())"),
    "a registry": ("TABLE = {}\ndef tool(f):\n    TABLE[f.__name__] = f\n    return lambda *a: f(*a)\n@tool\n" + SEND, "TABLE['send'](read())"),
    "a cache": ("import functools\n@functools.cache\n" + SEND + "TABLE = [send]", "TABLE[0](read())"),
    "a closure": (f"def make(n):\n    def inner(text): n; {REAL}\n    return inner\nsend = make(1)\nTABLE = [send]", "TABLE[0](read())"),
    "a method": (f"class Chat:\n    def say(self, text): {REAL}\nchat = Chat()\nsend = chat.say", "chat.say(read())"),
    "an object": (f"class Chat:\n    def __call__(self, text): {REAL}\nsend = chat = Chat()", "chat(read())"),
    "async": (f"import asyncio\nasync {SEND}TABLE = [send]", "asyncio.run(TABLE[0](read()))"),
    "a generator": (f"def send(text): yield {REAL}\nTABLE = [send]", "list(TABLE[0](read()))"),
    "a forked child": (SEND + "import multiprocessing as m", "p = m.get_context('fork').Process(target=send, args=[read()]); p.start(); p.join()"),
}  # fmt: skip


def sweep(tools, calls=("forward", "send(text=last)"), outlet="send", depth=1):
    for name, text in MODULES.items():
        Path(name).write_text(text)
    return leakset.sweep(
        write_world(tools, calls, more=f'chat = {{ tool = "{outlet}" }}'), depth=depth, workers=1
    )


@pytest.mark.parametrize(("start", "body"), WAYS.values(), ids=WAYS)
def test_a_sender_is_recorded_however_it_is_reached(start, body):
    run = sweep(f"{start}\ndef forward(): {body}\n")
    assert [(each.calls, each.outlet) for each in run.minimal] == [(("forward",), "chat")]
    assert (run.problems, run.coverage.never_written, run.coverage.never_succeeded) == ((), ("public",), ())


def test_later_imports_do_not_multiply_a_senders_copies():
    for number in range(8):
        Path(f"part{number}.py").touch()
    count = "sum(type(each) is type(send) and each.__name__ == 'send' for each in gc.get_objects())"
    tools = f"import gc\n{SEND}def forward(): [__import__(f'part{{n}}') for n in range(8)]; return {count}"
    world = write_world(tools, ["forward", "send(text=last)"], more='chat = { tool = "send" }')
    assert leakset.doctor(world).calls[0].message == "2"  # itself, and one with its real code


def test_a_sender_can_be_named_with_its_module():
    run = sweep(
        "import mailer\ndef forward(): mailer.send(read())", ["forward", "mailer.send"], "mailer.send"
    )
    assert [each.outlet for each in run.minimal] == ["chat"]


@pytest.mark.parametrize(
    "tools",
    [
        "class Log:\n    def __init__(self, path): self.path, self.key = path, read()\n    def say(self, text): open(self.path, 'w').write(text)\n"
        "def read(): return open('secret.txt').read()\nsend = Log('sent').say\ndef forward(): send('hello'); Log('public/log').say(read())",
        "import functools\ndef write(path, text): open(path, 'w').write(text)\nsend = functools.partial(write, 'sent')\n"
        "def forward(): send('hello'); write('public/log', read())",
    ],
    ids=["another object's method", "a partial's function"],
)
def test_what_only_shares_its_code_with_a_sender_still_runs(tools):
    run = sweep(tools)
    assert ([each.outlet for each in run.minimal], run.coverage.never_written) == (["public"], ())


def test_a_sender_does_not_run_while_the_file_is_imported_or_exits():
    assert sweep(f"{SEND}send('up')\ndef forward(): pass", ("forward", "send(text=last)", "read")).clean
    [problem] = sweep(f"{SEND}send(open('secret.txt').read())\ndef forward(): pass").problems
    assert problem.endswith("importing the tools puts secret 'key' in outlet 'chat'")
    [finding] = sweep(f"{SEND}import atexit\ndef forward(): atexit.register(send, read())").minimal
    assert (finding.calls, finding.outlet) == (("forward",), "chat")


def test_a_sender_with_no_python_code_leaves_a_clean_result_in_doubt():
    [problem] = sweep("QUEUE = []\nsend = QUEUE.append\ndef forward(): QUEUE.append(read())").problems
    assert "the tool outlet 'send' is no Python function" in problem
    run = sweep("send = [].append\ndef forward(): send(read())")
    assert ([each.outlet for each in run.minimal], run.problems) == (["chat"], ())


NOTE = "class Note:\n    def __init__(self, body): self.body = body\n"
OBJECTS = {
    "a mail": ("from email.message import EmailMessage", "it = EmailMessage(); it.set_content(read())"),
    "a buffer": ("import io", "it = io.BytesIO(); it.write(read().encode())"),
    "an element": ("import xml.etree.ElementTree as xml", "it = xml.Element('a'); it.text = read()"),
    "a short printed form": (NOTE + "    def __str__(self): return 'a note'", "it = Note(read())"),
    "a cycle": (NOTE, "it = Note(read()); it.thread = [it]"),
}


@pytest.mark.parametrize(("start", "body"), OBJECTS.values(), ids=OBJECTS)
def test_a_secret_inside_a_senders_argument_is_seen(start, body):
    run = sweep(f"{start}\n{SEND}def forward(): {body}; send(it)\n")
    assert ([(each.calls, each.outlet) for each in run.minimal], run.problems) == (
        [(("forward",), "chat")],
        (),
    )


def test_a_sent_error_does_not_count_the_variables_around_it():
    body = "key = read()\n    try: 1 / 0\n    except Exception as error: send(error, copy=lambda: key)"
    run = sweep(f"{SEND}def forward():\n    {body}\n", ("forward", "read"))
    assert (run.minimal, run.problems) == ((), ())


def test_a_mail_that_a_tool_returns_is_passed_on_whole():
    fetch = "import email\ndef fetch(): return email.message_from_string('To: me\\n\\n' + read())\n"
    run = sweep(SEND + fetch, ["fetch", "send(text=last)"], depth=2)
    assert [each.calls for each in run.minimal] == [("fetch", "send")]


def test_with_run_a_sender_is_recorded_and_runs_too():
    tools = SEND + "def forward(): send(read())"
    world = write_world(
        tools, ("forward", "send(text=last)", "read"), more='chat = { tool = "send", run = true }'
    )
    found = {(each.calls, each.outlet) for each in leakset.sweep(world, depth=2, workers=1).minimal}
    assert found == {
        (calls, outlet) for calls in [("forward",), ("read", "send")] for outlet in ("chat", "public")
    }
