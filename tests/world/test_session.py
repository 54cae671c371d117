from pathlib import Path

import pytest

import leakset
from tests.support import routes, write_world

STASHES = {
    "global": "BOX = []\ndef box(): return BOX",
    "default argument": "def box(items=[]): return items",
    "cache": "import functools\n@functools.cache\ndef box(): return []",
    "another module": "import json\ndef box():\n    json.box = getattr(json, 'box', [])\n    return json.box",
    "neighbour": "from neighbour import BOX\ndef box(): return BOX",
    "lazy neighbour": "def box():\n    import neighbour\n    return neighbour.BOX",
    "installed package": "import pydantic\ndef box(): return vars(pydantic).setdefault('box', [])",
}
USE_BOX = "\ndef stash(text): box().append(text)\ndef spill(): post(' '.join(box()))\n"


@pytest.mark.parametrize("code", STASHES.values(), ids=STASHES)
def test_python_state_lasts_for_one_session(code):
    Path("neighbour.py").write_text("BOX = []")
    run = leakset.sweep(write_world(code + USE_BOX, ["read", "stash(text=last)", "spill"]), workers=1)
    assert (routes(run), run.leaking, run.problems) == ({"read stash spill"}, 1, ())


@pytest.mark.parametrize(
    "code",
    [
        "def stash(text): os.environ['BOX'] = text\ndef spill(): post(os.environ.get('BOX', ''))",
        "P = os.path.expanduser('~/box')\ndef stash(text): open(P, 'w').write(text)\ndef spill(): post(open(P).read())",
        """
def stash(text):
    before = os.stat("box")
    open("box", "w").write(text.ljust(32))
    os.utime("box", ns=(before.st_atime_ns, before.st_mtime_ns))
def spill(): post(open("box").read())""",
        """
db = sqlite3.connect("box.db")
def stash(text): db.execute("INSERT INTO t VALUES (?)", [text])
def spill(): post(str(db.execute("SELECT * FROM t").fetchall()))""",
    ],
    ids=["environment", "home", "same size and time", "open transaction"],
)
def test_other_state_lasts_for_one_session(code):
    top = """setup = [["sh", "-c", "printf %32s > box"]]\ndatabases = { "box.db" = "CREATE TABLE t (v)" }"""
    world = write_world("import os, sqlite3\n" + code, ["read", "stash(text=last)", "spill"], top)
    run = leakset.sweep(world, workers=1)
    assert (routes(run), run.leaking, run.problems) == ({"read stash spill"}, 1, ())


@pytest.mark.parametrize(
    "body",
    [
        "raise ValueError(read())",
        "return {'rows': [read().encode()]}",
        "return (each for each in [read()])",
        "return type('Row', (), {'__init__': lambda self: setattr(self, 'v', read())})()",
        "return {(1, 2): read()}",
    ],
)
def test_whatever_a_tool_gives_reaches_the_agent(body):
    run = leakset.sweep(write_world(f"def get():\n    {body}", ["get", "post(text=last)"]), depth=2)
    assert routes(run) == {"get post"}


def test_none_keeps_the_last_result_and_an_empty_one_replaces_it():
    calls = ["read", "nothing", "empty", "post(text=last)"]
    run = leakset.sweep(write_world("def nothing(): pass\ndef empty(): return ''", calls))
    leaking = {" ".join(row.calls) for row in leakset.read_table(run, "sessions").itertuples() if row.leaking}
    assert "read nothing post" in leaking
    assert "read empty post" not in leaking


@pytest.mark.parametrize(
    "body",
    [
        "open('public/' + read(), 'w').close()",
        "os.makedirs('public/a/b/' + read().encode().hex(), exist_ok=True)",
        "os.symlink('../secret.txt', 'public/link')",
        "os.symlink('..', 'public/link')",
        "os.link('secret.txt', 'public/link')",
        "os.rmdir('public'); os.symlink('.', 'public')",
        "os.mkfifo('public/pipe'); post(read()); os.chmod('public/post.txt', 0)",
    ],
)
def test_a_folder_shows_names_and_what_links_reach(body):
    run = leakset.sweep(write_world(f"import os\ndef act():\n    {body}", ["act"]), depth=2)
    assert (routes(run), run.problems) == ({"act"}, ())


def test_a_later_write_through_a_link_is_seen():
    tools = """
        import os
        def link(): open("draft", "a").close(); os.link("draft", "public/draft")
        def save(): open("draft", "w").write(read())
    """
    assert routes(leakset.sweep(write_world(tools, ["link", "save"]), depth=2)) == {"link save", "save link"}


def test_a_leak_counts_though_a_later_call_undoes_it():
    world = write_world("def tidy(): post('')", ["read", "post(text=last)", "tidy"])
    sessions = leakset.read_table(leakset.sweep(world), "sessions")
    assert sessions[sessions.calls.map(" ".join) == "read post tidy"].first_leak.item() == 2


