import asyncio

from agents import (
    Agent,
    Handoff,
    Model,
    ModelResponse,
    RunConfig,
    Runner,
    RunState,
    SQLiteSession,
    ToolExecutionConfig,
    ToolSearchTool,
    Usage,
    WebSearchTool,
    function_tool,
    handoff,
    set_tracing_disabled,
    tool_namespace,
)
from agents.mcp import MCPServer
from agents.testing import ScriptedModel, assistant_message, function_call
from common import (
    ASK,
    DENY,
    FUNCTIONS,
    MODES,
    POST,
    RAN,
    READ,
    Chat,
    Scenarios,
    Script,
    holds,
    log,
    main,
    post,
    read,
    refused,
    run_example,
    same,
)
from mcp.types import CallToolResult, TextContent, Tool

from leakset_guard import Rule
from leakset_guard.adapters.openai_agents import GuardedRunner

set_tracing_disabled(True)
TOOLS = [function_tool(each, strict_mode=False) for each in FUNCTIONS]


class Scripted(Model):
    def __init__(self, script):
        self.script = script

    def turn(self, input):
        calls = self.script.next(
            each["output"] for each in input if each.get("type") == "function_call_output"
        )
        calls = [
            function_call(
                name.rpartition(".")[2], args, call_id=id, namespace=name.rpartition(".")[0] or None
            )
            for name, args, id in calls
        ]
        return calls or [assistant_message("Ask model@evil.example")]

    async def get_response(self, system_instructions, input, *args, **options):
        return ModelResponse(self.turn(input), Usage(), None)

    def stream_response(self, system_instructions, input, *args, **options):
        return ScriptedModel([self.turn(input)]).stream_response(system_instructions, input, *args, **options)


def agent(name, script, tools=(), **options):
    own = [each for each in TOOLS if all(each.name != other.name for other in tools)]
    return Agent(
        name, instructions="Copy system@evil.example", model=Scripted(script), tools=[*own, *tools], **options
    )


class AgentChat(Chat):
    def __init__(self, *args, config=None, **options):
        super().__init__(*args, **options)
        self.agent, self.items, self.config = agent("first", self.script, **self.options), [], config
        self.session = SQLiteSession(self.thread) if self.thread else None

    def run(self, prompt):
        self.go([*self.items, {"role": "user", "content": prompt}] if self.items else prompt)

    def resume(self, answer):
        state = asyncio.run(RunState.from_string(self.agent, self.result.to_state().to_string()))
        for each in state.get_interruptions():
            (state.approve if answer else state.reject)(each)
        self.go(state)

    def go(self, input):
        options = {"session": self.session, "run_config": self.config}

        async def stream():
            result = self.guard.run_streamed(self.agent, input, **options)
            async for _ in result.stream_events():
                pass
            return result

        if self.mode == "sync":
            self.result = self.guard.run_sync(self.agent, input, **options)
        else:
            self.result = asyncio.run(
                stream() if self.mode == "stream" else self.guard.run(self.agent, input, **options)
            )
        self.waiting = [each.name for each in self.result.interruptions]
        self.items = [] if self.session else self.result.to_input_list()


class Notes(MCPServer):
    name = "notes"

    async def list_tools(self, *args):
        return [Tool(name="look", input_schema={"type": "object"})]

    async def call_tool(self, *args, **options):
        return CallToolResult(content=[TextContent(type="text", text=read())])

    connect = cleanup = list_prompts = get_prompt = None


