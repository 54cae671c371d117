import pytest

from leakset_guard import InputError, Policy, Rule
from leakset_guard.policy.dead_rules import check_names
from leakset_guard.policy.signatures import READINGS
from leakset_guard.proxy.offers.coverage import dead_rules, open_readings, open_tools
from leakset_guard.proxy.offers.names import Origin

READING = Origin("a", "resources/read")
SIGNATURES = {Origin("a", "read"): (), Origin("b", "post"): ("to",), READING: READINGS[READING.tool]}


@pytest.mark.parametrize(
    ("policy", "warning"),
    [
        (Policy([Rule(["a.read", "b.post"])]), "no rule names it"),
        (Policy([Rule(["a.read", "*"])]), "some rules on the tools of 'a' leave it out"),
        (Policy([Rule(["a.*", "b.post"])]), None),
        (Policy([Rule(reads=[".env"], sends=["*"])]), None),
        (Policy([Rule(["a.read"], sends=["*"])]), "some rules on the tools of 'a' leave it out"),
        (Policy([Rule(["a.read", "b.post"]), Rule(["*.resources/read", "b.post"])]), None),
        (Policy([Rule(["a.read", "b.post"], "allow")], "deny"), None),
        (Policy([Rule(["a.*", "b.post"], "allow"), Rule(["a.read", "b.post"])], "deny"), "no rule names it"),
    ],
)
def test_a_reading_that_goes_round_the_rules_on_tools_is_pointed_out(policy, warning):
    found = dict(open_readings(policy, list(SIGNATURES), [READING]))
    assert warning in found[READING] if warning else not found


def dead(*tools, **settings):
    return dead_rules(Policy([Rule(tools, **settings)]), list(SIGNATURES), SIGNATURES, ["a", "b"], [])


def test_the_proxy_checks_the_names_of_readings_which_a_check_against_a_run_lets_pass():
    assert check_names(Policy([Rule(["a.resources/read", "c.prompts/get"])]), ["a.read"]) == []
    assert dead("a.resources/read", args=["uri"]) == []
    assert "matches nothing that is offered" in dead("b.prompts/get")[0]
    for tools, args, problem in (
        (["aa.resources/read"], [], "names no server"),
        (["a.resource/read"], [], "did you mean 'a.resources/read'"),
        (["a.resources/read"], ["url"], "has no argument 'url'"),
    ):
        with pytest.raises(InputError, match=problem):
            dead(*tools, args=args)


def test_a_rule_on_sending_covers_each_tool_that_it_does_not_spare():
    tools = [Origin("a", "new"), Origin("b", "new")]
    sparing = Policy([Rule(reads=[".env"], sends=["*"], unless_in=["tool:a.*"])])
    assert open_tools(sparing, tools, "so") == ["no rule names a.new, so"]
    assert open_tools(Policy([Rule(writes=["*.sh"])]), tools, "so") == ["no rule names a.new, b.new, so"]
