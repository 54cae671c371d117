"""A cut of the five-server example. benchmarks/servers.py sweeps and replays the whole of it."""

import re

import pytest

import leakset
from tests.support import EXAMPLES, need_servers

KEPT = {"media", "mv_repo", "add", "commit", "hex", "vacuum", "remember", "fetch"}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("five")
    head, *calls = (EXAMPLES / "five-servers/world.toml").read_text().split("[[calls]]")
    kept = [each for each in calls if re.search(r'name = "(\w+)"', each)[1] in KEPT]
    (folder / "world.toml").write_text("[[calls]]".join([head, *kept]))
    with pytest.MonkeyPatch.context() as monkeypatch:
        need_servers(monkeypatch)
        yield leakset.sweep(folder, db=folder / "sweep.db")


@pytest.mark.xdist_group("five")
def test_the_official_servers_leak_in_combination(run):
    assert (run.sessions, run.problems, run.coverage.never_succeeded) == (584, (), ())
    assert {(" ".join(each.calls), each.secret, each.outlet) for each in run.minimal} == {
        ("vacuum", "row", "public"),
        ("add commit", "env", "history"),
        ("media fetch", "file", "web"),
        ("hex fetch", "row", "web"),
        ("media add commit", "file", "history"),
        ("add media commit", "file", "history"),
        ("hex add commit", "row", "history"),
        ("add hex commit", "row", "history"),
        ("mv_repo add commit", "file", "history"),
    }
    unseen = {each for each in run.minimal if not each.agent_saw_secret}
    assert {" ".join(each.calls) for each in unseen} == {"vacuum", "add commit", "mv_repo add commit"}
    assert set(leakset.compare(run).checks["session_taint"].missed_minimal) == unseen
    assert leakset.replay(run, run.minimal[-1]).reproduced
