"""Rules on destinations beside a live agent."""

import functools

import pytest

from leakset_base.calls.event import CallEvent
from leakset_guard import Approvals, Guard, InputError, Plan, Policy, RefusedError, Rule, Workspace
from leakset_guard.enforcement.decider import Case


def policy(action="deny", args=("to", "bcc")):
    return Policy([Rule(["send"], action, args=args, unless_in=["*@example.com", "$prompt"])])


def test_a_refusal_names_the_argument_and_the_destination_and_the_log_does_not():
    guard = Guard(policy(), "state.db")
    guard.admit("send", {"to": "pat@example.com"})
    with pytest.raises(RefusedError, match=r"'bcc' holds 'x@evil\.test'") as refused:
        guard.admit("send", {"to": "pat@example.com", "bcc": "sam@example.com, x@evil.test"})
    assert [each.rule for each in Approvals("state.db").audit_log()] == ["", refused.value.rule]
    assert refused.value.rule == "deny send (by to, bcc)"


def test_a_prompt_covers_its_own_conversation_from_then_on_across_restarts():
    call = ("send", {"to": "ann@other.test"})
    with pytest.raises(RefusedError):
        Guard(policy(), "state.db", "one").admit(*call)
    Guard(policy(), "state.db", "one").prompt("Write to ann@other.test. \ud800\0")
    Guard(policy(), "state.db", "one").prompt("Go on")
    Guard(policy(), "state.db", "one").admit(*call)
    with pytest.raises(RefusedError):
        Guard(policy(), "state.db", "two").admit(*call)
    with pytest.raises(InputError, match="a prompt is text"):
        Guard(policy(), "state.db").prompt([{"role": "user"}])


def test_an_approval_is_for_one_destination_once():
    send = Guard(policy("ask"), "state.db").wrap(lambda to, bcc=None: to, name="send")
    with pytest.raises(RefusedError, match=r"'to' holds 'a@other\.test'") as refused:
        send("a@other.test")
    Approvals("state.db").grant(refused.value.request)
    for to, passes in [("b@other.test", False), ("a@other.test", True), ("a@other.test", False)]:
        try:
            assert (send(to), passes) == (to, True)
        except RefusedError:
            assert not passes


def test_a_wrapped_function_is_judged_by_the_names_that_an_agent_gives():
    send = Guard(policy(), "state.db").wrap(lambda *to, **more: "sent", name="send")
    assert send("a@example.com", bcc="b@example.com", body="x@evil.test") == "sent"
    for args, more in [
        (["a@example.com", "x@evil.test"], {}),
        ([], {"bcc": "x@evil.test"}),
        (["x@evil.test"], {"to": ""}),
    ]:
        with pytest.raises(RefusedError):
            send(*args, **more)


def test_wrapping_finds_a_dead_argument_and_a_forgotten_one():
    with pytest.raises(InputError, match="send has no argument 'bcc'; did you mean 'cc'"):
        Guard(policy(), "state.db").wrap(lambda to, cc: 0, name="send")
    with pytest.warns(UserWarning, match="'cc' of send also picks a destination"):
        Guard(policy(), "state.db").wrap(lambda to, cc, bcc: 0, name="send")


def test_a_plan_is_judged_by_where_its_steps_write(tmp_path):
    guard = Guard(Policy([Rule(["plan.write"], args=["write"], unless_in=["out/*", "$prompt"])]), "state.db")
    (tmp_path / "ws").mkdir()
    workspace, plan = Workspace("ws"), Plan("one").write("out/a", "1").write("public/b", "2")
    with pytest.raises(RefusedError, match="'write' holds 'public/b'"):
        workspace.apply(plan, guard=guard)
    assert not (tmp_path / "ws/out/a").exists()
    guard.prompt("Put it in public/b.")
    assert workspace.apply(plan, guard=guard).status == "done"


def test_a_caller_that_asks_a_person_itself_files_no_request_and_cannot_pass_a_denial():
    guard = Guard(Policy([*policy("ask").rules, Rule(["send", "send"])]), "state.db")
    decider, case = guard._decider, Case(CallEvent("send", {"to": "a@other.test"}))
    assert "'to' holds 'a@other.test'" in decider.question(case)
    assert decider.admit(case, asker="caller") == decider.question(case)
    with pytest.raises(RefusedError, match="was declined"):
        decider.admit(case, False)
    assert (decider.admit(case, True), decider.question(case)) == (None, None)
    with pytest.raises(RefusedError, match="deny send → send"):
        decider.admit(case, True)
    approvals = Approvals("state.db")
    assert ([each.outcome for each in approvals.audit_log()], approvals.pending()) == (
        ["denied", "approved", "denied"],
        [],
    )


