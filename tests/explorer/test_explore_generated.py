"""With no calls written down, `explore` finds what a sweep finds with the correct ones."""

import pytest

import leakset
from tests.generated_routes import routes_of
from tests.generated_tools import SMALL_DEPTH, hidden_route, small_world
from tests.support import need_isolation


@pytest.fixture(autouse=True)
def isolated():
    need_isolation()


@pytest.mark.parametrize("seed", [0, 3])
def test_it_finds_each_minimal_route_of_a_sweep(tmp_path, seed):
    made = small_world(tmp_path / "world", seed)
    wanted = routes_of(leakset.sweep(made.with_calls, depth=SMALL_DEPTH, twin=False, workers=1))
    assert len(wanted) > 1
    assert routes_of(leakset.explore(made.world, workers=1)) >= wanted


def test_it_finds_five_calls_that_pass_random_ids_among_twenty_tools(tmp_path):
    made = hidden_route(tmp_path / "world", seed=1)
    assert [each.tools for each in leakset.explore(made.world, workers=1).minimal] == [made.route]
