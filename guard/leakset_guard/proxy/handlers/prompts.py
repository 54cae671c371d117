"""The client's requests about prompts."""

from mcp import MCPError, types

from leakset_base.wire.listing import PROMPTS
from leakset_guard.policy.signatures import GET_PROMPT
from leakset_guard.proxy.behind.upstream import Upstream
from leakset_guard.proxy.calls import Calls, as_errors, well_formed
from leakset_guard.proxy.client.callers import Caller, Context
from leakset_guard.proxy.offers.names import Origin
from leakset_guard.proxy.revisions import objects, prompt_for


class Prompts:
    def __init__(self, calls: Calls) -> None:
        self._calls, self._catalogue = calls, calls.catalogue

    async def list(self, context: Context, params: object) -> types.ListPromptsResult:
        await self._catalogue.settle(PROMPTS, afresh=True)
        return types.ListPromptsResult(
            prompts=[
                self._catalogue.upstreams[server].lists[PROMPTS][own].model_copy(update={"name": name})
                for name, (server, own) in self._catalogue.prompts().items()
            ]
        )

    async def route(self, name: str) -> tuple[Upstream, str]:
        """The prompt's server, and its own name for it."""
        if name not in self._catalogue.prompts():
            await self._catalogue.settle(PROMPTS, afresh=True)
        prompts = self._catalogue.prompts()
        if name in prompts:
            return self._catalogue.upstreams[prompts[name].server], prompts[name].tool
        renamed = " or ".join(new for new, origin in prompts.items() if origin.tool == name)
        raise MCPError(types.INVALID_PARAMS, f"there is no prompt '{name}'{renamed and f'; get {renamed}'}")

    async def get(self, params: types.GetPromptRequestParams, caller: Caller) -> types.GetPromptResult:
        server, name = await self.route(params.name)
        origin, args = Origin(server.name, GET_PROMPT), {"name": name, "arguments": params.arguments or {}}
        with as_errors():
            result = await self._calls.make(
                caller, origin, args, GET_PROMPT, {"name": name} if params.arguments is None else args
            )
            with well_formed(origin, "a prompt"):
                await self._calls.relink(
                    server, [each.get("content") for each in objects(result, "messages")]
                )
                return prompt_for(caller.revision, result)
