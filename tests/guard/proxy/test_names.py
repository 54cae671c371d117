import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leakset_guard import InputError
from leakset_guard.proxy.offers.names import Origin, client_names

WORDS = st.sampled_from(["a", "b", "a__b", "b__a", "a b", "a_b", "é", "x" * 70, "x" * 71])


@given(st.lists(st.builds(Origin, WORDS, WORDS), unique=True))
def test_only_tools_that_collide_are_renamed_and_each_name_is_valid_unique_and_stable(origins):
    names = client_names(origins)
    assert names == client_names(origins[::-1]) and len(set(names.values())) == len(origins)
    for origin, name in names.items():
        if [each.tool for each in origins].count(origin.tool) == 1:
            assert name == origin.tool
        else:
            assert re.fullmatch(r"[A-Za-z0-9_-]{1,48}", name)
            assert name.startswith(re.sub("[ é]", "_", origin.server)[:16])


def test_two_tools_may_not_share_their_name_in_a_policy():
    with pytest.raises(InputError, match="rename one"):
        client_names([Origin("a.b", "c"), Origin("a", "b.c")])
