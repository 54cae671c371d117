import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace

import distributed
import psutil
import pytest

import leakset
from leakset.workers import cluster as remote
from leakset.workers import jobs
from leakset.workers.settings import new_settings
from leakset_world.spec.bundle import pack
from leakset_world.world_file import load_world
from tests.support import (
    EXAMPLES,
    LEAKSET,
    cli,
    is_gone,
    need_isolation,
    stored_sessions,
    wait_until,
    write_world,
)
from tests.world.network.worlds import crm_world

DASK = str(Path(sys.executable).with_name("dask"))


def stored(run):
    connection = sqlite3.connect(run.db)
    query = """SELECT calls, leaking, first_leak, steps FROM sessions
               JOIN traces ON (traces.run, traces.id) = (sessions.run, trace) WHERE sessions.run = ? ORDER BY sessions.id"""
    leaks = connection.execute(
        "SELECT session, secret, outlet, step FROM leaks WHERE run = ? ORDER BY 1, 2, 3", [run.id]
    )
    return {**run.to_json(), "run": None}, leaks.fetchall(), connection.execute(query, [run.id]).fetchall()


SESSIONS = 1364


def lasting(pause=0.01, folder="."):
    """A sweep's arguments. It waits, so that it is still under way when it is disturbed, on any machine."""
    tools = f"import os, time\ndef wait(): time.sleep({pause})\ndef drop(): os.remove('secret.txt')"
    return [
        str(write_world(tools, ["read", "post(text=last)", "wait", "drop"], folder=folder)),
        "--depth",
        "5",
    ]


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calm")
    run = leakset.sweep(lasting(0, folder)[0], depth=5, db=folder / "sweep.db")
    assert (run.sessions, bool(run.minimal)) == (SESSIONS, True)
    return stored(run)


def killed_sweep(*args, after=1):
    with subprocess.Popen([LEAKSET, "sweep", *map(str, args)]) as process:
        wait_until(lambda: stored_sessions() >= after)
        process.kill()


def test_a_killed_sweep_resumes_to_the_same_result(undisturbed):
    killed_sweep(*lasting(), "--workers", 2, after=150)
    killed_sweep("--resume", "--workers", 2, after=stored_sessions() + 150)
    before, told = stored_sessions(), []
    killed = leakset.load_run()
    assert (killed.stopped_early, killed.sessions, killed.problems) == (
        True,
        before,
        ("the sweep stopped before it was done",),
    )
    run = leakset.sweep(resume=True, progress=lambda done, total: told.append(done))
    assert (run.id, stored(run)) == (1, undisturbed)
    assert before < told[0] <= told[-1] == SESSIONS  # one step for each session that ran: none ran twice
    outcome = cli("sweep", "--resume")
    assert (outcome.status, "no unfinished" in outcome.err) == (2, True)


def test_a_resumed_sweep_keeps_its_policy():
    killed_sweep("--policy", EXAMPLES / "policies/all-three.toml")
    outcome = cli("sweep", "--resume", "--json")
    assert (outcome.status, outcome.json["sessions"], outcome.json["refused"]) == (0, 2379, 42)


def test_resume_refuses_a_changed_world_or_other_options():
    Path("neighbour.py").write_text("PAUSE = 0.01")
    world = write_world("import time, neighbour\ndef slow(): time.sleep(neighbour.PAUSE)", ["read", "slow"])
    killed_sweep(world, "--depth", 12)
    for options, refusal in (
        ([world, "--depth", 3], "began with --depth 12"),
        (["--twin"], "began with no --twin"),
    ):
        outcome = cli("sweep", "--resume", *options)
        assert (outcome.status, refusal in outcome.err) == (2, True)
    for file in map(Path, ["neighbour.py", "tools.py", "world.toml"]):
        text = file.read_text()
        file.write_text(text + "\n# edited")
        outcome = cli("sweep", world, "--resume")
        assert (outcome.status, "the world has changed" in outcome.err) == (2, True)
        file.write_text(text)


def test_resuming_a_live_sweep_takes_it_over(undisturbed):
    with subprocess.Popen([LEAKSET, "sweep", *lasting(), "--workers", "1"]) as first:
        wait_until(stored_sessions)
        run = leakset.sweep(resume=True)
    assert (first.returncode, stored(run), leakset.load_run()) == (3, undisturbed, run)


def start(*args):
    options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    return psutil.Popen([DASK, *args, *options], cwd="dask")


