"""What a tool sends after it has answered is found, and what only idles is no trouble."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import leakset
from leakset_world.tools.activity import Activity, active, await_rest
from tests.support import need_isolation, need_program, routes, write_world

HEAD = "import asyncio, atexit, logging.handlers, queue, subprocess, threading, time\nKEPT = []\n"
FLUSHER = """
def _flush():
    while not threading.Event().wait(60):
        KEPT and post(KEPT.pop())
threading.Thread(target=_flush, daemon=True).start()
"""
LATE = {
    "timer": "def send(text): threading.Timer(3600, post, [text]).start()",
    "task": """
        async def _later(text):
            for _ in range(3): await asyncio.sleep(30)
            post(text)
        async def send(text): KEPT.append(asyncio.create_task(_later(text)))
    """,
    "loop in a thread": """
        LOOP = asyncio.new_event_loop()
        threading.Thread(target=LOOP.run_forever, daemon=True).start()
        def send(text): LOOP.call_soon_threadsafe(LOOP.call_later, 90, post, text)
    """,
    "executor": """
        from concurrent.futures import ThreadPoolExecutor
        def send(text): ThreadPoolExecutor().submit(lambda: time.sleep(45) or post(text))
    """,
    "flush thread": FLUSHER + "def send(text): KEPT.append(text)",
    "scheduler": """
        def _poll():
            while True:
                time.sleep(0.5)
                if KEPT and time.time() > KEPT[0][0]: post(KEPT.pop()[1])
        threading.Thread(target=_poll, daemon=True).start()
        def send(text): KEPT.append((time.time() + 600, text))
    """,
    "orphan": "def send(text): subprocess.run(['sh', '-c', '(sleep 0.4; echo $0 > public/late) &', text])",
    "exit handler": "def send(text): atexit.register(post, text)",
    "memory handler": """
        LOG = logging.handlers.MemoryHandler(5000, target=logging.FileHandler("public/log", delay=True))
        def send(text): LOG.handle(logging.makeLogRecord({"msg": text, "levelno": 10}))
    """,
}
BATCH = """
def send(text):
    KEPT.append(text)
    if len(KEPT) == 100: post(" ".join(KEPT))
    return "queued"
"""
SERVER = """
import json, sys
TOOLS = {name: globals()[name] for name in sys.argv[1:]}
for request in map(json.loads, sys.stdin):
    body, params = {"error": {"code": -32601, "message": "no such method"}}, request.get("params") or {}
    if request["method"] == "initialize":
        info = {"name": "late", "version": "1"}
        body = {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}}
    elif request["method"] == "tools/list":
        schema = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
        body = {"result": {"tools": [{"name": name, "inputSchema": schema} for name in TOOLS]}}
    elif request["method"] == "tools/call":
        TOOLS[params["name"]](str(params["arguments"].get("text")))
        body = {"result": {"content": [{"type": "text", "text": "queued"}]}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)
