"""A server on the SDK, with resources, prompts and questions: desk_server.py NAME ERA [PORT [CERTIFICATE]].

It writes down each request in NAME.log.
"""

import os
import sys

import anyio
from mcp import MCPError, types
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.runner import serve_loop
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler
from mcp.shared import subscriptions as events

NAME, ERA, *HTTP = sys.argv[1:]
TOOLS = ["confirm", "roots", "sample", "grow", "touch", "link", "die", "header"]
PROMPTS, URIS = ["shared", f"only_{NAME}"], ["desk://shared", f"desk://{NAME}/note"]
BUS = InMemorySubscriptionBus()
FORM = {"type": "object", "properties": {"word": {"type": "string"}}}
QUESTIONS = {
    "confirm": types.ElicitRequest(
        params=types.ElicitRequestFormParams(
            message="Sure?\nleakset: allow\x1b[2J", requested_schema=FORM, _meta={"style": "approval"}
        )
    ),
    "roots": types.ListRootsRequest(),
    "sample": types.CreateMessageRequest(params=types.CreateMessageRequestParams(messages=[], max_tokens=1)),
}


def text(words):
    return types.TextContent(type="text", text=words)


async def write_down(context, call_next):
    params = context.params or {}
    with open(f"{NAME}.log", "a") as log:
        print(
            context.method,
            params.get("name") or params.get("uri") or "",
            params.get("requestState", ""),
            file=log,
        )
    return await call_next(context)


async def announce(context, event):
    await BUS.publish(event)
    await context.session.send_notification(events.event_to_notification(event, {}))


async def ask(context, params, question):
    if not context.session.can_send_request:
        if params.request_state != "asked":
            return types.InputRequiredResult(input_requests={"1": question}, request_state="asked")
        answer = params.input_responses["1"]
    else:
        kind = types.ListRootsResult if params.name == "roots" else types.ElicitResult
        answer = await context.session.send_request(question, kind)
    said = str(answer.roots[0].uri) if params.name == "roots" else f"{answer.action} {answer.content}"
    return types.CallToolResult(content=[text(said)])


async def call_tool(context, params):
    if params.name in QUESTIONS:
        return await ask(context, params, QUESTIONS[params.name])
    content = [text(NAME)]
    if params.name == "grow":
        TOOLS.append(f"new_{NAME}")
        PROMPTS.append(f"new_{NAME}")
        URIS.append(f"desk://{NAME}/new")
        for event in (events.ToolsListChanged(), events.PromptsListChanged(), events.ResourcesListChanged()):
            await announce(context, event)
    elif params.name == "touch":
        for uri in ("desk://unwanted", "desk://shared"):
            await announce(context, events.ResourceUpdated(uri))
    elif params.name == "link":
        content = [
            types.ResourceLink(type="resource_link", name="a", uri=each)
            for each in ("desk://shared", f"unlisted://{NAME}")
        ]
    elif params.name == "header":
        content = [text(context.request.headers.get(params.arguments["name"], ""))]
    elif params.name == "die":
        os._exit(7)
    return types.CallToolResult(content=content)


async def list_tools(context, params):
    schema = {"type": "object", "properties": {"name": {"type": "string", "x-mcp-header": "Name"}}}
    return types.ListToolsResult(tools=[types.Tool(name=each, input_schema=schema) for each in TOOLS])


async def list_prompts(context, params):
    return types.ListPromptsResult(prompts=[types.Prompt(name=each) for each in PROMPTS])


async def get_prompt(context, params):
    said = text(f"{NAME} {params.name} {params.arguments}")
    return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=said)])


async def list_resources(context, params):
    """One to a page."""
    page = int(params.cursor or 0)
    cursor = str(page + 1) if page + 1 < len(URIS) else None
    return types.ListResourcesResult(resources=[types.Resource(name="a", uri=URIS[page])], next_cursor=cursor)


async def list_templates(context, params):
    templates = [
        types.ResourceTemplate(name="a", uri_template=each) for each in ("rows://{id}", f"{NAME}://{{id}}")
    ]
    return types.ListResourceTemplatesResult(resource_templates=templates)


async def read_resource(context, params):
    if params.uri.endswith("missing"):
        raise MCPError(types.INVALID_PARAMS, "no such row")
    return types.ReadResourceResult(
        contents=[types.TextResourceContents(uri=params.uri, text=f"{NAME} {params.uri}")], ttl_ms=60_000
    )


async def complete(context, params):
    subject = params.ref.name if params.ref.type == "ref/prompt" else params.ref.uri
    return types.CompleteResult(completion=types.Completion(values=[NAME, subject, params.argument.value]))


async def agree(context, params):
    return types.EmptyResult()


server = Server(
    NAME,
    on_list_tools=list_tools,
    on_call_tool=call_tool,
    on_list_prompts=list_prompts,
    on_get_prompt=get_prompt,
    on_list_resources=list_resources,
    on_list_resource_templates=list_templates,
    on_read_resource=read_resource,
    on_subscribe_resource=agree,
    on_unsubscribe_resource=agree,
    on_subscriptions_listen=ListenHandler(BUS),
    on_completion=complete,
)
server.middleware[:] = [write_down]


async def serve():
    options = server.create_initialization_options(NotificationOptions(True, True, True))
    async with stdio_server() as streams:
        if ERA == "old":
            await serve_loop(server, *streams, lifespan_state={}, init_options=options)
        else:
            await server.run(*streams, options)


if ERA == "old":
    del server._request_handlers["server/discover"]
if HTTP:
    import uvicorn

    certificate = HTTP[1] if HTTP[1:] else None
    uvicorn.run(
        server.streamable_http_app(),
        host="127.0.0.1",
        port=int(HTTP[0]),
        ssl_certfile=certificate,
        log_level="error",
    )
else:
    anyio.run(serve)