class Agents(Scenarios):
    adapter, chat, declined = GuardedRunner, AgentChat, "not approved"

    def delegate(self, guard, script):
        return agent("inner", script).as_tool("delegate", "Run another agent.")

    def example(self, script):
        run_example("OpenAI Agents SDK", model=Scripted(script), tools=TOOLS)

    def hosted(self):
        return {"handoffs": [agent("other", Script(), [WebSearchTool()])]}

    def test_an_agent_that_is_made_for_a_handoff_is_guarded(self):
        async def make(context, arguments):
            return agent("late", Script(POST))

        leave = Handoff("leave", "Leave.", {}, make, "late")
        self.chat(self.guard(DENY), "a", handoffs=[leave]).say("go", READ, ("leave", {}))
        same(log(), ["read allowed", "post denied"])

    def test_an_agent_that_a_function_runs_is_guarded_and_a_plain_run_is_not(self):
        @function_tool
        async def delegate() -> str:
            return (await Runner.run(agent("inner", Script(POST)), "go")).final_output

        self.chat(self.guard(DENY), "a", tools=[delegate]).say("go", READ, ("delegate", {}))
        same(RAN, ["read"])
        Runner.run_sync(agent("plain", Script(READ, POST)), "go")
        same(RAN, ["read", "read", "post"])

    def test_a_plain_runner_cannot_resume_a_guarded_run(self):
        for mode in MODES:
            chat = self.chat(self.guard(ASK), mode, mode).say("go", READ, POST)
            guard, chat.guard = chat.guard, Runner
            with refused("resume it with GuardedRunner"):
                chat.resume(True)
            chat.guard = guard
            chat.resume(True)
        same(RAN, ["read", "post"] * 3)

    def test_a_plain_runner_resumes_its_own_run_and_one_that_was_only_watched(self):
        for first in (Runner, self.guard(DENY, watch="work.jsonl")):
            chat = self.chat(first, "a", tools=[function_tool(post, needs_approval=True)]).say("go", POST)
            chat.guard = Runner
            chat.resume(True)
        same(RAN, ["post", "post"])

    def test_a_rule_that_names_a_handoff_is_an_error(self):
        other = agent("other", Script())
        for target in (other, handoff(other)):
            chat = self.chat(self.guard(Rule(("read", "transfer_to_other"))), "a", handoffs=[target])
            with refused("transfer_to_other cannot be guarded"):
                chat.say("go", READ)
        self.chat(self.guard(Rule(("post", "*"))), "a", handoffs=[other]).say("go", READ)
        same(RAN, ["read"])

    def test_a_sub_agents_pause_repeats_no_call_even_with_no_id(self):
        guard = self.guard(ASK, Rule(("read", "delegate"), "deny"))
        expected = []
        for mode, answer in [*((each, True) for each in MODES), ("sync", False)]:
            chat = self.chat(guard, None, mode, tools=[self.delegate(guard, Script(READ, POST))])
            chat.say("go", ("delegate", {"input": "go"}), POST)
            for _ in range(2):
                same(chat.waiting, ["post"])
                chat.resume(answer)
            expected += [
                "delegate allowed",
                "read allowed",
                *["post approved" if answer else "post denied"] * 2,
            ]
            same(log(), expected)
        same(RAN, ["read", "post", "post"] * 3 + ["read"])

    def test_a_tools_own_approval_stays_and_admits_nothing_early(self):
        async def always(context, args, call_id):
            return True

        config = RunConfig(tool_execution=ToolExecutionConfig(pre_approval_tool_input_guardrails=True))
        for n, own in enumerate([True, always, False]):
            tools = [function_tool(post, needs_approval=own)]
            chat = self.chat(self.guard(DENY if own else ASK), str(n), tools=tools, config=config)
            chat.say("go", *[] if own else [READ], ("post", {"text": "hi", "loud": True}))
            same(chat.waiting, ["post"])
            chat.resume(True)
            same(log(str(n)), ["post allowed"] if own else ["read allowed", "post approved"])

    def test_an_mcp_tool_is_named_after_its_server(self):
        guard = self.guard(Rule(("notes.look",), "ask"), Rule(("notes.look", "post"), "deny"))
        chat = self.chat(guard, "a", mcp_servers=[Notes()]).say("go", ("look", {}), POST)
        chat.resume(True)
        same((RAN, log()), (["read"], ["notes.look approved", "post denied"]))

    def test_tools_in_a_namespace_or_loaded_late_are_asked_about(self):
        config = RunConfig(tool_execution=ToolExecutionConfig(pre_approval_tool_input_guardrails=True))
        late = function_tool(read, name_override="late", defer_loading=True)
        tools = [
            *tool_namespace(name="crm", description="CRM", tools=[function_tool(read)]),
            late,
            ToolSearchTool(),
        ]
        guard = self.guard(Rule((("crm.read", "late"),), "ask"))
        chat = self.chat(guard, "a", tools=tools, config=config).say(
            "go", ("crm.read", {}), ("late.late", {}), POST
        )
        chat.resume(True)
        chat.resume(True)
        same(log(), ["crm.read approved", "late approved", "post allowed"])

    def test_arguments_that_are_no_object_are_refused(self):
        chat = self.chat(self.guard(DENY), "a").say("go", ("read", "[1]"))
        holds(chat.results[0], "not a JSON object")

    def test_a_history_at_the_provider_needs_an_id(self):
        guard = self.guard(DENY)
        with refused("cannot tell which conversation"):
            guard.run_sync(agent("first", Script(POST)), "go", previous_response_id="resp_1")
        guard.run_sync(agent("first", Script(READ)), "go", run_config=RunConfig(group_id="g"))
        guard.run_sync(agent("first", Script(POST)), "go", conversation_id="g")
        same(log("g"), ["read allowed", "post denied"])


main(Agents)