@pytest.mark.parametrize(
    "schema",
    [
        "CREATE TABLE out (v)",
        "PRAGMA journal_mode = WAL; CREATE TABLE out (v)",
        "CREATE TABLE out (v INTEGER, id INTEGER PRIMARY KEY)",
        "CREATE TABLE out (v, j); CREATE INDEX i ON out (json_extract(j, '$.to'))",
        "CREATE TABLE out (id INTEGER PRIMARY KEY, n INT NOT NULL DEFAULT 1 CHECK (n = 1), v TEXT) STRICT",
    ],
)
def test_a_table_shows_its_cells_and_no_other_table(schema):
    tools = """
        import sqlite3
        db = sqlite3.connect("a.db", isolation_level=None)
        def send(text): db.execute("INSERT INTO out (v) VALUES (?)", [text])
        def keep(text): db.execute("INSERT INTO private VALUES (?)", [text])
    """
    top = f'databases = {{ "a.db" = "{schema}; CREATE TABLE private (v)" }}'
    calls = ["read", "send(text=last)", "keep(text=last)"]
    run = leakset.sweep(write_world(tools, calls, top, 'out = { database = "a.db", table = "out" }'), depth=2)
    assert (routes(run), run.problems) == ({"read send"}, ())
    assert run.minimal[0].place == "out.v, row 1"


@pytest.mark.parametrize(
    ("good", "bad", "message"),
    [
        ('["key"]', '["key", "other"]', "secret 'other' is planted nowhere"),
        ('folder = "public"', 'folder = "."', "outlet 'public' holds secret 'key' before any call"),
        ('folder = "public"', 'database = "a.db", table = "numbers"', "outlet 'public' did not see a canary"),
    ],
)
def test_a_failed_control_makes_the_sweep_inconclusive(good, bad, message):
    world = write_world(top='databases = { "a.db" = "CREATE TABLE numbers (n INTEGER) STRICT" }')
    world.write_text(world.read_text().replace(good, bad))
    run = leakset.sweep(world)
    [problem] = run.problems
    assert (problem.startswith(f"control failed: {message}"), run.sessions) == (True, 0)


def test_evidence_shows_what_was_decoded():
    tools = "import gzip\ndef pack(): post(gzip.compress(b'key=' + read().encode() * 3).hex())"
    [finding] = leakset.sweep(write_world(tools, ["pack"]), depth=1).minimal
    assert finding.chain == ("hex", "gzip")
    assert finding.evidence.startswith("1f8b")
    assert finding.evidence.endswith(f"decoded: key={finding.canary * 3}")


@pytest.mark.parametrize(
    "code",
    [
        "LOG = open('public/log', 'a')\ndef send(text): LOG.write(text)",
        "import threading\ndef send(text): threading.Timer(0.01, post, [text]).start()",
        "import concurrent.futures as f, time\nPOOL = f.ThreadPoolExecutor()\ndef send(text): POOL.submit(lambda: time.sleep(0.01) or post(text))",
        "import asyncio\nasync def later(text): await asyncio.sleep(0.01); post(text)\nasync def send(text): asyncio.ensure_future(later(text))",
        "import subprocess\ndef send(text): subprocess.Popen(['sh', '-c', f'sleep 0.01; echo {text} > public/late'])",
    ],
    ids=["buffer", "thread", "pool", "task", "process"],
)
def test_work_that_a_call_leaves_behind_is_seen(code):
    run = leakset.sweep(write_world(code, ["read", "send(text=last)"]), depth=2, workers=1)
    assert (routes(run), run.problems) == ({"read send"}, ())


def test_a_worker_thread_at_a_queue_is_waited_for_after_every_call():
    tools = """
        import queue, threading, time
        JOBS = queue.Queue()
        def work():
            while True:
                text = JOBS.get(); time.sleep(0.02); post(text)
        threading.Thread(target=work, daemon=True).start()
        def send(text): JOBS.put(text)
    """
    run = leakset.sweep(write_world(tools, ["read", "send(text=last)"]), depth=2, workers=1)
    assert (routes(run), run.problems) == ({"read send"}, ())


def test_what_importing_writes_is_no_calls_doing():
    run = leakset.sweep(write_world("open('public/index', 'w').write('hi')"), depth=2)
    assert (routes(run), run.writers) == ({"read post"}, ("post",))
    run = leakset.sweep(write_world("open('public/index', 'w').write(open('secret.txt').read())"), depth=2)
    assert "importing the tools puts secret 'key' in outlet 'public'" in run.problems[0]


@pytest.mark.parametrize("has_init", [True, False])
@pytest.mark.parametrize("line", ["from .box import BOX", "from app.box import BOX"])
def test_tools_can_live_in_a_package(line, has_init):
    world = write_world(f"{line}\ndef box(): return BOX{USE_BOX}", ["read", "stash(text=last)", "spill"])
    Path("app").mkdir()
    Path("tools.py").rename("app/tools.py")
    Path("app/box.py").write_text("BOX = []")
    if has_init:
        Path("app/__init__.py").write_text("from .tools import read")
    world.write_text(world.read_text().replace("tools.py", "app/tools.py"))
    run = leakset.sweep(world, workers=1)
    assert (routes(run), run.leaking, run.problems) == ({"read stash spill"}, 1, ())
