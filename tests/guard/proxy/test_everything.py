"""A server that uses all of MCP answers the same through the proxy, but for the differences made here."""

import base64
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.guard.proxy.everything import CALLS, PROGRAM
from tests.support import PROJECT, need, need_isolation, need_program, walled

CHANCE = re.compile(r"\d+:\d\d:\d\d\s[AP]M|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
ATTRIBUTION = "The server 'e' asks this. It is not a question of the guard:\n> "


def visits(transport):
    Path("home").mkdir()
    here = os.getcwd()
    variables = {
        "PATH": os.environ["PATH"],
        "HOME": f"{here}/home",
        "TMPDIR": here,
        "PYTHONPATH": str(PROJECT),
        "LANG": "C.UTF-8",
    }
    command = [*walled(here, 2048), sys.executable, "-m", "tests.guard.proxy.everything", transport]
    return json.loads(
        subprocess.run(command, env=variables, stdout=subprocess.PIPE, check=True, timeout=300).stdout
    )


def steady(value):
    """Without the times and ids that differ between any two visits."""
    if isinstance(value, dict):
        if value.get("mimeType") != "application/gzip" and "blob" in value:
            value = {**value, "blob": base64.b64decode(value["blob"]).decode()}
        return {key: steady(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(steady, value))
    return CHANCE.sub("?", value) if isinstance(value, str) else value


def answer(visit, name):
    return [each for key, each in visit.items() if key.startswith(f"{name} #")][-1]


def questions(visit):
    return [*visit["questions"], *answer(visit, "trigger-url-elicitation")["data"]["elicitations"]]


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_the_everything_server_answers_through_the_proxy_as_it_does_directly(transport):
    need_program("node")
    need_isolation()
    need(PROGRAM.exists(), "the everything server is not installed: run 'make servers'")
    direct, legacy, modern = map(steady, visits(transport).values())

    failed = [
        name for name in dict(CALLS) if "content" not in (each := answer(direct, name)) or each.get("isError")
    ]
    assert failed == ["echo", "trigger-url-elicitation", "simulate-research-query"]  # the last call of each
    del direct["tools"]["trigger-sampling-request"]
    assert direct["tools"].keys() == {name for name, _ in CALLS}
    assert (len(questions(direct)), len(direct["progress"])) == (3, 2)
    direct["instructions"] = f"e: {direct['instructions']}"
    for question in questions(direct):
        question["message"] = ATTRIBUTION + question["message"]
    for visit in (direct, legacy, modern):
        listed = answer(visit, "get-env")["content"][0]
        listed["text"] = json.loads(listed["text"])
        listed["text"].pop("LEAKSET_PROXY_CONFIGS", None)
    news = [
        "notifications/progress",
        "notifications/resources/list_changed",
        "notifications/resources/updated demo://resource/dynamic/text/1",
    ]
    assert {*news, "notifications/message"} <= set(direct["heard"])
    direct["heard"] = news
    # The server adds tools as it starts, which may be before or after the proxy's first list.
    for visit in (legacy, modern):
        visit["heard"] = [each for each in visit["heard"] if each != "notifications/tools/list_changed"]
    assert legacy == direct

    for tool in direct["tools"].values():
        del tool["execution"]
    del direct["questions"][1]["elicitationId"]
    for each in modern.values():
        if isinstance(each, dict) and "_meta" in each:
            assert each.pop("_meta").keys() == {"io.modelcontextprotocol/serverInfo"}
    assert modern == direct
