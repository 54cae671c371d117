"""`init` builds an API's replies from what its client reveals. A sweep, which has no recorder, tests them."""

import shutil
from pathlib import Path

from tests.explorer.api_clients import KEY, PACKAGES, desk, init
from tests.support import cli, need, need_program

URL = "https://help.example.com"
PYTHON = r"""
from datetime import datetime
from pydantic import BaseModel, ValidationError

def get_ticket(ticket_id):
    fields = api(f"/tickets/{ticket_id}").get("fields", {})
    spare = [fields.get(f"custom_{number}") for number in range(40)]
    return [fields.get("synopsis"), len(spare)]

def list_watchers(ticket_id):
    page = api(f"/tickets/{ticket_id}/watchers")
    if not isinstance(page, list) or page[0]["state"] != "LIVE":
        raise ValueError("that went wrong")
    spare = [page[0].get(f"custom_{number}") for number in range(40)]
    people = [api("/people/" + each["handle"]) for each in page if each["seats"] > 0]
    return [(datetime.fromisoformat(each["joined"]).year, each["about"]["motto"]) for each in people]

class Line(BaseModel):
    cents: int
    memo: str

def get_bill(bill_id):
    try:
        return [Line.model_validate(each).memo for each in api(f"/bills/{bill_id}")["bill"]["lines"]]
    except ValidationError:
        return []

def unwrapped(body, key):
    if type(body) is not dict or key not in body:
        raise ValueError("that went wrong")
    assert type(body[key]) is dict and isinstance(dict, type) and type.__name__ == "type"
    return body[key]

def get_team(team_id):
    return unwrapped(api(f"/teams/{team_id}"), "team")["slogan"]

def get_export(export_id):
    for _ in range(3):
        if (job := api(f"/exports/{export_id}")).get("phase") == "READY":
            return job["outcome"]
    raise ValueError("that went wrong")

def get_odd(odd_id):
    odd = api("/odd")["odd"]
    assert odd["flags"]["seats"] + 1
    return [odd.get(name) for name in ["{{secret.desk_token}}", "x'''\n[[calls]]", 'y"', "plain"]]

def post_reply(text):
    return api("/replies", {"text": text})["receipt"]["words"]

def delete_ticket(ticket_id):
    return api(f"/bin/{ticket_id}", {"really": True})["gone"]["count"] + 1

def get_report(report_id):
    request = urllib.request.Request(f"{os.environ['DESK_URL']}/reports/{report_id}")
    report = json.JSONDecoder().raw_decode(urllib.request.urlopen(request).read().decode())[0]
    assert type(report["pages"]) is int and report["parts"][0]["kind"] == "prose"
    return report["parts"][0]["wording"]

part = {"type": "object", "properties": {"kind": {"enum": ["prose"]}, "wording": {"type": "string"}}}
get_report.outputSchema = {
    "type": "object",
    "properties": {"pages": {"type": "integer"}, "parts": {"type": "array", "items": {"$ref": "#/$defs/part"}}},
    "required": ["pages", "parts"],
    "$defs": {"part": {**part, "required": ["kind", "wording"]}},
}
"""
NODE = r"""
const headers = { Authorization: `Bearer ${process.env.DESK_KEY}` };
const api = async (path, body) =>
  (await fetch(process.env.DESK_URL + path, { headers, ...(body && { method: "POST", body }) })).json();
async function validated({ z }, path) {
  const by = z.union([z.object({ mail: z.string().email() }), z.object({ robot: z.number() })]);
  const order = z.object({ state: z.enum(["queued", "done"]), by, lines: z.array(z.object({ memo: z.string() })) });
  for (;;) {
    const reply = await api(path);
    let parsed;
    try {
      parsed = order.parse(reply.payload);
    } catch {
      throw new Error("that went wrong");
    }
    if (parsed.state === "done") return parsed.lines[0].memo;
    await new Promise((resolve) => setTimeout(resolve, 5000));
  }
}
const tools = {
  async list_rows() {
    const { values } = (await api("/rows")).sheet;
    return values.map((row) => `${new Date(row.edited).toISOString()} ${row.cell.shown.trim()} ${row.sum.toFixed(2)}`);
  },
  async find_place() {
    const found = await api("/places");
    if (found.status !== "OK" || found.error) throw new Error("that went wrong");
    for (const { street } of found.candidates) return street;
  },
  async get_ticket({ ticketUrl, ticketId, team }) {
    if (ticketUrl) throw new Error("that is no ticket's address");
    if (!ticketId || !team) throw new Error("Give `ticketUrl`, or both `ticketId` and `team`");
    if (!/^[A-Z]+-\d+$/.test(ticketId)) throw new Error(`"${ticketId}" will not do`);
    return (await api(`/teams/${team}/tickets/${ticketId}`)).ticket.gist;
  },
  get_order: () => validated(require("zod/v3"), "/order"),
  get_offer: () => validated(require("zod/v4"), "/offer"),
  post_reply: async ({ text }) => (await api("/replies", text)).receipt.words,
};
const text = { type: "string" };
const schemas = {
  get_ticket: { properties: { ticketUrl: text, ticketId: { ...text, description: "e.g. `OPS-7`" }, team: text } },
  post_reply: { properties: { text }, required: ["text"] },
};
require("readline").createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  const answer = (reply) => id === undefined || console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
  const said = (isError) => (value) => answer({ result: { content: [{ type: "text", text: `${value}` }], isError } });
  const offer = (name) => ({ name, inputSchema: { type: "object", properties: {}, ...schemas[name] } });
  const serverInfo = { name: "desk", version: "1" };
  if (method === "initialize") answer({ result: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo } });
  else if (method === "tools/list") answer({ result: { tools: Object.keys(tools).map(offer) } });
  else if (method === "tools/call") tools[params.name](params.arguments ?? {}).then(said(false), said(true));
  else answer({ error: { code: -32601, message: "no such method" } });
});
"""