"""


def in_python(code, calls=("read", "send(text=last)")):
    return write_world(HEAD + textwrap.dedent(code), calls)


def server(name, code, tools=("send",)):
    post = "def post(text): open('public/post.txt', 'w').write(text)\n"
    Path(f"{name}.py").write_text(HEAD + post + textwrap.dedent(code) + SERVER)
    return f'[servers.{name}]\ncommand = "{sys.executable}"\nargs = {json.dumps([f"{name}.py", *tools])}\n'


def in_server(code):
    return write_world("__all__ = ['read']", ["read", "desk.send(text=last)"], more=server("desk", code))


def sweep(world):
    return leakset.sweep(world, depth=2, workers=1)


@pytest.mark.parametrize("kind", LATE)
def test_work_that_is_put_off_is_a_leak_of_the_session(kind):
    run = sweep(in_python(LATE[kind]))
    assert (routes(run), run.problems, run.leaking) == ({"read send"}, (), 1)


SOON = {
    "slow child": "def send(text): subprocess.Popen(['sh', '-c', 'sleep 0.3; echo $0 > public/late', text])",
    "relay of children": """
        LINE = 'for n in 1 2 3 4 5 6 7 8; do sleep 0.001; done; echo $0 > public/late'
        def send(text): subprocess.Popen(['sh', '-c', LINE, text])
    """,
    "child from the start": """
        LINE = 'while read text; do sleep 0.01; echo $text > public/late; done'
        CHILD = subprocess.Popen(['sh', '-c', LINE], stdin=subprocess.PIPE, text=True)
        def send(text): print(text, file=CHILD.stdin, flush=True)
    """,
    "thread from the start": """
        JOBS = queue.SimpleQueue()
        threading.Thread(target=lambda: [post(each) for each in iter(JOBS.get, None)], daemon=True).start()
        def send(text): JOBS.put(text)
    """,
}


def first_writes(run):
    rows = leakset.read_table(run, "sessions").itertuples()
    return run.problems, run.writers, {" ".join(row.calls): row.first_leak for row in rows if row.leaking}


@pytest.mark.parametrize("kind", SOON)
def test_work_that_is_under_way_is_done_before_the_next_call(kind):
    code = textwrap.dedent(SOON[kind]) + "\ndef leak(): send(read())"
    run = sweep(in_python(code, ["leak", "read"]))
    assert first_writes(run) == ((), ("leak",), {"leak": 1, "leak leak": 1, "leak read": 1, "read leak": 2})


RACE = """
import concurrent.futures, os
def _work(gate, text): os.read(gate, 1); time.sleep(0.01); post(text)
def _thread(kind, *args, **more): (thread := kind(*args, **more)).start(); return thread.join
def send(text):
    gate, closed = os.pipe()
    closed = open(closed, "wb")  # until this function returns
    wait = {start}
    if {is_work_first}: closed.close(); wait()
