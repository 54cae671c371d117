"""What a sweep of a world's own calls finds, `explore` finds before it makes up a call."""

import pytest

import leakset
from leakset.search.guided.experiments import OutOfTime
from leakset.search.guided.learning.learner import Learner
from tests.generated import generate_world, seeds
from tests.generated_routes import routes_of
from tests.support import need_isolation, write_world


@pytest.fixture(autouse=True)
def no_time_to_make_up_calls(monkeypatch):
    def give_up(_):
        raise OutOfTime

    need_isolation()
    monkeypatch.setattr(Learner, "quickly", give_up)


@pytest.mark.parametrize(("seed", "path"), seeds(700, 3, 0, 0) + seeds(704, 0, 1, 1))
def test_it_finds_every_route_of_a_sweep(tmp_path, seed, path):
    world = generate_world(tmp_path, seed, path)
    wanted = routes_of(leakset.sweep(tmp_path / "plain.toml", depth=3, twin=False, workers=1))
    assert wanted
    assert routes_of(leakset.explore(world, depth=3, workers=1)) == wanted


def test_among_too_many_pairs_it_finds_the_one_whose_first_call_touches_no_secret():
    idle = [f"idle{number}" for number in range(40)]
    tools = "ON = []\ndef enable():\n    ON.append(1)\ndef sync():\n    post(read() if ON else '')\n"
    tools += "".join(f"def {each}():\n    return 'fine'\n" for each in idle)
    world = write_world(tools, [*idle, "enable", "sync", "read", "post(text=last)"])
    found = leakset.explore(world, workers=1).minimal
    assert {each.tools for each in found} == {("enable", "sync"), ("read", "post")}
