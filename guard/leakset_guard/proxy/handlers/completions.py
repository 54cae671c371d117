"""Completion of an argument. It sends the server text and brings some back, so it counts as a reading."""

from typing import Any

from mcp import MCPError, types

from leakset_guard.policy.signatures import GET_PROMPT, READ_RESOURCE
from leakset_guard.proxy.calls import Calls, as_errors, well_formed
from leakset_guard.proxy.client.callers import Caller, Context
from leakset_guard.proxy.handlers.prompts import Prompts
from leakset_guard.proxy.handlers.resources import Resources
from leakset_guard.proxy.offers.names import Origin
from leakset_guard.proxy.revisions import completion_of


async def complete(
    calls: Calls,
    prompts: Prompts,
    resources: Resources,
    context: Context,
    params: types.CompleteRequestParams,
) -> types.CompleteResult:
    if isinstance(params.ref, types.PromptReference):
        (server, own), key, reading = await prompts.route(params.ref.name), "name", GET_PROMPT
    else:
        (server, own), key, reading = await resources.route(params.ref.uri), "uri", READ_RESOURCE
    name, value = params.argument.name, params.argument.value
    given = (params.context and params.context.arguments) or {}
    others = {each: text for each, text in given.items() if each != name}
    origin, args = Origin(server.name, reading), {key: own, "arguments": {**others, name: value}}
    sent: dict[str, Any] = {
        "ref": {"type": params.ref.type, key: own},
        "argument": {"name": name, "value": value},
    }
    if others:
        sent["context"] = {"arguments": others}
    caller = Caller(context)
    caller.capabilities = {}
    try:
        with as_errors():
            if await calls.admission.would_ask(origin, args, caller):
                return _nothing()  # nobody is asked at each keystroke
            result = await calls.make(caller, origin, args, "completion/complete", sent)
            with well_formed(origin, "a completion"):
                return completion_of(result)
    except MCPError as error:
        if error.code != types.METHOD_NOT_FOUND:
            raise
        return _nothing()  # the proxy has said that it completes, whichever of its servers do


def _nothing() -> types.CompleteResult:
    return types.CompleteResult(completion=types.Completion(values=[]))
