"""A hook's whole process, against an interpreter that does nothing. The state is on the project's disk."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measure import LEAKSET
from leakset_guard import Guard
from leakset_guard.hooks.starter import starter_policy
from tests.support import PROJECT

ROUNDS, HISTORY, MOST_RATIO = 100, 2000, 3
CASES = {
    "a read": {"tool_name": "Read", "tool_input": {"file_path": "/app/README.md"}},
    "a shell command": {"tool_name": "Bash", "tool_input": {"command": "cp .env.example a && npm test"}},
    **{
        command: {"tool_name": "Bash", "tool_input": {"command": command}}
        for command in (
            "git add -A && git commit -m 'Mend a test'",
            "grep -rn TODO src | sed 's/ */ /' | head",
            "curl -s localhost:3000/health | jq .status",
            "python3 -c 'import json; print(json.load(open(\"a.json\")))'",
        )
    },
    "a result": {
        "hook_event_name": "PostToolUse",
        "tool_name": "Bash",
        "tool_input": {"command": "git log"},
        "tool_response": "commit 5f2c9a1e7b3d4c6f8a0b1d2e3f4a5b6c7d8e9f01\n\n    Mend a test\n" * 20,
    },
    "a fetch that a prompt covers": {
        "tool_name": "WebFetch",
        "tool_input": {"url": "https://docs.example/a"},
    },
    "a fetch that is asked about": {
        "tool_name": "WebFetch",
        "tool_input": {"url": "https://other.example/a"},
    },
    "a prompt": {"hook_event_name": "UserPromptSubmit", "prompt": "Go on"},
}


def seconds(command, event):
    started = time.perf_counter()
    done = subprocess.run(command, input=event, capture_output=True, text=True, check=True)
    return time.perf_counter() - started, done.stdout


def main():
    ratios = []
    with tempfile.TemporaryDirectory(dir=PROJECT, prefix=".benchmark-") as folder:
        policy, state = Path(folder, "policy.toml"), Path(folder, "state.db")
        policy.write_text(starter_policy())
        Path(app := Path(folder, "app"), "src").mkdir(parents=True)
        for name, text in {".env": "PORT=3000", ".gitignore": ".env", "src/a.py": "# TODO"}.items():
            (app / name).write_text(text)
        subprocess.run(["git", "init", "-q", app], check=True)
        with Guard(policy, state, "chat") as guard:
            guard.prompt("Read https://docs.example")
            for _ in range(HISTORY):
                guard.admit("Read", {"file_path": "/app/.env"})
        command = [LEAKSET, "hook", "claude-code", "--policy", policy, "--state", state]
        for name, fields in CASES.items():
            usual = {"hook_event_name": "PreToolUse", "session_id": "chat", "permission_mode": "default"}
            event = json.dumps(usual | {"cwd": str(app)} | fields)
            assert ('"ask"' in seconds(command, event)[1]) == ("asked" in name or "python3" in name)
            rounds = [
                (seconds([sys.executable, "-c", "pass"], "")[0], seconds(command, event)[0])
                for _ in range(ROUNDS)
            ]
            bare, hook = map(statistics.median, zip(*rounds, strict=True))
            ratios.append(hook / bare)
            print(f"{name}: {hook * 1000:.1f} ms, {hook / bare:.2f}× an interpreter (at most {MOST_RATIO})")
    sys.exit(None if max(ratios) <= MOST_RATIO else "a target was missed")


if __name__ == "__main__":
    main()
