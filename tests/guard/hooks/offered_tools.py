"""A second scripted model, which notes the tools that a client offers it, each with its arguments.

python offered_tools.py TOOLS.json COMMAND...
"""

import io
import json
import subprocess
import sys
from pathlib import Path

from leakset_world.tools.client.scripted_model import ModelHandler, ScriptedModel

PORT = 8081
OFFERED = {}


def note(tools, namespace=""):
    for tool in tools:
        inside = tool.get("tools") or tool.get("functionDeclarations")
        if inside:
            note(inside, tool.get("name", "").removeprefix("functions"))
        elif "name" in tool:
            schema = (
                tool.get("input_schema") or tool.get("parametersJsonSchema") or tool.get("parameters", {})
            )
            OFFERED.setdefault(namespace + tool["name"], []).extend(schema.get("properties", ()))


class Noting(ModelHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        request, self.rfile = json.loads(body), io.BytesIO(body)
        for each in [request, *request.get("input", ())]:
            note(each.get("tools") or ())
        super().do_POST()


if __name__ == "__main__":
    ScriptedModel(PORT, lambda _: None, Noting)
    subprocess.check_call(sys.argv[2:])
    Path(sys.argv[1]).write_text(json.dumps(OFFERED))