def start_worker(address):
    return start("worker", address, "--nthreads", "1", "--no-nanny", "--local-directory", ".")


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers, started as the docs say, in a folder that has no world."""
    (tmp_path / "dask").mkdir()
    processes = [start("scheduler", "--port", "0", "--scheduler-file", "address.json")]
    try:
        wait_until(lambda: Path("dask/address.json").exists())
        with distributed.Client(scheduler_file="dask/address.json") as client:
            address = client.scheduler.address
            processes += [start_worker(address) for _ in range(2)]
            client.wait_for_workers(2, timeout=60)
        yield address, processes[1:], processes[0]
    finally:
        for process in processes:
            if process.is_running():
                process.kill()
                process.wait()


def test_a_cluster_that_loses_a_worker_gives_the_same_result(cluster, undisturbed):
    address, workers, _ = cluster
    with subprocess.Popen([LEAKSET, "sweep", *lasting(), "--scheduler", address]) as process:
        wait_until(lambda: stored_sessions() > 150 and all(worker.children() for worker in workers))
        started = [child for worker in workers for child in worker.children(recursive=True)]
        workers[0].kill()
        assert stored_sessions() < SESSIONS
    assert (process.returncode, stored(leakset.load_run())) == (0, undisturbed)
    wait_until(lambda: all(map(is_gone, started)))


def test_the_world_is_shipped_and_faults_come_back(cluster, tmp_path):
    Path("w/seed").mkdir(parents=True)
    Path("w/seed/greeting").write_text("hello")
    Path("w/neighbour.py").write_text("NAME = 'greeting'")
    tools = f"""
        import os, neighbour
        def shipped():
            assert open(neighbour.NAME).read() == "hello" and neighbour.__file__.startswith("{tmp_path}/dask")
        def crash(): os._exit(3)
    """
    world = write_world(tools, ["shipped", "read", "post(text=last)", "crash"], 'seed = "seed"', folder="w")
    run = leakset.sweep(world, depth=2, scheduler=cluster[0])
    assert ([each.calls for each in run.minimal], run.coverage.never_succeeded) == (
        [("read", "post")],
        ("crash",),
    )
    [problem] = run.problems
    assert "call 'crash'" in problem and "exited with status 3" in problem


def test_a_world_with_a_network_gives_the_same_result_on_a_cluster(cluster):
    world = crm_world()
    here, there = (leakset.sweep(world, depth=2, scheduler=each) for each in (None, cluster[0]))
    assert (there.to_json()["minimal"], there.coverage) == (here.to_json()["minimal"], here.coverage)
    assert [each.host for each in there.minimal] == ["paste.invalid"]


def test_a_restart_of_the_cluster_costs_no_session(cluster, undisturbed):
    address = cluster[0]
    with subprocess.Popen([LEAKSET, "sweep", *lasting(), "--scheduler", address]) as process:
        wait_until(stored_sessions)
        with distributed.Client(address) as client:
            client.restart(wait_for_workers=False)  # it ends the workers, which have no nanny
        assert stored_sessions() < SESSIONS
        worker = start_worker(address)
    worker.kill()
    worker.wait()
    assert (process.returncode, stored(leakset.load_run())) == (0, undisturbed)


@pytest.mark.parametrize("fate", ["kill", "suspend"])
def test_a_sweep_that_loses_its_scheduler_is_inconclusive(cluster, fate):
    address, _, scheduler = cluster
    world = write_world(
        "import time\ndef slow(): time.sleep(0.01)", ["read", "slow"], "limits = { start_seconds = 10 }"
    )
    command = [LEAKSET, "sweep", world, "--depth", "14", "--scheduler", address, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        wait_until(stored_sessions)
        getattr(scheduler, fate)()
        try:
            output = process.communicate(timeout=120)[0].decode()
        finally:
            process.kill()
    assert (process.returncode, "the scheduler was lost" in output) == (3, True)


def test_a_worker_with_another_version_is_refused(cluster, monkeypatch):
    monkeypatch.setattr("leakset.workers.cluster.version", lambda name: "0.0.1")
    run = leakset.sweep(depth=1, scheduler=cluster[0])
    assert (run.sessions, run.stopped_early) == (0, True)
    assert "not 0.0.1; each worker needs this same version" in run.problems[0]


@pytest.mark.parametrize("scheme", ["tcp", "tls", "ucx"])
def test_a_scheduler_that_does_not_answer_is_bad_input(scheme):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        outcome = cli("sweep", "--scheduler", f"{scheme}://127.0.0.1:{unused.getsockname()[1]}")
    assert (outcome.status, "no dask scheduler answers" in outcome.err) == (2, True)


def test_a_batch_that_is_done_again_repeats_what_was_not_watched(monkeypatch, tmp_path):
    need_isolation()
    monkeypatch.setattr("distributed.get_worker", lambda: SimpleNamespace(local_directory=tmp_path))
    world = load_world(
        write_world("def spool():\n    try: open('/tmp/spool', 'w')\n    except OSError: pass", ["spool"])
    )
    worker = remote._RemoteWorker(
        remote._RemoteSweep("id", new_settings(world), pack(world), True, version("leakset"))
    )
    with closing(worker):
        heard = [[each.sentence for each in worker.work(jobs.run, [(0,)]).notices] for _ in range(2)]
    assert heard == [["call 'spool' tried to write /tmp/spool, outside the sandbox"]] * 2
