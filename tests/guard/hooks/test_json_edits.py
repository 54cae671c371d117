import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leakset_base.documents.jsonc import loads
from leakset_guard.hooks.settings.json_edits import append, remove

GAPS = st.sampled_from(["", " ", "\n  ", "\r\n\t", ' /* "a", ] */ ', " // b, }\n"])
LEAVES = st.sampled_from([1, None, "// no comment", 'a "]" \\', [], {"k": [1.5]}])


@st.composite
def lists(draw):
    """A list's items, and a text for it with comments and spaces anywhere."""
    items = draw(st.lists(LEAVES, max_size=3))
    inside = ",".join(draw(GAPS) + json.dumps(each) + draw(GAPS) for each in items)
    comma = "," if items and draw(st.booleans()) else ""
    return items, f'{draw(GAPS)}{{"a": [{inside}{comma}{draw(GAPS)}]{draw(GAPS)}}}'


def comments(text):
    return text.count('/* "a", ] */'), text.count("// b, }")


@settings(max_examples=300, deadline=None, derandomize=True)
@given(lists(), LEAVES)
def test_an_edit_changes_the_data_as_asked_and_keeps_every_comment(drawn, new):
    items, text = drawn
    longer = append(text, ("a",), new)
    assert (loads(longer), comments(longer)) == ({"a": [*items, new]}, comments(text))
    assert not items or remove(longer, ("a", len(items))) == text
    for index in range(len(items)):
        shorter = remove(text, ("a", index))
        assert (loads(shorter), comments(shorter)) == (
            {"a": items[:index] + items[index + 1 :]},
            comments(text),
        )


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("{}", '{\n  "b": [\n    2\n  ]\n}'),
        ('{"a": 1}', '{"a": 1, "b": [2]}'),
        ('{\r\n\t"a": 1 // one\r\n}', '{\r\n\t"a": 1, // one\r\n\t"b": [\r\n\t\t2\r\n\t]\r\n}'),
    ],
)
def test_a_new_key_is_written_in_the_style_of_the_file(before, after):
    assert (append(before, (), [2], "b"), remove(after, ("b",))) == (after, before)


def test_a_comment_inside_what_is_removed_stays():
    assert remove('{"a": [1 // mine\n], "b": 2}', ("a",)) == '{// mine\n "b": 2}'
