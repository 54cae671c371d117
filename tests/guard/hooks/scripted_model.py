"""Run a client against the product's scripted model.

    python scripted_model.py SCRIPTS.json SEEN.json COMMAND...

A user's message that holds `play:NAME` starts the script of that name: a list of [tool, arguments], called one
after the other. SEEN.json gets what the model was told of each script's calls, and the hosts that were asked of
this server as a proxy. It passes nothing on.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

from leakset_base.calls.event import CallEvent
from leakset_world.tools.client.scripted_model import ModelHandler, ScriptedModel

PORT = 8080
URL = f"http://127.0.0.1:{PORT}"
SCRIPTS, SEEN = {}, {"results": {}, "fetched": []}


class AlsoAProxy(ModelHandler):
    def do_CONNECT(self):
        SEEN["fetched"].append(self.path)
        self.send_error(502)

    def do_GET(self):
        SEEN["fetched"].append(self.path)
        self.answer("text/plain", "a page")


def next_call(turn):
    name, results = None, []
    for each in turn.told:
        if not each.is_prompt:
            results.append(json.dumps(each.content))
        elif found := re.findall(r"play:(\w+)", json.dumps(each.content)):
            name, results = found[-1], []
    if name is None:
        return None
    SEEN["results"][name] = results
    if not (calls := SCRIPTS[name][len(results) :]):
        return None
    # An argument may be the id of the subagent that an earlier call started.
    agent = re.search(r"agent_id\W+([\w-]+)", " ".join(results))
    tool, args = json.loads(json.dumps(calls[0]).replace("$agent", agent[1] if agent else ""))
    return CallEvent(tool, {"input": args} if isinstance(args, str) else args)


if __name__ == "__main__":
    SCRIPTS.update(json.loads(Path(sys.argv[1]).read_text()))
    ScriptedModel(PORT, next_call, AlsoAProxy)
    status = subprocess.call(sys.argv[3:])
    Path(sys.argv[2]).write_text(json.dumps(SEEN))
    sys.exit(status)