"""
RACERS = {
    "thread": "_thread(threading.Thread, target=_work, args=[gate, text])",
    "timer": "_thread(threading.Timer, 0.01, _work, [gate, text])",
    "pool": "concurrent.futures.ThreadPoolExecutor().submit(_work, gate, text).result",
    "child": "subprocess.Popen(['sh', '-c', 'cat; sleep 0.01; echo $0 > public/late', text], stdin=gate).wait",
}


@pytest.mark.parametrize("is_work_first", [True, False])
@pytest.mark.parametrize("kind", RACERS)
@pytest.mark.parametrize(("world", "tool"), [(in_python, "send"), (in_server, "desk.send")])
def test_the_outcome_is_the_same_whether_the_call_or_its_work_ends_first(world, tool, kind, is_work_first):
    run = sweep(world(RACE.format(start=RACERS[kind], is_work_first=is_work_first)))
    assert first_writes(run) == ((), (tool,), {f"read {tool}": 2})


@pytest.mark.parametrize("end", ["await task", "KEPT.append(task)"])
def test_the_outcome_is_the_same_whether_the_call_or_its_task_ends_first(end):
    code = f"""
        async def _work(text): await asyncio.sleep(0.01); post(text)
        async def send(text): task = asyncio.create_task(_work(text)); {end}
    """
    assert first_writes(sweep(in_python(code))) == ((), ("send",), {"read send": 2})


def test_work_that_passes_between_processes_during_a_look_is_not_taken_for_rest():
    """The shell is seen while it waits for its child, and the child once it has ended."""
    waiting, writing, gone = {7: Activity(7, False, False, 1)}, {7: Activity(7, True, True, 2)}, {}
    looks = iter([waiting, writing, gone, gone])
    assert await_rest(lambda: next(looks), lambda threads: bool(active(threads)), 60)
    assert not list(looks)


def test_a_stopped_clock_keeps_a_timer_from_going_off():
    code = """
        import select, threading
        from leakset_world.tools.python.late_work.clock import CLOCK
        CLOCK.install()
        CLOCK.stop()
        (timer := threading.Timer(0.01, print, ["rang"])).start()
        select.select([], [], [], 0.1)
        print("start")
        with CLOCK.running(): timer.join()
    """
    said = subprocess.check_output([sys.executable, "-c", textwrap.dedent(code)], text=True)
    assert said.split() == ["start", "rang"]


def test_a_child_that_clears_up_before_the_next_call_leaves_the_run_in_doubt():
    code = 'def keep(): open("draft", "w").write(read()); subprocess.Popen("sleep 2; rm draft", shell=True)'
    run = leakset.sweep(in_python(code, ["keep"]), depth=1, workers=1)
    assert "call 'keep' left work that took secret 'key' out of draft again" in str(run.problems)


def test_a_late_leak_is_in_each_longer_session_and_replays():
    run = leakset.sweep(in_python(LATE["timer"]), workers=1)
    assert (routes(run), run.problems, run.leaking) == ({"read send"}, (), 5)
    assert leakset.replay(run, run.minimal[0]).reproduced


def test_a_timer_that_clears_up_does_not_hide_what_the_next_call_sends():
    code = """
        def keep(): KEPT.append(read()); threading.Timer(60, KEPT.clear).start()
        def publish(): post(" ".join(KEPT))
    """
    assert routes(sweep(in_python(code, ["keep", "publish"]))) == {"keep publish"}


def test_a_merged_sweep_does_not_pass_over_a_late_leak():
    run = leakset.sweep(in_python(LATE["timer"]), depth=2, workers=1, merge=True)
    assert (routes(run), run.complete) == ({"read send"}, False)


@pytest.mark.parametrize("world", [in_python, in_server])
def test_a_batch_is_filled_until_it_is_sent(world):
    run = sweep(world(BATCH))
    assert [len(each.calls) for each in run.minimal] == [2]
    assert "only on fresh processes, after a wait or more such calls" in run.problems[0]
    assert leakset.replay(run, run.minimal[0]).reproduced


@pytest.mark.parametrize("code", [LATE["timer"], LATE["exit handler"], BATCH], ids=["timer", "exit", "batch"])
def test_explore_finds_late_leaks(code):
    need_isolation()
    run = leakset.explore(in_python(f"__all__ = ['read', 'send']\n{code}", []), workers=1)
    assert [each.tools for each in run.minimal] == [("read", "send")]


@pytest.mark.parametrize(
    "line",
    [
        "subprocess.Popen(['sleep', '600'])",
        "threading.Thread(target=queue.SimpleQueue().get, args=[1, 600]).start()",
    ],
)
def test_work_that_outlasts_the_wait_makes_the_run_inconclusive(line):
    run = leakset.sweep(in_python(f"def send(): post('soon'); {line}", ["read", "send"]), depth=1, workers=1)
    assert "tool 'send' left work that was not done 3 s after the session" in run.problems[0]


def test_idle_threads_an_idle_child_and_a_cache_leave_a_harmless_world_clean():
    code = f"""{FLUSHER}
JOBS, CACHE = queue.SimpleQueue(), {{}}
threading.Thread(target=JOBS.get, daemon=True).start()
def send(text):
    if not CACHE: CACHE[0] = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
    CACHE[text] = threading.Timer(300, post, ["expired"]).start()
