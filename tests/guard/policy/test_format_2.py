"""Format 2 as a file, and the rules that could never fire."""

import inspect
from pathlib import Path

import pytest

from leakset_guard import InputError, Policy, Rule, load_policy
from leakset_guard.policy.dead_rules import check_arguments, check_names
from leakset_guard.policy.signatures import signature_of_function, signature_of_schema, takes

RULE = """
[[rules]]
tools = [["read_email", "search_*"], "send_email"]
args = ["recipients", "cc"]
unless_in = ["*@example.com", "$prompt"]
action = "ask"
"""


def load(text):
    Path("policy.toml").write_text(text)
    return load_policy("policy.toml")


def test_a_policy_is_written_as_it_is_read():
    policy = load("format = 2\n" + RULE)
    assert policy.rules == (
        Rule(
            [["read_email", "search_*"], "send_email"],
            "ask",
            args=["recipients", "cc"],
            unless_in=["*@example.com", "$prompt"],
        ),
    )
    assert policy.to_toml() == "format = 2\n" + RULE
    assert (
        Policy([Rule([["a"], "b"])]).to_toml()
        == 'format = 2\n\n[[rules]]\ntools = ["a", "b"]\naction = "deny"\n'
    )
    long = Policy([Rule(["a"], args=["b"], unless_in=[f'"zoë{n}"\\' for n in range(30)])])
    assert load(long.to_toml()) == long


@pytest.mark.parametrize("first_line", ["", "format = 1"])
def test_a_file_of_format_1_is_read_like_one_of_format_2(first_line):
    assert load(first_line + RULE) == load("format = 2" + RULE)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 2", "format = 4", "reads format 3, not 4; upgrade leakset"),
        ('["read_email", "search_*"]', "[]", "a list of one or more tool names"),
        ('"search_*"', '["deeper"]', "tools takes a list of tool names"),
        ('"send_email"', "7", "tools takes a list of tool names"),
        ('args = ["recipients", "cc"]', "", "unless_in needs args"),
        ('["recipients", "cc"]', '"cc"', "policy.toml:5: rules[1].args: should be a valid list"),
        ('"cc"', '"mail..to"', "'mail..to' is no argument name"),
        ('"$prompt"', '""', "none of them empty"),
        ('"$prompt"', '"a\\u200b"', "holds an invisible character"),
        ("unless_in", "unless", "did you mean 'unless_in'"),
        ('"ask"', '"allow"', "an allow rule takes no args"),
    ],
)
def test_a_mistake_is_named(old, new, message):
    with pytest.raises(InputError) as error:
        load(("format = 2\n" + RULE).replace(old, new))
    assert message in str(error.value)


@pytest.mark.parametrize(
    "entry",
    ["*", "*example.com", "@example.com", "$promt", "https://example.com/a*", "https://example.com", "out/"],
)
def test_an_entry_that_only_looks_like_a_pattern_gets_a_warning(entry):
    with pytest.warns(UserWarning, match="covers only exactly that value"):
        load("format = 2\n" + RULE.replace("$prompt", entry))


def test_each_alternative_must_be_a_tool():
    with pytest.raises(InputError, match="unknown tool 'reed'"):
        check_names(Policy([Rule([["read", "reed"], "send"])]), ["read", "send"])


SIGNATURES = {
    "send": ("to", "cc", "bcc", "from_email", "email_id", "subject"),
    "share": ("file_id", "email"),
    "search": ("query",),
}


def check(last, args, *more):
    return check_arguments(Policy([Rule(["read", last], args=args), *more]), SIGNATURES, has_every_tool=True)


@pytest.mark.parametrize(
    ("last", "args", "message"),
    [
        ("send", ["to", "bc"], "send has no argument 'bc'; did you mean 'bcc'"),
        ("s*", ["to", "mail"], "has no argument 'mail'"),
        (["send", "share"], ["to"], "share has no argument 'to', so the rule never stops it"),
    ],
)
def test_an_argument_that_the_tool_lacks_is_an_error(last, args, message):
    with pytest.raises(InputError, match=message):
        check(last, args)


def test_a_destination_that_no_rule_judges_gets_a_warning():
    assert check(["send", "share"], ["to", "cc", "bcc", "email"]) == []
    [warning] = check("send", ["to", "cc"])
    assert "'bcc' of send also picks a destination" in warning
    assert check("send", ["to", "cc"], Rule(["read", "send"], args=["bcc"])) == []
    [warning] = check("s*", ["to", "cc", "bcc", "email"])
    assert "search has no argument" in warning


def test_a_schema_gives_its_nested_names_however_it_is_built():
    person = {"properties": {"address": {"type": "string"}, "friend": {"$ref": "#/$defs/person"}}}
    listed = {"anyOf": [{"type": "null"}, {"type": "array", "items": {"$ref": "#/$defs/person"}}]}
    signature = signature_of_schema(
        {"properties": {"to": listed, "more": {"type": "object"}}, "$defs": {"person": person}}
    )
    assert all(takes(signature, each) for each in ("to", "to.address", "to.friend.address", "more.any"))
    assert not any(takes(signature, each) for each in ("address", "to.adress", "to.address.part"))
    assert all(takes(signature_of_schema(each), "any") for each in (None, {"type": "object"}, {"$ref": "#"}))
    assert takes(signature_of_function(inspect.signature(lambda **rest: 0)), "any")


def test_a_coding_agents_own_tool_is_only_a_warning_unless_it_looks_misspelt():
    policy = Policy([Rule(["Read", "chat.say"])])
    [warning] = check_names(policy, ["chat.say"])
    assert "only a hook sees" in warning
    with pytest.raises(InputError, match="unknown tool 'Read'"):
        check_names(policy, ["chat.say", "read"])


def test_a_rule_on_many_tools_gets_one_warning_of_each_kind():
    signatures = {f"s.look_{n}": ("query",) for n in range(60)} | {
        f"s.mail_{n}": ("to", "cc") for n in range(60)
    }
    policy = Policy([Rule([["x*", "y*", "Read", "Bash"], "*.*"], args=["to"])])
    left_out, lacking = check_arguments(policy, signatures, has_every_tool=True)
    assert "'cc' of s.mail_3 and 56 more also pick a destination" in left_out
    assert "s.look_3 and 56 more have no argument 'to'" in lacking
    built_in, dead = check_names(policy, signatures)
    assert "'Read', 'Bash' are a coding agent's own" in built_in and "'x*', 'y*' match no tool" in dead
    assert check_names(policy, signatures, in_a_hook=True) == [dead]


def test_a_spared_tool_that_is_misspelt_gets_a_warning():
    def warnings(*spared):
        return check_names(Policy([Rule(reads=[".env"], sends=["*"], unless_in=spared)]), ["desk.post"])

    assert warnings("tool:desk.*", "tool:desk.post", "tool:WebSearch", "program:make") == []
    for wrong in ("tool:dsek.*", "tool:desk"):
        [warning] = warnings(wrong)
        assert warning.endswith(f"'{wrong}' spares no tool; did you mean 'desk.*'?")


def test_a_list_of_built_in_tools_may_hold_a_name_that_a_server_has_too():
    [warning] = check_names(
        Policy([Rule([["Write", "write_file"], "fs.send"])]), ["fs.write_file", "fs.send"]
    )
    assert "only a hook sees" in warning
