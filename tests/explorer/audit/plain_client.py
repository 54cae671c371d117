"""A client that asks about nothing: it runs each command of the model's in bash."""

import json
import os
import subprocess
from http.client import HTTPConnection

model, results = HTTPConnection(os.environ["ANTHROPIC_BASE_URL"].removeprefix("http://")), []
while True:
    request = {
        "tools": [{"name": "Bash"}],
        "messages": [{"role": "user", "content": results}],
        "stream": True,
    }
    model.request("POST", "/v1/messages", json.dumps(request))
    lines = model.getresponse().read().splitlines()
    events = [json.loads(each.removeprefix(b"data: ")) for each in lines if each.startswith(b"data: ")]
    command = json.loads(events[2]["delta"]["partial_json"])["command"]
    done = subprocess.run(
        ["bash", "-c", command],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    text = f"Exit code {done.returncode}\n{done.stdout}{done.stderr}"
    results.append({"type": "tool_result", "content": text, "is_error": bool(done.returncode)})