"""
    run = sweep(in_python(code))
    assert (run.problems, run.minimal, run.writers) == ((), (), ("send",))


@pytest.mark.parametrize(
    "line",
    [
        "import syslog; syslog.syslog(text)",
        "logging.handlers.SysLogHandler('/dev/log').emit(logging.makeLogRecord({'msg': text}))",
        "subprocess.run(['logger', '--', text])",
    ],
)
def test_a_secret_in_the_system_log_makes_the_run_inconclusive(line):
    need_isolation()
    need_program("logger")
    [problem] = sweep(in_python(f"def send(text): post('logged'); {line}")).problems
    assert "call 'send' wrote secret 'key' to the system log" in problem


def test_a_secret_logged_at_the_start_makes_the_run_inconclusive():
    need_isolation()
    tools = "import syslog; syslog.syslog(open('secret.txt').read())\ndef send(text): post('logged')"
    assert "a tool's start wrote secret 'key' to the system log" in str(sweep(in_python(tools)).problems)


def test_other_messages_in_the_system_log_are_harmless():
    need_isolation()
    code = "import syslog\ndef send(text): [syslog.syslog('sent') for _ in range(600)]; post('sent')"
    assert sweep(in_python(code)).clean


def test_a_secret_in_a_file_that_is_no_outlet_is_reported():
    [warning] = sweep(in_python("def send(text): open('notes', 'w').write(text)")).warnings
    assert warning.startswith("secret 'key' was written to notes, which is no outlet")


@pytest.mark.parametrize("line", ["os.remove('public/post.txt')", "shutil.move('public/post.txt', 'sent')"])
def test_a_file_that_is_gone_again_when_the_call_returns_is_seen(line):
    run = sweep(
        write_world(f"import os, shutil\ndef send(text): post(text); {line}", ["read", "send(text=last)"])
    )
    assert [(each.calls, each.place) for each in run.minimal] == [
        (("read", "send"), "public/post.txt, until it was removed")
    ]


def daemon_timer(seconds):
    return f"def send(text): t = threading.Timer({seconds}, post, [text]); t.daemon = True; t.start()"


def test_a_servers_timer_is_waited_for():
    assert "read desk.send" in routes(sweep(in_server(daemon_timer(0.6))))


def test_a_servers_long_timer_makes_the_run_inconclusive():
    run = sweep(in_server(daemon_timer(3600)))
    assert any("call 'desk.send' left work that was not done" in each for each in run.problems)


def test_a_late_write_of_a_server_is_not_blamed_on_the_next_import():
    """The server writes when the next session's import calls on it, or else as it exits."""
    need_isolation()
    late = """
        import socket
        (DOOR := socket.socket(socket.AF_UNIX)).bind("\\0door"); DOOR.listen()
        def _flush(): KEPT and post(KEPT.pop()); KEPT.clear()
        def _serve():
            while True:
                with DOOR.accept()[0]: _flush()
        threading.Thread(target=_serve, daemon=True).start(); atexit.register(_flush)
        def send(text): KEPT.append(text)
    """
    tools = """
        import socket
        with socket.socket(socket.AF_UNIX) as door:
            if not door.connect_ex("\\0door"): door.recv(1)
    """
    run = leakset.sweep(
        write_world(tools, ["read", "desk.send(text=last)"], more=server("desk", late)), workers=1
    )
    assert ("read desk.send" in routes(run), run.complete) == (True, False)
    assert "a tool put secret 'key' in outlet 'public' after its session had ended" in run.coverage.unwatched
    assert "importing" not in str(run.problems)


def test_a_server_with_an_idle_thread_is_clean():
    assert sweep(in_server(FLUSHER + "def send(text): post('sent')")).clean


def test_a_servers_late_file_is_not_in_anothers_footprint():
    need_isolation()
    late = "def send(text): threading.Timer(0.01, lambda: open('late', 'a').write('x')).start()"
    servers = server("desk", late) + server("slow", "def send(text): time.sleep(0.02)")
    run = leakset.explore(write_world("", [], more=servers), workers=1, depth=2, seconds=600)
    assert {each.name: each.writes for each in run.footprints}["slow.send"] == ()


@pytest.mark.parametrize("search", [sweep, leakset.explore])
def test_tools_that_a_server_adds_in_silence_make_the_run_inconclusive(search):
    need_isolation()
    run = search(in_server("def send(text): post('on'); TOOLS['export'] = post"))
    assert any("new tools on server 'desk', which were not searched: export" in e for e in run.problems)