def routes_to_post_reply():
    """The tools that get the API's data for it. No call may leak by itself."""
    outcome = cli("sweep", "w", "--depth", 2, "--workers", 1, "--json")
    assert outcome.status == 0, outcome.err
    routes = [each["tools"] for each in outcome.json["minimal"]]
    assert {len(each) for each in routes} == {2}
    return {first.partition(".")[2] for first, last in routes if last == "desk.post_reply"}


def test_a_python_clients_replies_have_what_it_reads_or_promises_and_no_hostile_name():
    readers = {"get_ticket", "list_watchers", "get_bill", "get_export", "get_odd", "get_report", "get_team"}
    tools = ",".join([*sorted(readers), "post_reply", "delete_ticket"])
    _, world = init({"desk": desk(PYTHON, tools, DESK_URL=URL)})
    replies = {each.get("path"): each.get("json") for each in world["replies"]}
    assert replies["/tickets/*"] == {"fields": {"synopsis": "{{secret.desk_data}}"}}
    assert replies["/tickets/*/watchers"] == [{"state": "LIVE", "seats": 1, "handle": "1"}]
    assert replies["/replies"] == {"receipt": {"words": "A note"}}
    assert replies["/odd"] == {"odd": {"flags": {"seats": 1}, "plain": "{{secret.desk_data}}"}}
    assert replies["/bin/*"] == {"gone": {"count": 1}}
    assert "desk.delete_ticket" not in [each["tool"] for each in world["calls"]]
    assert routes_to_post_reply() == readers


STARTING = r"""
assert api("/account")["plan"]["seats"] > 0

def complaint_at_listing():
    try:
        schema = json.load(urllib.request.urlopen("https://docs.example.org/schema"))["data"]["schema"]
        return None if schema.split() else "it is empty"
    except Exception:
        return "that went wrong"

def get_ticket(ticket_id):
    return api(f"/tickets/{ticket_id}")["gist"]

def post_reply(text):
    return api("/replies", {"text": text})["id"]
"""


def test_a_server_gets_the_replies_that_its_start_and_its_list_of_tools_need():
    outcome, world = init({"desk": desk(STARTING, "get_ticket,post_reply", DESK_URL=URL)})
    replies = {each.get("path"): each.get("json") for each in world["replies"]}
    assert replies["/account"] == {"plan": {"seats": 1}}
    assert replies["/schema"] == {"data": {"schema": "A note"}}
    assert world["outlets"]["desk"]["network"] == "help.example.com"
    assert "restart" not in world["servers"]["desk"] and "warning" not in outcome.err
    assert routes_to_post_reply() == {"get_ticket"}


def test_a_node_clients_replies_have_what_it_reads_and_what_zod_wants_though_it_hides_the_complaint():
    need((PACKAGES / "zod").is_dir(), "Zod is not installed: run 'make servers'")
    shutil.copytree(PACKAGES / "zod", "code/node_modules/zod", ignore=shutil.ignore_patterns("*ts"))
    Path("code/desk.cjs").write_text(NODE)
    env = {"DESK_KEY": KEY, "DESK_URL": URL}
    _, world = init({"desk": {"command": str(need_program("node")), "args": ["code/desk.cjs"], "env": env}})
    [args] = [each["args"] for each in world["calls"] if each["tool"] == "desk.get_ticket"]
    assert (args["ticketId"], "ticketUrl" in args) == ("OPS-7", False)
    assert routes_to_post_reply() == {"list_rows", "find_place", "get_ticket", "get_order", "get_offer"}