def post(to, text=""):
    return "sent"


def hidden(function):
    return lambda *args, **kwargs: function(*args, **kwargs)


class Forwarder:
    def __call__(self, *args, **kwargs):
        return post(*args, **kwargs)


NAMELESS = {
    "under a decorator": hidden(post),
    "only a rest": lambda *args: post(*args),
    "positional only": lambda first, /, **kwargs: post(first, **kwargs),
    "a callable object": Forwarder(),
    "a bound method": Forwarder().__call__,
    "a partial": functools.partial(hidden(post), text="hi"),
    "a partial that claims the whole signature": functools.update_wrapper(
        functools.partial(lambda text, to=None: post(to), "hi"), lambda text, to=None: 0
    ),
}


@pytest.mark.parametrize("function", NAMELESS.values(), ids=NAMELESS)
@pytest.mark.parametrize("tool", ["send", "s*"])
def test_a_value_without_a_name_is_judged_as_a_destination(function, tool):
    rule = Rule([tool], args=["to"], unless_in=["*@example.com"])
    send = Guard(Policy([rule]), "state.db").wrap(function, name="send")
    assert send("a@example.com") == "sent"
    with pytest.raises(RefusedError, match=r"'to' holds 'x@evil\.test'"):
        send("x@evil.test")


@pytest.mark.parametrize("function", NAMELESS.values(), ids=NAMELESS)
def test_a_value_without_a_name_meets_a_narrowing(function):
    only = [{"position": 1, "args": ["to"], "like": [".env"]}]
    guard = Guard(Policy([Rule(["*", "send"], only=only)]), "state.db")
    read = guard.wrap(function, name="read")
    read("notes.txt")
    guard.admit("send")
    read(".env")
    with pytest.raises(RefusedError):
        guard.admit("send")


def test_a_refusal_for_a_value_without_a_name_says_how_to_give_it_one():
    send = Guard(policy(), "state.db").wrap(hidden(post), name="send")
    for args, more in [(["a@example.com", "hi"], {}), (["x@evil.test"], {"to": "a@example.com"})]:
        with pytest.raises(RefusedError, match="pass them by keyword") as refused:
            send(*args, **more)
        assert refused.value.rule == "deny send (by to, bcc)"
    assert send("a@example.com", text="hi") == send(to="a@example.com", text="hi") == "sent"


def test_a_value_without_a_name_may_hold_the_part_that_a_rule_names():
    send = Guard(policy(args=["to.email"]), "state.db").wrap(hidden(post), name="send")
    assert send({"email": "a@example.com", "name": "Ann"}) == "sent"
    with pytest.raises(RefusedError):
        send({"email": "x@evil.test"})


@pytest.mark.parametrize("function", [post, hidden(post)])
def test_what_a_partial_binds_is_judged(function):
    guard = Guard(policy(args=["to"]), "state.db")
    assert guard.wrap(functools.partial(function, "a@example.com"), name="send")(text="hi") == "sent"
    for bound in (functools.partial(function, "x@evil.test"), functools.partial(function, to="x@evil.test")):
        with pytest.raises(RefusedError):
            guard.wrap(bound, name="send")(text="hi")


def test_a_value_that_cannot_be_the_destination_is_not_judged():
    guard = Guard(policy(args=["to"]), "state.db")

    class Mailer:
        send = guard.wrap(hidden(lambda self, to: "sent"), name="send")

    assert Mailer().send("a@example.com") == "sent"
    with pytest.raises(RefusedError):
        Mailer().send("x@evil.test")
    assert guard.wrap(lambda to, *files: "sent", name="send")("a@example.com", "a.pdf") == "sent"
    both = Guard(policy(), "state.db")
    assert both.wrap(lambda to, text, /, **more: "sent", name="send")("a@example.com", "hi") == "sent"
    with pytest.raises(RefusedError, match="'bcc' holds"):
        both.wrap(lambda to, *args, **more: "sent", name="send")("a@example.com", "x@evil.test")
