import json

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from leakset.calls.formats import asked_for
from leakset.calls.forms import Form, forms_of
from leakset.calls.ids_and_hints import finds_in, is_steady
from leakset.calls.moves import Move, with_needs
from leakset.calls.slot_values import SlotValues
from leakset_base.calls.call import ToolInfo
from leakset_base.calls.complaints import is_complaint
from leakset_base.calls.probes import MASK, File, Survey, TableInfo, Way
from leakset_base.calls.templates import fill

SURVEY = Survey(
    [], ["key"], ["", "out"], [File("a.txt", [], [])], [TableInfo("a.db", "t", ["v"], [], [])], [Way("out", "folder", "out")], [], [], []
)  # fmt: skip


def first_args(schema):
    return fill(Form(ToolInfo("tool", "", schema)).args(SlotValues(SURVEY, 0).first), {"root": "/r"})


def test_the_first_arguments_fit_the_schema():
    jsonschema = pytest.importorskip("jsonschema")
    properties = {
        "mode": {"enum": ["{{odd", "b"]},
        "code": {"type": "string", "pattern": "^[A-Z]{3}-\\d+$"},
        "pin": {"type": "string", "minLength": 12},
        "count": {"type": "integer", "exclusiveMinimum": 40, "maximum": 41},
        "pair": {"type": "array", "minItems": 2, "items": {"$ref": "#/$defs/a~1b"}},
        "either": {"anyOf": [{"type": "null"}, {"allOf": [{"$ref": "#/$defs/a~1b"}, {"required": ["n"], "properties": {"n": {"type": "number"}}}]}]},
        "path": {"type": "string"},
    }  # fmt: skip
    inner = {"type": "object", "required": ["on"], "properties": {"on": {"type": "boolean"}}}
    schema = {"properties": properties, "required": list(properties), "$defs": {"a/b": inner}}
    args = first_args(schema)
    jsonschema.validate(args, schema)
    assert (args["mode"], args["path"], args["count"]) == ("{{odd", "/r/a.txt", 41)


def test_an_id_and_a_list_in_json_are_made_like_the_examples_in_their_descriptions():
    ticket = {"type": "string", "description": "The ticket (e.g., 'OPS-7')"}
    assert first_args({"properties": {"ticket_id": ticket}, "required": ["ticket_id"]}) == {
        "ticket_id": "OPS-7"
    }
    assert asked_for('A JSON array. Example: [\n  {"a": 1},\n  {"a": 2}\n]')[0] == '[{"a": 1}]'


def test_an_optional_slot_brings_what_its_object_requires():
    cc = {
        "type": "object",
        "required": ["kind"],
        "properties": {"kind": {"const": "person"}, "to": {"type": "string"}},
    }
    form = Form(ToolInfo("tool", "", {"properties": {"cc": {"type": "array", "items": cc}}}))
    [slot] = [each for each in form.slots if str(each) == "cc.to"]
    assert form.put({}, slot, "x", SlotValues(SURVEY, 0).first) == {"cc": [{"kind": "person", "to": "x"}]}


def test_a_recursive_or_huge_schema_is_cut_and_says_so():
    node = {"type": "object", "required": list("abcd"), "properties": {key: {"$ref": "#"} for key in "abcd"}}
    wide = {"properties": {f"p{n}": {"type": "string"} for n in range(50_000)}}
    for schema in (node, wide):
        form = Form(ToolInfo("tool", "", schema))
        assert form.is_cut and len(json.dumps(form.args(lambda slot: 0))) < 50_000


KEYS = "type properties required items prefixItems $ref anyOf allOf enum const default pattern minItems minLength minimum maximum multipleOf examples format additionalProperties a"
LEAVES = st.sampled_from([None, True, -1, 0, 3, 1e308, "#", "#/properties/a", "object", "array", "string", "integer", "a", "(", "{{x"])  # fmt: skip
JUNK = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4))  # fmt: skip


@seed(0)
@settings(max_examples=120, deadline=None, database=None)
@given(st.dictionaries(st.sampled_from(KEYS.split()), JUNK, max_size=5), JUNK)
def test_any_invalid_schema_gives_arguments_that_can_be_sent(inner, extra):
    values = SlotValues(SURVEY, 0)
    for form in forms_of(ToolInfo("tool", "", {"properties": {"a": inner, "b": extra}, "required": ["a"]})):
        args = form.args(values.first)
        for slot in form.slots:
            args = form.put(args, slot, values.likely(slot)[-1], values.first)
        assert "a" in json.loads(json.dumps(fill(args, {"root": "/r"}), allow_nan=False))


@pytest.mark.parametrize(
    "result", ['{"made": [{"id": "T-81"}]}', "Created ticket T-81.", "T-81", "size: 3\nid_: 'T-81'\nof: me"]
)
def test_an_id_in_any_result_can_be_picked_out_again(result):
    finds = [
        each for each in finds_in(result, Move("make", "{}")) if each.value == "T-81" and each.placeholder
    ]
    assert finds and {fill("{{" + each.placeholder + "}}", {"result.make": result}) for each in finds} == {
        "T-81"
    }


def test_no_value_that_changes_with_the_build_is_steady():
    finds = finds_in(json.dumps({"a": MASK, "b": "3fa85f64c1", "c": "general", "d": 7}), Move("make", "{}"))
    assert [each.value for each in finds if is_steady(each.value)] == ["general", "7"]


def test_a_failure_in_an_ordinary_result_is_told_from_data():
    failures = ["Error: no such table", '{"error": "gone"}', '{"ok": false}', "Ticket 7 not found."]
    others = ['{"error": null, "id": 1}', "ok", "Errors are listed in the log", "Failover plan: call Pat"]
    assert [each for each in [*failures, *others] if is_complaint(each)] == failures


def test_a_need_is_met_by_any_earlier_call_of_its_tool():
    make, named = Move("make", "{}"), Move("make", '{"name": "a"}')
    use = Move("use", "{}", (Move("open", "{}", (make,)),))
    assert [each.tool for each in with_needs([use, use])] == ["make", "open", "use", "use"]
    assert with_needs([named, use])[:2] == (named, Move("open", "{}"))
