"""With no --conversation, a history lasts as long as the client's process."""

import json
import shlex
import subprocess
import sys

import pytest

from leakset_guard import Rule
from tests.guard.proxy.support import OPTIONS, configure, mock
from tests.support import LEAKSET

# It starts a proxy anew for each call, and prints whether that was refused.
CLIENT = """
import json, subprocess, sys
hello = dict(protocolVersion="2025-06-18", capabilities={}, clientInfo=dict(name="a", version="1"))
for command, tool in json.load(sys.stdin):
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True, bufsize=1) as proxy:
        for method, params in (("initialize", hello), ("tools/call", dict(name=tool))):
            print(json.dumps(dict(jsonrpc="2.0", id=method, method=method, params=params)), file=proxy.stdin)
            answer = proxy.stdout.readline()
        proxy.stdin.close()
    print("was refused by the rule" in answer)
"""
PROXY = [LEAKSET, *OPTIONS]
WRAPPED = [
    [sys.executable, "-c", f"import subprocess; subprocess.run({PROXY})"],
    ["sh", "-c", f"cat | {shlex.join(PROXY)} | cat"],
]


@pytest.fixture(autouse=True)
def servers(in_an_empty_folder):
    configure(Rule(("a.read", "a.echo")), a=mock())


def refusals(*calls):
    printed = subprocess.check_output([sys.executable, "-c", CLIENT], input=json.dumps(calls), text=True)
    return [each == "True" for each in printed.split()]


def test_a_restart_by_the_same_client_keeps_the_history_through_wrappers_and_a_new_client_has_none():
    assert refusals((PROXY, "read"), *((each, "echo") for each in WRAPPED)) == [False, True, True]
    assert refusals((PROXY, "echo")) == [False]


def test_a_named_conversation_outlasts_its_client():
    named = [*PROXY, "--conversation", "default"]
    assert refusals((named, "read")) + refusals((named, "echo")) == [False, True]
