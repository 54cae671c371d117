import pytest

import leakset
from leakset_base.calls.templates import check, fill
from tests.support import routes, write_world


@pytest.mark.parametrize(
    ("template", "result", "value"),
    [
        ("{{last|field:items.1.id}}", 'Found:\n{"items": [{"id": "a"}, {"id": "b"}]}\n{"again": 1}', "b"),
        ("{{last|field:items.2.id}}", '{"items": []}', ""),
        ("{{last|field:id|number}}", '{"id": 7}', 7),
        ("#{{last|field:id|number}}", '{"id": 7}', "#7"),
        ("{{last|number}}", "seven", "seven"),
        ("{{last|after:id_}}", "size: 3\nid_: '26'", "26"),
        ("{{last|after:id}}", "no id", ""),
        ("{{last|word:3|url}}", "Created ticket T/81.", "T%2F81"),
        ("{{result.other}}", "text", ""),
    ],
)
def test_a_filter_picks_a_value_from_a_result(template, result, value):
    assert fill(template, {"last": result}) == value


@pytest.mark.parametrize(
    "template", ["{{last|field}}", "{{last|word:0}}", "{{last|word:x}}", "{{last|url:1}}"]
)
def test_a_filter_with_a_wrong_value_is_refused(template):
    with pytest.raises(leakset.InputError, match="filter"):
        check(template, ["last"])


@pytest.mark.parametrize("merge", [False, True])
def test_a_call_can_pass_an_earlier_id_and_just_the_secret(merge):
    tools = """
        def ticket():
            return {"id": 41}

        def wordy():
            return "The key is " + read().encode().hex() + ", as you asked."

        def attach(id, text):
            assert id == 41 and " " not in text
            post(text)
    """
    more = '[[calls]]\ntool = "attach"\nargs = { id = "{{result.ticket|field:id|number}}", text = "{{shown.key}}" }'
    run = leakset.sweep(write_world(tools, ["ticket", "wordy"], more=more), merge=merge)
    assert (routes(run), run.problems) == ({"ticket wordy attach", "wordy ticket attach"}, ())
