import pytest
from mcp import MCPError, types

from leakset_guard import Approvals, Rule
from tests.guard.proxy.support import (
    audit,
    call,
    configure,
    mock,
    proxy,
)

pytestmark = pytest.mark.anyio
YES = types.ElicitResult(action="accept", content={"allow": True})


def pending():
    with Approvals("state.db") as approvals:
        return approvals.pending()


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_person_is_shown_the_exact_call_and_only_a_yes_lets_it_through(mode):
    configure(Rule(("a.read", "a.remember"), "ask"), Rule(("a.soft_error", "a.remember")), a=mock())
    answers, asked = [], []

    async def answer(context, params):
        asked.append(params.message)
        if (given := answers.pop()) == "too late":
            await call(client, "soft_error")
            return YES
        return given

    async def remember(text, *given):
        answers.extend(given)
        return await call(client, "remember", text=text)

    async with proxy(mode=mode, elicitation_callback=answer) as client:
        assert await remember("free") == "kept"
        await call(client, "read")
        assert await remember("é\u202e\n", YES) == "kept"
        assert asked == [
            "leakset: a.remember needs an approval under the rule 'ask a.read → a.remember'\n\n"
            'Its arguments:\n{\n  "text": "é\\u202e\\n"\n}'
        ]
        for action, content in (
            ("decline", None),
            ("accept", None),
            ("accept", {"allow": False}),
            ("accept", {"allow": "no"}),
        ):
            assert "was declined by the person" in await remember(
                "no", types.ElicitResult(action=action, content=content)
            )
        assert not pending()
        refusal = await remember("later", types.ElicitResult(action="cancel"))
        [request] = pending()
        assert request.id in refusal
        with Approvals("state.db") as approvals:
            approvals.grant(request.id)
        assert await remember("later") == "kept"
        assert "refused by the rule 'deny a.soft_error" in await remember("overtaken", "too late")
        assert await call(client, "recall") == "free é\u202e\n later"
    outcomes = [outcome for tool, outcome in audit() if tool == "a.remember"]
    assert outcomes == ["allowed", "approved", *["denied"] * 4, "held", "granted", "approved", "denied"]


async def test_a_request_state_serves_once_and_only_for_the_call_that_it_was_given_for():
    configure(Rule(("a.remember",), "ask"), Rule(("a.post",)), a=mock())
    async with proxy(elicitation_callback=pytest.fail) as client:

        def send(text, state=None, tool="remember", responses=None):
            responses = {"1": YES} if responses is None else responses
            return client.session.call_tool(
                tool,
                {"text": text},
                input_responses=responses,
                request_state=state,
                allow_input_required=True,
            )

        state = (
            await send("shown")
        ).request_state  # an answer that comes before its question counts for nothing
        for forged in (
            send("shown", "made up"),
            send("shown", ""),
            send("other", state),
            send("shown", state, "post"),
        ):
            with pytest.raises(MCPError, match="requestState is not one that was given"):
                await forged
        again = await send("shown", state, responses={"1": types.ListRootsResult(roots=[])})
        assert list(again.input_requests) == ["1"]
        assert (await send("shown", again.request_state)).content[0].text == "kept"
        for spent in (state, again.request_state):
            with pytest.raises(MCPError, match="used up"):
                await send("shown", spent)
        assert await call(client, "recall") == "shown"
    assert audit() == [("a.remember", "approved"), ("a.recall", "allowed")]


@pytest.mark.parametrize(("options", "times"), [((), 1), (("--terminal-approvals",), 0)])
async def test_approvals_go_to_the_terminal_if_the_client_fails_to_ask_or_is_not_to(options, times):
    configure(Rule(("a.read",), "ask"), a=mock())
    asked = []

    async def refuse(context, params):
        asked.append(params)
        return types.ErrorData(code=types.INTERNAL_ERROR, message="no screen")

    async with proxy(*options, mode="legacy", elicitation_callback=refuse) as client:
        refusal = await call(client, "read")
    assert (pending()[0].id in refusal, len(asked)) == (True, times)
